//! Fusing placed tiles into one image, a region at a time, on the CPU's cores.

mod blend;
mod correction;
mod estimate;
#[cfg(feature = "io")]
mod file;
mod mosaic;
mod options;
mod piece;
mod preview;
mod regions;
#[cfg(test)]
mod tests;

pub use estimate::estimate_flat;
pub use mosaic::Mosaic;
pub use options::{Blend, FuseOptions};
