//! Moving images by fractions of a pixel.

use bytemuck::{Pod, Zeroable};
use cuda_driver::{DeviceSliceMut, Result, Stream};

use crate::kernels::{Source, THREADS, source};
use crate::launches::{Cost, launches};
use crate::size::{Sides, check_count};
use crate::{Images, Kernels, MAX_PIXELS, Pixel, Size};

const SOURCE: Source = source!("translate");

/// How values between pixels are found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Interpolation {
    /// The nearest pixel, which keeps values as they were measured.
    Nearest,
    /// A straight line through two pixels along each axis, which blurs a little.
    Linear,
    /// A Catmull-Rom spline through four pixels along each axis.
    #[default]
    Cubic,
}

/// How the pixels along one axis of a moved image are made from those of the original.
///
/// This is `Taps` in `cuda/translate.cu`. The weights are in single precision, for every type of pixel. Only
/// [`Taps::new`] makes one, so the offset is within 2³¹ and sums with it cannot overflow.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Taps {
    offset: i64,
    first: u32,
    len: u32,
    weights: [f32; 4],
}

impl Taps {
    /// Output pixel `p` takes the value at `p + offset` of an axis with `side` pixels. It is outside
    /// if the nearest pixel is, or the offset is not finite.
    fn new(offset: f64, side: usize, interpolation: Interpolation) -> Self {
        const FAR: f64 = MAX_PIXELS as f64;
        if offset.is_nan() || offset.abs() > FAR {
            return Self::zeroed();
        }
        let nearest = (offset + 0.5).floor();
        let [first, end] = [-nearest, side as f64 - nearest].map(|edge| edge.clamp(0.0, FAR) as u32);
        let whole = if interpolation == Interpolation::Nearest { nearest } else { offset.floor() };
        let (t, u) = (offset - whole, 1.0 - (offset - whole));
        let weights = match interpolation {
            Interpolation::Nearest => [0.0, 1.0, 0.0, 0.0],
            Interpolation::Linear => [0.0, u, t, 0.0],
            Interpolation::Cubic => {
                [-0.5 * t * u * u, u * (1.0 + t - 1.5 * t * t), t * (1.0 + u - 1.5 * u * u), -0.5 * u * t * t]
            }
        };
        Self {
            offset: whole as i64 - 1,
            first,
            len: end - first,
            weights: weights.map(|weight| weight as f32),
        }
    }

    /// The taps along x, y and z that move the content of an image of `size` by `shift`.
    fn moving(shift: [f64; 3], size: Size, interpolation: Interpolation) -> [Self; 3] {
        [0, 1, 2].map(|axis| Self::new(-shift[axis], size[axis], interpolation))
    }
}

impl Kernels {
    /// Moves the content of each image by its shift along `[x, y, z]`, so that `out(p) = image(p - shift)`, into
    /// an image of `out_size`: `[width, height, depth]`.
    ///
    /// Pixels from outside are `fill`, as are all if a shift is not finite. Weights are in single precision.
    /// Integers are rounded, and clamped to their range.
    ///
    /// # Errors
    /// If `out_size` is empty or too large, or there is not a shift and an output for each image.
    #[expect(clippy::too_many_arguments, reason = "each has a type of its own")]
    pub fn translate<'o, P: Pixel>(
        &self,
        stream: &Stream,
        images: &Images<'_, P>,
        shifts: &[[f64; 3]],
        interpolation: Interpolation,
        fill: P,
        out_size: Size,
        out: impl Into<DeviceSliceMut<'o, P>>,
    ) -> Result<()> {
        let (mut out, out_sides) = (out.into(), Sides::new(out_size)?);
        check_count(shifts.len(), images.len(), "the shifts")?;
        out_sides.check_len(out.len(), images.len(), "the moved images")?;
        images.check_disjoint(&out)?;
        let taps: Vec<_> =
            shifts.iter().map(|&shift| Taps::moving(shift, images.size(), interpolation)).collect();
        let (table, parts) = (stream.to_device(&taps)?, out_sides.volume().div_ceil(THREADS));
        let read = |taps: &[Taps; 3]| {
            taps.iter().map(|along| along.weights.iter().filter(|&&weight| weight != 0.0).count()).product()
        };
        let reads = taps.iter().map(read).fold(1, usize::max);
        let cost = Cost { plain: 200 + 30 * reads, f64: if size_of::<P>() == 8 { 3 * reads } else { 0 } };
        for blocks in launches(stream, [images.len(), parts], cost)? {
            let (sides, first) = (images.sides, blocks.start as u32);
            let arguments = (&mut out, &images.pixels, &table, fill, sides, out_sides, parts as u32, first);
            // SAFETY: each image has its taps and its output, and the kernel clamps every tap to the image.
            unsafe { self.launch(stream, (&SOURCE, &["translate", P::NAME]), [blocks.len(), 1], arguments) }?;
        }
        Ok(())
    }
}
