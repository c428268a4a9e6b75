//! The sums of Lucas and Kanade's method, for eight pixels of a row at once.

use fearless_simd::prelude::*;
use fearless_simd::{Level as Instructions, dispatch, f32x4, f32x8, i32x8};
use imagekit_core::engine::{BlockSums, Placement, THIN};
use imagekit_core::executor::is_cancelled;
use imagekit_core::{Cuboid, Size, Xyz, volume};
use rayon::prelude::*;

use crate::correlate::images::Images;
use crate::correlate::rows::CHUNK;

const LANES: usize = 8;
const TERMS: usize = size_of::<BlockSums>() / size_of::<f64>();
/// The rows and columns of a symmetric matrix's entries, as they are stored.
const ENTRIES: [[usize; 2]; 6] = [[0, 0], [1, 1], [2, 2], [0, 1], [0, 2], [1, 2]];

type Image<'a> = (&'a [f32], Size);
/// A spline's value and its gradient.
type Point<S> = (f32x8<S>, [f32x8<S>; 3]);

pub(super) fn of(images: &[Images<'_>; 2], placement: &Placement) -> Vec<BlockSums> {
    let pair = [0, 1].map(|side| (images[side].image::<f32>(placement.images[side]), images[side].size));
    let (count, instructions) = (volume(placement.blocks), Instructions::new());
    let has_spline = pair.iter().all(|(_, size)| size[0] >= 4 && size[1] >= 4);
    let of_block = |number| match placement.block(number) {
        _ if !has_spline => BlockSums::default(),
        block if pair[0].1[2] == 1 => {
            dispatch!(instructions, simd => sum::<_, 2>(simd, pair, placement, block))
        }
        block => dispatch!(instructions, simd => sum::<_, 3>(simd, pair, placement, block)),
    };
    let per_chunk = (CHUNK / 4 * count / placement.region.voxels()).max(1);
    (0..count).into_par_iter().with_min_len(per_chunk).map(of_block).collect()
}

/// `AXES` is 2 for planes, and 3 for stacks.
#[inline(always)]
fn sum<S: Simd, const AXES: usize>(
    simd: S,
    [a, b]: [Image<'_>; 2],
    placement: &Placement,
    block: Cuboid,
) -> BlockSums {
    let inner = |axis: usize| match block.along(axis) {
        all if axis == 2 && a.1[2] < THIN => all,
        all => all.start.max(1)..all.end.min(a.1[axis] - 1),
    };
    // Positions count from a pixel near the block, so that single precision holds them.
    let corner = placement.transform.apply(Xyz::of(block.origin));
    let origin = corner.map(|along| along.floor().clamp(-1e9, 1e9)).to_array();
    let (rows, gain) = (placement.transform.rows(), placement.gain as f32);
    let matrix = rows.map(|row| row.map(|entry| entry as f32));
    let (zero, lanes) = (f32x8::splat(simd, 0.0), f32x8::from_fn(simd, |lane| lane as f32));
    let (mut totals, columns) = ([0.0; TERMS], inner(0));
    let per_batch = (CHUNK / 16 / block.size[0]).max(1);
    for z in inner(2) {
        for some_rows in imagekit_core::chunks(inner(1), per_batch) {
            if is_cancelled() {
                break;
            }
            let mut terms = [zero; TERMS];
            for y in some_rows {
                for x in columns.clone().step_by(LANES) {
                    let local = [x - block.origin[0], y - block.origin[1], z - block.origin[2]];
                    let place = [lanes + local[0] as f32, zero + local[1] as f32, zero + local[2] as f32];
                    let mut at = [zero; 3];
                    for axis in 0..AXES {
                        let [along_x, along_y, along_z, _] = matrix[axis];
                        let across = along_y * local[1] as f32 + along_z * local[2] as f32;
                        at[axis] = place[0] * along_x + (across + (corner[axis] - origin[axis]) as f32);
                    }
                    let Some((of_b, slopes)) = between_pixels::<S, AXES>(simd, b, origin, at) else {
                        continue;
                    };
                    let (of_a, own) = at_pixels::<S, AXES>(simd, a, [x, y, z]);
                    let (s, r) = ((of_b * gain + of_a) * 0.5, of_b * gain - of_a);
                    let is_valid = s.simd_eq(s) & lanes.simd_lt(zero + (columns.end - x) as f32);
                    let (mut m, mut d) = ([zero; 3], [zero; 3]);
                    for axis in 0..AXES {
                        let mut placed = zero;
                        for (slope, row) in slopes.iter().zip(&matrix).take(AXES) {
                            placed = slope.mul_add(gain * row[axis], placed);
                        }
                        m[axis] = is_valid.select((placed + own[axis]) * 0.5, zero);
                        d[axis] = is_valid.select((placed - own[axis]) * 0.5, zero);
                    }
                    let values = [
                        is_valid.select(zero + 1.0, zero),
                        is_valid.select(s, zero),
                        is_valid.select(r, zero),
                    ];
                    add::<S, AXES>(&mut terms, values, [m, d], place);
                }
            }
            for (total, term) in totals.iter_mut().zip(terms) {
                *total += f64::from(term.reduce_sum());
            }
        }
    }
    bytemuck::cast::<[f64; TERMS], _>(totals)
}

/// The terms are in the order of [`BlockSums`].
#[inline(always)]
fn add<S: Simd, const AXES: usize>(
    terms: &mut [f32x8<S>; TERMS],
    [one, s, r]: [f32x8<S>; 3],
    [m, d]: [[f32x8<S>; 3]; 2],
    place: [f32x8<S>; 3],
) {
    (terms[0], terms[1], terms[2]) = (terms[0] + one, terms[1] + s, terms[2] + r);
    (terms[3], terms[4], terms[5]) = (s.mul_add(s, terms[3]), r.mul_add(r, terms[4]), s.mul_add(r, terms[5]));
    let energy = m[0] * m[0] + m[1] * m[1] + m[2] * m[2];
    for axis in 0..AXES {
        terms[6 + axis] += m[axis];
        terms[9 + axis] = m[axis].mul_add(s, terms[9 + axis]);
        terms[12 + axis] = m[axis].mul_add(r, terms[12 + axis]);
        terms[15 + axis] = energy.mul_add(place[axis], terms[15 + axis]);
    }
    for (entry, &[row, column]) in ENTRIES.iter().enumerate() {
        if column < AXES {
            terms[18 + entry] = m[row].mul_add(m[column], terms[18 + entry]);
            terms[24 + entry] = d[row].mul_add(d[column], terms[24 + entry]);
        }
    }
}

/// The spline at eight pixels from `[x, y, z]`, the first of which has all its neighbours in the plane.
#[inline(always)]
fn at_pixels<S: Simd, const AXES: usize>(simd: S, (image, size): Image<'_>, [x, y, z]: Size) -> Point<S> {
    const WEIGHTS: [[f32; 2]; 3] = [[1.0 / 6.0, -0.5], [4.0 / 6.0, 0.0], [1.0 / 6.0, 0.5]];
    let zero = f32x8::splat(simd, 0.0);
    let (mut value, mut gradient) = (zero, [zero; 3]);
    for (slice, &[along_z, across_z]) in WEIGHTS.iter().enumerate().take(if AXES == 2 { 1 } else { 3 }) {
        let z = (z + slice).saturating_sub(1).min(size[2] - 1);
        let mut plane = [zero; 3];
        for (row, &[along_y, across_y]) in WEIGHTS.iter().enumerate() {
            let first = (z * size[1] + y + row - 1) * size[0] + x - 1;
            let mut spare = [0.0; LANES + 2];
            let run = image.get(first..first + LANES + 2).unwrap_or_else(|| {
                spare[..image.len() - first].copy_from_slice(&image[first..]);
                &spare
            });
            let (left, right) = (f32x8::from_slice(simd, &run[..LANES]), f32x8::from_slice(simd, &run[2..]));
            let smooth = f32x8::from_slice(simd, &run[1..=LANES]).mul_add(4.0, left + right) * (1.0 / 6.0);
            plane[0] = smooth.mul_add(along_y, plane[0]);
            plane[1] = (right - left).mul_add(0.5 * along_y, plane[1]);
            plane[2] = smooth.mul_add(across_y, plane[2]);
        }
        if AXES == 2 {
            return (plane[0], [plane[1], plane[2], zero]);
        }
        value = plane[0].mul_add(along_z, value);
        gradient[0] = plane[1].mul_add(along_z, gradient[0]);
        gradient[1] = plane[2].mul_add(along_z, gradient[1]);
        gradient[2] = plane[0].mul_add(across_z, gradient[2]);
    }
    (value, gradient)
}

/// The spline at eight positions that count from `origin`. Its value is NaN outside; `None` if all are.
#[inline(always)]
fn between_pixels<S: Simd, const AXES: usize>(
    simd: S,
    (image, size): Image<'_>,
    origin: [f64; 3],
    at: [f32x8<S>; 3],
) -> Option<Point<S>> {
    let zero = f32x8::splat(simd, 0.0);
    let (mut is_inside, mut firsts, mut weights) = (zero.simd_eq(zero), [[0; LANES]; 3], [[[zero; 4]; 2]; 3]);
    for axis in 0..AXES {
        let side = size[axis] as f64;
        let [least, end] = if axis == 2 && size[2] < THIN { [-0.5, side - 0.5] } else { [1.0, side - 2.0] };
        is_inside &=
            at[axis].simd_ge((least - origin[axis]) as f32) & at[axis].simd_lt((end - origin[axis]) as f32);
        let whole = at[axis].floor();
        firsts[axis] = (whole.to_int::<i32x8<S>>() + (origin[axis] as i32 - 1)).to_array();
        weights[axis] = spline(at[axis] - whole);
    }
    if is_inside.all_false() {
        return None;
    }
    // Under a small turn, most runs of pixels fall on runs of pixels.
    let is_run = AXES == 2
        && is_inside.all_true()
        && (0..LANES)
            .all(|lane| firsts[0][lane] == firsts[0][0] + lane as i32 && firsts[1][lane] == firsts[1][0]);
    let corner =
        (firsts[1][0].max(0) as usize).saturating_mul(size[0]).saturating_add(firsts[0][0].max(0) as usize);
    if let Some(rows) =
        image.get(corner..).and_then(|rest| rest.get(..3 * size[0] + LANES + 3)).filter(|_| is_run)
    {
        let (mut values, mut slopes) = ([zero; 4], [zero; 4]);
        for row in 0..4 {
            let run = &rows[row * size[0]..][..LANES + 3];
            for column in 0..4 {
                let pixels = f32x8::from_slice(simd, &run[column..column + LANES]);
                values[column] = pixels.mul_add(weights[1][0][row], values[column]);
                slopes[column] = pixels.mul_add(weights[1][1][row], slopes[column]);
            }
        }
        let [along, across] = weights[0];
        return Some((dot(values, along), [dot(values, across), dot(slopes, along), zero]));
    }
    // Each pixel's four columns, summed over y and z: for the value, and for the slopes along y and z.
    let mut columns = [[f32x4::splat(simd, 0.0); LANES]; 3];
    for lane in 0..LANES {
        let within = |axis: usize, first: i32, taps: usize| (first.max(0) as usize).min(size[axis] - taps);
        let corner = within(1, firsts[1][lane], 4) * size[0] + within(0, firsts[0][lane], 4);
        for slice in 0..if AXES == 2 { 1 } else { 4 } {
            let z = if AXES == 2 { 0 } else { within(2, firsts[2][lane].saturating_add(slice as i32), 1) };
            let rows = &image[z * size[0] * size[1] + corner..][..3 * size[0] + 4];
            let (mut value, mut slope) = (f32x4::splat(simd, 0.0), f32x4::splat(simd, 0.0));
            for row in 0..4 {
                let pixels = f32x4::from_slice(simd, &rows[row * size[0]..][..4]);
                value = pixels.mul_add(weights[1][0][row].as_array()[lane], value);
                slope = pixels.mul_add(weights[1][1][row].as_array()[lane], slope);
            }
            if AXES == 2 {
                (columns[0][lane], columns[1][lane]) = (value, slope);
            } else {
                let (along, across) =
                    (weights[2][0][slice].as_array()[lane], weights[2][1][slice].as_array()[lane]);
                columns[0][lane] = value.mul_add(along, columns[0][lane]);
                columns[1][lane] = slope.mul_add(along, columns[1][lane]);
                columns[2][lane] = value.mul_add(across, columns[2][lane]);
            }
        }
    }
    let values = transposed(&columns[0]);
    let mut gradient = [dot(values, weights[0][1]), zero, zero];
    for axis in 1..AXES {
        gradient[axis] = dot(transposed(&columns[axis]), weights[0][0]);
    }
    Some((is_inside.select(dot(values, weights[0][0]), zero + f32::NAN), gradient))
}

/// The cubic B-spline's weights at the fraction `t` past the second of four pixels, and their derivatives.
#[inline(always)]
fn spline<S: Simd>(t: f32x8<S>) -> [[f32x8<S>; 4]; 2] {
    let u = -t + 1.0;
    let (tt, uu) = (t * t, u * u);
    [
        [
            uu * u * (1.0 / 6.0),
            tt * (t * 0.5 - 1.0) + 2.0 / 3.0,
            uu * (u * 0.5 - 1.0) + 2.0 / 3.0,
            tt * t * (1.0 / 6.0),
        ],
        [uu * -0.5, t * (t * 1.5 - 2.0), u * (u * -1.5 + 2.0), tt * 0.5],
    ]
}

#[inline(always)]
fn transposed<S: Simd>(rows: &[f32x4<S>; LANES]) -> [f32x8<S>; 4] {
    let (even, odd) = rows[0].combine(rows[1]).deinterleave(rows[2].combine(rows[3]));
    let (later_even, later_odd) = rows[4].combine(rows[5]).deinterleave(rows[6].combine(rows[7]));
    let ((first, third), (second, fourth)) = (even.deinterleave(later_even), odd.deinterleave(later_odd));
    [first, second, third, fourth]
}

#[inline(always)]
fn dot<S: Simd>(a: [f32x8<S>; 4], b: [f32x8<S>; 4]) -> f32x8<S> {
    a[0].mul_add(b[0], a[1] * b[1]) + a[2].mul_add(b[2], a[3] * b[3])
}
