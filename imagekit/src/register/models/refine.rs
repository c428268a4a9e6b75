//! Refining poses from coarse to fine, by Gauss–Newton [steps](super::step) on the pixels.

use std::array::from_fn;

use glam::{DAffine3, DVec3};
use imagekit_core::engine::{BlockSums, Correlator, Placement, THIN};
use imagekit_core::volume;
use rayon::prelude::*;

use super::block::Block;
use super::parameters::{Parameters, Vector, dot};
use super::pyramid::{Level, Pyramid, corners, vector};
use super::step::Equations;
use crate::register::Model;
use crate::{Cuboid, Result};

/// A block's side in planes and in stacks, where that makes from [`FEWEST_BLOCKS`] to [`MOST_BLOCKS`] along an axis.
const BLOCK_SIDE: [usize; 2] = [12, 6];
const FEWEST_BLOCKS: usize = 4;
const MOST_BLOCKS: [usize; 2] = [16, 8];
/// The most steps at a level. Clean pairs take one to four.
const ROUNDS: usize = 16;
/// No step moves a corner further than this, in the level's pixels, since smoothed content is linear no further.
const LONGEST_STEP: f64 = 1.5;
/// A step of fewer pixels is the last, at the finest level and at any other. What it leaves is about a tenth of it.
const SETTLED: [f64; 2] = [0.04, 0.12];
/// A finer level is believed unless its errors are this many times as large.
const WORSE: f64 = 1.5;
/// A pose is lost once it stretches or squeezes by more than this, which is well beyond what is searched.
const MOST_STRETCH: f64 = 2.8;
/// Noise has four times the variance at the next finer level. What has less than this many times is content.
const NOISE_GROWS: f64 = 2.0;
/// Blocks that correlate this badly on average have their contrast inverted.
const INVERTED: f64 = -0.25;

/// Where the moving image of a pair may lie.
#[derive(Clone, Debug)]
pub(super) struct Pose {
    pub pair: usize,
    /// From a point of the reference to the same content in the moving image.
    pub map: DAffine3,
    /// What brings the moving image's contrast to the reference's.
    gain: f64,
    /// At the level that fixes it best.
    pub fit: Fit,
    /// At the level that was last tried.
    pub agreement: Agreement,
    /// Whether finer levels add nothing.
    pub is_final: bool,
    /// Whether the images differ by more than noise, as two sections or two stains do.
    pub differs: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Fit {
    /// The standard errors at the worst corner.
    pub errors: DVec3,
    /// The box of the reference that holds the overlap.
    pub bounds: [DVec3; 2],
    /// The sides of the part of it that matches.
    pub extent: DVec3,
    /// Pearson's, of the smoothed images.
    pub correlation: f64,
}

/// How well the blocks of an overlap match.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Agreement {
    /// Their log-likelihood ratios, summed.
    pub total: f64,
    /// The independent samples in the overlap.
    pub samples: f64,
    /// The mean of their correlations.
    pub correlation: f64,
    /// The mean variance of what they leave.
    residual: f64,
}

impl Pose {
    pub fn new(pair: usize, map: DAffine3) -> Self {
        let fit =
            Fit { errors: DVec3::INFINITY, bounds: [DVec3::ZERO; 2], extent: DVec3::ZERO, correlation: 0.0 };
        Self { pair, map, gain: 1.0, fit, agreement: Agreement::default(), is_final: false, differs: false }
    }
}

impl Fit {
    /// The standard error in the plane.
    pub fn error(&self) -> f64 {
        self.errors.x.hypot(self.errors.y)
    }
}

/// A pose on its way at one level.
struct Climb {
    pose: Pose,
    last_step: Vector,
    /// The fraction of each step that is taken. It halves whenever they turn back.
    stride: f64,
    is_done: bool,
}

/// Refines the poses that are not final at one level. Each takes the result unless that is less exact than what it has.
pub(super) fn at_level(
    correlator: &mut dyn Correlator,
    pyramid: &Pyramid,
    number: usize,
    model: Model,
    poses: &mut [Pose],
) -> Result<()> {
    let level = &pyramid.levels[number];
    let tilts = pyramid.sizes.iter().all(|size| size[2] >= THIN);
    let parameters = &Parameters::new(model, pyramid.axes, tilts);
    let mut poses = Vec::from_iter(poses.iter_mut().filter(|pose| !pose.is_final));
    let start = |pose: &&mut Pose| Climb {
        pose: Pose { gain: pose.gain, ..Pose::new(pose.pair, pose.map) },
        last_step: [0.0; 12],
        stride: 1.0,
        is_done: false,
    };
    let mut climbs = Vec::from_iter(poses.iter().map(start));
    for round in 0..ROUNDS {
        let open = climbs.iter_mut().filter(|climb| !climb.is_done);
        let (open, placements): (Vec<_>, Vec<_>) = open
            .filter_map(|climb| placement(pyramid, level, &climb.pose).map(|placement| (climb, placement)))
            .unzip();
        if open.is_empty() {
            break;
        }
        let mut rest = &correlator.block_sums(level.images.each_ref(), &placements)?[..];
        let sums = Vec::from_iter(placements.iter().filter_map(|own| rest.split_off(..volume(own.blocks))));
        let settled = SETTLED[usize::from(number > 0)];
        open.into_par_iter().zip(&placements).zip(sums).for_each(|((climb, placement), sums)| {
            climb.step(parameters, (level, pyramid.axes), (placement, sums), settled, round);
        });
    }
    for (pose, Climb { pose: found, .. }) in poses.iter_mut().zip(climbs) {
        if number + 1 == pyramid.coarsest() {
            pose.differs = found.agreement.residual < NOISE_GROWS * pose.agreement.residual;
        }
        if found.fit.error().is_finite() && found.fit.error() <= WORSE * pose.fit.error() {
            **pose = Pose { differs: pose.differs, ..found };
        } else if pose.fit.error().is_finite() {
            (pose.agreement, pose.is_final) = (found.agreement, number < pyramid.searched);
        } else {
            (pose.agreement, pose.fit, pose.gain) = (found.agreement, found.fit, found.gain);
        }
    }
    Ok(())
}

/// The blocks of the overlap. `None` if there is none, or the pose is lost.
fn placement(pyramid: &Pyramid, level: &Level, pose: &Pose) -> Option<Placement> {
    let (linear, back) = (pose.map.matrix3, pose.map.inverse());
    let is_sound =
        [linear, back.matrix3].iter().all(|map| (0..3).all(|axis| map.col(axis).length() < MOST_STRETCH));
    let moving = corners([DVec3::ZERO, (vector(level.sizes[1]) - 1.0) * level.unit]);
    let places = moving.map(|corner| back.transform_point3(corner) / level.unit);
    let [least, most] =
        [DVec3::min, DVec3::max].map(|pick| places.into_iter().reduce(pick).unwrap_or_default());
    let region = Cuboid::from_fn(|axis| {
        let edge = |at: f64| (at.round() as usize).min(level.sizes[0][axis]);
        edge(least[axis])..edge(most[axis] + 1.0)
    });
    let kind = pyramid.axes - 2;
    (is_sound && linear.determinant() > 0.0 && region.voxels() > 0).then(|| Placement {
        images: [pose.pair; 2],
        transform: pyramid.in_pixels(pose.map, [level.unit; 2]),
        gain: pose.gain,
        region,
        blocks: region
            .size
            .map(|side| (side / BLOCK_SIDE[kind]).clamp(FEWEST_BLOCKS, MOST_BLOCKS[kind]).min(side)),
    })
}

impl Climb {
    fn step(
        &mut self,
        parameters: &Parameters,
        (level, axes): (&Level, usize),
        (placement, sums): (&Placement, &[BlockSums]),
        settled: f64,
        round: usize,
    ) {
        let of_block = |(number, sums)| Block::new(sums, placement.block(number), level.unit, axes);
        let blocks = Vec::from_iter(sums.iter().enumerate().filter_map(of_block));
        let total = |term: &dyn Fn(&Block) -> f64| blocks.iter().map(term).sum::<f64>();
        let pose = &mut self.pose;
        if round == 0 && total(&|block| block.pixels * (block.correlation - INVERTED)) < 0.0 {
            pose.gain = -pose.gain;
            return;
        }
        let Cuboid { origin, size } = placement.region;
        let bounds = [vector(origin), vector(origin) + vector(size) - 1.0].map(|corner| corner * level.unit);
        let equations = Equations::new(parameters, &blocks, bounds);
        let Some((mut amounts, equations)) = equations.and_then(|own| Some((own.solve()?, own))) else {
            self.is_done = true;
            return;
        };
        let length = |amounts: &Vector| {
            let change = equations.change(amounts);
            let moves = corners(bounds).map(|corner| (change.transform_point3(corner) - corner) / level.unit);
            moves.into_iter().map(DVec3::length).fold(0.0, f64::max)
        };
        if dot(&amounts, &self.last_step) < -0.5 * dot(&self.last_step, &self.last_step) {
            self.stride *= 0.5;
        }
        let wanted = length(&amounts);
        amounts = from_fn(|at| amounts[at] * self.stride * (LONGEST_STEP / wanted).min(1.0));
        (pose.map, self.last_step) = (pose.map * equations.change(&amounts), amounts);
        pose.gain *= (total(&|block| block.powers[0]) / total(&|block| block.powers[1])).sqrt();

        // Errors are worth finding once the steps may have become smaller than they are.
        let is_last = wanted * self.stride < settled || round + 1 == ROUNDS;
        if is_last || round % 3 == 2 {
            let mut errors = equations.errors(bounds);
            let in_plane = (errors / level.unit).with_z(0.0).length();
            self.is_done = is_last || (in_plane.is_finite() && wanted < 0.3 * in_plane);
            if wanted * self.stride >= settled {
                errors = errors.max((level.unit * wanted).with_z(0.0));
            }
            if self.is_done {
                let extent = equations.extent().min(bounds[1] - bounds[0]);
                pose.fit =
                    Fit { errors, bounds, extent, correlation: pearson(sums) * placement.gain.signum() };
                let samples = total(&|block| block.samples);
                let correlation = total(&|block| block.correlation * block.samples) / samples;
                let residual = total(&|block| block.residual * block.pixels) / total(&|block| block.pixels);
                pose.agreement =
                    Agreement { total: total(&Block::agreement).max(0.0), samples, correlation, residual };
            }
        }
    }
}

fn pearson(blocks: &[BlockSums]) -> f64 {
    let total = |term: fn(&BlockSums) -> f64| blocks.iter().map(term).sum::<f64>();
    let (count, s, r) = (total(|sums| sums.count), total(|sums| sums.sums[0]), total(|sums| sums.sums[1]));
    let (ss, rr) =
        (total(|sums| sums.squares[0]) - s * s / count, total(|sums| sums.squares[1]) - r * r / count);
    let powers = (ss + 0.25 * rr).powi(2) - (total(|sums| sums.product) - s * r / count).powi(2);
    if powers > 0.0 { ((ss - 0.25 * rr) / powers.sqrt()).clamp(-1.0, 1.0) } else { 0.0 }
}
