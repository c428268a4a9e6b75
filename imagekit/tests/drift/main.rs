//! Drift on both engines and through the command, against movies whose shifts are known exactly.

mod beads;
mod camera;
#[cfg(feature = "cli")]
mod command;
mod correction;
mod faint;
mod fields;
mod hard_movies;
mod piecewise;
mod rigid;
mod tables;
mod tissue;
mod tracking;

use imagekit::drift::{Against, Drift, Options, Tracker};
use imagekit::ndarray::{Array3, Axis, stack};
use imagekit::{Batch, Engine, Sample, Shift};
use test_support::scene::Scene;

const REFERENCES: [Against; 3] = [Against::First, Against::Previous, Against::Mean];

fn gpu() -> Engine {
    cuda_sim::select();
    Engine::gpu(0).unwrap()
}

/// The card if there is one. The simulator is too slow for long movies.
fn quickest() -> Engine {
    if cuda_sim::select() == cuda_sim::Target::Gpu { gpu() } else { Engine::cpu() }
}

fn track<'a, P: Sample>(options: Options, movie: impl Into<Batch<'a, P>>) -> Drift {
    Tracker::new(&quickest(), options).unwrap().track(movie).unwrap()
}

/// Steady motion by `step` a frame, and a jitter of up to `jitter` along x and y. The first shift is zero.
fn path(count: usize, step: Shift, jitter: f64) -> Vec<Shift> {
    let mut random = fastrand::Rng::with_seed(7);
    let mut along =
        |t: usize, step: f64| t as f64 * step + t.min(1) as f64 * jitter * (2.0 * random.f64() - 1.0);
    (0..count).map(|t| Shift::new(along(t, step.x), along(t, step.y), t as f64 * step.z)).collect()
}

fn movie(seed: u64, shape: [usize; 2], path: &[Shift]) -> Array3<f32> {
    let reach =
        path.iter().map(|shift| shift.length()).fold(0.0, f64::max) + (shape[0].max(shape[1]) + 20) as f64;
    let scene = Scene::flat(seed, reach);
    let frames: Vec<_> = path.iter().map(|&shift| scene.plane(shape, shift)).collect();
    stack(Axis(0), &frames.iter().map(|frame| frame.view()).collect::<Vec<_>>()).unwrap()
}

#[track_caller]
fn assert_follows(drift: &Drift, path: &[Shift], tolerance: f64, marked: &[usize]) {
    assert_eq!(
        (drift.frames().len(), &*drift.marked().collect::<Vec<_>>()),
        (path.len(), marked),
        "{}",
        drift.to_csv()
    );
    for (t, (frame, &truth)) in drift.frames().iter().zip(path).enumerate() {
        assert!(
            (frame.shift() - truth).length() <= tolerance,
            "frame {t} is at {truth}:\n{}",
            drift.to_csv()
        );
    }
}
