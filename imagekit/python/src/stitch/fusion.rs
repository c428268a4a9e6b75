//! Mosaics.

use std::sync::Arc;

use imagekit::ndarray::Ix3;
use imagekit::stitch::{self, Blend, FuseOptions, Mosaic, Position};
use imagekit::{Interpolation, Result, Transform, Xyz};
use numpy::{IntoPyArray, PyArray3};
use pyo3::prelude::*;

use super::Scan;
use crate::choices::Choice;
use crate::error::{exception, invalid, worded};
use crate::host::Copied;
use crate::image::{Image, Pixels};
use crate::job::Job;
use crate::register::{MaskArray, mask};
use crate::resample::transforms;

self_cell::self_cell!(
    /// A mosaic, with the scans of its rounds.
    pub struct Fused {
        owner: Vec<Arc<stitch::Scan<'static>>>,
        #[covariant]
        dependent: Mosaic,
    }
);

/// A flat or a dark image, as `[c, y, x]`.
type Shading = Option<Copied<f32, Ix3>>;

/// A scan, the matrix of each of its tiles, and its flat and dark images.
#[derive(FromPyObject)]
pub struct Round(Py<Scan>, Copied<f64, Ix3>, Shading, Shading);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Settings<'py> {
    blend: String,
    order: Option<String>,
    cval: Option<f64>,
    mask: MaskArray<'py>,
    crop_to_first: bool,
}

impl Settings<'_> {
    fn options(&self) -> Result<FuseOptions> {
        let options = self
            .cval
            .into_iter()
            .fold(FuseOptions::new().blend(Blend::named(&self.blend)?), FuseOptions::fill);
        let order = self.order.as_deref().map(Interpolation::named).transpose()?;
        Ok(mask(&self.mask)
            .into_iter()
            .fold(order.into_iter().fold(options, FuseOptions::interpolation), FuseOptions::mask))
    }
}

/// The mosaic of some rounds. The tiles of the first are only shifted.
#[pyfunction]
pub fn fuse(py: Python<'_>, job: Job, rounds: Vec<Round>, settings: Settings<'_>) -> PyResult<Image> {
    let (common, crops) = (settings.options().map_err(exception)?, settings.crop_to_first);
    let laid = |Round(_, matrices, flat, dark): &Round| {
        let options = flat.iter().map(|flat| flat.0.clone()).fold(common.clone(), FuseOptions::flat);
        Ok((transforms(matrices)?, dark.iter().map(|dark| dark.0.clone()).fold(options, FuseOptions::dark)))
    };
    let laid: Vec<(Vec<Transform>, _)> = rounds.iter().map(laid).collect::<PyResult<_>>()?;
    let scans = rounds.iter().map(|round| Arc::clone(&round.0.get().scan)).collect();
    let fused = job.run(py, |_| {
        Fused::try_new(scans, |scans| {
            let mut rounds = scans.iter().zip(laid);
            let (scan, (first, options)) = rounds.next().ok_or_else(|| invalid("a mosaic needs a scan"))?;
            let mosaic = Mosaic::new(
                scan,
                &Vec::from_iter(first.iter().map(|each| each.apply(Position::ZERO))),
                options,
            )?;
            let mosaic = rounds.try_fold(mosaic, |mosaic, (scan, (each, options))| {
                mosaic.with_transformed(scan, each, options)
            })?;
            Ok(if crops { mosaic.cropped_to_first_round() } else { mosaic })
        })
    })?;
    Ok(Image::new(
        Pixels::Mosaic(fused),
        None,
        rounds.iter().flat_map(|round| round.0.get().inputs.clone()).collect(),
    ))
}

/// The flat field that placed tiles bear out, and any warning.
#[pyfunction]
pub fn estimate_flat<'py>(
    py: Python<'py>,
    job: Job,
    scan: &Scan,
    positions: Vec<[f64; 3]>,
    dark: Shading,
    valid: MaskArray<'_>,
) -> PyResult<(Bound<'py, PyArray3<f32>>, Vec<String>)> {
    let (dark, mask) = (dark.as_ref().map(|dark| dark.0.view()), mask(&valid));
    let positions = Vec::from_iter(positions.into_iter().map(Xyz::from_array));
    let (flat, warning) =
        job.run(py, |_| stitch::estimate_flat(&scan.scan, &positions, dark, mask.as_ref()))?;
    Ok((flat.into_pyarray(py), worded(&warning)))
}
