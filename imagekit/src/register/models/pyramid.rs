//! Pairs at several resolutions, and the space in which their poses are given.

use std::array::from_fn;

use glam::{DAffine3, DVec3};
use imagekit_core::engine::{Correlator, Images, Overlap, Stencil};
use imagekit_core::{Size, volume};

use super::Job;
use crate::register::matching::Pairs;
use crate::{Result, Transform, Xyz};

/// The most pixels of the smaller image, in a plane and in a stack, at the level where matches are sought and judged…
const SEARCHED: [usize; 2] = [160 * 160, 200_000];
/// …and at the coarsest, where every turn can be tried. Both were chosen by trial.
const COARSEST: [usize; 2] = [80 * 80, 50_000];
/// A side along x, y or z is halved only if it has this many pixels.
const HALVED: Size = [32, 32, 16];

/// Both images of some pairs, smoothed and perhaps reduced.
pub(super) struct Level {
    pub images: [Images<'static>; 2],
    pub sizes: [Size; 2],
    /// The sides of a pixel, in the space of poses. The first pixels of all levels lie at its origin.
    pub unit: DVec3,
}

pub(super) struct Pyramid {
    /// The finest first.
    pub levels: Vec<Level>,
    /// The level at which matches are sought and judged.
    pub searched: usize,
    /// 2 for planes, and 3 for stacks.
    pub axes: usize,
    /// The sizes of the images themselves.
    pub sizes: [Size; 2],
    /// The sides of their pixels. The shorter of those in the plane is 1.
    pub voxel: DVec3,
    /// How many images there are on either side.
    counts: [usize; 2],
}

impl Pyramid {
    /// Of the picked pairs, which are then counted from 0. Unless it `is_whole`, it begins at half the resolution if that is
    /// enough to search.
    pub fn new(
        correlator: &mut dyn Correlator,
        pairs: &Pairs<'_>,
        picked: &[usize],
        job: &Job,
        is_whole: bool,
    ) -> Result<Self> {
        let sizes = [pairs.geometry.reference, pairs.geometry.moving];
        let is_stack = sizes[0][2] > 1;
        let voxel = DVec3::from(job.voxel.to_array()) / job.voxel.x.min(job.voxel.y);
        let voxel = if is_stack { voxel } else { voxel.with_z(1.0) };
        let counts = [if job.shares_reference { 1 } else { picked.len() }, picked.len()];
        let exceeds = |sizes: [Size; 2], most: [usize; 2]| {
            volume(sizes[0]).min(volume(sizes[1])) > most[usize::from(is_stack)]
        };
        let in_order = Vec::from_iter(0..picked.len());
        let mut smoothed = |from: Option<&Level>, step: Size| {
            let (images, sizes, unit, picks) = from
                .map_or(([pairs.reference, pairs.moving], sizes, voxel, picked), |from| {
                    (from.images.each_ref(), from.sizes, from.unit, &in_order)
                });
            let radius = from_fn(|axis| match step[axis] {
                _ if sizes[0][axis].min(sizes[1][axis]) == 1 => 0,
                1 => usize::from(from.is_none()),
                _ => 2,
            });
            let stencil = Stencil::Binomial { radius, step };
            let mut of = |side: usize| correlator.stencil(images[side], &picks[..counts[side]], stencil);
            Result::<_>::Ok(Level {
                images: [of(0)?, of(1)?],
                sizes: sizes.map(|size| stencil.size(size)),
                unit: unit * vector(step),
            })
        };
        let next = |sizes, unit| halving(sizes, unit).filter(|_| exceeds(sizes, COARSEST));
        let mut levels = Vec::new();
        if is_whole || !exceeds(sizes, SEARCHED) || next(sizes, voxel).is_none() {
            levels.push(smoothed(None, [1; 3])?);
        }
        let mut step = next(sizes, voxel).map(|step| (None, step));
        while let Some((from, by)) = step {
            let level = smoothed(from.map(|from: usize| &levels[from]), by)?;
            step = next(level.sizes, level.unit).map(|step| (Some(levels.len()), step));
            levels.push(level);
        }
        let searched =
            levels.iter().position(|level| !exceeds(level.sizes, SEARCHED)).unwrap_or(levels.len() - 1);
        Ok(Self { levels, searched, axes: 2 + usize::from(is_stack), sizes, voxel, counts })
    }

    /// The same with the edges of each level, which two stains have in common.
    pub fn edges(&self, correlator: &mut dyn Correlator) -> Result<Self> {
        let of_level = |level: &Level| {
            let mut of = |side: usize| {
                correlator.stencil(&level.images[side], &Vec::from_iter(0..self.counts[side]), Stencil::Edges)
            };
            Ok(Level { images: [of(0)?, of(1)?], ..*level })
        };
        Ok(Self { levels: self.levels.iter().map(of_level).collect::<Result<_>>()?, ..*self })
    }

    /// How many pairs it has.
    pub fn count(&self) -> usize {
        self.counts[1]
    }

    pub fn coarsest(&self) -> usize {
        self.levels.len() - 1
    }

    /// Tells for each pair whether one of its images is flat.
    pub fn blanks(&self, correlator: &mut dyn Correlator) -> Result<Vec<bool>> {
        let (level, mut blanks) = (&self.levels[self.searched], vec![false; self.count()]);
        for (images, size) in level.images.iter().zip(level.sizes) {
            let whole = |pair| Overlap { images: [pair; 2], start: [0; 3], size, shift: [0; 3] };
            let sums =
                correlator.overlaps(images, images, &Vec::from_iter((0..self.count()).map(whole)), 0.0)?;
            blanks.iter_mut().zip(sums).for_each(|(is_blank, sums)| *is_blank |= sums.variances()[0] == 0.0);
        }
        Ok(blanks)
    }

    /// The middle of the reference, or of the moving image.
    pub fn centre(&self, side: usize) -> DVec3 {
        0.5 * (vector(self.sizes[side]) - 1.0) * self.voxel
    }

    /// A pose as a map from pixels of these sides to pixels of those.
    pub fn in_pixels(&self, pose: DAffine3, [from, to]: [DVec3; 2]) -> Transform {
        let columns =
            (DAffine3::from_scale(to.recip()) * pose * DAffine3::from_scale(from)).to_cols_array_2d();
        Transform::from_rows(from_fn(|row| {
            from_fn(|column| match row < self.axes && (column < self.axes || column == 3) {
                // Adding zero turns -0 into 0.
                true => columns[column][row] + 0.0,
                false => f64::from(row == column),
            })
        }))
    }

    /// The pose that maps the images' own pixels so.
    pub fn pose_of(&self, transform: Transform) -> DAffine3 {
        let columns = from_fn(|column| transform.rows().map(|row| row[column]));
        DAffine3::from_scale(self.voxel)
            * DAffine3::from_cols_array_2d(&columns)
            * DAffine3::from_scale(self.voxel.recip())
    }

    /// The most by which two poses differ at some points, in the images' own pixels.
    pub fn apart(&self, poses: [DAffine3; 2], points: &[DVec3]) -> f64 {
        let at = |&point: &DVec3| {
            (poses[0].transform_point3(point) - poses[1].transform_point3(point)) / self.voxel
        };
        points.iter().map(|point| at(point).length()).fold(0.0, f64::max)
    }
}

/// The steps to the next level, which is nearer to having cubic voxels. `None` if the images are too narrow.
fn halving(sizes: [Size; 2], unit: DVec3) -> Option<Size> {
    let may = |axis: usize| sizes[0][axis].min(sizes[1][axis]) >= HALVED[axis];
    let finest = if may(2) { unit.min_element() } else { unit.x.min(unit.y) };
    let wants = |axis: usize| unit[axis] < std::f64::consts::SQRT_2 * finest;
    (0..2)
        .all(|axis| may(axis) || !wants(axis))
        .then(|| from_fn(|axis| 1 + usize::from(wants(axis) && may(axis))))
}

pub(super) fn vector(size: Size) -> DVec3 {
    Xyz::of(size).to_array().into()
}

/// The corners of a box. Those of a flat one come twice.
pub(super) fn corners([least, most]: [DVec3; 2]) -> [DVec3; 8] {
    from_fn(|number| {
        DVec3::from(from_fn(|axis| if number >> axis & 1 == 0 { least[axis] } else { most[axis] }))
    })
}
