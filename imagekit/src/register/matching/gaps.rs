//! Masking the invalid pixels of pairs.
//!
//! A gap's edge would match any other's, so each image is [faded](mask::fade) towards its gaps. For refinement and scoring,
//! both also lose what the other lacks at the shift in question, so that content which faces a gap contradicts nothing.

use std::f64::consts::TAU;
use std::sync::Arc;

use imagekit_core::engine::{Backend, Correlator, Images, Interpolation, Overlap, OverlapSums, Resampling};
use imagekit_core::executor::is_cancelled;
use imagekit_core::{Size, volume};
use imagekit_cpu::Cpu;
use rayon::prelude::*;

use super::first_pass::FirstPass;
use super::on_host::{Mended, as_source, download, upload};
use super::{Camera, Pairs};
use crate::{Buffer, Result, SampleType, Shape, Shift, mask};

/// The soft masks of a pair.
#[derive(Clone)]
pub(in crate::register) struct Gaps {
    weights: [Arc<[f32]>; 2],
    /// What was taken from each image before it was faded. Stacks keep none, since they are not polished.
    backgrounds: [Arc<[f32]>; 2],
    /// Their mean squared frequency along each axis, together, in cycles per pixel.
    pub bandwidth: Shift,
    /// The fraction of the pixels that they keep.
    pub kept: f64,
}

impl Gaps {
    fn new([[a, behind_a], [b, behind_b]]: [[Vec<f32>; 2]; 2], sizes: [Size; 2]) -> Self {
        let is_plane = sizes.iter().all(|size| size[2] == 1);
        let (weights, backgrounds) =
            ([a, b], if is_plane { [behind_a, behind_b] } else { Default::default() });
        let (mut bandwidth, mut kept) = (Shift::ZERO, 1.0_f64);
        for (weights, [width, ..]) in weights.iter().zip(sizes) {
            let squares =
                |terms: &mut dyn Iterator<Item = f32>| terms.map(|term| f64::from(term * term)).sum::<f64>();
            let total = squares(&mut weights.iter().copied()).max(1.0);
            let along_x =
                squares(&mut weights.chunks(width).flat_map(|row| row.windows(2).map(|two| two[1] - two[0])));
            let along_y =
                squares(&mut weights.iter().zip(&weights[width..]).map(|(above, below)| below - above));
            bandwidth += Shift::xy(along_x, along_y) / (TAU * TAU * total);
            kept = kept.min(total / weights.len() as f64);
        }
        Self { weights: weights.map(Arc::from), backgrounds: backgrounds.map(Arc::from), bandwidth, kept }
    }
}

/// Those of the `open` pairs that have gaps.
pub(super) fn mask(
    correlator: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    open: &[usize],
    first: &[FirstPass],
) -> Result<Option<Mended>> {
    let sizes = [pairs.geometry.reference, pairs.geometry.moving];
    let may_have_overlay = |pair: usize| {
        pairs.parameters.camera == Camera::AtZero && sizes[0] == sizes[1] && first[pair].has_peak_at_zero()
    };
    let suspects = [
        look_gappy(correlator, pairs.reference, sizes[0], open)?,
        look_gappy(correlator, pairs.moving, sizes[1], open)?,
    ];
    let is_suspect =
        |&(slot, pair): &(usize, usize)| suspects[0][slot] || suspects[1][slot] || may_have_overlay(pair);
    let mut pixels = Vec::new();
    for (_, pair) in open.iter().copied().enumerate().filter(is_suspect) {
        pixels.push((pair, download(correlator, pairs, pair)?));
    }
    let inspect = |(pair, mut images): (usize, [Vec<f32>; 2])| {
        images.iter_mut().zip(sizes).for_each(|(image, size)| mask::blank_padding(image, size));
        let ([a, b], len) = (&mut images, sizes[0][0] * sizes[0][1]);
        for (a, b) in a.chunks_mut(len).zip(b.chunks_mut(len)).filter(|_| may_have_overlay(pair)) {
            for (at, _) in mask::overlays(&[a, b], sizes[0][0])
                .into_iter()
                .flatten()
                .enumerate()
                .filter(|&(_, is_overlay)| is_overlay)
            {
                (a[at], b[at]) = (f32::NAN, f32::NAN);
            }
        }
        if is_cancelled() || images.iter().flatten().all(|pixel| pixel.is_finite()) {
            return None;
        }
        let [a, b] = &mut images;
        let faded = rayon::join(|| mask::fade(a, sizes[0]), || mask::fade(b, sizes[1]));
        Some((pair, (Gaps::new(faded.into(), sizes), images)))
    };
    let (picked, (gaps, pixels)): (Vec<_>, (Vec<_>, Vec<_>)) =
        pixels.into_par_iter().filter_map(inspect).unzip();
    Mended::new(correlator, pairs, picked, pixels, Some(gaps))
}

/// For each place, its pair with either image under the other's mask too. `None` unless the pairs have gaps.
pub(super) fn jointly_masked(
    correlator: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    places: &[(usize, Shift)],
) -> Result<Option<[Images<'static>; 2]>> {
    let Some(gaps) = pairs.gaps else { return Ok(None) };
    let sizes = [pairs.geometry.reference, pairs.geometry.moving];
    let mut pixels =
        places.iter().map(|&(pair, _)| download(correlator, pairs, pair)).collect::<Result<Vec<_>>>()?;
    pixels.par_iter_mut().zip(places).try_for_each(|(images, &(pair, shift))| {
        for (side, shift) in [(0, shift), (1, -shift)] {
            let mut weights = Buffer::zeros(Shape::of(sizes[side]), SampleType::F32)?;
            let how = Resampling { transform: shift.into(), interpolation: Interpolation::Linear, fill: 1.0 };
            Cpu.resample(&as_source(&gaps[pair].weights[1 - side], sizes[1 - side]), &how, &mut weights)?;
            images[side]
                .iter_mut()
                .zip(bytemuck::cast_slice::<_, f32>(&weights.bytes))
                .for_each(|(pixel, weight)| *pixel *= weight);
        }
        Result::<_>::Ok(())
    })?;
    upload(correlator, pixels, sizes).map(Some)
}

/// A pair's pixels, with NaN wherever they are faded.
pub(super) fn valid_pixels(
    correlator: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    pair: usize,
) -> Result<[Vec<f32>; 2]> {
    let mut images = download(correlator, pairs, pair)?;
    for (side, Gaps { weights, backgrounds, .. }) in
        (0..2).zip(pairs.gaps.iter().map(|gaps| &gaps[pair]).cycle())
    {
        for ((pixel, &weight), background) in
            images[side].iter_mut().zip(&*weights[side]).zip(&*backgrounds[side])
        {
            *pixel = if weight > 0.1 { *pixel / weight + background } else { f32::NAN };
        }
    }
    Ok(images)
}

/// Tells for the picked images whether they have a pixel that is no number, or a flat run at a corner.
fn look_gappy(
    correlator: &mut dyn Correlator,
    images: &Images<'_>,
    size: Size,
    picked: &[usize],
) -> Result<Vec<bool>> {
    const RUNS: usize = 8;
    let run = |image: usize, number: usize| {
        let along = number / 4;
        let own = [0, 1, 2].map(|axis| if axis == along { size[axis].min(mask::RUN) } else { 1 });
        let is_far = [number & 1, number >> 1 & 1, along];
        Overlap {
            images: [image; 2],
            start: [0, 1, 2].map(|axis| is_far[axis] * (size[axis] - own[axis])),
            size: own,
            shift: [0; 3],
        }
    };
    let runs: Vec<_> =
        picked.iter().flat_map(|&image| (0..RUNS).map(move |number| run(image, number))).collect();
    let wholes: Vec<_> = picked
        .iter()
        .map(|&image| Overlap { images: [image; 2], start: [0; 3], size, shift: [0; 3] })
        .collect();
    let (runs, wholes) = (
        correlator.overlaps(images, images, &runs, 0.0)?,
        correlator.overlaps(images, images, &wholes, 0.0)?,
    );
    let is_flat = |sums: &OverlapSums| sums.weight > 1.5 && sums.variances()[0] == 0.0;
    Ok(wholes
        .iter()
        .zip(runs.chunks_exact(RUNS))
        .map(|(whole, runs)| whole.weight < volume(size) as f64 - 0.5 || runs.iter().any(is_flat))
        .collect())
}
