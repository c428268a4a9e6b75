//! 3D filters on the CPU. Each works on lines of voxels, in loops that compile to vector instructions.

mod extreme;
mod fold;
mod footprint;
mod gaussian;
mod mean;
mod median;
#[cfg(test)]
mod tests;
mod variance;
mod volume;
mod voxel;
mod voxelwise;

use bytemuck::{cast_slice, cast_slice_mut};
use imagekit_core::engine::{Block, BlockFilter, Filter, Kind};
use imagekit_core::executor::is_cancelled;
use imagekit_core::{Result, Sink, Source, vectorised, with_sample_type};

use self::extreme::Extreme;
use self::footprint::Footprint;
use self::mean::Mean;
use self::variance::Variance;
use self::volume::Volume;
use self::voxel::Voxel;
pub(crate) use self::voxelwise::CpuVoxelwise;
use imagekit_core::SampleType;

/// A filter for one pixel type. It runs on the current rayon pool.
pub(crate) struct CpuFilter {
    pub filter: Filter,
    pub sample_type: SampleType,
}

impl BlockFilter for CpuFilter {
    fn scratch_bytes(&self, block: &Block) -> usize {
        with_sample_type!(self.sample_type, P => scratch_bytes::<P>(&self.filter, block))
    }

    fn run(&mut self, block: &Block, input: &dyn Source, output: &mut dyn Sink) -> Result<()> {
        crate::on_host(input, output, |input, output| {
            with_sample_type!(self.sample_type, P => run_as::<P>(&self.filter, block, input, output));
        })
    }
}

/// An upper estimate of the memory that [`run_as`] allocates, on all threads.
fn scratch_bytes<P: Voxel>(filter: &Filter, block: &Block) -> usize {
    let (size, reach) = (block.size, filter.reach());
    let each = match filter.kind() {
        Kind::Gaussian => gaussian::scratch_bytes::<P>(size, reach),
        Kind::Median => median::scratch_bytes::<P>(size, reach),
        Kind::Variance => fold::scratch_bytes(size, reach, size_of::<P>() + 2 * size_of::<f64>()),
        Kind::Mean => fold::scratch_bytes(size, reach, size_of::<P::WideSum>()),
        _ => fold::scratch_bytes(size, reach, size_of::<P>()),
    };
    each * rayon::current_num_threads() + volume::scratch_bytes(block)
}

/// Filters a block of `P`s into `P`s, or into `f32`s for the variance. The bytes must be aligned for those.
fn run_as<P: Voxel>(filter: &Filter, block: &Block, input: &[u8], output: &mut [u8]) {
    let volume = &Volume::<P>::new(block, cast_slice(input));
    if filter.kind() == Kind::Gaussian {
        return gaussian::filter(volume, filter, cast_slice_mut(output));
    }
    let footprint = &Footprint::new(filter, block.size);
    match filter.kind() {
        Kind::Minimum => fold::filter::<P, Extreme<P, false>>(volume, footprint, cast_slice_mut(output)),
        Kind::Maximum => fold::filter::<P, Extreme<P, true>>(volume, footprint, cast_slice_mut(output)),
        Kind::Mean if footprint.voxel_count() <= P::SUMMANDS => {
            fold::filter::<P, Mean<P::Sum>>(volume, footprint, cast_slice_mut(output))
        }
        Kind::Mean => fold::filter::<P, Mean<P::WideSum>>(volume, footprint, cast_slice_mut(output)),
        Kind::Median => median::filter(volume, footprint, cast_slice_mut(output)),
        Kind::Variance => fold::filter::<P, Variance<P>>(volume, footprint, cast_slice_mut(output)),
        kind => unreachable!("the {kind} is made of other filters"),
    }
}
