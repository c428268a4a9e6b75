//! The registrations that tracking one movie asks for.

use std::ops::Range;

use super::Frame;
use crate::register::{RegistrarState, Registration};
use crate::{Crop, Engine, Result, Shift, Source};
use imagekit_core::chunks;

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
        let backend = self.engine.backend();
        let (mut steps, mut store, mut copier) = (Vec::new(), backend.store()?, backend.copier()?);
        for chunk in chunks(1..movie.frame_count(), self.chunk(movie)) {
            let (part, count) = (Crop::frames(movie, chunk.start - 1..chunk.end), chunk.len());
            let all: &dyn Source = if backend.holds(&part)? {
                &part
            } else {
                store.reshape(part.shape(), part.sample_type())?;
                copier.copy(&part, &part.shape().whole(), store.as_mut(), &part.shape().whole())?;
                store.as_ref()
            };
            steps.extend(
                self.registrar.pairs(&Crop::frames(all, 0..count), &Crop::frames(all, 1..count + 1))?,
            );
            (self.advance)(count);
        }
        Ok(steps)
    }
}
