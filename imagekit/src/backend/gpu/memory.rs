//! Images and spectra in device memory.

use bytemuck::Pod;
use cuda_driver::{DeviceBuffer, DeviceSlice, DeviceSliceMut};
use kernels::Level;

use crate::Result;
use crate::backend::Size;
use crate::backend::shelf::Loan;
use crate::pixel::PixelType;

/// The first bytes of a buffer from the shelf.
pub(super) struct Scratch {
    pub buffer: Loan<DeviceBuffer<u8>>,
    pub bytes: usize,
}

impl Scratch {
    pub fn get<E: Pod>(&self) -> Result<DeviceSlice<'_, E>> {
        Ok(self.buffer.slice(..self.bytes)?.cast()?)
    }

    pub fn get_mut<E: Pod>(&mut self) -> Result<DeviceSliceMut<'_, E>> {
        Ok(self.buffer.slice_mut(..self.bytes)?.cast()?)
    }
}

pub(super) enum Pixels<'a> {
    Borrowed(DeviceSlice<'a, u8>),
    Owned(Scratch),
}

impl Pixels<'_> {
    pub fn get<E: Pod>(&self) -> Result<DeviceSlice<'_, E>> {
        match self {
            Self::Borrowed(bytes) => Ok(bytes.cast()?),
            Self::Owned(scratch) => scratch.get(),
        }
    }
}

pub(crate) struct Images<'a> {
    pub(super) pixels: Pixels<'a>,
    pub(super) pixel_type: PixelType,
    pub(super) size: Size,
    /// `None` for images that are read as they are.
    pub(super) levels: Option<DeviceBuffer<Level>>,
}

impl Images<'_> {
    /// `P` is the type that `pixel_type` names.
    pub(super) fn typed<P: kernels::Pixel>(&self) -> Result<kernels::Images<'_, P>> {
        let images = kernels::Images::new(self.pixels.get()?, self.size)?;
        Ok(self.levels.as_ref().map_or(Ok(images), |levels| images.standardised(levels))?)
    }
}

pub(crate) struct Spectra {
    pub(super) bins: Scratch,
    pub(super) canvas: Size,
    pub(super) count: usize,
}

/// On a canvas that the fused kernels take, the bins are [`kernels::RowSpectra`]; on any other, half spectra.
pub(crate) struct Tapered {
    pub(super) bins: Scratch,
    pub(super) canvas: Size,
    pub(super) count: usize,
    /// That of the images.
    pub(super) height: usize,
}
