use std::any::Any;
use std::ops::Range;

use super::{Metadata, Sink, Source};
use crate::{Region, Result, SampleType, Shape};

/// A region of a source or a sink, which must lie in it, as one of its own. Nothing is copied.
#[derive(Clone, Debug)]
pub struct Crop<I>(pub I, pub Region);

impl<'a> Crop<&'a dyn Source> {
    /// Some time points.
    pub fn frames(source: &'a dyn Source, frames: Range<usize>) -> Self {
        Self(source, source.shape().frames(frames))
    }

    /// One time point.
    pub fn frame(source: &'a dyn Source, t: usize) -> Self {
        Self::frames(source, t..t + 1)
    }
}

impl<S: Source> Source for Crop<S> {
    fn shape(&self) -> Shape {
        self.1.shape()
    }

    fn sample_type(&self) -> SampleType {
        self.0.sample_type()
    }

    fn read(&self, region: &Region, out: &mut [u8]) -> Result<()> {
        self.shape().check_holds(region, self.sample_type(), out)?;
        self.0.read(&self.1.locate(region), out)
    }

    fn metadata(&self) -> Metadata {
        self.0.metadata().cropped(&self.1)
    }

    fn chunk_shape(&self) -> Shape {
        self.0.chunk_shape()
    }

    fn packed(&self, region: &Region) -> Option<&[u8]> {
        self.0.packed(&self.1.shape().contains(region).then(|| self.1.locate(region))?)
    }

    fn provide(&self, region: &Region, request: &mut dyn Any) -> Result<()> {
        self.0.provide(&self.1.locate(region), request)
    }
}

impl<S: Sink + ?Sized> Sink for Crop<&mut S> {
    fn shape(&self) -> Shape {
        self.1.shape()
    }

    fn sample_type(&self) -> SampleType {
        self.0.sample_type()
    }

    fn write(&mut self, region: &Region, samples: &[u8]) -> Result<()> {
        self.shape().check_holds(region, self.sample_type(), samples)?;
        self.0.write(&self.1.locate(region), samples)
    }

    fn chunk_shape(&self) -> Shape {
        self.0.chunk_shape()
    }

    fn packed(&mut self, region: &Region) -> Option<&mut [u8]> {
        self.0.packed(&self.1.shape().contains(region).then(|| self.1.locate(region))?)
    }

    fn provide(&mut self, region: &Region, request: &mut dyn Any) -> Result<()> {
        self.0.provide(&self.1.locate(region), request)
    }
}
