//! The one pipeline that finds and judges shifts, for pairs, movies and scans.
//!
//! 1. Candidates: the [`first_pass`] is one phase correlation. Pairs that it leaves open have their [`gaps`] masked, and
//!    get a [`search`].
//! 2. Refinement: [`refine`] climbs from each candidate to a fraction of a pixel, and finds its [`Covariance`].
//! 3. Evidence: each gets the odds that it is no accident ([`evidence`]), and is weighed against its rivals ([`matches`]).
//!
//! [`Parameters`] say how far a job goes.

mod camera;
mod constellation;
mod content;
mod covariance;
mod evidence;
mod first_pass;
mod fit;
mod gaps;
mod invalid;
mod looks;
mod matches;
mod newton;
mod on_host;
mod pairs;
mod parameters;
mod polish;
mod refine;
mod search;
mod shading;
mod smear;
mod spectrum;

use imagekit_core::engine::{Correlator, Images};

pub(crate) use self::covariance::Covariance;
use self::evidence::RICH;
pub(crate) use self::evidence::TRUST;
use self::first_pass::FirstPass;
pub(super) use self::first_pass::{Begun, tapered, whitening};
use self::fit::Fit;
pub(super) use self::invalid::blanked;
use self::looks::Looks;
pub(crate) use self::matches::{Match, Matches};
pub(super) use self::pairs::Pairs;
pub(crate) use self::parameters::{Camera, Parameters, Prior};
use self::refine::Candidate;
use self::smear::Smear;
pub(super) use self::smear::smeared;
use super::{Doubt, Geometry};
use crate::{Result, Source};

/// Soft features at zero and the specimen's peak may merge into one that is so many pixels away.
const HELD: f64 = 8.0;

/// The matches of each pair of frames.
pub(crate) fn match_frames(
    correlator: &mut dyn Correlator,
    [reference, moving]: [&dyn Source; 2],
    geometry: &Geometry,
    parameters: &Parameters,
    priors: &[Prior],
) -> Result<Vec<Matches>> {
    let all = 0..priors.len();
    let (reference, moving) = (&correlator.load(reference, all.clone())?, &correlator.load(moving, all)?);
    find(correlator, &Pairs { reference, moving, geometry, parameters, priors, gaps: None }, None)
}

/// The matches of each pair.
pub(super) fn find(
    correlator: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    begun: Option<Begun<'_>>,
) -> Result<Vec<Matches>> {
    let Pairs { reference, moving, geometry, parameters, .. } = *pairs;
    let mut without_hot =
        |a, b| if parameters.lowers_hot_pixels { correlator.without_hot_pixels(a, b) } else { Ok(None) };
    let cleaned: [Option<Images<'_>>; 2] = match parameters.camera {
        // They then lie elsewhere in the two images, and would match one another.
        Camera::Elsewhere => [without_hot(reference, reference)?, without_hot(moving, moving)?]
            .map(|both| both.map(|[own, _]| own)),
        _ if geometry.reference == geometry.moving => {
            without_hot(reference, moving)?.map_or([None, None], |both| both.map(Some))
        }
        _ => [None, None],
    };
    let begun = begun.filter(|_| cleaned[0].is_none());
    let (reference, moving) =
        (cleaned[0].as_ref().unwrap_or(reference), cleaned[1].as_ref().unwrap_or(moving));
    let pairs = &Pairs { reference, moving, ..*pairs };
    let mut found = run(correlator, pairs, begun)?;
    doubt_shading(correlator, pairs, &mut found)?;
    look_past_fixtures(correlator, pairs, &mut found)?;
    Ok(found)
}

/// Where the light falls towards the corners, a smooth match at about zero may be no more than that. One with a few times
/// as many features may still be held by a round field's rim.
fn doubt_shading(correlator: &mut dyn Correlator, pairs: &Pairs<'_>, found: &mut [Matches]) -> Result<()> {
    let is_suspect = |&pair: &usize| {
        let has_few = found[pair].near_support.is_some_and(|support| support < 3.0 * RICH);
        pairs.parameters.camera == Camera::AtZero && has_few && found[pair].is_sure
    };
    let suspects = Vec::from_iter((0..pairs.count()).filter(is_suspect));
    if suspects.is_empty() {
        return Ok(());
    }
    for (&pair, looks) in
        suspects.iter().zip(Looks::of(correlator, pairs.moving, pairs.geometry.moving, &suspects)?)
    {
        let found = &mut found[pair];
        if looks.is_vignetted() && found.near_support < Some(RICH) {
            (found.is_sure, found.doubt) = (false, Doubt::Camera);
        } else if looks.is_vignetted() && pairs.priors[pair].is_searched {
            found.may_be_held = true;
        }
    }
    Ok(())
}

/// Where a few strong features match at zero, the rest of the field has its say.
fn look_past_fixtures(
    correlator: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    found: &mut [Matches],
) -> Result<()> {
    let Pairs { geometry, parameters, .. } = *pairs;
    if parameters.camera != Camera::AtZero
        || geometry.reference != geometry.moving
        || geometry.reference[2] > 1
    {
        return Ok(());
    }
    let signed = |pair: usize| (pair, found[pair].all.first().map_or(1.0, |best| best.correlation.signum()));
    let suspects: Vec<_> = (0..pairs.count()).filter(|&pair| found[pair].may_be_held).map(signed).collect();
    for some in suspects.chunks(pairs.count().div_ceil(3)) {
        let Some(masked) = gaps::without_fixtures(correlator, pairs, some)? else { continue };
        for (&pair, rest) in masked.picked.iter().zip(run(correlator, &masked.pairs(pairs), None)?) {
            found[pair].hear(rest);
        }
    }
    Ok(())
}

fn run(correlator: &mut dyn Correlator, pairs: &Pairs<'_>, begun: Option<Begun<'_>>) -> Result<Vec<Matches>> {
    let first = first_pass::run(correlator, pairs, begun)?;
    let mut found: Vec<_> = first.iter().map(|first| first.matches(pairs.parameters)).collect();
    let is_open = |found: &[Matches], pair: usize| !first[pair].is_blank() && found[pair].sure().is_none();

    let promising = (0..pairs.count()).filter(|&pair| is_open(&found, pair) && !first[pair].has_gaps);
    let candidates: Vec<_> =
        promising.filter_map(|pair| Some(Candidate::new(pair, first[pair].lone_shift()?))).collect();
    for fit in refine::assess(correlator, pairs, &candidates)? {
        let pair = fit.pair;
        found[pair] =
            Matches { pearson: found[pair].pearson, ..Matches::of_first_fit(fit, &first[pair], pairs) };
    }

    let mut open: Vec<_> = (0..pairs.count()).filter(|&pair| is_open(&found, pair)).collect();
    // A masked pair takes up to three times the memory that was reckoned for it.
    for some in open.clone().chunks(pairs.count().div_ceil(3)).filter(|_| pairs.gaps.is_none()) {
        let Some(masked) = gaps::mask(correlator, pairs, some, &first)? else { continue };
        for (&pair, matches) in masked.picked.iter().zip(run(correlator, &masked.pairs(pairs), None)?) {
            found[pair] = Matches { pearson: found[pair].pearson, ..matches };
        }
        open.retain(|pair| masked.picked.binary_search(pair).is_err());
    }

    for &pair in open.iter().filter(|&&pair| !pairs.priors[pair].is_searched) {
        found[pair].is_sure = found[pair].stands_unless_masked;
    }
    open.retain(|&pair| pairs.priors[pair].is_searched);
    let first: Vec<&FirstPass> = open.iter().map(|&pair| &first[pair]).collect();
    for ((&pair, matches), first) in
        open.iter().zip(search::run(correlator, pairs, &open, &first)?).zip(&first)
    {
        // A pair keeps the first pass's guess if the search has none.
        if pairs.parameters.is_link() || !matches.all.is_empty() {
            found[pair] = Matches { pearson: found[pair].pearson, ..matches };
        }
        let is_near = |best: &Match| best.shift.length() < HELD;
        found[pair].may_be_held =
            first_pass::has_peak_at_zero(&first.surface) || found[pair].all.first().is_some_and(is_near);
    }
    if !pairs.parameters.is_link() {
        constellation::confirm(correlator, pairs, &open, &mut found)?;
    }
    Ok(found)
}

/// Splits fits, which are in the order of their pairs, among these pairs.
fn by_pair(fits: Vec<Fit>, pairs: &[usize]) -> Vec<Vec<Fit>> {
    let mut fits = fits.into_iter().peekable();
    pairs.iter().map(|&pair| std::iter::from_fn(|| fits.next_if(|fit| fit.pair == pair)).collect()).collect()
}
