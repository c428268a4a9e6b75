//! The rigid model, against movies whose turns are known exactly.

use imagekit::drift::{Correction, Drift, Edges, Model, Options};
use imagekit::ndarray::{Axis, s};
use imagekit::register::{self, Doubt, Status};
use imagekit::{Engine, Shift, Transform, View, Xyz};

use crate::tissue::{Motion, pixels, planes, shown, volumes};
use crate::{REFERENCES, track};

const CENTRE: Xyz<f64> = Xyz::xy(55.5, 47.5);

/// A frame's pixel shows the scene where this takes it.
fn turning(degrees: impl Fn(f64) -> f64, step: Shift) -> impl Fn(usize, Xyz<f64>) -> Shift {
    move |t, at| Transform::turn(degrees(t as f64), 1.0).about(CENTRE).apply(at) + step * t as f64 - at
}

#[track_caller]
fn assert_like_first(drift: &Drift, motion: Motion<'_>, size: [usize; 3], most: f64, marked: &[usize]) {
    assert_eq!(Vec::from_iter(drift.marked()), marked, "{}", drift.to_csv());
    for t in (0..drift.frames().len()).filter(|t| !marked.contains(t)) {
        let misses =
            pixels([[0; 3], size]).into_iter().map(|pixel| (shown(drift, motion, t, pixel) - pixel).length());
        let worst = misses.fold(0.0, f64::max);
        assert!(worst < most, "frame {t} is {worst} px off:\n{}", drift.to_csv());
    }
}

#[test]
fn turns_are_followed_past_a_blank_frame_and_saved() {
    let motion = &turning(|t| 7.0 * t, Shift::xy(1.0, -0.5));
    let mut movie = planes([7, 96, 112], motion, 10.0).mapv(|value| value as u16);
    movie.index_axis_mut(Axis(0), 3).fill(0);
    for against in REFERENCES {
        let drift = track(Options::new().model(Model::Rigid).against(against), &movie);
        assert_like_first(&drift, motion, [112, 96, 1], 0.1, &[3]);
        assert_eq!(drift.frames()[3].status(), Status::NoSignal);
        assert!((drift.frames()[6].degrees() + 42.0).abs() < 0.05);
        let saved = Drift::from_csv(drift.to_csv().as_bytes(), &View::frames(&movie)).unwrap();
        assert_eq!(saved.model(), Model::Rigid);
        let still = Correction::new(&saved).apply(&Engine::cpu(), &movie).unwrap().mapv(f32::from);
        assert!((&still.slice(s![6, 24..72, 32..80]) - &still.slice(s![0, 24..72, 32..80])).std(0.0) < 16.0);
    }
}

#[test]
fn shifts_alone_are_doubted_once_the_corners_are_pixels_off() {
    let drift = track(Options::new(), &planes([6, 96, 112], &turning(|t| 0.8 * t, Shift::ZERO), 10.0));
    let doubts = [1, 5].map(|t| drift.frames()[t].doubt());
    assert_eq!(doubts, [None, Some(Doubt::Turned(register::Model::Rigid))]);
}

#[test]
fn long_drift_keeps_its_turns_and_can_be_padded() {
    let motion = &turning(|t| 2.0 * t.sin(), Shift::xy(9.0, 0.0));
    let movie = planes([12, 96, 112], motion, 10.0);
    let drift = track(Options::new().model(Model::Rigid), &movie);
    assert_like_first(&drift, motion, [112, 96, 1], 0.15, &[]);
    let padded =
        Correction::new(&drift).edges(Edges::Pad).fill(f64::NAN).apply(&Engine::cpu(), &movie).unwrap();
    for frame in padded.outer_iter() {
        assert!(frame.iter().filter(|pixel| pixel.is_finite()).count().abs_diff(96 * 112) < 40);
    }
}

#[test]
fn volumes_turn_as_their_voxels_say() {
    // About y, in a stack whose slices are two pixels apart.
    let motion = &|t: usize, at: Xyz<f64>| {
        let ((sin, cos), x, z) = ((2.0 * t as f64).to_radians().sin_cos(), at.x - 24.0, 2.0 * (at.z - 12.0));
        Shift::new(cos * x - sin * z - x, 0.5 * t as f64, (sin * x + cos * z - z) / 2.0)
    };
    let movie = volumes([3, 24, 48, 48], motion, &|_| true, 10.0);
    let drift = track(Options::new().model(Model::Rigid).voxel_size(Xyz::new(1.0, 1.0, 2.0)), &movie);
    assert_like_first(&drift, motion, [48, 48, 24], 0.1, &[]);
}
