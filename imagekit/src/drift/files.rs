//! Tracking and correcting files, and any other sources.

use super::correction::Bounds;
use super::{Correction, Drift, Tracker};
use crate::camera::sample::leading_channel;
use crate::{
    Crop, Engine, Error, Metadata, Region, Resampled, Result, Shape, Shift, Sink, SlicesAsTime, Source, copy,
};

/// A source's frames: its time points, or its slices if it has only one time point.
pub(super) fn frames_of<'a>(input: &'a dyn Source) -> Box<dyn Source + 'a> {
    if input.frame_count() == 1 { Box::new(SlicesAsTime(input)) } else { Box::new(input) }
}

/// The frames of the channels that lead.
pub(super) fn leading<'a>(
    input: &'a dyn Source,
    channel: Option<usize>,
) -> Result<Crop<Box<dyn Source + 'a>>> {
    let (movie, count) =
        (frames_of(input), if channel.is_none() && input.metadata().color.is_rgb() { 3 } else { 1 });
    let first = match channel {
        None if count == 1 && input.shape().samples() > 0 => {
            let frames: Vec<_> = (0..movie.frame_count()).map(|t| (&*movie as _, t)).collect();
            leading_channel(&frames, &Vec::from_iter(0..input.shape().c))?
        }
        _ => channel.unwrap_or(0),
    };
    Error::check_below("channel", first.saturating_add(count - 1), input.shape().c)?;
    let region = Region { c: first..first + count, ..movie.shape().whole() };
    Ok(Crop(movie, region))
}

impl Tracker {
    /// Tracks a file or any other source, of any size. Its frames are its time points, in 3D if it has slices too; one
    /// with a single time point has its slices taken as time.
    ///
    /// The `channel` given leads; or else the first that has content, or the mean of red, green and blue. `progress` is told the fraction
    /// that is done, from 0 to 1.
    ///
    /// # Errors
    /// As [`track`](Self::track); and if there is no such channel, or the source fails.
    pub fn track_file(
        &mut self,
        input: &dyn Source,
        channel: Option<usize>,
        mut progress: impl FnMut(f64) + Send,
    ) -> Result<Drift> {
        self.run(&leading(input, channel)?, None, &mut progress)
    }

    /// As [`track_file`](Self::track_file), but against a `reference` of the frames' size, from which the shifts then count. If that has as
    /// many channels as the input, the same ones lead; and else all its channels are added up.
    ///
    /// # Errors
    /// As [`track_file`](Self::track_file); and if the reference has another size, or several time points.
    pub fn track_file_against(
        &mut self,
        reference: &dyn Source,
        input: &dyn Source,
        channel: Option<usize>,
        mut progress: impl FnMut(f64) + Send,
    ) -> Result<Drift> {
        let (movie, whole) = (leading(input, channel)?, reference.shape().whole());
        let c = if whole.c.len() == input.shape().c { movie.1.c.clone() } else { whole.c.clone() };
        self.run(&movie, Some(&Crop(reference, Region { c, ..whole })), &mut progress)
    }
}

impl Correction<'_> {
    /// What the corrected movie is, to create its sink with: the input's own metadata, with the corrected frames' size.
    /// Planes that were only assumed to be slices, and were taken as time, become time points. Stage positions move with
    /// the frames' corner.
    ///
    /// # Errors
    /// As [`extent`](Self::extent) and [`Metadata::check_values`], and if the input has another length or size than the movie tracked.
    pub fn output_metadata(&self, input: &dyn Source) -> Result<Metadata> {
        let (movie, stored) = (frames_of(input), input.metadata());
        self.check_movie(movie.shape())?;
        stored.check_values()?;
        let (Bounds { origin, size: [x, y, z] }, frames) = (self.bounds()?, self.drift.frames());
        // The first frame moves too, if it is laid on a reference.
        let origin = frames.first().map_or(origin, |first| origin + Shift { z: 0.0, ..first.shift });
        Ok(match (stored.shape.t, stored.has_assumed_axes) {
            (1, false) => {
                let shape = Shape { x, y, ..stored.shape };
                stored.aligned(shape, origin, |_| 0.0)
            }
            _ => movie.metadata().aligned(Shape { x, y, z, ..movie.shape() }, origin, |t| frames[t].shift.z),
        })
    }

    /// Every channel of a file or any other source, corrected as it is read.
    ///
    /// Samples keep their type. The [`fill`](Self::fill) is a value in the input's calibration of values, if it has one.
    ///
    /// # Errors
    /// As [`output_metadata`](Self::output_metadata).
    pub fn corrected<'m>(&self, engine: &Engine, input: &'m dyn Source) -> Result<Resampled<'m>> {
        self.resampled(engine, frames_of(input), self.output_metadata(input)?)
    }

    /// Copies the [corrected](Self::corrected) movie, of any size, to a sink that is made for
    /// [`output_metadata`](Self::output_metadata). `progress` is told the fraction that is written, from 0 to 1.
    ///
    /// # Errors
    /// As [`output_metadata`](Self::output_metadata); and if the sink has another shape or type, either end fails, or
    /// the GPU does.
    pub fn apply_to_file(
        &self,
        engine: &Engine,
        input: &dyn Source,
        output: &mut dyn Sink,
        progress: impl FnMut(f64) + Send,
    ) -> Result<()> {
        copy(&self.corrected(engine, input)?, output, progress)
    }
}
