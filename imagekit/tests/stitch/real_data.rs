//! Real scans, from the folder that `IMAGEKIT_DATA` names.

use std::path::PathBuf;

use imagekit::Engine;
use imagekit::stitch::{Layout, PlaceOptions, Placement, Position, Scan, place};

use crate::errors;

fn read(path: &str) -> Layout {
    Layout::read(PathBuf::from(std::env::var_os("IMAGEKIT_DATA").expect("IMAGEKIT_DATA is set")).join(path))
        .unwrap()
}

fn stitch(set: &str) -> Placement {
    let scan = Scan::open(&read(&format!("{set}/TileConfiguration.txt"))).unwrap();
    place(&Engine::auto(), &scan, PlaceOptions::new(), |_| {}).unwrap()
}

#[test]
#[ignore = "needs IMAGEKIT_DATA"]
fn mists_nearly_empty_overlaps_are_placed_as_they_were_cut() {
    let truth = Scan::open(&read("mist_phase_5x5/truth_positions.txt")).unwrap();
    let errors =
        errors(stitch("mist_phase_5x5").positions(), truth.tiles().iter().map(|tile| tile.position()), 0);
    assert!(errors.iter().all(|&error| error < 0.1), "{errors:.3?}");
}

/// ASHLAR and multiview-stitcher agree on this offset.
#[test]
#[ignore = "needs IMAGEKIT_DATA"]
fn repetitive_cell_walls() {
    let errors =
        errors(stitch("czi_pair_1x2").positions(), [Position::default(), Position::xy(825.0, -1.6)], 0);
    assert!(errors[1] < 0.3, "{errors:?}");
}
