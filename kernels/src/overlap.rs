//! The correlation of two images where they overlap.

use bytemuck::{Pod, Zeroable};
use cuda_driver::{DeviceBuffer, Result, Stream};

use crate::kernels::{Source, WARPS, blocks, source};
use crate::launches::{Cost, launches};
use crate::window::{Spans, check_taper};
use crate::{Images, Kernels, Pixel, Real, Size, Window};

pub(crate) static SOURCE: Source = source!("overlap");

/// Rows are cut into runs of this many pixels at most, as in `cuda/overlap.cu`.
pub(crate) const RUN: usize = 2048;
/// The numbers in [`OverlapSums`].
pub(crate) const TERMS: usize = size_of::<OverlapSums>() / size_of::<f64>();
/// About how many pixels a block takes. A tuning choice.
const CHUNK: usize = 16384;

/// A box in one image, and the box that it lands on in another when moved by `shift`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overlap {
    /// The two images' numbers in their batches.
    pub images: [usize; 2],
    /// The box's first pixel in the first image.
    pub start: Size,
    /// The box's size.
    pub size: Size,
    /// What to add to a position in the first image to get that in the second.
    pub shift: [isize; 3],
}

/// Weighted sums over an overlap of the images `a` and `b`, of the pixels that are finite in both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct OverlapSums {
    /// `Σ w`.
    pub weight: f64,
    /// `Σ w a` and `Σ w b`.
    pub sums: [f64; 2],
    /// `Σ w a²` and `Σ w b²`.
    pub squares: [f64; 2],
    /// `Σ w a b`.
    pub product: f64,
    /// `Σ w a² b²`.
    pub product_squared: f64,
}

/// `Overlap` in `cuda/window.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Placed {
    in_a: Spans,
    image_b: u32,
    first_b: [u32; 3],
}

impl Placed {
    fn new<P: Pixel>(overlap: &Overlap, [a, b]: [&Images<'_, P>; 2], taper: f64) -> Result<Self> {
        let window = |side: usize| {
            let start =
                [0, 1, 2].map(|axis| overlap.start[axis] as f64 + side as f64 * overlap.shift[axis] as f64);
            let end = [0, 1, 2].map(|axis| start[axis] + overlap.size[axis] as f64);
            Window { image: overlap.images[side], start, end }
        };
        if overlap.size.contains(&0) {
            // No pixel is read, wherever the box is.
            let in_a = Spans { image: a.pick(overlap.images[0])?, ..Spans::zeroed() };
            return Ok(Self { in_a, image_b: b.pick(overlap.images[1])?, first_b: [0; 3] });
        }
        Ok(Self {
            in_a: Spans::new(&window(0), a, taper)?,
            ..Self::on_itself(Spans::new(&window(1), b, taper)?)
        })
    }

    pub fn on_itself(spans: Spans) -> Self {
        Self { in_a: spans, image_b: spans.image, first_b: spans.along.map(|span| span.first) }
    }

    fn width(&self) -> usize {
        self.in_a.along[0].len as usize
    }

    fn runs(&self) -> usize {
        self.width().div_ceil(RUN) * self.in_a.along[1].len as usize * self.in_a.along[2].len as usize
    }
}

#[doc(hidden)]
impl Kernels {
    /// Sums over each overlap in the precision `T`, under a [`Window`] with this `taper`.
    ///
    /// # Errors
    /// If an overlap is outside either of its images, or the taper is not from 0 to 1.
    pub fn overlap_sums<P: Pixel, T: Real>(
        &self,
        stream: &Stream,
        batches: [&Images<'_, P>; 2],
        overlaps: &[Overlap],
        taper: f64,
    ) -> Result<Vec<OverlapSums>> {
        check_taper(taper)?;
        let placed = overlaps.iter().map(|overlap| Placed::new(overlap, batches, taper));
        let placed = placed.collect::<Result<Vec<_>>>()?;
        // SAFETY: the boxes were made for these batches.
        let sums = unsafe { self.placed_sums::<P, T>(stream, batches, &placed, taper > 0.0) }?;
        stream.to_vec(&sums.cast::<OverlapSums>()?)
    }

    /// Returns the terms of [`OverlapSums`] for each box.
    ///
    /// # Safety
    /// Each box lies within its image in both batches.
    pub(crate) unsafe fn placed_sums<P: Pixel, T: Real>(
        &self,
        stream: &Stream,
        [a, b]: [&Images<'_, P>; 2],
        placed: &[Placed],
        tapered: bool,
    ) -> Result<DeviceBuffer<f64>> {
        // It depends on the images alone, so a box's sums do not depend on the other boxes.
        let runs_per_part = (CHUNK / a.size()[0].clamp(32, RUN)).next_multiple_of(WARPS);
        let parts = placed.iter().map(Placed::runs).fold(1, usize::max).div_ceil(runs_per_part);
        let table = stream.to_device(placed)?;
        // SAFETY: the caller's promise.
        let partial =
            unsafe { self.partial_sums::<P, T>(stream, [a, b], &table, [runs_per_part, parts], tapered) }?;
        self.fold(stream, partial, parts, TERMS)
    }

    /// Returns the terms for each of the `parts` of each box.
    ///
    /// # Safety
    /// Each box lies within its image in both batches.
    pub(crate) unsafe fn partial_sums<P: Pixel, T: Real>(
        &self,
        stream: &Stream,
        [a, b]: [&Images<'_, P>; 2],
        table: &DeviceBuffer<Placed>,
        [runs_per_part, parts]: [usize; 2],
        tapered: bool,
    ) -> Result<DeviceBuffer<f64>> {
        let name = [if tapered { "tapered" } else { "flat" }, P::NAME, T::NAME];
        let (a_levels, b_levels) = (a.levels.as_ref(), b.levels.as_ref());
        let each = Cost { plain: 100, f64: if size_of::<T>() == 8 { 30 } else { 0 } };
        let cost = each * (a.size()[0].min(RUN).div_ceil(32) * runs_per_part.div_ceil(WARPS));
        // SAFETY: each block reads within its box, and writes its sums.
        unsafe {
            let mut partial = stream.uninit::<f64>(TERMS * blocks(table.len(), parts)?)?;
            for blocks in launches(stream, [table.len(), parts], cost)? {
                let arguments = (
                    &mut partial,
                    &a.pixels,
                    a_levels,
                    a.sides,
                    &b.pixels,
                    b_levels,
                    b.sides,
                    table,
                    runs_per_part as u32,
                    parts as u32,
                    blocks.start as u32,
                );
                self.launch(stream, (&SOURCE, &name), [blocks.len(), 1], arguments)?;
            }
            Ok(partial)
        }
    }
}
