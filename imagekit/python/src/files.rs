//! Opening and writing image files.

use std::path::{Path, PathBuf};

use imagekit::command::Guard;
use imagekit::io::{
    Compression, Format, ImageFile, ImageWriter, ReadOptions, TiffLayout, WriteOptions, ZarrVersion,
    ZarrWriter,
};
use imagekit::{Metadata, Result, Source, cluster, copy};
use pyo3::prelude::*;

use crate::choices::Choice;
use crate::error::{invalid, worded};
use crate::image::{Image, Pixels};
use crate::job::Job;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Reading {
    series: Option<usize>,
    planes: Option<String>,
    ignore_description: bool,
    ignore_palette: bool,
}

impl Reading {
    pub fn options(&self) -> Result<ReadOptions> {
        let options = ReadOptions::new()
            .ignore_description(self.ignore_description)
            .apply_palette(!self.ignore_palette);
        let axes = self
            .planes
            .as_ref()
            .map(|text| text.parse().map_err(|why| invalid(format!("planes='{text}': {why}"))));
        Ok(self
            .series
            .into_iter()
            .fold(axes.transpose()?.into_iter().fold(options, ReadOptions::axes), ReadOptions::series))
    }
}

/// The image, how many the file holds, and its warnings. A cluster reads it through `regions`.
#[pyfunction]
pub fn open_file(
    py: Python<'_>,
    job: Job,
    path: PathBuf,
    reading: Reading,
    regions: Option<Py<PyAny>>,
) -> PyResult<(Image, usize, Vec<String>)> {
    let file = job.run(py, |_| Ok(ImageFile::open_with(&path, reading.options()?)?))?;
    let warnings = Vec::from_iter(file.warnings().iter().map(|warning| warning.about(path.display())));
    let (count, inputs) = (file.series_count(), vec![file.path().into(), path]);
    Ok((Image::new(Pixels::File(Box::new(file)), regions, inputs), count, worded(&warnings)))
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Writing {
    overwrite: bool,
    compression: Option<String>,
    zarr_version: String,
    bigtiff: bool,
    single_ifd: bool,
    /// Along t, z, y and x.
    spacing: [Option<f64>; 4],
    channel_names: Option<Vec<String>>,
    has_assumed_axes: bool,
}

impl Writing {
    fn options(&self) -> Result<WriteOptions> {
        let layout = match (self.bigtiff, self.single_ifd) {
            (true, true) => return Err(invalid("give bigtiff or single_ifd, not both")),
            (true, _) => TiffLayout::BigTiff,
            (_, true) => TiffLayout::SingleIfd,
            _ => TiffLayout::Auto,
        };
        let options = WriteOptions::new().overwrite(self.overwrite).tiff_layout(layout);
        let options = options.zarr_version(ZarrVersion::named(&self.zarr_version)?);
        Ok(self
            .compression
            .as_deref()
            .map(Compression::named)
            .transpose()?
            .into_iter()
            .fold(options, WriteOptions::compression))
    }

    /// An image's own metadata, or what holds for it of another's; with what was stated.
    fn metadata(&self, image: &Image, like: Option<&Image>) -> Metadata {
        let mut own = image.metadata();
        own.has_assumed_axes |= self.has_assumed_axes;
        let mut metadata = like.map_or(own.clone(), |like| inherited(like.metadata(), own));
        let steps = &mut metadata.calibration;
        for (step, stated) in
            [&mut steps.t, &mut steps.z, &mut steps.y, &mut steps.x].into_iter().zip(self.spacing)
        {
            *step = stated.or(*step);
        }
        Metadata { channel_names: self.channel_names.clone().unwrap_or(metadata.channel_names), ..metadata }
    }
}

/// All of an original's metadata if the image has its shape. Else its calibration, and its channels if they are as many.
fn inherited(mut original: Metadata, mut own: Metadata) -> Metadata {
    if original.sample_type != own.sample_type {
        original.forget_ranges();
        original.calibration.values = None;
    }
    if original.shape == own.shape {
        return Metadata { sample_type: own.sample_type, ..original };
    } else if original.shape.c == own.shape.c {
        (own.color, own.channel_names, own.channels) =
            (original.color, original.channel_names, original.channels);
    }
    Metadata { calibration: original.calibration, name: original.name, acquired: original.acquired, ..own }
}

/// Writes an image, and returns what the file does not keep.
#[pyfunction]
pub fn write(
    py: Python<'_>,
    job: Job,
    path: PathBuf,
    image: &Image,
    like: Option<&Image>,
    writing: Writing,
) -> PyResult<Vec<String>> {
    let about = |warnings: Vec<imagekit::Warning>, path: &Path| {
        worded(&Vec::from_iter(warnings.iter().map(|warning| warning.about(path.display()))))
    };
    job.run(py, |_| {
        Guard::default()
            .reads(&*image.inputs)
            .writes([&path])
            .check()
            .map_err(|error| invalid(error.to_string()))?;
        let (options, metadata) = (writing.options()?, writing.metadata(image, like));
        if let Pixels::Mosaic(fused) = &*image.pixels
            && !image.is_offset
        {
            return Ok(about(fused.borrow_dependent().write_described(&path, &metadata, options)?, &path));
        }
        let mut writer = ImageWriter::create(&path, &metadata, options)?;
        let warnings = about(writer.warnings(), &path);
        if Format::from_name(&path) == Some(Format::OmeZarr) {
            drop(writer);
            cluster::write_zarr(image, ZarrWriter::create(&path, &metadata, options)?, |_| ())?;
        } else {
            copy(image, &mut writer, |_| ())?;
            writer.finish()?;
        }
        Ok(warnings)
    })
}
