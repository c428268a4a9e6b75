use std::fmt;

use crate::{Error, Result, Shift};

/// Where a tile's first pixel lies, in pixels. x points right, y down and z to later planes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Position {
    /// To the right: the last axis of an array.
    pub x: f64,
    /// Down: the axis before the last.
    pub y: f64,
    /// Across planes; 0 for 2D tiles.
    pub z: f64,
}

impl Position {
    /// The largest coordinate, in either direction.
    pub const MAX_COORDINATE: f64 = 1e9;

    /// A position in three dimensions.
    pub const fn new(x: f64, y: f64, z: f64) -> Self {
        Self { x, y, z }
    }

    /// A position within the plane.
    pub const fn xy(x: f64, y: f64) -> Self {
        Self::new(x, y, 0.0)
    }

    pub(crate) fn from_array([x, y, z]: [f64; 3]) -> Self {
        // Adding zero turns -0 into 0.
        Self::new(x + 0.0, y + 0.0, z + 0.0)
    }

    pub(crate) fn to_array(self) -> [f64; 3] {
        [self.x, self.y, self.z]
    }

    /// The first coordinate that is not a number within [`MAX_COORDINATE`](Self::MAX_COORDINATE).
    pub(crate) fn absurd(self) -> Option<f64> {
        self.to_array()
            .into_iter()
            .find(|along| !(-Self::MAX_COORDINATE..=Self::MAX_COORDINATE).contains(along))
    }

    pub(super) fn check(self) -> Result<()> {
        match self.absurd() {
            Some(value) => {
                Err(Error::InvalidValue { what: "a tile's position", value, needed: "within ±1e9" })
            }
            None => Ok(()),
        }
    }
}

/// Prints as a [`Shift`] does.
impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Shift::from_array(self.to_array()).fmt(f)
    }
}
