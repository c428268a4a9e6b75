//! Rigid, similarity and affine registration.
//!
//! 1. Starts: on a [`pyramid`] of each pair, [`log_polar`] spectra suggest turns, or a [`search`] tries them all.
//! 2. Refinement: Gauss–Newton steps [`refine`] each start from coarse to fine.
//! 3. The [`verdict`]: the best has no rival, and the [matching pipeline](super::matching) is sure of the pair as it lays
//!    it out. A [`misfit`] names the model that would do better, as [`turned`] does for a mere shift.
//!
//! Poses map a space in which voxels have their true proportions, so that a turn is one.

mod attempts;
mod block;
mod canvas;
mod job;
mod log_polar;
mod misfit;
mod parameters;
mod pyramid;
mod refine;
mod search;
mod step;
mod turned;
mod verdict;

use imagekit_core::engine::Correlator;

use self::attempts::Attempts;
pub(super) use self::job::Job;
use self::pyramid::Pyramid;
use self::refine::Pose;
use self::verdict::Verdict;
use super::matching::{self, Pairs};
use super::{Doubt, Model, Registration, SHALLOW};
use crate::{Error, Result, Shift, Transform};

/// A trusted pose has at most this standard error at the worst corner, in pixels, as a trusted shift has.
const LARGEST_ERROR: f64 = 0.5;
/// No pose is exact between two sections or two stains, however fine the pixels. Images that differ by more than noise may
/// have a standard error of this fraction of the diagonal of what matches, which is a turn of a third of a degree if that fills the
/// overlap. Empty or unlike surroundings only carry the error further, and earn no allowance.
const LARGEST_SCATTER: f64 = 0.003;
/// Images with a shorter side show no turn.
const LEAST_SIDE: usize = 24;

/// Registers each pair under the job's model: from its start, if there are any.
pub(super) fn find(
    correlator: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    job: &Job,
    starts: Option<&[Transform]>,
) -> Result<Vec<Registration>> {
    let (geometry, all) = (pairs.geometry, Vec::from_iter(0..pairs.count()));
    if (geometry.reference[2] == 1) != (geometry.moving[2] == 1) {
        let needed = "2 or more beside a stack, unless the model is a translation";
        return Err(Error::InvalidValue { what: "the number of an image's slices", value: 1.0, needed });
    }
    let lowers = pairs.parameters.lowers_hot_pixels && geometry.reference == geometry.moving;
    let cleaned = if lowers { correlator.without_hot_pixels(pairs.reference, pairs.moving)? } else { None };
    let job = &Job { shares_reference: job.shares_reference && cleaned.is_none(), ..*job };
    let pairs = &cleaned.as_ref().map_or(*pairs, |images| pairs.with(images));
    on_valid_pixels(correlator, pairs, &all, job, &|correlator, pairs, [picked, numbers], job| {
        let pyramid = &Pyramid::new(correlator, pairs, picked, job, true)?;
        let mut attempts = Attempts::new(correlator, pyramid, job)?;
        if let Some(starts) = starts {
            let start = |(pair, &number): (usize, &usize)| {
                let (map, middle) = (pyramid.pose_of(starts[number]), pyramid.centre(0));
                let linear = misfit::nearest(map.matrix3, job.model, pyramid.axes);
                Pose::new(
                    pair,
                    glam::DAffine3::from_mat3_translation(
                        linear,
                        map.transform_point3(middle) - linear * middle,
                    ),
                )
            };
            attempts.start_from(correlator, numbers.iter().enumerate().map(start).collect())?;
        } else {
            attempts.search(correlator)?;
            attempts.search_edges(correlator)?;
            attempts.consult_shift(correlator, pairs, picked)?;
        }
        let of_pair = |own: &Option<Verdict>| {
            own.as_ref().map_or(Registration::NO_SIGNAL, |own| conclude(pyramid, own))
        };
        let mut found = Vec::from_iter(attempts.verdicts.iter().map(of_pair));
        if job.names_model && job.model < Model::Affine {
            let sure = attempts.verdicts.into_iter().flatten().filter(|verdict| verdict.doubt.is_none());
            let answers = Vec::from_iter(sure.map(|verdict| verdict.pose));
            for (Pose { pair, .. }, misfit) in
                answers.iter().zip(misfit::measure(correlator, pyramid, &answers, job.model)?)
            {
                found[*pair] = misfit.wider.map_or(found[*pair], |model| found[*pair].needing(model));
            }
        }
        Ok(found)
    })
}

/// Doubts the `suspects` among some shifts if their images are turned, scaled or sheared.
pub(super) fn doubt_shifts(
    correlator: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    job: &Job,
    found: &mut [Registration],
    suspects: &[usize],
) -> Result<()> {
    let [a, b] = [pairs.geometry.reference, pairs.geometry.moving];
    if suspects.is_empty()
        || (a[2] == 1) != (b[2] == 1)
        || a[..2].iter().chain(&b[..2]).any(|&side| side < LEAST_SIDE)
    {
        return Ok(());
    }
    let job = &Job { model: Model::Affine, ..*job };
    let wider =
        on_valid_pixels(correlator, pairs, suspects, job, &|correlator, pairs, [picked, numbers], job| {
            let pyramid = &Pyramid::new(correlator, pairs, picked, job, false)?;
            let shifts =
                numbers.iter().map(|&number| found[number].transform().map(|shift| pyramid.pose_of(shift)));
            turned::wider_models(correlator, pyramid, &Vec::from_iter(shifts), job)
        })?;
    for (&pair, model) in suspects.iter().zip(wider) {
        found[pair] = model.map_or(found[pair], |model| found[pair].needing(model));
    }
    Ok(())
}

/// It is given some pairs, those of them to work on, and the numbers that these had at first.
type Work<'a, R> = dyn Fn(&mut dyn Correlator, &Pairs<'_>, [&[usize]; 2], &Job) -> Result<Vec<R>> + 'a;

/// The results of `work` for the picked pairs, with NaN in place of their padding and overlays.
fn on_valid_pixels<R>(
    correlator: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    picked: &[usize],
    job: &Job,
    work: &Work<'_, R>,
) -> Result<Vec<R>> {
    let Some(blanked) = matching::blanked(correlator, pairs, picked)? else {
        return work(correlator, pairs, [picked; 2], job);
    };
    let is_blanked = |pair: &usize| blanked.picked.binary_search(pair).is_ok();
    let (rest, own) = (
        Vec::from_iter(picked.iter().copied().filter(|pair| !is_blanked(pair))),
        Vec::from_iter(0..blanked.picked.len()),
    );
    let mut found = [
        if rest.is_empty() { Vec::new() } else { work(correlator, pairs, [&rest; 2], job)? },
        work(
            correlator,
            &blanked.pairs(pairs),
            [&own, &blanked.picked],
            &Job { shares_reference: false, ..*job },
        )?,
    ]
    .map(Vec::into_iter);
    Ok(picked.iter().filter_map(|pair| found[usize::from(is_blanked(pair))].next()).collect())
}

fn conclude(pyramid: &Pyramid, Verdict { pose, doubt, .. }: &Verdict) -> Registration {
    let [errors, diagonal] = [pose.fit.errors, pose.fit.extent].map(|lengths| lengths / pyramid.voxel);
    let most = LARGEST_ERROR.max(if pose.differs { LARGEST_SCATTER * diagonal.length() } else { 0.0 });
    let is_shallow = pyramid.sizes.iter().any(|size| size[2] < SHALLOW);
    let is_precise = errors.x.hypot(errors.y) <= most && (errors.z <= most || is_shallow);
    Registration::of_transform(
        pyramid.in_pixels(pose.map, [pyramid.voxel; 2]),
        (Shift::of(pyramid.sizes[0]) - Shift::all(1.0)) / 2.0,
        Shift::from_array(errors.to_array()),
        pose.fit.correlation,
        doubt.or((!is_precise).then_some(Doubt::Imprecise)),
    )
}
