//! What lies between the filters that make up another: subtracting, and turning voxels into floats.

use bytemuck::Pod;
use cuda_driver::{DeviceSlice, DeviceSliceMut, Result, Stream};

use crate::filter::part::Part;
use crate::kernels::{Source, THREADS, source};
use crate::{Block, Kernels};

const SOURCE: Source = source!("voxelwise");

/// What a thread writes, as in `cuda/voxelwise.cu`.
const THREAD_BYTES: usize = 16;

/// `u8`, `u16`, `i16` or `f32`. No other crate can name it.
pub trait Number: Pod {
    /// What the names of its kernels end in.
    const NAME: &'static str;
}

macro_rules! numbers {
    ($($P:ty),*) => {$(
        impl Number for $P {
            const NAME: &'static str = stringify!($P);
        }
    )*};
}
numbers!(u8, u16, i16, f32);

#[doc(hidden)]
impl Kernels {
    /// Replaces each voxel of `out` by the block's less itself. Integers stop at the ends of their range.
    ///
    /// # Errors
    /// As [`filter`](Self::filter).
    pub fn subtract_from<P: Number>(
        &self,
        stream: &Stream,
        block: &Block,
        input: DeviceSlice<'_, P>,
        out: DeviceSliceMut<'_, P>,
    ) -> Result<()> {
        // SAFETY: the kernel writes `P`.
        unsafe { self.update(stream, "subtract_from", Part::new(block, input, out)?) }
    }

    /// Writes the block's voxels as `f32`.
    ///
    /// # Errors
    /// As [`filter`](Self::filter).
    pub fn to_f32<P: Number>(
        &self,
        stream: &Stream,
        block: &Block,
        input: DeviceSlice<'_, P>,
        out: DeviceSliceMut<'_, f32>,
    ) -> Result<()> {
        // SAFETY: the kernel writes `f32`.
        unsafe { self.update(stream, "to_f32", Part::new(block, input, out)?) }
    }

    /// # Safety
    /// The kernel of this name writes `Out`.
    unsafe fn update<P: Number, Out: Pod>(
        &self,
        stream: &Stream,
        name: &str,
        part: Option<Part<'_, P, Out>>,
    ) -> Result<()> {
        let Some(Part { block: Block { size: [width, height, _], rows, planes }, input, out }) = part else {
            return Ok(());
        };
        let input = input.slice((planes.start * height + rows.start) * width..)?;
        // Whole planes are one run, which stays aligned whatever their size.
        let runs = if rows.len() == height { 1 } else { planes.len() };
        let len = out.len() / runs;
        let parts = len.div_ceil(THREADS * THREAD_BYTES / size_of::<Out>());
        let arguments = (out, input, len as u32, (width * height) as u32, parts as u32);
        // SAFETY: the kernel stays within the runs, which fill the output and lie in the block.
        unsafe { self.launch(stream, (&SOURCE, &[name, P::NAME]), [runs, parts], arguments) }
    }
}
