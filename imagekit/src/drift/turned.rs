//! Doubting the frames of a movie that turns, stretches or deforms in a way that its model does not follow.

use std::ops::Range;

use super::Frame;
use super::deformed::Blocks;
use super::session::Session;
use super::spread::stretches;
use crate::register::{Doubt, Status};
use crate::{Crop, Result, Shift, Source, Transform};

/// So many frames from all over a stretch, and so many of those that correlate least, tell whether to look at every one.
const PROBES: [usize; 2] = [3, 2];

/// Marks the frames whose corners, or other parts, are left pixels from those of the `reference`, or of the first trusted frame of their
/// stretch. They keep their place.
pub(super) fn doubt(
    session: &mut Session<'_>,
    movie: &dyn Source,
    frames: &mut [Frame],
    reference: Option<&dyn Source>,
) -> Result<()> {
    // A stretch that follows a frame which is off begins as far off.
    let (size, mut inherited) = (movie.size(), None);
    for stretch in stretches(frames, size) {
        let mut times: Vec<_> = stretch.filter(|&t| frames[t].trusted().is_some()).collect();
        let (Some(&first), Some(&last)) = (times.first(), times.last()) else { continue };
        if inherited.is_some() {
            times.iter().for_each(|&t| mark(&mut frames[t], inherited));
            continue;
        }
        let own = Crop::frame(movie, first);
        let (image, back) = match reference {
            Some(reference) => (reference, Transform::IDENTITY),
            None => (&own as _, frames[times.remove(0)].transform(size).inverse()),
        };
        if times.is_empty() {
            continue;
        }
        session.registrar.keep(Some(image))?;
        let doubts = compare(frames, &times, |run| corners(session, movie, run))?;
        times.iter().zip(doubts).for_each(|(&t, doubt)| mark(&mut frames[t], doubt));
        inherited = turned(&frames[last]).filter(|_| reference.is_none());

        times.retain(|&t| frames[t].trusted().is_some());
        let Some(blocks) = Blocks::of(image)? else { continue };
        let mut deformed = |t: usize| {
            Ok(blocks
                .are_off(session, movie, t, frames[t].transform(size) * back)?
                .then_some(Doubt::Deformed))
        };
        let doubts = compare(frames, &times, |run| run.map(&mut deformed).collect())?;
        times.iter().zip(doubts).for_each(|(&t, doubt)| mark(&mut frames[t], doubt));
    }
    Ok(())
}

fn mark(frame: &mut Frame, doubt: Option<Doubt>) {
    if doubt.is_some() {
        (frame.status, frame.doubt) = (Status::Unreliable, doubt);
    }
}

fn turned(frame: &Frame) -> Option<Doubt> {
    frame.doubt.filter(|doubt| matches!(doubt, Doubt::Turned(_)))
}

/// What a wider model says of some frames, against the image that the registrar keeps.
fn corners(session: &mut Session<'_>, movie: &dyn Source, run: Range<usize>) -> Result<Vec<Option<Doubt>>> {
    session.registrar.names_model = true;
    let found = session.with_options(
        |options| options.max_shift(f64::INFINITY),
        |session| session.against_kept(movie, run, Shift::ZERO),
    );
    session.registrar.names_model = false;
    Ok(found?.iter().map(turned).collect())
}

/// The doubts of the frames at some `times`, as they are found for each run of frames; or none at all, unless a probe has one.
fn compare(
    frames: &[Frame],
    times: &[usize],
    mut doubts_of: impl FnMut(Range<usize>) -> Result<Vec<Option<Doubt>>>,
) -> Result<Vec<Option<Doubt>>> {
    let mut probes = times.to_vec();
    probes.sort_by(|&a, &b| frames[a].correlation.abs().total_cmp(&frames[b].correlation.abs()));
    probes.truncate(PROBES[1]);
    probes.extend(times.iter().rev().step_by(times.len().div_ceil(PROBES[0]).max(1)));
    probes.sort_unstable();
    probes.dedup();
    let mut shows = false;
    for t in probes {
        shows = shows || doubts_of(t..t + 1)?[0].is_some();
    }
    let mut doubts = Vec::new();
    for run in times.chunk_by(|&before, &t| before + 1 == t).filter(|_| shows) {
        doubts.extend(doubts_of(run[0]..run[0] + run.len())?);
    }
    Ok(doubts)
}
