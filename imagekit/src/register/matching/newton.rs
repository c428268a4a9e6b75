//! One step of Newton's method on the logarithm of the weighted cross-correlation `C = Σ W · Re c`.
//!
//! With `c = B A* exp(2πi f·d)`, a step is `Δd = −H⁻¹ g / 2π`, where `g = Σ W f Im c / C` and
//! `H = Σ W f fᵀ Re c / C + g gᵀ`. The covariance is the sandwich estimate `H⁻¹ Var(g) H⁻¹ / 4π²`.
//!
//! Windows and masks frame the same content in both images, and follow the shift. They match each other wherever they are put, so
//! their part of H is taken out. Along fibres it is all there is.

use std::f64::consts::TAU;

use glam::DMat3;
use imagekit_core::engine::{Gains, RingSums};

use super::Covariance;
use super::covariance::{along, eigenvectors, outer};
use super::spectrum::{Spectrum, frequency, product};
use crate::{Shift, Xyz};

/// Noise alone has maxima too, whose curvature is up to about this many times its standard deviation.
const CHANCE_CURVATURE: f64 = 2.5;
/// The curvature along a ridge is less than this fraction of the greatest.
pub(super) const RIDGE: f64 = 0.1;
/// There the climb has had the choice of many such maxima, so theirs reaches this.
const CHANCE_ON_RIDGE: f64 = 4.5;
/// The lines of a spectrum count in full where the rest of it confirms them to this standard error, in pixels.
const CONFIRMED: f64 = 0.2;

/// The logarithm of the correlation along one principal direction. Curvatures are in squared cycles per pixel.
#[derive(Clone, Copy, Default)]
pub(super) struct Direction {
    pub unit: Shift,
    /// The content's curvature, the most that chance gives, and the windows' curvature.
    pub curvature: f64,
    pub chance: f64,
    pub windows: f64,
    /// What the sensor's pattern adds to the curvature at zero.
    pub sensor: f64,
    /// The standard deviation of the slope.
    pub scatter: f64,
    /// The standard error, where the overlap is too thin for a fraction of a pixel.
    pub whole: Option<f64>,
}

impl Direction {
    pub fn error(&self) -> f64 {
        let assured = (self.curvature.max(0.0).powi(2) - self.chance.powi(2)).sqrt();
        self.whole.unwrap_or(if assured > 0.0 { self.scatter / (TAU * assured) } else { f64::INFINITY })
    }

    /// The standard deviation of the peak, in pixels.
    pub fn width(&self) -> f64 {
        (TAU * (self.curvature + self.windows).max(self.windows).sqrt()).recip()
    }
}

/// What a step depends on, beside the spectrum.
pub(super) struct Setting {
    /// −1 where the contrast is inverted.
    pub sign: f64,
    /// The standard error along each axis on which the overlap is too thin for a fraction of a pixel.
    pub whole: Xyz<Option<f64>>,
    /// The mean squared frequency of the windows and masks.
    pub windows: Shift,
    /// How many bins make an independent one.
    pub dependent: f64,
    /// The cross-power in each bin that may be the sensor's pattern.
    pub white: f64,
    /// How the logarithm of the images' ratio rises along each axis.
    pub shading: Shift,
}

#[derive(Clone, Copy)]
pub(super) struct Step {
    pub by: Shift,
    pub directions: [Direction; 3],
    pub weights: Gains,
    pub is_last: bool,
    /// Whether the spectrum has lines that the rest of it does not confirm.
    pub has_lines: bool,
}

impl Step {
    /// With the likelihood weights of a band. A ripple is a line in the spectrum with a phase of its own, and so are the
    /// harmonics of a lattice, but theirs is the shift's. The rest of the spectrum tells which it is (Hausman's test).
    pub fn new(spectrum: &Spectrum<'_>, band: usize, setting: &Setting) -> Self {
        let weights = spectrum.likelihood_weights(band);
        let full = Self::with(spectrum, weights, setting);
        let Some(without_lines) = spectrum.against_lines() else { return full };
        let rest = Self::with(spectrum, product(&weights, &without_lines), setting);
        let covariance = Covariance(rest.directions.map(|direction| (direction.unit, direction.error())));
        let confirms = covariance.in_plane() <= CONFIRMED && covariance.covers(full.by - rest.by, 0.0);
        Self { has_lines: !confirms, ..if confirms || covariance.is_void() { full } else { rest } }
    }

    fn with(spectrum: &Spectrum<'_>, weights: Gains, setting: &Setting) -> Self {
        let thick = setting.whole.map(|whole| whole.is_none());
        let only_thick =
            |vector: Shift| vector.zip_with(thick, |along, is_thick| if is_thick { along } else { 0.0 });
        let height = spectrum.total(&weights, |ring| ring.cross);
        let weights = weights.map(|weight| if height * setting.sign > 0.0 { weight / height } else { 0.0 });
        let squared = product(&weights, &weights);
        let by_frequency = |gains: &Gains| std::array::from_fn(|ring| gains[ring] * frequency(ring).powi(2));
        let slope = only_thick(Xyz::from_fn(|axis| spectrum.total(&weights, |ring| ring.slope[axis])));
        let total =
            matrix(thick, |term| spectrum.total(&weights, |ring| ring.curvature[term])) + outer(slope);
        let windows = DMat3::from_diagonal(only_thick(setting.windows).to_array().into());
        let scatter =
            matrix(thick, |term| setting.dependent * spectrum.total(&squared, |ring| ring.scatter[term]));
        // Over a ring, f⁴ cos⁴ is 3/4 of f² times f² cos², and f² cos² is half of f².
        let noise = matrix(thick, |term| {
            0.75 * setting.dependent * spectrum.total(&by_frequency(&squared), |ring| ring.scatter[term])
        });
        let sensor = 0.5 * setting.white * spectrum.total(&by_frequency(&weights), |ring| ring.bins);

        let units = eigenvectors(total - windows);
        let sharpest = units
            .iter()
            .filter(|unit| unit.z.abs() < 0.9)
            .map(|&unit| along(total - windows, unit))
            .fold(0.0, f64::max);
        let mut step = Self {
            by: Shift::ZERO,
            directions: Default::default(),
            weights,
            is_last: true,
            has_lines: false,
        };
        for (axis, unit) in units.into_iter().enumerate() {
            let (own, windows, slope) = (along(total, unit), along(windows, unit), slope.dot(unit));
            let [noise, scatter] = [noise, scatter].map(|variance| along(variance, unit).max(0.0).sqrt());
            let is_ridge = unit.z.abs() < 0.9 && own - windows < RIDGE * sharpest;
            // Stripes and hot pixels come with a pattern, and are not as white.
            let chance =
                if is_ridge { (noise * CHANCE_ON_RIDGE).max(3.0 * sensor) } else { noise * CHANCE_CURVATURE };
            let curvature = own - windows - sensor * (1.0 - unit.z * unit.z);
            let mut direction =
                Direction { unit, curvature, chance, windows, sensor, scatter, whole: setting.whole[axis] };
            if direction.whole.is_none() && own > 0.0 {
                // Rings that each want a shift of their own show a bias, which their number does not average away.
                let misfit = |(ring, weight): (&RingSums, f64)| {
                    let share = along(matrix(thick, |term| ring.curvature[term]), unit) / own;
                    (weight * (Shift::from_array(ring.slope).dot(unit) - share * slope)).powi(2)
                };
                direction.scatter =
                    scatter.max((0.5 * spectrum.rings.iter().zip(weights).map(misfit).sum::<f64>()).sqrt());
                let (error, width) = (direction.error(), direction.width());
                let curvature = if error.is_finite() { direction.curvature.max(0.25 * own) } else { own };
                let by = (-slope / (TAU * curvature)).clamp(-width, width);
                step.by += unit * by;
                // The curvature is known to some percent, and less well far from the summit.
                let left = by.abs() * (0.03 + windows / own + (by / width).powi(2));
                step.is_last &= left <= 0.15 * error + 5e-4 && by.abs() < 0.3 * width;
                // Short of the summit, the slope itself adds to the scatter, so a large error is no reason to stop.
                step.is_last &= error < 0.1 || slope.abs() <= 0.5 * scatter;
                // Shading adds half of its slope to that of ln C.
                direction.scatter = direction.scatter.hypot(0.5 * setting.shading.dot(unit) / TAU);
            }
            step.directions[axis] = direction;
        }
        step
    }
}

/// A symmetric matrix from its terms, with 0 along the axes that are not `kept`.
fn matrix(kept: Xyz<bool>, term: impl Fn(usize) -> f64) -> DMat3 {
    let of = |number, i, j| if kept[i] && kept[j] { term(number) } else { 0.0 };
    let [xy, xz, yz] = [of(3, 0, 1), of(4, 0, 2), of(5, 1, 2)];
    DMat3::from_cols_array(&[of(0, 0, 0), xy, xz, xy, of(1, 1, 1), yz, xz, yz, of(2, 2, 2)])
}
