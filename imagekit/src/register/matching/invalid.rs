//! Pairs with NaN in place of their padding and overlays, for methods that leave such pixels out by themselves.

use imagekit_core::engine::Correlator;
use rayon::prelude::*;

use super::gaps::blank_invalid;
use super::looks::Looks;
use super::on_host::{Mended, download};
use super::{Camera, Pairs, first_pass};
use crate::Result;

/// Those of the `picked` pairs that have any.
pub(in crate::register) fn blanked(
    correlator: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    picked: &[usize],
) -> Result<Option<Mended>> {
    let sizes = [pairs.geometry.reference, pairs.geometry.moving];
    let is_one_camera = pairs.parameters.camera == Camera::AtZero && sizes[0] == sizes[1];
    let first = if is_one_camera { first_pass::surfaces(correlator, pairs, None)? } else { Vec::new() };
    let looks = [
        Looks::of(correlator, pairs.reference, sizes[0], picked)?,
        Looks::of(correlator, pairs.moving, sizes[1], picked)?,
    ];
    let mut pixels = Vec::new();
    for ((&pair, a), b) in picked.iter().zip(&looks[0]).zip(&looks[1]) {
        let may_have_overlay =
            is_one_camera && (first_pass::has_peak_at_zero(&first[pair]) || a.may_share_rim(b));
        if a.has_gaps || b.has_gaps || may_have_overlay {
            pixels.push((pair, may_have_overlay, download(correlator, pairs, pair)?));
        }
    }
    let inspect = |(pair, may_have_overlay, mut images): (usize, bool, [Vec<f32>; 2])| {
        let gaps =
            |images: &[Vec<f32>; 2]| images.iter().flatten().filter(|pixel| !pixel.is_finite()).count();
        let before = gaps(&images);
        blank_invalid(&mut images, sizes, may_have_overlay);
        (gaps(&images) > before).then_some((pair, images))
    };
    let (picked, pixels) = pixels.into_par_iter().filter_map(inspect).unzip();
    Mended::new(correlator, pairs, picked, pixels, None)
}
