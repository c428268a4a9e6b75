//! The result of registering one pair.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Doubt, Matches, Model};
use crate::{Shift, Transform};

/// Whether a [`Registration`]'s shift can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Status {
    /// One shift fits clearly better than any other.
    Ok,
    /// The best shift is a guess; [`Registration::doubt`] says why.
    Unreliable,
    /// One of the images is blank, so there is not even a guess.
    NoSignal,
}

/// Prints `ok`, `unreliable` or `no-signal`.
impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ok => "ok",
            Self::Unreliable => "unreliable",
            Self::NoSignal => "no-signal",
        })
    }
}

/// The shift or the transform between two images, and how far it can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Registration {
    shift: Shift,
    transform: Transform,
    errors: Shift,
    correlation: f64,
    has_signal: bool,
    /// Whether the shift leaves nothing but noise.
    pub(crate) explains_all: bool,
    /// Whether it is likelier than chance, however precise, and what matches is spread over the overlap.
    pub(crate) is_widespread: bool,
    doubt: Option<Doubt>,
    /// Whether the only doubt is that a wider model fits better.
    is_narrow: bool,
}

impl Registration {
    pub(super) const NO_SIGNAL: Self = Self {
        shift: Shift::ZERO,
        transform: Transform::IDENTITY,
        errors: Shift::all(f64::INFINITY),
        correlation: 0.0,
        has_signal: false,
        explains_all: false,
        is_widespread: false,
        doubt: None,
        is_narrow: false,
    };

    pub(super) fn new(
        shift: Shift,
        errors: Shift,
        correlation: f64,
        doubt: Option<Doubt>,
        matches: &Matches,
    ) -> Self {
        let is_likely = matches.all.first().is_some_and(|best| best.evidence > 0.0);
        let (explains_all, is_widespread) = (matches.explains_all, is_likely && matches.is_widespread);
        let transform = shift.into();
        Self {
            shift,
            transform,
            errors,
            correlation,
            has_signal: true,
            explains_all,
            is_widespread,
            doubt,
            is_narrow: false,
        }
    }

    /// Its shift is that of the point `middle`.
    pub(super) fn of_transform(
        transform: Transform,
        middle: Shift,
        errors: Shift,
        correlation: f64,
        doubt: Option<Doubt>,
    ) -> Self {
        let shift = transform.apply(middle) - middle;
        Self { shift, transform, errors, correlation, has_signal: true, doubt, ..Self::NO_SIGNAL }
    }

    /// The same, with the doubt that names a wider model.
    pub(super) fn needing(self, model: Model) -> Self {
        Self { doubt: Some(Doubt::Turned(model)), is_narrow: self.doubt.is_none(), ..self }
    }

    /// The map from a pixel of the reference to the same content in the moving image, only if the status is [`Status::Ok`].
    /// [`Resampler::undoing`](crate::Resampler::undoing) it lays the moving image on the reference.
    pub fn transform(&self) -> Option<Transform> {
        (self.status() == Status::Ok).then_some(self.transform)
    }

    /// As [`transform`](Self::transform), but also where the only doubt is that [a wider model](Doubt::Turned) fits better.
    pub fn best_of_model(&self) -> Option<Transform> {
        self.transform().or(self.is_narrow.then_some(self.transform))
    }

    /// The map that fits best, trustworthy or not. `None` only if there is no signal.
    pub fn best_transform(&self) -> Option<Transform> {
        self.has_signal.then_some(self.transform)
    }

    /// The shift, only if its status is [`Status::Ok`]. With a wider [`Model`], it is that of the reference's middle.
    pub fn shift(&self) -> Option<Shift> {
        (self.status() == Status::Ok).then_some(self.shift)
    }

    /// The shift that fits best, trustworthy or not. `None` only if there is no signal.
    pub fn best_guess(&self) -> Option<Shift> {
        self.has_signal.then_some(self.shift)
    }

    /// The best guess's standard error along each axis, in pixels. It is infinite along an axis of which the images say
    /// nothing. For z in a stack of fewer than 16 slices that is no cause for doubt: z is then 0 if that fits as well.
    /// With a wider model, it is that at the worst corner of the overlap.
    pub fn standard_error(&self) -> Shift {
        self.errors
    }

    /// Pearson's correlation of the two images where they overlap at the best guess, rounded to
    /// whole pixels: from -1 to 1, and 0 where either is flat. It is negative where the contrast is inverted.
    /// With a wider model, it is that of the smoothed images as they are aligned.
    pub fn correlation(&self) -> f64 {
        self.correlation
    }

    /// Whether the shift can be trusted.
    pub fn status(&self) -> Status {
        match (self.has_signal, self.doubt) {
            (false, _) => Status::NoSignal,
            (true, Some(_)) => Status::Unreliable,
            (true, None) => Status::Ok,
        }
    }

    /// Why it cannot, if the status is [`Status::Unreliable`].
    pub fn doubt(&self) -> Option<Doubt> {
        self.doubt
    }
}
