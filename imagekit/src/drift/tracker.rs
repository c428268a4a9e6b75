use std::fmt;

use super::session::Session;
use super::track::count_from_first;
use super::{
    Against, Correction, Drift, Model, Options, chain, first, fixed, mean, piecewise, rigid, turned,
};
use crate::camera::Specimen;
use crate::register::{self, Camera, Method, RegistrarState, as_intensities};
use crate::{
    Batch, Crop, Deformer, Engine, Error, Image, Metadata, Rank, Resampled, Resampler, Resident, Result,
    Sample, Shift, Source, View, Xyz,
};
use imagekit_core::{executor, volume};
use ndarray::{Array, ArrayViewMut, AsArray, RemoveAxis};

/// The bytes of frames that are held at once unless told otherwise: a sixteenth of the scratch memory.
const CHUNK_BYTES: usize = 256 << 20;

/// Parts of a frame that deforms are expected within so many pixels of one another's shift. Heuristic.
const DEFORMATION: f64 = 8.0;

/// Finds the drift of movies. It holds plans and scratch memory, so keep it for repeated work.
pub struct Tracker {
    engine: Engine,
    registrar: RegistrarState,
    options: Options,
}

impl Tracker {
    /// A tracker that computes on `engine`.
    ///
    /// # Errors
    /// If an option is out of range, or the driver fails.
    pub fn new(engine: &Engine, options: Options) -> Result<Self> {
        options.check()?;
        Ok(Self {
            engine: engine.with_fft()?,
            registrar: RegistrarState::new(engine, options.pairs.clone())?,
            options,
        })
    }

    /// Finds how far the content of each frame has moved: `[t, y, x]`, `[t, z, y, x]`, or any other batch.
    ///
    /// # Errors
    /// If the frames are empty or too large, or the GPU fails or has no room. Frames that match nothing are no
    /// error: see [`Drift::marked`].
    pub fn track<'a, P: Sample>(&mut self, frames: impl Into<Batch<'a, P>>) -> Result<Drift> {
        self.run(frames.into().source(), None, &mut |_| ())
    }

    /// As [`track`](Self::track), but against a `reference` of the frames' size, from which the shifts then count.
    ///
    /// # Errors
    /// As [`track`](Self::track), and if the reference has another size.
    pub fn track_against<'a, 'b, P: Sample, Q: Sample>(
        &mut self,
        reference: impl Into<Image<'a, Q>>,
        frames: impl Into<Batch<'b, P>>,
    ) -> Result<Drift> {
        self.run(frames.into().source(), Some(reference.into().source()), &mut |_| ())
    }

    /// Tracks an array of `[t, y, x]` or `[t, z, y, x]`, and applies the default [`Correction`]. Between the two, the frames
    /// [stay on the device](Resident) if they fit.
    ///
    /// # Errors
    /// As [`track`](Self::track).
    pub fn steady<'a, P: Sample, D: RemoveAxis<Smaller: Rank>>(
        &mut self,
        movie: impl AsArray<'a, P, D>,
    ) -> Result<(Drift, Array<P, D>)> {
        let movie = movie.into();
        let shape = movie.raw_dim();
        let movie = Resident::within(&self.engine, View::frames(movie), self.memory_limit(), &mut |_| ())?;
        let drift = self.run(&movie, None, &mut |_| ())?;
        let corrected = Correction::new(&drift).fill_array(&self.engine, shape, movie)?;
        Ok((drift, corrected))
    }

    /// As [`steady`](Self::steady), but the corrected frames take the place of the movie's. That is quicker, and needs half of the memory.
    ///
    /// # Errors
    /// As [`track`](Self::track). If the job is cancelled or the GPU fails, the first frames may have been corrected.
    pub fn steady_in_place<'a, P: Sample, D: RemoveAxis<Smaller: Rank>>(
        &mut self,
        movie: impl Into<ArrayViewMut<'a, P, D>>,
    ) -> Result<Drift> {
        let movie = movie.into();
        let resident =
            Resident::within(&self.engine, View::frames(&movie), self.memory_limit(), &mut |_| ())?;
        let (drift, copy) = (self.run(&resident, None, &mut |_| ())?, resident.into_copy());
        let copy = copy.as_deref().map(|store| store as _);
        Correction::new(&drift).overwrite(&self.engine, movie, copy, self.chunk_bytes())?;
        Ok(drift)
    }

    fn chunk_bytes(&self) -> usize {
        self.memory_limit().map_or(CHUNK_BYTES, |limit| limit / 16)
    }

    fn memory_limit(&self) -> Option<usize> {
        self.options.pairs.memory_limit.or_else(executor::memory_limit)
    }

    pub(super) fn run(
        &mut self,
        movie: &dyn Source,
        reference: Option<&dyn Source>,
        progress: &mut (dyn FnMut(f64) + Send),
    ) -> Result<Drift> {
        let progress = &mut executor::progress(progress);
        let voxel = (self.options.model == Model::Rigid)
            .then(|| self.options.pairs.voxel_size.unwrap_or_else(|| voxel_of(movie)));
        let Some(reference) = reference else {
            return as_intensities([movie], |[movie]| self.follow(movie, None, voxel, progress));
        };
        Error::check_size("the reference", reference.size(), movie.size())?;
        if reference.frame_count() != 1 {
            let value = reference.frame_count() as f64;
            return Err(Error::InvalidValue {
                what: "the number of the reference's time points",
                value,
                needed: "1",
            });
        }
        as_intensities([movie, reference], |[movie, reference]| {
            self.follow(movie, Some(reference), voxel, progress)
        })
    }

    /// Frames turn if there is a `voxel`.
    fn follow(
        &mut self,
        movie: &dyn Source,
        reference: Option<&dyn Source>,
        voxel: Option<Xyz<f64>>,
        progress: &mut dyn FnMut(f64),
    ) -> Result<Drift> {
        let Options { against, ref pairs, ref mask, model, spacing, line_offset } = self.options;
        let size = movie.size();
        if volume(size) == 0 {
            return Err(Error::EmptyImage { size });
        } else if movie.frame_count() == 0 {
            return Ok(Drift::new(Vec::new(), Vec::new(), model, line_offset, size));
        }
        let max_shift = pairs.max_shift.unwrap_or(f64::INFINITY);
        let (limit, chunk_bytes) = (self.memory_limit(), self.chunk_bytes());
        let straightened = (line_offset != 0.0).then(|| {
            let each = Deformer::from(Resampler::undoing(Shift::ZERO)).line_offset(line_offset);
            let metadata = Metadata::new(movie.shape(), movie.sample_type());
            Resampled::new(
                &self.engine,
                Crop(movie, movie.shape().whole()),
                vec![each; movie.frame_count()],
                metadata,
            )
        });
        let straightened = straightened.transpose()?;
        let movie = straightened.as_ref().map_or(movie, |movie| movie);
        let masked = Specimen::masked(movie, mask.as_ref());
        masked.check()?;
        let (engine, registrar) = (&self.engine, &mut self.registrar);
        (registrar.camera, registrar.is_rough) = (Camera::Removed, true);
        let (fixed, camera) = registrar.with_options(
            // The sample takes the other part of the memory.
            |options| {
                let share = options.memory_limit.or_else(executor::memory_limit).map(|limit| limit / 4);
                share
                    .into_iter()
                    .fold(options, register::Options::memory_limit)
                    .method(Method::Robust)
                    .max_shift(f64::INFINITY)
            },
            |registrar| {
                let session = &mut Session {
                    engine,
                    registrar,
                    max_shift: f64::INFINITY,
                    chunk_bytes,
                    advance: &mut |_| (),
                };
                fixed::find(session, if mask.is_some() { &masked } else { movie })
            },
        )?;
        (registrar.camera, registrar.is_rough) = (camera, false);
        let specimen = Specimen { fixed: Some(&fixed), ..masked };
        let is_plain = mask.is_none() && fixed.is_empty();
        let movie: &dyn Source = if is_plain { movie } else { &specimen };
        let its_specimen = reference.map(|source| Specimen { source, ..specimen });
        let reference =
            if is_plain { reference } else { its_specimen.as_ref().map(|specimen| specimen as _) };

        // How many rounds a mean takes is not known beforehand, so its fraction only approaches 1.
        let has_mean = model == Model::Piecewise || (against == Against::Mean && reference.is_none());
        let mut passes = 0.0;
        let advance = &mut |frames: usize| {
            passes += frames as f64 / movie.frame_count() as f64;
            progress(if has_mean { 1.0 - f64::exp2(-passes) } else { passes.min(1.0) });
        };
        // Frames that are read in several passes stay on the device, if they fit.
        let resident = has_mean.then(|| Resident::within(engine, movie, limit, &mut |_| ())).transpose()?;
        let movie = resident.as_ref().map_or(movie, |movie| movie);
        let is_misled = pairs.method == Method::Fast && {
            let session = &mut Session { engine, registrar, max_shift, chunk_bytes, advance };
            fixed::misleads_fast(session, movie)?
        };
        // The errors of a chain add up, so its steps must be exact.
        let is_start = model == Model::Piecewise && (reference.is_some() || against != Against::Previous);
        registrar.deformation = if is_start && camera == Camera::Removed { DEFORMATION } else { 0.0 };
        let frames = registrar.with_options(
            |options| {
                let options = if is_misled { options.method(Method::Robust) } else { options };
                voxel
                    .into_iter()
                    .fold(options, |options, voxel| options.model(register::Model::Rigid).voxel_size(voxel))
            },
            |registrar| {
                let session = &mut Session { engine, registrar, max_shift, chunk_bytes, advance };
                let mut frames = match (reference, against) {
                    (Some(reference), _) => first::against(session, movie, reference),
                    (None, Against::First) => first::track(session, movie),
                    (None, Against::Previous) => chain::track(session, movie),
                    (None, Against::Mean) if model == Model::Rigid => rigid::track(session, movie),
                    (None, Against::Mean) => mean::track(session, movie),
                }?;
                if model != Model::Piecewise {
                    turned::doubt(session, movie, &mut frames, reference)?;
                }
                Result::<_>::Ok(frames)
            },
        );
        registrar.deformation = 0.0;
        let mut frames = frames?;
        registrar.keep(None)?;
        let mut fields = Vec::new();
        if model == Model::Piecewise {
            let first = frames
                .iter()
                .position(|frame| frame.trusted().is_some())
                .filter(|_| against == Against::First);
            let first = first.map(|t| (Crop::frame(movie, t), frames[t].shift));
            let anchor = reference
                .map(|image| (image, Shift::ZERO))
                .or(first.as_ref().map(|(image, shift)| (image as _, *shift)));
            let session = &mut Session { engine, registrar, max_shift, chunk_bytes, advance };
            fields = piecewise::track(session, movie, &mut frames, anchor, spacing)?;
        }
        if reference.is_none() {
            count_from_first(&mut frames, &mut fields);
        }
        progress(1.0);
        Ok(Drift::new(frames, fields, model, line_offset, size))
    }
}

/// The sides of a voxel over its width, as far as a movie's calibration tells them.
fn voxel_of(movie: &dyn Source) -> Xyz<f64> {
    let sides = movie.metadata().calibration;
    let ratio = |side: Option<f64>| {
        side.zip(sides.x)
            .map(|(side, width)| side / width)
            .filter(|ratio| (1e-6..=1e6).contains(ratio))
            .unwrap_or(1.0)
    };
    Xyz::new(1.0, ratio(sides.y), ratio(sides.z))
}

impl fmt::Debug for Tracker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tracker").field("options", &self.options).finish_non_exhaustive()
    }
}
