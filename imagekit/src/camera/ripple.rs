//! The ripple that a detector picks up: one plane wave, with a new phase in every image.
//!
//! It is the most prominent point of the windowed periodogram. Its frequency is refined to the periodogram's summit, which is the
//! least-squares fit of a sinusoid.

use std::f64::consts::{PI, TAU};

use imagekit_core::executor::{is_cancelled, until_cancelled};
use ndarray::ArrayView2;
use rustfft::FftPlanner;
use rustfft::num_complex::{Complex32, Complex64};

/// So many pixels along each side show whether there is a ripple.
pub(crate) const MIDDLE: usize = 256;
/// Hann's window spreads a wave over nearer bins than those this far away…
const APART: usize = 3;
/// …which have less than this fraction of its power. In a texture, one bin in some millions stands out so.
const BESIDE: f32 = 0.04;
/// A lattice has several such waves. Another counts if its neighbours have less than this fraction of its power, and it has as much of
/// the first one's, unless it is no line itself and far less prominent.
const ANOTHER: f32 = 0.08;

/// Subtracts the ripple of a plane that may have been faded under a `mask`, and tells whether it had one.
pub(crate) fn remove(plane: &mut [f32], width: usize, mask: Option<&[f32]>) -> bool {
    let sides = [width, plane.len() / width];
    let windows = sides
        .map(|side| Vec::from_iter((0..side).map(|at| (PI * (at as f64 + 0.5) / side as f64).sin().powi(2))));
    let mean = plane.iter().map(|&pixel| f64::from(pixel)).sum::<f64>() / plane.len() as f64;
    let windowed = |(row, down): (&[f32], &f64)| {
        Vec::from_iter(
            row.iter().zip(&windows[0]).map(|(&pixel, across)| (f64::from(pixel) - mean) * across * down),
        )
    };
    let rows: Vec<_> = until_cancelled(plane.chunks(width)).zip(&windows[1]).map(windowed).collect();
    let Some(mut frequency) = (!is_cancelled()).then(|| most_prominent(&rows)).flatten() else {
        return false;
    };

    let places = sides.map(|side| Vec::from_iter((0..side).map(|at| at as f64 - 0.5 * (side - 1) as f64)));
    let waves = |frequency: [f64; 2]| {
        [0, 1].map(|axis| {
            Vec::from_iter(places[axis].iter().map(|at| Complex64::cis(-TAU * frequency[axis] * at)))
        })
    };
    let totals = windows.each_ref().map(|window| window.iter().sum::<f64>());
    let mut sum = Complex64::ZERO;
    for round in 0..4 {
        let ([across, down], mut moments) = (waves(frequency), [Complex64::ZERO; 2]);
        sum = Complex64::ZERO;
        for ((row, down), y) in until_cancelled(rows.iter()).zip(down).zip(&places[1]) {
            let terms = || row.iter().zip(&across).map(|(pixel, across)| across * pixel);
            let (own, moment): (Complex64, Complex64) =
                (terms().sum(), terms().zip(&places[0]).map(|(term, x)| term * x).sum());
            (sum, moments) = (sum + own * down, [moments[0] + moment * down, moments[1] + own * down * y]);
        }
        for axis in (0..2).filter(|_| round < 3) {
            let variance =
                windows[axis].iter().zip(&places[axis]).map(|(weight, at)| weight * at * at).sum::<f64>()
                    / totals[axis];
            frequency[axis] += (moments[axis] / sum).im / (TAU * variance);
        }
    }
    let weight = |y: usize, x: usize| mask.map_or(1.0, |mask| f64::from(mask[y * width + x]));
    let total = mask.map_or(totals[0] * totals[1], |_| {
        let of_row = |y: usize| (0..width).map(|x| weight(y, x) * windows[0][x]).sum::<f64>();
        until_cancelled(0..sides[1]).map(|y| of_row(y) * windows[1][y]).sum()
    });
    let ([across, down], height) = (waves(frequency), sum * 2.0 / total);
    for (y, (row, down)) in until_cancelled(plane.chunks_mut(width)).zip(down).enumerate() {
        for (x, (pixel, across)) in row.iter_mut().zip(&across).enumerate() {
            *pixel -= (weight(y, x) * (height * (across * down).conj()).re) as f32;
        }
    }
    true
}

/// Likewise for a plane whose gaps are NaN.
pub(crate) fn remove_between_gaps(plane: &mut [f32], width: usize) -> bool {
    if plane.iter().all(|pixel| pixel.is_finite()) {
        return remove(plane, width, None);
    }
    let mask: Vec<_> = plane.iter().map(|pixel| f32::from(pixel.is_finite())).collect();
    crate::mask::fill(plane, [width, plane.len() / width, 1]);
    let had_one = remove(plane, width, Some(&mask));
    plane.iter_mut().zip(mask).filter(|(_, weight)| *weight == 0.0).for_each(|(pixel, _)| *pixel = f32::NAN);
    had_one
}

/// Whether the middle of a plane has one.
pub(crate) fn shows_in(plane: ArrayView2<'_, f32>) -> bool {
    let [rows, columns] = <[_; 2]>::from(plane.dim()).map(|side| {
        let start = side.saturating_sub(MIDDLE) / 2;
        start..side.min(start + MIDDLE)
    });
    let width = columns.len();
    remove_between_gaps(&mut Vec::from_iter(super::part(plane, rows, columns).iter().copied()), width)
}

/// The frequency of the bin that stands out most from all those around it, if it alone does.
fn most_prominent(rows: &[Vec<f64>]) -> Option<[f64; 2]> {
    let (width, height, mut planner) = (rows[0].len(), rows.len(), FftPlanner::new());
    if width.min(height) < 8 * APART {
        return None;
    }
    let [across, down] = [width, height].map(|len| planner.plan_fft_forward(len));
    let [mut by_rows, mut by_columns] = [(); 2].map(|()| Vec::with_capacity(width * height));
    for (y, row) in until_cancelled(rows.iter()).enumerate() {
        by_rows.extend(row.iter().map(|&pixel| Complex32::from(pixel as f32)));
        across.process(&mut by_rows[y * width..]);
    }
    for x in until_cancelled(0..width) {
        by_columns.extend(by_rows[x..].iter().step_by(width));
        down.process(&mut by_columns[x * height..]);
    }
    if is_cancelled() {
        return None;
    }
    level(&mut by_columns, [width, height]);
    let power = |x: usize, y: usize| by_columns[x % width * height + y % height].norm_sqr();
    let prominence = |[x, y]: [usize; 2]| {
        let (own, [left, top]) = (power(x, y), [x + width - APART, y + height - APART]);
        let mut around = (0..2 * APART)
            .flat_map(|n| [[n, 0], [2 * APART, n], [n + 1, 2 * APART], [0, n + 1]])
            .map(|[x, y]| power(left + x, top + y));
        around
            .try_fold(0.0, |most: f32, other| (other < ANOTHER * own).then_some(most.max(other)))
            .map(|most| ([x, y], own / most))
    };
    // Near the origin is the shading.
    let bins = until_cancelled(0..=width / 2)
        .flat_map(|x| (0..height).map(move |y| [x, y]))
        .filter(|&[x, y]| x.max(y.min(height - y)) > APART);
    let peaks: Vec<_> = bins.filter_map(prominence).collect();
    let &([x, y], most) = peaks
        .iter()
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .filter(|(_, prominence)| prominence * BESIDE > 1.0)?;
    // On the axes, a wave's mirror image is among the bins.
    let is_opposite = |a: usize, b: usize, side: usize| (a + b + 1) % side <= 2;
    let is_mirrored = |[u, v]: [usize; 2]| is_opposite(u, x, width) && is_opposite(v, y, height);
    let is_same =
        |[u, v]: [usize; 2]| u.abs_diff(x) <= APART && v.abs_diff(y).min(height - v.abs_diff(y)) <= APART;
    let is_another = |&(bin, own): &([usize; 2], f32)| {
        !is_same(bin)
            && !is_mirrored(bin)
            && power(bin[0], bin[1]) > ANOTHER * power(x, y)
            && (own > BESIDE * most || own * BESIDE > 1.0)
    };
    if peaks.iter().any(is_another) {
        return None;
    }
    Some([x as f64 / width as f64, y as f64 / height as f64])
}

/// Divides the lowest frequencies of a spectrum, stored by columns, by how their median falls from ring to ring. A blurry
/// specimen's slope would hide a slow wave.
fn level(spectrum: &mut [Complex32], [width, height]: [usize; 2]) {
    /// Further out, spectra are flat over the bins that are compared.
    const RINGS: usize = 24;
    let (shorter, last) = (width.min(height), RINGS.min(width.min(height) / 2 - 1));
    let near = |side: usize| {
        let from_origin = move |at: usize| (at, (at.min(side - at) * shorter) as f32 / side as f32);
        (0..side).map(from_origin).filter(move |&(_, away)| away < (last + 1) as f32)
    };
    let bins: Vec<_> =
        near(width).flat_map(|(x, u)| near(height).map(move |(y, v)| (x * height + y, u.hypot(v)))).collect();
    let median = |ring: usize| {
        let within = bins.iter().filter(|(_, radius)| radius.round() as usize == ring.max(1));
        let mut heights: Vec<_> = within.map(|&(at, _)| spectrum[at].norm()).collect();
        let middle = heights.len() / 2;
        heights.select_nth_unstable_by(middle, f32::total_cmp).1.max(f32::MIN_POSITIVE).ln()
    };
    let medians: Vec<_> = (0..=last).map(median).collect();
    for &(at, radius) in bins.iter().filter(|&&(_, radius)| radius < last as f32) {
        let (ring, part) = (radius as usize, radius.fract());
        spectrum[at] *= (medians[last] - medians[ring] * (1.0 - part) - medians[ring + 1] * part).exp();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wave_is_taken_out_of_noise_and_noise_is_left_alone() {
        let mut random = fastrand::Rng::with_seed(2);
        let noise: Vec<_> = (0..70 * 50).map(|_| 100.0 + random.f32()).collect();
        assert!(!remove(&mut noise.clone(), 70, None));
        let wave = |at: usize| 5.0 * (0.93 * (at % 70) as f32 - 0.41 * (at / 70) as f32 + 1.0).sin();
        let mut plane: Vec<_> = noise.iter().enumerate().map(|(at, noise)| noise + wave(at)).collect();
        assert!(remove(&mut plane, 70, None));
        assert!(plane.iter().zip(noise).all(|(left, noise)| (left - noise).abs() < 0.1));
    }
}
