//! What an instrument does to the light.

use std::f64::consts::TAU;

use fastrand::Rng;
use imagekit::ndarray::{Array2, Zip};

use super::field::{View, normal, uniform};
use super::specimen::Specimen;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nuisance {
    None,
    Vignetting,
    Sensor,
    Dust,
    RoundField,
    Overlay,
    Padding,
    Ripple,
    Gaps,
    Change,
}

pub const NUISANCES: [(Nuisance, &str); 10] = [
    (Nuisance::None, "none"),
    (Nuisance::Vignetting, "vignetting"),
    (Nuisance::Sensor, "sensor pattern"),
    (Nuisance::Dust, "dust"),
    (Nuisance::RoundField, "round field"),
    (Nuisance::Overlay, "scale bar"),
    (Nuisance::Padding, "zero padding"),
    (Nuisance::Ripple, "ripple"),
    (Nuisance::Gaps, "NaN"),
    (Nuisance::Change, "change"),
];

/// In counts, which are photons.
const OFFSET: f32 = 100.0;

#[derive(Clone, Copy, Debug)]
pub struct Microscope {
    pub nuisance: Nuisance,
    /// Draws what stays with the camera.
    pub camera: u64,
    pub size: [usize; 2],
    /// Those of a pixel whose brightness is 1.
    pub photons: f32,
}

impl Microscope {
    /// An image whose first pixel lies at `origin`. `random` draws what differs from one image to the next.
    pub fn expose(&self, specimen: &Specimen, origin: [f64; 2], random: &mut Rng) -> Array2<f32> {
        let (camera, size @ [width, height]) = (&mut Rng::with_seed(self.camera), self.size);
        let (view, sensor, [w, h]) =
            (View { origin, size }, View { origin: [0.0; 2], size }, size.map(|side| side as f64));
        let radius = |x: f64, y: f64| (2.0 * x / w - 1.0).hypot(2.0 * y / h - 1.0);
        let (mut light, is_stop) = (specimen.light(view), self.camera.is_multiple_of(2));
        match self.nuisance {
            Nuisance::Vignetting => {
                let fall = uniform(camera, 0.1, 0.6);
                light =
                    (light + 0.5) * sensor.map(|x, y| (-fall * radius(x + 0.05 * w, y).powi(2)).exp() as f32);
            }
            Nuisance::Dust => {
                let specks = sensor.scattered(
                    camera.u64(..),
                    w * h / uniform(camera, 4.0, 20.0),
                    uniform(camera, 1.0, 3.0),
                );
                light *= &(specks * -uniform(camera, 0.1, 0.4) as f32).mapv(f32::exp);
            }
            // A stop that is out of focus leaves a noisy rim with a soft edge.
            Nuisance::RoundField if is_stop => {
                let (reach, softness) = (uniform(camera, 1.0, 1.3), uniform(camera, 0.3, 3.0) / (0.5 * h));
                light *= &sensor.map(|x, y| (1.0 + ((radius(x, y) - reach) / softness).exp()).recip() as f32);
            }
            // Parts of the specimen brighten and fade, and all of it bleaches.
            Nuisance::Change => {
                light *= &(view.noise(random.u64(..), 25.0) * 0.25 - random.f32() * 0.5).mapv(f32::exp)
            }
            _ => {}
        }
        let mut image = light.mapv(|light| OFFSET + poisson(light.max(0.0) * self.photons, random));
        let mut paint = |value: f32, is_painted: &dyn Fn(f64, f64) -> bool| {
            Zip::indexed(&mut image).for_each(|(y, x), pixel| {
                *pixel = if is_painted(x as f64, y as f64) { value } else { *pixel }
            });
        };
        match self.nuisance {
            Nuisance::RoundField if is_stop => image.mapv_inplace(|pixel| pixel + 1.5 * normal(random)),
            Nuisance::RoundField => {
                let reach = uniform(camera, 1.0, 1.3);
                paint(0.0, &|x, y| radius(x, y) > reach);
            }
            Nuisance::Overlay => {
                let [left, top] = [uniform(camera, 0.1, 0.7) * w, uniform(camera, 0.75, 0.9) * h];
                let is_bar = |x: f64, y: f64| (0.0..0.22 * w).contains(&x) && (0.0..3.0).contains(&y);
                let is_caption = |x: f64, y: f64| {
                    (0.0..0.15 * w).contains(&x) && (-10.0..-3.0).contains(&y) && x % 4.0 < 1.0
                };
                paint(OFFSET + 5.0 * self.photons, &|x, y| {
                    is_bar(x - left, y - top) || is_caption(x - left, y - top)
                });
            }
            Nuisance::Padding => {
                let [left, right, top, bottom] = [w, w, h, h].map(|side| uniform(random, -0.04, 0.06) * side);
                paint(0.0, &|x, y| x < left || x >= w - right || y < top || y >= h - bottom);
            }
            Nuisance::Gaps => {
                let [left, top] = [uniform(random, 0.0, 0.8) * w, uniform(random, 0.0, 0.8) * h];
                paint(f32::NAN, &|x, y| {
                    (0.0..0.3 * w).contains(&(x - left)) && (0.0..0.3 * h).contains(&(y - top))
                });
            }
            Nuisance::Sensor => {
                // Offsets of about the noise, gains within some percent, and a few hot pixels.
                let [grain, stripes] =
                    [(); 2].map(|()| uniform(camera, 0.2, 1.0) as f32 * (0.5 * self.photons).sqrt());
                let (gain, columns) = (
                    uniform(camera, 0.0, 0.02) as f32,
                    Vec::from_iter((0..width).map(|_| stripes * normal(camera))),
                );
                Zip::indexed(&mut image).for_each(|(_, x), pixel| {
                    *pixel += (grain + gain * (*pixel - OFFSET)) * normal(camera) + columns[x]
                });
                (0..5).for_each(|_| {
                    image[[camera.usize(..height), camera.usize(..width)]] += 3.0 * self.photons
                });
            }
            Nuisance::Ripple => {
                let (frequency, (sin, cos)) =
                    (uniform(camera, 0.08, 0.35), uniform(camera, 0.0, TAU).sin_cos());
                let (height, phase) = (uniform(camera, 0.05, 0.4) * f64::from(self.photons), random.f64());
                image += &sensor
                    .map(|x, y| (height * (TAU * (frequency * (x * cos + y * sin) + phase)).sin()) as f32);
            }
            _ => {}
        }
        image.mapv_into(f32::round)
    }
}

/// By counting arrivals, or from 30 on by the normal distribution.
fn poisson(mean: f32, random: &mut Rng) -> f32 {
    if mean >= 30.0 {
        return mean + mean.sqrt() * normal(random);
    }
    let (mut product, least) = (1.0, (-mean).exp());
    let arrivals = std::iter::repeat_with(|| {
        product *= random.f32();
        product
    });
    arrivals.take_while(|&product| product > least).count() as f32
}
