//! Bad frames, long drift and few photons.

use imagekit::Shift;
use imagekit::drift::{Against, Drift, Frame, Options};
use imagekit::ndarray::{Array3, Axis, Ix2, s, stack};
use imagekit::register::{Doubt, Status};
use test_support::scene::{Scene, noise};

use crate::{REFERENCES, assert_follows, movie, path, track};

#[test]
fn bad_frames_are_marked_and_stepped_over() {
    let path = path(20, Shift::xy(0.6, -0.3), 0.0);
    let mut frames = movie(1, [64, 64], &path);
    frames.slice_mut(s![3, .., ..]).fill(255.0);
    frames.slice_mut(s![6..8, .., ..]).assign(&movie(2, [64, 64], &path[..2]));
    (11..16).for_each(|t| frames.slice_mut(s![t, .., ..]).assign(&noise(t as u64, Ix2(64, 64), 1e4)));
    // A flash that does not saturate is an ordinary frame.
    frames.slice_mut(s![17, .., ..]).mapv_inplace(|value| 1e3 * value);
    for against in REFERENCES {
        let drift = track(Options::new().against(against), &frames);
        assert_follows(&drift, &path, 0.05, &[3, 6, 7, 11, 12, 13, 14, 15]);
        assert_eq!([3, 6].map(|t| drift.frames()[t].status()), [Status::NoSignal, Status::Unreliable]);
    }
}

#[test]
fn bad_frames_at_the_ends_take_the_nearest_shift() {
    let mut path = path(6, Shift::xy(1.2, 0.7), 1.0);
    path.splice(0..0, [Shift::ZERO; 2]);
    path.push(path[7]);
    let mut frames = movie(1, [64, 64], &path);
    frames.slice_mut(s![..;8, .., ..]).fill(0.0);
    frames.slice_mut(s![1, .., ..]).assign(&Scene::flat(2, 80.0).plane([64, 64], Shift::ZERO));
    for against in REFERENCES {
        assert_follows(&track(Options::new().against(against), &frames), &path, 0.03, &[0, 1, 8]);
    }
}

#[test]
fn after_a_change_of_view_frames_follow_their_own_steps() {
    let mut path = path(10, Shift::xy(1.5, 0.0), 0.0);
    path.insert(7, path[6]);
    let mut frames = movie(1, [64, 64], &path);
    frames.slice_mut(s![7.., .., ..]).assign(&movie(2, [64, 64], &path[7..]));
    for against in [Against::Previous, Against::Mean] {
        assert_follows(&track(Options::new().against(against), &frames), &path, 0.05, &[7, 8, 9, 10]);
    }
}

#[test]
fn drift_of_several_frame_widths() {
    for (count, step) in [(50, Shift::xy(3.3, -1.1)), (8, Shift::xy(-23.4, 4.0))] {
        let path = path(count, step, 1.5);
        let frames = movie(1, [56, 56], &path);
        for against in [Against::Previous, Against::Mean] {
            assert_follows(&track(Options::new().against(against), &frames), &path, 0.2, &[]);
        }
    }
}

/// Counts photons, `per_unit` for each unit of brightness.
fn starved(movie: &Array3<f32>, per_unit: f64) -> Array3<u8> {
    let mut random = fastrand::Rng::with_seed(3);
    movie.mapv(|value| {
        let (mut product, least) = (1.0, (-per_unit * f64::from(value)).exp());
        let arrivals = std::iter::repeat_with(|| {
            product *= random.f64();
            product
        });
        arrivals.take_while(|&product| product > least).count() as u8
    })
}

/// Whether a frame was matched, if only roughly.
fn is_found(frame: &Frame) -> bool {
    frame.doubt().is_none_or(|doubt| doubt == Doubt::Imprecise)
}

/// The errors of the frames that `count`, about the mean error of the trusted ones, which is the first frame's own.
fn errors(drift: &Drift, path: &[Shift], counts: fn(&Frame) -> bool) -> Vec<f64> {
    let misses = |counts: fn(&Frame) -> bool| {
        let measured = drift.frames().iter().zip(path).filter(|(frame, _)| counts(frame));
        Vec::from_iter(measured.map(|(frame, &truth)| frame.shift() - truth))
    };
    let trusted = misses(is_trusted);
    let mean = trusted.iter().copied().sum::<Shift>() / trusted.len() as f64;
    misses(counts).into_iter().map(|miss| (miss - mean).length()).collect()
}

fn is_trusted(frame: &Frame) -> bool {
    frame.status() == Status::Ok
}

#[test]
fn the_mean_copes_where_single_pairs_fail() {
    // A jitter that blurs any plain sum, and a drift of more than the frame.
    for (step, jitter) in [(Shift::ZERO, 4.0), (Shift::xy(0.7, 0.2), 0.7)] {
        let path = path(96, step, jitter);
        let frames = starved(&movie(1, [64, 64], &path), 0.005);
        let pairs = track(Options::new().against(Against::First), frames.slice(s![..20, .., ..]));
        assert!(pairs.marked().count() >= 15, "{}", pairs.to_csv());
        let drift = track(Options::new(), &frames);
        // Many shifts are too imprecise to be trusted, but have been found. Whether a few of those stray hangs on rounding,
        // so they count as lost.
        let [trusted, mut found] = [is_trusted, is_found].map(|counts| errors(&drift, &path, counts));
        found.retain(|&error| error < 3.0);
        let lost = path.len() - found.len();
        let [trusted, found] = [trusted, found].map(|errors| {
            (errors.iter().map(|error| error * error).sum::<f64>() / errors.len() as f64).sqrt()
        });
        assert!(lost <= 16 && trusted < 0.5 && found < 0.7, "{lost} {trusted} {found}\n{}", drift.to_csv());
    }
}

#[test]
fn noise_does_not_match_itself_in_the_mean() {
    let frames = starved(&Array3::ones((8, 48, 48)), 2.0);
    assert_eq!(track(Options::new(), &frames).marked().count(), 8);
}

#[test]
fn the_depth_of_a_shallow_stack_does_not_veto_x_and_y() {
    let (scene, path) = (Scene::solid(1, 50.0), path(3, Shift::xy(1.3, -0.6), 0.0));
    for depth in [4, 5, 8] {
        let volumes: Vec<_> = path.iter().map(|&shift| scene.volume([depth, 32, 32], shift)).collect();
        let frames = stack(Axis(0), &volumes.iter().map(|volume| volume.view()).collect::<Vec<_>>()).unwrap();
        let frames = &frames + noise(1, frames.raw_dim(), 1.0);
        let drift = track(Options::new().against(Against::First), &frames);
        assert_follows(&drift, &path, 0.3, &[]);
        let miss = drift.frames()[2].shift() - path[2];
        assert!(miss.x.hypot(miss.y) < 0.05, "{}", drift.to_csv());
    }
}

#[test]
fn the_maximum_shift_bounds_the_steps_towards_a_mean() {
    let path = path(9, Shift::xy(5.0, 0.0), 0.0);
    let frames = movie(1, [64, 64], &path);
    assert_follows(&track(Options::new().max_shift(8.0), &frames), &path, 0.05, &[]);
    let drift = track(Options::new().max_shift(3.0), &frames);
    assert!(
        drift.frames()[1..].iter().all(|frame| frame.doubt() == Some(Doubt::TooFar)),
        "{}",
        drift.to_csv()
    );
}
