use std::ops::{Deref, DerefMut, Range};

use serde::{Deserialize, Serialize};

use super::{Sink, Source};
use crate::engine::Store;
use crate::executor::{Bytes, prefer_huge_pages};
use crate::{Region, Result, SampleType, Shape};

/// A packed image of any sample type in host memory, its own or borrowed. It is a [`Source`] and a [`Sink`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Buffer<B = Bytes> {
    /// The length of each axis.
    pub shape: Shape,
    /// The type of the samples.
    pub sample_type: SampleType,
    /// As many as those take, and aligned for them.
    pub bytes: B,
}

impl Default for Buffer {
    fn default() -> Self {
        Self { shape: Shape { t: 0, ..Shape::ONE }, sample_type: SampleType::U8, bytes: Bytes::default() }
    }
}

impl Buffer {
    /// An image of zeros.
    ///
    /// # Errors
    /// If there is no memory for it.
    pub fn zeros(shape: Shape, sample_type: SampleType) -> Result<Self> {
        Ok(Self { shape, sample_type, bytes: Bytes::zeros(shape.bytes(sample_type))? })
    }

    /// A copy of all of a source.
    ///
    /// # Errors
    /// If there is no memory for it, or the source fails.
    pub fn of(source: &dyn Source) -> Result<Self> {
        let mut buffer = Self::zeros(source.shape(), source.sample_type())?;
        prefer_huge_pages(&buffer.bytes);
        source.read(&source.shape().whole(), &mut buffer.bytes).map(|()| buffer)
    }
}

impl<B> Buffer<B> {
    /// Where a region lies among the bytes, if in one run.
    fn run(&self, region: &Region) -> Option<Range<usize>> {
        region
            .run_in(self.shape)
            .map(|run| run.start * self.sample_type.bytes()..run.end * self.sample_type.bytes())
    }

    /// Where each row of a region lies among the bytes.
    fn rows(&self, region: &Region) -> impl Iterator<Item = Range<usize>> + use<B> {
        let (shape, bytes, Region { y, x, .. }) = (self.shape, self.sample_type.bytes(), region.clone());
        let rows = region
            .planes()
            .flat_map(move |plane| y.clone().map(move |y| shape.position(plane) * shape.y + y));
        rows.map(move |row| (row * shape.x + x.start) * bytes..(row * shape.x + x.end) * bytes)
    }
}

impl<B: Deref<Target = [u8]> + Send + Sync> Source for Buffer<B> {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn sample_type(&self) -> SampleType {
        self.sample_type
    }

    fn read(&self, region: &Region, out: &mut [u8]) -> Result<()> {
        self.shape.check_holds(region, self.sample_type, out)?;
        let parts = out.chunks_mut(region.x.len() * self.sample_type.bytes());
        parts.zip(self.rows(region)).for_each(|(out, row)| out.copy_from_slice(&self.bytes[row]));
        Ok(())
    }

    fn packed(&self, region: &Region) -> Option<&[u8]> {
        Some(&self.bytes[self.run(region)?])
    }
}

impl<B: DerefMut<Target = [u8]> + Send> Sink for Buffer<B> {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn sample_type(&self) -> SampleType {
        self.sample_type
    }

    fn write(&mut self, region: &Region, samples: &[u8]) -> Result<()> {
        self.shape.check_holds(region, self.sample_type, samples)?;
        let parts = samples.chunks(region.x.len() * self.sample_type.bytes());
        parts.zip(self.rows(region)).for_each(|(part, row)| self.bytes[row].copy_from_slice(part));
        Ok(())
    }

    fn packed(&mut self, region: &Region) -> Option<&mut [u8]> {
        let run = self.run(region)?;
        Some(&mut self.bytes[run])
    }
}

impl Store for Buffer {
    fn reshape(&mut self, shape: Shape, sample_type: SampleType) -> Result<()> {
        self.bytes.resize(shape.bytes(sample_type))?;
        (self.shape, self.sample_type) = (shape, sample_type);
        Ok(())
    }
}
