//! The separable Gaussian blur, along z into scratch memory and then along y and x.

use bytemuck::{Pod, Zeroable};
use cuda_driver::{Grid, Result, Stream};

use super::part::{Part, narrow, with_halo};
use super::watchdog::Budget;
use super::{Scratch, Voxel};
use crate::kernels::{Source, THREADS, source};
use crate::{Block, Gaussian, Kernels};

/// For voxels of 1, 2 and 4 bytes.
const SOURCES: [Source; 3] = [source!("gaussian_u8"), source!("gaussian_u16"), source!("gaussian_f32")];

/// The lines that a thread blurs at once, and the results that it makes on each, as in `cuda/gaussian.cuh`.
const LINES: usize = 4;
const SPAN: usize = 8;

/// The threads of a block that blurs along z. A tuning choice.
const THREADS_ALONG_Z: usize = 128;

/// About how many bytes of floats lie between the two passes. A tuning choice.
const BATCH_BYTES: usize = 64 << 20;

/// `Weights` in `cuda/gaussian.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Weights {
    reach: u32,
    at: [f32; 257],
}

pub(super) struct Blur {
    weights: [Weights; 3],
}

impl Blur {
    pub fn new(gaussian: &Gaussian) -> Self {
        let weights = [0, 1, 2].map(|axis| {
            let given = gaussian.weights(axis);
            let mut weights = Weights { reach: given.len() as u32 - 1, at: [0.0; 257] };
            weights.at.iter_mut().zip(given).for_each(|(weight, &given)| *weight = given as f32);
            weights
        });
        Self { weights }
    }

    fn reach(&self, axis: usize) -> usize {
        self.weights[axis].reach as usize
    }

    /// The cycles that a multiprocessor takes for one thread's blur along an axis, at worst: one for each tap, and a
    /// few to load and store.
    fn cycles(&self, axis: usize) -> usize {
        2 * self.reach(axis) + 32
    }

    pub fn scratch_bytes(&self, block: &Block) -> usize {
        self.batch(block).1
    }

    /// How many planes go through both passes at a time, and the most bytes that they need between them.
    fn batch(&self, block: &Block) -> (usize, usize) {
        let rows = with_halo(&block.rows, self.reach(1), block.size[1]).len();
        let plane = (block.size[0].div_ceil(LINES).saturating_mul(rows)).saturating_mul(4 * LINES).max(1);
        let bytes = BATCH_BYTES.max(plane.saturating_mul(SPAN));
        (bytes / plane / SPAN * SPAN, bytes.min(plane.saturating_mul(block.planes.len())))
    }

    pub fn run<P: Voxel, Out: Voxel>(
        &self,
        kernels: &Kernels,
        stream: &Stream,
        budget: Budget,
        part: Part<'_, P, Out>,
        scratch: &mut Scratch,
    ) -> Result<()> {
        let ([width, height, _], wanted) = (part.block.size, part.block.rows.clone());
        let (rows, pitch) = (with_halo(&wanted, self.reach(1), height), width.next_multiple_of(LINES));
        let is_aligned =
            pitch == width && part.input.as_raw().is_multiple_of((LINES * size_of::<P>()) as u64);
        let source = &SOURCES[size_of::<P>() / 2];
        let along_z =
            kernels.function(source, &[if is_aligned { "blur_z" } else { "unaligned_blur_z" }, P::NAME])?;
        let along_y_and_x = kernels.function(source, &["blur_y_and_x", P::NAME])?;
        let (threads, tile_width) = self.tile(width);
        let (planes, bytes) = self.batch(&part.block);
        let mut between = scratch.get(stream, bytes)?;

        part.in_batches(planes, self.reach(2), |Part { block, input, mut out }| {
            let ([x, y, z], planes) = (self.weights, block.planes.len());
            let spans = planes.div_ceil(SPAN);
            let tiles = (pitch / LINES * rows.len()).div_ceil(THREADS_ALONG_Z) * spans;
            let cycles = (THREADS_ALONG_Z * self.cycles(2)) as f64;
            for (block, count) in budget.launches(&Block { rows: rows.clone(), ..block }, tiles, cycles) {
                let arguments = (&mut between, &input, block, pitch as u32, spans as u32, z);
                // SAFETY: the kernel clamps what it reads to the block, and reads in wide loads only if they are
                // aligned. The scratch memory has room for these rows and planes.
                unsafe { stream.launch(&along_z, Grid::new([count], [THREADS_ALONG_Z]), arguments) }?;
            }

            let block = Block {
                size: [width, rows.len(), planes],
                rows: wanted.start - rows.start..wanted.end - rows.start,
                planes: 0..planes,
            };
            let tiles = [width.div_ceil(tile_width), wanted.len().div_ceil(SPAN), planes];
            let (between, cycles) =
                (between.as_slice(), (threads * (self.cycles(0) + self.cycles(1))) as f64);
            budget.launches(&block, tiles.iter().product(), cycles).try_for_each(|(block, count)| {
                let grid = Grid::new([count], [threads]).with_shared::<f32>(threads * LINES * (SPAN + 1));
                let arguments =
                    (&mut out, &between, block, pitch as u32, narrow(tiles), tile_width as u32, y, x);
                // SAFETY: a tile with its halo has a thread and shared memory for each column. The kernel clamps
                // what it reads to what the first pass wrote, tests what it writes, and `Out` is `P`.
                unsafe { stream.launch(&along_y_and_x, grid, arguments) }
            })
        })
    }

    /// The threads that blur a tile along y and x, and its width. Tiles are as few as can be, and equal.
    fn tile(&self, width: usize) -> (usize, usize) {
        // The first column is rounded down, to be aligned.
        let halo = if width <= THREADS * LINES { 0 } else { 2 * self.reach(0).next_multiple_of(LINES) };
        let widest = (THREADS * LINES - halo) / SPAN * SPAN;
        let tile_width = width.div_ceil(width.div_ceil(widest)).next_multiple_of(SPAN);
        ((tile_width + halo).div_ceil(LINES).next_multiple_of(32), tile_width)
    }
}
