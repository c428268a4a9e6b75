use std::array::from_fn;
use std::ops::Range;

use ndarray::{ArrayBase, Ix5, RawData};
use serde::{Deserialize, Serialize};

use super::{Cuboid, PlaneIndex, Shape};

/// A range along each axis of an image. Its samples are packed in the order t, z, c, y, x, with x changing fastest.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Region {
    /// Time points.
    pub t: Range<usize>,
    /// Slices.
    pub z: Range<usize>,
    /// Channels.
    pub c: Range<usize>,
    /// Rows.
    pub y: Range<usize>,
    /// Columns.
    pub x: Range<usize>,
}

impl Region {
    /// A box of one time point and channel.
    pub fn of(t: usize, c: usize, voxels: Cuboid) -> Self {
        let [x, y, z] = from_fn(|axis| voxels.along(axis));
        Self { t: t..t + 1, z, c: c..c + 1, y, x }
    }

    /// The region with the range that `along` gives for each axis, of which 0 is t.
    pub fn from_fn(along: impl FnMut(usize) -> Range<usize>) -> Self {
        let [t, z, c, y, x] = from_fn(along);
        Self { t, z, c, y, x }
    }

    /// Its range along an axis, of which 0 is t.
    pub fn along(&self, axis: usize) -> Range<usize> {
        [&self.t, &self.z, &self.c, &self.y, &self.x][axis].clone()
    }

    /// The length of each range.
    pub fn shape(&self) -> Shape {
        Shape::from_array(from_fn(|axis| self.along(axis).len()))
    }

    /// Its ranges along x, y and z.
    pub fn cuboid(&self) -> Cuboid {
        Cuboid::from_fn(|axis| self.along([4, 3, 1][axis]))
    }

    /// Its planes, in the order of their samples.
    pub fn planes(&self) -> impl ExactSizeIterator<Item = PlaneIndex> + use<> {
        let [t, z, c] = [self.t.start, self.z.start, self.c.start];
        self.shape().planes().map(move |plane| PlaneIndex { t: t + plane.t, z: z + plane.z, c: c + plane.c })
    }

    /// Where `inner`, which is counted from this region's first sample, lies in the image.
    pub fn locate(&self, inner: &Self) -> Self {
        Self::from_fn(|axis| {
            let (first, inner) = (self.along(axis).start, inner.along(axis));
            first + inner.start..first + inner.end
        })
    }

    /// This part of an array.
    pub fn slice<S: RawData>(&self, mut array: ArrayBase<S, Ix5>) -> ArrayBase<S, Ix5> {
        array.slice_each_axis_inplace(|of| self.along(of.axis.index()).into());
        array
    }

    /// Which samples of a packed image it is, if they follow one another there.
    pub fn run_in(&self, image: Shape) -> Option<Range<usize>> {
        let (own, whole) = (self.shape().to_array(), image.to_array());
        let slowest = own.iter().position(|&len| len > 1).unwrap_or(4);
        let first = || (0..5).fold(0, |first, axis| first * whole[axis] + self.along(axis).start);
        (image.contains(self) && own[slowest + 1..] == whole[slowest + 1..])
            .then(|| first()..first() + self.shape().samples())
    }
}
