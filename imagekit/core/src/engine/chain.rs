use std::fmt;

use super::{Filter, Kind};
use crate::{Metadata, Result, SampleType, Size, Source};

/// One or more filters, each applied to the result of the one before, for a `Filterer`.
///
/// The image is read and written once, and what lies between two filters stays in the engine's memory. The values are
/// those of the filters applied one by one, to the last bit: so integers are rounded after each.
///
/// ```
/// use imagekit_core::Xyz;
/// use imagekit_core::engine::Filter;
///
/// let chain = Filter::median(Xyz::all(1.0)).then(Filter::top_hat(Xyz::xy(20.0, 20.0)));
/// assert_eq!(chain.reach(), [41, 41, 1]);
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Chain(Vec<Filter>);

impl From<Filter> for Chain {
    fn from(filter: Filter) -> Self {
        Self(vec![filter])
    }
}

impl Chain {
    /// These filters in their order, or `None` if there is none.
    pub fn of(filters: impl IntoIterator<Item = Filter>) -> Option<Self> {
        Some(Self(Vec::from_iter(filters))).filter(|chain| !chain.0.is_empty())
    }

    /// Adds a filter, or another chain, at the end.
    pub fn then(mut self, next: impl Into<Self>) -> Self {
        self.0.extend(next.into().0);
        self
    }

    /// Leaves z out of every filter, so that each plane is filtered alone.
    pub fn in_planes(self) -> Self {
        Self(self.0.into_iter().map(Filter::in_planes).collect())
    }

    /// The filters, in their order.
    pub fn filters(&self) -> &[Filter] {
        &self.0
    }

    /// The greatest offset along x, y and z at which a voxel affects the result.
    pub fn reach(&self) -> Size {
        std::array::from_fn(|axis| self.0.iter().map(|filter| filter.reach()[axis]).sum())
    }

    /// The result's type. See [`Filter::output_type`].
    pub fn output_type(&self, input: SampleType) -> SampleType {
        self.0.iter().fold(input, |input, filter| filter.output_type(input))
    }

    /// What the result is, to create its sink with: the input's own metadata, with the result's type.
    ///
    /// A variance has no calibration of values. A top-hat and a difference of Gaussians keep its slope, since the offset
    /// cancels. None of the three has display ranges.
    ///
    /// # Errors
    /// As [`check`](Self::check) and [`Metadata::check_values`], so that no file is created for a filter that cannot run.
    pub fn output_metadata(&self, input: &dyn Source) -> Result<Metadata> {
        let mut metadata =
            Metadata { sample_type: self.output_type(input.sample_type()), ..input.metadata() };
        metadata.check_values()?;
        for filter in &self.0 {
            let scale = &mut metadata.calibration.values;
            match filter.kind() {
                Kind::Variance => *scale = None,
                Kind::TopHat | Kind::DifferenceOfGaussians => {
                    // That is ImageJ's word for no unit.
                    scale.take_if(|scale| scale.slope == 1.0 && scale.unit == "Gray Value");
                    scale.iter_mut().for_each(|scale| scale.offset = 0.0);
                }
                _ => continue,
            }
            metadata.forget_ranges();
        }
        self.check().map(|()| metadata)
    }

    /// Checks every filter's radii or sigmas.
    ///
    /// # Errors
    /// If one is out of range.
    pub fn check(&self) -> Result<()> {
        self.0.iter().try_for_each(Filter::check)
    }
}

/// Prints `top-hat of the median`, for example.
impl fmt::Display for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&Vec::from_iter(self.0.iter().rev().map(|filter| filter.kind().to_string())).join(" of the "))
    }
}
