//! Pairs with NaN in place of their padding and overlays.

use imagekit_core::Size;
use imagekit_core::engine::{Correlator, Surface};
use imagekit_core::executor::until_cancelled;
use rayon::prelude::*;

use super::looks::Looks;
use super::on_host::{Mended, download};
use super::{Camera, Pairs, first_pass};
use crate::{Result, mask};

/// Those of the `picked` pairs that have any, for methods that leave NaN out by themselves.
pub(in crate::register) fn blanked(
    correlator: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    picked: &[usize],
) -> Result<Option<Mended>> {
    let first =
        if is_one_camera(pairs) { first_pass::surfaces(correlator, pairs, None)? } else { Vec::new() };
    let sizes = [pairs.geometry.reference, pairs.geometry.moving];
    let inspect = |(pair, may_have_overlay, mut images): Suspect| {
        let before = gaps(&images, sizes).count();
        blank_invalid(&mut images, sizes, may_have_overlay);
        (gaps(&images, sizes).count() > before).then_some((pair, images))
    };
    let suspects = suspects(correlator, pairs, picked, |pair| &first[pair])?;
    let (picked, pixels) = suspects.into_par_iter().filter_map(inspect).unzip();
    Mended::new(correlator, pairs, picked, pixels, None)
}

fn is_one_camera(pairs: &Pairs<'_>) -> bool {
    pairs.parameters.camera == Camera::AtZero && pairs.geometry.reference == pairs.geometry.moving
}

/// A pair's number, whether it may have an overlay, and its pixels.
pub(super) type Suspect = (usize, bool, [Vec<f32>; 2]);

/// Those of the `picked` pairs that may have invalid pixels. The first pass's `surface` is asked for only where both images are of one camera.
pub(super) fn suspects<'a>(
    correlator: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    picked: &[usize],
    surface: impl Fn(usize) -> &'a Surface,
) -> Result<Vec<Suspect>> {
    let sizes = [pairs.geometry.reference, pairs.geometry.moving];
    let looks = [
        Looks::of(correlator, pairs.reference, sizes[0], picked)?,
        Looks::of(correlator, pairs.moving, sizes[1], picked)?,
    ];
    let mut pixels = Vec::new();
    for ((&pair, a), b) in picked.iter().zip(&looks[0]).zip(&looks[1]) {
        let may_have_overlay =
            is_one_camera(pairs) && (first_pass::has_peak_at_zero(surface(pair)) || a.may_share_rim(b));
        if a.has_gaps || b.has_gaps || may_have_overlay {
            pixels.push((pair, may_have_overlay, download(correlator, pairs, pair)?));
        }
    }
    Ok(pixels)
}

/// The pixels of a pair that are not finite.
pub(super) fn gaps(images: &[Vec<f32>; 2], sizes: [Size; 2]) -> impl Iterator<Item = &f32> {
    let rows = until_cancelled(images.iter().zip(sizes).flat_map(|(image, size)| image.chunks(size[0])));
    rows.flatten().filter(|pixel| !pixel.is_finite())
}

/// Makes a pair's padding NaN, and perhaps its overlays.
pub(super) fn blank_invalid(images: &mut [Vec<f32>; 2], sizes: [Size; 2], may_have_overlay: bool) {
    images.iter_mut().zip(sizes).for_each(|(image, size)| mask::blank_padding(image, size));
    let ([a, b], [width, height, _]) = (images, sizes[0]);
    for (a, b) in a.chunks_mut(width * height).zip(b.chunks_mut(width * height)).filter(|_| may_have_overlay)
    {
        let found = mask::overlays(&[a, b], width).into_iter().flatten();
        for (at, _) in found.enumerate().filter(|&(_, is_overlay)| is_overlay) {
            (a[at], b[at]) = (f32::NAN, f32::NAN);
        }
    }
}
