//! The minimum, maximum, mean and variance, which fold a neighbourhood run by run.

use std::cmp::Reverse;

use bytemuck::{Pod, Zeroable};
use cuda_driver::{DeviceBuffer, DeviceSlice, Grid, Result, Stream};

use super::part::{Part, narrow};
use super::watchdog::Budget;
use super::{Scratch, Voxel};
use crate::kernels::{Source, THREADS, WARPS, source};
use crate::{Block, Kernels, Neighbourhood, Run, Size, Statistic};

const EXTREMES: Source = source!("filter_extremes");
const PAIRED_EXTREMES: Source = source!("filter_extremes.sm90");
const MEANS: Source = source!("filter_means");
const VARIANCES: Source = source!("filter_variances");
const PADDING: Source = source!("filter_padding");

/// The planes that a thread filters one after another, while most of what they share is in its cache.
/// A tuning choice.
const DEPTH: usize = 8;

/// About how many bytes of rows are padded at a time. A tuning choice.
const PADDED_BYTES: usize = 64 << 20;

/// How many runs of voxels a multiprocessor folds in a cycle, at worst.
const RUNS_PER_CYCLE: f64 = 4.0;

/// Past this many chunks of halo, a lane of a minimum or maximum takes `WIDE_LAPS` chunks, as in
/// `cuda/filter_extremes.cu`.
const WIDE_HALO: usize = 6;
const WIDE_LAPS: usize = 4;

/// `Step` in `cuda/filter_runs.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Step {
    dy: [i32; 4],
    dz: [i32; 4],
    width: u32,
    padding: [u32; 3],
}

impl Step {
    /// Up to four runs of one width. Those missing lie beyond any image.
    fn new(runs: &[Run]) -> Self {
        let each = |offset: fn(&Run) -> i32| std::array::from_fn(|at| runs.get(at).map_or(i32::MIN, offset));
        Self { dy: each(|run| run.dy), dz: each(|run| run.dz), width: runs[0].half_width, padding: [0; 3] }
    }
}

/// `Layout` in `cuda/filter_runs.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Layout {
    chunks: u32,
    halo: u32,
    depth: u32,
    tiles: [u32; 3],
}

pub(super) struct Runs<P> {
    kernel: (&'static Source, &'static str),
    steps: DeviceBuffer<Step>,
    reach: Size,
    /// A voxel that changes no result.
    neutral: P,
    /// The chunks that a lane takes.
    laps: usize,
    /// The cycles that a multiprocessor takes for a voxel, at worst.
    cycles: f64,
}

impl<P: Voxel> Runs<P> {
    /// The voxels that a thread loads at once.
    const CHUNK: usize = if size_of::<P>() == 4 { 4 } else { 8 };
    const CHUNK_BYTES: usize = Self::CHUNK * size_of::<P>();

    pub fn new(
        stream: &Stream,
        statistic: Statistic,
        around: &Neighbourhood,
        has_pairs: bool,
    ) -> Result<Self> {
        let extremes = if has_pairs { &PAIRED_EXTREMES } else { &EXTREMES };
        // All bits set make the greatest integer, or NaN.
        let (zeros, ones) = (P::zeroed(), bytemuck::pod_read_unaligned(&[0xff; 4][..size_of::<P>()]));
        let is_wide = around.reach()[0] > WIDE_HALO * Self::CHUNK;
        // The sum of so many integers may not fit in a word.
        let (is_float, is_large) = (size_of::<P>() == 4, around.count() > 65535);
        let (kernel, neutral) = match statistic {
            Statistic::Minimum => ((extremes, if is_wide { "wide_minimum" } else { "minimum" }), ones),
            Statistic::Maximum => (
                (extremes, if is_wide { "wide_maximum" } else { "maximum" }),
                if is_float { ones } else { zeros },
            ),
            Statistic::Mean if is_large && size_of::<P>() == 2 => ((&MEANS, "large_mean"), zeros),
            Statistic::Mean => ((&MEANS, "mean"), zeros),
            Statistic::Variance if is_large && !is_float => ((&VARIANCES, "large_variance"), zeros),
            Statistic::Variance => ((&VARIANCES, "variance"), zeros),
            Statistic::Median => unreachable!("a median is not a fold"),
        };
        let mut runs: Vec<Run> =
            around.runs().iter().copied().filter(|run| (run.dy, run.dz) != (0, 0)).collect();
        runs.sort_by_key(|run| Reverse(run.half_width));
        let of_one_width = runs.chunk_by(|a, b| a.half_width == b.half_width);
        let steps: Vec<Step> = of_one_width.flat_map(|runs| runs.chunks(4)).map(Step::new).collect();
        let laps = if is_wide && matches!(statistic, Statistic::Minimum | Statistic::Maximum) {
            WIDE_LAPS
        } else {
            1
        };
        // Sums of floats that leave their range are made again, at other scales.
        let scales = match statistic {
            Statistic::Mean if is_float => 2,
            Statistic::Variance if is_float => 3,
            _ => 1,
        };
        // Narrowing by a voxel costs about four runs, and a result about sixteen.
        let cycles = (scales * (4 * steps.len() + 4 * around.reach()[0] + 16)) as f64 / RUNS_PER_CYCLE;
        Ok(Self { kernel, steps: stream.to_device(&steps)?, reach: around.reach(), neutral, laps, cycles })
    }

    pub fn scratch_bytes(&self, block: &Block) -> usize {
        if block.size[0].is_multiple_of(Self::CHUNK) { 0 } else { self.padded_batch(block).1 }
    }

    /// How many planes of the result to make from one padded copy, and the most bytes that the copy has.
    fn padded_batch(&self, &Block { size: [width, height, depth], .. }: &Block) -> (usize, usize) {
        let plane = (width.div_ceil(Self::CHUNK) * Self::CHUNK_BYTES).saturating_mul(height).max(1);
        let halo = 2 * self.reach[2];
        let bytes = PADDED_BYTES.max(plane.saturating_mul(DEPTH + 2 * halo));
        (bytes / plane - halo, bytes.min(plane.saturating_mul(depth)))
    }

    pub fn run<Out: Voxel>(
        &self,
        kernels: &Kernels,
        stream: &Stream,
        budget: Budget,
        part: Part<'_, P, Out>,
        scratch: &mut Scratch,
    ) -> Result<()> {
        let width = part.block.size[0];
        if width.is_multiple_of(Self::CHUNK) && part.input.as_raw().is_multiple_of(Self::CHUNK_BYTES as u64) {
            let rows = part.input;
            // SAFETY: the input's own rows are aligned, and whole chunks.
            return unsafe { self.fold(kernels, stream, budget, rows, part) };
        }
        let (planes, bytes) = self.padded_batch(&part.block);
        let mut padded = scratch.get(stream, bytes)?.cast::<P>()?;
        part.in_batches(planes, self.reach[2], |part| {
            let chunks = width.div_ceil(Self::CHUNK);
            let all = part.input.len() / width * chunks;
            let mut rows = padded.slice_mut(..all * Self::CHUNK)?;
            let arguments = (&mut rows, &part.input, width as u32, chunks as u32, all as u32, self.neutral);
            // SAFETY: the kernel writes `all` chunks, each from its own row of the input, to the start of an
            // allocation, which is aligned.
            unsafe {
                kernels.launch(
                    stream,
                    (&PADDING, &["pad_rows", P::NAME]),
                    [all.div_ceil(THREADS), 1],
                    arguments,
                )?;
                self.fold(kernels, stream, budget, rows.as_slice(), part)
            }
        })
    }

    /// # Safety
    /// `rows` is aligned to a chunk, and has each row of the part's input, padded to whole chunks.
    unsafe fn fold<Out: Voxel>(
        &self,
        kernels: &Kernels,
        stream: &Stream,
        budget: Budget,
        rows: DeviceSlice<'_, P>,
        Part { block, mut out, .. }: Part<'_, P, Out>,
    ) -> Result<()> {
        let [width, height, planes] = block.output_size();
        let (chunks, halo) = (width.div_ceil(Self::CHUNK), self.reach[0].div_ceil(Self::CHUNK));
        let warps = WARPS.min(height);
        let plane_cycles = (warps * 32 * self.laps * Self::CHUNK) as f64 * self.cycles;
        // A launch has room for several tiles on each multiprocessor.
        let depth = budget.times(8.0 * plane_cycles).min(DEPTH).min(planes);
        let pieces = (chunks * height.div_ceil(warps)).div_ceil(32 * self.laps - 2 * halo);
        let tiles = [pieces, 1, planes.div_ceil(depth)];
        let layout =
            Layout { chunks: chunks as u32, halo: halo as u32, depth: depth as u32, tiles: narrow(tiles) };
        let shape = narrow([self.reach[0], self.reach[2], self.steps.len()]);
        let function = kernels.function(self.kernel.0, &[self.kernel.1, P::NAME])?;
        budget.launches(&block, pieces * tiles[2], depth as f64 * plane_cycles).try_for_each(
            |(block, count)| {
                let arguments = (&mut out, &rows, &self.steps, block, shape, layout);
                // SAFETY: the kernel reads only chunks of rows within the block, and writes only the rows and planes
                // wanted, in the type that the plan has checked.
                unsafe { stream.launch(&function, Grid::new([count], [32, warps]), arguments) }
            },
        )
    }
}
