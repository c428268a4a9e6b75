//! The odds that a match is no accident.
//!
//! Whitened overlaps that correlate by ρ over ν independent samples have the log-likelihood ratio `−ν/2 · ln(1 − ρ²)`
//! against unrelated ones. Only samples where both images have content count, so ν comes from the variance that the
//! correlation has under random signs: `Σ a²b² / (Σ a² · Σ b²)`, times the area of a sample. A bead is then a few samples,
//! however bright it is. The odds are that ratio over the number of shifts that were tried.

use imagekit_core::engine::{Gains, OverlapSums};

use super::spectrum::{Spectrum, geometric_mean};

/// The log-odds at which a match is trusted, and by which it must lead any rival: about a thousand to one.
pub(crate) const TRUST: f64 = 7.0;
/// Nothing contradicts a match whose overlaps would correlate this well without their noise.
pub(super) const COHERENT: f64 = 0.8;
/// The [support](Agreement::support) of more features than a sensor has specks of dust.
pub(super) const RICH: f64 = 90.0;
/// Compression and what is left of a sensor's pattern correlate about this much, however many samples there are.
const SYSTEMATIC: f64 = 0.01;
/// One feature matches any other of its kind, since the shift and the gain are fitted. It has about this many samples.
const ONE_FEATURE: f64 = 5.0;
/// Above this, correlations differ by aliasing and interpolation alone.
const PERFECT: f64 = 0.995;

/// How two whitened overlaps agree in one band of frequency.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Agreement {
    /// ρ.
    pub correlation: f64,
    /// The correlation that they would have without their noise. Content that only one of them has lowers it.
    pub coherence: f64,
    /// The standard deviation that the noise gives the coherence.
    pub deviation: f64,
    /// The independent samples in the overlap, as [`Spectrum::degrees_of_freedom`] counts them.
    pub samples: [f64; 2],
    /// The cross-power in each bin that was put down to the sensor's pattern.
    pub white: f64,
}

impl Agreement {
    /// `weights` are those of the cross-power, with the `sign` of the contrast. The overlap takes the fraction `area` of
    /// the FFT shape. Where the images have not moved, what they share at the highest frequencies is the sensor's pattern,
    /// unless they are the same; elsewhere it is content.
    pub fn new(spectrum: &Spectrum<'_>, weights: &Gains, sign: f64, area: f64, is_unmoved: bool) -> Self {
        /// Images that correlate this well are the same.
        const SAME: f64 = 0.9;
        let (bins, power) = (
            spectrum.total(weights, |ring| ring.bins),
            [0, 1].map(|side| spectrum.total(weights, |ring| ring.power[side])),
        );
        let (mut cross, (mut noise, white)) =
            (sign * spectrum.total(weights, |ring| ring.cross), spectrum.floor);
        let white = (sign * white).max(0.0);
        let is_sensor = is_unmoved && cross < SAME * geometric_mean(power);
        if is_sensor {
            cross -= bins * white;
        } else {
            let unshared = 1.0 - white / geometric_mean(noise).max(f64::MIN_POSITIVE);
            noise = noise.map(|noise| noise * unshared);
        }
        if geometric_mean(power) <= 0.0 {
            return Self::default();
        }
        let signal =
            geometric_mean([0, 1].map(|side| (power[side] - bins * noise[side]).max(1e-3 * power[side])));
        let samples = spectrum.degrees_of_freedom(weights).map(|samples| samples * area);
        // Noise is seldom quite white, so its level is known to a tenth at best.
        let deviation = (geometric_mean(power) / signal - 1.0) * (2.0 / samples[1] + 0.01).sqrt();
        Self {
            correlation: cross / geometric_mean(power),
            coherence: cross / signal,
            deviation,
            samples,
            white: if is_sensor { sign * white } else { 0.0 },
        }
    }

    /// At a wrong shift, content that is as fine as noise passes for it, and the coherence is far over 1. The noise is the
    /// images' own, so a `clearer` fit of them then tells how much there is.
    pub fn take_noise_of(&mut self, clearer: &Self) {
        let coherence = self.correlation * clearer.coherence / clearer.correlation;
        if self.coherence - self.deviation > 2.0 && (0.0..self.coherence).contains(&coherence) {
            (self.coherence, self.deviation) = (coherence, clearer.deviation);
        }
    }

    /// The log-likelihood ratio against noise, which takes no account of lookalikes.
    pub fn against_noise(&self) -> f64 {
        log_likelihood(self.correlation, self.samples[1])
    }

    /// That against unrelated textures with the same spectra.
    pub fn against_texture(&self) -> f64 {
        log_likelihood(self.correlation, self.samples[0])
    }

    /// The squared z-score of the correlation under random signs, for content of this [`sparsity`]. It is about
    /// [`ONE_FEATURE`] for each feature that matches.
    pub fn support(&self, sparsity: f64) -> f64 {
        // A match makes the same bins strong in both images, by `1 + ρ²` for Gaussian textures, which is no spikiness.
        let (squared, [samples, even]) = (self.correlation.max(0.0).powi(2), self.samples);
        squared / (sparsity / even.min(samples * (1.0 + squared)) + SYSTEMATIC * SYSTEMATIC)
    }

    /// The log-likelihood ratio against unrelated content of this [`sparsity`].
    pub fn against_lookalikes(&self, sparsity: f64) -> f64 {
        if self.correlation <= 0.0 {
            return 0.0;
        }
        // The noise is spread over all the overlap, and only some of it lies on the features.
        let assured = (self.coherence - self.deviation).min(1.0).max(self.correlation);
        let local =
            (1.0 / assured + (1.0 / self.correlation - 1.0 / assured) / sparsity).recip().min(PERFECT);
        let precision = -(-local * local).ln_1p() / (local * local);
        0.5 * (self.support(sparsity) - ONE_FEATURE).max(0.0) * precision + sparsity.ln()
    }
}

fn log_likelihood(correlation: f64, samples: f64) -> f64 {
    -0.5 * (-correlation.clamp(0.0, PERFECT).powi(2)).ln_1p() / (1.0 / samples + SYSTEMATIC * SYSTEMATIC)
}

/// The overlap's `area` over that in which both whitened images have their content: their co-kurtosis, over the
/// `1 + 2ρ²` of Gaussian textures. It is 1 for those and for noise.
pub(super) fn sparsity(sums: &OverlapSums, area: f64) -> f64 {
    let squares = (sums.squares[0] * sums.squares[1]).max(f64::MIN_POSITIVE);
    (area * sums.product_squared / (squares + 2.0 * sums.product.powi(2))).max(1.0)
}
