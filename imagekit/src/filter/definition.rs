//! What a filter computes.

use std::fmt;

use kernels::{Gaussian, Statistic};

use crate::pixel::PixelType;
use crate::{Error, Result, Xyz};

/// The largest radius of a [`Filter`], in voxels.
pub const MAX_RADIUS: f32 = kernels::MAX_RADIUS;

/// The largest sigma of a [Gaussian](Filter::gaussian), in voxels.
pub const MAX_SIGMA: f32 = kernels::MAX_SIGMA;

/// What is computed of the voxels around each voxel. Integer results round half up.
///
/// Except for the Gaussian, voxels beyond the image are left out, so fewer count near its edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// The least value. NaN is skipped.
    Minimum,
    /// The greatest value. NaN is skipped.
    Maximum,
    /// The mean. NaN spreads.
    Mean,
    /// The middle value, or the mean of the middle two. NaN sorts last, and counts.
    Median,
    /// The sample variance, as `f32` whatever the input's type. NaN spreads.
    Variance,
    /// A Gaussian blur, cut at 4σ, in which the image's edges repeat. NaN spreads.
    Gaussian,
}

/// Prints `minimum`, `Gaussian` and so on.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Minimum => "minimum",
            Self::Maximum => "maximum",
            Self::Mean => "mean",
            Self::Median => "median",
            Self::Variance => "variance",
            Self::Gaussian => "Gaussian",
        })
    }
}

/// Which voxels lie within a filter's radii.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Neighbourhood {
    /// Those in or on the ellipsoid, as in ImageJ. A radius of 1 takes a voxel and its 6 nearest.
    #[default]
    Ellipsoid,
    /// Those within the radius along each axis. A radius of 1 takes 3 × 3 × 3.
    Box,
}

/// A kind of filter and its size, for a [`Filterer`](super::Filterer).
///
/// Radii are in voxels, from 0 to [`MAX_RADIUS`]. They may be fractional and unequal, and 0 leaves
/// an axis out. A Gaussian has sigmas instead, from 0 to [`MAX_SIGMA`].
///
/// ```
/// use imagekit::Xyz;
/// use imagekit::filter::{Filter, Neighbourhood};
///
/// let three_by_three = Filter::median(Xyz::xy(1.0, 1.0)).neighbourhood(Neighbourhood::Box);
/// let blur = Filter::gaussian(Xyz::all(0.65)).in_micrometres(Xyz { x: 0.325, y: 0.325, z: 1.3 });
/// assert_eq!(blur.radii(), Xyz { x: 2.0, y: 2.0, z: 0.5 });
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Filter {
    kind: Kind,
    radii: [f32; 3],
    neighbourhood: Neighbourhood,
}

impl Filter {
    /// A filter of any kind, with these radii or sigmas.
    pub fn new(kind: Kind, radii: Xyz<f32>) -> Self {
        Self { kind, radii: radii.to_array(), neighbourhood: Neighbourhood::default() }
    }

    /// The [minimum](Kind::Minimum), or grey erosion.
    pub fn minimum(radii: Xyz<f32>) -> Self {
        Self::new(Kind::Minimum, radii)
    }

    /// The [maximum](Kind::Maximum), or grey dilation.
    pub fn maximum(radii: Xyz<f32>) -> Self {
        Self::new(Kind::Maximum, radii)
    }

    /// The [mean](Kind::Mean).
    pub fn mean(radii: Xyz<f32>) -> Self {
        Self::new(Kind::Mean, radii)
    }

    /// The [median](Kind::Median).
    pub fn median(radii: Xyz<f32>) -> Self {
        Self::new(Kind::Median, radii)
    }

    /// The [variance](Kind::Variance), whose result is `f32`.
    pub fn variance(radii: Xyz<f32>) -> Self {
        Self::new(Kind::Variance, radii)
    }

    /// A [Gaussian blur](Kind::Gaussian).
    pub fn gaussian(sigmas: Xyz<f32>) -> Self {
        Self::new(Kind::Gaussian, sigmas)
    }

    /// Chooses the neighbourhood. A Gaussian has none, and ignores this.
    pub fn neighbourhood(self, neighbourhood: Neighbourhood) -> Self {
        Self { neighbourhood, ..self }
    }

    /// Takes the radii as µm, and turns them into voxels that measure `voxel_size` µm.
    ///
    /// They are rounded to 0.001 voxel: files store voxel sizes inexactly, and a radius of 2.9999 has other
    /// neighbours than 3.
    pub fn in_micrometres(self, voxel_size: Xyz<f64>) -> Self {
        let voxel_size = voxel_size.to_array();
        let in_voxels = |axis: usize| (f64::from(self.radii[axis]) / voxel_size[axis] * 1e3).round() / 1e3;
        Self { radii: [0, 1, 2].map(|axis| in_voxels(axis) as f32), ..self }
    }

    /// What is computed.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The radii or sigmas, in voxels.
    pub fn radii(&self) -> Xyz<f32> {
        Xyz::from_array(self.radii)
    }

    pub(super) fn output_type(&self, input: PixelType) -> PixelType {
        if self.kind == Kind::Variance { PixelType::F32 } else { input }
    }

    /// The filter as the engines take it.
    pub(super) fn resolve(&self) -> Result<kernels::Filter> {
        let statistic = match self.kind {
            Kind::Minimum => Statistic::Minimum,
            Kind::Maximum => Statistic::Maximum,
            Kind::Mean => Statistic::Mean,
            Kind::Median => Statistic::Median,
            Kind::Variance => Statistic::Variance,
            Kind::Gaussian => {
                self.check("sigma", MAX_SIGMA)?;
                return Ok(kernels::Filter::Gaussian(Gaussian::new(self.radii)?));
            }
        };
        self.check("radius", MAX_RADIUS)?;
        let neighbourhood = match self.neighbourhood {
            Neighbourhood::Ellipsoid => kernels::Neighbourhood::ellipsoid(self.radii),
            Neighbourhood::Box => kernels::Neighbourhood::cuboid(self.radii),
        };
        Ok(kernels::Filter::Statistic(statistic, neighbourhood?))
    }

    fn check(&self, what: &'static str, most: f32) -> Result<()> {
        match ['x', 'y', 'z'].into_iter().zip(self.radii).find(|(_, value)| !(0.0..=most).contains(value)) {
            Some((axis, value)) => Err(Error::FilterSize { what, axis, value, most }),
            None => Ok(()),
        }
    }
}
