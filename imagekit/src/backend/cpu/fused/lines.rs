//! Complex transforms of sixteen lines at once, in place and unscaled.

use fearless_simd::prelude::*;
use num_complex::Complex;

use super::super::columns::{order, radix, roots};
use super::lanes::{Lanes, Point};

/// So many points stay in a core's first cache.
const CACHED: usize = 256;

/// Transforms of one length: forward by decimation in frequency, and back by decimation in time.
pub(super) struct Lines {
    roots: Vec<Complex<f32>>,
    /// Where each bin lies in between.
    places: Vec<usize>,
}

impl Lines {
    pub fn new(len: usize) -> Self {
        let mut places = vec![0; len];
        order(len).into_iter().enumerate().for_each(|(place, bin)| places[bin] = place);
        Self { roots: roots(len), places }
    }

    /// Where a bin lies, and where that of the opposite frequency.
    #[inline(always)]
    pub fn places(&self, bin: usize) -> [usize; 2] {
        [self.places[bin], self.places[if bin == 0 { 0 } else { self.places.len() - bin }]]
    }

    /// Transforms each run of `len` points. That is a whole line, or a part that the outer stages leave.
    pub fn transform<S: Simd, const INVERSE: bool>(&self, simd: S, points: &mut [Point], len: usize) {
        if len == 1 {
            return;
        }
        let radix = radix(len);
        let stage = match radix {
            2 => Self::stage::<S, INVERSE, 2>,
            3 => Self::stage::<S, INVERSE, 3>,
            4 => Self::stage::<S, INVERSE, 4>,
            5 => Self::stage::<S, INVERSE, 5>,
            _ => Self::stage::<S, INVERSE, 7>,
        };
        for points in points.chunks_mut(len * (CACHED / len).max(1)) {
            if !INVERSE {
                stage(self, simd, points, len);
            }
            self.transform::<S, INVERSE>(simd, points, len / radix);
            if INVERSE {
                stage(self, simd, points, len);
            }
        }
    }

    /// The inverse is the forward transform with the real and imaginary parts swapped.
    fn stage<S: Simd, const INVERSE: bool, const R: usize>(&self, simd: S, points: &mut [Point], len: usize) {
        let (part, step) = (len / R, self.roots.len() / len);
        let of_radix: [_; R] = std::array::from_fn(|k| self.roots[k * (self.roots.len() / R)]);
        simd.vectorize(
            #[inline(always)]
            move || {
                for run in points.chunks_exact_mut(len) {
                    combine::<S, INVERSE, R>(simd, run, part, &of_radix, None);
                }
                for at in 1..part {
                    let turns = std::array::from_fn(|k| self.roots[k * at * step]);
                    for run in points.chunks_exact_mut(len) {
                        combine::<S, INVERSE, R>(simd, &mut run[at..], part, &of_radix, Some(&turns));
                    }
                }
            },
        );
    }
}

/// Transforms across the first `R` points that are `stride` apart.
#[inline(always)]
fn combine<S: Simd, const INVERSE: bool, const R: usize>(
    simd: S,
    points: &mut [Point],
    stride: usize,
    roots: &[Complex<f32>; R],
    turns: Option<&[Complex<f32>; R]>,
) {
    let mut bins = [points[0].load::<S, INVERSE>(simd); R];
    for k in 1..R {
        let bin = points[k * stride].load::<S, INVERSE>(simd);
        bins[k] = if let (true, Some(turns)) = (INVERSE, turns) { bin * turns[k] } else { bin };
    }
    let bins = butterfly(bins, roots);
    points[0].store::<S, INVERSE>(bins[0]);
    for k in 1..R {
        let bin = if let (false, Some(turns)) = (INVERSE, turns) { bins[k] * turns[k] } else { bins[k] };
        points[k * stride].store::<S, INVERSE>(bin);
    }
}

/// The transform of 2, 4 or an odd number of points.
#[inline(always)]
fn butterfly<S: Simd, const R: usize>(x: [Lanes<S>; R], roots: &[Complex<f32>; R]) -> [Lanes<S>; R] {
    let mut y = x;
    match (&x[..], &mut y[..]) {
        (&[a, b], [y0, y1]) => (*y0, *y1) = (a + b, a - b),
        (&[a, b, c, d], [y0, y1, y2, y3]) => {
            (*y0, *y2) = ((a + c) + (b + d), (a + c) - (b + d));
            (*y3, *y1) = (a - c).plus_minus_i(b - d);
        }
        (_, y) => {
            for k in 1..R / 2 + 1 {
                let first = x[1] - x[R - 1];
                let mut odd = Lanes { re: first.re * roots[k].im, im: first.im * roots[k].im };
                let mut even = x[0].plus_scaled(x[1] + x[R - 1], roots[k].re);
                for j in 2..R / 2 + 1 {
                    even = even.plus_scaled(x[j] + x[R - j], roots[j * k % R].re);
                    odd = odd.plus_scaled(x[j] - x[R - j], roots[j * k % R].im);
                }
                y[0] = y[0] + (x[k] + x[R - k]);
                (y[k], y[R - k]) = even.plus_minus_i(odd);
            }
        }
    }
    y
}
