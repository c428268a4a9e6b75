//! Whether pairs that were registered by a shift are turned, scaled or sheared.

use glam::{DAffine3, DMat3};
use imagekit_core::engine::Correlator;

use super::pyramid::Pyramid;
use super::refine::Pose;
use super::{Job, misfit, search, verdict};
use crate::Result;
use crate::register::{Doubt, Model};

/// A turn is looked into if it gives a peak of this many times its surface's RMS. Noise reaches about 5.
const PROMISING: f64 = 7.0;

/// The model that each pair needs, if more than a shift. It comes with its shift if that was trusted, and the job is affine.
pub(super) fn wider_models(
    correlator: &mut dyn Correlator,
    pyramid: &Pyramid,
    shifts: &[Option<DAffine3>],
    job: &Job,
) -> Result<Vec<Option<Model>>> {
    let answer = |pair: usize| Some(Pose::new(pair, shifts[pair]?));
    let answers = Vec::from_iter((0..shifts.len()).filter_map(answer));
    let (mut wider, mut is_open) = (vec![None; shifts.len()], vec![true; shifts.len()]);
    for (answer, found) in
        answers.iter().zip(misfit::measure(correlator, pyramid, &answers, Model::Translation)?)
    {
        (wider[answer.pair], is_open[answer.pair]) = (found.wider, found.wider.is_none() && !found.is_close);
    }

    // A round outline has a shift however far its inside has turned.
    let open = Vec::from_iter((0..shifts.len()).filter(|&pair| is_open[pair]));
    let mut starts = Vec::new();
    for own in
        search::likely(correlator, pyramid, &open, job, PROMISING)?.poses.chunk_by(|a, b| a.pair == b.pair)
    {
        let answer = answer(own[0].pair);
        if answer.is_none() || !search::is_near(pyramid, own[0].map, DMat3::IDENTITY) {
            starts.extend(own.iter().cloned().chain(answer));
        }
    }
    for verdict in verdict::reach(correlator, pyramid, starts, job, false)? {
        // Symmetric content is turned if none of its twins is a shift, and only a trusted shift is sure to be among them.
        let (pair, needed) = (verdict.pose.pair, |pose| misfit::needed(pyramid, pose, Model::Translation));
        if verdict.doubt.is_none() || (verdict.doubt == Some(Doubt::Symmetric) && shifts[pair].is_some()) {
            wider[pair] = verdict.poses().map(needed).min().flatten();
        }
    }
    Ok(wider)
}
