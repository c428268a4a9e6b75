//! The ways to a pose, from the quickest to the most thorough. Each takes the pairs that the earlier ones leave open.

use glam::DAffine3;
use imagekit_core::engine::{Correlator, Stencil};

use super::Job;
use super::pyramid::{Pyramid, corners};
use super::refine::Pose;
use super::search::{self, Starts};
use super::verdict::{self, Verdict};
use crate::Result;
use crate::register::matching::{self, Pairs};
use crate::register::{Camera, Doubt, Parameters};

/// What stays with the camera matches itself in poses that move no corner further than this, in pixels.
const UNMOVED: f64 = 1.5;
/// If it is all that matches, the pose is within this many. It pulls one further only where a specimen is left unexplained.
const HELD: f64 = 0.5;
/// Blocks that correlate this well leave no more than aliasing does.
const EXPLAINS_ALL: f64 = 0.97;

/// The best that is known of each pair of a pyramid.
pub(super) struct Attempts<'a> {
    pyramid: &'a Pyramid,
    job: &'a Job,
    /// `None` for a pair that is blank.
    pub verdicts: Vec<Option<Verdict>>,
}

impl<'a> Attempts<'a> {
    pub fn new(correlator: &mut dyn Correlator, pyramid: &'a Pyramid, job: &'a Job) -> Result<Self> {
        let guess = |(pair, is_blank): (usize, bool)| {
            (!is_blank).then(|| Verdict {
                pose: Pose::new(pair, DAffine3::IDENTITY),
                doubt: Some(Doubt::Weak),
                rivals: Vec::new(),
            })
        };
        Ok(Self {
            pyramid,
            job,
            verdicts: pyramid.blanks(correlator)?.into_iter().enumerate().map(guess).collect(),
        })
    }

    fn pairs(&self, is_wanted: impl Fn(&Verdict) -> bool) -> Vec<usize> {
        self.verdicts
            .iter()
            .flatten()
            .filter(|verdict| is_wanted(verdict))
            .map(|verdict| verdict.pose.pair)
            .collect()
    }

    /// Those in which nothing has matched.
    fn unmatched(&self) -> Vec<usize> {
        self.pairs(|verdict| matches!(verdict.doubt, Some(Doubt::Weak | Doubt::OneSpot | Doubt::TooFar)))
    }

    fn take(&mut self, verdicts: impl IntoIterator<Item = Verdict>) {
        for verdict in verdicts {
            let pair = verdict.pose.pair;
            self.verdicts[pair] = Some(verdict);
        }
    }

    /// Refines and judges starts that are in the order of their pairs.
    pub fn start_from(&mut self, correlator: &mut dyn Correlator, mut starts: Vec<Pose>) -> Result<()> {
        starts.retain(|start| self.verdicts[start.pair].is_some());
        verdict::reach(correlator, self.pyramid, starts, self.job, true).map(|verdicts| self.take(verdicts))
    }

    /// Tries the likely turns, and then all. A match stands at once only if the spectra suggested it, for they would have
    /// suggested its symmetric twins too.
    pub fn search(&mut self, correlator: &mut dyn Correlator) -> Result<()> {
        let (pyramid, all) = (self.pyramid, self.pairs(|_| true));
        let Starts { poses, suggested } = search::likely(correlator, pyramid, &all, self.job, 0.0)?;
        self.start_from(correlator, poses)?;
        let mut starts = Vec::new();
        for (Verdict { pose, doubt, .. }, suggested) in self.verdicts.iter().flatten().zip(suggested) {
            let is_suggested =
                suggested.is_none_or(|all| all.iter().any(|&own| search::is_near(pyramid, pose.map, own)));
            starts.extend((doubt.is_some() || !is_suggested).then(|| Pose::new(pose.pair, pose.map)));
        }
        // A twin that has been found stays one.
        starts.retain(|start| {
            self.verdicts[start.pair].as_ref().is_some_and(|own| own.doubt != Some(Doubt::Symmetric))
        });
        let open = Vec::from_iter(starts.iter().map(|start| start.pair));
        starts.extend(search::sweep(correlator, pyramid, &open, self.job)?);
        starts.sort_by_key(|start| start.pair);
        self.start_from(correlator, starts)
    }

    /// Matches the edges of the pairs whose intensities do not, as with another stain or inverted contrast.
    pub fn search_edges(&mut self, correlator: &mut dyn Correlator) -> Result<()> {
        let (open, job) = (self.unmatched(), self.job);
        if open.is_empty() {
            return Ok(());
        }
        let edges = &self.pyramid.edges(correlator)?;
        let mut starts = search::likely(correlator, edges, &open, job, 0.0)?.poses;
        starts.extend(search::sweep(correlator, edges, &open, job)?);
        starts.sort_by_key(|start| start.pair);
        let mut found = verdict::reach(correlator, edges, starts, job, true)?;
        found.retain(|verdict| matches!(verdict.doubt, None | Some(Doubt::Symmetric | Doubt::Rival)));
        // The intensities may still be the more exact.
        let starts = found.iter().map(|verdict| Pose::new(verdict.pose.pair, verdict.pose.map)).collect();
        for (Verdict { pose: own, .. }, Verdict { pose, .. }) in
            found.iter_mut().zip(verdict::race(correlator, self.pyramid, starts, job)?)
        {
            let apart = edges.apart([own.map, pose.map], &corners(own.fit.bounds));
            own.fit.correlation = pose.fit.correlation;
            if pose.fit.error() < own.fit.error() && apart <= UNMOVED.max(4.0 * own.fit.error()) {
                *own = pose;
            }
        }
        self.take(found);
        Ok(())
    }

    /// Asks the pipeline for a mere shift, at full resolution. It sees narrower overlaps and finer content, and tells a still
    /// specimen from the camera's pattern. The pyramid is that of the `picked` pairs.
    pub fn consult_shift(
        &mut self,
        correlator: &mut dyn Correlator,
        pairs: &Pairs<'_>,
        picked: &[usize],
    ) -> Result<()> {
        let (pyramid, job) = (self.pyramid, self.job);
        let apart = |pose: &Pose, map| pyramid.apart([pose.map, map], &corners(pose.fit.bounds));
        let may_be_camera = |Verdict { pose, doubt, .. }: &Verdict| {
            let leaves_specimen = pose.differs && pose.agreement.correlation < EXPLAINS_ALL;
            let reach = if leaves_specimen { UNMOVED } else { HELD + 3.0 * pose.fit.error() };
            pairs.parameters.camera == Camera::AtZero
                && doubt.is_none()
                && apart(pose, DAffine3::IDENTITY) <= reach
        };
        let mut open = [self.pairs(may_be_camera), self.unmatched()].concat();
        open.sort_unstable();
        // Hot pixels were lowered before, and copies lack the levels that tell them.
        let parameters = &Parameters { lowers_hot_pixels: false, ..*pairs.parameters };
        for open in open.chunks(pairs.count().div_ceil(2)) {
            let picks = Vec::from_iter(open.iter().map(|&pair| picked[pair]));
            let copies = [
                correlator.stencil(pairs.reference, &picks, Stencil::COPY)?,
                correlator.stencil(pairs.moving, &picks, Stencil::COPY)?,
            ];
            let found = matching::find(
                correlator,
                &Pairs { parameters, priors: &pairs.priors[..picks.len()], ..pairs.with(&copies) },
                None,
            )?;
            let (mut starts, mut field) = (Vec::new(), Vec::new());
            for (&pair, matches) in open.iter().zip(found) {
                let Some(own) = &mut self.verdicts[pair] else { continue };
                match matches.sure().map(|found| pyramid.pose_of(found.shift.into())) {
                    Some(map) if own.doubt.is_none() && apart(&own.pose, map) <= UNMOVED => continue,
                    Some(map) => {
                        starts.push(Pose::new(pair, map));
                        // A lone feature that vouches for a shift may still have a twin. What stays with the camera is none.
                        let earlier =
                            own.poses().filter(|pose| own.doubt.is_some() && pose.fit.error().is_finite());
                        let maps = [map].into_iter().chain(earlier.map(|pose| pose.map));
                        field.extend(maps.map(|map| Pose::new(pair, map)));
                    }
                    None => {}
                }
                own.doubt = own.doubt.or(Some(if matches.is_sure { Doubt::Camera } else { matches.doubt }));
            }
            // The pipeline vouches for a pose that agrees with its shift in the middle of the overlap.
            let refined = verdict::race(correlator, pyramid, field, job)?;
            let agreeing = refined.into_iter().zip(starts).filter(|(Verdict { pose, .. }, start)| {
                pyramid.apart([pose.map, start.map], &[pose.fit.bounds[0].midpoint(pose.fit.bounds[1])])
                    <= UNMOVED
            });
            self.take(agreeing.map(|(verdict, _)| verdict));
        }
        Ok(())
    }
}
