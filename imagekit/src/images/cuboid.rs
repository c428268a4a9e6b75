use std::ops::Range;

use cuda_driver::{Destination, Region, RegionMut, Result, Source};
use ndarray::{ArrayBase, Ix3, RawData};

use crate::backend::{Size, volume};

/// A box of an image's voxels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cuboid {
    pub origin: Size,
    pub size: Size,
}

impl Cuboid {
    pub fn whole(size: Size) -> Self {
        Self { origin: [0; 3], size }
    }

    /// What two images share if pixel `p` of the first is `p + offset` of the second, as a box of each.
    pub fn shared(first: Size, second: Size, offset: [isize; 3]) -> [Self; 2] {
        let origins = [(first, -1), (second, 1)]
            .map(|(size, sign)| [0, 1, 2].map(|axis| size[axis].min((sign * offset[axis]).max(0) as usize)));
        let size =
            [0, 1, 2].map(|axis| (first[axis] - origins[0][axis]).min(second[axis] - origins[1][axis]));
        origins.map(|origin| Self { origin, size })
    }

    pub fn along(&self, axis: usize) -> Range<usize> {
        self.origin[axis]..self.origin[axis] + self.size[axis]
    }

    pub fn voxels(&self) -> usize {
        volume(self.size)
    }

    /// The voxels that both boxes have, if any.
    pub fn intersection(self, other: Self) -> Option<Self> {
        let origin = [0, 1, 2].map(|axis| self.origin[axis].max(other.origin[axis]));
        let size = [0, 1, 2]
            .map(|axis| self.along(axis).end.min(other.along(axis).end).saturating_sub(origin[axis]));
        (!size.contains(&0)).then_some(Self { origin, size })
    }

    /// The smallest box that holds both.
    pub fn around(self, other: Self) -> Self {
        let origin = [0, 1, 2].map(|axis| self.origin[axis].min(other.origin[axis]));
        Self {
            origin,
            size: [0, 1, 2].map(|axis| self.along(axis).end.max(other.along(axis).end) - origin[axis]),
        }
    }

    /// The same box in an image of bytes, each `bytes` of which along x are one voxel.
    pub fn in_bytes(self, bytes: usize) -> Self {
        let widen = |[x, y, z]: Size| [x * bytes, y, z];
        Self { origin: widen(self.origin), size: widen(self.size) }
    }

    /// This box of a view indexed `[z, y, x]`.
    pub fn of_view<S: RawData>(&self, mut view: ArrayBase<S, Ix3>) -> ArrayBase<S, Ix3> {
        view.slice_each_axis_inplace(|of| self.along(2 - of.axis.index()).into());
        view
    }

    /// This box of a tightly packed image of `size`, whose voxels have `bytes` each.
    pub fn of<'a>(
        self,
        image: impl Source<'a, Element = u8>,
        size: Size,
        bytes: usize,
    ) -> Result<Region<'a, u8>> {
        let part = self.in_bytes(bytes);
        Region::shaped(image, Self::whole(size).in_bytes(bytes).size)?.region(part.origin, part.size)
    }

    /// As [`of`](Self::of), to write to.
    pub fn of_mut<'a>(
        self,
        image: impl Destination<'a, Element = u8>,
        size: Size,
        bytes: usize,
    ) -> Result<RegionMut<'a, u8>> {
        let part = self.in_bytes(bytes);
        RegionMut::shaped(image, Self::whole(size).in_bytes(bytes).size)?.region(part.origin, part.size)
    }
}
