//! The two engines agree.

use imagekit::Engine;
use imagekit::stitch::PlaceOptions;

use crate::scene::{Microscope, grid};
use crate::{errors, stitch_on};

#[test]
fn clear_empty_and_repeating_overlaps_come_out_the_same() {
    let microscope = Microscope {
        size: [72, 64, 1],
        contrast: &|x, _| f64::from(x < 80.0),
        texture: &|x, y| if x > 135.0 { 30.0 * (0.7 * x).sin() * (0.6 * y).sin() } else { 0.0 },
        ..Microscope::default()
    };
    let shots = microscope.scan(&grid([4, 1], [47.0, 0.0], 1.5, 1));
    cuda_sim::select();
    let [cpu, gpu] = [Engine::cpu(), Engine::gpu(0).unwrap()]
        .map(|engine| stitch_on(&engine, &shots, PlaceOptions::new()));
    let verdicts = [&cpu, &gpu]
        .map(|placement| placement.links().iter().map(|link| link.verdict().to_string()).collect::<Vec<_>>());
    assert_eq!(verdicts, [["trusted", "failed", "chosen"]; 2]);
    assert!(
        errors(cpu.positions(), gpu.positions().iter().copied(), 0).iter().all(|&error| error < 0.01),
        "{cpu:?}\n{gpu:?}"
    );
}
