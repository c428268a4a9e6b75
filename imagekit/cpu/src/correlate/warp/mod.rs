//! The operations that find a turn, a scale or a shear.

mod block_sums;
mod linear;
mod log_polar;
mod stencil;

use bytemuck::cast_slice_mut;
use imagekit_core::engine::{self, BlockSums, Placement, PolarGrid, Stencil, Warp, Warper};
use imagekit_core::{Result, SampleType, Size, volume};
use rayon::prelude::*;

use super::images::{Held, Images};
use super::spectra::Spectra;
use super::{Real, Scratch, Worker, finished};

impl<T: Real> Worker<T> {
    /// So many images of `size`, each of which `fill` makes from its number.
    fn made(&self, count: usize, size: Size, fill: impl Fn(usize, &mut [f32]) + Sync) -> Result<Scratch> {
        let mut pixels = self.pool.bytes(count * volume(size) * size_of::<f32>())?;
        let images = cast_slice_mut(&mut pixels).par_chunks_exact_mut(volume(size));
        images.enumerate().for_each(|(number, out)| fill(number, out));
        finished(pixels)
    }
}

impl<T: Real> Warper for Worker<T> {
    fn stencil(
        &mut self,
        images: &engine::Images<'_>,
        picks: &[usize],
        stencil: Stencil,
    ) -> Result<engine::Images<'static>> {
        let images = &Images::of(images);
        let size = stencil.size(images.size);
        let pixels = self.made(picks.len(), size, |n, out| stencil::apply(images, picks[n], stencil, out))?;
        finished(match stencil {
            Stencil::Detail => Held::measured(None, Some(pixels), SampleType::F32, size),
            _ => Held::as_they_are(pixels, SampleType::F32, size),
        })
    }

    fn warp(
        &mut self,
        images: &engine::Images<'_>,
        warps: &[Warp],
        size: Size,
    ) -> Result<engine::Images<'static>> {
        let images = &Images::of(images);
        let pixels = self.made(warps.len(), size, |n, out| {
            linear::warp((images.image(warps[n].image), images.size), &warps[n].transform, (out, size));
        })?;
        Ok(Held::as_they_are(pixels, SampleType::F32, size))
    }

    fn log_polar(&mut self, spectra: &engine::Spectra, grid: &PolarGrid) -> Result<engine::Images<'static>> {
        let (spectra, size): (&Spectra, _) = (spectra.own(), [grid.directions.len(), grid.radii.len(), 1]);
        let pixels = self.made(spectra.count, size, |n, out| {
            log_polar::sample::<T>(spectra.of_pair(n), spectra.shape, grid, out)
        })?;
        finished(Held::measured(None, Some(pixels), SampleType::F32, size))
    }

    fn block_sums(
        &mut self,
        images: [&engine::Images<'_>; 2],
        placements: &[Placement],
    ) -> Result<Vec<BlockSums>> {
        let images = images.map(Images::of);
        let of_placement = |placement| block_sums::of(&images, placement);
        finished(placements.iter().flat_map(of_placement).collect())
    }
}
