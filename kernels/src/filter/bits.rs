//! The median of a large neighbourhood, by radix selection: a bit at a time, among 32 neighbours at once.

use std::array::from_fn;

use cuda_driver::{DeviceBuffer, Grid, Result, Stream};

use super::bricks::{Bricks, Offsets};
use super::large_median::Gate;
use super::part::{Part, narrow};
use super::watchdog::Budget;
use super::{Scratch, Voxel};
use crate::kernels::{Source, WARPS, source};
use crate::{Block, Kernels, Neighbourhood, Size};

const SLICES: Source = source!("median_slices");
/// The most bricks that a row of threads takes in each kernel. The first leaves registers for more threads.
const KERNELS: [(usize, Source); 2] = [(40, source!("median_bits_40")), (80, source!("median_bits_80"))];

/// The slices that come before those of bits, as in `cuda/median_bits.cuh`.
const OTHER_SLICES: usize = 3;
/// The threads of the second kernel that fit on a multiprocessor.
const MAX_THREADS: usize = 512;
/// More slices than this in shared memory at once gain nothing. A tuning choice.
const MAX_STAGED: usize = 16;

/// The slices of a batch take this much, or what it takes to filter `MIN_PLANES`. A tuning choice.
const BATCH_BYTES: usize = 64 << 20;
const MIN_PLANES: usize = 16;

/// The cycles that a multiprocessor takes for each brick that a tile looks at, at worst.
const BRICK_CYCLES: f64 = 240.0;

pub(super) struct Bits {
    kernel: &'static (usize, Source),
    bricks: Bricks,
    /// Both tables are padded to `rows · held` bricks, with some that hold no neighbour.
    steps: DeviceBuffer<[i8; 4]>,
    masks: DeviceBuffer<[u32; 32]>,
    rows: usize,
    held: usize,
    /// How far the neighbourhood reaches along z.
    reach: usize,
}

impl Bits {
    pub fn new(stream: &Stream, around: &Neighbourhood) -> Result<Self> {
        let offsets = &Offsets::new(around);
        let bricks = Bricks::best_for(offsets);
        let (mut steps, mut masks): (Vec<_>, Vec<_>) = bricks
            .steps(offsets)
            .map(|step @ [x, y, z]| ([x as i8, y as i8, z as i8, 0], bricks.masks(offsets, step)))
            .unzip();
        let kernel = &KERNELS[usize::from(steps.len() > KERNELS[0].0)];
        // As many rows as leave room for the same number of blocks. Past a warp to each row, rows are shorter.
        let (least, warps) = (steps.len().div_ceil(kernel.0), MAX_THREADS / 32);
        let rows = if least <= warps { warps / (warps / least) } else { least.next_power_of_two() };
        let held = steps.len().div_ceil(rows).next_multiple_of(8);
        steps.resize(rows * held, [0; 4]);
        masks.resize(rows * held, [0; 32]);
        let (steps, masks) = (stream.to_device(&steps)?, stream.to_device(&masks)?);
        Ok(Self { kernel, bricks, steps, masks, rows, held, reach: around.reach()[2] })
    }

    /// Whether an image of this size fills a fair part of its bricks.
    pub fn suits(&self, size: Size) -> bool {
        (0..3).map(|axis| size[axis].min(self.bricks.sides()[axis])).product::<usize>() >= 8
    }

    pub fn scratch_bytes<P>(&self, block: &Block) -> usize {
        self.batch::<P>(block.size).1
    }

    /// How many planes of the result to make from one set of slices, and the most bytes that these have.
    fn batch<P>(&self, size: Size) -> (usize, usize) {
        let ([across, down, layers], depth) = (self.counts(size), self.bricks.sides()[2]);
        let layer = across.saturating_mul(down).saturating_mul(brick_bytes::<P>()).max(1);
        let at_once = (BATCH_BYTES / layer).max((MIN_PLANES + 2 * self.reach).div_ceil(depth));
        (at_once * depth - 2 * self.reach, layer.saturating_mul(at_once.min(layers)))
    }

    /// How many bricks lie along each axis.
    fn counts(&self, size: Size) -> Size {
        from_fn(|axis| size[axis].div_ceil(self.bricks.sides()[axis]))
    }

    pub fn run<P: Voxel, Out: Voxel>(
        &self,
        kernels: &Kernels,
        stream: &Stream,
        budget: Budget,
        part: Part<'_, P, Out>,
        scratch: &mut Scratch,
        Gate { level, rough }: Gate<'_>,
    ) -> Result<()> {
        let (planes, bytes) = self.batch::<P>(part.block.size);
        let mut slices = scratch.get(stream, bytes)?.cast::<u32>()?;
        let ((most_held, source), Bricks { powers, shift }) = (self.kernel, self.bricks);
        let (function, voxel_bytes) = (kernels.function(source, &[source.name])?, size_of::<P>() as u32);
        let voxels = (MAX_THREADS / self.rows).min(32);
        // A quarter of the shared memory is left to the cache.
        let row_bytes = function.max_shared_bytes() * 3 / 4 * voxels / MAX_THREADS;
        let staged = (row_bytes / (4 * most_held)).clamp(1, MAX_STAGED);
        let shared_bytes = 16 * self.rows * ((staged * most_held / 4) | 1);
        part.in_batches(planes, self.reach, |Part { block, input, mut out }| {
            let counts = self.counts(block.size);
            let (bricks, blocks) =
                ([powers, narrow(counts)], counts.iter().product::<usize>().div_ceil(WARPS));
            let arguments = (&mut slices, &input, voxel_bytes, narrow(block.size), bricks, level, rough);
            // SAFETY: a warp tests what it reads against the block, and writes the words of its brick. A batch has
            // no more bricks than the scratch was made for.
            unsafe { kernels.launch(stream, (&SLICES, &[SLICES.name]), [blocks, 1], arguments) }?;

            let wanted = [&(0..block.size[0]), &block.rows, &block.planes];
            let tile_of = |axis: usize, at: usize| (at + shift[axis] as usize) >> powers[axis];
            let first: Size = from_fn(|axis| tile_of(axis, wanted[axis].start));
            let tiles: Size = from_fn(|axis| tile_of(axis, wanted[axis].end - 1) + 1 - first[axis]);
            let cycles = self.steps.len() as f64 * BRICK_CYCLES;
            budget.launches(&block, tiles.iter().product(), cycles).try_for_each(|(block, count)| {
                let grid =
                    Grid::new([count, 32 / voxels], [voxels, self.rows]).with_shared_bytes(shared_bytes);
                let arguments = (
                    &mut out,
                    voxel_bytes,
                    &slices,
                    &self.steps,
                    &self.masks,
                    self.held as u32,
                    staged as u32,
                    block,
                    bricks,
                    [shift, narrow(first), narrow(tiles)],
                    level,
                    rough,
                );
                // SAFETY: the tables and the shared memory have `held` entries for each row, the kernel reads
                // only bricks that exist and writes only what the block wants, and `Out` is `P`.
                unsafe { stream.launch(&function, grid, arguments) }
            })
        })
    }
}

fn brick_bytes<P>() -> usize {
    4 * (OTHER_SLICES + 8 * size_of::<P>())
}
