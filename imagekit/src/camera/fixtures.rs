//! Features that stay in place and outweigh all else: a well's wall, a pipette, dark dust.
//!
//! They multiply the light, and are too strong for what is left of them after a subtraction. But they may also be a sparse specimen
//! that is still. So they are masked only if the rest of the field is then seen to move.

use imagekit_core::executor::is_cancelled;
use ndarray::{Array2, Zip};
use rayon::prelude::*;

use super::pattern::{STEPS, take_octave};
use super::planes::{copied, mean_of, squared, update};
use super::{Plane, filled, local_mean, smoothed};

/// A detail stands out at this many times the usual square, which noise and textures reach in one pixel of 16,000…
const STANDS_OUT: f32 = 16.0;
/// …and it stays if it has this many times the power of what changes around it.
const STAYS: f32 = 4.0;
/// The square of a normal deviate over its median.
const MEAN_OVER_MEDIAN: f32 = 2.2;
/// With more of the field, too little is left to tell a movement by.
const MOST: f64 = 0.7;

/// Tells for each pixel whether it lies on or beside such a feature of some planes. `None` if none does, or the job is cancelled.
pub(crate) fn fixtures(planes: &[&Plane]) -> Option<Array2<bool>> {
    let goes_on = || (!is_cancelled()).then_some(());
    let mut rests: Vec<_> = planes.par_iter().map(|&plane| filled(copied(plane))).collect();
    let (mut found, gaps) = (Plane::zeros(planes[0].dim()), planes[0]);
    // Coarser octaves would spread a feature over much of a small frame.
    for step in STEPS.into_iter().take(3) {
        let mut details: Vec<_> = rests.par_iter_mut().map(|rest| take_octave(rest, step)).collect();
        let some = details[0].iter().zip(gaps).step_by(gaps.len() / 9973 + 1);
        let mut squares: Vec<_> =
            some.filter(|(_, pixel)| pixel.is_finite()).map(|(detail, _)| detail * detail).collect();
        let middle = squares.len().checked_sub(1)? / 2;
        let usual = MEAN_OVER_MEDIAN * *squares.select_nth_unstable_by(middle, f32::total_cmp).1;

        let mean = mean_of(details.iter());
        details.par_iter_mut().for_each(|detail| update(detail, &mean, |own, mean| (own - mean).powi(2)));
        let (squares, changes) = (squared(&mean), mean_of(details.iter()));
        let (around, changes) = rayon::join(|| local_mean(&squares, step), || local_mean(&changes, step));
        goes_on()?;
        Zip::from(&mut found).and(&squares).and(&around).and(&changes).for_each(
            |found, &own, &around, &change| {
                *found = found.max(f32::from(own > STANDS_OUT * usual && around > STAYS * change));
            },
        );
    }
    goes_on()?;
    // This widens a patch by a pixel or two, and drops a lone pixel.
    let found = smoothed(&smoothed(&found, 1), 2).mapv(|share| share > 0.07);
    let count = found.iter().filter(|&&is_found| is_found).count();
    (count > 0 && count as f64 <= MOST * found.len() as f64).then_some(found)
}

/// Makes some pixels NaN.
pub(crate) fn blank(plane: &mut Plane, pixels: &Array2<bool>) {
    update(plane, pixels, |pixel, is_blank| if is_blank { f32::NAN } else { pixel });
}
