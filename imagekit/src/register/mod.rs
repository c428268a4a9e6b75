//! Finding the shift between images by phase correlation, in 2D and 3D; or, with a [`Model`], a turn, a scale and a shear too.
//!
//! ```
//! use imagekit::Engine;
//! use imagekit::ndarray::{Array2, s};
//! use imagekit::register::{Options, Registrar};
//!
//! let scene = Array2::from_shape_fn((80, 80), |(y, x)| ((x * x * 31 + y * y * 17 + x * y * y) % 251) as u8);
//! let reference = scene.slice(s![8..72, 8..72]);
//! let moving = scene.slice(s![5..69, 3..67]); // The content lies 5 further right and 3 further down.
//!
//! let mut registrar = Registrar::new(&Engine::auto(), Options::new())?;
//! let shift = registrar.pair(reference, moving)?.shift().expect("a trustworthy shift");
//! assert_eq!(format!("{shift:.1}"), "(5.0, 3.0)");
//! # Ok::<(), imagekit::Error>(())
//! ```

mod doubt;
mod geometry;
mod intensity;
mod matching;
mod model;
mod models;
mod options;
mod reference;
mod registrar;
mod registration;
mod state;
mod workers;

pub use doubt::Doubt;
pub(crate) use geometry::{Geometry, SHALLOW};
pub(crate) use intensity::{Intensity, as_intensities};
pub(crate) use matching::{Camera, Covariance, Match, Matches, Parameters, Prior, TRUST, match_frames};
pub use model::Model;
pub use options::{Method, Options, Precision};
pub use reference::Reference;
pub use registrar::Registrar;
pub use registration::{Registration, Status};
pub(crate) use state::{RegistrarState, Snapshot};
pub(crate) use workers::Workers;
