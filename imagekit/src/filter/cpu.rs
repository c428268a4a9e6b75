//! Running a plan on the CPU.

use kernels::Block;

use super::job::{Reader, Writer};
use super::pipeline;
use super::plan::Plan;
use super::station::{Buffers, Station};
use crate::Result;
use crate::backend::cpu::filter::CpuFilter;
use crate::host_memory::zeros;
use crate::pixel::PixelType;

pub(super) struct CpuStation {
    filter: CpuFilter,
    /// Words are aligned for every pixel type.
    buffers: Buffers<Vec<u32>>,
}

impl CpuStation {
    pub fn new(filter: &kernels::Filter, pixel_type: PixelType) -> Self {
        Self { filter: CpuFilter::new(filter, pixel_type), buffers: Buffers::default() }
    }
}

fn ends<'a>(reader: &'a dyn Reader, writer: &'a mut dyn Writer) -> Option<(&'a [u8], &'a mut [u8])> {
    reader.image()?.host_bytes(0..1).zip(writer.host_bytes())
}

impl Station for CpuStation {
    fn scratch_bytes(&self, block: &Block) -> usize {
        self.filter.scratch_bytes(block)
    }

    fn free_bytes(&self) -> Result<usize> {
        Ok(usize::MAX)
    }

    fn holds(&self, reader: &dyn Reader, writer: &mut dyn Writer) -> Result<bool> {
        Ok(ends(reader, writer).is_some())
    }

    fn run(&mut self, plan: &Plan, reader: &dyn Reader, writer: &mut dyn Writer) -> Result<()> {
        let job = plan.job();
        if let Some((stack, output)) = ends(reader, writer).filter(|_| plan.is_direct) {
            for piece in plan.pieces() {
                let input = &stack[job.bytes_of(piece.input, job.input)];
                self.filter.run(&piece.block(), input, &mut output[job.bytes_of(piece.core, job.output)]);
            }
            return Ok(());
        }
        let allocate = |bytes: usize| zeros(bytes.div_ceil(4));
        pipeline::run(
            plan,
            self.buffers.lend(plan, allocate)?,
            |piece, input| reader.read(piece, &mut bytemuck::cast_slice_mut(input)[..job.input_bytes(piece)]),
            |piece, input, result| {
                let input = &bytemuck::cast_slice(input)[..job.input_bytes(piece)];
                let result = &mut bytemuck::cast_slice_mut(result)[..job.result_bytes(piece)];
                self.filter.run(&piece.block(), input, result);
                Ok(())
            },
            |piece, result| {
                writer.write(piece, &mut bytemuck::cast_slice_mut(result)[..job.result_bytes(piece)])
            },
        )
    }
}
