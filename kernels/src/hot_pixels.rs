//! Pixels that are hot in both images of a pair.

use bytemuck::{Pod, Zeroable};
use cuda_driver::{DeviceBuffer, DeviceSliceMut, Error, Result, Stream};

use crate::aliasing::check_disjoint;
use crate::kernels::{Source, THREADS, source};
use crate::size::pairing_step;
use crate::{Images, Kernels, Pixel};

pub(crate) static SOURCE: Source = source!("hot_pixels");

/// Pixels in a block's chunk, as in `cuda/hot_pixels.cu`.
const CHUNK: usize = THREADS * 16;

/// By how much a hot pixel exceeds the brightest of its eight neighbours in the plane.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct HotPixelRule {
    /// By more than this many times the image's [roughness](crate::Level::roughness)…
    pub over_roughness: f64,
    /// …and more than this many times the range of those neighbours.
    pub over_range: f64,
}

#[doc(hidden)]
impl Kernels {
    /// Tells whether any pixel is hot in both images of its pair.
    ///
    /// # Errors
    /// If the batches are not [standardised](Images::standardised), differ in size or cannot be paired, or
    /// if the rule is negative or NaN.
    pub fn has_hot_pixels<P: Pixel>(
        &self,
        stream: &Stream,
        pairs: [&Images<'_, P>; 2],
        rule: HotPixelRule,
    ) -> Result<bool> {
        // SAFETY: there are no outputs.
        let found = unsafe { self.hot_pixels(stream, pairs, rule, [None, None]) }?;
        Ok(stream.to_vec(&found)? != [0])
    }

    /// Copies both images of each pair, with every pixel that is hot in both lowered to its brightest
    /// neighbour. Each output holds an image for every pair.
    ///
    /// # Errors
    /// As [`has_hot_pixels`](Self::has_hot_pixels), or if an output has the wrong length.
    pub fn lower_hot_pixels<'o, P: Pixel>(
        &self,
        stream: &Stream,
        pairs: [&Images<'_, P>; 2],
        rule: HotPixelRule,
        out: [impl Into<DeviceSliceMut<'o, P>>; 2],
    ) -> Result<()> {
        let ([a, b], [mut out_a, mut out_b]) = (pairs, out.map(Into::into));
        let (a_step, len) = (checked_step(pairs, rule)?, b.sides.volume());
        for out in [&out_a, &out_b] {
            b.sides.check_len(out.len(), b.len(), "the cleaned images")?;
            a.check_disjoint(out)?;
            b.check_disjoint(out)?;
        }
        check_disjoint(&out_a, out_b.as_slice(), "the other output")?;
        let parts = len.div_ceil(CHUNK);
        let arguments = (&mut out_a, &mut out_b, &a.pixels, &b.pixels, a_step, len as u32, parts as u32);
        // SAFETY: all four batches have images of one size, and one for each pair.
        unsafe {
            self.launch(stream, (&SOURCE, &["copy_pairs", P::NAME]), [b.len(), parts], arguments)?;
            self.hot_pixels(stream, pairs, rule, [Some(&mut out_a), Some(&mut out_b)]).map(drop)
        }
    }

    /// # Safety
    /// Both outputs or neither are given, and hold an image for each pair.
    unsafe fn hot_pixels<P: Pixel>(
        &self,
        stream: &Stream,
        pairs @ [a, b]: [&Images<'_, P>; 2],
        rule: HotPixelRule,
        [out_a, out_b]: [Option<&mut DeviceSliceMut<'_, P>>; 2],
    ) -> Result<DeviceBuffer<u32>> {
        // Chunks start at multiples of 16 bytes, and so up to 15 pixels early.
        let (a_step, parts) = (checked_step(pairs, rule)?, (b.sides.volume() + 15).div_ceil(CHUNK));
        let mut found = stream.zeros(1)?;
        let arguments = (
            &mut found,
            out_a,
            out_b,
            &a.pixels,
            a.levels.as_ref(),
            &b.pixels,
            b.levels.as_ref(),
            a_step,
            b.sides,
            rule,
            parts as u32,
        );
        // SAFETY: the kernel stays within each pair's images, which have one size and their levels.
        unsafe { self.launch(stream, (&SOURCE, &["hot_pixels", P::NAME]), [b.len(), parts], arguments) }?;
        Ok(found)
    }
}

/// Checks the input, and returns the [`pairing_step`] of the first batch.
fn checked_step<P: Pixel>([a, b]: [&Images<'_, P>; 2], rule: HotPixelRule) -> Result<u32> {
    if a.levels.is_none() || b.levels.is_none() {
        return Err(Error::invalid_input("finding hot pixels needs levels: see `Images::standardised`"));
    }
    if !(rule.over_roughness >= 0.0 && rule.over_range >= 0.0) {
        return Err(Error::invalid_input(format_args!("both factors of {rule:?} must be 0 or more")));
    }
    if a.sides != b.sides {
        let (a, b) = (a.size(), b.size());
        return Err(Error::invalid_input(format_args!("images of {a:?} and {b:?} share no hot pixels")));
    }
    pairing_step(a.len(), b.len(), "the first images of the pairs")
}
