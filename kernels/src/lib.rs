#![doc = include_str!("../README.md")]

mod aliasing;
mod atlas;
mod block_sums;
mod deform;
mod element;
mod filter;
mod filter_spec;
mod fold;
mod fused;
mod hot_pixels;
mod images;
mod kernels;
mod launches;
mod levels;
mod mirror;
mod overlap;
mod peaks;
mod preload;
mod resample;
mod rings;
mod signs;
mod size;
mod spectra;
mod translate;
mod vectors;
mod voxelwise;
mod warp;
mod weights;
mod window;

pub use atlas::{Extent4d, IMAGE4D_HEADER, Image4dSurface, Image4dTexture};
pub use cuda_driver;
pub use element::{Pixel, Real};
pub use filter::{FilterPlan, Voxel};
pub use filter_spec::{
    Block, Filter, Gaussian, MAX_PLANAR_RADIUS, MAX_RADIUS, MAX_SIGMA, Neighbourhood, Statistic,
};
pub use images::Images;
pub use kernels::Kernels;
pub use size::{MAX_PIXELS, Size};
pub use translate::Interpolation;
pub use vectors::{InPlace, Operand, Vectors};

// These serve imagekit of the same version, as do the hidden methods, and may change with it.
#[doc(hidden)]
pub use {
    atlas::{Atlas, Rows},
    block_sums::{BLOCK_TERMS, Placement},
    deform::{FrameMove, FrameMoves, PatchTemplate},
    filter_spec::Run,
    fused::{Bin, Comparison, FusedShape, PairInput, PairPlan, PairRun, TaperedSpectra, Whitening},
    hot_pixels::HotPixelRule,
    levels::Level,
    num_complex,
    overlap::{Overlap, OverlapSums},
    peaks::{Peak, Surface},
    rings::RingSums,
    spectra::{Gains, RINGS_PER_CYCLE, half_spectrum, ring_count},
    warp::Stencil,
    window::Window,
};
