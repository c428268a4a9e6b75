//! Weighting spectra, and products of spectra, by frequency.

use cuda_driver::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Error, Result, Stream};
use num_complex::Complex;

use crate::aliasing::check_disjoint;
use crate::kernels::{Source, THREADS, source};
use crate::size::{check_count, pairing_step};
use crate::{Gains, Kernels, Real, Size, spectra};

pub(crate) static SOURCE: Source = source!("weights");

/// Bins in a block's chunk, as in `cuda/weights.cu`.
const CHUNK: usize = THREADS * 4;

#[doc(hidden)]
impl Kernels {
    /// Replaces each half spectrum `b` by `gain · c`, where `c = b · conj(a)`, or with a `guard` by
    /// `gain · c / (|c| + guard)`, which is finite where `c` is 0. There are gains for each pair, or
    /// one set for all.
    ///
    /// # Errors
    /// If the buffers are not half spectra of this shape, aligned to a whole bin, or cannot be paired; or
    /// if the guard is not positive.
    pub fn cross_power<'a, 'b, T: Real>(
        &self,
        stream: &Stream,
        a: impl Into<DeviceSlice<'a, Complex<T>>>,
        b: impl Into<DeviceSliceMut<'b, Complex<T>>>,
        shape: Size,
        gains: &[Gains],
        guard: Option<f64>,
    ) -> Result<()> {
        let (a, mut b, (shape, bins)) = (a.into(), b.into(), spectra::sides(shape)?);
        let count = spectra::count(b.as_slice(), bins, "the second spectra")?;
        let a_step = pairing_step(spectra::count(a, bins, "the first spectra")?, count, "the first spectra")?;
        let gains_step = pairing_step(gains.len(), count, "the sets of gains")?;
        guard.map_or(Ok(()), check_guard)?;
        check_disjoint(&b, a, "the first spectra")?;
        let (tables, parts) = (tables::<T>(stream, gains)?, bins.volume().div_ceil(CHUNK));
        let guard = T::nearest(guard.unwrap_or(0.0));
        let arguments = (&mut b, &a, a_step, &tables, gains_step, guard, shape, parts as u32);
        // SAFETY: each pair has its two spectra and its gains, and the kernel tests its bounds.
        unsafe { self.launch(stream, (&SOURCE, &["cross_power", T::NAME]), [count, parts], arguments) }
    }

    /// Multiplies each half spectrum by its own gains. The bins on the three axes, which hold all that varies along
    /// one axis alone, take the gains `on_axes` if there are any.
    ///
    /// # Errors
    /// If the buffer is not half spectra of this shape, aligned to a whole bin, one for each set of gains.
    pub fn filter_spectra<'a, T: Real>(
        &self,
        stream: &Stream,
        spectra: impl Into<DeviceSliceMut<'a, Complex<T>>>,
        shape: Size,
        gains: &[Gains],
        on_axes: Option<&[Gains]>,
    ) -> Result<()> {
        let (mut spectra, (shape, bins)) = (spectra.into(), spectra::sides(shape)?);
        check_count(
            gains.len(),
            spectra::count(spectra.as_slice(), bins, "the spectra")?,
            "the sets of gains",
        )?;
        check_count(on_axes.unwrap_or(gains).len(), gains.len(), "the sets of gains on the axes")?;
        let on_axes = on_axes.map(|gains| tables::<T>(stream, gains)).transpose()?;
        let (tables, parts) = (tables::<T>(stream, gains)?, bins.volume().div_ceil(CHUNK));
        let on_axes = on_axes.as_ref().map(DeviceBuffer::as_slice);
        let arguments = (&mut spectra, &tables, on_axes.as_ref(), shape, parts as u32);
        // SAFETY: each spectrum has its gains, and the kernel tests its bounds.
        unsafe { self.launch(stream, (&SOURCE, &["filter", T::NAME]), [gains.len(), parts], arguments) }
    }
}

pub(crate) fn check_guard(guard: f64) -> Result<()> {
    if guard >= f32::MIN_POSITIVE.into() {
        return Ok(());
    }
    Err(Error::invalid_input(format_args!("the guard must be positive (1.2e-38 at least), not {guard:e}")))
}

pub(crate) fn tables<T: Real>(stream: &Stream, gains: &[Gains]) -> Result<DeviceBuffer<T>> {
    stream.to_device(&gains.as_flattened().iter().map(|&gain| T::nearest(gain)).collect::<Vec<_>>())
}
