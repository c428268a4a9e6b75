//! The first pass: one windowed phase correlation, with a three-point Gaussian fit to the peak.
//!
//! The shift is the peak of `IFFT(G · B A* / |B A*|)`, where A and B are the spectra of the windowed images and G
//! is a Gaussian low-pass. But for G, this is the formula in the manual of OpenCV's `phaseCorrelate`.

use std::f64::consts::PI;

use imagekit_core::engine::{
    Apodization, Correlator, Images, Measured, OverlapSums, Peak, RINGS_PER_CYCLE, Spectra, Surface,
    Weighting, Whitening,
};
use imagekit_core::{Size, volume};

use super::{Camera, Covariance, Match, Matches, Pairs, Parameters, Smear};
use crate::register::{Doubt, Geometry};
use crate::{Result, Shift, Xyz};

/// The whitened cross-power is rolled off so that its peak is a Gaussian this wide, in pixels,
/// whose maximum three samples give exactly.
pub(super) const PEAK_WIDTH: f64 = 1.0;
/// Cross-power below this fraction of the mean is not whitened, since it may be rounding: about `f32::EPSILON`.
const GUARD: f64 = 1e-7;
/// Wrap-arounds that overlap less than this are hidden by the window.
const LEAST_OVERLAP: f64 = 0.1;
/// A peak is worth refining if it is this many times the surface's RMS, about the most that noise reaches, and this many
/// times the next peak…
const LONE: [f64; 2] = [5.5, 1.5];
/// …and it towers at these. Both pairs were calibrated on the accuracy suite.
const TOWERING: [f64; 2] = [14.0, 3.5];
/// A towering peak is this exact, in pixels, and further than that from the camera's at zero.
const EXACT: f64 = 0.25;

/// What of the first pass has been done already.
#[derive(Clone, Copy)]
pub(in crate::register) enum Begun<'a> {
    /// The one reference has been [`tapered`].
    Reference(&'a Spectra),
    /// The one pair has been correlated.
    Pair(&'a Surface, &'a Measured),
}

/// What the first pass shows of a pair.
pub(super) struct FirstPass {
    pub surface: Surface,
    /// Whether some pixel of the overlap is not a number.
    pub has_gaps: bool,
    best: Option<Best>,
    /// A whole shift, and Pearson's correlation there.
    pearson: (Shift, f64),
}

/// The highest peak that the prior allows.
struct Best {
    shift: Shift,
    /// Its height over the surface's RMS, and over that of the next peak.
    over: [f64; 2],
    errors: Shift,
    /// Whether no other shift that the peak stands for overlaps more.
    is_widest: bool,
    smear: Smear,
}

/// The spectra that the first pass starts from.
pub(in crate::register) fn tapered(
    correlator: &mut dyn Correlator,
    images: &Images<'_>,
    geometry: &Geometry,
    parameters: &Parameters,
) -> Result<Spectra> {
    correlator.transform(images, Apodization::Tapered(parameters.taper), geometry.first_shape)
}

pub(super) fn run(
    correlator: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    begun: Option<Begun<'_>>,
) -> Result<Vec<FirstPass>> {
    let surfaces = match begun {
        None => surfaces(correlator, pairs, None)?,
        Some(Begun::Reference(kept)) => surfaces(correlator, pairs, Some(kept))?,
        Some(Begun::Pair(surface, measured)) => {
            let sums = |&(_, shift): &(usize, Shift)| {
                let whole = shift.map(|along| along.round() as isize).to_array();
                measured
                    .iter()
                    .find(|(at, _)| *at == whole)
                    .map_or_else(OverlapSums::default, |&(_, sums)| sums)
            };
            return read(vec![*surface], pairs, |shifts| Ok(shifts.iter().map(sums).collect()));
        }
    };
    read(surfaces, pairs, |shifts| pairs.sums(correlator, shifts, 0.0))
}

pub(super) fn surfaces(
    correlator: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    kept: Option<&Spectra>,
) -> Result<Vec<Surface>> {
    let Pairs { geometry, parameters, .. } = *pairs;
    let reference = match kept {
        Some(kept) => kept,
        None => &tapered(correlator, pairs.reference, geometry, parameters)?,
    };
    let moving = tapered(correlator, pairs.moving, geometry, parameters)?;
    correlator.correlate(reference, moving, Weighting::Phase(&whitening(geometry)))
}

/// Whether one of the peaks is where the camera matches itself.
pub(super) fn has_peak_at_zero(surface: &Surface) -> bool {
    surface.peaks.iter().flatten().any(|peak| peak.position[..2] == [0; 2])
}

/// Chooses among the shifts that each pair's highest peak can stand for, by the `sums` over their overlaps.
fn read(
    surfaces: Vec<Surface>,
    &Pairs { geometry, parameters, priors, .. }: &Pairs<'_>,
    sums: impl FnOnce(&[(usize, Shift)]) -> Result<Vec<OverlapSums>>,
) -> Result<Vec<FirstPass>> {
    let (mut shifts, mut passes) = (Vec::with_capacity(priors.len()), Vec::with_capacity(priors.len()));
    for (pair, (surface, prior)) in surfaces.into_iter().zip(priors).enumerate() {
        let allowed = |peak: &Peak, least| {
            geometry.unwrap_peak(peak, geometry.first_shape, least).filter(|&shift| prior.allows(shift))
        };
        // The camera's peak also stands for slivers of overlap, which a prior allows.
        let counts = |peak: &&Peak| {
            prior.camera.is_none_or(|camera| {
                geometry
                    .unwrap_peak(peak, geometry.first_shape, 0.5)
                    .all(|shift| (shift - camera).length() > 1.0)
            }) && (prior.reach.is_infinite() || allowed(peak, f64::MIN_POSITIVE).next().is_some())
        };
        let (mut peaks, before) = (surface.peaks.iter().flatten().filter(counts), shifts.len());
        let best = peaks.next().filter(|_| surface.rms > 0.0).and_then(|peak| {
            shifts.extend(allowed(peak, LEAST_OVERLAP).map(|shift| (pair, shift)));
            // The last peak stands for those that are not listed.
            let mut rival = 0.0;
            for other in peaks {
                rival = other.height.max(0.0);
                if apart([peak, other], geometry.first_shape) > parameters.deformation {
                    break;
                }
            }
            let over = [surface.rms, rival].map(|other| peak.height / other);
            let (errors, smear) = (errors(peak, over[0]), Smear::of(peak, geometry));
            Some(Best { shift: shifts.get(before)?.1, over, errors, is_widest: true, smear })
        });
        shifts.extend(best.is_none().then_some((pair, prior.expected)));
        passes.push(FirstPass { surface, has_gaps: false, best, pearson: (Shift::ZERO, 0.0) });
    }
    let mut scores = vec![f64::NEG_INFINITY; priors.len()];
    for (&(pair, shift), sums) in shifts.iter().zip(sums(&shifts)?) {
        let (pass, correlation) = (&mut passes[pair], sums.correlation(0.0));
        pass.has_gaps |= sums.weight < volume(geometry.overlap([0; 2], shift).size) as f64 - 0.5;
        let score = correlation.clamp(-0.99, 0.99).atanh() * geometry.overlap_fraction(shift).sqrt();
        if score > scores[pair] {
            (scores[pair], pass.pearson) = (score, (shift.map(f64::round), correlation));
            pass.best
                .iter_mut()
                .for_each(|best| (best.shift, best.smear) = (shift, best.smear.covering(&sums)));
        }
    }
    for &(pair, shift) in &shifts {
        let widest = |best: &mut Best| {
            best.is_widest &= geometry.overlap_fraction(shift) <= geometry.overlap_fraction(best.shift)
        };
        passes[pair].best.iter_mut().for_each(widest);
    }
    Ok(passes)
}

/// The longest distance along an axis between two peaks of a surface that wraps around.
fn apart([a, b]: [&Peak; 2], shape: Size) -> f64 {
    let along = |axis: usize| a.position[axis].abs_diff(b.position[axis]);
    (0..3).map(|axis| along(axis).min(shape[axis] - along(axis))).max().unwrap_or(0) as f64
}

/// A Gaussian peak of width w that is z times the noise has its summit to within about `w √2 / z`.
fn errors(peak: &Peak, over_noise: f64) -> Shift {
    Xyz::from_array(peak.beside).map(|[before, after]| {
        let bend = 2.0 - (before + after) / peak.height;
        if bend == 0.0 { 0.0 } else { 2.0 / (bend * over_noise) }
    })
}

impl FirstPass {
    /// A blank image has an empty surface.
    pub fn is_blank(&self) -> bool {
        self.surface.rms == 0.0
    }

    /// The shift of a peak that is worth refining.
    pub fn lone_shift(&self) -> Option<Shift> {
        self.best.as_ref().filter(|best| best.exceeds(LONE)).map(|best| best.shift)
    }

    /// Whether a second peak is as high as chance hardly makes one.
    pub fn has_rival(&self) -> bool {
        self.best
            .as_ref()
            .is_some_and(|best| best.over[1] < TOWERING[1] && best.over[0] > LONE[0] * best.over[1])
    }

    /// What can be said with no more work.
    pub fn matches(&self, parameters: &Parameters) -> Matches {
        let mut matches = Matches { pearson: Some(self.pearson), ..Matches::default() };
        if self.is_blank() || parameters.is_link() {
            return matches;
        }
        let (shift, errors) = self
            .best
            .as_ref()
            .map_or((Shift::ZERO, Shift::all(f64::INFINITY)), |best| (best.shift, best.errors));
        let is_clear = self.best.as_ref().is_some_and(|best| best.exceeds(TOWERING) && best.is_widest)
            && errors.length() <= if parameters.deformation > 0.0 { 2.0 * EXACT } else { EXACT }
            && self.pearson.1 > 0.0
            && !(parameters.camera == Camera::AtZero && shift.x.hypot(shift.y) < 2.0 * EXACT);
        matches.is_sure = parameters.takes_clear_peak && is_clear && !self.has_gaps;
        matches.smear = self.best.as_ref().map(|best| best.smear).unwrap_or_default();
        matches.doubt = if self.has_rival() { Doubt::Rival } else { Doubt::Weak };
        matches.all = vec![Match {
            shift,
            covariance: Covariance::diagonal(errors),
            correlation: self.pearson.1,
            evidence: 0.0,
        }];
        matches
    }
}

impl Best {
    fn exceeds(&self, least: [f64; 2]) -> bool {
        self.over[0] >= least[0] && self.over[1] >= least[1]
    }
}

pub(in crate::register) fn whitening(geometry: &Geometry) -> Whitening {
    let gains = std::array::from_fn(|ring| {
        let frequency = (ring as f64 + 0.5) / RINGS_PER_CYCLE as f64;
        (-2.0 * (PI * PEAK_WIDTH * frequency).powi(2)).exp()
    });
    // By Parseval's theorem, a standardised image's mean power is about its number of pixels.
    let mean_cross_power = (volume(geometry.reference) as f64 * volume(geometry.moving) as f64).sqrt();
    Whitening { gains, guard: GUARD * mean_cross_power, reach: geometry.reach() }
}
