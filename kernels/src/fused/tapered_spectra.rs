use cuda_driver::{DeviceSlice, Result};

use super::{Bin, FusedShape};
use crate::Size;
use crate::window::holding;

/// Images that [`Kernels::tapered_spectra`](crate::Kernels::tapered_spectra) transformed. The order of
/// the bins is the kernels' own, and may change.
#[derive(Clone, Copy, Debug)]
pub struct TaperedSpectra<'a> {
    pub(super) bins: DeviceSlice<'a, Bin>,
    pub(super) shape: FusedShape,
    /// The side of the images along the axis that is left: y for planes, and z for stacks.
    pub(super) lines: usize,
    pub(super) count: usize,
}

impl<'a> TaperedSpectra<'a> {
    /// Views `bins` as the spectra of images of this `size` padded to `shape`.
    ///
    /// # Errors
    /// If the size is empty or beyond the shape, or the bins are not aligned to 8 bytes, or not
    /// [`shape.plane_bins()`](FusedShape::plane_bins) for each plane of some such images.
    pub fn new(bins: impl Into<DeviceSlice<'a, Bin>>, shape: FusedShape, size: Size) -> Result<Self> {
        let (bins, [_, height, depth]) = (bins.into(), size);
        holding(size, shape.size())?;
        let count = super::count(bins, shape.plane_bins() * depth)?;
        Ok(Self { bins, shape, lines: if shape.pillars.is_some() { depth } else { height }, count })
    }
}
