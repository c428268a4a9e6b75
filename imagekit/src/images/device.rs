//! Images in linear device memory.

use std::ops::Range;

use cuda_driver::{Context, DeviceSlice, Extent};

use super::{Cuboid, Source};
use crate::backend::Size;
use crate::pixel::PixelType;
use crate::{Pixel, Result};

/// Tightly packed images.
pub(crate) struct OnDevice<'a> {
    bytes: DeviceSlice<'a, u8>,
    pixel_type: PixelType,
    size: Size,
    count: usize,
}

impl<'a> OnDevice<'a> {
    pub fn new<P: Pixel>(pixels: DeviceSlice<'a, P>, extent: Extent) -> Result<Self> {
        let size = [extent.width, extent.height, extent.depth];
        let count = match extent.volume() {
            // One image may have more pixels than the kernels of a batch take: the filters cut it up.
            Some(volume @ 1..) if volume == pixels.len() => 1,
            _ => kernels::Images::new(pixels, size)?.len(),
        };
        Ok(Self { bytes: pixels.cast()?, pixel_type: P::TYPE, size, count })
    }

    /// The `bytes` that all of a source was copied to.
    pub fn copy_of(source: &dyn Source, bytes: DeviceSlice<'a, u8>) -> Self {
        Self { bytes, pixel_type: source.pixel_type(), size: source.size(), count: source.len() }
    }

    fn part(&self, range: Range<usize>) -> Result<DeviceSlice<'a, u8>> {
        Ok(self.bytes.slice(range.start * self.image_bytes()..range.end * self.image_bytes())?)
    }
}

impl Source for OnDevice<'_> {
    fn pixel_type(&self) -> PixelType {
        self.pixel_type
    }

    fn size(&self) -> Size {
        self.size
    }

    fn len(&self) -> usize {
        self.count
    }

    fn device_bytes(&self, context: &Context, range: Range<usize>) -> Result<Option<DeviceSlice<'_, u8>>> {
        (self.bytes.context() == context).then(|| self.part(range)).transpose()
    }

    fn copy_to_host(&self, range: Range<usize>, out: &mut [u8]) -> Result<()> {
        Ok(self.bytes.context().default_stream().copy(self.part(range)?, out)?)
    }

    fn copy_part_to_host(&self, image: usize, part: Cuboid, out: &mut [u8]) -> Result<()> {
        let part = part.of(self.part(image..image + 1)?, self.size, self.pixel_type.bytes())?;
        Ok(self.bytes.context().default_stream().copy(part, out)?)
    }
}
