//! Sums, products and extremes of vectors.

use std::fmt::Debug;

use kernels::Pixel;
use proptest::prelude::*;

use crate::batch::noise;
use crate::compare::{assert_close, assert_within};
use crate::rig::{few_cases, open};

/// Checks the sum and the extremes of `values[offset..]`. Their sums are exact, and most extremes occur many times.
fn check<P: Pixel + From<u8> + PartialEq + Debug>(values: &[u8], offset: usize) {
    let (stream, kernels) = open();
    let device = stream.to_device(&values.iter().map(|&value| P::from(value)).collect::<Vec<_>>()).unwrap();
    let (vectors, x, values) = (kernels.vectors(&stream), device.slice(offset..).unwrap(), &values[offset..]);
    let first = |wanted: &u8| (values.iter().position(|value| value == wanted).unwrap(), P::from(*wanted));
    let (min, max) = (values.iter().min().map(first), values.iter().max().map(first));
    assert_eq!(vectors.sum(x).unwrap(), values.iter().map(|&value| u64::from(value)).sum::<u64>() as f64);
    assert_eq!((vectors.arg_min(x).unwrap(), vectors.arg_max(x).unwrap()), (min, max));
    assert_eq!(vectors.min(x).unwrap(), min.map(|(_, value)| value));
    assert_eq!(vectors.max(x).unwrap(), max.map(|(_, value)| value));
}

proptest! {
    #![proptest_config(few_cases())]

    #[test]
    fn any_length_at_any_offset(
        values in prop_oneof![17..60_usize, 17..40_000_usize].prop_flat_map(|len| prop::collection::vec(any::<u8>(), len)),
        offset in 0..=17_usize,
    ) {
        for_pixels!(check(&values, offset));
    }
}

#[test]
fn no_element_and_one() {
    for offset in 0..=3 {
        for_pixels!(check(&[7, 0, 9], offset));
    }
}

#[test]
fn an_extreme_is_found_at_either_end_and_in_any_block() {
    for at in [1, 2, 16, 4099, 20_000, 33_330, 33_332] {
        let mut values = vec![5; 33_334];
        (values[at], values[at + 1]) = (9, 1);
        for_pixels!(check(&values, 1));
    }
}

#[test]
fn more_than_all_blocks_take_at_once() {
    let (stream, kernels) = open();
    let (vectors, len) = (kernels.vectors(&stream), (1 << 21) + 4099);
    let mut x = stream.full(len, 0.25_f64).unwrap();
    stream.fill(x.slice_mut(len - 3..).unwrap(), 1.25).unwrap();
    assert_eq!(vectors.sum(&x).unwrap(), len as f64 / 4.0 + 3.0);
    assert_eq!(vectors.arg_max(&x).unwrap(), Some((len - 3, 1.25)));
}

#[test]
fn a_sum_of_f32_keeps_what_f32_would_lose() {
    let (stream, kernels) = open();
    let mut values = vec![1.0_f32; 5000];
    values[0] = 1e12;
    let sum = kernels.vectors(&stream).sum(&stream.to_device(&values).unwrap()).unwrap();
    assert_eq!(sum, f64::from(1e12_f32) + 4999.0);
}

#[test]
fn a_sum_of_f32_has_the_digits_and_the_range_of_f64() {
    let (stream, kernels) = open();
    let sum = |values: &[f32]| kernels.vectors(&stream).sum(&stream.to_device(values).unwrap()).unwrap();
    // Whole numbers of many magnitudes, whose sum an `i128` holds.
    let whole: Vec<_> = noise(0).take(30_000).map(|value| (70.0 * value).exp2().round() as f32).collect();
    assert_close(&[sum(&whole)], &[whole.iter().map(|&value| value as i128).sum::<i128>() as f64], 1e-15);
    assert_eq!(sum(&[1e30, 1.0, 1e-10, -1e30]), 1.0 + f64::from(1e-10_f32));
    for value in [f32::MAX, f32::MIN, f32::from_bits(3), f32::INFINITY, f32::NEG_INFINITY] {
        assert_eq!(sum(&[value; 5000]), 5000.0 * f64::from(value));
    }
    assert!(sum(&[f32::INFINITY, 1.0, f32::NEG_INFINITY, 1.0]).is_nan());
}

#[test]
fn extremes_pass_over_nans_and_keep_infinities() {
    let (stream, kernels) = open();
    let vectors = kernels.vectors(&stream);
    let mut values = vec![f32::NAN; 10_000];
    assert_eq!(vectors.arg_max(&stream.to_device(&values).unwrap()).unwrap(), None);
    values[6000] = f32::NEG_INFINITY;
    let x = stream.to_device(&values).unwrap();
    assert_eq!(vectors.arg_max(&x).unwrap(), Some((6000, f32::NEG_INFINITY)));
    assert!(vectors.sum(&x).unwrap().is_nan());
    values[9001] = -2.0;
    let x = stream.to_device(&values).unwrap();
    assert_eq!(vectors.arg_max(&x).unwrap(), Some((9001, -2.0)));
    assert_eq!(vectors.arg_min(&x).unwrap(), Some((6000, f32::NEG_INFINITY)));
}

fn check_product<P: Pixel + From<u8>>(values: &[u8], expected: f64) {
    let (stream, kernels) = open();
    let device = stream.to_device(&values.iter().map(|&value| P::from(value)).collect::<Vec<_>>()).unwrap();
    assert_eq!(kernels.vectors(&stream).product(device.slice(1..).unwrap()).unwrap(), expected);
}

#[test]
fn a_product_takes_each_factor_once_from_either_end_and_any_block() {
    let mut values = vec![1; 33_334];
    for (at, prime) in [(0, 19), (1, 2), (16, 3), (700, 5), (4099, 7), (20_000, 11), (33_333, 251)] {
        values[at] = prime;
    }
    for_pixels!(check_product(&values, 2.0 * 3.0 * 5.0 * 7.0 * 11.0 * 251.0));
    for_pixels!(check_product(&[19], 1.0));
}

#[test]
fn a_product_of_f32_keeps_its_sign_and_outgrows_f32() {
    let (stream, kernels) = open();
    let x = stream.full(201, -2.0_f32).unwrap();
    assert_eq!(kernels.vectors(&stream).product(&x).unwrap(), -(2.0_f64.powi(201)));
}

#[test]
fn products_are_those_in_f64() {
    fn check<P: Pixel>(values: &[P]) {
        let (stream, kernels) = open();
        let found = kernels.vectors(&stream).product(&stream.to_device(values).unwrap()).unwrap();
        let expected: f64 = values.iter().map(|&value| value.into()).product();
        assert_within(&[found], &[expected], if expected.is_finite() { 1e-13 * expected.abs() } else { 0.0 });
    }
    check(&noise(0).take(9000).map(|value| (value - 0.5).exp() as f32).collect::<Vec<_>>());
    check(&[f32::MAX, f32::from_bits(5), -f32::MAX, f32::MIN_POSITIVE, f32::MAX]);
    for odd in [0.0, f32::INFINITY, f32::NAN] {
        check(&[3.0, odd, -0.5, 7.0]);
        check(&[0.0, odd, -0.5, 7.0]);
    }
    check(&[255_u8; 100]);
    check(&[255_u8; 200]);
    check(&[65535_u16; 60]);
    check(&[9_u16, 0, 9, 9, 9, 9, 9, 9, 9]);
}
