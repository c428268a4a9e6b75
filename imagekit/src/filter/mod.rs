//! ImageJ's 3D filters: minimum, maximum, mean, median, variance and Gaussian; and the opening, closing, top-hat
//! and difference of Gaussians that are made of them.
//!
//! A [`Filter`] or a [`Chain`] of them says what to compute. A [`Filterer`] computes it on an engine, for arrays, device memory and
//! files of any size.
//!
//! ```
//! use imagekit::filter::{Filter, Filterer, Options};
//! use imagekit::ndarray::Array3;
//! use imagekit::{Engine, Xyz};
//!
//! let mut stack = Array3::from_elem((5, 20, 30), 100_u16);
//! stack[[2, 10, 10]] = 4095;
//!
//! let filter = Filter::median(Xyz { x: 2.0, y: 2.0, z: 1.0 });
//! let mut median = Filterer::new(&Engine::auto(), filter, Options::new())?;
//! assert_eq!(median.apply(&stack)?[[2, 10, 10]], 100);
//! # Ok::<(), imagekit::Error>(())
//! ```

mod filterer;
mod options;
mod plan;
mod steps;

pub use filterer::Filterer;
pub use imagekit_core::engine::{
    Chain, Filter, Kind, MAX_PLANAR_RADIUS, MAX_RADIUS, MAX_SIGMA, Neighbourhood,
};
pub use options::Options;

pub use crate::Output;
