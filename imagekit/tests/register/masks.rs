//! Pixels that are invalid, and what stays with the camera.

use imagekit::ndarray::{Array2, Ix1, Ix2, s};
use imagekit::register::{Doubt, Options, Registrar, Status};
use imagekit::{Batch, Engine, Mask, Shift};
use test_support::scene::{Scene, noise, pair};

use crate::{METHODS, assert_near, register};

const SHAPE: [usize; 2] = [96, 112];
const SHIFT: Shift = Shift::xy(3.4, -2.2);

/// A pair with a little noise, each pixel of which then goes through `paint`, with its x and y.
fn painted(paint: impl Fn(f32, f32, f32) -> f32) -> [Array2<f32>; 2] {
    let [reference, moving] = pair(SHAPE, SHIFT);
    [(reference, 1), (moving, 2)].map(|(image, seed)| {
        let noisy = image + noise(seed, Ix2(SHAPE[0], SHAPE[1]), 1.0);
        Array2::from_shape_fn(SHAPE, |(y, x)| paint(x as f32, y as f32, 500.0 + noisy[(y, x)]))
    })
}

#[test]
fn a_mask_hides_a_texture_that_would_hold_the_shift_at_zero() {
    let label = noise(3, Ix2(SHAPE[0], SHAPE[1]), 300.0);
    let [a, b] =
        painted(|x, y, pixel| if x < 50.0 { pixel + label[(y as usize, x as usize)] } else { pixel });
    let mask = Mask::new(&Array2::from_shape_fn(SHAPE, |(_, x)| x >= 50));
    for method in METHODS {
        assert_near(
            &register(Options::new().method(method).mask(mask.clone()), a.view(), b.view()),
            SHIFT,
            0.05,
        );
    }
}

#[test]
fn a_mask_of_another_size_is_refused() {
    let ([a, b], mask) = (pair(SHAPE, SHIFT), Mask::new(&Array2::from_elem((5, 7), true)));
    let error = Registrar::new(&Engine::cpu(), Options::new().mask(mask)).unwrap().pair(&a, &b).unwrap_err();
    assert!(error.to_string().contains("mask"), "{error}");
}

#[test]
fn a_round_field_and_a_scale_bar_mask_themselves() {
    for radius in [46.0, 69.0] {
        let [a, b] = painted(|x, y, pixel| if (x - 55.5).hypot(y - 47.5) > radius { 0.0 } else { pixel });
        assert_near(&register(Options::new(), a.view(), b.view()), SHIFT, 0.05);
    }
    let is_bar = |x, y| (60.0..100.0).contains(&x) && (80.0..85.0).contains(&y);
    let [a, b] = painted(|x, y, pixel| if is_bar(x, y) { 5000.0 } else { pixel });
    assert_near(&register(Options::new(), a.view(), b.view()), SHIFT, 0.05);
}

#[test]
fn gaps_that_are_spread_finely_leave_the_image() {
    let mut images = painted(|_, _, pixel| pixel);
    let mut random = fastrand::Rng::with_seed(5);
    images.iter_mut().flatten().filter(|_| random.f32() < 0.65).for_each(|pixel| *pixel = f32::NAN);
    assert_near(&register(Options::new(), images[0].view(), images[1].view()), SHIFT, 0.1);
}

#[test]
fn a_ripple_is_seen_through() {
    let mut images = painted(|_, _, pixel| pixel);
    for (image, phase) in images.iter_mut().zip([0.0, 2.0]) {
        image
            .indexed_iter_mut()
            .for_each(|((y, x), pixel)| *pixel += 60.0 * (0.9 * x as f32 + 0.5 * y as f32 + phase).sin());
    }
    assert_near(&register(Options::new(), images[0].view(), images[1].view()), SHIFT, 0.05);
}

#[test]
fn inverted_contrast_is_matched_and_has_a_negative_correlation() {
    let [a, b] = painted(|_, _, pixel| pixel);
    let found = register(Options::new(), a.view(), (-b).view());
    assert_near(&found, SHIFT, 0.05);
    assert!(found.correlation() < -0.8, "{found:?}");
}

#[test]
fn a_sensor_pattern_does_not_match_unrelated_fields() {
    let pattern = noise(3, Ix2(SHAPE[0], SHAPE[1]), 15.0);
    let [a, b] = [1, 2].map(|seed| Scene::flat(seed, 130.0).plane(SHAPE, Shift::ZERO) + &pattern);
    assert_eq!(register(Options::new(), a.view(), b.view()).doubt(), Some(Doubt::Camera));
}

#[test]
fn straight_fibres_fix_one_direction_and_are_doubted() {
    let profile = Scene::flat(1, 130.0).plane([1, 120], Shift::ZERO);
    let [a, b] = [(5, 1), (2, 2)]
        .map(|(first, seed)| noise(seed, Ix2(96, 112), 1.0) + profile.slice(s![.., first..first + 112]));
    let found = register(Options::new(), a.view(), b.view());
    assert_eq!(found.status(), Status::Unreliable);
    let (guess, error) = (found.best_guess().unwrap(), found.standard_error());
    assert!((guess.x - 3.0).abs() < 0.05 && error.x < 0.1 && error.y > 1.0, "{found:?}");
}

#[test]
fn a_column_of_one_pixel_may_end_in_a_constant_run() {
    let line = noise(1, Ix2(67, 1), 10.0);
    let [mut a, b] = [3, 0].map(|first| line.slice(s![first..first + 64, ..]).to_owned());
    a.slice_mut(s![50.., ..]).fill(0.0);
    let found = register(Options::new(), a.view(), b.view());
    assert!((found.best_guess().unwrap().y - 3.0).abs() < 0.5, "{found:?}");
}

/// The GPU searches many pairs at once, and takes stripes out of those that have them.
#[test]
fn a_masked_pair_is_not_swayed_by_a_striped_one_in_its_batch() {
    cuda_sim::select();
    let [references, moving] = [0, 1].map(|side| {
        let mut plain: Array2<f32> =
            &pair([48, 48], Shift::xy(3.3, -2.6))[side] + noise(side as u64, Ix2(48, 48), 60.0);
        plain.slice_mut(s![16..28, 10..24]).fill(f32::NAN);
        // A third of a batch is masked at a time.
        [plain.clone(), &plain + noise(9, Ix1(48), 200.0), plain.clone(), plain]
    });
    let mut registrar = Registrar::new(&Engine::gpu(0).unwrap(), Default::default()).unwrap();
    let alone = registrar.pair(&references[0], &moving[0]).unwrap();
    let batch =
        registrar.pairs(Batch::from_arrays(&references).unwrap(), Batch::from_arrays(&moving).unwrap());
    let [alone, batched] = [alone, batch.unwrap()[0]].map(|found| found.best_guess().unwrap());
    assert!((alone - batched).length() < 1e-3, "{alone} {batched}");
}
