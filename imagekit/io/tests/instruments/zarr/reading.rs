//! Stores that zarr-python wrote, by `stores.py`, and what is made of them by hand.

use std::fs;
use std::path::{Path, PathBuf};

use imagekit_core::Source;
use imagekit_io::{ErrorKind, Format, ImageFile, PlaneIndex, ReadOptions, Shape, staged_images};
use tempfile::TempDir;

use super::{contents, samples};
use crate::built::assert_samples;

macro_rules! stores {
    ($($name:literal $shape:expr,)*) => {
        /// With the lengths of t, z and c.
        const STORES: &[(&str, &[u8], [usize; 3])] = &[$(($name, include_bytes!(concat!("stores/", $name)), $shape)),*];
    };
}

stores! {
    "blosc-lz4" [2, 3, 2],
    "blosc-lz4-bits" [2, 3, 2],
    "blosc-blosclz" [2, 3, 2],
    "blosc-zlib" [2, 3, 2],
    "blosc-zstd-bits" [2, 3, 2],
    "zlib-fortran-big" [1, 3, 1],
    "lz4-shuffle" [1, 1, 2],
    "plain" [1, 1, 1],
    "zstd-transposed" [2, 1, 2],
    "shards-end" [2, 3, 2],
    "shards-start" [2, 3, 2],
    "plate" [1, 1, 1],
    "series" [1, 1, 1],
}

pub struct Store {
    pub path: PathBuf,
    _folder: TempDir,
}

impl Store {
    pub fn new(name: &str) -> Self {
        const MARK: &[u8] = b"\0FILE ";
        let folder = tempfile::tempdir().unwrap();
        let (path, mut packed) =
            (folder.path().join("image.zarr"), STORES.iter().find(|store| store.0 == name).unwrap().1);
        while let Some(start) = packed.windows(MARK.len()).rposition(|bytes| bytes == MARK) {
            let file = &packed.split_off(start..).unwrap()[MARK.len()..];
            let end = file.iter().position(|&byte| byte == b'\n').unwrap();
            let name = path.join(str::from_utf8(&file[..end]).unwrap());
            fs::create_dir_all(name.parent().unwrap()).unwrap();
            fs::write(name, &file[end + 1..]).unwrap();
        }
        Self { path, _folder: folder }
    }

    #[track_caller]
    fn edited(self, file: &str, from: &str, to: &str) -> Self {
        let text = fs::read_to_string(self.path.join(file)).unwrap();
        assert!(text.contains(from), "{text}");
        fs::write(self.path.join(file), text.replacen(from, to, 1)).unwrap();
        self
    }

    fn open(&self) -> ImageFile {
        ImageFile::open(&self.path).unwrap()
    }

    #[track_caller]
    fn assert_refused(&self, kind: ErrorKind, words: &str) {
        let error = ImageFile::open(&self.path).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(words), "{error}");
    }
}

fn places(path: &Path) -> Vec<(Option<String>, [f64; 3])> {
    let images = staged_images(path).unwrap().into_iter();
    images.map(|image| (image.place.scene, image.place.position.unwrap())).collect()
}

#[test]
fn every_codec_and_order_is_read() {
    for &(name, _, [t, z, c]) in STORES {
        println!("{name}");
        assert_samples(&Store::new(name).open(), 0, [t, z, c, 9, 20]);
    }
}

#[test]
fn calibration_position_and_channels_are_read() {
    for name in ["blosc-lz4", "shards-end"] {
        let store = Store::new(name);
        let image = store.open();
        let (metadata, steps) = (image.metadata(), image.calibration());
        assert_eq!((image.format(), image.has_axes(), image.warnings()), (Format::OmeZarr, true, &[][..]));
        assert_eq!([steps.x, steps.y, steps.z, steps.t], [0.25, 0.5, 1.5, 0.25].map(Some));
        assert_eq!(metadata.position.to_array(), [0.0, -7.5, 0.0].map(Some));
        assert_eq!(metadata.channel_names, ["DAPI", "a \"NaN\""]);
        assert_eq!(
            (metadata.channel(1).color(), metadata.channel(1).range),
            (Some([0, 255, 128]), Some([10.0, 900.0]))
        );
    }
}

#[test]
fn the_transformations_of_all_levels_follow_those_of_one() {
    let shared = r#""coordinateTransformations":[{"type":"scale","scale":[2,4]},{"type":"translation","translation":[1,2]}],"axes""#;
    let store = Store::new("plain").edited(".zattrs", r#""axes""#, shared);
    assert_eq!(
        (store.open().calibration().x, places(&store.path)),
        (Some(1.0), vec![(None, [2.0, -14.0, 0.0])])
    );

    let store = Store::new("plain").edited(".zattrs", "micrometer", "furlong");
    assert_eq!(store.open().warnings(), ["the calibration of y (0.5 in 'furlong') is dropped"]);
}

#[test]
fn a_missing_chunk_has_the_fill_value() {
    let store = Store::new("plain").edited("0/.zarray", r#""fill_value":0"#, r#""fill_value":777"#);
    fs::remove_file(store.path.join("0/1.0")).unwrap();
    let row = store.open().read_rows(PlaneIndex::default(), 5..6).unwrap().into_f32();
    assert_eq!([row[[0, 10]], row[[0, 11]]], [777.0, 41.0]);
}

#[test]
fn labels_that_are_passed_over_are_named() {
    let store = Store::new("plain");
    fs::create_dir(store.path.join("labels")).unwrap();
    fs::write(store.path.join("labels/.zattrs"), r#"{"labels": ["nuclei"]}"#).unwrap();
    assert_eq!(
        store.open().warnings(),
        ["its label images are not read; for one, give its folder in labels/"]
    );
}

#[test]
fn nested_chunks_are_found_where_nothing_says_so() {
    let store = Store::new("blosc-lz4").edited("0/.zarray", "dimension_separator", "other");
    assert_samples(&store.open(), 0, [2, 3, 2, 9, 20]);
}

#[test]
fn a_deep_chunk_is_decoded_once_for_all_its_planes() {
    let store = Store::new("zlib-fortran-big");
    let image = store.open();
    assert_eq!(image.chunk_shape(), Shape { t: 1, z: 2, c: 1, y: 5, x: 20 });
    image.read_plane(PlaneIndex::default()).unwrap();
    fs::write(store.path.join("0/0.0.0"), "spoilt").unwrap();
    let second = PlaneIndex { z: 1, ..PlaneIndex::default() };
    assert_eq!(image.read_plane(second).unwrap().into_f32()[[0, 1]], 217.0);
    // Now that all of it has been read, it is no longer kept.
    assert!(image.read_plane(second).is_err());
}

#[test]
fn fields_are_series_and_wells_are_scenes() {
    let plate = Store::new("plate");
    let scenes = ["A1", "A1", "B3", "B3"].into_iter().zip([0.0, 4.0, 8.0, 12.0]);
    assert_eq!(
        places(&plate.path),
        Vec::from_iter(scenes.map(|(well, x)| (Some(well.into()), [x, -7.5, 0.0])))
    );
    assert_samples(
        &ImageFile::open_with(&plate.path, ReadOptions::new().series(2)).unwrap(),
        2,
        [1, 1, 1, 9, 20],
    );
    // A well, a field and a level open alone.
    for (part, count) in [("B/3", 2), ("B/3/0", 1), ("B/3/0/0", 1)] {
        let image = ImageFile::open(plate.path.join(part)).unwrap();
        assert_eq!((image.series_count(), image.calibration().x), (count, Some(0.25)));
        assert_samples(&image, 2, [1, 1, 1, 9, 20]);
    }
    let rounds = plate.edited("A/1/.zattrs", r#""path":"1""#, r#""path":"1","acquisition":2"#);
    assert_eq!(places(&rounds.path)[1].0.as_deref(), Some("A1 acquisition 2"));
}

#[test]
fn bioformats2raw_has_positions_and_details_in_xml() {
    let store = Store::new("series");
    assert_eq!(places(&store.path), [(None, [1000.0, 2000.0, 0.0]), (None, [3000.0, 2000.0, 0.0])]);
    let second = ImageFile::open_with(&store.path, ReadOptions::new().series(1)).unwrap();
    assert_eq!(second.metadata().position.x, Some(3000.0));
    assert_eq!(second.metadata().channel(0).emission, Some(520.0));
    assert_eq!(second.metadata().planes.get(PlaneIndex::default()).exposure, Some(0.5));
    assert_samples(&second, 1, [1, 1, 1, 9, 20]);
}

#[test]
fn what_is_not_understood_is_refused_by_name() {
    for (store, file, from, to, words) in [
        ("plain", "0/.zarray", "<u2", "<c8", "data type '<c8'"),
        ("plain", "0/.zarray", r#""filters":null"#, r#""filters":[{"id":"delta"}]"#, "codec 'delta'"),
        ("blosc-zlib", "0/.zarray", "zlib", "snappy", "Snappy"),
        ("shards-end", "zarr.json", r#""version":"0.5""#, r#""version":"0.6""#, "OME-Zarr 0.6"),
        ("shards-end", "0/zarr.json", "regular", "rectilinear", "chunk grid 'rectilinear'"),
        ("shards-end", "0/zarr.json", r#""shape""#, r#""novel":{},"shape""#, "extension 'novel'"),
        ("blosc-lz4", ".zattrs", r#""name":"t","type":"time""#, r#""name":"angle""#, "axis 'angle'"),
    ] {
        Store::new(store).edited(file, from, to).assert_refused(ErrorKind::Unsupported, words);
    }
    Store::new("plain")
        .edited(".zattrs", "multiscales", "other")
        .assert_refused(ErrorKind::NotAnImage, "no OME-Zarr");
    Store::new("plain")
        .edited("0/.zarray", "[5,11]", "[50000,50000]")
        .assert_refused(ErrorKind::TooLarge, "chunk");
    Store::new("plain")
        .edited("0/.zarray", "[9,20]", "[9,99999999]")
        .assert_refused(ErrorKind::TooLarge, "a side");
}

#[test]
fn a_path_cannot_leave_the_store() {
    for path in ["../image.zarr/0", "/0", "0/../0", r"..\\image.zarr\\0", "C:0", "", "."] {
        let store = Store::new("plain").edited(".zattrs", r#""path":"0""#, &format!(r#""path":"{path}""#));
        store.assert_refused(ErrorKind::Damaged, "does not lead into the store");
    }
    #[cfg(unix)]
    {
        let (store, other) = (Store::new("plain"), Store::new("plain"));
        fs::remove_dir_all(store.path.join("0")).unwrap();
        std::os::unix::fs::symlink(other.path.join("0"), store.path.join("0")).unwrap();
        store.assert_refused(ErrorKind::Damaged, "does not lead into the store");
    }
}

#[test]
fn a_truncated_file_is_an_error_and_a_changed_one_no_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    for &(name, ..) in STORES.iter().filter(|store| !["plate", "series"].contains(&store.0)) {
        let store = Store::new(name);
        let files =
            Vec::from_iter(contents(&store.path).into_iter().filter(|(path, _)| !path.ends_with(".zgroup")));
        for _ in 0..30 {
            let (path, bytes) = random.choice(&files).unwrap();
            fs::write(path, &bytes[..random.usize(..bytes.len())]).unwrap();
            let outcome = ImageFile::open(&store.path).map_err(Into::into).and_then(|image| samples(&image));
            let error = outcome.expect_err(&path.to_string_lossy()).to_string();
            assert!(error.contains("truncated") || error.contains("damaged"), "{error}");

            let mut changed = bytes.clone();
            for _ in 0..random.usize(1..4) {
                // Headers are at the start.
                let at = random.usize(..bytes.len()) >> random.choice([0, 0, 3]).unwrap();
                changed[at] = [0, 1, 0xff, random.u8(b'0'..=b'9'), random.u8(..)][random.usize(..5)];
            }
            fs::write(path, changed).unwrap();
            if let Ok(image) = ImageFile::open(&store.path) {
                image
                    .shape()
                    .planes()
                    .take(12)
                    .for_each(|plane| drop(image.read_rows(plane, 0..image.shape().y.min(9))));
            }
            fs::write(path, bytes).unwrap();
        }
    }
}

#[test]
fn labels_and_tables_are_named_as_left_behind() {
    let store = Store::new("plain");
    let warnings = || {
        let metadata = ImageFile::open(&store.path).unwrap().metadata().clone();
        let output = store.path.with_file_name("copy.ome.tif");
        imagekit_io::ImageWriter::create(output, &metadata, Default::default()).unwrap().warnings().concat()
    };
    assert_eq!(warnings(), "");
    fs::create_dir(store.path.join("labels")).unwrap();
    assert!(warnings().contains("ROIs or overlays are not carried over"));
    fs::create_dir(store.path.join("tables")).unwrap();
    assert!(warnings().contains("and its annotations"));
}
