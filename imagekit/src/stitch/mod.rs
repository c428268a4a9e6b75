//! Stitching overlapping tiles into one mosaic, in 2D and 3D.

mod link;
mod options;
mod placement;
mod position;
mod scan;
mod tile;

pub use link::{Link, Verdict};
pub use options::Options;
pub use placement::{Basis, Placement};
pub use position::Position;
pub use scan::Scan;
pub use tile::Tile;
