//! TIFF's dialects. Each page is filled with one value, which tells where it was stored.

mod lsm;
mod metamorph;
mod micromanager;
mod notes;
mod ome;
mod scanimage;

use std::path::{Path, PathBuf};

use imagekit_io::{ImageFile, ReadOptions, staged_images};
use tempfile::tempdir;
use test_support::tiff_builder::{Page, encode, save, stack};

use crate::built::{date, times};

fn write(folder: &Path, name: &str, bytes: &[u8]) -> PathBuf {
    let path = folder.join(name);
    std::fs::write(&path, bytes).unwrap();
    path
}

fn with_text(page: Page, code: u16, text: &str) -> Page {
    page.tag(code, 2, text.len() as u32 + 1, [text.as_bytes(), b"\0"].concat())
}

fn longs(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn series(path: &Path, series: usize) -> ImageFile {
    ImageFile::open_with(path, ReadOptions::new().series(series)).unwrap()
}

/// The lengths of t, z and c, and each plane's last pixel in that order.
fn contents(image: &ImageFile) -> ([usize; 3], Vec<u8>) {
    let shape = image.shape();
    let last = |plane| *image.read_plane(plane).unwrap().into_f32().last().unwrap() as u8;
    ([shape.t, shape.z, shape.c], shape.planes().map(last).collect())
}

fn rounded(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}

/// The steps along x, y, z and t, with 0 for none.
fn steps(image: &ImageFile) -> [f64; 4] {
    let steps = image.calibration();
    [steps.x, steps.y, steps.z, steps.t].map(|step| step.map_or(0.0, rounded))
}

fn positions(path: &Path) -> Vec<[f64; 3]> {
    staged_images(path).unwrap().into_iter().map(|image| image.place.position.unwrap().map(rounded)).collect()
}

#[track_caller]
fn assert_warns(image: &ImageFile, words: &str) {
    assert!(image.warnings().concat().contains(words), "{:?}", image.warnings());
}

/// Cuts and changes the file `damaged`, and reads all that can be read of `opened`. A cut file must not give other
/// pixels in the same shape.
fn survives_damage(damaged: &Path, opened: &Path) {
    let read = || {
        drop(staged_images(opened));
        let image = ImageFile::open(opened).ok()?;
        let planes =
            image.shape().planes().take(50).map(|plane| Some(image.read_rows(plane, 0..1).ok()?.into_f32()));
        Some((image.shape(), planes.collect::<Option<Vec<_>>>()?))
    };
    let (bytes, whole, mut rng) =
        (std::fs::read(damaged).unwrap(), read().unwrap(), fastrand::Rng::with_seed(1));
    // For other readers, and as a seed for the fuzzer, which finds an index after its name.
    if let Some(folder) = std::env::var_os("IMAGEKIT_BUILT").filter(|_| damaged == opened) {
        let index = std::fs::read(opened.with_file_name("NDTiff.index"))
            .map(|index| [b"NDTiff.index", &index[..]].concat());
        write(
            folder.as_ref(),
            &opened.file_name().unwrap().to_string_lossy(),
            &[bytes.clone(), index.unwrap_or_default()].concat(),
        );
    }
    for _ in 0..40 {
        std::fs::write(damaged, &bytes[..rng.usize(..bytes.len())]).unwrap();
        assert!(read().is_none_or(|cut| cut.0 != whole.0 || cut == whole));
    }
    for _ in 0..150 {
        let mut changed = bytes.clone();
        for _ in 0..rng.usize(1..4) {
            changed[rng.usize(..bytes.len())] = [0, 255, b'9', rng.u8(..)][rng.usize(..4)];
        }
        std::fs::write(damaged, changed).unwrap();
        read();
    }
}

#[test]
fn the_arrays_of_tifffile_are_series_but_appended_planes_are_a_stack() {
    let folder = tempdir().unwrap();
    let unlisted = Page::filled(0).pixels([[7; 6], [8; 6]].concat());
    let pages = [
        stack(r#"{"shape": [2, 2, 3], "axes": "TYX"}"#, [0, 1]),
        stack(r#"{"shape": [2, 2, 2, 3], "axes": "CZYX"}"#, 2..6),
        vec![unlisted.described(r#"{"shape": [2, 2, 3], "axes": "CYX", "truncated": true}"#)],
    ];
    let path = write(folder.path(), "arrays.tif", &encode(&pages.concat()));
    assert_eq!(contents(&series(&path, 0)), ([2, 1, 1], vec![0, 1]));
    assert_eq!(contents(&series(&path, 1)), ([1, 2, 2], vec![2, 4, 3, 5]));
    assert_eq!(contents(&series(&path, 2)), ([1, 1, 2], vec![7, 8]));
    assert_warns(&ImageFile::open(&path).unwrap(), "it holds 3 images, and series 1 is read");
    let bare = ImageFile::open_with(&path, ReadOptions::new().ignore_description(true)).unwrap();
    assert_eq!(bare.lost_in_place(&path).unwrap().as_deref(), Some("its description"));
    survives_damage(&path, &path);

    let planes = [1, 2, 3].map(|value| Page::filled(value).described(r#"{"shape": [2, 3]}"#));
    let image = ImageFile::open(save(folder.path(), "planes.tif", &planes)).unwrap();
    assert_eq!((contents(&image), image.series_count()), (([1, 3, 1], vec![1, 2, 3]), 1));
}

/// The values are those that tifffile gives.
#[test]
#[ignore = "needs IMAGEKIT_DATA"]
fn real_files_have_their_axes_and_calibration() {
    let folder = Path::new(&std::env::var_os("IMAGEKIT_DATA").unwrap()).join("instruments");
    let movie = ImageFile::open(folder.join("ndtiff/ndtiffv3.0_test_NDTiffStack.tif")).unwrap();
    assert_eq!(contents(&movie).0, [5, 1, 2]);
    assert_eq!(movie.metadata().channel_names, ["DAPI", "FITC"]);
    let site = folder.join("metaseries/site.tif");
    assert_eq!(steps(&series(&site, 0)), [1.3668, 1.3668, 0.0, 0.0]);
    assert_eq!(positions(&site), [[79813.4, 41385.4, 9343.19]]);
}
