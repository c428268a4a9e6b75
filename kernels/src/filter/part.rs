//! A block whose buffers have been checked, and its cutting into batches of planes.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use cuda_driver::{DeviceSlice, DeviceSliceMut, Error, Result};

use crate::aliasing::check_disjoint;
use crate::size::{Sides, check_count};
use crate::{Block, Size};

/// `Block` in `cuda/filter.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct RawBlock {
    size: [u32; 3],
    rows: [u32; 2],
    planes: [u32; 2],
    first_tile: u32,
}

impl RawBlock {
    /// `block` is a [`Part`]'s, or smaller.
    pub fn new(block: &Block) -> Self {
        let span = |range: &Range<usize>| [range.start as u32, range.len() as u32];
        Self { size: narrow(block.size), rows: span(&block.rows), planes: span(&block.planes), first_tile: 0 }
    }

    /// For the launch that follows those of the first `tiles`.
    pub fn after(self, tiles: usize) -> Self {
        Self { first_tile: tiles as u32, ..self }
    }
}

/// Counts that are at most those of a [`Part`]'s voxels, as the kernels take them.
pub(super) fn narrow(counts: Size) -> [u32; 3] {
    counts.map(|count| count as u32)
}

/// The indices within `reach` of `range` on an axis of `side`.
pub(super) fn with_halo(range: &Range<usize>, reach: usize, side: usize) -> Range<usize> {
    range.start.saturating_sub(reach)..range.end.saturating_add(reach).min(side)
}

/// A block of fewer than 2³¹ voxels with some result, its input, and room for exactly that result.
pub(crate) struct Part<'a, P, Out> {
    pub block: Block,
    pub input: DeviceSlice<'a, P>,
    pub out: DeviceSliceMut<'a, Out>,
}

impl<'a, P: Pod, Out: Pod> Part<'a, P, Out> {
    /// `None` if no result is wanted.
    pub fn new(
        block: &Block,
        input: DeviceSlice<'a, P>,
        out: DeviceSliceMut<'a, Out>,
    ) -> Result<Option<Self>> {
        check_count(input.len(), Sides::new(block.size)?.volume(), "the voxels to filter")?;
        for (name, range, side) in
            [("rows", &block.rows, block.size[1]), ("planes", &block.planes, block.size[2])]
        {
            if range.start > range.end || range.end > side {
                return Err(Error::invalid_input(format_args!(
                    "{name} {range:?} are not among a block's {side}"
                )));
            }
        }
        check_count(out.len(), block.output_size().iter().product(), "the filtered voxels")?;
        check_disjoint(&out, input, "the voxels to filter")?;
        Ok((!out.is_empty()).then(|| Self { block: block.clone(), input, out }))
    }

    /// The same part, for a shorter time.
    pub fn reborrow(&mut self) -> Result<Part<'_, P, Out>> {
        Ok(Part { block: self.block.clone(), input: self.input, out: self.out.slice_mut(..)? })
    }

    /// Calls `work` for every `planes` planes of the result, with only the input that is within `reach` of them.
    pub fn in_batches(
        mut self,
        planes: usize,
        reach: usize,
        mut work: impl FnMut(Part<'_, P, Out>) -> Result<()>,
    ) -> Result<()> {
        let Block { size: [width, height, depth], rows, planes: wanted } = self.block;
        let (area, out_area) = (width * height, width * rows.len());
        wanted.clone().step_by(planes).try_for_each(|first| {
            let batch = first..wanted.end.min(first + planes);
            let read = with_halo(&batch, reach, depth);
            let from = |start| batch.start - start..batch.end - start;
            let written = from(wanted.start);
            work(Part {
                block: Block {
                    size: [width, height, read.len()],
                    rows: rows.clone(),
                    planes: from(read.start),
                },
                input: self.input.slice(read.start * area..read.end * area)?,
                out: self.out.slice_mut(written.start * out_area..written.end * out_area)?,
            })
        })
    }
}
