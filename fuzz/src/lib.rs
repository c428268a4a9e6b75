//! What the targets share.

mod allocator;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use imagekit_io::{self as io, ImageFile};

/// A temporary folder of this process's own.
pub fn folder() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| tempfile::tempdir().unwrap().keep());
    &FOLDER
}

/// Checks that a message is one line that a person can read.
pub fn check_message(message: &str) {
    assert!(!message.is_empty() && !message.contains(char::is_control), "{message:?}");
}

/// Checks an image against its own metadata, or that the refusal is readable.
pub fn check_image(opened: io::Result<ImageFile>) -> Option<ImageFile> {
    const MOST_PIXELS: usize = 1 << 16;
    let image = opened.inspect_err(|error| check_message(&error.to_string())).ok()?;
    let (shape, calibration) = (image.shape(), image.calibration());
    assert!((1..=io::limits::MAX_PLANES).contains(&shape.plane_count()));
    assert!([shape.x, shape.y].iter().all(|side| (1..=io::limits::MAX_SIDE).contains(side)));
    assert!(image.series() < image.series_count() && (1..=shape.y).contains(&image.block_rows()));
    assert!([0, shape.c].contains(&image.metadata().channel_names.len()));
    for step in [calibration.x, calibration.y, calibration.z, calibration.t].into_iter().flatten() {
        assert!(step.is_finite() && step > 0.0, "{calibration:?}");
    }
    image.warnings().iter().for_each(|warning| check_message(warning));

    let rows = shape.y.min(MOST_PIXELS / shape.x);
    for plane in shape.planes().step_by(shape.plane_count().div_ceil(2)) {
        match image.read_rows(plane, 0..rows) {
            Err(error) => check_message(&error.to_string()),
            Ok(all) => {
                assert_eq!((all.shape(), all.sample_type()), (&[rows, shape.x][..], image.sample_type()));
                // The last row is the same when it is read alone.
                let last = image.read_rows(plane, rows.saturating_sub(1)..rows).unwrap().into_f32();
                let [all, last] = [all.into_f32(), last].map(|rows| rows.into_raw_vec_and_offset().0);
                assert!(all.iter().rev().zip(last.iter().rev()).all(|(a, b)| a.to_bits() == b.to_bits()));
            }
        }
    }
    Some(image)
}
