use crate::Shift;
use crate::register::{Doubt, Registration, Status};

/// A measurement with up to this standard error, in pixels, is better than a guess from the neighbours.
const ROUGH: f64 = 1.0;

/// Where one frame lies, and whether that was measured.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frame {
    pub(super) shift: Shift,
    pub(super) errors: Shift,
    pub(super) correlation: f64,
    pub(super) status: Status,
    pub(super) doubt: Option<Doubt>,
}

impl Frame {
    pub(super) const BLANK: Self = Self {
        shift: Shift::ZERO,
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
            errors: registration.standard_error(),
            correlation: registration.correlation(),
            status: registration.status(),
            doubt: registration.doubt(),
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
