//! The pattern that the tiles of a scan share.
//!
//! Each tile shows another part of the specimen, which is noise to the pattern. So in each octave the tiles are averaged with the
//! inverse of their local variance as weights, and a dark mark in one leaves no ghost. Lines of the specimen may run through a whole
//! row or column of tiles, so the estimate's noise is what the scan's two sides differ by, across either axis.

use ndarray::{Axis, Zip};
use rayon::prelude::*;

use super::pattern::{Octaves, STEPS, local_mean, take_octave};
use super::planes::{by_bands, combined, in_bands, update};
use super::{Plane, filled};
use crate::Shift;

/// No pixel counts as having less than this fraction of the median variance, so that none decides alone.
const LEAST_VARIANCE: f32 = 0.3;
/// The weights follow from the plain mean, and then from the weighted one.
const ROUNDS: usize = 2;
/// Tiles lie in one line if they are within this fraction of a side of one another across it.
const IN_LINE: f64 = 0.1;

/// The pattern of planes that lie at these positions, unless it is negligible.
pub(crate) fn shared_pattern(planes: Vec<Plane>, positions: &[Shift]) -> Option<Plane> {
    let (height, width) = planes[0].dim();
    let sides = [(0, width), (1, height)].map(|(axis, side)| {
        let along = || positions.iter().map(move |position| position[axis]);
        let [least, most] = [along().fold(f64::MAX, f64::min), along().fold(f64::MIN, f64::max)];
        (most - least > IN_LINE * side as f64)
            .then(|| Vec::from_iter(along().map(|at| 2.0 * at < least + most)))
    });
    if sides == [None, None] {
        return None;
    }
    let mut octaves = Octaves::new(&planes[0]);
    let mut rests: Vec<_> = planes.into_par_iter().map(filled).collect();
    for step in STEPS {
        let mut details: Vec<_> = rests.par_iter_mut().map(|rest| take_octave(rest, step)).collect();
        // Nothing tells what runs along a single line of tiles from the specimen, unless it is as sharp as a sensor's stripes.
        for axis in [0, 1].into_iter().filter(|&axis| sides[axis].is_none() && step > 1).map(Axis) {
            details.par_iter_mut().for_each(|detail| {
                *detail -= &detail.mean_axis(axis).expect("a plane has pixels").insert_axis(axis)
            });
        }
        let weights = weights(&details, step);
        let mut noise = Plane::zeros((height, width));
        for is_first in sides.iter().flatten() {
            let [first, second] =
                [true, false].map(|side| mean(&details, &weights, |tile| is_first[tile] == side));
            update(&mut noise, &combined(&first, &second, |a, b| 0.25 * (a - b).powi(2)), f32::max);
        }
        octaves.add(step, mean(&details, &weights, |_| true), noise);
    }
    octaves.pattern()
}

fn weights(details: &[Plane], step: usize) -> Vec<Plane> {
    let mut weights =
        Vec::from_iter(details.iter().map(|detail| by_bands(detail.dim(), |mut band, _| band.fill(1.0))));
    for _ in 0..ROUNDS {
        let shared = mean(details, &weights, |_| true);
        weights.par_iter_mut().zip(details).for_each(|(variance, detail)| {
            *variance = local_mean(&combined(detail, &shared, |own, shared| (own - shared).powi(2)), step)
        });
        let mut some: Vec<_> =
            weights.iter().flat_map(|variance| variance.iter().step_by(997)).copied().collect();
        let middle = some.len() / 2;
        let least =
            (LEAST_VARIANCE * *some.select_nth_unstable_by(middle, f32::total_cmp).1).max(f32::MIN_POSITIVE);
        weights.par_iter_mut().for_each(|weights| {
            in_bands(weights, |mut band, _| {
                band.mapv_inplace(|variance| (least / (variance + least)).max(f32::EPSILON))
            })
        });
    }
    weights
}

/// The weighted mean of the tiles that count.
fn mean(details: &[Plane], weights: &[Plane], counts: impl Fn(usize) -> bool) -> Plane {
    by_bands(details[0].dim(), |mut sum, rows| {
        let mut total = Plane::zeros(sum.dim());
        for tile in (0..details.len()).filter(|&tile| counts(tile)) {
            let [detail, weight] =
                [details, weights].map(|all| all[tile].slice_axis(Axis(0), rows.clone().into()));
            Zip::from(&mut sum)
                .and(detail)
                .and(weight)
                .for_each(|sum, detail, weight| *sum += detail * weight);
            total += &weight;
        }
        sum /= &total;
    })
}
