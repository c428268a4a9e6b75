//! The drift of movies. Python keeps it as plain arrays.

use std::path::PathBuf;

use imagekit::drift::{self, Against, Correction, Drift, Edges, Frame, Model, Options, Tracker};
use imagekit::io::{OutputFile, WriteOptions};
use imagekit::register::{Method, Precision, Status};
use imagekit::{Error, Result, Workload, Xyz};
use numpy::PyArray4;
use pyo3::prelude::*;

use crate::choices::Choice;
use crate::error::exception;
use crate::image::Image;
use crate::job::Job;
use crate::register::{MaskArray, Match, Matches, mask};
use crate::resample::{FieldParts, Moves, field_parts};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Settings<'py> {
    model: String,
    against: String,
    method: String,
    precision: String,
    channel: Option<usize>,
    max_shift: Option<f64>,
    knot_spacing: Option<f64>,
    voxel_size: Option<[f64; 3]>,
    line_offset: f64,
    mask: MaskArray<'py>,
}

impl Settings<'_> {
    fn options(&self) -> Result<Options> {
        let options =
            Options::new().model(Model::named(&self.model)?).against(Against::named(&self.against)?);
        let options =
            options.method(Method::named(&self.method)?).precision(Precision::named(&self.precision)?);
        let options =
            self.max_shift.into_iter().fold(options.line_offset(self.line_offset), Options::max_shift);
        let options = self.knot_spacing.into_iter().fold(options, Options::spacing);
        let options = self.voxel_size.map(Xyz::from_array).into_iter().fold(options, Options::voxel_size);
        Ok(mask(&self.mask).into_iter().fold(options, Options::mask))
    }
}

#[derive(IntoPyObject)]
pub struct Track<'py> {
    frames: Matches<'py>,
    fields: Vec<Option<FieldParts<Bound<'py, PyArray4<f32>>>>>,
    model: &'static str,
    line_offset: f64,
    size: [usize; 3],
}

impl<'py> Track<'py> {
    fn new(py: Python<'py>, drift: &Drift) -> Self {
        let of = |(t, frame): (usize, &Frame)| Match {
            transform: drift.transform(t),
            shift: frame.shift(),
            errors: frame.standard_error(),
            correlation: frame.correlation(),
            status: frame.status(),
            doubt: frame.doubt(),
        };
        Self {
            frames: Matches::new(py, &Vec::from_iter(drift.frames().iter().enumerate().map(of))),
            fields: (0..drift.frames().len())
                .map(|t| drift.field(t).map(|field| field_parts(py, field)))
                .collect(),
            model: drift.model().python_name(),
            line_offset: drift.line_offset(),
            size: drift.extent().to_array(),
        }
    }
}

/// What Python gives back of a track.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Parts {
    moves: Moves,
    correlations: Vec<f64>,
    statuses: Vec<String>,
    model: String,
    size: [usize; 3],
}

impl Parts {
    /// The drift is made in a job, since that takes threads.
    fn read(self) -> PyResult<impl FnOnce() -> Drift + Send> {
        let statuses = self
            .statuses
            .iter()
            .map(|name| Status::named(name))
            .collect::<Result<Vec<_>>>()
            .map_err(exception)?;
        if self.size.contains(&0) {
            return Err(exception(Error::EmptyImage { size: self.size }));
        }
        let frames = self.moves.each()?.into_iter().zip(self.correlations).zip(statuses);
        let frames =
            frames.map(|(((transform, field), correlation), status)| (transform, field, correlation, status));
        let whole = (Model::named(&self.model).map_err(exception)?, self.moves.line_offset, self.size);
        Ok(move || Drift::from_parts(whole, frames))
    }
}

#[pyfunction]
pub fn track<'py>(
    py: Python<'py>,
    job: Job,
    movie: &Image,
    reference: Option<&Image>,
    settings: Settings<'_>,
) -> PyResult<Track<'py>> {
    let (options, channel) = (settings.options().map_err(exception)?, settings.channel);
    let drift = job.run(py, |kept| {
        let engine = kept.for_work(|| Workload::tracking(movie, &options)).engine()?;
        let mut tracker = Tracker::new(&engine, options)?;
        match reference {
            Some(reference) => tracker.track_file_against(reference, movie, channel, |_| ()),
            None => tracker.track_file(movie, channel, |_| ()),
        }
    })?;
    Ok(Track::new(py, &drift))
}

#[pyfunction]
pub fn line_offset(py: Python<'_>, job: Job, movie: &Image, channel: Option<usize>) -> PyResult<Option<f64>> {
    job.run(py, |_| drift::line_offset(movie, channel))
}

/// Where corrected frames begin, and their size.
#[pyfunction]
pub fn drift_bounds(py: Python<'_>, job: Job, parts: Parts, edges: &str) -> PyResult<([f64; 3], [usize; 3])> {
    let drift = parts.read()?;
    job.run(py, |_| {
        let drift = drift();
        let correction = Correction::new(&drift).edges(Edges::named(edges)?);
        Ok((correction.origin()?.to_array(), correction.extent()?.to_array()))
    })
}

#[pyfunction]
pub fn drift_to_csv(py: Python<'_>, job: Job, parts: Parts, path: PathBuf, overwrite: bool) -> PyResult<()> {
    let drift = parts.read()?;
    job.run(py, |_| {
        let mut table = OutputFile::create(&path, WriteOptions::new().overwrite(overwrite))?;
        table.append(drift().to_csv().as_bytes())?;
        Ok(table.finish()?)
    })
}

#[pyfunction]
pub fn drift_from_csv<'py>(py: Python<'py>, job: Job, table: &[u8], movie: &Image) -> PyResult<Track<'py>> {
    Ok(Track::new(py, &job.run(py, |_| Drift::from_csv(table, movie))?))
}
