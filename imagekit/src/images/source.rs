use std::ops::Range;

use cuda_driver::{Context, DeviceSlice, DeviceSliceMut, Stream};
use ndarray::ArrayView3;

use super::Cuboid;
use super::host::pack;
use crate::Result;
use crate::backend::{Size, volume};
use crate::host_memory::zeros;
use crate::pixel::PixelType;

/// Images of one size and pixel type, from which an engine takes a range at a time, tightly packed.
pub(crate) trait Source: Send + Sync {
    fn pixel_type(&self) -> PixelType;

    fn size(&self) -> Size;

    fn len(&self) -> usize;

    fn image_bytes(&self) -> usize {
        volume(self.size()) * self.pixel_type().bytes()
    }

    /// The images' own memory, if they are tightly packed on the host.
    fn host_bytes(&self, _range: Range<usize>) -> Option<&[u8]> {
        None
    }

    /// The images' own memory, if they are tightly packed in this context.
    fn device_bytes(&self, _context: &Context, _range: Range<usize>) -> Result<Option<DeviceSlice<'_, u8>>> {
        Ok(None)
    }

    /// `out` is aligned for the pixel type.
    fn copy_to_host(&self, range: Range<usize>, out: &mut [u8]) -> Result<()>;

    /// Packs a box of one image into `out`, which is aligned for the pixel type.
    fn copy_part_to_host(&self, image: usize, part: Cuboid, out: &mut [u8]) -> Result<()> {
        let mut words = zeros::<u64>(self.image_bytes().div_ceil(8))?;
        let whole = &mut bytemuck::cast_slice_mut(&mut words)[..self.image_bytes()];
        self.copy_to_host(image..image + 1, whole)?;
        let ([width, height, depth], bytes) = (self.size(), self.pixel_type().bytes());
        let whole = ArrayView3::from_shape((depth, height, width * bytes), whole).expect("one image");
        pack(part.in_bytes(bytes).of_view(whole), out);
        Ok(())
    }

    fn copy_to_device(
        &self,
        stream: &Stream,
        range: Range<usize>,
        out: DeviceSliceMut<'_, u8>,
    ) -> Result<()> {
        upload(self, stream, range, out)
    }
}

/// Copies images to the device from where they lie if they are tightly packed, or else through the host.
pub(crate) fn upload(
    source: &(impl Source + ?Sized),
    stream: &Stream,
    range: Range<usize>,
    mut out: DeviceSliceMut<'_, u8>,
) -> Result<()> {
    if let Some(bytes) = source.device_bytes(stream.context(), range.clone())? {
        return Ok(stream.copy(bytes, &mut out)?);
    }
    if let Some(bytes) = source.host_bytes(range.clone()) {
        return Ok(stream.copy(bytes, &mut out)?);
    }
    let mut words = zeros::<u64>(out.len().div_ceil(8))?;
    let bytes = &mut bytemuck::cast_slice_mut::<_, u8>(&mut words)[..out.len()];
    source.copy_to_host(range, bytes)?;
    Ok(stream.copy(&*bytes, &mut out)?)
}
