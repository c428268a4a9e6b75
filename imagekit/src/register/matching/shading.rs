//! The bias that shading gives a shift.
//!
//! A gain g that rises along an axis moves a Gaussian feature of width σ uphill by `σ² · d(ln g)/dx`. Under
//! vignetting that is some thousandths of a pixel, but the same for every link, so that it adds up across a scan.

use std::f64::consts::TAU;

use imagekit_core::Size;
use imagekit_core::engine::{Gains, OverlapSums, RINGS_PER_CYCLE, RingSums};

use super::spectrum::frequency;
use crate::Shift;

/// The largest correction, in pixels. A steeper slope is no shading.
const MOST: f64 = 0.05;
/// Under refinement's window, the centroids of the two halves lie this fraction of the side apart.
const HALVES_APART: f64 = 0.378;

/// How the ratio g of two overlaps changes across them.
#[derive(Clone, Copy, Default)]
pub(super) struct Shading {
    /// `d(ln g)/dx` and `d(ln g)/dy`.
    slopes: Shift,
    /// As much of them as cannot be put down to what only one image has.
    pub assured: Shift,
    /// The variance of Gaussian spots whose cross-power falls as steeply as the content's.
    width_squared: f64,
}

impl Shading {
    /// From the sums over the quadrants of whitened overlaps of a size.
    pub fn new(sums: &[OverlapSums], size: Size) -> Self {
        // The regressions of either image on the other bound the gain.
        let log_gains = |[first, second]: [usize; 2]| {
            let [a, b] = [0, 1].map(|side| sums[first].squares[side] + sums[second].squares[side]);
            let product = (sums[first].product + sums[second].product).abs();
            [(product / a).ln(), (b / product).ln()]
        };
        let mut shading = Self::default();
        for (axis, halves) in [[[0, 2], [1, 3]], [[0, 1], [2, 3]]].into_iter().enumerate() {
            let [near, far] = halves.map(log_gains);
            let [one, other] = [0, 1].map(|way| (far[way] - near[way]) / (HALVES_APART * size[axis] as f64));
            if (one + other).is_finite() {
                (shading.slopes[axis], shading.assured[axis]) =
                    (0.5 * (one + other), 0.0_f64.clamp(one.min(other), one.max(other)));
            }
        }
        shading
    }

    /// Over the rings that have weight.
    pub fn measure_width(&mut self, rings: &[RingSums], weights: &Gains) {
        let (mut fall, mut height) = (0.0, 0.0);
        for (number, three) in
            (1..).zip(rings.windows(3)).filter(|(_, three)| three.iter().all(|ring| ring.bins > 0.0))
        {
            let [before, here, after] = [0, 1, 2].map(|at| three[at].cross / three[at].bins);
            let (frequency, weight) = (frequency(number), weights[number] * three[1].bins);
            fall += weight * frequency * 0.5 * (before - after) * RINGS_PER_CYCLE as f64;
            height += weight * frequency * frequency * here;
        }
        self.width_squared = fall / (2.0 * TAU * TAU * height);
    }

    /// What it adds to the shift.
    pub fn bias(&self) -> Shift {
        (self.slopes * self.width_squared).map(|bias| if bias.abs() <= MOST { bias } else { 0.0 })
    }
}
