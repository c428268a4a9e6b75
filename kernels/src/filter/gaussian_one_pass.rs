//! The Gaussian blur of short reach, in one pass over memory.

use bytemuck::{Pod, Zeroable};
use cuda_driver::{Grid, Result, Stream};

use super::Voxel;
use super::part::{Part, narrow};
use super::watchdog::Budget;
use crate::kernels::{Source, source};
use crate::{Gaussian, Kernels};

/// For voxels of 1, 2 and 4 bytes.
const SOURCES: [Source; 3] =
    [source!("gaussian_one_pass_u8"), source!("gaussian_one_pass_u16"), source!("gaussian_one_pass_f32")];

/// How far each kernel reaches along x, y and z, and its name. The quickest comes first.
const KERNELS: [([usize; 3], &str); 3] =
    [([4, 4, 4], "blur_4_4"), ([10, 10, 4], "blur_10_4"), ([8, 8, 8], "blur_8_8")];

/// The width and height of a tile, its threads, and how many tiles fit on a multiprocessor, as in
/// `cuda/gaussian_one_pass.cuh`.
const TILE: [usize; 2] = [64, 16];
const THREADS: usize = 128;
const RESIDENT: usize = 2;

/// The most planes of a tile. A tuning choice.
const MAX_DEPTH: usize = 1024;
/// Starting a tile costs about as much as this many planes.
const START_PLANES: usize = 4;
/// The cycles that a multiprocessor takes for a plane of a tile, at worst.
const PLANE_CYCLES: f64 = 2000.0;

/// `Taps` in `cuda/gaussian_one_pass.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Taps {
    reach_z: u32,
    x: [f32; 11],
    y: [f32; 11],
    z: [f32; 17],
}

pub(super) struct OnePass {
    name: &'static str,
    taps: Taps,
}

impl OnePass {
    /// `None` if no kernel suits the blur. That does not depend on the block, since the two methods round differently.
    pub fn new<P>(gaussian: &Gaussian) -> Option<Self> {
        let (reach, is_float) = (gaussian.reach(), size_of::<P>() == 4);
        // Spare taps have a weight of 0, which would spread NaN.
        let suits =
            |most: [usize; 3]| if is_float { most == reach } else { (0..3).all(|i| reach[i] <= most[i]) };
        let &(_, name) = KERNELS.iter().find(|(most, _)| suits(*most))?;
        // The kernel reads integers as subnormal floats, 2^-149 times as large.
        let [x_scale, y_scale] = if is_float { [1.0; 2] } else { [2_f64.powi(49), 2_f64.powi(100)] };
        let mut taps = Taps { reach_z: reach[2] as u32, ..Taps::zeroed() };
        let along_z = gaussian.weights(2);
        fill(&mut taps.x, gaussian.weights(0), x_scale);
        fill(&mut taps.y, gaussian.weights(1), y_scale);
        fill(&mut taps.z, along_z.iter().rev().chain(&along_z[1..]), 1.0);
        Some(Self { name, taps })
    }

    pub fn run<P: Voxel, Out: Voxel>(
        &self,
        kernels: &Kernels,
        stream: &Stream,
        budget: Budget,
        Part { block, input, mut out }: Part<'_, P, Out>,
    ) -> Result<()> {
        let [width, height, planes] = block.output_size();
        let [across, down] = [width.div_ceil(TILE[0]), height.div_ceil(TILE[1])];
        // Shallow tiles fill the device better, but each repeats the work of its halo.
        let (extra, wave) =
            (2 * self.taps.reach_z as usize + START_PLANES, RESIDENT * budget.multiprocessors);
        let time = |depth: usize| (across * down * planes.div_ceil(depth)).div_ceil(wave) * (depth + extra);
        let depths = (planes.div_ceil(MAX_DEPTH)..=planes).take(wave).map(|layers| planes.div_ceil(layers));
        let depth = depths.min_by_key(|&depth| time(depth)).expect("a part has planes");
        let tiles = [across, down, planes.div_ceil(depth)];
        let is_aligned = width.is_multiple_of(2) && input.as_raw().is_multiple_of(2 * size_of::<P>() as u64);
        let name = &["unaligned", self.name, P::NAME][usize::from(is_aligned)..];
        let function = kernels.function(&SOURCES[size_of::<P>() / 2], name)?;
        let cycles = (depth + extra) as f64 * PLANE_CYCLES;
        budget.launches(&block, tiles.iter().product(), cycles).try_for_each(|(block, count)| {
            let arguments = (&mut out, &input, block, narrow(tiles), depth as u32, self.taps);
            // SAFETY: the kernel clamps what it reads to the block, reads pairs only if they are aligned, and tests
            // what it writes. `Out` is `P`.
            unsafe { stream.launch(&function, Grid::new([count], [THREADS]), arguments) }
        })
    }
}

fn fill<'a>(taps: &mut [f32], weights: impl IntoIterator<Item = &'a f64>, scale: f64) {
    taps.iter_mut().zip(weights).for_each(|(tap, weight)| *tap = (weight * scale) as f32);
}
