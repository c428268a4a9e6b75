use std::ops::Range;

use crate::Size;

/// Tightly packed voxels that are filtered as an image of their own, and the part of the result that is
/// wanted. The rest is the halo. The result is tightly packed too, in rows of the whole width.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    /// The width, height and depth of the input.
    pub size: Size,
    /// The rows wanted, of each plane wanted.
    pub rows: Range<usize>,
    /// The planes wanted.
    pub planes: Range<usize>,
}

impl Block {
    /// An image of `[width, height, depth]` whose whole result is wanted.
    pub fn whole(size: Size) -> Self {
        Self { size, rows: 0..size[1], planes: 0..size[2] }
    }

    /// The width, height and depth of the result.
    pub fn output_size(&self) -> Size {
        [self.size[0], self.rows.len(), self.planes.len()]
    }
}
