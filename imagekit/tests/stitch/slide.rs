//! An endless slide of Gaussian spots, which a tile sees by any similarity without interpolation.

use fastrand::Rng;
use imagekit::ndarray::{Array3, Array4, Axis, stack};
use imagekit::stitch::Position;
use imagekit::{Transform, Xyz};

use crate::scene::normal;

/// Each cube of this side holds one spot.
const CELL: f64 = 7.0;

/// One tile of a round.
#[derive(Clone)]
pub struct Field {
    pub pixels: Array3<f32>,
    pub stage: Position,
    /// From its pixels to the slide.
    pub truth: Transform,
}

pub struct Round {
    pub size: [usize; 3],
    pub grid: [usize; 2],
    pub step: f64,
    /// From the stage to the slide.
    pub to_slide: Transform,
    /// Of the noise, and of the stage's errors.
    pub seed: u64,
    /// Of the spots.
    pub specimen: u64,
}

impl Default for Round {
    fn default() -> Self {
        Self {
            size: [192, 192, 1],
            grid: [3, 3],
            step: 160.0,
            to_slide: Transform::IDENTITY,
            seed: 0,
            specimen: 0,
        }
    }
}

/// The slide, turned and scaled about the middle of the default round, and then shifted.
pub fn moved(degrees: f64, scale: f64, [x, y]: [f64; 2]) -> Transform {
    let (sin, cos) = degrees.to_radians().sin_cos();
    let (a, b) = (scale * cos, scale * sin);
    let turn = Transform::from_rows([[a, -b, 0.0, 256.0 + x], [b, a, 0.0, 256.0 + y], [0.0, 0.0, 1.0, 0.0]]);
    (turn * Position::xy(-256.0, -256.0).into()).inverse()
}

impl Round {
    /// Row by row, each up to 3 px off.
    pub fn fields(&self) -> Vec<Field> {
        let mut random = Rng::with_seed(self.seed);
        let field = |n: usize| {
            let stage = Position::of([n % self.grid[0], n / self.grid[0], 0]) * self.step;
            let error = Position::xy(6.0 * random.f64() - 3.0, 6.0 * random.f64() - 3.0);
            self.field(stage, self.to_slide * (stage + error).into())
        };
        (0..self.grid[0] * self.grid[1]).map(field).collect()
    }

    pub fn field(&self, stage: Position, truth: Transform) -> Field {
        let (size, back) = (self.size, truth.inverse());
        let mut random = Rng::with_seed(self.seed ^ truth.rows()[0][3].to_bits());
        let mut pixels =
            Array3::from_shape_simple_fn((size[2], size[1], size[0]), || 100.0 + 2.0 * normal(&mut random));
        let scale = (back.apply(Position::xy(1.0, 0.0)) - back.apply(Position::ZERO)).length();
        let cells = |axis: usize| {
            let corners = (0..8_usize)
                .map(|n| truth.apply(Xyz::from_fn(|axis| ((n >> axis & 1) * size[axis]) as f64))[axis]);
            let [least, most] =
                [f64::min, f64::max].map(|pick| (corners.clone().reduce(pick).unwrap() / CELL) as i64);
            if size[axis] == 1 { 0..1 } else { least - 3..most + 3 }
        };
        for cell in cells(2).flat_map(|z| cells(1).flat_map(move |y| cells(0).map(move |x| [x, y, z]))) {
            let mut random = Rng::with_seed(
                cell.iter().fold(self.specimen, |key, &at| Rng::with_seed(key ^ at as u64).u64(..)),
            );
            let centre = back.apply(Xyz::from_array(cell.map(|at| CELL * (at as f64 + random.f64()))));
            let (sigma, height) =
                (scale * (1.3 + 2.0 * random.f64().powi(3)), 10.0 + 60.0 * random.f64().powi(2));
            let [columns, rows, planes] = [0, 1, 2].map(|axis| {
                let [first, end] =
                    [-4.5, 4.5].map(|reach| ((centre[axis] + reach * sigma).ceil() as usize).min(size[axis]));
                let tap = |at: usize| (at, (-0.5 * ((at as f64 - centre[axis]) / sigma).powi(2)).exp());
                if size[axis] == 1 { vec![(0, 1.0)] } else { (first..end).map(tap).collect() }
            });
            let pixels = pixels.as_slice_mut().unwrap();
            for &(z, along_z) in &planes {
                for &(y, along_y) in &rows {
                    for &(x, along_x) in &columns {
                        pixels[(z * size[1] + y) * size[0] + x] +=
                            (height * along_z * along_y * along_x) as f32;
                    }
                }
            }
        }
        Field { pixels, stage, truth }
    }
}

impl Field {
    /// Its pixels, and each one's x and y on the slide, as `[c, z, y, x]`.
    pub fn with_places(&self) -> Array4<f32> {
        let [x, y] = [0, 1].map(|axis| {
            Array3::from_shape_fn(self.pixels.dim(), |(z, y, x)| {
                self.truth.apply(Position::of([x, y, z]))[axis] as f32
            })
        });
        stack![Axis(0), self.pixels, x, y]
    }

    /// Leaves only the camera's noise.
    pub fn lose_tissue(&mut self) {
        let mut random = Rng::with_seed(self.truth.rows()[1][3].to_bits());
        self.pixels.map_inplace(|pixel| *pixel = 100.0 + 2.0 * normal(&mut random));
    }
}
