//! The shifts of content that repeats.

use super::Question;
use super::findings::{Findings, Match, evidence};
use super::judge::{Judged, Lead};
use crate::backend::{Peak, Surface};
use crate::register::geometry::Geometry;
use crate::register::robust::refine::distance;
use crate::register::robust::search::SAME;

/// Rivals have this share of the highest peak's height…
pub(super) const RIVAL_HEIGHT: f64 = 0.5;
/// …and this much overlap.
const RIVAL_SHARE: f64 = 0.3;
/// The most rivals of a pair.
const MOST: usize = 24;
/// Coherences that differ by less than this may do so by shading or aliasing…
const ALIKE: f64 = 0.03;
/// …and what a rival loses for each standard deviation beyond.
const LOSS: f64 = 6.0;
/// A match that is left alone is sure if it is this coherent.
const ALONE: f64 = 0.9;

/// The search's choice; the peaks of the first look, which leaves little of what repeats; and then the peaks nearest to
/// the expected shift.
pub(super) fn leads(
    pair: usize,
    choice: [f64; 3],
    (first_look, quick): (&Surface, &Geometry),
    (peaks, geometry): (&[Peak], &Geometry),
    asked: &Question<'_>,
) -> Vec<Lead> {
    let mut near: Vec<_> = peaks.iter().flat_map(|peak| geometry.unfold(peak, RIVAL_SHARE)).collect();
    near.sort_by(|&a, &b| distance(a, asked.expected).total_cmp(&distance(b, asked.expected)));
    let seen = first_look.peaks.iter().flatten().flat_map(|peak| quick.unfold(peak, RIVAL_SHARE));
    let mut leads: Vec<Lead> = Vec::new();
    for shift in [choice].into_iter().chain(seen).chain(near).filter(|&shift| (asked.is_possible)(shift)) {
        if leads.len() < MOST && leads.iter().all(|lead| distance(lead.shift, shift) > SAME) {
            leads.push(Lead { pair, shift, is_doubted: true });
        }
    }
    leads
}

/// Weighs a pair's rivals by how far they fall short of the best. What does not repeat may leave one alone.
pub(super) fn weigh(rivals: &[Judged]) -> Findings {
    // A narrow overlap may agree well by chance.
    let assured = |rival: &Judged| rival.coherence.min(1.0) - rival.deviation;
    let counts = |rival: &&Judged| rival.found.evidence > 0.0;
    let best = rivals.iter().filter(counts).map(assured).fold(0.0, f64::max);
    let mut findings = Findings::default();
    for rival in rivals.iter().filter(counts) {
        let shortfall = (best - rival.coherence - ALIKE).max(0.0) / rival.deviation;
        findings.add(Match { evidence: rival.found.evidence - LOSS * shortfall, ..rival.found });
    }
    if let [only] = findings.matches[..]
        && only.evidence >= evidence::RIVAL
        && best >= ALONE
    {
        findings.add(Match { evidence: evidence::SURE, ..only });
    }
    findings
}
