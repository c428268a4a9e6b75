//! What a filter computes.

use std::fmt;
use std::ops::Range;

use crate::{Error, Metadata, Result, SampleType, Sink, Size, Source, Xyz};

/// The largest radius of a [`Filter`], in voxels.
pub const MAX_RADIUS: f32 = 32.0;

/// The largest sigma of a [Gaussian](Filter::gaussian), in voxels.
pub const MAX_SIGMA: f32 = 64.0;

/// What is computed of the voxels around each voxel. Integer results round half up.
///
/// Except for the Gaussian, voxels beyond the image are left out, so fewer count near its edges.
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
pub enum Neighbourhood {
    /// Those in or on the ellipsoid, as in ImageJ. A radius of 1 takes a voxel and its 6 nearest.
    #[default]
    Ellipsoid,
    /// Those within the radius along each axis. A radius of 1 takes 3 × 3 × 3.
    Box,
}

/// A kind of filter and its size, for a `Filterer`.
///
/// Radii are in voxels, from 0 to [`MAX_RADIUS`]. They may be fractional and unequal, and 0 leaves
/// an axis out. A Gaussian has sigmas instead, from 0 to [`MAX_SIGMA`].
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
    neighbourhood: Neighbourhood,
}

impl Filter {
    /// A filter of any kind, with these radii or sigmas.
    pub fn new(kind: Kind, radii: Xyz<f32>) -> Self {
        Self { kind, radii, neighbourhood: Neighbourhood::default() }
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
        let in_voxels = |radius: f32, size: f64| ((f64::from(radius) / size * 1e3).round() / 1e3) as f32;
        Self { radii: self.radii.zip_with(voxel_size, in_voxels), ..self }
    }

    /// What is computed.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The radii or sigmas, in voxels.
    pub fn radii(&self) -> Xyz<f32> {
        self.radii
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
            match self.kind {
                Kind::Gaussian => (4.0 * f64::from(self.radii[axis]) + 0.5) as usize,
                _ => (0..=self.radii[axis].ceil() as usize).rfind(is_read).unwrap_or(0),
            }
        })
    }

    /// The result's type: the input's, but `f32` for a variance.
    pub fn output_type(&self, input: SampleType) -> SampleType {
        if self.kind == Kind::Variance { SampleType::F32 } else { input }
    }

    /// What the result is, to create its sink with: the input's own metadata, except that a variance is `f32` and has no
    /// calibration of values and no display ranges.
    ///
    /// # Errors
    /// As [`check`](Self::check) and [`Metadata::check_values`], so that no file is created for a filter that cannot run.
    pub fn output_metadata(&self, input: &dyn Source) -> Result<Metadata> {
        let mut metadata =
            Metadata { sample_type: self.output_type(input.sample_type()), ..input.metadata() };
        metadata.check_values()?;
        if self.kind == Kind::Variance {
            metadata.calibration.values = None;
            metadata.forget_ranges();
        }
        self.check().map(|()| metadata)
    }

    /// Checks the radii or sigmas.
    ///
    /// # Errors
    /// If one is out of range.
    pub fn check(&self) -> Result<()> {
        let (what, most) =
            if self.kind == Kind::Gaussian { ("sigma", MAX_SIGMA) } else { ("radius", MAX_RADIUS) };
        let wrong = "xyz".chars().zip(self.radii.iter()).find(|(_, value)| !(0.0..=most).contains(value));
        wrong.map_or(Ok(()), |(axis, value)| Err(Error::FilterSize { what, axis, value, most }))
    }
}

/// A volume, and the whole rows of it that are filtered. Its other voxels are the halo; past them the image ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// The volume's size.
    pub size: Size,
    /// The rows of each plane that are filtered.
    pub rows: Range<usize>,
    /// The planes that are filtered.
    pub planes: Range<usize>,
}

impl Block {
    /// The size of the result.
    pub fn output_size(&self) -> Size {
        [self.size[0], self.rows.len(), self.planes.len()]
    }
}

/// A filter for one type of sample on one backend, with its tables and scratch memory.
pub trait BlockFilter: Send + Sync {
    /// The most memory that a block takes besides its input and its output.
    fn scratch_bytes(&self, block: &Block) -> usize;

    /// Filters a block between two images that the backend [holds](super::Backend::holds).
    ///
    /// # Errors
    /// As the methods of [`Backend`](super::Backend).
    fn run(&mut self, block: &Block, input: &dyn Source, output: &mut dyn Sink) -> Result<()>;

    /// Lets whoever takes the last result wait for that alone, and not for later blocks.
    ///
    /// # Errors
    /// As [`run`](Self::run).
    fn hand_over(&self) -> Result<()> {
        Ok(())
    }
}
