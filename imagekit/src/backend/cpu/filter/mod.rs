//! 3D filters on the CPU. Each works on lines of voxels, in loops that compile to vector instructions.

mod extreme;
mod fold;
mod footprint;
mod gaussian;
mod mean;
mod median;
mod slab;
#[cfg(test)]
mod tests;
mod variance;
mod voxel;

use bytemuck::{cast_slice, cast_slice_mut};
use kernels::{Block, Filter, Statistic};

use self::extreme::Extreme;
use self::footprint::Footprint;
use self::mean::Mean;
use self::slab::Slab;
use self::variance::Variance;
pub(crate) use self::voxel::Voxel;
use super::vectorised;
use crate::pixel::PixelType;

/// A filter for one pixel type. It runs on the current rayon pool.
pub(crate) struct CpuFilter {
    filter: Filter,
    pixel_type: PixelType,
}

impl CpuFilter {
    pub fn new(filter: &Filter, pixel_type: PixelType) -> Self {
        Self { filter: filter.clone(), pixel_type }
    }

    /// An upper estimate of the memory that [`run`](Self::run) allocates, on all threads.
    pub fn scratch_bytes(&self, block: &Block) -> usize {
        let (size, reach) = (block.size, self.filter.reach());
        let each = match self.filter {
            Filter::Gaussian(_) => gaussian::scratch_bytes(size, reach),
            Filter::Statistic(Statistic::Median, _) => median::scratch_bytes(size, reach),
            Filter::Statistic(Statistic::Variance, _) => {
                fold::scratch_bytes(size, reach, 3 * size_of::<f64>())
            }
            _ => fold::scratch_bytes(size, reach, size_of::<f64>()),
        };
        each * rayon::current_num_threads() + slab::scratch_bytes(block)
    }

    /// `input` and `output` must be aligned for their types.
    pub fn run(&mut self, block: &Block, input: &[u8], output: &mut [u8]) {
        match self.pixel_type {
            PixelType::U8 => self.run_as::<u8>(block, input, output),
            PixelType::U16 => self.run_as::<u16>(block, input, output),
            PixelType::F32 => self.run_as::<f32>(block, input, output),
            PixelType::F64 => unreachable!("only registration makes such images"),
        }
    }

    fn run_as<P: Voxel>(&self, block: &Block, input: &[u8], output: &mut [u8])
    where
        f64: From<P>,
    {
        let slab = &Slab::<P>::new(block, cast_slice(input));
        let (statistic, footprint) = match &self.filter {
            Filter::Gaussian(blur) => return gaussian::filter(slab, blur, cast_slice_mut(output)),
            Filter::Statistic(statistic, around) => (statistic, &Footprint::new(around, block.size)),
            _ => unreachable!("imagekit makes no other filter"),
        };
        match statistic {
            Statistic::Minimum => {
                fold::filter::<P, Extreme<P, false>>(slab, footprint, cast_slice_mut(output))
            }
            Statistic::Maximum => {
                fold::filter::<P, Extreme<P, true>>(slab, footprint, cast_slice_mut(output))
            }
            Statistic::Mean if footprint.voxel_count() <= P::SUMMANDS => {
                fold::filter::<P, Mean<P::Sum>>(slab, footprint, cast_slice_mut(output))
            }
            Statistic::Mean => fold::filter::<P, Mean<f64>>(slab, footprint, cast_slice_mut(output)),
            Statistic::Median => median::filter(slab, footprint, cast_slice_mut(output)),
            Statistic::Variance => fold::filter::<P, Variance>(slab, footprint, cast_slice_mut(output)),
            _ => unreachable!("imagekit makes no other statistic"),
        }
    }
}
