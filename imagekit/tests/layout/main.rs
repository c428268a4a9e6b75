//! Layouts of tile scans, files of positions, and the commands `stitch` and `demo`.

#![cfg(feature = "io")]

#[cfg(feature = "cli")]
mod command;
mod grid;
mod metadata;
mod parts;
mod positions;
mod scan;
mod scenes;
mod stage;
mod stage_axes;
mod text;
#[cfg(feature = "cli")]
mod values;

use std::fs;
use std::path::{Path, PathBuf};

use imagekit::Result;
use imagekit::io::{ImageWriter, Metadata, SampleType, Shape, WriteOptions, write_image};
use imagekit::ndarray::{Array, ArrayView, ArrayView3, Axis, Dimension};
use imagekit::stitch::{Layout, Scan};
use tempfile::TempDir;

struct Folder(TempDir);

impl Folder {
    /// With a blank tile of 100 × 50 pixels for each name.
    fn with_tiles(names: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.save("blank.tif", Array::<u8, _>::zeros((50, 100)).view());
        for name in names {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::copy(folder.join("blank.tif"), path).unwrap();
        }
        fs::remove_file(folder.join("blank.tif")).unwrap();
        folder
    }

    fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path().join(name)
    }

    fn save<T: imagekit::io::Sample, D: Dimension>(&self, name: &str, image: ArrayView<'_, T, D>) {
        write_image(self.join(name), image, WriteOptions::new().overwrite(true)).unwrap();
    }

    /// Saves `[c, y, x]` with the metadata that `describe` sets.
    fn save_described(&self, name: &str, image: ArrayView3<'_, u8>, describe: impl FnOnce(&mut Metadata)) {
        let (c, y, x) = image.dim();
        let mut metadata = Metadata::new(Shape { t: 1, z: 1, c, y, x }, SampleType::U8);
        describe(&mut metadata);
        let mut writer = ImageWriter::create(self.join(name), &metadata, WriteOptions::new()).unwrap();
        for plane in metadata.shape.planes() {
            writer.write_plane(plane, image.index_axis(Axis(0), plane.c)).unwrap();
        }
        writer.finish().unwrap();
    }

    /// Saves `text` as `layout.txt`, and reads it.
    fn layout(&self, text: impl AsRef<[u8]>) -> Result<Layout> {
        fs::write(self.join("layout.txt"), text).unwrap();
        Layout::read(self.join("layout.txt"))
    }

    fn scan(&self, text: impl AsRef<[u8]>) -> Result<Scan<'static>> {
        Scan::open(&self.layout(text)?)
    }
}

/// Each tile's name and position, to a thousandth of a pixel.
fn tiles(scan: &Scan<'_>) -> Vec<(String, [f64; 3])> {
    let round = |along: f64| (along * 1e3).round() / 1e3;
    let tiles = scan.tiles().iter().map(|tile| (tile.name().into(), tile.position()));
    tiles.map(|(name, position)| (name, [position.x, position.y, position.z].map(round))).collect()
}

#[track_caller]
fn assert_tiles(scan: &Scan<'_>, expected: &[(&str, [f64; 3])]) {
    let expected: Vec<_> = expected.iter().map(|&(name, position)| (name.to_owned(), position)).collect();
    assert_eq!(tiles(scan), expected);
}

#[track_caller]
fn assert_says(text: impl ToString, words: &[&str]) {
    let text = text.to_string();
    assert!(words.iter().all(|words| text.contains(words)), "{words:?} are not all in: {text}");
}
