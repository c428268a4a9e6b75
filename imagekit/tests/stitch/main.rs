//! Placing tiles, on scans that are made from known positions.

mod content;
mod engines;
mod evidence;
mod layouts;
mod mistakes;
#[cfg(feature = "io")]
mod real_data;
mod rounds;
#[cfg(feature = "cli")]
mod rounds_command;
mod scene;
mod slide;

use imagekit::Engine;
use imagekit::stitch::{Basis, PlaceOptions, Placement, Position, Scan, place};

use scene::Shot;

/// Places the tiles on the CPU, or on the card if there is one. The simulator is too slow for whole scans.
fn stitch(shots: &[Shot]) -> Placement {
    let engine =
        if cuda_sim::select() == cuda_sim::Target::Gpu { Engine::gpu(0).unwrap() } else { Engine::cpu() };
    stitch_on(&engine, shots, PlaceOptions::new())
}

fn stitch_on(engine: &Engine, shots: &[Shot], options: PlaceOptions) -> Placement {
    let scan = Scan::from_arrays(shots.iter().map(|shot| (&shot.pixels, shot.nominal))).unwrap();
    place(engine, &scan, options, |_| {}).unwrap()
}

/// Each position's distance from the truth, once the tile `anchor` coincides.
fn errors(found: &[Position], truth: impl IntoIterator<Item = Position>, anchor: usize) -> Vec<f64> {
    let gaps: Vec<_> = found.iter().zip(truth).map(|(a, b)| [a.x - b.x, a.y - b.y, a.z - b.z]).collect();
    gaps.iter()
        .map(|gap| (0..3).map(|axis| (gap[axis] - gaps[anchor][axis]).powi(2)).sum::<f64>().sqrt())
        .collect()
}

#[track_caller]
fn assert_within(placement: &Placement, shots: &[Shot], tolerance: f64) {
    let errors = errors(placement.positions(), shots.iter().map(|shot| shot.truth), 0);
    assert!(errors.iter().all(|&error| error <= tolerance), "{errors:.3?}\n{:#?}", placement.links());
}

/// Every tile is right, and none is doubted.
#[track_caller]
fn assert_placed(shots: &[Shot], tolerance: f64) -> Placement {
    let placement = stitch(shots);
    assert_within(&placement, shots, tolerance);
    assert!(placement.bases().iter().all(|&basis| basis == Basis::Links), "{:?}", placement.bases());
    assert_eq!(placement.warnings(), [""; 0]);
    placement
}
