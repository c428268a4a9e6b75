//! Pairs whose pixels are mended on the host, whatever the engine. Few need that.

use imagekit_core::engine::{Correlator, Images};
use imagekit_core::executor::{check_cancelled, until_cancelled};
use imagekit_core::{Size, volume};
use rayon::prelude::*;

use super::gaps::Gaps;
use super::{Pairs, Prior};
use crate::camera::ripple;
use crate::{Buffer, Frames, Result, SampleType, Shape};

/// Some of a batch's pairs, with other pixels.
pub(in crate::register) struct Mended {
    pub picked: Vec<usize>,
    images: [Images<'static>; 2],
    priors: Vec<Prior>,
    gaps: Option<Vec<Gaps>>,
}

impl Mended {
    /// `None` if no pair is picked.
    pub fn new(
        correlator: &mut dyn Correlator,
        pairs: &Pairs<'_>,
        picked: Vec<usize>,
        pixels: Vec<[Vec<f32>; 2]>,
        gaps: Option<Vec<Gaps>>,
    ) -> Result<Option<Self>> {
        if picked.is_empty() {
            return Ok(None);
        }
        let priors = picked.iter().map(|&pair| pairs.priors[pair]).collect();
        Ok(Some(Self {
            images: upload(correlator, pixels, [pairs.geometry.reference, pairs.geometry.moving])?,
            picked,
            priors,
            gaps,
        }))
    }

    pub fn pairs<'a>(&'a self, all: &'a Pairs<'_>) -> Pairs<'a> {
        Pairs { priors: &self.priors, gaps: self.gaps.as_deref(), ..all.with(&self.images) }
    }
}

/// Those of some pairs that have a [`ripple`], without it.
pub(super) fn without_ripple(
    correlator: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    suspects: &[usize],
) -> Result<Option<Mended>> {
    let sizes = [pairs.geometry.reference, pairs.geometry.moving];
    let pixels = suspects
        .iter()
        .map(|&pair| Ok((pair, download(correlator, pairs, pair)?)))
        .collect::<Result<Vec<_>>>()?;
    let calm = |(pair, mut images): (usize, [Vec<f32>; 2])| {
        let of_side = |(side, image): (usize, &mut Vec<f32>)| {
            let ([width, height, _], mask) = (sizes[side], pairs.gaps.map(|gaps| &gaps[pair].weights[side]));
            let of_plane = |(z, plane): (usize, &mut [f32])| {
                let mask = mask.map(|mask| &mask[z * plane.len()..][..plane.len()]);
                usize::from(ripple::remove(plane, width, mask))
            };
            image.par_chunks_mut(width * height).enumerate().map(of_plane).sum::<usize>()
        };
        (images.par_iter_mut().enumerate().map(of_side).sum::<usize>() > 0).then_some((pair, images))
    };
    let (picked, pixels): (Vec<_>, Vec<_>) = pixels.into_par_iter().filter_map(calm).unzip();
    let gaps = pairs.gaps.map(|gaps| picked.iter().map(|&pair| gaps[pair].clone()).collect());
    Mended::new(correlator, pairs, picked, pixels, gaps)
}

/// Filtered images are stored with the padding of their transform, which is cut off.
pub(super) fn download(
    correlator: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    pair: usize,
) -> Result<[Vec<f32>; 2]> {
    let mut of = |images, size @ [width, height, depth]: Size| {
        check_cancelled()?;
        let (pixels, stored) = correlator.pixels(images, pair)?;
        let row = |row: usize| &pixels[(row / height * stored[1] + row % height) * stored[0]..][..width];
        if stored == size {
            return Ok(pixels);
        }
        let mut own = Vec::with_capacity(volume(size));
        until_cancelled(0..height * depth).for_each(|number| own.extend_from_slice(row(number)));
        check_cancelled().map(|()| own)
    };
    Ok([of(pairs.reference, pairs.geometry.reference)?, of(pairs.moving, pairs.geometry.moving)?])
}

pub(super) fn upload(
    correlator: &mut dyn Correlator,
    pixels: Vec<[Vec<f32>; 2]>,
    sizes: [Size; 2],
) -> Result<[Images<'static>; 2]> {
    let mut keep = |side: usize| {
        correlator.keep(&Frames(
            pixels.iter().map(|images| as_source(&images[side], sizes[side])).collect(),
            SampleType::F32,
        ))
    };
    Ok([keep(0)?, keep(1)?])
}

pub(super) fn as_source(pixels: &[f32], size: Size) -> Buffer<&[u8]> {
    Buffer { shape: Shape::of(size), sample_type: SampleType::F32, bytes: bytemuck::cast_slice(pixels) }
}
