//! Phase correlation, `IFFT(gain · c / (|c| + guard))` with `c = B · conj(A)`.

use cuda_driver::{DeviceBuffer, DeviceSliceMut, Error, Result, Stream};

use super::{Bin, FusedShape, TaperedSpectra, Whitening};
use crate::aliasing::check_disjoint;
use crate::kernels::{Source, source};
use crate::overlap::Placed;
use crate::peaks::surfaces_from;
use crate::size::{Sides, check_count, pairing_step};
use crate::window::{Spans, check_taper, holding};
use crate::{Images, Kernels, Pixel, Surface, Window};

pub(super) static MERGE: Source = source!("fused_merge");

/// Up to this many pairs leave the device so idle that each band of a surface is given a block of its own.
/// A tuning choice.
const FEW_PAIRS: usize = 4;

/// `Peak` in `cuda/ranking.cuh`.
pub(super) type Record = [f32; 8];

#[doc(hidden)]
impl Kernels {
    /// Windows and pads each image as [`window`](Self::window) does, and transforms it along all but its last axis, for
    /// [`fused_peaks`](Self::fused_peaks). As they are read, the images have a mean square of about 1 or less.
    ///
    /// # Errors
    /// If the shape is smaller than the images, `out` is not their [`TaperedSpectra`], or the taper is not
    /// from 0 to 1.
    pub fn tapered_spectra<'o, P: Pixel>(
        &self,
        stream: &Stream,
        images: &Images<'_, P>,
        taper: f64,
        shape: FusedShape,
        out: impl Into<DeviceSliceMut<'o, Bin>>,
    ) -> Result<()> {
        let (mut out, size @ [width, height, depth]) = (out.into(), images.size());
        holding(size, shape.size())?;
        check_count(TaperedSpectra::new(out.as_slice(), shape, size)?.count, images.len(), "the spectra")?;
        images.check_disjoint(&out)?;
        check_taper(taper)?;
        if images.is_empty() {
            return Ok(());
        }
        let whole = Spans::new(&Window::whole(0, size), images, taper)?;
        // Two rows make a line, and lines go in pairs.
        let (FusedShape { rows, columns, .. }, lines) = (shape, 2 * height.div_ceil(4));
        let (planes, [along_rows, along_columns]) = (images.len() * depth, shape.scales());
        let arguments = (
            &mut out,
            &images.pixels,
            images.levels.as_ref(),
            whole,
            along_rows as f32,
            planes as u32,
            lines as u32,
            columns.as_columns(),
        );
        // SAFETY: a line's threads read two rows of its plane, and write their bins.
        unsafe {
            self.launch_lines(
                stream,
                ("rows", rows.reading::<P>(&[width])),
                rows.covering(planes, lines)?,
                arguments,
            )
        }?;
        match shape.pillars {
            Some(_) => self.columns_forward(stream, shape, out, height, along_columns),
            None => Ok(()),
        }
    }

    /// Finds the [`peaks`](Self::peaks) of each pair's circular correlation, which is whitened and weighted as by
    /// [`cross_power`](Self::cross_power), with gains of at most 1, and not scaled.
    ///
    /// The bins at half a cycle per pixel along x are left out, and those of planes fade out below 2·10⁻⁶ of their
    /// column's mean power. A surface whose RMS is 0 has no peaks. `scratch` has
    /// [`scratch_bins`](FusedShape::scratch_bins) for each pair.
    ///
    /// # Errors
    /// If the spectra have different shapes or cannot be paired, the scratch does not fit them, or the
    /// guard is not positive.
    pub fn fused_peaks<'s, const K: usize>(
        &self,
        stream: &Stream,
        [a, b]: [TaperedSpectra<'_>; 2],
        whitening: &Whitening,
        scratch: impl Into<DeviceSliceMut<'s, Bin>>,
    ) -> Result<Vec<Surface<K>>> {
        let mut scratch = scratch.into();
        check_disjoint(&scratch, a.bins, "the first spectra")?;
        check_disjoint(&scratch, b.bins, "the second spectra")?;
        let gains = whitening.table(stream)?;
        self.multiply(stream, [a, b], whitening, &gains, &mut scratch)?;
        if b.shape.pillars.is_some() {
            return self.peaks_of_stacks(stream, b.shape, whitening, scratch);
        }
        let (mut records, parts) = self.peaks_by_part::<K>(stream, b.shape, whitening, &scratch)?;
        if parts > 1 {
            // SAFETY: the merged records are all written, from those that were just queued.
            unsafe {
                let mut merged = stream.uninit(b.count * (K + 1))?;
                self.merge::<K>(stream, &records, merged.slice_mut(..)?, None, [Sides::new([1; 3])?; 3])?;
                records = merged;
            }
        }
        Ok(surfaces_from(&stream.to_vec(&records)?, Sides::new(b.shape.size())?))
    }

    /// Transforms along the last axis, whitens the products and transforms back, into the start of `scratch`.
    pub(super) fn multiply(
        &self,
        stream: &Stream,
        [a, b]: [TaperedSpectra<'_>; 2],
        whitening: &Whitening,
        gains: &DeviceBuffer<f32>,
        scratch: &mut DeviceSliceMut<'_, Bin>,
    ) -> Result<()> {
        let TaperedSpectra { shape, count, .. } = b;
        if a.shape != shape {
            return Err(Error::invalid_input(format_args!(
                "spectra of the FFT shapes {:?} and {:?} cannot be paired",
                a.shape.size(),
                shape.size()
            )));
        }
        check_count(super::count(scratch.as_slice(), shape.scratch_bins())?, count, "the scratch spectra")?;
        let a_step = pairing_step(a.count, count, "the first spectra")?;
        let ([width, height, _], guard) = (shape.size(), whitening.guard_at(shape)?);
        let [a_lines, b_lines] = [a, b].map(|spectra| spectra.lines as u32);
        // SAFETY: a line's threads read one column or pillar of a pair, as far as it is stored, and write it to the scratch.
        unsafe {
            if let Some(pillars) = shape.pillars {
                let (grid, parts) = pillars.as_pillars(count, shape.plane_bins())?;
                let [width, height, parts] = [width, height, parts].map(|n| n as u32);
                let arguments =
                    (scratch, &a.bins, a_lines, a_step, &b.bins, b_lines, gains, guard, width, height, parts);
                return self.launch_lines(stream, ("pillars", pillars), grid, arguments);
            }
            let grid = shape.columns.covering(count, width / 2)?;
            let arguments = (
                scratch,
                &a.bins,
                a_lines,
                a_step,
                &b.bins,
                b_lines,
                gains,
                guard,
                width as u32,
                count as u32,
            );
            self.launch_lines(stream, ("columns", shape.columns), grid, arguments)
        }
    }

    /// The surfaces of stacks are stored, behind their products.
    fn peaks_of_stacks<const K: usize>(
        &self,
        stream: &Stream,
        shape: FusedShape,
        whitening: &Whitening,
        scratch: DeviceSliceMut<'_, Bin>,
    ) -> Result<Vec<Surface<K>>> {
        let (FusedShape { rows, columns, .. }, [_, height, depth]) = (shape, shape.size());
        let planes = scratch.len() / shape.scratch_bins() * depth;
        let (mut products, surfaces) = scratch.split_at_mut(planes * shape.plane_bins())?;
        let mut surfaces = surfaces.cast::<f32>()?;
        // A bin is then at most the height.
        self.columns_back(stream, shape, &mut products, None, (depth as f64).recip())?;
        let arguments = (&mut surfaces, &products, depth as f32, planes as u32, columns.as_columns());
        // SAFETY: a line's threads read its bins, and write its two rows.
        unsafe {
            self.launch_lines(stream, ("rows_back", rows), rows.covering(planes, height / 2)?, arguments)
        }?;
        self.peaks(stream, &Images::new(surfaces.as_slice(), shape.size())?, whitening.reach)
    }

    /// Returns `K + 1` records for each part of the surface of each plane of `products`, and the number of parts.
    pub(super) fn peaks_by_part<const K: usize>(
        &self,
        stream: &Stream,
        shape: FusedShape,
        &Whitening { reach, .. }: &Whitening,
        products: &DeviceSliceMut<'_, Bin>,
    ) -> Result<(DeviceBuffer<Record>, usize)> {
        const { assert!(1 <= K && K < 32, "from 1 to 31 peaks can be found") };
        let (FusedShape { rows, columns, .. }, [_, height, _]) = (shape, shape.size());
        let reach = [0, 1, 2].map(|axis| reach[axis].min(shape.size()[axis]) as u32);
        let (count, lines, along_y) = (products.len() / shape.plane_bins(), height / 2, columns.as_columns());
        let parts = if count <= FEW_PAIRS { rows.bands(height) } else { 1 };

        // SAFETY: in the first kernel a line's threads read its bins and write its row maxima; a block of the second
        // reads both for one pair, and writes K + 1 records.
        unsafe {
            let mut maxima = stream.uninit::<[f32; 4]>(count * lines)?;
            let arguments = (&mut maxima, products, reach, count as u32, along_y);
            self.launch_lines(stream, ("row_maxima", rows), rows.covering(count, lines)?, arguments)?;

            let mut records = stream.uninit(count * parts * (K + 1))?;
            let arguments = (&mut records, &maxima, products, reach, along_y, K as u32, parts as u32);
            self.launch_lines(stream, ("peaks", rows), rows.of_peak_blocks(count * parts), arguments)?;
            Ok((records, parts))
        }
    }

    /// Merges the records of each surface's parts. The sizes, of the shape and the two images, serve the overlaps.
    ///
    /// # Safety
    /// `merged` has `K + 1` records for each surface. With `overlaps` there is one surface, and they are five.
    pub(super) unsafe fn merge<const K: usize>(
        &self,
        stream: &Stream,
        records: &DeviceBuffer<Record>,
        merged: DeviceSliceMut<'_, Record>,
        overlaps: Option<&mut DeviceBuffer<Placed>>,
        [shape, a, b]: [Sides; 3],
    ) -> Result<()> {
        let (count, parts) = (merged.len() / (K + 1), records.len() / merged.len().max(1));
        let arguments = (merged, records, K as u32, parts as u32, overlaps, shape, a, b);
        // SAFETY: the caller's promise.
        unsafe { self.launch(stream, (&MERGE, &[MERGE.name]), [count, 1], arguments) }
    }
}
