//! Masking the invalid pixels of pairs.
//!
//! A gap's edge would match any other's, so each image is [faded](mask::fade) towards its gaps. For refinement and scoring,
//! both also lose what the other lacks at the shift in question, so that content which faces a gap contradicts nothing.

use std::f64::consts::TAU;
use std::sync::Arc;

use imagekit_core::Size;
use imagekit_core::engine::{Backend, Correlator, Images, Interpolation, Resampling};
use imagekit_core::executor::{check_cancelled, until_cancelled};
use imagekit_cpu::Cpu;
use rayon::prelude::*;

use super::Pairs;
use super::first_pass::FirstPass;
use super::invalid::{self, blank_invalid};
use super::on_host::{Mended, as_source, download, upload};
use crate::camera::planes::combined;
use crate::camera::{Plane, blank, fixtures};
use crate::{Buffer, Result, SampleType, Shape, Shift, mask};

/// The soft masks of a pair.
#[derive(Clone)]
pub(in crate::register) struct Gaps {
    pub(super) weights: [Arc<[f32]>; 2],
    /// What was taken from each image before it was faded. Stacks keep none, since they are not polished.
    backgrounds: [Arc<[f32]>; 2],
    /// Their mean squared frequency along each axis, together, in cycles per pixel.
    pub bandwidth: Shift,
    /// The fraction of the pixels that they keep.
    pub kept: f64,
}

impl Gaps {
    /// For the same images once they are standardised and filtered, which their backgrounds no longer fit.
    pub(super) fn of_filtered(&self) -> Self {
        let backgrounds =
            self.backgrounds.each_ref().map(|own| own.iter().map(|level| level * 0.0).collect());
        Self { backgrounds, ..self.clone() }
    }

    fn new([[a, behind_a], [b, behind_b]]: [[Vec<f32>; 2]; 2], sizes: [Size; 2]) -> Self {
        let is_plane = sizes.iter().all(|size| size[2] == 1);
        let (weights, backgrounds) =
            ([a, b], if is_plane { [behind_a, behind_b] } else { Default::default() });
        let (mut bandwidth, mut kept) = (Shift::ZERO, 1.0_f64);
        for (weights, [width, ..]) in weights.iter().zip(sizes) {
            let squares =
                |terms: &mut dyn Iterator<Item = f32>| terms.map(|term| f64::from(term * term)).sum::<f64>();
            let rows = || until_cancelled(weights.chunks(width));
            let total = squares(&mut rows().flatten().copied()).max(1.0);
            let along_x = squares(&mut rows().flat_map(|row| row.windows(2).map(|two| two[1] - two[0])));
            let along_y = squares(
                &mut rows().flatten().zip(weights.iter().skip(width)).map(|(above, below)| below - above),
            );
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
    let inspect = |(pair, may_have_overlay, mut images): invalid::Suspect| {
        blank_invalid(&mut images, sizes, may_have_overlay);
        let has_gaps = invalid::gaps(&images, sizes).next().is_some();
        has_gaps.then_some((pair, images))
    };
    let suspects = invalid::suspects(correlator, pairs, open, |pair| &first[pair].surface)?;
    faded(correlator, pairs, suspects.into_par_iter().filter_map(inspect).collect())
}

/// Those of some pairs of planes that have [`fixtures`], without them. Each pair comes with the sign of its contrast.
pub(super) fn without_fixtures(
    correlator: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    suspects: &[(usize, f64)],
) -> Result<Option<Mended>> {
    let size @ [width, height, _] = pairs.geometry.reference;
    let pixels = suspects.iter().map(|&(pair, sign)| Ok((pair, sign, download(correlator, pairs, pair)?)));
    let inspect = |(pair, sign, mut images): (usize, f64, [Vec<f32>; 2])| {
        blank_invalid(&mut images, [size; 2], true);
        let mut planes = images.map(|image| Plane::from_shape_vec((height, width), image).expect("a plane"));
        let upright = (sign < 0.0).then(|| combined(&planes[1], &planes[1], |pixel, _| -pixel));
        let found = fixtures(&[&planes[0], upright.as_ref().unwrap_or(&planes[1])], &[])?;
        planes.iter_mut().for_each(|plane| blank(plane, &found));
        Some((pair, planes.map(|plane| plane.into_raw_vec_and_offset().0)))
    };
    let pixels = pixels.collect::<Result<Vec<_>>>()?.into_par_iter().filter_map(inspect).collect();
    faded(correlator, pairs, pixels)
}

/// Some pairs, whose pixels are NaN in their gaps.
fn faded(
    correlator: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    pixels: Vec<(usize, [Vec<f32>; 2])>,
) -> Result<Option<Mended>> {
    check_cancelled()?;
    let sizes = [pairs.geometry.reference, pairs.geometry.moving];
    let fade = |(pair, mut images): (usize, [Vec<f32>; 2])| {
        let [a, b] = &mut images;
        let faded = rayon::join(|| mask::fade(a, sizes[0]), || mask::fade(b, sizes[1]));
        (pair, (Gaps::new(faded.into(), sizes), images))
    };
    let (picked, (gaps, pixels)): (Vec<_>, (Vec<_>, Vec<_>)) = pixels.into_par_iter().map(fade).unzip();
    check_cancelled()?;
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
