//! Small filters, linear resampling and polar samples of spectra, for batches. NaN marks what is invalid.

use bytemuck::{Pod, Zeroable};
use cuda_driver::{DeviceSlice, DeviceSliceMut, Error, Result, Stream};
use num_complex::Complex;

use crate::aliasing::check_disjoint;
use crate::kernels::{Source, THREADS, source};
use crate::launches::{Cost, launches};
use crate::size::Sides;
use crate::{Images, Kernels, Pixel, Real, Size, spectra};

const SOURCE: Source = source!("warp");

/// A thread of a stencil makes up to this many pixels, as long as that leaves so many blocks. Tuning choices.
const MOST_EACH: usize = 16;
const ENOUGH_BLOCKS: usize = 4096;

/// A filter of a few neighbours. Pixels that are not finite, or lie outside the image, are invalid.
#[derive(Clone, Copy, Debug)]
pub enum Stencil {
    /// The mean of the valid pixels under binomial weights, or NaN unless those have over half of the weight.
    Binomial {
        /// From 0 to 2 along each axis.
        radius: Size,
        /// Pixel `p` of the result lies at `p · step`.
        step: Size,
    },
    /// Each pixel less such a mean of radius 2 in its plane, or 0 where either is invalid.
    Detail,
    /// The length of the gradient in the plane, by central differences.
    Edges,
}

impl Stencil {
    /// The kernel's `Kind`, the radius and the step.
    fn kind(self) -> (u32, Size, Size) {
        match self {
            Self::Binomial { radius, step } => (0, radius, step),
            Self::Detail => (1, [2, 2, 0], [1; 3]),
            Self::Edges => (2, [0; 3], [1; 3]),
        }
    }
}

/// `Warp` in `cuda/warp.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Warp {
    rows: [[[f32; 4]; 2]; 3],
    image: u64,
    padding: u64,
}

/// The nearest floats, and what they leave.
fn split(row: [f64; 4]) -> [[f32; 4]; 2] {
    [row.map(|entry| entry as f32), row.map(|entry| (entry - f64::from(entry as f32)) as f32)]
}

#[doc(hidden)]
impl Kernels {
    /// Filters each picked image.
    ///
    /// # Errors
    /// If a pick is not in the batch, a radius or a step is out of range, or `out` is not a result for each pick.
    pub fn stencil<'o, P: Pixel>(
        &self,
        stream: &Stream,
        images: &Images<'_, P>,
        picks: &[usize],
        stencil: Stencil,
        out: impl Into<DeviceSliceMut<'o, f32>>,
    ) -> Result<()> {
        let (mut out, (kind, radius, step)) = (out.into(), stencil.kind());
        if radius.iter().any(|&radius| radius > 2) {
            return Err(Error::invalid_input(format_args!(
                "a stencil's radius is at most 2, not {radius:?}"
            )));
        }
        let (radius, steps) = (Sides(radius.map(|radius| radius as u32)), Sides::new(step)?);
        let sides = Sides::new([0, 1, 2].map(|axis| images.size()[axis].div_ceil(step[axis])))?;
        sides.check_len(out.len(), picks.len(), "the filtered images")?;
        images.check_disjoint(&out)?;
        let picks = picks.iter().map(|&image| images.pick(image)).collect::<Result<Vec<_>>>()?;
        let each = (out.len() / (ENOUGH_BLOCKS * THREADS)).clamp(1, MOST_EACH);
        let (table, parts) = (stream.to_device(&picks)?, sides.volume().div_ceil(each * THREADS));
        let (pixels, levels) = (&images.pixels, images.levels.as_ref());
        let taps: usize = radius.size().iter().map(|radius| 2 * radius + 1).product();
        for blocks in launches(stream, [picks.len(), parts], Cost::plain(100 + 20 * taps) * each)? {
            let [each, parts, first] = [each, parts, blocks.start].map(|n| n as u32);
            let arguments = (
                &mut out,
                pixels,
                levels,
                &table,
                kind,
                radius,
                steps,
                images.sides,
                sides,
                each,
                parts,
                first,
            );
            // SAFETY: each pick is an image of the batch and has its output; the kernel tests every position that it reads.
            unsafe { self.launch(stream, (&SOURCE, &["stencil", P::NAME]), [blocks.len(), 1], arguments) }?;
        }
        Ok(())
    }

    /// Makes `out(p) = image(A p + b)` for each image's number and rows of `[A | b]`, by linear interpolation, and NaN where
    /// the nearest pixel is outside.
    ///
    /// # Errors
    /// If an image is not in the batch, or `out` is not an image of `size` for each warp.
    pub fn warp<'o>(
        &self,
        stream: &Stream,
        images: &Images<'_, f32>,
        warps: &[(usize, [[f64; 4]; 3])],
        size: Size,
        out: impl Into<DeviceSliceMut<'o, f32>>,
    ) -> Result<()> {
        let (mut out, sides) = (out.into(), Sides::new(size)?);
        sides.check_len(out.len(), warps.len(), "the warped images")?;
        images.check_disjoint(&out)?;
        let table = warps.iter().map(|&(image, rows)| {
            Ok(Warp { rows: rows.map(split), image: images.pick(image)?.into(), padding: 0 })
        });
        let table = stream.to_device(&table.collect::<Result<Vec<_>>>()?)?;
        let parts = sides.volume().div_ceil(THREADS);
        for blocks in launches(stream, [warps.len(), parts], Cost::plain(250))? {
            let arguments =
                (&mut out, &images.pixels, &table, images.sides, sides, parts as u32, blocks.start as u32);
            // SAFETY: each warp names an image of the batch and has its output; the kernel clamps what it reads.
            unsafe { self.launch(stream, (&SOURCE, &["warp_linearly"]), [blocks.len(), 1], arguments) }?;
        }
        Ok(())
    }

    /// Samples `weight · ln(1 + power)` of the half spectra of planes of `shape`. Each direction, a unit vector that does
    /// not point to the left, gives a column; and each radius, in cycles per pixel and with its weight, a row.
    ///
    /// # Errors
    /// If `bins` are not a whole number of spectra, or `out` is not a grid for each.
    pub fn log_polar<'o, T: Real>(
        &self,
        stream: &Stream,
        bins: DeviceSlice<'_, Complex<T>>,
        [width, height]: [usize; 2],
        [directions, radii]: [&[[f32; 2]]; 2],
        out: impl Into<DeviceSliceMut<'o, f32>>,
    ) -> Result<()> {
        let (mut out, (shape, half)) = (out.into(), spectra::sides([width, height, 1])?);
        let (count, sides) =
            (spectra::count(bins, half, "the spectra")?, Sides::new([directions.len(), radii.len(), 1])?);
        sides.check_len(out.len(), count, "the polar images")?;
        check_disjoint(&out, bins, "the spectra")?;
        let grid = stream.to_device([directions, radii].concat().as_flattened())?;
        let (bins, parts) = (bins.cast::<T>()?, sides.volume().div_ceil(THREADS));
        let arguments = (&mut out, &bins, &grid, shape, sides, parts as u32);
        // SAFETY: each spectrum has its output, the grid has both axes, and the kernel clamps or wraps what it reads.
        unsafe { self.launch(stream, (&SOURCE, &["log_polar", T::NAME]), [count, parts], arguments) }
    }
}
