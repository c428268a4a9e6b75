use std::fmt;

use imagekit_core::executor::check_cancelled;
use rayon::prelude::*;

use super::Resampler;
use crate::{Buffer, Crop, Cuboid, Engine, Metadata, Region, Result, SampleType, Shape, Source};

/// About how many bytes of frames are made at once, so that every thread has some.
const CHUNK_BYTES: usize = 64 << 20;
/// A larger volume is made in slabs, of at least this many planes, since each reads up to three more.
const LEAST_PLANES: usize = 8;

/// A movie whose frames are each resampled as they are read. Every channel of a frame moves alike.
pub struct Resampled<'a> {
    engine: Engine,
    movie: Box<dyn Source + 'a>,
    metadata: Metadata,
    resamplers: Vec<Resampler>,
}

impl<'a> Resampled<'a> {
    /// Moves each time point of `movie` by its resampler, into the shape of `metadata`. The frames become that
    /// shape's time points, or its planes if they are as many and the movie's are planes.
    ///
    /// # Errors
    /// If the shape has other frames or channels, there is not a resampler for each, or as [`Resampler::apply_into`]
    /// and [`Metadata::check_values`].
    pub fn new(
        engine: &Engine,
        movie: impl Source + 'a,
        resamplers: Vec<Resampler>,
        metadata: Metadata,
    ) -> Result<Self> {
        movie.metadata().check_values()?;
        let metadata = Metadata { sample_type: movie.sample_type(), ..metadata };
        let (stored, Shape { t, z, c, .. }) = (movie.shape(), metadata.shape);
        if stored.c != c
            || resamplers.len() != stored.t
            || !(stored.t == t || (stored.t, stored.z) == (t * z, 1))
        {
            let needed = (Shape { t: resamplers.len(), c: stored.c, ..metadata.shape }, metadata.sample_type);
            return Err(crate::Error::WrongOutput { found: (metadata.shape, metadata.sample_type), needed });
        }
        let resampled = Self { engine: engine.clone(), movie: Box::new(movie), metadata, resamplers };
        let sizes = [stored.size(), resampled.frame(&resampled.shape().whole()).size];
        resampled.resamplers.iter().try_for_each(|resampler| resampler.checked(sizes).map(drop))?;
        Ok(resampled)
    }

    fn frames_are_planes(&self) -> bool {
        self.resamplers.len() != self.metadata.shape.t
    }

    /// The box that a region has of each of its frames.
    fn frame(&self, region: &Region) -> Cuboid {
        Region { z: if self.frames_are_planes() { 0..1 } else { region.z.clone() }, ..region.clone() }
            .cuboid()
    }
}

impl Source for Resampled<'_> {
    fn shape(&self) -> Shape {
        self.metadata.shape
    }

    fn sample_type(&self) -> SampleType {
        self.metadata.sample_type
    }

    fn read(&self, region: &Region, out: &mut [u8]) -> Result<()> {
        self.shape().check_holds(region, self.sample_type(), out)?;
        let (part, sample_type) = (self.frame(region), self.sample_type());
        let shape = Shape { c: region.c.len(), ..Shape::of(part.size) };
        // Decoders use rayon too, and a thread that waits for one enters a bridge no second time.
        out.chunks_mut(shape.bytes(sample_type)).enumerate().par_bridge().try_for_each(|(n, bytes)| {
            let t = match self.frames_are_planes() {
                true => {
                    (region.t.start + n / region.z.len()) * self.shape().z
                        + region.z.start
                        + n % region.z.len()
                }
                false => region.t.start + n,
            };
            let (how, mut frame) = (self.resamplers[t].0, Buffer { shape, sample_type, bytes });
            // A whole frame is read at once, or where it lies.
            let whole = Cuboid::whole(self.movie.size());
            let needed = Some(how.needed(whole.size, part))
                .filter(|needed| 2 * needed.voxels() < whole.voxels())
                .unwrap_or(whole);
            region.c.clone().enumerate().try_for_each(|(place, c)| {
                check_cancelled()?;
                let mut sink = Crop(&mut frame, Region::of(0, place, Cuboid::whole(part.size)));
                self.engine.resample(
                    &Crop(&self.movie, Region::of(t, c, needed)),
                    &how.between(needed, part),
                    &mut sink,
                )
            })
        })
    }

    fn metadata(&self) -> Metadata {
        self.metadata.clone()
    }

    fn chunk_shape(&self) -> Shape {
        let frame = Shape { c: self.shape().c, ..Shape::of(self.frame(&self.shape().whole()).size) };
        let planes = CHUNK_BYTES / Shape { z: 1, ..frame }.bytes(self.sample_type());
        match self.frames_are_planes() {
            true => Shape { z: planes.max(1), ..frame },
            false => {
                Shape { t: (planes / frame.z).max(1), z: planes.max(LEAST_PLANES).min(frame.z), ..frame }
            }
        }
    }
}

impl fmt::Debug for Resampled<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Resampled").field("shape", &self.shape()).finish_non_exhaustive()
    }
}
