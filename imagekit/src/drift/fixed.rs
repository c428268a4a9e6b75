//! Telling the camera's pattern from the specimen of a movie.
//!
//! A [`Model`] of the movie can start from two tracks: that of the frames as they are, which a strong pattern holds at zero, and
//! that of the frames less their mean, which has no pattern but is biased. The one that leaves less unexplained wins. A specimen
//! that is still has no second track, and so is not taken for a pattern.

use imagekit_core::executor::check_cancelled;
use ndarray::Array2;
use rayon::prelude::*;

use super::model::{Model, Moves, STILL, as_movie, less};
use super::session::Session;
use crate::camera::planes::{copied, difference, in_bands, pixels};
use crate::camera::sample::{self, has_content, mostly_change};
use crate::camera::{Fixed, GRAIN, Halves, LEAST_PLANES, Plane, blank, fixtures, shared_detail, subtract};
use crate::register::{Camera, Method, Registration};
use crate::{Crop, Result, Shift, Source};

/// The most frames in the sample, and the most that are averaged for one of them where single ones show too little.
const SAMPLE: usize = 24;
const MOST_AVERAGED: usize = 16;
/// So many pairs tell whether something moves.
const PAIRS: usize = 6;
/// Features that hold a shift back by less than this, in pixels, may be the specimen's.
const PULL: f64 = 0.25;
/// A specimen has at most this many times the information that is left of it once the fixtures are masked.
const BEHIND: f64 = 4.0;
/// Such pairs, in quarters of the movie.
const QUARTERS: [[usize; 2]; PAIRS] = [[0, 1], [1, 3], [0, 2], [2, 4], [3, 4], [0, 4]];

/// What stays with the camera, and where it still matches itself. The `session` has the robust method.
pub(super) fn find(session: &mut Session<'_>, movie: &dyn Source) -> Result<(Fixed, Camera)> {
    let ([width, height, _], count) = (movie.size(), movie.frame_count());
    let times = sample::spread(count, SAMPLE, width * height);
    // Most movies show nothing, which a third of the sample tells.
    let mut some =
        read(movie, &Vec::from_iter(times.iter().copied().step_by(3).filter(|_| times.len() == SAMPLE)), 1)?;
    if some.len() >= LEAST_PLANES && Fixed::blank(&mut some).is_empty() && shared_detail(&some).is_none() {
        return check_cancelled().map(|()| (Fixed::default(), Camera::Removed));
    }
    drop(some);
    let mut frames = read(movie, &times, 1)?;
    if frames.len() < LEAST_PLANES {
        return Ok((Fixed::default(), Camera::AtZero));
    }
    let fixed = Fixed::blank(&mut frames);
    let Some(scale) = shared_scale(&frames)? else { return Ok((fixed, Camera::Removed)) };
    let quarters = quarters(&frames).map(copied);
    let (pattern, camera) =
        tell_apart(session, Sample { movie, times: &times, fixed: &fixed }, frames, scale)?;
    let Some(found) = holding_fixtures(session, quarters, pattern.as_ref())? else {
        return Ok((Fixed { pattern, ..fixed }, camera));
    };
    let overlays = Some(fixed.overlays.as_ref().map_or_else(|| found.clone(), |overlays| overlays | &found));
    let (fixed, mut frames) = (Fixed { overlays, ..fixed }, read(movie, &times, 1)?);
    frames.par_iter_mut().for_each(|frame| fixed.blank_in(frame));
    let Some(scale) = shared_scale(&frames)? else { return Ok((fixed, Camera::Removed)) };
    let (pattern, camera) =
        tell_apart(session, Sample { movie, times: &times, fixed: &fixed }, frames, scale)?;
    Ok((Fixed { pattern, ..fixed }, camera))
}

/// The finest scale of the detail that the frames share, if they do.
fn shared_scale(frames: &[Plane]) -> Result<Option<usize>> {
    let scale = shared_detail(frames).filter(|_| frames[0].ncols().min(frames[0].nrows()) > 1);
    check_cancelled().map(|()| scale)
}

/// The first frame, the last, and those at the quarters between them.
fn quarters(frames: &[Plane]) -> [&Plane; 5] {
    std::array::from_fn(|quarter| &frames[quarter * (frames.len() - 1) / 4])
}

/// The [`fixtures`] of some frames, if all else moves further without them, and subtracting the `pattern` does not mend that.
fn holding_fixtures(
    session: &mut Session<'_>,
    mut frames: [Plane; 5],
    pattern: Option<&Plane>,
) -> Result<Option<Array2<bool>>> {
    let found = fixtures(&frames.each_ref(), &[]);
    check_cancelled()?;
    let Some(found) = found else { return Ok(None) };
    let mut rests = frames.each_ref().map(copied);
    rests.iter_mut().for_each(|rest| blank(rest, &found));
    let rests = far_apart(session, &rests, None)?;
    if 3 * rests.iter().filter(|rest| rest.is_widespread).count() < PAIRS {
        return Ok(None);
    }
    let often = |wholes: &[Registration], holds: &dyn Fn(Shift, Shift, f64) -> bool| {
        let holds = |(whole, rest): &(&Registration, &Registration)| {
            let [whole, moved] = [whole, rest].map(|pair| pair.best_guess().unwrap_or_default());
            rest.is_widespread && holds(whole, moved, rest.standard_error().length())
        };
        3 * wholes.iter().zip(&rests).filter(holds).count() >= PAIRS
    };
    let is_held = |whole: Shift, moved: Shift, error: f64| {
        moved.length() > whole.length() && (moved - whole).length() > PULL.max(3.0 * error)
    };
    // Were the features still, the whole would move by the share of its information that the specimen has, in the rest and behind them.
    // If it moves further, they are the bright part of a specimen that deforms.
    let leads = |(whole, rest): &(&Registration, &Registration)| {
        let share = (whole.standard_error().length() / rest.standard_error().length()).powi(2) * BEHIND;
        let most = share * rest.best_guess().unwrap_or_default().length();
        whole.is_widespread && whole.best_guess().is_some_and(|shift| shift.length() > STILL + most)
    };
    let wholes = far_apart(session, &frames, None)?;
    if !often(&wholes, &is_held) || 3 * wholes.iter().zip(&rests).filter(leads).count() >= PAIRS {
        return Ok(None);
    }
    // Now that the movement is known, what goes along with it is given back to the specimen.
    let moves =
        Vec::from_iter(rests.iter().filter(|rest| rest.is_widespread).filter_map(Registration::best_guess));
    let found = fixtures(&frames.each_ref(), &moves);
    check_cancelled()?;
    let Some(pattern) = pattern else { return Ok(found) };
    // A subtraction keeps more of the specimen, but must be seen to do as well.
    frames.iter_mut().for_each(|frame| subtract(frame.view_mut(), pattern.view()));
    let is_off = |whole: Shift, moved: Shift, error: f64| (moved - whole).length().max(error) > PULL;
    let wholes = far_apart(session, &frames, None)?;
    Ok(found.filter(|_| often(&wholes, &is_off)))
}

/// Some times of a movie, and what is blanked in their frames.
#[derive(Clone, Copy)]
struct Sample<'a> {
    movie: &'a dyn Source,
    times: &'a [usize],
    fixed: &'a Fixed,
}

/// The pattern of a sample whose `frames` share detail down to this `scale`.
fn tell_apart(
    session: &mut Session<'_>,
    sample: Sample<'_>,
    mut frames: Vec<Plane>,
    scale: usize,
) -> Result<(Option<Plane>, Camera)> {
    let pairs = far_apart(session, &frames, None)?;
    let is_explained = pairs.iter().all(|pair| pair.explains_all);
    // Where the specimen moves, a pattern of single pixels passes for noise.
    let is_still = |pair: &Registration| pair.best_guess().is_some_and(|shift| shift.length() < STILL);
    if is_explained && (scale > GRAIN || pairs.iter().all(is_still)) {
        return Ok((None, Camera::Removed));
    }
    frames.par_iter_mut().for_each(standardise);
    if is_explained {
        // An inexact track leaves a pattern of its own, which spoils what was explained.
        let pattern = Model::fit(session, &frames, None)?.and_then(|plain| plain.moves(&frames[0])?.pattern);
        let still_explained = pattern.is_some()
            && far_apart(session, &frames, pattern.as_ref())?.iter().all(|pair| pair.explains_all);
        return Ok((pattern.filter(|_| still_explained), Camera::Removed));
    }
    match of_moving(session, &frames)? {
        Some(Moves { pattern }) => Ok((pattern, Camera::Removed)),
        None => of_unmoved(session, sample, frames),
    }
}

/// Nothing moves in the sample's `frames`, but they may be too far apart to show the same specimen, or too noisy to show any.
fn of_unmoved(
    session: &mut Session<'_>,
    Sample { movie, times, fixed }: Sample<'_>,
    frames: Vec<Plane>,
) -> Result<(Option<Plane>, Camera)> {
    let (halves, spacing) = (Halves::of(&frames), movie.frame_count() / times.len());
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
            return Ok((pattern, Camera::Removed));
        }
    }
    if spacing >= 4
        && let frames = prepared(times, spacing.min(MOST_AVERAGED))?
        && frames.len() >= LEAST_PLANES
        && let Some(Moves { pattern }) = of_moving(session, &frames)?
    {
        return Ok((pattern, Camera::Removed));
    }
    Ok(match changes && !has_content(&mean) {
        true => (pattern, Camera::Removed),
        false => (None, if is_specimen { Camera::Removed } else { Camera::AtZero }),
    })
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

/// `None` if nothing is seen to move.
fn of_moving(session: &mut Session<'_>, frames: &[Plane]) -> Result<Option<Moves>> {
    let plain = Model::fit(session, frames, None)?;
    let found = plain.as_ref().and_then(|plain| plain.moves(&frames[0]));
    if matches!(found, Some(Moves { pattern: None })) || plain.as_ref().is_some_and(|plain| plain.is_far) {
        return Ok(found);
    }
    let mean = Halves::of(frames).mean();
    if !often_move(&far_apart(session, frames, Some(&mean))?) {
        return Ok(found);
    }
    let other = Model::fit(session, frames, Some(mean))?;
    let better = other.filter(|other| plain.is_none_or(|plain| other.beats(&plain)));
    Ok(better.map_or(found, |better| better.moves(&frames[0])))
}

/// Makes the mean 0 and the variance 1, so that neither bleaching nor a flash counts as change.
fn standardise(plane: &mut Plane) {
    let finite = || pixels(plane).filter(|pixel| pixel.is_finite()).map(f64::from);
    let count = finite().count() as f64;
    let mean = finite().sum::<f64>() / count;
    let deviation = (finite().map(|pixel| (pixel - mean).powi(2)).sum::<f64>() / count).sqrt();
    in_bands(plane, |mut band, _| band.mapv_inplace(|pixel| ((f64::from(pixel) - mean) / deviation) as f32));
}

/// Registers some frames with those a quarter or a half of the sample later, perhaps less a pattern.
fn far_apart(
    session: &mut Session<'_>,
    frames: &[Plane],
    pattern: Option<&Plane>,
) -> Result<Vec<Registration>> {
    let frames = quarters(frames);
    let cleaned = pattern.map(|pattern| frames.map(|frame| difference(frame, pattern)));
    let frames = cleaned.as_ref().map_or(frames, <[_; 5]>::each_ref);
    let [references, moving] = [0, 1].map(|side| as_movie(QUARTERS.map(|pair| frames[pair[side]])));
    session.registrar.pairs(&references, &moving)
}

/// Whether what is left of the camera holds the fast method at zero. Its first pass whitens, which raises a faint, sharp
/// pattern above a blurry specimen.
pub(super) fn misleads_fast(session: &mut Session<'_>, movie: &dyn Source) -> Result<bool> {
    for times in QUARTERS.map(|pair| pair.map(|quarter| quarter * (movie.frame_count() - 1) / 4)) {
        let [reference, moving] = times.map(|t| Crop::frame(movie, t));
        let fast = session.unbounded(&reference, &moving)?;
        let Some(guess) = fast.best_guess().filter(|guess| guess.length() < 2.0 * STILL) else { continue };
        let robust = session.registrar.with_options(
            |options| options.method(Method::Robust).max_shift(f64::INFINITY),
            |registrar| registrar.pairs(&reference, &moving),
        )?;
        if robust[0].shift().map_or(fast.shift().is_some(), |shift| (shift - guess).length() > STILL) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn often_move(pairs: &[Registration]) -> bool {
    let has_moved = |pair: &&Registration| pair.shift().is_some_and(|shift| shift.length() >= STILL);
    3 * pairs.iter().filter(has_moved).count() >= pairs.len().max(1)
}
