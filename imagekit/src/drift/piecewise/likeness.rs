//! How well a frame matches the template once it is laid on it, and how much of it lies elsewhere.

use std::ops::RangeInclusive;

use glam::{DVec3, Vec3A};
use imagekit_core::engine::PatchSums;
use imagekit_core::volume;
use serde::{Deserialize, Serialize};

use super::CERTAIN;
use super::grid::around;
use super::lattice::Lattice;
use super::patch::{Patch, Weighed};
use super::spots::Spots;

/// The square of two and a half standard errors, which is worth a closer look.
const LIKELY: f32 = 6.25;
/// A patch is astray if it wants to move this far, in pixels; or if it shows something, with less than this share of the template.
const ASTRAY: f32 = 1.0;
const LOST: f32 = 0.3;
/// Patches that are too vague to show that alone are heard together in [parts](super::parts). They must cover this many pixels of the plane, which is
/// more than a spot does.
const LEAST_PART: f32 = 32.0 * 32.0;
/// Content has jumped if a patch beside a blank one gains this many times the energy that it lost. A cell that flashes gains far more.
const JUMPED: RangeInclusive<f32> = 0.5..=4.0;

/// How a frame, as it was laid, compares with the template.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Likeness {
    /// Pearson's, over all that both show.
    pub correlation: f64,
    /// The frame's mean and standard deviation there, and the template's.
    pub moments: [[f32; 2]; 2],
    /// Whether the patches correlate too steadily for chance.
    pub is_related: bool,
    /// The share of the patches with content that lie elsewhere. A lone patch or spot is not counted.
    pub astray: f32,
    /// How many patches have content.
    pub patches: usize,
    /// The faint patches whose content is not clearly seen in its place, in their order.
    pub missed: Vec<usize>,
}

impl Likeness {
    /// Of a frame that may be `in_template` itself.
    pub fn of(lattice: &Lattice, weighed: &Weighed<'_>, spots: &Spots, in_template: bool) -> Self {
        let &Weighed { sums, trust, .. } = weighed;
        let mut is_faint = Vec::from_iter(weighed.patches.iter().zip(sums).map(|(patch, sums)| {
            patch.as_ref().is_none_or(|patch| patch.is_faint || is_vague(patch, trust))
                && 2 * sums.count as usize >= volume(lattice.patches.size)
        }));
        weighed.left_out.iter().for_each(|&number| is_faint[number] = false);
        let mut faint = Vec::from_iter((0..sums.len()).filter(|&number| is_faint[number]));
        let mut patches = Vec::with_capacity(sums.len());
        patches.extend(weighed.patches.iter().flatten());
        let (count, mut together) = (patches.len(), 0);
        if faint.len() as f32 * area(lattice) < LEAST_PART {
            faint.clear();
        } else {
            let (is_faded, pulled) =
                (faded(lattice, weighed, &faint, in_template), pulled_together(lattice, &patches, trust));
            let is_astray = |number: usize| {
                pulled[number] == Pulled::Surely
                    && weighed.patches[number].is_some_and(|patch| is_vague(&patch, trust))
            };
            together = (0..sums.len()).filter(|&number| is_astray(number)).count();
            faint.retain(|&number| (is_faded[number] || pulled[number] > Pulled::Not) && !is_astray(number));
        }
        // A faint patch shows nothing by itself, and would only outnumber those that do.
        patches.retain(|patch| !patch.is_faint);
        Self {
            is_related: are_related(&patches),
            astray: astray(lattice, sums, &patches, spots, trust).max(together as f32 / count.max(1) as f32),
            patches: count,
            missed: faint,
            ..overall(sums)
        }
    }

    /// The share of the content that so many patches are.
    pub fn share_of(&self, patches: usize) -> f32 {
        patches as f32 / self.patches.max(patches).max(1) as f32
    }
}

/// The pixels of the plane that a patch has.
fn area(lattice: &Lattice) -> f32 {
    (lattice.patches.size[0] * lattice.patches.size[1]) as f32
}

/// Whether a patch cannot surely show by itself that it is astray.
fn is_vague(patch: &Patch<'_>, trust: f32) -> bool {
    patch.along_axes().max_element() * trust * ASTRAY * ASTRAY < CERTAIN
}

/// By Student's t of the patches' correlations.
fn are_related(patches: &[&Patch<'_>]) -> bool {
    let correlations =
        patches.iter().map(|Patch { sums, .. }| sums.product / (sums.squares[0] * sums.squares[1]).sqrt());
    let [count, sum, squares] = correlations
        .filter(|correlation| correlation.is_finite())
        .fold([0.0; 3], |[count, sum, squares], each| [count + 1.0, sum + each, squares + each * each]);
    sum > 0.0 && sum * sum * (count - 1.0) > CERTAIN * (count * squares - sum * sum).max(count)
}

fn astray(lattice: &Lattice, all: &[PatchSums], patches: &[&Patch<'_>], spots: &Spots, trust: f32) -> f32 {
    if patches.is_empty() {
        return 0.0;
    }
    let quartile = |of: fn(&Patch<'_>) -> f32, quarter: usize| {
        let mut values: Vec<_> = patches.iter().copied().map(of).collect();
        *values.select_nth_unstable_by(quarter * patches.len() / 4, f32::total_cmp).1
    };
    let (contrast, noise) = (quartile(|patch| patch.contrast(), 3), quartile(|patch| patch.noise, 1));
    // The energy that a patch has beyond its noise and the template's.
    let gain =
        |sums: &PatchSums| sums.squares[0] - sums.count * noise - contrast * contrast * sums.squares[1];
    let has_jumped = |patch: &Patch<'_>| {
        let (mut beside, lost) = (around(patch.number, [1, 1, 0], lattice.patches.counts), -gain(patch.sums));
        beside.any(|other| JUMPED.contains(&(gain(&all[other]) / lost)))
    };
    let count = |patch: &Patch<'_>| {
        let (pulls, theirs) = (pulls(patch.score, patch.along_axes(), trust), patch.sums.squares[1]);
        let is_lost = patch.contrast() < LOST * contrast
            && (contrast - patch.contrast()).powi(2) * theirs > CERTAIN * patch.noise;
        let is_blank = gain(patch.sums) < -0.5 * contrast * contrast * theirs;
        match is_lost {
            // A patch that has gone blank is empty, unless its content shows in another, which is then astray too.
            true if is_blank => {
                if has_jumped(patch) {
                    2
                } else {
                    usize::from(pulls)
                }
            }
            _ => usize::from(is_lost || pulls),
        }
    };
    let mut counts = vec![0; all.len()];
    patches.iter().for_each(|patch| counts[patch.number] = count(patch));
    let alone = spots.lone().map(|spot| spot.iter().map(|&patch| counts[patch]).sum()).fold(1, usize::max);
    counts.iter().sum::<usize>().saturating_sub(alone) as f32 / patches.len() as f32
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Pulled {
    #[default]
    Not,
    Likely,
    Surely,
}

/// Whether each patch is in a part whose vague patches want to move together. The prior is learnt where the information is, so it may hold
/// a faint part back however far that has moved.
fn pulled_together(lattice: &Lattice, patches: &[&Patch<'_>], trust: f32) -> Vec<Pulled> {
    let mut terms = vec![[0.0; 6]; lattice.patch_count()];
    for patch in patches.iter().filter(|patch| is_vague(patch, trust)) {
        // None proves more than its share of the least part.
        let squares =
            patch.score * patch.score * trust / patch.along_axes().max(Vec3A::splat(f32::MIN_POSITIVE));
        let weight = (CERTAIN * area(lattice) / LEAST_PART / squares.max_element()).min(1.0);
        (patch.score * weight).write_to_slice(&mut terms[patch.number]);
        (patch.along_axes() * weight).write_to_slice(&mut terms[patch.number][3..]);
    }
    lattice.parts.highest(&terms, |sums| {
        let [score, information] = [0, 3].map(|first| DVec3::from_slice(&sums[first..]).as_vec3a());
        match [trust, trust * CERTAIN / LIKELY].map(|trust| pulls(score, information, trust)) {
            [true, _] => Pulled::Surely,
            [_, true] => Pulled::Likely,
            _ => Pulled::Not,
        }
    })
}

/// Whether each patch is in a part whose `faint` patches likely show less than half of the template's content.
fn faded(lattice: &Lattice, weighed: &Weighed<'_>, faint: &[usize], in_template: bool) -> Vec<bool> {
    let mut terms = vec![[0.0; 3]; lattice.patch_count()];
    for &number in faint {
        let (PatchSums { count, squares: [own, theirs], product, .. }, response) =
            (weighed.sums[number], weighed.responses[number]);
        let expected = weighed.contrast * (theirs - response.noise * count / response.count);
        let all = [product - if in_template { response.share * own } else { 0.0 }, expected, theirs]
            .map(|term| term * count / own);
        // None promises more than a likely loss, so that a few brighter ones do not speak for all.
        let weight = (LIKELY / all[1].abs()).min(1.0);
        let all = [all[0] * weight, all[1] * weight, all[2] * weight * weight];
        terms[number] = if all.iter().all(|term| term.is_finite()) { all } else { [0.0; 3] };
    }
    lattice.parts.highest(&terms, |&[found, expected, variance]| {
        let error = (f64::from(LIKELY) * variance).sqrt();
        expected > error && found < (0.5 * expected).min(expected - error)
    })
}

/// Whether a score, with this information along each axis, surely asks for a step that makes a patch astray.
fn pulls(score: Vec3A, information: Vec3A, trust: f32) -> bool {
    (score.abs().cmpgt(information * ASTRAY) & (score * score * trust).cmpgt(information * CERTAIN)).any()
}

/// The correlation and the moments over all patches.
fn overall(all: &[PatchSums]) -> Likeness {
    let [mut count, mut f, mut t, mut ff, mut tt, mut ft] = [0.0; 6];
    for sums in all {
        let (n, [own, theirs]) = (f64::from(sums.count), sums.means.map(f64::from));
        (count, f, t) = (count + n, f + n * own, t + n * theirs);
        ff += f64::from(sums.squares[0]) + n * own * own;
        tt += f64::from(sums.squares[1]) + n * theirs * theirs;
        ft += f64::from(sums.product) + n * own * theirs;
    }
    let moments = [(f, ff), (t, tt)]
        .map(|(sum, squares)| [sum / count, (squares / count - (sum / count).powi(2)).sqrt()]);
    let correlation = (ft / count - moments[0][0] * moments[1][0]) / (moments[0][1] * moments[1][1]);
    Likeness {
        correlation: if correlation.is_finite() { correlation.clamp(-1.0, 1.0) } else { 0.0 },
        moments: moments.map(|both| both.map(|value| value as f32)),
        ..Likeness::default()
    }
}

#[cfg(test)]
mod tests {
    use glam::Mat3A;

    use super::super::template::Response;
    use super::*;

    /// Of 32 patches with a spot, two have lost theirs. The template has a ghost beside each, where the frame has a spot of this height.
    fn astray_with(height: f32) -> f32 {
        let lattice = Lattice::new([128, 128, 1], None).unwrap();
        let patch = |[own, theirs]: [f32; 2]| PatchSums {
            count: 256.0,
            means: [0.0; 2],
            squares: [256.0 + 1e4 * own * own, 1e4 * theirs * theirs],
            product: 1e4 * own * theirs,
            slopes: [0.0; 3],
        };
        let mut sums = Vec::from_iter((0..64).map(|number| patch([f32::from(number % 2 == 0); 2])));
        for at in [10, 44] {
            (sums[at], sums[at + 1]) = (patch([0.0, 2.0 / 3.0]), patch([height, 1.0 / 3.0]));
        }
        let response = Response {
            count: 256.0,
            to_score: Mat3A::IDENTITY,
            information: Mat3A::IDENTITY,
            ..Response::EMPTY
        };
        let spots = &Spots::new(lattice.patches, &[response; 64]);
        Likeness::of(&lattice, &Weighed::new(&lattice, &sums, &[&response; 64]), spots, false).astray
    }

    #[test]
    fn spots_that_have_jumped_to_their_ghosts_are_astray_and_cells_that_flash_are_not() {
        assert_eq!([astray_with(1.0), astray_with(5.0)], [3.0 / 34.0, 0.0]);
    }
}
