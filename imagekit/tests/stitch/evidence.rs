//! What the overlaps leave open stays as the layout has it, and is said.

use imagekit::Engine;
use imagekit::Mask;
use imagekit::ndarray::{Array2, s};
use imagekit::stitch::{Basis, PlaceOptions, Position, Scan, place};

use crate::scene::{Microscope, grid, normal};
use crate::{assert_placed, assert_within, stitch, stitch_on};

#[test]
fn tiles_that_only_touch_stay_on_the_grid() {
    let shots = Microscope::default().scan(&grid([3, 2], [200.0, 160.0], 0.0, 1));
    assert_within(&stitch(&shots), &shots, 0.0);
}

#[test]
fn a_row_has_no_loops_and_so_no_residual() {
    let [row, square] = [[3, 1], [2, 2]]
        .map(|size| assert_placed(&Microscope::default().scan(&grid(size, [150.0, 120.0], 3.0, 1)), 0.05));
    assert_eq!(row.rms_residual(), None);
    assert!(square.rms_residual().is_some_and(|rms| rms < 0.05));
}

#[test]
fn fibres_fix_one_direction_and_the_stage_keeps_the_other() {
    let microscope =
        Microscope { contrast: &|_, _| 0.0, texture: &|x, _| fibres(x), ..Microscope::default() };
    let shots = microscope.scan(&grid([3, 2], [150.0, 120.0], 3.0, 1));
    let placement = stitch(&shots);
    let gaps = placement
        .positions()
        .iter()
        .zip(&shots)
        .map(|(found, shot)| [found.x - shot.truth.x, found.y - shot.nominal.y]);
    let gaps: Vec<_> = gaps.collect();
    assert!(
        gaps.iter().all(|[x, y]| (x - gaps[0][0]).abs() < 0.3 && (y - gaps[0][1]).abs() < 1.0),
        "{gaps:.2?}"
    );
    assert!(placement.bases()[1..].iter().all(|&basis| basis != Basis::Links), "{:?}", placement.bases());
}

#[test]
fn stacks_that_say_nothing_of_z_keep_it_and_say_so() {
    let mut shots = Microscope::default().scan(&grid([2, 2], [150.0, 120.0], 3.0, 1));
    for (seed, shot) in (0..).zip(&mut shots) {
        let pixels = shot.pixels.broadcast((3, 160, 200)).unwrap().to_owned();
        shot.pixels = test_support::scene::noise(seed, pixels.raw_dim(), 2.0) + pixels;
    }
    let placement = stitch(&shots);
    assert_within(&placement, &shots, 0.1);
    assert!(
        placement.warnings().iter().any(|warning| warning.to_string().contains("nothing of z")),
        "{placement:?}"
    );
}

#[test]
fn padding_and_a_scale_bar_mislead_no_link() {
    let mut shots = Microscope::default().scan(&grid([3, 2], [140.0, 110.0], 4.0, 2));
    for (n, shot) in shots.iter_mut().enumerate() {
        shot.pixels.slice_mut(s![.., .., ..3 + n]).fill(0.0);
        shot.pixels.slice_mut(s![.., 140..145, 150..190]).fill(4000.0);
    }
    assert_placed(&shots, 0.1);
}

#[test]
fn a_mask_does_not_round_wide_samples() {
    let shots = Microscope::default().scan(&grid([2, 2], [150.0, 120.0], 3.0, 1));
    let tiles: Vec<_> = shots.iter().map(|shot| shot.pixels.mapv(|pixel| f64::from(pixel) + 1e12)).collect();
    let scan = Scan::from_arrays(tiles.iter().zip(shots.iter().map(|shot| shot.nominal))).unwrap();
    let options =
        PlaceOptions::new().mask(Mask::new(&Array2::from_shape_fn((160, 200), |(y, x)| x > 9 || y > 9)));
    assert_within(&place(&Engine::cpu(), &scan, options, |_| {}).unwrap(), &shots, 0.05);
}

#[test]
fn unrelated_tiles_fail_and_stay_where_they_are() {
    let shoot = |n: u8| {
        let at = Position::xy(150.0 * f64::from(n), 0.0);
        Microscope { seed: 1000 * u64::from(n), ..Microscope::default() }.shoot((at, at))
    };
    let shots = [0, 1, 2].map(shoot);
    let placement = stitch_on(&Engine::cpu(), &shots, PlaceOptions::new());
    assert!(placement.has_failed());
    assert_within(&placement, &shots, 1e-9);
}

/// A sum of waves along one direction.
fn fibres(across: f64) -> f64 {
    (1..40).map(|n| 8.0 * (across * 0.031 * f64::from(n).powf(0.9) + f64::from(n * n)).sin()).sum()
}

#[test]
fn a_ripple_does_not_fix_a_place_along_fibres() {
    let texture = |x: f64, y: f64| fibres(0.45 * x - 0.89 * y);
    let microscope = Microscope { contrast: &|_, _| 0.0, texture: &texture, ..Microscope::default() };
    let mut shots = microscope.scan(&grid([4, 1], [140.0, 0.0], 4.0, 3));
    for (n, shot) in shots.iter_mut().enumerate() {
        let wave = |y: usize, x: usize| 15.0 * (1.1 * x as f32 + 0.8 * y as f32 + 2.4 * n as f32).sin();
        shot.pixels.indexed_iter_mut().for_each(|((_, y, x), pixel)| *pixel += wave(y, x));
    }
    let placement = stitch(&shots);
    assert!(placement.bases()[1..].iter().all(|&basis| basis != Basis::Links), "{:?}", placement.links());
}

/// Lines that run along a row of tiles lie in the same place in each, as the camera's own streaks and dust do.
#[test]
fn a_blurred_ruled_card_is_placed_under_a_dirty_camera() {
    let mut random = fastrand::Rng::with_seed(5);
    let marks: Vec<_> = (0..40).map(|_| [1100.0 * random.f64(), 240.0 * random.f64()]).collect();
    let card = |x: f64, y: f64| {
        let line = |at: f64| 60.0 * (-0.5 * ((at.rem_euclid(110.0) - 55.0) / 7.0).powi(2)).exp();
        let mark = |[u, v]: &[f64; 2]| 90.0 * (-0.5 * ((x - u).hypot(y - v) / 10.0).powi(2)).exp();
        400.0 - line(x) - line(y) - marks.iter().map(mark).sum::<f64>()
    };
    let microscope =
        Microscope { size: [240, 240, 1], contrast: &|_, _| 0.0, texture: &card, noise: 6.0, seed: 0 };
    let mut shots = microscope.scan(&grid([8, 1], [120.0, 0.0], 10.0, 4));
    let streaks: Vec<_> = (0..240).map(|_| 12.0 * normal(&mut random)).collect();
    let dust = Array2::from_shape_fn((240, 240), |(_, x)| streaks[x] + 8.0 * normal(&mut random));
    shots.iter_mut().for_each(|shot| shot.pixels += &dust);
    assert_within(&stitch(&shots), &shots, 2.0);
}
