//! Where refinement starts: turns are tried, and a phase correlation finds the shift that each leaves.

use std::f64::consts::{PI, TAU};

use glam::{DAffine3, DMat3, DQuat, DVec3};
use imagekit_core::engine::{Apodization, Correlator, THIN, Weighting};

use super::canvas::Canvas;
use super::pyramid::{Pyramid, vector};
use super::refine::Pose;
use super::{Job, log_polar};
use crate::Result;
use crate::register::Model;
use crate::register::matching::whitening;

/// The largest scale that is tried, in planes and in stacks; the least is its inverse.
pub(super) const MOST_SCALE: [f64; 2] = [2.0, 1.25];
/// The largest turn that is tried in stacks, in degrees, unless more is allowed within their planes.
const MOST_TILT: f64 = 15.0;
/// Turns of up to so many degrees are sooner found by trying none first, and then each, than by their spectra.
const SMALL_TURN: f64 = 10.0;
/// Detail has no step at its edge, so a short taper serves, and hides little.
const TAPER: f64 = 0.15;
/// Half of a square's content lies within this fraction of its side from the middle. A sweep leaves it a pixel off at most.
const REACH: f64 = 0.4;
/// In radians. Only strips that are too narrow to be halved would need less, and their sweep would have no bound.
const LEAST_STEP: f64 = 0.05;
/// A start is refined if its peak has this fraction of the best one's height…
const LESSER: f64 = 0.5;
/// …but no more than so many of a pair.
const MOST_STARTS: usize = 6;
/// A peak also stands for the shift that wraps around if that leaves this overlap.
const LEAST_OVERLAP: f64 = 0.25;

/// The linear part of a similarity.
#[derive(Clone, Copy, Debug)]
pub(super) struct Turn {
    /// Its axis, times its angle in radians.
    rotation: DVec3,
    log_scale: f64,
}

impl Turn {
    pub fn in_plane(angle: f64, log_scale: f64) -> Self {
        Self { rotation: DVec3::Z * ((angle + PI).rem_euclid(TAU) - PI), log_scale }
    }

    fn matrix(self, axes: usize) -> DMat3 {
        let scale = DVec3::splat(self.log_scale.exp());
        DMat3::from_quat(DQuat::from_scaled_axis(self.rotation))
            * DMat3::from_diagonal(if axes == 2 { scale.with_z(1.0) } else { scale })
    }

    fn distance(self, other: Self) -> f64 {
        let [a, b] = [self, other].map(|turn| DQuat::from_scaled_axis(turn.rotation));
        a.angle_between(b).hypot(self.log_scale - other.log_scale)
    }
}

/// The starts of some pairs.
pub(super) struct Starts {
    pub poses: Vec<Pose>,
    /// For each of the pairs, the linear parts that their spectra suggest, if those were consulted.
    pub suggested: Vec<Option<Vec<DMat3>>>,
}

/// Tries no turn, and those that the spectra suggest. A start's peak is at least so many times its surface's RMS.
pub(super) fn likely(
    correlator: &mut dyn Correlator,
    pyramid: &Pyramid,
    pairs: &[usize],
    job: &Job,
    least_height: f64,
) -> Result<Starts> {
    let none = Turn::in_plane(0.0, 0.0);
    if pyramid.axes == 3 || job.max_turn.is_some_and(|most| most <= SMALL_TURN) {
        let (canvas, tries) =
            (Canvas::around_larger(pyramid, pyramid.coarsest())?, pairs.iter().map(|&pair| (pair, none)));
        let poses = best_of(correlator, (&canvas, pyramid), &Vec::from_iter(tries), least_height)?;
        return Ok(Starts { poses, suggested: vec![None; pairs.len()] });
    }
    let canvas = Canvas::around_larger(pyramid, pyramid.searched)?;
    let (mut tries, mut suggested) = (Vec::new(), Vec::new());
    for (&pair, turns) in
        pairs.iter().zip(log_polar::turns(correlator, &canvas, pairs, job.model > Model::Rigid)?)
    {
        let halves =
            turns.iter().flat_map(|&turn| [turn, Turn::in_plane(turn.rotation.z + PI, turn.log_scale)]);
        let turns = Vec::from_iter(halves.filter(|turn| job.allows_turn(turn.rotation.length())));
        suggested.push(Some(turns.iter().map(|turn| turn.matrix(2)).collect()));
        let is_new = turns.iter().all(|turn| turn.distance(none) > 0.5 * step(pyramid, pyramid.searched));
        tries.extend(turns.into_iter().chain(is_new.then_some(none)).map(|turn| (pair, turn)));
    }
    Ok(Starts { poses: best_of(correlator, (&canvas, pyramid), &tries, least_height)?, suggested })
}

/// Tries every turn and scale, at the coarsest level. That needs neither a wide overlap nor like spectra.
pub(super) fn sweep(
    correlator: &mut dyn Correlator,
    pyramid: &Pyramid,
    pairs: &[usize],
    job: &Job,
) -> Result<Vec<Pose>> {
    let (step, is_stack) = (step(pyramid, pyramid.coarsest()).max(LEAST_STEP), pyramid.axes == 3);
    let within = |most: f64| {
        let count = (most / step).round() as i32;
        (-count..=count).map(move |number| f64::from(number) * step)
    };
    let most_turn = job.max_turn.unwrap_or(if is_stack { MOST_TILT } else { 180.0 }).min(180.0).to_radians();
    let tilts = pyramid.sizes.iter().all(|size| size[2] >= THIN);
    let most_tilt = if tilts { most_turn.min(MOST_TILT.to_radians()) } else { 0.0 };
    let most_scale = if job.model > Model::Rigid { MOST_SCALE[usize::from(is_stack)].ln() } else { 0.0 };
    let mut turns = Vec::new();
    for (x, y) in within(most_tilt).flat_map(|x| within(most_tilt).map(move |y| (x, y))) {
        let rotations =
            within(most_turn).map(|z| DVec3::new(x, y, z)).filter(|own| own.length() <= most_turn + step);
        turns.extend(
            rotations
                .flat_map(|rotation| within(most_scale).map(move |log_scale| Turn { rotation, log_scale })),
        );
    }
    let (canvas, mut poses) = (Canvas::around_larger(pyramid, pyramid.coarsest())?, Vec::new());
    for pairs in pairs.chunks(canvas.at_once().div_ceil(turns.len())) {
        let tries =
            Vec::from_iter(pairs.iter().flat_map(|&pair| turns.iter().map(move |&turn| (pair, turn))));
        poses.extend(best_of(correlator, (&canvas, pyramid), &tries, 0.0)?);
    }
    Ok(poses)
}

/// The step of a sweep at a level, in radians and in the logarithm of the scale.
fn step(pyramid: &Pyramid, level: usize) -> f64 {
    let [a, b] = pyramid.levels[level].sizes.map(|[width, height, _]| width * height);
    2.0 / (REACH * (a.min(b) as f64).sqrt())
}

/// The best starts among turns that are in the order of their pairs.
fn best_of(
    correlator: &mut dyn Correlator,
    (canvas, pyramid): (&Canvas<'_>, &Pyramid),
    tries: &[(usize, Turn)],
    least_height: f64,
) -> Result<Vec<Pose>> {
    let (geometry, mut peaks) = (&canvas.geometry, Vec::with_capacity(tries.len()));
    let (shape, weights) = (geometry.first_shape, whitening(geometry));
    for tries in tries.chunks(canvas.at_once()) {
        let maps = Vec::from_iter(
            tries.iter().map(|&(pair, turn)| (pair, canvas.centred(turn.matrix(pyramid.axes)))),
        );
        let [a, b] = canvas
            .detail(correlator, &maps)?
            .map(|images| correlator.transform(&images, Apodization::Tapered(TAPER), shape));
        let surfaces = correlator.correlate(&a?, b?, Weighting::Phase(&weights))?;
        for ((&(pair, turn), (_, map)), surface) in tries.iter().zip(maps).zip(surfaces) {
            let peak = surface.peaks[0].filter(|peak| peak.height > least_height * surface.rms);
            peaks.extend(peak.map(|peak| (pair, peak.height / surface.rms, turn, map, peak)));
        }
    }
    let (mut poses, apart) = (Vec::new(), 1.5 * step(pyramid, pyramid.coarsest()));
    for peaks in peaks.chunk_by_mut(|a, b| a.0 == b.0) {
        peaks.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut taken: Vec<Turn> = Vec::new();
        for (pair, _, turn, map, peak) in peaks.iter().take_while(|own| own.1 >= LESSER * peaks[0].1) {
            if taken.len() < MOST_STARTS && taken.iter().all(|better| better.distance(*turn) > apart) {
                taken.push(*turn);
                let start =
                    |shift: crate::Shift| Pose::new(*pair, canvas.shifted(*map, shift.to_array().into()));
                poses.extend(geometry.unwrap_peak(peak, shape, LEAST_OVERLAP).map(start));
            }
        }
    }
    Ok(poses)
}

/// Whether a pose has about this linear part.
pub(super) fn is_near(pyramid: &Pyramid, map: DAffine3, linear: DMat3) -> bool {
    let (own, reach) = (map.matrix3, vector([1, 1, 0]));
    [reach, reach.with_y(-1.0)].iter().all(|&point| {
        (own * point).distance(linear * point)
            <= 2.0 * step(pyramid, pyramid.coarsest()) * (linear * point).length()
    })
}
