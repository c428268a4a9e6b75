use ndarray::Array3;

use super::Blend;
use crate::{Interpolation, Mask};

/// Settings for a [`Mosaic`](super::Mosaic).
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct FuseOptions {
    pub(super) blend: Blend,
    pub(super) interpolation: Option<Interpolation>,
    pub(super) flat: Option<Array3<f32>>,
    pub(super) dark: Option<Array3<f32>>,
    pub(super) mask: Option<Mask>,
    pub(super) fill: Option<f64>,
}

impl FuseOptions {
    /// Feathered, at whole pixels, with no flat-field correction.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses what overlaps show.
    pub fn blend(self, blend: Blend) -> Self {
        Self { blend, ..self }
    }

    /// Chooses how tiles are resampled. Any but [`Interpolation::Nearest`] keeps the fractions of their
    /// positions. Unless it is chosen that is `Nearest`, or [`Cubic`](Interpolation::Cubic) in a mosaic of several rounds.
    pub fn interpolation(self, interpolation: Interpolation) -> Self {
        Self { interpolation: Some(interpolation), ..self }
    }

    /// Leaves pixels of every tile out.
    pub fn mask(self, mask: Mask) -> Self {
        Self { mask: Some(mask), ..self }
    }

    /// Chooses the value where no tile is valid, in the tiles' calibration of values if they have one. Unless it is chosen
    /// that is 0, or NaN under masked or NaN pixels of floats. Padding that is not zero shows where there is nothing better.
    pub fn fill(self, value: f64) -> Self {
        Self { fill: Some(value), ..self }
    }

    /// Corrects shading by an image of an even sample, as `[c, y, x]`: a pixel becomes
    /// `(pixel − dark) × mean(flat − dark) / (flat − dark)`. One channel serves for all. Where the flat image
    /// is no brighter than the dark one, the factor is 1.
    ///
    /// A profile whose mean, median or maximum is 1, as shading tools give, has had the dark image taken off already: a
    /// pixel then becomes `(pixel − dark) × mean(flat) / flat`.
    pub fn flat(self, flat: Array3<f32>) -> Self {
        Self { flat: Some(flat), ..self }
    }

    /// Subtracts an image taken without light, as `[c, y, x]`. One channel serves for all. Like a flat image, it counts
    /// from the tiles' [stored zero](crate::Metadata::stored_zero).
    pub fn dark(self, dark: Array3<f32>) -> Self {
        Self { dark: Some(dark), ..self }
    }
}
