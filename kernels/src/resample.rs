//! Resampling images under an affine transform.

use cuda_driver::{ByValue, DeviceSliceMut, Result, Stream};

use crate::kernels::{Source, WARPS, source};
use crate::size::Sides;
use crate::{Images, Interpolation, Kernels, Size, Voxel};

const SOURCE: Source = source!("resample");
/// The pixels that a block of threads makes, as in `cuda/resample.cu`.
const TILE: Size = [32, 8 * WARPS, 1];
/// The kernel's positions in fixed point hold this many pixels.
const FIXED_POINT_REACH: f64 = (1 << 30) as f64;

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
        let is_near = |row: &[f64; 4]| {
            let reach = (0..3).map(|axis| row[axis].abs() * (out_size[axis] + TILE[axis]) as f64);
            reach.sum::<f64>() + row[3].abs() < FIXED_POINT_REACH
        };
        let is_quick = rows.iter().all(is_near) && (0..3).all(|axis| images.size()[axis] >= taps[axis]);
        let tiles = Sides::new([0, 1, 2].map(|axis| out_size[axis].div_ceil(TILE[axis])))?;
        let arguments = (
            &mut out,
            &images.pixels,
            ByValue(rows),
            u32::from(is_quick),
            fill,
            images.sides,
            out_sides,
            tiles,
        );
        // SAFETY: each image has its output. The kernel tests or clamps every tap, but for the first `taps` of the image,
        // which it reads only if `is_quick`.
        unsafe {
            self.launch(
                stream,
                (&SOURCE, &["resample", name, P::NAME]),
                [images.len(), tiles.volume()],
                arguments,
            )
        }
    }
}
