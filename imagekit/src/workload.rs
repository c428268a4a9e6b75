//! Estimating whether a job is worth the start of a GPU.
//!
//! The costs are nanoseconds on one core of a 2.45 GHz AMD EPYC, and the GPU's figures those of an H100. Only jobs that take
//! about as long on both engines are near the boundary, so a cost may be off by half at little loss. `bench processes` checks them.

use std::f64::consts::FRAC_PI_6;
use std::iter::Sum;
use std::num::NonZero;
use std::ops::Add;
use std::thread;

use imagekit_core::{SampleType, Shape, Source, Xyz, volume};
use imagekit_gpu::Gpu;

use crate::drift::{self, Against};
use crate::filter::{Chain, Filter, Kind, Neighbourhood};
use crate::register::{self, Method, Model, Precision};
use crate::stitch::{Scan, Tile};

/// The seconds that a process spends on waking the driver, opening a context and closing it.
const START: f64 = 0.37;
/// The seconds more that it spends on cuFFT and the kernels of registration.
const START_OF_FFT: f64 = 0.15;
/// Between host and device, in bytes a second.
const BANDWIDTH: f64 = 10e9;
/// How many cores a GPU computes like.
const GPU_CORES: f64 = 50.0;
/// The fraction of a job that more cores do not speed up, as in Amdahl's law. It also stands for threads that share a core.
const SERIAL: f64 = 0.1;
/// The mean of a movie is made from about so many of its frames at most.
const FRAMES_OF_MEAN: f64 = 256.0;

/// An estimate of a job, by which [`Engine::quickest`](crate::Engine::quickest) chooses. Those of several jobs add up.
///
/// It counts the cores of the current [`Executor`](crate::Executor) or rayon pool, and reads no pixel. So it takes the images
/// to match well: unrelated or very dim ones take many times as long, and gain more from a GPU.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Workload {
    /// The seconds by which a GPU that is awake finishes sooner.
    saving: f64,
    needs_fft: bool,
}

impl Workload {
    /// No work.
    pub const NONE: Self = Self { saving: 0.0, needs_fft: false };

    /// Registering each frame of `moving` against its own frame of `references`, or against the only one.
    pub fn registration(references: &dyn Source, moving: &dyn Source, options: &register::Options) -> Self {
        let size: [usize; 3] = std::array::from_fn(|axis| references.size()[axis].max(moving.size()[axis]));
        let (pixels, pairs) =
            (size.iter().map(|&side| side as f64).product::<f64>(), moving.frame_count() as f64);
        // The first pair also pays for the scratch memory.
        let nanoseconds = pixels * (pairs + 1.0) * pair_cost(options, size[2] > 1);
        Self::new(nanoseconds, bytes(references) + bytes(moving)).with_fft()
    }

    /// Tracking the drift of a movie. Correcting it is a [`resampling`](Self::resampling).
    pub fn tracking(movie: &dyn Source, options: &drift::Options) -> Self {
        let shape = Shape { c: 1, ..movie.shape() };
        let frames = if shape.t > 1 { shape.t } else { shape.z }.max(1) as f64;
        let of_mean = if options.against == Against::Mean { (FRAMES_OF_MEAN / frames).min(1.0) } else { 0.0 };
        let passes = 1.1 + 1.8 * of_mean;
        let refining = if options.model == drift::Model::Translation { 0.0 } else { 50.0 };
        let cost = passes * pair_cost(&options.pairs, shape.t > 1 && shape.z > 1) + refining;
        Self::new(samples(shape) * cost, samples(shape) * movie.sample_type().bytes() as f64).with_fft()
    }

    /// Placing the tiles of a scan. Fusing them is the CPU's work on either engine.
    pub fn placing(scan: &Scan<'_>) -> Self {
        Self::of_scan(scan, 100.0 * overlap(scan.tiles()))
    }

    /// Aligning a later round to the first.
    pub fn aligning(later: &Scan<'_>) -> Self {
        Self::of_scan(later, 100.0 * tile_pixels(later.tiles()))
    }

    /// Resampling frames into an image of this shape.
    pub fn resampling(shape: Shape, sample_type: SampleType) -> Self {
        let both_ways = 2.0 * samples(shape) * sample_type.bytes() as f64;
        if Gpu::can_resample(sample_type) { Self::new(3.0 * samples(shape), both_ways) } else { Self::NONE }
    }

    /// Filtering an image, by one filter or a chain.
    pub fn filtering(image: &dyn Source, filter: impl Into<Chain>) -> Self {
        let (shape, sample_type, chain) = (image.shape(), image.sample_type(), filter.into());
        if !Gpu::can_filter(sample_type) || chain.check().is_err() {
            return Self::NONE;
        }
        let (cost, result) = chain.filters().iter().fold((0.0, sample_type), |(cost, input), &filter| {
            (cost + filter_cost(filter, shape, input), filter.output_type(input))
        });
        Self::new(samples(shape) * cost, bytes(image) + samples(shape) * result.bytes() as f64)
    }

    /// Whether a GPU that has yet to be started would finish first.
    pub fn is_worth_a_gpu(self) -> bool {
        self.saving > START + if self.needs_fft { START_OF_FFT } else { 0.0 }
    }

    pub(crate) fn needs_fft(self) -> bool {
        self.needs_fft
    }

    /// Work that takes one core so long, and for which a GPU needs so many bytes moved.
    fn new(nanoseconds: f64, bytes: f64) -> Self {
        let cores = rayon::current_num_threads().min(thread::available_parallelism().map_or(1, NonZero::get));
        Self::on_cores(cores, nanoseconds / 1e9, bytes)
    }

    fn on_cores(cores: usize, seconds: f64, bytes: f64) -> Self {
        let on_cpu = seconds * (SERIAL + (1.0 - SERIAL) / cores as f64);
        let on_gpu = seconds / GPU_CORES + bytes / BANDWIDTH;
        Self { saving: (on_cpu - on_gpu).max(0.0), needs_fft: false }
    }

    fn of_scan(scan: &Scan<'_>, nanoseconds: f64) -> Self {
        Self::new(nanoseconds, overlap(scan.tiles()) * 2.0 * scan.metadata().sample_type.bytes() as f64)
            .with_fft()
    }

    fn with_fft(self) -> Self {
        Self { needs_fft: true, ..self }
    }
}

impl Add for Workload {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { saving: self.saving + other.saving, needs_fft: self.needs_fft || other.needs_fft }
    }
}

impl Sum for Workload {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::NONE, Self::add)
    }
}

fn samples(shape: Shape) -> f64 {
    [shape.t, shape.z, shape.c, shape.y, shape.x].iter().map(|&len| len as f64).product()
}

fn bytes(image: &dyn Source) -> f64 {
    samples(image.shape()) * image.sample_type().bytes() as f64
}

/// For each pixel of a pair.
fn pair_cost(options: &register::Options, is_3d: bool) -> f64 {
    let shift = match options.method {
        Method::Fast => 4.5,
        Method::Robust => 14.0,
    };
    let wider = if options.model == Model::Translation { 0.0 } else { 12.0 };
    let precision = if options.precision == Precision::F64 { 1.6 } else { 1.0 };
    (shift * precision + wider) * if is_3d { 1.5 } else { 1.0 }
}

/// For each voxel.
fn filter_cost(filter: Filter, shape: Shape, sample_type: SampleType) -> f64 {
    let sides =
        Xyz::of(filter.reach()).zip_with(Xyz::of(shape.size()), |reach, len| len.min(2.0 * reach + 1.0));
    let (rows, bytes) = (sides.y * sides.z, sample_type.bytes() as f64);
    let of_runs = 0.013 * bytes * (rows + 3.0 * sides.x);
    let filled = if filter.footprint() == Neighbourhood::Box { 1.0 } else { FRAC_PI_6 };
    match filter.kind() {
        Kind::Minimum | Kind::Maximum => of_runs,
        Kind::Mean => 1.3 * of_runs,
        Kind::Variance => 4.0 * of_runs,
        Kind::Median => bytes * (2.0 + 0.11 * filled * rows * sides.x),
        Kind::Gaussian => 0.055 * (sides.x + sides.y + sides.z),
        Kind::Opening | Kind::Closing | Kind::TopHat => {
            2.0 * filter_cost(Filter::minimum(filter.radii()), shape, sample_type)
        }
        Kind::DifferenceOfGaussians => [filter.radii(), filter.second_sigmas()]
            .map(|sigmas| filter_cost(Filter::gaussian(sigmas), shape, sample_type))
            .iter()
            .sum(),
    }
}

fn tile_pixels(tiles: &[Tile]) -> f64 {
    tiles.iter().map(|tile| volume(tile.size) as f64).sum()
}

/// The pixels that tiles share: their sum less the box around them all, but at least what a grid with 10% of overlap has.
fn overlap(tiles: &[Tile]) -> f64 {
    let side = |axis: usize| {
        let first = tiles.iter().map(|tile| tile.position()[axis]).fold(f64::INFINITY, f64::min);
        tiles.iter().map(|tile| tile.position()[axis] - first + tile.size[axis] as f64).fold(0.0, f64::max)
    };
    let pixels = tile_pixels(tiles);
    (pixels - side(0) * side(1) * side(2)).max(0.19 * pixels)
}
