//! Fusing placed tiles into one image, a region at a time, on the CPU's cores.

mod correction;
mod estimate;
#[cfg(feature = "io")]
mod file;
mod layer;
mod metadata;
mod mosaic;
mod options;
mod overlaps;
mod padding;
mod preview;
mod round;
#[cfg(test)]
mod tests;

pub use estimate::estimate_flat;
pub use imagekit_cpu::blend::Blend;
pub(crate) use layer::Layer;
pub(super) use layer::bounds;
pub use mosaic::Mosaic;
pub use options::FuseOptions;
