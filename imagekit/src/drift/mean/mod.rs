//! Registration to an iteratively refined template, the mean of the aligned frames.
//!
//! A rough [`start`] lays the frames on one another. The movie is cut into segments whose frames overlap well, each
//! segment gets a mean to [`refine`], and the means are registered with one another.

mod refine;
mod start;

use std::ops::Range;

pub(crate) use self::start::Binned;
use self::start::Start;
use super::session::Session;
use super::track::{bounds, fill_gaps, interpolate, is_within, keeping_rough, widened};
use super::{Frame, chain};
use crate::register::{Doubt, Status};
use crate::{Buffer, Result, Shift, Source};
use imagekit_core::Size;

/// The shifts within a segment span at most this fraction of each side…
const SPAN: f64 = 1.0 / 3.0;
/// …and this many times the maximum shift, which keeps every frame within that of the mean. Both heuristic.
const SPAN_OVER_MAXIMUM: f64 = 1.5;

pub(super) fn track(session: &mut Session<'_>, movie: &dyn Source) -> Result<Vec<Frame>> {
    // Frames that cannot be laid on one another would each find a ghost of a neighbour in their mean.
    if start::outruns_maximum(session, movie)? {
        return chain::track(session, movie);
    }
    if let Some(start) = start::direct(session, movie)? {
        let frames = from(session, movie, &start)?;
        // A chain may follow what has left the mean behind.
        let shown = Vec::from_iter(frames.iter().filter(|frame| frame.status != Status::NoSignal));
        let is_lost = |run: &[&Frame]| run.iter().all(|frame| frame.trusted().or(frame.rough()).is_none());
        let [least, most] = bounds(frames.iter().map(Frame::shift));
        if is_within(most - least, SPAN, movie.size()) && !shown.windows(chain::LEAST).any(is_lost) {
            return Ok(frames);
        }
    }
    // The errors of a chain add up, so its steps must be exact.
    session.registrar.deformation = 0.0;
    let start = start::find(session, movie)?;
    from(session, movie, &start)
}

fn from(session: &mut Session<'_>, movie: &dyn Source, start: &Start) -> Result<Vec<Frame>> {
    let mut frames = start.frames.clone();
    // The last segment's mean with its final shift, and what was added to that segment's shifts.
    let (mut before, mut offset) = (None::<(Buffer, Shift)>, Shift::ZERO);
    for (segment, middle) in segments(start, movie.size(), session.max_shift) {
        if let Some((mean, shift)) =
            refine::refine(session, movie, start, segment.clone(), middle, &mut frames)?
        {
            if let Some((earlier, base)) = &before
                && let Some(step) = session.unbounded(earlier, &mean)?.shift()
            {
                offset = *base + step - shift;
            }
            before = Some((mean, shift + offset));
        }
        frames[segment].iter_mut().for_each(|frame| frame.shift += offset);
    }
    doubt_held(&mut frames);
    doubt_lucky(&mut frames);
    keeping_rough(&mut frames, |frames| fill_gaps_along(start, frames));
    Ok(frames)
}

/// Once several frames may have matched the camera alone, those that lie with them prove no more.
fn doubt_held(frames: &mut [Frame]) {
    /// So near to the camera's peak, in pixels, a shift may have been pulled by it.
    const NEAR: f64 = 1.5;
    let held: Vec<_> =
        frames.iter().filter(|frame| frame.doubt == Some(Doubt::Camera)).map(Frame::shift).collect();
    if held.len() >= (frames.len() / 8).max(2) {
        let camera = held.iter().copied().sum::<Shift>() / held.len() as f64;
        let is_near =
            |frame: &&mut Frame| frame.trusted().is_some_and(|shift| (shift - camera).length() < NEAR);
        for frame in frames.iter_mut().filter(is_near) {
            *frame = Frame { doubt: Some(Doubt::Camera), ..frame.doubted() };
        }
    }
}

/// Neighbours in time show much the same. So among imprecise ones a frame seems precise only by luck, since a standard error is an estimate
/// too. And among ambiguous ones it seems sure only by luck, or because they have left a ghost in the mean.
fn doubt_lucky(frames: &mut [Frame]) {
    /// So many frames on either side.
    const NEIGHBOURS: usize = 4;
    for doubts in [&[Doubt::Imprecise][..], &[Doubt::Rival, Doubt::OneSpot]] {
        let doubted =
            Vec::from_iter(frames.iter().map(|frame| frame.doubt.is_some_and(|own| doubts.contains(&own))));
        for (t, frame) in frames.iter_mut().enumerate().filter(|(_, frame)| frame.trusted().is_some()) {
            let near = &doubted[t.saturating_sub(NEIGHBOURS)..doubted.len().min(t + NEIGHBOURS + 1)];
            if 2 * near.iter().filter(|&&is_doubted| is_doubted).count() >= near.len().max(4) - 1 {
                *frame = Frame { doubt: Some(doubts[0]), ..frame.doubted() };
            }
        }
    }
}

/// Frames without a shift of their own follow the start, amended as it was for their neighbours. Gaps that are too
/// short for its sums to show get a straight line.
fn fill_gaps_along(start: &Start, frames: &mut [Frame]) {
    fill_gaps(frames);
    let runs = frames.chunk_by(|a, b| a.trusted().is_some() == b.trusted().is_some());
    let settled = runs.flat_map(|run| {
        let is_short = run.len() + 1 < 2 * start.bin;
        run.iter().map(move |frame| frame.trusted().or(is_short.then_some(frame.shift)))
    });
    let corrections =
        interpolate(settled.zip(&start.frames).map(|(shift, start)| Some(shift? - start.shift)));
    for ((frame, start), by) in frames.iter_mut().zip(&start.frames).zip(corrections) {
        frame.shift = start.shift + by;
    }
}

/// Consecutive ranges of frames, each with the middle of its shifts.
fn segments(start: &Start, size: Size, max_shift: f64) -> Vec<(Range<usize>, Shift)> {
    let fits =
        |span: Shift| is_within(span, SPAN, size) && is_within(span, SPAN_OVER_MAXIMUM * max_shift, [1; 3]);
    // Each segment's first frame, and its least and greatest shift.
    let mut boxes: Vec<(usize, [Shift; 2])> = Vec::new();
    let count = start.frames.len();
    for t in (0..count / start.bin).map(|sum| sum * start.bin).filter(|&t| start.placed[t]) {
        let shift = start.frames[t].shift;
        match boxes.last_mut().map(|(_, bounds)| (widened(*bounds, shift), bounds)) {
            Some((wider, bounds)) if fits(wider[1] - wider[0]) => *bounds = wider,
            Some(_) => boxes.push((t, [shift; 2])),
            None => boxes.push((0, [shift; 2])),
        }
    }
    let ends = boxes.iter().skip(1).map(|&(first, _)| first).chain([count]);
    boxes.iter().zip(ends).map(|(&(first, [least, most]), end)| (first..end, (least + most) * 0.5)).collect()
}

#[cfg(test)]
mod tests {
    use super::{Doubt, Frame, doubt_lucky};

    #[test]
    fn a_frame_among_imprecise_or_ambiguous_ones_is_doubted_and_a_sure_run_is_not() {
        for doubt in [Doubt::Imprecise, Doubt::Rival, Doubt::OneSpot] {
            let vague = Frame { doubt: Some(doubt), ..Frame::ORIGIN.doubted() };
            let mut frames =
                b"++++++++-++--+----+-".map(|sign| if sign == b'+' { Frame::ORIGIN } else { vague });
            doubt_lucky(&mut frames);
            let signs = frames.map(|frame| if frame.trusted().is_some() { b'+' } else { b'-' });
            assert_eq!(&signs, b"++++++++-+----------");
        }
    }
}
