//! Blending tiles that lie on the mosaic by any affine transform.
//!
//! The mosaic is made in blocks. What a block needs of a tile is corrected, resampled once, and blended in.

use std::ops::Range;

use bytemuck::cast_slice_mut;
use imagekit_core::engine::Resampling;
use imagekit_core::executor::until_cancelled;
use imagekit_core::{Cuboid, Real, Sample, SampleType, Xyz, chunks, vectorised, with_sample_type};
use rayon::prelude::*;
use rustfft::num_traits::Float;

use super::{Blend, Piece, Placed, Recipe};
use crate::resample::{self, reset, update};

/// The width and height of a block, whose buffers then stay in a core's cache.
const BLOCK: [usize; 2] = [512, 128];

/// One thread's memory.
#[derive(Default)]
struct Buffers<R> {
    corrected: Vec<R>,
    resampled: Vec<R>,
    /// The block so far: the fill where there is no tile, and NaN where none is valid.
    blended: Vec<R>,
    /// The sum of the valid tiles' weights.
    weights: Vec<R>,
    without_padding: Vec<R>,
}

impl Recipe<'_> {
    /// As [`fuse`](Self::fuse), for pieces that may be turned and scaled. Samples of 64 bits are rounded to `f64`.
    pub fn fuse_turned(self, sample_type: SampleType, pieces: &[Piece<'_>], region: Cuboid, out: &mut [u8]) {
        with_sample_type!(sample_type, P => self.fuse_turned_as::<P>(pieces, region, cast_slice_mut(out)));
    }

    fn fuse_turned_as<P: Sample>(self, pieces: &[Piece<'_>], region: Cuboid, out: &mut [P]) {
        let [width, height, _] = region.size;
        let bands = out.chunks_mut(width * height).zip(region.along(2)).flat_map(|(plane, z)| {
            plane
                .chunks_mut(BLOCK[1] * width)
                .zip(chunks(region.along(1), BLOCK[1]))
                .map(move |band| (band, z))
        });
        let is_float = P::SAMPLE_TYPE.range().is_none();
        let invalid = P::Real::nearest(self.fill.unwrap_or(if is_float { f64::NAN } else { self.zero }));
        Vec::from_iter(bands).into_par_iter().for_each_init(Buffers::default, |buffers, ((out, rows), z)| {
            for columns in until_cancelled(chunks(region.along(0), BLOCK[0])) {
                let block =
                    Cuboid { origin: [columns.start, rows.start, z], size: [columns.len(), rows.len(), 1] };
                self.fuse_block::<P>(pieces, block, buffers);
                for (out, row) in out.chunks_mut(width).zip(buffers.blended.chunks(columns.len())) {
                    update(&mut out[columns.start - region.origin[0]..], row, move |_, value| {
                        P::from_real(if value.is_nan() { invalid } else { value })
                    });
                }
            }
        });
    }

    fn fuse_block<P: Sample>(self, pieces: &[Piece<'_>], block: Cuboid, buffers: &mut Buffers<P::Real>) {
        let parts = Vec::from_iter(
            pieces.iter().filter_map(|piece| Some((piece, piece.tile.cover.intersection(block)?))),
        );
        let blend = |skips_padding: bool, buffers: &mut Buffers<P::Real>| {
            reset(&mut buffers.blended, block.voxels(), Sample::nearest(self.fill.unwrap_or(self.zero)));
            reset(&mut buffers.weights, block.voxels(), Sample::nearest(0.0));
            for &(piece, part) in &parts {
                self.resample::<P>(piece, part, skips_padding, buffers);
                self.blend.add_part(piece.tile, part, block, buffers);
            }
        };
        blend(true, buffers);
        // What was taken for padding may be a flat part of the specimen, so it shows where there is nothing better.
        if parts.iter().any(|(piece, _)| !piece.unpadded.is_empty())
            && buffers.blended.iter().any(|value| value.is_nan())
        {
            std::mem::swap(&mut buffers.blended, &mut buffers.without_padding);
            blend(false, buffers);
            let empty = P::Real::nearest(if self.fill.is_some() { self.zero } else { f64::NAN });
            update(&mut buffers.blended, &buffers.without_padding, |padded, value| {
                if value.is_nan() && padded != empty { padded } else { value }
            });
        }
    }

    /// Resamples a corrected tile onto a box of the mosaic.
    fn resample<P: Sample>(
        self,
        piece: &Piece<'_>,
        part: Cuboid,
        skips_padding: bool,
        buffers: &mut Buffers<P::Real>,
    ) {
        let (Buffers { corrected, resampled, .. }, Placed { size, how, .. }) = (buffers, piece.tile);
        let needed = how.needed(*size, part);
        let needed = needed.intersection(piece.held).unwrap_or(piece.held);
        reset(corrected, needed.voxels(), Sample::nearest(0.0));
        let rows = needed.along(2).flat_map(|z| needed.along(1).map(move |y| [y, z]));
        for (row, sums) in rows.zip(corrected.chunks_mut(needed.size[0])) {
            self.add_row::<P>(piece, (row, needed.along(0)), skips_padding, Sample::nearest(1.0), sums);
        }
        resampled.resize(part.voxels(), Sample::nearest(0.0));
        let how = Resampling { fill: f64::NAN, ..how.between(needed, part) };
        resample::image((corrected, needed.size), &how, (resampled, part.size));
    }
}

impl Blend {
    /// Blends in the part of a block that a tile was resampled onto.
    fn add_part<R: Real>(self, tile: &Placed, part: Cuboid, block: Cuboid, buffers: &mut Buffers<R>) {
        let (Buffers { resampled, blended, weights, .. }, z) = (buffers, block.origin[2]);
        let step = Xyz::from_array(tile.how.transform.rows().map(|row| R::nearest(row[0])));
        let sides = Xyz::of(tile.size).map(R::nearest);
        for (y, values) in part.along(1).zip(resampled.chunks(part.size[0])) {
            let Range { start, end } = tile.how.inside(tile.size, part.along(0), y, z);
            let values = &values[start - part.origin[0]..end - part.origin[0]];
            let first = (y - block.origin[1]) * block.size[0] + start - block.origin[0];
            let (blended, weights) = (&mut blended[first..], &mut weights[first..]);
            match self {
                Self::Overlay => mix(values, blended, weights, |_| R::one(), |_, value, _| value),
                Self::Maximum => mix(
                    values,
                    blended,
                    weights,
                    |_| R::one(),
                    |most, value, _| if value > most { value } else { most },
                ),
                Self::Average => mix(values, blended, weights, |_| R::one(), mean),
                Self::Feathered => {
                    let [Xyz { x, y, z }, step] = [tile.how.locate([start, y, z]).map(R::nearest), step];
                    let inward =
                        |at: R, side: R| if at + R::one() < side - at { at + R::one() } else { side - at };
                    let weight = move |n: R| {
                        inward(x + n * step.x, sides.x)
                            * inward(y + n * step.y, sides.y)
                            * inward(z + n * step.z, sides.z)
                    };
                    mix(values, blended, weights, weight, mean);
                }
            }
        }
    }
}

/// A mean with one more value, which has this fraction of the weight.
#[inline(always)]
fn mean<R: Real>(mean: R, value: R, fraction: R) -> R {
    mean * (R::one() - fraction) + value * fraction
}

/// Takes each value that is a number: as it is if it is the first, and else by `join`.
fn mix<R: Real>(
    values: &[R],
    blended: &mut [R],
    weights: &mut [R],
    weight: impl Fn(R) -> R,
    join: impl Fn(R, R, R) -> R,
) {
    vectorised(
        #[inline(always)]
        move || {
            let len = values.len();
            let (blended, weights) = (&mut blended[..len], &mut weights[..len]);
            for n in 0..len {
                let (value, before, own) = (values[n], weights[n], weight(R::nearest(f64::from(n as i32))));
                let joined =
                    if value.is_nan() { blended[n] } else { join(blended[n], value, own / (before + own)) };
                blended[n] = if before == R::zero() { value } else { joined };
                weights[n] = if value.is_nan() { before } else { before + own };
            }
        },
    );
}
