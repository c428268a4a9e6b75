//! Arithmetic on whole planes. It goes a band of rows at a time, and skips the rest once the job is cancelled.

use std::ops::Range;

use imagekit_core::engine::{Backend, Resampling};
use imagekit_core::executor::until_cancelled;
use imagekit_cpu::Cpu;
use ndarray::{Array2, ArrayViewMut2, Axis, Zip};

use super::Plane;
use crate::{Interpolation, Result, Transform, View, ViewMut};

/// The rows between two looks at whether the job is cancelled.
const BAND: usize = 64;

/// Calls `change` with each band of a plane, and its rows.
pub(crate) fn in_bands(plane: &mut Plane, mut change: impl FnMut(ArrayViewMut2<'_, f32>, Range<usize>)) {
    for (band, start) in until_cancelled(plane.axis_chunks_iter_mut(Axis(0), BAND)).zip((0..).step_by(BAND)) {
        let rows = start..start + band.nrows();
        change(band, rows);
    }
}

/// A plane that `fill` makes from zeros.
pub(crate) fn by_bands(
    size: (usize, usize),
    fill: impl FnMut(ArrayViewMut2<'_, f32>, Range<usize>),
) -> Plane {
    let mut plane = Plane::zeros(size);
    in_bands(&mut plane, fill);
    plane
}

/// `f` of the pixels of two planes.
pub(crate) fn combined(a: &Plane, b: &Plane, f: impl Fn(f32, f32) -> f32) -> Plane {
    by_bands(a.dim(), |out, rows| {
        let [a, b] = [a, b].map(|plane| plane.slice_axis(Axis(0), rows.clone().into()));
        Zip::from(out).and(a).and(b).for_each(|out, &a, &b| *out = f(a, b));
    })
}

pub(crate) fn copied(plane: &Plane) -> Plane {
    combined(plane, plane, |pixel, _| pixel)
}

pub(crate) fn squared(plane: &Plane) -> Plane {
    combined(plane, plane, |a, b| a * b)
}

pub(crate) fn difference(a: &Plane, b: &Plane) -> Plane {
    combined(a, b, |a, b| a - b)
}

/// The plane's values where a `transform` takes each pixel, and NaN where that is outside.
pub(crate) fn resampled(plane: &Plane, transform: Transform) -> Result<Plane> {
    let how = Resampling { transform, interpolation: Interpolation::Cubic, fill: f64::NAN };
    let mut out = Plane::zeros(plane.dim());
    Cpu.resample(&View::new(plane), &how, &mut ViewMut::new(&mut out)).map(|()| out)
}

/// Replaces each pixel by `f` of it and of its like in another array.
pub(crate) fn update<T: Copy>(plane: &mut Plane, other: &Array2<T>, f: impl Fn(f32, T) -> f32) {
    in_bands(plane, |mut band, rows| {
        band.zip_mut_with(&other.slice_axis(Axis(0), rows.into()), |own, &other| *own = f(*own, other));
    });
}

/// The pixels, for a sum.
pub(crate) fn pixels(plane: &Plane) -> impl Iterator<Item = f32> {
    until_cancelled(plane.as_slice().expect("in standard layout").chunks(BAND * plane.ncols().max(1)))
        .flatten()
        .copied()
}

/// The mean of some planes, over those pixels that are numbers. Where none is, it is NaN.
pub(crate) fn mean_of<'a>(planes: impl Iterator<Item = &'a Plane>) -> Plane {
    let planes = Vec::from_iter(planes);
    by_bands(planes[0].dim(), |mut sum, rows| {
        let mut count = Plane::zeros(sum.dim());
        for band in planes.iter().map(|plane| plane.slice_axis(Axis(0), rows.clone().into())) {
            Zip::from(&mut sum).and(&mut count).and(band).for_each(|sum, count, &pixel| {
                (*sum, *count) =
                    if pixel.is_finite() { (*sum + pixel, *count + 1.0) } else { (*sum, *count) };
            });
        }
        sum /= &count;
    })
}
