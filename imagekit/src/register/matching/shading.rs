//! The bias that shading gives a shift.
//!
//! A gain g that rises along an axis moves a Gaussian feature of width σ uphill by `σ² · d(ln g)/dx`. Under
//! vignetting that is some thousandths of a pixel, but the same for every link, so that it adds up across a scan.

use std::f64::consts::TAU;

use imagekit_core::Size;
use imagekit_core::engine::{Gains, Overlap, OverlapSums, RINGS_PER_CYCLE, RingSums};

use super::spectrum::frequency;
use crate::Shift;

/// The largest correction, in pixels. A steeper slope is no shading.
const MOST: f64 = 0.05;
/// Under refinement's window, the centroids of the two halves lie this fraction of the side apart.
const HALVES_APART: f64 = 0.378;

/// An overlap cut in two along x and y, row by row.
pub(super) fn quadrants(whole: Overlap) -> [Overlap; 4] {
    std::array::from_fn(|number| {
        let mut part = whole;
        for axis in 0..2 {
            let (half, is_second) = (whole.size[axis] / 2, number >> axis & 1 == 1);
            part.start[axis] += if is_second { half } else { 0 };
            part.size[axis] = if is_second { whole.size[axis] - half } else { half };
        }
        part
    })
}

/// `d(ln g)/dx` and `d(ln g)/dy`, from the sums over the [`quadrants`] of whitened overlaps of a size.
pub(super) fn slopes(sums: &[OverlapSums], size: Size) -> Shift {
    let log_gain = |[first, second]: [usize; 2]| {
        let [a, b] = [0, 1].map(|side| sums[first].squares[side] + sums[second].squares[side]);
        0.5 * (b / a).ln()
    };
    let rises = [log_gain([1, 3]) - log_gain([0, 2]), log_gain([2, 3]) - log_gain([0, 1])];
    Shift::xy(rises[0] / size[0] as f64, rises[1] / size[1] as f64) / HALVES_APART
}

/// The variance of Gaussian spots whose cross-power falls as steeply, over the rings that have weight.
pub(super) fn width_squared(rings: &[RingSums], weights: &Gains) -> f64 {
    let (mut fall, mut height) = (0.0, 0.0);
    for (number, three) in (1..).zip(rings.windows(3)).filter(|(_, three)| three.iter().all(|ring| ring.bins > 0.0)) {
        let [before, here, after] = [0, 1, 2].map(|at| three[at].cross / three[at].bins);
        let (frequency, weight) = (frequency(number), weights[number] * three[1].bins);
        fall += weight * frequency * 0.5 * (before - after) * RINGS_PER_CYCLE as f64;
        height += weight * frequency * frequency * here;
    }
    fall / (2.0 * TAU * TAU * height)
}

pub(super) fn bias((slopes, width_squared): (Shift, f64)) -> Shift {
    (slopes * width_squared).map(|bias| if bias.abs() <= MOST { bias } else { 0.0 })
}
