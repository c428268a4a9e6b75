//! Sequential registration, from frame to frame: `shift(t) = shift(s) + register(s, t)`, where s is usually t − 1.
//!
//! A frame joins the chain of the one before. If they do not match it tries the ends of other chains, and else
//! starts its own. The longest chain is the movie; the others are flashes, or another field of view.

use std::collections::BTreeSet;

use super::Frame;
use super::session::Session;
use super::sum::is_blank;
use super::track::fill_gaps;
use crate::register::{Registration, Status};
use crate::{Result, Shift, Source};

/// How many of the latest chains a frame tries, beside the longest.
const LATEST: usize = 3;
/// One step may hold by accident, among the many that are tried. A chain counts from this many frames, or half of the movie.
pub(super) const LEAST: usize = 3;

#[derive(Clone, Copy)]
struct Chain {
    first: usize,
    last: usize,
    len: usize,
}

#[derive(Default)]
struct Chains {
    /// In the order in which they last grew.
    all: Vec<Chain>,
    longest: Option<Chain>,
}

impl Chains {
    /// Adds frame `t` to the chain that ends at `last`, or to a new one. Returns that chain's first frame.
    fn add(&mut self, t: usize, last: Option<usize>) -> usize {
        let at = last.and_then(|last| self.all.iter().rposition(|chain| chain.last == last));
        let Chain { first, len, .. } =
            at.map_or(Chain { first: t, last: t, len: 0 }, |at| self.all.remove(at));
        let grown = Chain { first, last: t, len: len + 1 };
        self.all.push(grown);
        if self.longest.is_none_or(|longest| grown.len > longest.len) {
            self.longest = Some(grown);
        }
        first
    }

    /// The frames that `t` tries after the one before it.
    fn ends(&self, t: usize) -> Vec<usize> {
        let longest = self.longest.map(|chain| chain.last);
        let latest = self.all.iter().rev().take(LATEST).map(|chain| chain.last);
        let others = latest.filter(|&last| Some(last) != longest);
        longest.into_iter().chain(others).filter(|&last| last + 1 < t).collect()
    }
}

pub(super) fn track(session: &mut Session<'_>, movie: &dyn Source) -> Result<Vec<Frame>> {
    let steps = session.steps(movie)?;
    let mut chains = Chains::default();
    // Each frame with its shift within its chain, and that chain's first frame.
    let (mut frames, mut firsts) = (Vec::<Frame>::new(), Vec::new());
    for t in 0..movie.frame_count() {
        let mut link = t.checked_sub(1).map(|before| (before, steps[before]));
        if link.is_none_or(|(_, step)| step.status() == Status::NoSignal) && is_blank(movie, t)? {
            frames.push(Frame::BLANK);
            firsts.push(None);
            continue;
        }
        let holds = |(_, step): &(usize, Registration)| step.shift().is_some();
        for end in chains.ends(t) {
            if link.as_ref().is_some_and(holds) {
                break;
            }
            link = Some((end, session.pair(movie, end, t)?));
        }
        firsts.push(Some(chains.add(t, link.filter(holds).map(|(end, _)| end))));
        frames.push(match link {
            Some((end, step)) if step.status() != Status::NoSignal => Frame::after(step, frames[end]),
            _ => Frame::ORIGIN,
        });
    }

    let counts = |chain: &Chain| chain.len >= LEAST || 2 * chain.len >= firsts.iter().flatten().count();
    let longest = chains.longest.filter(counts);
    if let Some(Chain { first, .. }) = longest {
        frames[first] = Frame { shift: frames[first].shift, turn: frames[first].turn, ..Frame::ORIGIN };
    }
    for (frame, _) in
        frames.iter_mut().zip(&firsts).filter(|&(_, &own)| own != longest.map(|chain| chain.first))
    {
        *frame = Frame { errors: Frame::BLANK.errors, ..frame.doubted() };
    }
    fill_gaps(&mut frames);
    let Some(Chain { first, last, .. }) = longest else { return Ok(frames) };
    // Past its ends, frames follow the steps of their own chains.
    let others: BTreeSet<_> =
        chains.all.iter().filter(|chain| chain.len >= LEAST).map(|chain| chain.first).collect();
    let step = |before: usize| {
        let holds = firsts[before] == firsts[before + 1]
            && firsts[before].is_some_and(|first| others.contains(&first));
        steps[before].shift().filter(|_| holds).unwrap_or(Shift::ZERO)
    };
    (0..first).rev().for_each(|t| frames[t].shift = frames[t + 1].shift - step(t));
    (last + 1..frames.len()).for_each(|t| frames[t].shift = frames[t - 1].shift + step(t - 1));
    Ok(frames)
}
