//! Fields of Gaussian spots, which can be sampled at any position without interpolation.
//!
//! A shift is any vector whose axes 0, 1 and 2 are x, y and z, as imagekit's `Shift` is.

use std::f64::consts::TAU;
use std::ops::Index;

use ndarray::{Array, Array2, Array3, Axis, Dimension};

/// Spots with their centres, widths and heights.
#[derive(Debug)]
pub struct Scene(Vec<([f64; 3], f64, f64)>);

impl Scene {
    /// A flat scene that covers -`reach` to `reach` along x and y.
    pub fn flat(seed: u64, reach: f64) -> Self {
        Self::new(seed, [reach, reach, 0.0], 4.0 * reach * reach / 30.0)
    }

    /// A scene that covers -`reach` to `reach` along all axes.
    pub fn solid(seed: u64, reach: f64) -> Self {
        Self::new(seed, [reach; 3], 8.0 * reach.powi(3) / 200.0)
    }

    fn new(seed: u64, reach: [f64; 3], spots: f64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let spot = |_| {
            let centre = reach.map(|reach| reach * (2.0 * random.f64() - 1.0));
            (centre, 1.1 + 2.0 * random.f64().powi(3), 20.0 + 40.0 * random.f64())
        };
        Self((0..spots as usize).map(spot).collect())
    }

    /// The `[z, y, x]` voxels from the origin, after the scene moved by `shift`. Values stay below 256.
    pub fn volume(&self, shape: [usize; 3], shift: impl Index<usize, Output = f64>) -> Array3<f32> {
        let mut voxels = Array3::from_elem(shape, 10.0);
        for &([x, y, z], sigma, height) in &self.0 {
            let profile = |centre: f64, side: usize| -> Vec<_> {
                let [first, end] = [-6.0, 6.0].map(|reach| ((centre + reach * sigma) as usize).min(side));
                (first..end).map(|at| (at, (-0.5 * ((at as f64 - centre) / sigma).powi(2)).exp())).collect()
            };
            let (columns, rows) = (profile(x + shift[0], shape[2]), profile(y + shift[1], shape[1]));
            for (z, along_z) in profile(z + shift[2], shape[0]) {
                for &(y, along_y) in &rows {
                    for &(x, along_x) in &columns {
                        voxels[[z, y, x]] += height * along_z * along_y * along_x;
                    }
                }
            }
        }
        voxels.mapv(|value: f64| (255.0 * (value / 255.0).tanh()) as f32)
    }

    /// The plane of [`volume`](Self::volume) at z = 0.
    pub fn plane(&self, [height, width]: [usize; 2], shift: impl Index<usize, Output = f64>) -> Array2<f32> {
        self.volume([1, height, width], shift).index_axis_move(Axis(0), 0)
    }
}

/// A reference and a moving image of one scene.
pub fn pair(shape: [usize; 2], shift: impl Index<usize, Output = f64>) -> [Array2<f32>; 2] {
    let length = shift[0].hypot(shift[1]).hypot(shift[2]);
    let scene = Scene::flat(1, shape[0].max(shape[1]) as f64 + length + 20.0);
    [scene.plane(shape, [0.0; 3]), scene.plane(shape, shift)]
}

/// A texture with a standard deviation of 1, as if blurred by a Gaussian of this `sigma`, after it moved by `shift`.
pub fn waves(
    seed: u64,
    sigma: f64,
    shape: [usize; 2],
    shift: impl Index<usize, Output = f64>,
) -> Array2<f32> {
    const COUNT: usize = 100;
    let (mut random, mut sum) = (fastrand::Rng::with_seed(seed), Array2::zeros(shape));
    for _ in 0..COUNT {
        let frequency = (-(1.0 - random.f64()).ln()).sqrt() / sigma;
        let ((down, across), phase) = ((TAU * random.f64()).sin_cos(), TAU * random.f64());
        let columns =
            Vec::from_iter((0..shape[1]).map(|x| (frequency * across * (x as f64 - shift[0])).sin_cos()));
        for (y, row) in sum.rows_mut().into_iter().enumerate() {
            let (sin, cos) = (phase + frequency * down * (y as f64 - shift[1])).sin_cos();
            row.into_iter().zip(&columns).for_each(|(sum, column)| *sum += cos * column.1 - sin * column.0);
        }
    }
    sum.mapv(|sum: f64| (sum * (2.0 / COUNT as f64).sqrt()) as f32)
}

/// White noise with this standard deviation.
pub fn noise<D: Dimension>(seed: u64, shape: D, deviation: f32) -> Array<f32, D> {
    let mut random = fastrand::Rng::with_seed(seed);
    Array::from_shape_simple_fn(shape, || {
        2.0 * deviation * (random.f32() + random.f32() + random.f32() - 1.5)
    })
}

/// Vignetting: 1 in the middle, and 0.4 in the corners.
pub fn shading([height, width]: [usize; 2]) -> Array2<f32> {
    let from_middle = |at: usize, side: usize| (2.0 * at as f32 / (side - 1) as f32 - 1.0).powi(2);
    Array2::from_shape_fn((height, width), |(y, x)| {
        1.0 - 0.3 * (from_middle(y, height) + from_middle(x, width))
    })
}
