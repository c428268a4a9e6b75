//! Pairs that have no shift to find must not look as if they had one.

use std::f32::consts::TAU;

use imagekit::Shift;
use imagekit::ndarray::{Array2, Ix2, s};
use imagekit::register::{Doubt, Options, Status};
use test_support::scene::{Scene, noise, pair, shading, waves};

use crate::{METHODS, assert_near, register};

const SHAPE: [usize; 2] = [80, 96];

#[track_caller]
fn check(reference: &Array2<f32>, moving: &Array2<f32>, status: Status) {
    for method in METHODS {
        let found = register(Options::new().method(method), reference.view(), moving.view());
        assert_eq!((found.status(), found.shift()), (status, None), "{method:?}: {found:?}");
        assert_eq!(found.best_guess().is_none(), status == Status::NoSignal);
        assert_eq!(found.doubt().is_some(), status == Status::Unreliable);
    }
}

#[test]
fn a_blank_image_has_no_signal() {
    let image = Scene::flat(1, 120.0).plane(SHAPE, Shift::ZERO);
    for value in [0.0, 0.1, 65535.0, f32::NAN] {
        let blank = Array2::from_elem(SHAPE, value);
        check(&image, &blank, Status::NoSignal);
        check(&blank, &image, Status::NoSignal);
        check(&blank, &blank, Status::NoSignal);
    }
}

#[test]
fn unrelated_scenes_are_unreliable() {
    let view = |seed| Scene::flat(seed, 120.0).plane(SHAPE, Shift::ZERO);
    (1..4).for_each(|seed| check(&view(0), &view(seed), Status::Unreliable));
}

#[test]
fn empty_fields_are_unreliable_even_under_the_same_shading() {
    let [first, second] = [1, 2].map(|seed| noise(seed, Ix2(SHAPE[0], SHAPE[1]), 3.0));
    check(&first, &second, Status::Unreliable);
    let light = shading(SHAPE) * 1000.0;
    check(&(first + &light), &(second + &light), Status::Unreliable);
}

#[test]
fn a_lattice_is_unreliable() {
    let wave = |at: usize| (TAU * at as f32 / 12.0).cos();
    let lattice = Array2::from_shape_fn((100, 120), |(y, x)| (2.0 * (wave(x) + wave(y))).exp());
    let [reference, moving] = [(1, s![..80, ..96]), (2, s![5..85, 3..99])]
        .map(|(seed, part)| &lattice.slice(part) + noise(seed, Ix2(80, 96), 0.5));
    assert_eq!(register(Options::new(), reference.view(), moving.view()).doubt(), Some(Doubt::Rival));
}

#[test]
fn shading_is_no_still_specimen_however_clean() {
    for seed in 0..4 {
        let view = |side: u64| {
            (waves(2 * seed + side, 8.0, [64; 2], [0.0; 2]) * 10.0 + 10_000.0) * shading([64; 2])
                + noise(2 * seed + side, Ix2(64, 64), 60.0)
        };
        assert_eq!(register(Options::new(), view(0).view(), view(1).view()).shift(), None);
    }
}

#[test]
fn faint_beads_count_beside_a_bright_one_if_they_lie_alike() {
    let field = |seed: u64, shift: Shift| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut beads = Vec::from_iter((0..9).map(|_| ([(); 2].map(|()| 128.0 * random.f64()), 12.0)));
        beads.push(([64.0; 2], 300.0));
        let light = Array2::from_shape_fn((128, 128), |(y, x)| {
            let bead = |([u, v], height): &([f64; 2], f64)| {
                height * (-(x as f64 - u - shift.x).hypot(y as f64 - v - shift.y).powi(2) / 6.0).exp()
            };
            beads.iter().map(bead).sum::<f64>() as f32
        });
        light + noise(seed + shift.x as u64, Ix2(128, 128), 1.0)
    };
    // The overlap is too narrow for a lone bead.
    let shift = Shift::xy(44.3, -38.6);
    let found = [1, 3, 5, 6].map(|seed| {
        let other = register(Options::new(), field(seed, Shift::ZERO).view(), field(seed + 10, shift).view());
        assert_eq!(other.shift(), None, "{other:?}");
        register(Options::new(), field(seed, Shift::ZERO).view(), field(seed, shift).view())
    });
    found.iter().for_each(|found| assert_near(found, shift, 0.1));
}

#[test]
fn a_speck_is_not_taken_for_another_unless_it_is_all_there_is() {
    let field = |seed, specks: &[(f32, f32, f32)]| {
        let speck = |y: usize, x: usize, &(at_x, at_y, height): &(f32, f32, f32)| {
            height * (-((x as f32 - at_x).powi(2) + (y as f32 - at_y).powi(2)) / 6.0).exp()
        };
        let specks =
            Array2::from_shape_fn(SHAPE, |(y, x)| specks.iter().map(|one| speck(y, x, one)).sum::<f32>());
        specks + noise(seed, Ix2(SHAPE[0], SHAPE[1]), 1.0)
    };
    let reference =
        field(1, &[(40.0, 40.0, 100.0), (25.0, 22.0, -45.0), (62.0, 55.0, -40.0), (60.0, 20.0, -45.0)]);
    let other =
        field(2, &[(46.0, 37.0, 100.0), (35.0, 58.0, -45.0), (72.0, 33.0, -40.0), (22.0, 36.0, -45.0)]);
    assert_eq!(register(Options::new(), reference.view(), other.view()).doubt(), Some(Doubt::OneSpot));

    let [reference, moving] = [field(1, &[(40.0, 40.0, 8.0)]), field(2, &[(46.0, 37.0, 8.0)])];
    assert_near(&register(Options::new(), reference.view(), moving.view()), Shift::xy(6.0, -3.0), 0.6);
}

#[test]
fn a_maximum_shift_is_never_passed() {
    let shift = Shift::xy(20.3, -4.0);
    let [reference, moving] = pair(SHAPE, shift);
    for method in METHODS {
        let within =
            |most| register(Options::new().method(method).max_shift(most), reference.view(), moving.view());
        assert_near(&within(21.0), shift, 0.2);
        for most in [0.0, 10.0, 19.0] {
            let (found, guess) = (within(most), within(most).best_guess().unwrap());
            assert_eq!(found.status(), Status::Unreliable, "{method:?} within {most}: {found:?}");
            assert!(guess.x.abs().max(guess.y.abs()) <= most);
        }
    }
}

#[test]
fn images_too_small_to_tell_are_unreliable() {
    for shape in [(1, 2), (2, 1), (2, 2), (3, 3), (1, 5)] {
        let [reference, moving] = [1, 2].map(|seed| noise(seed, Ix2(shape.0, shape.1), 1.0));
        check(&reference, &moving, Status::Unreliable);
    }
    check(&Array2::zeros((1, 1)), &Array2::ones((1, 1)), Status::NoSignal);
}
