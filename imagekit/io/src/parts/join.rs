//! Where each plane of an image lies among its parts.

use serde::{Deserialize, Serialize};

use super::labels::{CHANNEL, LabelledAxes, SLICE, TIME, number};
use crate::limits::MAX_PLANES;
use crate::{Metadata, PlaneIndex, Remedy, Shape, Warning};

/// The fraction by which the pixel sizes of parts, or the steps between their slices, may differ. Heuristic.
const TOLERANCE: f64 = 0.05;
/// A channel's number from this on is its wavelength, and so a name.
const LEAST_WAVELENGTH: f64 = 200.0;

/// Parts that follow one another along t, z and c. Each may be of any length along an axis that has labels.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Join(Planes);

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Planes {
    /// For each axis, the index that follows each part.
    Ends([Vec<usize>; 3]),
    /// For each plane of this shape, that of the only part.
    Listed(Shape, Vec<PlaneIndex>),
}

impl Join {
    /// Joins `parts`, which are in the [order](LabelledAxes::order) of `axes`, and tells what they are together.
    ///
    /// # Errors
    /// If a part does not fit the others.
    pub fn new(
        axes: &LabelledAxes,
        parts: &[&Metadata],
        name: &dyn Fn(usize) -> String,
    ) -> Result<(Self, Metadata), Warning> {
        let (counts, first) = (axes.counts(), parts[0]);
        let strides = [counts[1] * counts[2], counts[2], 1];
        let length = |axis: usize, index: usize| parts[index * strides[axis]].shape.to_array()[axis];
        for (n, part) in parts.iter().enumerate() {
            let [t, z, c] = [0, 1, 2].map(|axis| length(axis, n / strides[axis] % counts[axis]));
            let needed = Shape { t, z, c, ..first.shape };
            if let Some(misfit) = misfit(part, first, needed, counts) {
                return Err(misfit.about(format_args!("{} cannot be joined with {}", name(n), name(0))));
            }
        }
        let ends = [0, 1, 2].map(|axis| {
            let ends = (0..counts[axis]).scan(0_usize, |end, index| {
                *end = end.saturating_add(length(axis, index));
                Some(*end)
            });
            ends.collect::<Vec<_>>()
        });
        let [t, z, c] = ends.each_ref().map(|ends| ends[ends.len() - 1]);
        let (join, shape) = (Self(Planes::Ends(ends)), Shape { t, z, c, ..first.shape });
        if shape.plane_count() > MAX_PLANES {
            let cause = format!("{} and its other parts have the shape {shape}", name(0));
            return Err(format!("{cause}, beyond the limit of {MAX_PLANES} planes; take fewer files").into());
        }
        let mut metadata = Metadata::joined(shape, |plane| {
            let (part, plane) = join.locate(plane);
            (parts[part], plane)
        });
        if let Some(names) = channel_names(&axes.labels[CHANNEL], parts) {
            metadata.channel_names = names;
        }
        if counts[SLICE] > 1 && counts[SLICE] == z {
            let slices = parts.iter().step_by(strides[SLICE]).take(z);
            let step = even_step(slices.map(|part| part.position.z).collect());
            metadata.calibration.z = step.or(metadata.calibration.z);
        }
        Ok((join, metadata))
    }

    /// The planes of one image, in another order.
    pub(super) fn within_one(shape: Shape, planes: Vec<PlaneIndex>) -> Self {
        Self(Planes::Listed(shape, planes))
    }

    /// The part that holds a plane of the whole, and which of its own planes that is.
    pub fn locate(&self, plane @ PlaneIndex { t, z, c }: PlaneIndex) -> (usize, PlaneIndex) {
        let ends = match &self.0 {
            Planes::Ends(ends) => ends,
            Planes::Listed(shape, planes) => return (0, planes[shape.position(plane)]),
        };
        let (mut part, mut at) = (0, [t, z, c]);
        for (at, ends) in at.iter_mut().zip(ends) {
            let index = ends.partition_point(|end| end <= at);
            *at -= index.checked_sub(1).map_or(0, |before| ends[before]);
            part = part * ends.len() + index;
        }
        (part, PlaneIndex { t: at[0], z: at[1], c: at[2] })
    }
}

fn misfit(part: &Metadata, first: &Metadata, needed: Shape, counts: [usize; 3]) -> Option<Warning> {
    let state_axes = |cause: String| Warning::new(cause, Remedy::Axes(vec!["t".into()]));
    let sizes = part.calibration.x.zip(first.calibration.x);
    if part.has_assumed_axes && counts[SLICE] > 1 {
        Some(state_axes(format!("it is one slice, but has {} pages", part.shape.z)))
    } else if (part.shape, part.sample_type) != (needed, first.sample_type) {
        let cause = format!("it is {} {}, not {needed} {}", part.shape, part.sample_type, first.sample_type);
        let may_be_movie = counts[TIME] > 1 && first.has_assumed_axes && part.shape.z != needed.z;
        Some(if may_be_movie { state_axes(cause) } else { format!("{cause}; leave it out").into() })
    } else if part.calibration.value_line() != first.calibration.value_line() {
        Some("its samples stand for other values; convert both to float32".into())
    } else {
        let (own, other) = sizes.filter(|(own, other)| (own / other - 1.0).abs() > TOLERANCE)?;
        Some(format!("it has pixels of {} µm, not {} µm; leave it out", own as f32, other as f32).into())
    }
}

/// The names that the labels give, unless they only count. The first parts are one of each label.
fn channel_names(labels: &[String], parts: &[&Metadata]) -> Option<Vec<String>> {
    let is_named = parts[..labels.len()].iter().all(|part| !part.channel_names.is_empty());
    let only_counts = |label: &String| number(label).is_some_and(|n| is_named || n < LEAST_WAVELENGTH);
    if labels.iter().all(only_counts) {
        return None;
    }
    let names = labels.iter().zip(parts).flat_map(|(label, part)| {
        (0..part.shape.c).map(move |c| match part.channel_names.get(c) {
            _ if part.shape.c == 1 => format!("{label:.100}"),
            Some(own) => format!("{label:.100} {own}"),
            None => format!("{label:.100} {}", c + 1),
        })
    });
    Some(names.collect())
}

/// The distance between several places, if all are known and evenly spaced.
fn even_step(places: Option<Vec<f64>>) -> Option<f64> {
    let places = places?;
    let step = (places[places.len() - 1] - places[0]) / (places.len() - 1) as f64;
    places.windows(2).all(|pair| ((pair[1] - pair[0]) / step - 1.0).abs() < TOLERANCE).then_some(step.abs())
}
