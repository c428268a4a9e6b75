//! What the [patches](super::patch) of one frame say of its field.

use std::array::from_fn;

use glam::{Mat3, Mat3A, Vec3A};

use super::CERTAIN;
use super::lattice::Lattice;
use super::patch::Weighed;
use super::spots::{self, Spots};

/// The normal equations at the patches: a field `u` costs `½ uᵀ W u − yᵀ u`.
#[derive(Clone)]
pub(super) struct Evidence {
    /// `W`, as `[component, component, patch]`.
    pub weights: Vec<f32>,
    /// `y`, as `[component, patch]`.
    pub scores: Vec<f32>,
    /// What is left out of both, since it is of [`spots`] that stand out: each patch with its `W` and `y`. The clearest comes first.
    pub suspects: Vec<Vec<(usize, Mat3A, Vec3A)>>,
}

impl Evidence {
    pub fn none(lattice: &Lattice) -> Self {
        let len = lattice.components * lattice.patch_count();
        Self { weights: vec![0.0; lattice.components * len], scores: vec![0.0; len], suspects: Vec::new() }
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

    /// The RMS length of a field over the patches, each as far as it surely tells a pixel.
    pub fn where_seen(&self, lattice: &Lattice, coefficients: &[f32]) -> f32 {
        let shares =
            Vec::from_iter(self.diagonal(lattice).into_iter().map(|weight| weight / (CERTAIN + weight)));
        let squares =
            lattice.at_patches(coefficients).into_iter().zip(&shares).map(|(at, share)| share * at * at);
        (lattice.components as f32 * squares.sum::<f32>() / shares.iter().sum::<f32>()).sqrt()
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

    /// `W` and `y` of one patch.
    pub fn at(&self, components: usize, patch: usize) -> (Mat3A, Vec3A) {
        let patches = self.scores.len() / components;
        let vector = |all: &[f32]| {
            Vec3A::from_array(from_fn(|row| if row < components { all[row * patches + patch] } else { 0.0 }))
        };
        let [x, y, z] =
            from_fn(|row| self.weights.chunks(self.scores.len()).nth(row).map_or(Vec3A::ZERO, vector));
        (Mat3A::from_cols(x, y, z), vector(&self.scores))
    }

    /// The evidence with one of its suspects, and twice the least that this costs.
    pub fn with(&self, components: usize, spot: &[(usize, Mat3A, Vec3A)]) -> (Self, f64) {
        let mut all =
            Self { weights: self.weights.clone(), scores: self.scores.clone(), suspects: Vec::new() };
        let (mut information, mut score) = (Mat3A::ZERO, Vec3A::ZERO);
        for &(patch, own, theirs) in spot {
            all.add(components, patch, own, Vec3A::ZERO, theirs);
            (information, score) = (information + own, score + theirs);
        }
        let (best, information) =
            ((spots::covariance(information) * score).as_dvec3(), Mat3::from(information).as_dmat3());
        (all, best.dot(information * best - 2.0 * score.as_dvec3()))
    }

    /// Of a frame that was laid with these `coefficients`. The patches of its suspects are taken out of the `weighed`.
    pub fn of(lattice: &Lattice, coefficients: &[f32], weighed: &mut Weighed<'_>, spots: &Spots) -> Self {
        let (mut evidence, field, trust) =
            (Self::none(lattice), lattice.at_patches(coefficients), weighed.trust);
        for (seat, patch) in spots.seats().into_iter().zip(&weighed.patches) {
            let Some(patch) = patch else { continue };
            let along = |axis: usize| field.get(axis * lattice.patch_count() + seat).copied().unwrap_or(0.0);
            let at = Vec3A::new(along(0), along(1), along(2));
            evidence.add(lattice.components, seat, patch.information * trust, at, patch.score * trust);
        }
        for spot in spots.suspects(lattice, &evidence) {
            let own = Vec::from_iter(spot.iter().map(|&number| {
                let (information, score) = evidence.at(lattice.components, number);
                evidence.add(lattice.components, number, -information, Vec3A::ZERO, -score);
                weighed.patches[number] = None;
                (number, information, score)
            }));
            weighed.left_out.extend(spot);
            evidence.suspects.push(own);
        }
        evidence
    }
}
