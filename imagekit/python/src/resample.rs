//! Resampling, and the matrices and fields that it takes.

use imagekit::ndarray::{Array3, Array4, Ix3, Ix4};
use imagekit::{
    Deformer, Field, Interpolation, Metadata, Resampled, Resampler, Result, Transform, Workload, Xyz,
};
use numpy::{IntoPyArray, PyArray3, PyArray4};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::choices::Choice;
use crate::error::exception;
use crate::host::Copied;
use crate::image::{Image, Target};
use crate::job::Job;

/// Homogeneous matrices of 4×4.
pub fn matrices(py: Python<'_>, transforms: impl IntoIterator<Item = Transform>) -> Bound<'_, PyArray3<f64>> {
    let entries = transforms
        .into_iter()
        .flat_map(|transform| transform.rows().into_iter().chain([[0.0, 0.0, 0.0, 1.0]]));
    let entries = Vec::from_iter(entries.flatten());
    Array3::from_shape_vec((entries.len() / 16, 4, 4), entries).expect("whole matrices").into_pyarray(py)
}

pub fn transforms(matrices: &Copied<f64, Ix3>) -> PyResult<Vec<Transform>> {
    let all = &matrices.0;
    if all.shape()[1..] != [4, 4] {
        return Err(PyValueError::new_err("matrices of 4×4 are needed"));
    }
    let rows = |n: usize| std::array::from_fn(|row| std::array::from_fn(|column| all[[n, row, column]]));
    Ok((0..all.dim().0).map(|n| Transform::from_rows(rows(n))).collect())
}

/// A field's origin and spacing along x, y and z, and its coefficients as `[z, y, x, component]`.
pub type FieldParts<C> = ([f64; 3], [f64; 3], C);

pub fn field_parts<'py>(py: Python<'py>, field: &Field) -> FieldParts<Bound<'py, PyArray4<f32>>> {
    let Xyz { x, y, z } = field.knots();
    let coefficients = Array4::from_shape_vec((z, y, x, 3), field.coefficients().as_flattened().into());
    (
        field.origin().to_array(),
        field.spacing().to_array(),
        coefficients.expect("three for each knot").into_pyarray(py),
    )
}

/// Python's `Moves`: for each frame a matrix and perhaps a field; and the offset of odd rows.
#[derive(FromPyObject)]
pub struct Moves {
    matrices: Copied<f64, Ix3>,
    fields: Vec<Option<FieldParts<Copied<f32, Ix4>>>>,
    pub line_offset: f64,
}

impl Moves {
    pub fn each(&self) -> PyResult<Vec<(Transform, Option<Field>)>> {
        let field = |(origin, spacing, coefficients): &FieldParts<Copied<f32, Ix4>>| {
            let ((z, y, x, _), all) = (coefficients.0.dim(), Vec::from_iter(coefficients.0.iter().copied()));
            Field::new(
                Xyz::from_array(*origin),
                Xyz::from_array(*spacing),
                Xyz::new(x, y, z),
                all.as_chunks().0.into(),
            )
        };
        let fields = self.fields.iter().map(|parts| parts.as_ref().map(field).transpose());
        let fields = fields.collect::<Result<Vec<_>>>().map_err(exception)?;
        Ok(transforms(&self.matrices)?
            .into_iter()
            .zip(fields.into_iter().chain(std::iter::repeat(None)))
            .collect())
    }
}

/// Gives each pixel of a frame of `out` the value of the image where that frame's move takes it.
#[pyfunction]
pub fn resample_frames(
    py: Python<'_>,
    job: Job,
    image: &Image,
    moves: Moves,
    order: &str,
    cval: f64,
    out: Target<'_>,
) -> PyResult<()> {
    let interpolation = Interpolation::named(order).map_err(exception)?;
    let deformer = |(transform, field): (Transform, Option<Field>)| {
        let moved = Resampler::undoing(transform).interpolation(interpolation).fill(cval);
        field.map_or(Deformer::from(moved), |field| moved.field(field)).line_offset(moves.line_offset)
    };
    let deformers = Vec::from_iter(moves.each()?.into_iter().map(deformer));
    out.fill(py, &job, |kept, sink| {
        let metadata = Metadata::new(sink.shape(), sink.sample_type());
        let engine = kept.for_work(|| Workload::resampling(sink.shape(), sink.sample_type())).engine()?;
        Resampled::new(&engine, image, deformers, metadata)?.write_to(sink)
    })
}
