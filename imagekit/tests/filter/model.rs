//! The filters, voxel by voxel and straight from their definitions, in double precision.

use imagekit::filter::Kind;
use imagekit::ndarray::{Array3, ArrayView3};

use crate::Case;

/// The offsets `[x, y, z]` that a filter reads, with their weights.
fn offsets(case: Case) -> Vec<([isize; 3], f64)> {
    let reach = |radius: f32| match case.kind {
        Kind::Gaussian => (4.0 * f64::from(radius)).round() as isize,
        _ if case.is_box => radius.floor() as isize,
        _ => radius.ceil() as isize,
    };
    let [x, y, z] = case.radii.map(reach);
    let all = (-z..=z).flat_map(|k| (-y..=y).flat_map(move |j| (-x..=x).map(move |i| [i, j, k])));
    let squared = |offset: [isize; 3]| -> f64 {
        let along = |(step, radius): (isize, f32)| match step {
            0 => 0.0,
            _ => (step * step) as f64 * (1.0 / f64::from(radius * radius)),
        };
        offset.into_iter().zip(case.radii).map(along).sum()
    };
    match case.kind {
        Kind::Gaussian => all.map(|offset| (offset, (-0.5 * squared(offset)).exp())).collect(),
        _ => {
            all.filter(|&offset| case.is_box || squared(offset) <= 1.0).map(|offset| (offset, 1.0)).collect()
        }
    }
}

fn statistic(kind: Kind, mut values: Vec<f64>) -> f64 {
    let n = values.len();
    let mean = values.iter().sum::<f64>() / n as f64;
    match kind {
        Kind::Minimum => values.into_iter().fold(f64::NAN, f64::min),
        Kind::Maximum => values.into_iter().fold(f64::NAN, f64::max),
        Kind::Mean => mean,
        Kind::Variance if n == 1 => 0.0,
        Kind::Variance => values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (n - 1) as f64,
        _ => {
            values.sort_by(|a, b| a.partial_cmp(b).unwrap_or(a.is_nan().cmp(&b.is_nan())));
            let [low, high] = [values[(n - 1) / 2], values[n / 2]];
            if n % 2 == 1 { low } else { (0.5 * (low as f32 + high as f32)).into() }
        }
    }
}

/// The result before it is rounded to its type.
pub fn exact(case: Case, stack: ArrayView3<'_, f64>) -> Array3<f64> {
    let of = |kind, stack: ArrayView3<'_, f64>| exact(Case { kind, ..case }, stack);
    match case.kind {
        Kind::Opening => return of(Kind::Maximum, of(Kind::Minimum, stack).view()),
        Kind::Closing => return of(Kind::Minimum, of(Kind::Maximum, stack).view()),
        Kind::TopHat => return &stack - &of(Kind::Opening, stack),
        Kind::DifferenceOfGaussians => {
            let wider = Case::new(Kind::Gaussian, case.radii.map(|sigma| 1.6 * sigma));
            return of(Kind::Gaussian, stack) - exact(wider, stack);
        }
        _ => {}
    }
    let (offsets, (depth, height, width)) = (offsets(case), stack.dim());
    Array3::from_shape_fn(stack.dim(), |(z, y, x)| {
        let places = offsets
            .iter()
            .map(|&([i, j, k], weight)| ([z as isize + k, y as isize + j, x as isize + i], weight));
        if case.kind != Kind::Gaussian {
            let values = places.filter_map(|(place, _)| stack.get(place.map(isize::cast_unsigned)));
            return statistic(case.kind, values.copied().collect());
        }
        let nearest = |at: isize, side: usize| at.clamp(0, side as isize - 1) as usize;
        let sum: f64 = places
            .map(|([z, y, x], weight)| {
                weight * stack[[nearest(z, depth), nearest(y, height), nearest(x, width)]]
            })
            .sum();
        sum / offsets.iter().map(|(_, weight)| weight).sum::<f64>()
    })
}

/// Panics unless `found` is the filtered `stack`: exactly for order statistics and the mean of integers, and
/// otherwise but for rounding.
#[track_caller]
pub fn assert_filtered(case: Case, stack: ArrayView3<'_, f64>, is_integer: bool, found: ArrayView3<'_, f64>) {
    assert_eq!(found.dim(), stack.dim());
    let top = stack.iter().filter(|value| value.is_finite()).fold(0.0, |top, value| value.abs().max(top));
    for ((place, &exact), &found) in exact(case, stack).indexed_iter().zip(&found) {
        let (expected, tolerance) = match (case.kind, is_integer) {
            (Kind::Variance, _) => (exact, 1e-6 * exact + 1e-12 * top * top),
            (Kind::Gaussian, true) => (exact, 0.5 + 3e-6 * top),
            (Kind::Gaussian, false) | (Kind::DifferenceOfGaussians, _) => (exact, 3e-6 * top),
            (Kind::Mean, false) => (exact, 1e-6 * top),
            (Kind::TopHat, false) => (f64::from(exact as f32), 0.0),
            (_, true) => ((exact + 0.5).floor(), 0.0),
            (_, false) => (exact, 0.0),
        };
        assert!(
            is_same(found, expected) || (expected.is_finite() && (found - expected).abs() <= tolerance),
            "{case:?} of {:?} at {place:?}: {found}, not {expected}",
            stack.dim()
        );
    }
}

pub fn is_same(a: f64, b: f64) -> bool {
    a == b || (a.is_nan() && b.is_nan())
}

#[test]
fn the_model_has_as_many_neighbours_as_a_ball_has_lattice_points() {
    let count = |radius| offsets(Case::new(Kind::Mean, [radius; 3])).len();
    assert_eq!([0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0].map(count), [1, 1, 7, 19, 33, 123, 257]);
}
