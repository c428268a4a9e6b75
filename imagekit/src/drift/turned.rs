//! Doubting the frames of a movie that turns or stretches in a way that its model does not follow.

use super::Frame;
use super::session::Session;
use super::spread::stretches;
use crate::register::{Doubt, Status};
use crate::{Crop, Result, Shift, Source};

/// So many frames from all over a stretch, and so many of those that correlate least, tell whether to look at every one.
const PROBES: [usize; 2] = [3, 2];

/// Marks the frames whose corners are left pixels from those of the `reference`, or of the first trusted frame of their stretch. They
/// keep their place.
pub(super) fn doubt(
    session: &mut Session<'_>,
    movie: &dyn Source,
    frames: &mut [Frame],
    reference: Option<&dyn Source>,
) -> Result<()> {
    session.registrar.names_model = true;
    let outcome = session.with_options(
        |options| options.max_shift(f64::INFINITY),
        |session| in_stretches(session, movie, frames, reference),
    );
    session.registrar.names_model = false;
    outcome
}

fn turned(frame: &Frame) -> Option<Doubt> {
    frame.doubt.filter(|doubt| matches!(doubt, Doubt::Turned(_)))
}

fn in_stretches(
    session: &mut Session<'_>,
    movie: &dyn Source,
    frames: &mut [Frame],
    reference: Option<&dyn Source>,
) -> Result<()> {
    // A stretch that follows a frame which is off begins as far off.
    let mut inherited = None;
    for stretch in stretches(frames, movie.size()) {
        let trusted: Vec<_> = stretch.filter(|&t| frames[t].trusted().is_some()).collect();
        let (Some(&first), Some(&last)) = (trusted.first(), trusted.last()) else { continue };
        let mut doubts = vec![inherited; trusted.len()];
        let skipped = usize::from(reference.is_none());
        if inherited.is_none() && trusted.len() > skipped {
            let first = Crop::frame(movie, first);
            session.registrar.keep(Some(reference.unwrap_or(&first)))?;
            compare(session, movie, frames, &trusted[skipped..], &mut doubts[skipped..])?;
        }
        for (&t, doubt) in trusted.iter().zip(doubts).filter(|(_, doubt)| doubt.is_some()) {
            (frames[t].status, frames[t].doubt) = (Status::Unreliable, doubt);
        }
        inherited = turned(&frames[last]).filter(|_| reference.is_none());
    }
    Ok(())
}

/// Finds the `doubts` of the frames at some `times`, against the image that the registrar keeps.
fn compare(
    session: &mut Session<'_>,
    movie: &dyn Source,
    frames: &[Frame],
    times: &[usize],
    doubts: &mut [Option<Doubt>],
) -> Result<()> {
    let mut probes = times.to_vec();
    probes.sort_by(|&a, &b| frames[a].correlation.abs().total_cmp(&frames[b].correlation.abs()));
    probes.truncate(PROBES[1]);
    probes.extend(times.iter().rev().step_by(times.len().div_ceil(PROBES[0])));
    probes.sort_unstable();
    probes.dedup();
    let mut shows = false;
    for t in probes {
        shows = shows || turned(&session.against_kept(movie, t..t + 1, Shift::ZERO)?[0]).is_some();
    }
    let mut doubts = doubts.iter_mut();
    for run in times.chunk_by(|&before, &t| before + 1 == t).filter(|_| shows) {
        let found = session.against_kept(movie, run[0]..run[0] + run.len(), Shift::ZERO)?;
        found.iter().zip(&mut doubts).for_each(|(found, doubt)| *doubt = turned(found));
    }
    Ok(())
}
