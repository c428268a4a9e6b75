//! The 3D filters.

mod bits;
mod bricks;
mod cube;
mod gaussian;
mod gaussian_one_pass;
mod histogram;
mod large_median;
mod network;
pub(crate) mod part;
mod runs;
mod tile;
mod watchdog;

use std::fmt;

use cuda_driver::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Error, Result, Stream};

use self::cube::Cube;
use self::gaussian::Blur;
use self::gaussian_one_pass::OnePass;
use self::large_median::LargeMedian;
use self::network::Network;
use self::part::Part;
use self::runs::Runs;
use self::watchdog::Budget;
use crate::{Block, Filter, Kernels, MAX_RADIUS, Pixel, Statistic};

/// A type that the 3D filters take: `u8`, `u16` or `f32`.
pub trait Voxel: Pixel {}

impl Voxel for u8 {}
impl Voxel for u16 {}
impl Voxel for f32 {}

/// The first compute capability that orders two 16-bit integers in one instruction.
const PAIRED: (u32, u32) = (9, 0);

/// A [`Filter`] of voxels of type `P`, with its tables and scratch memory on the device.
pub struct FilterPlan<P> {
    method: Method<P>,
    output: &'static str,
    budget: Budget,
    scratch: Scratch,
}

enum Method<P> {
    Runs(Runs<P>),
    Cube(Cube),
    Network(Box<Network>),
    LargeMedian(Box<LargeMedian>),
    OnePass(Box<OnePass>),
    Blur(Box<Blur>),
}

impl<P: Voxel> FilterPlan<P> {
    /// The device memory that filtering `block` takes beside its input and output, if the input is aligned
    /// to 16 bytes or the width is not a multiple of 8. The plan keeps the most that it has needed.
    pub fn scratch_bytes(&self, block: &Block) -> usize {
        match &self.method {
            Method::Runs(runs) => runs.scratch_bytes(block),
            Method::Blur(blur) => blur.scratch_bytes(block),
            Method::LargeMedian(median) => median.scratch_bytes::<P>(block),
            Method::Cube(_) | Method::Network(_) | Method::OnePass(_) => 0,
        }
    }
}

impl<P> fmt::Debug for FilterPlan<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FilterPlan").field("output", &self.output).finish_non_exhaustive()
    }
}

impl Kernels {
    /// Prepares `filter` for voxels of type `P`, and waits for its tables to reach the device.
    ///
    /// # Errors
    /// If a statistic other than the minimum or maximum reaches past [`MAX_RADIUS`], or the device is out of memory.
    pub fn plan_filter<P: Voxel>(&self, stream: &Stream, filter: &Filter) -> Result<FilterPlan<P>> {
        let device = self.context().device();
        let has_pairs = device.compute_capability()? >= PAIRED;
        let reach = filter.reach().into_iter().fold(0, usize::max);
        let method = match filter {
            Filter::Gaussian(gaussian) => match OnePass::new::<P>(gaussian) {
                Some(blur) => Method::OnePass(Box::new(blur)),
                None => Method::Blur(Box::new(Blur::new(gaussian))),
            },
            Filter::Statistic(Statistic::Mean | Statistic::Median | Statistic::Variance, _)
                if reach > MAX_RADIUS as usize =>
            {
                return Err(Error::invalid_input(format_args!(
                    "only a minimum or maximum may reach past {MAX_RADIUS} voxels, and this filter reaches {reach}"
                )));
            }
            Filter::Statistic(Statistic::Median, around) => {
                let is_paired = has_pairs && size_of::<P>() < 4;
                if let Some(cube) = Cube::new(around, is_paired) {
                    Method::Cube(cube)
                } else if let Some(network) = Network::new(around, is_paired) {
                    Method::Network(Box::new(network))
                } else {
                    Method::LargeMedian(Box::new(LargeMedian::new::<P>(stream, around)?))
                }
            }
            Filter::Statistic(statistic, around) => {
                Method::Runs(Runs::new(stream, *statistic, around, has_pairs)?)
            }
        };
        let output =
            if matches!(filter, Filter::Statistic(Statistic::Variance, _)) { "f32" } else { P::NAME };
        Ok(FilterPlan { method, output, budget: Budget::new(&device)?, scratch: Scratch(None) })
    }

    /// Filters a block. `Out` is `f32` for the variance, and `P` for every other filter.
    ///
    /// # Errors
    /// If `Out` is another type, the block has no voxels or more than [`MAX_PIXELS`](crate::MAX_PIXELS),
    /// its rows or planes are not within it, a buffer's length is not the block's, or the buffers overlap.
    pub fn filter<'i, 'o, P: Voxel, Out: Voxel>(
        &self,
        stream: &Stream,
        plan: &mut FilterPlan<P>,
        block: &Block,
        input: impl Into<DeviceSlice<'i, P>>,
        out: impl Into<DeviceSliceMut<'o, Out>>,
    ) -> Result<()> {
        if Out::NAME != plan.output {
            let (needed, given) = (plan.output, Out::NAME);
            return Err(Error::invalid_input(format_args!("this filter writes {needed}, not {given}")));
        }
        let Some(part) = Part::new(block, input.into(), out.into())? else { return Ok(()) };
        match &plan.method {
            Method::Runs(runs) => runs.run(self, stream, plan.budget, part, &mut plan.scratch),
            Method::Cube(cube) => cube.run(self, stream, plan.budget, part),
            Method::Network(network) => network.run(self, stream, plan.budget, part),
            Method::LargeMedian(median) => median.run(self, stream, plan.budget, part, &mut plan.scratch),
            Method::OnePass(blur) => blur.run(self, stream, plan.budget, part),
            Method::Blur(blur) => blur.run(self, stream, plan.budget, part, &mut plan.scratch),
        }
    }
}

/// Device memory that grows to the most asked of it.
struct Scratch(Option<DeviceBuffer<u8>>);

impl Scratch {
    fn get(&mut self, stream: &Stream, bytes: usize) -> Result<DeviceSliceMut<'_, u8>> {
        // One that is too small is freed before the next is made.
        let buffer = match self.0.take().filter(|buffer| buffer.len() >= bytes) {
            Some(buffer) => buffer,
            None => stream.zeros(bytes)?,
        };
        self.0.insert(buffer).slice_mut(..bytes)
    }
}
