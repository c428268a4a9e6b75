use std::mem::ManuallyDrop;

use bytemuck::Pod;
use cuda_driver::{DeviceBuffer, DeviceSliceMut, Error, Graph, Ownership, PinnedBuffer, Result, Stream};

use super::correlation::Record;
use super::{FusedShape, TaperedSpectra, Whitening};
use crate::kernels::WARPS;
use crate::overlap::{RUN, TERMS};
use crate::peaks::surfaces_from;
use crate::size::Sides;
use crate::{Images, Kernels, Level, OverlapSums, Pixel, Size, Surface};

/// How many overlaps are measured, as in `cuda/fused_merge.cu`.
const OVERLAPS: usize = 5;

/// The fused correlation of one pair of images after another, recorded so that each takes two calls to the driver
/// and one wait. [`Kernels::plan_pair`] makes it.
#[derive(Debug)]
pub struct PairPlan<const K: usize> {
    graphs: [Graph; 2],
    shape: Sides,
    levels: [DeviceBuffer<Level>; 2],
    // The graphs reach the pinned memory below by its address, so it is freed only once they are known to be idle.
    buffers: ManuallyDrop<[InputBuffer; 2]>,
    /// The overlaps' sums, and then the peaks' records.
    report: ManuallyDrop<PinnedBuffer<f64>>,
    /// Whether a replay has been asked for and not waited for.
    is_busy: bool,
}

impl<const K: usize> Drop for PairPlan<K> {
    fn drop(&mut self) {
        if !self.is_busy || self.report.context().synchronize().is_ok() {
            // SAFETY: they are not used again.
            unsafe { drop((ManuallyDrop::take(&mut self.buffers), ManuallyDrop::take(&mut self.report))) }
        }
    }
}

/// Where an image is put for the first kernel to fetch it.
#[derive(Debug)]
struct InputBuffer {
    /// What the kernels work on.
    pixels: DeviceBuffer<u8>,
    /// For an image on the host. The first kernel copies it to `pixels`, which is sooner done than a copy by the driver.
    pinned: Option<PinnedBuffer<u8>>,
}

impl InputBuffer {
    fn image<P: Pixel>(&self, size: Size) -> Result<Images<'_, P>> {
        Images::new(self.pixels.as_slice().cast()?, size)
    }
}

/// The memory that takes the bytes of one image of a [`PairPlan`].
#[derive(Debug)]
pub enum PairInput<'a> {
    /// Pinned memory.
    Host(&'a mut [u8]),
    /// Device memory.
    Device(DeviceSliceMut<'a, u8>),
}

/// What is left to do of a [`PairPlan`]'s work on one pair.
#[derive(Debug)]
pub struct PairRun<'a, const K: usize> {
    graphs: &'a [Graph; 2],
    shape: Sides,
    report: &'a mut PinnedBuffer<f64>,
    is_busy: &'a mut bool,
}

impl<const K: usize> PairPlan<K> {
    /// The bytes and the level of either image of the last pair.
    pub fn images(&self) -> [(&DeviceBuffer<u8>, &DeviceBuffer<Level>); 2] {
        [0, 1].map(|side| (&self.buffers[side].pixels, &self.levels[side]))
    }

    /// Gives the memory for the next pair's images, and the work on them.
    pub fn begin(&mut self) -> ([PairInput<'_>; 2], PairRun<'_, K>) {
        let inputs = self.buffers.each_mut().map(|buffer| match &mut buffer.pinned {
            Some(bytes) => PairInput::Host(bytes),
            None => PairInput::Device((&mut buffer.pixels).into()),
        });
        (
            inputs,
            PairRun {
                graphs: &self.graphs,
                shape: self.shape,
                report: &mut self.report,
                is_busy: &mut self.is_busy,
            },
        )
    }
}

impl<const K: usize> PairRun<'_, K> {
    /// Has `write` complete the image 0 and then, while the device works on that, the image 1, and correlates them.
    ///
    /// Beside the surface come shifts, with the untapered sums over the images' whole overlap at each: the four that
    /// the highest peak can stand for, since the surface wraps around, and last that of zero.
    ///
    /// # Errors
    /// Those of `write`; and if the stream belongs to another context, or the driver fails.
    #[expect(clippy::type_complexity, reason = "the two parts are used apart")]
    pub fn correlate<E: From<Error>>(
        self,
        stream: &Stream,
        mut write: impl FnMut(usize) -> Result<(), E>,
    ) -> Result<(Surface<K>, [([isize; 3], OverlapSums); 5]), E> {
        for (side, graph) in self.graphs.iter().enumerate() {
            write(side)?;
            *self.is_busy = true;
            stream.replay(graph)?;
        }
        stream.synchronize()?;
        *self.is_busy = false;
        let (sums, records) = self.report.split_at(OVERLAPS * TERMS);
        let surface = surfaces_from::<f32, K>(bytemuck::cast_slice(records), self.shape)[0];
        let overlap = |number: usize| {
            let at = surface.peaks[0].filter(|_| number < 4).map_or([0; 3], |peak| peak.position);
            let along =
                |axis: usize| at[axis] as isize - ((number >> axis & 1) * self.shape.size()[axis]) as isize;
            ([along(0), along(1), 0], bytemuck::cast_slice(sums)[number])
        };
        Ok((surface, std::array::from_fn(overlap)))
    }
}

#[doc(hidden)]
impl Kernels {
    /// Records [`levels`](Self::levels), [`tapered_spectra`](Self::tapered_spectra), [`fused_peaks`](Self::fused_peaks) and
    /// [`overlap_sums`](Self::overlap_sums) for two standardised images of these sizes and of type `P`. Those that
    /// are `on_host` get a [`PairInput::Host`].
    ///
    /// # Errors
    /// Those of the four, and if the shape is a stack's.
    pub fn plan_pair<P: Pixel, const K: usize>(
        &self,
        stream: &Stream,
        sizes: [Size; 2],
        on_host: [bool; 2],
        taper: f64,
        shape: FusedShape,
        whitening: &Whitening,
    ) -> Result<PairPlan<K>> {
        shape.check_plane()?;
        let [sides, a_sides, b_sides] =
            [Sides::new(shape.size())?, Sides::new(sizes[0])?, Sides::new(sizes[1])?];
        let (context, shape, gains) = (self.context(), shape.spread_out(), whitening.table(stream)?);
        let buffer = |side: usize, sides: Sides| -> Result<_> {
            let bytes = sides.volume() * size_of::<P>();
            let pinned = on_host[side].then(|| PinnedBuffer::zeros(context, bytes)).transpose()?;
            Ok(InputBuffer { pixels: stream.zeros(bytes)?, pinned })
        };
        let mut buffers = [buffer(0, a_sides)?, buffer(1, b_sides)?];
        let mut report =
            PinnedBuffer::<f64>::zeros(context, OVERLAPS * TERMS + (K + 1) * size_of::<Record>() / 8)?;
        // SAFETY: only the second graph uses it; the plan reads and frees the report only after waiting for a replay.
        let mut mapped = unsafe { from_device(&mut report) };

        let transform = |stream: &Stream, buffer: &mut InputBuffer, size: Size| -> Result<_> {
            let levels = match &mut buffer.pinned {
                Some(pinned) => {
                    // SAFETY: the plan frees it only when the graphs are idle. They only read it, as pixels, for which any bytes will do.
                    let mapped = unsafe { from_device(pinned) };
                    let given = Images::<P>::new(mapped.as_slice().cast()?, size)?;
                    self.lone_level(stream, &given, Some(buffer.pixels.slice_mut(..)?.cast()?))?
                }
                None => self.lone_level(stream, &buffer.image::<P>(size)?, None)?,
            };
            // SAFETY: the kernels that follow read only the bins that are written here.
            let mut bins = unsafe { stream.uninit(shape.plane_bins())? };
            self.tapered_spectra(
                stream,
                &buffer.image::<P>(size)?.standardised(&levels)?,
                taper,
                shape,
                &mut bins,
            )?;
            Ok((levels, bins))
        };
        let mut of_first = None;
        let start = context.record_launches(|stream| {
            transform(stream, &mut buffers[0], sizes[0]).map(|made| of_first = Some(made))
        })?;
        let (a_levels, a_bins) = of_first.expect("it has been recorded");

        let mut of_second = None;
        let finish = context.record_launches(|stream| {
            let (b_levels, b_bins) = transform(stream, &mut buffers[1], sizes[1])?;
            let b_levels = &*of_second.insert(b_levels);
            let spectra = [
                TaperedSpectra::new(&a_bins, shape, sizes[0])?,
                TaperedSpectra::new(&b_bins, shape, sizes[1])?,
            ];
            let pair = [
                &buffers[0].image(sizes[0])?.standardised(&a_levels)?,
                &buffers[1].image(sizes[1])?.standardised(b_levels)?,
            ];
            // A warp for each run.
            let runs = sizes[0][0].div_ceil(RUN) * sizes[0][1];
            // SAFETY: the scratch and the boxes are written before they are read. The report has room for the merged
            // records, and the boxes are made to lie within images of these sizes.
            let partial = unsafe {
                let (mut scratch, mut boxes) = (stream.uninit(shape.plane_bins())?, stream.uninit(OVERLAPS)?);
                let products = &mut scratch.as_mut_slice();
                self.multiply(stream, spectra, whitening, &gains, products)?;
                let (records, _) = self.peaks_by_part::<K>(stream, shape, whitening, products)?;
                let merged = mapped.slice_mut(OVERLAPS * TERMS..)?.cast()?;
                self.merge::<K>(stream, &records, merged, Some(&mut boxes), [sides, a_sides, b_sides])?;
                self.partial_sums::<P, f32>(stream, pair, &boxes, [WARPS, runs.div_ceil(WARPS)], false)?
            };
            self.fold_into(stream, &partial, TERMS, mapped.slice_mut(..OVERLAPS * TERMS)?)
        })?;
        let (buffers, report) = (ManuallyDrop::new(buffers), ManuallyDrop::new(report));
        let levels = [a_levels, of_second.expect("it has been recorded")];
        Ok(PairPlan { graphs: [start, finish], shape: sides, levels, buffers, report, is_busy: false })
    }
}

/// Pinned memory as the device sees it, which is at the host's address.
///
/// # Safety
/// Work that uses the result ends before the memory is freed, and before the host reads what it writes.
unsafe fn from_device<T: Pod>(pinned: &mut PinnedBuffer<T>) -> DeviceBuffer<T> {
    let (address, len) = (pinned.as_mut_ptr().expose_provenance() as u64, pinned.len());
    // SAFETY: the caller's promise.
    unsafe { DeviceBuffer::from_raw(pinned.context(), address, len, Ownership::Borrowed) }
}
