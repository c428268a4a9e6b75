use std::fmt;

use serde::{Deserialize, Serialize};

/// The movements that a registration looks for. Each includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Model {
    /// A shift.
    #[default]
    Translation,
    /// A turn too: by any angle in planes, and by up to 15° about any axis in stacks.
    Rigid,
    /// A scale too: from 0.5 to 2 in planes, and from 0.8 to 1.25 in stacks.
    Similarity,
    /// A shear too, and another scale along each axis.
    Affine,
}

/// Prints `translation`, `rigid`, `similarity` or `affine`.
impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Translation => "translation",
            Self::Rigid => "rigid",
            Self::Similarity => "similarity",
            Self::Affine => "affine",
        })
    }
}
