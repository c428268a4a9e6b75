//! Moving frames back.

use cuda_driver::Extent;
use imagekit_core::engine::Copier;
use imagekit_core::executor::{self, Bytes, array_of_zeros, prefer_huge_pages};
use imagekit_core::{Size, chunks, volume};
use ndarray::{Array, ArrayViewMut, AsArray, Axis, RemoveAxis};

use super::Drift;
use crate::{
    Buffer, Crop, Deformer, Engine, Error, Image, Interpolation, Metadata, Output, Rank, Resampled,
    Resampler, Result, Sample, Shape, Shift, Source, Transform, View, ViewMut, copy,
};

/// How large corrected frames are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Edges {
    /// As large as the first frame, and filled where a frame has drifted away.
    #[default]
    Keep,
    /// Cropped to what every frame shows.
    Crop,
    /// Padded to hold what any frame shows.
    Pad,
}

/// The undoing of a [`Drift`], for the movie that was tracked or for another channel of it.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Correction<'a> {
    pub(super) drift: &'a Drift,
    edges: Edges,
    interpolation: Interpolation,
    fill: f64,
}

/// The corrected frames' first pixel, as a position in the first frame, and their size.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub origin: Shift,
    pub size: Size,
}

impl<'a> Correction<'a> {
    /// Keeps the frames' size, with cubic interpolation and zeros where there is no pixel.
    pub fn new(drift: &'a Drift) -> Self {
        Self { drift, edges: Edges::default(), interpolation: Interpolation::default(), fill: 0.0 }
    }

    /// Chooses whether to crop or pad.
    pub fn edges(self, edges: Edges) -> Self {
        Self { edges, ..self }
    }

    /// Chooses the interpolation.
    pub fn interpolation(self, interpolation: Interpolation) -> Self {
        Self { interpolation, ..self }
    }

    /// Chooses the value of pixels that come from outside a frame.
    pub fn fill(self, value: f64) -> Self {
        Self { fill: value, ..self }
    }

    /// The size of a corrected frame.
    ///
    /// # Errors
    /// If cropping leaves nothing, or padding makes the frames too large.
    pub fn extent(&self) -> Result<Extent> {
        Ok(self.bounds()?.size.into())
    }

    /// Where the first pixel of a corrected frame lies in the first frame, or in the reference.
    ///
    /// # Errors
    /// As [`extent`](Self::extent).
    pub fn origin(&self) -> Result<Shift> {
        Ok(self.bounds()?.origin)
    }

    /// Corrects an array, or a view with any strides, indexed `[t, y, x]` or `[t, z, y, x]`, into a new array.
    ///
    /// # Errors
    /// As [`extent`](Self::extent); and if the movie has another length or size than the one tracked, or the GPU
    /// fails.
    pub fn apply<'b, P: Sample, D: RemoveAxis<Smaller: Rank>>(
        &self,
        engine: &Engine,
        movie: impl AsArray<'b, P, D>,
    ) -> Result<Array<P, D>> {
        let movie = movie.into();
        self.fill_array(engine, movie.raw_dim(), View::frames(movie))
    }

    /// Corrects a movie that an array of this `shape` holds.
    pub(super) fn fill_array<P: Sample, D: RemoveAxis<Smaller: Rank>>(
        &self,
        engine: &Engine,
        mut shape: D,
        movie: impl Source,
    ) -> Result<Array<P, D>> {
        let [x, y, z] = self.check_movie(movie.shape()).and_then(|()| self.bounds())?.size;
        shape.slice_mut()[1..].iter_mut().rev().zip([x, y, z]).for_each(|(side, new)| *side = new);
        let (mut corrected, metadata) =
            (array_of_zeros(shape)?, Metadata::new(Shape { x, y, z, ..movie.shape() }, P::SAMPLE_TYPE));
        corrected
            .as_slice()
            .into_iter()
            .for_each(|pixels| prefer_huge_pages(bytemuck::cast_slice::<P, u8>(pixels)));
        copy(&self.resampled(engine, movie, metadata)?, &mut ViewMut::frames(&mut corrected), |_| ())?;
        Ok(corrected)
    }

    /// Replaces a movie's frames, so many bytes at a time, by the corrected ones of the same size. It reads a `copy` if there is one.
    pub(super) fn overwrite<P: Sample, D: RemoveAxis<Smaller: Rank>>(
        &self,
        engine: &Engine,
        mut movie: ArrayViewMut<'_, P, D>,
        copy: Option<&dyn Source>,
        chunk_bytes: usize,
    ) -> Result<()> {
        let (bounds, count) = (self.bounds()?, self.drift.frames().len());
        let (mut copier, mut progress) = (Bytes::default(), executor::progress(|_| ()));
        for times in chunks(0..count, (chunk_bytes / (volume(bounds.size) * size_of::<P>()).max(1)).max(1)) {
            let mut part = movie.slice_axis_mut(Axis(0), times.clone().into());
            let frames: &dyn Source = match copy {
                Some(copy) => &Crop::frames(copy, times.clone()),
                None => &Buffer::of(&View::frames(&part))?,
            };
            let resamplers = times.clone().map(|t| self.undoing(t, bounds, self.fill)).collect();
            let (whole, metadata) = (frames.shape().whole(), Metadata::new(frames.shape(), P::SAMPLE_TYPE));
            let corrected = Resampled::new(engine, frames, resamplers, metadata)?;
            copier.copy(&corrected, &whole, &mut ViewMut::frames(&mut part), &whole)?;
            executor::check_cancelled()?;
            progress(times.end as f64 / count as f64);
        }
        Ok(())
    }

    /// Corrects frame `t`, into `out`, each on the host or a device. That has the corrected [`extent`](Self::extent).
    ///
    /// # Errors
    /// As [`apply`](Self::apply), and if there is no such frame or `out` has another size.
    pub fn apply_frame_into<'b, 'c, P: Sample>(
        &self,
        engine: &Engine,
        t: usize,
        frame: impl Into<Image<'b, P>>,
        out: impl Into<Output<'c, P>>,
    ) -> Result<()> {
        let (bounds, frame) = (self.bounds()?, frame.into());
        Error::check_below("frame", t, self.drift.frames().len())?;
        Error::check_size("a frame", frame.source().size(), self.drift.size)?;
        let mut sink = out.into().into_sink(bounds.size)?;
        Error::check_size("the output", sink.shape().size(), bounds.size)?;
        self.undoing(t, bounds, self.fill).run(engine, frame.source(), &mut *sink)
    }

    pub(super) fn check_movie(&self, shape: Shape) -> Result<()> {
        if shape.t != self.drift.frames().len() {
            let needed = "the number that were tracked";
            return Err(Error::InvalidValue { what: "the number of frames", value: shape.t as f64, needed });
        }
        Error::check_size("a frame", shape.size(), self.drift.size)
    }

    pub(super) fn resampled<'m>(
        &self,
        engine: &Engine,
        movie: impl Source + 'm,
        metadata: Metadata,
    ) -> Result<Resampled<'m>> {
        let (bounds, fill) = (self.bounds()?, metadata.calibration.stored(self.fill));
        let resamplers = (0..self.drift.frames().len()).map(|t| self.undoing(t, bounds, fill));
        Resampled::new(engine, movie, resamplers.collect(), metadata)
    }

    fn undoing(&self, t: usize, bounds: Bounds, fill: f64) -> Deformer {
        let moved = Resampler::undoing(self.drift.transform(t) * Transform::from(bounds.origin));
        let moved = moved.interpolation(self.interpolation).fill(fill);
        let field = self.drift.field(t).map(|field| field.moved(-bounds.origin));
        field.map_or(moved.into(), |field| moved.field(field)).line_offset(self.drift.line_offset())
    }

    pub(super) fn bounds(&self) -> Result<Bounds> {
        let (mut origin, mut size) = ([0.0; 3], self.drift.size);
        for (axis, what) in
            ["the drift along x", "the drift along y", "the drift along z"].into_iter().enumerate()
        {
            // A frame shows a pixel if it holds the nearest one.
            let [least, most] = self.drift.bounds.map(|shift| (shift[axis] + 0.5).floor());
            let (span, side) = ((most - least) as usize, size[axis]);
            (origin[axis], size[axis]) = match self.edges {
                Edges::Keep => (0.0, side),
                Edges::Pad => (-most, side.saturating_add(span)),
                Edges::Crop if span < side => (-least, side - span),
                Edges::Crop => {
                    let needed =
                        "less than the frame's side to leave anything after cropping (keep or pad the edges)";
                    return Err(Error::InvalidValue { what, value: most - least, needed });
                }
            };
        }
        if volume(size) > imagekit_core::MAX_PIXELS {
            return Err(Error::TooLarge { size });
        }
        Ok(Bounds { origin: Shift::from_array(origin), size })
    }
}
