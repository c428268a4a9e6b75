//! Moving an image's content by any affine transform, and a displacement field.

mod deformer;
mod resampled;

use imagekit_core::engine::Resampling;
use imagekit_core::ndarray::{Array, AsArray};
use imagekit_core::{MAX_PIXELS, Size, volume};

pub use self::deformer::Deformer;
pub use self::resampled::Resampled;
use crate::{Engine, Error, Image, Interpolation, Output, Rank, Result, Sample, Transform};

/// A [`Resampler`] that is made of a [`Shift`](crate::Shift).
pub type Translation = Resampler;

/// A movement of an image's content, by a shift or any [`Transform`], with how it is resampled.
///
/// ```
/// use imagekit::ndarray::array;
/// use imagekit::{Engine, Shift, Translation};
///
/// let moving = array![[0_u8, 10, 20, 30]];
/// let aligned = Translation::undoing(Shift::xy(1.0, 0.0)).apply(&Engine::cpu(), &moving)?;
/// assert_eq!(aligned, array![[10, 20, 30, 0]]);
/// # Ok::<(), imagekit::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Resampler(Resampling);

impl Resampler {
    /// Moves the content by `movement`, with cubic interpolation and zeros where there is no pixel.
    pub fn by(movement: impl Into<Transform>) -> Self {
        Self::undoing(movement.into().inverse())
    }

    /// Moves the content back by `movement`, which lays a registered image on its reference.
    pub fn undoing(movement: impl Into<Transform>) -> Self {
        Self(Resampling { transform: movement.into(), interpolation: Interpolation::default(), fill: 0.0 })
    }

    /// Chooses the interpolation. Each leaves values as they are when a shift is whole.
    pub fn interpolation(self, interpolation: Interpolation) -> Self {
        Self(Resampling { interpolation, ..self.0 })
    }

    /// Chooses the value of pixels that come from outside the image.
    pub fn fill(self, fill: f64) -> Self {
        Self(Resampling { fill, ..self.0 })
    }

    /// Moves an array, or a view with any strides, indexed `[y, x]` or `[z, y, x]`, into a new array of its size.
    ///
    /// # Errors
    /// As [`apply_into`](Self::apply_into).
    pub fn apply<'a, P: Sample, D: Rank>(
        &self,
        engine: &Engine,
        image: impl AsArray<'a, P, D>,
    ) -> Result<Array<P, D>> {
        Deformer::from(*self).apply(engine, image)
    }

    /// Writes the moved image to `out`, which may have any size. Either may be on the host or on a device. Integers are
    /// rounded and clamped.
    ///
    /// # Errors
    /// If the movement is not finite, an image is empty or too large, or the GPU fails or has no room.
    pub fn apply_into<'a, 'b, P: Sample>(
        &self,
        engine: &Engine,
        image: impl Into<Image<'a, P>>,
        out: impl Into<Output<'b, P>>,
    ) -> Result<()> {
        Deformer::from(*self).apply_into(engine, image, out)
    }

    fn checked(&self, sizes: [Size; 2]) -> Result<Resampling> {
        if let Some(&value) = self.0.transform.rows().as_flattened().iter().find(|entry| !entry.is_finite()) {
            return Err(Error::InvalidValue { what: "a shift or a transform", value, needed: "finite" });
        }
        match sizes.into_iter().find(|&size| !(1..=MAX_PIXELS).contains(&volume(size))) {
            Some(size) if volume(size) == 0 => Err(Error::EmptyImage { size }),
            Some(size) => Err(Error::TooLarge { size }),
            None => Ok(self.0),
        }
    }
}
