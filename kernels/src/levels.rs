//! The mean, spread and roughness of images.

use bytemuck::{Pod, Zeroable};
use cuda_driver::{DeviceBuffer, DeviceSliceMut, Result, Stream};

use crate::kernels::{Source, THREADS, blocks, source};
use crate::size::check_count;
use crate::{Images, Kernels, Pixel};

pub(crate) static SOURCE: Source = source!("levels");

/// The most bytes in a block's chunk, as in `cuda/levels.cu`.
const CHUNK_BYTES: usize = THREADS * 8 * 16;
/// The fewest pixels in one. A tuning choice.
const MIN_CHUNK: usize = 2048;
/// About how many blocks share a lone image. A tuning choice.
const LONE_PARTS: usize = 64;

/// Statistics of an image's finite pixels. All are 0 if those are all equal, or there is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Level {
    /// The mean.
    pub mean: f64,
    /// One over the standard deviation, and at most `f32::MAX`.
    pub scale: f64,
    /// The absolute differences between pixels `2i` and `2i + 1` in memory, summed and divided by half the
    /// number of pixels.
    pub roughness: f64,
}

#[doc(hidden)]
impl Kernels {
    /// Measures each image. The levels stay on the device, for [`Images::standardised`].
    ///
    /// # Errors
    /// If the driver fails.
    pub fn levels<P: Pixel>(&self, stream: &Stream, images: &Images<'_, P>) -> Result<DeviceBuffer<Level>> {
        self.levels_in_chunks(stream, images, CHUNK_BYTES / size_of::<P>(), None)
    }

    /// Measures a lone image in small chunks, which keep more of the device busy, and can copy it on the way.
    pub(crate) fn lone_level<P: Pixel>(
        &self,
        stream: &Stream,
        image: &Images<'_, P>,
        copy: Option<DeviceSliceMut<'_, P>>,
    ) -> Result<DeviceBuffer<Level>> {
        if let Some(copy) = &copy {
            check_count(copy.len(), image.pixels.len(), "the copy's pixels")?;
        }
        let chunk = (image.sides.volume() / LONE_PARTS)
            .next_power_of_two()
            .clamp(MIN_CHUNK, CHUNK_BYTES / size_of::<P>());
        self.levels_in_chunks(stream, image, chunk, copy)
    }

    fn levels_in_chunks<P: Pixel>(
        &self,
        stream: &Stream,
        images: &Images<'_, P>,
        chunk: usize,
        copy: Option<DeviceSliceMut<'_, P>>,
    ) -> Result<DeviceBuffer<Level>> {
        let (count, len) = (images.len(), images.sides.volume());
        let parts = len.div_ceil(chunk);
        // SAFETY: each block reads its chunk of one image, and writes that of the copy, which is as long, and its five
        // moments; then a block for each image reads that image's moments and writes its level.
        unsafe {
            let mut moments = stream.uninit::<[u64; 5]>(blocks(count, parts)?)?;
            let arguments = (&mut moments, copy, &images.pixels, len as u32, chunk as u32, parts as u32);
            self.launch(stream, (&SOURCE, &["moments", P::NAME]), [count, parts], arguments)?;
            let mut levels = stream.uninit(count)?;
            let arguments = (&mut levels, &moments, parts as u32);
            self.launch(stream, (&SOURCE, &["levels"]), [count, 1], arguments)?;
            Ok(levels)
        }
    }
}
