//! The sum, the product and the extremes of a vector.

use std::cmp::Ordering;

use bytemuck::{Pod, Zeroable};
use cuda_driver::{DeviceSlice, Result};

use super::Vectors;
use crate::Pixel;
use crate::kernels::{Source, source};

const SOURCE: Source = source!("vector_reductions");

/// The fewest bytes that get a block of their own. A tuning choice.
const CHUNK_BYTES: usize = 16384;
/// Enough to fill a device. It is the same for all, so that a sum is too.
const MAX_BLOCKS: usize = 1024;

/// As in `cuda/vector_reductions.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Found {
    /// `u64::MAX` if the block saw only NaNs.
    index: u64,
    bits: [u8; 8],
}

/// Reductions of `u8`, `u16`, `f32` or `f64`. They wait for the stream.
impl Vectors<'_> {
    /// The sum of the elements, taken with at least the precision of `f64` and in a fixed order.
    ///
    /// # Errors
    /// If `x` belongs to another context, or the driver fails.
    pub fn sum<'x, P: Pixel>(&self, x: impl Into<DeviceSlice<'x, P>>) -> Result<f64> {
        Ok(self.reduce::<P, f64>("sum", x.into())?.iter().fold(0.0, |sum, part| sum + part))
    }

    /// The product of the elements, taken with at least the precision of `f64` and in a fixed order; 1 if there are none.
    ///
    /// If a part of it overflows it is infinite, or NaN where another part is 0.
    ///
    /// # Errors
    /// As [`sum`](Self::sum).
    pub fn product<'x, P: Pixel>(&self, x: impl Into<DeviceSlice<'x, P>>) -> Result<f64> {
        Ok(self.reduce::<P, f64>("product", x.into())?.iter().product())
    }

    /// The smallest element. NaNs are passed over; `None` if there is nothing else.
    ///
    /// # Errors
    /// As [`sum`](Self::sum).
    pub fn min<'x, P: Pixel>(&self, x: impl Into<DeviceSlice<'x, P>>) -> Result<Option<P>> {
        Ok(self.arg_min(x)?.map(|(_, value)| value))
    }

    /// The largest element. NaNs are passed over; `None` if there is nothing else.
    ///
    /// # Errors
    /// As [`sum`](Self::sum).
    pub fn max<'x, P: Pixel>(&self, x: impl Into<DeviceSlice<'x, P>>) -> Result<Option<P>> {
        Ok(self.arg_max(x)?.map(|(_, value)| value))
    }

    /// The index and the value of the first element that equals the [`min`](Self::min).
    ///
    /// # Errors
    /// As [`sum`](Self::sum).
    pub fn arg_min<'x, P: Pixel>(&self, x: impl Into<DeviceSlice<'x, P>>) -> Result<Option<(usize, P)>> {
        Ok(first_extreme(&self.reduce("min", x.into())?, Ordering::Less))
    }

    /// The index and the value of the first element that equals the [`max`](Self::max).
    ///
    /// # Errors
    /// As [`sum`](Self::sum).
    pub fn arg_max<'x, P: Pixel>(&self, x: impl Into<DeviceSlice<'x, P>>) -> Result<Option<(usize, P)>> {
        Ok(first_extreme(&self.reduce("max", x.into())?, Ordering::Greater))
    }

    /// Each block's answer from the kernel `name`, which writes an `Answer`.
    fn reduce<P: Pixel, Answer: Pod>(&self, name: &str, x: DeviceSlice<'_, P>) -> Result<Vec<Answer>> {
        let blocks = (x.len() * size_of::<P>()).div_ceil(CHUNK_BYTES).min(MAX_BLOCKS);
        // SAFETY: the kernel reads `x.len()` elements, and each block writes its own answer.
        unsafe {
            let mut answers = self.stream.uninit(blocks)?;
            let arguments = (&mut answers, x, x.len() as u64);
            self.kernels.launch(
                self.stream,
                (&SOURCE, &["vector", name, P::NAME]),
                [blocks, 1],
                arguments,
            )?;
            self.stream.to_vec(&answers)
        }
    }
}

/// The first of the blocks' finds that no other is `better` than.
fn first_extreme<P: Pixel>(finds: &[Found], better: Ordering) -> Option<(usize, P)> {
    let finds = finds.iter().filter(|found| found.index != u64::MAX);
    finds
        .map(|found| (found.index as usize, bytemuck::pod_read_unaligned::<P>(&found.bits[..size_of::<P>()])))
        .reduce(|best, other| {
            let order = f64::partial_cmp(&other.1.into(), &best.1.into());
            let wins = order == Some(better) || order == Some(Ordering::Equal) && other.0 < best.0;
            if wins { other } else { best }
        })
}
