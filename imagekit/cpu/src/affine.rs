//! Interpolating a row under a transform that gives each pixel weights of its own.

use std::array::from_fn;

use imagekit_core::engine::{Interpolation, Resampling};
use imagekit_core::{Real, Sample, Size, Xyz, vectorised};

/// So many pixels are located at once, in vector lanes.
const RUN: usize = 32;

/// Fills `out` with the pixels from `start` rightwards, which lie inside the image.
pub(crate) fn row<P: Sample>(image: (&[P], Size), how: &Resampling, start: Size, out: &mut [P]) {
    let is_in_slices = how.transform.rows()[2].iter().all(|entry| entry.fract() == 0.0);
    let own = match (how.interpolation, is_in_slices) {
        (Interpolation::Cubic, true) => with_taps::<P, 4, 2>,
        (Interpolation::Cubic, false) => with_taps::<P, 4, 3>,
        (_, true) => with_taps::<P, 2, 2>,
        (_, false) => with_taps::<P, 2, 3>,
    };
    own(image, how, start, out);
}

/// `AXES` is 2 if every position lies exactly in a slice.
fn with_taps<P: Sample, const TAPS: usize, const AXES: usize>(
    (image, size): (&[P], Size),
    how: &Resampling,
    [x, y, z]: Size,
    out: &mut [P],
) {
    let (step, strides) = (how.transform.rows().map(|row| row[0]), [1, size[0], size[0] * size[1]]);
    let (mut firsts, mut weights) = ([0.0; RUN], [[[P::Real::default(); RUN]; TAPS]; AXES]);
    for (x, out) in (x..).step_by(RUN).zip(out.chunks_mut(RUN)) {
        let start = how.locate([x, y, z]).to_array();
        vectorised(
            #[inline(always)]
            || {
                // Each pixel's first tap, or a negative number unless all its taps lie in the image.
                firsts.fill(0.0);
                for axis in 0..3 {
                    let taps = if axis < AXES { TAPS } else { 1 };
                    let (before, last) = (((taps - 1) / 2) as f64, size[axis] as f64 - taps as f64);
                    for (lane, sum) in firsts.iter_mut().enumerate() {
                        let at = start[axis] + step[axis] * f64::from(lane as i32);
                        let first = at.floor() - before;
                        *sum += if (first >= 0.0) & (first <= last) {
                            first * strides[axis] as f64
                        } else {
                            f64::MIN
                        };
                        if axis < AXES {
                            let own = weights_at::<P::Real, TAPS>(at - at.floor());
                            (0..TAPS).for_each(|tap| weights[axis][tap][lane] = own[tap]);
                        }
                    }
                }
                for (lane, out) in out.iter_mut().enumerate().take(RUN) {
                    let quick = (firsts[lane] >= 0.0).then(|| {
                        let mut columns = [P::Real::default(); TAPS];
                        for slice in 0..if AXES == 2 { 1 } else { TAPS } {
                            for row in 0..TAPS {
                                let mut weight = weights[1][row][lane];
                                if AXES == 3 {
                                    weight *= weights[AXES - 1][slice][lane];
                                }
                                let pixels = &image
                                    [firsts[lane] as usize + slice * strides[2] + row * strides[1]..][..TAPS];
                                (0..TAPS).for_each(|tap| columns[tap] += weight * pixels[tap].to_real());
                            }
                        }
                        (0..TAPS)
                            .fold(P::Real::default(), |sum, tap| sum + columns[tap] * weights[0][tap][lane])
                    });
                    // What is not finite must not spread through a weight of 0.
                    let stands = |value: &P::Real| {
                        Into::<f64>::into(*value).is_finite()
                            || weights.iter().flatten().all(|tap| tap[lane] != P::Real::default())
                    };
                    let exact = || at_edge((image, size), how.interpolation, how.locate([x + lane, y, z]));
                    *out = P::from_real(quick.filter(stands).unwrap_or_else(exact));
                }
            },
        );
    }
}

/// Those of [`Interpolation::taps`], at the fraction `t` past a pixel.
#[inline(always)]
fn weights_at<R: Real, const TAPS: usize>(t: f64) -> [R; TAPS] {
    let [t, u, one, half] = [t, 1.0 - t, 1.0, 0.5].map(R::nearest);
    let near = |t: R, u: R| u * (one + t - (one + half) * t * t);
    let cubic = [-half * t * u * u, near(t, u), near(u, t), -half * u * t * t];
    from_fn(|tap| if TAPS == 2 { [u, t][tap] } else { cubic[tap] })
}

/// The value at any position, with taps past the edge repeating it.
#[inline(never)]
fn at_edge<P: Sample>((image, size): (&[P], Size), interpolation: Interpolation, at: Xyz<f64>) -> P::Real {
    let blend = |axis: usize, read: &dyn Fn(usize) -> P::Real| {
        interpolation.taps(at[axis]).fold(P::Real::default(), |sum, (tap, weight)| {
            sum + P::Real::nearest(weight) * read(tap.clamp(0, size[axis] as isize - 1) as usize)
        })
    };
    blend(2, &|z| blend(1, &|y| blend(0, &|x| image[(z * size[1] + y) * size[0] + x].to_real())))
}
