//! Operations on each voxel alone.

use bytemuck::{cast_slice, cast_slice_mut};
use imagekit_core::engine::{Block, BlockFilter, Voxelwise};
use imagekit_core::{Result, Sample, SampleType, Sink, Source, with_sample_type};

use super::vectorised;
use super::volume::{self, Volume};
use super::voxel::Voxel;

/// An operation for one pixel type. It runs on the current rayon pool.
pub(crate) struct CpuVoxelwise {
    pub operation: Voxelwise,
    pub sample_type: SampleType,
}

impl BlockFilter for CpuVoxelwise {
    fn scratch_bytes(&self, block: &Block) -> usize {
        volume::scratch_bytes(block)
    }

    fn run(&mut self, block: &Block, input: &dyn Source, output: &mut dyn Sink) -> Result<()> {
        crate::on_host(input, output, |input, output| {
            with_sample_type!(self.sample_type, P => {
                let volume = &Volume::<P>::new(block, cast_slice(input));
                match self.operation {
                    Voxelwise::ToReal => update(volume, cast_slice_mut(output), |voxel, _| voxel.to_real()),
                    Voxelwise::Subtract => update(volume, cast_slice_mut(output), P::less),
                }
            });
        })
    }
}

/// Replaces each voxel of the output by a function of the input's and its own.
fn update<P: Sample, O: Sample>(volume: &Volume<'_, P>, output: &mut [O], new: impl Fn(P, O) -> O + Sync) {
    volume.fill(output, [64, 1], <()>::default, |(), mut chunk| {
        vectorised(
            #[inline(always)]
            || {
                let z = chunk.zs.start;
                for y in chunk.ys.clone() {
                    for (out, &voxel) in chunk.row(y, z).iter_mut().zip(volume.row(y, z)) {
                        *out = new(voxel, *out);
                    }
                }
            },
        );
    });
}
