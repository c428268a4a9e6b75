//! Linear resampling of the small images that a search works on.

use imagekit_core::{Size, Transform, Xyz, vectorised};

use crate::correlate::rows;

pub(super) fn warp(
    (image, size): (&[f32], Size),
    transform: &Transform,
    (out, out_size): (&mut [f32], Size),
) {
    if size == out_size && *transform == Transform::IDENTITY {
        return out.copy_from_slice(image);
    }
    let (step, last) = (transform.rows().map(|row| row[0] as f32), size.map(|side| (side - 1) as f32));
    let strides = [1, size[0], size[0] * size[1]];
    rows::for_each(out, out_size[0], |number, out| {
        let start = transform.apply(Xyz::of([0, number % out_size[1], number / out_size[1]]));
        let start = start.to_array().map(|along| along as f32);
        vectorised(
            #[inline(always)]
            move || {
                for (x, out) in (0_i32..).zip(out) {
                    let (mut first, mut next, mut fractions, mut is_inside) = (0, [0; 3], [0.0; 3], true);
                    for axis in 0..if size[2] == 1 { 2 } else { 3 } {
                        let at = start[axis] + step[axis] * x as f32;
                        is_inside &= at >= -0.5 && at < last[axis] + 0.5;
                        let at = at.max(0.0).min(last[axis]);
                        let whole = at as i32;
                        (first, fractions[axis]) =
                            (first + whole as usize * strides[axis], at - whole as f32);
                        next[axis] = if fractions[axis] > 0.0 { strides[axis] } else { 0 };
                    }
                    let between = |a: f32, b: f32, axis: usize| a + fractions[axis] * (b - a);
                    let row = |at: usize| between(image[at], image[at + next[0]], 0);
                    let plane = |at: usize| between(row(at), row(at + next[1]), 1);
                    *out = match (is_inside, next[2]) {
                        (false, _) => f32::NAN,
                        (true, 0) => plane(first),
                        (true, next) => between(plane(first), plane(first + next), 2),
                    };
                }
            },
        );
    });
}
