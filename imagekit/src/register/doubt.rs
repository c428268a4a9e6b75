use std::fmt;

use serde::{Deserialize, Serialize};

use super::Model;

/// Why a shift is [`Unreliable`](super::Status::Unreliable).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Doubt {
    /// No shift fits better than chance.
    Weak,
    /// Another shift fits about as well.
    Rival,
    /// So few features match that they may be lookalikes.
    OneSpot,
    /// The fit is too vague along some direction.
    Imprecise,
    /// Nothing fits within the [maximum shift](super::Options::max_shift) and [turn](super::Options::max_turn).
    TooFar,
    /// What matches has not moved, and may be dust or shading.
    Camera,
    /// Another turn or scale fits about as well.
    Symmetric,
    /// The answer leaves the corners of the overlap pixels off, and this model would not.
    Turned(Model),
    /// Part of a frame lies elsewhere than its [field](crate::drift::Model::Piecewise) puts it.
    Partial,
    /// Part of a frame lies pixels from where its shift or turn puts it. A [field](crate::drift::Model::Piecewise) would follow that.
    Deformed,
}

/// Prints the cause, and what usually lies behind it.
impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Weak => {
                "no shift fits better than chance; the images may be unrelated, too noisy or barely overlap"
            }
            Self::Rival => {
                "another shift fits about as well; the content may repeat, or the sensor have a pattern"
            }
            Self::OneSpot => "a few spots match, as lookalikes do by chance; the images may not overlap",
            Self::Imprecise => {
                "the fit is vague along some direction; the overlap may be faint, or show one edge"
            }
            Self::TooFar => "nothing fits within the maximum shift or turn; the true one may be larger",
            Self::Partial => {
                "part of the frame does not match; it may tear, change, or move on too fine a scale"
            }
            Self::Deformed => "the frame deforms, which leaves part of it pixels off; use the model 'piecewise'",
            Self::Camera => "what matches has not moved, and may be the camera's dust or shading",
            Self::Symmetric => "another turn fits about as well; the content may be symmetric",
            Self::Turned(Model::Translation | Model::Rigid) => {
                "the images are turned, which leaves the corners pixels off; use the model 'rigid'"
            }
            Self::Turned(Model::Similarity) => {
                "the images differ in scale, which leaves the corners pixels off; use the model 'similarity'"
            }
            Self::Turned(Model::Affine) => {
                "the images are sheared or stretched, which leaves the corners pixels off; use the model 'affine'"
            }
        })
    }
}
