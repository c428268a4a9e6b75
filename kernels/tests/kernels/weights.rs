use kernels::num_complex::Complex;
use kernels::{Gains, RINGS_PER_CYCLE, Real, Size, half_spectrum};
use proptest::prelude::*;

use crate::batch::{Sample, frequency, noise, positions, random_bins, sizes, upload_bins, volume};
use crate::compare::{assert_close, assert_refused};
use crate::rig::{few_cases, open, written};

/// Frequencies are in single precision, and the gains change by up to 1 from ring to ring.
const TOLERANCE: f64 = 3e-5;

fn random_gains(count: usize, seed: u64) -> Vec<Gains> {
    let mut numbers = noise(seed);
    (0..count).map(|_| std::array::from_fn(|_| 0.5 + numbers.next().unwrap())).collect()
}

fn gain(gains: &Gains, shape: Size, bin: Size) -> f64 {
    let radius = frequency(shape, bin).iter().map(|f| f * f).sum::<f64>().sqrt();
    let place = (radius * RINGS_PER_CYCLE as f64).max(0.5);
    gains
        .iter()
        .enumerate()
        .map(|(ring, gain)| gain * (1.0 - (ring as f64 + 0.5 - place).abs()).max(0.0))
        .sum()
}

/// The real and imaginary parts of the result.
fn cross_power<T: Sample + Real>(
    a: &[Complex<f64>],
    b: &[Complex<f64>],
    shape: Size,
    gains: &[Gains],
    guard: Option<f64>,
) -> Vec<T> {
    let (stream, kernels) = open();
    let found = written(&stream, b.len(), |mut out| {
        stream.copy(&upload_bins::<T>(&stream, b), &mut out)?;
        kernels.cross_power(&stream, &upload_bins::<T>(&stream, a), out, shape, gains, guard)
    });
    bytemuck::cast_slice(&found).to_vec()
}

fn check_cross_power<T: Sample + Real>(
    shape: Size,
    [firsts, sets]: [usize; 2],
    guard: Option<f64>,
    seed: u64,
) {
    let (bins, len) = (half_spectrum(shape), volume(half_spectrum(shape)));
    let (a, b, gains) =
        (random_bins(firsts * len, seed), random_bins(3 * len, !seed), random_gains(sets, seed));
    let mut expected = Vec::new();
    for pair in 0..3 {
        for (at, bin) in positions(bins).enumerate() {
            let cross = b[pair * len + at] * a[pair % firsts * len + at].conj();
            expected.push(
                cross * gain(&gains[pair % sets], shape, bin)
                    / guard.map_or(1.0, |guard| cross.norm() + guard),
            );
        }
    }
    assert_close(&cross_power::<T>(&a, &b, shape, &gains, guard), bytemuck::cast_slice(&expected), TOLERANCE);
}

fn check_filter<T: Sample + Real>(shape: Size, destripe: bool, seed: u64) {
    let (stream, kernels) = open();
    let (bins, gains) = (half_spectrum(shape), random_gains(2, seed));
    let spectra = random_bins(2 * volume(bins), seed);
    let on_axes = random_gains(2, !seed);
    let factors = gains.iter().zip(&on_axes).flat_map(|(gains, on_axes)| {
        positions(bins).map(move |bin| match bin {
            [_, 0, 0] | [0, _, 0] | [0, 0, _] if destripe => gain(on_axes, shape, bin),
            _ => gain(gains, shape, bin),
        })
    });
    let expected: Vec<_> = spectra.iter().zip(factors).map(|(bin, factor)| bin * factor).collect();
    let found = written(&stream, spectra.len(), |mut out| {
        stream.copy(&upload_bins::<T>(&stream, &spectra), &mut out)?;
        kernels.filter_spectra::<T>(&stream, out, shape, &gains, destripe.then_some(&on_axes[..]))
    });
    assert_close::<T>(bytemuck::cast_slice(&found), bytemuck::cast_slice(&expected), TOLERANCE);
}

fn one_or_each() -> impl Strategy<Value = usize> {
    prop_oneof![Just(1), Just(3)]
}

proptest! {
    #![proptest_config(few_cases())]

    #[test]
    fn products_are_weighted_and_whitened(
        shape in sizes(), counts in [one_or_each(), one_or_each()], guard in proptest::option::of(1e-6..1.0), seed: u64,
    ) {
        check_cross_power::<f32>(shape, counts, guard, seed);
        check_cross_power::<f64>(shape, counts, guard, seed);
    }

    #[test]
    fn spectra_are_filtered(shape in sizes(), destripe: bool, seed: u64) {
        check_filter::<f32>(shape, destripe, seed);
        check_filter::<f64>(shape, destripe, seed);
    }
}

#[test]
fn spectra_of_several_blocks() {
    check_cross_power::<f32>([70, 18, 4], [3, 3], Some(1e-3), 0);
    check_cross_power::<f64>([71, 61, 1], [1, 1], None, 0);
    check_filter::<f32>([71, 61, 1], true, 0);
    check_filter::<f64>([70, 18, 4], true, 0);
}

#[test]
fn whitening_holds_from_zero_to_the_largest_products() {
    let guard = f64::from(f32::MIN_POSITIVE);
    for magnitude in [0.0, 1e-36, 1e-25, 1e-15, 1.0, 1e15, 1e22, 3e38] {
        let (a, b) = ([Complex::new(1.0, 0.0)], [Complex::new(0.6, -0.8) * magnitude]);
        let expected = [60.0, -80.0].map(|part| part * magnitude / (magnitude + guard));
        let gains = [[100.0; RINGS_PER_CYCLE]];
        assert_close(&cross_power::<f32>(&a, &b, [1; 3], &gains, Some(guard)), &expected, 1e-6);
        assert_close(&cross_power::<f64>(&a, &b, [1; 3], &gains, Some(guard)), &expected, 1e-14);
    }
}

#[test]
fn bad_counts_and_guards_are_refused() {
    let (stream, kernels) = open();
    let [a, mut b] = [(); 2].map(|()| stream.zeros::<Complex<f32>>(9).unwrap());
    let gains = random_gains(3, 0);
    let mut multiply = |len, shape, sets, guard| {
        kernels.cross_power(&stream, a.slice(..len).unwrap(), &mut b, shape, &gains[..sets], guard)
    };
    assert_refused(multiply(6, [4, 1, 1], 1, None), "the first spectra number 2");
    assert_refused(multiply(0, [4, 1, 1], 1, None), "the first spectra number 0");
    assert_refused(multiply(4, [6, 1, 1], 1, None), "the second spectra have 9 elements");
    assert_refused(multiply(9, [4, 1, 1], 0, None), "the sets of gains number 0");
    assert_refused(multiply(9, [0, 1, 1], 1, None), "it must have from 1 to");
    for guard in [0.0, -1.0, 1e-60, f64::NAN] {
        assert_refused(multiply(9, [4, 1, 1], 1, Some(guard)), "the guard must be positive");
    }
    assert_refused(
        kernels.filter_spectra(&stream, &mut b, [4, 1, 1], &gains[..1], None),
        "gains number 1, but 3",
    );
}

#[test]
fn spectra_that_start_within_a_bin_are_refused() {
    fn check<T: Real>() {
        let (stream, kernels) = open();
        let (mut parts, mut good) = (stream.zeros::<T>(3).unwrap(), stream.zeros::<Complex<T>>(1).unwrap());
        let mut bad = parts.slice_mut(1..).unwrap().cast::<Complex<T>>().unwrap();
        let (gains, words) = (random_gains(1, 0), "must start at a multiple of");
        assert_refused(kernels.cross_power(&stream, &bad, &mut good, [1; 3], &gains, None), words);
        assert_refused(kernels.cross_power(&stream, &good, &mut bad, [1; 3], &gains, None), words);
        assert_refused(kernels.filter_spectra(&stream, &mut bad, [1; 3], &gains, None), words);
        assert_refused(kernels.ring_sums(&stream, &bad, &good, [1; 3], &[[0.0; 3]]), words);
        assert_refused(kernels.ring_sums(&stream, &good, &bad, [1; 3], &[[0.0; 3]]), words);
    }
    check::<f32>();
    check::<f64>();
}
