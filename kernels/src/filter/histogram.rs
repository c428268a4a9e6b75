//! The median of a neighbourhood of any size, from histograms.

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};
use cuda_driver::{DeviceBuffer, Grid, Result, Stream};

use super::Voxel;
use super::large_median::Gate;
use super::part::{Part, narrow};
use super::watchdog::Budget;
use crate::kernels::{Source, WARPS, source};
use crate::{Kernels, Neighbourhood};

const SOURCE: Source = source!("median_histogram");

/// The most rows that a histogram slides along. A tuning choice.
const MAX_ROWS: usize = 64;

/// How many tiles for each multiprocessor keep it busy. A tuning choice.
const BUSY: usize = 20;

/// How many of them run at once.
const RESIDENT: usize = 4;

/// The cycles that a multiprocessor takes for a row of a tile, at worst: for each neighbour in a pass over them all,
/// for each that enters or leaves as the histogram slides, and to find the middle.
const PASS_CYCLES: f64 = 5.0;
const SLIDE_CYCLES: f64 = 8.0;
const MIDDLE_CYCLES: f64 = 500.0;

/// `Line` in `cuda/median_histogram.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Line {
    across: i32,
    dz: i32,
    half: i32,
    padding: u32,
}

pub(super) struct Histogram {
    lines: DeviceBuffer<Line>,
    /// How many of the lines are runs along x, and how many after them are columns along y.
    shape: [u32; 2],
    count: usize,
}

impl Histogram {
    pub fn new(stream: &Stream, around: &Neighbourhood) -> Result<Self> {
        // Runs come in order of `dy`, so the last to cover a column gives its height.
        let mut heights = BTreeMap::new();
        for run in around.runs() {
            let half = run.half_width as i32;
            heights.extend((-half..=half).map(|dx| ((run.dz, dx), run.dy)));
        }
        let shape = [around.runs().len() as u32, heights.len() as u32];
        let runs = around.runs().iter().map(|run| ((run.dz, run.dy), run.half_width as i32));
        let line = |((dz, across), half)| Line { across, dz, half, padding: 0 };
        let lines: Vec<Line> = runs.chain(heights).map(line).collect();
        Ok(Self { lines: stream.to_device(&lines)?, shape, count: around.count() })
    }

    pub fn run<P: Voxel, Out: Voxel>(
        &self,
        kernels: &Kernels,
        stream: &Stream,
        budget: Budget,
        Part { block, input, mut out }: Part<'_, P, Out>,
        Gate { level, rough }: Gate<'_>,
    ) -> Result<()> {
        let [width, height, planes] = block.output_size();
        // A search makes a pass for each byte, and past one byte may make another for the upper middle.
        let passes = size_of::<P>() + usize::from(size_of::<P>() > 1);
        let search = passes as f64 * (self.count as f64 * PASS_CYCLES + MIDDLE_CYCLES);
        let slide = 2.0 * f64::from(self.shape[1]) * SLIDE_CYCLES + MIDDLE_CYCLES;
        // Bytes need no search after the first.
        let cycles = |rows: usize| {
            search + (rows - 1) as f64 * (slide + if size_of::<P>() == 1 { 0.0 } else { search })
        };
        let most_rows = if size_of::<P>() == 4 { 1 } else { MAX_ROWS };
        let most_rows = most_rows.min(width.div_ceil(32) * height * planes / (BUSY * budget.multiprocessors));
        let rows = (1..=most_rows).rfind(|&rows| budget.times(cycles(rows)) >= RESIDENT).unwrap_or(1);
        let tiles = [width.div_ceil(32), height.div_ceil(rows), planes];
        let function = kernels.function(&SOURCE, &["median_by_histogram", P::NAME])?;
        budget.launches(&block, tiles.iter().product(), cycles(rows)).try_for_each(|(block, count)| {
            let arguments =
                (&mut out, &input, &self.lines, self.shape, block, narrow(tiles), rows as u32, level, rough);
            // SAFETY: the tiles are the block's, the kernel tests what it reads and writes against the block,
            // and `Out` is `P`.
            unsafe { stream.launch(&function, Grid::new([count], [32, WARPS]), arguments) }
        })
    }
}
