//! Random functions of position, which can be sampled anywhere, so that a shift is exact.

use fastrand::Rng;
use imagekit::ndarray::Array2;

use crate::stitch::{scramble, spline};

/// The pixels of an image: where the first lies, as `[x, y]`, and how many there are along x and y.
#[derive(Clone, Copy)]
pub struct View {
    pub origin: [f64; 2],
    pub size: [usize; 2],
}

/// The generator of one node of an endless lattice.
pub fn at_node(seed: u64, [x, y]: [i64; 2]) -> Rng {
    Rng::with_seed(scramble(scramble(seed.wrapping_add_signed(x)).wrapping_add_signed(y)))
}

pub fn uniform(random: &mut Rng, from: f64, to: f64) -> f64 {
    from + (to - from) * random.f64()
}

pub fn log_uniform(random: &mut Rng, from: f64, to: f64) -> f64 {
    uniform(random, from.ln(), to.ln()).exp()
}

/// By Box and Muller's transform.
pub fn normal(random: &mut Rng) -> f32 {
    (-2.0 * (1.0 - random.f32()).ln()).sqrt() * (std::f32::consts::TAU * random.f32()).cos()
}

/// Random values from −1 to 1 at whole positions, joined by a cubic B-spline.
pub fn profile(seed: u64, at: f64) -> f32 {
    let (first, weights) = spline(at);
    (first..).zip(weights).map(|(node, weight)| weight * (2.0 * at_node(seed, [node, 0]).f32() - 1.0)).sum()
}

impl View {
    pub fn map(self, value: impl Fn(f64, f64) -> f32) -> Array2<f32> {
        Array2::from_shape_fn((self.size[1], self.size[0]), |(y, x)| {
            value(self.origin[0] + x as f64, self.origin[1] + y as f64)
        })
    }

    /// Smooth noise with a variance of about 1, whose nodes lie `spacing` pixels apart.
    pub fn noise(self, seed: u64, spacing: f64) -> Array2<f32> {
        let [xs, ys] = [0, 1].map(|axis| {
            Vec::from_iter((0..self.size[axis]).map(|at| spline((self.origin[axis] + at as f64) / spacing)))
        });
        let [columns, rows] = [&xs, &ys].map(|taps| taps[0].0..taps[taps.len() - 1].0 + 4);
        let line = |y: i64| {
            let nodes: Vec<_> =
                columns.clone().map(|x| 3.6 * (2.0 * at_node(seed, [x, y]).f32() - 1.0)).collect();
            Vec::from_iter(xs.iter().map(|(first, weights)| {
                (0..4).map(|n| weights[n] * nodes[(first - columns.start) as usize + n]).sum::<f32>()
            }))
        };
        let lines: Vec<_> = rows.clone().map(line).collect();
        Array2::from_shape_fn((self.size[1], self.size[0]), |(y, x)| {
            (0..4).map(|n| ys[y].1[n] * lines[(ys[y].0 - rows.start) as usize + n][x]).sum()
        })
    }

    /// Gaussian spots. `spot` gives that of a square of this `side`, if it has one: its place in the square as fractions,
    /// its σ, which is at most `widest`, and its height.
    pub fn spots(
        self,
        side: f64,
        widest: f64,
        spot: impl Fn([i64; 2]) -> Option<([f64; 2], f64, f64)>,
    ) -> Array2<f32> {
        let mut light = Array2::zeros((self.size[1], self.size[0]));
        let squares = |axis: usize| {
            let [first, last] = [-4.0 * widest, self.size[axis] as f64 + 4.0 * widest]
                .map(|at| ((self.origin[axis] + at) / side).floor() as i64);
            first..=last
        };
        for square in squares(1).flat_map(|y| squares(0).map(move |x| [x, y])) {
            let Some((place, sigma, height)) = spot(square) else { continue };
            let [columns, rows] = [0, 1].map(|axis| {
                let centre = side * (square[axis] as f64 + place[axis]) - self.origin[axis];
                let [first, end] =
                    [-4.0, 4.0].map(|reach| ((centre + reach * sigma).ceil() as usize).min(self.size[axis]));
                Vec::from_iter(
                    (first..end).map(|at| (at, (-0.5 * ((at as f64 - centre) / sigma).powi(2)).exp())),
                )
            });
            for (&(y, down), &(x, across)) in
                rows.iter().flat_map(|row| columns.iter().map(move |column| (row, column)))
            {
                light[[y, x]] += (height * down * across) as f32;
            }
        }
        light
    }

    /// Spots of one width and of heights from 0.5 to 1.5, at random, with one in every `area` pixels.
    pub fn scattered(self, seed: u64, area: f64, sigma: f64) -> Array2<f32> {
        self.spots((area / 8.0).sqrt(), sigma, |square| {
            let mut random = at_node(seed, square);
            (random.u8(..8) == 0).then(|| ([random.f64(), random.f64()], sigma, 0.5 + random.f64()))
        })
    }
}
