//! Measuring and undoing the drift of 2D or 3D frames over time.
//!
//! A [`Tracker`] finds the [`Drift`] of a movie, in memory or in a file of any size. A [`Correction`] moves the
//! frames back.
//!
//! ```
//! use imagekit::Engine;
//! use imagekit::drift::{Correction, Edges, Options, Tracker};
//! use imagekit::ndarray::Array3;
//!
//! let scene = |y: usize, x: usize| ((x * x * 31 + y * y * 17 + x * y * y) % 251) as u8;
//! let movie = Array3::from_shape_fn((5, 64, 64), |(t, y, x)| scene(y, x + 2 * t));
//!
//! let engine = Engine::auto();
//! let drift = Tracker::new(&engine, Options::new())?.track(&movie)?;
//! assert!((drift.frames()[4].shift().x + 8.0).abs() < 0.05);
//!
//! let still = Correction::new(&drift).edges(Edges::Crop).apply(&engine, &movie)?;
//! assert_eq!(still.dim(), (5, 64, 56));
//! # Ok::<(), imagekit::Error>(())
//! ```

mod chain;
mod correction;
mod deformed;
mod files;
mod first;
mod fixed;
mod frame;
mod lines;
mod mean;
mod model;
mod options;
mod piecewise;
#[cfg(feature = "io")]
mod report;
mod rigid;
mod runs;
mod session;
mod spread;
mod sum;
mod table;
mod track;
mod tracker;
mod turned;

pub use correction::{Correction, Edges};
pub use frame::Frame;
pub use lines::line_offset;
pub(crate) use mean::Binned;
pub use options::{Against, Model, Options};
pub(crate) use piecewise::fit_run;
#[cfg(feature = "io")]
pub use report::report;
pub(crate) use rigid::refine_run;
pub(crate) use runs::{against_kept, serve, steps};
pub use track::Drift;
pub use tracker::Tracker;
