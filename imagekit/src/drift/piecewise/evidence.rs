//! What the patches of one frame say of its field, and how well they match.
//!
//! Each patch weighs as its own residual variance allows, so a flash or a moving cell counts little. Residuals are seldom white, so
//! the weights are then scaled until patches that lie near one another disagree as much as they should.

use std::ops::RangeInclusive;

use glam::{Mat3A, Vec3A};
use imagekit_core::engine::{PatchSums, Patches};
use serde::{Deserialize, Serialize};

use super::lattice::Lattice;
use super::template::{Response, trace};

/// A patch needs this share of the template's pixels there.
const LEAST_COVER: f32 = 0.5;
/// No patch tells its place more exactly than this, in pixels: about the error of interpolating it.
const EXACT: f32 = 0.01;
/// A patch's contrast is expected within this fraction of the frame's. Heuristic.
const CONTRAST_SPREAD: f32 = 0.3;
/// The square of five standard errors, which chance does not reach.
const CERTAIN: f32 = 25.0;
/// A patch is astray if it wants to move this far, in pixels; or if it shows something, with less than this share of the template.
const ASTRAY: f32 = 1.0;
const LOST: f32 = 0.3;
/// Patches that are too vague to show that alone are heard together in cells of these sizes, in pixels: two of squares, and bands of rows.
const CELLS: [[usize; 2]; 3] = [[48, 48], [96, 96], [usize::MAX, 32]];
/// They must cover this many pixels of the plane, which is more than the fringe of a spot does.
const LEAST_PART: usize = 32 * 32;
/// Content has jumped if a patch beside a blank one gains this many times the energy that it lost. A cell that flashes gains far more.
const JUMPED: RangeInclusive<f32> = 0.5..=4.0;

/// The normal equations at the patches: a field `u` costs `½ uᵀ W u − yᵀ u`.
#[derive(Clone)]
pub(super) struct Evidence {
    /// `W`, as `[component, component, patch]`.
    pub weights: Vec<f32>,
    /// `y`, as `[component, patch]`.
    pub scores: Vec<f32>,
}

/// How a frame, as it was laid, compares with the template.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Likeness {
    /// Pearson's, over all that both show.
    pub correlation: f64,
    /// The frame's mean and standard deviation there, and the template's.
    pub moments: [[f32; 2]; 2],
    /// Whether the patches correlate too steadily for chance.
    pub is_related: bool,
    /// The share of the patches with content that lie elsewhere. A lone one is not counted.
    pub astray: f32,
}

impl Evidence {
    pub fn none(lattice: &Lattice) -> Self {
        let len = lattice.components * lattice.patch_count();
        Self { weights: vec![0.0; lattice.components * len], scores: vec![0.0; len] }
    }

    /// `W u`.
    pub fn weigh(&self, field: &[f32]) -> Vec<f32> {
        let patches = field.len() * field.len() / self.weights.len();
        let mut all = vec![0.0; field.len()];
        for (sums, weights) in all.chunks_mut(patches).zip(self.weights.chunks(field.len())) {
            for (weights, field) in weights.chunks(patches).zip(field.chunks(patches)) {
                imagekit_cpu::matrix::add_products(sums, weights, field);
            }
        }
        all
    }

    /// The diagonal of `W`.
    pub fn diagonal(&self, lattice: &Lattice) -> Vec<f32> {
        let planes = self.weights.chunks(lattice.patch_count()).step_by(lattice.components + 1);
        planes.collect::<Vec<_>>().concat()
    }

    /// Adds that a patch lies `at` a displacement, with this `information`, and has this `score` there.
    pub fn add(&mut self, components: usize, patch: usize, information: Mat3A, at: Vec3A, score: Vec3A) {
        let (patches, score) = (self.scores.len() / components, (score + information * at).to_array());
        let information = information.to_cols_array_2d();
        for row in 0..components {
            self.scores[row * patches + patch] += score[row];
            for (column, entry) in information[row][..components].iter().enumerate() {
                self.weights[(row * components + column) * patches + patch] += entry;
            }
        }
    }

    /// From the `sums` of a frame that was laid with these `coefficients`.
    pub fn of<'a>(
        lattice: &Lattice,
        coefficients: &[f32],
        sums: &[PatchSums],
        responses: impl Iterator<Item = &'a Response>,
    ) -> (Self, Likeness) {
        let mut patches: Vec<_> = sums
            .iter()
            .zip(responses)
            .enumerate()
            .map(|(number, (sums, response))| Patch::new(number, sums, response))
            .collect();
        let [products, squares] = patches.iter().flatten().fold([0.0; 2], |[products, squares], patch| {
            [products + patch.sums.product, squares + patch.sums.squares[1]]
        });
        let contrast = (products / squares).max(0.0);
        patches.iter_mut().flatten().for_each(|patch| patch.weigh(contrast));
        let trust = excess_scatter(lattice, &patches).max(1.0).recip();

        let (mut evidence, field) = (Self::none(lattice), lattice.at_patches(coefficients));
        for (number, patch) in patches.iter().enumerate() {
            let Some(Patch { score, information, .. }) = *patch else { continue };
            let along = |axis: usize| field.get(axis * sums.len() + number).copied().unwrap_or(0.0);
            let at = Vec3A::new(along(0), along(1), along(2));
            evidence.add(lattice.components, number, information * trust, at, score * trust);
        }
        let mut patches: Vec<_> = patches.into_iter().flatten().collect();
        let together = astray_together(lattice, &patches, trust);
        // A faint patch shows nothing by itself, and would only outnumber those that do.
        patches.retain(|patch| !patch.is_faint);
        (
            evidence,
            Likeness {
                is_related: are_related(&patches),
                astray: astray(lattice, sums, &patches, trust).max(together),
                ..overall(sums)
            },
        )
    }
}

/// A patch with content.
#[derive(Clone, Copy)]
struct Patch<'a> {
    number: usize,
    sums: &'a PatchSums,
    /// The variance of what the template does not explain.
    noise: f32,
    score: Vec3A,
    information: Mat3A,
    is_faint: bool,
}

impl<'a> Patch<'a> {
    fn new(number: usize, sums: &'a PatchSums, response: &Response) -> Option<Self> {
        let (PatchSums { count, means, squares, product, slopes }, cover) =
            (*sums, sums.count / response.count);
        if cover < LEAST_COVER || squares[1] <= 0.0 || response.is_empty() {
            return None;
        }
        let rounding = f32::EPSILON * (squares[0].abs() + count * means[0] * means[0]) + f32::MIN_POSITIVE;
        let noise = (squares[0] - product * product / squares[1]).max(rounding) / count;
        // A frame that shows the template from further on is to be read from further back.
        let score = -(response.to_score * Vec3A::from_array(slopes));
        (noise.is_finite() && score.is_finite()).then_some(Self {
            number,
            sums,
            noise,
            score,
            information: response.information * cover,
            is_faint: response.is_faint,
        })
    }

    fn contrast(&self) -> f32 {
        self.sums.product / self.sums.squares[1]
    }

    /// Scales score and information by the patch's noise and its contrast, which is drawn towards the frame's.
    fn weigh(&mut self, usual: f32) {
        let belief = (CONTRAST_SPREAD * usual).powi(2);
        let contrast =
            (self.sums.product * belief + usual * self.noise) / (self.sums.squares[1] * belief + self.noise);
        let contrast = contrast.max(0.0);
        let weight = contrast / (self.noise + trace(self.information) * (contrast * EXACT).powi(2));
        let weight = if weight.is_finite() { weight } else { 0.0 };
        (self.score, self.information) = (self.score * weight, self.information * (weight * contrast));
    }

    /// The information along each axis alone.
    fn along_axes(&self) -> Vec3A {
        Vec3A::new(self.information.x_axis.x, self.information.y_axis.y, self.information.z_axis.z)
    }
}

/// The mean squared difference between the steps of patches that are two apart along x, over what their weights let one expect. A smooth
/// field drops out of that, and what disturbs one patch seldom reaches the other.
fn excess_scatter(lattice: &Lattice, patches: &[Option<Patch<'_>>]) -> f32 {
    let (mut sum, mut count) = (0.0, 0.0);
    for three in patches.chunks(lattice.patches.counts[0]).flat_map(|row| row.windows(3)) {
        let [Some(a), _, Some(b)] = three else { continue };
        let (p, q) = (a.along_axes(), b.along_axes());
        let squares = (a.score * q - b.score * p) / (p + q) * (a.score / p - b.score / q);
        for square in
            squares.to_array().into_iter().take(lattice.components).filter(|square| square.is_finite())
        {
            (sum, count) = (sum + square, count + 1.0);
        }
    }
    sum / count
}

/// By Student's t of the patches' correlations.
fn are_related(patches: &[Patch<'_>]) -> bool {
    let correlations =
        patches.iter().map(|Patch { sums, .. }| sums.product / (sums.squares[0] * sums.squares[1]).sqrt());
    let [count, sum, squares] = correlations
        .filter(|correlation| correlation.is_finite())
        .fold([0.0; 3], |[count, sum, squares], each| [count + 1.0, sum + each, squares + each * each]);
    sum > 0.0 && sum * sum * (count - 1.0) > CERTAIN * (count * squares - sum * sum).max(count)
}

fn astray(lattice: &Lattice, all: &[PatchSums], patches: &[Patch<'_>], trust: f32) -> f32 {
    if patches.is_empty() {
        return 0.0;
    }
    let quartile = |of: fn(&Patch<'_>) -> f32, quarter: usize| {
        let mut values: Vec<_> = patches.iter().map(of).collect();
        *values.select_nth_unstable_by(quarter * patches.len() / 4, f32::total_cmp).1
    };
    let (contrast, noise) = (quartile(|patch| patch.contrast(), 3), quartile(|patch| patch.noise, 1));
    // The energy that a patch has beyond its noise and the template's.
    let gain =
        |sums: &PatchSums| sums.squares[0] - sums.count * noise - contrast * contrast * sums.squares[1];
    let [across, down, _] = lattice.patches.counts;
    let has_jumped = |patch: &Patch<'_>| {
        let (x, y, lost) = (patch.number % across, patch.number / across % down, -gain(patch.sums));
        let near = |at: usize, count: usize| at.saturating_sub(1)..count.min(at + 2);
        let first = patch.number - y * across - x;
        let mut beside = near(y, down).flat_map(|y| &all[first + y * across..][near(x, across)]);
        beside.any(|other| JUMPED.contains(&(gain(other) / lost)))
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
    patches.iter().map(count).sum::<usize>().saturating_sub(1) as f32 / patches.len() as f32
}

/// The share of the patches that are vague, and surely want to move along with the vague ones around them. The prior is learnt where the
/// information is, so it may hold a faint part back however far that has moved.
fn astray_together(lattice: &Lattice, patches: &[Patch<'_>], trust: f32) -> f32 {
    let is_vague = |patch: &&Patch<'_>| patch.along_axes().max_element() * trust * ASTRAY * ASTRAY < CERTAIN;
    let (vague, Patches { size, counts }) =
        (Vec::from_iter(patches.iter().filter(is_vague)), lattice.patches);
    let mut is_astray = vec![false; vague.len()];
    for cell in CELLS {
        let sides = [0, 1].map(|axis| cell[axis].div_ceil(size[axis]));
        let [across, down] = [0, 1].map(|axis| counts[axis].div_ceil(sides[axis]));
        let cell_of = |patch: &Patch<'_>| {
            let (x, row) = (patch.number % counts[0], patch.number / counts[0]);
            (row / counts[1] * down + row % counts[1] / sides[1]) * across + x / sides[0]
        };
        let mut sums = vec![(0, Vec3A::ZERO, Vec3A::ZERO); across * down * counts[2]];
        for patch in &vague {
            let (area, score, information) = &mut sums[cell_of(patch)];
            (*area, *score, *information) =
                (*area + size[0] * size[1], *score + patch.score, *information + patch.along_axes());
        }
        for (is_astray, patch) in is_astray.iter_mut().zip(&vague) {
            let (area, score, information) = sums[cell_of(patch)];
            *is_astray |= area >= LEAST_PART && pulls(score, information, trust);
        }
    }
    is_astray.iter().filter(|&&is_astray| is_astray).count() as f32 / patches.len().max(1) as f32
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
        Evidence::of(&lattice, &vec![0.0; lattice.band_of.len()], &sums, std::iter::repeat(&response))
            .1
            .astray
    }

    #[test]
    fn spots_that_have_jumped_to_their_ghosts_are_astray_and_cells_that_flash_are_not() {
        assert_eq!([astray_with(1.0), astray_with(5.0)], [3.0 / 34.0, 0.0]);
    }
}
