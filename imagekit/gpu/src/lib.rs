#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod backend;
mod copier;
mod correlate;
mod deform;
mod filter;
pub mod image4d;
mod images;
mod on_device;
mod relay;
mod resample;
mod voxelwise;

pub use backend::Gpu;
pub use cuda_driver;
pub use cufft;
pub use image4d::Image4d;
pub use images::{Batch, Image, Output};
#[doc(hidden)]
pub use on_device::OnDevice;
