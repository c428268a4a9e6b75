//! The GPU backend: the kernels of the `kernels` crate, with cuFFT where they have no transform of their own.

pub(crate) mod filter;
mod memory;
mod plans;

use std::ops::Range;
use std::sync::Arc;

use cuda_driver::{DeviceBuffer, DeviceSliceMut, Stream};
use cufft::{Complex, Precision};
use kernels::{FusedCanvas, Kernels};
use rayon::prelude::*;

use self::memory::{Images, Pixels, Scratch, Spectra};
use self::plans::Plans;
use super::shelf::Shelf;
use super::{
    Backend, Gains, HOT, Overlap, OverlapSums, Peak, RingSums, Size, Surface, Weighting, Windows, cpu,
    half_spectrum, volume,
};
use crate::Result;
use crate::images::Source;
use crate::pixel::{PixelType, with_pixel_type};

/// The precision that the backend computes in.
pub(crate) trait Real: cpu::Real + kernels::Real + Precision {}

impl Real for f32 {}
impl Real for f64 {}

/// A stream, with plans and scratch memory for one worker.
pub(crate) struct Gpu<T: Real> {
    kernels: Arc<Kernels>,
    stream: Stream,
    plans: Plans<T>,
    shelf: Shelf<DeviceBuffer<u8>>,
}

impl<T: Real> Gpu<T> {
    /// The work of a higher `rank` goes first, so that workers who start together do not finish together.
    pub fn new(kernels: &Arc<Kernels>, rank: usize) -> Result<Self> {
        let context = kernels.context();
        let priorities = context.stream_priorities()?;
        let priority = priorities.clone().rev().nth(rank).unwrap_or(*priorities.start());
        let (stream, plans) = (context.stream_with_priority(priority)?, Plans::new(context));
        Ok(Self { kernels: Arc::clone(kernels), stream, plans, shelf: Shelf::default() })
    }

    fn scratch(&self, bytes: usize) -> Result<Scratch> {
        Ok(Scratch { buffer: self.shelf.lend(bytes, |len| self.stream.zeros(len))?, bytes })
    }

    fn measure<'a>(&self, pixels: Pixels<'a>, pixel_type: PixelType, size: Size) -> Result<Images<'a>> {
        let images = Images { pixels, pixel_type, size, levels: None };
        let levels =
            with_pixel_type!(pixel_type, P => self.kernels.levels(&self.stream, &images.typed::<P>()?)?);
        Ok(Images { levels: Some(levels), ..images })
    }

    fn copy(&self, source: &dyn Source, range: Range<usize>) -> Result<Images<'static>> {
        let mut pixels = self.scratch(range.len() * source.image_bytes())?;
        source.copy_to_device(&self.stream, range, pixels.get_mut()?)?;
        self.measure(Pixels::Owned(pixels), source.pixel_type(), source.size())
    }

    /// Transforms the `count` canvases that `fill` writes.
    fn transform(
        &mut self,
        count: usize,
        canvas: Size,
        fill: impl FnOnce(&Kernels, &Stream, DeviceSliceMut<'_, T>) -> cuda_driver::Result<()>,
    ) -> Result<Spectra> {
        let mut pixels = self.scratch(count * volume(canvas) * size_of::<T>())?;
        let mut bins = self.scratch(count * volume(half_spectrum(canvas)) * size_of::<Complex<T>>())?;
        fill(&self.kernels, &self.stream, pixels.get_mut()?)?;
        self.plans.forward(&self.stream, canvas, pixels.get()?, bins.get_mut()?)?;
        Ok(Spectra { bins, canvas, count, rows_only: None })
    }

    fn transform_rows<P: kernels::Pixel>(
        &self,
        images: &kernels::Images<'_, P>,
        taper: f64,
        canvas: FusedCanvas,
    ) -> Result<Spectra> {
        let (count, height) = (images.len(), images.size()[1]);
        let mut bins = self.scratch(count * canvas.bins() * size_of::<Complex<f32>>())?;
        self.kernels.row_spectra(&self.stream, images, taper, canvas, bins.get_mut()?)?;
        Ok(Spectra { bins, canvas: canvas.size(), count, rows_only: Some((canvas, height)) })
    }

    fn transform_back(
        &mut self,
        Spectra { mut bins, canvas, count, .. }: Spectra,
    ) -> Result<Images<'static>> {
        let mut pixels = self.scratch(count * volume(canvas) * size_of::<T>())?;
        self.plans.inverse(&self.stream, canvas, bins.get_mut()?, pixels.get_mut()?)?;
        Ok(Images { pixels: Pixels::Owned(pixels), pixel_type: T::PIXEL, size: canvas, levels: None })
    }
}

impl<T: Real> Backend for Gpu<T> {
    type Images<'a> = Images<'a>;
    type Spectra = Spectra;

    fn release(&mut self) {
        self.plans = Plans::new(self.kernels.context());
        self.shelf.clear();
    }

    fn load<'a>(&mut self, source: &'a dyn Source, range: Range<usize>) -> Result<Images<'a>> {
        match source.device_bytes(self.kernels.context(), range.clone())? {
            Some(bytes) => self.measure(Pixels::Borrowed(bytes), source.pixel_type(), source.size()),
            None => self.copy(source, range),
        }
    }

    fn keep(&mut self, source: &dyn Source) -> Result<Images<'static>> {
        self.copy(source, 0..source.len())
    }

    fn blank(&mut self, images: &Images<'_>) -> Result<Vec<bool>> {
        let levels = images.levels.as_ref().expect("loaded images are measured");
        Ok(self.stream.to_vec(levels)?.iter().map(|level| level.scale == 0.0).collect())
    }

    fn without_hot_pixels(&mut self, a: &Images<'_>, b: &Images<'_>) -> Result<Option<[Images<'static>; 2]>> {
        let [in_a, in_b] = with_pixel_type!(b.pixel_type, P => {
            let pairs = [&a.typed::<P>()?, &b.typed::<P>()?];
            if !self.kernels.has_hot_pixels(&self.stream, pairs, HOT)? {
                return Ok(None);
            }
            let bytes = pairs[1].len() * volume(b.size) * size_of::<P>();
            let (mut in_a, mut in_b) = (self.scratch(bytes)?, self.scratch(bytes)?);
            self.kernels.lower_hot_pixels(&self.stream, pairs, HOT, [in_a.get_mut()?, in_b.get_mut()?])?;
            [in_a, in_b]
        });
        let cleaned = |pixels| self.measure(Pixels::Owned(pixels), b.pixel_type, b.size);
        Ok(Some([cleaned(in_a)?, cleaned(in_b)?]))
    }

    fn spectra(&mut self, images: &Images<'_>, windows: Windows<'_>, canvas: Size) -> Result<Spectra> {
        let fused =
            FusedCanvas::holding(canvas).filter(|fused| fused.size() == canvas && T::PIXEL == PixelType::F32);
        with_pixel_type!(images.pixel_type, P => {
            let images = &images.typed::<P>()?;
            match (windows, fused) {
                (Windows::Whole { taper }, Some(fused)) => self.transform_rows(images, taper, fused),
                (Windows::Whole { taper }, None) => self.transform(images.len(), canvas, |kernels, stream, out| {
                    kernels.window(stream, images, taper, canvas, out)
                }),
                (Windows::Centred { windows, taper }, _) => self.transform(windows.len(), canvas, |kernels, stream, out| {
                    kernels.window_centred(stream, images, windows, taper, canvas, out)
                }),
            }
        })
    }

    fn mirrored_spectra(&mut self, images: &Images<'_>, picks: &[usize], canvas: Size) -> Result<Spectra> {
        with_pixel_type!(images.pixel_type, P => {
            let images = &images.typed::<P>()?;
            self.transform(picks.len(), canvas, |kernels, stream, out| {
                kernels.mirror(stream, images, picks, canvas, out)
            })
        })
    }

    fn ring_sums(&mut self, a: &Spectra, b: &Spectra, shifts: &[[f64; 3]]) -> Result<Vec<RingSums>> {
        Ok(self.kernels.ring_sums::<T>(&self.stream, a.bins.get()?, b.bins.get()?, b.canvas, shifts)?)
    }

    fn filter(&mut self, mut spectra: Spectra, gains: &[Gains], destripe: bool) -> Result<Images<'static>> {
        self.kernels.filter_spectra::<T>(
            &self.stream,
            spectra.bins.get_mut()?,
            spectra.canvas,
            gains,
            destripe,
        )?;
        self.transform_back(spectra)
    }

    fn correlate(
        &mut self,
        a: &Spectra,
        mut b: Spectra,
        weighting: Weighting<'_>,
        reach: Size,
    ) -> Result<Vec<Surface>> {
        if let (Some(in_a), Some(in_b)) = (a.rows()?, b.rows()?) {
            let Weighting::Whitened { gains, guard } = weighting else {
                unreachable!("whole windows are whitened")
            };
            let (stream, mut scratch) = (&self.stream, self.scratch(b.bins.bytes)?);
            return Ok(self.kernels.fused_peaks(
                stream,
                [in_a, in_b],
                gains,
                guard,
                reach,
                scratch.get_mut()?,
            )?);
        }
        let (gains, guard) = match weighting {
            Weighting::Whitened { gains, guard } => (std::slice::from_ref(gains), Some(guard)),
            Weighting::Linear(gains) => (gains, None),
        };
        self.kernels.cross_power::<T>(
            &self.stream,
            a.bins.get()?,
            b.bins.get_mut()?,
            b.canvas,
            gains,
            guard,
        )?;
        let surfaces = self.transform_back(b)?;
        Ok(self.kernels.peaks(&self.stream, &surfaces.typed::<T>()?, reach)?)
    }

    fn high_peaks(
        &mut self,
        a: &Spectra,
        mut b: Spectra,
        gains: &[Gains],
        least: f64,
    ) -> Result<Vec<Vec<Peak>>> {
        let canvas = b.canvas;
        self.kernels.cross_power::<T>(&self.stream, a.bins.get()?, b.bins.get_mut()?, canvas, gains, None)?;
        let surfaces = self.transform_back(b)?;
        let surfaces = self.stream.to_vec(surfaces.pixels.get::<T>()?)?;
        Ok(surfaces
            .par_chunks_exact(volume(canvas))
            .map(|one| cpu::peaks::high(one, canvas, least))
            .collect())
    }

    fn overlaps(
        &mut self,
        a: &Images<'_>,
        b: &Images<'_>,
        overlaps: &[Overlap],
        taper: f64,
    ) -> Result<Vec<OverlapSums>> {
        with_pixel_type!(b.pixel_type, P => {
            Ok(self.kernels.overlap_sums::<P, T>(&self.stream, [&a.typed()?, &b.typed()?], overlaps, taper)?)
        })
    }
}
