//! Some of a movie's frames, as a source of their own.

use std::ops::Range;

use cuda_driver::{Context, DeviceSlice, DeviceSliceMut, Stream};

use crate::Result;
use crate::backend::{Size, volume};
use crate::host_memory::zeros;
use crate::images::Source;
use crate::pixel::PixelType;

/// Consecutive frames, left where they are.
pub(super) struct Part<'a>(pub &'a dyn Source, pub Range<usize>);

impl<'a> Part<'a> {
    pub fn one(movie: &'a dyn Source, t: usize) -> Self {
        Self(movie, t..t + 1)
    }

    fn in_whole(&self, range: Range<usize>) -> Range<usize> {
        self.1.start + range.start..self.1.start + range.end
    }

    /// Calls `work` with the frames in host memory, so that they are decoded once however often it reads them.
    pub fn on_host<R>(&self, work: impl FnOnce(&dyn Source) -> Result<R>) -> Result<R> {
        if self.host_bytes(0..self.len()).is_some() {
            return work(self);
        }
        let mut held = Held::zeros(self.pixel_type(), self.size(), self.len())?;
        self.copy_to_host(0..self.len(), held.bytes_mut())?;
        work(&held)
    }
}

impl Source for Part<'_> {
    fn pixel_type(&self) -> PixelType {
        self.0.pixel_type()
    }

    fn size(&self) -> Size {
        self.0.size()
    }

    fn len(&self) -> usize {
        self.1.len()
    }

    fn host_bytes(&self, range: Range<usize>) -> Option<&[u8]> {
        self.0.host_bytes(self.in_whole(range))
    }

    fn device_bytes(&self, context: &Context, range: Range<usize>) -> Result<Option<DeviceSlice<'_, u8>>> {
        self.0.device_bytes(context, self.in_whole(range))
    }

    fn copy_to_host(&self, range: Range<usize>, out: &mut [u8]) -> Result<()> {
        self.0.copy_to_host(self.in_whole(range), out)
    }

    fn copy_to_device(
        &self,
        stream: &Stream,
        range: Range<usize>,
        out: DeviceSliceMut<'_, u8>,
    ) -> Result<()> {
        self.0.copy_to_device(stream, self.in_whole(range), out)
    }
}

/// Frames in host memory of their own.
pub(super) struct Held {
    words: Vec<u64>,
    pixel_type: PixelType,
    size: Size,
    count: usize,
}

impl Held {
    pub fn zeros(pixel_type: PixelType, size: Size, count: usize) -> Result<Self> {
        let words = zeros((count * volume(size) * pixel_type.bytes()).div_ceil(8))?;
        Ok(Self { words, pixel_type, size, count })
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        let len = self.count * self.image_bytes();
        &mut bytemuck::cast_slice_mut(&mut self.words)[..len]
    }

    fn bytes(&self, range: Range<usize>) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[range.start * self.image_bytes()..range.end * self.image_bytes()]
    }
}

impl Source for Held {
    fn pixel_type(&self) -> PixelType {
        self.pixel_type
    }

    fn size(&self) -> Size {
        self.size
    }

    fn len(&self) -> usize {
        self.count
    }

    fn host_bytes(&self, range: Range<usize>) -> Option<&[u8]> {
        Some(self.bytes(range))
    }

    fn copy_to_host(&self, range: Range<usize>, out: &mut [u8]) -> Result<()> {
        out.copy_from_slice(self.bytes(range));
        Ok(())
    }
}

/// Cuts a range into pieces of at most `most`.
pub(super) fn chunks(range: Range<usize>, most: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(most).map(move |start| start..range.end.min(start + most))
}
