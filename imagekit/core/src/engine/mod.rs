//! The seam between what is decided and where it is computed.
//!
//! A [`Backend`] has a few general operations: it transforms and correlates, resamples and filters. Everything that
//! chooses, weighs or judges is written once, above it. All triples here are `[x, y, z]`.

mod block;
mod chain;
mod comparison;
mod correlator;
mod deformation;
mod fft_shape;
mod filter;
mod measures;
mod patches;
mod relay;
mod resampling;
mod warper;

use std::fmt::{Debug, Display};

pub use block::{Block, BlockFilter, Voxelwise};
pub use chain::Chain;
pub use comparison::{Comparison, Place};
pub use correlator::{
    Apodization, Correlator, Handle, Images, LonePair, Precision, Spectra, Weighting, Whitening,
};
pub use deformation::Deformation;
pub use fft_shape::{fused_shape, fused_side, half_spectrum, smooth_shape};
pub use filter::{Filter, Kind, MAX_PLANAR_RADIUS, MAX_RADIUS, MAX_SIGMA, Neighbourhood};
pub use measures::{
    Gains, HOT_OVER_RANGE, HOT_OVER_ROUGHNESS, Measured, Overlap, OverlapSums, PEAKS, Peak, RINGS_PER_CYCLE,
    RingSums, Surface, Window, ring_count,
};
pub use patches::{Overlay, PatchSums, Patches};
pub use relay::{Relay, RelayJob, Slab};
pub use resampling::{Interpolation, Resampling};
pub use warper::{BlockSums, Placement, PolarGrid, Stencil, THIN, Warp, Warper};

use crate::{Region, Result, SampleType, Shape, Sink, Size, Source};

/// The operations of the CPU or of one GPU. Each fails if the device does, memory runs out or the job is cancelled.
pub trait Backend: Send + Sync + Debug + Display {
    /// Plans and scratch memory for one worker. The work of a higher `rank` goes first.
    fn correlator(&self, precision: Precision, rank: usize) -> Result<Box<dyn Correlator>>;

    /// A filter that is [in range](Filter::check) and not made of others, for a type that the backend [filters](Self::filters).
    fn filter(&self, filter: Filter, sample_type: SampleType) -> Result<Box<dyn BlockFilter>>;

    /// An operation on each voxel, likewise.
    fn voxelwise(&self, operation: Voxelwise, sample_type: SampleType) -> Box<dyn BlockFilter>;

    /// Fills a sink of one frame from a source of one frame, of a type that the backend [resamples](Self::resamples).
    fn resample(&self, source: &dyn Source, how: &Resampling, sink: &mut dyn Sink) -> Result<()>;

    /// Fills each frame of a sink from that of a source, under its deformation. Both have one channel, of such a type.
    fn deform(&self, frames: &dyn Source, deformations: &[Deformation], sink: &mut dyn Sink) -> Result<()>;

    /// Lays frames of `u8`, `u16` or `f32` on an image of `size`. For each of its pixels, returns the sum of those that are finite
    /// there, and their number.
    fn add_frames(&self, frames: &dyn Source, overlays: &[Overlay], size: Size) -> Result<Vec<[f32; 2]>>;

    /// Holds such frames against a template, and returns the sums of each patch of each frame, with x changing fastest. The template
    /// is of `f32`, and holds every window. Its first channel is NaN where it is invalid; the two or three others are its gradient.
    fn patch_sums(
        &self,
        frames: &dyn Source,
        overlays: &[Overlay],
        template: &dyn Source,
        patches: &Patches,
    ) -> Result<Vec<PatchSums>>;

    /// Whether it has filters for this type.
    fn filters(&self, _: SampleType) -> bool {
        true
    }

    /// Whether it resamples this type.
    fn resamples(&self, _: SampleType) -> bool {
        true
    }

    /// How batches of pairs are best divided.
    fn batching(&self) -> Batching;

    /// How many more bytes it can allocate; `usize::MAX` where only trying can tell.
    fn free_memory(&self) -> Result<usize>;

    /// Whether all of a source lies packed in its own memory.
    fn holds(&self, source: &dyn Source) -> Result<bool>;

    /// Likewise for a sink.
    fn holds_sink(&self, sink: &mut dyn Sink) -> Result<bool>;

    /// An empty image in its own memory.
    fn store(&self) -> Result<Box<dyn Store>>;

    /// A queue of copies between its own memory and any other, which overlap with other work.
    fn copier(&self) -> Result<Box<dyn Copier>>;

    /// Its quickest way to filter images that lie packed in the host's memory, if that is not its own.
    fn relay(&self) -> Option<&dyn Relay> {
        None
    }
}

/// How a backend wants a batch of pairs divided among workers.
#[derive(Clone, Copy, Debug)]
pub struct Batching {
    /// The most workers.
    pub workers: usize,
    /// The fewest pixels that are worth a worker.
    pub least_pixels: usize,
    /// The most pairs that a worker takes at once.
    pub most_pairs: usize,
    /// Whether the calling thread is the first worker, which spares it waiting for others to wake.
    pub caller_works: bool,
}

/// A packed image in a backend's own memory, which is used again and again.
pub trait Store: Source + Sink {
    /// Gives it another shape and type, and arbitrary contents. It allocates only to grow.
    ///
    /// # Errors
    /// If there is no memory.
    fn reshape(&mut self, shape: Shape, sample_type: SampleType) -> Result<()>;
}

/// See [`Backend::copier`].
pub trait Copier: Send + Sync {
    /// Copies the region `from` of a source to the region `to`, which has the same shape, of a sink of the same type.
    ///
    /// # Errors
    /// If either fails, or the device does.
    fn copy(&mut self, source: &dyn Source, from: &Region, sink: &mut dyn Sink, to: &Region) -> Result<()>;
}
