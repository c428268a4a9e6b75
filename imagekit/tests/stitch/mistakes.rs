//! Layouts that are wrong, and arguments that are refused.

use imagekit::Engine;
use imagekit::ndarray::Array2;
use imagekit::stitch::{PlaceOptions, Position, Scan, place};

use crate::scene::{Microscope, grid};
use crate::stitch;

/// The warnings for a 3×4 grid, if the layout puts the tile of each column and row at the `stated` ones.
fn warnings(step: [f64; 2], stated: impl Fn(f64, f64) -> (f64, f64)) -> String {
    let mut stops = grid([3, 4], step, 2.0, 1);
    for (at, (nominal, _)) in stops.iter_mut().enumerate() {
        let (column, row) = stated((at % 3) as f64, (at / 3) as f64);
        *nominal = Position::xy(170.0 * column, 136.0 * row);
    }
    stitch(&Microscope::default().scan(&stops)).warnings().join("\n")
}

#[track_caller]
fn assert_says(warnings: &str, advice: &str) {
    assert!(warnings.contains("neighbours failed") && warnings.contains(advice), "{warnings}");
}

#[test]
fn a_flipped_axis_is_named() {
    assert_says(&warnings([170.0, 136.0], |column, row| (-column, row)), "flip x");
    assert_says(&warnings([170.0, 136.0], |column, row| (column, -row)), "flip y");
}

#[test]
fn swapped_rows_and_columns_are_named() {
    assert_says(&warnings([170.0, 136.0], |column, row| (row, column)), "by rows or by columns");
}

#[test]
fn a_snake_for_a_comb_is_named() {
    let snake = |column: f64, row: f64| (if row % 2.0 == 1.0 { 2.0 - column } else { column }, row);
    assert_says(&warnings([170.0, 136.0], snake), "snake or comb");
}

#[test]
fn a_far_wider_overlap_is_measured() {
    assert_says(&warnings([30.0, 136.0], |column, row| (column, row)), "the overlap along x seems to be 8");
}

#[test]
fn a_maximum_shift_that_is_too_low_is_named() {
    let shots = Microscope::default().scan(&grid([3, 3], [170.0, 136.0], 6.0, 1));
    let placement = crate::stitch_on(&Engine::cpu(), &shots, PlaceOptions::new().max_shift(0.5));
    assert_says(&placement.warnings().join("\n"), "beyond the maximum shift");
}

#[test]
fn positions_in_the_wrong_unit_are_suspected() {
    assert!(
        warnings([170.0, 136.0], |column, row| (column / 1e3, row / 1e3)).contains("positions are in pixels")
    );
    assert!(
        warnings([170.0, 136.0], |column, row| (3.0 * column, 3.0 * row)).starts_with("no two tiles touch")
    );
}

#[test]
fn what_is_out_of_range_is_refused() {
    let tile = Array2::<u8>::zeros((8, 8));
    let scan = Scan::from_arrays([(&tile, Position::default())]).unwrap();
    let refusal =
        |options: PlaceOptions| place(&Engine::cpu(), &scan, options, |_| {}).unwrap_err().to_string();
    assert_eq!(refusal(PlaceOptions::new().channel(1)), "there is no channel 1; choose from 0 to 0");
    assert_eq!(refusal(PlaceOptions::new().time(3)), "there is no time point 3; choose from 0 to 0");
    assert!(refusal(PlaceOptions::new().max_shift(f64::NAN)).contains("maximum shift"));
    assert!(
        Scan::from_arrays([(&tile, Position::xy(f64::NAN, 0.0))])
            .unwrap_err()
            .to_string()
            .contains("position")
    );
    assert!(Scan::from_arrays([(&Array2::<u8>::zeros((0, 8)), Position::default())]).is_err());
}

#[test]
fn tiny_tiles_and_heaps_of_them_get_finite_positions() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..40 {
        let (count, most) = (random.usize(2..20), random.usize(1..20));
        let tiles: Vec<_> = (0..count)
            .map(|_| {
                Array2::from_shape_simple_fn((random.usize(1..=most), random.usize(1..=most)), || {
                    random.u8(..)
                })
            })
            .collect();
        let reach = random.usize(..3) as f64 * most as f64;
        let scan = Scan::from_arrays(
            tiles.iter().map(|tile| (tile, Position::xy(reach * random.f64(), reach * random.f64()))),
        )
        .unwrap();
        let placement = place(&Engine::cpu(), &scan, PlaceOptions::new(), |_| {}).unwrap();
        assert_eq!(placement.positions().iter().filter(|at| (at.x + at.y + at.z).abs() < 1e3).count(), count);
    }
}
