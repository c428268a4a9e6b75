use std::fmt;
use std::sync::Arc;

use crate::{PlaneIndex, Region, Shape, Xyz};

/// Where the stage was, in µm, along the axes that are known. Where a format tells how the stage lies to the camera,
/// x runs along the image's rows and y down its columns.
pub type StagePosition = Xyz<Option<f64>>;

/// When and where a plane was taken. `None` is unknown, and the default knows nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PlaneInfo {
    /// The seconds since the acquisition [began](super::Metadata::acquired).
    pub time: Option<f64>,
    /// The exposure, in seconds.
    pub exposure: Option<f64>,
    /// Where the stage was.
    pub position: StagePosition,
    /// ImageJ's slice label.
    pub label: Option<Arc<str>>,
}

/// A [`PlaneInfo`] for each plane. It takes no memory if nothing is known, and clones and crops share theirs.
#[derive(Clone, Default)]
pub struct PlaneTable(Option<Window>);

/// A box of the planes of a larger table.
#[derive(Clone)]
struct Window {
    planes: Arc<[PlaneInfo]>,
    first: usize,
    /// Along t, z and c.
    lengths: [usize; 3],
    strides: [usize; 3],
    /// What is added to each position; `None` if that is unknown.
    moved: StagePosition,
}

impl PlaneTable {
    /// What `describe` tells of each plane of `shape`, in the order of [`Shape::planes`]. Numbers that are not finite,
    /// exposures that are not positive and empty labels count as unknown.
    pub fn from_fn(shape: Shape, mut describe: impl FnMut(PlaneIndex) -> PlaneInfo) -> Self {
        let finite = |number: Option<f64>| number.filter(|number| number.is_finite());
        let mut planes = Vec::new();
        for (n, plane) in shape.planes().enumerate() {
            let PlaneInfo { time, exposure, position, label } = describe(plane);
            let info = PlaneInfo {
                time: finite(time),
                exposure: finite(exposure).filter(|&exposure| exposure > 0.0),
                position: position.map(finite),
                label: label.filter(|label| !label.is_empty()),
            };
            if info != PlaneInfo::default() {
                planes.resize(n, PlaneInfo::default());
                planes.push(info);
            }
        }
        Self((!planes.is_empty()).then(|| Window {
            planes: planes.into(),
            first: 0,
            lengths: [shape.t, shape.z, shape.c],
            strides: [shape.z * shape.c, shape.c, 1],
            moved: Xyz::all(Some(0.0)),
        }))
    }

    /// Whether it is sure that nothing is known of any plane.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether it was made for the planes of this shape, or is empty. Writers ignore any other.
    pub fn fits(&self, shape: Shape) -> bool {
        self.0.as_ref().is_none_or(|window| window.lengths == [shape.t, shape.z, shape.c])
    }

    /// What is known of a plane: nothing, if the table lacks it.
    pub fn get(&self, PlaneIndex { t, z, c }: PlaneIndex) -> PlaneInfo {
        let find = |window: &Window| {
            let at = [t, z, c];
            (0..3).all(|axis| at[axis] < window.lengths[axis]).then_some(())?;
            let n = window.first + (0..3).map(|axis| at[axis] * window.strides[axis]).sum::<usize>();
            let info = window.planes.get(n)?;
            Some(PlaneInfo { position: moved(info.position, window.moved), ..info.clone() })
        };
        self.0.as_ref().and_then(find).unwrap_or_default()
    }

    /// Each plane, in the order of [`Shape::planes`]; none if the table is empty.
    pub fn iter(&self) -> impl Iterator<Item = PlaneInfo> {
        let [t, z, c] = self.0.as_ref().map_or([0; 3], |window| window.lengths);
        Shape { t, z, c, y: 1, x: 1 }.planes().map(|plane| self.get(plane))
    }

    /// The planes of a region.
    pub(super) fn cropped(&self, region: &Region) -> Self {
        let ranges = [&region.t, &region.z, &region.c];
        let holds = |window: &Window| {
            (0..3).all(|axis| !ranges[axis].is_empty() && ranges[axis].end <= window.lengths[axis])
        };
        Self(self.0.clone().filter(holds).map(|window| Window {
            first: window.first + (0..3).map(|axis| ranges[axis].start * window.strides[axis]).sum::<usize>(),
            lengths: ranges.map(|range| range.len()),
            ..window
        }))
    }

    /// The slices within the time points, as time points.
    pub(super) fn slices_as_time(&self) -> Self {
        let Some(window @ Window { lengths: [t, z, c], strides, .. }) = &self.0 else { return Self(None) };
        if *t == 1 || strides[0] == z * strides[1] {
            let strides = [strides[1], 0, strides[2]];
            return Self(Some(Window { lengths: [t * z, 1, *c], strides, ..window.clone() }));
        }
        let shape = Shape { t: t * z, z: 1, c: *c, y: 1, x: 1 };
        Self::from_fn(shape, |plane| self.get(PlaneIndex { t: plane.t / z, z: plane.t % z, c: plane.c }))
    }

    pub(super) fn move_by(&mut self, distance: StagePosition) {
        if let Some(window) = &mut self.0 {
            window.moved = moved(window.moved, distance);
        }
    }
}

/// The sum, along the axes where both are known.
pub(super) fn moved(position: StagePosition, distance: StagePosition) -> StagePosition {
    position.zip_with(distance, |position, distance| Some(position? + distance?))
}

impl PartialEq for PlaneTable {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl fmt::Debug for PlaneTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
