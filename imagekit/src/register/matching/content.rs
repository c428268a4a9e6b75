//! Telling an empty overlap from one that should have matched.

use super::Pairs;
use crate::camera::sample::{CONTENT, STEPS};
use crate::{Result, Shift};
use imagekit_core::engine::{Correlator, Overlap, OverlapSums};

/// Tells for some pairs whether either image has content, in the middle of the overlap at the shift beside it.
pub(super) fn have_content(
    correlator: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    shifts: &[(usize, Shift)],
) -> Result<Vec<bool>> {
    let mut have = vec![false; shifts.len()];
    for (side, images) in [pairs.reference, pairs.moving].into_iter().enumerate() {
        let on_itself = |&(pair, shift): &(usize, Shift)| {
            let Overlap { images, start, size, shift } = pairs.geometry.overlap([pair; 2], shift);
            let margins = [0, 1, 2].map(|axis| if axis < 2 { size[axis] / 8 } else { 0 });
            let start = [0, 1, 2]
                .map(|axis| (start[axis] + margins[axis]).saturating_add_signed(side as isize * shift[axis]));
            STEPS.map(|step| {
                let step = [step, step, 0];
                let size = [0, 1, 2].map(|axis| size[axis].saturating_sub(2 * margins[axis] + step[axis]));
                Overlap { images, start, size, shift: step.map(|step| step as isize) }
            })
        };
        let sums = correlator.overlaps(
            images,
            images,
            &shifts.iter().flat_map(on_itself).collect::<Vec<_>>(),
            0.0,
        )?;
        let difference =
            |sums: &OverlapSums| (sums.squares[0] + sums.squares[1] - 2.0 * sums.product) / sums.weight;
        for (has, sums) in have.iter_mut().zip(sums.chunks_exact(2)) {
            // Too narrow an overlap shows nothing, and may be one that the stage widened.
            *has |= sums[1].weight == 0.0 || difference(&sums[1]) > CONTENT * difference(&sums[0]);
        }
    }
    Ok(have)
}
