//! Tiles in memory, for as long as their links need them.

use ndarray::ArrayView3;

use crate::Result;
use crate::backend::shelf::{Loan, Shelf};
use crate::host_memory::zeros;
use crate::images::{Cuboid, pack};
use crate::stitch::scan::Part;
use crate::stitch::{PlaceOptions, Scan};

/// Boxes of one tile, with their pixels.
pub(super) struct Held(Vec<(Cuboid, Loan<Vec<u32>>)>);

/// Reads tiles, into memory that is used again.
pub(super) struct Reader<'a> {
    pub scan: &'a Scan<'a>,
    pub options: &'a PlaceOptions,
    pub shelf: Shelf<Vec<u32>>,
}

impl Reader<'_> {
    /// Reads a tile once, and holds the `needed` boxes, or the whole tile if that is little more.
    pub fn read(&self, tile: usize, needed: &[Cuboid]) -> Result<Held> {
        let (whole, bytes) = (Cuboid::whole(self.scan.tiles[tile].size), self.scan.pixel_type.bytes());
        let lend =
            |cuboid: Cuboid| Ok((cuboid, self.shelf.lend((cuboid.voxels() * bytes).div_ceil(4), zeros)?));
        let read = |(cuboid, words): &mut (Cuboid, Loan<Vec<u32>>)| {
            let PlaceOptions { time, channel, .. } = *self.options;
            let part = Part { tile, time, channel, planes: cuboid.along(2), rows: cuboid.along(1) };
            self.scan.pixels.read(&part, &mut bytemuck::cast_slice_mut(words)[..cuboid.voxels() * bytes])
        };
        if 2 * needed.iter().map(Cuboid::voxels).sum::<usize>() >= whole.voxels() {
            let mut all = lend(whole)?;
            read(&mut all)?;
            return Ok(Held(vec![all]));
        }

        let mut boxes = needed.iter().copied().map(lend).collect::<Result<Vec<_>>>()?;
        for z in whole.along(2).filter(|z| needed.iter().any(|cuboid| cuboid.along(2).contains(z))) {
            let in_plane = |Cuboid { origin: [x, y, _], size: [width, height, _] }| Cuboid {
                origin: [x, y, z],
                size: [width, height, 1],
            };
            let mut plane = lend(in_plane(whole))?;
            read(&mut plane)?;
            for (cuboid, words) in boxes.iter_mut().filter(|(cuboid, _)| cuboid.along(2).contains(&z)) {
                let len = cuboid.size[0] * cuboid.size[1] * bytes;
                let out = &mut bytemuck::cast_slice_mut(words)[(z - cuboid.origin[2]) * len..][..len];
                copy(&plane, in_plane(*cuboid), bytes, out);
            }
        }
        Ok(Held(boxes))
    }
}

impl Held {
    /// Packs a box that was needed into `out`. A voxel has `bytes`.
    pub fn cut(&self, part: Cuboid, bytes: usize, out: &mut [u8]) {
        let holder = self.0.iter().find(|(cuboid, _)| cuboid.around(part) == *cuboid);
        copy(holder.expect("every box that is cut was read"), part, bytes, out);
    }
}

fn copy((held, words): &(Cuboid, Loan<Vec<u32>>), part: Cuboid, bytes: usize, out: &mut [u8]) {
    let [width, height, depth] = held.in_bytes(bytes).size;
    let all = ArrayView3::<u8>::from_shape((depth, height, width), bytemuck::cast_slice(words));
    let within = Cuboid { origin: [0, 1, 2].map(|axis| part.origin[axis] - held.origin[axis]), ..part };
    pack(within.in_bytes(bytes).of_view(all.expect("the words hold the box")), out);
}
