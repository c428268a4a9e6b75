//! How uncertain a shift is, in each direction.

use glam::{DMat3, DVec3};
use serde::{Deserialize, Serialize};

use crate::{Shift, Xyz};

/// A direction that leans this much towards an axis, as a cosine, involves it. That is 15° from a right angle.
const LEANS: f64 = 0.25;

/// A covariance by its principal axes: orthonormal directions, each with its standard error in pixels. That is infinite
/// along a direction that is free, because the images say nothing of it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Covariance(pub [(Shift, f64); 3]);

impl Covariance {
    /// With errors along x, y and z that are independent.
    pub fn diagonal(errors: Shift) -> Self {
        Self([0, 1, 2].map(|axis| (Xyz::from_fn(|other| f64::from(axis == other)), errors[axis])))
    }

    /// The standard error along each axis.
    pub fn errors(&self) -> Shift {
        Xyz::from_fn(|axis| {
            let part = |&(direction, error): &(Shift, f64)| match error.is_finite()
                || direction[axis].abs() > LEANS
            {
                true => (direction[axis] * error).powi(2),
                false => 0.0,
            };
            self.0.iter().map(part).sum::<f64>().sqrt()
        })
    }

    /// The root of the mean squared error in the plane.
    pub fn in_plane(&self) -> f64 {
        let errors = self.errors();
        errors.x.hypot(errors.y)
    }

    /// Whether the shift is within a pixel in the plane, but for once in 55 times at worst. That is so for an error of 0.42 px
    /// along one direction, and for one of 0.35 px along both.
    pub fn is_within_a_pixel(&self) -> bool {
        let largest = self.0.iter().map(|&(direction, error)| match error.is_finite() {
            true => error * direction.x.hypot(direction.y),
            false => 0.0,
        });
        self.in_plane() <= 0.5 && largest.fold(0.0, f64::max) <= 0.42
    }

    /// A vector less its parts along the free directions.
    pub fn measured(&self, vector: Shift) -> Shift {
        let free = self.0.iter().filter(|(_, error)| error.is_infinite());
        free.fold(vector, |rest, &(direction, _)| rest - direction * direction.dot(vector))
    }

    /// Whether a difference is within three standard errors, or within `least` pixels, in every direction.
    pub fn covers(&self, difference: Shift, least: f64) -> bool {
        self.0.iter().all(|&(direction, error)| direction.dot(difference).abs() <= least.max(3.0 * error))
    }

    /// Whether it says nothing of any direction in the plane.
    pub fn is_void(&self) -> bool {
        self.0.iter().all(|(direction, error)| error.is_infinite() || direction.z.abs() > 0.9)
    }

    /// The inverse, with the variance that `variance` makes of each direction and its standard error.
    pub fn information(&self, variance: impl Fn(Shift, f64) -> f64) -> DMat3 {
        let part = |&(direction, error): &(Shift, f64)| outer(direction) / variance(direction, error);
        self.0.iter().map(part).sum()
    }
}

/// `v vᵀ`.
pub(super) fn outer(vector: Shift) -> DMat3 {
    let v = DVec3::from(vector.to_array());
    DMat3::from_cols(v * v.x, v * v.y, v * v.z)
}

/// `vᵀ M v`.
pub(super) fn along(matrix: DMat3, vector: Shift) -> f64 {
    let v = DVec3::from(vector.to_array());
    v.dot(matrix * v)
}

/// The eigenvectors of a symmetric matrix, by Jacobi's rotations. An axis that nothing couples stays in its place.
pub(super) fn eigenvectors(mut matrix: DMat3) -> [Shift; 3] {
    let mut vectors = DMat3::IDENTITY;
    // They converge quadratically.
    for (i, j) in [(0, 1), (0, 2), (1, 2)].into_iter().cycle().take(12) {
        let (coupling, gap) = (matrix.col(i)[j], matrix.col(i)[i] - matrix.col(j)[j]);
        if coupling.abs() > 1e-9 * gap.abs() {
            let (sin, cos) = (0.5 * (2.0 * coupling / gap).atan()).sin_cos();
            let mut turn = DMat3::IDENTITY;
            (turn.col_mut(i)[i], turn.col_mut(i)[j], turn.col_mut(j)[i], turn.col_mut(j)[j]) =
                (cos, sin, -sin, cos);
            (matrix, vectors) = (turn.transpose() * matrix * turn, vectors * turn);
        }
    }
    vectors.to_cols_array_2d().map(Shift::from_array)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn eigenvectors_are_those_that_a_matrix_was_made_of() {
        let made_of =
            [(1.0, 2.0, 2.0), (2.0, 1.0, -2.0), (2.0, -2.0, 1.0)].map(|(x, y, z)| Shift::new(x, y, z) / 3.0);
        let matrix = outer(made_of[0]) * 5.0 + outer(made_of[1]) * 0.001 - outer(made_of[2]);
        for found in eigenvectors(matrix) {
            assert!(made_of.iter().any(|vector| (vector.dot(found).abs() - 1.0).abs() < 1e-12), "{found}");
        }
    }
}
