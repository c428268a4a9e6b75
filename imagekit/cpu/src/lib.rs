#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod affine;
pub mod blend;
mod correlate;
mod filter;
mod resample;

use std::fmt;

use bytemuck::{cast_slice, cast_slice_mut};
pub use correlate::{Standardised, high_peaks};
use imagekit_core::engine::{
    Backend, Batching, BlockFilter, Copier, Correlator, Filter, Precision, Resampling, Store,
};
use imagekit_core::executor::{Bytes, check_cancelled};
use imagekit_core::image::Buffer;
use imagekit_core::{Result, SampleType, Sink, Source, with_sample_type};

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

    fn resample(&self, source: &dyn Source, how: &Resampling, sink: &mut dyn Sink) -> Result<()> {
        let sizes = [source.size(), sink.shape().size()];
        on_host(source, sink, |image, out| {
            with_sample_type!(source.sample_type(), P => {
                resample::image::<P>((cast_slice(image), sizes[0]), how, (cast_slice_mut(out), sizes[1]))
            })
        })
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

/// Gives `work` the samples of both ends, in their own memory where they lend it.
fn on_host(source: &dyn Source, sink: &mut dyn Sink, work: impl FnOnce(&[u8], &mut [u8])) -> Result<()> {
    let (mut copy, all) = (None, sink.shape().whole());
    let image = match source.packed(&source.shape().whole()) {
        Some(image) => image,
        None => &copy.insert(Buffer::of(source)?).bytes,
    };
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
