use std::sync::{Arc, Mutex};

use cuda_driver::{Context, ContextFlags, ErrorKind};

use super::ordering::{N, private, slow_copy};
use super::{Outcome, open, refused};

#[test]
fn closures_run_in_order_also_when_nobody_keeps_their_tasks() -> Outcome {
    let ((_gpu, stream), seen) = (open(), Arc::new(Mutex::new(Vec::new())));
    for number in 0..5 {
        let seen = Arc::clone(&seen);
        stream.host_function(move || seen.lock().unwrap().push(number))?;
    }
    let last = stream.host_function(move || seen.lock().unwrap().clone())?;
    stream.synchronize()?;
    assert!(last.is_done()?);
    assert_eq!(last.wait()?, [0, 1, 2, 3, 4]);
    Ok(())
}

#[test]
fn a_closure_runs_after_the_kernels_before_it() -> Outcome {
    let (gpu, slow) = private(ContextFlags::empty())?;
    let stream = gpu.stream()?;
    let mut managed = stream.managed::<u32>(N)?;
    stream.copy(&slow_copy(&stream, &slow, &stream.full(N, 7)?, 1)?, &mut managed)?;
    let address = managed.as_raw() as usize;
    // SAFETY: the buffer outlives the wait, and the stream is idle while the closure runs.
    let read = stream.host_function(move || unsafe { (address as *const [u32; N]).read() })?;
    assert_eq!(read.wait()?, [7; N]);
    Ok(())
}

#[test]
fn a_panic_is_an_error_and_the_stream_goes_on() -> Outcome {
    let (_gpu, stream) = open();
    let task = stream.host_function(|| -> u8 { panic!("on purpose, {}\nsecond line", stringify!(first)) })?;
    let buffer = stream.full(2, 7u8)?;
    assert_eq!(refused(task.wait(), &["panicked: on purpose, first"]).kind(), ErrorKind::HostPanic);
    assert_eq!(stream.to_vec(&buffer)?, [7; 2]);
    Ok(())
}

#[test]
fn cuda_is_refused_inside() -> Outcome {
    let (gpu, stream) = open();
    let (inner, device) = (stream.clone(), gpu.device());
    let task = stream.host_function(move || {
        [
            inner.synchronize(),
            inner.zeros::<u8>(1).map(drop),
            Context::new(0).map(drop),
            device.name().map(drop),
            device.total_memory().map(drop),
            device.compute_capability().map(drop),
            cuda_driver::driver_version().map(drop),
        ]
    })?;
    for outcome in task.wait()? {
        refused(outcome, &["in a host function", "another thread"]);
    }
    Ok(())
}

#[test]
fn dropping_a_buffer_that_later_work_uses_does_not_deadlock() -> Outcome {
    let (gpu, slow) = private(ContextFlags::NO_POOL)?;
    let stream = gpu.stream()?;
    let (input, (give, take)) = (stream.full(N, 7u32)?, std::sync::mpsc::channel());
    let mut output = stream.zeros::<u32>(N)?;
    stream.host_function(move || drop(take.recv()))?;
    stream.copy(&input, &mut output)?;
    give.send((input, slow))?;
    assert_eq!(stream.to_vec(&output)?, [7; N]);
    Ok(())
}
