use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Shift, Xyz, volume};
use crate::{Error, Result};

/// A smooth displacement for each position: a uniform cubic B-spline, `u(p) = Σ cᵢⱼₖ β(x − xᵢ) β(y − yⱼ) β(z − zₖ)`.
///
/// Along each axis, knot `i` lies at `origin + (i − 1) · spacing`, and the spline spans the second knot to the last but one. Past
/// those it stays as it is there. Along an axis with one knot it is constant. Clones share the coefficients.
///
/// ```
/// use imagekit_core::{Field, Xyz};
///
/// // A stretch along x by a tenth.
/// let coefficients = [-1.0, 0.0, 1.0, 2.0].map(|x| [x, 0.0, 0.0]);
/// let field = Field::new(Xyz::ZERO, Xyz::all(10.0), Xyz::new(4, 1, 1), coefficients.to_vec())?;
/// assert!((field.at(Xyz::xy(5.0, 80.0)).x - 0.5).abs() < 1e-6);
/// # Ok::<(), imagekit_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    origin: Xyz<f64>,
    spacing: Xyz<f64>,
    knots: Xyz<usize>,
    coefficients: Arc<[[f32; 3]]>,
}

impl Field {
    /// Knots are at least this far apart, in pixels.
    const LEAST_SPACING: f64 = 0.5;

    /// A field with `[x, y, z]` in pixels for each knot, with x changing fastest among those.
    ///
    /// # Errors
    /// If an axis has 0, 2 or 3 knots, or a spacing below half a pixel; the coefficients are not as many; or a number is not finite.
    pub fn new(
        origin: Xyz<f64>,
        spacing: Xyz<f64>,
        knots: Xyz<usize>,
        coefficients: Vec<[f32; 3]>,
    ) -> Result<Self> {
        let refuse = |what, value, needed| Err(Error::InvalidValue { what, value, needed });
        let numbers = coefficients.as_flattened().iter().map(|&value| f64::from(value));
        if let Some(count) = knots.iter().find(|&count| count != 1 && count < 4) {
            refuse("the number of a field's knots along an axis", count as f64, "1, or 4 or more")
        } else if coefficients.len() != volume(knots.to_array()) {
            refuse("the number of a field's coefficients", coefficients.len() as f64, "that of its knots")
        } else if let Some(value) =
            numbers.chain(origin.iter()).chain(spacing.iter()).find(|value| !value.is_finite())
        {
            refuse("each number of a field", value, "finite")
        } else if let Some(value) = spacing.iter().find(|&value| value < Self::LEAST_SPACING) {
            refuse("the spacing of a field's knots", value, "0.5 pixels or more")
        } else {
            Ok(Self { origin, spacing, knots, coefficients: coefficients.into() })
        }
    }

    /// Where the spline begins.
    pub fn origin(&self) -> Xyz<f64> {
        self.origin
    }

    /// The distance between knots along each axis.
    pub fn spacing(&self) -> Xyz<f64> {
        self.spacing
    }

    /// How many knots each axis has.
    pub fn knots(&self) -> Xyz<usize> {
        self.knots
    }

    /// `[x, y, z]` for each knot.
    pub fn coefficients(&self) -> &[[f32; 3]] {
        &self.coefficients
    }

    /// The same displacements, at positions that are further on `by` so much.
    #[must_use]
    pub fn moved(&self, by: Shift) -> Self {
        Self { origin: self.origin + by, ..self.clone() }
    }

    /// The knots along an axis that make the displacement at a position, with their weights.
    #[inline]
    pub fn weights(&self, axis: usize, position: f64) -> impl Iterator<Item = (usize, f64)> + use<> {
        let count = self.knots[axis];
        let intervals = count.saturating_sub(3).max(1) as f64;
        let along = ((position - self.origin[axis]) / self.spacing[axis]).clamp(0.0, intervals);
        let first = along.floor().min(intervals - 1.0);
        let (t, u) = (along - first, 1.0 - (along - first));
        let inner = |t: f64| 2.0 / 3.0 - t * t * (1.0 - 0.5 * t);
        let weights =
            if count == 1 { [1.0; 4] } else { [u * u * u / 6.0, inner(t), inner(u), t * t * t / 6.0] };
        (first as usize..).zip(weights).take(count)
    }

    /// The displacement at a position.
    pub fn at(&self, position: Xyz<f64>) -> Shift {
        let mut sum = Shift::ZERO;
        for (z, along_z) in self.weights(2, position.z) {
            for (y, along_y) in self.weights(1, position.y) {
                for (x, along_x) in self.weights(0, position.x) {
                    let coefficient = self.coefficients[(z * self.knots.y + y) * self.knots.x + x];
                    sum += Xyz::from_array(coefficient).map(f64::from) * (along_x * along_y * along_z);
                }
            }
        }
        sum
    }

    /// A least and a greatest value along each axis, between which every displacement lies.
    pub fn range(&self) -> [Shift; 2] {
        [f32::min, f32::max].map(|pick| {
            Shift::from_fn(|axis| {
                self.coefficients.iter().map(|knot| knot[axis]).reduce(pick).unwrap_or(0.0).into()
            })
        })
    }
}
