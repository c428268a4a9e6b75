//! An endless field of Gaussian spots, and a microscope that samples it at any position without interpolation.

use fastrand::Rng;
use imagekit::ndarray::Array3;
use imagekit::stitch::Position;

/// One tile.
#[derive(Clone)]
pub struct Shot {
    pub pixels: Array3<f32>,
    pub nominal: Position,
    pub truth: Position,
}

/// Where the layout puts a tile, and where it is.
pub type Stop = (Position, Position);

/// Row by row, with each tile up to `jitter` off along x and y.
pub fn grid([columns, rows]: [usize; 2], step: [f64; 2], jitter: f64, seed: u64) -> Vec<Stop> {
    let mut random = Rng::with_seed(seed);
    let stop = |at: usize| {
        let [x, y] = [(at % columns) as f64 * step[0], (at / columns) as f64 * step[1]];
        let [dx, dy] = [(); 2].map(|()| jitter * (2.0 * random.f64() - 1.0));
        (Position::xy(x, y), Position::xy(x + dx, y + dy))
    };
    (0..columns * rows).map(stop).collect()
}

pub struct Microscope<'a> {
    /// Width, height and depth.
    pub size: [usize; 3],
    /// The height of a spot at x, y, as a multiple of about 40.
    pub contrast: &'a dyn Fn(f64, f64) -> f64,
    /// What else the scene has at x, y.
    pub texture: &'a dyn Fn(f64, f64) -> f64,
    /// The standard deviation of the noise.
    pub noise: f32,
    pub seed: u64,
}

impl Default for Microscope<'_> {
    fn default() -> Self {
        Self { size: [200, 160, 1], contrast: &|_, _| 1.0, texture: &|_, _| 0.0, noise: 2.0, seed: 0 }
    }
}

/// Each cube of this side holds one spot.
const CELL: f64 = 6.0;

impl Microscope<'_> {
    pub fn scan(&self, stops: &[Stop]) -> Vec<Shot> {
        stops.iter().map(|&stop| self.shoot(stop)).collect()
    }

    pub fn shoot(&self, (nominal, truth): Stop) -> Shot {
        let (size, start) = (self.size, [truth.x, truth.y, truth.z]);
        let mut random = Rng::with_seed(
            self.seed
                ^ truth.x.to_bits()
                ^ truth.y.to_bits().rotate_left(21)
                ^ truth.z.to_bits().rotate_left(42),
        );
        let mut pixels = Array3::from_shape_fn((size[2], size[1], size[0]), |(_, y, x)| {
            100.0
                + (self.texture)(truth.x + x as f64, truth.y + y as f64) as f32
                + self.noise * normal(&mut random)
        });
        let cells = |axis: usize| match size[axis] {
            1 => 0..1,
            side => (start[axis] / CELL) as i64 - 3..((start[axis] + side as f64) / CELL) as i64 + 3,
        };
        for cell in cells(2).flat_map(|z| cells(1).flat_map(move |y| cells(0).map(move |x| [x, y, z]))) {
            let key = cell.iter().fold(self.seed, |key, &at| Rng::with_seed(key ^ at as u64).u64(..));
            let mut random = Rng::with_seed(key);
            let centre = cell.map(|at| CELL * (at as f64 + random.f64()));
            let sigma = 1.1 + 1.5 * random.f64().powi(3);
            let height = (20.0 + 40.0 * random.f64()) * (self.contrast)(centre[0], centre[1]);
            let [columns, rows, planes] = [0, 1, 2].map(|axis| match size[axis] {
                1 => vec![(0, 1.0)],
                side => {
                    let centre = centre[axis] - start[axis];
                    let [first, end] =
                        [-4.5, 4.5].map(|reach| ((centre + reach * sigma).ceil() as usize).min(side));
                    (first..end)
                        .map(|at| (at, (-0.5 * ((at as f64 - centre) / sigma).powi(2)).exp()))
                        .collect()
                }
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
        Shot { pixels, nominal, truth }
    }
}

/// About normal, with a standard deviation of 1.
pub fn normal(random: &mut Rng) -> f32 {
    2.0 * (random.f32() + random.f32() + random.f32() - 1.5)
}
