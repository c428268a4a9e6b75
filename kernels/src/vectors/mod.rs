//! Element-wise operations on vectors, and reductions.

mod arithmetic;
mod maths;
mod operand;
mod reductions;

use std::ops::Range;

use cuda_driver::{DeviceSliceMut, KernelArgs, Result, Stream};
use operand::Input;
pub use operand::{InPlace, Operand};

use crate::kernels::{Source, THREADS};
use crate::launches::{Cost, launches};
use crate::{Kernels, Real};

/// Elements for each block, as in `cuda/elementwise.cuh`.
const CHUNK: usize = 4 * THREADS;
/// The instructions that the longest mathematical functions take for an element.
const LONGEST: usize = 1000;

/// Operations on vectors in device memory, queued on one stream: JCuda's `VecFloat` and `VecDouble`, and reductions.
///
/// An element-wise operation takes the result first, in `f32` or `f64`. Each [`Operand`] is a vector of the same
/// length, a scalar, or [`InPlace`] for what the result holds already. Any other length is an error, as is a
/// vector that overlaps the result.
///
/// ```
/// use kernels::{InPlace, Kernels};
///
/// # cuda_sim::select();
/// let gpu = kernels::cuda_driver::Context::new(0)?;
/// let (stream, kernels) = (gpu.stream()?, Kernels::new(&gpu));
/// let vectors = kernels.vectors(&stream);
///
/// let x = stream.to_device(&[3.0_f32, 9.0, 5.0])?;
/// let mut y = stream.zeros(3)?;
/// vectors.sub(&mut y, 10.0, &x)?; // y = 10 − x
/// vectors.mul(&mut y, InPlace, &x)?; // y = y · x
/// assert_eq!(stream.to_vec(&y)?, [21.0, 9.0, 25.0]);
/// assert_eq!(vectors.sum(&y)?, 55.0);
/// assert_eq!(vectors.arg_max(&y)?, Some((2, 25.0)));
/// # Ok::<(), kernels::cuda_driver::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Vectors<'a> {
    kernels: &'a Kernels,
    stream: &'a Stream,
}

impl Kernels {
    /// The operations on vectors, queued on `stream`.
    pub fn vectors<'a>(&'a self, stream: &'a Stream) -> Vectors<'a> {
        Vectors { kernels: self, stream }
    }
}

impl Vectors<'_> {
    /// The elements of each launch.
    fn pieces<T: Real>(&self, len: usize) -> Result<impl Iterator<Item = Range<usize>> + use<T>> {
        let each = Cost { plain: LONGEST, f64: if size_of::<T>() == 8 { LONGEST } else { 0 } };
        let blocks = launches(self.stream, [len.div_ceil(CHUNK), 1], each * (CHUNK / THREADS))?;
        Ok(blocks.map(move |blocks| blocks.start * CHUNK..len.min(blocks.end * CHUNK)))
    }

    /// Launches an element-wise kernel over `len` elements.
    ///
    /// # Safety
    /// As [`Kernels::launch`].
    unsafe fn launch<T: Real, Kinds>(
        &self,
        source: &Source,
        name: &str,
        len: usize,
        arguments: impl KernelArgs<Kinds>,
    ) -> Result<()> {
        let (words, blocks) = (["vector", name, T::NAME], len.div_ceil(CHUNK));
        // SAFETY: the caller's promise.
        unsafe { self.kernels.launch(self.stream, (source, &words), [blocks, 1], arguments) }
    }

    fn unary<T: Real>(
        &self,
        source: &Source,
        name: &str,
        mut result: DeviceSliceMut<'_, T>,
        x: Input<'_, T>,
    ) -> Result<()> {
        x.check(name, "x", &result)?;
        for piece in self.pieces::<T>(result.len())? {
            let (len, xs) = (piece.len(), x.part(piece.clone())?);
            let arguments = (result.slice_mut(piece)?, len as u64, xs, x.scalar, u32::from(x.in_place));
            // SAFETY: the kernel stays within the first `len` elements of each vector.
            unsafe { self.launch::<T, _>(source, name, len, arguments) }?;
        }
        Ok(())
    }

    fn binary<T: Real>(
        &self,
        source: &Source,
        name: &str,
        mut result: DeviceSliceMut<'_, T>,
        [x, y]: [Input<'_, T>; 2],
    ) -> Result<()> {
        x.check(name, "x", &result)?;
        y.check(name, "y", &result)?;
        let in_place = u32::from(x.in_place) | u32::from(y.in_place) << 1;
        for piece in self.pieces::<T>(result.len())? {
            let (len, xs, ys) = (piece.len(), x.part(piece.clone())?, y.part(piece.clone())?);
            let arguments = (result.slice_mut(piece)?, len as u64, xs, x.scalar, ys, y.scalar, in_place);
            // SAFETY: the kernel stays within the first `len` elements of each vector.
            unsafe { self.launch::<T, _>(source, name, len, arguments) }?;
        }
        Ok(())
    }
}

/// Defines a method for each operation of one operand. `$source` may name the precision `T`.
macro_rules! unary {
    ($source:expr; $($name:ident: $summary:literal,)+) => {$(
        #[doc = $summary]
        ///
        /// # Errors
        /// If `x` is a vector whose length is not the result's, or that overlaps it.
        pub fn $name<'r, T: $crate::Real>(
            &self,
            result: impl Into<cuda_driver::DeviceSliceMut<'r, T>>,
            x: impl $crate::Operand<T>,
        ) -> cuda_driver::Result<()> {
            self.unary($source, stringify!($name), result.into(), x.input())
        }
    )+};
}
use unary;

/// As [`unary`], for two operands.
macro_rules! binary {
    ($source:expr; $($name:ident: $summary:literal,)+) => {$(
        #[doc = $summary]
        ///
        /// # Errors
        /// If `x` or `y` is a vector whose length is not the result's, or that overlaps it.
        pub fn $name<'r, T: $crate::Real>(
            &self,
            result: impl Into<cuda_driver::DeviceSliceMut<'r, T>>,
            x: impl $crate::Operand<T>,
            y: impl $crate::Operand<T>,
        ) -> cuda_driver::Result<()> {
            self.binary($source, stringify!($name), result.into(), [x.input(), y.input()])
        }
    )+};
}
use binary;
