//! The 3D filters.

use imagekit::filter::{Filter, Kind, Neighbourhood};
use imagekit::{Result, Workload, Xyz};
use pyo3::prelude::*;

use crate::choices::Choice;
use crate::error::exception;
use crate::image::{Image, Target};
use crate::job::Job;

/// Its kind, its radii or sigmas along x, y and z, and its footprint.
#[derive(FromPyObject)]
pub struct Spec(String, [f32; 3], String);

impl Spec {
    fn filter(&self) -> Result<Filter> {
        let filter = Filter::new(Kind::named(&self.0)?, Xyz::from_array(self.1))
            .neighbourhood(Neighbourhood::named(&self.2)?);
        filter.check().map(|()| filter)
    }
}

/// How far a filter reads along x, y and z.
#[pyfunction]
pub fn filter_reach(spec: Spec) -> PyResult<[usize; 3]> {
    Ok(spec.filter().map_err(exception)?.reach())
}

#[pyfunction]
pub fn apply_filter(py: Python<'_>, job: Job, spec: Spec, image: &Image, out: Target<'_>) -> PyResult<()> {
    out.fill(py, &job, |kept, sink| {
        let filter = spec.filter()?;
        kept.for_work(|| Workload::filtering(image, filter)).filterer(filter)?.apply_to_file(
            image,
            sink,
            |_| (),
        )
    })
}
