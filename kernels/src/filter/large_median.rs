//! The median of more voxels than a network takes, by whichever method is faster for a block.

use cuda_driver::{DeviceBuffer, Result, Stream};

use super::bits::Bits;
use super::histogram::Histogram;
use super::part::Part;
use super::watchdog::Budget;
use super::{Scratch, Voxel};
use crate::{Block, Images, Kernels, Level, Neighbourhood};

/// A histogram stops sliding where the median's noise nears its margin: at about this
/// [`roughness`](Level::roughness), times the root of the number of neighbours.
const ROUGH: f32 = 16.0;

/// Lets the device choose the method. With a level, bits run if it is this rough, and histograms if not.
#[derive(Clone, Copy, Default)]
pub(super) struct Gate<'a> {
    pub level: Option<&'a DeviceBuffer<Level>>,
    pub rough: f32,
}

pub(super) struct LargeMedian {
    bits: Option<Bits>,
    histogram: Histogram,
    count: usize,
    planes: usize,
}

impl LargeMedian {
    pub fn new<P>(stream: &Stream, around: &Neighbourhood) -> Result<Self> {
        let (count, planes) = (around.count(), 2 * around.reach()[2] + 1);
        let bits = (count <= most_for_bits::<P>()[1]).then(|| Bits::new(stream, around)).transpose()?;
        Ok(Self { bits, histogram: Histogram::new(stream, around)?, count, planes })
    }

    /// Whether bits are faster for a block if it is smooth, and if it is rough.
    fn bits_win<P>(&self, &Block { size, .. }: &Block) -> [bool; 2] {
        let suits = self.bits.as_ref().is_some_and(|bits| bits.suits(size));
        // A histogram spends nothing on the planes that a block lacks.
        most_for_bits::<P>().map(|most| suits && self.count * self.planes / size[2].min(self.planes) <= most)
    }

    pub fn scratch_bytes<P>(&self, block: &Block) -> usize {
        let bits = self.bits.as_ref().filter(|_| self.bits_win::<P>(block)[1]);
        bits.map_or(0, |bits| bits.scratch_bytes::<P>(block))
    }

    pub fn run<P: Voxel, Out: Voxel>(
        &self,
        kernels: &Kernels,
        stream: &Stream,
        budget: Budget,
        mut part: Part<'_, P, Out>,
        scratch: &mut Scratch,
    ) -> Result<()> {
        match (&self.bits, self.bits_win::<P>(&part.block)) {
            (Some(bits), [true, _]) => bits.run(kernels, stream, budget, part, scratch, Gate::default()),
            (Some(bits), [false, true]) => {
                let level = kernels.levels(stream, &Images::new(part.input, part.block.size)?)?;
                let gate = Gate { level: Some(&level), rough: ROUGH * (self.count as f32).sqrt() };
                bits.run(kernels, stream, budget, part.reborrow()?, scratch, gate)?;
                self.histogram.run(kernels, stream, budget, part, gate)
            }
            _ => self.histogram.run(kernels, stream, budget, part, Gate::default()),
        }
    }
}

/// Up to how many neighbours bits are faster on an H100: where a histogram slides, and where it does not. One of
/// bytes always does, and one of floats never.
fn most_for_bits<P>() -> [usize; 2] {
    match size_of::<P>() {
        1 => [520; 2],
        2 => [600, 35_000],
        _ => [118_000; 2],
    }
}
