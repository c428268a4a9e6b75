use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Region, Size};
use crate::{Error, Result, SampleType};

/// The length of each axis of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shape {
    /// Time points.
    pub t: usize,
    /// Slices.
    pub z: usize,
    /// Channels. The samples of a colour image count as channels.
    pub c: usize,
    /// Rows.
    pub y: usize,
    /// Columns.
    pub x: usize,
}

/// The position of a plane in an image, counted from 0. The default is the first plane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PlaneIndex {
    /// The time point.
    pub t: usize,
    /// The slice.
    pub z: usize,
    /// The channel.
    pub c: usize,
}

impl Shape {
    /// One sample.
    pub const ONE: Self = Self::from_array([1; 5]);

    /// One time point and channel of this size.
    pub const fn of([x, y, z]: Size) -> Self {
        Self { t: 1, z, c: 1, y, x }
    }

    /// The shape of an array, `[t, z, c, y, x]`.
    pub const fn from_array([t, z, c, y, x]: [usize; 5]) -> Self {
        Self { t, z, c, y, x }
    }

    /// `[t, z, c, y, x]`.
    pub const fn to_array(self) -> [usize; 5] {
        [self.t, self.z, self.c, self.y, self.x]
    }

    /// `[x, y, z]`.
    pub const fn size(self) -> Size {
        [self.x, self.y, self.z]
    }

    /// The number of samples, or `usize::MAX` if that overflows.
    pub fn samples(self) -> usize {
        self.to_array().into_iter().fold(1, usize::saturating_mul)
    }

    /// The size of the samples, likewise.
    pub fn bytes(self, sample_type: SampleType) -> usize {
        self.samples().saturating_mul(sample_type.bytes())
    }

    /// All of the image.
    pub fn whole(self) -> Region {
        self.frames(0..self.t)
    }

    /// All of some time points.
    pub fn frames(self, t: Range<usize>) -> Region {
        Region { t, z: 0..self.z, c: 0..self.c, y: 0..self.y, x: 0..self.x }
    }

    /// The image in regions of the shape `tile`, but for its edges. x changes fastest, then y, z, c and t.
    pub fn tiled(self, tile: Self) -> impl ExactSizeIterator<Item = Region> + Clone {
        let (whole, tile) = (self.to_array(), tile.to_array());
        let counts: [usize; 5] = std::array::from_fn(|axis| whole[axis].div_ceil(tile[axis]));
        (0..counts.iter().product()).map(move |mut number: usize| {
            let mut first = [0; 5];
            for axis in [4, 3, 1, 2, 0] {
                (first[axis], number) = (number % counts[axis] * tile[axis], number / counts[axis]);
            }
            Region::from_fn(|axis| first[axis]..whole[axis].min(first[axis] + tile[axis]))
        })
    }

    /// The number of planes, t × z × c.
    pub fn plane_count(self) -> usize {
        self.t.saturating_mul(self.z).saturating_mul(self.c)
    }

    /// Every plane, with c changing fastest and t slowest.
    pub fn planes(self) -> impl ExactSizeIterator<Item = PlaneIndex> {
        (0..self.plane_count()).map(move |n| PlaneIndex {
            t: n / self.c / self.z,
            z: n / self.c % self.z,
            c: n % self.c,
        })
    }

    /// The position of `plane` in [`planes`](Self::planes).
    pub fn position(self, plane: PlaneIndex) -> usize {
        (plane.t * self.z + plane.z) * self.c + plane.c
    }

    /// Whether a region lies in the image.
    pub fn contains(self, region: &Region) -> bool {
        (0..5).all(|axis| region.along(axis).end <= self.to_array()[axis])
    }

    /// Checks what a [`Source`](crate::Source) or a [`Sink`](crate::Sink) of this shape and type is asked for.
    ///
    /// # Errors
    /// If the region is empty or reaches outside, or `samples` are not its size or not aligned.
    pub fn check_holds(self, region: &Region, sample_type: SampleType, samples: &[u8]) -> Result<()> {
        let is_packed = samples.len() == region.shape().bytes(sample_type)
            && samples.as_ptr().addr().is_multiple_of(sample_type.bytes());
        if self.contains(region) && is_packed && !samples.is_empty() {
            return Ok(());
        }
        Err(Error::WrongRegion {
            region: Box::new(region.clone()),
            shape: self,
            sample_type,
            bytes: samples.len(),
        })
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "t={} z={} c={} y={} x={}", self.t, self.z, self.c, self.y, self.x)
    }
}

impl fmt::Display for PlaneIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "t={} z={} c={}", self.t, self.z, self.c)
    }
}
