//! One Gauss–Newton step from the blocks of an overlap, and how exact its result is.
//!
//! Each block is taken to shift as its centre does. That changes how fast the steps converge, but not where: at the true pose
//! every block's slope is noise. A block weighs `ρ / ((1 + ρ) σ²)`, which is the likelihood's weight for a correlation ρ and
//! a residual variance σ². So empty blocks, and those that have changed, count for little.

use std::array::from_fn;

use glam::{DAffine3, DMat3, DMat4, DVec3};

use super::block::{Block, outer};
use super::parameters::{Factor, Matrix, Parameters, Vector, dot};
use super::pyramid::corners;

/// This much of the noise's curvature damps a step, since misaligned content passes for noise.
const DAMPING: f64 = 0.25;
/// Blocks weigh by their correlation, so over ν samples noise fakes up to this many times `1/√ν` of its own curvature. It is
/// `E[ρ²] / E[|ρ|] = 1.25/√ν` on average.
const CHANCE: f64 = 1.5;
/// A block that shifts where it should turn fakes a curvature, which is all that a disc has. This many times it is not counted.
const LEVER: f64 = 2.0;
/// No block is taken to have less than this fraction of the median residual, so that a noiseless overlay cannot rule.
const LEAST_RESIDUAL: f64 = 0.3;
/// A direction with less than this fraction of the mean curvature hardly moves.
const RIDGE: f64 = 1e-5;

/// The normal equations in a model's directions.
pub(super) struct Equations<'a> {
    parameters: &'a Parameters,
    blocks: &'a [Block],
    weights: Vec<f64>,
    centre: DVec3,
    radius: f64,
}

impl<'a> Equations<'a> {
    /// The blocks lie in the box `bounds`. `None` if there is none.
    pub fn new(parameters: &'a Parameters, blocks: &'a [Block], bounds: [DVec3; 2]) -> Option<Self> {
        let mut residuals = Vec::from_iter(blocks.iter().map(|block| block.residual));
        let middle = residuals.len().checked_sub(1)? / 2;
        let least = LEAST_RESIDUAL * *residuals.select_nth_unstable_by(middle, f64::total_cmp).1;
        let weight = |block: &Block| {
            let correlation = block.correlation.max(0.0);
            correlation / ((1.0 + correlation) * block.residual.max(least))
        };
        let (centre, radius) = (bounds[0].midpoint(bounds[1]), 0.5 * bounds[0].distance(bounds[1]));
        Some(Self { parameters, blocks, weights: blocks.iter().map(weight).collect(), centre, radius })
    }

    fn place(&self, point: DVec3) -> [f64; 4] {
        let DVec3 { x, y, z } = (point - self.centre) / self.radius;
        [x, y, z, 1.0]
    }

    fn weighed(&self) -> impl Iterator<Item = (&Block, f64)> {
        self.blocks.iter().zip(self.weights.iter().copied()).filter(|&(_, weight)| weight > 0.0)
    }

    /// The sum of a quadratic form in each block's shift.
    fn sum(&self, form: impl Fn(&Block, f64) -> DMat3) -> Matrix {
        self.parameters.of_matrix(&self.sum_over(form, |block| {
            let place = self.place(block.centre);
            place.map(|row| place.map(|column| row * column))
        }))
    }

    fn sum_over(
        &self,
        by_shift: impl Fn(&Block, f64) -> DMat3,
        by_place: impl Fn(&Block) -> [[f64; 4]; 4],
    ) -> Matrix {
        let mut sum = [[0.0; 12]; 12];
        for (block, weight) in self.weighed() {
            self.parameters.add(&mut sum, &by_shift(block, weight), &by_place(block));
        }
        sum
    }

    /// The curvature that neither chance nor the blocks' own extent can have made.
    fn assured(&self) -> Matrix {
        let content = |block: &Block| block.squares - block.noise * (1.0 + CHANCE / block.samples.sqrt());
        let spread = |block: &Block| {
            let variances = (block.spread / (self.radius * self.radius)).extend(0.0);
            DMat4::from_diagonal(variances).to_cols_array_2d()
        };
        let faked = self.sum_over(|block, weight| (content(block) + block.imitated) * weight, spread);
        let (all, faked) =
            (self.sum(|block, weight| content(block) * weight), self.parameters.of_matrix(&faked));
        from_fn(|row| from_fn(|column| all[row][column] - LEVER * faked[row][column]))
    }

    /// How much of each direction leads to the best pose. `None` if nothing matches.
    pub fn solve(&self) -> Option<Vector> {
        let mut slope = [0.0; 12];
        for (block, weight) in self.weighed() {
            let (own, place) = ((block.slope * weight).to_array(), self.place(block.centre));
            slope.iter_mut().enumerate().for_each(|(at, sum)| *sum -= own[at / 4] * place[at % 4]);
        }
        let factor = |noise: f64| {
            let curvature = self.sum(|block, weight| (block.squares - block.noise * noise) * weight);
            Factor::new(curvature, self.parameters.count(), RIDGE)
        };
        Some(factor(1.0 - DAMPING).or_else(|| factor(0.0))?.solve(&self.parameters.of_vector(&slope)))
    }

    pub fn change(&self, amounts: &Vector) -> DAffine3 {
        self.parameters.change(amounts, self.centre, self.radius)
    }

    /// The sides of a box that is evenly filled, and whose content is as widely spread as that which matches.
    pub fn extent(&self) -> DVec3 {
        let (mut total, [mut sum, mut squares]) = (0.0, [DVec3::ZERO; 2]);
        for (block, weight) in self.weighed() {
            let (content, place) = (block.squares - block.noise, block.centre - self.centre);
            let weight = weight * (content.x_axis.x + content.y_axis.y + content.z_axis.z).max(0.0);
            (total, sum, squares) =
                (total + weight, sum + weight * place, squares + weight * (place * place + block.spread));
        }
        (12.0 * (squares / total - (sum / total) * (sum / total))).map(|square| square.max(0.0).sqrt())
    }

    /// The standard errors at the worst corner, along each axis, by the sandwich `H⁻¹ S H⁻¹` of the curvature H and the
    /// slope's variance S. That is the noise's or, if it is larger, what the scatter among blocks shows, which includes any
    /// deformation. Where slices show nothing of z, they are those of the movement in the plane, and infinite along z.
    pub fn errors(&self, bounds: [DVec3; 2]) -> DVec3 {
        let assured = self.assured();
        let (count, in_plane) = (self.parameters.count(), self.parameters.in_plane);
        let whole = Factor::new(assured, count, 0.0).map(|factor| (factor, 3));
        let Some((factor, axes)) = whole.or_else(|| Some((Factor::new(assured, in_plane, 0.0)?, 2))) else {
            return DVec3::INFINITY;
        };
        let of_noise = self.sum(|block, weight| {
            block.squares * (weight * weight * block.residual * block.pixels / block.samples)
        });
        let of_blocks = self.sum(|block, weight| outer(block.slope * weight));
        let worst = |variance: &Matrix| {
            DVec3::from(from_fn(|axis| {
                let at = |corner: &DVec3| {
                    let place = self.place(*corner);
                    let moves = from_fn(|at| if at / 4 == axis { place[at % 4] } else { 0.0 });
                    let pulls = factor.solve(&self.parameters.of_vector(&moves));
                    variance
                        .iter()
                        .zip(pulls)
                        .take(count)
                        .map(|(row, pull)| pull * dot(row, &pulls))
                        .sum::<f64>()
                };
                let corners = &corners(bounds)[..if count > in_plane { 8 } else { 4 }];
                if axis < axes { corners.iter().map(at).fold(0.0, f64::max).sqrt() } else { f64::INFINITY }
            }))
        };
        worst(&of_noise).max(worst(&of_blocks))
    }
}
