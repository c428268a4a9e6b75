//! The choices that a registration offers.

pub use imagekit_core::engine::Precision;

use serde::{Deserialize, Serialize};

use super::Model;
use crate::{Error, Mask, Result, Xyz};

/// How a shift is found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Method {
    /// Refines every match, and searches wherever one phase correlation leaves a doubt. Copes with narrow overlaps, few
    /// photons, blur, shading, sensor patterns and inverted contrast.
    #[default]
    Robust,
    /// Takes the peak of one phase correlation where it towers, refines it where it does not, and never searches. For
    /// images of good contrast that overlap by half or more along each axis; it doubts the others.
    Fast,
}

/// Settings for a [`Registrar`](super::Registrar).
///
/// ```
/// use imagekit::register::{Method, Options};
///
/// let options = Options::new().method(Method::Fast).max_shift(20.0);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Options {
    pub(crate) method: Method,
    pub(crate) model: Model,
    pub(crate) voxel_size: Option<Xyz<f64>>,
    pub(crate) max_turn: Option<f64>,
    pub(crate) precision: Precision,
    pub(crate) max_shift: Option<f64>,
    pub(crate) memory_limit: Option<usize>,
    /// Of the reference and of the moving image.
    pub(crate) masks: [Option<Mask>; 2],
}

impl Options {
    /// The robust method in single precision, with any shift allowed.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the method.
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Chooses the movements to look for; the default is a shift.
    pub fn model(self, model: Model) -> Self {
        Self { model, ..self }
    }

    /// Gives the sides of a voxel of both images, in any unit, so that a turn is one of the specimen. The default is a cube.
    pub fn voxel_size(self, sides: Xyz<f64>) -> Self {
        Self { voxel_size: Some(sides), ..self }
    }

    /// Looks only at turns of at most this many degrees, which settles symmetric content and is quicker. Over 15, it widens
    /// the search within the planes of stacks.
    pub fn max_turn(self, degrees: f64) -> Self {
        Self { max_turn: Some(degrees), ..self }
    }

    /// Chooses the precision.
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Looks only at shifts of at most this many pixels along each axis. With a turn, that is the shift of the reference's middle.
    pub fn max_shift(self, pixels: f64) -> Self {
        Self { max_shift: Some(pixels), ..self }
    }

    /// Leaves pixels of both images out, beside those that are left out anyway: NaN, constant rims and overlays.
    pub fn mask(self, mask: Mask) -> Self {
        Self { masks: [Some(mask.clone()), Some(mask)], ..self }
    }

    /// Gives the moving image a mask of its own, in place of an earlier one.
    pub fn moving_mask(mut self, mask: Mask) -> Self {
        self.masks[1] = Some(mask);
        self
    }

    /// Bounds the scratch memory, in bytes; the default is the [executor](crate::Executor)'s, or 4 GiB. A batch that needs more is done
    /// in parts. A part is at least one pair, whatever that takes.
    pub fn memory_limit(self, bytes: usize) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        /// No microscope's voxels are longer than this many times their width.
        const MOST_ANISOTROPY: f64 = 1e6;
        if let Some(value) = self.max_turn.filter(|degrees| degrees.is_nan() || *degrees < 0.0) {
            return Err(Error::InvalidValue { what: "the maximum turn", value, needed: "0 degrees or more" });
        }
        for sides in self.voxel_size.iter() {
            let is_sound = |side: f64| {
                side > 0.0 && (MOST_ANISOTROPY.recip()..=MOST_ANISOTROPY).contains(&(side / sides.x))
            };
            if let Some(value) = sides.iter().find(|&side| !is_sound(side)) {
                let needed = "positive, finite, and within a million times the others";
                return Err(Error::InvalidValue { what: "a voxel's side", value, needed });
            }
        }
        match self.max_shift {
            Some(value) if value.is_nan() || value < 0.0 => {
                Err(Error::InvalidValue { what: "the maximum shift", value, needed: "0 pixels or more" })
            }
            _ => Ok(()),
        }
    }
}
