//! Images and spectra in device memory.

use bytemuck::Pod;
use cuda_driver::{DeviceBuffer, DeviceSlice, DeviceSliceMut};
use kernels::{FusedCanvas, Level, RowSpectra};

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
    /// If only the rows are transformed so far, for the fused kernels: their canvas, and the images' height.
    pub(super) rows_only: Option<(FusedCanvas, usize)>,
}

impl Spectra {
    pub(super) fn rows(&self) -> Result<Option<RowSpectra<'_>>> {
        let Some((canvas, height)) = self.rows_only else { return Ok(None) };
        Ok(Some(RowSpectra::new(self.bins.get()?, canvas, height)?))
    }
}
