//! Resampling, a row at a time. Under a shift a row's pixels all have the same weights, so they run in vector lanes.

use std::ops::Range;

use imagekit_core::engine::Resampling;
use imagekit_core::executor::is_cancelled;
use imagekit_core::{Real, Sample, Size, vectorised};
use rayon::prelude::*;

/// Fills `out` from `image`. Each is packed, and comes with its size.
pub(crate) fn image<P: Sample>(
    (image, size): (&[P], Size),
    how: &Resampling,
    (out, [width, height, _]): (&mut [P], Size),
) {
    let row = |y: usize, z: usize| &image[(z * size[1] + y) * size[0]..][..size[0]];
    let (fill, copies) = (P::nearest(how.fill), how.copies());
    out.par_chunks_mut(width).enumerate().for_each_init(RowSampler::default, |sampler, (number, out)| {
        let (y, z) = (number % height, number / height);
        let inside = if is_cancelled() { return } else { how.inside(size, 0..width, y, z) };
        out[..inside.start].fill(fill);
        out[inside.end..].fill(fill);
        if copies {
            for run in runs(how, inside) {
                let from = how.locate([run.start, y, z]).map(|along| (along + 0.5) as usize);
                let pixels = &row(from.y, from.z)[from.x.min(size[0] - run.len())..][..run.len()];
                out[run].copy_from_slice(pixels);
            }
        } else if how.transform.as_shift().is_none() {
            crate::affine::row((image, size), how, [inside.start, y, z], &mut out[inside]);
        } else if !inside.is_empty() {
            let values =
                sampler.sample(how, size, (inside.clone(), y, z), |[y, z], columns, weight, sums| {
                    update(sums, &row(y, z)[columns], move |sum, pixel| sum + weight * pixel.to_real());
                });
            update(&mut out[inside], values, |_, value| P::from_real(value));
        }
    });
}

/// Cuts a row's pixels into runs that have the same weights.
fn runs(how: &Resampling, columns: Range<usize>) -> impl Iterator<Item = Range<usize>> + use<> {
    imagekit_core::chunks(columns, if how.transform.as_shift().is_some() { usize::MAX } else { 1 })
}

/// One thread's memory for interpolating rows.
#[derive(Default)]
pub(crate) struct RowSampler<R> {
    /// Values that are interpolated along y and z, between copies of the image's edges.
    padded: Vec<R>,
    values: Vec<R>,
}

impl<R: Real> RowSampler<R> {
    /// Interpolates some columns of the output's row `y`, `z`, which lie inside an image of `size`. `add` adds some
    /// columns of the image's row `[y, z]`, times a weight, to as many sums.
    pub fn sample(
        &mut self,
        how: &Resampling,
        size: Size,
        (columns, y, z): (Range<usize>, usize, usize),
        mut add: impl FnMut([usize; 2], Range<usize>, R, &mut [R]),
    ) -> &[R] {
        let Self { padded, values } = self;
        let clamp = |tap: isize, axis: usize| tap.clamp(0, size[axis] as isize - 1) as usize;
        values.clear();
        for run in runs(how, columns.clone()) {
            let at = how.locate([run.start, y, z]);
            let taps =
                |axis: usize| how.interpolation.taps(at[axis]).map(|(tap, weight)| (tap, R::nearest(weight)));
            let (first, last) = taps(0).fold((isize::MAX, 0), |(first, _), (tap, _)| (first.min(tap), tap));
            let read = clamp(first, 0)..clamp(last + run.len() as isize - 1, 0) + 1;
            let before = first.min(0).unsigned_abs().min(last.abs_diff(first));
            let inside = before..before + read.len();
            reset(padded, last.abs_diff(first) + run.len(), R::zero());
            for (z, along_z) in taps(2) {
                for (y, along_y) in taps(1) {
                    add(
                        [clamp(y, 1), clamp(z, 2)],
                        read.clone(),
                        along_z * along_y,
                        &mut padded[inside.clone()],
                    );
                }
            }
            let ends = [padded[inside.start], padded[inside.end - 1]];
            padded[..inside.start].fill(ends[0]);
            padded[inside.end..].fill(ends[1]);
            if first == last && run == columns {
                return padded;
            }
            values.resize(run.end - columns.start, R::zero());
            for (tap, weight) in taps(0) {
                let sums = &mut values[run.start - columns.start..];
                update(sums, &padded[tap.abs_diff(first)..], move |sum, value| sum + weight * value);
            }
        }
        values
    }
}

pub(crate) fn reset<R: Copy>(line: &mut Vec<R>, len: usize, value: R) {
    line.clear();
    line.resize(len, value);
}

/// `line[n] = step(line[n], other[n])`.
pub(crate) fn update<A: Copy, B: Copy>(line: &mut [A], other: &[B], step: impl Fn(A, B) -> A) {
    vectorised(
        #[inline(always)]
        move || {
            for (value, &other) in line.iter_mut().zip(other) {
                *value = step(*value, other);
            }
        },
    );
}
