//! Continuing images by their mirror images.

use cuda_driver::{DeviceSliceMut, Result, Stream};

use crate::kernels::{Source, THREADS, source};
use crate::window::holding;
use crate::{Images, Kernels, Pixel, Real, Size};

pub(crate) static SOURCE: Source = source!("mirror");

/// A thread loads this many rows of its column at once, as in `cuda/mirror.cu`.
const BATCH: usize = 4;
/// It writes from two up to so many batches, as long as that leaves so many blocks. Tuning choices.
const MOST_BATCHES: usize = 8;
const ENOUGH_BLOCKS: usize = 2048;

#[doc(hidden)]
impl Kernels {
    /// Writes each picked image at the origin, and pads it to the FFT shape with the mirror images of its two ends,
    /// which fade into one another, so the result repeats without an edge.
    ///
    /// # Errors
    /// If a pick is not in the batch, the shape is too small, or `out` is not a padded image for each pick.
    pub fn mirror<'o, P: Pixel, T: Real>(
        &self,
        stream: &Stream,
        images: &Images<'_, P>,
        picks: &[usize],
        shape: Size,
        out: impl Into<DeviceSliceMut<'o, T>>,
    ) -> Result<()> {
        let (mut out, shape) = (out.into(), holding(images.size(), shape)?);
        shape.check_len(out.len(), picks.len(), "the padded images")?;
        images.check_disjoint(&out)?;
        let picks = picks.iter().map(|&image| images.pick(image)).collect::<Result<Vec<_>>>()?;
        let rows = BATCH * (out.len() / (ENOUGH_BLOCKS * THREADS * BATCH)).clamp(2, MOST_BATCHES);
        let [width, height, depth] = shape.size();
        let (table, parts) =
            (stream.to_device(&picks)?, (width * height.div_ceil(rows) * depth).div_ceil(THREADS));
        let arguments = (
            &mut out,
            &images.pixels,
            images.levels.as_ref(),
            &table,
            images.sides,
            shape,
            rows as u32,
            parts as u32,
        );
        // SAFETY: each pick is an image of the batch and has its output; the kernel clamps what it reads.
        unsafe {
            self.launch(stream, (&SOURCE, &["mirror", P::NAME, T::NAME]), [picks.len(), parts], arguments)
        }
    }
}
