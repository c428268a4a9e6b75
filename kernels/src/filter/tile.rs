//! Tiles of keys in shared memory, for the median of small neighbourhoods.

use bytemuck::{Pod, Zeroable};
use cuda_driver::{Grid, Result, Stream};

use super::Voxel;
use super::part::{Part, narrow};
use super::watchdog::Budget;
use crate::kernels::Source;
use crate::{Kernels, Run, Size};

/// The rows and the layers of words that a tile may have, beside its halo. The first that fits is taken.
const SHAPES: [[usize; 2]; 5] = [[8, 8], [8, 4], [4, 4], [4, 2], [2, 2]];

/// The shared memory that every device gives a block, less a little for the kernel's own variables.
const SHARED_BYTES: usize = (48 << 10) - 16;

/// `Tiling` in `cuda/median_tile.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Tiling {
    reach: [u32; 3],
    tiles: [u32; 3],
    depth: u32,
    voxel_bytes: u32,
}

/// The shape of a tile, which is 32 voxels wide.
#[derive(Clone, Copy)]
pub(super) struct Tile {
    pub rows: usize,
    pub depth: usize,
    pub reach: Size,
    /// The shared memory that the kernel needs for each word of keys.
    pub word_bytes: usize,
    /// The cycles that a multiprocessor takes for a word of results, at worst.
    pub word_cycles: f64,
    /// Whether two voxels share a word.
    pub is_paired: bool,
}

impl Tile {
    /// `None` if the halo is too large.
    pub fn new(reach: Size, word_bytes: usize, word_cycles: f64, is_paired: bool) -> Option<Self> {
        let tiles =
            SHAPES.map(|[rows, depth]| Self { rows, depth, reach, word_bytes, word_cycles, is_paired });
        tiles.into_iter().find(|tile| tile.shared_bytes() <= SHARED_BYTES)
    }

    /// The words along each side, with the halo.
    fn sides(&self) -> Size {
        let [x, y, z] = self.reach;
        [32 + 2 * x, self.rows + 2 * y, self.depth + 2 * z]
    }

    fn shared_bytes(&self) -> usize {
        self.word_bytes * self.sides().iter().product::<usize>()
    }

    /// The bytes from the corner of a neighbourhood's bounding box to the middle of `run`.
    pub fn offset(&self, run: &Run) -> u32 {
        let [width, height, _] = self.sides().map(|side| side as i32);
        let [x, y, z] = self.reach.map(|reach| reach as i32);
        4 * (((z + run.dz) * height + y + run.dy) * width + x) as u32
    }

    /// Launches kernel `name`, from the second source if voxels are paired.
    ///
    /// # Safety
    /// The kernel needs no more than this tile's shared memory, and `table` is its last parameter, made from this
    /// tile's offsets.
    pub unsafe fn launch<P: Voxel, Out: Voxel>(
        &self,
        kernels: &Kernels,
        stream: &Stream,
        budget: Budget,
        (sources, name): (&[Source; 2], &str),
        table: impl Pod,
        Part { block, input, mut out }: Part<'_, P, Out>,
    ) -> Result<()> {
        let ([width, height, planes], keys) = (block.output_size(), 1 + usize::from(self.is_paired));
        // Tiles are as few as can be, and equal. Offsets do not depend on the depth.
        let tile = Self { depth: planes.div_ceil(keys * planes.div_ceil(keys * self.depth)), ..*self };
        let tiles = [width.div_ceil(32), height.div_ceil(tile.rows), planes.div_ceil(keys * tile.depth)];
        let (depth, voxel_bytes) = (tile.depth as u32, size_of::<P>() as u32);
        let tiling = Tiling { reach: narrow(tile.reach), tiles: narrow(tiles), depth, voxel_bytes };
        let function = kernels.function(&sources[keys - 1], &["paired", name][2 - keys..])?;
        // Loading a word takes about a cycle.
        let cycles = (32 * tile.rows * tile.depth) as f64 * tile.word_cycles
            + tile.sides().iter().product::<usize>() as f64;
        budget.launches(&block, tiles.iter().product(), cycles).try_for_each(|(block, count)| {
            let grid = Grid::new([count], [32, tile.rows]).with_shared_bytes(tile.shared_bytes());
            // SAFETY: the caller's promise. The kernel tests what it reads and writes against the block, and the
            // plan has checked that `Out` is `P`.
            unsafe { stream.launch(&function, grid, (&mut out, &input, block, tiling, table)) }
        })
    }
}
