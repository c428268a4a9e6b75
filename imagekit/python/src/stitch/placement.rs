//! Placing the tiles of a scan, and aligning later rounds.

use imagekit::stitch::{self, Alignment, FirstRound, Link, PlaceOptions, Placement};
use imagekit::{Result, Shift, Workload};
use numpy::{PyArray1, PyArray2, PyArray3};
use pyo3::prelude::*;

use super::Scan;
use crate::error::worded;
use crate::job::Job;
use crate::register::{MaskArray, mask, vectors};
use crate::resample::matrices;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Settings<'py> {
    /// For each round.
    channels: Vec<Option<usize>>,
    time: usize,
    max_shift: Option<f64>,
    mask: MaskArray<'py>,
}

/// What a link does not have is NaN.
#[derive(IntoPyObject)]
pub struct Placed<'py> {
    positions: Bound<'py, PyArray2<f64>>,
    bases: Vec<String>,
    tiles: Bound<'py, PyArray1<usize>>,
    verdicts: Vec<String>,
    offsets: Bound<'py, PyArray2<f64>>,
    correlations: Bound<'py, PyArray1<f64>>,
    residuals: Bound<'py, PyArray1<f64>>,
    channel: usize,
    rms_residual: Option<f64>,
    summary: String,
    warnings: Vec<String>,
}

impl<'py> Placed<'py> {
    fn new(py: Python<'py>, placement: &Placement) -> Self {
        let links = || placement.links().iter();
        let column = |of: fn(&Link) -> Option<f64>| {
            PyArray1::from_iter(py, links().map(|link| of(link).unwrap_or(f64::NAN)))
        };
        Self {
            positions: vectors(py, placement.positions().iter().copied()),
            bases: placement.bases().iter().map(ToString::to_string).collect(),
            tiles: PyArray1::from_iter(py, links().flat_map(Link::tiles)),
            verdicts: links().map(|link| link.verdict().to_string()).collect(),
            offsets: vectors(py, links().map(|link| link.offset().unwrap_or(Shift::all(f64::NAN)))),
            correlations: column(Link::correlation),
            residuals: column(Link::residual),
            channel: placement.channel(),
            rms_residual: placement.rms_residual(),
            summary: placement.to_string(),
            warnings: worded(placement.warnings()),
        }
    }
}

#[derive(IntoPyObject)]
pub struct Aligned<'py> {
    /// Where the tiles lie among themselves.
    positions: Bound<'py, PyArray2<f64>>,
    matrices: Bound<'py, PyArray3<f64>>,
    footings: Vec<String>,
    channel: usize,
    summary: String,
    warnings: Vec<String>,
}

impl<'py> Aligned<'py> {
    fn new(py: Python<'py>, alignment: &Alignment) -> Self {
        Self {
            positions: vectors(py, alignment.placement().positions().iter().copied()),
            matrices: matrices(py, alignment.tiles().iter().map(|tile| tile.transform())),
            footings: alignment.tiles().iter().map(|tile| tile.footing().to_string()).collect(),
            channel: alignment.placement().channel(),
            summary: alignment.to_string(),
            warnings: worded(alignment.warnings()),
        }
    }
}

#[pyfunction]
pub fn place<'py>(
    py: Python<'py>,
    job: Job,
    first: &Scan,
    later: Vec<Py<Scan>>,
    settings: Settings<'_>,
) -> PyResult<(Placed<'py>, Vec<Aligned<'py>>)> {
    let common =
        settings.max_shift.into_iter().fold(PlaceOptions::new().time(settings.time), PlaceOptions::max_shift);
    let (common, channels) =
        (mask(&settings.mask).into_iter().fold(common, PlaceOptions::mask), settings.channels);
    let options = |round: usize| {
        channels.get(round).copied().flatten().into_iter().fold(common.clone(), PlaceOptions::channel)
    };
    let (placement, alignments) = job.run(py, |kept| {
        let later = Vec::from_iter(later.iter().map(|round| &*round.get().scan));
        let work =
            || Workload::placing(&first.scan) + later.iter().map(|round| Workload::aligning(round)).sum();
        let engine = &kept.for_work(work).engine()?;
        later.iter().try_for_each(|round| first.scan.check_round(round))?;
        let placement = stitch::place(engine, &first.scan, options(0), |_| ())?;
        if later.is_empty() {
            return Ok((placement, Vec::new()));
        }
        let mut anchor = FirstRound::new(engine, &first.scan, &placement, options(0))?;
        let alignments =
            later.iter().zip(1..).map(|(round, number)| anchor.align(round, options(number), |_| ()));
        Ok((placement, alignments.collect::<Result<Vec<_>>>()?))
    })?;
    Ok((
        Placed::new(py, &placement),
        alignments.iter().map(|alignment| Aligned::new(py, alignment)).collect(),
    ))
}
