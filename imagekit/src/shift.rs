//! How far an image's content moved.

use std::fmt;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// How far content moved, in pixels: `moving(p) = reference(p - shift)`.
///
/// x points right, y down and z to later planes. This is OpenCV's sign; scikit-image has the
/// opposite one.
///
/// ```
/// use imagekit::Shift;
///
/// let (before, after) = (Shift::xy(1.0, 0.0), Shift::xy(7.0, -8.0));
/// assert_eq!((after - before).length(), 10.0);
/// assert_eq!((after - before) / 2.0, Shift::xy(1.5, -2.0) * 2.0);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Shift {
    /// To the right: the last axis of an array.
    pub x: f64,
    /// Down: the axis before the last.
    pub y: f64,
    /// Across planes; 0 for 2D images.
    pub z: f64,
}

impl Shift {
    /// No movement.
    pub const ZERO: Self = Self::new(0.0, 0.0, 0.0);

    /// A shift in three dimensions.
    pub const fn new(x: f64, y: f64, z: f64) -> Self {
        Self { x, y, z }
    }

    /// A shift within the plane.
    pub const fn xy(x: f64, y: f64) -> Self {
        Self::new(x, y, 0.0)
    }

    /// The Euclidean length.
    pub fn length(self) -> f64 {
        self.x.hypot(self.y).hypot(self.z)
    }

    pub(crate) fn from_array([x, y, z]: [f64; 3]) -> Self {
        // Adding zero turns -0 into 0.
        Self::new(x + 0.0, y + 0.0, z + 0.0)
    }

    pub(crate) fn to_array(self) -> [f64; 3] {
        [self.x, self.y, self.z]
    }
}

impl Add for Shift {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.x + other.x, self.y + other.y, self.z + other.z)
    }
}

impl Sub for Shift {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul<f64> for Shift {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self::from_array(self.to_array().map(|along| along * factor))
    }
}

impl Div<f64> for Shift {
    type Output = Self;

    fn div(self, divisor: f64) -> Self {
        Self::from_array(self.to_array().map(|along| along / divisor))
    }
}

impl Neg for Shift {
    type Output = Self;

    fn neg(self) -> Self {
        Self::from_array(self.to_array().map(Neg::neg))
    }
}

/// Prints `(x, y)`, or `(x, y, z)` if z is not 0, to three decimals unless told otherwise.
impl fmt::Display for Shift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = f.precision().unwrap_or(3);
        write!(f, "({:.decimals$}, {:.decimals$}", self.x, self.y)?;
        if self.z != 0.0 {
            write!(f, ", {:.decimals$}", self.z)?;
        }
        write!(f, ")")
    }
}
