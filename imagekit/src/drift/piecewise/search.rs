//! Looking for the faint content that a frame does not show in its place.
//!
//! A gradient reaches a pixel or two, and faint content that has gone further looks the same as none. So its patches are correlated with
//! the frame at every shift within reach, and heard together in [`parts`]. Content that has merely faded is found nowhere.

use imagekit_core::engine::Patches;
use imagekit_core::executor::until_cancelled;
use imagekit_cpu::matrix::dot;
use ndarray::Zip;

use super::fit::{Fit, Stage};
use super::template::{Sums, Template};
use super::{CERTAIN, parts};
use crate::camera::planes::{combined, squared};
use crate::camera::{Plane, local_mean, smoothed};
use crate::{Result, Source};

/// Pixels are binned by this along x and y, so a shift that is not zero is nearer to one of over a pixel.
const BIN: usize = 2;
/// The shifts that are tried along each of them, in bins to either side, and in all.
const REACH: usize = 8;
const SIDE: usize = 2 * REACH + 1;
/// No patch counts for more than so many standard deviations, so it takes more of them than one spot reaches into.
const LOUDEST: f32 = 2.0;

/// The most memory that a search takes, for each voxel of the frame.
pub(super) const BYTES_PER_VOXEL: usize = 40;

/// How many of the patches that a frame has missed lie elsewhere.
pub(super) fn found_elsewhere(
    stage: Stage<'_>,
    template: &Template,
    frame: &dyn Source,
    fit: &Fit,
) -> Result<usize> {
    let (Patches { size, counts }, window) = (stage.lattice.patches, stage.lattice.patches.window());
    let lay = |fit: &Fit| stage.backend.add_frames(frame, &[stage.in_window(fit)?], window);
    let (laid, corner @ [left, top, front]) = (lay(fit)?, stage.canvas.corner(fit.frame.shift));
    // The frame's own noise would match itself, so it is taken out of the template.
    let added =
        fit.in_template.clone().map(|(coefficients, level)| lay(&Fit { coefficients, level, ..fit.clone() }));
    let (added, shares) =
        (added.transpose()?, Vec::from_iter(template.responses(corner, counts).map(|own| own.share)));
    let (layer_of, mut found) = (|patch: usize| patch / (counts[0] * counts[1]), 0);
    for missed in until_cancelled(fit.likeness.missed.chunk_by(|&a, &b| layer_of(a) == layer_of(b))) {
        // A layer of patches stands as the mean of its slices.
        let layer = layer_of(missed[0]);
        let [mut own, mut theirs] = [(); 2].map(|()| Plane::zeros((window[1] / BIN, window[0] / BIN)));
        for (z, y) in
            (layer * size[2]..(layer + 1) * size[2]).flat_map(|z| (0..window[1]).map(move |y| (z, y)))
        {
            let pixels =
                &template.pixels[((front + z) * template.size[1] + top + y) * template.size[0] + left..];
            let (first, shares) =
                ((z * window[1] + y) * window[0], &shares[(layer * counts[1] + y / size[1]) * counts[0]..]);
            for (x, pixel) in pixels[..window[0]].iter().enumerate() {
                let of = |sums: &Sums| sums[first + x][0] / sums[first + x][1];
                own[[y / BIN, x / BIN]] += of(&laid);
                theirs[[y / BIN, x / BIN]] +=
                    pixel - added.as_ref().map_or(0.0, |added| shares[x / size[0]] * of(added));
            }
        }
        let (own, theirs) = (detail(&own), smoothed(&detail(&theirs), 1));
        let mut padded = Plane::zeros((own.nrows() + 2 * REACH, own.ncols() + 2 * REACH));
        padded.slice_each_axis_mut(|axis| (REACH..axis.len - REACH).into()).assign(&own);

        let mut terms = vec![0.0; counts[0] * counts[1] * (SIDE * SIDE + 1)];
        for patch in missed.iter().map(|patch| patch % (counts[0] * counts[1])) {
            let [x, y] = [patch % counts[0] * size[0], patch / counts[0] * size[1]].map(|first| first / BIN);
            let (count, products) = terms[patch * (SIDE * SIDE + 1)..][..=SIDE * SIDE].split_at_mut(1);
            for (y, x) in (y..y + size[1] / BIN).flat_map(|y| (x..x + size[0] / BIN).map(move |x| (y, x))) {
                let (pixel, all) = (theirs[[y, x]], padded.as_slice().expect("in standard layout"));
                for (products, row) in
                    products.chunks_exact_mut(SIDE).zip(all[y * padded.ncols() + x..].chunks(padded.ncols()))
                {
                    products.iter_mut().zip(&row[..SIDE]).for_each(|(sum, own)| *sum += pixel * own);
                }
            }
            // Nearly all shifts are wrong, and so show the noise, whatever its spectrum.
            let deviation = (dot(products, products) / (SIDE * SIDE) as f32).sqrt();
            count[0] = f32::from(deviation > 0.0);
            products.iter_mut().for_each(|product| {
                *product = (*product / deviation.max(f32::MIN_POSITIVE)).clamp(-LOUDEST, LOUDEST)
            });
        }
        let fits_better = |sums: &[f64]| {
            let (best, here) =
                (sums[1..].iter().copied().fold(0.0, f64::max), sums[1 + SIDE * SIDE / 2].max(0.0));
            sums[0] > 0.0 && best * best - here * here > f64::from(CERTAIN) * sums[0]
        };
        let is_elsewhere =
            parts::passing(&Patches { size, counts: [counts[0], counts[1], 1] }, &terms, fits_better);
        found += missed.iter().filter(|&patch| is_elsewhere[patch % is_elsewhere.len()]).count();
    }
    Ok(found)
}

/// A plane less its local mean, over its local deviation, so that nothing bright outweighs what is faint. It is 0 where the plane is NaN.
fn detail(plane: &Plane) -> Plane {
    let blurred = |plane: &Plane| local_mean(&smoothed(plane, 1), 2);
    let weights = blurred(&plane.mapv(|pixel| f32::from(pixel.is_finite())));
    let or_zero = |value: f32| if value.is_finite() { value } else { 0.0 };
    let mut rest = blurred(&plane.mapv(or_zero));
    Zip::from(&mut rest)
        .and(plane)
        .and(&weights)
        .for_each(|own, pixel, weight| *own = or_zero(pixel - *own / weight));
    combined(&rest, &(blurred(&squared(&rest)) / weights), |own, variance| or_zero(own / variance.sqrt()))
}
