//! The passes along columns that turn spectra of rows into those of planes, and back.

use bytemuck::{Pod, Zeroable};
use cuda_driver::{DeviceBuffer, DeviceSliceMut, Result, Stream};

use super::{Bin, FusedShape};
use crate::{Gains, Kernels, RINGS_PER_CYCLE};

/// `Turns` in `cuda/fused/bins.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Turns([u32; 2]);

impl Turns {
    /// Those that bring what lies at this shift to the origin.
    pub fn of(shift: [f64; 3], shape: FusedShape) -> Self {
        let turn = |turns: f64| ((turns - turns.round()) * 2_f64.powi(32)).round() as i64 as u32;
        Self([0, 1].map(|axis| turn(shift[axis] / shape.size()[axis] as f64)))
    }
}

/// `PlaneFilter` in `cuda/fused/columns.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct PlaneFilter {
    slopes: [[f32; 2]; RINGS_PER_CYCLE],
    turns: Turns,
}

impl PlaneFilter {
    pub fn new(gains: &Gains, shift: [isize; 3], shape: FusedShape) -> Self {
        let slope = |ring: usize| [gains[ring], gains.get(ring + 1).map_or(0.0, |next| next - gains[ring])];
        Self {
            slopes: std::array::from_fn(|ring| slope(ring).map(|value| value as f32)),
            turns: Turns::of(shift.map(|along| along as f64), shape),
        }
    }
}

impl Kernels {
    /// `spectra` are whole planes, of which the first `rows` are read.
    pub(super) fn columns_forward(
        &self,
        stream: &Stream,
        shape: FusedShape,
        spectra: DeviceSliceMut<'_, Bin>,
        rows: usize,
        scale: f64,
    ) -> Result<()> {
        let planes = spectra.len() / shape.plane_bins();
        let grid = shape.columns.covering(planes, shape.stored_columns())?;
        let arguments = (spectra, rows as u32, scale as f32, shape.size()[0] as u32, planes as u32);
        // SAFETY: a line's threads stay within their pair of columns.
        unsafe { self.launch_lines(stream, ("columns_forward", shape.columns), grid, arguments) }
    }

    /// `spectra` are whole planes. Each may have a filter, and a unit that it is multiplied by.
    pub(super) fn columns_back(
        &self,
        stream: &Stream,
        shape: FusedShape,
        spectra: &mut DeviceSliceMut<'_, Bin>,
        filters: Option<(&DeviceBuffer<PlaneFilter>, &DeviceBuffer<f32>)>,
        scale: f64,
    ) -> Result<()> {
        let planes = spectra.len() / shape.plane_bins();
        assert!(filters.is_none_or(|(filters, units)| filters.len() == planes && units.len() == planes));
        let (grid, (filters, units)) =
            (shape.columns.covering(planes, shape.stored_columns())?, filters.unzip());
        let arguments = (spectra, filters, units, scale as f32, shape.size()[0] as u32, planes as u32);
        // SAFETY: a line's threads stay within their pair of columns, and read their plane's filter and unit.
        unsafe { self.launch_lines(stream, ("columns_back", shape.columns), grid, arguments) }
    }
}
