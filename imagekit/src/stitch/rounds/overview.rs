//! Small pictures of whole rounds, which show how the slide went back on the stage, however far off.

use imagekit_core::executor::array_of_zeros;
use ndarray::{Array2, Zip};
use rayon::prelude::*;

use super::slide::{Slide, scaling};
use crate::camera::{Plane, sample};
use crate::register::{Camera, Model, Options, RegistrarState};
use crate::stitch::Position;
use crate::stitch::solve::median;
use crate::{Engine, Result, Transform, View, Xyz};

/// The larger round has about as many pixels as a square of this side…
const SIDE: f64 = 640.0;
/// …or more, to give the smaller one this side…
const LEAST_SIDE: f64 = 128.0;
/// …but no side longer than this. All heuristic.
const LONGEST: f64 = 3072.0;
/// The median of so many tiles is their shading, and no longer their content; and more tiles add little. Heuristic.
const SHADING_TILES: [usize; 2] = [9, 64];

pub(super) struct Overview {
    /// NaN where there is no tile.
    pixels: Plane,
    /// From those to the round's positions.
    to_positions: Transform,
    /// How much detail each tile has: the mean squared difference of neighbouring pixels.
    pub detail: Vec<f64>,
}

/// How many of the first round's pixels make one of an overview. A pixel of the later round is `scale` of those.
pub(super) fn step(first: &Slide<'_>, later: &Slide<'_>, scale: Xyz<f64>) -> f64 {
    let sides = [(first, Xyz::all(1.0)), (later, scale)].map(|(slide, scale)| {
        let [least, most] = slide.bounds();
        (most - least).zip_with(scale, |side, scale| side * scale)
    });
    let [a, b] = sides.map(|sides| (sides.x * sides.y).sqrt());
    let longest = sides.iter().map(|sides| sides.x.max(sides.y)).fold(0.0, f64::max);
    (a.max(b) / SIDE)
        .min(a.min(b) / LEAST_SIDE)
        .max(longest / LONGEST)
        .max(scale.x.max(scale.y))
        .max(1.0)
        .ceil()
}

impl Overview {
    /// With a pixel for so many of the round's along x and y, which are at least 1.
    pub fn new(slide: &Slide<'_>, steps: Xyz<f64>) -> Result<Self> {
        let bins = [steps.x, steps.y].map(|step| (step as usize).max(1));
        let thumbnail = |n: usize| Ok((n, binned(&sample::plane(&slide.tile(n), 0..1, 0)?, bins)));
        // Decoders use rayon too, and a thread that waits for one enters a bridge no second time.
        let mut thumbnails =
            (0..slide.positions.len()).par_bridge().map(thumbnail).collect::<Result<Vec<_>>>()?;
        thumbnails.sort_by_key(|&(n, _)| n);
        let mut thumbnails = Vec::from_iter(thumbnails.into_iter().map(|(_, thumbnail)| thumbnail));
        remove_shading(&mut thumbnails);

        let [least, most] = slide.bounds();
        let to_positions = Transform::from(Position { z: 0.0, ..least }) * scaling(Xyz { z: 1.0, ..steps });
        let to_pixels = to_positions.inverse();
        let last = to_pixels.apply(most);
        let mut sums: Array2<[f32; 2]> = array_of_zeros((last.y as usize + 2, last.x as usize + 2))?;
        for (n, thumbnail) in thumbnails.iter().enumerate() {
            let [width, height] = [0, 1].map(|axis| bins[axis].min(slide.size(n)[axis]) as f64);
            for ((y, x), &value) in thumbnail.indexed_iter().filter(|(_, value)| value.is_finite()) {
                let middle = Position::xy((x as f64 + 0.5) * width - 0.5, (y as f64 + 0.5) * height - 0.5);
                spread(&mut sums, to_pixels.apply(slide.positions[n] + middle), value);
            }
        }
        let pixels = sums.map(|[sum, weight]| sum / weight);
        Ok(Self { pixels, to_positions, detail: thumbnails.iter().map(detail).collect() })
    }

    /// What takes a later round's positions to this one's in the plane, if the slide moved by a `model`. It may be wrong.
    pub fn guess(&self, engine: &Engine, later: &Self, model: Model) -> Result<Option<Transform>> {
        let mut registrar = RegistrarState::new(engine, Options::new().model(model))?;
        registrar.camera = Camera::Removed;
        let found = registrar.pairs(&View::new(&self.pixels), &View::new(&later.pixels))?[0];
        Ok(found
            .best_transform()
            .map(|moved| self.to_positions * moved.inverse() * later.to_positions.inverse()))
    }
}

/// The means of the finite pixels in whole bins of a width and height.
pub(super) fn binned(plane: &Plane, [width, height]: [usize; 2]) -> Plane {
    let (width, height) = (width.min(plane.ncols()), height.min(plane.nrows()));
    let mut binned = Plane::zeros((plane.nrows() / height, plane.ncols() / width));
    let bands = plane.as_slice().expect("in standard layout").chunks(height * plane.ncols());
    for (mut out, band) in binned.outer_iter_mut().zip(bands) {
        let [mut sums, mut counts] = [(); 2].map(|()| vec![0.0; plane.ncols()]);
        for row in band.chunks(plane.ncols()) {
            for ((sum, count), &value) in sums.iter_mut().zip(&mut counts).zip(row) {
                *sum += if value.is_finite() { value } else { 0.0 };
                *count += f32::from(value.is_finite());
            }
        }
        for ((out, sums), counts) in out.iter_mut().zip(sums.chunks(width)).zip(counts.chunks(width)) {
            *out = sums.iter().sum::<f32>() / counts.iter().sum::<f32>();
        }
    }
    binned
}

/// Subtracts the tiles' median. Their shading makes a lattice that would match another round's at any step of the stage.
fn remove_shading(thumbnails: &mut [Plane]) {
    let shape = thumbnails[0].dim();
    if thumbnails.len() < SHADING_TILES[0] || thumbnails.iter().any(|thumbnail| thumbnail.dim() != shape) {
        return;
    }
    let some = Vec::from_iter(thumbnails.iter().step_by(thumbnails.len().div_ceil(SHADING_TILES[1])));
    let shading = Zip::indexed(&thumbnails[0]).par_map_collect(|at, _| {
        median(some.iter().map(|thumbnail| f64::from(thumbnail[at])).filter(|value| value.is_finite())) as f32
    });
    thumbnails.iter_mut().for_each(|thumbnail| *thumbnail -= &shading);
}

/// Adds a value, and its weight, to the four pixels around a position.
fn spread(sums: &mut Array2<[f32; 2]>, at: Position, value: f32) {
    let (whole, part) = (at.map(|along| along as usize), at.map(|along| along.max(0.0).fract() as f32));
    for (y, along_y) in [(whole.y, 1.0 - part.y), (whole.y + 1, part.y)] {
        for (x, along_x) in [(whole.x, 1.0 - part.x), (whole.x + 1, part.x)] {
            if let Some([sum, weight]) = sums.get_mut((y, x)) {
                (*sum, *weight) = (*sum + along_x * along_y * value, *weight + along_x * along_y);
            }
        }
    }
}

fn detail(thumbnail: &Plane) -> f64 {
    let pairs =
        thumbnail.windows((2, 2)).into_iter().map(|square| f64::from(square[(0, 0)] - square[(1, 1)]));
    pairs.filter(|step| step.is_finite()).map(|step| step * step).sum::<f64>() / thumbnail.len() as f64
}
