//! Stitching.

mod fusion;
mod placement;
mod scan;

pub use self::fusion::{Fused, estimate_flat, fuse};
pub use self::placement::place;
pub use self::scan::{Scan, scenes};
