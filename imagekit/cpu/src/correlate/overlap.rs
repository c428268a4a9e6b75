//! Sums over the overlap of two images.

use super::images::Images;
use super::rows::dot;
use super::window::Weights;
use super::{Real, vectorised};
use imagekit_core::engine::{Overlap, OverlapSums};

/// Rows that are summed in the working precision. More would make a flat overlap seem to vary.
const BAND: usize = 16;

pub(super) fn sums<T: Real>(a: &Images<'_>, b: &Images<'_>, overlap: &Overlap, taper: f64) -> OverlapSums {
    if overlap.size.contains(&0) {
        // No pixel is read, wherever the box is.
        return OverlapSums::default();
    }
    let end = [0, 1, 2].map(|axis| (overlap.start[axis] + overlap.size[axis]) as f64);
    let weights = Weights::<T>::new(overlap.start.map(|start| start as f64), end, taper);
    let along_x = &weights.along[0];
    let chunks = weights.map_rows(|rows| {
        let zeros = || vec![T::zero(); along_x.len()];
        let (mut in_a, mut in_b, mut columns) = (zeros(), zeros(), [(); 7].map(|()| zeros()));
        let (mut rows, mut sums) = (rows.peekable(), [0.0; 7]);
        while rows.peek().is_some() {
            for (first, across) in rows.by_ref().take(BAND) {
                let moved = [0, 1, 2].map(|axis| first[axis].wrapping_add_signed(overlap.shift[axis]));
                a.read_or(T::nan(), overlap.images[0], first, &mut in_a);
                b.read_or(T::nan(), overlap.images[1], moved, &mut in_b);
                add_row(&mut columns, &in_a, &in_b, T::nearest(across));
            }
            for (sum, columns) in sums.iter_mut().zip(&mut columns) {
                *sum += dot(columns, along_x);
                columns.fill(T::zero());
            }
        }
        sums
    });
    bytemuck::cast::<[f64; 7], _>(std::array::from_fn(|term| chunks.iter().map(|chunk| chunk[term]).sum()))
}

/// Adds a row's terms of [`OverlapSums`], times `weight`, to the sums down each column.
fn add_row<T: Real>(columns: &mut [Vec<T>; 7], in_a: &[T], in_b: &[T], weight: T) {
    /// Slices that are arguments are known not to overlap, which lets the loop be vectorised.
    #[inline(always)]
    fn add<T: Real>(first: &mut [T], second: &mut [T], [a, b]: [&[T]; 2], terms: impl Fn(T, T) -> [T; 2]) {
        for ((first, second), (&a, &b)) in first.iter_mut().zip(second).zip(a.iter().zip(b)) {
            let [one, two] = terms(a, b).map(|term| if (a + b).is_nan() { T::zero() } else { term });
            (*first, *second) = (*first + one, *second + two);
        }
    }
    let [ones, a, b, aa, bb, ab, aabb] = columns;
    vectorised(
        #[inline(always)]
        move || {
            for (sum, (&a, &b)) in ones.iter_mut().zip(in_a.iter().zip(in_b)) {
                *sum += if (a + b).is_nan() { T::zero() } else { weight };
            }
            add(a, aa, [in_a, in_b], |a, _| [weight * a, weight * a * a]);
            add(b, bb, [in_a, in_b], |_, b| [weight * b, weight * b * b]);
            add(ab, aabb, [in_a, in_b], |a, b| [weight * a * b, weight * a * b * (a * b)]);
        },
    );
}
