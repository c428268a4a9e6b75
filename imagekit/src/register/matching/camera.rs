//! Whether a match at no shift is the specimen's or the camera's. Of a pair, only what it leaves unexplained can tell.

use super::evidence::{Agreement, COHERENT, RICH};
use super::fit::Fit;
use super::spectrum::BANDS;
use super::{Covariance, HELD};

/// The coherence that each band has if the images show the same and nothing else. Shading lowers that of the coarse ones.
const EXPLAINED: [f64; BANDS] = [0.87, 0.93, COHERENT, COHERENT];
/// A blurry specimen that has moved still matches itself nearly, so more is asked of it.
const EXPLAINED_IF_BLURRY: [f64; BANDS] = [0.87, 0.97, 0.97, COHERENT];
/// Images that agree better than this, beyond their noise, share some of that noise.
const TOO_WELL: f64 = 1.05;
/// Aliasing and shading leave up to this much of the coherence unexplained.
const LEFT: f64 = 0.03;
/// Shading has the support of two or three features, and this is that of six.
const SHADING: f64 = 30.0;

/// Whether it is a texture with more features than dust has, and the sensor shows no pattern.
pub(super) fn is_outweighed(fit: &Fit) -> bool {
    fit.is_texture() && fit.support() >= RICH && !shares_noise(fit)
}

/// Whether nothing contradicts it, and it is a texture with more features than shading has, or has very many on a quarter of the
/// overlap.
pub(super) fn is_widespread(fit: &Fit) -> bool {
    let is_ample =
        if fit.is_texture() { !may_be_shading(fit) } else { fit.sparsity <= 4.0 && fit.support() >= RICH };
    fit.is_coherent() && is_ample
}

/// Its support, if it is a texture and lies so near to zero that soft features may have pulled it there.
pub(super) fn near_support(fit: &Fit) -> Option<f64> {
    (fit.is_texture() && fit.shift.length() < 0.5 * HELD).then(|| fit.support())
}

fn may_be_shading(fit: &Fit) -> bool {
    fit.is_texture() && fit.band > 1 && fit.support() < SHADING
}

/// Whether every band is as coherent as it would be without the camera.
pub(super) fn is_explained(fit: &Fit) -> bool {
    let needed = if fit.is_texture() && fit.band > 0 { EXPLAINED_IF_BLURRY } else { EXPLAINED };
    fit.sign > 0.0
        && fit.bands.iter().zip(needed).all(|(band, needed)| band.coherence + band.deviation >= needed)
}

fn shares_noise(fit: &Fit) -> bool {
    fit.bands[0].coherence - fit.bands[0].deviation > TOO_WELL
        || (fit.bands[0].white != 0.0 && fit.bands[0].coherence - fit.bands[1].coherence > 0.3)
}

/// Whether the camera may be all that matches, or may have pulled the match to zero.
pub(super) fn may_be_all(fit: &Fit) -> bool {
    fit.is_unmoved()
        && !is_outweighed(fit)
        && (may_be_shading(fit) || !is_explained(fit) || shares_noise(fit))
}

/// Whether it leaves too little unexplained for a faint specimen that has moved under strong features.
pub(super) fn leaves_no_specimen(fit: &Fit) -> bool {
    is_explained(fit) && fit.bands[..3].iter().all(|band| band.coherence + band.deviation >= 1.0 - LEFT)
}

/// Whether it may be the sensor's columns or rows, which match themselves at any shift along them, and only fix that across.
pub(super) fn may_be_stripes(fit: &Fit) -> bool {
    let errors = Covariance(fit.directions.map(|direction| (direction.unit, direction.error()))).errors();
    (0..2).any(|axis| fit.shift[axis].abs() < 0.3 && 3.0 * errors[axis] < errors[1 - axis])
        && fit.agreement().coherence - fit.agreement().deviation < COHERENT
}

/// Whether it leaves so little unexplained that no dust or stripes can pull a shift by more than some hundredths of a pixel.
pub(super) fn is_absent(fit: &Fit) -> bool {
    let explains = |band: &Agreement| band.coherence >= 1.0 - LEFT && band.deviation <= 2.0 * LEFT;
    fit.bands[..2].iter().all(explains) && !shares_noise(fit)
}
