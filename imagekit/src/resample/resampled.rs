use std::any::Any;
use std::fmt;

use imagekit_core::chunks;
use imagekit_core::executor::check_cancelled;
use rayon::prelude::*;

use super::Deformer;
use crate::tasks::{self, Recipe};
use crate::{Buffer, Crop, Cuboid, Engine, Metadata, Region, Result, SampleType, Shape, Sink, Source, copy};

/// About how many bytes of frames are made at once, so that every thread has some.
const CHUNK_BYTES: usize = 64 << 20;
/// A GPU takes small frames in batches of about this many bytes, which make its launches and waits negligible.
const BATCH_BYTES: usize = 4 << 20;
/// A larger volume is made in slabs, of at least this many planes, since each reads up to three more.
const LEAST_PLANES: usize = 8;

/// A movie whose frames are each resampled as they are read. Every channel of a frame moves alike.
pub struct Resampled<'a> {
    engine: Engine,
    movie: Box<dyn Source + 'a>,
    metadata: Metadata,
    resamplers: Vec<Deformer>,
}

impl<'a> Resampled<'a> {
    /// Moves each time point of `movie` by its [`Resampler`](super::Resampler) or [`Deformer`], into the shape of `metadata`. The frames become that
    /// shape's time points, or its planes if they are as many and the movie's are planes.
    ///
    /// # Errors
    /// If the shape has other frames or channels, there is not a resampler for each, or as [`Deformer::apply_into`]
    /// and [`Metadata::check_values`].
    pub fn new(
        engine: &Engine,
        movie: impl Source + 'a,
        resamplers: Vec<impl Into<Deformer>>,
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
        let resamplers = resamplers.into_iter().map(Into::into).collect();
        let resampled = Self { engine: engine.clone(), movie: Box::new(movie), metadata, resamplers };
        let sizes = [stored.size(), resampled.frame(&resampled.shape().whole()).size];
        resampled.resamplers.iter().try_for_each(|resampler| resampler.check(sizes))?;
        Ok(resampled)
    }

    /// As [`copy`], but frames that go to the engine's own device do not leave it.
    ///
    /// # Errors
    /// As that.
    pub fn write_to(&self, sink: &mut dyn Sink) -> Result<()> {
        sink.check_holds(self.shape(), self.sample_type())?;
        let channel = |shape: Shape, c: usize| Region { c: c..c + 1, ..shape.whole() };
        let is_on_device = self.engine.context().is_some()
            && !self.frames_are_planes()
            && self.engine.backend().holds_sink(&mut Crop(&mut *sink, channel(self.shape(), 0)))?;
        if !is_on_device {
            return copy(self, sink, |_| ());
        }
        let batch = (CHUNK_BYTES / Shape::of(self.shape().size()).bytes(self.sample_type())).max(1);
        for c in 0..self.shape().c {
            for t in chunks(0..self.shape().t, batch) {
                check_cancelled()?;
                let all = Vec::from_iter(self.resamplers[t.clone()].iter().map(|each| each.0.clone()));
                let [from, to] = [self.movie.shape(), self.shape()]
                    .map(|shape| Region { t: t.clone(), ..channel(shape, c) });
                self.engine.deform(&Crop(&self.movie, from), &all, &mut Crop(&mut *sink, to))?;
            }
        }
        Ok(())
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
        let whole = Cuboid::whole(self.movie.size());
        let is_batched = self.engine.context().is_some()
            && part.size == self.frame(&self.shape().whole()).size
            && (region.t.len() == 1 || !self.frames_are_planes());
        let frame_bytes = shape.bytes(sample_type);
        let batch = if is_batched { (BATCH_BYTES / frame_bytes.max(whole.voxels())).max(1) } else { 1 };
        // Decoders use rayon too, and a thread that waits for one enters a bridge no second time.
        out.chunks_mut(batch * frame_bytes).enumerate().par_bridge().try_for_each(|(number, bytes)| {
            let (n, count) = (number * batch, bytes.len() / frame_bytes);
            let t = match self.frames_are_planes() {
                true => {
                    (region.t.start + n / region.z.len()) * self.shape().z
                        + region.z.start
                        + n % region.z.len()
                }
                false => region.t.start + n,
            };
            let (all, mut frames) = (
                &self.resamplers[t..t + count],
                Buffer { shape: Shape { t: count, ..shape }, sample_type, bytes },
            );
            // A whole frame is read at once, or where it lies.
            let needed = all.iter().map(|each| each.0.needed(whole.size, part)).reduce(Cuboid::union);
            let needed = needed.filter(|needed| 2 * needed.voxels() < whole.voxels()).unwrap_or(whole);
            let all: Vec<_> = all.iter().map(|each| each.0.between(needed, part)).collect();
            region.c.clone().enumerate().try_for_each(|(place, c)| {
                check_cancelled()?;
                let mut sink = Crop(
                    &mut frames,
                    Region { t: 0..count, ..Region::of(0, place, Cuboid::whole(part.size)) },
                );
                self.engine.deform(
                    &Crop(&self.movie, Region { t: t..t + count, ..Region::of(t, c, needed) }),
                    &all,
                    &mut sink,
                )
            })
        })
    }

    fn provide(&self, region: &Region, request: &mut dyn Any) -> Result<()> {
        tasks::answer(region, request, |packer| {
            if self.shape() != self.movie.shape() || region.c.len() != self.shape().c {
                return Ok(None);
            }
            let deformations = self.resamplers[region.t.clone()].iter().map(|each| each.0.clone()).collect();
            Ok(packer.frames(&*self.movie, region)?.map(|movie| Recipe::Resampled(movie, deformations)))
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
