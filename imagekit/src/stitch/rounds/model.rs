//! From the blocks that match to a transform for each tile.
//!
//! A tile's transform is `G ∘ position ∘ U`. G is the movement of the whole slide, and U the tile's own small affine
//! displacement. The priors of U come from the other tiles (empirical Bayes):
//!
//! - Each of its slopes has their mean m, and the variance τ² by which they scatter beyond their errors. So the tiles of a rigid
//!   slide share one turn, which they know better together, and those of a deformed one each keep their own. A tile whose slope l
//!   has the variance v and stands out gets `τ² + max(0, (l − m)² − 9v)`.
//! - Its shift has what its neighbours' shifts give. That is all that a tile has if no block of it matches.

use std::array::from_fn;
use std::collections::HashSet;

use rayon::prelude::*;

use super::alignment::Quality;
use super::blocks::{Observation, Observed};
use super::fit::{Fit, Frame, Point, Prior, TERMS};
use super::slide::{Slide, middle};
use super::{AlignedTile, Footing};
use crate::stitch::solve::{MAD_TO_SIGMA, median, solve_definite};
use crate::stitch::{Placement, Position, Tile, neighbours};
use crate::{Transform, Xyz};

/// No block is taken to be more exact than this in its tile, and than this on the slide, in pixels. Heuristic.
const LEAST_ERROR: [f64; 2] = [0.005, 0.1];
/// Before anything is seen, the standard deviation of a shift in pixels, and of each slope. Heuristic.
const SPREADS: [f64; TERMS] = [1e3, 1e3, 1e3, 0.05, 0.05, 0.005, 0.005, 0.02, 0.02];
/// The shifts of neighbours differ by about so many pixels if a link joins them, and if none does. Heuristic.
const NEIGHBOURS: [f64; 2] = [0.3, 3.0];
/// A matched tile has no corner with a larger standard error, in pixels, which puts one in fifty half a pixel off.
pub(super) const PRECISE: f64 = 0.25;
/// Nor does it have a larger fraction of blocks that lie a pixel off. Heuristic.
const STRAYS: f64 = 0.15;

pub(super) struct Model<'a> {
    slide: &'a Slide<'a>,
    /// G, from the round's positions to the first round's.
    pub to_first: Transform,
    pub observed: Vec<Observed>,
    /// Neighbours, each with the weight of the difference between their shifts.
    edges: Vec<([usize; 2], f64)>,
}

impl<'a> Model<'a> {
    pub fn new(slide: &'a Slide<'a>, placement: &Placement, to_first: Transform) -> Self {
        let placed =
            |(tile, &position): (&Tile, &Position)| Tile { name: String::new(), position, size: tile.size };
        let tiles = Vec::from_iter(slide.scan.tiles.iter().zip(&slide.positions).map(placed));
        let linked: HashSet<_> =
            placement.links.iter().filter(|link| link.is_used()).map(|link| link.tiles).collect();
        let edge = |pair: neighbours::Pair| {
            (pair.tiles, NEIGHBOURS[usize::from(!linked.contains(&pair.tiles))].powi(-2))
        };
        let edges = neighbours::pairs(&tiles).into_iter().map(edge).collect();
        Self { slide, to_first, observed: vec![Observed::default(); tiles.len()], edges }
    }

    /// Fits G, and then every tile.
    pub fn solve(&mut self) -> Vec<AlignedTile> {
        let (count, whole) = (self.observed.len(), Frame::between(self.slide.bounds()));
        let on_slide = |n: usize| self.points(n).map(move |point| (n, point));
        let points = (0..count)
            .flat_map(on_slide)
            .map(|(n, point)| Point { at: point.at + self.slide.positions[n], ..point });
        let fit = whole.fit(&Vec::from_iter(points), &vague(&whole), LEAST_ERROR[1]);
        self.to_first = self.to_first * whole.transform(&fit.terms);

        let frames = Vec::from_iter(
            (0..count).map(|n| Frame::between([Position::ZERO, middle(self.slide.size(n)) * 2.0])),
        );
        let points = Vec::from_iter((0..count).map(|n| Vec::from_iter(self.points(n))));
        let fit_all = |priors: &[Prior]| -> Vec<Fit> {
            (0..count)
                .into_par_iter()
                .map(|n| frames[n].fit(&points[n], &priors[n], LEAST_ERROR[0]))
                .collect()
        };
        let mut priors = Vec::from_iter(frames.iter().map(vague));
        let fits = fit_all(&priors);
        (3..TERMS).for_each(|term| share_slope(term, &frames, &fits, &mut priors));
        let fits = fit_all(&priors);
        (0..3).for_each(|axis| self.share_shift(axis, &fits, &mut priors));
        fit_all(&priors)
            .iter()
            .enumerate()
            .map(|(n, fit)| self.judge(n, &frames[n], &points[n], fit))
            .collect()
    }

    /// The transform of a tile that has no displacement of its own.
    fn carried(&self, n: usize) -> Transform {
        self.to_first * self.slide.positions[n].into()
    }

    fn points(&self, n: usize) -> impl Iterator<Item = Point> {
        let back = self.carried(n).inverse();
        let point = move |&Observation { at, seen, covariance, .. }: &Observation| Point {
            at,
            displacement: back.apply(seen) - at,
            covariance,
        };
        self.observed[n].blocks.iter().map(point)
    }

    /// Sets the priors of the shifts along an axis to the d that minimise `Σ (d − fitted)² / variance + Σ w (d_a − d_b)²`.
    fn share_shift(&self, axis: usize, fits: &[Fit], priors: &mut [Prior]) {
        let weights = Vec::from_iter(fits.iter().map(|fit| fit.covariance[axis][axis].recip()));
        let mut entries = Vec::from_iter(weights.iter().enumerate().map(|(n, &weight)| ([n; 2], weight)));
        entries.extend(
            self.edges
                .iter()
                .flat_map(|&([a, b], weight)| [([a; 2], weight), ([b; 2], weight), ([a, b], -weight)]),
        );
        let right_side =
            Vec::from_iter(fits.iter().zip(weights).map(|(fit, weight)| weight * fit.terms[axis]));
        for (prior, shift) in priors.iter_mut().zip(solve_definite(&entries, &right_side)) {
            (prior.means[axis], prior.variances[axis]) = (shift, NEIGHBOURS[1].powi(2));
        }
    }

    fn judge(&self, n: usize, frame: &Frame, points: &[Point], fit: &Fit) -> AlignedTile {
        let (observed, transform) = (&self.observed[n], self.carried(n) * frame.transform(&fit.terms));
        if points.is_empty() {
            let footing = if observed.is_covered { Footing::Neighbours } else { Footing::Outside };
            return AlignedTile { transform, footing, quality: None };
        }
        let corner = |n: usize| Xyz::from_fn(|axis| 2.0 * frame.centre[axis] * (n >> axis & 1) as f64);
        let residuals = Vec::from_iter(points.iter().map(|point| frame.residual(&fit.terms, point)));
        let quality = Quality {
            standard_error: (0..4).map(|n| frame.error_at(fit, corner(n))).fold(0.0, f64::max),
            correlation: median(observed.blocks.iter().map(|block| block.correlation)),
            residual: (residuals.iter().map(|&residual| residual.dot(residual)).sum::<f64>()
                / points.len() as f64)
                .sqrt(),
        };
        let strays =
            points.iter().zip(residuals).filter(|&(point, residual)| !point.covariance.covers(residual, 1.0));
        let is_firm = observed.is_sure()
            && quality.standard_error <= PRECISE
            && strays.count() as f64 <= STRAYS * points.len() as f64;
        AlignedTile {
            transform,
            footing: if is_firm { Footing::Matched } else { Footing::Imprecise },
            quality: Some(quality),
        }
    }
}

fn vague(frame: &Frame) -> Prior {
    Prior {
        means: [0.0; TERMS],
        variances: from_fn(|term| (SPREADS[term] * if term < 3 { 1.0 } else { frame.radius }).powi(2)),
    }
}

/// Sets the priors of one slope by the `fits` that had vague ones.
fn share_slope(term: usize, frames: &[Frame], fits: &[Fit], priors: &mut [Prior]) {
    // Per pixel, with its variance. A tile tells of a slope if it has at least halved the standard deviation.
    let slope = |(frame, fit): (&Frame, &Fit)| {
        Some((fit.terms[term] / frame.radius, fit.covariance[term][term] / frame.radius.powi(2)))
            .filter(|&(_, variance)| 4.0 * variance < SPREADS[term].powi(2))
    };
    let slopes = Vec::from_iter(frames.iter().zip(fits).map(slope));
    let known = || slopes.iter().flatten().copied();
    let middle = median(known().map(|(slope, _)| slope));
    let seen = MAD_TO_SIGMA * median(known().map(|(slope, _)| (slope - middle).abs()));
    let scatter = (seen * seen - median(known().map(|(_, variance)| variance))).max(0.0);
    let spread = |(slope, variance): (f64, f64), mean: f64| {
        scatter + ((slope - mean).powi(2) - 9.0 * variance).max(0.0)
    };
    let (sum, weight) = known().fold((0.0, 0.0), |(sum, total), own| {
        let weight = (own.1 + spread(own, middle)).recip();
        (sum + weight * own.0, total + weight)
    });
    // G rests on the whole slide, so the tiles' mean corrects it only as far as that is beyond twice its own error.
    let mean = if sum * sum > 4.0 * weight { sum / weight - 4.0 / sum } else { 0.0 };
    for ((prior, frame), own) in priors.iter_mut().zip(frames).zip(slopes) {
        let variance = own.map_or(scatter, |own| spread(own, mean)) * frame.radius.powi(2);
        (prior.means[term], prior.variances[term]) = (mean * frame.radius, variance + LEAST_ERROR[0].powi(2));
    }
}
