//! Leave-one-out template refinement: `d(t) = register(mean of frame_s(p + d(s)) over s in other runs, frame_t)`.
//!
//! The mean is made of a few runs of frames. Run by run, these leave it, are registered against the rest, and go
//! back in where they were found. So no frame ever meets its own noise, which would hold it where it is.

use std::ops::Range;

use super::start::Start;
use crate::drift::Frame;
use crate::drift::session::Session;
use crate::drift::sum::{Sum, all_standardised, is_blank};
use crate::drift::track::is_within;
use crate::register::{Doubt, Status};
use crate::{Buffer, Crop, Result, Shift, Source};

/// The most runs that the mean is made of, and the most frames in each. Both heuristic.
const RUNS: usize = 32;
const RUN_FRAMES: usize = 32;
/// So many runs for each frame that must be summed to match leave the mean little noise. Both heuristic.
const RUNS_PER_SUMMED: usize = 8;
const MOST_ROUNDS: usize = 10;
/// The mean has settled when a round moves its trusted frames by less than this RMS, in pixels. Heuristic.
const SETTLED: f64 = 0.1;
/// While the mean is blurred no shift is trusted, so a guess within this fraction of each side is followed.
/// Heuristic.
const PLAUSIBLE: f64 = 0.25;

/// The runs that a segment's mean is made of, if so many frames must be summed to match. The first begins it.
pub(super) fn runs(
    session: &Session<'_>,
    movie: &dyn Source,
    segment: &Range<usize>,
    bin: usize,
) -> Vec<Range<usize>> {
    let (count, most) =
        (segment.len().min(RUNS).min(RUNS_PER_SUMMED * bin), RUN_FRAMES.min(session.chunk(movie)));
    let edge = |run: usize| segment.start + run * segment.len() / count;
    (0..count).map(|run| edge(run)..edge(run + 1).min(edge(run) + most)).collect()
}

/// Replaces the frames of a segment, and returns their mean, which is made at about the shift `middle`.
pub(super) fn refine(
    session: &mut Session<'_>,
    movie: &dyn Source,
    start: &Start,
    segment: Range<usize>,
    middle: Shift,
    frames: &mut [Frame],
) -> Result<Option<(Buffer, Shift)>> {
    let mut runs: Vec<_> = runs(session, movie, &segment, start.bin)
        .into_iter()
        .map(|range| {
            let places = range.clone().map(|t| start.placed[t].then_some(start.frames[t].shift)).collect();
            Run { range, places }
        })
        .collect();

    let mut sum = Sum::new(movie.size(), middle)?;
    for run in &runs {
        sum.add(&all_standardised(&Crop::frames(movie, run.range.clone()))?, &run.places, 1.0);
    }
    let members: Vec<_> = runs.iter().flat_map(|run| run.range.clone()).collect();
    let mut most_trusted = members.iter().filter_map(|&t| frames[t].trusted()).count();
    let placed = |runs: &[Run]| runs.iter().flat_map(|run| &run.places).flatten().count();
    // A frame that deforms has no exact shift.
    let settled = SETTLED.max(session.registrar.deformation / 4.0);
    for _ in 0..MOST_ROUNDS {
        let (mut moves, before, is_sharp) = (Vec::new(), placed(&runs), 2 * most_trusted >= members.len());
        for run in &mut runs {
            let (part, found) = (Crop::frames(movie, run.range.clone()), &mut frames[run.range.clone()]);
            // Frames are decoded once, however often they are read.
            let held: &dyn Source =
                if part.packed(&part.shape().whole()).is_some() { &part } else { &Buffer::of(&part)? };
            moves.extend(run.realign(session, held, &mut sum, is_sharp, found)?);
        }
        let squares: f64 = moves.iter().map(|distance| distance * distance).sum();
        let is_still = squares < settled * settled * moves.len() as f64;
        // Stray frames that have just left the mean have misled the others, unless they were few.
        if is_still && moves.len() <= most_trusted && before <= placed(&runs) + members.len() / RUNS {
            break;
        }
        most_trusted = most_trusted.max(moves.len());
    }

    let Some((mean, shift)) = sum.mean(movie.sample_type())? else {
        for t in segment {
            frames[t] = if is_blank(movie, t)? { Frame::BLANK } else { frames[t] };
        }
        return Ok(None);
    };
    session.registrar.keep(Some(&mean))?;
    for (number, run) in runs.iter().enumerate() {
        let rest = run.range.end..runs.get(number + 1).map_or(segment.end, |next| next.range.start);
        frames[rest.clone()].copy_from_slice(&session.against_kept(movie, rest, shift)?);
    }
    Ok(Some((mean, shift)))
}

/// Consecutive frames, and the shift at which each is in the mean, if it is.
struct Run {
    range: Range<usize>,
    places: Vec<Option<Shift>>,
}

impl Run {
    /// Registers the run's frames against the mean of the others, and tells how far each trusted one moved.
    /// Once the mean `is_sharp`, frames that match nothing stay out of it.
    fn realign(
        &mut self,
        session: &mut Session<'_>,
        part: &dyn Source,
        sum: &mut Sum,
        is_sharp: bool,
        frames: &mut [Frame],
    ) -> Result<Vec<f64>> {
        let images = all_standardised(part)?;
        sum.add(&images, &self.places, -1.0);
        if let Some((others, shift)) = sum.mean(part.sample_type())? {
            session.registrar.keep(Some(&others))?;
            frames.copy_from_slice(&session.against_kept(part, 0..part.frame_count(), shift)?);
        }
        let mut moves = Vec::new();
        for (frame, place) in frames.iter().zip(&mut self.places) {
            let by = frame.shift - place.unwrap_or(frame.shift);
            *place = match (frame.status, frame.doubt) {
                (Status::Ok, _) => {
                    moves.push(by.length());
                    Some(frame.shift)
                }
                (_, Some(Doubt::Weak | Doubt::TooFar | Doubt::OneSpot)) if is_sharp => None,
                // Spots that were laid on their lookalikes would make a mean that they all match.
                (_, Some(Doubt::OneSpot)) => *place,
                (Status::Unreliable, _) if is_within(by, PLAUSIBLE, part.size()) => {
                    place.and(Some(frame.shift))
                }
                _ => *place,
            };
        }
        sum.add(&images, &self.places, 1.0);
        Ok(moves)
    }
}
