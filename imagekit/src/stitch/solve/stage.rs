//! The stage model: a linear map from the layout's steps to the offsets of the sure links, fitted by medians.
//!
//! `offset = (I + M) · step + noise`, where M holds the median errors per pixel of step. The noise's σ comes from
//! the median absolute deviation (MAD) of n links, and a prior σ₀ that counts as one more:
//! `σ² = (n (1.48 MAD)² + σ₀²) / (n + 1)`.

use std::f64::consts::PI;

use super::Graph;
use crate::register::{Match, Matches, TRUST};
use crate::stitch::neighbours::Pair;
use crate::{Cuboid, Shift, Xyz};

/// Before any link is seen, a step is taken to err by this fraction of the tiles' side. Heuristic.
const PRIOR_SPREAD: f64 = 0.015;
/// No stage is taken to be steadier than this, in pixels. Heuristic.
const LEAST_SPREAD: f64 = 0.5;
/// A normal distribution's σ over its median absolute deviation: 1/Φ⁻¹(¾) = 1.4826, rounded. See SciPy's
/// `median_abs_deviation`.
pub(in crate::stitch) const MAD_TO_SIGMA: f64 = 1.48;

/// A scale and a rotation between the layout and the camera, and how far steps scatter about them.
pub(super) struct Stage {
    /// For each axis, the error of a step along it, per pixel.
    slopes: Xyz<Shift>,
    /// For each axis, the standard deviation of a step along it, in each direction.
    pub spreads: Xyz<Shift>,
}

impl Stage {
    pub fn new(graph: &Graph<'_>) -> Self {
        let mut sure: [Vec<(&Pair, Shift)>; 3] = Default::default();
        for (pair, offset) in graph.sure().flatten() {
            sure[pair.axis(graph.tiles)].push((pair, offset));
        }
        let sides = Xyz::from_fn(|axis| median(graph.tiles.iter().map(|tile| tile.size[axis] as f64)));
        let slopes = Xyz::from_fn(|axis| {
            // A short step says little of the scale.
            let long = || sure[axis].iter().filter(|(pair, _)| pair.nominal[axis].abs() >= 0.2 * sides[axis]);
            Xyz::from_fn(|to| {
                let slopes =
                    || long().map(|&(pair, offset)| (offset - pair.nominal)[to] / pair.nominal[axis]);
                // One link may be false, so a slope needs a second witness: another link, or the layout.
                let (slope, near) =
                    (median(slopes()), 3.0 * PRIOR_SPREAD * sides[to] / sides[axis].min(sides[to]));
                let witnesses = slopes().chain([0.0]).filter(|other| (other - slope).abs() <= near);
                if witnesses.count() > 1 { slope } else { 0.0 }
            })
        });
        let mut stage = Self { slopes, spreads: Xyz::default() };
        stage.spreads = Xyz::from_fn(|axis| {
            Xyz::from_fn(|to| {
                let errors =
                    sure[axis].iter().map(|&(pair, offset)| (offset - stage.predict(pair.nominal))[to].abs());
                let (seen, prior, count) =
                    (MAD_TO_SIGMA * median(errors), PRIOR_SPREAD * sides[to], sure[axis].len() as f64);
                ((count * seen * seen + prior * prior) / (count + 1.0)).sqrt().max(LEAST_SPREAD)
            })
        });
        stage
    }

    /// The likeliest offset of tiles that the layout puts `nominal` apart.
    pub fn predict(&self, nominal: Shift) -> Shift {
        nominal + (0..3).map(|axis| self.slopes[axis] * nominal[axis]).sum()
    }

    /// A match's offset, with the model's along the directions that it leaves free.
    pub fn completed(&self, pair: &Pair, found: &Match) -> Shift {
        let predicted = self.predict(pair.nominal);
        predicted + found.covariance.measured(found.offset() - predicted)
    }

    /// Whether a link is sure even beside the odds against its offset.
    pub fn outweighed_by(&self, graph: &Graph<'_>, pair: &Pair, matches: &Matches) -> bool {
        matches.sure().is_some_and(|sure| {
            sure.evidence + self.log_odds(graph, pair, self.completed(pair, sure)).min(0.0) >= TRUST
        })
    }

    /// How much likelier an offset is than any other within the overlap, which a match's evidence took it to be.
    pub fn log_odds(&self, graph: &Graph<'_>, pair: &Pair, offset: Shift) -> f64 {
        let [a, b] = pair.tiles.map(|tile| graph.tiles[tile].size);
        let searched = Cuboid::shared(a, b, (-pair.nominal).map(|along| along as isize).to_array())[0].size;
        ((searched[0].max(8) * searched[1].max(8)) as f64).ln()
            + self.log_density(pair.nominal, pair.axis(graph.tiles), offset)
    }

    /// The logarithm of an offset's density in the plane, for a square pixel, under Student's t with 3 degrees of freedom:
    /// `Π 2 / (π √3 σ) · (1 + (error/σ)²/3)⁻²`. An error along z lowers it likewise.
    pub fn log_density(&self, nominal: Shift, axis: usize, offset: Shift) -> f64 {
        let (errors, spreads) = (offset - self.predict(nominal), self.spreads[axis]);
        let at_peak = 4.0 / (3.0 * PI * PI * spreads.x * spreads.y);
        at_peak.ln() - (0..3).map(|to| 2.0 * ((errors[to] / spreads[to]).powi(2) / 3.0).ln_1p()).sum::<f64>()
    }
}

/// 0 of nothing.
pub(in crate::stitch) fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable_by(f64::total_cmp);
    let middle = values.get(values.len().saturating_sub(1) / 2).zip(values.get(values.len() / 2));
    middle.map_or(0.0, |(low, high)| 0.5 * (low + high))
}
