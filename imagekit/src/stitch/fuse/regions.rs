//! Cutting a mosaic into regions that fit in memory.

use std::collections::BTreeMap;

use super::Mosaic;
use crate::Result;
use crate::backend::Size;
use crate::host_memory::zeros;
use crate::images::Cuboid;

/// About how much of a mosaic is fused at once. Only the tiles on a region's border are read twice.
pub(super) const REGION_BYTES: usize = 128 << 20;

/// Tiles are read in whole rows, so regions are wider than tall.
const REGION_WIDTH: usize = 16384;

impl Mosaic<'_> {
    /// Regions that hold every tile, in the order z, y, x. They have at most `depth` planes, fit in memory
    /// with `channels` channels, and are made of squares of `block` pixels but for the mosaic's edge.
    pub(super) fn regions(&self, block: usize, depth: usize, channels: usize) -> Vec<Cuboid> {
        let pixels = REGION_BYTES / channels / self.scan.pixel_type.bytes();
        let blocks = |pixels: usize| (pixels / block).max(1) * block;
        let width = blocks(REGION_WIDTH.min(pixels / block)).min(self.size[0]);
        let depth = (pixels / width / block.min(self.size[1])).clamp(1, depth);
        let most = [width, blocks(pixels / width / depth), depth];

        // The corners of what the tiles cover in each cell of a grid.
        let mut covered = BTreeMap::<Size, [Size; 2]>::new();
        for tile in &self.tiles {
            let along = [0, 1, 2].map(|axis| tile.cover.along(axis));
            let cells = |axis: usize| along[axis].start / most[axis]..along[axis].end.div_ceil(most[axis]);
            for (z, y) in cells(2).flat_map(|z| cells(1).map(move |y| (z, y))) {
                for x in cells(0) {
                    let [start, end] = covered.entry([z, y, x]).or_insert([[usize::MAX; 3], [0; 3]]);
                    for (axis, cell) in [x, y, z].into_iter().enumerate() {
                        start[axis] = start[axis].min(along[axis].start.max(cell * most[axis]));
                        end[axis] = end[axis].max(along[axis].end.min((cell + 1) * most[axis]));
                    }
                }
            }
        }
        let unit = [block, block, 1];
        let in_blocks = |[start, end]: [Size; 2]| {
            let origin = [0, 1, 2].map(|axis| start[axis] - start[axis] % unit[axis]);
            let size = [0, 1, 2]
                .map(|axis| end[axis].next_multiple_of(unit[axis]).min(self.size[axis]) - origin[axis]);
            Cuboid { origin, size }
        };
        covered.into_values().map(in_blocks).collect()
    }
}

/// Memory that serves one region after another, since new pages are slow to get.
#[derive(Default)]
pub(super) struct Buffer(Vec<u32>);

impl Buffer {
    /// So many bytes, aligned for any pixel, holding whatever they last held.
    pub fn first(&mut self, bytes: usize) -> Result<&mut [u8]> {
        if size_of_val(&self.0[..]) < bytes {
            self.0 = Vec::new();
            // With half as much again to spare, which costs nothing until it is used.
            self.0 = zeros(bytes.div_ceil(4) * 3 / 2)?;
        }
        Ok(&mut bytemuck::cast_slice_mut(&mut self.0)[..bytes])
    }
}
