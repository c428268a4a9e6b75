//! OME-Zarr.

mod reading;
mod replacing;
mod writing;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use imagekit_core::Source;
use imagekit_io::ImageFile;

/// The bytes of every file below a folder.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let of = |path: PathBuf| {
        if path.is_dir() { contents(&path) } else { [(path.clone(), fs::read(path).unwrap())].into() }
    };
    folder.read_dir().unwrap().flat_map(|entry| of(entry.unwrap().path())).collect()
}

/// Every sample of an image of `u16`.
fn samples(image: &ImageFile) -> imagekit_core::Result<Vec<u16>> {
    let mut samples = vec![0; image.shape().samples()];
    image.read(&image.shape().whole(), bytemuck::cast_slice_mut(&mut samples)).map(|()| samples)
}
