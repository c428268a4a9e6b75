//! What a few sums tell of an image's gaps, so that most images never go to the host.

use imagekit_core::engine::{Correlator, Images, Overlap, OverlapSums};
use imagekit_core::{Size, volume};

use crate::{Result, mask};

/// Along x and along y from each corner.
const RUNS: usize = 8;
/// A rim that takes up to 70% of a plane lies at least this many of its standard deviations from its mean: `√(0.3 / 0.7)`.
const ASIDE: f64 = 0.65;
/// Under nothing but a parabola of shading, the corners lie 3.2 standard deviations from the mean, and their runs over half as far.
/// Around one cell that fills half of the field they lie 1.0.
const VIGNETTED: f64 = 1.3;

pub(super) struct Looks {
    /// Whether it has a pixel that is no number, or a flat run at a corner.
    pub has_gaps: bool,
    /// How far each run's mean lies from the image's, in the latter's standard deviations.
    corners: [f64; RUNS],
    /// Whether a trip to the host costs far more than a search on the device.
    is_large: bool,
}

impl Looks {
    /// Those of the picked images.
    pub fn of(
        correlator: &mut dyn Correlator,
        images: &Images<'_>,
        size: Size,
        picked: &[usize],
    ) -> Result<Vec<Self>> {
        let run = |image: usize, number: usize| {
            let along = number / 4;
            let own = [0, 1, 2].map(|axis| if axis == along { size[axis].min(mask::RUN) } else { 1 });
            let is_far = [number & 1, number >> 1 & 1, along];
            Overlap {
                images: [image; 2],
                start: [0, 1, 2].map(|axis| is_far[axis] * (size[axis] - own[axis])),
                size: own,
                shift: [0; 3],
            }
        };
        let runs: Vec<_> =
            picked.iter().flat_map(|&image| (0..RUNS).map(move |number| run(image, number))).collect();
        let wholes: Vec<_> = picked
            .iter()
            .map(|&image| Overlap { images: [image; 2], start: [0; 3], size, shift: [0; 3] })
            .collect();
        let (runs, wholes) = (
            correlator.overlaps(images, images, &runs, 0.0)?,
            correlator.overlaps(images, images, &wholes, 0.0)?,
        );
        let is_flat = |sums: &OverlapSums| sums.weight > 1.5 && sums.variances()[0] == 0.0;
        let mean = |sums: &OverlapSums| sums.sums[0] / sums.weight;
        let looks = |(whole, runs): (&OverlapSums, &[OverlapSums])| Self {
            has_gaps: whole.weight < volume(size) as f64 - 0.5 || runs.iter().any(is_flat),
            is_large: volume(size) > 1 << 16,
            corners: std::array::from_fn(|run| {
                (mean(&runs[run]) - mean(whole))
                    / (whole.squares[0] / whole.weight - mean(whole).powi(2)).sqrt()
            }),
        };
        Ok(wholes.iter().zip(runs.chunks_exact(RUNS)).map(looks).collect())
    }

    /// Whether most of its variance is the fall of the light towards all corners.
    pub fn is_vignetted(&self) -> bool {
        self.corners.iter().all(|corner| corner * self.corners[0].signum() > VIGNETTED)
    }

    /// Whether a corner stands out in both, and about as much. In large images both of its runs must, and closely.
    pub fn may_share_rim(&self, other: &Self) -> bool {
        let is_shared = |run: usize, tolerance: f64| {
            let [a, b] = [self.corners[run], other.corners[run]];
            a.abs() > ASIDE && (a - b).abs() < tolerance * (a + b).abs()
        };
        match self.is_large {
            true => (0..4).any(|corner| is_shared(corner, 0.015) && is_shared(corner + 4, 0.015)),
            false => (0..RUNS).any(|run| is_shared(run, 0.1)),
        }
    }
}
