//! Subpixel refinement: windows are placed on the overlap at a shift, a [Newton step](super::newton) moves it, and so on until it settles.

use std::f64::consts::TAU;

use imagekit_core::engine::{Comparison, Correlator, OverlapSums, RingSums, ring_count};

use super::evidence::{Agreement, sparsity};
use super::fit::{Fit, area};
use super::shading::Shading;
use super::spectrum::{BANDS, Spectrum};
use super::{Pairs, gaps, polish};
use crate::{Result, Shift};

/// The fraction of each side over which windows taper.
pub(super) const TAPER: f64 = 0.4;
/// How often the windows are placed, at most. Most pairs need it once or twice.
const ROUNDS: usize = 8;
/// A fit is as good as another unless it falls short by this many standard deviations.
const FITS_AS_WELL: f64 = 2.5;
/// Where the windows make this fraction of the curvature, their estimate is too rough, and the content's is measured.
const WINDOWS_MATTER: f64 = 0.2;
/// The standard deviation of a fraction that was rounded away: `1 / √12`.
const ROUNDED: f64 = 0.289;

/// A shift to refine.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub pair: usize,
    pub shift: Shift,
    /// −1 where one image is dark wherever the other is bright.
    pub sign: f64,
}

impl Candidate {
    pub fn new(pair: usize, shift: Shift) -> Self {
        Self { pair, shift, sign: 1.0 }
    }
}

/// Refines candidates. They keep their order.
pub(super) fn assess(
    correlator: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    candidates: &[Candidate],
) -> Result<Vec<Fit>> {
    let mut fits = refined(correlator, pairs, candidates)?;
    // Along a free direction, the expected shift is better than where the noise has led, if it fits as well.
    let restart = |(number, fit): (usize, &Fit)| {
        let away = fit.shift - pairs.priors[fit.pair].expected;
        let free = away - fit.covariance(pairs.geometry).measured(away);
        (fit.is_significant() && free != Shift::ZERO)
            .then_some((number, Candidate { pair: fit.pair, shift: fit.shift - free, sign: fit.sign }))
    };
    let (numbers, restarts): (Vec<_>, Vec<_>) = fits.iter().enumerate().filter_map(restart).unzip();
    for ((number, start), mut again) in
        numbers.into_iter().zip(&restarts).zip(refined(correlator, pairs, &restarts)?)
    {
        if again.is_significant() && again.shortfall(&fits[number]) < FITS_AS_WELL {
            again.shift = start.shift + again.covariance(pairs.geometry).measured(again.shift - start.shift);
            fits[number] = again;
        } else if pairs.parameters.is_link() {
            // The ridge ends before it gets there.
            fits[number].ridge_length = (fits[number].shift - start.shift).length();
        }
    }
    polish::imprecise(correlator, pairs, &mut fits)?;
    Ok(fits)
}

fn refined(correlator: &mut dyn Correlator, pairs: &Pairs<'_>, candidates: &[Candidate]) -> Result<Vec<Fit>> {
    let mut all = Vec::with_capacity(candidates.len());
    // No more at once than there are pairs, for which the memory was reckoned.
    for candidates in candidates.chunks(pairs.count()) {
        let start = |&Candidate { pair, shift, sign }: &Candidate| Fit {
            pair,
            shift,
            sign,
            bands: Default::default(),
            band: 0,
            sparsity: 1.0,
            has_lines: false,
            directions: Default::default(),
            polished: None,
            ridge_length: f64::INFINITY,
            weights: [0.0; _],
            shading: Default::default(),
            is_settled: false,
        };
        let mut fits: Vec<_> = candidates.iter().map(start).collect();
        climb(correlator, pairs, &mut fits)?;
        probe(correlator, pairs, &mut fits)?;
        for fit in fits.iter_mut().filter(|_| pairs.parameters.is_link()) {
            fit.shift = fit.shift - fit.shading.bias();
        }
        all.append(&mut fits);
    }
    Ok(all)
}

/// The spectra under windows at each shift, and their ring sums there.
fn place(
    correlator: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    places: &[(usize, Shift)],
) -> Result<(Comparison, Vec<RingSums>)> {
    let joint = gaps::jointly_masked(correlator, pairs, places)?;
    let framed = |(slot, &(pair, shift)): (usize, &(usize, Shift))| {
        (pairs.geometry.windows(if joint.is_some() { slot } else { pair }, shift), shift.to_array())
    };
    let places = Vec::from_iter(places.iter().enumerate().map(framed));
    let images = joint.as_ref().map_or([pairs.reference, pairs.moving], |images| images.each_ref());
    correlator.compare(images, &places, TAPER, pairs.geometry.fft_shape)
}

fn climb(correlator: &mut dyn Correlator, pairs: &Pairs<'_>, fits: &mut [Fit]) -> Result<()> {
    let (geometry, rings) = (pairs.geometry, ring_count(pairs.geometry.fft_shape));
    for round in 0..ROUNDS {
        let mut fits: Vec<_> = fits.iter_mut().filter(|fit| !fit.is_settled).collect();
        if fits.is_empty() {
            break;
        }
        let places: Vec<_> = fits.iter().map(|fit| (fit.pair, fit.shift)).collect();
        let (comparison, sums) = place(correlator, pairs, &places)?;
        let spectra: Vec<_> = sums.chunks_exact(rings).map(Spectrum::new).collect();
        let mut whitened = Vec::with_capacity(fits.len());
        for (slot, (fit, spectrum)) in fits.iter_mut().zip(&spectra).enumerate() {
            let whitening = spectrum.whitening();
            fit.bands = fit.agreements(spectrum, &whitening, fit.shift, pairs);
            if round == 0 {
                let significance = fit.bands.map(|band| band.against_texture() + 0.1 * band.against_noise());
                fit.band = (0..BANDS)
                    .rev()
                    .max_by(|&a, &b| significance[a].total_cmp(&significance[b]))
                    .unwrap_or(0);
                whitened
                    .push((spectrum.in_band(&whitening, fit.band), geometry.overlap([slot; 2], fit.shift)));
            }
        }
        // Where the content lies does not depend on a fraction of a pixel.
        if round == 0 {
            for (fit, sums) in fits.iter_mut().zip(&correlator.quadrant_sums(comparison, &whitened)?) {
                fit.sparsity = sparsity(&total(sums), area(pairs, fit.pair, fit.shift));
                fit.shading = Shading::new(sums, geometry.overlap([0; 2], fit.shift).size);
            }
        }
        fits.iter_mut().zip(&spectra).for_each(|(fit, spectrum)| fit.step(spectrum, pairs));
    }
    Ok(())
}

/// Measures the content's curvature where the windows' hides it, by moving them to either side.
fn probe(correlator: &mut dyn Correlator, pairs: &Pairs<'_>, fits: &mut [Fit]) -> Result<()> {
    let (geometry, mut probes) = (pairs.geometry, Vec::new());
    for (number, fit) in fits.iter().enumerate().filter(|(_, fit)| fit.is_significant()) {
        for (which, direction) in fit.directions.iter().enumerate() {
            let is_hidden = direction.whole.is_none()
                && direction.windows > WINDOWS_MATTER * (direction.curvature + direction.windows);
            if is_hidden || (which == 2 && direction.whole == Some(f64::INFINITY)) {
                // At whole steps, thin windows are sampled alike.
                let step = if is_hidden { (0.3 * direction.width()).round().max(1.0) } else { 1.0 };
                probes.extend([-step, step].map(|step| (number, which, step)));
            }
        }
    }
    let mut seen = Vec::new();
    for probes in probes.chunks(pairs.count()) {
        let at = |&(number, which, step): &(usize, usize, f64)| {
            (fits[number].pair, fits[number].shift + fits[number].directions[which].unit * step)
        };
        let places: Vec<_> = probes.iter().map(at).collect();
        let sums = place(correlator, pairs, &places)?.1;
        for ((&(number, which, _), (_, shift)), rings) in
            probes.iter().zip(places).zip(sums.chunks_exact(ring_count(geometry.fft_shape)))
        {
            let (fit, spectrum) = (&fits[number], Spectrum::new(rings));
            let slope = spectrum
                .total(&fit.weights, |ring| Shift::from_array(ring.slope).dot(fit.directions[which].unit));
            let agreement = fit.agreements(&spectrum, &spectrum.whitening(), shift, pairs)[fit.band];
            seen.push((slope / spectrum.total(&fit.weights, |ring| ring.cross), agreement));
        }
    }
    for (probes, seen) in probes.chunks_exact(2).zip(seen.chunks_exact(2)) {
        let ((number, which, step), [(before, behind), (after, ahead)]) = (probes[1], [seen[0], seen[1]]);
        let fit = &mut fits[number];
        let (own, direction) = (fit.bands[fit.band], &mut fit.directions[which]);
        if direction.whole.is_some() {
            let falls = |beside: Agreement| {
                own.coherence.min(1.0) - beside.coherence > 0.01 + 0.5 * own.deviation.hypot(beside.deviation)
            };
            direction.whole = Some(if falls(behind) && falls(ahead) { ROUNDED } else { f64::INFINITY });
            continue;
        }
        direction.curvature = (after - before) / (2.0 * step * TAU);
        direction.chance = direction.chance.max(0.125 * direction.windows);
        if direction.error().is_finite() {
            fit.shift +=
                direction.unit * (-0.5 * (after + before) / (TAU * direction.curvature)).clamp(-step, step);
        }
    }
    Ok(())
}

fn total(sums: &[OverlapSums]) -> OverlapSums {
    let terms = bytemuck::cast_slice::<_, [f64; 7]>(sums);
    bytemuck::cast::<[f64; 7], _>(std::array::from_fn(|term| terms.iter().map(|terms| terms[term]).sum()))
}
