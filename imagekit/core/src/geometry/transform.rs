use std::ops::Mul;

use glam::{DAffine3, DMat3, DVec3};
use serde::{Deserialize, Serialize};

use super::{Shift, Xyz};

/// An affine map of positions in pixels, `p ↦ A p + b`. The centres of pixels are at whole numbers.
///
/// A [`Shift`] converts to one, and `second * first` applies both.
///
/// ```
/// use imagekit_core::{Shift, Transform, Xyz};
///
/// let quarter_turn = Transform::from_rows([[0.0, -1.0, 0.0, 0.0], [1.0, 0.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]]);
/// let both = Transform::from(Shift::xy(5.0, 0.0)) * quarter_turn;
/// assert_eq!(both.apply(Xyz::xy(1.0, 2.0)), Xyz::xy(3.0, 1.0));
/// assert_eq!(both.inverse().apply(Xyz::xy(3.0, 1.0)), Xyz::xy(1.0, 2.0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transform(DAffine3);

impl Transform {
    /// The map that moves nothing.
    pub const IDENTITY: Self = Self(DAffine3::IDENTITY);

    /// A turn and a scale in the plane, about the origin. A positive turn takes x towards y, which is clockwise on a screen.
    ///
    /// ```
    /// use imagekit_core::{Transform, Xyz};
    ///
    /// let turn = Transform::turn(90.0, 2.0).about(Xyz::xy(10.0, 10.0));
    /// assert!((turn.apply(Xyz::xy(11.0, 10.0)) - Xyz::xy(10.0, 12.0)).length() < 1e-12);
    /// assert_eq!((turn.degrees().round(), turn.scale()), (90.0, 2.0));
    /// ```
    pub fn turn(degrees: f64, scale: f64) -> Self {
        let (sin, cos) = degrees.to_radians().sin_cos();
        let (sin, cos) = (scale * sin, scale * cos);
        Self::from_rows([[cos, -sin, 0.0, 0.0], [sin, cos, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]])
    }

    /// The same map, with `centre` in place of the origin.
    #[must_use]
    pub fn about(self, centre: Xyz<f64>) -> Self {
        Self::from(centre) * self * Self::from(-centre)
    }

    /// The angle of the nearest [`turn`](Self::turn), from −180 to 180.
    pub fn degrees(&self) -> f64 {
        let [cos, sin] = self.nearest_turn();
        sin.atan2(cos).to_degrees()
    }

    /// The scale of the nearest [`turn`](Self::turn).
    pub fn scale(&self) -> f64 {
        let [cos, sin] = self.nearest_turn();
        sin.hypot(cos)
    }

    /// Its first column, by least squares.
    fn nearest_turn(&self) -> [f64; 2] {
        let DMat3 { x_axis, y_axis, .. } = self.0.matrix3;
        [0.5 * (x_axis.x + y_axis.y), 0.5 * (x_axis.y - y_axis.x)]
    }

    /// The map with the matrix `[A | b]`, whose rows give x, y and z.
    pub fn from_rows(rows: [[f64; 4]; 3]) -> Self {
        Self(DAffine3::from_cols_array_2d(&std::array::from_fn(|column| rows.map(|row| row[column]))))
    }

    /// The matrix `[A | b]`.
    pub fn rows(&self) -> [[f64; 4]; 3] {
        std::array::from_fn(|row| self.0.to_cols_array_2d().map(|column| column[row]))
    }

    /// Where a position goes.
    pub fn apply(&self, position: Xyz<f64>) -> Xyz<f64> {
        Xyz::from_array(self.0.transform_point3(DVec3::from(position.to_array())).into())
    }

    /// The map back. It is not finite if there is none.
    pub fn inverse(&self) -> Self {
        self.as_shift().map_or_else(|| Self(self.0.inverse()), |shift| Self::from(-shift))
    }

    /// `b`, if `A` is the identity.
    pub fn as_shift(&self) -> Option<Shift> {
        (self.0.matrix3 == DMat3::IDENTITY).then(|| Xyz::from_array(self.0.translation.into()))
    }
}

impl From<Shift> for Transform {
    fn from(shift: Shift) -> Self {
        Self(DAffine3::from_translation(shift.to_array().into()))
    }
}

impl Mul for Transform {
    type Output = Self;

    fn mul(self, first: Self) -> Self {
        Self(self.0 * first.0)
    }
}
