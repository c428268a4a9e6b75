use serde::{Deserialize, Serialize};

use super::Resampling;
use crate::{Cuboid, Field, Size, Xyz};

/// A [`Resampling`] with a displacement field: `out(p) = image(transform(p) + field(p))`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Deformation {
    /// The transform, the interpolation and the fill.
    pub how: Resampling,
    /// What is added to each position in the image.
    pub field: Option<Field>,
    /// The image's odd rows are read this much further along x, which undoes the offset of a scan in both directions.
    pub line_offset: f64,
}

impl From<Resampling> for Deformation {
    fn from(how: Resampling) -> Self {
        Self { how, field: None, line_offset: 0.0 }
    }
}

impl Deformation {
    /// The resampling, if that is all.
    pub fn as_affine(&self) -> Option<&Resampling> {
        (self.field.is_none() && self.line_offset == 0.0).then_some(&self.how)
    }

    /// As [`Resampling::needed`]. The box starts at an even row if rows differ.
    pub fn needed(&self, size: Size, out: Cuboid) -> Cuboid {
        if let Some(how) = self.as_affine() {
            return how.needed(size, out);
        }
        /// A cubic's taps, and one more pixel for rounding.
        const REACH: f64 = 3.0;
        let range = self.field.as_ref().map_or([Xyz::ZERO; 2], Field::range);
        Cuboid::from_fn(|axis| {
            let corners = (0..8).map(|n: usize| {
                self.how.locate(std::array::from_fn(|at| out.origin[at] + (n >> at & 1) * (out.size[at] - 1)))
                    [axis]
            });
            let reach = REACH + if axis == 0 { self.line_offset.abs() } else { 0.0 };
            let least = corners.clone().fold(f64::INFINITY, f64::min) + range[0][axis] - reach;
            let most = corners.fold(f64::NEG_INFINITY, f64::max) + range[1][axis] + reach;
            let [first, last] = [least, most].map(|end| (end as usize).min(size[axis] - 1));
            first - if axis == 1 { first % 2 } else { 0 }..last + 1
        })
    }

    /// As [`Resampling::between`], for a box of the image that is [needed](Self::needed).
    #[must_use]
    pub fn between(&self, image: Cuboid, out: Cuboid) -> Self {
        let field = self.field.as_ref().map(|field| field.moved(-Xyz::of(out.origin)));
        Self { how: self.how.between(image, out), field, line_offset: self.line_offset }
    }
}
