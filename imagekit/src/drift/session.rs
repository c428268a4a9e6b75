//! The registrations that tracking one movie asks for.

use std::ops::Range;

use super::Frame;
use super::parts::{Part, chunks};
use crate::images::{OnDevice, Source};
use crate::register::{AnyCrew, Registration};
use crate::{Engine, Result, Shift};

pub(super) struct Session<'a> {
    pub engine: &'a Engine,
    pub crew: &'a mut dyn AnyCrew,
    /// The same with no maximum shift.
    pub unbounded: &'a mut dyn AnyCrew,
    pub max_shift: f64,
    pub chunk_bytes: usize,
    /// Is told how many more frames have been registered.
    pub advance: &'a mut dyn FnMut(usize),
}

impl Session<'_> {
    /// How many frames may be held at once.
    pub fn chunk(&self, movie: &dyn Source) -> usize {
        (self.chunk_bytes / movie.image_bytes()).max(1)
    }

    pub fn pair(&mut self, movie: &dyn Source, reference: usize, moving: usize) -> Result<Registration> {
        Ok(self.crew.pairs(&Part::one(movie, reference), &Part::one(movie, moving))?[0])
    }

    /// Registers frames against the image that the crew keeps, whose own shift is `base`.
    pub fn against_kept(
        &mut self,
        movie: &dyn Source,
        range: Range<usize>,
        base: Shift,
    ) -> Result<Vec<Frame>> {
        let mut frames = Vec::with_capacity(range.len());
        for chunk in chunks(range, self.chunk(movie)) {
            let found = self.crew.against_kept(&Part(movie, chunk))?;
            (self.advance)(found.len());
            frames.extend(found.into_iter().map(|found| Frame::found(found, base)));
        }
        Ok(frames)
    }

    /// Registers each frame but the first against the one before. A chunk reaches the engine once, to serve as
    /// both sides.
    pub fn steps(&mut self, movie: &dyn Source) -> Result<Vec<Registration>> {
        let (mut steps, mut uploaded) = (Vec::with_capacity(movie.len()), None);
        for chunk in chunks(1..movie.len(), self.chunk(movie)) {
            let (part, count) = (Part(movie, chunk.start - 1..chunk.end), chunk.len());
            let mut register =
                |all: &dyn Source| self.crew.pairs(&Part(all, 0..count), &Part(all, 1..count + 1));
            steps.extend(match self.engine.context() {
                None => part.on_host(register)?,
                Some(context) if part.device_bytes(context, 0..part.len())?.is_some() => register(&part)?,
                Some(context) => {
                    let (stream, bytes) = (context.default_stream(), part.len() * part.image_bytes());
                    // The first chunk is the longest.
                    let buffer = uploaded.take().map_or_else(|| stream.zeros::<u8>(bytes), Ok)?;
                    let buffer = uploaded.insert(buffer);
                    part.copy_to_device(&stream, 0..part.len(), buffer.slice_mut(..bytes)?)?;
                    register(&OnDevice::copy_of(&part, buffer.slice(..bytes)?))?
                }
            });
            (self.advance)(count);
        }
        Ok(steps)
    }
}
