use kernels::{Interpolation, Size};
use proptest::prelude::*;

use crate::batch::{Batch, Sample, noise, positions, sizes, volume};
use crate::compare::{assert_refused, assert_within};
use crate::rig::{few_cases, open, written};

pub const INTERPOLATIONS: [Interpolation; 3] =
    [Interpolation::Nearest, Interpolation::Linear, Interpolation::Cubic];

/// The pixels, with their weights, that make the value at `place`; none if it is outside.
pub fn sources(place: f64, side: usize, interpolation: Interpolation) -> Vec<(usize, f64)> {
    let nearest = (place + 0.5).floor();
    if !(0.0..side as f64).contains(&nearest) {
        return vec![];
    }
    let weight = |pixel: f64| match (interpolation, (pixel - place).abs()) {
        (Interpolation::Nearest, _) => f64::from(pixel == nearest),
        (Interpolation::Linear, d) => (1.0 - d).max(0.0),
        (_, d @ ..1.0) => 1.5 * d.powi(3) - 2.5 * d.powi(2) + 1.0,
        (_, d @ ..2.0) => -0.5 * d.powi(3) + 2.5 * d.powi(2) - 4.0 * d + 2.0,
        _ => 0.0,
    };
    let pixels = (-2..=2).map(|step| nearest + f64::from(step)).filter(|&pixel| weight(pixel) != 0.0);
    pixels.map(|pixel| ((pixel as usize).min(side - 1), weight(pixel))).collect()
}

fn moved<P: Sample>(
    batch: &Batch<P>,
    offsets: &[[f64; 3]],
    interpolation: Interpolation,
    out_size: Size,
) -> Vec<P> {
    let (stream, kernels) = open();
    let shifts: Vec<_> = offsets.iter().map(|offset| offset.map(|along| -along)).collect();
    written(&stream, offsets.len() * volume(out_size), |out| {
        kernels.translate(&stream, &batch.images(false), &shifts, interpolation, P::of(9.0), out_size, out)
    })
}

fn check<P: Sample>(
    size: Size,
    out_size: Size,
    offsets: [[f64; 3]; 2],
    interpolation: Interpolation,
    seed: u64,
) {
    let values = noise(seed).take(2 * volume(size)).map(|value| value * P::TOP);
    let batch = Batch::<P>::new(&open().0, size, seed as usize % 2, values);
    let is_integer = size_of::<P>() <= 2;
    let value = |image: usize, at: Size| {
        let [xs, ys, zs] =
            [0, 1, 2].map(|axis| sources(at[axis] as f64 + offsets[image][axis], size[axis], interpolation));
        let term =
            |[i, j, k]: Size| xs[i].1 * ys[j].1 * zs[k].1 * batch.at(image, [xs[i].0, ys[j].0, zs[k].0]);
        let sum = positions([xs.len(), ys.len(), zs.len()]).map(term).reduce(|a, b| a + b).unwrap_or(9.0);
        if is_integer { sum.clamp(0.0, P::TOP) } else { sum }
    };
    let expected: Vec<_> =
        (0..2).flat_map(|image| positions(out_size).map(move |at| value(image, at))).collect();
    let margin = 1e-6 * P::TOP + if is_integer { 0.5 } else { 0.0 };
    assert_within(&moved(&batch, &offsets, interpolation, out_size), &expected, margin);
}

/// Sixteenths of a pixel, so that some are whole and some are halves.
fn offsets() -> impl Strategy<Value = [f64; 3]> {
    [-50..50, -20..20, -8..8].prop_map(|offset| offset.map(|sixteenths| f64::from(sixteenths) / 16.0))
}

proptest! {
    #![proptest_config(few_cases())]

    #[test]
    fn images_are_resampled(size in sizes(), out_size in sizes(), offsets in [offsets(), offsets()], seed: u64) {
        for interpolation in INTERPOLATIONS {
            for_pixels!(check(size, out_size, offsets, interpolation, seed));
        }
    }
}

#[test]
fn whole_shifts_copy_exactly_and_do_not_spread_nan() {
    let batch = Batch::<f64>::new(&open().0, [4, 1, 1], 0, [0.1, f64::NAN, 1e300, f64::INFINITY]);
    for interpolation in INTERPOLATIONS {
        let found = moved(&batch, &[[-1.0, 0.0, 0.0]], interpolation, [6, 1, 1]);
        assert_within(&found, &[9.0, 0.1, f64::NAN, 1e300, f64::INFINITY, 9.0], 0.0);
    }
}

#[test]
fn overshoot_is_clamped() {
    let batch = Batch::<u8>::new(&open().0, [6, 1, 1], 0, [0.0, 0.0, 0.0, 255.0, 255.0, 255.0]);
    assert_eq!(moved(&batch, &[[0.5, 0.0, 0.0]], Interpolation::Cubic, batch.size), [0, 0, 128, 255, 255, 9]);
}

#[test]
fn far_offsets_leave_only_the_fill() {
    let batch = Batch::<u16>::random(&open().0, [3, 2, 1], 1, 0);
    for offset in [f64::NAN, f64::INFINITY, f64::MIN, 2147483647.0, -2147483647.0, 4294967296.0] {
        assert_eq!(moved(&batch, &[[offset, 0.0, 0.0]], Interpolation::Cubic, batch.size), [9; 6]);
    }
}

#[test]
fn missing_shifts_and_outputs_are_refused() {
    let (stream, kernels) = open();
    let batch = Batch::<u8>::random(&stream, [3, 1, 1], 2, 0);
    let (shifts, mut out) = ([[0.0; 3]; 2], stream.zeros(6).unwrap());
    let mut translate = |shifts, size| {
        kernels.translate(&stream, &batch.images(false), shifts, Interpolation::Cubic, 0, size, &mut out)
    };
    assert_refused(translate(&shifts[..1], [3, 1, 1]), "the shifts number 1");
    assert_refused(translate(&shifts, [6, 1, 1]), "the moved images number 1");
    assert_refused(translate(&shifts, [3, 0, 1]), "it must have from 1 to");
}
