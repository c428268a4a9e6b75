//! The choices that tracking offers.

use crate::Mask;
use crate::register::{self, Method, Precision};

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
    pub(super) against: Against,
    pub(super) pairs: register::Options,
    pub(super) mask: Option<Mask>,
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
}
