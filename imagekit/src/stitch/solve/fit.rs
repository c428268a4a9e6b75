//! One robust fit of all the links: iteratively reweighted least squares (IRLS) with Geman–McClure weights.
//!
//! A link with covariance Σ and residual r weighs `Σ⁻¹ / (1 + (r/k)²)²`. Along a direction that it leaves free, the stage
//! model gives its offset and variance. The scale k follows the median
//! residual. See Open3D's `RobustKernel` for IRLS, and its `GMLoss` for the loss, `(r²/2) / (1 + (r/k)²)`.

use super::sparse::{Constraint, least_squares};
use super::stage::{Stage, median};
use super::{AGREE, Graph};
use crate::Shift;
use crate::register::Match;
use crate::stitch::neighbours::Pair;

/// No offset is taken to be more exact than this, in pixels, since optics distort. Heuristic.
const LEAST_ERROR: f64 = 0.02;
/// A free direction is known to this angle, in radians. Else links along the same fibres would seem to cross, and to fix it.
const TURN: f64 = 0.03;
/// The most rounds of weighting. Heuristic.
const ROUNDS: usize = 6;
/// The fit has settled when no weight changes by more than this factor. Heuristic.
const SETTLED: f64 = 1.25;
/// A link's weight falls to a quarter at this many times the typical residual…
const SCALE_OVER_MEDIAN: f64 = 5.0;
/// …but at no less than this many pixels…
const LEAST_SCALE: f64 = 1.0;
/// …and a sure link is rejected at this many times as much. All heuristic.
const REJECTED_AT: f64 = 4.0;

/// The match of a link that comes nearest to the positions.
pub(super) struct Nearest {
    pub found: Match,
    pub residual: f64,
    pub is_used: bool,
}

/// Improves the positions that the vote gave. `groups` are those that it formed.
pub(super) fn fit(
    graph: &Graph<'_>,
    stage: &Stage,
    groups: &[usize],
    positions: &mut [Shift],
) -> Vec<Option<Nearest>> {
    // The vote's positions follow some links exactly, and leave all the misfit to the others.
    let (mut scale, mut last) = (2.0 * AGREE, Vec::new());
    let mut round = 0;
    loop {
        let nearest: Vec<_> =
            (0..graph.pairs.len()).map(|link| nearest(graph, link, groups, positions, scale)).collect();
        let used = || {
            graph.pairs.iter().zip(&nearest).filter_map(|(pair, nearest)| {
                Some((pair, nearest.as_ref().filter(|nearest| nearest.is_used)?))
            })
        };
        let constraints: Vec<_> = used()
            .map(|(pair, Nearest { found, residual, .. })| {
                let (spreads, offset) = (stage.spreads[pair.axis(graph.tiles)], stage.completed(pair, found));
                let in_plane = |vector: Shift| vector.x.hypot(vector.y);
                let astray = if found.covariance.in_plane().is_finite() {
                    0.0
                } else {
                    in_plane(offset - found.offset()) + in_plane(spreads)
                };
                let variance = |direction: Shift, error: f64| match error.is_finite() {
                    true => {
                        (error.powi(2) + LEAST_ERROR.powi(2) + (TURN * astray).powi(2))
                            * (1.0 + (residual / scale.max(3.0 * error)).powi(2)).powi(2)
                    }
                    false => direction.zip_with(spreads, |part, spread| part * spread).length().powi(2),
                };
                Constraint { ends: pair.tiles, offset, weight: found.covariance.information(variance) }
            })
            .collect();
        let is_same = |(new, old): (&Constraint, &Constraint)| {
            (new.ends, new.offset) == (old.ends, old.offset)
                && (new.weight.x_axis.x / old.weight.x_axis.x).ln().abs() <= SETTLED.ln()
        };
        if round == ROUNDS || (constraints.len() == last.len() && constraints.iter().zip(&last).all(is_same))
        {
            return nearest;
        }
        least_squares(positions, &constraints);
        let residuals = used().map(|(Pair { tiles: [a, b], .. }, Nearest { found, .. })| {
            misfit(found, positions[*b] - positions[*a]).length()
        });
        (scale, last, round) =
            ((SCALE_OVER_MEDIAN * median(residuals)).max(LEAST_SCALE), constraints, round + 1);
    }
}

fn nearest(
    graph: &Graph<'_>,
    link: usize,
    groups: &[usize],
    positions: &[Shift],
    scale: f64,
) -> Option<Nearest> {
    let ([a, b], matches) = (graph.pairs[link].tiles, &graph.matches[link]);
    let residuals = matches.all.iter().map(|&found| (found, misfit(&found, positions[b] - positions[a])));
    let (found, residual) = residuals.min_by(|a, b| a.1.length().total_cmp(&b.1.length()))?;
    let is_sure = matches.sure().is_some();
    let is_used = groups[a] == groups[b]
        && found.covariance.covers(residual, if is_sure { REJECTED_AT * scale } else { AGREE });
    // A doubtful match that fits nothing was an accident.
    (is_used || is_sure).then_some(Nearest { found, residual: residual.length(), is_used })
}

/// How far an offset is from a match, in the directions that this measures.
fn misfit(found: &Match, offset: Shift) -> Shift {
    found.covariance.measured(offset - found.offset())
}
