//! A small picture of a mosaic.

use std::collections::BTreeSet;
use std::ops::Range;

use imagekit_core::executor::{Bytes, check_cancelled};
use imagekit_core::{vectorised, with_sample_type};
use imagekit_cpu::blend::Placed;
use ndarray::{Array2, Array3, ArrayViewMut2, Axis, Zip};
use rayon::prelude::*;

use super::{Layer, Mosaic};
use crate::{Cuboid, Error, Region, Result, Sample, Shape, Source};

/// The most planes that are projected.
const PLANES: usize = 32;

/// The most pixels in a preview.
const MAX_PIXELS: usize = 1 << 28;

impl Mosaic<'_> {
    /// A picture of some channels, as `[c, y, x]`, in which a pixel is the mean of `step` × `step`. The channels'
    /// contrast is stretched together. A volume shows the brightest of up to 32 evenly spaced planes.
    ///
    /// # Errors
    /// If there is no such time point or channel, `step` is 0 or leaves over 2²⁸ pixels, or a tile cannot be
    /// read.
    pub fn preview(&self, time: usize, channels: Range<usize>, step: usize) -> Result<Array3<u8>> {
        channels.clone().try_for_each(|channel| self.check_has(time, channel))?;
        let [width, height] = [0, 1].map(|axis| self.size[axis].div_ceil(step.max(1)));
        if step == 0 || (width * height).saturating_mul(channels.len()) > MAX_PIXELS {
            let needed = "1 or more, and leave at most 2²⁸ pixels";
            return Err(Error::InvalidValue { what: "a preview's step", value: step as f64, needed });
        }
        let layers = Vec::from_iter(channels.clone().map(|channel| &self.round_of(channel).0.layer));
        let (mut picture, step) =
            (Array3::from_elem((channels.len(), height, width), f32::NAN), step.min(Self::MAX_SIDE));
        for (channel, projection) in channels.zip(picture.outer_iter_mut()) {
            self.project(time, channel, step, projection)?;
        }
        let coverage = coverage(&layers, [height, width], step);
        let [black, white] = contrast(&picture, &coverage);
        // A picture of one value is grey.
        let (black, range) = if white > black { (black, white - black) } else { (black / 2.0, black.abs()) };
        Ok(Zip::from(&picture).and_broadcast(&coverage).map_collect(|value, &covered| {
            if covered == Coverage::None { 0 } else { ((value - black) / range * 255.0).round() as u8 }
        }))
    }

    fn project(
        &self,
        time: usize,
        channel: usize,
        step: usize,
        mut projection: ArrayViewMut2<'_, f32>,
    ) -> Result<()> {
        let layer = &self.round_of(channel).0.layer;
        let planes: BTreeSet<_> = layer.covers().flat_map(|cover| cover.along(2)).collect();
        let (stride, mut pixels) = (planes.len().div_ceil(PLANES).max(1), Bytes::default());
        for z in planes.into_iter().skip(stride / 2).step_by(stride) {
            let mut bins = Array2::from_elem(projection.dim(), Bin::default());
            for cell in Shape::of([self.size[0], self.size[1], 1]).tiled(self.chunk_shape()) {
                let cell = Region { z: z..z + 1, ..cell }.cuboid();
                let in_bins = |cover: Cuboid| {
                    let along = |axis: usize| {
                        cover.origin[axis] / step * step..cover.along(axis).end.next_multiple_of(step)
                    };
                    Cuboid::from_fn(|axis| if axis < 2 { along(axis) } else { cover.along(axis) })
                        .intersection(cell)
                };
                let Some(part) = layer.covers().filter_map(in_bins).reduce(Cuboid::union) else {
                    continue;
                };
                self.read(
                    &Region::of(time, channel, part),
                    pixels.resize(part.voxels() * self.sample_type().bytes())?,
                )?;
                with_sample_type!(self.sample_type(), P => bin::<P>(bytemuck::cast_slice(&pixels), part, step, &mut bins));
                check_cancelled()?;
            }
            Zip::from(&mut projection)
                .and(&bins)
                .for_each(|top, bin| *top = top.max((bin.sum / bin.count) as f32));
        }
        Ok(())
    }
}

/// For each pixel of a picture, the most of it that a tile covers.
fn coverage(layers: &[&Layer<'_>], shape: [usize; 2], step: usize) -> Array2<Coverage> {
    let mut coverage = Array2::from_elem(shape, Coverage::None);
    let touched = |along: Range<usize>| along.start / step..along.end.div_ceil(step);
    let filled = |along: Range<usize>| along.start.div_ceil(step).min(along.end / step)..along.end / step;
    for cover in layers.iter().flat_map(|layer| layer.covers()) {
        coverage
            .slice_each_axis_mut(|of| touched(cover.along(1 - of.axis.index())).into())
            .fill(Coverage::Part);
    }
    for Placed { cover, size, how } in layers.iter().flat_map(|layer| &layer.tiles) {
        // A turned tile does not fill its box.
        let inside = |y: usize| match how.transform.as_shift() {
            Some(_) => cover.along(0),
            None => how.inside(*size, cover.along(0), y, cover.origin[2] + cover.size[2] / 2),
        };
        for row in filled(cover.along(1)) {
            let [top, bottom] = [row * step, (row + 1) * step - 1].map(inside);
            let columns = filled(top.start.max(bottom.start)..top.end.min(bottom.end));
            columns.for_each(|column| coverage[(row, column)] = Coverage::Whole);
        }
    }
    coverage
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Coverage {
    None,
    Part,
    Whole,
}

/// The values to show as black and as white, by the pixels that are covered best.
fn contrast(picture: &Array3<f32>, coverage: &Array2<Coverage>) -> [f32; 2] {
    let best = coverage.iter().max();
    let counted = picture.iter().zip(coverage.iter().cycle()).filter(|&(_, covered)| Some(covered) == best);
    crate::contrast::contrast(counted.map(|(&value, _)| value))
}

#[derive(Clone, Copy, Default)]
struct Bin {
    sum: f64,
    count: f64,
}

/// Adds the finite pixels of a region of one plane to their bins.
fn bin<P: Sample>(pixels: &[P], region: Cuboid, step: usize, bins: &mut Array2<Bin>) {
    let ([left, top, _], [width, _, _]) = (region.origin, region.size);
    bins.axis_iter_mut(Axis(0)).into_par_iter().enumerate().for_each(|(y, mut bins)| {
        let rows = (y * step).max(top)..((y + 1) * step).min(region.along(1).end);
        if rows.is_empty() {
            return;
        }
        let (mut sums, mut counts) = (vec![0.0_f32; width], vec![0.0_f32; width]);
        for row in pixels[(rows.start - top) * width..].chunks(width).take(rows.len()) {
            vectorised(
                #[inline(always)]
                || {
                    for ((sum, count), &pixel) in sums.iter_mut().zip(&mut counts).zip(row) {
                        let value = Into::<f64>::into(pixel.to_real()) as f32;
                        *sum += if value.is_finite() { value } else { 0.0 };
                        *count += f32::from(value.is_finite());
                    }
                },
            );
        }
        for (x, (sum, count)) in (left..).zip(sums.into_iter().zip(counts)) {
            let bin = &mut bins[x / step];
            (bin.sum, bin.count) = (bin.sum + f64::from(sum), bin.count + f64::from(count));
        }
    });
}
