//! Overlaps that are empty, repeat, or hold more of the instrument than of the sample.

use std::f64::consts::TAU;

use fastrand::Rng;
use imagekit::ndarray::{Array3, s};
use imagekit::stitch::{Basis, Position, Verdict};

use crate::scene::{Microscope, Shot, grid, normal};
use crate::{assert_placed, assert_within, errors, stitch};

/// No spot on or near the middle tile of a 3×3 grid with steps of 170 and 130.
fn hole(x: f64, y: f64) -> f64 {
    f64::from(!((140.0..400.0).contains(&x) && (100.0..320.0).contains(&y)))
}

/// Dots with a period of 14.3 by 17.7 pixels.
fn lattice(x: f64, y: f64) -> f64 {
    60.0 * (1.5 * ((TAU * x / 14.3).cos() + (TAU * y / 17.7).cos() - 2.0)).exp()
}

fn through_lens(shots: &mut [Shot], gain: impl Fn(f32, f32) -> f32, pattern: &Array3<f32>) {
    for shot in shots {
        let (_, height, width) = shot.pixels.dim();
        for ((z, y, x), pixel) in shot.pixels.indexed_iter_mut() {
            let [u, v] = [(x, width), (y, height)].map(|(at, side)| 2.0 * at as f32 / side as f32 - 1.0);
            *pixel = *pixel * gain(u, v) + pattern[[z, y, x]];
        }
    }
}

/// Grain, stripes along both axes, and hot pixels.
fn sensor(grain: f32, stripes: f32, hot: usize) -> Array3<f32> {
    let mut random = Rng::with_seed(9);
    let lines: Vec<_> = (0..360).map(|_| stripes * normal(&mut random)).collect();
    let mut pattern = Array3::from_shape_fn((1, 160, 200), |(_, y, x)| {
        grain * normal(&mut random) + lines[x] + lines[200 + y]
    });
    (0..hot).for_each(|_| pattern[[0, random.usize(..160), random.usize(..200)]] += 500.0);
    pattern
}

#[track_caller]
fn assert_only_the_middle_is_guessed(shots: &[Shot], tolerance: f64) {
    let placement = stitch(shots);
    let errors = errors(placement.positions(), shots.iter().map(|shot| shot.truth), 0);
    assert!(
        errors.iter().enumerate().all(|(tile, &error)| error < if tile == 4 { tolerance } else { 0.3 }),
        "{errors:.2?}"
    );
    let doubted: Vec<_> =
        placement.bases().iter().enumerate().filter(|(_, basis)| **basis != Basis::Links).collect();
    assert_eq!(doubted, [(4, &Basis::Stage)], "{:#?}", placement.links());
    assert_eq!(placement.warnings(), ["no trustworthy link, so placed by the stage model: tile 4"]);
}

#[test]
fn a_tile_with_empty_overlaps_is_named_and_follows_the_stage_not_the_layout() {
    // The camera is turned against the stage, and the steps are shorter than stated.
    let turned = |(nominal, at): (Position, Position)| {
        (nominal, Position::xy(0.96 * at.x + 0.04 * at.y, 0.96 * at.y - 0.04 * at.x))
    };
    let stops: Vec<_> = grid([3, 3], [170.0, 130.0], 0.5, 1).into_iter().map(turned).collect();
    assert_only_the_middle_is_guessed(
        &Microscope { contrast: &hole, ..Microscope::default() }.scan(&stops),
        1.5,
    );
}

#[test]
fn blank_and_broken_tiles_are_named() {
    for value in [0.0, f32::NAN] {
        let mut shots = Microscope::default().scan(&grid([3, 3], [170.0, 130.0], 0.5, 2));
        shots[4].pixels.fill(value);
        shots[1].pixels[[0, 50, 10]] = f32::INFINITY;
        assert_only_the_middle_is_guessed(&shots, 1.5);
    }
}

#[test]
fn a_scan_of_noise_stays_as_the_layout_has_it() {
    let shots = Microscope { contrast: &|_, _| 0.0, ..Microscope::default() }.scan(&grid(
        [4, 3],
        [170.0, 130.0],
        3.0,
        3,
    ));
    let placement = stitch(&shots);
    assert!(
        errors(placement.positions(), shots.iter().map(|shot| shot.nominal), 0)
            .iter()
            .all(|&error| error < 1e-6)
    );
    assert!(placement.bases().iter().all(|&basis| basis == Basis::Stage));
    assert!(placement.warnings()[0].contains("look empty"), "{:?}", placement.warnings());
}

#[test]
fn faint_content() {
    assert_placed(
        &Microscope { noise: 20.0, ..Microscope::default() }.scan(&grid([3, 3], [166.0, 126.0], 4.0, 4)),
        0.5,
    );
}

#[test]
fn shading_and_a_sensor_pattern_at_narrow_and_wide_overlaps() {
    for step in [[172.0, 134.0], [70.0, 55.0]] {
        // Small errors keep the stripes of neighbours nearly in line, where they pull hardest.
        let mut shots = Microscope::default().scan(&grid([3, 3], step, 1.0, 5));
        through_lens(&mut shots, |u, v| 1.0 - 0.3 * (u * u + v * v) + 0.1 * u, &sensor(6.0, 10.0, 30));
        assert_placed(&shots, 0.25);
    }
}

#[test]
fn what_the_instrument_adds_does_not_link_an_empty_tile() {
    let mut shots =
        Microscope { contrast: &hole, ..Microscope::default() }.scan(&grid([3, 3], [170.0, 130.0], 1.0, 6));
    let mut pattern = sensor(3.0, 4.0, 30);
    // Specks of dust, which look alike.
    for (y, x) in [(40, 12), (95, 186), (14, 60), (146, 120)] {
        pattern.slice_mut(s![0, y..y + 4, x..x + 4]).mapv_inplace(|value| value - 40.0);
    }
    through_lens(&mut shots, |u, v| 1.0 - 0.3 * (u * u + v * v), &pattern);
    assert_only_the_middle_is_guessed(&shots, 2.5);
}

#[test]
fn a_lattice_with_faint_dirt_is_told_by_the_dirt() {
    for seed in 0..3 {
        let microscope = Microscope {
            texture: &lattice,
            contrast: &|_, _| 0.15,
            noise: 1.0,
            seed,
            ..Microscope::default()
        };
        let shots = microscope.scan(&grid([4, 3], [152.0, 114.0], 10.0, seed));
        assert_within(&stitch(&shots), &shots, 0.2);
    }
}

#[test]
fn links_across_a_pure_lattice_are_chosen_together() {
    // The four links in the middle err by more than half a period, and alone would choose wrongly.
    let microscope = Microscope { texture: &lattice, contrast: &|_, _| 0.0, ..Microscope::default() };
    let mut stops = grid([4, 4], [152.0, 114.0], 0.5, 1);
    for (tile, dx, dy) in [(5, 4.5, 0.0), (6, -4.5, 5.0), (10, 4.0, -5.0), (9, -4.0, 4.5)] {
        stops[tile].1 = Position::xy(stops[tile].1.x + dx, stops[tile].1.y + dy);
    }
    let shots = microscope.scan(&stops);
    let placement = stitch(&shots);
    assert_within(&placement, &shots, 0.3);
    assert!(
        placement.links().iter().all(|link| link.verdict() == Verdict::Chosen),
        "{:#?}",
        placement.links()
    );
}

#[test]
fn a_tile_on_a_lattice_is_right_or_doubted() {
    let waves = |x: f64, y: f64| 30.0 * (TAU * x / 24.0).sin() * (TAU * y / 24.0).sin();
    let lattice: &dyn Fn(_, _) -> _ = &lattice;
    // At 4.5 px, a step can err by over half of the lattice's period, and the tiles at the corners and beside them have too few links.
    for (seed, texture, jitter, least) in [(0, lattice, 2.5, 12), (0, lattice, 4.5, 7), (1, &waves, 4.5, 9)] {
        let microscope = Microscope { texture, contrast: &|_, _| 0.0, seed, ..Microscope::default() };
        let shots = microscope.scan(&grid([4, 3], [152.0, 114.0], jitter, seed));
        let placement = stitch(&shots);
        let firm = || (0..shots.len()).filter(|&tile| placement.bases()[tile] == Basis::Links);
        let errors =
            errors(placement.positions(), shots.iter().map(|shot| shot.truth), firm().next().unwrap());
        assert!(
            firm().count() >= least && firm().all(|tile| errors[tile] < 0.3),
            "{errors:.2?} {:?}",
            placement.bases()
        );
    }
}

#[test]
fn a_lattice_on_a_stage_too_poor_to_choose_is_doubted() {
    let microscope = Microscope { texture: &lattice, contrast: &|_, _| 0.0, ..Microscope::default() };
    let stops = [
        (Position::xy(0.0, 0.0), Position::xy(0.0, 0.0)),
        (Position::xy(150.0, 0.0), Position::xy(157.0, 0.3)),
    ];
    let placement = stitch(&microscope.scan(&stops));
    assert_eq!(placement.bases(), [Basis::Links, Basis::Ambiguous]);
    assert!(placement.warnings()[0].contains("repeating") && placement.warnings()[0].ends_with("tile 1"));
}

#[test]
fn a_false_match_is_outvoted() {
    let mut shots = Microscope::default().scan(&grid([3, 3], [166.0, 126.0], 3.0, 7));
    // The middle of one overlap is replaced by a copy that lies 9 px off, and the rest of it by the background.
    let copy = shots[3].pixels.slice(s![.., 49..129, 166..]).to_owned();
    shots[4].pixels.slice_mut(s![.., 20..140, ..42]).fill(110.0);
    shots[4].pixels.slice_mut(s![.., 40..120, ..34]).assign(&copy);
    let placement = assert_placed(&shots, 0.15);
    let rejected = placement.links().iter().filter(|link| link.verdict() != Verdict::Trusted);
    assert_eq!(
        rejected.map(|link| (link.tiles(), link.verdict())).collect::<Vec<_>>(),
        [([3, 4], Verdict::Rejected)]
    );
}

#[test]
fn vignetting_does_not_stretch_the_scan() {
    let mut shots =
        Microscope { noise: 0.2, ..Microscope::default() }.scan(&grid([8, 1], [150.0, 0.0], 3.0, 8));
    shots.iter_mut().for_each(|shot| shot.pixels -= 100.0);
    through_lens(&mut shots, |u, v| 1.0 - 0.15 * (u * u + v * v), &sensor(0.0, 0.0, 0));
    // Each spot is drawn 0.01 px towards the middle of the tile, so the last tile would be 0.1 px off.
    assert_placed(&shots, 0.04);
}
