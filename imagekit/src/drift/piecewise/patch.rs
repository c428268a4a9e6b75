//! What each patch of a frame weighs.
//!
//! Each patch weighs as its own residual variance allows, so a flash or a moving cell counts little. Residuals are seldom white, so
//! the weights are then scaled until patches that lie near one another disagree as much as they should.

use glam::{Mat3A, Vec3A};
use imagekit_core::engine::PatchSums;

use super::lattice::Lattice;
use super::template::{Response, trace};

/// A patch needs this share of the template's pixels there.
const LEAST_COVER: f32 = 0.5;
/// No patch tells its place more exactly than this, in pixels: about the error of interpolating it.
const EXACT: f32 = 0.01;
/// A patch's contrast is expected within this fraction of the frame's. Heuristic.
const CONTRAST_SPREAD: f32 = 0.3;

/// All the patches of a frame.
pub(super) struct Weighed<'a> {
    pub sums: &'a [PatchSums],
    pub responses: &'a [&'a Response],
    /// `None` where there is no content.
    pub patches: Vec<Option<Patch<'a>>>,
    /// The frame's, against the template's.
    pub contrast: f32,
    /// What all weights are to be scaled by.
    pub trust: f32,
    /// Those that were taken out of them, since their spot may move by itself.
    pub left_out: Vec<usize>,
}

impl<'a> Weighed<'a> {
    pub fn new(lattice: &Lattice, sums: &'a [PatchSums], responses: &'a [&'a Response]) -> Self {
        let all = sums.iter().zip(responses).enumerate();
        let mut patches: Vec<_> =
            all.map(|(number, (sums, response))| Patch::new(number, sums, response)).collect();
        let [products, squares] = patches.iter().flatten().fold([0.0; 2], |[products, squares], patch| {
            [products + patch.sums.product, squares + patch.sums.squares[1]]
        });
        let contrast = (products / squares).max(0.0);
        patches.iter_mut().flatten().for_each(|patch| patch.weigh(contrast));
        let trust = excess_scatter(lattice, &patches).max(1.0).recip();
        Self { sums, responses, patches, contrast, trust, left_out: Vec::new() }
    }
}

/// A patch with content.
#[derive(Clone, Copy)]
pub(super) struct Patch<'a> {
    pub number: usize,
    pub sums: &'a PatchSums,
    /// The variance of what the template does not explain.
    pub noise: f32,
    pub score: Vec3A,
    pub information: Mat3A,
    pub is_faint: bool,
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

    pub fn contrast(&self) -> f32 {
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
    pub fn along_axes(&self) -> Vec3A {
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
