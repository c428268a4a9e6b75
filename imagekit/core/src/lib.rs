#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

pub mod engine;
mod error;
pub mod executor;
mod geometry;
pub mod image;
mod sample;
mod warning;

pub use error::{Error, Result};
pub use geometry::{
    Cuboid, Field, MAX_PIXELS, PlaneIndex, Region, Shape, Shift, Size, Transform, Xy, Xyz, chunks, volume,
};
pub use image::{Calibration, ColorModel, Metadata, Sink, Source, ValueScale};
pub use ndarray;
pub use sample::{Real, Sample, SampleType};
pub use warning::{Remedy, Warning};

/// Runs `work`, compiled for AVX2 if the processor has it. That reaches only the code inlined here, which is why the
/// closure and what it calls in its loops are `#[inline(always)]`. Results are the same either way.
#[multiversion::multiversion(targets("x86_64+avx2+bmi2"))]
pub fn vectorised<R, F: FnOnce() -> R>(work: F) -> R {
    work()
}
