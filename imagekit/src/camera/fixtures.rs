//! Features that stay in place and outweigh all else: a well's wall, a pipette, dark dust.
//!
//! They multiply the light, and are too strong for what is left of them after a subtraction. But they may also be a sparse specimen
//! that is still. So they are masked only if the rest of the field is then seen to move.

use imagekit_core::executor::is_cancelled;
use ndarray::Array2;
use rayon::prelude::*;

use super::pattern::{STEPS, take_octave};
use super::planes::{by_bands, combined, copied, mean_of, pixels, squared, update};
use super::{Plane, filled, local_mean, smoothed};
use crate::Shift;

/// A detail stands out at this many times the usual square, which noise and textures reach in one pixel of 16,000…
const STANDS_OUT: f32 = 16.0;
/// …and it stays if it has this many times the power of what changes around it.
const STAYS: f32 = 4.0;
/// The mean square of a normal deviate over its lower quartile. Unlike the median, that is still the specimen's where the features
/// take up to [`MOST`] of the field.
const MEAN_OVER_QUARTILE: f32 = 9.85;
/// Soft features show only in coarse octaves. Those beyond the third are searched if the shorter side has so many of their steps.
const STEPS_IN_SIDE: usize = 16;
/// With more of the field, too little is left to tell a movement by.
const MOST: f64 = 0.7;

/// Tells for each pixel whether it lies on or beside such a feature of some planes. `None` if none does, or the job is cancelled.
///
/// An octave spreads a feature over about five of its steps. So each is searched with those of the finer ones painted out. A coarse
/// feature hardly changes when it moves by a few pixels, so it takes the specimen's `moves` between planes, if they are known, to tell that it does.
pub(crate) fn fixtures(planes: &[&Plane], moves: &[Shift]) -> Option<Array2<bool>> {
    let (height, width) = planes[0].dim();
    let (mut found, mut rests) = (None::<Array2<bool>>, Vec::new());
    let steps = STEPS.into_iter().filter(|&step| step <= 4.max(width.min(height) / STEPS_IN_SIDE));
    for (octave, step) in steps.enumerate() {
        let rest = |&plane: &&Plane| {
            let mut plane = copied(plane);
            found.iter().for_each(|found| blank(&mut plane, found));
            STEPS[..octave].iter().fold(filled(plane), |plane, &step| smoothed(&plane, step))
        };
        if rests.is_empty() {
            rests = planes.par_iter().map(rest).collect();
        }
        let details = rests.par_iter_mut().map(|rest| take_octave(rest, step)).collect();
        let is_open = |at: usize| {
            let at = (at / width, at % width);
            planes[0][at].is_finite() && found.as_ref().is_none_or(|found| !found[at])
        };
        // This widens a patch by a step or two, over its flanks, and drops a lone pixel.
        let shares = local_mean(&standing_out(details, step, moves, is_open)?, step);
        let is_new = |share: f32| share > 0.07;
        if pixels(&shares).any(is_new) {
            let mut all = shares.mapv(is_new);
            found.iter().for_each(|found| all |= found);
            if all.iter().filter(|&&is_found| is_found).count() as f64 > MOST * all.len() as f64 {
                break;
            }
            (found, rests) = (Some(all), Vec::new());
        }
    }
    found.filter(|_| !is_cancelled())
}

/// 1 where some planes' `details` of one octave stand out from those of the open pixels and stay, and 0 elsewhere.
fn standing_out(
    mut details: Vec<Plane>,
    step: usize,
    moves: &[Shift],
    is_open: impl Fn(usize) -> bool,
) -> Option<Plane> {
    let usual = MEAN_OVER_QUARTILE * lower_quartile(&details[0], |detail| detail * detail, &is_open)?;

    let mean = mean_of(details.iter());
    details.par_iter_mut().for_each(|detail| update(detail, &mean, |own, mean| (own - mean).powi(2)));
    let (squares, changes) = (squared(&mean), mean_of(details.iter()));
    let (around, changes) = rayon::join(|| local_mean(&squares, step), || local_mean(&changes, step));
    let mut found = combined(&around, &changes, |around, change| f32::from(around > STAYS * change));
    if !moves.is_empty() {
        let anyway = 2.0 * lower_quartile(&changes, |change| change, &is_open)?;
        let if_moving = local_mean(&change_if_moving(&mean, moves), step);
        let moves = combined(&changes, &if_moving, |change, if_moving| {
            f32::from(STAYS * (change - anyway) > if_moving)
        });
        update(&mut found, &moves, |stays, moves| stays * (1.0 - moves));
    }
    update(&mut found, &squares, |stays, own| stays * f32::from(own > STANDS_OUT * usual));
    Some(found)
}

/// Of a `value` of the open pixels.
fn lower_quartile(plane: &Plane, value: impl Fn(f32) -> f32, is_open: impl Fn(usize) -> bool) -> Option<f32> {
    let all = plane.as_slice()?;
    let some = (0..all.len()).step_by(all.len() / 9973 + 1).filter(|&at| is_open(at));
    let mut values: Vec<_> = some.map(|at| value(all[at])).collect();
    let quartile = values.len().checked_sub(1)? / 4;
    Some(*values.select_nth_unstable_by(quartile, f32::total_cmp).1)
}

/// The variance that each pixel would have if the plane made such `moves`, to first order.
fn change_if_moving(plane: &Plane, moves: &[Shift]) -> Plane {
    let (height, width) = plane.dim();
    by_bands((height, width), |mut band, rows| {
        for ((y, x), out) in band.indexed_iter_mut().map(|((y, x), out)| ((rows.start + y, x), out)) {
            let across = plane[[y, (x + 1).min(width - 1)]] - plane[[y, x.saturating_sub(1)]];
            let down = plane[[(y + 1).min(height - 1), x]] - plane[[y.saturating_sub(1), x]];
            let gradient = Shift::xy(across.into(), down.into()) * 0.5;
            // A difference has twice the variance.
            *out = (moves.iter().map(|own| own.dot(gradient).powi(2)).sum::<f64>() / (2 * moves.len()) as f64)
                as f32;
        }
    })
}

/// Makes some pixels NaN.
pub(crate) fn blank(plane: &mut Plane, pixels: &Array2<bool>) {
    update(plane, pixels, |pixel, is_blank| if is_blank { f32::NAN } else { pixel });
}
