use std::fmt;

use cuda_driver::Extent;

use super::Layout;
use crate::Refusal;

/// The most elements that a plan's input or output, or any step of a [`Layout`], may span: 2⁴⁰.
pub const MAX_LEN: usize = 1 << 40;

const STEP_NAMES: [&str; 4] = ["stride", "row stride", "plane stride", "distance"];
const BATCH: usize = 3;

/// Where the elements of a plan's input or output lie: an extent and a [`Layout`], checked and worked out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Footprint {
    /// Width, height, depth and batch.
    lengths: [usize; 4],
    steps: [usize; 4],
    len: usize,
}

impl Footprint {
    /// Fills in what `layout` leaves open, and checks that cuFFT can express the result.
    pub(super) fn new(
        role: &'static str,
        extent: Extent,
        batch: usize,
        layout: Layout,
    ) -> Result<Self, Refusal> {
        let lengths = [extent.width, extent.height, extent.depth, batch];
        if lengths.contains(&0) {
            return Err(Refusal::Empty);
        }
        // Sums and products saturate, far above the limit.
        let (mut steps, mut packed, mut len) = ([0; 4], 1_usize, 1_usize);
        for axis in 0..4 {
            steps[axis] = layout.steps[axis].unwrap_or(packed);
            packed = steps[axis].saturating_mul(lengths[axis]);
            len = len.saturating_add(steps[axis].saturating_mul(lengths[axis] - 1));
        }
        if len > MAX_LEN || steps.iter().any(|&step| step > MAX_LEN) {
            return Err(Refusal::TooLarge { role });
        }
        if let Some(axis) = steps.iter().position(|&step| step == 0) {
            return Err(Refusal::ZeroStep { role, step: STEP_NAMES[axis] });
        }

        let footprint = Self { lengths, steps, len };
        for (inner, outer) in footprint.axes().zip(footprint.axes().skip(1)) {
            let (elements, multiple_of) = (steps[outer], steps[inner]);
            let at_least = multiple_of * lengths[inner];
            if elements < at_least || !elements.is_multiple_of(multiple_of) {
                return Err(Refusal::UnfitStep {
                    role,
                    step: STEP_NAMES[outer],
                    elements,
                    at_least,
                    multiple_of,
                });
            }
        }
        Ok(footprint)
    }

    /// The extent of one item. The complex side of a real transform has `width / 2 + 1` columns.
    pub fn extent(&self) -> Extent {
        [self.lengths[0], self.lengths[1], self.lengths[2]].into()
    }

    /// The number of items.
    pub fn batch(&self) -> usize {
        self.lengths[BATCH]
    }

    /// The step from one element of a row to the next, in elements.
    pub fn stride(&self) -> usize {
        self.steps[0]
    }

    /// The step from one row to the next, in elements.
    pub fn row_stride(&self) -> usize {
        self.steps[1]
    }

    /// The step from one plane of a volume to the next, in elements.
    pub fn plane_stride(&self) -> usize {
        self.steps[2]
    }

    /// The step from one item of the batch to the next, in elements.
    pub fn distance(&self) -> usize {
        self.steps[BATCH]
    }

    /// The fewest elements that a buffer must have: one past the last index.
    pub fn buffer_len(&self) -> usize {
        self.len
    }

    /// The index in the buffer of element `[x, y, z]` of an item, or `None` if there is no such element.
    pub fn index(&self, [x, y, z]: [usize; 3], item: usize) -> Option<usize> {
        let position = [x, y, z, item];
        (0..4)
            .map(|axis| (position[axis] < self.lengths[axis]).then(|| position[axis] * self.steps[axis]))
            .sum()
    }

    /// The axes that cuFFT is told of, fastest first: the width, and the others that are longer than 1.
    fn axes(&self) -> impl Iterator<Item = usize> {
        (0..BATCH).filter(|&axis| axis == 0 || self.lengths[axis] > 1)
    }

    /// The lengths of those axes as cuFFT takes them, slowest first.
    pub(crate) fn raw_lengths(&self) -> Vec<i64> {
        let mut lengths: Vec<_> = self.axes().map(|axis| self.lengths[axis] as i64).collect();
        lengths.reverse();
        lengths
    }

    /// cuFFT's `nembed`: the room that each of those axes has, slowest first.
    pub(crate) fn raw_storage(&self) -> Vec<i64> {
        let mut storage = self.raw_lengths();
        for (room, (inner, outer)) in storage.iter_mut().rev().zip(self.axes().zip(self.axes().skip(1))) {
            *room = (self.steps[outer] / self.steps[inner]) as i64;
        }
        storage
    }

    pub(crate) fn is_packed(&self) -> bool {
        Self::new("", self.extent(), self.batch(), Layout::packed()).is_ok_and(|packed| packed == *self)
    }

    /// Whether no two elements share an index, because each axis steps over all that the finer ones span.
    pub(super) fn is_nested(&self) -> bool {
        let mut axes: Vec<_> = self.steps.into_iter().zip(self.lengths).filter(|&(_, len)| len > 1).collect();
        axes.sort_unstable();
        let last =
            axes.iter().try_fold(0, |last, (step, len)| (*step > last).then(|| last + step * (len - 1)));
        last.is_some()
    }

    /// The layout of data that lies on top of this one, with `parts` elements to each element here.
    pub(super) fn overlaid(&self, parts: usize) -> Layout {
        let mut steps = self.steps.map(|step| Some(step * parts));
        steps[0] = Some(self.stride());
        Layout { steps }
    }

    /// Whether this lies on top of `other`, with `parts` elements to each element there.
    pub(super) fn overlays(&self, other: &Self, parts: usize) -> bool {
        let rows_meet =
            (1..4).all(|axis| self.lengths[axis] == 1 || self.steps[axis] == other.steps[axis] * parts);
        rows_meet && self.stride() == other.stride() && (parts == 1 || self.stride() == 1)
    }
}

impl fmt::Display for Footprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "stride {}", self.stride())?;
        (1..4)
            .filter(|&axis| self.lengths[axis] > 1)
            .try_for_each(|axis| write!(f, ", {} {}", STEP_NAMES[axis], self.steps[axis]))
    }
}
