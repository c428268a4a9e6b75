#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod camera;
pub mod cluster;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod command;
mod contrast;
pub mod drift;
mod engine;
pub mod filter;
mod mask;
#[cfg(feature = "io")]
mod page;
pub mod register;
mod resample;
mod resident;
pub mod stitch;
mod tasks;
mod workload;

pub use engine::Engine;
pub use imagekit_core::engine::Interpolation;
pub use imagekit_core::executor::Executor;
pub use imagekit_core::image::{Buffer, Converted, Crop, Frames, Rank, SlicesAsTime, View, ViewMut, copy};
pub use imagekit_core::{
    Cuboid, Error, Field, Metadata, PlaneIndex, Region, Remedy, Result, Sample, SampleType, Shape, Shift,
    Sink, Source, Transform, Warning, Xy, Xyz, ndarray,
};
pub use imagekit_gpu::cuda_driver::Extent;
pub use imagekit_gpu::{Batch, Image, Image4d, Output, cuda_driver, cufft, image4d};
#[cfg(feature = "io")]
pub use imagekit_io as io;
pub use mask::Mask;
pub use resample::{Deformer, Resampled, Resampler, Translation};
pub use resident::Resident;
pub use workload::Workload;
