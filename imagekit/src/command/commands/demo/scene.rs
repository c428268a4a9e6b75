//! A made-up field of stained cells, which can be photographed at any position.

use std::f64::consts::TAU;

use crate::ndarray::Array3;
use fastrand::Rng;

/// How far apart the cells lie, in pixels.
const SPACING: f64 = 105.0;
/// The grey value between the cells.
const BACKGROUND: f64 = 10.0;
/// The fraction of the light that the corners of a picture lose.
const VIGNETTING: f64 = 0.25;
/// How many widths from its centre a spot is drawn.
const REACH: f64 = 3.5;

/// A Gaussian spot: its centre, its width, and its height in red, green and blue.
struct Spot {
    centre: [f64; 2],
    sigma: f64,
    colour: [f64; 3],
}

pub struct Scene(Vec<Spot>);

/// Close to a normal draw of variance 1.
pub fn normal(random: &mut Rng) -> f64 {
    2.0 * (random.f64() + random.f64() + random.f64() - 1.5)
}

impl Scene {
    /// Covers this width and height, and a little more, with cells.
    pub fn new(size: [f64; 2], random: &mut Rng) -> Self {
        let mut scene = Self(Vec::new());
        for row in 0..(size[1] / SPACING) as usize + 2 {
            for column in 0..(size[0] / SPACING) as usize + 2 {
                let cell = [column as f64 - 0.5 * (row % 2) as f64, row as f64];
                scene.add_cell(cell.map(|along| SPACING * (along + 0.16 * normal(random))), random);
            }
        }
        scene
    }

    /// A blue nucleus, green fibres that run out from it, and orange granules around it.
    fn add_cell(&mut self, [x, y]: [f64; 2], random: &mut Rng) {
        let (sin, cos) = (TAU * random.f64()).sin_cos();
        let (stretch, size) = (1.1 + 0.35 * random.f64(), 0.8 + 0.4 * random.f64());
        let [fibres, granules] = [(); 2].map(|()| 0.5 + 0.8 * random.f64());
        let mut add = |radius: f64, angle: f64, sigma, colour: [f64; 3], gain: f64| {
            let (along, across) =
                (size * radius * angle.cos() * stretch, size * radius * angle.sin() / stretch);
            let centre = [x + along * cos - across * sin, y + along * sin + across * cos];
            self.0.push(Spot { centre, sigma, colour: colour.map(|value| value * gain) });
        };
        add(0.0, 0.0, 28.0 * size, [10.0, 14.0, 8.0], 1.0);
        for n in 0..220 {
            // A sunflower's spiral fills the disc evenly.
            add(
                15.0 * (f64::from(n) / 220.0).sqrt(),
                2.4 * f64::from(n),
                1.7,
                [6.0, 11.0, 30.0],
                size * size * (0.5 + random.f64()),
            );
        }
        for _ in 0..36 {
            let (mut angle, mut bend, length) = (TAU * random.f64(), 0.0, 25.0 + 35.0 * random.f64());
            for step in 0..length as u32 {
                let radius = 17.0 + f64::from(step);
                bend = 0.95 * bend + 0.11 * normal(random);
                angle += bend / radius;
                add(radius, angle, 0.9, [5.0, 30.0, 13.0], fibres * (1.0 - 0.7 * f64::from(step) / length));
            }
        }
        for _ in 0..110 {
            let radius = 18.0 + 45.0 * random.f64().powi(2);
            add(
                radius,
                TAU * random.f64(),
                0.9 + 0.7 * random.f64(),
                [130.0, 40.0, 12.0],
                granules * random.f64(),
            );
        }
    }

    /// A picture with shading and shot noise, as `[c, y, x]`, whose first pixel is at `corner`.
    pub fn photograph(&self, corner: [f64; 2], size: [usize; 2], random: &mut Rng) -> Array3<u8> {
        let mut light = vec![[BACKGROUND; 3]; size[0] * size[1]];
        let middle = [0, 1].map(|axis| corner[axis] + size[axis] as f64 / 2.0);
        let is_seen = |spot: &&Spot| {
            (0..2).all(|axis| {
                (spot.centre[axis] - middle[axis]).abs() < size[axis] as f64 / 2.0 + REACH * spot.sigma
            })
        };
        for Spot { centre, sigma, colour } in self.0.iter().filter(is_seen) {
            let centre = [0, 1].map(|axis| centre[axis] - corner[axis]);
            let [columns, rows] = [0, 1].map(|axis| {
                let [first, end] = [-REACH, REACH]
                    .map(|reach| ((centre[axis] + reach * sigma).ceil() as usize).min(size[axis]));
                first..end
            });
            let height = |at: usize, axis: usize| (-0.5 * ((at as f64 - centre[axis]) / sigma).powi(2)).exp();
            let along_x: Vec<_> = columns.clone().map(|column| height(column, 0)).collect();
            for row in rows {
                let along_y = height(row, 1);
                for (pixel, along_x) in light[row * size[0]..][columns.clone()].iter_mut().zip(&along_x) {
                    *pixel = [0, 1, 2].map(|c| pixel[c] + colour[c] * along_y * along_x);
                }
            }
        }
        Array3::from_shape_fn((3, size[1], size[0]), |(c, y, x)| {
            let off_centre =
                |at: usize, axis: usize| (2.0 * at as f64 / size[axis] as f64 - 1.0).powi(2) / 2.0;
            let value =
                light[y * size[0] + x][c] * (1.0 - VIGNETTING * (off_centre(x, 0) + off_centre(y, 1)));
            (value + 0.5 * value.sqrt() * normal(random)).round() as u8
        })
    }
}
