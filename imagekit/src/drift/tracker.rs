use std::fmt;

use super::session::Session;
use super::{Against, Drift, Options, chain, first, fixed, mean};
use crate::camera::Specimen;
use crate::register::{self, Camera, Method, RegistrarState, as_intensities};
use crate::{Batch, Engine, Error, Result, Sample, Source};
use imagekit_core::{executor, volume};

/// The bytes of frames that are held at once unless told otherwise: a sixteenth of the scratch memory.
const CHUNK_BYTES: usize = 256 << 20;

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
        self.run(frames.into().source(), &mut |_| ())
    }

    pub(super) fn run(
        &mut self,
        movie: &dyn Source,
        progress: &mut (dyn FnMut(f64) + Send),
    ) -> Result<Drift> {
        as_intensities([movie], |[movie]| self.follow(movie, &mut executor::progress(progress)))
    }

    fn follow(&mut self, movie: &dyn Source, progress: &mut dyn FnMut(f64)) -> Result<Drift> {
        let size = movie.size();
        if volume(size) == 0 {
            return Err(Error::EmptyImage { size });
        } else if movie.frame_count() == 0 {
            return Ok(Drift::new(Vec::new(), size));
        }
        let Options { against, ref pairs, ref mask } = self.options;
        let max_shift = pairs.max_shift.unwrap_or(f64::INFINITY);
        let chunk_bytes =
            pairs.memory_limit.or_else(executor::memory_limit).map_or(CHUNK_BYTES, |limit| limit / 16);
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
        let movie: &dyn Source = if mask.is_none() && fixed.is_empty() { movie } else { &specimen };

        // How many rounds the mean takes is not known beforehand, so its fraction only approaches 1.
        let mut passes = 0.0;
        let advance = &mut |frames: usize| {
            passes += frames as f64 / movie.frame_count() as f64;
            progress(if against == Against::Mean { 1.0 - f64::exp2(-passes) } else { passes.min(1.0) });
        };
        let is_misled = pairs.method == Method::Fast && {
            let session = &mut Session { engine, registrar, max_shift, chunk_bytes, advance };
            fixed::misleads_fast(session, movie)?
        };
        let frames = registrar.with_options(
            |options| if is_misled { options.method(Method::Robust) } else { options },
            |registrar| {
                let session = &mut Session { engine, registrar, max_shift, chunk_bytes, advance };
                match against {
                    Against::First => first::track(session, movie),
                    Against::Previous => chain::track(session, movie),
                    Against::Mean => mean::track(session, movie),
                }
            },
        )?;
        self.registrar.keep(None)?;
        progress(1.0);
        Ok(Drift::new(frames, size))
    }
}

impl fmt::Debug for Tracker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tracker").field("options", &self.options).finish_non_exhaustive()
    }
}
