//! Operations on each voxel alone, on the GPU.

use std::sync::Arc;

use cuda_driver::Stream;
use imagekit_core::engine::{Block, BlockFilter, Voxelwise};
use imagekit_core::{Result, SampleType, Sink, Source, with_sample_type};
use kernels::Kernels;

use crate::Gpu;
use crate::filter::for_kernels;
use crate::on_device::Alias;

/// An operation for one type of voxel, on the filters' stream.
pub(crate) struct GpuVoxelwise {
    kernels: Arc<Kernels>,
    stream: Stream,
    operation: Voxelwise,
    sample_type: SampleType,
}

impl GpuVoxelwise {
    pub fn new(gpu: &Gpu, operation: Voxelwise, sample_type: SampleType) -> Self {
        Self { kernels: Arc::clone(&gpu.kernels), stream: gpu.stream().clone(), operation, sample_type }
    }
}

impl BlockFilter for GpuVoxelwise {
    fn scratch_bytes(&self, _: &Block) -> usize {
        0
    }

    fn run(&mut self, block: &Block, input: &dyn Source, output: &mut dyn Sink) -> Result<()> {
        let Self { kernels, stream, operation, sample_type } = self;
        let input = Alias::of(input, &input.shape().whole(), stream.context())?.expect("the GPU holds it");
        let whole = output.shape().whole();
        let mut output = Alias::of_sink(output, &whole, stream.context())?.expect("the GPU holds it");
        let (block, input, output) = (&for_kernels(block), input.as_slice(), output.as_mut_slice());
        Ok(with_sample_type!(*sample_type, P in [U8 u8, U16 u16, I16 i16, F32 f32] => match operation {
            Voxelwise::ToReal => kernels.to_f32::<P>(stream, block, input.cast()?, output.cast()?),
            Voxelwise::Subtract => kernels.subtract_from::<P>(stream, block, input.cast()?, output.cast()?),
        })?)
    }

    fn hand_over(&self) -> Result<()> {
        Ok(self.stream.mark().map(drop)?)
    }
}
