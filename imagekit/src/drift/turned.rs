//! Doubting the shifts of a movie that turns or stretches.

use super::Frame;
use super::session::Session;
use super::track::is_within;
use crate::register::{Doubt, Status};
use crate::{Crop, Result, Shift, Source};

/// So many frames from all over the movie tell whether to look at every one.
const PROBES: usize = 4;
/// A frame is compared with the first if it lies within this fraction of each side from it.
const NEAR: f64 = 0.5;

/// Marks the frames whose shift leaves their corners pixels from those of the `reference`, or of the first trusted frame. They keep
/// that shift.
pub(super) fn doubt(
    session: &mut Session<'_>,
    movie: &dyn Source,
    frames: &mut [Frame],
    reference: Option<&dyn Source>,
) -> Result<()> {
    let mut trusted = (0..frames.len()).filter(|&t| frames[t].trusted().is_some());
    let first = if reference.is_none() { trusted.next() } else { None };
    let base = first.map_or(Shift::ZERO, |t| frames[t].shift);
    let near: Vec<_> = trusted.filter(|&t| is_within(frames[t].shift - base, NEAR, movie.size())).collect();
    if near.is_empty() {
        return Ok(());
    }
    let first = Crop::frame(movie, first.unwrap_or(0));
    let compare = |session: &mut Session<'_>| {
        session.registrar.keep(Some(reference.unwrap_or(&first)))?;
        let turned = |found: &Frame| found.doubt.filter(|doubt| matches!(doubt, Doubt::Turned(_)));
        let mut shows = false;
        for &t in near.iter().rev().step_by(near.len().div_ceil(PROBES)) {
            shows = shows || turned(&session.against_kept(movie, t..t + 1, base)?[0]).is_some();
        }
        for run in near.chunk_by(|&before, &t| before + 1 == t).filter(|_| shows) {
            let run = run[0]..run[0] + run.len();
            for (frame, found) in frames[run.clone()].iter_mut().zip(session.against_kept(movie, run, base)?)
            {
                if let Some(doubt) = turned(&found) {
                    (frame.status, frame.doubt) = (Status::Unreliable, Some(doubt));
                }
            }
        }
        Ok(())
    };
    session.registrar.names_model = true;
    let outcome = session.with_options(|options| options.max_shift(f64::INFINITY), compare);
    session.registrar.names_model = false;
    outcome
}
