//! The operations that find a turn, a scale or a shear.

use imagekit_core::engine::{self, BlockSums, Placement, PolarGrid, Stencil, Warp, Warper};
use imagekit_core::executor::check_cancelled;
use imagekit_core::{Cuboid, Result, SampleType, Size, volume, with_sample_type};

use super::memory::{Images, Scratch, Spectra};
use super::{Real, Worker};

fn as_they_are(pixels: Scratch, size: Size) -> engine::Images<'static> {
    Images { pixels, sample_type: SampleType::F32, size, levels: None }.erased()
}

impl<T: Real> Worker<T> {
    fn floats(&self, count: usize, size: Size) -> Result<Scratch> {
        self.scratch(count * volume(size) * size_of::<f32>())
    }
}

impl<T: Real> Warper for Worker<T> {
    fn stencil(
        &mut self,
        images: &engine::Images<'_>,
        picks: &[usize],
        stencil: Stencil,
    ) -> Result<engine::Images<'static>> {
        let images: &Images = images.own();
        let size = stencil.size(images.size);
        let mut pixels = self.floats(picks.len(), size)?;
        let own = match stencil {
            Stencil::Binomial { radius, step } => kernels::Stencil::Binomial { radius, step },
            Stencil::Detail => kernels::Stencil::Detail,
            Stencil::Edges => kernels::Stencil::Edges,
        };
        with_sample_type!(images.sample_type, P in correlated => {
            self.kernels.stencil(&self.stream, &images.typed::<P>()?, picks, own, pixels.get_mut()?)?
        });
        match stencil {
            Stencil::Detail => self.measure(pixels, SampleType::F32, size),
            _ => Ok(as_they_are(pixels, size)),
        }
    }

    fn warp(
        &mut self,
        images: &engine::Images<'_>,
        warps: &[Warp],
        size: Size,
    ) -> Result<engine::Images<'static>> {
        let (images, mut pixels): (&Images, _) = (images.own(), self.floats(warps.len(), size)?);
        let warps: Vec<_> = warps.iter().map(|warp| (warp.image, warp.transform.rows())).collect();
        self.kernels.warp(&self.stream, &images.typed()?, &warps, size, pixels.get_mut()?)?;
        Ok(as_they_are(pixels, size))
    }

    fn log_polar(&mut self, spectra: &engine::Spectra, grid: &PolarGrid) -> Result<engine::Images<'static>> {
        let (Spectra { bins, shape, count, .. }, PolarGrid { directions, radii }) = (spectra.own(), grid);
        let size = [directions.len(), radii.len(), 1];
        let (mut pixels, shape) = (self.floats(*count, size)?, [shape[0], shape[1]]);
        self.kernels.log_polar::<T>(
            &self.stream,
            bins.get()?,
            shape,
            [directions, radii],
            pixels.get_mut()?,
        )?;
        self.measure(pixels, SampleType::F32, size)
    }

    fn block_sums(
        &mut self,
        images: [&engine::Images<'_>; 2],
        placements: &[Placement],
    ) -> Result<Vec<BlockSums>> {
        check_cancelled()?;
        let own =
            |&Placement { images, transform, gain, region: Cuboid { origin, size }, blocks }: &Placement| {
                kernels::Placement { images, rows: transform.rows(), gain, origin, size, blocks }
            };
        let ([a, b], placements) =
            (images.map(|images| images.own::<Images>()), Vec::from_iter(placements.iter().map(own)));
        Ok(bytemuck::cast_vec(self.kernels.block_sums(
            &self.stream,
            [&a.typed()?, &b.typed()?],
            &placements,
        )?))
    }
}
