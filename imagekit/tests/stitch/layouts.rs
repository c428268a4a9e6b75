//! Arrangements of tiles, and stages that err.

use fastrand::Rng;
use imagekit::stitch::{Basis, PlaceOptions, Position, Verdict};

use crate::scene::{Microscope, grid};
use crate::{assert_placed, assert_within, stitch, stitch_on};

#[test]
fn a_grid_is_placed_to_a_twentieth_of_a_pixel_by_its_sides_alone() {
    let shots = Microscope::default().scan(&grid([4, 3], [170.0, 130.0], 4.0, 1));
    let placement = assert_placed(&shots, 0.05);
    assert_eq!(placement.positions()[0], shots[0].nominal);
    assert_eq!(placement.links().len(), 3 * 3 + 4 * 2);
    for link in placement.links() {
        let ([a, b], offset) = (link.tiles().map(|tile| shots[tile].truth), link.offset().unwrap());
        assert!((b.x - a.x - offset.x).hypot(b.y - a.y - offset.y) < 0.08, "{link:?}");
        assert_eq!(link.verdict(), Verdict::Trusted);
        assert!(link.correlation().unwrap() > 0.7 && link.residual().unwrap() < 0.08, "{link:?}");
    }
}

#[test]
fn one_tile_stays_where_it_is() {
    let at = Position::xy(3.5, -7.0);
    assert_eq!(assert_placed(&Microscope::default().scan(&[(at, at)]), 0.0).positions(), [at]);
}

#[test]
fn single_rows_and_columns() {
    for shape in [[5, 1], [1, 5]] {
        assert_placed(&Microscope::default().scan(&grid(shape, [175.0, 138.0], 4.0, 2)), 0.1);
    }
}

#[test]
fn missing_tiles_leave_one_that_touches_at_a_corner_only() {
    let mut stops = grid([4, 3], [150.0, 115.0], 3.0, 3);
    for missing in [10, 7, 5] {
        stops.remove(missing);
    }
    assert_placed(&Microscope::default().scan(&stops), 0.1);
}

#[test]
fn the_order_of_the_tiles_does_not_matter() {
    let mut stops = grid([3, 3], [170.0, 130.0], 4.0, 4);
    Rng::with_seed(1).shuffle(&mut stops);
    assert_placed(&Microscope::default().scan(&stops), 0.06);
}

#[test]
fn irregular_steps_whether_the_layout_knows_of_them_or_not() {
    let (columns, rows) = ([0.0, 181.3, 321.8, 488.1], [0.0, 109.6, 251.2]);
    let regular = grid([4, 3], [165.0, 128.0], 0.0, 0);
    let truth = |at: usize| {
        Position::xy(columns[at % 4] + 3.7 * (at / 4) as f64, rows[at / 4] - 1.4 * (at % 4) as f64)
    };
    let unknown: Vec<_> = regular.iter().enumerate().map(|(at, stop)| (stop.0, truth(at))).collect();
    let known: Vec<_> = (0..12).map(|at| (Position::xy(columns[at % 4], rows[at / 4]), truth(at))).collect();
    for stops in [unknown, known] {
        assert_placed(&Microscope::default().scan(&stops), 0.08);
    }
}

#[test]
fn bricks_and_tiles_of_unequal_size() {
    let tiles = [
        ([260, 160], [0.0, 0.0]),
        ([120, 150], [235.0, 5.0]),
        ([150, 111], [-20.0, 135.0]),
        ([231, 190], [105.0, 130.0]),
        ([64, 64], [60.0, 30.0]),
    ];
    let shoot = |(at, ([width, height], [x, y])): (usize, ([usize; 2], [f64; 2]))| {
        let truth = Position::xy(x + 1.3 * at as f64, y - 0.9 * at as f64);
        Microscope { size: [width, height, 1], ..Microscope::default() }.shoot((Position::xy(x, y), truth))
    };
    assert_placed(&tiles.into_iter().enumerate().map(shoot).collect::<Vec<_>>(), 0.08);
}

#[test]
fn a_stage_that_errs_by_a_quarter_of_a_tile_along_either_axis() {
    for (dx, dy) in [(-50.0, 0.0), (0.0, 40.0), (50.0, -40.0)] {
        let mut stops = grid([3, 3], [178.0, 140.0], 2.0, 5);
        stops[4].1 = Position::xy(stops[4].1.x + dx, stops[4].1.y + dy);
        assert_placed(&Microscope::default().scan(&stops), 0.12);
    }
}

#[test]
fn a_stage_whose_every_step_errs_by_up_to_a_quarter_of_a_tile() {
    for seed in 0..3 {
        assert_placed(&Microscope::default().scan(&grid([3, 3], [136.0, 104.0], 22.0, seed)), 0.1);
    }
}

#[test]
fn an_overlap_that_is_a_quarter_of_a_tile_more_than_stated() {
    let (stated, real) = (grid([3, 2], [180.0, 144.0], 0.0, 0), grid([3, 2], [130.0, 104.0], 3.0, 6));
    let stops: Vec<_> = stated.iter().zip(real).map(|(stated, real)| (stated.0, real.1)).collect();
    assert_placed(&Microscope::default().scan(&stops), 0.05);
}

#[test]
fn the_maximum_shift_keeps_out_what_lies_beyond() {
    let mut stops = grid([3, 1], [160.0, 0.0], 2.0, 7);
    stops[2].1.y += 30.0;
    let shots = Microscope::default().scan(&stops);
    let placement = stitch_on(&imagekit::Engine::cpu(), &shots, PlaceOptions::new().max_shift(10.0));
    assert_eq!(placement.bases(), [Basis::Links, Basis::Links, Basis::Stage]);
    assert_placed(&shots, 0.1);
}

#[test]
fn islands_keep_the_distance_that_the_layout_gives_them() {
    let mut stops = grid([2, 2], [170.0, 130.0], 1.0, 8);
    let far = |at: Position| Position::xy(at.x + 1000.0, at.y);
    stops.extend(
        grid([2, 1], [170.0, 130.0], 1.0, 9).into_iter().map(|(nominal, truth)| (far(nominal), far(truth))),
    );
    let shots = Microscope::default().scan(&stops);
    let placement = stitch(&shots);
    assert_eq!(placement.bases()[3..], [Basis::Links, Basis::Group, Basis::Group]);
    assert!(placement.warnings()[0].ends_with("tile 4, tile 5"), "{:?}", placement.warnings());
    assert_within(&placement, &shots, 8.0);
}

#[test]
fn stacks_side_by_side_and_on_top_of_one_another() {
    let mut stops = grid([2, 2], [48.0, 44.0], 2.0, 10);
    stops.push((Position::new(0.0, 0.0, 12.0), Position::xy(1.4, -0.8)));
    for ((_, truth), z) in stops.iter_mut().zip([0.0, 1.6, -2.3, 0.4, 11.3]) {
        truth.z = z;
    }
    assert_placed(&Microscope { size: [64, 60, 20], ..Microscope::default() }.scan(&stops), 0.1);
}

#[test]
fn long_shallow_stacks_of_which_only_the_ends_are_held() {
    let stops = [
        (Position::xy(0.0, 0.0), Position::xy(0.0, 0.0)),
        (Position::xy(182.0, 0.0), Position::new(179.3, 2.4, 0.0)),
    ];
    assert_placed(&Microscope { size: [200, 64, 6], ..Microscope::default() }.scan(&stops), 0.15);
}
