use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use imagekit_core::executor::prefer_huge_pages;
use ndarray::{Dimension, Ix2, Ix3};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::input_file::InputFile;
use crate::parts::{FileSet, Listing};
use crate::planes::{PlaneReader, Rect, check_rows, row_bytes};
use crate::series::SeriesFile;
use crate::{
    Axes, Calibration, Error, Format, Metadata, OmeSets, PlaneIndex, Result, Sample, SampleType, Samples,
    Shape, Warning, folder, palette, series, tiff, zarr,
};

/// An open image, whose planes are read on demand. Several threads may read at once.
pub struct ImageFile {
    path: PathBuf,
    pub(crate) format: Format,
    pub(crate) metadata: Metadata,
    pub(crate) stored_type: &'static str,
    pub(crate) has_axes: bool,
    pub(crate) series: usize,
    pub(crate) series_count: usize,
    pub(crate) file_count: usize,
    /// Set if its own description spreads it over several files.
    pub(crate) set: Option<Arc<FileSet>>,
    pub(crate) block_rows: usize,
    pub(crate) warnings: Vec<Warning>,
    pub(crate) reader: Box<dyn PlaneReader>,
}

/// Settings for [`ImageFile::open_with`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct ReadOptions {
    pub(crate) series: Option<usize>,
    pub(crate) ignore_description: bool,
    pub(crate) axes: Option<Axes>,
    pub(crate) apply_palette: Option<bool>,
    /// Whether a ScanImage file gives all its frames as a movie, since its volumes go on in other files.
    pub(crate) as_frames: bool,
}

impl ReadOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Which image to read, from 0, where a file holds several. The default is the first that an OME-TIFF
    /// file has planes of, and the largest of a plain TIFF file.
    pub fn series(self, series: usize) -> Self {
        Self { series: Some(series), ..self }
    }

    /// Whether to take a TIFF file's pages as a z stack whatever its description says.
    pub fn ignore_description(self, ignore_description: bool) -> Self {
        Self { ignore_description, ..self }
    }

    /// States how the planes divide among t, z and c, as ImageJ's Stack to Hyperstack does.
    pub fn axes(self, axes: Axes) -> Self {
        Self { axes: Some(axes), ..self }
    }

    /// Whether samples that only number the colours of a [palette](crate::Lut::palette) are read as those colours, as they
    /// must be before they are filtered, resampled or blended. `false` gives the numbers, as of a label image. So does the
    /// default, but then jobs [refuse](Metadata::check_values) to compute with them.
    pub fn apply_palette(self, apply_palette: bool) -> Self {
        Self { apply_palette: Some(apply_palette), ..self }
    }

    /// Applies palettes, unless that was ruled out.
    #[doc(hidden)]
    pub fn or_apply_palette(self) -> Self {
        self.apply_palette(self.apply_palette.unwrap_or(true))
    }

    /// The series asked for, if a file with `count` of them has it.
    pub(crate) fn checked_series(self, path: &Path, count: usize) -> Result<Option<usize>> {
        match self.series {
            Some(series) if series >= count => Err(Error::invalid(
                path,
                format!("there is no series {series}; choose from 0 to {}", count - 1),
            )),
            series => Ok(series),
        }
    }
}

impl ImageFile {
    /// Opens a file of any [`Format`], known by its content, or a folder of planes. No pixels are decoded yet.
    ///
    /// Where each channel, slice or time point is a file, give a pattern of their names, such as `z{z}_{ch}_*.tif`, or a
    /// CSV table with the columns `file` and any of `channel`, `slice` and `time`.
    ///
    /// # Errors
    /// If the file is missing, truncated, damaged, not an image, or beyond the [`limits`](crate::limits).
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, ReadOptions::new())
    }

    /// [`open`](Self::open) with choices.
    ///
    /// # Errors
    /// Also if the file lacks the series asked for, or the axes stated do not fit it.
    pub fn open_with(path: impl AsRef<Path>, options: ReadOptions) -> Result<Self> {
        let path = path.as_ref();
        match Listing::of(path)? {
            Some(listing) => listing.open(path, options),
            None => Self::open_as_stored(path, options)?.with_axes(options),
        }
    }

    /// Opens one file with each of the choices, which differ in their series. The file is parsed once, and
    /// its images share one handle. Files that are opened with the same `sets` share their OME-XML.
    #[doc(hidden)]
    pub fn open_each(path: &Path, choices: &[ReadOptions], sets: &OmeSets) -> Result<Vec<Result<Self>>> {
        let images = Self::open_each_as_stored(path, choices, sets)?;
        Ok(images.into_iter().zip(choices).map(|(image, &options)| image?.with_axes(options)).collect())
    }

    pub(crate) fn with_axes(mut self, options: ReadOptions) -> Result<Self> {
        self.metadata.has_assumed_axes = options.axes.is_none() && !self.has_axes && self.shape().z > 1;
        match options.axes {
            Some(axes) => axes.apply(Self { set: None, ..self }),
            None => Ok(self),
        }
    }

    /// Stated axes are not applied yet, but there is no warning of guessed ones.
    pub(crate) fn open_as_stored(path: &Path, options: ReadOptions) -> Result<Self> {
        Self::open_each_as_stored(path, &[options], &OmeSets::default())?.swap_remove(0)
    }

    pub(crate) fn open_each_as_stored(
        path: &Path,
        choices: &[ReadOptions],
        sets: &OmeSets,
    ) -> Result<Vec<Result<Self>>> {
        let each = |file: &dyn SeriesFile| -> Vec<_> {
            let open = |&options: &ReadOptions| {
                let mut image = series::open(file, path, options)?;
                let remark = "it is no TIFF file, so it has no bare pages, and is read with its own axes";
                image.warnings.extend((options.ignore_description && image.has_axes).then(|| remark.into()));
                Ok(image)
            };
            choices.iter().map(open).collect()
        };
        let images = match InputFile::open_unless_folder(path)? {
            None if zarr::is_zarr(path) => each(&zarr::Collection::parse(path)?),
            None => choices.iter().map(|&options| folder::open(path, options)).collect(),
            Some(file) => match Format::from_content(&file)? {
                Format::Tiff => tiff::open_each(file, choices, sets)?,
                Format::OmeTiff => tiff::open_companion(path, choices, sets)?,
                format => each(&*format.parse(file)?),
            },
        };
        let checked = |(image, options): (Result<Self>, &ReadOptions)| {
            let image = image?;
            options.checked_series(path, image.series_count)?;
            palette::as_chosen(image, options.apply_palette)
        };
        Ok(images.into_iter().zip(choices).map(checked).collect())
    }

    /// One series in one file, with nothing to remark.
    pub(crate) fn new(
        path: &Path,
        format: Format,
        metadata: Metadata,
        reader: impl PlaneReader + 'static,
    ) -> Self {
        Self {
            path: path.to_owned(),
            format,
            stored_type: metadata.sample_type.name(),
            metadata,
            has_axes: false,
            series: 0,
            series_count: 1,
            file_count: 1,
            set: None,
            block_rows: 1,
            warnings: Vec::new(),
            reader: Box::new(reader),
        }
    }

    /// The path that was opened.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// How the image is stored.
    pub fn format(&self) -> Format {
        self.format
    }

    /// All that is known of the image besides its pixels.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// The length of each axis.
    pub fn shape(&self) -> Shape {
        self.metadata.shape
    }

    /// The type that samples are read as.
    pub fn sample_type(&self) -> SampleType {
        self.metadata.sample_type
    }

    /// The size of a voxel and the time between frames.
    pub fn calibration(&self) -> &Calibration {
        &self.metadata.calibration
    }

    /// NumPy's name for the type in the file. It differs from [`sample_type`](Self::sample_type) for `bool`,
    /// `int8` and `float16`.
    pub fn stored_type(&self) -> &'static str {
        self.stored_type
    }

    /// Whether the file or [`ReadOptions::axes`] says what its axes are. If not, planes were taken as z, and a folder's stacks as t.
    pub fn has_axes(&self) -> bool {
        self.has_axes
    }

    /// Which of the file's images this is, from 0.
    pub fn series(&self) -> usize {
        self.series
    }

    /// How many images the file holds: stage positions, say.
    pub fn series_count(&self) -> usize {
        self.series_count
    }

    /// How many files hold its planes: more than one for an OME-TIFF set, a pattern or a table.
    pub fn file_count(&self) -> usize {
        self.file_count
    }

    /// Which file of its set holds each plane, unless its axes were stated.
    #[doc(hidden)]
    pub fn file_set(&self) -> Option<Arc<FileSet>> {
        self.set.clone()
    }

    /// How many rows are decoded together. Reading a plane in multiples of this decodes nothing twice.
    pub fn block_rows(&self) -> usize {
        self.block_rows
    }

    /// What a user should know about how the file was understood, a line each.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Reads one plane, as `[y, x]`.
    ///
    /// # Errors
    /// If there is no such plane, it cannot be decoded, or it does not fit in memory.
    pub fn read_plane(&self, plane: PlaneIndex) -> Result<Samples<Ix2>> {
        self.read_rows(plane, 0..self.shape().y)
    }

    /// Reads some rows of a plane, as `[y, x]`.
    ///
    /// # Errors
    /// As [`read_plane`](Self::read_plane), and if the rows are out of range.
    pub fn read_rows(&self, plane: PlaneIndex, rows: Range<usize>) -> Result<Samples<Ix2>> {
        check_rows(self.shape(), &self.path, plane, rows.start, rows.len())?;
        let mut samples = self.zeros(Ix2(rows.len(), self.shape().x))?;
        self.read_whole_rows(plane, rows, samples.bytes_mut())?;
        Ok(samples)
    }

    /// Reads some rows of a plane into the caller's memory, which may be pinned.
    ///
    /// # Errors
    /// As [`read_rows`](Self::read_rows), and if `out` has another type or length than those rows.
    pub fn read_rows_into<T: Sample>(
        &self,
        plane: PlaneIndex,
        rows: Range<usize>,
        out: &mut [T],
    ) -> Result<()> {
        check_rows(self.shape(), &self.path, plane, rows.start, rows.len())?;
        let (count, sample_type) = (rows.len() * self.shape().x, self.sample_type());
        if (out.len(), T::SAMPLE_TYPE) != (count, sample_type) {
            let message = format!(
                "these rows need a buffer of {count} {sample_type}, not of {} {}",
                out.len(),
                T::SAMPLE_TYPE
            );
            return Err(Error::invalid(&self.path, message));
        }
        self.read_whole_rows(plane, rows, bytemuck::cast_slice_mut(out))
    }

    fn read_whole_rows(&self, plane: PlaneIndex, rows: Range<usize>, out: &mut [u8]) -> Result<()> {
        if rows.is_empty() {
            Ok(())
        } else {
            self.reader.read(plane, Rect { rows, columns: 0..self.shape().x }, out)
        }
    }

    /// Reads every slice of time point `t` and channel `c`, as `[z, y, x]`.
    ///
    /// # Errors
    /// As [`read_plane`](Self::read_plane).
    pub fn read_stack(&self, t: usize, c: usize) -> Result<Samples<Ix3>> {
        self.read_slab(t, c, 0..self.shape().z)
    }

    /// Reads some slices of time point `t` and channel `c`, as `[z, y, x]`.
    ///
    /// # Errors
    /// As [`read_plane`](Self::read_plane).
    pub fn read_slab(&self, t: usize, c: usize, slices: Range<usize>) -> Result<Samples<Ix3>> {
        let shape = self.shape();
        check_rows(shape, &self.path, PlaneIndex { t, z: slices.end.saturating_sub(1), c }, 0, shape.y)?;
        let mut samples = self.zeros(Ix3(slices.len(), shape.y, shape.x))?;
        let planes = samples.bytes_mut().par_chunks_exact_mut(shape.y * row_bytes(&self.metadata));
        let read = |(out, z)| self.read_whole_rows(PlaneIndex { t, z, c }, 0..shape.y, out);
        planes.zip(slices).try_for_each(read)?;
        Ok(samples)
    }

    fn zeros<D: Dimension>(&self, shape: D) -> Result<Samples<D>> {
        let sample_type = self.sample_type();
        let mut samples = Samples::zeros(sample_type, shape.clone())
            .map_err(|_| Error::no_memory(&self.path, format!("{:?} of {sample_type}", shape.slice())))?;
        prefer_huge_pages(samples.bytes_mut());
        Ok(samples)
    }
}

impl fmt::Debug for ImageFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ImageFile")
            .field("path", &self.path)
            .field("format", &self.format)
            .field("metadata", &self.metadata)
            .finish_non_exhaustive()
    }
}
