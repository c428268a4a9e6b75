//! What one block of an overlap says of how it should move.
//!
//! Each block has a gain and an offset of its own, which take up shading, bleaching and much of another stain. The gradient
//! is the mean of both images'. Its squares hold noise as well as content, and those of half their difference hold as much
//! noise and no content, so the curvature is the one less the other.

use glam::{DMat3, DVec3};
use imagekit_core::engine::BlockSums;

use super::pyramid::vector;
use crate::Cuboid;

/// Smoothed noise is alike over about this many pixels along each axis, at the frequencies that content has.
const ALIKE: f64 = 2.8;
/// Below this fraction of the mean square, a variance is the rounding of single precision.
const ROUNDING: f64 = 1e-5;
/// Above this, correlations differ by aliasing and interpolation alone.
const PERFECT: f64 = 0.995;

/// Lengths are those of the space of poses.
pub(super) struct Block {
    pub pixels: f64,
    /// How many independent samples of noise they are.
    pub samples: f64,
    pub correlation: f64,
    /// The sums of squares of the two images, less their means.
    pub powers: [f64; 2],
    /// The variance of what the gain and the offset leave of their difference.
    pub residual: f64,
    /// The gradient of half its sum of squares, by a shift.
    pub slope: DVec3,
    /// The squares of the gradient, less what the gain and the offset can imitate; and the noise among them.
    pub squares: DMat3,
    pub noise: DMat3,
    /// The squares that they can imitate.
    pub imitated: DMat3,
    /// Where its gradients lie, and the variance of positions in it along each axis.
    pub centre: DVec3,
    pub spread: DVec3,
}

impl Block {
    /// `None` if either image is flat there, or it has too few valid pixels to show anything.
    pub fn new(sums: &BlockSums, place: Cuboid, unit: DVec3, axes: usize) -> Option<Self> {
        let &BlockSums { count, sums: [s, r], squares, product, gradient, slopes, moment, outer: products } =
            sums;
        let samples = count / (0..axes).map(|axis| ALIKE.min(place.size[axis] as f64)).product::<f64>();
        let (ss, rr, sr) = (squares[0] - s * s / count, squares[1] - r * r / count, product - s * r / count);
        let powers = [ss - sr + 0.25 * rr, ss + sr + 0.25 * rr];
        let energy = products[0][..3].iter().sum::<f64>();
        let least = ROUNDING * (squares[0] + squares[1]) + f64::from(f32::MIN_POSITIVE);
        if !(samples >= 3.0 && powers[0].min(powers[1]).min(ss) > least && energy > 0.0) {
            return None;
        }
        let m = DVec3::from(gradient) / unit;
        let (ms, mr) = (
            DVec3::from(slopes[0]) / unit - m * (s / count),
            DVec3::from(slopes[1]) / unit - m * (r / count),
        );
        let [mm, noise] = products.map(|[xx, yy, zz, xy, xz, yz]| {
            let column = |entries: [f64; 3], axis: usize| DVec3::from(entries) / (unit * unit[axis]);
            DMat3::from_cols(column([xx, xy, xz], 0), column([xy, yy, yz], 1), column([xz, yz, zz], 2))
        });
        let (sides, imitated) = (vector(place.size), outer(m) * count.recip() + outer(ms) * ss.recip());
        Some(Self {
            pixels: count,
            samples,
            correlation: (ss - 0.25 * rr) / (powers[0] * powers[1]).sqrt(),
            powers,
            residual: (rr - sr * sr / ss).max(ROUNDING * ss) / count,
            slope: mr - ms * (sr / ss),
            squares: mm - imitated,
            imitated,
            noise,
            centre: (vector(place.origin) + DVec3::from(moment) / energy) * unit,
            spread: (sides * sides - 1.0) * unit * unit / 12.0,
        })
    }

    /// The log-likelihood ratio of its match, `−ν/2 · ln(1 − ρ²)`, less the quarter that noise gives on average.
    pub fn agreement(&self) -> f64 {
        -0.5 * self.samples * (-self.correlation.clamp(0.0, PERFECT).powi(2)).ln_1p() - 0.25
    }
}

/// `v vᵀ`.
pub(super) fn outer(v: DVec3) -> DMat3 {
    DMat3::from_cols(v * v.x, v * v.y, v * v.z)
}
