//! Filling gaps smoothly, by push–pull interpolation: halve the image with weighted means until no gap is left, then
//! enlarge it again into the gaps.

use imagekit_core::executor::{is_cancelled, until_cancelled};
use imagekit_core::{Size, volume};

/// Replaces the pixels that are not finite. If all are, the image becomes 0.
pub(crate) fn fill(pixels: &mut [f32], size: Size) {
    if until_cancelled(pixels.chunks(size[0])).flatten().all(|pixel| pixel.is_finite()) {
        return;
    }
    let mut weights = Vec::with_capacity(pixels.len());
    for row in until_cancelled(pixels.chunks_mut(size[0])) {
        weights.extend(row.iter().map(|pixel| f32::from(pixel.is_finite())));
        row.iter_mut().for_each(|pixel| *pixel = if pixel.is_finite() { *pixel } else { 0.0 });
    }
    fill_weighted(pixels, weights, size);
}

/// A weight is the fraction of a pixel that is known.
fn fill_weighted(pixels: &mut [f32], weights: Vec<f32>, size: Size) {
    if pixels.len() == 1 || is_cancelled() || weights.iter().all(|&weight| weight == 1.0) {
        return;
    }
    let half = size.map(|side| side.div_ceil(2));
    let (mut coarse, mut known) = (vec![0.0; volume(half)], vec![0.0_f32; volume(half)]);
    let start = |y: usize, z: usize| (z * half[1] + y) * half[0];
    for (row, (pixels, weights)) in
        until_cancelled(pixels.chunks(size[0])).zip(weights.chunks(size[0])).enumerate()
    {
        let first = start(row % size[1] / 2, row / size[1] / 2);
        let blocks = coarse[first..].iter_mut().zip(&mut known[first..]);
        for ((sum, known), (pixels, weights)) in blocks.zip(pixels.chunks(2).zip(weights.chunks(2))) {
            // Eighths keep the sum of the largest floats finite.
            *sum += pixels.iter().zip(weights).map(|(pixel, weight)| 0.125 * weight * pixel).sum::<f32>();
            *known += weights.iter().sum::<f32>();
        }
    }
    for (sum, known) in coarse.iter_mut().zip(&mut known) {
        (*sum, *known) = (if *known > 0.0 { *sum / (0.125 * *known) } else { 0.0 }, known.min(1.0));
    }
    fill_weighted(&mut coarse, known, half);

    // Linear interpolation between the centres of blocks.
    let taps = |at: usize, axis: usize| {
        let other = if at % 2 == 1 { (at / 2 + 1).min(half[axis] - 1) } else { (at / 2).saturating_sub(1) };
        [(at / 2, 0.75), (other, 0.25)]
    };
    for (row, (pixels, weights)) in
        until_cancelled(pixels.chunks_mut(size[0])).zip(weights.chunks(size[0])).enumerate()
    {
        let (ys, zs) = (taps(row % size[1], 1), taps(row / size[1], 2));
        let rows = [0, 1, 2, 3].map(|n| (start(ys[n % 2].0, zs[n / 2].0), ys[n % 2].1 * zs[n / 2].1));
        for (x, (pixel, &weight)) in
            pixels.iter_mut().zip(weights).enumerate().filter(|(_, (_, w))| **w < 1.0)
        {
            let column =
                |x: usize| rows.iter().map(|&(first, weight)| weight * coarse[first + x]).sum::<f32>();
            let around: f32 = taps(x, 0).iter().map(|&(x, weight)| weight * column(x)).sum();
            *pixel = weight * *pixel + (1.0 - weight) * around;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::fill;

    #[test]
    fn a_gap_in_a_ramp_is_filled_with_the_ramp_and_the_rest_is_kept() {
        let ramp = |at: usize| (at % 40) as f32 + 2.0 * (at / 40) as f32;
        let is_gap = |at: usize| (13..22).contains(&(at % 40)) && (9..17).contains(&(at / 40));
        let mut pixels: Vec<_> =
            (0..40 * 31).map(|at| if is_gap(at) { f32::NAN } else { ramp(at) }).collect();
        fill(&mut pixels, [40, 31, 1]);
        for (at, pixel) in pixels.into_iter().enumerate() {
            assert!((pixel - ramp(at)).abs() <= if is_gap(at) { 5.0 } else { 0.0 }, "{pixel} at {at}");
        }
    }
}
