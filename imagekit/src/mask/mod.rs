//! Pixels that show nothing of the specimen: those that the user rules out, those that are not numbers, [`Padding`], and
//! [`overlays`]. Whatever their origin, they travel as NaN, and are [faded](fade()) out before a transform.

mod fade;
mod fill;
mod overlay;
mod padding;
mod rim;

use std::fmt;
use std::sync::Arc;

use bytemuck::cast_slice;
use imagekit_core::ndarray::{ArrayView3, AsArray};
use imagekit_core::{Size, with_sample_type};
use serde::{Deserialize, Serialize};

pub(crate) use self::fade::fade;
pub(crate) use self::fill::fill;
pub(crate) use self::overlay::overlays;
pub(crate) use self::padding::{Padding, RUN, blank_padding};
use crate::{Buffer, Crop, Cuboid, Error, Extent, Rank, Region, Result, Sample, Source};

/// Tells which pixels of an image are valid. One plane serves for every slice of a stack.
///
/// ```
/// use imagekit::Mask;
/// use imagekit::ndarray::Array2;
/// use imagekit::register::Options;
///
/// let above_the_caption = Array2::from_shape_fn((512, 512), |(y, _)| y < 480);
/// let options = Options::new().mask(Mask::new(&above_the_caption));
/// ```
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mask {
    valid: Arc<Vec<bool>>,
    size: Size,
}

impl Mask {
    /// From an array of `[y, x]` or `[z, y, x]` that is `true` where pixels are valid.
    pub fn new<'a, D: Rank>(valid: impl AsArray<'a, bool, D>) -> Self {
        let valid = valid.into();
        let side = |axis: usize| valid.shape().iter().rev().nth(axis).copied().unwrap_or(1);
        Self { size: [0, 1, 2].map(side), valid: Arc::new(valid.iter().copied().collect()) }
    }

    /// From the first channel and time point of an image, whose pixels are valid unless they are 0 or NaN.
    ///
    /// # Errors
    /// If it cannot be read, or has no valid pixel.
    pub fn read(image: &dyn Source) -> Result<Self> {
        let size = image.size();
        if image.shape().samples() == 0 {
            return Err(Error::EmptyImage { size });
        }
        let (zero, first) = (
            image.metadata().stored_zero(),
            Buffer::of(&Crop(image, Region::of(0, 0, Cuboid::whole(size))))?,
        );
        let valid: Vec<_> = with_sample_type!(first.sample_type, P => {
            cast_slice::<_, P>(&first.bytes).iter().map(|pixel| (pixel.convert::<f64>().0 - zero).abs() > 0.0).collect()
        });
        if !valid.contains(&true) {
            let needed = "1 or more (black pixels are invalid)";
            return Err(Error::InvalidValue {
                what: "the number of a mask's valid pixels",
                value: 0.0,
                needed,
            });
        }
        Ok(Self { valid: Arc::new(valid), size })
    }

    /// Tells before long work whether it suits images of a size.
    ///
    /// # Errors
    /// If it has another width or height, or a depth that is neither 1 nor theirs.
    pub fn check_fits(&self, size: impl Into<Extent>) -> Result<()> {
        let Extent { width, height, depth } = size.into();
        Error::check_size("the mask", self.size, [width, height, if self.size[2] == 1 { 1 } else { depth }])
    }

    pub(crate) fn view(&self) -> ArrayView3<'_, bool> {
        let [width, height, depth] = self.size;
        ArrayView3::from_shape((depth, height, width), &self.valid).expect("as many as its size has")
    }

    /// A row of an image that it suits.
    pub(crate) fn row(&self, y: usize, z: usize) -> &[bool] {
        let [width, height, depth] = self.size;
        &self.valid[(z.min(depth - 1) * height + y) * width..][..width]
    }
}

impl fmt::Debug for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mask").field("size", &self.size).finish_non_exhaustive()
    }
}
