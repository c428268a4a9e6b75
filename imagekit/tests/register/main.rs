//! Registration and translation on both engines, against scenes whose shifts are known exactly.

mod accuracy;
mod batches;
#[cfg(feature = "cli")]
mod command;
mod hard_pairs;
mod masks;
mod models;
mod refusals;
mod status;
mod translation;

use std::sync::LazyLock;

use imagekit::ndarray::{ArrayView, Dimension};
use imagekit::register::{Method, Options, Registrar, Registration};
use imagekit::{Engine, Rank, Sample, Shift};

const METHODS: [Method; 2] = [Method::Robust, Method::Fast];

fn gpu() -> Engine {
    // One for all tests, so that the kernels are compiled once.
    static GPU: LazyLock<Engine> = LazyLock::new(|| Engine::gpu(0).unwrap());
    cuda_sim::select();
    GPU.clone()
}

fn engines() -> [Engine; 2] {
    [Engine::cpu(), gpu()]
}

/// Registers a pair on both engines, which must agree, and returns the GPU's answer.
#[track_caller]
fn register<P: Sample, D: Rank + Dimension>(
    options: Options,
    reference: ArrayView<'_, P, D>,
    moving: ArrayView<'_, P, D>,
) -> Registration {
    let [cpu, gpu] = engines().map(|engine| {
        Registrar::new(&engine, options.clone()).unwrap().pair(reference.clone(), moving.clone()).unwrap()
    });
    assert_same(&cpu, &gpu);
    gpu
}

#[track_caller]
fn assert_same(a: &Registration, b: &Registration) {
    assert_eq!(a.status(), b.status(), "{a:?} and {b:?}");
    if let Some(shift) = a.shift() {
        assert_near(b, shift, 0.002);
        assert!((a.correlation() - b.correlation()).abs() < 1e-4, "{a:?} and {b:?}");
    }
}

#[track_caller]
fn assert_near(found: &Registration, truth: Shift, tolerance: f64) {
    let error = found.shift().map(|shift| (shift - truth).length());
    assert!(error.is_some_and(|error| error <= tolerance), "{found:?} is not within {tolerance} of {truth}");
}
