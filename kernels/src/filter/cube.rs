//! The median of a cube of 3³ voxels, with or without tips, by sorting networks that neighbours share.

use cuda_driver::{Result, Stream};

use super::Voxel;
use super::part::{Part, narrow};
use super::tile::Tile;
use super::watchdog::Budget;
use crate::kernels::{Source, WARPS, source};
use crate::{Kernels, Neighbourhood, Size};

/// For one key and for two to a word.
const SOURCES: [Source; 2] = [source!("median_cube"), source!("median_cube.sm90")];

/// The layers of words in a tile, beside its halo. A tuning choice.
const DEPTH: usize = 16;

/// The cycles that a multiprocessor takes for a word of results, at worst.
const WORD_CYCLES: f64 = 10.0;

pub(super) struct Cube {
    tile: Tile,
    reach: Size,
}

impl Cube {
    /// `None` unless the neighbourhood is the cube, and along any of the axes the two voxels beyond it.
    pub fn new(around: &Neighbourhood, is_paired: bool) -> Option<Self> {
        let has_corners = around.runs().iter().any(|run| (run.dy, run.dz) == (1, 1) && run.half_width == 1);
        let reach = around.reach();
        let tips = 2 * reach.iter().filter(|&&reach| reach == 2).count();
        let tile = Tile {
            rows: WARPS,
            depth: DEPTH,
            reach: [2; 3],
            word_bytes: 4,
            word_cycles: WORD_CYCLES,
            is_paired,
        };
        (has_corners && around.count() == 27 + tips).then_some(Self { tile, reach })
    }

    pub fn run<P: Voxel, Out: Voxel>(
        &self,
        kernels: &Kernels,
        stream: &Stream,
        budget: Budget,
        part: Part<'_, P, Out>,
    ) -> Result<()> {
        // SAFETY: the tile has the rows and the halo that the kernel assumes.
        unsafe {
            self.tile.launch(kernels, stream, budget, (&SOURCES, "median_of_cube"), narrow(self.reach), part)
        }
    }
}
