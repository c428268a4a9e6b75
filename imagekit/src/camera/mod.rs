//! What stays with the camera, and so is not the specimen: overlays, dust and the sensor's pattern.
//!
//! A movie or a scan shows these in a [`sample`] of its planes. Registration then sees the [`Specimen`] alone.

mod fixtures;
mod pattern;
pub(crate) mod planes;
pub(crate) mod ripple;
pub(crate) mod sample;
mod specimen;
mod tiles;

use std::ops::Range;

use imagekit_core::executor::until_cancelled;
use imagekit_core::with_sample_type;
use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(crate) use self::fixtures::{blank, fixtures};
pub(crate) use self::pattern::{GRAIN, Halves, filled, local_mean, shared_detail, smoothed};
pub(crate) use self::specimen::{Specimen, subtract};
pub(crate) use self::tiles::shared_pattern;
use crate::{Buffer, Crop, Region, Result, Sample, SampleType, Source, mask};

/// With fewer planes, the camera cannot be told from the specimen.
pub(crate) const LEAST_PLANES: usize = 4;

/// One channel in the camera's frame, as `[y, x]` in standard layout.
pub(crate) type Plane = Array2<f32>;

/// What all planes have in the same place.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Fixed {
    /// The pixels that are painted over.
    pub overlays: Option<Array2<bool>>,
    /// What is added to the others, in any unit.
    pub pattern: Option<Plane>,
    /// Whether each plane's padding is to be found too. That takes whole planes.
    pub has_padding: bool,
    /// Likewise its ripple, whose mean would pass for a pattern.
    pub has_ripple: bool,
}

impl Fixed {
    /// Finds the overlays and padding of a sample, and makes them NaN; and takes its ripple out.
    pub fn blank(planes: &mut [Plane]) -> Self {
        let (height, width) = planes[0].dim();
        let slices: Vec<_> = planes.iter().filter_map(|plane| plane.as_slice()).collect();
        let has_padding = slices.iter().any(|plane| mask::Padding::of(plane, width).is_some());
        let overlays = mask::overlays(&slices, width)
            .and_then(|found| Array2::from_shape_vec((height, width), found).ok());
        let has_ripple = [0, planes.len() - 1].iter().all(|&plane| ripple::shows_in(planes[plane].view()));
        let fixed = Self { overlays, pattern: None, has_padding, has_ripple };
        planes.par_iter_mut().for_each(|plane| fixed.blank_in(plane));
        fixed
    }

    /// Makes a plane's overlays and padding NaN, and takes its ripple out.
    pub fn blank_in(&self, plane: &mut Plane) {
        let size = [plane.ncols(), plane.nrows(), 1];
        if self.has_padding {
            mask::blank_padding(plane.as_slice_mut().expect("in standard layout"), size);
        }
        self.overlays.iter().for_each(|overlays| blank(plane, overlays));
        if self.has_ripple {
            ripple::remove_between_gaps(plane.as_slice_mut().expect("in standard layout"), size[0]);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.overlays.is_none() && self.pattern.is_none() && !self.has_padding && !self.has_ripple
    }
}

/// Some rows and columns of a plane.
pub(crate) fn part<T>(
    plane: ArrayView2<'_, T>,
    rows: Range<usize>,
    columns: Range<usize>,
) -> ArrayView2<'_, T> {
    plane.slice_axis_move(ndarray::Axis(0), rows.into()).slice_axis_move(ndarray::Axis(1), columns.into())
}

/// A plane and itself, moved by some rows and columns, where they overlap.
fn beside(plane: ArrayView2<'_, f32>, [y, x]: [usize; 2]) -> [ArrayView2<'_, f32>; 2] {
    let (height, width) = plane.dim();
    [part(plane, y..height, x..width), part(plane, 0..height - y, 0..width - x)]
}

fn read_floats(source: &dyn Source, region: &Region, out: &mut [f32]) -> Result<()> {
    if source.sample_type() == SampleType::F32 {
        return source.read(region, bytemuck::cast_slice_mut(out));
    }
    let mut read = None;
    let stored = match source.packed(region) {
        Some(stored) => stored,
        None => &read.insert(Buffer::of(&Crop(source, region.clone()))?).bytes,
    };
    with_sample_type!(source.sample_type(), P => {
        for (out, row) in until_cancelled(out.chunks_mut(region.x.len())).zip(bytemuck::cast_slice::<_, P>(stored).chunks(region.x.len())) {
            out.iter_mut().zip(row).for_each(|(out, sample)| *out = Into::<f64>::into(sample.to_real()) as f32);
        }
    });
    Ok(())
}
