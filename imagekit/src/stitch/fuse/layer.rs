//! Tiles of one kind on a grid, and the fusing of any box of it.

use std::collections::HashSet;

use imagekit_core::Size;
use imagekit_core::engine::Resampling;
use imagekit_core::executor::{Bytes, check_cancelled};
use imagekit_cpu::blend::{FlatField, Piece, Placed, Recipe};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Blend;
use super::mosaic::region_bytes;
use super::padding::unpadded;
use crate::stitch::Position;
use crate::tasks::{self, Packer};
use crate::{Cuboid, Interpolation, Mask, Region, Result, SampleType, Source, Transform, Xyz};

/// A region is halved until the parts of tiles that it needs take no more than this many times as much.
const PIECES_PER_REGION: usize = 3;

/// Its tiles are not serialised, since a task needs few of them.
#[derive(Serialize, Deserialize)]
pub(crate) struct Layer<'a> {
    #[serde(skip)]
    sources: Vec<&'a dyn Source>,
    #[serde(skip)]
    pub(super) tiles: Vec<Placed>,
    /// The tiles from top to bottom, and the greatest height among them.
    #[serde(skip)]
    by_top: (Vec<usize>, usize),
    is_turned: bool,
    /// Each tile and channel that was never taken.
    #[serde(skip)]
    pub(super) absent: HashSet<[usize; 2]>,
    pub sample_type: SampleType,
    /// The sample that stands for 0.
    pub zero: f64,
    pub(super) blend: Blend,
    pub(super) flat_fields: Vec<FlatField>,
    pub(super) mask: Option<Mask>,
    /// As it is stored.
    pub fill: Option<f64>,
}

impl<'a> Layer<'a> {
    /// Feathered and uncorrected. The tiles are yet to be [shifted](Self::shift) or [turned](Self::turn) into place.
    pub fn new(sources: Vec<&'a dyn Source>, sample_type: SampleType) -> Self {
        let (tiles, by_top, is_turned, absent, zero, blend, flat_fields, mask, fill) = Default::default();
        Self { sources, tiles, by_top, is_turned, absent, sample_type, zero, blend, flat_fields, mask, fill }
    }

    /// One that was serialised, with some of its tiles.
    pub fn of(mut self, sources: Vec<&'a dyn Source>, tiles: Vec<Placed>) -> Self {
        self.lay(tiles, self.is_turned);
        Self { sources, ..self }
    }

    fn lay(&mut self, tiles: Vec<Placed>, is_turned: bool) {
        let mut by_top = Vec::from_iter(0..tiles.len());
        by_top.sort_by_key(|&n| tiles[n].cover.origin[1]);
        self.by_top = (by_top, tiles.iter().map(|tile| tile.cover.size[1]).fold(0, usize::max));
        (self.tiles, self.is_turned) = (tiles, is_turned);
    }

    /// Puts each tile's first pixel at a position, which is not negative.
    pub(super) fn shift(&mut self, corners: impl Iterator<Item = Position>, interpolation: Interpolation) {
        let place = |(exact, source): (Position, &&dyn Source)| {
            let (size, whole) = (source.size(), exact.map(|along| (along - 0.5).ceil()));
            let is_whole = |axis: usize| interpolation == Interpolation::Nearest || size[axis] == 1;
            let corner = Xyz::from_fn(|axis| if is_whole(axis) { whole[axis] } else { exact[axis] });
            let cover = Cuboid { origin: whole.map(|along| along as usize).to_array(), size };
            Placed { cover, size, how: Resampling { transform: (-corner).into(), interpolation, fill: 0.0 } }
        };
        self.lay(corners.zip(&self.sources).map(place).collect(), false);
    }

    /// Puts each tile where a transform takes its pixels, as far as that is on a grid of the size `within`.
    pub fn turn(
        &mut self,
        transforms: impl Iterator<Item = Transform>,
        interpolation: Interpolation,
        within: Size,
    ) {
        let place = |(transform, source): (Transform, &&dyn Source)| {
            let (size, ends) = (source.size(), bounds(transform, source.size()));
            // An inverse is rounded, and a plane must be sampled exactly in its slice to be sampled quickly.
            let [x, y, z] = transform.inverse().rows();
            let back = Transform::from_rows([x, y, if size[2] == 1 { z.map(f64::round) } else { z }]);
            let cover = Cuboid::from_fn(|axis| {
                let [start, end] = ends.map(|end| (end[axis].ceil() as usize).min(within[axis]));
                start..end
            });
            Placed { cover, size, how: Resampling { transform: back, interpolation, fill: 0.0 } }
        };
        self.lay(transforms.zip(&self.sources).map(place).collect(), true);
    }

    /// The boxes outside of which there is no tile.
    pub(super) fn covers(&self) -> impl Iterator<Item = Cuboid> {
        self.tiles.iter().map(|tile| tile.cover).filter(|cover| !cover.size.contains(&0))
    }

    /// The size of the smallest grid that holds the tiles.
    pub(super) fn end(&self) -> Size {
        [0, 1, 2].map(|axis| self.covers().map(|cover| cover.along(axis).end).fold(0, usize::max))
    }

    /// The tiles that a box of a channel is made from, in their order, each with the part of it that is read.
    fn parts(&self, c: usize, region: Cuboid) -> Vec<(usize, Cuboid)> {
        let ((by_top, tallest), rows) = (&self.by_top, region.along(1));
        let [first, end] = [rows.start.saturating_sub(*tallest), rows.end]
            .map(|row| by_top.partition_point(|&n| self.tiles[n].cover.origin[1] < row));
        let needed = |tile: &Placed| Some(tile.how.needed(tile.size, tile.cover.intersection(region)?));
        let parts = by_top[first..end].iter().filter_map(|&n| Some((n, needed(&self.tiles[n])?)));
        let mut parts: Vec<_> = parts.filter(|&(n, _)| !self.absent.contains(&[n, c])).collect();
        parts.sort_by_key(|&(n, _)| n);
        parts
    }

    /// How another process fuses a region of one channel, into this type.
    pub(super) fn recipe(
        &self,
        packer: &mut Packer,
        region: &Region,
        sample_type: SampleType,
    ) -> Result<Option<tasks::Recipe>> {
        let (layer, c, voxels) = (packer.share(self)?, region.c.start, region.cuboid());
        // Padding is found in whole planes.
        let tile = |(n, part): (usize, Cuboid)| {
            let planes =
                Region { z: part.along(2), c: c..c + 1, ..self.sources[n].shape().frames(region.t.clone()) };
            Ok(packer.parts(self.sources[n], [planes])?.map(|source| (self.tiles[n], source)))
        };
        let tiles = self.parts(c, voxels).into_iter().map(tile).collect::<Result<Option<_>>>()?;
        Ok(tiles.map(|tiles| tasks::Recipe::Fused {
            layer,
            tiles,
            c,
            t: region.t.clone(),
            voxels,
            sample_type,
        }))
    }

    /// Packs a box of one time point and channel into `out`. The tiles are read into `memory`.
    pub fn fuse(&self, t: usize, c: usize, region: Cuboid, memory: &mut Bytes, out: &mut [u8]) -> Result<()> {
        let parts = self.parts(c, region);
        let bytes = |part: &Cuboid| part.voxels() * self.sample_type.bytes();
        let total = parts.iter().map(|(_, part)| bytes(part)).sum();
        if total > PIECES_PER_REGION * region_bytes()
            && let Some(axis) = [2, 1].into_iter().find(|&axis| region.size[axis] > 1)
        {
            let (mut first, mut second) = (region, region);
            first.size[axis] /= 2;
            (second.origin[axis], second.size[axis]) =
                (first.along(axis).end, region.size[axis] - first.size[axis]);
            let (first_out, second_out) = out.split_at_mut(bytes(&first));
            self.fuse(t, c, first, memory, first_out)?;
            return self.fuse(t, c, second, memory, second_out);
        }

        let mut memory = memory.resize(total)?;
        let zero = self.zero;
        let places =
            parts.iter().map(|&(n, held)| (n, held, memory.split_off_mut(..bytes(&held)).expect("counted")));
        let read = |(n, held, pixels): (usize, Cuboid, &'_ mut [u8])| {
            let (tile, part) = (self.sources[n], Region::of(t, c, held));
            check_cancelled().and_then(|()| tile.read(&part, pixels))?;
            unpadded(tile, &part, pixels, zero)
        };
        let mut loaded: Vec<_> = places.map(|place| (place, Vec::new())).collect();
        loaded.iter_mut().par_bridge().try_for_each(|((n, held, pixels), unpadded)| {
            read((*n, *held, pixels)).map(|found| *unpadded = found)
        })?;
        let pieces = Vec::from_iter(loaded.into_iter().map(|((n, held, pixels), unpadded)| Piece {
            tile: &self.tiles[n],
            held,
            pixels,
            unpadded,
        }));
        let flat_field = self.flat_fields.get(c).or(self.flat_fields.first());
        let recipe = Recipe {
            blend: self.blend,
            flat_field,
            zero,
            fill: self.fill,
            mask: self.mask.as_ref().map(Mask::view),
        };
        let fuse = if self.is_turned { Recipe::fuse_turned } else { Recipe::fuse };
        fuse(recipe, self.sample_type, &pieces, region, out);
        check_cancelled()
    }
}

/// The least and the greatest position, along each axis, to which a transform takes the outer edges of an image's pixels.
pub(in crate::stitch) fn bounds(transform: Transform, size: Size) -> [Position; 2] {
    let corner = |n: usize| transform.apply(Xyz::from_fn(|axis| ((n >> axis & 1) * size[axis]) as f64 - 0.5));
    [f64::min, f64::max].map(|pick| (1..8).map(corner).fold(corner(0), |a, b| a.zip_with(b, pick)))
}
