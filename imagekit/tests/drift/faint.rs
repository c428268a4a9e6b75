//! The piecewise model, where part of the specimen is far fainter than the rest.

use imagekit::ndarray::{Array3, s};
use imagekit::register::Doubt;
use imagekit::{Shift, Xyz};
use test_support::scene::noise;

use crate::piecewise::{assert_steady, piecewise};
use crate::tissue::{Motion, Waves, planes, wobble};
use crate::{path, track};

/// The rows from 112 on have this share of the others' contrast.
fn partly_faint(motion: Motion<'_>, share: f32) -> Array3<f32> {
    let mut movie = planes([16, 176, 192], motion, 0.0);
    movie.slice_mut(s![.., 112.., ..]).mapv_inplace(|value| 1000.0 + share * (value - 1000.0));
    noise(3, movie.raw_dim(), 20.0) + movie
}

#[test]
fn faint_content_that_a_jerk_leaves_behind_is_not_ok() {
    let motion = &|t: usize, at: Xyz<f64>| {
        Shift::xy(0.3 * t as f64 + if t == 5 && at.y > 124.0 { 3.0 } else { 0.0 }, 0.0)
    };
    let drift = track(piecewise(), &partly_faint(motion, 0.04));
    assert_steady(&drift, motion, [[12, 12, 0], [180, 164, 1]], 0.1, &[5]);
    assert_eq!(drift.frames()[5].doubt(), Some(Doubt::Partial));
}

/// Frames of 256×256 with a noise of 20. The scene has a contrast of 100 down to row 150, and below it this one in each frame.
fn with_faint_floor(frames: usize, motion: Motion<'_>, contrast: impl Fn(usize) -> f64) -> Array3<f32> {
    let scene = Waves::new(1, 60, [6.0, 24.0], false);
    let movie = Array3::from_shape_fn((frames, 256, 256), |(t, y, x)| {
        let place = Xyz::of([x, y, 0]) + motion(t, Xyz::of([x, y, 0]));
        (1000.0 + if place.y < 150.0 { 100.0 } else { contrast(t) } * scene.at(place)) as f32
    });
    noise(3, movie.raw_dim(), 20.0) + movie
}

const ALL: [[usize; 3]; 2] = [[20, 20, 0], [236, 236, 1]];

#[test]
fn faint_content_is_found_beyond_the_reach_of_a_gradient_and_not_where_it_has_faded() {
    let motion = &|t: usize, at: Xyz<f64>| {
        let jerk = [(5, Shift::xy(6.0, 0.0)), (22, Shift::xy(-3.0, 11.0))]
            .into_iter()
            .find(|&(own, _)| own == t && at.y > 160.0);
        Shift::xy(0.1 * t as f64, 0.0) + jerk.map_or(Shift::ZERO, |(_, jerk)| jerk)
    };
    for contrast in [1.5, 4.0] {
        let drift =
            track(piecewise(), &with_faint_floor(40, motion, |t| if t == 30 { 0.0 } else { contrast }));
        assert_steady(&drift, motion, ALL, 0.05, &[5, 22]);
        assert_eq!(drift.frames()[5].doubt(), Some(Doubt::Partial));
    }
}

#[test]
fn the_bright_part_of_a_specimen_that_deforms_is_no_fixture() {
    let (wobble, path) = (wobble(24, 1.0, 600.0, false), path(24, Shift::ZERO, 0.5));
    let motion = &|t: usize, at| wobble(t, at) + path[t];
    for contrast in [6.0, 10.0] {
        assert_steady(
            &track(piecewise(), &with_faint_floor(24, motion, |_| contrast)),
            motion,
            ALL,
            0.15,
            &[],
        );
    }
}

#[test]
fn coarse_bright_tissue_is_not_masked_along_with_the_dust() {
    let (wobble, path) = (wobble(16, 1.2, 300.0, false), path(16, Shift::ZERO, 3.0));
    let motion = &|t: usize, at| wobble(t, at) + path[t];
    let (fine, coarse) = (Waves::new(1, 60, [6.0, 24.0], false), Waves::new(2, 30, [30.0, 70.0], false));
    let specks = [(200.0, 40.0), (170.0, 110.0), (220.0, 160.0), (160.0, 210.0), (130.0, 60.0)];
    let movie = Array3::from_shape_fn((16, 256, 256), |(t, y, x)| {
        let at = Xyz::of([x, y, 0]);
        let place = at + motion(t, at);
        let light = 2000.0
            + 20.0 * fine.at(place)
            + 400.0 * coarse.at(place) / (1.0 + ((place.x - 90.0) / 5.0).exp());
        let shades = specks.map(|(x, y)| 1.0 - 0.7 * (-(at - Xyz::xy(x, y)).length().powi(2) / 18.0).exp());
        (light * shades.iter().product::<f64>()) as f32
    });
    let drift = track(piecewise(), &(noise(3, movie.raw_dim(), 20.0) + movie));
    assert_steady(&drift, motion, [[20, 20, 0], [90, 236, 1]], 0.15, &[]);
}
