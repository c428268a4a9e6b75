//! Moving pixels between the host and the device.

use anyhow::ensure;
use imagekit::cuda_driver::sys::driver::{CUDA_MEMCPY3D, CUmemorytype, CUresult, api};
use imagekit::cuda_driver::{Context, LayeredArray2d, PinnedBuffer, Stream, Transfer, TransferError};
use imagekit::image4d::{Extent4d, Part};
use imagekit::{Image4d, Xyz};

use crate::table::Table;
use crate::timing;

const EXTENT: Extent4d = Extent4d { width: 64, height: 64, images: 256, layers: 100 };
const IMAGE: usize = EXTENT.width * EXTENT.height;
const PIXELS: usize = IMAGE * EXTENT.images * EXTENT.layers;
const VEC_BYTES: usize = 512 << 20;

pub fn run(gpu: &Context) -> anyhow::Result<()> {
    let stream = gpu.stream()?;
    let mut goals = Table::new("transfers", ["measured", "goal"]);
    let [upload, download] = image4d(&stream)?;
    let speed_up = pageable(&stream)?;
    for (row, measured, goal) in [
        ("`Image4d` upload over a plain copy, at most", upload, 1.15),
        ("`Image4d` download over a plain copy, at most", download, 1.15),
        ("`Vec` upload, times as fast as cudarc, at least", speed_up, 2.5),
        ("MiB of staging memory held, at most", gpu.staging_bytes() as f64 / f64::from(1 << 20), 128.0),
    ] {
        goals.set(row, 0, measured);
        goals.set(row, 1, goal);
    }
    println!("{goals}");
    Ok(())
}

/// Prints the times, and returns how those of an `Image4d` compare with a plain copy's, up and down.
fn image4d(stream: &Stream) -> anyhow::Result<[f64; 2]> {
    let gpu = stream.context();
    let pixels: Vec<_> = (0..PIXELS).map(|at| (at % 16_777_213) as f32).collect();
    let (mut images, mut linear) = (Image4d::new(gpu, EXTENT)?, stream.zeros::<f32>(PIXELS)?);
    let (mut from, mut to) = (PinnedBuffer::from_slice(gpu, &pixels)?, PinnedBuffer::zeros(gpu, PIXELS)?);

    let (mut ours, mut plain) = ([0.0; 2], [0.0; 2]);
    (ours[0], from) = time_pinned(from, |from| images.upload_pinned(stream, Part::All, from))?;
    (ours[1], to) = time_pinned(to, |to| images.download_pinned(stream, Part::All, to))?;
    ensure!(*to == *pixels, "the pixels changed on their way through an Image4d");
    (plain[0], from) = time_pinned(from, |from| stream.upload(from, &mut linear))?;
    (plain[1], to) = time_pinned(to, |to| stream.download(&linear, to))?;
    let each = copy_per_image(stream, &images, &from, &mut to)?;

    let mut back = vec![0.0; PIXELS];
    let pageable = [
        time_queued(stream, || images.upload(stream, Part::All, &pixels))?,
        timing::median(|| images.download(stream, Part::All, &mut back))?,
    ];
    let on_device = [
        time_queued(stream, || images.copy_from_linear(stream, Part::All, &linear))?,
        time_queued(stream, || images.copy_to_linear(stream, Part::All, &mut linear))?,
    ];

    let mut table = Table::new(&format!("ms for {EXTENT} f32"), ["in", "out"]);
    for (row, seconds) in [
        ("pinned, a plain copy", plain),
        ("pinned, `Image4d`", ours),
        ("pinned, a copy per image", each),
        ("`Vec`, `Image4d`", pageable),
        ("linear device memory, `Image4d`", on_device),
    ] {
        table.set(row, 0, 1e3 * seconds[0]);
        table.set(row, 1, 1e3 * seconds[1]);
    }
    table.set("`clear`", 0, 1e3 * time_queued(stream, || images.clear(stream))?);
    println!("{table}");
    Ok([0, 1].map(|way| ours[way] / plain[way]))
}

fn time_queued(stream: &Stream, mut queue: impl FnMut() -> imagekit::Result<()>) -> imagekit::Result<f64> {
    timing::median(|| queue().and_then(|()| Ok(stream.synchronize()?)))
}

fn time_pinned(
    buffer: PinnedBuffer<f32>,
    mut start: impl FnMut(PinnedBuffer<f32>) -> Result<Transfer<f32>, TransferError<f32>>,
) -> imagekit::Result<(f64, PinnedBuffer<f32>)> {
    let mut idle = vec![buffer];
    let seconds = timing::median(|| start(idle.remove(0))?.wait().map(|buffer| idle.push(buffer)))?;
    Ok((seconds, idle.remove(0)))
}

/// Times what a C program would do: an asynchronous `cuMemcpy3D` for each image, into an array of the same layout.
fn copy_per_image(
    stream: &Stream,
    like: &Image4d<f32>,
    from: &PinnedBuffer<f32>,
    to: &mut PinnedBuffer<f32>,
) -> anyhow::Result<[f64; 2]> {
    let (api, array) = (api()?, LayeredArray2d::<f32>::new(stream.context(), like.array().shape())?);
    let places =
        (0..EXTENT.images * EXTENT.layers).map(|at| like.place(at % EXTENT.images, at / EXTENT.images));
    let places = places.collect::<Result<Vec<_>, _>>()?;
    let (host, in_array) = (CUmemorytype::CU_MEMORYTYPE_HOST, CUmemorytype::CU_MEMORYTYPE_ARRAY);
    let (pitch, out) = (EXTENT.width * size_of::<f32>(), to.as_mut_ptr());
    let time = |upload: bool| {
        timing::median(|| {
            let queued = stream.with_raw(&[], &[array.resource()], |raw| {
                places.iter().enumerate().try_for_each(|(at, &Xyz { x, y, z })| {
                    let mut copy = CUDA_MEMCPY3D {
                        WidthInBytes: pitch,
                        Height: EXTENT.height,
                        Depth: 1,
                        ..Default::default()
                    };
                    let x = x * size_of::<f32>();
                    if upload {
                        (copy.srcMemoryType, copy.srcHost) = (host, from[at * IMAGE..].as_ptr().cast());
                        (copy.srcPitch, copy.srcHeight) = (pitch, EXTENT.height);
                        (copy.dstMemoryType, copy.dstArray) = (in_array, array.as_raw());
                        (copy.dstXInBytes, copy.dstY, copy.dstZ) = (x, y, z);
                    } else {
                        (copy.dstMemoryType, copy.dstHost) = (host, out.wrapping_add(at * IMAGE).cast());
                        (copy.dstPitch, copy.dstHeight) = (pitch, EXTENT.height);
                        (copy.srcMemoryType, copy.srcArray) = (in_array, array.as_raw());
                        (copy.srcXInBytes, copy.srcY, copy.srcZ) = (x, y, z);
                    }
                    // SAFETY: the image lies in the array and in the buffer, which is borrowed until the stream is idle.
                    let code = unsafe { api.cuMemcpy3DAsync_v2(&copy, raw) }?;
                    ensure!(code == CUresult::CUDA_SUCCESS, "copying an image: {code:?}");
                    Ok(())
                })
            });
            stream.synchronize()?;
            queued?
        })
    };
    Ok([time(true)?, time(false)?])
}

/// Prints the times for a `Vec`, and returns how many times as fast as cudarc's our upload is.
fn pageable(stream: &Stream) -> anyhow::Result<f64> {
    let bytes: Vec<_> = (0..VEC_BYTES).map(|at| (at % 251) as u8).collect();
    let (mut back, mut buffer) = (vec![0; VEC_BYTES], stream.zeros::<u8>(VEC_BYTES)?);
    let ours = [
        timing::median(|| stream.copy(&bytes, &mut buffer).and_then(|()| stream.synchronize()))?,
        timing::median(|| stream.copy(&buffer, &mut back))?,
    ];
    ensure!(back == bytes, "the bytes changed on their way through the device");

    let peer = cudarc::driver::CudaContext::new(stream.context().device().ordinal())?.new_stream()?;
    let mut buffer = peer.alloc_zeros::<u8>(VEC_BYTES)?;
    let theirs = [
        timing::median(|| peer.memcpy_htod(&bytes, &mut buffer).and_then(|()| peer.synchronize()))?,
        timing::median(|| peer.memcpy_dtoh(&buffer, &mut back).and_then(|()| peer.synchronize()))?,
    ];

    let mut table =
        Table::new(&format!("GB/s for a `Vec` of {} MiB", VEC_BYTES >> 20), ["upload", "download"]);
    for (row, seconds) in [("cuda-driver", ours), ("cudarc", theirs)] {
        table.set(row, 0, VEC_BYTES as f64 / seconds[0] / 1e9);
        table.set(row, 1, VEC_BYTES as f64 / seconds[1] / 1e9);
    }
    println!("{table}");
    Ok(theirs[0] / ours[0])
}
