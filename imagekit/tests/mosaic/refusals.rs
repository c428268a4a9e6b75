use std::fmt::Debug;

use imagekit::Xyz;
use imagekit::ndarray::{Array2, Array3};
use imagekit::stitch::{FuseOptions, Mosaic, Placement, Position, Scan, estimate_flat};

#[track_caller]
pub fn assert_refused(outcome: imagekit::Result<impl Debug>, words: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

fn with_scan(widths: [usize; 3], check: impl FnOnce(&Scan<'_>)) {
    let tiles = widths.map(|width| Array2::<u8>::ones((4, width)));
    check(&Scan::from_arrays(tiles.iter().map(|tile| (tile, Position::default()))).unwrap());
}

const HOME: Position = Position::xy(0.0, 0.0);

#[test]
fn positions_must_fit_the_scan_and_lie_near_each_other() {
    with_scan([6; 3], |scan| {
        let new = |positions: &[Position]| Mosaic::new(scan, positions, FuseOptions::new());
        assert_refused(new(&[HOME; 2]), "the number of positions must be that of the tiles, not 2");
        assert_refused(new(&[HOME, HOME, Position::xy(f64::NAN, 0.0)]), "not NaN");
        assert_refused(
            new(&[HOME, Position::xy(-1e9, 0.0), HOME]),
            r#"1000000006×4 pixels, from "tile 1" to "tile 2""#,
        );
        assert_refused(new(&[HOME, Position::xy(1e6, 1e6), HOME]), "nearly all empty");
        assert_refused(new(&[HOME, Position::new(1e7, 1e7, 1e7), HOME]), "nearly all empty");
    });
}

#[test]
fn flat_and_dark_images_must_fit_every_tile() {
    let refused = |widths, options, words| {
        with_scan(widths, |scan| assert_refused(Mosaic::new(scan, &[HOME; 3], options), words))
    };
    let (new, even) = (FuseOptions::new, Array3::ones((1, 4, 6)));
    refused([6, 5, 6], new().flat(even.clone()), "the flat image for tile 1 is 6×4, but 5×4 is needed");
    refused([6; 3], new().dark(Array3::ones((2, 4, 6))), "must be 1 or that of the tiles, not 2");
    refused([6; 3], new().flat(even.clone()).dark(even), "brighter than the dark one");
    with_scan([6, 5, 6], |scan| {
        assert_refused(estimate_flat(scan, Placement::of_layout(scan).positions(), None, None), "tile 1")
    });
}

#[test]
fn reads_must_fit_the_mosaic() {
    with_scan([6; 3], |scan| {
        let mosaic = Mosaic::new(scan, &[HOME; 3], FuseOptions::new()).unwrap();
        let read = |time, channel, start| {
            mosaic.read_into(time, channel, start, Array2::<u8>::ones((2, 2)).view_mut())
        };
        assert_refused(read(1, 0, Xyz::all(0)), "there is no time point 1");
        assert_refused(read(0, 1, Xyz::all(0)), "there is no channel 1");
        assert_refused(read(0, 0, Xyz::new(0, 3, 0)), "within its height, not 5");
        assert_refused(read(0, 0, Xyz::new(usize::MAX, 0, 0)), "within its width");
        assert_refused(
            mosaic.read_into(0, 0, Xyz::all(0), Array2::<f32>::ones((2, 2)).view_mut()),
            "the mosaic is u8, not f32",
        );
        assert_refused(mosaic.preview(0, 0..1, 0), "step");
    });
}
