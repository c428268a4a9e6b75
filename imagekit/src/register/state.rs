//! What a registrar holds: its workers, its options and a kept reference.

use std::sync::Arc;

use imagekit_core::engine::{Correlator, Images, Spectra};
use imagekit_core::{Size, executor};
use serde::{Deserialize, Serialize};

use super::matching::{self, Begun, Pairs};
use super::models::{self, Job};
use super::{
    Camera, Doubt, Geometry, Matches, Model, Options, Parameters, Registration, Workers, as_intensities,
};
use crate::camera::Specimen;
use crate::{Buffer, Engine, Error, Result, Shift, Source, Transform};

pub(crate) struct RegistrarState {
    pub workers: Workers,
    options: Options,
    pub camera: Camera,
    /// Whether shifts need not be as precise as they can be.
    pub is_rough: bool,
    /// How far the content deforms, in pixels, if a shift is only the start of a fit that checks it.
    pub deformation: f64,
    /// Whether an answer is doubted if a wider model shows it to be pixels off.
    pub names_model: bool,
    kept: Option<Kept>,
}

/// A reference, with the spectrum that the first pass starts from, in the shape that was last used.
struct Kept {
    image: Images<'static>,
    size: Size,
    spectrum: Option<(Size, Spectra)>,
    /// Its pixels, if there is a cluster that may need them.
    copy: Option<Arc<Buffer>>,
}

/// All that decides a registrar's answers.
#[derive(Serialize, Deserialize)]
pub(crate) struct Snapshot {
    options: Options,
    camera: Camera,
    is_rough: bool,
    deformation: f64,
    names_model: bool,
    kept: Option<Arc<Buffer>>,
}

impl Default for Snapshot {
    fn default() -> Self {
        Self {
            options: Options::new(),
            camera: Camera::AtZero,
            is_rough: false,
            deformation: 0.0,
            names_model: false,
            kept: None,
        }
    }
}

impl RegistrarState {
    pub fn new(engine: &Engine, options: Options) -> Result<Self> {
        options.check()?;
        Ok(Self {
            workers: Workers::new(engine, &options)?,
            options,
            camera: Camera::AtZero,
            is_rough: false,
            deformation: 0.0,
            names_model: false,
            kept: None,
        })
    }

    /// One whose batches are jobs of their own, and so tell the executor their progress.
    pub fn for_users(engine: &Engine, options: Options) -> Result<Self> {
        let mut state = Self::new(engine, options)?;
        (state.workers.reports, state.names_model) = (true, true);
        Ok(state)
    }

    pub fn snapshot(&self) -> Snapshot {
        let (&Self { camera, is_rough, deformation, names_model, .. }, options) =
            (self, self.options.clone());
        let kept = self.kept.as_ref().and_then(|kept| kept.copy.clone());
        Snapshot { options, camera, is_rough, deformation, names_model, kept }
    }

    /// One that answers as another did. It has the plans and the memory of the `last`, if they suit.
    pub fn reused<'a>(
        engine: &Engine,
        last: &'a mut Option<Self>,
        snapshot: Snapshot,
    ) -> Result<&'a mut Self> {
        let Snapshot { options, camera, is_rough, deformation, names_model, kept } = snapshot;
        let workers =
            last.take().map(|last| last.workers).filter(|workers| workers.precision == options.precision);
        let mut workers = workers.map_or_else(|| Workers::new(engine, &options), Ok)?;
        workers.is_host_bound = false;
        let state =
            last.insert(Self { workers, options, camera, is_rough, deformation, names_model, kept: None });
        state.keep(kept.as_deref().map(|kept| kept as _))?;
        Ok(state)
    }

    /// Does some work with other options, of the same precision.
    pub fn with_options<R>(
        &mut self,
        change: impl FnOnce(Options) -> Options,
        work: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let changed = change(self.options.clone());
        let own = std::mem::replace(&mut self.options, changed);
        let result = work(self);
        self.options = own;
        result
    }

    fn parameters(&self) -> Parameters {
        let (own, &Self { camera, deformation, .. }) = (Parameters::of(self.options.method), self);
        let takes_clear_peak = own.takes_clear_peak || deformation > 0.0;
        Parameters { camera, deformation, takes_clear_peak, polishes: !self.is_rough, ..own }
    }

    /// Registers each moving frame against the reference with the same number.
    pub fn pairs(&mut self, references: &dyn Source, moving: &dyn Source) -> Result<Vec<Registration>> {
        let job = &Job::new(&self.options, false, self.names_model);
        let (parameters, Self { workers, options, .. }, count) =
            (&self.parameters(), self, moving.frame_count());
        if references.frame_count() != count {
            return Err(Error::Unpaired { references: references.frame_count(), moving: count });
        }
        let geometry = &Geometry::new(references.size(), moving.size(), options)?;
        masked([(references, 0), (moving, 1)], options, |pair @ [references, moving]| {
            workers.in_parts(count, geometry, options, &|worker, part| {
                let priors = &vec![parameters.prior(); part.len()];
                let (taper, shape) = (parameters.taper, geometry.first_shape);
                if count == 1
                    && job.model == Model::Translation
                    && let Some(lone) =
                        worker.correlate_pair(pair, taper, shape, &matching::whitening(geometry))?
                {
                    let ([reference, moving], begun) =
                        (&lone.images, Begun::Pair(&lone.surface, &lone.measured));
                    let pairs = &Pairs { reference, moving, geometry, parameters, priors, gaps: None };
                    return register(worker, pairs, job, Some(begun));
                }
                let (reference, moving) =
                    (&worker.load(references, part.clone())?, &worker.load(moving, part)?);
                register(
                    worker,
                    &Pairs { reference, moving, geometry, parameters, priors, gaps: None },
                    job,
                    None,
                )
            })
        })
    }

    /// Refines a start for each moving frame, against the reference with the same number or the only one, and judges the
    /// result as a search's would be. The starts must be within a few pixels.
    pub fn refine(
        &mut self,
        references: &dyn Source,
        moving: &dyn Source,
        starts: &[Transform],
    ) -> Result<Vec<Registration>> {
        let (is_shared, count) = (references.frame_count() == 1, moving.frame_count());
        let job = &Job::new(&self.options, is_shared, self.names_model);
        let (parameters, Self { workers, options, .. }) = (&self.parameters(), self);
        if starts.len() != count || !(is_shared || references.frame_count() == count) {
            return Err(Error::Unpaired { references: references.frame_count(), moving: count });
        }
        let geometry = &Geometry::new(references.size(), moving.size(), options)?;
        masked([(references, 0), (moving, 1)], options, |[references, moving]| {
            workers.in_parts(count, geometry, options, &|worker, part| {
                let reference = &worker.load(references, if is_shared { 0..1 } else { part.clone() })?;
                let (moving, priors) =
                    (&worker.load(moving, part.clone())?, &vec![parameters.prior(); part.len()]);
                let pairs = &Pairs { reference, moving, geometry, parameters, priors, gaps: None };
                models::find(worker, pairs, job, Some(&starts[part]))
            })
        })
    }

    /// Copies one image to the engine, or with `None` drops the one that is there.
    pub fn keep(&mut self, reference: Option<&dyn Source>) -> Result<()> {
        self.kept = None;
        if let Some(reference) = reference {
            let size = reference.size();
            Geometry::new(size, size, &self.options)?;
            let copy = executor::cluster().map(|_| Buffer::of(reference).map(Arc::new)).transpose()?;
            let reference = copy.as_deref().map_or(reference, |copy| copy);
            let image =
                masked([(reference, 0)], &self.options, |[reference]| self.workers.first().keep(reference))?;
            self.kept = Some(Kept { image, size, spectrum: None, copy });
        }
        Ok(())
    }

    /// Registers each moving frame against the kept one, which has its type and channels.
    pub fn against_kept(&mut self, moving: &dyn Source) -> Result<Vec<Registration>> {
        let job = &Job::new(&self.options, true, self.names_model);
        let (parameters, Self { workers, options, kept, .. }) = (&self.parameters(), self);
        let Kept { image: reference, size, spectrum, .. } = kept.as_mut().expect("a reference was kept");
        let geometry = &Geometry::new(*size, moving.size(), options)?;
        let shape = geometry.first_shape;
        let (_, spectrum) = &*match spectrum.take_if(|(made_for, _)| *made_for == shape) {
            Some(same) => spectrum.insert(same),
            None => {
                spectrum.insert((shape, matching::tapered(workers.first(), reference, geometry, parameters)?))
            }
        };
        masked([(moving, 1)], options, |[moving]| {
            workers.in_parts(moving.frame_count(), geometry, options, &|worker, part| {
                let (moving, priors) =
                    (&worker.load(moving, part.clone())?, &vec![parameters.prior(); part.len()]);
                register(
                    worker,
                    &Pairs { reference, moving, geometry, parameters, priors, gaps: None },
                    job,
                    Some(Begun::Reference(spectrum)),
                )
            })
        })
    }
}

/// Calls `work` with each source as an engine takes it, under the mask of the side beside it.
fn masked<R, const N: usize>(
    sources: [(&dyn Source, usize); N],
    options: &Options,
    work: impl FnOnce([&dyn Source; N]) -> Result<R>,
) -> Result<R> {
    as_intensities(sources.map(|(source, _)| source), |intensities| {
        if options.masks.iter().all(Option::is_none) {
            return work(intensities);
        }
        let specimens: [_; N] = std::array::from_fn(|at| {
            Specimen::masked(intensities[at], options.masks[sources[at].1].as_ref())
        });
        specimens.iter().try_for_each(Specimen::check)?;
        work(specimens.each_ref().map(|specimen| specimen as _))
    })
}

fn register(
    worker: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    job: &Job,
    begun: Option<Begun<'_>>,
) -> Result<Vec<Registration>> {
    if job.model != Model::Translation {
        return models::find(worker, pairs, job, None);
    }
    let (found, geometry) = (matching::find(worker, pairs, begun)?, pairs.geometry);
    let whole = |matches: &Matches| {
        matches.all.first().map_or(Shift::ZERO, |best| geometry.limit(best.shift).map(f64::round))
    };
    let known = |matches: &Matches| {
        matches.pearson.filter(|&(at, _)| at == whole(matches)).map(|(_, pearson)| pearson)
    };
    let unknown = found.iter().enumerate().filter(|(_, matches)| known(matches).is_none());
    let sums =
        pairs.sums(worker, &Vec::from_iter(unknown.map(|(pair, matches)| (pair, whole(matches)))), 0.0)?;
    let mut measured = sums.iter().map(|sums| sums.correlation(0.0));
    let mut registrations: Vec<_> = found
        .iter()
        .map(|matches| geometry.conclude(matches, known(matches).or_else(|| measured.next()).unwrap_or(0.0)))
        .collect();
    if !job.names_model {
        return Ok(registrations);
    }
    let is_smeared = matching::smeared(worker, pairs, &found)?;
    // A turn leaves more than noise unexplained, and widens a peak that was taken as it is. The fast method looks for none in a pair that
    // matches no better than chance.
    let may_be_turned = |&pair: &usize| {
        let matches = &found[pair];
        let is_likely = matches.all.first().is_some_and(|best| best.evidence > 0.0);
        match registrations[pair].doubt() {
            None => is_smeared[pair] || (is_likely && !matches.explains_all),
            Some(doubt) => (pairs.parameters.searches || is_likely) && doubt != Doubt::TooFar,
        }
    };
    let suspects = Vec::from_iter((0..found.len()).filter(may_be_turned));
    models::doubt_shifts(worker, pairs, job, &mut registrations, &suspects)?;
    Ok(registrations)
}
