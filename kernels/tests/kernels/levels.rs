use kernels::{Level, Size};
use proptest::prelude::*;

use crate::batch::{Batch, Sample, noise, sizes, volume};
use crate::compare::{assert_close, assert_within};
use crate::rig::{few_cases, open};

fn compare<P: Sample>(batch: &Batch<P>) -> Vec<Level> {
    let (stream, kernels) = open();
    let found = stream.to_vec(&kernels.levels(&stream, &batch.images(false)).unwrap()).unwrap();
    assert_eq!(found.len(), batch.levels.len());
    for (found, expected) in found.iter().zip(&batch.levels) {
        assert_close(&[found.mean], &[expected.mean], 1e-11);
        assert_close(
            &[found.scale],
            &[expected.scale],
            1e-4_f64.min(1e-11 * (1.0 + (expected.mean * expected.scale).powi(2))),
        );
        assert_close(&[found.roughness], &[expected.roughness], 1e-11);
    }
    found
}

fn check<P: Sample>(size: Size, count: usize, seed: u64) {
    compare(&Batch::<P>::random(&open().0, size, count, seed));
}

proptest! {
    #![proptest_config(few_cases())]

    #[test]
    fn levels_are_those_of_the_finite_pixels(size in sizes(), count in 1..11_usize, seed: u64) {
        for_pixels!(check(size, count, seed));
    }
}

#[test]
fn images_of_several_blocks_repeat_exactly() {
    fn check<P: Sample>() {
        let batch = Batch::<P>::random(&open().0, [331, 101, 1], 2, 0);
        assert_eq!(compare(&batch), compare(&batch));
    }
    for_pixels!(check());
}

#[test]
fn the_brightest_integers_do_not_overflow() {
    let len = 33 * 32768 + 5;
    compare(&Batch::<u16>::new(
        &open().0,
        [len, 1, 1],
        0,
        (0..len).map(|at| if at % 1000 == 0 { 0.0 } else { 65535.0 }),
    ));
}

/// Against sums about the mean, and with no allowance for the offset.
fn check_floats(size: Size, lead: usize, values: impl Iterator<Item = f64>) {
    let (stream, kernels) = open();
    let batch = Batch::<f32>::new(&stream, size, lead, values.take(volume(size)));
    let found = stream.to_vec(&kernels.levels(&stream, &batch.images(false)).unwrap()).unwrap()[0];
    let Level { mean, scale, roughness } = batch.levels[0];
    assert_within(&[found.mean], &[mean], 1e-13 * mean.abs() + 1e-11 / scale);
    assert_close(&[found.scale], &[scale.min(f32::MAX.into())], 1e-10);
    assert_close(&[found.roughness], &[roughness], 1e-10);
}

#[test]
fn floats_keep_their_precision_at_any_offset_and_magnitude() {
    let (most, least) = (f64::from(f32::MAX), f64::from(f32::MIN_POSITIVE));
    for (offset, contrast) in [
        (1e6, 1.0),
        (-1e7, 3.0),
        (1023.99, 0.02),
        (-0.5, 1.0),
        (most, -most * 1e-6),
        (-most, 2.0 * most),
        (0.0, least),
        (least, least * 1e-5),
        (1e-30, 1e-35),
    ] {
        for (size, lead) in [([128, 80, 1], 0), ([99, 91, 1], 1)] {
            check_floats(size, lead, noise(1).map(|value| offset + contrast * value));
        }
    }
}

#[test]
fn floats_of_mixed_magnitudes_and_with_invalid_parts() {
    let size = [256, 100, 1];
    let numbered = || noise(2).enumerate();
    check_floats(size, 0, numbered().map(|(at, value)| value * 2_f64.powi(at as i32 / 128 - 100)));
    check_floats(size, 0, numbered().map(|(at, value)| if at == 9000 { 1e30 } else { value }));
    check_floats(size, 0, numbered().map(|(at, value)| if at < 17_001 { f64::NAN } else { 1e6 + value }));
    check_floats(size, 0, numbered().map(|(at, _)| if at == 25_599 { 1e6 + 0.0625 } else { 1e6 }));
}

#[test]
fn an_image_of_more_blocks_than_a_block_has_threads() {
    let len = 260 * 4096 + 3;
    compare(&Batch::<f64>::new(&open().0, [len, 1, 1], 0, noise(3).take(len)));
}

#[test]
fn blank_images_have_levels_of_zero() {
    let values = [[0.1; 3], [f64::NAN; 3], [f64::INFINITY, 7.0, 7.0]];
    let batch = Batch::<f32>::new(&open().0, [3, 1, 1], 0, values.concat());
    assert_eq!(compare(&batch), [Level::default(); 3]);
}
