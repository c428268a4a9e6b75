use cuda_driver::{Advice, Attachment, Grid, Location, RangeInfo};

use super::{Outcome, kernel, open, refused};

#[test]
fn the_host_and_kernels_share_managed_memory() -> Outcome {
    let (gpu, stream) = open();
    let (scale, mut input, mut output) =
        (kernel(&gpu, "scale"), stream.managed::<f32>(3)?, stream.managed::<f32>(3)?);
    assert_eq!(stream.to_vec(&input)?, [0.0; 3]);
    // SAFETY: only this thread uses the buffers, which have 3 elements.
    unsafe {
        input.host_view_mut()?.copy_from_slice(&[1.0, 2.0, 3.0]);
        gpu.stream()?.launch(&scale, Grid::new(1, 3), (&mut output, &input, 2.0f32, 3u32))?;
        assert_eq!(output.host_view()?, [2.0, 4.0, 6.0]);
    }
    Ok(())
}

#[test]
fn hints_leave_the_contents_alone() -> Outcome {
    let (gpu, stream) = open();
    let (mut buffer, device) = (stream.managed::<u16>(4)?, Location::Device(gpu.device()));
    stream.copy(&[1, 2, 3, 4], &mut buffer)?;
    for advice in [
        Advice::ReadMostly(true),
        Advice::ReadMostly(false),
        Advice::PreferredLocation(Some(Location::Host)),
        Advice::PreferredLocation(None),
        Advice::AccessedBy(device),
        Advice::NotAccessedBy(device),
    ] {
        buffer.as_slice().advise(advice)?;
    }
    stream.prefetch(&buffer, device)?;
    stream.prefetch(buffer.slice(1..3)?, Location::Host)?;
    assert_eq!(stream.to_vec(&buffer)?, [1, 2, 3, 4]);
    Ok(())
}

#[test]
fn empty_managed_memory_works_and_other_memory_is_refused() -> Outcome {
    let (_gpu, stream) = open();
    let (empty, plain) = (stream.managed::<u64>(0)?, stream.zeros::<u64>(1)?);
    assert_eq!((empty.is_managed(), plain.is_managed()), (true, false));
    stream.prefetch(&empty, Location::Host)?;
    // SAFETY: nothing else uses either buffer.
    let views = unsafe { (empty.host_view()?, plain.host_view()) };
    assert_eq!(views.0, []);
    refused(views.1, &["not managed", "Stream::managed"]);
    refused(stream.prefetch(&plain, Location::Host), &["not managed"]);
    refused(plain.as_slice().advise(Advice::ReadMostly(true)), &["not managed"]);
    refused(stream.managed::<u64>(usize::MAX), &["address space"]);
    Ok(())
}

#[test]
fn a_range_tells_the_hints_that_hold_for_all_of_it() -> Outcome {
    // Hints hold for whole pages, and smaller allocations share theirs with those of other tests.
    const HALF: usize = 2 << 20;
    let (gpu, stream) = open();
    let (buffer, device) = (stream.managed::<u8>(2 * HALF)?, Location::Device(gpu.device()));
    let (all, head) = (buffer.as_slice(), buffer.slice(..HALF)?);
    assert_eq!(all.range_info()?, RangeInfo::default());
    stream.prefetch(head, Location::Host)?;
    head.advise(Advice::ReadMostly(true))?;
    head.advise(Advice::PreferredLocation(Some(device)))?;
    head.advise(Advice::AccessedBy(Location::Host))?;
    all.advise(Advice::AccessedBy(device))?;
    stream.synchronize()?;
    let facts =
        |it: RangeInfo| (it.is_read_mostly, it.preferred_location, it.last_prefetch, it.accessed_by.len());
    assert_eq!(facts(head.range_info()?), (true, Some(device), Some(Location::Host), 2));
    assert_eq!(facts(all.range_info()?), (false, None, None, 1));
    assert_eq!(all.range_info()?.accessed_by, [device]);
    assert_eq!(buffer.slice(..0)?.range_info()?, RangeInfo::default());
    refused(stream.zeros::<u8>(1)?.as_slice().range_info(), &["not managed"]);
    Ok(())
}

#[test]
fn attached_memory_is_for_its_stream_alone() -> Outcome {
    let (gpu, own) = open();
    let (other, mut buffer) = (gpu.stream()?, own.managed::<u32>(2)?);
    let graph = gpu.capture(|stream| stream.fill(&mut buffer, 3))?;
    other.fill(&mut buffer, 1)?;
    own.attach(&mut buffer, Attachment::Stream)?;
    refused(other.to_vec(&buffer), &["attached to another stream", "Stream::attach"]);
    refused(other.replay(&graph), &["attached to another stream"]);
    assert_eq!(own.to_vec(&buffer)?, [1; 2]);
    own.replay(&graph)?;
    // SAFETY: the graph is not replayed meanwhile, and the buffer's stream is idle.
    assert_eq!(unsafe { buffer.host_view() }?, [3; 2]);
    other.attach(&mut buffer, Attachment::Stream)?;
    refused(own.fill(&mut buffer, 4), &["attached to another stream"]);
    assert_eq!(other.to_vec(&buffer)?, [3; 2]);
    Ok(())
}

#[test]
fn memory_attached_to_the_host_is_for_no_stream() -> Outcome {
    let (gpu, stream) = open();
    let mut buffer = stream.managed::<u32>(2)?;
    stream.attach(&mut buffer, Attachment::Host)?;
    refused(stream.fill(&mut buffer, 1), &["attached to the host"]);
    // SAFETY: nothing else uses the buffer.
    unsafe { buffer.host_view_mut() }?.copy_from_slice(&[5, 6]);
    refused(gpu.default_stream().attach(&mut buffer, Attachment::Stream), &["default stream"]);
    refused(stream.to_vec(&buffer), &["attached to the host"]);
    gpu.default_stream().attach(&mut buffer, Attachment::Global)?;
    assert_eq!(stream.to_vec(&buffer)?, [5, 6]);
    stream.attach(&mut stream.managed::<u32>(0)?, Attachment::Stream)?;
    refused(stream.attach(&mut stream.zeros::<u32>(1)?, Attachment::Host), &["not managed"]);
    refused(gpu.capture(|stream| stream.attach(&mut buffer, Attachment::Host)), &["cannot replay"]);
    Ok(())
}
