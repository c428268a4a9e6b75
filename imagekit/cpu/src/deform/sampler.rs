//! Interpolating one row under a displacement field. The field is smooth, so long runs of the row move by the same whole number of
//! pixels. Those read their taps side by side, and run in vector lanes, each with weights of its own.

use std::array::from_fn;
use std::ops::Range;

use imagekit_core::engine::{Deformation, Interpolation};
use imagekit_core::{Field, Real, Size, vectorised};

use crate::resample::reset;

/// The marks of a pixel that begins a run, and of one that lies outside the image.
const BEGINS: u32 = 1;
const OUTSIDE: u32 = 2;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kernel {
    Of(Interpolation),
    Lagrange,
}

/// Along one axis: each pixel's whole displacement, and the weights of the four pixels from the one before that.
#[derive(Default)]
struct Taps<R> {
    wholes: Vec<f32>,
    /// They add up to 1 as exactly as the values are computed, or a pedestal would drown the signal.
    weights: [Vec<R>; 4],
}

impl<R: Real> Taps<R> {
    #[inline(always)]
    fn set(&mut self, moves: &[f32], offset: f32, kernel: Kernel, marks: &mut [u32]) {
        let (zero, one, half, sixth) = (R::zero(), R::one(), R::nearest(0.5), R::nearest(1.0 / 6.0));
        match kernel {
            Kernel::Of(Interpolation::Nearest) => {
                self.weigh(moves, offset + 0.5, |_, _| [zero, one, zero, zero])
            }
            Kernel::Of(Interpolation::Linear) => self.weigh(moves, offset, |t, u| [zero, u, t, zero]),
            Kernel::Of(Interpolation::Cubic) => self.weigh(moves, offset, |t, u| {
                let outer = -half * t * u;
                [
                    outer * u,
                    u * (one + t - (one + half) * t * t),
                    t * (one + u - (one + half) * u * u),
                    outer * t,
                ]
            }),
            Kernel::Lagrange => self.weigh(moves, offset, |t, u| {
                let (outer, inner) = (-sixth * t * u, half * (one + t) * (one + u));
                [outer * (one + u), inner * u, inner * t, outer * (one + t)]
            }),
        }
        for ((mark, before), whole) in marks[1..].iter_mut().zip(&self.wholes).zip(&self.wholes[1..]) {
            *mark |= u32::from(before != whole) * BEGINS;
        }
    }

    #[inline(always)]
    fn weigh(&mut self, moves: &[f32], offset: f32, weights: impl Fn(R, R) -> [R; 4]) {
        let Self { wholes, weights: [a, b, c, d] } = self;
        wholes.resize(moves.len(), 0.0);
        [&mut *a, &mut *b, &mut *c, &mut *d].into_iter().for_each(|line| line.resize(moves.len(), R::zero()));
        for (((((by, whole), a), b), c), d) in moves.iter().zip(wholes).zip(a).zip(b).zip(c).zip(d) {
            let floor = (by + offset).floor();
            let t = R::nearest(f64::from(by + offset - floor));
            *whole = floor;
            [*a, *b, *c, *d] = weights(t, R::one() - t);
        }
    }

    /// The four pixels, of so many, that column `x` takes if it lies `at` this one when unmoved; and their weights for a run.
    #[inline(always)]
    fn of_run(&self, run: &Range<usize>, at: usize, side: usize) -> [(usize, &[R]); 4] {
        let first = (self.wholes[run.start] as isize).saturating_add(at as isize - 1);
        from_fn(|tap| {
            (
                first.saturating_add(tap as isize).clamp(0, side as isize - 1) as usize,
                &self.weights[tap][run.clone()],
            )
        })
    }
}

/// One thread's memory for a row.
#[derive(Default)]
pub(super) struct Sampler<R> {
    size: Size,
    /// The row's y and z.
    row: [usize; 2],
    moves: [Vec<f32>; 3],
    /// The field's knots along x, at this row.
    knots: Vec<[f32; 3]>,
    /// Along x, y and z, and along x in odd rows if those differ.
    taps: [Taps<R>; 4],
    rows_differ: bool,
    marks: Vec<u32>,
    /// Each with whether it lies inside the image.
    runs: Vec<(Range<usize>, bool)>,
    padded: Vec<R>,
    across: Vec<R>,
    values: Vec<R>,
}

impl<R: Real> Sampler<R> {
    /// Finds where the output's row `y`, `z` of this `width` lies in an image of `size`.
    pub fn locate(
        &mut self,
        deformation: &Deformation,
        kernel: Kernel,
        size: Size,
        [width, y, z]: [usize; 3],
    ) {
        (self.size, self.row, self.rows_differ) = (size, [y, z], deformation.line_offset != 0.0);
        let Self { moves, knots, taps, marks, runs, rows_differ, .. } = self;
        let (start, rows) = (deformation.how.locate([0, y, z]), deformation.how.transform.rows());
        reset(marks, width, 0);
        vectorised(
            #[inline(always)]
            || {
                for (axis, moves) in moves.iter_mut().enumerate() {
                    let first = (start[axis] - [0, y, z][axis] as f64) as f32;
                    let step = (rows[axis][0] - f64::from(axis == 0)) as f32;
                    moves.resize(width, 0.0);
                    moves.iter_mut().enumerate().for_each(|(x, by)| *by = first + step * x as i32 as f32);
                }
                if let Some(field) = &deformation.field {
                    add_field(field, [y, z], knots, moves);
                }
                for (axis, moves) in moves.iter().enumerate() {
                    let (at, step) = ([0, y, z][axis] as f32 + 0.5, f32::from(axis == 0));
                    let side = size[axis] as f32;
                    for (x, (mark, by)) in marks.iter_mut().zip(moves).enumerate() {
                        let along = at + step * x as i32 as f32 + by;
                        *mark |= u32::from(!((along >= 0.0) & (along < side))) * OUTSIDE;
                    }
                }
                for (axis, taps) in taps.iter_mut().enumerate() {
                    if axis < 2 || (axis == 2 && size[2] > 1) || (axis == 3 && *rows_differ) {
                        let offset = if axis == 3 { deformation.line_offset as f32 } else { 0.0 };
                        taps.set(&moves[axis % 3], offset, kernel, marks);
                    }
                }
            },
        );
        runs.clear();
        let mut first = 0;
        while first < width {
            let same = marks[first] & OUTSIDE;
            let end =
                marks[first + 1..].iter().position(|&mark| mark != same).map_or(width, |len| first + 1 + len);
            runs.push((first..end, same == 0));
            first = end;
        }
    }

    /// The columns that lie outside the image.
    pub fn outside(&self) -> impl Iterator<Item = Range<usize>> {
        self.runs.iter().filter(|(_, is_inside)| !is_inside).map(|(run, _)| run.clone())
    }

    /// Each other column, with the index of the pixel that it takes under [`Interpolation::Nearest`].
    pub fn nearest(&self) -> impl Iterator<Item = (usize, usize)> {
        let [width, height, depth] = self.size;
        self.runs.iter().filter(|(_, is_inside)| *is_inside).flat_map(move |(run, _)| {
            let y = self.taps[1].of_run(run, self.row[0], height)[1].0;
            let z = if depth > 1 { self.taps[2].of_run(run, self.row[1], depth)[1].0 } else { 0 };
            let by = self.taps[if self.rows_differ && y % 2 == 1 { 3 } else { 0 }].wholes[run.start] as isize;
            let column = move |x: usize| by.saturating_add(x as isize).clamp(0, width as isize - 1) as usize;
            run.clone().map(move |x| (x, (z * height + y) * width + column(x)))
        })
    }

    /// The row's values, which are 0 outside. `read` fills a line with the image's pixels from an index on.
    pub fn interpolate(&mut self, read: &dyn Fn(usize, &mut [R])) -> &[R] {
        let Self { size: [width, height, depth], row: [y, z], rows_differ, .. } = *self;
        let Self { taps, runs, padded, across, values, marks, .. } = self;
        reset(values, marks.len(), R::zero());
        padded.resize(marks.len() + 3, R::zero());
        across.resize(marks.len(), R::zero());
        let counts = |(_, weights): &(usize, &[R])| weights.iter().any(|&weight| weight != R::zero());
        vectorised(
            #[inline(always)]
            || {
                for (run, _) in runs.iter().filter(|(_, is_inside)| *is_inside) {
                    let planes = (depth > 1).then(|| taps[2].of_run(run, z, depth));
                    for plane in 0..if depth > 1 { 4 } else { 1 } {
                        let plane = planes.map(|planes| planes[plane]);
                        if plane.is_some_and(|plane| !counts(&plane)) {
                            continue;
                        }
                        for (row, mut weights) in taps[1].of_run(run, y, height).into_iter().filter(counts) {
                            if let Some((_, along_z)) = plane {
                                across
                                    .iter_mut()
                                    .zip(weights)
                                    .zip(along_z)
                                    .for_each(|((both, y), z)| *both = *y * *z);
                                weights = &across[..run.len()];
                            }
                            let along_x = &taps[if rows_differ && row % 2 == 1 { 3 } else { 0 }];
                            let first =
                                (along_x.wholes[run.start] as isize).saturating_add(run.start as isize - 1);
                            let start = (plane.map_or(0, |(z, _)| z) * height + row) * width;
                            let line = &mut padded[..run.len() + 3];
                            read_clamped(read, start, width, first, line);
                            let along_x = from_fn(|tap| &along_x.weights[tap][run.clone()]);
                            add_line(&mut values[run.clone()], line, along_x, weights);
                        }
                    }
                }
            },
        );
        values
    }
}

/// Fills a line with the columns from `first` of the row that begins at `start`, and repeats the row's ends.
#[inline(always)]
fn read_clamped<R: Real>(
    read: &dyn Fn(usize, &mut [R]),
    start: usize,
    width: usize,
    first: isize,
    line: &mut [R],
) {
    let first = first.clamp(1 - line.len() as isize, width as isize - 1);
    let before = first.min(0).unsigned_abs();
    let inside = before..line.len().min(first.abs_diff(width as isize));
    read(start + first.max(0) as usize, &mut line[inside.clone()]);
    let ends = [line[inside.start], line[inside.end - 1]];
    line[..inside.start].fill(ends[0]);
    line[inside.end..].fill(ends[1]);
}

/// A weight of 0 takes nothing, so that NaN does not spread from a whole position's neighbours.
#[inline(always)]
fn add_line<R: Real>(sums: &mut [R], line: &[R], along_x: [&[R]; 4], across: &[R]) {
    let times = |weight: R, value: R| if weight == R::zero() { R::zero() } else { weight * value };
    let len = sums.len();
    let [a, b, c, d] = along_x.map(|weights| &weights[..len]);
    let ([p, q, r, s], across) = ([0, 1, 2, 3].map(|tap| &line[tap..][..len]), &across[..len]);
    for x in 0..len {
        let value = (times(a[x], p[x]) + times(b[x], q[x])) + (times(c[x], r[x]) + times(d[x], s[x]));
        sums[x] += times(across[x], value);
    }
}

/// Adds the field's displacements along a row. Between two knots each is a cubic in x.
#[inline(always)]
fn add_field(field: &Field, [y, z]: [usize; 2], knots: &mut Vec<[f32; 3]>, moves: &mut [Vec<f32>; 3]) {
    let counts = field.knots();
    reset(knots, counts.x, [0.0; 3]);
    for (z, along_z) in field.weights(2, z as f64) {
        for (y, along_y) in field.weights(1, y as f64) {
            let (row, weight) =
                (&field.coefficients()[(z * counts.y + y) * counts.x..], (along_y * along_z) as f32);
            knots
                .as_flattened_mut()
                .iter_mut()
                .zip(row.as_flattened())
                .for_each(|(sum, knot)| *sum += weight * knot);
        }
    }
    knots.resize(counts.x.max(4), knots[0]);
    let (origin, spacing, width) = (field.origin().x, field.spacing().x, moves[0].len());
    let mut first = 0;
    for (interval, four) in knots.windows(4).enumerate() {
        let left = origin + interval as f64 * spacing;
        let end =
            if interval + 4 == knots.len() { width } else { ((left + spacing).ceil() as usize).min(width) };
        let (start, step) = (((first as f64 - left) / spacing) as f32, spacing.recip() as f32);
        for (axis, moves) in moves.iter_mut().enumerate() {
            let [a, b, c, d]: [f32; 4] = from_fn(|knot| four[knot][axis]);
            let powers =
                [(a + 4.0 * b + c) / 6.0, 0.5 * (c - a), 0.5 * (a + c) - b, (d - a) / 6.0 + 0.5 * (b - c)];
            if powers == [0.0; 4] {
                continue;
            }
            for (x, by) in moves[first..end].iter_mut().enumerate() {
                let t = (start + step * x as i32 as f32).clamp(0.0, 1.0);
                *by += powers[0] + t * (powers[1] + t * (powers[2] + t * powers[3]));
            }
        }
        first = end;
    }
}
