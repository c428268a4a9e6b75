//! Weighing the fits of a pair against one another.

use serde::{Deserialize, Serialize};

use super::evidence::{Agreement, COHERENT, RICH};
use super::first_pass::FirstPass;
use super::fit::Fit;
use super::parameters::is_unmoved;
use super::{Camera, Covariance, Pairs, Smear, TRUST, camera};
use crate::Shift;
use crate::register::Doubt;

/// The log-odds of such a link if it has too few features to prove itself. It may be dust, and the stage has its say.
const PLAUSIBLE: f64 = 0.5 * TRUST;
/// Those of a match that is surely right but for its period: just short of trust.
const SOME_PERIOD: f64 = TRUST - 0.5;
/// A pair with such a match is trusted if the images have nothing else, and overlap by this fraction.
const WIDE: f64 = 0.5;
/// A spectrum shows no stripes, fibres or repeats if the [samples](super::evidence::Agreement::samples)
/// of an even spectrum are at most this many times its own. For a Gaussian texture they are twice as many.
const EVEN: f64 = 2.6;
/// So many samples are no few lines, so a texture that has a grain may be twice as uneven.
const MANY: f64 = 1000.0;
/// More [support](super::evidence::Agreement::support) than one or two features give.
const SEVERAL: f64 = 12.0;
/// Below this coherence, a third of what two overlaps show is unlike.
const CONTRADICTED: f64 = 0.67;
/// Two matches whose coherences add up to this have at least a third of the images in common.
const SHARED: f64 = 4.0 / 3.0;
/// Shifts within this many pixels are the same answer.
const SAME: f64 = 2.0;

/// A shift that fits.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Match {
    pub shift: Shift,
    pub covariance: Covariance,
    /// Of the whitened overlaps.
    pub correlation: f64,
    /// The logarithm of the odds that it is no accident, if any shift were as likely as its overlap is wide.
    pub evidence: f64,
}

impl Match {
    /// Where the moving image lies if the reference is at the origin: the opposite of how its content moved.
    pub fn offset(&self) -> Shift {
        -self.shift
    }

    /// Whether a shift is the same answer.
    fn covers(&self, shift: Shift) -> bool {
        let away = shift - self.shift;
        if self.covariance.is_void() { away.length() <= SAME } else { self.covariance.covers(away, SAME) }
    }
}

/// The matches of a pair.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Matches {
    /// The best first. A blank pair has none.
    pub all: Vec<Match>,
    /// Whether the best is beyond doubt, however precise it is; and why not.
    pub is_sure: bool,
    pub doubt: Doubt,
    /// Whether either image of a link holds more than noise, shading and stripes. Only a search tells.
    pub has_content: bool,
    /// Whether the best leaves nothing but noise.
    pub explains_all: bool,
    /// How wide the best is, if it is a peak that was not refined.
    pub smear: Smear,
    /// Whether what matches is spread over the overlap, and is more than shading.
    pub is_widespread: bool,
    /// The support of the best, if it is a texture and lies so near to zero that soft features may have pulled it there.
    pub near_support: Option<f64>,
    /// Whether the best is at zero, and is taken for the specimen only because it has so many features.
    pub outweighs_camera: bool,
    /// Whether the only doubt is that a rim or an overlay may be what matches.
    pub stands_unless_masked: bool,
    /// Whether something matches at about zero, and it took a search or the field has a rim.
    pub may_be_held: bool,
    /// A whole shift, and Pearson's correlation there.
    pub pearson: Option<(Shift, f64)>,
}

impl Default for Matches {
    fn default() -> Self {
        Self {
            all: Vec::new(),
            is_sure: false,
            doubt: Doubt::Weak,
            has_content: false,
            explains_all: false,
            smear: Smear::default(),
            is_widespread: false,
            near_support: None,
            outweighs_camera: false,
            stands_unless_masked: false,
            may_be_held: false,
            pearson: None,
        }
    }
}

/// A fit with the log-odds that it has by itself, against lookalikes and against noise.
struct Weighed {
    fit: Fit,
    found: Match,
    against_noise: f64,
    /// Whether the camera may be all that matches.
    is_suspect: bool,
}

impl Weighed {
    fn new(fit: Fit, lone_peaks: &[(Shift, f64)], pairs: &Pairs<'_>) -> Self {
        let (geometry, agreement) = (pairs.geometry, *fit.agreement());
        let pixels = imagekit_core::volume(geometry.overlap([0; 2], fit.shift).size).max(1) as f64;
        let tried = geometry.log_shifts(fit.shift, agreement.samples[1] / pixels);
        let (mut evidence, against_noise) =
            (agreement.against_lookalikes(fit.sparsity) - tried, agreement.against_noise() - tried);
        if against_noise >= TRUST && fit.is_coherent() && fit.sign > 0.0 {
            let is_all = || lone_peaks.iter().any(|&(shift, reach)| (shift - fit.shift).length() <= reach);
            match (pairs.parameters.is_link(), geometry.overlap_fraction(fit.shift)) {
                (true, overlap) if overlap >= 0.5 * WIDE => evidence = evidence.max(PLAUSIBLE),
                (false, overlap) if overlap >= WIDE && is_all() => evidence = evidence.max(TRUST),
                // A few lookalikes in a corner are no likelier than a wide overlap that leaves nothing unexplained.
                (false, overlap) if overlap >= 1.5 * WIDE && camera::is_absent(&fit) => {
                    evidence = evidence.max(SOME_PERIOD)
                }
                _ => {}
            }
        }
        let is_pair = pairs.parameters.camera == Camera::AtZero;
        // Lookalikes agree in part, so a match that much contradicts in every band must be twice as clear.
        if is_pair && fit.bands[..3].iter().all(is_contradicted) {
            let penalty = (0.5 * evidence).clamp(0.0, TRUST);
            evidence -= penalty;
        }
        let is_suspect =
            is_pair && (camera::may_be_all(&fit) || (evidence < 3.0 * TRUST && camera::may_be_stripes(&fit)));
        let found = Match {
            shift: fit.shift,
            covariance: fit.covariance(geometry),
            correlation: fit.sign * agreement.correlation,
            evidence: if is_suspect { evidence.min(PLAUSIBLE) } else { evidence },
        };
        Self { fit, found, against_noise, is_suspect }
    }

    /// Where the stage has moved along one axis alone, the sensor's columns or rows still match themselves. A faint match there
    /// that leaves much unexplained shows nothing more.
    fn may_be_stripes(&self, camera: Option<Shift>) -> bool {
        let is_in_line =
            camera.is_some_and(|camera| (0..2).any(|axis| (self.fit.shift - camera)[axis].abs() < 0.3));
        is_in_line && !self.fit.is_coherent() && self.found.evidence < 3.0 * TRUST
    }

    /// Whether the same content matches at both shifts. A specimen and the camera's pattern each explain only their own part of the images.
    fn shares_content(&self, other: &Self) -> bool {
        let both = [self, other].map(|one| one.fit.bands[self.fit.band]);
        both.iter().map(|band| (band.coherence - band.deviation).min(1.0)).sum::<f64>() > SHARED
    }

    /// Whether they are one answer. A ridge takes in the bumps that noise has put on it, but no clear summit: other content
    /// overlaps there.
    fn is_same(&self, other: &Self) -> bool {
        let [this, that] = [(self, other), (other, self)].map(|(a, b)| a.found.covers(b.found.shift));
        let is_summit = |one: &Self| one.against_noise >= TRUST && !one.fit.is_marginal();
        (this && (that || !is_summit(other))) || (that && !is_summit(self))
    }

    /// Takes in another climb to the same answer. Unless one fits clearly better, neither is known more exactly than the other is,
    /// or than they agree. So a bump that noise has put on a ridge is no summit.
    fn merge(&mut self, other: Self) {
        let lead = self.fit.lead(&other.fit);
        if lead <= -TRUST
            || (lead < TRUST
                && self.fit.is_marginal()
                && other.fit.band == self.fit.band
                && other.found.covariance.in_plane() > 2.0 * self.found.covariance.in_plane())
        {
            *self = Self {
                found: Match { evidence: self.found.evidence, ..other.found },
                is_suspect: self.is_suspect,
                ..other
            };
        } else if lead < TRUST && other.found.covariance.in_plane() < SAME {
            let apart = other.found.shift - self.found.shift;
            self.found
                .covariance
                .0
                .iter_mut()
                .for_each(|(unit, error)| *error = error.hypot(0.5 * unit.dot(apart)));
        }
    }
}

impl Matches {
    /// The one match, if it is beyond doubt.
    pub fn sure(&self) -> Option<&Match> {
        self.all.first().filter(|_| self.is_sure)
    }

    /// Judges the first pass's peak alone. No rival has been looked for, so it is sure only if it leaves no room for one: it
    /// explains the overlap, and nothing points to stripes, repeats or, at zero, the camera.
    pub(super) fn of_first_fit(fit: Fit, first: &FirstPass, pairs: &Pairs<'_>) -> Self {
        let (pair, [samples, even]) = (fit.pair, fit.agreement().samples);
        // Noise makes a rim look like a texture, so a search is the judge of what leaves something unexplained.
        let is_specimen = camera::is_outweighed(&fit)
            && (camera::leaves_no_specimen(&fit) || !pairs.priors[pair].is_searched);
        let may_be_camera = pairs.parameters.camera == Camera::AtZero && fit.is_unmoved() && !is_specimen;
        let is_plain = fit.bands[0].coherence + fit.bands[0].deviation >= COHERENT
            && EVEN * samples * if samples >= MANY { 2.0 } else { 1.0 } >= even
            && !fit.has_lines
            && !first.has_rival();
        // A wrong period of a lattice shows in the coarser band, where the dots differ.
        let is_ample = fit.support() >= if fit.is_texture() { RICH } else { 2.0 * RICH }
            && (samples >= MANY || camera::is_explained(&fit));
        let is_precise = fit.covariance(pairs.geometry).in_plane() < 1.0;
        let mut matches = Self::of_fits(vec![fit], &[], pair, pairs);
        // A few dots of a lattice look like any others, and only a search shows that they repeat.
        let margin = if pairs.priors[pair].is_searched { 2.0 } else { 1.0 };
        let is_plain = is_plain && (is_ample || !pairs.priors[pair].is_searched);
        let holds = matches.sure().map(|found| is_plain && is_precise && found.evidence >= margin * TRUST);
        if holds.is_some_and(|holds| !holds || may_be_camera) {
            matches.is_sure = false;
            matches.doubt = if may_be_camera { Doubt::Camera } else { Doubt::Rival };
            matches.stands_unless_masked = holds == Some(true) && matches.explains_all;
        }
        matches
    }

    /// Judges all the fits of a pair. `lone_peaks` are shifts, each with a radius, at which all that the images have matches.
    pub(super) fn of_fits(
        mut fits: Vec<Fit>,
        lone_peaks: &[(Shift, f64)],
        pair: usize,
        pairs: &Pairs<'_>,
    ) -> Self {
        let clarity = |fit: &&Fit| fit.agreement().against_noise();
        if let Some(clearest) = fits.iter().max_by(|a, b| clarity(a).total_cmp(&clarity(b))) {
            let bands = clearest.bands;
            fits.iter_mut()
                .flat_map(|fit| fit.bands.iter_mut().zip(&bands))
                .for_each(|(own, clearest)| own.take_noise_of(clearest));
        }
        let prior = pairs.priors[pair];
        let allowed = fits
            .into_iter()
            .filter(|fit| prior.allows(fit.shift) && !prior.camera.is_some_and(|camera| fit.is_at(camera)));
        let mut all: Vec<_> = allowed.map(|fit| Weighed::new(fit, lone_peaks, pairs)).collect();
        all.retain(|one| !one.may_be_stripes(prior.camera));
        all.sort_by(|a, b| {
            b.found.evidence.total_cmp(&a.found.evidence).then(b.against_noise.total_cmp(&a.against_noise))
        });
        let mut distinct: Vec<Weighed> = Vec::new();
        for one in all {
            match distinct.iter_mut().find(|better| better.is_same(&one)) {
                Some(better) => better.merge(one),
                None => distinct.push(one),
            }
        }
        let mut all: Vec<_> = distinct.iter().zip(among(&distinct, pairs)).collect();
        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        let Some(&(best, evidence)) = all.first() else { return Self::default() };
        let rival = all.get(1).map_or(0.0, |rival| rival.1.max(0.0));
        let doubt = match () {
            () if best.is_suspect => Doubt::Camera,
            () if rival > 0.0 && evidence >= PLAUSIBLE => Doubt::Rival,
            () if best.against_noise >= TRUST && !best.fit.is_texture() => Doubt::OneSpot,
            () => Doubt::Weak,
        };
        // A link's faint match may still count, close to where the stage has put it.
        let counts = |one: &Weighed| {
            !pairs.parameters.is_link() || (one.against_noise > 0.0 && !one.found.covariance.is_void())
        };
        let listed = all.iter().filter(|(one, _)| counts(one));
        let all = listed.map(|&(one, evidence)| Match { evidence, ..one.found }).collect();
        let explains_all = best.against_noise >= TRUST && camera::is_absent(&best.fit);
        Self {
            all,
            is_sure: evidence - rival >= TRUST && counts(best),
            doubt,
            explains_all,
            is_widespread: camera::is_widespread(&best.fit),
            near_support: camera::near_support(&best.fit),
            outweighs_camera: best.fit.is_unmoved() && best.fit.bands[..3].iter().any(is_contradicted),
            ..Self::default()
        }
    }

    /// Takes in what the `rest` of the field shows, without the features that stay. Where it is widespread and has moved, those are
    /// the camera's.
    pub(super) fn hear(&mut self, rest: Self) {
        // A specimen that outweighs the camera matches without those features too.
        if self.is_sure && self.outweighs_camera && rest.all.iter().all(|found| found.evidence <= 0.0) {
            (self.is_sure, self.doubt) = (false, Doubt::Camera);
        }
        let Some(moved) = rest.all.first() else { return };
        // Along a free direction it would have been put at zero, had that fitted as well.
        let known = Covariance(
            moved
                .covariance
                .0
                .map(|(unit, error)| (unit, if error.is_finite() { error } else { 0.5 * SAME })),
        );
        // What stays can only pull a shift towards zero.
        let stands = self.sure().is_some_and(|own| {
            known.covers(own.shift - moved.shift, 0.1) || own.shift.length() > moved.shift.length()
        });
        // Masks cannot settle a rivalry among shifts that are not the camera's.
        let periods = Vec::from_iter(
            self.all.iter().filter(|found| found.evidence >= PLAUSIBLE && !is_unmoved(found.shift)),
        );
        let is_period = periods.iter().any(|period| period.covers(moved.shift))
            || rest.all[1..].iter().any(|other| other.evidence > 0.0);
        if known.covers(moved.shift, 0.5) || stands || (!self.is_sure && periods.len() > 1 && is_period) {
            return;
        }
        // Near zero the rest may be as misled as the whole, and where it repeats it may have taken another period.
        let is_apart = !rest.repeats()
            && rest.all[1..].iter().all(|other| other.evidence <= 0.0 || !is_unmoved(other.shift));
        // What is not widespread may be one cell that crawls among still ones, which only a movie can tell. It may also be a lookalike.
        let is_clear = moved.evidence >= 2.0 * TRUST && moved.covariance.in_plane().is_finite();
        let objects =
            if rest.is_widespread { moved.evidence > 0.0 } else { is_clear && !is_unmoved(moved.shift) };
        if rest.is_widespread && rest.is_sure && (self.is_sure || !is_unmoved(moved.shift)) {
            *self = Self { pearson: self.pearson, ..rest };
        } else if objects && is_apart && self.sure().is_some_and(|own| is_unmoved(own.shift)) {
            (self.is_sure, self.doubt) = (false, Doubt::Camera);
        }
    }

    /// Whether the content repeats, so that a search elsewhere would find more of the same.
    pub fn repeats(&self) -> bool {
        self.all.iter().filter(|found| found.evidence >= PLAUSIBLE).count() > 2
    }

    /// The plausible shift that is nearest to one.
    pub fn plausible_near(&self, expected: Shift) -> Option<Shift> {
        let plausible = self.all.iter().filter(|found| found.evidence > 0.0).map(|found| found.shift);
        plausible.min_by(|&a, &b| (a - expected).length().total_cmp(&(b - expected).length()))
    }

    /// Adds what another search found. The most precise of the sure matches stands alone, and of two alike the better stays.
    pub fn absorb(&mut self, other: Self) {
        self.has_content |= other.has_content;
        let sure = self
            .sure()
            .into_iter()
            .chain(other.sure())
            .min_by(|a, b| a.covariance.in_plane().total_cmp(&b.covariance.in_plane()));
        if let Some(&sure) = sure {
            (self.all, self.is_sure) = (vec![sure], true);
            return;
        }
        for new in other.all {
            match self.all.iter_mut().find(|old| old.covers(new.shift)) {
                Some(old) if old.evidence < new.evidence => *old = new,
                Some(_) => {}
                None => self.all.push(new),
            }
        }
        self.all.sort_by(|a, b| b.evidence.total_cmp(&a.evidence));
    }
}

fn is_contradicted(band: &Agreement) -> bool {
    band.coherence + band.deviation < CONTRADICTED
}

/// The log-odds of each fit beside the others.
fn among(all: &[Weighed], pairs: &Pairs<'_>) -> Vec<f64> {
    let overlap = |one: &Weighed| pairs.geometry.overlap_fraction(one.fit.shift);
    // What stays with the camera, however much it is, is no evidence against a specimen that it leaves unexplained.
    let is_camera = |one: &Weighed| {
        let agreement = one.fit.agreement();
        pairs.parameters.camera == Camera::AtZero
            && one.fit.is_unmoved()
            && (one.is_suspect || agreement.coherence + agreement.deviation < 0.95)
    };
    let of = |one: &Weighed| {
        let others = || all.iter().filter(|&other| !std::ptr::eq(one, other));
        // Where content repeats, a wider overlap has more evidence, and is no likelier for that.
        let repeats = |other: &&Weighed| {
            one.against_noise >= TRUST
                && !one.is_suspect
                && one.fit.support() > SEVERAL
                && overlap(one) >= WIDE * overlap(other)
                && one.fit.agreement().coherence
                    >= COHERENT * other.fit.bands[one.fit.band].coherence.min(1.0)
        };
        let evidence =
            others().filter(repeats).map(|other| other.found.evidence).fold(one.found.evidence, f64::max);
        let is_yardstick = |other: &&Weighed| {
            other.found.evidence >= one.found.evidence.clamp(PLAUSIBLE, 2.0 * TRUST) && !is_camera(other)
        };
        let loss = |other: &Weighed| 0.5 * one.fit.shortfall(&other.fit).powi(2);
        (evidence, others().filter(is_yardstick).map(loss).fold(0.0, f64::max))
    };
    let mut found: Vec<_> = all.iter().map(of).collect();
    // All the periods lose alike, so that they keep their order.
    let leader =
        (0..all.len()).max_by(|&a, &b| (found[a].0 - found[a].1).total_cmp(&(found[b].0 - found[b].1)));
    if let Some(leader) = leader
        && let Some(most) = beyond_repeats(&all[leader], all, pairs)
    {
        let loss = (found[leader].0 - found[leader].1 - most.max(SOME_PERIOD)).max(0.0);
        found
            .iter_mut()
            .for_each(|(evidence, _)| *evidence = (*evidence - loss).max(evidence.min(SOME_PERIOD)));
    }
    let moved = all
        .iter()
        .zip(&found)
        .filter(|(one, _)| !is_camera(one))
        .map(|(_, (evidence, loss))| evidence - loss)
        .fold(0.0, f64::max);
    let most = |one: &Weighed| if is_camera(one) && moved >= TRUST { moved } else { f64::INFINITY };
    all.iter().zip(found).map(|(one, (evidence, loss))| evidence.min(most(one)) - loss).collect()
}

/// Where content repeats, any part of it matches any other about as well as the wrong periods do, and some part better by
/// chance. So only what a fit explains beyond them is evidence: with n features that leave the fraction r of what the
/// others leave, `n/2 · ln(1/r)`, less the logarithm of the number of periods. `None` unless the content repeats.
fn beyond_repeats(one: &Weighed, all: &[Weighed], pairs: &Pairs<'_>) -> Option<f64> {
    let overlap = |one: &Weighed| pairs.geometry.overlap_fraction(one.fit.shift);
    let is_period = |other: &&Weighed| {
        !std::ptr::eq(one, *other)
            && (!other.is_suspect || one.shares_content(other))
            && other.against_noise >= TRUST
            && other.fit.support() > SEVERAL
            && overlap(other) >= WIDE * overlap(one)
            && other.fit.agreement().coherence >= 0.5 * one.fit.bands[other.fit.band].coherence.min(1.0)
    };
    let periods: Vec<_> = all.iter().filter(is_period).map(|other| &other.fit).collect();
    // One of many features gives a support of 3.
    let features = one.fit.support() / 3.0;
    // Any feature of the whole image could have been laid on any other.
    let tried = 4.0 * features / overlap(one);
    (!periods.is_empty()).then(|| explains_beyond(&one.fit, &periods, features) - tried.ln())
}

/// `n/2 · ln(1/r)` for so many `features`, in the band where it is highest.
fn explains_beyond(fit: &Fit, others: &[&Fit], features: f64) -> f64 {
    /// The least that a match leaves unexplained, by aliasing.
    const LEFT: f64 = 0.004;
    // The coarse bands have fewer samples than there are features.
    let in_band = |band: usize| {
        let own = fit.bands[band];
        let theirs = others.iter().map(|other| 1.0 - other.bands[band].coherence.max(0.0)).sum::<f64>()
            / others.len() as f64;
        let left = (1.0 - own.coherence).max(0.0) + own.deviation + LEFT;
        0.5 * (features.min(own.samples[1]) - 2.0).max(0.0) * (theirs / left).max(1.0).ln()
    };
    (0..fit.bands.len()).map(in_band).fold(0.0, f64::max)
}
