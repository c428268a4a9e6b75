//! Resampling images under an affine transform.

use bytemuck::{Pod, Zeroable};
use cuda_driver::{ByValue, DeviceSliceMut, Result, Stream};

use crate::kernels::{Source, THREADS, WARPS, source};
use crate::launches::{Cost, launches};
use crate::size::Sides;
use crate::{Images, Interpolation, Kernels, Size, Voxel};

const SOURCE: Source = source!("resample");
/// The pixels that a block of threads makes, as in `cuda/resample.cu`.
const TILE: Size = [32, 8 * WARPS, 1];
/// The kernel's positions in fixed point hold this many pixels.
const FIXED_POINT_REACH: f64 = (1 << 30) as f64;

/// A row of the matrix, in floating and in fixed point: `Row` in `cuda/resample.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Row {
    entries: [f64; 4],
    fixed: [i64; 4],
    step: i64,
    finer: [u32; 3],
    doubt: u32,
}

impl Row {
    /// The doubt that takes in every position.
    const OUT_OF_REACH: u32 = 1 << 30;

    fn new(entries: [f64; 4], out_size: Size) -> Self {
        let terms = (0..3).map(|axis| entries[axis].abs() * (out_size[axis] + TILE[axis]) as f64);
        let reach = terms.sum::<f64>() + entries[3].abs();
        if reach.is_nan() || reach >= FIXED_POINT_REACH {
            return Self { entries, doubt: Self::OUT_OF_REACH, ..Self::zeroed() };
        }
        let scaled = |entry: f64, bits: i32| (entry * 2_f64.powi(bits)).round() as i128;
        let [x, y, z] = [0, 1, 2].map(|axis| scaled(entries[axis], 64));
        // With 22 bits after the point, neither way rounds. Else fixed point is off by under 8 units, and double
        // precision by under 2⁻⁵⁰ of the reach.
        let is_exact = entries.iter().all(|entry| (entry * 2_f64.powi(22)).fract() == 0.0);
        Self {
            entries,
            fixed: [x >> 32, y >> 32, z >> 32, scaled(entries[3], 32)].map(|entry| entry as i64),
            step: scaled(entries[1], 32) as i64,
            finer: [x, y, z].map(|entry| entry as u32),
            doubt: if is_exact { 0 } else { 16 + scaled(reach, 32 - 50) as u32 },
        }
    }
}

impl Kernels {
    /// Makes `out(p) = image(A p + b)` of each image, where `rows` are those of `[A | b]` for x, y and z. Otherwise it
    /// is as [`translate`](Self::translate), which is quicker for a shift.
    ///
    /// # Errors
    /// If `out_size` is empty or too large, there is not an output for each image, or `out` overlaps the images.
    #[expect(clippy::too_many_arguments, reason = "each has a type of its own")]
    pub fn resample<'o, P: Voxel>(
        &self,
        stream: &Stream,
        images: &Images<'_, P>,
        rows: [[f64; 4]; 3],
        interpolation: Interpolation,
        fill: P,
        out_size: Size,
        out: impl Into<DeviceSliceMut<'o, P>>,
    ) -> Result<()> {
        let (mut out, out_sides) = (out.into(), Sides::new(out_size)?);
        out_sides.check_len(out.len(), images.len(), "the resampled images")?;
        images.check_disjoint(&out)?;
        let is_in_slices = rows[2].iter().all(|entry| entry.fract() == 0.0);
        let (name, taps) = match (interpolation, is_in_slices) {
            (Interpolation::Nearest, _) => ("nearest", [1; 3]),
            (Interpolation::Linear, true) => ("bilinear", [2, 2, 1]),
            (Interpolation::Linear, false) => ("trilinear", [2; 3]),
            (Interpolation::Cubic, true) => ("bicubic", [4, 4, 1]),
            (Interpolation::Cubic, false) => ("tricubic", [4; 3]),
        };
        let rows = rows.map(|row| Row::new(row, out_size));
        let is_near = rows.iter().all(|row| row.doubt != Row::OUT_OF_REACH);
        let is_quick = is_near && (0..3).all(|axis| images.size()[axis] >= taps[axis]);
        let tiles = Sides::new([0, 1, 2].map(|axis| out_size[axis].div_ceil(TILE[axis])))?;
        // Any pixel may take the exact path.
        let each =
            Cost { plain: 200 + 10 * taps.iter().product::<usize>(), f64: if is_near { 0 } else { 40 } };
        for blocks in launches(stream, [images.len(), tiles.volume()], each * (TILE[0] * TILE[1] / THREADS))?
        {
            let arguments = (
                &mut out,
                &images.pixels,
                ByValue(rows),
                u32::from(is_quick),
                fill,
                images.sides,
                out_sides,
                tiles,
                blocks.start as u32,
            );
            // SAFETY: each image has its output. The kernel tests or clamps every tap, but for the first `taps` of the
            // image, which it reads only if `is_quick`.
            unsafe {
                self.launch(stream, (&SOURCE, &["resample", name, P::NAME]), [blocks.len(), 1], arguments)
            }?;
        }
        Ok(())
    }
}
