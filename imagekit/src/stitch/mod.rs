//! Stitching overlapping tiles into one mosaic, in 2D and 3D.
//!
//! A [`Scan`] has tiles and their rough positions. [`place()`] finds where they truly lie, and a [`Mosaic`] fuses them.
//! Later rounds of imaging are aligned to a [`FirstRound`], and join its mosaic.
//!
//! ```
//! use imagekit::Engine;
//! use imagekit::ndarray::{Array2, s};
//! use imagekit::stitch::{FuseOptions, Mosaic, PlaceOptions, Position, Scan, place};
//!
//! let scene = Array2::from_shape_fn((64, 100), |(y, x)| ((x * x * 31 + y * y * 17 + x * y * y) % 251) as u8);
//! let (left, right) = (scene.slice(s![.., ..64]), scene.slice(s![.., 36..]));
//! let scan = Scan::from_arrays([(left, Position::xy(0.0, 0.0)), (right, Position::xy(33.0, 2.0))])?;
//!
//! let placement = place(&Engine::auto(), &scan, PlaceOptions::new(), |_fraction| ())?;
//! assert!((placement.positions()[1].x - 36.0).abs() < 0.05);
//! assert_eq!(Mosaic::new(&scan, placement.positions(), FuseOptions::new())?.extent().width, 100);
//! # Ok::<(), imagekit::Error>(())
//! ```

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
mod rounds;
mod scan;
mod second_look;
mod solve;
mod stage_axes;
mod tile;

#[cfg(feature = "io")]
pub(crate) use files::{FileTile, Reader};
pub(crate) use fuse::Layer;
pub use fuse::{Blend, FuseOptions, Mosaic, estimate_flat};
#[cfg(feature = "io")]
pub use layout::{Corner, Grid, Layout, Order, PositionsFormat, PositionsWriter};
pub use link::{Link, Verdict};
pub(crate) use measure::measure_group;
pub use options::PlaceOptions;
pub use place::place;
pub use placement::{Basis, Placement};
pub use position::Position;
#[cfg(feature = "io")]
pub use report::{report, report_rounds};
pub use rounds::{AlignedTile, Alignment, FirstRound, Footing};
pub use scan::Scan;
pub use stage_axes::StageAxes;
pub use tile::Tile;
