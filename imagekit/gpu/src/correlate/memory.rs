//! Images and spectra in device memory.

use bytemuck::Pod;
use cuda_driver::{DeviceBuffer, DeviceSlice, DeviceSliceMut};
use imagekit_core::executor::PooledBuffer;
use imagekit_core::{Result, SampleType, Size, engine};
use kernels::Level;

/// The first bytes of a buffer from the pool, or a source's own memory.
pub(super) struct Scratch {
    pub bytes: DeviceBuffer<u8>,
    pub _lent: Option<PooledBuffer<DeviceBuffer<u8>>>,
}

impl Scratch {
    pub fn get<E: Pod>(&self) -> Result<DeviceSlice<'_, E>> {
        Ok(self.bytes.as_slice().cast()?)
    }

    pub fn get_mut<E: Pod>(&mut self) -> Result<DeviceSliceMut<'_, E>> {
        Ok(self.bytes.as_mut_slice().cast()?)
    }
}

pub(super) struct Images {
    pub pixels: Scratch,
    pub sample_type: SampleType,
    pub size: Size,
    /// `None` for images that are read as they are.
    pub levels: Option<DeviceBuffer<Level>>,
}

impl Images {
    /// `P` is the type that `sample_type` names.
    pub fn typed<P: kernels::Pixel>(&self) -> Result<kernels::Images<'_, P>> {
        let images = kernels::Images::new(self.pixels.get()?, self.size)?;
        Ok(self.levels.as_ref().map_or(Ok(images), |levels| images.standardised(levels))?)
    }

    pub fn erased(self) -> engine::Images<'static> {
        engine::Images { borrowed: None, handle: Box::new(self) }
    }
}

/// Half spectra; but tapered images of a shape that the fused kernels take have [`kernels::TaperedSpectra`].
pub(super) struct Spectra {
    pub bins: Scratch,
    pub shape: Size,
    pub count: usize,
    /// That of the images.
    pub size: Size,
}

/// A comparison by the fused kernels.
pub(super) struct Compared {
    pub bins: Scratch,
    pub comparison: kernels::Comparison,
}
