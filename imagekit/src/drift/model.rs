//! A movie as a moving specimen under a fixed pattern.
//!
//! Frames are `f(p, t) = S(p − d(t)) + P(p)`. Given a track d, the specimen S and the pattern P follow by alternating least
//! squares; given those, d follows by registration.

use glam::DVec3;
use imagekit_core::executor::until_cancelled;
use ndarray::Axis;
use rayon::prelude::*;

use super::chain;
use super::session::Session;
use super::track::{bounds, is_within};
use crate::camera::planes::{combined, copied, difference, mean_of, pixels, resampled};
use crate::camera::sample::has_content;
use crate::camera::{Halves, LEAST_PLANES, Plane, filled, local_mean, smoothed};
use crate::{Frames, Result, SampleType, Shift, Source, View};

/// A specimen that moves less than this, in pixels, hides any pattern, and is little misled by it.
pub(super) const STILL: f64 = 0.7;
/// One that moves by this many bares a pattern at once, since that is the width of the [`detail`] that is judged.
const BARES: f64 = 6.0;
/// That detail is alike over about so many pixels.
const DETAIL_AREA: f64 = 30.0;
/// Where it moves by this fraction of a side, the frames' plain mean is the pattern.
const FAR: f64 = 0.25;
/// The most rounds of registration, and the move in pixels at which they stop.
const ROUNDS: usize = 8;
const SETTLED: f64 = 0.03;
/// The field is cut into so many parts along each side, to see where the movement is.
const PARTS: usize = 4;

/// The specimen was seen to move.
pub(super) struct Moves {
    /// What does not move with it, unless that is negligible.
    pub pattern: Option<Plane>,
}

pub(super) fn less(frames: &[Plane], pattern: &Plane) -> Vec<Plane> {
    frames.par_iter().map(|frame| difference(frame, pattern)).collect()
}

pub(super) fn as_movie<'a>(planes: impl IntoIterator<Item = &'a Plane>) -> impl Source {
    Frames(planes.into_iter().map(View::new).collect(), SampleType::F32)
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
pub(super) struct Model {
    halves: Halves,
    has_pattern: bool,
    span: f64,
    /// How many frames it holds.
    frames: usize,
    pub is_far: bool,
    residuals: Residuals,
}

impl Model {
    /// Starts from the chain of the frames less a pattern. `None` if too few of them match.
    pub fn fit(session: &mut Session<'_>, frames: &[Plane], start: Option<Plane>) -> Result<Option<Self>> {
        // A pattern holds a few frames of any movie, and only the other model is held against a rival.
        let enough = LEAST_PLANES.max(if start.is_none() { frames.len() / 2 } else { 0 });
        let none = Plane::zeros(frames[0].dim());
        let (height, width) = none.dim();
        let chain = match &start {
            Some(start) => chain::track(session, &as_movie(&less(frames, start))),
            None => chain::track(session, &as_movie(frames)),
        }?;
        let (frames, mut track): (Vec<_>, Vec<_>) =
            frames.iter().zip(chain).filter_map(|(frame, link)| Some((frame, link.trusted()?))).unzip();
        if frames.len() < enough {
            return Ok(None);
        }
        let [least, most] = bounds(track.iter().copied());
        if !is_within(most - least, FAR, [width, height, 1]) {
            // Where the specimen dwells, it counts once.
            let apart = |t: usize| track[..t].iter().all(|&earlier| (track[t] - earlier).length() > 2.0);
            let distinct: Vec<_> =
                (0..frames.len()).filter(|&t| apart(t)).map(|t| copied(frames[t])).collect();
            return Ok(Some(Self {
                halves: Halves::of(&distinct),
                has_pattern: true,
                span: (most - least).length(),
                frames: frames.len(),
                is_far: true,
                residuals: Residuals::default(),
            }));
        }
        track.iter_mut().for_each(|shift| *shift = *shift - (least + most) * 0.5);

        if start.is_none() {
            follow(session, &frames, specimen_of(&frames, &track, &none)?, &none, &mut track)?;
        }
        let (mut specimen, mut unexplained) = separate(&frames, &track, &none)?;
        let bare = Residuals::of(&unexplained, &none);

        // Specimen and pattern can trade whatever the track hardly moves, so a pattern counts only if it explains something.
        let explains = |residuals: &Residuals| {
            let is_lower = |own, theirs| is_lower(own, theirs, frames.len(), residuals.samples);
            is_lower(residuals.grain, bare.grain) || is_lower(residuals.detail(), bare.detail())
        };
        let mut halves = unlike(Halves::of(&unexplained), &specimen);
        let unpatterned = (start.is_none() && span(&track) >= BARES)
            .then(|| Residuals::of(&unexplained, &halves.mean()))
            .filter(|residuals| !explains(residuals));
        for round in (0..2 * ROUNDS).filter(|_| unpatterned.is_none()) {
            let pattern = halves.mean();
            let is_settled =
                round % 2 == 1 && follow(session, &frames, specimen, &pattern, &mut track)? < SETTLED;
            (specimen, unexplained) = separate(&frames, &track, &pattern)?;
            halves = unlike(Halves::of(&unexplained), &specimen);
            if is_settled {
                break;
            }
        }
        let residuals = unpatterned.unwrap_or_else(|| Residuals::of(&unexplained, &halves.mean()));
        Ok(Some(Self {
            halves,
            has_pattern: explains(&residuals),
            span: span(&track),
            frames: frames.len(),
            is_far: false,
            residuals,
        }))
    }

    /// `None` if nothing moves. The pattern must matter in such a frame.
    pub fn moves(&self, frame: &Plane) -> Option<Moves> {
        (self.span >= STILL)
            .then(|| Moves { pattern: if self.has_pattern { self.halves.denoised(frame) } else { None } })
    }

    /// Whether it explains more than the `plain` one does. One cell that crawls over still tissue is explained so too. So the
    /// movement must be all over the field, unless what stays has no content.
    pub fn beats(&self, plain: &Self) -> bool {
        // Specimen and pattern take up two frames' worth of the noise, which is more of it where fewer frames matched.
        let left = |model: &Self| 1.0 - 2.0 / model.frames as f64;
        let is_lower = |own: f64, theirs: f64| {
            is_lower(own * left(plain) / left(self), theirs, plain.frames, f64::INFINITY)
        };
        let parts = self.residuals.parts.iter().zip(plain.residuals.parts);
        let better = parts.filter(|&(&own, theirs)| is_lower(own, theirs)).count();
        let is_everywhere = 2 * better >= PARTS * PARTS || !has_content(&self.halves.mean());
        self.is_far || (is_everywhere && is_lower(self.residuals.detail(), plain.residuals.detail()))
    }
}

/// Whether a residual is lower than another by more than a pattern takes up of the noise of so many frames: one of their degrees of
/// freedom, and a little more where fewer of them overlap. If each has few independent `samples`, chance adds up to three standard errors.
fn is_lower(own: f64, theirs: f64, frames: usize, samples: f64) -> bool {
    let (freedom, taken) = (frames as f64 - 1.0, 1.0 + (3.0 * (2.0 / samples).sqrt()).max(0.3));
    own * freedom < theirs * (freedom - taken).max(0.25 * freedom)
}

/// Registers the frames less a pattern against the specimen, and tells the RMS by which that moves the track.
fn follow(
    session: &mut Session<'_>,
    frames: &[&Plane],
    specimen: Plane,
    pattern: &Plane,
    track: &mut [Shift],
) -> Result<f64> {
    let cleaned: Vec<_> = frames.par_iter().map(|&frame| difference(frame, pattern)).collect();
    // Corners that no frame covers are too small to be worth a mask.
    let has_gaps = pixels(frames[0]).any(f32::is_nan);
    session.registrar.keep(Some(&View::new(&if has_gaps { specimen } else { filled(specimen) })))?;
    let mut squares = 0.0;
    for (shift, found) in track.iter_mut().zip(session.registrar.against_kept(&as_movie(&cleaned))?) {
        let found = found.shift().unwrap_or(*shift);
        squares += (found - std::mem::replace(shift, found)).length().powi(2);
    }
    Ok((squares / track.len() as f64).sqrt())
}

/// A plane, moved. It is NaN where that does not reach.
fn moved(plane: &Plane, by: Shift) -> Result<Plane> {
    resampled(plane, (-by).into())
}

/// The specimen that the frames show beside a pattern.
fn specimen_of(frames: &[&Plane], track: &[Shift], pattern: &Plane) -> Result<Plane> {
    let aligned =
        frames.par_iter().zip(track).map(|(&frame, &shift)| moved(&difference(frame, pattern), -shift));
    Ok(mean_of(aligned.collect::<Result<Vec<_>>>()?.iter()))
}

/// That specimen, and each frame less it.
fn separate(frames: &[&Plane], track: &[Shift], pattern: &Plane) -> Result<(Plane, Vec<Plane>)> {
    let specimen = specimen_of(frames, track, pattern)?;
    let unexplained =
        frames.par_iter().zip(track).map(|(&frame, &shift)| Ok(difference(frame, &moved(&specimen, shift)?)));
    let unexplained = unexplained.collect::<Result<_>>()?;
    Ok((specimen, unexplained))
}

/// A pattern less its share of the specimen. To first order `S(p − d) = S(p − ad) / a + (1 − 1/a) S(p)`, so a pattern that looks like
/// the specimen would explain a track of any scale a.
fn unlike(Halves(halves): Halves, specimen: &Plane) -> Halves {
    let specimen = filled(copied(specimen));
    let theirs = detail(&specimen);
    let product = |own: &Plane| pixels(own).zip(&theirs).map(|(a, b)| f64::from(a * b)).sum::<f64>();
    let share = product(&detail(&combined(&halves[0], &halves[1], |a, b| a + b)))
        / (2.0 * product(&theirs)).max(f64::MIN_POSITIVE);
    Halves(halves.map(|half| combined(&half, &specimen, |own, theirs| own - theirs * share as f32)))
}

/// The scales of a specimen's detail.
fn detail(plane: &Plane) -> Plane {
    let fine = smoothed(plane, 1);
    difference(&fine, &local_mean(&fine, 2))
}

/// The mean squares of what neither specimen nor pattern explains.
#[derive(Default)]
struct Residuals {
    /// Of its finest octave. Frames are standardised, so coarse ones differ by what is in view.
    grain: f64,
    /// Of its [`detail`], in each part of the field.
    parts: [f64; PARTS * PARTS],
    /// How many independent samples a frame has of that. A few beads that deform leave only a few.
    samples: f64,
}

impl Residuals {
    fn of(unexplained: &[Plane], pattern: &Plane) -> Self {
        let (height, width) = pattern.dim();
        let by_part = |plane: &Plane| {
            let mut sums = [DVec3::ZERO; PARTS * PARTS];
            for (y, row) in until_cancelled(plane.axis_iter(Axis(0))).enumerate() {
                for (x, &value) in row.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
                    sums[y * PARTS / height * PARTS + x * PARTS / width] +=
                        DVec3::new(f64::from(value * value), 1.0, f64::from(value).powi(4));
                }
            }
            sums
        };
        let of_frame = |frame: &Plane| {
            let rest = difference(frame, pattern);
            (by_part(&difference(&rest, &smoothed(&rest, 1))).iter().sum::<DVec3>(), by_part(&detail(&rest)))
        };
        let (grains, parts): (Vec<_>, Vec<_>) = unexplained.par_iter().map(of_frame).unzip();
        let mean = |sum: DVec3| sum.x / sum.y.max(1.0);
        // A normal deviate's fourth moment is 3.
        let all: DVec3 = parts.iter().flatten().sum();
        Self {
            samples: 3.0 * all.x * all.x / all.z / (unexplained.len() as f64 * DETAIL_AREA),
            grain: mean(grains.iter().sum()),
            parts: std::array::from_fn(|part| mean(parts.iter().map(|sums| sums[part]).sum())),
        }
    }

    fn detail(&self) -> f64 {
        self.parts.iter().sum()
    }
}
