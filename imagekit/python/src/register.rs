//! Registration of pairs.

use imagekit::ndarray::Array2;
use imagekit::register::{Doubt, Method, Model, Options, Precision, Registration, Status};
use imagekit::{Mask, Result, Shift, Transform, Workload, Xyz};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray3, PyReadonlyArray3};
use pyo3::prelude::*;

use crate::choices::Choice;
use crate::error::exception;
use crate::image::Image;
use crate::job::Job;
use crate::resample::matrices;

/// A mask as `[z, y, x]`.
pub type MaskArray<'py> = Option<PyReadonlyArray3<'py, bool>>;

pub fn mask(array: &MaskArray<'_>) -> Option<Mask> {
    array.as_ref().map(|valid| Mask::new(valid.as_array()))
}

/// Vectors as the rows `[x, y, z]`.
pub fn vectors(py: Python<'_>, all: impl IntoIterator<Item = Shift>) -> Bound<'_, PyArray2<f64>> {
    Array2::from(Vec::from_iter(all.into_iter().map(Shift::to_array))).into_pyarray(py)
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Settings<'py> {
    model: String,
    method: String,
    precision: String,
    max_shift: Option<f64>,
    max_turn: Option<f64>,
    voxel_size: Option<[f64; 3]>,
    mask: MaskArray<'py>,
    moving_mask: MaskArray<'py>,
}

impl Settings<'_> {
    fn options(&self) -> Result<Options> {
        let options = Options::new().model(Model::named(&self.model)?).method(Method::named(&self.method)?);
        let options = self
            .max_shift
            .into_iter()
            .fold(options.precision(Precision::named(&self.precision)?), Options::max_shift);
        let options = self.max_turn.into_iter().fold(options, Options::max_turn);
        let options = self.voxel_size.map(Xyz::from_array).into_iter().fold(options, Options::voxel_size);
        let options = mask(&self.mask).into_iter().fold(options, Options::mask);
        Ok(mask(&self.moving_mask).into_iter().fold(options, Options::moving_mask))
    }
}

/// What is found of one pair or frame.
pub struct Match {
    pub transform: Transform,
    pub shift: Shift,
    pub errors: Shift,
    pub correlation: f64,
    pub status: Status,
    pub doubt: Option<Doubt>,
}

/// Those of many, by columns.
#[derive(IntoPyObject)]
pub struct Matches<'py> {
    matrices: Bound<'py, PyArray3<f64>>,
    shifts: Bound<'py, PyArray2<f64>>,
    errors: Bound<'py, PyArray2<f64>>,
    correlations: Bound<'py, PyArray1<f64>>,
    statuses: Vec<&'static str>,
    doubts: Vec<Option<String>>,
}

impl<'py> Matches<'py> {
    pub fn new(py: Python<'py>, all: &[Match]) -> Self {
        Self {
            matrices: matrices(py, all.iter().map(|each| each.transform)),
            shifts: vectors(py, all.iter().map(|each| each.shift)),
            errors: vectors(py, all.iter().map(|each| each.errors)),
            correlations: PyArray1::from_iter(py, all.iter().map(|each| each.correlation)),
            statuses: all.iter().map(|each| each.status.python_name()).collect(),
            doubts: all.iter().map(|each| each.doubt.map(|doubt| doubt.to_string())).collect(),
        }
    }
}

/// Registers each frame against that of `references`, or against its only one.
#[pyfunction]
pub fn register_frames<'py>(
    py: Python<'py>,
    job: Job,
    references: &Image,
    moving: &Image,
    settings: Settings<'_>,
) -> PyResult<Matches<'py>> {
    let options = settings.options().map_err(exception)?;
    let found = job.run(py, |kept| {
        let kept = kept.for_work(|| Workload::registration(references, moving, &options));
        kept.registrar(options)?.sources(references, moving)
    })?;
    let unknown = Shift::all(f64::NAN);
    let of = |found: &Registration| Match {
        transform: found.best_transform().unwrap_or(unknown.into()),
        shift: found.best_guess().unwrap_or(unknown),
        errors: found.standard_error(),
        correlation: found.correlation(),
        status: found.status(),
        doubt: found.doubt(),
    };
    Ok(Matches::new(py, &Vec::from_iter(found.iter().map(of))))
}
