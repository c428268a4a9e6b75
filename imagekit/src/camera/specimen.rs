use std::any::Any;

use imagekit_core::executor::{check_cancelled, until_cancelled};
use ndarray::{ArrayView2, ArrayViewMut2, Zip};
use rayon::prelude::*;

use super::{Fixed, beside, part, read_floats, ripple};
use crate::tasks::{self, Recipe};
use crate::{Mask, Region, Result, SampleType, Shape, Source, mask};

/// A source of one channel as `f32`, less what is fixed, with NaN wherever it is invalid.
pub(crate) struct Specimen<'a> {
    pub source: &'a dyn Source,
    pub mask: Option<&'a Mask>,
    pub fixed: Option<&'a Fixed>,
}

impl<'a> Specimen<'a> {
    pub fn masked(source: &'a dyn Source, mask: Option<&'a Mask>) -> Self {
        Self { source, mask, fixed: None }
    }

    /// Fails unless the mask suits the source.
    pub fn check(&self) -> Result<()> {
        self.mask.map_or(Ok(()), |mask| mask.check_fits(self.source.size()))
    }

    fn correct(&self, mut plane: ArrayViewMut2<'_, f32>, region: &Region, z: usize) {
        for (mask, (y, row)) in self.mask.iter().cycle().zip(region.y.clone().zip(plane.rows_mut())) {
            Zip::from(row)
                .and(&mask.row(y, z)[region.x.clone()])
                .for_each(|pixel, &is_valid| *pixel = if is_valid { *pixel } else { f32::NAN });
        }
        let Some(Fixed { overlays, pattern, has_ripple, .. }) = self.fixed else { return };
        if let Some(overlays) = overlays {
            plane.zip_mut_with(
                &part(overlays.view(), region.y.clone(), region.x.clone()),
                |pixel, &is_overlay| *pixel = if is_overlay { f32::NAN } else { *pixel },
            );
        }
        if *has_ripple {
            ripple::remove_between_gaps(plane.as_slice_mut().expect("in standard layout"), region.x.len());
        }
        if let Some(pattern) =
            pattern.as_ref().map(|pattern| part(pattern.view(), region.y.clone(), region.x.clone()))
        {
            subtract(plane, pattern);
        }
    }
}

/// Takes as much of a pattern out of a plane as it has.
pub(crate) fn subtract(mut plane: ArrayViewMut2<'_, f32>, pattern: ArrayView2<'_, f32>) {
    let strength = strength(plane.view(), pattern);
    for (mut row, pattern) in until_cancelled(plane.rows_mut()).zip(pattern.rows()) {
        row.scaled_add(-strength, &pattern);
    }
}

/// How much of a pattern a plane has, which changes with the lamp and the exposure: by least squares on their gradients.
fn strength(plane: ArrayView2<'_, f32>, pattern: ArrayView2<'_, f32>) -> f32 {
    let (mut product, mut square) = (0.0, 0.0);
    for [[a, b], [p, q]] in [[1, 0], [0, 1]].map(|step| [beside(plane, step), beside(pattern, step)]) {
        for y in until_cancelled(0..a.nrows()) {
            Zip::from(a.row(y)).and(b.row(y)).and(p.row(y)).and(q.row(y)).for_each(|a, b, p, q| {
                let (own, fixed) = (f64::from(a - b), f64::from(p - q));
                if own.is_finite() {
                    (product, square) = (product + own * fixed, square + fixed * fixed);
                }
            });
        }
    }
    (product / square).max(0.0) as f32
}

impl Source for Specimen<'_> {
    fn shape(&self) -> Shape {
        self.source.shape()
    }

    fn sample_type(&self) -> SampleType {
        SampleType::F32
    }

    fn chunk_shape(&self) -> Shape {
        self.source.chunk_shape()
    }

    fn read(&self, region: &Region, out: &mut [u8]) -> Result<()> {
        let size @ [width, height, _] = region.cuboid().size;
        let frames = out.chunks_mut(out.len() / region.t.len()).zip(region.t.clone());
        frames.par_bridge().try_for_each(|(out, t)| {
            let pixels = bytemuck::cast_slice_mut(out);
            read_floats(self.source, &Region { t: t..t + 1, ..region.clone() }, pixels)?;
            if self.fixed.is_some_and(|fixed| fixed.has_padding) {
                mask::blank_padding(pixels, size);
            }
            for (plane, z) in pixels.chunks_mut(width * height).zip(region.z.clone()) {
                self.correct(
                    ArrayViewMut2::from_shape((height, width), plane).expect("a whole plane"),
                    region,
                    z,
                );
            }
            check_cancelled()
        })
    }

    fn provide(&self, region: &Region, request: &mut dyn Any) -> Result<()> {
        tasks::answer(region, request, |packer| {
            let mask = self.mask.map(|mask| packer.share(mask)).transpose()?;
            let fixed = self.fixed.map(|fixed| packer.share(fixed)).transpose()?;
            Ok(packer.frames(self.source, region)?.map(|source| Recipe::Specimen { source, mask, fixed }))
        })
    }
}
