//! Blending resampled tiles into rows of a mosaic, in loops that compile to vector instructions.

mod turned;

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use imagekit_core::engine::Resampling;
use imagekit_core::executor::is_cancelled;
use imagekit_core::ndarray::{Array2, ArrayView3, Axis};
use imagekit_core::{Cuboid, Real, Sample, SampleType, Size, vectorised, with_sample_type};
use rayon::prelude::*;
use rustfft::num_traits::Float;
use serde::{Deserialize, Serialize};

use crate::resample::{RowSampler, reset, update};

/// About how many pixels a thread takes at once: enough to make cutting the rows negligible.
const CHUNK: usize = 1 << 18;

/// What a mosaic shows where tiles overlap. Each passes over a tile that is NaN, masked or mere padding there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Blend {
    /// The last tile of the scan.
    Overlay,
    /// The mean.
    Average,
    /// The brightest tile.
    Maximum,
    /// A mean in which each tile fades towards its edges: its weight is the product, over the axes, of the
    /// distance to the nearest pixel outside it.
    #[default]
    Feathered,
}

/// A flat-field correction: `(pixel − dark) × gain`, both as `[y, x]` in standard layout.
#[derive(Debug, Serialize, Deserialize)]
pub struct FlatField {
    /// What is stored where there is no light.
    pub dark: Array2<f32>,
    /// What evens the light out.
    pub gain: Array2<f32>,
}

/// A tile on a mosaic's grid.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Placed {
    /// The pixels of the mosaic that it covers, which are as many as it has. If it is turned, a box around them.
    pub cover: Cuboid,
    /// Its own size.
    pub size: Size,
    /// From the mosaic to the tile.
    pub how: Resampling,
}

/// The packed pixels of a box of a tile.
#[derive(Debug)]
pub struct Piece<'a> {
    /// The tile.
    pub tile: &'a Placed,
    /// The box, which holds all that the region is made from.
    pub held: Cuboid,
    /// Its pixels.
    pub pixels: &'a [u8],
    /// For each plane of the box that has padding, and each row of the tile, the columns that are none. Or empty.
    pub unpadded: Vec<Option<Vec<Range<usize>>>>,
}

/// How one channel is fused.
#[derive(Clone, Copy, Debug)]
pub struct Recipe<'a> {
    /// What overlaps show.
    pub blend: Blend,
    /// The correction of each tile.
    pub flat_field: Option<&'a FlatField>,
    /// The sample that stands for 0.
    pub zero: f64,
    /// The sample for where no tile is valid. Without one, that is `zero`, but padding and NaN show as they are.
    pub fill: Option<f64>,
    /// Which pixels of a tile are valid, as `[z, y, x]` in standard layout. One slice serves for all.
    pub mask: Option<ArrayView3<'a, bool>>,
}

/// Neighbouring pixels of a row that the same pieces cover.
struct Span<'a> {
    columns: Range<usize>,
    pieces: Vec<&'a Piece<'a>>,
}

/// One thread's memory. Each line is as long as the span at hand.
#[derive(Default)]
struct Lines<R> {
    sampler: RowSampler<R>,
    totals: Vec<R>,
    weights: Vec<R>,
    blended: Vec<R>,
}

impl Piece<'_> {
    /// Some pixels of a row, by their place in the tile.
    fn row<P: Sample>(&self, columns: Range<usize>, y: usize, z: usize) -> &[P] {
        let Cuboid { origin: [left, top, front], size: [width, height, _] } = self.held;
        &cast_slice(self.pixels)[((z - front) * height + y - top) * width + columns.start - left..]
            [..columns.len()]
    }

    /// The tile's own pixel at one of the mosaic's.
    fn in_tile(&self, pixel: Size) -> Size {
        Cuboid { origin: pixel, size: [1; 3] }.within(self.tile.cover).origin
    }
}

impl Recipe<'_> {
    /// Fills `out`, which is packed, with a region. Each piece overlaps it, and is only shifted.
    pub fn fuse(self, sample_type: SampleType, pieces: &[Piece<'_>], region: Cuboid, out: &mut [u8]) {
        with_sample_type!(sample_type, P => self.fuse_as::<P>(pieces, region, cast_slice_mut(out)));
    }

    fn fuse_as<P: Sample>(self, pieces: &[Piece<'_>], region: Cuboid, out: &mut [P]) {
        let [width, height, _] = region.size;
        let rows = CHUNK.div_ceil(width);
        out.par_chunks_mut(rows * width).enumerate().for_each_init(Lines::default, |lines, (chunk, out)| {
            let (mut spans, mut rows_alike) = (Vec::new(), 0);
            for (row, out) in (chunk * rows..).zip(out.chunks_mut(width)).take_while(|_| !is_cancelled()) {
                let [y, z] = [region.origin[1] + row % height, region.origin[2] + row / height];
                if rows_alike == 0 {
                    (spans, rows_alike) = cut_row(pieces, region, y, z);
                }
                rows_alike -= 1;
                for span in &spans {
                    let out = &mut out[span.columns.start - region.origin[0]..][..span.columns.len()];
                    self.fuse_span(span, y, z, lines, out);
                }
            }
        });
    }

    fn fuse_span<P: Sample>(
        self,
        span: &Span<'_>,
        y: usize,
        z: usize,
        lines: &mut Lines<P::Real>,
        out: &mut [P],
    ) {
        let (fill, len) = (self.fill.unwrap_or(self.zero), out.len());
        let unchanged = |piece| self.unchanged::<P>(piece, [span.columns.start, y, z], len);
        let has_padding = span.pieces.iter().any(|piece| !piece.unpadded.is_empty());
        let fills = self.fill.is_some() || self.mask.is_some();
        match span.pieces[..] {
            [] => return out.fill(P::nearest(fill)),
            [alone] if !fills => {
                return match unchanged(alone) {
                    Some(pixels) => out.copy_from_slice(pixels),
                    None => update(
                        out,
                        self.sample::<P>(alone, (span.columns.clone(), y, z), false, &mut lines.sampler),
                        |_, value| P::from_real(value),
                    ),
                };
            }
            _ => self.blend::<P>(span, [y, z], true, lines),
        }
        // What was taken for padding may be a flat part of the specimen, so it shows where there is nothing better.
        if has_padding && lines.totals.iter().any(|value| value.is_nan()) {
            std::mem::swap(&mut lines.totals, &mut lines.blended);
            self.blend::<P>(span, [y, z], false, lines);
            let empty = P::Real::nearest(if self.fill.is_some() { self.zero } else { f64::NAN });
            update(&mut lines.totals, &lines.blended, |padded, value| {
                if value.is_nan() && padded != empty { padded } else { value }
            });
        }
        let is_float = matches!(P::SAMPLE_TYPE, SampleType::F32 | SampleType::F64);
        let fill = P::Real::nearest(if is_float && self.fill.is_none() { f64::NAN } else { fill });
        update(out, &lines.totals, move |_, value| P::from_real(if value.is_nan() { fill } else { value }));
        if size_of::<P>() == 8
            && !has_padding
            && self.mask.is_none()
            && let Some(rows) = span.pieces.iter().map(|piece| unchanged(piece)).collect::<Option<Vec<_>>>()
        {
            self.restore_exact(&rows, out);
        }
    }

    /// Blends a span into the lines' totals. They are NaN where no tile is valid.
    fn blend<P: Sample>(
        self,
        span: &Span<'_>,
        [y, z]: [usize; 2],
        skips_padding: bool,
        lines: &mut Lines<P::Real>,
    ) {
        let Lines { sampler, totals, weights, .. } = lines;
        // A tile that is alone keeps its values exactly.
        let recipe = if span.pieces.len() == 1 { Self { blend: Blend::Overlay, ..self } } else { self };
        let is_mean = matches!(recipe.blend, Blend::Average | Blend::Feathered);
        reset(totals, span.columns.len(), Sample::nearest(if is_mean { 0.0 } else { f64::NAN }));
        reset(weights, span.columns.len(), Sample::nearest(if is_mean { 0.0 } else { 1.0 }));
        for piece in &span.pieces {
            let place = (piece.in_tile([span.columns.start, y, z]), piece.tile.cover.size);
            recipe.add(
                self.sample::<P>(piece, (span.columns.clone(), y, z), skips_padding, sampler),
                place,
                totals,
                weights,
            );
        }
        update(totals, weights, |total, weight| total / weight);
    }

    /// `len` pixels of a tile from one of the mosaic's on, if they are neither corrected nor resampled.
    fn unchanged<'p, P: Sample>(self, piece: &'p Piece<'_>, start: Size, len: usize) -> Option<&'p [P]> {
        let [x, y, z] = piece.in_tile(start);
        (self.flat_field.is_none() && piece.tile.how.copies()).then(|| piece.row(x..x + len, y, z))
    }

    /// Samples of 64 bits are rounded by blending. This puts them back where the result is one of them.
    fn restore_exact<P: Sample>(self, rows: &[&[P]], out: &mut [P]) {
        for (x, out) in out.iter_mut().enumerate() {
            let mut numbers =
                rows.iter().map(|row| row[x]).filter(|value| value.partial_cmp(value).is_some());
            let exact = match self.blend {
                Blend::Overlay => numbers.next_back(),
                Blend::Maximum => numbers.reduce(|most, value| if value > most { value } else { most }),
                _ => numbers.next().filter(|&first| numbers.all(|value| value == first)),
            };
            *out = exact.unwrap_or(*out);
        }
    }

    /// Corrected and resampled pixels of a tile, for some columns of the mosaic's row `y`, `z`. Those that an
    /// invalid pixel has a part in are NaN.
    fn sample<'s, P: Sample>(
        self,
        piece: &Piece<'_>,
        row: (Range<usize>, usize, usize),
        skips_padding: bool,
        sampler: &'s mut RowSampler<P::Real>,
    ) -> &'s [P::Real] {
        sampler.sample(&piece.tile.how, piece.tile.size, row, |row, columns, weight, sums| {
            self.add_row::<P>(piece, (row, columns), skips_padding, weight, sums);
        })
    }

    /// Adds some corrected columns of a tile's row `[y, z]`, times a weight, to as many sums. Invalid pixels make them NaN.
    #[inline(always)]
    fn add_row<P: Sample>(
        self,
        piece: &Piece<'_>,
        ([y, z], columns): ([usize; 2], Range<usize>),
        skips_padding: bool,
        weight: P::Real,
        sums: &mut [P::Real],
    ) {
        let zero = P::Real::nearest(self.zero);
        let pixels = piece.row::<P>(columns.clone(), y, z);
        if let Some(Some(rows)) = piece.unpadded.get(z - piece.held.origin[2]).filter(|_| skips_padding) {
            let [start, end] =
                [rows[y].start, rows[y].end].map(|x| x.clamp(columns.start, columns.end) - columns.start);
            sums[..start].fill(Float::nan());
            sums[end..].fill(Float::nan());
        }
        if let Some(mask) = self.mask {
            let valid = &mask
                .index_axis_move(Axis(0), z.min(mask.dim().0 - 1))
                .index_axis_move(Axis(0), y)
                .to_slice()
                .expect("a row")[columns.clone()];
            update(sums, valid, |sum, is_valid| if is_valid { sum } else { Float::nan() });
        }
        let Some(FlatField { dark, gain }) = self.flat_field else {
            return update(sums, pixels, move |sum, pixel| sum + weight * pixel.to_real());
        };
        let [dark, gain] =
            [dark, gain].map(|image| &image.row(y).to_slice().expect("a row")[columns.clone()]);
        vectorised(
            #[inline(always)]
            move || {
                let real = |value: f32| P::Real::nearest(value.into());
                for (((sum, pixel), &dark), &gain) in sums.iter_mut().zip(pixels).zip(dark).zip(gain) {
                    *sum += weight * ((pixel.to_real() - real(dark)) * real(gain) + zero);
                }
            },
        );
    }

    /// Blends values, which start at `[x, y, z]` of a tile of `size`, into the totals and weights.
    fn add<R: Real>(
        self,
        values: &[R],
        ([x, y, z], size): (Size, Size),
        totals: &mut [R],
        weights: &mut [R],
    ) {
        let inward = |at: usize, side: usize| (at + 1).min(side - at) as f64;
        match self.blend {
            Blend::Overlay => update(totals, values, |last, value| if value.is_nan() { last } else { value }),
            Blend::Maximum => {
                update(
                    totals,
                    values,
                    |most, value| if (value > most) | most.is_nan() { value } else { most },
                )
            }
            Blend::Average => weigh(values, totals, weights, |_| R::one()),
            Blend::Feathered => {
                let (across, left, right) =
                    (R::nearest(inward(y, size[1]) * inward(z, size[2])), x as i32 + 1, (size[0] - x) as i32);
                weigh(values, totals, weights, move |n| {
                    across * R::nearest(left.wrapping_add(n).min(right.wrapping_sub(n)).into())
                });
            }
        }
    }
}

/// Cuts a row of a region wherever a piece begins or ends. Also says how many rows from it on are cut alike.
fn cut_row<'a>(pieces: &'a [Piece<'a>], region: Cuboid, y: usize, z: usize) -> (Vec<Span<'a>>, usize) {
    let in_plane = || pieces.iter().filter(|piece| piece.tile.cover.along(2).contains(&z));
    let ends = |piece: &Piece<'_>, axis| {
        let (along, within): (Range<usize>, _) = (piece.tile.cover.along(axis), region.along(axis));
        [along.start.max(within.start), along.end.min(within.end)]
    };
    let next_cut = in_plane().flat_map(|piece| ends(piece, 1)).filter(|&row| row > y).min();
    let in_row: Vec<_> = in_plane().filter(|piece| piece.tile.cover.along(1).contains(&y)).collect();

    let mut cuts: Vec<_> = in_row.iter().flat_map(|piece| ends(piece, 0)).collect();
    cuts.extend([region.along(0).start, region.along(0).end]);
    cuts.sort_unstable();
    cuts.dedup();
    let mut spans: Vec<_> =
        cuts.windows(2).map(|ends| Span { columns: ends[0]..ends[1], pieces: Vec::new() }).collect();
    for piece in in_row {
        let [first, end] = ends(piece, 0).map(|column| cuts.partition_point(|&cut| cut < column));
        spans[first..end].iter_mut().for_each(|span| span.pieces.push(piece));
    }
    (spans, next_cut.unwrap_or(region.along(1).end) - y)
}

/// Adds the values that are numbers to a weighted mean.
fn weigh<R: Real>(values: &[R], totals: &mut [R], weights: &mut [R], weight: impl Fn(i32) -> R) {
    vectorised(
        #[inline(always)]
        move || {
            let len = values.len();
            let (totals, weights) = (&mut totals[..len], &mut weights[..len]);
            for n in 0..len {
                let (value, weight) = (values[n], weight(n as i32));
                totals[n] += if value.is_nan() { R::zero() } else { weight * value };
                weights[n] += if value.is_nan() { R::zero() } else { weight };
            }
        },
    );
}
