//! Stitching overlapping tiles into one mosaic, in 2D and 3D.

#[cfg(feature = "io")]
mod files;
mod fuse;
#[cfg(feature = "io")]
mod layout;
mod link;
mod options;
mod placement;
mod position;
mod scan;
mod tile;

pub use fuse::{Blend, FuseOptions, Mosaic, estimate_flat};
#[cfg(feature = "io")]
pub use layout::{Corner, Grid, Layout, Order, PositionsFormat, PositionsWriter};
pub use link::{Link, Verdict};
pub use options::Options;
pub use placement::{Basis, Placement};
pub use position::Position;
pub use scan::Scan;
pub use tile::Tile;
