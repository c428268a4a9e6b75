//! Whether a frame deforms in a way that no shift or turn follows.
//!
//! The frame is laid on its reference, and blocks of the two are registered. A spot or a cell that moves by itself reaches into two blocks
//! along each axis at most, so it takes a longer run of blocks that have moved to the same side.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use imagekit_core::engine::OverlapSums;
use ndarray::{Array3, ArrayView2, Axis, Zip};

use super::piecewise::fill_with_mean;
use super::session::Session;
use crate::camera::planes::resampled;
use crate::camera::{Plane, part, sample};
use crate::register::{Doubt, Method, Model, Registration};
use crate::{Result, Shift, Source, Transform, View};

/// The sides of the blocks. The larger serve where most of the smaller are too noisy to match.
const SIDES: [usize; 2] = [32, 64];
/// The most blocks along an axis. Those of a larger frame lie apart.
const MOST_BLOCKS: usize = 12;
/// A block may lie this fraction of its side from its place.
const REACH: f64 = 0.5;
/// It has moved from this many pixels on…
const MOVED: f64 = 1.0;
/// …and is off from this many, as a corner is.
const OFF: f64 = 2.0;
/// What has moved less than this in the camera's frame may be dust.
const UNMOVED: f64 = 1.5;
/// Unrelated blocks seldom correlate so well that one explains half of the other.
const CLOSE: f64 = FRAC_1_SQRT_2;
/// One fit is clearly better than another by this many standard errors.
const CLEARLY: f64 = 3.0;
/// The most blocks along an axis that one small object reaches into.
const STRADDLED: usize = 2;

/// What frames are compared with. Stacks stand as the mean of their slices.
pub(super) struct Blocks {
    reference: Plane,
    /// Where the middle slice lies.
    z: f64,
}

impl Blocks {
    /// `None` if the image is too small to show a deformation.
    pub fn of(reference: &dyn Source) -> Result<Option<Self>> {
        let [width, height, depth] = reference.size();
        if width.min(height) < SIDES[0] || width.max(height) / SIDES[0] <= STRADDLED {
            return Ok(None);
        }
        Ok(Some(Self { reference: sample::plane(reference, 0..1, 0)?, z: 0.5 * (depth - 1) as f64 }))
    }

    /// Whether part of frame `t` lies pixels from where a `map` of the reference's pixels puts it.
    pub fn are_off(
        &self,
        session: &mut Session<'_>,
        movie: &dyn Source,
        t: usize,
        map: Transform,
    ) -> Result<bool> {
        let [x, y, _] = map.rows().map(|[x, y, z, shift]| [x, y, 0.0, shift + z * self.z]);
        let map = Transform::from_rows([x, y, [0.0, 0.0, 1.0, 0.0]]);
        let laid = resampled(&sample::plane(movie, t..t + 1, 0)?, map)?;
        for side in SIDES {
            let blocks = self.register(session, &laid, side)?;
            let has_moved = |block: &Block| {
                block.shift.is_some_and(|shift| {
                    shift.length() > MOVED
                        && (map.apply(block.corner + shift) - block.corner).length() > UNMOVED
                })
            };
            if has_large_part(blocks.iter().copied().filter(has_moved).collect()) {
                return Ok(true);
            } else if 2 * blocks.iter().filter(|block| block.shift.is_some()).count() > blocks.len() {
                break;
            }
        }
        Ok(false)
    }

    /// The blocks of this `side` that are mostly valid in both images.
    fn register(&self, session: &mut Session<'_>, laid: &Plane, side: usize) -> Result<Vec<Block>> {
        let planes = [&self.reference, laid];
        let [columns, rows] = [laid.ncols(), laid.nrows()].map(|length| {
            let count = (length / side).min(MOST_BLOCKS);
            Vec::from_iter((0..count).map(|n| (2 * n + 1) * length / (2 * count) - side / 2))
        });
        let cut = |image: usize, [column, row]: [usize; 2]| {
            part(planes[image].view(), rows[row]..rows[row] + side, columns[column]..columns[column] + side)
        };
        let is_valid = |&place: &[usize; 2]| {
            (0..2).all(|image| {
                4 * cut(image, place).iter().filter(|pixel| !pixel.is_finite()).count() <= side * side
            })
        };
        let places = (0..rows.len()).flat_map(|row| (0..columns.len()).map(move |column| [column, row]));
        let places = Vec::from_iter(places.filter(is_valid));
        if places.len() <= STRADDLED {
            return Ok(Vec::new());
        }
        let [references, moving] = [0, 1].map(|image| {
            let mut blocks = Array3::zeros((places.len(), side, side));
            for (mut block, &place) in blocks.axis_iter_mut(Axis(0)).zip(&places) {
                block.assign(&cut(image, place));
                fill_with_mean(block.as_slice_mut().expect("in standard layout"));
            }
            blocks
        });
        let found = session.registrar.with_options(
            |options| options.method(Method::Fast).model(Model::Translation).max_shift(f64::INFINITY),
            |registrar| registrar.pairs(&View::frames(&references), &View::frames(&moving)),
        )?;
        let blocks = places.iter().zip(found).enumerate().map(|(at, (&place, found))| Block {
            place,
            corner: Shift::of([columns[place[0]], rows[place[1]], 0]),
            shift: shift_of(&found, [&references, &moving].map(|blocks| blocks.index_axis(Axis(0), at))),
        });
        Ok(blocks.collect())
    }
}

/// A block that is sheared fits at several shifts, and is doubted. Its best serves if it fits clearly better than none, as that of a lattice does not.
fn shift_of(found: &Registration, [reference, moving]: [ArrayView2<'_, f32>; 2]) -> Option<Shift> {
    let side = reference.nrows() as f64;
    let is_better = || {
        let origins = [reference[[0, 0]], moving[[0, 0]]];
        let unmoved = Zip::from(reference).and(moving).fold(OverlapSums::default(), |sums, a, b| {
            let [a, b] = [a - origins[0], b - origins[1]].map(f64::from);
            OverlapSums {
                weight: sums.weight + 1.0,
                sums: [sums.sums[0] + a, sums.sums[1] + b],
                squares: [sums.squares[0] + a * a, sums.squares[1] + b * b],
                product: sums.product + a * b,
                ..sums
            }
        });
        // Fisher's z of a correlation has the standard error 1/side.
        found.correlation().atanh() - unmoved.correlation(0.0).abs().atanh() > CLEARLY * SQRT_2 / side
    };
    let matches = |doubt| matches!(doubt, Doubt::Rival | Doubt::Imprecise) || found.correlation() > CLOSE;
    let fits = found.doubt().is_none_or(|doubt| matches(doubt) && is_better());
    found.best_guess().filter(|shift| fits && shift.iter().all(|along| along.abs() <= REACH * side))
}

#[derive(Clone, Copy)]
struct Block {
    /// Its column and row.
    place: [usize; 2],
    corner: Shift,
    /// `None` unless it matches.
    shift: Option<Shift>,
}

impl Block {
    fn moves_with(&self, other: &Self) -> bool {
        (0..2).all(|axis| self.place[axis].abs_diff(other.place[axis]) <= 1)
            && self.shift.zip(other.shift).is_some_and(|(own, theirs)| own.dot(theirs) > 0.0)
    }
}

/// Whether blocks that move with one another reach further than a small object does, and several of them are off.
fn has_large_part(mut left: Vec<Block>) -> bool {
    while let Some(first) = left.pop() {
        let (mut part, mut next) = (vec![first], 0);
        while let Some(&block) = part.get(next) {
            part.extend(left.extract_if(.., |other| block.moves_with(other)));
            next += 1;
        }
        let off = part.iter().filter_map(|block| block.shift).filter(|shift| shift.length() > OFF);
        let is_long = |axis: usize| {
            part.iter().any(|a| part.iter().any(|b| a.place[axis] >= b.place[axis] + STRADDLED))
        };
        if off.count() > STRADDLED && (0..2).any(is_long) {
            return true;
        }
    }
    false
}
