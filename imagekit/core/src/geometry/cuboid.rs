use std::array::from_fn;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Size, volume};

/// A box of an image's voxels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cuboid {
    /// Its first voxel, as `[x, y, z]`.
    pub origin: Size,
    /// Its sides.
    pub size: Size,
}

impl Cuboid {
    /// All of an image.
    pub fn whole(size: Size) -> Self {
        Self { origin: [0; 3], size }
    }

    /// The box with the range that `along` gives for each axis.
    pub fn from_fn(along: impl FnMut(usize) -> Range<usize>) -> Self {
        let ranges: [_; 3] = from_fn(along);
        Self { origin: ranges.clone().map(|range| range.start), size: ranges.map(|range| range.len()) }
    }

    /// What two images have in common if pixel `p` of the first is `p + offset` of the second, as a box of each.
    #[inline]
    pub fn shared(first: Size, second: Size, offset: [isize; 3]) -> [Self; 2] {
        let origins: [Size; 2] = [(first, -1), (second, 1)]
            .map(|(size, sign)| from_fn(|axis| size[axis].min((sign * offset[axis]).max(0) as usize)));
        let size = from_fn(|axis| (first[axis] - origins[0][axis]).min(second[axis] - origins[1][axis]));
        origins.map(|origin| Self { origin, size })
    }

    /// Its range along an axis, of which 0 is x.
    #[inline]
    pub fn along(&self, axis: usize) -> Range<usize> {
        self.origin[axis]..self.end(axis)
    }

    fn end(&self, axis: usize) -> usize {
        self.origin[axis].saturating_add(self.size[axis])
    }

    /// How many voxels it has.
    #[inline]
    pub fn voxels(&self) -> usize {
        volume(self.size)
    }

    /// The voxels that both boxes have, if any.
    pub fn intersection(self, other: Self) -> Option<Self> {
        let both =
            |axis: usize| self.origin[axis].max(other.origin[axis])..self.end(axis).min(other.end(axis));
        Some(Self::from_fn(both)).filter(|both| both.voxels() > 0)
    }

    /// The smallest box that holds both.
    pub fn union(self, other: Self) -> Self {
        Self::from_fn(|axis| self.origin[axis].min(other.origin[axis])..self.end(axis).max(other.end(axis)))
    }

    /// The same voxels, counted from the first of a box that holds them.
    pub fn within(self, outer: Self) -> Self {
        Self { origin: from_fn(|axis| self.origin[axis] - outer.origin[axis]), ..self }
    }
}
