//! An endless slide of stained tissue, and a camera. The slide is a smooth function of position, so that a tile
//! may lie at any fraction of a pixel.

use std::ops::Range;

use imagekit::ndarray::{Array2, ArrayView2};
use imagekit::{Transform, Xyz};

/// A tile's width and height.
pub const SIZE: [usize; 2] = [1392, 1040];

/// The spacing in pixels of the tissue's density, its nuclei and their grain.
const SPACINGS: [f64; 3] = [170.3, 13.7, 3.1];

/// In counts, which are also photons.
const CAMERA_OFFSET: f32 = 100.0;
const BACKGROUND: f32 = 300.0;
const CYTOPLASM: f32 = 500.0;
const NUCLEI: f32 = 2500.0;

/// How much darker a tile's corners are than its centre.
const SHADING: f32 = 0.2;

/// The share of the stain that is left in a clearing, far below the noise; and the width of its rim in pixels.
const TRACE: f32 = 0.002;
const RIM: f64 = 60.0;

/// A rectangle of the slide that is nearly empty, along x and y.
pub struct Clearing(pub [Range<f64>; 2]);

impl Clearing {
    /// How far it is cleared at each of a tile's columns or rows, or `None` if not at all.
    fn profile(&self, axis: usize, position: [f64; 2]) -> Option<Vec<f32>> {
        let (Range { start, end }, first) = (self.0[axis].clone(), position[axis]);
        let cleared = |at: f64| smooth_step((1.0 + (at - start).min(end - at) / RIM) as f32);
        let is_near = first < end + RIM && first + SIZE[axis] as f64 > start - RIM;
        is_near.then(|| (0..SIZE[axis]).map(|at| cleared(first + at as f64)).collect())
    }
}

/// One thread's memory.
pub struct Camera {
    pixels: Array2<u16>,
    layers: [Layer; 3],
}

impl Camera {
    pub fn new() -> Self {
        Self { pixels: Array2::zeros((SIZE[1], SIZE[0])), layers: SPACINGS.map(Layer::new) }
    }

    /// The tile at a position, with shading and the shot noise of `seed`.
    pub fn expose(&mut self, position: [f64; 2], clearings: &[Clearing], seed: u64) -> ArrayView2<'_, u16> {
        let profiles =
            |clearing: &Clearing| Some([clearing.profile(1, position)?, clearing.profile(0, position)?]);
        let clearings: Vec<_> = clearings.iter().filter_map(profiles).collect();
        let [dim_x, dim_y] = dimming();
        self.layers.iter_mut().for_each(|layer| layer.start(position[0]));
        let (mut random, mut dice) = (fastrand::Rng::with_seed(scramble(seed)), [[0_u8; 4]; SIZE[0]]);
        for (y, mut row) in self.pixels.outer_iter_mut().enumerate() {
            let [density, blobs, grain] =
                self.layers.each_mut().map(|layer| layer.row(position[1] + y as f64));
            let mut stain = [0.0; SIZE[0]];
            for x in 0..SIZE[0] {
                stain[x] = stain_of([density[x], blobs[x], grain[x]]);
            }
            for [down, across] in clearings.iter().filter(|[down, _]| down[y] > 0.0) {
                let depth = (1.0 - TRACE) * down[y];
                stain.iter_mut().zip(across).for_each(|(stain, across)| *stain *= 1.0 - depth * across);
            }
            random.fill(dice.as_flattened_mut());
            let (row, dim_y) = (row.as_slice_mut().expect("in standard layout"), dim_y[y]);
            for (((pixel, stain), dim_x), &dice) in row.iter_mut().zip(&stain).zip(&dim_x).zip(&dice) {
                *pixel = count(*stain, 1.0 - dim_x - dim_y, dice);
            }
        }
        self.pixels.view()
    }
}

/// The tile whose pixels a transform takes to the slide, with a fraction of the stain. It takes far longer than a straight one.
pub fn expose_turned(to_slide: Transform, fraction: f32, seed: u64) -> Array2<u16> {
    let at = |x: usize, y: usize| to_slide.apply(Xyz::of([x, y, 0]));
    let corners = [at(0, 0), at(SIZE[0], 0), at(0, SIZE[1]), at(SIZE[0], SIZE[1])];
    let [least, most] =
        [f64::min, f64::max].map(|pick| corners.iter().fold(corners[0], |a, &b| a.zip_with(b, pick)));
    let lattices = SPACINGS.map(|spacing| {
        let [first, last] = [least, most].map(|end| end.map(|along| spline(along / spacing).0));
        let shape = ((last.y - first.y) as usize + 4, (last.x - first.x) as usize + 4);
        (
            spacing,
            first,
            Array2::from_shape_fn(shape, |(y, x)| node(spacing, first.x + x as i64, first.y + y as i64)),
        )
    });
    let ([dim_x, dim_y], mut random) = (dimming(), fastrand::Rng::with_seed(scramble(seed)));
    Array2::from_shape_fn((SIZE[1], SIZE[0]), |(y, x)| {
        let at = at(x, y);
        let layers = lattices.each_ref().map(|(spacing, first, nodes)| {
            let [(column, across), (row, down)] = [at.x, at.y].map(|along| spline(along / spacing));
            let start = (row - first.y) as usize * nodes.ncols() + (column - first.x) as usize;
            let line =
                |n: usize| &nodes.as_slice().expect("in standard layout")[start + n * nodes.ncols()..][..4];
            (0..4).map(|n| down[n] * across.iter().zip(line(n)).map(|(a, b)| a * b).sum::<f32>()).sum()
        });
        count(fraction * stain_of(layers), 1.0 - dim_x[x] - dim_y[y], random.u32(..).to_ne_bytes())
    })
}

#[inline(always)]
fn stain_of([density, blobs, grain]: [f32; 3]) -> f32 {
    let nucleus = smooth_step(4.0 * blobs + density - 0.6);
    (CYTOPLASM * smooth_step(0.6 + 1.5 * density) + NUCLEI * nucleus) * (1.0 + 0.7 * grain)
}

/// How much light each column and each row loses.
fn dimming() -> [Vec<f32>; 2] {
    SIZE.map(|side| {
        Vec::from_iter((0..side).map(|at| 2.0 * SHADING * (at as f32 / side as f32 - 0.5).powi(2)))
    })
}

#[inline(always)]
fn count(stain: f32, light: f32, dice: [u8; 4]) -> u16 {
    let photons = (BACKGROUND + stain) * light;
    (CAMERA_OFFSET + photons + photons.sqrt() * nearly_normal(dice)) as u16
}

/// The value at a node of the lattice with this spacing.
fn node(spacing: f64, x: i64, y: i64) -> f32 {
    let key = scramble(spacing.to_bits().wrapping_add_signed(y));
    2.0 * fastrand::Rng::with_seed(scramble(key.wrapping_add_signed(x))).f32() - 1.0
}

/// Random values from −1 to 1 on a lattice, joined by cubic B-splines.
struct Layer {
    spacing: f64,
    /// For each column of the tile, its first node and the weights of four.
    columns: Vec<(i64, [f32; 4])>,
    /// The latest four rows of the lattice, each with its number, at the tile's columns.
    lines: Vec<(Option<i64>, [f32; SIZE[0]])>,
}

impl Layer {
    fn new(spacing: f64) -> Self {
        Self { spacing, columns: Vec::new(), lines: vec![(None, [0.0; SIZE[0]]); 4] }
    }

    fn start(&mut self, left: f64) {
        *self = Self::new(self.spacing);
        self.columns = (0..SIZE[0]).map(|x| spline((left + x as f64) / self.spacing)).collect();
    }

    fn row(&mut self, y: f64) -> [f32; SIZE[0]] {
        let ((first, weights), mut row) = (spline(y / self.spacing), [0.0; SIZE[0]]);
        for (number, weight) in (first..).zip(weights) {
            let (held, line) = &mut self.lines[number.rem_euclid(4) as usize];
            if held.replace(number) != Some(number) {
                let (left, node) = (self.columns[0].0, |x: i64| node(self.spacing, x, number));
                let nodes: Vec<_> = (left..self.columns[SIZE[0] - 1].0 + 4).map(node).collect();
                for (value, (first, weights)) in line.iter_mut().zip(&self.columns) {
                    *value =
                        weights.iter().zip(&nodes[(first - left) as usize..][..4]).map(|(a, b)| a * b).sum();
                }
            }
            row.iter_mut().zip(line.iter()).for_each(|(sum, value)| *sum += weight * value);
        }
        row
    }
}

/// The first of the four nodes around a place, and their weights.
pub fn spline(at: f64) -> (i64, [f32; 4]) {
    let t = (at - at.floor()) as f32;
    let [near, far] = [|t: f32| 2.0 / 3.0 - t * t * (1.0 - t / 2.0), |t: f32| t.powi(3) / 6.0];
    (at.floor() as i64 - 1, [far(1.0 - t), near(t), near(1.0 - t), far(t)])
}

/// From 0 at 0 to 1 at 1, and level at both.
fn smooth_step(t: f32) -> f32 {
    let t = t.clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

/// The sum of four random bytes, with a mean of 0 and a variance of 1.
fn nearly_normal(bytes: [u8; 4]) -> f32 {
    let word = u32::from_ne_bytes(bytes);
    let pairs = (word & 0xff_00ff) + (word >> 8 & 0xff_00ff);
    (((pairs & 0xffff) + (pairs >> 16)) as i32 - 510) as f32 / 147.8
}

/// A number that tells nothing of its neighbours'.
pub fn scramble(seed: u64) -> u64 {
    fastrand::Rng::with_seed(seed).u64(..)
}
