//! Vectors, boxes, regions and transforms.

mod cuboid;
mod field;
mod region;
mod shape;
mod transform;
mod vector;

use std::ops::Range;

pub use cuboid::Cuboid;
pub use field::Field;
pub use region::Region;
pub use shape::{PlaneIndex, Shape};
pub use transform::Transform;
pub use vector::{Shift, Xy, Xyz};

/// Pixels along `[x, y, z]`: width, height and depth.
pub type Size = [usize; 3];

/// The most pixels that an engine works on at once, since kernels count them in 31 bits.
pub const MAX_PIXELS: usize = (1 << 31) - 1;

/// The number of pixels, or `usize::MAX` if that overflows.
#[inline]
pub fn volume(size: Size) -> usize {
    size.into_iter().fold(1, usize::saturating_mul)
}

/// Cuts a range into consecutive ones of `len`, but for the last.
pub fn chunks(range: Range<usize>, len: usize) -> impl ExactSizeIterator<Item = Range<usize>> + Clone {
    range.clone().step_by(len).map(move |start| start..range.end.min(start.saturating_add(len)))
}
