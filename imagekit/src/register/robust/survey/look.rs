//! Reading a correlation surface for one clear peak.

use super::Question;
use crate::backend::{Peak, Surface};
use crate::register::geometry::Geometry;
use crate::register::robust::search::LEAST_SHARE;

/// A clear peak is this many times the surface's RMS…
const OVER_NOISE: f64 = 7.0;
/// …and this many times the next peak…
const OVER_RIVAL: f64 = 1.6;
/// …and stands for at least this much overlap.
const CLEAR_SHARE: f64 = 0.15;

/// The shifts that the highest peak may stand for, if it is clear.
pub(super) fn clear_shifts(surface: &Surface, geometry: &Geometry, asked: &Question<'_>) -> Vec<[f64; 3]> {
    let clear = lone_peak(surface, geometry, asked).filter(|peak| peak.height > OVER_NOISE * surface.rms);
    let shifts = clear.into_iter().flat_map(|peak| geometry.unfold(peak, CLEAR_SHARE));
    let mut shifts: Vec<_> = shifts.filter(|&shift| (asked.is_possible)(shift)).collect();
    // The widest is the likeliest, and a thorough search would find the others.
    shifts.sort_by(|&a, &b| geometry.share(b).total_cmp(&geometry.share(a)));
    shifts.truncate(if asked.is_thorough { 1 } else { shifts.len() });
    shifts
}

/// The highest peak, if it is well above the next. Peaks that stand for no possible shift do not count.
pub(super) fn lone_peak<'s>(
    surface: &'s Surface,
    geometry: &Geometry,
    asked: &Question<'_>,
) -> Option<&'s Peak> {
    let counts = |peak: &&Peak| {
        // The sensor's peak also stands for slivers of overlap, which are possible.
        let widest = geometry
            .unfold(peak, LEAST_SHARE)
            .max_by(|&a, &b| geometry.share(a).total_cmp(&geometry.share(b)));
        widest.into_iter().chain(geometry.unfold(peak, 2.0 * CLEAR_SHARE)).any(asked.is_possible)
    };
    let mut peaks = surface.peaks.iter().flatten().filter(counts);
    peaks.next().filter(|best| peaks.next().is_none_or(|next| best.height >= OVER_RIVAL * next.height))
}
