//! Reading the whitened correlation.

use super::Question;
use crate::backend::{Peak, Surface};
use crate::register::geometry::Geometry;
use crate::register::robust::search::LEAST_SHARE;

/// A clear peak is this many times the surface's RMS…
pub(super) const OVER_NOISE: f64 = 7.0;
/// …and this many times the next peak…
const OVER_RIVAL: f64 = 1.6;
/// …and stands for at least this much overlap.
const CLEAR_SHARE: f64 = 0.15;

/// What the first look shows of a pair, leaving out the peaks that stand for no possible shift.
#[derive(Default)]
pub(super) struct Look {
    /// What the highest peak may stand for.
    pub shifts: Vec<[f64; 3]>,
    /// Of the two highest peaks, as multiples of the surface's RMS.
    pub heights: [f64; 2],
}

impl Look {
    pub fn new(surface: &Surface, geometry: &Geometry, asked: &Question<'_>) -> Self {
        let possible = |peak, least| geometry.unfold(peak, least).filter(|&shift| (asked.is_possible)(shift));
        // The sensor's peak is known by its widest overlap.
        let widest = |peak| {
            geometry
                .unfold(peak, LEAST_SHARE)
                .max_by(|&a, &b| geometry.share(a).total_cmp(&geometry.share(b)))
        };
        let counts =
            |&peak: &_| widest(peak).is_some_and(asked.is_possible) || possible(peak, 0.3).next().is_some();
        let mut peaks = surface.peaks.iter().flatten().filter(counts);
        let (Some(best), true) = (peaks.next(), surface.rms > 0.0) else { return Self::default() };
        let heights = [summit(best), peaks.next().map_or(0.0, summit)].map(|height| height / surface.rms);
        Self { shifts: possible(best, CLEAR_SHARE).collect(), heights }
    }

    pub fn is_clear(&self) -> bool {
        !self.shifts.is_empty() && self.heights[0] >= OVER_NOISE.max(OVER_RIVAL * self.heights[1])
    }
}

/// The height that a peak has between the samples, by a parabola along each axis.
pub(super) fn summit(peak: &Peak) -> f64 {
    let rise = |([before, after], fraction): ([f64; 2], f64)| 0.25 * (after - before) * fraction;
    peak.height + peak.beside.into_iter().zip(peak.fraction()).map(rise).sum::<f64>()
}
