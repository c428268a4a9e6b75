//! Registration to a fixed reference: `shift(t) = register(first, t)`.

use super::Frame;
use super::session::Session;
use super::sum::is_blank;
use super::track::{fill_gaps, keeping_rough};
use crate::{Crop, Result, Shift, Source};

/// How many frames that are not blank may be passed over because nothing matches them. Heuristic.
const CANDIDATES: usize = 8;

pub(super) fn track(session: &mut Session<'_>, movie: &dyn Source) -> Result<Vec<Frame>> {
    let Some(first) = reference(session, movie)? else { return Ok(vec![Frame::BLANK; movie.frame_count()]) };
    session.registrar.keep(Some(&Crop::frame(movie, first)))?;
    let mut frames = session.against_kept(movie, 0..first, Shift::ZERO)?;
    frames.push(Frame::ORIGIN);
    frames.extend(session.against_kept(movie, first + 1..movie.frame_count(), Shift::ZERO)?);
    keeping_rough(&mut frames, fill_gaps);
    Ok(frames)
}

/// Registers every frame against an image of its type.
pub(super) fn against(
    session: &mut Session<'_>,
    movie: &dyn Source,
    reference: &dyn Source,
) -> Result<Vec<Frame>> {
    session.registrar.keep(Some(reference))?;
    let mut frames = session.against_kept(movie, 0..movie.frame_count(), Shift::ZERO)?;
    keeping_rough(&mut frames, fill_gaps);
    Ok(frames)
}

/// The first frame that one of the next two matches, or else the first that is not blank.
fn reference(session: &mut Session<'_>, movie: &dyn Source) -> Result<Option<usize>> {
    let mut not_blank: Vec<usize> = Vec::new();
    for t in 0..movie.frame_count() {
        if not_blank.len() == CANDIDATES + 2 {
            break;
        } else if is_blank(movie, t)? {
            continue;
        }
        for &before in &not_blank[not_blank.len().saturating_sub(2)..] {
            if session.pair(movie, before, t)?.shift().is_some() {
                return Ok(Some(before));
            }
        }
        not_blank.push(t);
    }
    Ok(not_blank.first().copied())
}
