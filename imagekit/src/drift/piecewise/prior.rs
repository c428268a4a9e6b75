//! The most probable field, under a Gaussian prior whose spectrum is learnt from the movie.
//!
//! Each coefficient has the variance λ of its band. A frame's coefficients solve `(Φᵀ W Φ + 1/λ) c = Φᵀ y`, by conjugate gradients. What
//! the evidence still asks of a mode then, `q = Φᵀ (y − W Φ c)`, should have the variance `h / (1 + λ h)`, where `h` is the mode's
//! information. If a band's `q²` are ρ times that, then `1 + λ h` should be ρ times as large. A band that does not stand out from the
//! noise gets no variance at all, so a movie that only shifts has no field.

use std::borrow::Cow;

use imagekit_core::executor::{check_cancelled, until_cancelled};
use imagekit_cpu::matrix::{dot, multiply};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::CERTAIN;
use super::evidence::Evidence;
use super::lattice::{Band, Lattice};
use crate::Result;

/// Conjugate gradients stop when the next step would be about this many squared standard errors long, or after so many steps.
const SOLVED: f32 = 0.02;
const MOST_STEPS: usize = 60;
/// The most modes that the preconditioner solves for together.
const MOST_COUPLED: usize = 128;
/// The rounds of learning for each template, and the most times that one frame's prior is widened in a step.
const LEARNING_ROUNDS: usize = 4;
const WIDENINGS: usize = 6;
/// Noise may be this many times as large as it was measured. Heuristic.
const SLACK: f32 = 1.25;
/// Noise passes a band's threshold with a chance of about e to the minus this: for a movie, and for a single frame.
const RARITIES: [f32; 2] = [6.0, 10.0];
/// Bands are proven if they fit with no more modes than this share of the places.
const PROVEN: f32 = 0.75;
/// At most so many of a frame's suspects get a trial, which is a solution each. Chance makes about one.
const MOST_TRIED: usize = 8;
/// A shift keeps at least this variance, in square pixels.
const LEAST_SHIFT: f32 = 0.01;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Prior {
    /// For each band.
    pub variances: Vec<f32>,
    /// The modes that are best determined, and `L⁻¹` of their matrix `L Lᵀ` in a typical frame, with its transpose. Empty parts of a frame
    /// couple these modes so strongly that conjugate gradients alone would not carry the field into them.
    coupled: Vec<usize>,
    factors: [Vec<f32>; 2],
    /// A smooth one to end with, if the frames show too few places to tell which bands they have.
    pub fallback: Option<Box<Self>>,
}

/// What one frame's evidence says of each band: the sum of `q² (1 + λ h) / h`, that of `h`, and how many modes are in those.
type Excess = Vec<[f32; 3]>;

impl Prior {
    /// Before anything is known: a field of a few times this `amplitude` in pixels, whose spectrum falls with the fifth power.
    pub fn smooth(lattice: &Lattice, amplitude: f32) -> Self {
        let variances = lattice
            .bands
            .iter()
            .map(|band| least(band).max(amplitude * amplitude * (1.0 + band.fineness / 4.0).powf(-2.5)));
        Self {
            variances: variances.collect(),
            coupled: Vec::new(),
            factors: Default::default(),
            fallback: None,
        }
    }

    /// Learns from frames, each with coefficients that it improves. If they `share_noise`, as that of one reference frame, they prove no
    /// more than one frame does.
    pub fn learn(
        &mut self,
        lattice: &Lattice,
        frames: &mut [(&Evidence, &mut Vec<f32>)],
        share_noise: bool,
    ) -> Result<()> {
        let mut typical = Evidence::none(lattice);
        for (evidence, _) in until_cancelled(&*frames) {
            let share = (frames.len() as f32).recip();
            typical
                .weights
                .iter_mut()
                .zip(&evidence.weights)
                .for_each(|(mean, weight)| *mean += share * weight);
        }
        for _ in 0..LEARNING_ROUNDS {
            self.couple(lattice, &typical);
            let excesses: Vec<_> = frames
                .par_iter_mut()
                .map(|(evidence, coefficients)| {
                    self.solve(lattice, evidence, &self.variances, coefficients).0
                })
                .collect();
            check_cancelled()?;
            for (number, (variance, band)) in self.variances.iter_mut().zip(&lattice.bands).enumerate() {
                let [squares, information, count] =
                    [0, 1, 2].map(|term| excesses.iter().map(|all| all[number][term]).sum::<f32>());
                if count > 0.0 {
                    let information = information / count;
                    let wanted = (1.0 + *variance * information) * squares / count;
                    let samples = if share_noise { count / frames.len() as f32 } else { count };
                    *variance = if wanted > threshold(samples, RARITIES[0]) {
                        (wanted - 1.0) / information
                    } else {
                        0.0
                    };
                }
                *variance = variance.max(least(band));
            }
        }
        self.couple(lattice, &typical);
        frames.par_iter_mut().for_each(|(evidence, coefficients)| {
            drop(self.solve(lattice, evidence, &self.variances, coefficients))
        });
        let weights = &typical.diagonal(lattice);
        self.fallback = (!self.is_proven(lattice, weights)).then(|| {
            let spreads = frames.iter().map(|(_, own)| spread(lattice, weights, own));
            let mut smooth = Self::smooth(lattice, (spreads.sum::<f32>() / frames.len() as f32).sqrt());
            smooth.couple(lattice, &typical);
            Box::new(smooth)
        });
        check_cancelled()
    }

    /// Any bands fit if they have about as many modes as a frame with these `weights` has places, and some of those swing wildly in between.
    fn is_proven(&self, lattice: &Lattice, weights: &[f32]) -> bool {
        let determined = |over_noise: f32| over_noise / (1.0 + over_noise);
        // A place counts as far as it tells a pixel. The shift takes up one of them.
        let places = weights.iter().copied().map(determined).sum::<f32>() - lattice.components as f32;
        let modes = lattice.by_squared_mode(weights).into_iter().zip(&lattice.band_of);
        let modes = modes.filter(|&(_, &band)| lattice.bands[band].fineness > 0.0);
        modes.map(|(h, &band)| determined(h * self.variances[band])).sum::<f32>() <= PROVEN * places.max(0.0)
    }

    /// Solves for one frame, and widens its own `variances` where it deforms more than the movie lets one expect. Returns the
    /// field's standard error along each axis.
    pub fn fit(
        &self,
        lattice: &Lattice,
        evidence: &Evidence,
        variances: &mut [f32],
        coefficients: &mut [f32],
    ) -> [f32; 3] {
        let (mut excess, mut errors) = self.solve(lattice, evidence, variances, coefficients);
        for _ in 0..WIDENINGS {
            let over = |&[squares, _, count]: &[f32; 3]| squares / count / threshold(count, RARITIES[1]);
            let most = excess.iter().map(over).fold(0.0, f32::max);
            if most <= 1.0 {
                break;
            }
            // The strongest bands go first, since they leak into the others.
            for (variance, band @ &[squares, information, count]) in variances.iter_mut().zip(&excess) {
                if over(band) > (0.1 * most).max(1.0) {
                    *variance = ((1.0 + *variance * information / count) * squares - count) / information;
                }
            }
            (excess, errors) = self.solve(lattice, evidence, variances, coefficients);
        }
        let mut admitted = Cow::Borrowed(evidence);
        for spot in until_cancelled(evidence.suspects.iter().rev().take(MOST_TRIED)) {
            let ((with, least), mut tried) = (admitted.with(lattice.components, spot), coefficients.to_vec());
            let (_, smaller) = self.solve(lattice, &with, variances, &mut tried);
            let [now, before] = [(&with, &tried[..]), (&admitted, coefficients)]
                .map(|(evidence, coefficients)| chi_squared(lattice, evidence, variances, coefficients));
            if now - least - before < f64::from(CERTAIN) {
                (admitted, errors) = (Cow::Owned(with), smaller);
                coefficients.copy_from_slice(&tried);
            }
        }
        errors
    }

    fn solve(
        &self,
        lattice: &Lattice,
        evidence: &Evidence,
        variances: &[f32],
        coefficients: &mut [f32],
    ) -> (Excess, [f32; 3]) {
        let variances: Vec<_> = lattice.band_of.iter().map(|&band| variances[band]).collect();
        let information = lattice.by_squared_mode(&evidence.diagonal(lattice));
        let posterior: Vec<_> =
            variances.iter().zip(&information).map(|(own, h)| own / (1.0 + own * h)).collect();
        // A mode with no variance stays at 0.
        let penalties: Vec<_> =
            variances.iter().map(|&own| if own > 0.0 { own.recip() } else { 0.0 }).collect();
        coefficients
            .iter_mut()
            .zip(&variances)
            .for_each(|(value, &own)| *value = if own > 0.0 { *value } else { 0.0 });

        let mut left = evidence.weigh(&lattice.at_patches(coefficients));
        left.iter_mut().zip(&evidence.scores).for_each(|(left, score)| *left = score - *left);
        let mut asked = lattice.by_mode(&left);
        let (mut direction, mut before) = (vec![0.0; asked.len()], f32::INFINITY);
        for _ in until_cancelled(0..MOST_STEPS) {
            let terms = asked.iter().zip(&*coefficients).zip(&penalties);
            let residual: Vec<_> = terms
                .map(|((asked, value), &penalty)| if penalty > 0.0 { asked - value * penalty } else { 0.0 })
                .collect();
            let downhill = self.precondition(&residual, &posterior);
            let length = dot(&residual, &downhill);
            if length.is_nan() || length <= SOLVED {
                break;
            }
            direction
                .iter_mut()
                .zip(&downhill)
                .for_each(|(along, down)| *along = down + length / before * *along);
            let response = lattice.by_mode(&evidence.weigh(&lattice.at_patches(&direction)));
            let held: f32 =
                direction.iter().zip(&penalties).map(|(along, penalty)| along * along * penalty).sum();
            let step = length / (dot(&direction, &response) + held);
            if !(step.is_finite() && step > 0.0) {
                break;
            }
            coefficients.iter_mut().zip(&direction).for_each(|(value, along)| *value += step * along);
            asked.iter_mut().zip(&response).for_each(|(asked, response)| *asked -= step * response);
            before = length;
        }

        let mut excess = vec![[0.0; 3]; lattice.bands.len()];
        for (mode, (&band, &h)) in lattice.band_of.iter().zip(&information).enumerate() {
            if h.is_normal() && h > 0.0 {
                // At the solution this is `q (1 + λ h)`. Unlike `q` itself, it hardly changes with the last steps to there.
                let (alone, [squares, all, count]) = (asked[mode] + h * coefficients[mode], excess[band]);
                excess[band] =
                    [squares + alone / h * alone / (1.0 + variances[mode] * h), all + h, count + 1.0];
            }
        }
        let mut by_axis =
            posterior.chunks(lattice.mode_count()).map(|of_axis| of_axis.iter().sum::<f32>().sqrt());
        (excess, [(); 3].map(|()| by_axis.next().unwrap_or(0.0)))
    }

    fn precondition(&self, residual: &[f32], posterior: &[f32]) -> Vec<f32> {
        let mut all: Vec<_> =
            residual.iter().zip(posterior).map(|(residual, variance)| residual * variance).collect();
        if !self.coupled.is_empty() {
            let mut part: Vec<_> = self.coupled.iter().map(|&mode| residual[mode]).collect();
            let (mut half, count) = (vec![0.0; part.len()], part.len());
            multiply(&part, &self.factors[1], count, &mut half);
            multiply(&half, &self.factors[0], count, &mut part);
            self.coupled.iter().zip(part).for_each(|(&mode, value)| all[mode] = value);
        }
        all
    }

    /// Makes the preconditioner for frames like the `typical` one.
    pub fn couple(&mut self, lattice: &Lattice, typical: &Evidence) {
        let information = lattice.by_squared_mode(&typical.diagonal(lattice));
        let variance = |mode: usize| self.variances[lattice.band_of[mode]];
        let determined = |mode: usize| variance(mode) * information[mode];
        let mut modes: Vec<_> = (0..information.len()).filter(|&mode| determined(mode) > 1.0).collect();
        modes.sort_by(|&a, &b| determined(b).total_cmp(&determined(a)));
        modes.truncate(MOST_COUPLED);
        let row = |&mode: &usize| {
            /// Far above the rounding of the matrix, which it keeps definite.
            const RIDGE: f32 = 1e-5;
            let mut unit = vec![0.0; information.len()];
            unit[mode] = 1.0;
            let mut all = lattice.by_mode(&typical.weigh(&lattice.at_patches(&unit)));
            all[mode] += variance(mode).recip() + RIDGE * information[mode];
            modes.iter().map(|&other| f64::from(all[other])).collect()
        };
        let inverse = inverse_factor(modes.par_iter().map(row).collect());
        let count = inverse.len();
        let entry = |row: usize, column: usize| inverse[row].get(column).copied().unwrap_or(0.0) as f32;
        self.factors = [
            (0..count * count).map(|at| entry(at / count, at % count)).collect(),
            (0..count * count).map(|at| entry(at % count, at / count)).collect(),
        ];
        modes.truncate(count);
        self.coupled = modes;
    }
}

/// The least variance of a band.
fn least(band: &Band) -> f32 {
    if band.fineness == 0.0 { LEAST_SHIFT } else { 0.0 }
}

/// The variance of a field along an axis of the plane, over the places that a frame with these `weights` shows.
fn spread(lattice: &Lattice, weights: &[f32], coefficients: &[f32]) -> f32 {
    let (field, count) = (lattice.at_patches(coefficients), lattice.patch_count());
    let along = |(field, weights): (&[f32], &[f32])| {
        let total = weights.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        let mean = dot(field, weights) / total;
        field.iter().zip(weights).map(|(at, weight)| weight / total * (at - mean).powi(2)).sum::<f32>()
    };
    0.5 * field.chunks(count).zip(weights.chunks(count)).take(2).map(along).sum::<f32>()
}

/// Twice the cost of some coefficients, under the evidence and these `variances`.
fn chi_squared(lattice: &Lattice, evidence: &Evidence, variances: &[f32], coefficients: &[f32]) -> f64 {
    let field = lattice.at_patches(coefficients);
    let patches = evidence.weigh(&field).into_iter().zip(&evidence.scores).zip(field);
    let modes = coefficients.iter().zip(&lattice.band_of).filter(|&(_, &band)| variances[band] > 0.0);
    patches
        .map(|((pull, &score), at)| (f64::from(pull) - 2.0 * f64::from(score)) * f64::from(at))
        .sum::<f64>()
        + modes.map(|(value, &band)| f64::from(value * value / variances[band])).sum::<f64>()
}

/// The mean of so many squares of standard normal numbers passes this with a chance of at most e to the minus `rarity`.
fn threshold(samples: f32, rarity: f32) -> f32 {
    SLACK * (1.0 + 2.0 * (rarity / samples).sqrt() + 2.0 * rarity / samples)
}

/// The rows of `L⁻¹`, up to the diagonal, where `L Lᵀ` is Cholesky's factorisation of a matrix, or of as much of it as is definite.
pub(super) fn inverse_factor(matrix: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    let mut inverse: Vec<Vec<f64>> = Vec::new();
    for (at, row) in matrix.iter().enumerate() {
        let of_factor: Vec<f64> =
            inverse.iter().map(|earlier| earlier.iter().zip(row).map(|(a, b)| a * b).sum()).collect();
        let pivot = (row[at] - of_factor.iter().map(|entry| entry * entry).sum::<f64>()).sqrt();
        if !pivot.is_normal() {
            break;
        }
        let mut own = vec![0.0; at + 1];
        own[at] = pivot.recip();
        for (earlier, entry) in inverse.iter().zip(of_factor) {
            own.iter_mut().zip(earlier).for_each(|(own, earlier)| *own -= entry / pivot * earlier);
        }
        inverse.push(own);
    }
    inverse
}
