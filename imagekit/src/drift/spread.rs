//! Which frames share a mean, and which of those it is made of.

use std::ops::Range;

use imagekit_core::Size;

use super::Frame;
use super::session::Session;
use super::track::{is_within, widened};
use crate::register::Status;
use crate::{Shift, Source};

/// The shifts within a stretch span at most this fraction of each side, which bounds the size of its mean.
const SPAN: f64 = 0.5;
/// A sample has up to so many frames, whose mean has a twelfth of one frame's noise; and so many whatever memory they take.
const MOST: usize = 144;
const LEAST: usize = 4;
/// Every frame lies within this fraction of each side from one of the sample.
const NEAR: f64 = 0.25;

/// Consecutive ranges of frames that overlap well.
pub(super) fn stretches(frames: &[Frame], size: Size) -> Vec<Range<usize>> {
    let mut all: Vec<(Range<usize>, [Shift; 2])> = Vec::new();
    for (t, frame) in frames.iter().enumerate() {
        match all.last_mut().map(|(range, bounds)| (widened(*bounds, frame.shift), range, bounds)) {
            Some((wider, range, bounds)) if is_within(wider[1] - wider[0], SPAN, size) => {
                (range.end, *bounds) = (t + 1, wider)
            }
            _ => all.push((t..t + 1, [frame.shift; 2])),
        }
    }
    all.into_iter().map(|(range, _)| range).collect()
}

/// Frames that are not blank, in such an order that each half, and each first few, are from all over the stretch.
pub(super) fn sample_of(
    session: &Session<'_>,
    movie: &dyn Source,
    frames: &[Frame],
    stretch: Range<usize>,
) -> Vec<usize> {
    let all: Vec<_> = stretch.filter(|&t| frames[t].status != Status::NoSignal).collect();
    let count = all.len().min(MOST).min(session.chunk(movie).max(LEAST));
    let mut order: Vec<_> = (0..count).collect();
    order.sort_by_key(|number| number.reverse_bits());
    let mut times: Vec<_> =
        order.into_iter().map(|number| all[(2 * number + 1) * all.len() / (2 * count)]).collect();
    for &t in &all {
        if !times.iter().any(|&taken| is_within(frames[t].shift - frames[taken].shift, NEAR, movie.size())) {
            times.push(t);
        }
    }
    times
}
