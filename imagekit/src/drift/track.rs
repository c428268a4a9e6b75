//! The shifts of a whole movie.

use std::fmt::Write;

use super::Frame;
use crate::Shift;
use imagekit_core::Size;

/// The shift of each frame of a movie. That of the first is zero.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Drift {
    frames: Vec<Frame>,
    pub(super) size: Size,
    /// The least and the greatest shift along each axis.
    pub(super) bounds: [Shift; 2],
}

impl Drift {
    pub(super) fn new(mut frames: Vec<Frame>, size: Size) -> Self {
        let origin = frames.first().map_or(Shift::ZERO, Frame::shift);
        frames.iter_mut().for_each(|frame| frame.shift = frame.shift - origin);
        let bounds = frames.iter().map(Frame::shift).fold([Shift::ZERO; 2], widened);
        Self { frames, size, bounds }
    }

    /// The frames, in order of time.
    pub fn frames(&self) -> &[Frame] {
        &self.frames
    }

    /// The numbers, from 0, of the frames that have no trustworthy shift of their own.
    pub fn marked(&self) -> impl Iterator<Item = usize> {
        (0..self.frames.len()).filter(|&t| self.frames[t].trusted().is_none())
    }

    /// A table with the columns `frame,x,y,z,correlation,status`, in pixels.
    pub fn to_csv(&self) -> String {
        let mut table = String::from("frame,x,y,z,correlation,status\n");
        for (t, Frame { shift, correlation, status, .. }) in self.frames.iter().enumerate() {
            // Adding zero turns -0 into 0.
            let [x, y, z, correlation] =
                [shift.x, shift.y, shift.z, *correlation].map(|value| (value * 1e4).round() / 1e4 + 0.0);
            _ = writeln!(table, "{t},{x:.4},{y:.4},{z:.4},{correlation:.4},{status}");
        }
        table
    }
}

/// The least and greatest shifts along each axis, with one more.
pub(super) fn widened([least, most]: [Shift; 2], shift: Shift) -> [Shift; 2] {
    [least.zip_with(shift, f64::min), most.zip_with(shift, f64::max)]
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
    frames.iter_mut().zip(shifts).for_each(|(frame, shift)| frame.shift = shift);
}

/// Fills gaps in some way, but for frames whose own shift is [rough](Frame::rough).
pub(super) fn keeping_rough(frames: &mut [Frame], fill: impl FnOnce(&mut [Frame])) {
    let rough: Vec<_> = frames.iter().map(Frame::rough).collect();
    fill(frames);
    frames.iter_mut().zip(rough).for_each(|(frame, rough)| frame.shift = rough.unwrap_or(frame.shift));
}
