use imagekit_core::Size;
use serde::{Deserialize, Serialize};

use crate::register::{Doubt, Registration, Status};
use crate::{Shift, Transform, Xyz};

/// A measurement with up to this standard error, in pixels, is better than a guess from the neighbours.
const ROUGH: f64 = 1.0;

/// Turns are about the centre, so movements compose as they do in frames of this size.
pub(super) const POINT: Size = [1; 3];

/// Where one frame lies, and whether that was measured.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    pub(super) shift: Shift,
    /// A turn about the origin, which the frame makes about its centre before the shift.
    pub(super) turn: Option<Transform>,
    pub(super) errors: Shift,
    pub(super) correlation: f64,
    pub(super) status: Status,
    pub(super) doubt: Option<Doubt>,
}

impl Frame {
    pub(super) const BLANK: Self = Self {
        shift: Shift::ZERO,
        turn: None,
        errors: Shift::all(f64::INFINITY),
        correlation: 0.0,
        status: Status::NoSignal,
        doubt: None,
    };
    /// A frame that others are measured from.
    pub(super) const ORIGIN: Self =
        Self { errors: Shift::ZERO, correlation: 1.0, status: Status::Ok, ..Self::BLANK };

    /// A frame that was registered against an image whose own shift is `base`.
    pub(super) fn found(registration: Registration, base: Shift) -> Self {
        Self {
            shift: base + registration.best_guess().unwrap_or_default(),
            turn: registration.best_transform().and_then(turn_of),
            errors: registration.standard_error(),
            correlation: registration.correlation(),
            status: registration.status(),
            doubt: registration.doubt(),
        }
    }

    /// A frame that was registered against another.
    pub(super) fn after(registration: Registration, other: Self) -> Self {
        let own = Self::found(registration, Shift::ZERO);
        own.placed(own.transform(POINT) * other.transform(POINT), POINT)
    }

    /// From a pixel of what it was measured from to the same content in the frame, where both have this `size`.
    pub(super) fn transform(&self, size: Size) -> Transform {
        let Some(turn) = self.turn else { return self.shift.into() };
        Transform::from(centre(size) + self.shift) * turn * Transform::from(-centre(size))
    }

    /// The same frame, at another [`transform`](Self::transform).
    pub(super) fn placed(self, transform: Transform, size: Size) -> Self {
        match transform.as_shift() {
            Some(shift) => Self { shift, turn: None, ..self },
            None => {
                Self { shift: transform.apply(centre(size)) - centre(size), turn: turn_of(transform), ..self }
            }
        }
    }

    /// Withdraws the trust in a frame, because nothing ties it to the rest of the movie.
    pub(super) fn doubted(self) -> Self {
        match self.status {
            Status::Ok => Self { status: Status::Unreliable, doubt: Some(Doubt::Weak), ..self },
            _ => self,
        }
    }

    pub(super) fn trusted(&self) -> Option<Shift> {
        (self.status == Status::Ok).then_some(self.shift)
    }

    /// The shift of a frame that surely matches, and is only a little too imprecise to be trusted.
    pub(super) fn rough(&self) -> Option<Shift> {
        (self.doubt == Some(Doubt::Imprecise) && self.errors.length() <= ROUGH).then_some(self.shift)
    }

    /// How far the content has moved since the first frame. A frame that matches nothing, or only vaguely, takes it from its
    /// trusted neighbours in time.
    pub fn shift(&self) -> Shift {
        self.shift
    }

    /// How far it has turned in the plane, under [`Model::Rigid`](super::Model::Rigid): positive from x towards y. The shift is then that of
    /// the frame's centre.
    pub fn degrees(&self) -> f64 {
        self.turn.map_or(0.0, |turn| turn.degrees())
    }

    /// The [standard error](Registration::standard_error) of its registration.
    pub fn standard_error(&self) -> Shift {
        self.errors
    }

    /// The [correlation](Registration::correlation) with what the frame was registered against.
    pub fn correlation(&self) -> f64 {
        self.correlation
    }

    /// Whether the shift was measured and can be trusted. [`Status::NoSignal`] is a blank frame.
    pub fn status(&self) -> Status {
        self.status
    }

    /// Why it cannot, if the status is [`Status::Unreliable`].
    pub fn doubt(&self) -> Option<Doubt> {
        self.doubt
    }
}

fn centre(size: Size) -> Xyz<f64> {
    (Xyz::of(size) - Xyz::all(1.0)) * 0.5
}

/// A transform less its shift, unless that is all of it.
fn turn_of(transform: Transform) -> Option<Transform> {
    transform
        .as_shift()
        .is_none()
        .then(|| Transform::from_rows(transform.rows().map(|[x, y, z, _]| [x, y, z, 0.0])))
}
