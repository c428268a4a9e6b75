//! Whether an answer leaves the corners of the overlap pixels off, and which model would not.

use glam::{DAffine3, DMat3};
use imagekit_core::engine::Correlator;

use super::pyramid::{Pyramid, corners};
use super::refine::{self, Pose};
use crate::Result;
use crate::register::{Model, TRUST};

/// An answer is doubted if it leaves a corner this many pixels off…
const OFF: f64 = 2.0;
/// …and any answer of its model would leave one this many standard errors off, and half as many pixels.
const SIGNIFICANT: f64 = 5.0;
/// A model serves if it leaves no corner further off than this many pixels, or standard errors.
const SERVES: [f64; 2] = [1.0, 3.0];
/// Blocks that correlate this well on average leave no large part unmatched.
const CLOSE: f64 = 0.8;

/// How many parameters a model has beside the shift.
pub(super) fn beyond_shift(model: Model, axes: usize) -> usize {
    let turns = axes * (axes - 1) / 2;
    match model {
        Model::Translation => 0,
        Model::Rigid => turns,
        Model::Similarity => turns + 1,
        Model::Affine => axes * axes,
    }
}

/// What a pose of a wider model shows of an answer.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Misfit {
    /// The model to use instead.
    pub wider: Option<Model>,
    /// Whether so much of the overlap matches that no other pose can be the true one.
    pub is_close: bool,
    /// Whether it is exact enough to tell either way.
    is_decided: bool,
}

/// Refines an affine pose from each answer of a `model`, until it shows whether they differ. Where the content lies in a small part of the
/// overlap, it may not; a narrower model then may, since it reaches the corners more exactly.
pub(super) fn measure(
    correlator: &mut dyn Correlator,
    pyramid: &Pyramid,
    answers: &[Pose],
    model: Model,
) -> Result<Vec<Misfit>> {
    let mut found = against(correlator, pyramid, answers, [model, Model::Affine])?;
    for wider in [Model::Similarity, Model::Rigid].into_iter().filter(|&wider| wider > model) {
        let open = Vec::from_iter((0..answers.len()).filter(|&at| !found[at].is_decided));
        let some = Vec::from_iter(open.iter().map(|&at| answers[at].clone()));
        for (at, own) in open.into_iter().zip(against(correlator, pyramid, &some, [model, wider])?) {
            found[at] = Misfit { is_close: found[at].is_close, ..own };
        }
    }
    Ok(found)
}

fn against(
    correlator: &mut dyn Correlator,
    pyramid: &Pyramid,
    answers: &[Pose],
    [model, wider]: [Model; 2],
) -> Result<Vec<Misfit>> {
    let anew = |answer: &Pose| Pose::new(answer.pair, answer.map);
    let (mut poses, mut found) =
        (Vec::from_iter(answers.iter().map(anew)), vec![Misfit::default(); answers.len()]);
    for level in (0..pyramid.levels.len()).rev() {
        refine::at_level(correlator, pyramid, level, wider, &mut poses)?;
        let mut accused = Vec::new();
        for (at, pose) in
            poses.iter_mut().enumerate().filter(|(_, pose)| level <= pyramid.searched && !pose.is_final)
        {
            let (off, error) =
                (pyramid.apart([pose.map, answers[at].map], &corners(pose.fit.bounds)), error(pyramid, pose));
            found[at].wider = needed(pyramid, pose, model).filter(|_| off > OFF);
            found[at].is_close |= pose.agreement.correlation >= CLOSE;
            found[at].is_decided = found[at].wider.is_some() || off + error < OFF;
            pose.is_final = found[at].is_decided;
            accused.extend(found[at].wider.map(|_| at));
        }
        // Where a part of the specimen has moved by itself, an affine pose leans towards it, and fits neither that nor the rest.
        let mut own = Vec::from_iter(accused.iter().map(|&at| anew(&answers[at])));
        refine::at_level(correlator, pyramid, level, model, &mut own)?;
        for (at, own) in accused.into_iter().zip(own) {
            found[at].wider.take_if(|_| poses[at].agreement.total < own.agreement.total + TRUST);
        }
    }
    Ok(found)
}

/// The least model that serves for an affine pose, if it significantly exceeds this one.
pub(super) fn needed(pyramid: &Pyramid, pose: &Pose, model: Model) -> Option<Model> {
    let (error, middle) = (error(pyramid, pose), pose.fit.bounds[0].midpoint(pose.fit.bounds[1]));
    let left = |model| {
        let linear = nearest(pose.map.matrix3, model, pyramid.axes);
        let own =
            DAffine3::from_mat3_translation(linear, pose.map.transform_point3(middle) - linear * middle);
        pyramid.apart([pose.map, own], &corners(pose.fit.bounds))
    };
    let serves = |&wider: &Model| wider > model && left(wider) <= SERVES[0].max(SERVES[1] * error);
    (left(model) > (SIGNIFICANT * error).max(0.5 * OFF))
        .then(|| [Model::Rigid, Model::Similarity].into_iter().find(serves).unwrap_or(Model::Affine))
}

/// The standard error at the worst corner, in pixels. That along z counts if the slices show it at all.
fn error(pyramid: &Pyramid, pose: &Pose) -> f64 {
    let errors = pose.fit.errors / pyramid.voxel;
    if errors.z.is_finite() { errors.length() } else { errors.x.hypot(errors.y) }
}

/// The nearest linear part that a model has.
pub(super) fn nearest(linear: DMat3, model: Model, axes: usize) -> DMat3 {
    // Newton's iteration for the polar decomposition converges quadratically.
    let turn = (0..8).fold(linear, |own, _| (own + own.inverse().transpose()) * 0.5);
    let scale = glam::DVec3::splat(linear.determinant().powf(1.0 / axes as f64));
    match model {
        Model::Translation => DMat3::IDENTITY,
        Model::Rigid => turn,
        Model::Similarity => turn * DMat3::from_diagonal(if axes == 2 { scale.with_z(1.0) } else { scale }),
        Model::Affine => linear,
    }
}
