//! Signal power S and noise power N by ring of frequency, and the weights that follow from them.

use std::sync::LazyLock;

use imagekit_core::Size;
use imagekit_core::engine::{Gains, RINGS_PER_CYCLE, RingSums};

/// The noise is measured on this fraction of the bins, those of highest frequency, which optics pass least of.
const NOISE_FRACTION: f64 = 0.2;
/// It is taken to be at least this fraction of the variance, so that whitening does not raise what leaks from edges.
const NOISE_FLOOR: f64 = 1e-3;
/// Every ring counts as holding this much signal for its noise, since an image may itself be white.
const LEAST_SIGNAL: f64 = 0.01;
/// The most [`spikiness`] of a random texture.
const MOST_SPIKY: f64 = 2.0;
/// Where each band rolls off, in cycles per pixel. Aliasing misleads above the first. The others are for coarse content
/// under fine nuisance, which whitening would take for signal.
pub(super) const CUT_OFFS: [f64; 4] = [0.3, 0.12, 0.05, 0.02];
pub(super) const BANDS: usize = CUT_OFFS.len();

/// `exp(−(f / cut-off)⁴)` for each band and ring.
pub(super) static ROLL_OFFS: LazyLock<[Gains; BANDS]> = LazyLock::new(|| {
    CUT_OFFS.map(|cut_off| std::array::from_fn(|ring| (-(frequency(ring) / cut_off).powi(4)).exp()))
});

/// The middle of a ring, in cycles per pixel.
pub(super) fn frequency(ring: usize) -> f64 {
    (ring as f64 + 0.5) / RINGS_PER_CYCLE as f64
}

/// The mean power of signal and of noise in a bin of one ring of one image.
#[derive(Clone, Copy)]
pub(super) struct Power {
    pub signal: f64,
    pub noise: f64,
}

/// The ring sums of one pair, with each image's noise.
pub(super) struct Spectrum<'a> {
    pub rings: &'a [RingSums],
    /// The mean power of either image in a bin of the highest frequencies, and the mean cross-power there.
    pub floor: ([f64; 2], f64),
    noise: [f64; 2],
}

impl<'a> Spectrum<'a> {
    pub fn new(rings: &'a [RingSums]) -> Self {
        let total = |rings: &[RingSums], term: &dyn Fn(&RingSums) -> f64| rings.iter().map(term).sum::<f64>();
        let mean = |rings, term: &dyn Fn(&RingSums) -> f64| {
            total(rings, term) / total(rings, &|ring| ring.bins).max(1.0)
        };
        let mut wanted = NOISE_FRACTION * total(rings, &|ring| ring.bins);
        let lowest = rings.iter().rposition(|ring| {
            wanted -= ring.bins;
            wanted < 0.0
        });
        let top = &rings[lowest.unwrap_or(0)..];
        let floor = ([0, 1].map(|side| mean(top, &|ring| ring.power[side])), mean(top, &|ring| ring.cross));
        // The last is below the rounding of a standardised image.
        let noise = [0, 1]
            .map(|side| floor.0[side].max(NOISE_FLOOR * mean(rings, &|ring| ring.power[side])).max(1e-10));
        Self { rings, floor, noise }
    }

    /// Splits each image's power in a ring, where at least the fraction `incoherent` is noise.
    pub fn powers(&self, ring: &RingSums, incoherent: f64) -> [Power; 2] {
        [0, 1].map(|side| {
            let power = ring.power[side] / ring.bins;
            let noise = self.noise[side].max(incoherent * power);
            Power { signal: (power - self.noise[side]).max(LEAST_SIGNAL * noise), noise }
        })
    }

    /// A gain for each ring. One with no bins takes the gain of the nearest below it, or failing that above.
    pub fn gains(&self, gain: impl Fn(&RingSums) -> f64) -> Gains {
        let mut last = self.rings.iter().find(|ring| ring.bins > 0.0).map_or(0.0, &gain);
        std::array::from_fn(|number| {
            if let Some(ring) = self.rings.get(number).filter(|ring| ring.bins > 0.0) {
                last = gain(ring);
            }
            last
        })
    }

    /// For either image, the Wiener filter `S / (S + N)` times the whitening `1 / √S`, so that it fades where there is
    /// no signal.
    pub fn whitening(&self) -> [Gains; 2] {
        [0, 1].map(|side| {
            self.gains(|ring| {
                let Power { signal, noise } = self.powers(ring, 0.0)[side];
                (signal * discount(ring)).sqrt() / (signal + noise)
            })
        })
    }

    /// The maximum-likelihood (Hannan–Thomson) weights of the cross-power G, in the first band:
    /// `γ² / (|G| (1 − γ²))`, with `|G| = √(Sa Sb)` and the coherence `γ² = Sa Sb / ((Sa + Na) (Sb + Nb))`. They are
    /// from Knapp and Carter (1976), as `GCC.ht` of <https://github.com/SiggiGue/gccestimating> gives them. What the
    /// shift does not explain, such as shading, is noise too.
    pub fn likelihood_weights(&self, band: usize) -> Gains {
        let weights = self.gains(|ring| {
            let incoherent = 1.0 - ring.cross.abs() / geometric_mean(ring.power).max(f64::MIN_POSITIVE);
            let [a, b] = self.powers(ring, incoherent);
            discount(ring) * geometric_mean([a.signal, b.signal])
                / (a.noise * b.noise + a.noise * b.signal + b.noise * a.signal)
        });
        product(&weights, &ROLL_OFFS[band])
    }

    /// If the sensor has stripes, the Wiener filter for the bins on the axes of a transform of this shape. Stripes are white
    /// along their axis, so they make most rings spiky, where a ripple or a lattice makes a few so.
    pub fn against_stripes(&self, shape: Size) -> Option<Gains> {
        let on_axes = 2.0 * shape[0].max(shape[1]) as f64 / RINGS_PER_CYCLE as f64;
        let excess = |ring: &RingSums| {
            (spikiness(ring) - MOST_SPIKY) * ring.power[0] * ring.power[1] / (ring.bins * on_axes)
        };
        let fine = self.rings.get(RINGS_PER_CYCLE / 8..RINGS_PER_CYCLE / 2)?;
        let mut squares: Vec<_> = fine.iter().filter(|ring| ring.bins > 0.0).map(excess).collect();
        squares.sort_by(f64::total_cmp);
        let stripes = squares.get(squares.len() / 2).filter(|&&square| square > 0.0)?.sqrt();
        Some(self.gains(|ring| 1.0 / (1.0 + 4.0 * stripes * ring.bins / geometric_mean(ring.power))))
    }

    /// If some rings have lines, gains that bring them down to the rings on either side. Optics make power fall smoothly.
    pub fn against_lines(&self) -> Option<Gains> {
        /// A window spreads a line over the nearer rings, and those this far away are compared.
        const APART: [usize; 3] = [2, 3, 5];
        /// A line has this many times their power.
        const LINE: f64 = 2.5;
        let power = |ring: Option<usize>| {
            self.rings
                .get(ring?)
                .filter(|ring| ring.bins > 0.0)
                .map(|ring| geometric_mean(ring.power) / ring.bins)
        };
        let gain = |ring: usize| {
            let below = APART
                .iter()
                .filter_map(|&apart| power(ring.checked_sub(apart).filter(|&ring| ring > 1)))
                .reduce(f64::min)?;
            let above = APART.iter().filter_map(|&apart| power(Some(ring + apart))).reduce(f64::min)?;
            Some(below.max(above) / power(Some(ring))?).filter(|&gain| gain * LINE < 1.0)
        };
        let gains = std::array::from_fn(|ring| gain(ring).unwrap_or(1.0));
        gains.iter().any(|&gain| gain < 1.0).then_some(gains)
    }

    /// Whether it has lines, or spikes that may hide one.
    pub fn may_have_ripple(&self) -> bool {
        self.against_lines().is_some()
            || self.rings.iter().skip(4).any(|ring| spikiness(ring) > 3.0 * MOST_SPIKY)
    }

    /// `Σ gain · term` over the rings.
    pub fn total(&self, gains: &Gains, term: impl Fn(&RingSums) -> f64) -> f64 {
        self.rings.iter().zip(gains).map(|(ring, gain)| gain * term(ring)).sum()
    }

    /// Filters for one band from those for all, scaled so that either image has variance 1.
    pub fn in_band(&self, filters: &[Gains; 2], band: usize) -> [Gains; 2] {
        [0, 1].map(|side| {
            let gains = product(&filters[side], &ROLL_OFFS[band].map(f64::sqrt));
            let variance = self.total(&product(&gains, &gains), |ring| ring.power[side]);
            gains.map(|gain| if variance > 0.0 { gain / variance.sqrt() } else { 0.0 })
        })
    }

    /// How many independent samples the FFT shape holds for a correlation whose cross-power has these weights. The first
    /// figure is for images with these very spectra but random phases. The second is for spectra that are even within
    /// each ring, and so is higher where ripple, stripes, fibres or a lattice put the power into few bins.
    pub fn degrees_of_freedom(&self, weights: &Gains) -> [f64; 2] {
        let (energy, squared) =
            ([0, 1].map(|side| self.total(weights, |ring| ring.power[side])), product(weights, weights));
        let variances = [
            self.total(&squared, |ring| ring.cross_squared),
            self.total(&squared, |ring| ring.power[0] * ring.power[1] / ring.bins.max(1.0)),
        ];
        variances.map(|variance| if variance > 0.0 { energy[0] * energy[1] / variance } else { 0.0 })
    }
}

/// The mean of `|A|² |B|²` in a ring over the product of the means. It is 1 for unrelated random textures, and 2 for equal
/// ones.
fn spikiness(ring: &RingSums) -> f64 {
    ring.cross_squared * ring.bins / (ring.power[0] * ring.power[1]).max(f64::MIN_POSITIVE)
}

/// A ring whose power lies in few bins counts for those alone. So a ripple cannot outvote the specimen.
fn discount(ring: &RingSums) -> f64 {
    MOST_SPIKY / spikiness(ring).max(MOST_SPIKY)
}

pub(super) fn product(a: &Gains, b: &Gains) -> Gains {
    std::array::from_fn(|ring| a[ring] * b[ring])
}

/// The geometric mean of two images' powers.
pub(super) fn geometric_mean([a, b]: [f64; 2]) -> f64 {
    (a * b).sqrt()
}
