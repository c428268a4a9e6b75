//! A rough track to start from: each frame's shift from one of them, a chain of the frames, or a chain of sums if single ones are too noisy.

use std::any::Any;
use std::ops::Range;

use imagekit_cpu::Standardised;
use rayon::prelude::*;

use super::{SPAN, refine};
use crate::drift::session::Session;
use crate::drift::sum::Sum;
use crate::drift::track::{bounds, interpolate, is_within};
use crate::drift::{Frame, chain};
use crate::tasks::{self, Recipe};
use crate::{Crop, Region, Result, SampleType, Shape, Shift, Source};

/// A chain is tried if at least half of this many pairs, spread over the movie, match.
const PROBES: usize = 8;
/// A start will do once it holds this fraction of the frames.
const ENOUGH: f64 = 0.9;

pub(super) struct Start {
    pub frames: Vec<Frame>,
    /// Which frames go into the first mean.
    pub placed: Vec<bool>,
    /// How many frames were summed.
    pub bin: usize,
}

/// The frames that make up the mean, against the one in the middle of the movie, if nearly all match it and overlap well. That spares
/// a long movie the chain, and a deforming one the sum of its errors.
pub(super) fn direct(session: &mut Session<'_>, movie: &dyn Source) -> Result<Option<Start>> {
    let count = movie.frame_count();
    let runs = refine::runs(session, movie, &(0..count), 1);
    let members: usize = runs.iter().map(Range::len).sum();
    // A maximum shift holds from one frame to the next, and may be all that tells a lattice's periods apart.
    if session.max_shift.is_finite() || (2 * members > count && session.registrar.deformation == 0.0) {
        return Ok(None);
    }
    let (mut found, mut missed) = (vec![None; count], 0);
    session.registrar.keep(Some(&Crop::frame(movie, count / 2)))?;
    for run in runs {
        for (t, frame) in run.clone().zip(session.against_kept(movie, run, Shift::ZERO)?) {
            found[t] = frame.trusted().map(|_| frame);
            missed += usize::from(found[t].is_none());
        }
        if missed as f64 > (1.0 - ENOUGH) * members as f64 {
            return Ok(None);
        }
    }
    let shifts = interpolate(found.iter().map(|frame| frame.and_then(|frame| frame.trusted())));
    let [least, most] = bounds(shifts.iter().copied().chain([Shift::ZERO]));
    let frame = |(found, shift): (&Option<Frame>, Shift)| {
        found.unwrap_or(Frame {
            shift,
            correlation: 0.0,
            errors: Frame::BLANK.errors,
            ..Frame::ORIGIN.doubted()
        })
    };
    Ok(is_within(most - least, SPAN, movie.size()).then(|| Start {
        frames: found.iter().zip(shifts).map(frame).collect(),
        placed: found.iter().map(Option::is_some).collect(),
        bin: 1,
    }))
}

pub(super) fn find(session: &mut Session<'_>, movie: &dyn Source) -> Result<Start> {
    let count = movie.frame_count();
    let mut best = None::<(usize, Start)>;
    for bin in (0..=(count / 2).max(1).ilog2()).map(|power| 1 << power) {
        let binned = Binned { movie, bin };
        let links = if bin == 1 { movie } else { &binned };
        if !most_steps(links, |t| Ok(session.pair(links, t, t + 1)?.shift().is_some()))? {
            continue;
        }
        let chain = chain::track(session, links)?;
        let holds = |link: &Frame| link.trusted().is_some();
        let [first, last] =
            [chain.iter().position(holds), chain.iter().rposition(holds)].map(|at| at.unwrap_or(0));
        let span = binned.frames(last).end - first * bin;
        // Larger sums span up to two of their own lengths more by rounding alone.
        if best.as_ref().is_some_and(|&(longest, _)| span <= longest + 2 * bin) {
            break;
        }
        best = Some((span, binned.spread(chain)));
        if span as f64 >= ENOUGH * count as f64 {
            break;
        }
    }
    let unmoved = || Binned { movie, bin: count }.spread(vec![Frame::ORIGIN]);
    Ok(best.map_or_else(unmoved, |(_, start)| start))
}

/// Whether most frames match the next at a shift past the maximum, to the nearest pixel.
pub(super) fn outruns_maximum(session: &mut Session<'_>, movie: &dyn Source) -> Result<bool> {
    let most = session.max_shift + 0.5;
    let is_past = |t| {
        let step = session.unbounded(&Crop::frame(movie, t), &Crop::frame(movie, t + 1))?;
        Ok(step.shift().is_some_and(|step| !is_within(step, most, [1; 3])))
    };
    Ok(most.is_finite() && most_steps(movie, is_past)?)
}

/// Whether something `holds` for at least half of the steps that are probed, each named by its first frame.
fn most_steps(links: &dyn Source, mut holds: impl FnMut(usize) -> Result<bool>) -> Result<bool> {
    let steps = links.frame_count() - 1;
    let probes = steps.min(PROBES);
    // How many held, and how many did not.
    let mut tally = [0; 2];
    while 2 * tally[0] < probes && 2 * tally[1] <= probes {
        let before = (2 * (tally[0] + tally[1]) + 1) * steps / (2 * probes);
        tally[usize::from(!holds(before)?)] += 1;
    }
    Ok(2 * tally[0] >= probes)
}

/// Sums of `bin` consecutive frames. The last takes those that are left over too.
pub(crate) struct Binned<'a> {
    pub movie: &'a dyn Source,
    pub bin: usize,
}

impl Binned<'_> {
    fn frames(&self, sum: usize) -> Range<usize> {
        sum * self.bin..if sum + 1 == self.shape().t {
            self.movie.frame_count()
        } else {
            (sum + 1) * self.bin
        }
    }

    /// Turns a track of the sums into one of the frames.
    fn spread(&self, chain: Vec<Frame>) -> Start {
        let sum_of = |t: usize| (t / self.bin).min(chain.len() - 1);
        let all = 0..self.movie.frame_count();
        let placed = all.clone().map(|t| chain[sum_of(t)].trusted().is_some()).collect();
        if self.bin == 1 {
            return Start { frames: chain, placed, bin: 1 };
        }
        let at_middle = |t| (t == sum_of(t) * self.bin + self.bin / 2).then(|| chain[sum_of(t)].shift);
        let frame = |(t, shift)| Frame {
            shift,
            correlation: 0.0,
            errors: Frame::BLANK.errors,
            ..chain[sum_of(t)].doubted()
        };
        let frames = interpolate(all.map(at_middle)).into_iter().enumerate().map(frame).collect();
        Start { frames, placed, bin: self.bin }
    }
}

impl Source for Binned<'_> {
    fn sample_type(&self) -> SampleType {
        SampleType::F32
    }

    fn shape(&self) -> Shape {
        Shape { t: self.movie.frame_count() / self.bin, ..self.movie.shape() }
    }

    fn chunk_shape(&self) -> Shape {
        Shape { t: 1, ..self.shape() }
    }

    fn provide(&self, region: &Region, request: &mut dyn Any) -> Result<()> {
        let summed =
            Region { t: region.t.start * self.bin..self.frames(region.t.end - 1).end, ..region.clone() };
        tasks::answer(region, request, |packer| {
            Ok(packer.frames(self.movie, &summed)?.map(|movie| Recipe::Binned(movie, self.bin)))
        })
    }

    /// Registration reads whole frames.
    fn read(&self, region: &Region, out: &mut [u8]) -> Result<()> {
        out.chunks_mut(out.len() / region.t.len()).zip(region.t.clone()).par_bridge().try_for_each(
            |(out, number)| {
                let mut sum = Sum::new(self.movie.size(), Shift::ZERO)?;
                for t in self.frames(number) {
                    sum.add(&[Standardised::new(self.movie, t)?], &[Some(Shift::ZERO)], 1.0);
                }
                bytemuck::cast_slice_mut(out)
                    .iter_mut()
                    .zip(sum.unmoved_mean())
                    .for_each(|(out, mean)| *out = mean);
                Ok(())
            },
        )
    }
}
