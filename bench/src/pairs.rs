//! Noisy 16-bit views of a scene, with known shifts.

use imagekit::Shift;
use imagekit::ndarray::{Array2, Array3, Axis, Zip, s};

/// The largest shift along each axis, in pixels.
const REACH: usize = 24;

pub struct Pairs {
    /// `[pair, y, x]`.
    pub references: Array3<u16>,
    pub moving: Array3<u16>,
    pub shifts: Vec<Shift>,
}

impl Pairs {
    /// Each pair is two views of one textured scene, with noise of their own.
    pub fn new(size: [usize; 2], count: usize, seed: u64) -> Self {
        // Seeds that differ by 1 give textures that correlate by a quarter.
        let random = &mut fastrand::Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let scene = Scene::new(size, random);
        let mut along = || REACH as f64 * (2.0 * random.f64() - 1.0);
        let shifts: Vec<_> = (0..count).map(|_| Shift::xy(along(), along())).collect();
        let references = scene.views(&vec![Shift::ZERO; count], seed << 2 | 1);
        Self { references, moving: scene.views(&shifts, seed << 2 | 2), shifts }
    }
}

/// A texture that is larger than its views by [`REACH`] on every side.
pub struct Scene {
    texture: Array2<f32>,
    size: [usize; 2],
}

impl Scene {
    pub fn new(size @ [width, height]: [usize; 2], random: &mut fastrand::Rng) -> Self {
        Self { texture: texture((height + 2 * REACH + 2, width + 2 * REACH + 2), random), size }
    }

    /// The value at a position, which is counted from the first pixel of an unshifted view and lies within [`REACH`] of that view.
    pub fn at(&self, x: f32, y: f32) -> f32 {
        let [x, y] = [x, y].map(|at| at + REACH as f32);
        let (left, top) = (x as usize, y as usize);
        let along = |[a, b]: [f32; 2], share: f32| a + share * (b - a);
        along(
            [top, top + 1].map(|row| {
                along([left, left + 1].map(|column| self.texture[[row, column]]), x - left as f32)
            }),
            y - top as f32,
        )
    }

    /// A view at each shift, with noise from a `seed` below 16.
    pub fn views(&self, shifts: &[Shift], seed: u64) -> Array3<u16> {
        let mut stack = Array3::zeros((shifts.len(), self.size[1], self.size[0]));
        Zip::indexed(stack.rows_mut()).par_for_each(|(view, y), mut row| {
            // Seeds that differ in a few bits give related noise, unless they are forked.
            let mut noise = fastrand::Rng::with_seed(seed << 60 | (view as u64) << 30 | y as u64).fork();
            let [left, top] = [-shifts[view].x, y as f64 - shifts[view].y].map(|at| at + REACH as f64);
            let [right, down] = [left, top].map(|at| at.fract() as f32);
            let [above, below] = [0, 1].map(|step| self.texture.row(top as usize + step));
            for (x, pixel) in (left as usize..).zip(&mut row) {
                let column = |x: usize| above[x] + down * (below[x] - above[x]);
                let value = column(x) + right * (column(x + 1) - column(x));
                *pixel = (2000.0 + value + 100.0 * (noise.f32() - noise.f32())) as u16;
            }
        });
        stack
    }
}

/// Smoothed noise with a standard deviation of about 300, and more power at low frequencies.
pub fn texture((height, width): (usize, usize), random: &mut fastrand::Rng) -> Array2<f32> {
    /// The first rows and columns, where the smoothing has not yet set in.
    const RUN_IN: usize = 32;
    let mut scene = Array2::from_shape_simple_fn((height + RUN_IN, width + RUN_IN), || random.f32() - 0.5);
    for (axis, memory) in [(0, 0.8), (1, 0.8), (0, 0.5), (1, 0.5)] {
        scene.accumulate_axis_inplace(Axis(axis), |&before, value| *value += memory * (before - *value));
    }
    let scene = scene.slice(s![RUN_IN.., RUN_IN..]);
    &scene * (300.0 / scene.std(0.0))
}
