//! What microscopes do to images, and the robust method copes with.

use imagekit::Shift;
use imagekit::ndarray::{Array2, Ix2, s};
use imagekit::register::Options;
use test_support::scene::{noise, pair, shading, waves};

use crate::{assert_near, register};

const SHAPE: [usize; 2] = [96, 112];
const SHIFT: Shift = Shift::xy(7.4, -3.2);

#[track_caller]
fn check(shift: Shift, tolerance: f64, spoil: impl Fn(u64, Array2<f32>) -> Array2<f32>) {
    let [reference, moving] = pair(SHAPE, shift);
    assert_near(
        &register(Options::new(), spoil(1, reference).view(), spoil(2, moving).view()),
        shift,
        tolerance,
    );
}

#[test]
fn narrow_overlaps_on_every_side() {
    for shift in [(98.3, 2.0), (-97.6, -1.5), (3.2, 83.0), (0.0, -84.4), (-75.0, 66.0)] {
        check(Shift::xy(shift.0, shift.1), 0.1, |_, image| image);
    }
}

#[test]
fn noise_stronger_than_the_signal() {
    check(SHIFT, 0.4, |seed, image| &image + noise(seed, image.raw_dim(), 50.0));
}

#[test]
fn content_that_is_very_smooth_and_clean() {
    let shift = Shift::xy(-25.5, -33.7);
    for seed in 0..6 {
        let [reference, moving] = [(1, Shift::ZERO), (2, shift)]
            .map(|(side, by)| waves(seed, 12.0, [96; 2], by) * 2000.0 + noise(side, Ix2(96, 96), 80.0));
        assert_near(&register(Options::new(), reference.view(), moving.view()), shift, 0.3);
    }
}

#[test]
fn vignetting() {
    check(Shift::xy(25.0, 0.0), 0.1, |_, image| (image + 1000.0) * shading(SHAPE));
}

#[test]
fn the_same_sensor_pattern_on_both() {
    check(SHIFT, 0.1, |_, image| &image + noise(9, image.raw_dim(), 5.0));
}

#[test]
fn the_same_stripes_on_both() {
    check(SHIFT, 0.2, |_, image| image + noise(9, Ix2(1, SHAPE[1]), 10.0));
}

#[test]
fn hot_pixels() {
    check(SHIFT, 0.05, |_, mut image| {
        image.slice_mut(s![..;19, ..;37]).fill(60000.0);
        image
    });
}

#[test]
fn pixels_that_are_not_finite() {
    check(SHIFT, 0.05, |seed, mut image| {
        image[[40, 50 + seed as usize]] = f32::NAN;
        image[[seed as usize, 0]] = f32::INFINITY;
        image[[95, 111]] = f32::NEG_INFINITY;
        image
    });
}

#[test]
fn huge_and_tiny_values_and_a_large_offset() {
    check(SHIFT, 0.01, |_, image| image * 1e35);
    check(SHIFT, 0.01, |_, image| image * 1e-30);
    check(SHIFT, 0.01, |_, image| image + 1e6);
}

#[test]
fn identical_images() {
    check(Shift::ZERO, 1e-4, |_, image| image);
}
