//! Fitting a small affine displacement to the shifts of blocks, with a normal prior on each of its terms.
//!
//! At the place (x, y), in units of a radius from a centre, the terms give the displacement
//!
//! ```text
//! u = shift + (x·(scale + stretch) + y·(shear − turn),  x·(shear + turn) + y·(scale − stretch),  x·tilt₀ + y·tilt₁)
//! ```
//!
//! They minimise `Σ w·rᵀ Σ⁻¹ r + Σ (term − mean)² / variance` over the blocks' residuals r. The weights w are Geman–McClure's,
//! by iteratively reweighted least squares, as in the [fit of links](crate::stitch::place()).

use std::array::from_fn;

use glam::DVec3;

use crate::register::Covariance;
use crate::stitch::Position;
use crate::stitch::solve::median;
use crate::{Shift, Transform, Xyz};

/// The shift along x, y and z; then scale, turn, stretch, shear and the two tilts, each in pixels at the radius.
pub(super) const TERMS: usize = 9;
pub(super) type Terms = [f64; TERMS];

/// The rounds of weighting. Heuristic.
const ROUNDS: usize = 6;
/// A block's weight falls to a quarter at this many times the median residual, but at no less than this many pixels. Heuristic.
const SCALE: [f64; 2] = [3.0, 1.0];

/// A measured displacement.
#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    pub at: Position,
    pub displacement: Shift,
    pub covariance: Covariance,
}

/// What terms are counted from.
#[derive(Clone, Copy, Debug)]
pub(super) struct Frame {
    pub centre: Position,
    pub radius: f64,
}

/// What is expected of each term.
#[derive(Clone, Copy, Debug)]
pub(super) struct Prior {
    pub means: Terms,
    pub variances: Terms,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Fit {
    pub terms: Terms,
    pub covariance: [Terms; TERMS],
}

impl Frame {
    /// That of a box between two positions.
    pub fn between([least, most]: [Position; 2]) -> Self {
        Self {
            centre: (least + most) * 0.5,
            radius: (0.5 * (most.x - least.x).hypot(most.y - least.y)).max(1.0),
        }
    }

    /// What each term adds to the displacement at a position.
    fn basis(&self, at: Position) -> [DVec3; TERMS] {
        let Xyz { x, y, .. } = (at - self.centre) / self.radius;
        let slopes = [[x, y, 0.0], [-y, x, 0.0], [x, -y, 0.0], [y, x, 0.0], [0.0, 0.0, x], [0.0, 0.0, y]];
        from_fn(|term| if term < 3 { DVec3::AXES[term] } else { slopes[term - 3].into() })
    }

    /// How far a point is from the terms' displacement, in the directions that it measures.
    pub fn residual(&self, terms: &Terms, point: &Point) -> Shift {
        let fitted: DVec3 = self.basis(point.at).iter().zip(terms).map(|(&part, &term)| part * term).sum();
        point.covariance.measured(point.displacement - Shift::from_array(fitted.into()))
    }

    /// `p ↦ p + u(p)`.
    pub fn transform(&self, terms: &Terms) -> Transform {
        let [.., scale, turn, stretch, shear, tilt_x, tilt_y] = terms.map(|term| term / self.radius);
        let rows = [
            [1.0 + scale + stretch, shear - turn, 0.0, terms[0]],
            [shear + turn, 1.0 + scale - stretch, 0.0, terms[1]],
            [tilt_x, tilt_y, 1.0, terms[2]],
        ];
        Transform::from(self.centre) * Transform::from_rows(rows) * Transform::from(-self.centre)
    }

    /// The standard error of a fit's displacement at a position, in the plane.
    pub fn error_at(&self, fit: &Fit, at: Position) -> f64 {
        let basis = self.basis(at).map(DVec3::truncate);
        let of_term =
            |i: usize| (0..TERMS).map(|j| fit.covariance[i][j] * basis[i].dot(basis[j])).sum::<f64>();
        (0..TERMS).map(of_term).sum::<f64>().max(0.0).sqrt()
    }

    /// No point is taken to be more exact than `least_error`. With no point, it is the prior.
    pub fn fit(&self, points: &[Point], prior: &Prior, least_error: f64) -> Fit {
        let mut fit = Fit { terms: prior.means, covariance: [[0.0; TERMS]; TERMS] };
        let start = fit.terms;
        (0..3).for_each(|axis| {
            fit.terms[axis] += median(points.iter().map(|point| self.residual(&start, point)[axis]))
        });
        for _ in 0..ROUNDS {
            let residuals =
                Vec::from_iter(points.iter().map(|point| self.residual(&fit.terms, point).length()));
            let scale = (SCALE[0] * median(residuals.iter().copied())).max(SCALE[1]);
            let mut normal: [Terms; TERMS] = from_fn(|i| from_fn(|j| f64::from(i == j) / prior.variances[i]));
            let mut right_side: Terms = from_fn(|i| prior.means[i] / prior.variances[i]);
            for (point, residual) in points.iter().zip(residuals) {
                let information = point.covariance.information(|_, error| {
                    (error.powi(2) + least_error.powi(2))
                        * (1.0 + (residual / scale.max(3.0 * error)).powi(2)).powi(2)
                });
                let basis = self.basis(point.at);
                for (i, weighted) in basis.iter().map(|&part| information * part).enumerate() {
                    right_side[i] += weighted.dot(point.displacement.to_array().into());
                    normal[i].iter_mut().zip(basis).for_each(|(entry, part)| *entry += weighted.dot(part));
                }
            }
            fit.covariance = inverse(normal);
            fit.terms = fit.covariance.map(|row| row.iter().zip(right_side).map(|(a, b)| a * b).sum());
        }
        fit
    }
}

/// That of a positive definite matrix, by Gauss–Jordan elimination, which then needs no pivoting.
fn inverse(mut matrix: [Terms; TERMS]) -> [Terms; TERMS] {
    for k in 0..TERMS {
        let pivot = std::mem::replace(&mut matrix[k][k], 1.0);
        let row = matrix[k].map(|entry| entry / pivot);
        for other in &mut matrix {
            let factor = std::mem::take(&mut other[k]);
            other.iter_mut().zip(row).for_each(|(entry, own)| *entry -= factor * own);
        }
        matrix[k] = row;
    }
    matrix
}
