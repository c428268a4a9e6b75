//! An image whose own description spreads it over several files, when a pattern or a table lists those too.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::{Join, LabelledAxes};
use crate::{Metadata, PlaneIndex, Remedy, Shape, Warning};

/// The files of such an image.
#[derive(Debug)]
pub struct FileSet {
    pub(crate) files: Vec<PathBuf>,
    /// The image's, as it is stored.
    pub(crate) shape: Shape,
    /// The file of each plane, in the order of [`Shape::planes`].
    pub(crate) of_planes: Vec<usize>,
}

impl FileSet {
    /// The place in `listed` of each of its files, if that has them all and no other.
    pub(crate) fn places_in(&self, listed: &[PathBuf]) -> Option<Vec<usize>> {
        let identity = |file: &Path| file.canonicalize().ok();
        (listed.len() == self.files.len()).then_some(())?;
        let mut places: HashMap<_, _> = listed.iter().map(|file| identity(file)).zip(0..).collect();
        self.files.iter().map(|file| places.remove(&Some(identity(file)?))).collect()
    }

    /// Arranges the planes of `image` as the labels of the `listed` files say, which are in the [order](LabelledAxes::order)
    /// of `axes`. Each file stands for the planes that it holds. The join's only part is the image.
    ///
    /// # Errors
    /// If the files are not those of the set, or do not fit each other so.
    pub fn join(
        set: Option<&Self>,
        image: &Metadata,
        axes: &LabelledAxes,
        listed: &[PathBuf],
        name: &dyn Fn(usize) -> String,
    ) -> Result<(Join, Metadata), Warning> {
        let refusal = || {
            let cause = "it belongs to a set of files that has axes of its own; name just that set's files, or one of them by itself";
            Warning::new(cause, Remedy::IgnoreDescription).about(name(0))
        };
        let set = set.filter(|set| set.shape == image.shape).ok_or_else(refusal)?;
        let (places, mut held) = (set.places_in(listed).ok_or_else(refusal)?, vec![Vec::new(); listed.len()]);
        set.shape.planes().zip(&set.of_planes).for_each(|(plane, &file)| held[places[file]].push(plane));
        let part = |planes: &Vec<PlaneIndex>| {
            let count = |along: fn(&PlaneIndex) -> usize| BTreeSet::from_iter(planes.iter().map(along)).len();
            let shape = Shape { t: count(|at| at.t), z: count(|at| at.z), c: count(|at| at.c), ..set.shape };
            let is_box = !planes.is_empty() && shape.plane_count() == planes.len();
            is_box.then(|| image.rearranged(shape, |plane| planes[shape.position(plane)]))
        };
        let parts = held.iter().map(part).collect::<Option<Vec<_>>>().ok_or_else(refusal)?;
        let (join, metadata) = Join::new(axes, &Vec::from_iter(&parts), name)?;
        let stored = |plane| {
            let (part, plane) = join.locate(plane);
            held[part][parts[part].shape.position(plane)]
        };
        Ok((Join::within_one(metadata.shape, metadata.shape.planes().map(stored).collect()), metadata))
    }
}
