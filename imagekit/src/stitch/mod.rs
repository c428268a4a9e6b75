//! Stitching overlapping tiles into one mosaic, in 2D and 3D.

mod diagnosis;
#[cfg(feature = "io")]
mod files;
mod fuse;
#[cfg(feature = "io")]
mod layout;
mod link;
mod measure;
mod neighbours;
mod options;
mod place;
mod placement;
mod position;
#[cfg(feature = "io")]
mod report;
mod scan;
mod solve;
mod tile;

pub use fuse::{Blend, FuseOptions, Mosaic, estimate_flat};
#[cfg(feature = "io")]
pub use layout::{Corner, Grid, Layout, Order, PositionsFormat, PositionsWriter};
pub use link::{Link, Verdict};
pub use options::Options;
pub use place::place;
pub use placement::{Basis, Placement};
pub use position::Position;
#[cfg(feature = "io")]
pub use report::report;
pub use scan::Scan;
pub use tile::Tile;
