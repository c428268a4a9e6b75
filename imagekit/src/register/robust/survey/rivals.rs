//! Listing the shifts of content that repeats.

use super::Question;
use super::findings::evidence;
use super::look::{Look, OVER_NOISE, summit};
use super::plain::{FAINT, Lead};
use crate::backend::Peak;
use crate::register::geometry::Geometry;
use crate::register::robust::refine::distance;
use crate::register::robust::search::{Choice, SAME};

/// Rivals have this share of the highest peak's height, and from this one on they count in full.
pub(super) const RIVAL_HEIGHT: [f64; 2] = [0.5, 0.85];
/// How many rivals are listed, those nearest to the expected shift, and how many of them are refined.
pub(super) const RIVALS: [usize; 2] = [32, 4];

/// The shifts that fit a pair about equally well: first those that stood out, then the others by their distance from
/// the expected one.
pub(super) fn rivals(
    pair: usize,
    choice: &Choice,
    look: &Look,
    peaks: &[Peak],
    geometry: &Geometry,
    asked: &Question<'_>,
) -> Vec<Lead> {
    let mut shifts = Vec::new();
    for peak in peaks {
        let possible = geometry.unfold(peak, 0.3).filter(|&shift| (asked.is_possible)(shift));
        shifts.extend(possible.map(|shift| (shift, summit(peak) / geometry.share(shift))));
    }
    let from_expected = |(shift, _): &([f64; 3], f64)| distance(*shift, asked.expected);
    shifts.sort_by(|a, b| from_expected(a).total_cmp(&from_expected(b)));
    shifts.truncate(RIVALS[0]);

    let full = evidence::RIVAL.min(evidence::FAINT + 8.0 * (choice.strength - FAINT));
    let highest = shifts.iter().map(|&(_, height)| height).fold(f64::MIN_POSITIVE, f64::max);
    let evidence = |height: f64| full * (height / highest / RIVAL_HEIGHT[1]).min(1.0).powi(2);
    // Whitening each bin alone leaves little of what repeats, so a peak that stands out there is the rest matching.
    let lead = look.heights[0] - look.heights[1];
    let singled_out = look.shifts.first().filter(|_| look.heights[0] >= OVER_NOISE - 1.0 && lead >= 1.5);
    let first = singled_out.map(|&shift| (shift, full + evidence::RIVAL.min(2.0 * lead)));
    let others = shifts.into_iter().map(|(shift, height)| (shift, evidence(height)));
    let mut leads: Vec<Lead> = Vec::new();
    for (shift, evidence) in first.into_iter().chain([(choice.shift, full)]).chain(others) {
        if leads.iter().all(|lead| distance(lead.shift, shift) > SAME) {
            leads.push(Lead { pair, shift, doubted: Some(evidence) });
        }
    }
    leads
}
