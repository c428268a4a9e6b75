//! Transforms and correlations on a stream.

mod convert;
mod memory;
mod pair;
mod plans;
mod shared_copy;
mod warp;

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;
use cuda_driver::{DeviceBuffer, DeviceSlice, Stream};
use cufft::{Complex, Precision};
use imagekit_core::engine::{
    self, Apodization, Comparison, Correlator, Gains, HOT_OVER_RANGE, HOT_OVER_ROUGHNESS, LonePair, Overlap,
    OverlapSums, Place, RingSums, Surface, Weighting, Whitening, half_spectrum,
};
use imagekit_core::executor::{BufferPool, check_cancelled};
use imagekit_core::{Result, Sample, SampleType, Size, Source, chunks, volume, with_sample_type};
use kernels::{Bin, FusedShape, HotPixelRule, Kernels, TaperedSpectra};

use self::memory::{Compared, Images, Scratch, Spectra};
use self::pair::{PairKind, Repeats};
use self::plans::Plans;
use crate::copier::StreamCopier;
use crate::on_device::Alias;

const HOT: HotPixelRule = HotPixelRule { over_roughness: HOT_OVER_ROUGHNESS, over_range: HOT_OVER_RANGE };

/// The precision that a worker computes in.
pub(crate) trait Real: Sample + kernels::Real + Precision {}

impl Real for f32 {}
impl Real for f64 {}

/// A stream, with plans and scratch memory for one worker.
pub(crate) struct Worker<T: Real> {
    kernels: Arc<Kernels>,
    stream: Stream,
    copier: StreamCopier,
    plans: Plans<T>,
    pool: BufferPool<DeviceBuffer<u8>>,
    repeats: Repeats,
}

impl<T: Real> Worker<T> {
    /// The work of a higher `rank` goes first, so that workers who start together do not finish together.
    pub fn new(kernels: &Arc<Kernels>, rank: usize) -> Result<Self> {
        let context = kernels.context();
        let priorities = context.stream_priorities()?;
        let stream = context
            .stream_with_priority(priorities.clone().rev().nth(rank).unwrap_or(*priorities.start()))?;
        let (kernels, copier, plans) =
            (Arc::clone(kernels), StreamCopier::new(stream.clone()), Plans::new(context));
        Ok(Self { kernels, stream, copier, plans, pool: BufferPool::default(), repeats: Repeats::default() })
    }

    /// Every step takes some, so this is where a cancelled job ends.
    fn scratch(&self, bytes: usize) -> Result<Scratch> {
        check_cancelled()?;
        let lent = self.pool.lend(bytes, |len| self.stream.zeros(len))?;
        Ok(Scratch { bytes: lent.slice(..bytes)?.alias(), _lent: Some(lent) })
    }

    fn measure(
        &self,
        pixels: Scratch,
        sample_type: SampleType,
        size: Size,
    ) -> Result<engine::Images<'static>> {
        let images = Images { pixels, sample_type, size, levels: None };
        let levels = with_sample_type!(sample_type, P in correlated => {
            self.kernels.preload::<P, T>(rayon::current_num_threads());
            self.kernels.levels(&self.stream, &images.typed::<P>()?)?
        });
        Ok(Images { levels: Some(levels), ..images }.erased())
    }

    fn copy(&mut self, source: &dyn Source, frames: Range<usize>) -> Result<engine::Images<'static>> {
        let mut pixels = self.scratch(frames.len() * source.frame_bytes())?;
        self.copier.upload(source, &source.shape().frames(frames), pixels.get_mut()?)?;
        self.measure(pixels, source.sample_type(), source.size())
    }

    /// Downloads values as `f32`, in parts between which a job can be cancelled.
    fn download<P: Pod + Into<f64>>(&self, values: DeviceSlice<'_, P>) -> Result<Vec<f32>> {
        let mut floats = Vec::with_capacity(values.len());
        for part in chunks(0..values.len(), 1 << 20) {
            check_cancelled()?;
            floats.extend(
                self.stream.to_vec(values.slice(part)?)?.into_iter().map(|value| value.into() as f32),
            );
        }
        Ok(floats)
    }

    /// The shape, if the fused kernels take it.
    fn fused(shape: Size) -> Option<FusedShape> {
        FusedShape::holding(shape).filter(|fused| fused.size() == shape && T::SAMPLE_TYPE == SampleType::F32)
    }

    fn fused_plane(shape: Size) -> Option<FusedShape> {
        Self::fused(shape).filter(|_| shape[2] == 1)
    }

    /// Each pair's circular correlation, weighted by the gains, and whitened if there is a guard.
    fn surfaces(
        &mut self,
        a: &Spectra,
        mut b: Spectra,
        gains: &[Gains],
        guard: Option<f64>,
    ) -> Result<Images> {
        let (of_a, of_b) = (a.bins.get()?, b.bins.get_mut()?);
        self.kernels.cross_power::<T>(&self.stream, of_a, of_b, b.shape, gains, guard)?;
        self.transform_back(b)
    }

    fn transform_back(&mut self, Spectra { mut bins, shape, count, .. }: Spectra) -> Result<Images> {
        let mut pixels = self.scratch(count * volume(shape) * size_of::<T>())?;
        self.plans.inverse(&self.stream, shape, bins.get_mut()?, pixels.get_mut()?)?;
        Ok(Images { pixels, sample_type: T::SAMPLE_TYPE, size: shape, levels: None })
    }

    fn transform_as<P: kernels::Pixel>(
        &mut self,
        images: &Images,
        apodization: Apodization<'_>,
        shape: Size,
    ) -> Result<Spectra> {
        let (size, images, Self { kernels, stream, .. }) = (images.size, &images.typed::<P>()?, &*self);
        let count = apodization.count(images.len());
        if let (Apodization::Tapered(taper), Some(fused)) = (apodization, Self::fused(shape)) {
            let mut bins = self.scratch(count * size[2] * fused.plane_bins() * size_of::<Bin>())?;
            kernels.preload_fused::<P>(fused, size[0], rayon::current_num_threads());
            kernels.tapered_spectra(stream, images, taper, fused, bins.get_mut()?)?;
            return Ok(Spectra { bins, shape, count, size });
        }
        let mut pixels = self.scratch(count * volume(shape) * size_of::<T>())?;
        let mut bins = self.scratch(count * volume(half_spectrum(shape)) * size_of::<Complex<T>>())?;
        let out = pixels.get_mut::<T>()?;
        match apodization {
            Apodization::Windows(windows, taper) => {
                let windows = Vec::from_iter(windows.iter().map(convert::window));
                kernels.window_centred(stream, images, &windows, taper, shape, out)
            }
            Apodization::Mirrored(picks) => kernels.mirror(stream, images, picks, shape, out),
            Apodization::Tapered(taper) => kernels.window(stream, images, taper, shape, out),
        }?;
        self.plans.forward(&self.stream, shape, pixels.get()?, bins.get_mut()?)?;
        Ok(Spectra { bins, shape, count, size })
    }
}

impl<T: Real> Correlator for Worker<T> {
    fn load<'a>(&mut self, source: &'a dyn Source, frames: Range<usize>) -> Result<engine::Images<'a>> {
        match Alias::of(source, &source.shape().frames(frames.clone()), self.kernels.context())? {
            Some(bytes) => self.measure(Scratch { bytes, _lent: None }, source.sample_type(), source.size()),
            None => self.copy(source, frames),
        }
    }

    fn keep(&mut self, source: &dyn Source) -> Result<engine::Images<'static>> {
        self.copy(source, 0..source.frame_count())
    }

    fn release(&mut self) {
        (self.plans, self.pool, self.repeats) =
            (Plans::new(self.kernels.context()), BufferPool::default(), Repeats::default());
    }

    fn transform(
        &mut self,
        images: &engine::Images<'_>,
        apodization: Apodization<'_>,
        shape: Size,
    ) -> Result<engine::Spectra> {
        let images: &Images = images.own();
        let spectra = with_sample_type!(images.sample_type, P in correlated => self.transform_as::<P>(images, apodization, shape)?);
        Ok(engine::Spectra(Box::new(spectra)))
    }

    fn copy_spectra(&mut self, spectra: &engine::Spectra) -> Result<engine::Spectra> {
        let original: &Spectra = spectra.own();
        let mut bins = self.scratch(original.bins.bytes.len())?;
        self.stream.copy(&original.bins.bytes, &mut bins.bytes)?;
        Ok(engine::Spectra(Box::new(Spectra { bins, ..*original })))
    }

    fn inverse(
        &mut self,
        spectra: engine::Spectra,
        gains: &[Gains],
        on_axes: Option<&[Gains]>,
    ) -> Result<engine::Images<'static>> {
        let mut spectra: Spectra = spectra.into_own();
        let bins = spectra.bins.get_mut()?;
        self.kernels.filter_spectra::<T>(&self.stream, bins, spectra.shape, gains, on_axes)?;
        self.transform_back(spectra).map(Images::erased)
    }

    fn correlate(
        &mut self,
        a: &engine::Spectra,
        b: engine::Spectra,
        weighting: Weighting<'_>,
    ) -> Result<Vec<Surface>> {
        let (a, b): (&Spectra, Spectra) = (a.own(), b.into_own());
        let (surfaces, reach) = match (weighting, Self::fused(b.shape)) {
            (Weighting::Gains(gains, reach), _) => (self.surfaces(a, b, gains, None)?, reach),
            (Weighting::Phase(&Whitening { gains, guard, reach }), None) => {
                (self.surfaces(a, b, &[gains], Some(guard))?, reach)
            }
            (Weighting::Phase(whitening), Some(fused)) => {
                let rows = [
                    TaperedSpectra::new(a.bins.get()?, fused, a.size)?,
                    TaperedSpectra::new(b.bins.get()?, fused, b.size)?,
                ];
                let mut scratch = self.scratch(b.count * fused.scratch_bins() * size_of::<Bin>())?;
                let whitening = convert::whitening(whitening);
                let found = self.kernels.fused_peaks(&self.stream, rows, &whitening, scratch.get_mut()?)?;
                return Ok(found.into_iter().map(convert::surface).collect());
            }
        };
        let found = self.kernels.peaks(&self.stream, &surfaces.typed::<T>()?, reach)?;
        Ok(found.into_iter().map(convert::surface).collect())
    }

    fn correlations(&mut self, a: &engine::Spectra, b: engine::Spectra, gains: &[Gains]) -> Result<Vec<f32>> {
        let surfaces = self.surfaces(a.own(), b.into_own(), gains, None)?;
        self.download(surfaces.pixels.get::<T>()?)
    }

    fn correlate_pair(
        &mut self,
        pair: [&dyn Source; 2],
        taper: f64,
        shape: Size,
        whitening: &Whitening,
    ) -> Result<Option<LonePair>> {
        check_cancelled()?;
        let Some(shape) = Self::fused_plane(shape) else { return Ok(None) };
        let on_host = pair.map(|image| image.packed(&image.shape().whole()));
        let kind = PairKind {
            sample_type: pair[1].sample_type(),
            sizes: pair.map(<dyn Source>::size),
            on_host: on_host.map(|bytes| bytes.is_some()),
            taper,
            shape,
            whitening: convert::whitening(whitening),
        };
        let plan = self.repeats.plan(&self.kernels, &self.stream, kind)?;
        plan.map(|plan| pair::correlate(plan, &mut self.copier, pair, on_host)).transpose()
    }

    fn ring_sums(
        &mut self,
        a: &engine::Spectra,
        b: &engine::Spectra,
        shifts: &[[f64; 3]],
    ) -> Result<Vec<RingSums>> {
        let (a, b): (&Spectra, &Spectra) = (a.own(), b.own());
        let sums =
            self.kernels.ring_sums::<T>(&self.stream, a.bins.get()?, b.bins.get()?, b.shape, shifts)?;
        Ok(bytemuck::cast_vec(sums))
    }

    fn compare(
        &mut self,
        images: [&engine::Images<'_>; 2],
        places: &[Place],
        taper: f64,
        shape: Size,
    ) -> Result<(Comparison, Vec<RingSums>)> {
        let Some(fused) = Self::fused_plane(shape) else {
            return Comparison::in_steps(self, images, places, taper, shape);
        };
        let [a, b] = images.map(|images| images.own::<Images>());
        let mut bins = self.scratch(2 * places.len() * fused.plane_bins() * size_of::<Bin>())?;
        let places = Vec::from_iter(
            places.iter().map(|(windows, shift)| (windows.each_ref().map(convert::window), *shift)),
        );
        let (comparison, sums) = with_sample_type!(b.sample_type, P in correlated => {
            self.kernels.preload_fused::<P>(fused, a.size[0].min(b.size[0]), rayon::current_num_threads());
            self.kernels.compare::<P>(&self.stream, [&a.typed()?, &b.typed()?], &places, taper, fused, bins.get_mut()?)?
        });
        Ok((Comparison(Box::new(Compared { bins, comparison })), bytemuck::cast_vec(sums)))
    }

    fn quadrant_sums(
        &mut self,
        comparison: Comparison,
        pairs: &[([Gains; 2], Overlap)],
    ) -> Result<Vec<[OverlapSums; 4]>> {
        let Compared { mut bins, comparison } = match comparison.0.downcast() {
            Ok(fused) => *fused,
            Err(other) => return Comparison(other).quadrant_sums(self, pairs),
        };
        check_cancelled()?;
        let pairs = Vec::from_iter(pairs.iter().map(|(gains, overlap)| (*gains, convert::overlap(overlap))));
        Ok(bytemuck::cast_vec(self.kernels.quadrant_sums(
            &self.stream,
            comparison,
            bins.get_mut()?,
            &pairs,
        )?))
    }

    fn overlaps(
        &mut self,
        a: &engine::Images<'_>,
        b: &engine::Images<'_>,
        overlaps: &[Overlap],
        taper: f64,
    ) -> Result<Vec<OverlapSums>> {
        let (a, b, overlaps): (&Images, &Images, _) =
            (a.own(), b.own(), Vec::from_iter(overlaps.iter().map(convert::overlap)));
        Ok(bytemuck::cast_vec(with_sample_type!(b.sample_type, P in correlated => {
            self.kernels.overlap_sums::<P, T>(&self.stream, [&a.typed()?, &b.typed()?], &overlaps, taper)?
        })))
    }

    fn pixels(&mut self, images: &engine::Images<'_>, image: usize) -> Result<(Vec<f32>, Size)> {
        let Images { pixels, sample_type, size, .. } = images.own();
        let pixels = with_sample_type!(*sample_type, P in correlated => {
            let (all, len) = (pixels.get::<P>()?, volume(*size));
            let first = (image * len).min(all.len() - len);
            self.download(all.slice(first..first + len)?)?
        });
        Ok((pixels, *size))
    }

    fn without_hot_pixels(
        &mut self,
        a: &engine::Images<'_>,
        b: &engine::Images<'_>,
    ) -> Result<Option<[engine::Images<'static>; 2]>> {
        let (a, b): (&Images, &Images) = (a.own(), b.own());
        with_sample_type!(b.sample_type, P in correlated => {
            let pairs = [&a.typed::<P>()?, &b.typed::<P>()?];
            if !self.kernels.has_hot_pixels(&self.stream, pairs, HOT)? {
                return Ok(None);
            }
            let (mut in_a, mut in_b) = (self.scratch(b.pixels.bytes.len())?, self.scratch(b.pixels.bytes.len())?);
            self.kernels.lower_hot_pixels(&self.stream, pairs, HOT, [in_a.get_mut()?, in_b.get_mut()?])?;
            Ok(Some([self.measure(in_a, b.sample_type, b.size)?, self.measure(in_b, b.sample_type, b.size)?]))
        })
    }
}
