//! The search, for pairs that the first pass leaves open.
//!
//! The images are whitened whole, with no window, which would hide a narrow overlap. Their correlations in a fine and a
//! coarse band, and with the contrast inverted, give peaks. Every shift that a peak can stand for is scored on its own
//! overlap, and the best few are refined.

use imagekit_core::engine::{
    Apodization, Correlator, Gains, Images, OverlapSums, RINGS_PER_CYCLE, RingSums, Spectra, Surface,
    Weighting, ring_count,
};
use imagekit_core::volume;
use imagekit_cpu::high_peaks;

use super::content::have_content;
use super::evidence::{Agreement, sparsity};
use super::first_pass::FirstPass;
use super::refine::{Candidate, assess};
use super::spectrum::{ROLL_OFFS, Spectrum, geometric_mean, product};
use super::{Matches, Pairs, Parameters, TRUST, by_pair, on_host};
use crate::{Result, Shift};

/// The least overlap that is considered.
const LEAST_OVERLAP: f64 = 0.04;
/// The bands that are searched.
const BANDS: [usize; 2] = [0, 2];
/// The window on an overlap tapers over this fraction of each side, since filters err at an image's edge.
const OVERLAP_TAPER: f64 = 0.15;
/// An overlap with less than this fraction of the whitened image's variance counts as empty.
const VARIANCE_FLOOR: f64 = 1e-3;
/// The most candidates of a pair that are refined…
const MOST: usize = 4;
/// …and of a link whose content repeats.
const MOST_PERIODS: usize = 24;
/// Those are so many of the peaks nearest to the expected shift, with this fraction of the highest one's height and this overlap.
/// The four around it decide the vote, so they count even where a narrow overlap makes them low.
const REPEATS: [(usize, f64, f64); 2] = [(4, 0.25, 0.15), (usize::MAX, 0.5, 0.3)];
/// A peak stands alone if no other has this fraction of its height. Whitening's side lobes reach half as much.
const ALONE: f64 = 0.3;
/// Nor can lookalikes match where the images overlap by this fraction, with this coherence: those of a field of three
/// beads or more do so less than once in a thousand times.
const NEARLY_ALL: [f64; 2] = [0.75, 0.9];

#[derive(Clone, Copy)]
struct Scored {
    candidate: Candidate,
    /// Roughly the log-odds against lookalikes, and against noise.
    odds: [f64; 2],
    /// The band in which the former are best.
    band: usize,
    /// Whether it is more than noise in each band.
    is_seen: [bool; 2],
    /// The sum of products in each band.
    heights: [f64; 2],
    /// Whether the overlap is nearly all of the images, and has nothing that does not match, up to its very edges.
    explains_all: bool,
}

/// A pair's whitened images in one band.
struct Band {
    /// The independent samples that a pixel is worth, as in [`Agreement::samples`].
    samples: [f64; 2],
    /// The variance of either image's noise, where the fine band has a variance of 1.
    noise: [f64; 2],
}

impl Band {
    fn new(spectrum: &Spectrum<'_>, whitening: &[Gains; 2], band: usize, pixels: usize) -> Self {
        let weights = product(&product(&whitening[0], &whitening[1]), &ROLL_OFFS[band]);
        let fine = spectrum.in_band(whitening, 0);
        let low_pass = if band == 0 { [1.0; RINGS_PER_CYCLE] } else { ROLL_OFFS[band] };
        let noise = [0, 1].map(|side| {
            spectrum.floor.0[side]
                * spectrum.total(&product(&product(&fine[side], &fine[side]), &low_pass), |ring| ring.bins)
        });
        Self { samples: spectrum.degrees_of_freedom(&weights).map(|samples| samples / pixels as f64), noise }
    }
}

/// The matches of the `picked` pairs.
pub(super) fn run(
    correlator: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    picked: &[usize],
    first: &[&FirstPass],
) -> Result<Vec<Matches>> {
    if picked.is_empty() {
        return Ok(Vec::new());
    }
    let (geometry, shape) = (pairs.geometry, pairs.geometry.wide_fft_shape);
    let (spectra, sums) = mirrored(correlator, pairs, picked)?;
    let has_lines = |(&pair, rings)| {
        (pairs.parameters.removes_ripple && Spectrum::new(rings).may_have_ripple()).then_some(pair)
    };
    let suspects: Vec<_> =
        picked.iter().zip(sums.chunks_exact(ring_count(shape))).filter_map(has_lines).collect();
    let calm = &Pairs { parameters: &Parameters { removes_ripple: false, ..*pairs.parameters }, ..*pairs };
    // Searches the pairs whose mark is this one.
    let part = |correlator: &mut dyn Correlator, marks: &[bool], mark: bool| {
        let own = (0..picked.len()).filter(|&slot| marks[slot] == mark);
        let (picked, first): (Vec<_>, Vec<_>) = own.map(|slot| (picked[slot], first[slot])).unzip();
        run(correlator, calm, &picked, &first)
    };
    if let Some(calmed) = on_host::without_ripple(correlator, pairs, &suspects)? {
        drop(spectra);
        let marks = Vec::from_iter(picked.iter().map(|pair| calmed.picked.binary_search(pair).is_ok()));
        let found = [part(correlator, &marks, false)?, super::run(correlator, &calmed.pairs(calm), None)?];
        return Ok(rejoined(found, &marks));
    }
    // All that a line of pixels has varies along one axis.
    let against_stripes =
        |rings| Spectrum::new(rings).against_stripes(shape).filter(|_| geometry.dimensions() > 1);
    let on_axes: Vec<_> = sums.chunks_exact(ring_count(shape)).map(against_stripes).collect();
    if on_axes.iter().all(Option::is_none) {
        return search(correlator, pairs, picked, first, (spectra, &sums));
    }
    // The others are left as they are, so that no answer depends on its batch.
    if on_axes.iter().any(Option::is_none) {
        drop(spectra);
        let marks = Vec::from_iter(on_axes.iter().map(Option::is_some));
        return Ok(rejoined([part(correlator, &marks, false)?, part(correlator, &marks, true)?], &marks));
    }
    let (flat, [a, b]) = (vec![[(volume(shape) as f64).recip(); RINGS_PER_CYCLE]; picked.len()], spectra);
    let on_axes: Vec<_> = on_axes.iter().flatten().map(|gains| product(gains, &flat[0])).collect();
    let destriped =
        [correlator.inverse(a, &flat, Some(&on_axes))?, correlator.inverse(b, &flat, Some(&on_axes))?];
    let priors: Vec<_> = picked.iter().map(|&pair| pairs.priors[pair]).collect();
    let gaps: Option<Vec<_>> =
        pairs.gaps.map(|gaps| picked.iter().map(|&pair| gaps[pair].of_filtered()).collect());
    let (pairs, slots) = (
        &Pairs { priors: &priors, gaps: gaps.as_deref(), ..pairs.with(&destriped) },
        Vec::from_iter(0..picked.len()),
    );
    let (spectra, sums) = mirrored(correlator, pairs, &slots)?;
    search(correlator, pairs, &slots, first, (spectra, &sums))
}

/// The matches of a batch, from those of its unmarked pairs and of its marked ones.
fn rejoined(parts: [Vec<Matches>; 2], marks: &[bool]) -> Vec<Matches> {
    let mut parts = parts.map(Vec::into_iter);
    marks.iter().filter_map(|&mark| parts[usize::from(mark)].next()).collect()
}

fn mirrored(
    correlator: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    picked: &[usize],
) -> Result<([Spectra; 2], Vec<RingSums>)> {
    let mut transform =
        |images| correlator.transform(images, Apodization::Mirrored(picked), pairs.geometry.wide_fft_shape);
    let [a, b] = [transform(pairs.reference)?, transform(pairs.moving)?];
    let sums = correlator.ring_sums(&a, &b, &vec![[0.0; 3]; picked.len()])?;
    Ok(([a, b], sums))
}

fn search(
    correlator: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    picked: &[usize],
    first: &[&FirstPass],
    ([a, b], sums): ([Spectra; 2], &[RingSums]),
) -> Result<Vec<Matches>> {
    let (geometry, is_link) = (pairs.geometry, pairs.parameters.is_link());
    let (mut filters, mut bands) = ([Vec::new(), Vec::new()], Vec::new());
    for spectrum in sums.chunks_exact(ring_count(geometry.wide_fft_shape)).map(Spectrum::new) {
        let whitening = spectrum.whitening();
        bands.push(BANDS.map(|band| Band::new(&spectrum, &whitening, band, volume(geometry.wide_fft_shape))));
        filters.iter_mut().zip(spectrum.in_band(&whitening, 0)).for_each(|(all, own)| all.push(own));
    }
    let fine = [correlator.inverse(a, &filters[0], None)?, correlator.inverse(b, &filters[1], None)?];
    let (candidates, coarse) = candidates(correlator, &pairs.with(&fine), picked, first)?;
    let shifts: Vec<_> = candidates.iter().map(|candidate| (candidate.pair, candidate.shift)).collect();
    let sums = [
        pairs.with(&fine).sums(correlator, &shifts, OVERLAP_TAPER)?,
        pairs.with(&coarse).sums(correlator, &shifts, OVERLAP_TAPER)?,
    ];
    drop(coarse);
    let mut scored = vec![Vec::new(); picked.len()];
    for (number, candidate) in candidates.into_iter().enumerate() {
        let (slot, sums) = (candidate.pair, [&sums[0][number], &sums[1][number]]);
        scored[slot].push(score(Candidate { pair: picked[slot], ..candidate }, sums, &bands[slot], pairs));
    }

    let (mut chosen, mut alone) = (Vec::new(), Vec::new());
    for (slot, scored) in scored.iter_mut().enumerate() {
        scored.sort_by(|a, b| b.odds[0].total_cmp(&a.odds[0]));
        let (mut own, prior) = (choose(scored, is_link), pairs.priors[picked[slot]]);
        if is_link {
            // The stage has its say only among those that are refined.
            let away = |one: &&Scored| (one.candidate.shift - prior.expected).length();
            let nearest =
                scored.iter().filter(|one| one.odds[1] > TRUST).min_by(|a, b| away(a).total_cmp(&away(b)));
            let rival = prior.rival.filter(|&shift| geometry.overlap_fraction(shift) >= LEAST_OVERLAP);
            let more = rival
                .map(|shift| Candidate::new(picked[slot], shift))
                .into_iter()
                .chain(nearest.map(|one| one.candidate));
            more.for_each(|candidate| add(&mut own, candidate, usize::MAX));
        }
        if is_link && own.len() > 2 && scored.iter().filter(|one| one.odds[1] > TRUST).count() > 2 {
            // The best band counts, and a finer one unless all its peaks are noise.
            let counts = |&(at, band): &(usize, usize)| {
                band == scored[0].band || band < scored[0].band && scored.iter().any(|one| one.is_seen[at])
            };
            let bands = BANDS.into_iter().enumerate().filter(counts).map(|(_, band)| band);
            repeats(correlator, &pairs.with(&fine), [slot, picked[slot]], bands, &mut own)?;
        }
        chosen.append(&mut own);
        alone.push(lone_peaks(scored));
    }
    drop(fine);
    let fits = by_pair(assess(correlator, pairs, &chosen)?, picked);
    let mut found: Vec<_> = fits
        .into_iter()
        .zip(picked)
        .zip(alone)
        .map(|((fits, &pair), alone)| Matches::of_fits(fits, &alone, pair, pairs))
        .collect();
    if is_link {
        let expected: Vec<_> = picked.iter().map(|&pair| (pair, pairs.priors[pair].expected)).collect();
        found
            .iter_mut()
            .zip(have_content(correlator, pairs, &expected)?)
            .for_each(|(found, has)| found.has_content = has);
    }
    Ok(found)
}

/// The shifts that the peaks stand for, by the pairs' slots in `fine`; and the images in the coarse band.
fn candidates(
    correlator: &mut dyn Correlator,
    fine: &Pairs<'_>,
    picked: &[usize],
    first: &[&FirstPass],
) -> Result<(Vec<Candidate>, [Images<'static>; 2])> {
    let (geometry, scale) = (fine.geometry, (volume(fine.geometry.fft_shape) as f64).recip());
    let [a, b] = fine.whole_spectra(correlator, 0..picked.len(), 0.0)?;
    let mut views = vec![([1.0; RINGS_PER_CYCLE], 1.0), (ROLL_OFFS[BANDS[1]], 1.0)];
    // The tiles of a scan have one contrast.
    views.extend((!fine.parameters.is_link()).then_some(([1.0; RINGS_PER_CYCLE], -1.0)));
    let mut surfaces =
        vec![(first.iter().map(|first| first.surface).collect::<Vec<Surface>>(), geometry.first_shape, 1.0)];
    for (gains, sign) in views {
        let (gains, b) =
            (vec![gains.map(|gain| sign * gain * scale * scale); picked.len()], correlator.copy_spectra(&b)?);
        surfaces.push((
            correlator.correlate(&a, b, Weighting::Gains(&gains, geometry.reach()))?,
            geometry.fft_shape,
            sign,
        ));
    }
    let mut all: Vec<Candidate> = Vec::new();
    for (slot, &pair) in picked.iter().enumerate() {
        let before = all.len();
        // A peak of the fine band is the most exact, so it stands for those that fall on the same pixel.
        for (surfaces, shape, sign) in surfaces[1..].iter().chain(&surfaces[..1]) {
            for shift in surfaces[slot]
                .peaks
                .iter()
                .flatten()
                .flat_map(|peak| geometry.unwrap_peak(peak, *shape, LEAST_OVERLAP))
            {
                if fine.priors[pair].allows(shift)
                    && all[before..].iter().all(|other| other.shift.map(f64::round) != shift.map(f64::round))
                {
                    all.push(Candidate { pair: slot, shift, sign: *sign });
                }
            }
        }
    }
    let low_pass: Vec<Gains> = vec![ROLL_OFFS[BANDS[1]].map(|gain| scale * gain.sqrt()); picked.len()];
    Ok((all, [correlator.inverse(a, &low_pass, None)?, correlator.inverse(b, &low_pass, None)?]))
}

fn score(candidate: Candidate, sums: [&OverlapSums; 2], bands: &[Band; 2], pairs: &Pairs<'_>) -> Scored {
    let (mut odds, mut band, mut explains_all) = ([f64::NEG_INFINITY; 2], 0, false);
    let mut is_seen = [false; 2];
    for (((sums, Band { samples, noise }), number), is_seen) in
        sums.into_iter().zip(bands).zip(BANDS).zip(&mut is_seen)
    {
        // The coarse band has its share of the variance.
        let correlation = candidate.sign * sums.correlation(VARIANCE_FLOOR * samples[1].min(1.0));
        let agreement = Agreement {
            correlation,
            samples: samples.map(|samples| samples * sums.weight),
            ..Agreement::default()
        };
        let tried = pairs.geometry.log_shifts(candidate.shift, samples[1]);
        let own = [agreement.against_lookalikes(sparsity(sums, sums.weight)), agreement.against_noise()];
        *is_seen = own[1] > tried;
        band = if own[0] - tried > odds[0] { number } else { band };
        odds = [0, 1].map(|kind| odds[kind].max(own[kind] - tried));
        let signal =
            [0, 1].map(|side| (sums.squares[side] - noise[side] * sums.weight).max(0.5 * sums.squares[side]));
        explains_all |= sums.product >= NEARLY_ALL[1] * geometric_mean(signal);
    }
    explains_all &= candidate.sign > 0.0 && pairs.geometry.overlap_fraction(candidate.shift) >= NEARLY_ALL[0];
    Scored {
        candidate,
        odds,
        band,
        is_seen,
        explains_all,
        heights: sums.map(|sums| candidate.sign * sums.product),
    }
}

/// The best against lookalikes and against noise, and then those that may rival them. A link need not be guessed at.
fn choose(scored: &[Scored], is_link: bool) -> Vec<Candidate> {
    let clearest = scored.iter().max_by(|a, b| a.odds[1].total_cmp(&b.odds[1]));
    let Some((best, clearest)) = scored.first().zip(clearest) else { return Vec::new() };
    let may_rival = |one: &&Scored| one.odds[0] > 0.0 || one.odds[1] > TRUST.max(0.1 * clearest.odds[1]);
    let leaders = [clearest, best]
        .into_iter()
        .filter(|one| one.odds[1] > 0.0 || (!is_link && std::ptr::eq(*one, best)));
    let mut chosen = Vec::new();
    leaders.chain(scored.iter().filter(may_rival)).for_each(|one| add(&mut chosen, one.candidate, MOST));
    chosen
}

fn add(chosen: &mut Vec<Candidate>, new: Candidate, most: usize) {
    if chosen.len() < most && chosen.iter().all(|old| (old.shift - new.shift).length() > 2.0) {
        chosen.push(new);
    }
}

/// Where content repeats, adds the peaks in these bands that are nearest to the expected shift.
fn repeats(
    correlator: &mut dyn Correlator,
    fine: &Pairs<'_>,
    [slot, pair]: [usize; 2],
    bands: impl Iterator<Item = usize>,
    chosen: &mut Vec<Candidate>,
) -> Result<()> {
    let (geometry, prior, shape) = (fine.geometry, fine.priors[pair], fine.geometry.fft_shape);
    let [a, b] = fine.whole_spectra(correlator, [slot].into_iter(), super::refine::TAPER)?;
    let mut surfaces = Vec::new();
    for band in bands {
        let gains = ROLL_OFFS[band].map(|gain| gain * (volume(shape) as f64).powi(-2));
        let b = correlator.copy_spectra(&b)?;
        surfaces.push(correlator.correlations(&a, b, &[gains])?);
    }
    for (count, height, overlap) in REPEATS {
        let peaks = surfaces.iter().flat_map(|surface| high_peaks(surface, shape, height));
        let mut near = Vec::new();
        peaks.for_each(|peak| near.extend(geometry.unwrap_peak(&peak, shape, overlap)));
        near.retain(|&shift| prior.allows(shift));
        // Lengths are in the order of their bits.
        near.sort_by_cached_key(|&shift| (shift - prior.expected).length().to_bits());
        near.into_iter().take(count).for_each(|shift| add(chosen, Candidate::new(pair, shift), MOST_PERIODS));
    }
    Ok(())
}

/// The shifts at which all that the images have matches, each with how far it reaches: those that explain all, and a band's
/// highest peak if it stands alone, since neither image then has a second feature like the one that matches.
fn lone_peaks(scored: &[Scored]) -> Vec<(Shift, f64)> {
    let upright = || scored.iter().filter(|one| one.candidate.sign > 0.0);
    let alone = |(band, reach): (usize, f64)| {
        let top = upright().max_by(|a, b| a.heights[band].total_cmp(&b.heights[band]))?;
        let is_rival = |one: &Scored| {
            one.odds[1] > 0.0
                && one.heights[band] > ALONE * top.heights[band]
                && (one.candidate.shift - top.candidate.shift).length() > reach
        };
        (!upright().any(is_rival)).then_some((top.candidate.shift, reach))
    };
    [(0, 4.0), (1, 10.0)]
        .into_iter()
        .filter_map(alone)
        .chain(scored.iter().filter(|one| one.explains_all).map(|one| (one.candidate.shift, 2.0)))
        .collect()
}
