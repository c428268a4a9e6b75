//! The registrations that tracking one movie asks for.

use std::iter::once;
use std::ops::Range;

use super::Frame;
use crate::register::{Options, RegistrarState, Registration};
use crate::tasks::Step;
use crate::{Crop, Engine, Result, Shape, Shift, Source};
use imagekit_core::chunks;
use imagekit_core::engine::{Backend, Copier, Store};
use imagekit_core::executor::check_cancelled;

pub(super) struct Session<'a> {
    pub engine: &'a Engine,
    pub registrar: &'a mut RegistrarState,
    pub max_shift: f64,
    pub chunk_bytes: usize,
    /// Is told how many more frames have been registered.
    pub advance: &'a mut dyn FnMut(usize),
}

impl Session<'_> {
    /// How many frames may be held at once.
    pub fn chunk(&self, movie: &dyn Source) -> usize {
        (self.chunk_bytes / movie.frame_bytes()).max(1)
    }

    /// Does some work with other options, of the same precision.
    pub fn with_options<R>(
        &mut self,
        change: impl FnOnce(Options) -> Options,
        work: impl FnOnce(&mut Session<'_>) -> R,
    ) -> R {
        let Self { engine, max_shift, chunk_bytes, .. } = *self;
        let advance = &mut *self.advance;
        self.registrar.with_options(change, |registrar| {
            work(&mut Session { engine, registrar, max_shift, chunk_bytes, advance })
        })
    }

    /// Registers two images with no maximum shift.
    pub fn unbounded(&mut self, reference: &dyn Source, moving: &dyn Source) -> Result<Registration> {
        self.registrar.with_options(
            |options| options.max_shift(f64::INFINITY),
            |registrar| Ok(registrar.pairs(reference, moving)?[0]),
        )
    }

    pub fn pair(&mut self, movie: &dyn Source, reference: usize, moving: usize) -> Result<Registration> {
        Ok(self.registrar.pairs(&Crop::frame(movie, reference), &Crop::frame(movie, moving))?[0])
    }

    /// Registers frames against the image that the registrar keeps, whose own shift is `base`.
    pub fn against_kept(
        &mut self,
        movie: &dyn Source,
        range: Range<usize>,
        base: Shift,
    ) -> Result<Vec<Frame>> {
        let step = (Step::FramesAgainstKept, &base);
        if let Some(frames) = self.scatter::<(), _, _>(step, movie, (range.clone(), &[]), |run| [run])? {
            return Ok(frames);
        }
        let mut frames = Vec::with_capacity(range.len());
        for chunk in chunks(range, self.chunk(movie)) {
            let found = self.registrar.against_kept(&Crop::frames(movie, chunk))?;
            (self.advance)(found.len());
            frames.extend(found.into_iter().map(|found| Frame::found(found, base)));
        }
        Ok(frames)
    }

    /// Registers each frame but the first against the one before. A chunk reaches the engine once, to serve as
    /// both sides.
    pub fn steps(&mut self, movie: &dyn Source) -> Result<Vec<Registration>> {
        let (later, reads) = (1..movie.frame_count(), |run: Range<usize>| once(run.start - 1..run.end));
        if let Some(steps) =
            self.scatter::<(), _, _>((Step::FramesInSequence, &()), movie, (later, &[]), reads)?
        {
            return Ok(steps);
        }
        let (mut steps, mut holder) = (Vec::new(), Holder::new(self.engine)?);
        for chunk in chunks(1..movie.frame_count(), self.chunk(movie)) {
            let (part, count) = (Crop::frames(movie, chunk.start - 1..chunk.end), chunk.len());
            let all = holder.hold(&part)?;
            steps.extend(
                self.registrar.pairs(&Crop::frames(all, 0..count), &Crop::frames(all, 1..count + 1))?,
            );
            (self.advance)(count);
        }
        Ok(steps)
    }
}

/// Brings frames to an engine, where they can be read again and again.
pub(super) struct Holder<'a> {
    backend: &'a dyn Backend,
    store: Box<dyn Store>,
    copier: Box<dyn Copier>,
}

impl<'a> Holder<'a> {
    pub fn new(engine: &'a Engine) -> Result<Self> {
        let backend = engine.backend();
        Ok(Self { backend, store: backend.store()?, copier: backend.copier()? })
    }

    /// All of some frames, which stay where they are if that is on the engine.
    pub fn hold<'b>(&'b mut self, frames: &'b dyn Source) -> Result<&'b dyn Source> {
        if self.backend.holds(frames)? {
            return Ok(frames);
        }
        let whole = frames.shape().whole();
        self.store.reshape(frames.shape(), frames.sample_type())?;
        self.copier.copy(frames, &whole, self.store.as_mut(), &whole)?;
        Ok(self.store.as_ref())
    }

    /// The frames at some times.
    pub fn gather(&mut self, movie: &dyn Source, times: &[usize]) -> Result<&dyn Source> {
        let shape = Shape { t: times.len(), ..movie.shape() };
        self.store.reshape(shape, movie.sample_type())?;
        for (at, &t) in times.iter().enumerate() {
            check_cancelled()?;
            self.copier.copy(
                movie,
                &shape.frames(t..t + 1),
                self.store.as_mut(),
                &shape.frames(at..at + 1),
            )?;
        }
        Ok(self.store.as_ref())
    }
}
