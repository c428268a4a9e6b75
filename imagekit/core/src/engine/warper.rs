//! The batched operations that find a turn, a scale or a shear.

use std::array::from_fn;

use bytemuck::{Pod, Zeroable};

use super::{Images, Spectra};
use crate::{Cuboid, Result, Size, Transform};

/// A filter of a few neighbours. Pixels that are not finite, or lie outside the image, are invalid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stencil {
    /// The mean of the valid pixels under binomial weights, or NaN unless those have over half of the weight.
    Binomial {
        /// From 0 to 2 along each axis, and 0 along one of a single pixel.
        radius: Size,
        /// Pixel `p` of the result lies at `p · step`.
        step: Size,
    },
    /// Each pixel less such a mean of radius 2 in its plane, or 0 where either is invalid.
    Detail,
    /// The length of the gradient in the plane, by central differences, or NaN where a neighbour is invalid.
    Edges,
}

impl Stencil {
    /// It changes nothing.
    pub const COPY: Self = Self::Binomial { radius: [0; 3], step: [1; 3] };

    /// The size of its result.
    pub fn size(self, of_input: Size) -> Size {
        match self {
            Self::Binomial { step, .. } => from_fn(|axis| of_input[axis].div_ceil(step[axis])),
            Self::Detail | Self::Edges => of_input,
        }
    }
}

/// One image of a batch under a transform: `out(p) = image(transform(p))`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Warp {
    /// The image's number in its batch.
    pub image: usize,
    /// From a position in the output to that in the image.
    pub transform: Transform,
}

/// The frequencies at which a plane's spectrum is sampled: each direction gives a column, and each radius a row.
#[derive(Clone, Debug, PartialEq)]
pub struct PolarGrid {
    /// Unit vectors, none of which points to the left.
    pub directions: Vec<[f32; 2]>,
    /// A frequency below half a cycle per pixel, and the weight of its row.
    pub radii: Vec<[f32; 2]>,
}

/// A box of the image `a`, cut into blocks, and where it lands in the image `b`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    /// The two images' numbers in their batches.
    pub images: [usize; 2],
    /// From a position in `a` to that in `b`.
    pub transform: Transform,
    /// What `b` is multiplied by.
    pub gain: f64,
    /// It lies in `a`.
    pub region: Cuboid,
    /// How many blocks there are along each axis: from 1 to the region's side.
    pub blocks: Size,
}

impl Placement {
    /// A block, by its number. They are counted along x first.
    pub fn block(&self, number: usize) -> Cuboid {
        let (Cuboid { origin, size }, [across, down, _]) = (self.region, self.blocks);
        let place = [number % across, number / across % down, number / across / down];
        Cuboid::from_fn(|axis| {
            let edge = |place: usize| origin[axis] + place * size[axis] / self.blocks[axis];
            edge(place[axis])..edge(place[axis] + 1)
        })
    }
}

/// Stacks of fewer slices than this have too few to lose the first and the last, so [`Warper::block_sums`] repeats those.
pub const THIN: usize = 8;

/// The sums of Lucas and Kanade's method over one block.
///
/// With `a` and `b` the two images as they are placed, `s = (a + b) / 2` and `r = b − a`; `m = ∇s` and `d = ∇r / 2`, along
/// the axes of `a`. Symmetric matrices are stored as xx, yy, zz, xy, xz, yz.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct BlockSums {
    /// How many pixels are valid in both.
    pub count: f64,
    /// `Σ s` and `Σ r`.
    pub sums: [f64; 2],
    /// `Σ s²` and `Σ r²`.
    pub squares: [f64; 2],
    /// `Σ s r`.
    pub product: f64,
    /// `Σ m`.
    pub gradient: [f64; 3],
    /// `Σ m s` and `Σ m r`.
    pub slopes: [[f64; 3]; 2],
    /// `Σ |m|² p`, with `p` counted from the block's first pixel.
    pub moment: [f64; 3],
    /// `Σ m mᵀ` and `Σ d dᵀ`.
    pub outer: [[f64; 6]; 2],
}

/// What a [`Correlator`](super::Correlator) does beside transforms. All results are `f32`.
pub trait Warper {
    /// Filters the picked images. [Detail](Stencil::Detail) is then read standardised, and the others as they are.
    fn stencil(&mut self, images: &Images<'_>, picks: &[usize], stencil: Stencil) -> Result<Images<'static>>;

    /// Resamples results of a stencil linearly, into images of `size` that are read as they are. Those are NaN where the
    /// nearest pixel is outside, or a pixel that is read is NaN.
    fn warp(&mut self, images: &Images<'_>, warps: &[Warp], size: Size) -> Result<Images<'static>>;

    /// `weight · ln(1 + power)` of the spectra of [windowed](super::Apodization::Windows) planes. The power is
    /// interpolated linearly.
    fn log_polar(&mut self, spectra: &Spectra, grid: &PolarGrid) -> Result<Images<'static>>;

    /// The sums over each block of each placement, in that order, for results of stencils that are both planes or both
    /// stacks.
    ///
    /// Either image is read as the cubic B-spline that has its pixels for coefficients. That blurs it alike at every
    /// position, and has an exact gradient. It is valid where all of its pixels are, but for [thin](THIN) stacks.
    fn block_sums(&mut self, images: [&Images<'_>; 2], placements: &[Placement]) -> Result<Vec<BlockSums>>;
}
