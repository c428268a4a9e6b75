//! Movies of tissue that deforms in a known way. The scene is a sum of waves, so it is exact at any position.

use std::f64::consts::TAU;

use imagekit::drift::Drift;
use imagekit::ndarray::{Array3, Array4, Axis};
use imagekit::{Shift, Xyz};
use test_support::scene::noise;

/// Where in the scene a frame's pixel looks, less that pixel.
pub type Motion<'a> = &'a dyn Fn(usize, Xyz<f64>) -> Shift;

/// Waves of any direction, with their phases.
pub struct Waves(Vec<(Xyz<f64>, f64)>);

impl Waves {
    /// So many waves, with lengths between these in pixels.
    pub fn new(seed: u64, count: usize, [shortest, longest]: [f64; 2], is_solid: bool) -> Self {
        let mut random = fastrand::Rng::with_seed(seed).fork();
        let wave = |_| {
            let (turn, rise) = (TAU * random.f64(), if is_solid { 2.0 * random.f64() - 1.0 } else { 0.0 });
            let direction =
                Xyz::new(turn.cos(), turn.sin(), 0.0) * (1.0 - rise * rise).sqrt() + Xyz::new(0.0, 0.0, rise);
            (direction * (TAU / (shortest * (longest / shortest).powf(random.f64()))), TAU * random.f64())
        };
        Self((0..count).map(wave).collect())
    }

    /// With a mean of 0 and a variance of 1.
    pub fn at(&self, place: Xyz<f64>) -> f64 {
        let mut sum = 0.0;
        for (wave, phase) in &self.0 {
            sum += ((wave.x * place.x + wave.y * place.y + wave.z * place.z + phase) as f32).cos();
        }
        f64::from(sum) * (2.0 / self.0.len() as f64).sqrt()
    }
}

/// For each frame and axis a smooth field with this RMS, whose waves are about so long.
pub fn wobble(frames: usize, rms: f64, length: f64, is_solid: bool) -> impl Fn(usize, Xyz<f64>) -> Shift {
    let fields = Vec::from_iter(
        (0..3 * frames as u64).map(|seed| Waves::new(100 + seed, 3, [length, 3.0 * length], is_solid)),
    );
    move |t, place| {
        Shift::from_fn(|axis| if axis < 2 || is_solid { rms * fields[3 * t + axis].at(place) } else { 0.0 })
    }
}

/// `[t, z, y, x]` about 1000, with a contrast of 100 where it `shows`, and noise of this deviation.
pub fn volumes(
    shape: [usize; 4],
    motion: Motion<'_>,
    shows: &dyn Fn(Xyz<f64>) -> bool,
    deviation: f32,
) -> Array4<f32> {
    let scene = Waves::new(1, 60, [5.0, 30.0], shape[1] > 1);
    let clean = Array4::from_shape_fn(shape, |(t, z, y, x)| {
        let place = Xyz::of([x, y, z]) + motion(t, Xyz::of([x, y, z]));
        1000.0 + if shows(place) { 100.0 * scene.at(place) as f32 } else { 0.0 }
    });
    noise(2, clean.raw_dim(), deviation) + clean
}

pub fn planes([t, y, x]: [usize; 3], motion: Motion<'_>, deviation: f32) -> Array3<f32> {
    volumes([t, 1, y, x], motion, &|_| true, deviation).index_axis_move(Axis(1), 0)
}

/// Every fourth pixel between two corners.
pub fn pixels([first, end]: [[usize; 3]; 2]) -> Vec<Xyz<f64>> {
    let along = |axis: usize| (first[axis]..end[axis]).step_by(4);
    along(2).flat_map(|z| along(1).flat_map(move |y| along(0).map(move |x| Xyz::of([x, y, z])))).collect()
}

/// The place in the scene that a pixel of a corrected frame shows.
pub fn shown(drift: &Drift, motion: Motion<'_>, t: usize, pixel: Xyz<f64>) -> Xyz<f64> {
    let read = drift.transform(t).apply(pixel) + drift.field(t).map_or(Shift::ZERO, |field| field.at(pixel));
    read + motion(t, read)
}

/// The RMS by which the trusted frames still move at these pixels once they are corrected.
pub fn left(drift: &Drift, motion: Motion<'_>, pixels: &[Xyz<f64>]) -> f64 {
    let times: Vec<_> =
        (0..drift.frames().len()).filter(|&t| !drift.marked().any(|marked| marked == t)).collect();
    let variance = |&pixel: &Xyz<f64>| {
        let places: Vec<_> = times.iter().map(|&t| shown(drift, motion, t, pixel)).collect();
        let mean = places.iter().copied().sum::<Shift>() / places.len() as f64;
        places.iter().map(|&place| (place - mean).length().powi(2)).sum::<f64>() / places.len() as f64
    };
    (pixels.iter().map(variance).sum::<f64>() / pixels.len() as f64).sqrt()
}
