//! Keeping launches short. Windows resets a card that drives a display after two seconds of one launch.
//!
//! Every kernel whose work for a voxel depends on the filter is launched through [`Budget::launches`]. The other two,
//! which pad rows and cut slices, take under 50 ms on an H100 for the largest block.

use cuda_driver::{Device, Result};

use super::part::RawBlock;
use crate::Block;
use crate::launches::Allowance;

/// What one launch may do. It holds on every card, whether or not that reports a watchdog.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    pub multiprocessors: usize,
    /// The clock cycles of each.
    cycles: f64,
}

impl Budget {
    pub fn new(device: &Device) -> Result<Self> {
        let Allowance { multiprocessors, cycles, .. } = Allowance::of(device)?;
        Ok(Self { multiprocessors, cycles })
    }

    /// How many times a multiprocessor may do what takes it `cycles`, and at least 1.
    pub fn times(&self, cycles: f64) -> usize {
        ((self.cycles / cycles) as usize).max(1)
    }

    /// The argument and the number of tiles of each launch that `block` takes, if it has this many `tiles`, and each
    /// keeps a multiprocessor busy for at most `cycles`.
    pub fn launches(
        &self,
        block: &Block,
        tiles: usize,
        cycles: f64,
    ) -> impl Iterator<Item = (RawBlock, usize)> + use<> {
        let (block, at_once) =
            (RawBlock::new(block), self.times(cycles).saturating_mul(self.multiprocessors));
        (0..tiles).step_by(at_once).map(move |first| (block.after(first), at_once.min(tiles - first)))
    }
}
