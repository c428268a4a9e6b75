//! Transforms and correlations: loops that compile to vector instructions, divided among threads by rayon.

mod bundles;
mod butterflies;
mod columns;
mod fft;
mod fused;
mod hot_pixels;
mod images;
mod mirror;
mod overlap;
mod peaks;
mod rings;
mod rows;
mod spectra;
mod warp;
mod weights;
mod window;

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use imagekit_core::engine::{
    self, Apodization, Correlator, Gains, Overlap, OverlapSums, RingSums, Surface, Weighting, Whitening,
};
use imagekit_core::executor::{BufferPool, Bytes, PooledBuffer, check_cancelled, is_cancelled, zeros};
use imagekit_core::{Result, SampleType, Size, Source, vectorised, volume, with_sample_type};
use rustfft::FftNum;

use self::fft::Transforms;
use self::fused::Fused;
pub use self::images::Standardised;
use self::images::{Held, Images};
pub use self::peaks::high_peaks;
use self::spectra::{Spectra, spectrum_len};
use self::weights::Table;

/// The precision that a worker computes in.
pub(crate) trait Real: imagekit_core::Real + FftNum {}

impl Real for f32 {}
impl Real for f64 {}

type Scratch = PooledBuffer<Bytes>;

/// Plans and scratch memory for one worker.
pub(crate) struct Worker<T: Real> {
    transforms: Transforms<T>,
    table: Table<T>,
    fused: Fused,
    pool: BufferPool<Bytes>,
}

impl<T: Real> Default for Worker<T> {
    fn default() -> Self {
        Self {
            transforms: Transforms::new(),
            table: Table::default(),
            fused: Fused::new(),
            pool: BufferPool::default(),
        }
    }
}

/// Loops skip their work once the job is cancelled, so every result passes through here.
fn finished<R>(result: R) -> Result<R> {
    check_cancelled().map(|()| result)
}

impl<T: Real> Worker<T> {
    fn fuses(shape: Size) -> bool {
        T::SAMPLE_TYPE == SampleType::F32 && Fused::takes(shape)
    }

    /// Transforms an image into each spectrum. `rows(item)` gives the function that fills row `y`, `z` of one.
    fn forward<F: Fn(usize, usize, &mut [T]) + Sync>(
        &mut self,
        spectra: &mut Spectra,
        rows: impl Fn(usize) -> F,
    ) {
        let shape = spectra.shape;
        for (item, spectrum) in spectra.each_mut().enumerate() {
            self.transforms.forward(shape, &rows(item), spectrum);
        }
    }

    /// Shows `map` each pair's circular correlation, weighted by its own gains or by the only ones, and whitened if
    /// there is a guard.
    fn map_surfaces<R>(
        &mut self,
        a: &Spectra,
        mut b: Spectra,
        (gains, guard): (&[Gains], Option<f64>),
        mut map: impl FnMut(&[T]) -> R,
    ) -> Result<Vec<R>> {
        let shape = b.shape;
        let mut surface = self.pool.bytes(volume(shape) * size_of::<T>())?;
        self.table.make_room(shape)?;
        let of_pair = |(pair, spectrum): (usize, &mut [T])| {
            let weigh =
                self.table.cross_power(a.of_pair(pair), shape, &gains[pair.min(gains.len() - 1)], guard);
            self.transforms.inverse(shape, spectrum, &weigh, cast_slice_mut(&mut surface));
            check_cancelled().and_then(|()| finished(map(cast_slice(&surface))))
        };
        b.each_mut().enumerate().map(of_pair).collect()
    }

    fn copy(&self, source: &dyn Source, frames: Range<usize>) -> Result<engine::Images<'static>> {
        let mut pixels = self.pool.bytes(frames.len() * source.frame_bytes())?;
        source.read(&source.shape().frames(frames), &mut pixels)?;
        finished(Held::measured(None, Some(pixels), source.sample_type(), source.size()))
    }
}

impl<T: Real> Correlator for Worker<T> {
    fn load<'a>(&mut self, source: &'a dyn Source, frames: Range<usize>) -> Result<engine::Images<'a>> {
        match source.packed(&source.shape().frames(frames.clone())) {
            None => self.copy(source, frames),
            pixels => finished(Held::measured(pixels, None, source.sample_type(), source.size())),
        }
    }

    fn keep(&mut self, source: &dyn Source) -> Result<engine::Images<'static>> {
        self.copy(source, 0..source.frame_count())
    }

    fn release(&mut self) {
        *self = Self::default();
    }

    fn transform(
        &mut self,
        images: &engine::Images<'_>,
        apodization: Apodization<'_>,
        shape: Size,
    ) -> Result<engine::Spectra> {
        let images = &Images::of(images);
        let count = apodization.count(images.len());
        let mut spectra =
            Spectra { bins: self.pool.bytes(count * spectrum_len(shape) * size_of::<T>())?, shape, count };
        match apodization {
            Apodization::Windows(windows, taper) => {
                self.forward(&mut spectra, |n| window::centred(images, &windows[n], taper))
            }
            Apodization::Mirrored(picks) => {
                self.forward(&mut spectra, |n| mirror::rows(images, picks[n], shape))
            }
            // Each spectrum's memory is then laid out by `Fused`.
            Apodization::Tapered(taper) if Self::fuses(shape) => {
                spectra
                    .each_mut()
                    .enumerate()
                    .for_each(|(n, out)| self.fused.taper(images, n, taper, shape, out));
            }
            Apodization::Tapered(taper) => self.forward(&mut spectra, |n| window::whole(images, n, taper)),
        }
        finished(engine::Spectra(Box::new(spectra)))
    }

    fn copy_spectra(&mut self, spectra: &engine::Spectra) -> Result<engine::Spectra> {
        let Spectra { bins: original, shape, count } = spectra.own();
        let mut bins = self.pool.bytes(original.len())?;
        bins.copy_from_slice(original);
        Ok(engine::Spectra(Box::new(Spectra { bins, shape: *shape, count: *count })))
    }

    fn inverse(
        &mut self,
        spectra: engine::Spectra,
        gains: &[Gains],
        on_axes: Option<&[Gains]>,
    ) -> Result<engine::Images<'static>> {
        let mut spectra: Spectra = spectra.into_own();
        let shape = spectra.shape;
        let mut pixels = self.pool.bytes(spectra.count * volume(shape) * size_of::<T>())?;
        self.table.make_room(shape)?;
        let outputs = cast_slice_mut::<_, T>(&mut pixels).chunks_exact_mut(volume(shape));
        for (item, (spectrum, output)) in spectra.each_mut().zip(outputs).enumerate() {
            self.transforms.inverse(
                shape,
                spectrum,
                &self.table.filter(shape, &gains[item], on_axes.map(|gains| &gains[item])),
                output,
            );
        }
        finished(Held::as_they_are(pixels, T::SAMPLE_TYPE, shape))
    }

    fn correlate(
        &mut self,
        a: &engine::Spectra,
        b: engine::Spectra,
        weighting: Weighting<'_>,
    ) -> Result<Vec<Surface>> {
        let (a, mut b): (&Spectra, Spectra) = (a.own(), b.into_own());
        let (weights, reach) = match weighting {
            Weighting::Gains(gains, reach) => ((gains, None), reach),
            Weighting::Phase(whitening) if Self::fuses(a.shape) => {
                let of_pair =
                    |(pair, b)| finished(self.fused.whitened(a.of_pair(pair), b, a.shape, whitening)?);
                return b.each_mut().enumerate().map(of_pair).collect();
            }
            Weighting::Phase(Whitening { gains, guard, reach }) => {
                ((std::slice::from_ref(gains), Some(*guard)), *reach)
            }
        };
        self.map_surfaces(a, b, weights, |surface| peaks::find(surface, a.shape, reach))
    }

    fn correlations(&mut self, a: &engine::Spectra, b: engine::Spectra, gains: &[Gains]) -> Result<Vec<f32>> {
        let (b, mut all) = (b.into_own::<Spectra>(), Vec::new());
        self.map_surfaces(a.own(), b, (gains, None), |surface| {
            all.extend(surface.iter().map(|&height| height.into() as f32))
        })?;
        Ok(all)
    }

    fn ring_sums(
        &mut self,
        a: &engine::Spectra,
        b: &engine::Spectra,
        shifts: &[[f64; 3]],
    ) -> Result<Vec<RingSums>> {
        let (a, b): (&Spectra, &Spectra) = (a.own(), b.own());
        let of_pair = |(pair, &shift)| rings::sums::<T>(a.of_pair(pair), b.of_pair(pair), b.shape, shift);
        finished(shifts.iter().enumerate().flat_map(of_pair).collect())
    }

    fn overlaps(
        &mut self,
        a: &engine::Images<'_>,
        b: &engine::Images<'_>,
        overlaps: &[Overlap],
        taper: f64,
    ) -> Result<Vec<OverlapSums>> {
        overlaps
            .iter()
            .map(|overlap| finished(overlap::sums::<T>(&Images::of(a), &Images::of(b), overlap, taper)))
            .collect()
    }

    fn pixels(&mut self, images: &engine::Images<'_>, image: usize) -> Result<(Vec<f32>, Size)> {
        let images = Images::of(images);
        let mut pixels = zeros(volume(images.size))?;
        with_sample_type!(images.sample_type, P in correlated => {
            pixels.iter_mut().zip(images.image::<P>(image)).for_each(|(out, &pixel)| *out = Into::<f64>::into(pixel) as f32);
        });
        Ok((pixels, images.size))
    }

    fn without_hot_pixels(
        &mut self,
        a: &engine::Images<'_>,
        b: &engine::Images<'_>,
    ) -> Result<Option<[engine::Images<'static>; 2]>> {
        finished(hot_pixels::remove(&Images::of(a), &Images::of(b), &self.pool)?)
    }
}
