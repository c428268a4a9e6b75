use cuda_driver::{DeviceBuffer, DeviceSliceMut, Graph, Ownership, PinnedBuffer, Result, Stream};

use super::{FusedCanvas, Record, RowSpectra, Whitening};
use crate::kernels::WARPS;
use crate::overlap::RUN;
use crate::peaks::surfaces_from;
use crate::size::Sides;
use crate::{Images, Kernels, OverlapSums, Pixel, Size, Surface};

/// How many overlaps are measured, as in `cuda/fused_merge.cu`, and the terms of each.
const OVERLAPS: usize = 5;
const TERMS: usize = 6;

/// The fused correlation of one pair of images after another, recorded so that each takes two calls to the driver
/// and one wait. [`Kernels::plan_pair`] makes it.
///
/// Write the [`first`](Self::first) image and [`start`](Self::start); then, while the device works, write the
/// [`second`](Self::second) and [`finish`](Self::finish). A first image serves until the next start.
#[derive(Debug)]
pub struct PairPlan<const K: usize> {
    pixels: [DeviceBuffer<u8>; 2],
    graphs: [Graph; 2],
    canvas: Sides,
    /// The overlaps' sums, and then the peaks' records, which the second graph writes straight to the host. It
    /// comes after the graphs, since dropping them waits for their replays.
    report: PinnedBuffer<f64>,
}

impl<const K: usize> PairPlan<K> {
    /// The first image's bytes.
    pub fn first(&mut self) -> DeviceSliceMut<'_, u8> {
        (&mut self.pixels[0]).into()
    }

    /// The second image's bytes.
    pub fn second(&mut self) -> DeviceSliceMut<'_, u8> {
        (&mut self.pixels[1]).into()
    }

    /// Queues the work on the first image.
    ///
    /// # Errors
    /// If the stream belongs to another context, or the driver fails.
    pub fn start(&mut self, stream: &Stream) -> Result<()> {
        stream.replay(&self.graphs[0])
    }

    /// Does the rest. Beside the surface come shifts, with the untapered sums over the images' whole overlap at each:
    /// the four that the highest peak can stand for, since the surface wraps around, and last that of zero.
    ///
    /// # Errors
    /// As [`start`](Self::start).
    #[expect(clippy::type_complexity, reason = "the two parts are used apart")]
    pub fn finish(&mut self, stream: &Stream) -> Result<(Surface<K>, [([isize; 3], OverlapSums); 5])> {
        stream.replay(&self.graphs[1])?;
        stream.synchronize()?;
        let (sums, records) = self.report.split_at(OVERLAPS * TERMS);
        let surface = surfaces_from::<f32, K>(bytemuck::cast_slice(records), self.canvas)[0];
        let overlap = |number: usize| {
            let at = surface.peaks[0].filter(|_| number < 4).map_or([0; 3], |peak| peak.position);
            let along =
                |axis: usize| at[axis] as isize - ((number >> axis & 1) * self.canvas.size()[axis]) as isize;
            ([along(0), along(1), 0], bytemuck::cast_slice(sums)[number])
        };
        Ok((surface, std::array::from_fn(overlap)))
    }
}

#[doc(hidden)]
impl Kernels {
    /// Records [`levels`](Self::levels), [`row_spectra`](Self::row_spectra), [`fused_peaks`](Self::fused_peaks) and
    /// [`overlap_sums`](Self::overlap_sums) for two standardised images of these sizes and of type `P`.
    ///
    /// # Errors
    /// Those of the four.
    pub fn plan_pair<P: Pixel, const K: usize>(
        &self,
        stream: &Stream,
        sizes: [Size; 2],
        taper: f64,
        canvas: FusedCanvas,
        whitening: &Whitening,
    ) -> Result<PairPlan<K>> {
        let [sides, a_sides, b_sides] =
            [Sides::new(canvas.size())?, Sides::new(sizes[0])?, Sides::new(sizes[1])?];
        let image = |sides: Sides| stream.zeros::<u8>(sides.volume() * size_of::<P>());
        let (pixels, gains) = ([image(a_sides)?, image(b_sides)?], whitening.table(stream)?);
        let (context, canvas) = (self.context(), canvas.spread_out());
        let mut report =
            PinnedBuffer::<f64>::zeros(context, OVERLAPS * TERMS + (K + 1) * size_of::<Record>() / 8)?;
        let (address, len) = (report.as_mut_ptr().expose_provenance() as u64, report.len());
        // SAFETY: the device reaches pinned memory at the host's address. Only the second graph uses it there; the
        // plan drops that first, and reads the report only after waiting for a replay.
        let mut mapped = unsafe { DeviceBuffer::<f64>::from_raw(context, address, len, Ownership::Borrowed) };

        let images = |side: usize| Images::<P>::new(pixels[side].as_slice().cast()?, sizes[side]);
        let transform = |stream: &Stream, side: usize| -> Result<_> {
            // SAFETY: the kernels that follow read only the bins that are written here.
            let (levels, mut bins) =
                (self.levels(stream, &images(side)?)?, unsafe { stream.uninit(canvas.bins()) }?);
            self.row_spectra(stream, &images(side)?.standardised(&levels)?, taper, canvas, &mut bins)?;
            Ok((levels, bins))
        };
        let mut of_first = None;
        let start = context.capture(|stream| transform(stream, 0).map(|made| of_first = Some(made)))?;
        let (a_levels, a_bins) = of_first.expect("the capture has run");

        let finish = context.capture(|stream| {
            let (b_levels, b_bins) = transform(stream, 1)?;
            let spectra = [
                RowSpectra::new(&a_bins, canvas, sizes[0][1])?,
                RowSpectra::new(&b_bins, canvas, sizes[1][1])?,
            ];
            let pair = [&images(0)?.standardised(&a_levels)?, &images(1)?.standardised(&b_levels)?];
            // A warp for each run.
            let runs = sizes[0][0].div_ceil(RUN) * sizes[0][1];
            // SAFETY: the scratch and the boxes are written before they are read. The report has room for the merged
            // records, and the boxes are made to lie within images of these sizes.
            let partial = unsafe {
                let (mut scratch, mut boxes) = (stream.uninit(canvas.bins())?, stream.uninit(OVERLAPS)?);
                let (records, _) =
                    self.peaks_by_part::<K>(stream, spectra, whitening, &gains, (&mut scratch).into())?;
                let merged = mapped.slice_mut(OVERLAPS * TERMS..)?.cast()?;
                self.merge::<K>(stream, &records, merged, Some(&mut boxes), [sides, a_sides, b_sides])?;
                self.partial_sums::<P, f32>(stream, pair, &boxes, [WARPS, runs.div_ceil(WARPS)], false)?
            };
            self.fold_into(stream, &partial, TERMS, mapped.slice_mut(..OVERLAPS * TERMS)?)
        })?;
        Ok(PairPlan { pixels, graphs: [start, finish], canvas: sides, report })
    }
}
