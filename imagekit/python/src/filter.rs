//! The 3D filters.

use imagekit::filter::{Chain, Filter, Kind, Neighbourhood};
use imagekit::{Result, SampleType, Workload, Xyz};
use pyo3::prelude::*;

use crate::choices::Choice;
use crate::error::{exception, invalid};
use crate::image::{Image, Target};
use crate::job::Job;

/// Its kind, its radii or sigmas along x, y and z, any second sigmas, and its footprint.
#[derive(FromPyObject)]
pub struct Spec(String, [f32; 3], Option<[f32; 3]>, String);

impl Spec {
    fn filter(&self) -> Result<Filter> {
        let (kind, sizes) = (Kind::named(&self.0)?, Xyz::from_array(self.1));
        let filter = match self.2 {
            Some(second) => Filter::difference_of_gaussians(sizes, Xyz::from_array(second)),
            None => Filter::new(kind, sizes),
        };
        Ok(filter.neighbourhood(Neighbourhood::named(&self.3)?))
    }
}

fn chain(specs: &[Spec]) -> Result<Chain> {
    let chain = Chain::of(specs.iter().map(Spec::filter).collect::<Result<Vec<_>>>()?);
    let chain = chain.ok_or_else(|| invalid("a chain needs at least one step".to_owned()))?;
    chain.check().map(|()| chain)
}

/// How far filters read along x, y and z.
#[pyfunction]
pub fn filter_reach(specs: Vec<Spec>) -> PyResult<[usize; 3]> {
    Ok(chain(&specs).map_err(exception)?.reach())
}

/// The type that filters make of another.
#[pyfunction]
pub fn filtered_type(specs: Vec<Spec>, dtype: &str) -> PyResult<&'static str> {
    chain(&specs).and_then(|chain| Ok(chain.output_type(SampleType::named(dtype)?).name())).map_err(exception)
}

#[pyfunction]
pub fn apply_filter(
    py: Python<'_>,
    job: Job,
    specs: Vec<Spec>,
    image: &Image,
    out: Target<'_>,
) -> PyResult<()> {
    out.fill(py, &job, |kept, sink| {
        let chain = chain(&specs)?;
        let kept = kept.for_work(|| Workload::filtering(image, chain.clone()));
        kept.filterer(chain)?.apply_to_file(image, sink, |_| ())
    })
}
