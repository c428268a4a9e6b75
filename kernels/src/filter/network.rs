//! The median of a small neighbourhood, by a sorting network.

use bytemuck::{Pod, Zeroable};
use cuda_driver::{Result, Stream};

use super::Voxel;
use super::part::Part;
use super::tile::Tile;
use super::watchdog::Budget;
use crate::kernels::{Source, source};
use crate::{Kernels, Neighbourhood};

/// The most voxels that each network takes, and its kernels for one key and for two to a word.
const NETWORKS: [(usize, [Source; 2]); 7] = [
    (7, [source!("median_of_7"), source!("median_of_7.sm90")]),
    (15, [source!("median_of_15"), source!("median_of_15.sm90")]),
    (23, [source!("median_of_23"), source!("median_of_23.sm90")]),
    (33, [source!("median_of_33"), source!("median_of_33.sm90")]),
    (57, [source!("median_of_57"), source!("median_of_57.sm90")]),
    (81, [source!("median_of_81"), source!("median_of_81.sm90")]),
    (125, [source!("median_of_125"), source!("median_of_125.sm90")]),
];

/// The cycles that a multiprocessor takes for each key that a network sorts, at worst.
const KEY_CYCLES: f64 = 0.6;

/// `Offsets` in `cuda/median_network.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Offsets {
    count: u32,
    at: [u32; 125],
}

pub(super) struct Network {
    sources: &'static [Source; 2],
    name: String,
    tile: Tile,
    offsets: Offsets,
}

impl Network {
    /// `None` if the neighbourhood has too many voxels, or reaches too far.
    pub fn new(around: &Neighbourhood, is_paired: bool) -> Option<Self> {
        let (most, sources) = NETWORKS.iter().find(|(most, _)| around.count() <= *most)?;
        // Beside each word of keys is one that says which are beyond the image.
        let tile = Tile::new(around.reach(), 8, KEY_CYCLES * *most as f64, is_paired)?;
        let all = around.runs().iter().flat_map(|run| {
            let (middle, half) = (tile.offset(run), 4 * run.half_width);
            (middle - half..=middle + half).step_by(4)
        });
        let mut offsets = Offsets { count: around.count() as u32, at: [0; 125] };
        offsets.at.iter_mut().zip(all).for_each(|(slot, offset)| *slot = offset);
        Some(Self { sources, name: format!("median_of_{most}"), tile, offsets })
    }

    pub fn run<P: Voxel, Out: Voxel>(
        &self,
        kernels: &Kernels,
        stream: &Stream,
        budget: Budget,
        part: Part<'_, P, Out>,
    ) -> Result<()> {
        // SAFETY: the tile and the offsets were made together, for this network.
        unsafe { self.tile.launch(kernels, stream, budget, (self.sources, &self.name), self.offsets, part) }
    }
}
