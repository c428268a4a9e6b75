//! What the overlaps leave open stays as the layout has it, and is said.

use imagekit::Engine;
use imagekit::Mask;
use imagekit::ndarray::{Array2, s};
use imagekit::stitch::{Basis, PlaceOptions, Position, Scan, place};

use crate::scene::{Microscope, grid};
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
    let fibres = |x: f64, _| {
        (1..40).map(|n| 8.0 * (x * 0.031 * f64::from(n).powf(0.9) + f64::from(n * n)).sin()).sum()
    };
    let microscope = Microscope { contrast: &|_, _| 0.0, texture: &fibres, ..Microscope::default() };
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
