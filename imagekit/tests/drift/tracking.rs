//! Movies that every reference can follow.

use imagekit::drift::{Against, Options, Tracker};
use imagekit::ndarray::{Array3, Array4, s};
use imagekit::register::{Doubt, Method, Status};
use imagekit::{Batch, Engine, Shift};
use test_support::scene::Scene;

use crate::{REFERENCES, assert_follows, gpu, movie, path, track};

#[test]
fn every_reference_and_method() {
    let path = path(12, Shift::xy(0.7, -0.4), 2.0);
    let movie = movie(1, [64, 80], &path).mapv(|value| (200.0 * value) as u16);
    for against in REFERENCES {
        for (method, tolerance) in [(Method::Robust, 0.03), (Method::Fast, 0.25)] {
            assert_follows(
                &track(Options::new().against(against).method(method), &movie),
                &path,
                tolerance,
                &[],
            );
        }
    }
}

#[test]
fn the_gpu_agrees_with_the_cpu_from_the_host_and_the_device() {
    let (gpu, path) = (gpu(), path(4, Shift::xy(1.3, -0.8), 0.5));
    let movie = movie(1, [64, 64], &path).mapv(|value| value as u8);
    let pixels = gpu.context().unwrap().stream().unwrap().to_device(movie.as_slice().unwrap()).unwrap();
    for against in REFERENCES {
        // Two frames make a chunk.
        let options = Options::new().against(against).method(Method::Fast).memory_limit(16 * 2 * 64 * 64);
        let on_cpu = Tracker::new(&Engine::cpu(), options.clone()).unwrap().track(&movie).unwrap();
        assert_follows(&on_cpu, &path, 0.15, &[]);
        let shifts: Vec<_> = on_cpu.frames().iter().map(|frame| frame.shift()).collect();
        let mut tracker = Tracker::new(&gpu, options).unwrap();
        for batch in [Batch::from(&movie), Batch::on_device(&pixels, [64, 64].into()).unwrap()] {
            assert_follows(&tracker.track(batch).unwrap(), &shifts, 0.005, &[]);
        }
    }
}

#[test]
fn volumes() {
    let (scene, path) = (Scene::solid(1, 50.0), path(5, Shift::new(0.8, -0.6, 0.45), 1.0));
    let mut movie = Array4::zeros((5, 20, 32, 36));
    movie
        .outer_iter_mut()
        .zip(&path)
        .for_each(|(mut frame, &shift)| frame.assign(&scene.volume([20, 32, 36], shift)));
    for against in REFERENCES {
        assert_follows(&track(Options::new().against(against), &movie), &path, 0.06, &[]);
    }
}

#[test]
fn a_strided_movie_in_little_memory() {
    let path = path(80, Shift::xy(0.1, 0.05), 1.0);
    let movie = movie(1, [48, 50], &path);
    for against in REFERENCES {
        let options = Options::new().against(against).memory_limit(0);
        assert_follows(&track(options, movie.slice(s![.., .., ..48])), &path, 0.1, &[]);
    }
}

#[test]
fn the_maximum_shift_is_from_the_reference() {
    let path = path(5, Shift::xy(3.0, 0.0), 0.0);
    let (movie, options) = (movie(1, [64, 64], &path), Options::new().max_shift(7.0));
    assert_follows(&track(options.clone().against(Against::Previous), &movie), &path, 0.03, &[]);
    let drift = track(options.against(Against::First), &movie);
    assert_eq!(drift.marked().collect::<Vec<_>>(), [3, 4]);
    assert_eq!(drift.frames()[4].doubt(), Some(Doubt::TooFar));
}

#[test]
fn movies_of_nothing() {
    for against in REFERENCES {
        let options = || Options::new().against(against);
        assert_follows(&track(options(), &Array3::<u8>::zeros((0, 8, 8))), &[], 0.0, &[]);
        assert_follows(&track(options(), &movie(1, [32, 32], &[Shift::ZERO])), &[Shift::ZERO], 0.0, &[]);
        let blank = track(options(), &Array3::from_elem((5, 8, 8), f32::NAN));
        assert_follows(&blank, &[Shift::ZERO; 5], 0.0, &[0, 1, 2, 3, 4]);
        assert!(blank.frames().iter().all(|frame| frame.status() == Status::NoSignal));
        let empty = Tracker::new(&Engine::cpu(), options()).unwrap().track(&Array3::<u8>::zeros((2, 0, 8)));
        assert!(empty.unwrap_err().to_string().contains("8×0 is empty"));
    }
}

/// Its mean is made of 8 runs of 32 frames, between two of which the field wanders away by more than its width, and back.
#[test]
fn a_long_movie_is_followed_between_the_frames_of_its_mean() {
    for speed in [0.0, 4.0] {
        let mut path = path(520, Shift::ZERO, 2.0);
        (0..32).for_each(|n: usize| path[97 + n].x += speed * n.min(31 - n) as f64);
        assert_follows(&track(Options::new(), &movie(3, [48, 48], &path)), &path, 0.15, &[]);
    }
}
