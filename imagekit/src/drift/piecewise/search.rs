//! Looking for the faint content that a frame does not show in its place.
//!
//! A gradient reaches a pixel or two, and faint content that has gone further looks the same as none. So its patches are correlated with
//! the frame at every shift of the plane within reach, and heard together in [parts](super::parts). Content that has merely faded is found nowhere.

use glam::Vec3;
use imagekit_core::engine::Patches;
use imagekit_core::executor::{check_cancelled, until_cancelled};
use imagekit_core::volume;
use imagekit_cpu::matrix::dot;
use ndarray::{Array2, Zip};

use super::fit::{Fit, Stage};
use super::lattice::Lattice;
use super::template::{Sums, Template, rows};
use super::{CERTAIN, grid};
use crate::camera::planes::{combined, squared};
use crate::camera::{Plane, local_mean, smoothed};
use crate::{Result, Source};

/// Pixels are binned by this along x and y, so a shift that is not zero is nearer to one of over a pixel.
const BIN: usize = 2;
/// The shifts that are tried along each of them, in bins to either side, and in all.
const REACH: usize = 8;
const SIDE: usize = 2 * REACH + 1;
/// A patch is scaled to a variance of 1, or to this highest product if that is less…
const LOUDEST: f32 = 2.5;
/// …so a spot, which covers up to so many pixels, gives no more than its share.
const SPOT: usize = 40 * 40;
/// Another shift must also gain so many standard deviations, since noise alone moves the summit of a high and broad peak.
const CLEARLY: f64 = 3.0;

/// For a patch, the variance of its products with the frame, and then that at each shift.
type Terms = [f32; 1 + SIDE * SIDE];

/// About the most memory that a search takes: for the frame as it is laid twice, for a few planes, and for the terms with their sums.
pub(super) fn bytes(lattice: &Lattice) -> usize {
    let (Patches { counts, .. }, window) = (lattice.patches, lattice.patches.window());
    16 * volume(window) + 10 * window[0] * window[1] + 3 * size_of::<Terms>() * counts[0] * counts[1]
}

/// Counts the patches that a frame has missed as astray, if they lie elsewhere.
pub(super) fn seek(stage: Stage<'_>, template: &Template, frame: &dyn Source, fit: &mut Fit) -> Result<()> {
    let (Patches { size, counts }, window) = (stage.lattice.patches, stage.lattice.patches.window());
    let lay = |fit: &Fit| stage.backend.add_frames(frame, &[stage.in_window(fit)?], window);
    let (laid, corner @ [left, top, front]) = (lay(fit)?, stage.canvas.corner(fit.frame.shift));
    // The frame's own noise would match itself, so it is taken out of the template.
    let added =
        fit.in_template.clone().map(|(coefficients, level)| lay(&Fit { coefficients, level, ..fit.clone() }));
    let (added, shares) =
        (added.transpose()?, Vec::from_iter(template.responses(corner, counts).map(|own| own.share)));
    let of_spot = f64::from(LOUDEST) * SPOT as f64 / (size[0] * size[1]) as f64;
    let (each, mut found) = (counts[0] * counts[1], 0);
    for missed in until_cancelled(fit.likeness.missed.chunk_by(|&a, &b| a / each == b / each)) {
        // A layer of patches stands as the mean of its slices. Other patches stay NaN, since what is bright would cast a halo.
        let mut sums = Array2::from_elem((window[1] / BIN, window[0] / BIN), Vec3::ZERO);
        for (&patch, at) in
            missed.iter().flat_map(|patch| rows(*patch, size, window).flatten().map(move |at| (patch, at)))
        {
            let [x, y, z] = grid::place(at, window);
            let pixel =
                template.pixels[((front + z) * template.size[1] + top + y) * template.size[0] + left + x];
            let of = |sums: &Sums| sums[at][0] / sums[at][1];
            let both = Vec3::new(
                of(&laid),
                pixel - added.as_ref().map_or(0.0, |added| shares[patch] * of(added)),
                1.0,
            );
            sums[[y / BIN, x / BIN]] += if both.is_finite() { both } else { Vec3::ZERO };
        }
        let [own, theirs] = [0, 1].map(|side| detail(&sums.mapv(|sums| sums[side] / sums.z)));
        let terms = correlate(
            &own,
            &smoothed(&theirs, 1),
            stage.lattice.patches,
            missed.iter().map(|patch| patch % each),
        );
        let is_elsewhere = stage.lattice.parts.highest(&terms, |[variance, products @ ..]| {
            let (best, here) =
                (products.iter().copied().fold(0.0, f64::max), products[SIDE * SIDE / 2].max(0.0));
            best > of_spot
                && best * best - here * here > f64::from(CERTAIN) * variance
                && best - here > CLEARLY * variance.sqrt()
        });
        found += missed.iter().filter(|&patch| is_elsewhere[patch % each]).count();
    }
    fit.likeness.astray += fit.likeness.share_of(found);
    check_cancelled()
}

/// The terms of a layer's patches, of which only some count.
fn correlate(
    frame: &Plane,
    template: &Plane,
    Patches { size, counts }: Patches,
    some: impl Iterator<Item = usize>,
) -> Vec<Terms> {
    let mut padded = Plane::zeros((frame.nrows() + 2 * REACH, frame.ncols() + 2 * REACH));
    padded.slice_each_axis_mut(|axis| (REACH..axis.len - REACH).into()).assign(frame);
    let (width, padded) = (padded.ncols(), padded.as_slice().expect("in standard layout"));
    let mut terms = vec![[0.0; 1 + SIDE * SIDE]; counts[0] * counts[1]];
    for patch in until_cancelled(some) {
        let [x, y] = [patch % counts[0] * size[0], patch / counts[0] * size[1]].map(|first| first / BIN);
        let [variance, products @ ..] = &mut terms[patch];
        for (y, x) in (y..y + size[1] / BIN).flat_map(|y| (x..x + size[0] / BIN).map(move |x| (y, x))) {
            let pixel = template[[y, x]];
            for (products, row) in
                products.as_chunks_mut::<SIDE>().0.iter_mut().zip(padded[y * width + x..].chunks(width))
            {
                products.iter_mut().zip(&row[..SIDE]).for_each(|(sum, own)| *sum += pixel * own);
            }
        }
        // Nearly all shifts are wrong, and so show the noise, whatever its spectrum.
        let deviation = (dot(products, products) / (SIDE * SIDE) as f32).sqrt();
        let loudest = products.iter().fold(f32::MIN_POSITIVE, |most, product| product.abs().max(most));
        let scale = deviation.max(loudest / LOUDEST).recip();
        (*variance, *products) = ((deviation * scale).powi(2), products.map(|product| product * scale));
    }
    terms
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
