#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod affine;
pub mod blend;
mod correlate;
mod deform;
mod filter;
pub mod matrix;
mod resample;

use std::fmt;

use bytemuck::{cast_slice, cast_slice_mut};
pub use correlate::{Standardised, high_peaks};
use imagekit_core::engine::{
    Backend, Batching, BlockFilter, Copier, Correlator, Deformation, Filter, Overlay, PatchSums, Patches,
    Precision, Resampling, Store, Voxelwise,
};
use imagekit_core::executor::{Bytes, check_cancelled, zeros};
use imagekit_core::image::Buffer;
use imagekit_core::{Result, SampleType, Sink, Size, Source, volume, with_sample_type};

/// The CPU, with the threads of the current rayon pool.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cpu;

impl Backend for Cpu {
    fn correlator(&self, precision: Precision, _: usize) -> Result<Box<dyn Correlator>> {
        Ok(match precision {
            Precision::F32 => Box::new(correlate::Worker::<f32>::default()),
            Precision::F64 => Box::new(correlate::Worker::<f64>::default()),
        })
    }

    fn filter(&self, filter: Filter, sample_type: SampleType) -> Result<Box<dyn BlockFilter>> {
        Ok(Box::new(filter::CpuFilter { filter, sample_type }))
    }

    fn voxelwise(&self, operation: Voxelwise, sample_type: SampleType) -> Box<dyn BlockFilter> {
        Box::new(filter::CpuVoxelwise { operation, sample_type })
    }

    fn resample(&self, source: &dyn Source, how: &Resampling, sink: &mut dyn Sink) -> Result<()> {
        let sizes = [source.size(), sink.shape().size()];
        on_host(source, sink, |image, out| {
            with_sample_type!(source.sample_type(), P => {
                resample::image::<P>((cast_slice(image), sizes[0]), how, (cast_slice_mut(out), sizes[1]))
            })
        })
    }

    fn deform(&self, frames: &dyn Source, deformations: &[Deformation], sink: &mut dyn Sink) -> Result<()> {
        let [from, to] = [frames.size(), sink.shape().size()];
        on_host(frames, sink, |images, out| {
            with_sample_type!(frames.sample_type(), P => {
                let pairs = cast_slice(images).chunks(volume(from)).zip(cast_slice_mut(out).chunks_mut(volume(to)));
                for ((image, out), deformation) in pairs.zip(deformations) {
                    deform::image::<P>((image, from), deformation, (out, to));
                }
            })
        })
    }

    fn add_frames(&self, frames: &dyn Source, overlays: &[Overlay], size: Size) -> Result<Vec<[f32; 2]>> {
        let (mut copy, mut sums) = (None, zeros(volume(size))?);
        let images = samples(frames, &mut copy)?;
        with_sample_type!(frames.sample_type(), P in [U8 u8, U16 u16, F32 f32] => {
            deform::add_frames::<P>((cast_slice(images), frames.size()), overlays, (&mut sums, size));
        });
        check_cancelled().map(|()| sums)
    }

    fn patch_sums(
        &self,
        frames: &dyn Source,
        overlays: &[Overlay],
        template: &dyn Source,
        patches: &Patches,
    ) -> Result<Vec<PatchSums>> {
        let ([mut copy, mut other], mut sums) =
            ([None, None], zeros(overlays.len() * volume(patches.counts))?);
        let (images, template) =
            (samples(frames, &mut copy)?, (cast_slice(samples(template, &mut other)?), template.shape()));
        with_sample_type!(frames.sample_type(), P in [U8 u8, U16 u16, F32 f32] => {
            deform::patch_sums::<P>((cast_slice(images), frames.size()), overlays, template, patches, &mut sums);
        });
        check_cancelled().map(|()| sums)
    }

    fn batching(&self) -> Batching {
        // A pair at a time stays in the caches.
        Batching {
            workers: rayon::current_num_threads(),
            least_pixels: 1,
            most_pairs: 1,
            caller_works: false,
        }
    }

    fn free_memory(&self) -> Result<usize> {
        Ok(usize::MAX)
    }

    fn holds(&self, source: &dyn Source) -> Result<bool> {
        Ok(source.packed(&source.shape().whole()).is_some())
    }

    fn holds_sink(&self, sink: &mut dyn Sink) -> Result<bool> {
        Ok(sink.packed(&sink.shape().whole()).is_some())
    }

    fn store(&self) -> Result<Box<dyn Store>> {
        Ok(Box::new(Buffer::default()))
    }

    fn copier(&self) -> Result<Box<dyn Copier>> {
        Ok(Box::new(Bytes::default()))
    }
}

/// All of a source, in its own memory if it lends that, and else in `copy`.
fn samples<'a>(source: &'a dyn Source, copy: &'a mut Option<Buffer>) -> Result<&'a [u8]> {
    match source.packed(&source.shape().whole()) {
        Some(samples) => Ok(samples),
        None => Ok(&copy.insert(Buffer::of(source)?).bytes),
    }
}

/// Gives `work` the samples of both ends, in their own memory where they lend it.
fn on_host(source: &dyn Source, sink: &mut dyn Sink, work: impl FnOnce(&[u8], &mut [u8])) -> Result<()> {
    let (mut copy, all) = (None, sink.shape().whole());
    let image = samples(source, &mut copy)?;
    if let Some(out) = sink.packed(&all) {
        work(image, out);
        return check_cancelled();
    }
    let mut out = Buffer::zeros(all.shape(), sink.sample_type())?;
    work(image, &mut out.bytes);
    check_cancelled().and_then(|()| sink.write(&all, &out.bytes))
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the CPU")
    }
}
