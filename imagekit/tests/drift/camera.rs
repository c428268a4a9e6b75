//! What stays with the camera does not hold a movie still.

use imagekit::drift::{Against, Options};
use imagekit::ndarray::{Array2, Array3, Ix2, Ix3, s};
use imagekit::register::{Method, Registrar};
use imagekit::{Engine, Mask, Shift};
use test_support::scene::{noise, waves};

use crate::{REFERENCES, assert_follows, movie, path, track};

const SHAPE: [usize; 2] = [96, 96];

fn noisy(path: &[Shift]) -> Array3<f32> {
    movie(1, SHAPE, path) + noise(2, Ix3(path.len(), SHAPE[0], SHAPE[1]), 2.0) + 500.0
}

/// Twenty dark specks.
fn dust() -> Array2<f32> {
    let mut random = fastrand::Rng::with_seed(3);
    let specks: Vec<_> = (0..20).map(|_| [(); 2].map(|()| 96.0 * random.f32())).collect();
    Array2::from_shape_fn(SHAPE, |(y, x)| {
        specks.iter().map(|[u, v]| -200.0 * (-0.3 * (x as f32 - u).hypot(y as f32 - v).powi(2)).exp()).sum()
    })
}

#[test]
fn dust_and_a_sensor_pattern_are_taken_out() {
    let path = path(20, Shift::xy(0.35, -0.2), 0.0);
    for pattern in [dust(), noise(4, Ix2(96, 96), 20.0)] {
        for (against, method) in [(Against::Mean, Method::Robust), (Against::Previous, Method::Fast)] {
            assert_follows(
                &track(Options::new().against(against).method(method), &(noisy(&path) + &pattern)),
                &path,
                0.3,
                &[],
            );
        }
    }
}

#[test]
fn dust_is_found_where_the_frames_of_the_sample_share_no_specimen() {
    let (wide, count) = (Array2::from_shape_fn((96, 2100), spots), 200);
    let frames = Array3::from_shape_fn((count, 96, 96), |(t, y, x)| wide[(y, 10 * t + x)])
        + noise(2, Ix3(count, 96, 96), 2.0)
        + dust();
    assert_follows(
        &track(Options::new().against(Against::Previous), &frames),
        &path(count, Shift::xy(-10.0, 0.0), 0.0),
        6.0,
        &[],
    );
}

/// A smooth texture that never repeats.
fn spots((y, x): (usize, usize)) -> f32 {
    let node = |i: usize, j: usize| fastrand::Rng::with_seed((i as u64) << 32 | j as u64).f32();
    let near = (y / 3..y / 3 + 6).flat_map(|j| (x / 3..x / 3 + 6).map(move |i| (i, j)));
    let weight = |node: usize, at: usize| (-0.5 * (node as f32 - 2.0 - at as f32 / 3.0).powi(2) / 0.5).exp();
    near.map(|(i, j)| 150.0 * node(i, j) * weight(i, x) * weight(j, y)).sum()
}

#[test]
fn a_round_field_a_scale_bar_and_a_mask_are_left_out() {
    let path = path(12, Shift::xy(0.5, 0.3), 0.4);
    let mut frames = noisy(&path);
    frames
        .indexed_iter_mut()
        .filter(|((_, y, x), _)| (*x as f32 - 47.5).hypot(*y as f32 - 47.5) > 50.0)
        .for_each(|(_, pixel)| *pixel = 0.0);
    frames.slice_mut(s![.., 70..74, 30..65]).fill(9000.0);
    for against in REFERENCES {
        assert_follows(&track(Options::new().against(against), &frames), &path, 0.1, &[]);
    }
    // A clock, which differs from frame to frame.
    frames.slice_mut(s![.., 20..30, 30..60]).assign(&noise(5, Ix3(12, 10, 30), 3000.0));
    let mask =
        Mask::new(&Array2::from_shape_fn(SHAPE, |(y, x)| !((20..30).contains(&y) && (30..60).contains(&x))));
    assert_follows(&track(Options::new().mask(mask), &frames), &path, 0.1, &[]);
}

#[test]
fn a_smoothed_clock_is_left_out_and_saturated_spots_are_not() {
    let path = path(12, Shift::xy(0.3, -0.2), 0.0);
    let mut frames = noisy(&path);
    // Slanted strokes, of which the last one changes.
    for ((t, y, x), pixel) in frames.slice_mut(s![.., 8..20, 10..70]).indexed_iter_mut() {
        let slant = if x < 48 { 0.37 } else { 0.1 * t as f32 };
        let ink = (1.1 - ((x as f32 + slant * y as f32) % 8.0 - 4.0).abs()).clamp(0.0, 1.0);
        *pixel = *pixel * (1.0 - ink) + 20_000.0 * ink;
    }
    assert_follows(&track(Options::new(), &frames), &path, 0.1, &[]);

    let spot = |(t, y, x): (usize, usize, usize)| {
        let (x, y) = (x as f64 - path[t].x, y as f64 - path[t].y);
        [(20.0, 30.0), (70.0, 22.0), (48.0, 75.0)]
            .map(|(u, v)| 900.0 * (-0.02 * (x - u).hypot(y - v).powi(2)).exp())
            .iter()
            .sum::<f64>() as f32
    };
    let saturated = (Array3::from_shape_fn(frames.dim(), spot) + noise(2, frames.raw_dim(), 2.0))
        .mapv(|pixel| pixel.min(255.0));
    assert_follows(&track(Options::new(), &saturated), &path, 0.1, &[]);
}

#[test]
fn a_still_movie_is_trusted_at_zero_with_or_without_a_pattern() {
    let path = [Shift::ZERO; 12];
    for frames in [noisy(&path), noisy(&path) + noise(4, Ix2(96, 96), 4.0) + dust()] {
        for against in REFERENCES {
            assert_follows(&track(Options::new().against(against), &frames), &path, 0.05, &[]);
        }
    }
}

#[test]
fn dust_does_not_match_unrelated_fields() {
    let frames = Array3::from_shape_fn((10, 96, 96), |(t, y, x)| spots((y + 300 * t, x)))
        + noise(2, Ix3(10, 96, 96), 2.0)
        + dust();
    assert!(track(Options::new(), &frames).marked().count() >= 9);
}

/// Broad spots, which leave the finer scales to the camera.
fn blurry(path: &[Shift]) -> Array3<f32> {
    let mut random = fastrand::Rng::with_seed(6);
    let centres: Vec<_> = (0..60).map(|_| [(); 2].map(|()| 136.0 * random.f64() - 20.0)).collect();
    let light = |(t, y, x): (usize, usize, usize)| {
        let at = Shift::xy(x as f64, y as f64) - path[t];
        centres.iter().map(|[u, v]| 300.0 * (-0.015 * (at.x - u).hypot(at.y - v).powi(2)).exp()).sum::<f64>()
    };
    let shape = Ix3(path.len(), SHAPE[0], SHAPE[1]);
    Array3::from_shape_fn((path.len(), 96, 96), light).mapv(|pixel| pixel as f32) + noise(2, shape, 2.0)
}

#[test]
fn what_is_left_of_a_pattern_does_not_hold_the_fast_method() {
    let path = path(10, Shift::xy(-0.9, 0.5), 0.0);
    let mut frames = blurry(&path) + noise(4, Ix2(96, 96), 3.0);
    for (y, x) in [(20, 31), (47, 70), (66, 25), (75, 58)] {
        frames.slice_mut(s![.., y, x]).mapv_inplace(|pixel| pixel + 2000.0);
    }
    assert_follows(&track(Options::new().method(Method::Fast), &frames), &path, 0.3, &[]);
}

#[test]
fn a_blurry_specimen_is_not_partly_taken_for_a_pattern() {
    let path = path(16, Shift::xy(-0.4, 0.2), 0.0);
    let mut frames = blurry(&path) + 500.0;
    for ((_, y, x), pixel) in frames.indexed_iter_mut() {
        *pixel *= (-((x as f32 - 44.0).hypot(y as f32 - 48.0) / 90.0).powi(2)).exp();
    }
    assert_follows(&track(Options::new(), &frames), &path, 0.5, &[]);
}

#[test]
fn a_faint_specimen_is_followed_past_a_stop_a_wall_and_a_pipette() {
    let (path, edge) = (path(10, Shift::xy(0.6, -0.4), 0.3), |past: f32| 1.0 / (1.0 + (past / 1.5).exp()));
    let radius = |y: usize, x: usize| (x as f32 - 62.0).hypot(y as f32 - 65.0);
    let stop = Array2::from_shape_fn((128, 128), |(y, x)| edge(radius(y, x) - 62.0));
    let wall = Array2::from_shape_fn((128, 128), |(y, x)| {
        1.0 - 0.7 * (-((radius(y, x) - 58.0) / 3.0).powi(2)).exp()
    });
    let pipette = Array2::from_shape_fn((128, 128), |(y, x)| {
        1.0 - 0.6 * edge(((y as f32 - 50.0 - 0.2 * x as f32).abs() - 5.0).max(x as f32 - 64.0))
    });
    let specimen = movie(1, [128, 128], &path);
    let light = &specimen / specimen.std(0.0) * 60.0 + 3000.0;
    for shade in [stop, wall, pipette] {
        let frames = &light * &shade + noise(2, Ix3(10, 128, 128), 20.0) + 100.0;
        assert_follows(&track(Options::new(), &frames), &path, 0.3, &[]);
        let mut registrar = Registrar::new(&Engine::cpu(), Default::default()).unwrap();
        let pair = registrar.pair(frames.slice(s![0, .., ..]), frames.slice(s![9, .., ..])).unwrap();
        assert!(pair.shift().is_some_and(|shift| (shift - (path[9] - path[0])).length() < 0.3), "{pair:?}");
    }
}

#[test]
fn a_blurry_specimen_is_followed_past_features_that_are_as_soft() {
    let path = path(8, Shift::xy(0.9, -0.6), 0.3);
    let wall = Array2::from_shape_fn((160, 160), |(y, x)| {
        1.0 - 0.7 * (-(((x as f32 - 82.0).hypot(y as f32 - 79.0) - 65.0) / 5.0).powi(2)).exp()
    });
    let pipette = Array2::from_shape_fn((160, 160), |(y, x)| {
        1.0 - 0.6
            / (1.0 + (((y as f32 - 72.0 - 0.2 * x as f32).abs() - 6.0).max(x as f32 - 80.0) / 3.0).exp())
    });
    let mut light = Array3::zeros((8, 160, 160));
    for (mut frame, &shift) in light.outer_iter_mut().zip(&path) {
        frame.assign(&(waves(1, 4.0, [160; 2], shift) * 90.0 + 3000.0));
    }
    for shade in [wall, pipette] {
        let frames = &light * &shade + noise(2, Ix3(8, 160, 160), 50.0);
        assert_follows(&track(Options::new(), &frames), &path, 0.7, &[]);
    }
}

#[test]
fn bright_beads_that_stay_are_not_given_up_for_one_faint_cell() {
    let blob = |x: f32, y: f32, sigma: f32| (-0.5 * (x.hypot(y) / sigma).powi(2)).exp();
    let cell =
        |(t, y, x): (usize, usize, usize)| 25.0 * blob(x as f32 - 30.0 - t as f32, y as f32 - 50.0, 5.0);
    let frames = Array3::from_shape_fn((10, 96, 96), cell) - dust() * 10.0 + noise(2, Ix3(10, 96, 96), 2.0);
    assert_follows(&track(Options::new(), &frames), &[Shift::ZERO; 10], 0.05, &[]);
}
