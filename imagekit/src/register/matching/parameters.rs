//! What differs between the jobs that use the pipeline.

use serde::{Deserialize, Serialize};

use crate::Shift;
use crate::register::Method;

/// Where the camera's own pattern, dust and overlays match themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Camera {
    /// At a shift of zero, which therefore proves less than any other.
    AtZero,
    /// Nowhere, since the movie has shown them and they were taken out.
    Removed,
    /// At a shift that each pair's [`Prior`] rules out, since the stage has moved.
    Elsewhere,
}

/// A named set of choices.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Parameters {
    /// The fraction of each side over which the first pass's window tapers. Less sees narrower overlaps, and more
    /// makes the unrefined peak more exact.
    pub taper: f64,
    /// Whether a towering peak of the first pass is the answer, with no refinement.
    pub takes_clear_peak: bool,
    /// How far the content deforms, in pixels. That splits the first pass's peak, and its parts are no rivals.
    pub deformation: f64,
    pub lowers_hot_pixels: bool,
    /// Whether the search looks for a ripple, and takes it out.
    pub removes_ripple: bool,
    /// Whether imprecise shifts get a last refinement on the host.
    pub polishes: bool,
    /// Whether pairs are searched unless their [`Prior`] says otherwise.
    pub searches: bool,
    pub camera: Camera,
}

impl Parameters {
    pub const ROBUST: Self = Self {
        taper: 0.4,
        takes_clear_peak: false,
        deformation: 0.0,
        lowers_hot_pixels: true,
        removes_ripple: true,
        polishes: true,
        searches: true,
        camera: Camera::AtZero,
    };
    pub const FAST: Self = Self {
        taper: 0.7,
        takes_clear_peak: true,
        lowers_hot_pixels: false,
        searches: false,
        ..Self::ROBUST
    };
    /// For the strips of neighbouring tiles. Their matches go on to a vote, so all are listed.
    pub const LINK: Self = Self { taper: 0.3, camera: Camera::Elsewhere, ..Self::ROBUST };

    /// For the first look at all links, which leaves out what needs the host.
    pub const ROUGH_LINK: Self = Self { polishes: false, removes_ripple: false, ..Self::LINK };

    pub fn of(method: Method) -> Self {
        match method {
            Method::Robust => Self::ROBUST,
            Method::Fast => Self::FAST,
        }
    }

    pub fn is_link(&self) -> bool {
        self.camera == Camera::Elsewhere
    }

    /// The prior of a pair of which nothing is known.
    pub fn prior(&self) -> Prior {
        Prior {
            expected: Shift::ZERO,
            reach: f64::INFINITY,
            camera: None,
            rival: None,
            is_searched: self.searches,
        }
    }
}

/// What is known of a pair beforehand.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Prior {
    /// It is kept along any direction of which the images say nothing.
    pub expected: Shift,
    /// How far from that the shift can be, along each axis.
    pub reach: f64,
    /// Where the camera matches itself, if the specimen cannot be there.
    pub camera: Option<Shift>,
    /// A shift that fitted in a narrower view, against which a search must weigh what it finds.
    pub rival: Option<Shift>,
    /// Whether to search on if the first pass settles nothing.
    pub is_searched: bool,
}

impl Prior {
    pub fn allows(&self, shift: Shift) -> bool {
        (shift - self.expected).iter().all(|error| error.abs() <= self.reach + 0.5)
            && self.camera.is_none_or(|camera| !is_unmoved(shift - camera))
    }
}

/// Whether a shift is so close to zero, in the plane, that the peak of what stays with the camera may have pulled it there.
pub(super) fn is_unmoved(shift: Shift) -> bool {
    shift.x * shift.x + shift.y * shift.y < 1.5 * 1.5
}
