//! The planes and channels of a file that take part in a registration.

use std::ops::Range;

use crate::io::{ColorModel, ImageFile};
use crate::{Crop, Region, SlicesAsTime, Source};
use anyhow::ensure;

pub struct Selection<'a> {
    pub file: &'a ImageFile,
    times: Range<usize>,
    /// These are averaged.
    channels: Range<usize>,
}

impl<'a> Selection<'a> {
    /// One time point or all, and one channel or all but opacity.
    pub fn new(file: &'a ImageFile, time: Option<usize>, channel: Option<usize>) -> anyhow::Result<Self> {
        let shape = file.shape();
        let has_alpha = matches!(file.metadata().color, ColorModel::GrayAlpha | ColorModel::Rgba);
        let one_of = |what: &str, count: usize, at: usize, if_one: &str| {
            let choice = if count == 1 { if_one.into() } else { format!("choose from 0 to {}", count - 1) };
            ensure!(at < count, "{}: there is no {what} {at}; {choice}", file.path().display());
            Ok(at..at + 1)
        };
        let timeless = "it has no time axis; to take its planes one by one, give --each-plane";
        let grey = "it has only one; --moving-channel chooses for MOVING alone";
        Ok(Self {
            file,
            times: time.map_or(Ok(0..shape.t), |t| one_of("time point", shape.t, t, timeless))?,
            channels: channel
                .map_or(Ok(0..shape.c - usize::from(has_alpha)), |c| one_of("channel", shape.c, c, grey))?,
        })
    }

    pub fn time_points(&self) -> usize {
        self.times.len()
    }

    /// How many planes there are. They are numbered by z within time.
    pub fn planes(&self) -> usize {
        self.times.len() * self.file.shape().z
    }

    /// The same planes in every channel.
    pub fn all_channels(&self) -> Self {
        Self { file: self.file, times: self.times.clone(), channels: 0..self.file.shape().c }
    }

    /// The stacks, or else each plane as a frame.
    pub fn frames(&self, each_plane: bool) -> Box<dyn Source + 'a> {
        let region = Region { c: self.channels.clone(), ..self.file.shape().frames(self.times.clone()) };
        let stacks = Crop(self.file, region);
        if each_plane { Box::new(SlicesAsTime(stacks)) } else { Box::new(stacks) }
    }
}
