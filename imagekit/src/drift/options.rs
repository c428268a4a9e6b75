//! The choices that tracking offers.

use crate::register::{self, Method, Precision};
use crate::{Error, Mask, Result, Xyz};

/// What each frame is registered against.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Against {
    /// The first frame that others match. Errors do not add up, but every frame must overlap and resemble it.
    First,
    /// The last good frame before it. This follows any drift and any change, but errors add up.
    Previous,
    /// The mean of the other frames, aligned and refined until it settles. It follows
    /// drift of any length, and works where two frames are too noisy to be matched.
    #[default]
    Mean,
}

/// How frames may move.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Model {
    /// By a shift.
    #[default]
    Translation,
    /// By a shift and a turn: of any angle in the plane, and of up to 15° between stacks that are registered.
    Rigid,
    /// By a shift and a smooth [`Field`](crate::Field), as living tissue does under a scanning microscope.
    Piecewise,
}

/// Settings for a [`Tracker`](super::Tracker).
///
/// ```
/// use imagekit::drift::{Against, Options};
/// use imagekit::register::Method;
///
/// let options = Options::new().against(Against::First).method(Method::Fast);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Options {
    pub(crate) against: Against,
    pub(crate) pairs: register::Options,
    pub(super) mask: Option<Mask>,
    pub(crate) model: Model,
    pub(super) spacing: Option<f64>,
    pub(super) line_offset: f64,
}

impl Options {
    /// Against the mean, by the robust method in single precision, with any shift allowed.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses what frames are registered against.
    pub fn against(self, against: Against) -> Self {
        Self { against, ..self }
    }

    /// Chooses how frames may move.
    pub fn model(self, model: Model) -> Self {
        Self { model, ..self }
    }

    /// Puts the knots of [piecewise](Model::Piecewise) fields this many pixels apart, to the nearest 16. By default they are 32
    /// apart, or 16 in frames with a side below 128, and come closer along an axis where the movie needs that.
    pub fn spacing(self, pixels: f64) -> Self {
        Self { spacing: Some(pixels), ..self }
    }

    /// Gives the sides of a voxel, in any unit, so that a [rigid](Model::Rigid) turn is one of the specimen. The default is the movie's
    /// calibration, or else a cube.
    pub fn voxel_size(self, sides: Xyz<f64>) -> Self {
        Self { pairs: self.pairs.voxel_size(sides), ..self }
    }

    /// Undoes a [line offset](super::line_offset) of this many pixels, for tracking and in the corrected movie.
    pub fn line_offset(self, pixels: f64) -> Self {
        Self { line_offset: pixels, ..self }
    }

    /// Chooses the method.
    pub fn method(self, method: Method) -> Self {
        Self { pairs: self.pairs.method(method), ..self }
    }

    /// Chooses the precision.
    pub fn precision(self, precision: Precision) -> Self {
        Self { pairs: self.pairs.precision(precision), ..self }
    }

    /// Looks only at shifts of at most this many pixels along each axis: from one frame to the next, or with
    /// [`Against::First`] from the first.
    pub fn max_shift(self, pixels: f64) -> Self {
        Self { pairs: self.pairs.max_shift(pixels), ..self }
    }

    /// Leaves pixels of every frame out, beside those that are left out anyway: NaN, constant rims and overlays.
    pub fn mask(self, mask: Mask) -> Self {
        Self { mask: Some(mask), ..self }
    }

    /// Bounds the scratch memory, in bytes; the default is the [executor](crate::Executor)'s, or 4 GiB. A sixteenth as much again holds frames. At
    /// least one pair is worked on, whatever that takes.
    pub fn memory_limit(self, bytes: usize) -> Self {
        Self { pairs: self.pairs.memory_limit(bytes), ..self }
    }

    pub(super) fn check(&self) -> Result<()> {
        match (self.spacing, self.line_offset) {
            (Some(value), _) if value.is_nan() || value < 16.0 => {
                Err(Error::InvalidValue { what: "the spacing of knots", value, needed: "16 pixels or more" })
            }
            (_, value) if !value.is_finite() => {
                Err(Error::InvalidValue { what: "the line offset", value, needed: "finite" })
            }
            _ => Ok(()),
        }
    }
}
