//! The turn and the scale between two planes, by log-polar phase correlation.
//!
//! A shift leaves the power spectrum as it is. A turn by θ turns it by θ, and a scale s shrinks it by s, so over the angle and
//! the logarithm of the frequency it shifts by `(θ, −ln s)`. A real image's power cannot tell θ from θ + 180°.

use std::f64::consts::PI;

use imagekit_core::engine::{Apodization, Correlator, PolarGrid, Weighting, Window};

use super::canvas::Canvas;
use super::search::{MOST_SCALE, Turn};
use crate::Result;
use crate::register::matching::whitening;
use crate::register::{Geometry, Options};

/// The angles in half a turn, and the frequencies. They are about a bin apart in the spectrum of a plane that is searched.
const SAMPLES: usize = 128;
/// In cycles per pixel. Lower ones have too few bins, and higher ones are aliased.
const FREQUENCIES: [f64; 2] = [0.04, 0.45];
/// The images taper over this fraction of each side, so that their frames, which do not turn, hardly show.
const TAPER: f64 = 0.6;
/// A peak is tried if it has this fraction of the highest one's height. Those of a symmetry have about all of it.
const LESSER: f64 = 0.5;

/// The likeliest turns of each pair, the best first. Their scale is 1 unless it `may_scale`.
pub(super) fn turns(
    correlator: &mut dyn Correlator,
    canvas: &Canvas<'_>,
    pairs: &[usize],
    may_scale: bool,
) -> Result<Vec<Vec<Turn>>> {
    let log_step = (FREQUENCIES[1] / FREQUENCIES[0]).ln() / (SAMPLES - 1) as f64;
    let fraction = |number: usize| (number as f64 + 0.5) / SAMPLES as f64;
    let direction = |number| <[f64; 2]>::from((PI * fraction(number)).sin_cos()).map(|along| along as f32);
    // Angles wrap around and frequencies do not, so only those are windowed.
    let radius = |number: usize| {
        [FREQUENCIES[0] * (number as f64 * log_step).exp(), (PI * fraction(number)).sin()]
            .map(|value| value as f32)
    };
    let grid = PolarGrid {
        directions: (0..SAMPLES).map(direction).map(|[sin, cos]| [sin, -cos]).collect(),
        radii: (0..SAMPLES).map(radius).collect(),
    };
    let shape = [SAMPLES, SAMPLES, 1];
    let mut weights = whitening(&Geometry::new(shape, shape, &Options::new())?);
    weights.reach[1] = if may_scale { (MOST_SCALE[0].ln() / log_step) as usize + 3 } else { 1 };

    let mut found = Vec::with_capacity(pairs.len());
    for pairs in pairs.chunks(canvas.at_once()) {
        let maps = Vec::from_iter(pairs.iter().map(|&pair| (pair, canvas.centred(glam::DMat3::IDENTITY))));
        let windows = Vec::from_iter((0..pairs.len()).map(|image| Window::whole(image, canvas.size)));
        let [a, b] = canvas.detail(correlator, &maps)?.map(|images| {
            let spectra = correlator.transform(
                &images,
                Apodization::Windows(&windows, TAPER),
                canvas.geometry.fft_shape,
            )?;
            let polar = correlator.log_polar(&spectra, &grid)?;
            correlator.transform(&polar, Apodization::Tapered(0.0), shape)
        });
        for surface in correlator.correlate(&a?, b?, Weighting::Phase(&weights))? {
            let least = LESSER * surface.peaks[0].map_or(0.0, |peak| peak.height);
            let turns = surface.peaks.iter().flatten().filter(|peak| peak.height > least).map(|peak| {
                let [angle, radius] = [0, 1].map(|axis| {
                    let whole = (peak.position[axis] + SAMPLES / 2) % SAMPLES;
                    whole as f64 - (SAMPLES / 2) as f64 + peak.fraction()[axis].clamp(-0.5, 0.5)
                });
                Turn::in_plane(PI * angle / SAMPLES as f64, if may_scale { -radius * log_step } else { 0.0 })
            });
            found.push(turns.collect());
        }
    }
    Ok(found)
}
