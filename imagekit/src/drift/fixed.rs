//! Telling the camera's pattern from the specimen of a movie.
//!
//! Frames are `f(p, t) = S(p − d(t)) + P(p)`. Given a track d, the specimen S and the pattern P follow by alternating least
//! squares; given those, d follows by registration. There are two tracks to start from: that of the frames as they are,
//! which a strong pattern holds at zero, and that of the frames less their mean, which has no pattern but is biased. The one
//! that leaves less unexplained wins. A specimen that is still has no second track, and so is not taken for a pattern.

use imagekit_core::engine::{Backend, Resampling};
use imagekit_cpu::Cpu;
use ndarray::Axis;
use rayon::prelude::*;

use super::chain;
use super::session::Session;
use super::track::{is_within, widened};
use crate::camera::sample::{self, has_content, mostly_change};
use crate::camera::{Fixed, GRAIN, Halves, LEAST_PLANES, Plane, filled, mean_of, shared_detail, smoothed};
use crate::register::{Camera, Registration};
use crate::{Frames, Interpolation, Result, SampleType, Shift, Source, View, ViewMut};

/// The most frames in the sample, and the most that are averaged for one of them where single ones show too little.
const SAMPLE: usize = 24;
const MOST_AVERAGED: usize = 16;
/// A specimen that moves less than this, in pixels, hides any pattern, and is little misled by it.
const STILL: f64 = 0.7;
/// Where it moves by this fraction of a side, the frames' plain mean is the pattern.
const FAR: f64 = 0.25;
/// The most rounds of registration, and the move in pixels at which they stop.
const ROUNDS: usize = 8;
const SETTLED: f64 = 0.03;
/// So many pairs tell whether something moves.
const PAIRS: usize = 6;
/// The field is cut into so many parts along each side, to see where the movement is.
const PARTS: usize = 4;

/// What stays with the camera, and where it still matches itself. The `session` has the robust method.
pub(super) fn find(session: &mut Session<'_>, movie: &dyn Source) -> Result<(Fixed, Camera)> {
    let ([width, height, _], count) = (movie.size(), movie.frame_count());
    let times = sample::spread(count, SAMPLE, width * height);
    // Most movies show nothing, which a third of the sample tells.
    let mut some =
        read(movie, &Vec::from_iter(times.iter().copied().step_by(3).filter(|_| times.len() == SAMPLE)), 1)?;
    if some.len() >= LEAST_PLANES && Fixed::blank(&mut some).is_empty() && shared_detail(&some).is_none() {
        return Ok((Fixed::default(), Camera::Removed));
    }
    drop(some);
    let mut frames = read(movie, &times, 1)?;
    if frames.len() < LEAST_PLANES {
        return Ok((Fixed::default(), Camera::AtZero));
    }
    let fixed = Fixed::blank(&mut frames);
    let found = |pattern| Ok((Fixed { pattern, ..fixed.clone() }, Camera::Removed));
    let Some(scale) = shared_detail(&frames).filter(|_| width.min(height) > 1) else { return found(None) };
    let pairs = far_apart(session, &frames, None)?;
    let is_explained = pairs.iter().all(|pair| pair.explains_all);
    // Where the specimen moves, a pattern of single pixels passes for noise.
    let is_still = |pair: &Registration| pair.best_guess().is_some_and(|shift| shift.length() < STILL);
    if is_explained && (scale > GRAIN || pairs.iter().all(is_still)) {
        return found(None);
    }
    frames.par_iter_mut().for_each(standardise);
    if is_explained {
        // An inexact track leaves a pattern of its own, which spoils what was explained.
        let pattern =
            Model::fit(session, &frames, None)?.and_then(|plain| plain.pattern(&frames[0])).flatten();
        let still_explained =
            far_apart(session, &frames, pattern.as_ref())?.iter().all(|pair| pair.explains_all);
        return found(pattern.filter(|_| still_explained));
    } else if let Some(pattern) = of_moving(session, &frames)? {
        return found(pattern);
    }

    // The frames of the sample may be too far apart to show the same specimen, or too noisy to show any.
    let (halves, spacing) = (Halves::of(&frames), count / times.len());
    let (mean, pattern) = (halves.mean(), halves.denoised(&frames[0]));
    let [changes, changes_more] = mostly_change(&frames, &mean);
    let is_specimen = has_content(&mean) && !changes_more;
    drop(frames);
    let prepared = |times: &[usize], averaged: usize| {
        let mut frames = read(movie, times, averaged)?;
        frames.iter_mut().for_each(|frame| fixed.blank_in(frame));
        frames.par_iter_mut().for_each(standardise);
        Result::<_>::Ok(frames)
    };
    for lag in
        (0..).map(|power| 1 << (2 * power)).take_while(|&lag| (changes || !is_specimen) && 2 * lag <= spacing)
    {
        let starts = times.iter().step_by(times.len().div_ceil(PAIRS));
        let frames = less(&prepared(&Vec::from_iter(starts.flat_map(|&t| [t - lag, t])), 1)?, &mean);
        let [references, moving] =
            [0, 1].map(|side| as_movie(frames.chunks_exact(2).map(move |pair| &pair[side])));
        if often_move(&session.registrar.pairs(&references, &moving)?) {
            return found(pattern);
        }
    }
    if spacing >= 4
        && let frames = prepared(&times, spacing.min(MOST_AVERAGED))?
        && frames.len() >= LEAST_PLANES
        && let Some(pattern) = of_moving(session, &frames)?
    {
        return found(pattern);
    }
    if changes && !has_content(&mean) {
        return found(pattern);
    }
    Ok((fixed, if is_specimen { Camera::Removed } else { Camera::AtZero }))
}

/// The means of so many frames around each of some times, but for those that are blank.
fn read(movie: &dyn Source, times: &[usize], averaged: usize) -> Result<Vec<Plane>> {
    let of = |&t: &usize| sample::plane(movie, t - averaged / 2..t - averaged / 2 + averaged, 0);
    let mut planes = times.par_iter().map(of).collect::<Result<Vec<_>>>()?;
    planes.retain(|plane| {
        let mut finite = plane.iter().filter(|pixel| pixel.is_finite());
        finite.next().is_some_and(|first| finite.any(|pixel| pixel != first))
    });
    Ok(planes)
}

/// `None` if nothing is seen to move, and else the pattern if there is one.
fn of_moving(session: &mut Session<'_>, frames: &[Plane]) -> Result<Option<Option<Plane>>> {
    let plain = Model::fit(session, frames, None)?;
    let found = plain.as_ref().and_then(|plain| plain.pattern(&frames[0]));
    if matches!(found, Some(None)) || plain.as_ref().is_some_and(|plain| plain.is_far) {
        return Ok(found);
    }
    let mean = Halves::of(frames).mean();
    if !often_move(&far_apart(session, frames, Some(&mean))?) {
        return Ok(found);
    }
    let other = Model::fit(session, frames, Some(mean))?;
    let better = other.filter(|other| plain.is_none_or(|plain| other.beats(&plain, frames.len())));
    Ok(better.map_or(found, |better| better.pattern(&frames[0])))
}

/// Makes the mean 0 and the variance 1, so that neither bleaching nor a flash counts as change.
fn standardise(plane: &mut Plane) {
    let finite = || plane.iter().filter(|pixel| pixel.is_finite()).map(|&pixel| f64::from(pixel));
    let count = finite().count() as f64;
    let mean = finite().sum::<f64>() / count;
    let deviation = (finite().map(|pixel| (pixel - mean).powi(2)).sum::<f64>() / count).sqrt();
    plane.mapv_inplace(|pixel| ((f64::from(pixel) - mean) / deviation) as f32);
}

fn less(frames: &[Plane], pattern: &Plane) -> Vec<Plane> {
    frames.par_iter().map(|frame| frame - pattern).collect()
}

fn as_movie<'a>(planes: impl IntoIterator<Item = &'a Plane>) -> impl Source {
    Frames(planes.into_iter().map(View::new).collect(), SampleType::F32)
}

/// Registers some frames with those a quarter or a half of the sample later, perhaps less a pattern.
fn far_apart(
    session: &mut Session<'_>,
    frames: &[Plane],
    pattern: Option<&Plane>,
) -> Result<Vec<Registration>> {
    let quarters: [_; PAIRS] = [[0, 1], [1, 3], [0, 2], [2, 4], [3, 4], [0, 4]];
    let at = |quarter: usize| &frames[quarter * (frames.len() - 1) / 4];
    let cleaned = pattern.map(|pattern| Vec::from_iter((0..=4).map(|quarter| at(quarter) - pattern)));
    let of = |quarter: usize| cleaned.as_ref().map_or(at(quarter), |cleaned| &cleaned[quarter]);
    let [references, moving] = [0, 1].map(|side| as_movie(quarters.map(|pair| of(pair[side]))));
    session.registrar.pairs(&references, &moving)
}

fn often_move(pairs: &[Registration]) -> bool {
    let has_moved = |pair: &&Registration| pair.shift().is_some_and(|shift| shift.length() >= STILL);
    3 * pairs.iter().filter(has_moved).count() >= pairs.len().max(1)
}

/// How far the specimen moves, in pixels. A few frames that stray from a still track are no movement.
fn span(track: &[Shift]) -> f64 {
    let of_axis = |axis: usize| {
        let mut along: Vec<_> = track.iter().map(|shift| shift[axis]).collect();
        along.sort_by(f64::total_cmp);
        let strays = along.len() / 6;
        1.5 * (along[along.len() - 1 - strays] - along[strays])
    };
    Shift::from_fn(of_axis).length()
}

/// A track, by what follows from it.
struct Model {
    halves: Halves,
    span: f64,
    is_far: bool,
    /// The mean squared residual in each part of the field.
    residuals: Vec<f64>,
}

impl Model {
    /// Starts from the chain of the frames less a pattern. `None` if too few of them match.
    fn fit(session: &mut Session<'_>, frames: &[Plane], start: Option<Plane>) -> Result<Option<Self>> {
        // A pattern holds a few frames of any movie, and only the other model is held against a rival.
        let enough = LEAST_PLANES.max(if start.is_none() { frames.len() / 2 } else { 0 });
        let (height, width) = frames[0].dim();
        let chain = chain::track(
            session,
            &as_movie(&less(frames, &start.unwrap_or_else(|| Plane::zeros((height, width))))),
        )?;
        let (frames, mut track): (Vec<_>, Vec<_>) =
            frames.iter().zip(chain).filter_map(|(frame, link)| Some((frame, link.trusted()?))).unzip();
        if frames.len() < enough {
            return Ok(None);
        }
        let bounds = |track: &[Shift]| track.iter().copied().fold([track[0]; 2], widened);
        let [least, most] = bounds(&track);
        if !is_within(most - least, FAR, [width, height, 1]) {
            // Where the specimen dwells, it counts once.
            let apart = |t: usize| track[..t].iter().all(|&earlier| (track[t] - earlier).length() > 2.0);
            let distinct: Vec<_> =
                (0..frames.len()).filter(|&t| apart(t)).map(|t| frames[t].clone()).collect();
            return Ok(Some(Self {
                halves: Halves::of(&distinct),
                span: (most - least).length(),
                is_far: true,
                residuals: Vec::new(),
            }));
        }
        track.iter_mut().for_each(|shift| *shift = *shift - (least + most) * 0.5);

        let (mut pattern, mut is_settled) = (Plane::zeros((height, width)), false);
        let mut round = 0;
        loop {
            let (specimen, unexplained) = separate(&frames, &track, &pattern)?;
            let halves = Halves::of(&unexplained);
            pattern = halves.mean();
            if is_settled || round == 2 * ROUNDS {
                return Ok(Some(Self {
                    halves,
                    span: span(&track),
                    is_far: false,
                    residuals: residuals(unexplained, &pattern),
                }));
            } else if round % 2 == 1 {
                let cleaned: Vec<_> = frames.par_iter().map(|&frame| frame - &pattern).collect();
                // Corners that no frame covers are too small to be worth a mask.
                let has_gaps = frames[0].iter().any(|pixel| pixel.is_nan());
                session.registrar.keep(Some(&View::new(&if has_gaps {
                    specimen
                } else {
                    filled(specimen)
                })))?;
                let mut squares = 0.0;
                for (shift, found) in
                    track.iter_mut().zip(session.registrar.against_kept(&as_movie(&cleaned))?)
                {
                    let found = found.shift().unwrap_or(*shift);
                    squares += (found - std::mem::replace(shift, found)).length().powi(2);
                }
                is_settled = squares < SETTLED * SETTLED * track.len() as f64;
            }
            round += 1;
        }
    }

    /// `None` if nothing moves, and else the pattern if it matters in such a frame.
    fn pattern(&self, frame: &Plane) -> Option<Option<Plane>> {
        (self.span >= STILL).then(|| self.halves.denoised(frame))
    }

    /// Whether it explains more than the `plain` one does, by more than a pattern can take up of the noise of so many
    /// frames. One cell that crawls over still tissue is explained so too. So the movement must be all over the field,
    /// unless what stays has no content.
    fn beats(&self, plain: &Self, frames: usize) -> bool {
        let is_lower = |own: f64, theirs: f64| own / (frames as f64 - 2.5) < theirs / (frames as f64 - 1.0);
        let better = self
            .residuals
            .iter()
            .zip(&plain.residuals)
            .filter(|&(&own, &theirs)| is_lower(own, theirs))
            .count();
        let is_everywhere = 2 * better >= PARTS * PARTS || !has_content(&self.halves.mean());
        self.is_far || (is_everywhere && is_lower(self.residuals.iter().sum(), plain.residuals.iter().sum()))
    }
}

/// The specimen that the frames show beside a pattern, and each frame less that specimen. The latter is NaN where the
/// specimen does not reach.
fn separate(frames: &[&Plane], track: &[Shift], pattern: &Plane) -> Result<(Plane, Vec<Plane>)> {
    let moved = |plane: &Plane, by: Shift| {
        let (how, mut out) = (
            Resampling { transform: (-by).into(), interpolation: Interpolation::Cubic, fill: f64::NAN },
            Plane::zeros(plane.dim()),
        );
        Cpu.resample(&View::new(plane), &how, &mut ViewMut::new(&mut out)).map(|()| out)
    };
    let aligned = frames.par_iter().zip(track).map(|(&frame, &shift)| moved(&(frame - pattern), -shift));
    let specimen = mean_of(aligned.collect::<Result<Vec<_>>>()?.iter());
    let unexplained =
        frames.par_iter().zip(track).map(|(&frame, &shift)| Ok(frame - moved(&specimen, shift)?));
    let unexplained = unexplained.collect::<Result<_>>()?;
    Ok((specimen, unexplained))
}

/// The mean square of what neither specimen nor pattern explains, at the scales of a specimen's detail, in each part.
fn residuals(unexplained: Vec<Plane>, pattern: &Plane) -> Vec<f64> {
    let (height, width) = pattern.dim();
    let of_frame = |mut rest: Plane| {
        rest -= pattern;
        let fine = smoothed(&rest, 1);
        let detail = &fine - smoothed(&smoothed(&fine, 2), 4);
        let mut sums = [[0.0; 2]; PARTS * PARTS];
        for (y, row) in detail.axis_iter(Axis(0)).enumerate() {
            for (x, &value) in row.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
                let [squares, count] = &mut sums[y * PARTS / height * PARTS + x * PARTS / width];
                (*squares, *count) = (*squares + f64::from(value * value), *count + 1.0);
            }
        }
        sums
    };
    let sums: Vec<_> = unexplained.into_par_iter().map(of_frame).collect();
    let total = |part: usize, term: usize| sums.iter().map(|sums| sums[part][term]).sum::<f64>();
    (0..PARTS * PARTS).map(|part| total(part, 0) / total(part, 1).max(1.0)).collect()
}
