//! A refined candidate, and what can be said of it.

use std::f64::consts::TAU;

use imagekit_core::engine::Gains;
use imagekit_core::volume;

use super::evidence::{Agreement, COHERENT};
use super::newton::{Direction, RIDGE, Setting, Step};
use super::parameters::is_unmoved;
use super::refine::TAPER;
use super::shading::Shading;
use super::spectrum::{BANDS, CUT_OFFS, ROLL_OFFS, Spectrum, product};
use super::{Covariance, Pairs};
use crate::register::Geometry;
use crate::{Shift, Xyz};

/// A window w with that [`TAPER`] keeps this fraction of a side for a correlation: `(∫w²)² / ∫w⁴`.
const TAPER_KEEPS: f64 = 0.793;

/// However short a ridge is, a place on it has this standard error, in pixels.
const RIDGE_ERROR: f64 = 4.0;

#[derive(Clone)]
pub(super) struct Fit {
    pub pair: usize,
    pub shift: Shift,
    pub sign: f64,
    pub bands: [Agreement; BANDS],
    /// The band that agrees most significantly, and the [`sparsity`](super::evidence::sparsity) of the content in it.
    pub band: usize,
    pub sparsity: f64,
    /// Whether a ripple may have pulled it.
    pub has_lines: bool,
    pub directions: [Direction; 3],
    pub polished: Option<Covariance>,
    /// How far the content is alike along a direction in the plane that it leaves free.
    pub ridge_length: f64,
    pub weights: Gains,
    pub shading: Shading,
    pub is_settled: bool,
}

impl Fit {
    pub fn agreement(&self) -> &Agreement {
        &self.bands[self.band]
    }

    pub fn support(&self) -> f64 {
        self.agreement().support(self.sparsity)
    }

    /// Whether the content fills half of the overlap or more.
    pub fn is_texture(&self) -> bool {
        self.sparsity <= 2.0
    }

    /// Whether nothing in the overlap contradicts it.
    pub fn is_coherent(&self) -> bool {
        self.agreement().coherence + self.agreement().deviation >= COHERENT
    }

    /// Whether it is more than noise gives at the best of a thousand shifts.
    pub fn is_significant(&self) -> bool {
        self.agreement().against_noise() > super::TRUST
    }

    pub fn is_unmoved(&self) -> bool {
        self.is_at(Shift::ZERO)
    }

    /// Whether the camera's peak, which is as wide as the band's features, may have pulled it to where it is.
    pub fn is_at(&self, camera: Shift) -> bool {
        is_unmoved((self.shift - camera) / (CUT_OFFS[1] / CUT_OFFS[self.band]).max(1.0))
    }

    /// The z of a shallow stack is free unless it is known to half a slice.
    pub fn covariance(&self, geometry: &Geometry) -> Covariance {
        self.polished.unwrap_or(Covariance(self.directions.map(|direction @ Direction { unit, .. }| {
            match direction.error() {
                error if error > 0.5 && unit.z.abs() > 0.9 && geometry.is_shallow() => (unit, f64::INFINITY),
                f64::INFINITY if unit.z.abs() < 0.9 => (unit, (self.ridge_length / 6.0).max(RIDGE_ERROR)),
                error => (unit, error),
            }
        })))
    }

    /// The direction in the plane that has less than this `fraction` of the other's curvature.
    pub fn ridge(&self, fraction: f64) -> Option<usize> {
        (0..2)
            .find(|&along| self.directions[along].curvature < fraction * self.directions[1 - along].curvature)
    }

    pub fn free_ridge(&mut self) {
        self.ridge(RIDGE).into_iter().for_each(|along| self.directions[along].chance = f64::INFINITY);
    }

    /// Turns the directions in the plane so that the flatter runs along a ridge, and leaves it free.
    pub fn free_along(&mut self, ridge: Shift) {
        let flat = usize::from(self.directions[1].curvature < self.directions[0].curvature);
        self.directions[flat] = Direction { unit: ridge, chance: f64::INFINITY, ..self.directions[flat] };
        self.directions[1 - flat].unit = Shift::xy(-ridge.y, ridge.x);
    }

    /// Whether chance could nearly have given the curvature along some direction.
    pub fn is_marginal(&self) -> bool {
        self.directions.iter().any(|direction| {
            direction.whole.is_none()
                && (direction.curvature < 2.5 * direction.chance || direction.error() > 0.1)
        })
    }

    /// The log-likelihood by which it fits better than a fit to nearly the same overlap, in the finer of their bands.
    pub fn lead(&self, other: &Self) -> f64 {
        let [own, theirs] = [self, other].map(|fit| fit.bands[self.band.min(other.band)]);
        own.against_texture() - Agreement { samples: own.samples, ..theirs }.against_texture()
    }

    /// By how many standard deviations its coherence falls short of another's, in the band where it does so most.
    pub fn shortfall(&self, other: &Self) -> f64 {
        /// Coherences that differ by less than this may do so by shading or aliasing.
        const ALIKE: f64 = 0.03;
        let in_band = |(own, theirs): (&Agreement, &Agreement)| {
            let best = theirs.coherence.min(1.0);
            // Another part of the same scene would have changed more, or less.
            let sampling = (1.0 - best) * (2.0 * other.sparsity / theirs.samples[0]).sqrt();
            (best - own.coherence - ALIKE)
                / (own.deviation.powi(2) + theirs.deviation.powi(2) + sampling.powi(2) + 1e-4).sqrt()
        };
        self.bands.iter().zip(&other.bands).map(in_band).fold(0.0, f64::max)
    }

    pub fn agreements(
        &self,
        spectrum: &Spectrum<'_>,
        whitening: &[Gains; 2],
        shift: Shift,
        pairs: &Pairs<'_>,
    ) -> [Agreement; BANDS] {
        let (weights, is_unmoved) =
            (product(&whitening[0], &whitening[1]), is_unmoved(shift) && !pairs.parameters.is_link());
        let area = area(pairs, self.pair, shift) / volume(pairs.geometry.fft_shape) as f64;
        ROLL_OFFS.each_ref().map(|roll_off| {
            Agreement::new(spectrum, &product(&weights, roll_off), self.sign, area, is_unmoved)
        })
    }

    /// Takes one Newton step.
    pub fn step(&mut self, spectrum: &Spectrum<'_>, pairs: &Pairs<'_>) {
        let (geometry, masks) =
            (pairs.geometry, pairs.gaps.map_or(Shift::ZERO, |gaps| gaps[self.pair].bandwidth));
        let (sides, thick) = (geometry.overlap([0; 2], self.shift).size, geometry.thick_axes(self.shift));
        // The window leaves fewer independent bins than the FFT shape has. What has changed lies where the content does.
        let Agreement { correlation, coherence, deviation, white, .. } = *self.agreement();
        let changed = ((1.0 - coherence - deviation) / (1.0 - correlation)).clamp(0.0, 1.0);
        let setting = Setting {
            sign: self.sign,
            whole: Xyz::from_fn(|axis| {
                (!thick[axis]).then(|| if geometry.either()[axis] == 1 { 0.0 } else { f64::INFINITY })
            }),
            windows: Xyz::from_array(sides).map(window_bandwidth) + masks,
            dependent: volume(geometry.fft_shape) as f64 / area(pairs, self.pair, self.shift)
                * (1.0 + (self.sparsity - 1.0) * changed.max(0.0)),
            white,
            shading: self.shading.assured,
        };
        // What fails to match at fine scales may still pull, so the weights end an octave above the band.
        let step = Step::new(spectrum, self.band.saturating_sub(1), &setting);
        (self.shift, self.has_lines) = (self.shift + step.by, step.has_lines);
        (self.directions, self.weights, self.is_settled) = (step.directions, step.weights, step.is_last);
        self.shading.measure_width(spectrum.rings, &step.weights);
    }
}

/// The mean squared frequency of a window over `side` pixels, in cycles per pixel.
fn window_bandwidth(side: usize) -> f64 {
    // Over a smoothstep of length 1, the squared slope sums to 6/5 and the squared value to 13/35.
    let (side, slope) = (side as f64, 0.5 * TAPER * side as f64);
    2.0 * 1.2 / slope / (side - 2.0 * slope * (1.0 - 13.0 / 35.0)) / (TAU * TAU)
}

/// The pixels that the window and the masks leave of an overlap.
pub(super) fn area(pairs: &Pairs<'_>, pair: usize, shift: Shift) -> f64 {
    let kept = |side: usize| side as f64 * if side < 4 { 1.0 } else { TAPER_KEEPS };
    pairs.gaps.map_or(1.0, |gaps| gaps[pair].kept)
        * pairs.geometry.overlap([0; 2], shift).size.map(kept).iter().product::<f64>()
}
