use std::fmt;

use super::session::Session;
use super::{Against, Drift, Options, chain, first, mean};
use crate::backend::volume;
use crate::images::Source;
use crate::register::{AnyCrew, crew};
use crate::{Batch, Engine, Error, Pixel, Result};

/// Finds the drift of movies. It holds plans and scratch memory, so keep it for repeated work.
pub struct Tracker {
    engine: Engine,
    crew: Box<dyn AnyCrew>,
    unbounded: Box<dyn AnyCrew>,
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
            crew: crew(engine, options.pairs.clone())?,
            unbounded: crew(engine, options.pairs.clone().max_shift(f64::INFINITY))?,
            options,
        })
    }

    /// Finds how far the content of each frame has moved: `[t, y, x]`, `[t, z, y, x]`, or any other batch.
    ///
    /// # Errors
    /// If the frames are empty or too large, or the GPU fails or has no room. Frames that match nothing are no
    /// error: see [`Drift::marked`].
    pub fn track<'a, P: Pixel>(&mut self, frames: impl Into<Batch<'a, P>>) -> Result<Drift> {
        self.run(&*frames.into().source, &mut |_| ())
    }

    pub(super) fn run(&mut self, movie: &dyn Source, progress: &mut dyn FnMut(f64)) -> Result<Drift> {
        let size = movie.size();
        if volume(size) == 0 {
            return Err(Error::EmptyImage { extent: size.into() });
        } else if movie.len() == 0 {
            return Ok(Drift::new(Vec::new(), size));
        }
        let Options { against, max_shift, chunk_bytes, .. } = self.options;
        // How many rounds the mean takes is not known beforehand, so its share only approaches 1.
        let mut passes = 0.0;
        let advance = &mut |frames: usize| {
            passes += frames as f64 / movie.len() as f64;
            progress(if against == Against::Mean { 1.0 - f64::exp2(-passes) } else { passes.min(1.0) });
        };
        let (crew, unbounded) = (&mut *self.crew, &mut *self.unbounded);
        let session = &mut Session { engine: &self.engine, crew, unbounded, max_shift, chunk_bytes, advance };
        let frames = match against {
            Against::First => first::track(session, movie),
            Against::Previous => chain::track(session, movie),
            Against::Mean => mean::track(session, movie),
        }?;
        self.crew.keep(None)?;
        progress(1.0);
        Ok(Drift::new(frames, size))
    }
}

impl fmt::Debug for Tracker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tracker").field("options", &self.options).finish_non_exhaustive()
    }
}
