//! Every shift that a pair may have, with the evidence for each, for a caller who knows more than one pair tells.
//!
//! A whitened correlation settles the clear pairs. The others get the thorough [`search`], and where that
//! finds rivals, all of them are listed.

mod content;
mod findings;
mod judge;
mod look;
mod rivals;
mod shading;

use self::content::have_content;
pub(crate) use self::findings::{Findings, Match};
use self::judge::{FAINT, Judge, Lead};
use self::look::{clear_shifts, lone_peak};
use super::search::{Hints, likeliest, search};
use crate::Result;
use crate::backend::Backend;
use crate::images::Source;
use crate::register::geometry::Geometry;
use crate::register::pairs::Pairs;
use crate::register::{Doubt, Method, Options, fast};

/// The share of each side over which the first look's window tapers.
const TAPER: f64 = 0.3;
/// Content that repeats correlates at many shifts, so none is significant, though the best correlates this well.
const REPEATS: f64 = 0.3;

/// What is known of a pair beforehand.
pub(crate) struct Question<'a> {
    pub expected: [f64; 3],
    pub is_possible: &'a dyn Fn([f64; 3]) -> bool,
    /// Whether to search on if the first look shows nothing clear.
    pub is_thorough: bool,
}

/// Surveys a pair for each question. Of the options only the maximum shift counts.
pub(crate) fn survey<B: Backend>(
    backend: &mut B,
    [reference, moving]: [&dyn Source; 2],
    options: &Options,
    questions: &[Question<'_>],
) -> Result<Vec<Findings>> {
    let geometry = |method| Geometry::new(reference.size(), moving.size(), &options.clone().method(method));
    let (quick, geometry) = (&geometry(Method::Fast)?, &geometry(Method::Robust)?);
    let (reference, moving) = (&load(backend, reference)?, &load(backend, moving)?);
    let pairs = &Pairs::<B> { reference, moving, count: questions.len(), geometry };
    let surfaces = fast::surfaces(backend, &Pairs::<B> { geometry: quick, ..*pairs }, TAPER)?;
    let clear: Vec<_> =
        surfaces.iter().zip(questions).map(|(surface, asked)| clear_shifts(surface, quick, asked)).collect();

    let mut findings = vec![Findings::default(); pairs.count];
    let is_thorough = |pair: usize| questions[pair].is_thorough && surfaces[pair].rms > 0.0;
    let picked: Vec<_> =
        (0..pairs.count).filter(|&pair| !clear[pair].is_empty() || is_thorough(pair)).collect();
    if picked.is_empty() {
        return Ok(findings);
    }
    let judge = Judge::new(backend, pairs, picked)?;
    let follow = |backend: &mut B, leads: Vec<Lead>, findings: &mut [Findings]| -> Result<()> {
        leads
            .iter()
            .zip(judge.judge(backend, &leads)?)
            .for_each(|(lead, judged)| findings[lead.pair].add(judged.found));
        Ok(())
    };
    // Whitening each bin leaves little of a lattice but the window's own peak, so a second surface must agree.
    let hopeful: Vec<_> = (0..pairs.count).filter(|&pair| !clear[pair].is_empty()).collect();
    if !hopeful.is_empty() {
        let seconded = hopeful
            .iter()
            .zip(judge.surfaces(backend, &hopeful)?)
            .filter(|&(&pair, ref surface)| lone_peak(surface, geometry, &questions[pair]).is_some());
        let leads = seconded.flat_map(|(&pair, _)| {
            clear[pair].iter().map(move |&shift| Lead { pair, shift, is_doubted: false })
        });
        follow(backend, leads.collect(), &mut findings)?;
    }

    let open: Vec<_> =
        (0..pairs.count).filter(|&pair| is_thorough(pair) && findings[pair].sure().is_none()).collect();
    if open.is_empty() {
        return Ok(findings);
    }
    let expected: Vec<_> = open.iter().map(|&pair| (pair, questions[pair].expected)).collect();
    open.iter()
        .zip(have_content(backend, pairs, &expected)?)
        .for_each(|(&pair, has)| findings[pair].has_content = has);
    let is_possible = |pair: usize, shift| (questions[pair].is_possible)(shift);
    let hints = Hints { first_look: (&surfaces, quick), is_possible: Some(&is_possible) };
    let (mut leads, mut rivalled, mut choices) = (Vec::new(), Vec::new(), Vec::new());
    for (&pair, choice) in open.iter().zip(search(backend, pairs, &open, &hints)?) {
        let repeats = match choice.doubt {
            Some(Doubt::Rival) => choice.correlation >= 0.5 * REPEATS,
            Some(Doubt::Weak) => choice.correlation >= REPEATS,
            _ => false,
        };
        if repeats {
            rivalled.push(pair);
            choices.push(choice.shift);
        } else if choice.strength >= FAINT {
            leads.push(Lead { pair, shift: choice.shift, is_doubted: choice.doubt.is_some() });
        }
    }
    follow(backend, leads, &mut findings)?;

    if !rivalled.is_empty() {
        let ([a, b], gains) = likeliest(backend, pairs, &rivalled)?;
        let peaks = backend.high_peaks(&{ a }, b, &gains, rivals::RIVAL_HEIGHT)?;
        let leads = rivalled.iter().zip(&choices).zip(&peaks).flat_map(|((&pair, &choice), peaks)| {
            rivals::leads(pair, choice, (&surfaces[pair], quick), (peaks, geometry), &questions[pair])
        });
        let leads: Vec<_> = leads.collect();
        let mut judged = &judge.judge(backend, &leads)?[..];
        for of_pair in leads.chunk_by(|a, b| a.pair == b.pair) {
            findings[of_pair[0].pair]
                .absorb(rivals::weigh(judged.split_off(..of_pair.len()).expect("one for each lead")));
        }
    }
    Ok(findings)
}

/// Hot pixels lie elsewhere in the two images of a pair, and would match one another, so each loses its own.
fn load<B: Backend>(backend: &mut B, source: &dyn Source) -> Result<B::Images<'static>> {
    let images = backend.keep(source)?;
    Ok(backend.without_hot_pixels(&images, &images)?.map_or(images, |[cleaned, _]| cleaned))
}
