//! Sums over rings of frequency.

use bytemuck::{Pod, Zeroable};
use cuda_driver::{DeviceSlice, Error, Result, Stream};
use num_complex::Complex;

use crate::kernels::{Source, WARPS, blocks, source};
use crate::size::{check_count, pairing_step};
use crate::{Kernels, Real, Size, ring_count, spectra};

pub(crate) static SOURCE: Source = source!("rings");

const TERMS: usize = size_of::<RingSums>() / size_of::<f64>();
/// A band has the rows of at least this many pixels, and more if the image then still has `BANDS`. Tuning choices.
const MIN_BAND: usize = 1 << 14;
const BANDS: usize = 64;
/// It has at most these, or one row, which keeps sums in single precision and a warp's work short.
const MAX_BAND: usize = 1 << 17;

/// Sums over the bins of one ring of two full spectra `A` and `B`, the constant term left out.
///
/// `c` is the cross-power `B · conj(A) · exp(2πi f·d)` at the frequency `f`, which is real and
/// positive if `d` is the true shift. Symmetric matrices are stored as xx, yy, zz, xy, xz, yz.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct RingSums {
    /// How many bins the ring has.
    pub bins: f64,
    /// `Σ |A|²` and `Σ |B|²`.
    pub power: [f64; 2],
    /// `Σ Re c`.
    pub cross: f64,
    /// `Σ f · Im c`.
    pub slope: [f64; 3],
    /// `Σ f fᵀ · Re c`.
    pub curvature: [f64; 6],
    /// The variance of `slope`, were the bins of the half spectrum independent.
    pub scatter: [f64; 6],
    /// `Σ |c|²`.
    pub cross_squared: f64,
}

#[doc(hidden)]
impl Kernels {
    /// Sums each pair of half spectra over each ring, with the cross-power aligned at the pair's
    /// shift. Returns [`ring_count`] entries a pair.
    ///
    /// # Errors
    /// If the buffers are not half spectra of this shape, aligned to a whole bin, or cannot be paired with
    /// the shifts; or if a shift is not finite.
    pub fn ring_sums<'a, 'b, T: Real>(
        &self,
        stream: &Stream,
        a: impl Into<DeviceSlice<'a, Complex<T>>>,
        b: impl Into<DeviceSlice<'b, Complex<T>>>,
        shape: Size,
        shifts: &[[f64; 3]],
    ) -> Result<Vec<RingSums>> {
        let (a, b, (sides, bins)) = (a.into(), b.into(), spectra::sides(shape)?);
        let count = shifts.len();
        check_count(spectra::count(b, bins, "the second spectra")?, count, "the second spectra")?;
        let a_step = pairing_step(spectra::count(a, bins, "the first spectra")?, count, "the first spectra")?;
        if let Some(shift) = shifts.iter().find(|shift| !shift.iter().all(|along| along.is_finite())) {
            return Err(Error::invalid_input(format_args!("a shift must be finite, not {shift:?}")));
        }
        let turns = |shift: &[f64; 3]| [0, 1, 2].map(|axis| turn(shift[axis] / shape[axis] as f64));
        let turns = stream.to_device(&shifts.iter().map(turns).collect::<Vec<_>>())?;

        // A warp takes 32 rows at a time.
        let band_rows = (sides.volume() / BANDS).clamp(MIN_BAND, MAX_BAND).div_ceil(shape[0]);
        let band_rows = band_rows.next_multiple_of(32).min(MAX_BAND.div_ceil(shape[0])).min(1024);
        let (rings, bands) = (ring_count(shape), (shape[1] * shape[2]).div_ceil(band_rows));
        let parts = (rings * bands).div_ceil(WARPS);
        let [rings_32, bands_32, band_rows, parts_32] = [rings, bands, band_rows, parts].map(|n| n as u32);
        let name = ["ring_sums", if shape[2] == 1 { "planes" } else { "stacks" }, T::NAME];
        // SAFETY: each pair has its spectra and its turns. A warp writes the terms of each ring of
        // each band, and reads within the rows and columns of the spectra.
        let partial = unsafe {
            let mut partial = stream.uninit::<f64>(TERMS * blocks(count, rings * bands)?)?;
            let arguments =
                (&mut partial, &a, a_step, &b, &turns, sides, rings_32, bands_32, band_rows, parts_32);
            self.launch(stream, (&SOURCE, &name), [count, parts], arguments)?;
            partial
        };
        stream.to_vec(&self.fold(stream, partial, bands, rings * TERMS)?.cast::<RingSums>()?)
    }
}

/// The fraction of `turns`, in units of 2⁻⁶⁴.
fn turn(turns: f64) -> u64 {
    ((turns - turns.round()) * 2_f64.powi(64)) as i64 as u64
}
