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
/// At most so many are cut into blocks, which takes far longer than finding their shifts.
const EXAMINED: usize = 32;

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
        // Deformation lowers the correlation, so the frames between two in that order lie as those do.
        times.sort_by(|&a, &b| frames[a].correlation.abs().total_cmp(&frames[b].correlation.abs()));
        let ranks = examined(times.len());
        let mut some = Vec::from_iter(ranks.iter().map(|&rank| times[rank]));
        some.sort_unstable();
        let doubts = compare(frames, &some, |run| run.map(&mut deformed).collect())?;
        some.iter().zip(doubts).for_each(|(&t, doubt)| mark(&mut frames[t], doubt));
        for ends in ranks.windows(2) {
            let doubt = frames[times[ends[0]]].doubt.or(frames[times[ends[1]]].doubt);
            times[ends[0] + 1..ends[1]].iter().for_each(|&t| mark(&mut frames[t], doubt));
        }
    }
    Ok(())
}

/// The ranks, among so many frames, of those that are looked at block by block: all of the first, and then ever fewer, up to the last.
fn examined(count: usize) -> Vec<usize> {
    let rank = |n: usize| ((count as f64).powf(n as f64 / (EXAMINED - 1) as f64).round() as usize - 1).max(n);
    (0..count.min(EXAMINED)).map(rank).collect()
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

#[cfg(test)]
mod tests {
    use super::{EXAMINED, examined};

    #[test]
    fn few_frames_are_all_examined_and_many_from_the_worst_to_the_best() {
        (0..=EXAMINED).for_each(|count| assert_eq!(examined(count), Vec::from_iter(0..count)));
        for count in [33, 40, 1000, 1 << 24] {
            let ranks = examined(count);
            assert_eq!((ranks.len(), ranks[0], ranks[EXAMINED - 1]), (EXAMINED, 0, count - 1));
            assert!(ranks.windows(2).all(|two| two[0] < two[1] && two[1] <= 2 * two[0] + 2), "{ranks:?}");
        }
    }
}
