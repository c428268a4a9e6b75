//! How the levels of a pyramid are cut into chunks and shards.

use super::ZarrVersion;
use crate::{PlaneIndex, Shape};

/// Images are halved until they fit a square of this side, as in a TIFF's pyramid.
const COARSEST_SIDE: usize = 256;

/// The side of a chunk that is a file, and of one in a shard.
const FILE_SIDE: usize = 1024;
const INNER_SIDE: usize = 512;

/// A shard spans at most so many pixels of a plane each way. It takes further planes until it has about as many pixels
/// as that square, or so many chunks.
const SHARD_SIDE: usize = 4096;
const SHARD_CHUNKS: usize = 1024;

/// A chunk, by its column and row in a plane of a level. Level 0 has the full resolution.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ChunkIndex {
    pub level: usize,
    pub plane: PlaneIndex,
    pub x: usize,
    pub y: usize,
}

/// Halvings of x and y, with sizes rounded up.
#[derive(Clone, Copy)]
pub struct Levels {
    shape: Shape,
    /// Of a chunk, unless its level is smaller.
    pub side: usize,
}

impl Levels {
    pub fn new(shape: Shape, version: ZarrVersion) -> Self {
        Self { shape, side: if version == ZarrVersion::V0_4 { FILE_SIDE } else { INNER_SIDE } }
    }

    pub fn count(self) -> usize {
        1 + self.shape.x.max(self.shape.y).div_ceil(COARSEST_SIDE).next_power_of_two().ilog2() as usize
    }

    pub fn shape(self, level: usize) -> Shape {
        Shape { x: self.shape.x.div_ceil(1 << level), y: self.shape.y.div_ceil(1 << level), ..self.shape }
    }

    pub fn chunk(self, level: usize) -> Shape {
        let Shape { x, y, .. } = self.shape(level);
        Shape { x: x.min(self.side), y: y.min(self.side), ..Shape::ONE }
    }

    /// How many chunks lie along each axis.
    pub fn grid(self, level: usize) -> Shape {
        let shape = self.shape(level);
        Shape { x: shape.x.div_ceil(self.side), y: shape.y.div_ceil(self.side), ..shape }
    }

    /// How many chunks a shard has along each axis.
    pub fn shard_grid(self, level: usize) -> Shape {
        let grid = self.grid(level);
        let [x, y] = [grid.x, grid.y].map(|count| count.min(SHARD_SIDE / self.side));
        let planes = (SHARD_SIDE.pow(2) / self.chunk(level).samples()).min(SHARD_CHUNKS) / (x * y);
        let z = grid.z.min(planes);
        Shape { t: grid.t.min(planes / z), z, c: 1, y, x }
    }

    /// The pixels of a shard: as many are written together by one of several processes, in either version.
    pub fn block(self, level: usize) -> Shape {
        let (chunk, grid) = (self.chunk(level), self.shard_grid(level));
        Shape { x: chunk.x * grid.x, y: chunk.y * grid.y, ..grid }
    }

    /// The columns and rows of a chunk that lie in the image.
    pub fn filled(self, chunk: ChunkIndex) -> [usize; 2] {
        let Shape { x, y, .. } = self.shape(chunk.level);
        [x - chunk.x * self.side, y - chunk.y * self.side].map(|left| left.min(self.side))
    }

    /// The chunk that a chunk is halved into, and where in it.
    pub fn parent(self, chunk: ChunkIndex) -> Option<(ChunkIndex, [usize; 2])> {
        let parent = ChunkIndex { level: chunk.level + 1, x: chunk.x / 2, y: chunk.y / 2, ..chunk };
        (parent.level < self.count()).then(|| (parent, [chunk.x, chunk.y].map(|at| at % 2 * self.side / 2)))
    }
}

impl ChunkIndex {
    /// Along [NGFF's axes](in_stored_order).
    pub fn place(self) -> [usize; 5] {
        [self.plane.t, self.plane.c, self.plane.z, self.y, self.x]
    }
}

/// NGFF has the channels before the slices.
pub fn in_stored_order(Shape { t, z, c, y, x }: Shape) -> [usize; 5] {
    [t, c, z, y, x]
}
