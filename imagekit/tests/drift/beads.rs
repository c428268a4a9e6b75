//! The piecewise model, on beads with empty space between them.

use imagekit::ndarray::Array3;
use imagekit::{Shift, Xyz};
use test_support::scene::noise;

use crate::piecewise::{assert_steady, piecewise};
use crate::tissue::{Motion, left, pixels, shown, wobble};
use crate::{path, track};

const FRAMES: usize = 20;
const ALL: [[usize; 3]; 2] = [[16, 16, 0], [240, 240, 1]];

/// So many places, down to this row.
fn scattered(seed: u64, count: usize, lowest: f64) -> Vec<Xyz<f64>> {
    let mut random = fastrand::Rng::with_seed(seed).fork();
    (0..count).map(|_| Xyz::xy(20.0 + 216.0 * random.f64(), 20.0 + (lowest - 20.0) * random.f64())).collect()
}

/// Frames of 256×256, in which the first bead also moves by its `own`.
fn movie(beads: &[Xyz<f64>], motion: Motion<'_>, own: impl Fn(usize) -> Shift) -> Array3<f32> {
    let movie = Array3::from_shape_fn((FRAMES, 256, 256), |(t, y, x)| {
        let at = Xyz::of([x, y, 0]) + motion(t, Xyz::of([x, y, 0]));
        let away =
            beads.iter().enumerate().map(|(n, &bead)| at - bead - if n == 0 { own(t) } else { Shift::ZERO });
        away.map(|away| away.dot(away))
            .filter(|&square| square < 150.0)
            .map(|square| 500.0 * (-square / 8.0).exp())
            .sum::<f64>() as f32
    });
    noise(4, movie.raw_dim(), 5.0) + movie
}

#[test]
fn a_bead_that_moves_by_itself_leaves_the_others_in_place() {
    let beads = Vec::from_iter((0..20).map(|n| {
        let jitter = |step: usize| (n * n * step % 17) as f64;
        Xyz::xy(16.0 + 29.0 * (n % 5) as f64 + jitter(3), 14.0 + 28.0 * (n / 5) as f64 + jitter(7))
    }));
    let motion = &|t: usize, _| Shift::xy(0.4 * t as f64, -0.3 * t as f64);
    let movie = Array3::from_shape_fn([12, 128, 160], |(t, y, x)| {
        let at = Xyz::of([x, y, 0]) + motion(t, Xyz::ZERO);
        let own = |n: usize| beads[n] + Shift::xy(if n == 7 && t == 5 { 4.0 } else { 0.0 }, 0.0);
        (0..beads.len()).map(|n| 500.0 * (-(at - own(n)).length().powi(2) / 8.0).exp()).sum::<f64>() as f32
    });
    let drift = track(piecewise(), &(noise(4, movie.raw_dim(), 5.0) + movie));
    assert_eq!(drift.marked().count(), 0, "{:?}", drift.frames());
    let left = left(&drift, motion, &[&beads[..7], &beads[8..]].concat());
    assert!(left < 0.05, "{left} px are left");
}

#[test]
fn a_loose_bead_with_nothing_near_does_not_bend_the_empty_space() {
    let (jitter, path) = (path(FRAMES + 7, Shift::ZERO, 2.0), path(FRAMES, Shift::ZERO, 3.0));
    let motion = &|t: usize, _| path[t];
    let ways: [&dyn Fn(usize) -> Shift; 3] =
        [&|t| Shift::xy(if t == 5 { 4.0 } else { 0.0 }, 0.0), &|t| jitter[t + 7], &|t| {
            Shift::xy(0.0, 0.4 * t as f64)
        }];
    for (own, count) in ways.into_iter().zip([6, 30, 12]) {
        let beads = [vec![Xyz::xy(131.0, 205.0)], scattered(1, count, 128.0)].concat();
        assert_steady(&track(piecewise(), &movie(&beads, motion, own)), motion, ALL, 0.03, &[]);
    }
}

#[test]
fn a_loose_bead_is_told_from_the_deformation_of_the_others() {
    let (motion, beads) = (&wobble(FRAMES, 1.0, 500.0, false), scattered(2, 40, 236.0));
    let beads = [
        vec![Xyz::xy(128.0, 128.0)],
        beads.into_iter().filter(|&bead| (bead - Xyz::xy(128.0, 128.0)).length() > 40.0).collect(),
    ]
    .concat();
    let drift =
        track(piecewise(), &movie(&beads, motion, |t| Shift::xy(if t == 5 { 4.0 } else { 0.0 }, 0.0)));
    assert_steady(&drift, motion, ALL, 0.1, &[]);
    let [usual, jerked] = [4, 5].map(|t| shown(&drift, motion, t, beads[0]));
    assert!((jerked - usual).length() < 0.3, "{usual} and {jerked}");
}

#[test]
fn a_few_beads_that_deform_are_held_still_and_the_space_between_them_is_no_worse_for_it() {
    let (wobble, path) = (wobble(FRAMES, 1.0, 400.0, false), path(FRAMES, Shift::ZERO, 3.0));
    let motion = &|t: usize, at| wobble(t, at) + path[t];
    for (seed, count) in [(1, 5), (2, 6), (3, 8), (4, 12)] {
        let beads = scattered(seed, count, 236.0);
        let drift = track(piecewise(), &movie(&beads, motion, |_| Shift::ZERO));
        let [at_beads, between] = [&beads, &pixels(ALL)].map(|places| left(&drift, motion, places));
        // What the beads' mean shift would leave.
        let squares = Vec::from_iter((0..FRAMES).flat_map(|t| {
            let mean = beads.iter().map(|&bead| motion(t, bead)).sum::<Shift>() / count as f64;
            pixels(ALL).into_iter().map(move |pixel| (motion(t, pixel) - mean).length().powi(2))
        }));
        let by_shifts = (squares.iter().sum::<f64>() / squares.len() as f64).sqrt();
        assert_eq!(drift.marked().count(), 0, "{count} beads");
        assert!(
            at_beads < 0.1 && between < by_shifts,
            "{count} beads: {at_beads} and {between} px, of {by_shifts}"
        );
    }
}
