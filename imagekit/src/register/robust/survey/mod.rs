//! Every shift that a pair may have, with the evidence for each, for a caller who knows more than one pair tells.
//!
//! A whitened correlation settles the clear pairs. The others get the thorough [`search`], and where that
//! finds rivals, all of them are listed.

mod findings;
mod look;
mod plain;
mod rivals;

use self::findings::evidence;
pub(crate) use self::findings::{Findings, Match};
use self::look::Look;
use self::plain::{FAINT, LARGEST_ERROR, Lead, Plain, destripe};
use self::rivals::{RIVAL_HEIGHT, RIVALS, rivals};
use super::search::{Hints, likeliest, search};
use crate::Result;
use crate::backend::Backend;
use crate::images::Source;
use crate::register::geometry::Geometry;
use crate::register::pairs::Pairs;
use crate::register::{Doubt, Method, Options, fast};

/// The share of each side over which the first look's window tapers.
const TAPER: f64 = 0.3;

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
    let looks: Vec<_> =
        surfaces.iter().zip(questions).map(|(surface, asked)| Look::new(surface, quick, asked)).collect();

    let mut findings = vec![Findings::default(); pairs.count];
    let picked: Vec<_> =
        (0..pairs.count).filter(|&pair| looks[pair].is_clear() || questions[pair].is_thorough).collect();
    if picked.is_empty() {
        return Ok(findings);
    }
    let [reference, moving] = &destripe(backend, pairs, &picked)?;
    let plain =
        Plain { pairs: Pairs::<B> { reference, moving, count: picked.len(), geometry }, picked: &picked };
    let clear = looks.iter().enumerate().filter(|(_, look)| look.is_clear());
    let leads = clear
        .flat_map(|(pair, look)| look.shifts.iter().map(move |&shift| Lead { pair, shift, doubted: None }));
    plain.follow(backend, &leads.collect::<Vec<_>>(), &mut findings)?;

    let open =
        |&pair: &usize| questions[pair].is_thorough && !findings[pair].is_sure && surfaces[pair].rms > 0.0;
    let open: Vec<_> = (0..pairs.count).filter(open).collect();
    if open.is_empty() {
        return Ok(findings);
    }
    plain.note_content(backend, &open, &mut findings)?;
    let is_possible = |pair: usize, shift| (questions[pair].is_possible)(shift);
    let hints = Hints { first_look: (&surfaces, quick), is_possible: Some(&is_possible) };
    let (mut leads, mut rivalled) = (Vec::new(), Vec::new());
    for (&pair, choice) in open.iter().zip(search(backend, pairs, &open, &hints)?) {
        let doubted = match choice.doubt {
            None => None,
            Some(Doubt::OneSpot) => Some(evidence::ONE_OF_SEVERAL),
            Some(Doubt::Rival) => {
                rivalled.push((pair, choice));
                continue;
            }
            Some(_) if choice.strength >= FAINT => Some(evidence::FAINT),
            Some(_) => continue,
        };
        leads.push(Lead { pair, shift: choice.shift, doubted });
    }

    let mut unrefined = Vec::new();
    if !rivalled.is_empty() {
        let ([a, b], gains) =
            likeliest(backend, pairs, &rivalled.iter().map(|&(pair, _)| pair).collect::<Vec<_>>())?;
        for ((pair, choice), peaks) in
            rivalled.iter().zip(backend.high_peaks(&a, b, &gains, RIVAL_HEIGHT[0])?)
        {
            let mut rivals = rivals(*pair, choice, &looks[*pair], &peaks, geometry, &questions[*pair]);
            unrefined.extend(rivals.drain(RIVALS[1].min(rivals.len())..));
            leads.append(&mut rivals);
        }
    }
    plain.follow(backend, &leads, &mut findings)?;
    for Lead { pair, shift, doubted } in unrefined {
        // Rivals are alike, so the first stands for the others' correlation and spread.
        if let Some(&first) = findings[pair].matches.first() {
            let evidence = first.evidence.min(doubted.unwrap_or_default());
            let matches = vec![Match { shift, error: LARGEST_ERROR, evidence, ..first }];
            findings[pair].absorb(Findings { matches, ..Findings::default() });
        }
    }
    Ok(findings)
}

/// Hot pixels lie elsewhere in the two images of a pair, and would match one another, so each loses its own.
fn load<B: Backend>(backend: &mut B, source: &dyn Source) -> Result<B::Images<'static>> {
    let images = backend.keep(source)?;
    Ok(backend.without_hot_pixels(&images, &images)?.map_or(images, |[cleaned, _]| cleaned))
}
