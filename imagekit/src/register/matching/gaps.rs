//! Masking the invalid pixels of pairs.
//!
//! Each image's gaps are [filled](mask::fill) for the correlation. For refinement and scoring, both images lose what
//! either lacks at the shift in question, so that content which faces a gap contradicts nothing.

use std::sync::Arc;

use imagekit_core::engine::{Correlator, Images, Overlap};
use imagekit_core::executor::check_cancelled;
use imagekit_core::{Size, volume};
use rayon::prelude::*;

use super::first_pass::FirstPass;
use super::refine::Candidate;
use super::{Camera, Pairs, Prior};
use crate::{Buffer, Cuboid, Frames, Result, SampleType, Shape, mask};

/// Tells for each pixel of either image whether it is invalid.
pub(in crate::register) type Gaps = [Arc<[bool]>; 2];

/// Some pairs, with their gaps filled.
pub(super) struct Filled {
    pub picked: Vec<usize>,
    images: [Images<'static>; 2],
    priors: Vec<Prior>,
    gaps: Vec<Gaps>,
}

impl Filled {
    pub fn pairs<'a>(&'a self, all: &'a Pairs<'_>) -> Pairs<'a> {
        Pairs { priors: &self.priors, gaps: Some(&self.gaps), ..all.with(&self.images) }
    }
}

/// Takes the pairs that have gaps out of the `open` ones.
pub(super) fn fill(correlator: &mut dyn Correlator, pairs: &Pairs<'_>, open: &mut Vec<usize>, first: &[FirstPass]) -> Result<Option<Filled>> {
    if open.is_empty() {
        return Ok(None);
    }
    let sizes = [pairs.geometry.reference, pairs.geometry.moving];
    let may_have_overlay = |pair: usize| pairs.parameters.camera == Camera::AtZero && sizes[0] == sizes[1] && first[pair].has_peak_at_zero();
    let suspects = [look_gappy(correlator, pairs.reference, sizes[0], open)?, look_gappy(correlator, pairs.moving, sizes[1], open)?];
    let is_suspect = |&(slot, pair): &(usize, usize)| suspects[0][slot] || suspects[1][slot] || may_have_overlay(pair);
    let mut pixels = Vec::new();
    for (_, pair) in open.iter().copied().enumerate().filter(is_suspect) {
        pixels.push((pair, download(correlator, pairs, pair)?));
    }
    let inspect = |(pair, mut images): (usize, [Vec<f32>; 2])| {
        images.iter_mut().zip(sizes).for_each(|(image, size)| mask::blank_padding(image, size));
        let ([a, b], len) = (&mut images, sizes[0][0] * sizes[0][1]);
        for (a, b) in a.chunks_mut(len).zip(b.chunks_mut(len)).filter(|_| may_have_overlay(pair)) {
            for (at, _) in mask::overlays(&[a, b], sizes[0][0]).into_iter().flatten().enumerate().filter(|&(_, is_overlay)| is_overlay) {
                (a[at], b[at]) = (f32::NAN, f32::NAN);
            }
        }
        let gaps: Gaps = images.each_ref().map(|image| image.iter().map(|pixel| !pixel.is_finite()).collect());
        gaps.iter().any(|gaps| gaps.contains(&true)).then_some((pair, (gaps, images)))
    };
    let (picked, (gaps, pixels)): (Vec<_>, (Vec<_>, Vec<_>)) = pixels.into_par_iter().filter_map(inspect).unzip();
    if picked.is_empty() {
        return Ok(None);
    }
    open.retain(|pair| picked.binary_search(pair).is_err());
    let priors = picked.iter().map(|&pair| pairs.priors[pair]).collect();
    Ok(Some(Filled { images: upload(correlator, pixels, sizes)?, picked, priors, gaps }))
}

/// For each candidate, its pair without what either image lacks at its shift. `None` unless the pairs had gaps.
pub(super) fn jointly_filled(correlator: &mut dyn Correlator, pairs: &Pairs<'_>, candidates: &[Candidate]) -> Result<Option<[Images<'static>; 2]>> {
    let Some(gaps) = pairs.gaps else { return Ok(None) };
    let sizes = [pairs.geometry.reference, pairs.geometry.moving];
    let mut pixels = candidates.iter().map(|candidate| download(correlator, pairs, candidate.pair)).collect::<Result<Vec<_>>>()?;
    pixels.par_iter_mut().zip(candidates).for_each(|(images, Candidate { pair, shift, .. })| {
        let boxes = Cuboid::shared(sizes[0], sizes[1], shift.map(|along| along.round() as isize).to_array());
        let [width, height, depth] = boxes[0].size;
        for row in 0..height * depth {
            let [a, b] = [0, 1].map(|side| {
                let [x, y, z] = boxes[side].origin;
                ((z + row / height) * sizes[side][1] + y + row % height) * sizes[side][0] + x
            });
            for x in (0..width).filter(|x| gaps[*pair][0][a + x] | gaps[*pair][1][b + x]) {
                (images[0][a + x], images[1][b + x]) = (f32::NAN, f32::NAN);
            }
        }
    });
    upload(correlator, pixels, sizes).map(Some)
}

/// Tells for the picked images whether they have a pixel that is no number, or a flat run at a corner.
fn look_gappy(correlator: &mut dyn Correlator, images: &Images<'_>, size: Size, picked: &[usize]) -> Result<Vec<bool>> {
    const RUNS: usize = 8;
    let run = |image: usize, number: usize| {
        let along = number / 4;
        let own = [0, 1, 2].map(|axis| if axis == along { size[axis].min(mask::RUN) } else { 1 });
        let is_far = [number & 1, number >> 1 & 1, along];
        Overlap { images: [image; 2], start: [0, 1, 2].map(|axis| is_far[axis] * (size[axis] - own[axis])), size: own, shift: [0; 3] }
    };
    let runs: Vec<_> = picked.iter().flat_map(|&image| (0..RUNS).map(move |number| run(image, number))).collect();
    let wholes: Vec<_> = picked.iter().map(|&image| Overlap { images: [image; 2], start: [0; 3], size, shift: [0; 3] }).collect();
    let (runs, wholes) = (correlator.overlaps(images, images, &runs, 0.0)?, correlator.overlaps(images, images, &wholes, 0.0)?);
    let is_flat = |sums: &imagekit_core::engine::OverlapSums| sums.weight > 1.5 && sums.variances()[0] == 0.0;
    Ok(wholes.iter().zip(runs.chunks_exact(RUNS)).map(|(whole, runs)| whole.weight < volume(size) as f64 - 0.5 || runs.iter().any(is_flat)).collect())
}

/// Filtered images are stored with the padding of their transform, which is cut off.
fn download(correlator: &mut dyn Correlator, pairs: &Pairs<'_>, pair: usize) -> Result<[Vec<f32>; 2]> {
    let mut of = |images, size @ [width, height, depth]: Size| {
        let (pixels, stored) = correlator.pixels(images, pair)?;
        let row = |row: usize| &pixels[(row / height * stored[1] + row % height) * stored[0]..][..width];
        Result::<_>::Ok(if stored == size { pixels } else { (0..height * depth).flat_map(row).copied().collect() })
    };
    Ok([of(pairs.reference, pairs.geometry.reference)?, of(pairs.moving, pairs.geometry.moving)?])
}

/// Fills the images, and brings them to the backend.
fn upload(correlator: &mut dyn Correlator, mut pixels: Vec<[Vec<f32>; 2]>, sizes: [Size; 2]) -> Result<[Images<'static>; 2]> {
    pixels.par_iter_mut().flat_map(|images| images.par_iter_mut().zip(sizes)).try_for_each(|(image, size)| check_cancelled().map(|()| mask::fill(image, size)))?;
    let mut keep = |side: usize| {
        let shape = Shape::of(sizes[side]);
        let frames = pixels.iter().map(|images| Buffer { shape, sample_type: SampleType::F32, bytes: bytemuck::cast_slice(&images[side]) });
        correlator.keep(&Frames(frames.collect(), SampleType::F32))
    };
    Ok([keep(0)?, keep(1)?])
}
