//! From a shift that is right to a pixel, to one that is right to a small fraction of it.
//!
//! Windows frame the same content in both images, and Newton's method climbs the Fourier sum of the
//! weighted cross-power. The windows then follow the shift, since one that stays put holds it back.

use std::f64::consts::TAU;

use super::TAPER;
use super::power::{Spectrum, both, likelihood, significance, whitening};
use crate::Result;
use crate::backend::{Backend, Gains, RINGS_PER_CYCLE, RingSums, ring_count, volume};
use crate::register::geometry::Geometry;
use crate::register::pairs::Pairs;

/// The noise is taken to be at least this share of the variance.
const NOISE_FLOOR: f64 = 1e-3;
/// How often the windows are placed, at most.
const ROUNDS: usize = 6;
/// Newton steps for each placing, at most.
const STEPS: usize = 3;
/// The longest step, in pixels.
const LONGEST_STEP: f64 = 0.7;
/// After a step shorter than this, in pixels, the next would be far shorter.
const SHORT_STEP: f64 = 0.03;
/// Windows that are this close to the shift, in pixels, are left where they are.
const SETTLED: f64 = 0.01;
/// A shift's error is taken to be at least this many times its last move.
const CREEP: f64 = 4.0;

/// A shift, with what the last Newton step saw of it.
#[derive(Clone, Copy)]
pub(super) struct Fit {
    pub pair: usize,
    pub shift: [f64; 3],
    /// The standard error in pixels, along the judged axes; infinite if the shift is not on a summit.
    pub error: f64,
    /// The correlation of the whitened overlaps, and its significance.
    pub correlation: f64,
    pub significance: f64,

    /// The correlation that they would have without their noise.
    pub coherence: f64,
    /// The squared width of the features that the shift rests on, in pixels.
    pub width_squared: f64,
}

impl Fit {
    pub fn starting_at(pair: usize, shift: [f64; 3]) -> Self {
        Self {
            pair,
            shift,
            error: f64::INFINITY,
            correlation: 0.0,
            significance: 0.0,
            coherence: 0.0,
            width_squared: 0.0,
        }
    }
}

pub(super) fn distance(a: [f64; 3], b: [f64; 3]) -> f64 {
    (0..3).map(|axis| (a[axis] - b[axis]).powi(2)).sum::<f64>().sqrt()
}

pub(super) fn refine<B: Backend>(
    backend: &mut B,
    pairs: &Pairs<'_, '_, '_, B>,
    fits: &mut [Fit],
) -> Result<()> {
    let (geometry, judged) = (pairs.geometry, pairs.geometry.judged_axes());
    let mut unsettled: Vec<&mut Fit> = fits.iter_mut().collect();
    for _ in 0..ROUNDS {
        if unsettled.is_empty() {
            break;
        }
        let placed: Vec<_> = unsettled.iter().map(|fit| fit.shift).collect();
        let windows: Vec<_> = unsettled.iter().map(|fit| geometry.windows(fit.pair, fit.shift)).collect();
        let [a, b] = pairs.spectra(backend, &windows, TAPER)?;

        // A pair's steps do not depend on the others', so neither does its result.
        let mut climbing = vec![true; unsettled.len()];
        for _ in 0..STEPS {
            let shifts: Vec<_> = unsettled.iter().map(|fit| fit.shift).collect();
            let sums = backend.ring_sums(&a, &b, &shifts)?;
            let rings = sums.chunks_exact(ring_count(geometry.canvas));
            for ((fit, rings), climbing) in unsettled.iter_mut().zip(rings).zip(&mut climbing) {
                *climbing = *climbing && step(fit, rings, geometry) > SHORT_STEP;
            }
            if !climbing.contains(&true) {
                break;
            }
        }
        let mut placed = placed.into_iter();
        unsettled.retain_mut(|fit| {
            let placed = placed.next().unwrap_or(fit.shift);
            let judged = [0, 1, 2].map(|axis| if judged[axis] { placed[axis] } else { fit.shift[axis] });
            fit.error = fit.error.max(CREEP * distance(judged, fit.shift));
            distance(placed, fit.shift) > SETTLED
        });
    }
    Ok(())
}

/// Takes one Newton step and returns its length.
fn step(fit: &mut Fit, rings: &[RingSums], geometry: &Geometry) -> f64 {
    let spectrum = Spectrum::new(rings, NOISE_FLOOR);
    // What the shift does not explain, such as shading, is noise too.
    let incoherent = |ring: &RingSums| 1.0 - ring.cross.abs() / both(ring.power).max(f64::MIN_POSITIVE);
    let weights = spectrum.gains(1.0, |ring| likelihood(spectrum.powers(ring, incoherent(ring))));
    let total = |power: i32, term: &dyn Fn(&RingSums) -> f64| -> f64 {
        rings.iter().zip(weights).map(|(ring, weight)| weight.powi(power) * term(ring)).sum()
    };
    let free = geometry.thick_axes(fit.shift);
    let judged = [0, 1, 2].map(|axis| free[axis] && geometry.judged_axes()[axis]);
    let curvature = |axes| matrix(axes, 1.0, |term| total(1, &|ring| ring.curvature[term]));
    let scatter = matrix(judged, 0.0, |term| total(2, &|ring| ring.scatter[term]));

    // The window leaves fewer independent bins than the canvas has.
    let overlap = geometry.overlap([0; 2], fit.shift).size;
    let independent = volume(overlap) as f64 / volume(geometry.canvas) as f64;
    let whitened = spectrum.gains(1.0, |ring| spectrum.powers(ring, 0.0).map(whitening).iter().product());
    let sum = |term: &dyn Fn(&RingSums) -> f64| {
        rings.iter().zip(whitened).map(|(ring, gain)| gain * term(ring)).sum()
    };
    let power = both([sum(&|ring| ring.power[0]), sum(&|ring| ring.power[1])]);
    let cross: f64 = sum(&|ring| ring.cross);
    fit.correlation = if power > 0.0 { cross / power } else { 0.0 };
    fit.significance = significance(fit.correlation, spectrum.degrees_of_freedom(&whitened) * independent);
    let signal = [0, 1].map(|side| sum(&|ring| spectrum.signal(ring, side)));
    fit.coherence = cross / both(signal);

    fit.width_squared = width_squared(rings, &weights);

    // The windows match each other wherever they are put, so their part of the curvature says nothing
    // of the shift. Along a straight edge it is all there is.
    let height = total(1, &|ring| ring.cross);
    let mut of_content = curvature(judged);
    for axis in (0..3).filter(|&axis| judged[axis]) {
        of_content[axis][axis] -= height * window_bandwidth(overlap[axis]);
    }
    let of_content = invert(of_content);
    fit.error = of_content.map_or(f64::INFINITY, |inverse| {
        let variance: f64 = inverse.iter().map(|&row| dot(row, scatter.map(|column| dot(column, row)))).sum();
        (variance.max(0.0) / independent).sqrt() / TAU
    });

    let summit = [free, judged].into_iter().find_map(|axes| Some((axes, invert(curvature(axes))?)));
    let Some((axes, inverse)) = summit else { return 0.0 };
    let slope = [0, 1, 2].map(|axis| if axes[axis] { total(1, &|ring| ring.slope[axis]) } else { 0.0 });
    let step = inverse.map(|row| -dot(row, slope) / TAU);
    let length = dot(step, step).sqrt();
    let shortening = (LONGEST_STEP / length).min(1.0);
    fit.shift = [0, 1, 2].map(|axis| fit.shift[axis] + shortening * step[axis]);
    length
}

/// The variance of Gaussian spots whose cross-power falls as steeply, over the rings that have weight.
fn width_squared(rings: &[RingSums], weights: &Gains) -> f64 {
    let (mut fall, mut height) = (0.0, 0.0);
    for (number, three) in
        (1..).zip(rings.windows(3)).filter(|(_, three)| three.iter().all(|ring| ring.bins > 0.0))
    {
        let [before, here, after] = [0, 1, 2].map(|at| three[at].cross / three[at].bins);
        let (frequency, weight) =
            ((number as f64 + 0.5) / RINGS_PER_CYCLE as f64, weights[number] * three[1].bins);
        fall += weight * frequency * 0.5 * (before - after) * RINGS_PER_CYCLE as f64;
        height += weight * frequency * frequency * here;
    }
    fall / (2.0 * TAU * TAU * height)
}

/// The mean squared frequency of a window over `side` pixels, in cycles per pixel.
fn window_bandwidth(side: usize) -> f64 {
    // Over a smoothstep of length 1, the squared slope sums to 6/5 and the squared value to 13/35.
    let (side, slope) = (side as f64, 0.5 * TAPER * side as f64);
    2.0 * 1.2 / slope / (side - 2.0 * slope * (1.0 - 13.0 / 35.0)) / (TAU * TAU)
}

type Matrix = [[f64; 3]; 3];

/// A symmetric matrix from its terms, with `diagonal` in place of the axes that are not free.
fn matrix(free: [bool; 3], diagonal: f64, term: impl Fn(usize) -> f64) -> Matrix {
    [0, 1, 2].map(|row| {
        [0, 1, 2].map(|column| match (free[row] && free[column], row == column) {
            (true, true) => term(row),
            (true, false) => term(row + column + 2),
            (false, true) => diagonal,
            (false, false) => 0.0,
        })
    })
}

fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// The inverse of a symmetric matrix, if it is positive definite.
fn invert(m: Matrix) -> Option<Matrix> {
    let cofactor = |row: usize, column: usize| {
        let ([r1, r2], [c1, c2]) = ([(row + 1) % 3, (row + 2) % 3], [(column + 1) % 3, (column + 2) % 3]);
        m[r1][c1] * m[r2][c2] - m[r1][c2] * m[r2][c1]
    };
    let cofactors = [0, 1, 2].map(|row| [0, 1, 2].map(|column| cofactor(row, column)));
    let determinant = dot(m[0], cofactors[0]);
    let definite = m[0][0] > 0.0 && cofactors[2][2] > 0.0 && determinant > 0.0 && determinant.is_normal();
    definite.then(|| cofactors.map(|row| row.map(|term| term / determinant)))
}
