//! What a filter computes.

use std::fmt;

use super::Chain;
use crate::{Error, Metadata, Result, Sample, SampleType, Size, Source, Xyz, with_sample_type};

/// The largest radius of a [`Filter`], in voxels.
pub const MAX_RADIUS: f32 = 32.0;

/// The largest radius along x and y of a minimum, a maximum and the filters made of them, if that along z is below 1.
pub const MAX_PLANAR_RADIUS: f32 = 128.0;

/// The ratio of sigmas at which a difference of Gaussians resembles the Laplacian of one (Marr and Hildreth, 1980).
const SIGMA_RATIO: f32 = 1.6;

/// The largest sigma of a [Gaussian](Filter::gaussian), in voxels.
pub const MAX_SIGMA: f32 = 64.0;

/// What is computed of the voxels around each voxel. Integer results round half up.
///
/// Except for the Gaussians, voxels beyond the image are left out, so fewer count near its edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    /// The maximum of the minimum, which removes what is bright and too small to hold the neighbourhood.
    Opening,
    /// The minimum of the maximum, which fills what is dark and too small to hold the neighbourhood.
    Closing,
    /// The image less its opening: the white top-hat, which subtracts the background. It is never negative, and stops
    /// at the greatest value of a signed type. NaN stays where it is.
    TopHat,
    /// One Gaussian blur less another, neither of them rounded to an integer: a band-pass. The result is `f32`, or
    /// `f64` for `f64` and for integers of 32 and 64 bits.
    DifferenceOfGaussians,
}

impl Kind {
    /// Whether its size is given by sigmas, and not by radii.
    pub fn has_sigmas(self) -> bool {
        matches!(self, Self::Gaussian | Self::DifferenceOfGaussians)
    }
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
            Self::Opening => "opening",
            Self::Closing => "closing",
            Self::TopHat => "top-hat",
            Self::DifferenceOfGaussians => "difference of Gaussians",
        })
    }
}

/// Which voxels lie within a filter's radii.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Neighbourhood {
    /// Those in or on the ellipsoid, as in ImageJ. A radius of 1 takes a voxel and its 6 nearest.
    #[default]
    Ellipsoid,
    /// Those within the radius along each axis. A radius of 1 takes 3 × 3 × 3.
    Box,
}

/// A kind of filter and its size, for a `Filterer`.
///
/// Radii are in voxels, from 0 to [`MAX_RADIUS`] or [`MAX_PLANAR_RADIUS`]. They may be fractional and unequal, and 0
/// leaves an axis out. A Gaussian has sigmas instead, from 0 to [`MAX_SIGMA`].
///
/// ```
/// use imagekit_core::Xyz;
/// use imagekit_core::engine::{Filter, Neighbourhood};
///
/// let three_by_three = Filter::median(Xyz::xy(1.0, 1.0)).neighbourhood(Neighbourhood::Box);
/// let blur = Filter::gaussian(Xyz::all(0.65)).in_micrometres(Xyz { x: 0.325, y: 0.325, z: 1.3 });
/// assert_eq!(blur.radii(), Xyz { x: 2.0, y: 2.0, z: 0.5 });
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Filter {
    kind: Kind,
    radii: Xyz<f32>,
    /// They are 0 but in a difference of Gaussians.
    second_sigmas: Xyz<f32>,
    neighbourhood: Neighbourhood,
}

impl Filter {
    /// A filter of any kind, with these radii or sigmas. A difference of Gaussians gets second sigmas 1.6 times as large.
    pub fn new(kind: Kind, radii: Xyz<f32>) -> Self {
        let second_sigmas =
            radii.map(|sigma| if kind == Kind::DifferenceOfGaussians { SIGMA_RATIO * sigma } else { 0.0 });
        Self { kind, radii, second_sigmas, neighbourhood: Neighbourhood::default() }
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

    /// The [opening](Kind::Opening).
    pub fn opening(radii: Xyz<f32>) -> Self {
        Self::new(Kind::Opening, radii)
    }

    /// The [closing](Kind::Closing).
    pub fn closing(radii: Xyz<f32>) -> Self {
        Self::new(Kind::Closing, radii)
    }

    /// The [top-hat](Kind::TopHat), which subtracts the background from objects narrower than the neighbourhood.
    pub fn top_hat(radii: Xyz<f32>) -> Self {
        Self::new(Kind::TopHat, radii)
    }

    /// The [difference of Gaussians](Kind::DifferenceOfGaussians): the blur by `sigmas` less that by `second_sigmas`.
    /// Bright spots come out positive if the second are the larger.
    pub fn difference_of_gaussians(sigmas: Xyz<f32>, second_sigmas: Xyz<f32>) -> Self {
        Self { second_sigmas, ..Self::new(Kind::DifferenceOfGaussians, sigmas) }
    }

    /// This filter, and then another on its result.
    pub fn then(self, next: impl Into<Chain>) -> Chain {
        Chain::from(self).then(next)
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
        let in_voxels = |radius: f32, size: f64| ((f64::from(radius) / size * 1e3).round() / 1e3) as f32;
        let [radii, second_sigmas] =
            [self.radii, self.second_sigmas].map(|sizes| sizes.zip_with(voxel_size, in_voxels));
        Self { radii, second_sigmas, ..self }
    }

    /// Leaves z out, so that each plane is filtered alone.
    pub fn in_planes(mut self) -> Self {
        (self.radii.z, self.second_sigmas.z) = (0.0, 0.0);
        self
    }

    /// What is computed.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The radii or sigmas, in voxels.
    pub fn radii(&self) -> Xyz<f32> {
        self.radii
    }

    /// The sigmas of the blur that a difference of Gaussians subtracts, in voxels; 0 for other kinds.
    pub fn second_sigmas(&self) -> Xyz<f32> {
        self.second_sigmas
    }

    /// The neighbourhood that was chosen.
    pub fn footprint(&self) -> Neighbourhood {
        self.neighbourhood
    }

    /// Whether the neighbourhood has the offset `[x, y, z]`.
    pub fn contains(&self, offset: Size) -> bool {
        let along = offset.into_iter().zip(self.radii.iter());
        // As in ImageJ's `Filters3D`, the square is rounded to f32, which decides offsets that lie on the surface.
        let weight = |radius: f32| if radius < 1.0 { 2.0 } else { 1.0 / f64::from(radius * radius) };
        match self.neighbourhood {
            Neighbourhood::Ellipsoid => {
                along.map(|(at, radius)| (at * at) as f64 * weight(radius)).sum::<f64>() <= 1.0
            }
            Neighbourhood::Box => { along }.all(|(at, radius)| at as f32 <= radius),
        }
    }

    /// The greatest offset that is read along x, y and z. A Gaussian ends at 4σ, rounded, as SciPy's does.
    pub fn reach(&self) -> Size {
        std::array::from_fn(|axis| {
            let is_read =
                |&at: &usize| self.contains(std::array::from_fn(|other| if other == axis { at } else { 0 }));
            let once = || (0..=self.radii[axis].ceil() as usize).rfind(is_read).unwrap_or(0);
            match self.kind {
                Kind::Gaussian | Kind::DifferenceOfGaussians => {
                    (4.0 * f64::from(self.radii[axis].max(self.second_sigmas[axis])) + 0.5) as usize
                }
                Kind::Opening | Kind::Closing | Kind::TopHat => 2 * once(),
                Kind::Minimum | Kind::Maximum | Kind::Mean | Kind::Median | Kind::Variance => once(),
            }
        })
    }

    /// The result's type: the input's, but a float for a [variance](Kind::Variance) and a
    /// [difference of Gaussians](Kind::DifferenceOfGaussians).
    pub fn output_type(&self, input: SampleType) -> SampleType {
        match self.kind {
            Kind::Variance => SampleType::F32,
            Kind::DifferenceOfGaussians => with_sample_type!(input, P => <P as Sample>::Real::SAMPLE_TYPE),
            _ => input,
        }
    }

    /// What the result is, to create its sink with. See [`Chain::output_metadata`].
    ///
    /// # Errors
    /// As that.
    pub fn output_metadata(&self, input: &dyn Source) -> Result<Metadata> {
        Chain::from(*self).output_metadata(input)
    }

    /// Checks the radii or sigmas.
    ///
    /// # Errors
    /// If one is out of range.
    pub fn check(&self) -> Result<()> {
        let (what, most, in_plane) = match self.kind {
            Kind::Gaussian | Kind::DifferenceOfGaussians => ("sigma", MAX_SIGMA, None),
            Kind::Mean | Kind::Median | Kind::Variance => ("radius", MAX_RADIUS, None),
            _ if self.radii.z < 1.0 => ("radius", MAX_PLANAR_RADIUS, None),
            _ => ("radius", MAX_RADIUS, Some(MAX_PLANAR_RADIUS)),
        };
        for (what, sizes) in [(what, self.radii), ("sigma2", self.second_sigmas)] {
            let wrong = "xyz".chars().zip(sizes.iter()).find(|(_, value)| !(0.0..=most).contains(value));
            if let Some((axis, value)) = wrong {
                let in_plane = in_plane.filter(|_| axis != 'z');
                return Err(Error::FilterSize { what, axis, value, most, in_plane });
            }
        }
        Ok(())
    }
}
