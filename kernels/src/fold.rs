//! Adding up the partial sums that other kernels leave.

use cuda_driver::{DeviceBuffer, DeviceSliceMut, Result, Stream};

use crate::Kernels;
use crate::kernels::{Source, THREADS, source};

pub(crate) static SOURCE: Source = source!("fold");

impl Kernels {
    /// Loads the smallest kernel, to see that the driver can compile for this device.
    ///
    /// # Errors
    /// If it cannot: its PTX compiler is missing or turned off, say.
    pub fn check_loading(&self) -> Result<()> {
        self.function(&SOURCE, &["fold"]).map(drop)
    }

    /// Sums `[item][part][term]` over its parts. There is at least one part.
    pub(crate) fn fold(
        &self,
        stream: &Stream,
        partial: DeviceBuffer<f64>,
        parts: usize,
        terms: usize,
    ) -> Result<DeviceBuffer<f64>> {
        if parts == 1 {
            return Ok(partial);
        }
        // SAFETY: every total is written.
        let mut totals = unsafe { stream.uninit(partial.len() / parts) }?;
        self.fold_into(stream, &partial, terms, totals.slice_mut(..)?)?;
        Ok(totals)
    }

    /// The same, with as many parts as it takes to fill `totals`, which are whole items.
    pub(crate) fn fold_into(
        &self,
        stream: &Stream,
        partial: &DeviceBuffer<f64>,
        terms: usize,
        totals: DeviceSliceMut<'_, f64>,
    ) -> Result<()> {
        let count = totals.len();
        let parts = partial.len() / count.max(1);
        // Lanes that share a total. With few terms it is a warp, so parts of zeros at the end do not change the order.
        let group = if terms < 32 { 32 } else { parts.div_ceil(8).next_power_of_two().min(32) };
        let arguments = (totals, partial, count as u64, parts as u32, terms as u32, group.ilog2());
        // SAFETY: the kernel writes all `count` totals, each from the parts of its own item.
        unsafe {
            self.launch(stream, (&SOURCE, &["fold"]), [(count * group).div_ceil(THREADS), 1], arguments)
        }
    }
}
