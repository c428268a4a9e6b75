//! What a 3D filter computes.

mod block;
mod gaussian;
mod neighbourhood;

pub use block::Block;
pub use gaussian::{Gaussian, MAX_SIGMA};
pub use neighbourhood::{MAX_PLANAR_RADIUS, MAX_RADIUS, Neighbourhood, Run};

/// A filter. Its result for a voxel depends on the values within its reach alone, to the last bit, so a
/// stack may be filtered in [`Block`]s.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Filter {
    /// A statistic of the `n` voxels of the neighbourhood that lie in the image.
    Statistic(Statistic, Neighbourhood),
    /// A convolution in which the image's edges repeat. NaN spreads, and integers round half up, once.
    Gaussian(Gaussian),
}

/// What is computed of a neighbourhood. Integer results round half up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Statistic {
    /// The least value that is not NaN, or NaN if there is none.
    Minimum,
    /// The greatest value that is not NaN, or NaN if there is none.
    Maximum,
    /// The sum over `n`, which is exact for integers. NaN spreads.
    Mean,
    /// The middle value, or at even `n` half the sum of the middle two. NaN sorts last, and counts.
    Median,
    /// The sample variance, over `n - 1`, as `f32`; 0 at `n = 1`. NaN spreads.
    Variance,
}

impl Filter {
    /// How many voxels the filter reads on either side, along x, y and z.
    pub fn reach(&self) -> crate::Size {
        match self {
            Self::Statistic(_, neighbourhood) => neighbourhood.reach(),
            Self::Gaussian(gaussian) => gaussian.reach(),
        }
    }
}
