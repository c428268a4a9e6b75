//! Whether a peak is as wide as a turn, a scale or a shear would make it that leaves the corners pixels off.
//!
//! Such a map spreads the peak over the shifts of the content. The narrower the content lies, the less that is for the same corners.

use imagekit_core::engine::{Correlator, Overlap, OverlapSums, Peak};

use super::first_pass::PEAK_WIDTH;
use super::{Matches, Pairs};
use crate::register::Geometry;
use crate::{Result, Shift};

/// Corners that are 3 px off add more than this to the peak's variance, in square pixels, however little noise there is…
const SMEARED: f64 = 0.7;
/// …if the content fills the window. Its standard deviation along an axis is then this share of the way from its middle to a corner.
const FILLED: f64 = 0.28;
/// The fourth moment of a texture is within this fraction of the normal one. Heuristic.
const NORMAL: f64 = 0.2;
/// The overlap is cut into so many boxes along x and y, to see where the content lies.
const BOXES: usize = 5;

/// The width of a peak that was not refined.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Smear {
    /// The most by which its variance along an axis exceeds that of a perfect match, over [`SMEARED`].
    excess: f64,
    /// The content covers at least about this share of the overlap.
    cover: f64,
}

impl Smear {
    /// A Gaussian with the variance v has samples whose second difference is `−1/v` in the logarithm.
    pub(super) fn of(peak: &Peak, geometry: &Geometry) -> Self {
        let axes = if geometry.is_shallow() { 2 } else { 3 };
        let beside = peak.beside[..axes].iter().map(|[before, after]| before.max(0.0) * after.max(0.0));
        let variance = (peak.height * peak.height / beside.fold(0.0, f64::max)).ln().max(0.0).recip();
        Self { excess: (variance - PEAK_WIDTH * PEAK_WIDTH) / SMEARED, cover: 1.0 }
    }

    /// With the `sums` over the overlap. Its energy cannot lie in fewer pixels than its square over the sum of its squares. A texture that
    /// fills it has normal deviates, whose fourth moment makes that share `1 / (1 + 2ρ²)`.
    pub(super) fn covering(self, sums: &OverlapSums) -> Self {
        let least = sums.squares[0] * sums.squares[1] / (sums.weight * sums.product_squared);
        let of_texture = least + 2.0 * sums.product * sums.product / (sums.weight * sums.product_squared);
        Self { cover: if (of_texture - 1.0).abs() < NORMAL { 1.0 } else { least }, ..self }
    }
}

/// Tells for each pair whether its peak is so wide.
pub(in crate::register) fn smeared(
    correlator: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    found: &[Matches],
) -> Result<Vec<bool>> {
    let mut all = Vec::from_iter(found.iter().map(|matches| matches.smear.excess > 1.0));
    let overlap = |pair: usize| {
        let Matches { smear: Smear { excess, cover }, .. } = found[pair];
        let shift = found[pair].sure().filter(|_| !all[pair] && excess > cover)?.shift;
        Some((pair, pairs.geometry.overlap([pair; 2], shift)))
    };
    let open = Vec::from_iter((0..found.len()).filter_map(overlap));
    if open.is_empty() {
        return Ok(all);
    }
    let boxes = Vec::from_iter(open.iter().flat_map(|(_, whole)| boxes(whole)));
    let sums = correlator.overlaps(pairs.reference, pairs.moving, &boxes, 0.0)?;
    for ((pair, whole), sums) in open.iter().zip(sums.chunks(BOXES * BOXES)) {
        all[*pair] = found[*pair].smear.excess.sqrt() * FILLED > breadth(whole, sums);
    }
    Ok(all)
}

/// Row by row.
fn boxes(whole: &Overlap) -> impl Iterator<Item = Overlap> {
    (0..BOXES * BOXES).map(|number| {
        let mut own = *whole;
        for (axis, at) in [number % BOXES, number / BOXES].into_iter().enumerate() {
            let [first, end] = [at, at + 1].map(|edge| edge * whole.size[axis] / BOXES);
            (own.start[axis], own.size[axis]) = (whole.start[axis] + first, end - first);
        }
        own
    })
}

/// A lower bound on the standard deviation of what the images share, along the axis where that is larger, over the way from its middle to the furthest corner.
fn breadth(whole: &Overlap, boxes: &[OverlapSums]) -> f64 {
    let side = Shift::of(whole.size).map(|side| side / BOXES as f64);
    let (mut total, [mut sum, mut squares]) = (0.0, [Shift::ZERO; 2]);
    for (number, own) in boxes.iter().enumerate() {
        let shared = (own.product - own.sums[0] * own.sums[1] / own.weight).max(0.0);
        let place = Shift::xy((number % BOXES) as f64 + 0.5, (number / BOXES) as f64 + 0.5);
        (total, sum, squares) =
            (total + shared, sum + place * shared, squares + place.map(|at| at * at * shared));
    }
    let along = |axis: usize| {
        let middle = sum[axis] / total;
        // A dot on the edge between two boxes seems to have the variance ¼.
        let variance = (squares[axis] / total - middle * middle - 0.25).max(0.0);
        [variance.sqrt(), middle.max(BOXES as f64 - middle)].map(|length| length * side[axis])
    };
    let [x, y] = [0, 1].map(along);
    x[0].max(y[0]) / x[1].hypot(y[1])
}
