//! One robust fit of all the links.

use super::sparse::{Tie, relax};
use super::stage::median;
use super::{AGREE, Graph};
use crate::Shift;
use crate::register::Match;

/// No offset is taken to be more exact than this, in pixels, since optics distort.
const LEAST_ERROR: f64 = 0.02;
/// The most rounds of weighting.
const ROUNDS: usize = 6;
/// The fit has settled when no weight changes by more than this factor.
const SETTLED: f64 = 1.25;
/// A link's weight falls to a quarter at this many times the typical residual…
const FADES_AT: f64 = 5.0;
/// …but at no less than this many pixels…
const LEAST_FADING: f64 = 1.0;
/// …and a sure link is rejected at this many times as much.
const REJECTED_AT: f64 = 4.0;

/// The match of a link that comes nearest to the positions.
pub(super) struct Nearest {
    pub found: Match,
    pub residual: f64,
    pub is_used: bool,
}

/// Improves the places that the vote gave. `groups` are those that it formed.
pub(super) fn fit(graph: &Graph<'_>, groups: &[usize], places: &mut [Shift]) -> Vec<Option<Nearest>> {
    // The vote's places follow some links exactly, and leave all the misfit to the others.
    let (mut fading, mut last) = (2.0 * AGREE, Vec::new());
    let (sites, mut round) = (graph.sites(), 0);
    loop {
        let nearest: Vec<_> =
            (0..graph.pairs.len()).map(|link| nearest(graph, link, groups, places, fading)).collect();
        let used = || {
            graph.pairs.iter().zip(&nearest).filter_map(|(pair, nearest)| {
                Some((pair, nearest.as_ref().filter(|nearest| nearest.is_used)?))
            })
        };
        let ties: Vec<_> = used()
            .map(|(pair, Nearest { found, residual, .. })| {
                let trust = (1.0 + (residual / fading).powi(2)).powi(-2);
                Tie {
                    ends: pair.tiles,
                    offset: found.offset(),
                    weight: trust / (found.error.powi(2) + LEAST_ERROR.powi(2)),
                }
            })
            .collect();
        let is_same = |(new, old): (&Tie, &Tie)| {
            (new.ends, new.offset) == (old.ends, old.offset)
                && (new.weight / old.weight).ln().abs() <= SETTLED.ln()
        };
        if round == ROUNDS || (ties.len() == last.len() && ties.iter().zip(&last).all(is_same)) {
            return nearest;
        }
        relax(places, &sites, &ties);
        let residuals =
            ties.iter().map(|&Tie { ends: [a, b], offset, .. }| (places[b] - places[a] - offset).length());
        (fading, last, round) = ((FADES_AT * median(residuals)).max(LEAST_FADING), ties, round + 1);
    }
}

fn nearest(
    graph: &Graph<'_>,
    link: usize,
    groups: &[usize],
    places: &[Shift],
    fading: f64,
) -> Option<Nearest> {
    let ([a, b], findings) = (graph.pairs[link].tiles, &graph.findings[link]);
    let residuals =
        findings.matches.iter().map(|&found| (found, (places[b] - places[a] - found.offset()).length()));
    let (found, residual) = residuals.min_by(|a, b| a.1.total_cmp(&b.1))?;
    let is_sure = findings.sure().is_some();
    let is_used = groups[a] == groups[b] && residual <= if is_sure { REJECTED_AT * fading } else { AGREE };
    // A doubtful match that fits nothing was an accident.
    (is_used || is_sure).then_some(Nearest { found, residual, is_used })
}
