//! Choosing among the poses of a pair, and judging the best.
//!
//! Poses race from coarse to fine, and one that agrees about as well as the best to the end is its rival: the content is
//! symmetric. The pair is then laid out by the best pose, and the [matching pipeline](crate::register::matching) says whether
//! it matches there beyond chance, lookalikes and repeats.

use glam::DVec3;
use imagekit_core::engine::Correlator;

use super::canvas::Canvas;
use super::pyramid::{Pyramid, corners};
use super::refine::{self, Agreement, Pose};
use super::{Job, misfit};
use crate::Result;
use crate::register::matching::{self, Pairs};
use crate::register::{Camera, Doubt, Matches, Model, Parameters, TRUST};

/// A rival has this fraction of the best pose's agreement. Interpolation costs a symmetric twin less than the rest.
const RIVAL: f64 = 0.7;
/// At levels too coarse to decide, a pose stays in the race with this fraction.
const HOPEFUL: f64 = 0.3;
/// Poses that are within so many pixels of the searched level at every corner are the same answer.
const SAME: f64 = 2.0;
/// Each parameter beyond the shift costs these log-odds: about 400 values of it can be told apart, and it lets half a feature
/// more match by chance.
const PER_PARAMETER: f64 = 6.0;

/// The best pose of a pair, and why it may be wrong.
#[derive(Clone, Debug)]
pub(super) struct Verdict {
    pub pose: Pose,
    pub doubt: Option<Doubt>,
    /// The other poses that agree about as well.
    pub rivals: Vec<Pose>,
}

impl Verdict {
    /// The best pose and its rivals.
    pub fn poses(&self) -> impl Iterator<Item = &Pose> {
        [&self.pose].into_iter().chain(&self.rivals)
    }
}

/// A verdict for each pair that has a start. The starts are in the order of their pairs. Unless it `is_thorough`, a pair
/// that does not match at first sight gets no second look.
pub(super) fn reach(
    correlator: &mut dyn Correlator,
    pyramid: &Pyramid,
    starts: Vec<Pose>,
    job: &Job,
    is_thorough: bool,
) -> Result<Vec<Verdict>> {
    let mut verdicts = race(correlator, pyramid, starts, job)?;
    let moved = judge(correlator, pyramid, &mut verdicts, job.model, is_thorough)?;
    // The pipeline has found a better shift, as another period of a lattice can be.
    let mut again = race(correlator, pyramid, moved, job)?;
    judge(correlator, pyramid, &mut again, job.model, is_thorough)?;
    for verdict in again {
        let own = verdicts.iter_mut().find(|own| own.pose.pair == verdict.pose.pair);
        own.into_iter().for_each(|own| *own = verdict.clone());
    }
    Ok(verdicts)
}

/// Refines the starts, and keeps the best of each pair.
pub(super) fn race(
    correlator: &mut dyn Correlator,
    pyramid: &Pyramid,
    mut poses: Vec<Pose>,
    job: &Job,
) -> Result<Vec<Verdict>> {
    let same = SAME * pyramid.levels[pyramid.searched].unit.x;
    for level in (0..pyramid.levels.len()).rev() {
        refine::at_level(correlator, pyramid, level, job.model, &mut poses)?;
        let mut left: Vec<Pose> = Vec::with_capacity(poses.len());
        for own in poses.chunk_by_mut(|a, b| a.pair == b.pair) {
            let is_allowed = |pose: &Pose| job.allows(pyramid, pose.map);
            own.sort_by(|a, b| {
                is_allowed(b).cmp(&is_allowed(a)).then(b.agreement.total.total_cmp(&a.agreement.total))
            });
            let (best, first) = (&own[0], left.len());
            left.push(best.clone());
            for pose in own[1..].iter().filter(|pose| is_allowed(pose)) {
                let is_same = |better: &Pose| {
                    pyramid.apart([better.map, pose.map], &corners(better.fit.bounds)) <= same
                };
                let fraction = if level > pyramid.searched { HOPEFUL } else { RIVAL };
                if keeps_up(pose.agreement, best.agreement, fraction) && !left[first..].iter().any(is_same) {
                    left.push(pose.clone());
                }
            }
            // Agreements compare only within a level, and what shows nothing here will show nothing in more detail.
            let is_final = best.is_final || (level < pyramid.searched && best.agreement.total < TRUST);
            left[first..].iter_mut().for_each(|pose| pose.is_final = is_final);
        }
        poses = left;
    }
    let of_pair = |own: &[Pose]| {
        let doubt = (!job.allows(pyramid, own[0].map)).then_some(Doubt::TooFar);
        let doubt = doubt.or((own.len() > 1).then_some(Doubt::Symmetric));
        Verdict { pose: own[0].clone(), doubt, rivals: own[1..].to_vec() }
    };
    Ok(poses.chunk_by(|a, b| a.pair == b.pair).map(of_pair).collect())
}

/// Whether a pose has a `fraction` of the best one's agreement, or lacks no more than three standard deviations of it. A
/// narrower overlap is made up for, as far as twice.
fn keeps_up(own: Agreement, best: Agreement, fraction: f64) -> bool {
    let total = own.total * (best.samples / own.samples.max(1.0)).clamp(1.0, 2.0);
    total >= (fraction * best.total).min(best.total - 3.0 * (2.0 * best.total).sqrt())
}

/// Doubts the poses that the pipeline is not sure of. Returns starts for those whose match it finds elsewhere.
fn judge(
    correlator: &mut dyn Correlator,
    pyramid: &Pyramid,
    verdicts: &mut [Verdict],
    model: Model,
    is_thorough: bool,
) -> Result<Vec<Pose>> {
    let needed = TRUST + PER_PARAMETER * misfit::beyond_shift(model, pyramid.axes) as f64;
    let is_ample = |matches: &Matches| matches.sure().is_some_and(|found| found.evidence >= needed);
    let first = Canvas::around_smaller(pyramid, pyramid.searched)?;
    let finer =
        pyramid.searched.checked_sub(1).map(|level| Canvas::around_smaller(pyramid, level)).transpose()?;
    let found = matched(correlator, &first, &Vec::from_iter(verdicts.iter()), false)?;
    let mut found = Vec::from_iter(found.into_iter().map(|matches| (matches, &first)));
    // Content that faces none contradicts a match, unless the gaps are masked, which takes the host. And spots that look alike
    // may differ in more detail.
    for canvas in [&first].into_iter().chain(&finer).filter(|_| is_thorough) {
        let is_hopeful = |at: &usize| {
            let (matches, _) = &found[*at];
            let repeats = matches.doubt == Doubt::Rival && !std::ptr::eq(canvas, &first);
            !is_ample(matches) && !repeats && verdicts[*at].pose.fit.error().is_finite()
        };
        let hopeful = Vec::from_iter((0..verdicts.len()).filter(is_hopeful));
        let masked =
            matched(correlator, canvas, &Vec::from_iter(hopeful.iter().map(|&at| &verdicts[at])), true)?;
        hopeful.into_iter().zip(masked).for_each(|(at, matches)| found[at] = (matches, canvas));
    }

    let mut moved = Vec::new();
    for (Verdict { pose, doubt, .. }, (matches, canvas)) in verdicts.iter_mut().zip(found) {
        let Some(best) = matches.all.first().filter(|_| is_ample(&matches)) else {
            let is_met = matches.all.first().is_some_and(|best| best.evidence >= needed);
            *doubt = doubt.filter(|&own| is_met || own == Doubt::TooFar).or(Some(match matches.doubt {
                Doubt::Rival if is_met => Doubt::Rival,
                Doubt::OneSpot => Doubt::OneSpot,
                _ => Doubt::Weak,
            }));
            continue;
        };
        let shift = DVec3::from(best.covariance.measured(best.shift).to_array());
        let is_elsewhere = !best.covariance.covers(best.shift, 1.0);
        if is_elsewhere && (best.correlation < 0.0 || pose.fit.error().is_infinite()) {
            // The starts missed this match, so their race says nothing of its twins. A later attempt has to find it.
            *doubt = Some(Doubt::Weak);
        } else if is_elsewhere && doubt.is_none() {
            *doubt = Some(Doubt::Rival);
            moved.push(Pose::new(pose.pair, canvas.shifted(pose.map, shift)));
        }
    }
    Ok(moved)
}

/// What the pipeline makes of each pair as its pose lays it out.
fn matched(
    correlator: &mut dyn Correlator,
    canvas: &Canvas<'_>,
    verdicts: &[&Verdict],
    masks_gaps: bool,
) -> Result<Vec<Matches>> {
    // What stayed with the camera has been moved along, so it is not at zero.
    let parameters = &Parameters {
        camera: Camera::Removed,
        lowers_hot_pixels: false,
        removes_ripple: false,
        polishes: false,
        ..Parameters::ROBUST
    };
    let mut found = Vec::with_capacity(verdicts.len());
    for verdicts in verdicts.chunks(canvas.at_once()) {
        let maps = Vec::from_iter(verdicts.iter().map(|verdict| (verdict.pose.pair, verdict.pose.map)));
        let [reference, moving] =
            &if masks_gaps { canvas.lay(correlator, &maps) } else { canvas.detail(correlator, &maps) }?;
        let (geometry, priors) = (&canvas.geometry, &vec![parameters.prior(); maps.len()]);
        found.extend(matching::find(
            correlator,
            &Pairs { reference, moving, geometry, parameters, priors, gaps: None },
            None,
        )?);
    }
    Ok(found)
}
