//! Where frames lie on a template.

use imagekit_core::Size;
use imagekit_core::engine::Patches;
use serde::{Deserialize, Serialize};

use crate::{Shift, Xyz};

/// A grid that holds the window of each of some frames. A window follows its frame by whole patches, so that all share the template's.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Canvas {
    pub size: Size,
    /// Its first pixel, as a position at a shift of zero.
    pub origin: Shift,
    /// Whether the windows lie so near to one another that a mode is about the same movement in all.
    pub is_steady: bool,
    patch: Xyz<f64>,
    middle: Shift,
    /// The corner of the last window.
    span: Shift,
}

impl Canvas {
    /// For frames whose shifts lie between these.
    pub fn new(patches: &Patches, [least, most]: [Shift; 2]) -> Self {
        let (patch, middle) = (Xyz::of(patches.size), ((least + most) * 0.5).map(f64::round));
        let [least, most] = [least, most].map(|shift| in_patches(shift - middle, patch));
        let (span, window) = (most - least, Xyz::of(patches.window()));
        Self {
            size: (window + span).map(|side| side as usize).to_array(),
            origin: -(middle + most),
            is_steady: (0..3).all(|axis| span[axis] <= (2.0 * patch[axis]).max(window[axis] / 4.0)),
            patch,
            middle,
            span,
        }
    }

    /// The pixel at which the window of a frame with this shift begins, or the nearest one that the canvas has.
    pub fn corner(&self, shift: Shift) -> Size {
        (-(self.middle + in_patches(shift - self.middle, self.patch)) - self.origin)
            .zip_with(self.span, |along, last| along.min(last) as usize)
            .to_array()
    }
}

fn in_patches(shift: Shift, patch: Xyz<f64>) -> Shift {
    shift.zip_with(patch, |along, side| (along / side).round() * side)
}
