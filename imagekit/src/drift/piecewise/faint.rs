//! Content that is too faint for the smoothing which suits the rest of a template.
//!
//! A smoother gradient has less noise, and may show what a patch that seemed empty holds. It also has so few independent samples that noise
//! often passes for content in one patch, so the empty patches around are heard too.

use std::f32::consts::PI;

use imagekit_core::Size;

use super::grid::{around, reach};
use super::template::Response;

/// A patch is judged with those that begin within this many pixels of it in the plane.
const REACH: usize = 16;
/// Their gradient has more energy than their noise by so many standard deviations.
const SIGNIFICANT: f32 = 4.0;

/// Of the patches that `seem_empty`, those that have content once the gradient is smoothed by so many `passes`, which gave the `responses`.
pub(super) fn with_content(
    seem_empty: &[bool],
    responses: &[Response],
    passes: usize,
    [size, counts]: [Size; 2],
) -> Vec<usize> {
    // Each pass has a variance of half of its step's square.
    let pixels_alike = 1.0 + PI * ((1 << (2 * passes)) - 1) as f32 / 6.0;
    let has_content = |&patch: &usize| {
        let near = around(patch, reach(REACH, size), counts)
            .filter(|&other| seem_empty[other])
            .map(|other| &responses[other]);
        let [count, whole, noise] = near.fold([0.0; 3], |[count, whole, noise], other| {
            [count + other.count, whole + other.energy[0], noise + other.energy[1]]
        });
        // The logarithm of the ratio of two variances, each from ν samples, has the deviation 2/√ν.
        whole > noise.abs() * (SIGNIFICANT * 2.0 * (pixels_alike / count).sqrt()).exp()
    };
    let hopeful = (0..responses.len()).filter(|&patch| seem_empty[patch] && !responses[patch].is_empty());
    hopeful.filter(has_content).collect()
}
