//! The images that a file holds, and where the stage was for each.

use std::path::{Path, PathBuf};

use crate::input_file::InputFile;
use crate::{Format, ImageFile, Metadata, ReadOptions, Remedy, Result, StagePosition, Warning, tiff, zarr};

/// A file whose header has been parsed, once for all its images.
pub(crate) trait SeriesFile {
    /// How many images it holds: at least one.
    fn count(&self) -> usize;

    /// Opens an image. `series` is below the count, and the caller notes both in the image.
    fn open(&self, series: usize) -> Result<ImageFile>;

    /// Where an image was taken. `series` is below the count.
    fn place(&self, _series: usize) -> Place {
        Place::default()
    }
}

/// A format with one image to a file and no stage position, and the function that opens it.
pub(crate) struct LoneImage(pub PathBuf, pub fn(&Path) -> Result<ImageFile>);

impl SeriesFile for LoneImage {
    fn count(&self) -> usize {
        1
    }

    fn open(&self, _series: usize) -> Result<ImageFile> {
        self.1(&self.0)
    }
}

/// Where an image was taken, and what it is called.
#[derive(Clone, Debug)]
pub struct Place {
    /// Its x, y and z in µm, or why it has none. Where the format tells how the stage lies to the camera, x runs
    /// along the image's rows and y down its columns.
    pub position: Result<[f64; 3], String>,
    /// Whether µm were assumed, since x or y has no unit.
    pub lacks_unit: bool,
    /// Whether the position counts pixels and slices instead, since the file gives no length.
    pub is_in_pixels: bool,
    /// The image's own name.
    pub name: Option<String>,
    /// The name of its scene or well. Only images of one scene make a mosaic.
    pub scene: Option<String>,
    /// As [`Metadata::is_mosaic`].
    pub is_mosaic: bool,
}

impl Place {
    /// At this position in µm. It has none unless x and y are finite, and any other z is 0.
    pub fn at([x, y, z]: [f64; 3]) -> Self {
        if !(x.is_finite() && y.is_finite()) {
            return Self::default();
        }
        Self { position: Ok([x, y, if z.is_finite() { z } else { 0.0 }]), ..Self::default() }
    }

    /// Gives an image its name and its position, unless it or its first plane has one. A z of 0 is what formats give when they know none.
    pub(crate) fn describe(self, metadata: &mut Metadata) {
        metadata.name = metadata.name.take().or(self.name);
        metadata.position =
            metadata.planes.get(Default::default()).position.zip_with(metadata.position, Option::or);
        if let Some([x, y, z]) = self.position.ok().filter(|_| !self.is_in_pixels) {
            let known = StagePosition::new(Some(x), Some(y), Some(z).filter(|&z| z != 0.0));
            let finite = known.map(|along| along.filter(|along| along.is_finite()));
            metadata.position = metadata.position.zip_with(finite, Option::or);
            metadata.has_unitless_position = self.lacks_unit;
        }
    }
}

impl Default for Place {
    fn default() -> Self {
        let position = Err("it has no stage position".into());
        Self { position, lacks_unit: false, is_in_pixels: false, name: None, scene: None, is_mosaic: false }
    }
}

/// One image of a file, or of a set of files.
#[derive(Debug)]
pub struct StagedImage {
    /// The files that hold its planes: at least one.
    pub files: Vec<PathBuf>,
    /// Where it was taken.
    pub place: Place,
}

/// Each series of the file at `path`, or of the set that it belongs to; none if it is a TIFF file that tells of
/// no stage.
pub fn staged_images(path: &Path) -> Result<Vec<StagedImage>> {
    let images = |file: &dyn SeriesFile| {
        let image = |series| StagedImage { files: vec![path.to_owned()], place: file.place(series) };
        Ok((0..file.count()).map(image).collect())
    };
    if zarr::is_zarr(path) {
        return images(&zarr::Collection::parse(path)?);
    }
    let file = InputFile::open(path)?;
    match Format::from_content(&file)? {
        Format::Tiff | Format::OmeTiff => tiff::staged_images(file),
        format => images(&*format.parse(file)?),
    }
}

/// Whether the file at `path` is named as an image or a part of one, or begins as one.
pub fn is_image(path: &Path) -> bool {
    Format::names_image(path)
        || crate::unread::refusal(path).is_some()
        || InputFile::open(path).is_ok_and(|file| Format::from_content(&file).is_ok())
}

/// The image that `options` choose, or else the first.
pub(crate) fn open(file: &dyn SeriesFile, path: &Path, options: ReadOptions) -> Result<ImageFile> {
    let count = file.count();
    let series = options.checked_series(path, count)?.unwrap_or(0);
    let mut image = file.open(series)?;
    (image.series, image.series_count) = (series, count);
    file.place(series).describe(&mut image.metadata);
    if count > 1 && options.series.is_none() {
        let cause = format!("it holds {count} images, and series 0 is read");
        image.warnings.push(Warning::new(cause, Remedy::Series));
    }
    Ok(image)
}
