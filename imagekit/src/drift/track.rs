//! The movements of a whole movie.

use super::frame::POINT;
use super::{Frame, Model};
use crate::register::Status;
use crate::{Extent, Field, Shift, Transform, Xyz};
use imagekit_core::Size;
use rayon::prelude::*;

/// How each frame of a movie has moved: since the first frame, or from a reference that was given.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Drift {
    frames: Vec<Frame>,
    /// One for each frame, or none.
    fields: Vec<Option<Field>>,
    model: Model,
    line_offset: f64,
    pub(super) size: Size,
    /// The least and the greatest displacement of any pixel along each axis.
    pub(super) bounds: [Shift; 2],
}

/// States all movements from the first frame's place and turn.
pub(super) fn count_from_first(frames: &mut [Frame], fields: &mut [Option<Field>]) {
    let Some(&first) = frames.first() else { return };
    fields.par_iter_mut().flatten().for_each(|field| *field = field.moved(first.shift));
    let back = first.transform(POINT).inverse();
    frames.iter_mut().for_each(|frame| *frame = frame.placed(frame.transform(POINT) * back, POINT));
    frames[0] = Frame { shift: Shift::ZERO, turn: None, ..first };
}

/// The displacements of a frame's corners, and of the pixels that go to those.
fn at_corners(transform: Transform, size: Size) -> impl Iterator<Item = Shift> {
    let corners =
        (0..8).map(move |n: usize| Xyz::from_fn(|axis| ((n >> axis & 1) * (size[axis] - 1)) as f64));
    corners.flat_map(move |corner| {
        [transform.apply(corner) - corner, corner - transform.inverse().apply(corner)]
    })
}

impl Drift {
    pub(super) fn new(
        frames: Vec<Frame>,
        fields: Vec<Option<Field>>,
        model: Model,
        line_offset: f64,
        size: Size,
    ) -> Self {
        let mut bounds = [Shift::ZERO; 2];
        let ranges: Vec<_> = fields.par_iter().map(|field| field.as_ref().map(Field::range)).collect();
        for (t, frame) in frames.iter().enumerate() {
            let range = ranges.get(t).copied().flatten().unwrap_or_default();
            bounds = match frame.turn {
                Some(_) => at_corners(frame.transform(size), size).fold(bounds, widened),
                None => range.into_iter().map(|by| frame.shift + by).fold(bounds, widened),
            };
        }
        Self { frames, fields, model, line_offset, size, bounds }
    }

    /// One with these frames of this `size`, each with its transform, field, correlation and status.
    #[doc(hidden)]
    pub fn from_parts(
        (model, line_offset, size): (Model, f64, Size),
        frames: impl IntoIterator<Item = (Transform, Option<Field>, f64, Status)>,
    ) -> Self {
        let frame = |(transform, field, correlation, status)| {
            (Frame { correlation, status, ..Frame::BLANK }.placed(transform, size), field)
        };
        let (frames, fields) = frames.into_iter().map(frame).unzip();
        Self::new(frames, fields, model, line_offset, size)
    }

    /// The size of the frames that were tracked.
    pub fn extent(&self) -> Extent {
        self.size.into()
    }

    /// The frames, in order of time.
    pub fn frames(&self) -> &[Frame] {
        &self.frames
    }

    /// The numbers, from 0, of the frames that have no trustworthy shift of their own.
    pub fn marked(&self) -> impl Iterator<Item = usize> {
        (0..self.frames.len()).filter(|&t| self.frames[t].trusted().is_none())
    }

    /// The model that was fitted.
    pub fn model(&self) -> Model {
        self.model
    }

    /// The content of pixel `p` of the first frame, or of the reference, lies in frame `t` at `transform(p) + field(p)`. The transform is
    /// the frame's shift, and its turn if it has one.
    ///
    /// # Panics
    /// If there is no such frame.
    pub fn transform(&self, t: usize) -> Transform {
        self.frames[t].transform(self.size)
    }

    /// What is added to the [`transform`](Self::transform) of frame `t`, under [`Model::Piecewise`]. A frame that only shifts has none.
    pub fn field(&self, t: usize) -> Option<&Field> {
        self.fields.get(t)?.as_ref()
    }

    /// The [line offset](super::Options::line_offset) that is corrected, in pixels.
    pub fn line_offset(&self) -> f64 {
        self.line_offset
    }
}

/// The least and greatest shifts along each axis, with one more.
pub(super) fn widened([least, most]: [Shift; 2], shift: Shift) -> [Shift; 2] {
    [least.zip_with(shift, f64::min), most.zip_with(shift, f64::max)]
}

/// The least and greatest of some shifts along each axis, or zero if there is none.
pub(super) fn bounds(shifts: impl IntoIterator<Item = Shift>) -> [Shift; 2] {
    let mut shifts = shifts.into_iter();
    let first = shifts.next().unwrap_or_default();
    shifts.fold([first; 2], widened)
}

/// Whether a shift is within a fraction of each side.
pub(super) fn is_within(shift: Shift, fraction: f64, size: Size) -> bool {
    shift.iter().zip(size).all(|(along, side)| along.abs() <= fraction * side as f64)
}

/// Fills gaps along straight lines, and the ends with the nearest shift that is known.
pub(super) fn interpolate(known: impl IntoIterator<Item = Option<Shift>>) -> Vec<Shift> {
    let (mut shifts, mut gap) = (Vec::<Shift>::new(), 0);
    for shift in known {
        gap += 1;
        if let Some(shift) = shift {
            let rise = shifts.last().map_or(Shift::ZERO, |&before| shift - before);
            shifts.extend((0..gap).rev().map(|left| shift - rise * (f64::from(left) / f64::from(gap))));
            gap = 0;
        }
    }
    let last = shifts.last().copied().unwrap_or_default();
    shifts.extend((0..gap).map(|_| last));
    shifts
}

/// Gives the frames without a trustworthy shift one from their neighbours.
pub(super) fn fill_gaps(frames: &mut [Frame]) {
    let shifts = interpolate(frames.iter().map(Frame::trusted));
    // The turn is that of the last trusted frame, or of the first.
    let mut turn = frames.iter().find(|frame| frame.trusted().is_some()).and_then(|frame| frame.turn);
    for (frame, shift) in frames.iter_mut().zip(shifts) {
        turn = if frame.trusted().is_some() { frame.turn } else { turn };
        (frame.shift, frame.turn) = (shift, turn);
    }
}

/// Fills gaps in some way, but for frames whose own shift is [rough](Frame::rough).
pub(super) fn keeping_rough(frames: &mut [Frame], fill: impl FnOnce(&mut [Frame])) {
    let rough: Vec<_> = frames.iter().map(|frame| frame.rough().map(|_| *frame)).collect();
    fill(frames);
    frames.iter_mut().zip(rough).for_each(|(frame, rough)| *frame = rough.unwrap_or(*frame));
}
