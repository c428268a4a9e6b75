//! The piecewise model and the line offset, against movies whose motion is known exactly.

use imagekit::drift::{self, Against, Correction, Drift, Edges, Model, Options, Tracker};
use imagekit::ndarray::{Array2, Array3, Axis, s};
use imagekit::register::{Doubt, Method, Status};
use imagekit::{Engine, Mask, Shift, View, Xyz};
use test_support::scene::noise;

use crate::tissue::{Motion, left, pixels, planes, shown, volumes, wobble};
use crate::{gpu, track};

const SHAPE: [usize; 3] = [12, 128, 160];
const INNER: [[usize; 3]; 2] = [[12, 12, 0], [148, 116, 1]];

pub fn piecewise() -> Options {
    Options::new().model(Model::Piecewise)
}

#[track_caller]
pub fn assert_steady(drift: &Drift, motion: Motion<'_>, part: [[usize; 3]; 2], most: f64, marked: &[usize]) {
    let left = left(drift, motion, &pixels(part));
    eprintln!("{left:.4} px are left, of at most {most}");
    assert_eq!(
        Vec::from_iter(drift.marked()),
        marked,
        "{:#?}",
        Vec::from_iter(drift.frames().iter().map(|frame| frame.doubt()))
    );
    assert!(left < most, "{left} px are left");
}

#[test]
fn a_wobble_is_undone_in_the_fields_and_in_the_pixels() {
    let motion = &wobble(SHAPE[0], 1.0, 150.0, false);
    let movie = planes(SHAPE, motion, 20.0).mapv(|value| value as u16);
    let (drift, still) = Tracker::new(&crate::quickest(), piecewise()).unwrap().steady(&movie).unwrap();
    assert_steady(&drift, motion, INNER, 0.05, &[]);
    // Only the noise is left, less what interpolation smooths.
    assert!(
        still.slice(s![.., 12..116, 12..148]).mapv(f32::from).std_axis(Axis(0), 1.0).mean().unwrap() < 20.0
    );
    let cropped = Correction::new(&drift).edges(Edges::Crop).apply(&Engine::cpu(), &movie).unwrap();
    assert!(cropped.len() > movie.len() * 3 / 4 && cropped.iter().all(|&value| value > 0));
}

#[test]
fn blocks_find_deformations_of_many_pixels() {
    let motion = &wobble(8, 4.0, 400.0, false);
    let drift = track(piecewise(), &planes([8, 224, 224], motion, 20.0));
    assert_steady(&drift, motion, [[24, 24, 0], [200, 200, 1]], 0.05, &[]);
}

#[test]
fn rows_may_slide_quickly_and_in_one_frame_alone() {
    let slide =
        |t: usize, at: Xyz<f64>| Shift::xy(if t == 5 { (at.y / 14.0).sin() } else { 0.3 * t as f64 }, 0.0);
    let drift = track(piecewise(), &planes(SHAPE, &slide, 20.0));
    assert_steady(&drift, &slide, INNER, 0.04, &[]);
}

#[test]
fn knots_come_closer_for_finer_motion() {
    let slide = |t: usize, at: Xyz<f64>| Shift::xy(0.7 * (at.y / 7.0 + 2.0 * t as f64).sin(), 0.0);
    let drift = track(piecewise(), &planes([8, 128, 160], &slide, 20.0));
    assert_steady(&drift, &slide, INNER, 0.05, &[]);
    let spacing = drift.field(0).unwrap().spacing();
    assert!(spacing.x > 30.0 && spacing.y < 17.0, "{spacing}");
}

#[test]
fn a_movie_that_only_shifts_has_no_fields() {
    let motion = |t: usize, _| Shift::xy(0.37 * t as f64, -0.61 * t as f64);
    for deviation in [2.0, 100.0] {
        let movie = planes(SHAPE, &motion, deviation);
        let [plain, drift] = [Options::new(), piecewise()].map(|options| track(options, &movie));
        assert_steady(&drift, &motion, INNER, 0.005 + left(&plain, &motion, &pixels(INNER)), &[]);
        assert!((0..SHAPE[0]).all(|t| drift.field(t).is_none()));
    }
}

#[test]
fn a_movie_is_corrected_in_place_as_into_a_new_array() {
    let movie = planes([5, 32, 40], &wobble(5, 0.5, 100.0, false), 10.0).mapv(|value| value as u16);
    // The least memory takes the frames one by one, and keeps them off the device.
    for (engine, limit) in [(Engine::cpu(), 1), (Engine::cpu(), 1 << 30), (gpu(), 1 << 30)] {
        let options = Options::new().method(Method::Fast).against(Against::First).memory_limit(limit);
        let mut tracker = Tracker::new(&engine, options).unwrap();
        let ((drift, still), mut own) = (tracker.steady(&movie).unwrap(), movie.clone());
        assert_eq!((tracker.steady_in_place(&mut own).unwrap(), &own), (drift, &still));
        assert_ne!(own, movie);
    }
}

#[test]
fn empty_and_masked_parts_follow_their_neighbours() {
    let motion = &wobble(SHAPE[0], 1.5, 400.0, false);
    let is_tissue = |at: Xyz<f64>| (at.x - 80.0).abs() > 32.0 || (at.y - 64.0).abs() > 32.0;
    let hollow = volumes([12, 1, 128, 160], motion, &is_tissue, 20.0).index_axis_move(Axis(1), 0);
    let hole = [[56, 40, 0], [104, 88, 1]];
    assert_steady(&track(piecewise(), &hollow), motion, hole, 0.08, &[]);

    let mut covered = planes(SHAPE, motion, 20.0);
    let label = planes([1, 64, 64], &|_, at| at * 0.5, 0.0) * 3.0;
    covered.slice_mut(s![.., 32..96, 48..112]).zip_mut_with(&label, |pixel, label| *pixel += label);
    let mask = Mask::new(&Array2::from_shape_fn((128, 160), |(y, x)| is_tissue(Xyz::of([x, y, 0]))));
    assert_steady(&track(piecewise().mask(mask), &covered), motion, hole, 0.08, &[]);
}

#[test]
fn the_cameras_pattern_does_not_hold_the_field() {
    let wobble = wobble(24, 0.7, 300.0, false);
    let motion = &|t: usize, at| wobble(t, at) + Shift::xy(0.8 * t as f64, 4.0 * (t as f64).sin());
    let movie = planes([24, 128, 160], motion, 20.0) + noise(9, imagekit::ndarray::Ix2(128, 160), 150.0);
    assert_steady(&track(piecewise(), &movie), motion, [[30, 12, 0], [148, 116, 1]], 0.1, &[]);
}

#[test]
fn frames_that_are_blank_foreign_or_torn_are_marked() {
    let wobble = wobble(SHAPE[0], 0.7, 200.0, false);
    let motion = &|t: usize, at: Xyz<f64>| {
        wobble(t, at) + Shift::xy(if t == 3 || (t == 8 && at.y > 88.0) { 1000.0 } else { 0.0 }, 0.0)
    };
    let mut movie = planes(SHAPE, motion, 20.0);
    movie.index_axis_mut(Axis(0), 6).fill(7.0);
    let drift = track(piecewise(), &movie);
    assert_steady(&drift, motion, INNER, 0.05, &[3, 6, 8]);
    assert_eq!(
        (drift.frames()[6].status(), drift.frames()[8].doubt()),
        (Status::NoSignal, Some(Doubt::Partial))
    );
}

#[test]
fn narrower_models_mark_a_frame_that_deforms_and_not_one_in_which_a_cell_moves() {
    let motion = &|t: usize, at: Xyz<f64>| {
        let away = (at - Xyz::xy(96.0, 96.0)).length();
        Shift::xy(1.3 * t as f64, -0.4 * t as f64)
            + match t {
                1 if away < 24.0 => Shift::xy(4.0, 0.0),
                2 => Shift::xy(0.0, 6.0 * (-0.5 * (away / 36.0).powi(2)).exp()),
                4 => Shift::xy(0.7 * (at.y / 20.0).sin(), 0.0),
                _ => Shift::ZERO,
            }
    };
    let movie = planes([5, 224, 224], motion, 20.0);
    for model in [Model::Translation, Model::Rigid] {
        let drift = track(Options::new().model(model).against(Against::First), &movie);
        let doubts = Vec::from_iter(drift.frames().iter().map(|frame| frame.doubt()));
        assert_eq!(doubts, [None, None, Some(Doubt::Deformed), None, None], "{model:?}");
    }
}

#[test]
fn volumes_deform_along_all_axes() {
    let motion = &wobble(5, 0.8, 150.0, true);
    let drift = track(piecewise(), &volumes([5, 24, 56, 64], motion, &|_| true, 20.0));
    assert_steady(&drift, motion, [[8, 8, 4], [56, 48, 20]], 0.06, &[]);
}

#[test]
fn frames_take_the_place_and_shape_of_a_reference() {
    let wobble = wobble(SHAPE[0], 0.8, 200.0, false);
    let motion = &|t: usize, at| wobble(t, at) + Shift::xy(5.0, -3.0);
    let movie = planes(SHAPE, motion, 20.0).mapv(|value| value as u16);
    let reference = planes([1, 128, 160], &|_, _| Shift::ZERO, 0.0).index_axis_move(Axis(0), 0) * 0.01;
    let against =
        Tracker::new(&crate::quickest(), piecewise()).unwrap().track_against(&reference, &movie).unwrap();
    let first = track(piecewise().against(Against::First), &movie);
    for (drift, is_first) in [(against, false), (first, true)] {
        let wanted = |pixel| if is_first { pixel + motion(0, pixel) } else { pixel };
        let misses: Vec<_> = pixels(INNER)
            .into_iter()
            .map(|pixel| (shown(&drift, motion, 7, pixel) - wanted(pixel)).length())
            .collect();
        let mean = misses.iter().sum::<f64>() / misses.len() as f64;
        assert!(mean < 0.06, "{mean} px from the {}", if is_first { "first frame" } else { "reference" });
    }
}

#[test]
fn a_reference_that_fits_only_in_part_marks_every_frame() {
    let movie = planes([4, 128, 160], &wobble(4, 0.5, 200.0, false), 20.0);
    let torn = |_, at: Xyz<f64>| Shift::xy(if at.y > 88.0 { 1000.0 } else { 0.0 }, 0.0);
    let reference = planes([1, 128, 160], &torn, 5.0).index_axis_move(Axis(0), 0);
    let drift =
        Tracker::new(&crate::quickest(), piecewise()).unwrap().track_against(&reference, &movie).unwrap();
    assert!(drift.frames().iter().all(|frame| frame.doubt() == Some(Doubt::Partial)));
}

#[test]
fn long_drift_is_followed() {
    let wobble = wobble(20, 0.6, 300.0, false);
    let motion = &|t: usize, at| wobble(t, at) + Shift::xy(5.0 * t as f64, 0.0);
    let drift = track(piecewise(), &planes([20, 96, 160], motion, 20.0));
    assert_steady(&drift, motion, [[104, 12, 0], [148, 84, 1]], 0.1, &[]);
}

#[test]
fn both_engines_find_the_same_fields() {
    let motion = &wobble(3, 0.5, 100.0, false);
    let movie = planes([3, 32, 40], motion, 10.0).mapv(|value| value as u16);
    let options = piecewise().method(Method::Fast).against(Against::First);
    let [(own, still), (theirs, same)] = [Engine::cpu(), gpu()]
        .map(|engine| Tracker::new(&engine, options.clone()).unwrap().steady(&movie).unwrap());
    assert!(own.field(2).is_some());
    for pixel in pixels([[0; 3], [40, 32, 1]]) {
        assert!((shown(&own, motion, 2, pixel) - shown(&theirs, motion, 2, pixel)).length() < 0.01);
    }
    assert!(still.iter().zip(&same).filter(|&(a, b)| a.abs_diff(*b) > 1).count() < 8);
}

#[test]
fn frames_of_any_size_and_content_give_an_answer() {
    for shape in [[1, 20, 20], [2, 1, 1], [3, 1, 40], [3, 40, 2], [4, 9, 9]] {
        for fill in [0.0, f32::NAN, f32::MAX] {
            let mut movie = planes(shape, &|t, _| Shift::xy(t as f64, 0.0), 1.0);
            movie[[0, 0, 0]] = fill;
            let (drift, still) = Tracker::new(&Engine::cpu(), piecewise()).unwrap().steady(&movie).unwrap();
            assert_eq!((drift.frames().len(), still.dim()), (shape[0], movie.dim()));
        }
    }
}

#[test]
fn the_line_offset_is_measured_and_corrected() {
    let whole = |t: usize| Shift::xy(0.5 * t as f64, -(t as f64));
    let straight = planes([4, 96, 128], &|t, _| whole(t), 0.0);
    for offset in [0.0, 0.4, -2.7] {
        let motion = |t: usize, at: Xyz<f64>| whole(t) - Shift::xy(at.y % 2.0 * offset, 0.0);
        let movie = planes([4, 96, 128], &motion, 5.0);
        let found = drift::line_offset(&View::frames(&movie), None).unwrap().unwrap();
        assert!((found - offset).abs() < 0.05, "{found} for {offset}");
        let (drift, still) = Tracker::new(&crate::quickest(), Options::new().line_offset(found))
            .unwrap()
            .steady(&movie)
            .unwrap();
        assert!((drift.frames()[3].shift() + whole(3)).length() < 0.05);
        let misses = &still.slice(s![3, 8..88, 8..120]) - &straight.slice(s![0, 8..88, 8..120]);
        assert!(misses.std(0.0) < 6.0, "{} for {offset}", misses.std(0.0));
    }
    assert_eq!(
        drift::line_offset(&View::frames(&noise(1, imagekit::ndarray::Ix3(4, 64, 64), 1.0)), None).unwrap(),
        None
    );
}

#[test]
fn single_frames_give_the_line_offset_where_their_mean_shows_none() {
    // The contrast alternates, so that the mean of two frames or eight is noise.
    let mut movie = planes([8, 64, 96], &|_, at| Shift::xy(at.y % 2.0 * -1.5, 0.0), 5.0);
    movie.slice_mut(s![1..;2, .., ..]).mapv_inplace(|value| 2000.0 - value);
    let offset = |frames: &Array3<f32>| drift::line_offset(&View::frames(frames), None).unwrap();
    assert_eq!(offset(&movie.mean_axis(Axis(0)).unwrap().insert_axis(Axis(0))), None);
    assert!(offset(&movie).is_some_and(|found| (found - 1.5).abs() < 0.05), "{:?}", offset(&movie));
}
