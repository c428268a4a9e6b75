//! Piecewise registration: each frame has a smooth field `u` beside its shift `d`, so that `frame(p + d + u(p)) = template(p)`.
//!
//! 1. Some frames from all over the movie are fitted to one of them, by [Gauss–Newton steps](fit) on the [`evidence`] of small patches.
//!    A frame that deforms too far for those starts from the phase correlation of its [`blocks`].
//! 2. The [`template`] becomes the mean of that sample, which is fitted again until it settles. Each round learns the [`prior`], which says
//!    how smooth the fields are.
//! 3. All other frames are fitted to the last template, as they [`stream`] by. Each is judged by its [`likeness`], and by a [`search`] for
//!    the faint content that it lacks.
//!
//! Lone [`spots`] that move by themselves are left out of all of that.

mod blocks;
mod canvas;
mod confirm;
mod evidence;
mod faint;
mod fit;
mod grid;
mod lattice;
mod likeness;
mod parts;
mod patch;
mod prior;
mod search;
mod spots;
mod stream;
mod template;

use std::collections::HashMap;
use std::ops::{ControlFlow, Range};

use imagekit_cpu::matrix::dot;
use ndarray::Array3;

pub(super) use self::blocks::fill_with_mean;
use self::canvas::Canvas;
use self::confirm::Witnesses;
use self::fit::{Fit, Stage, overlay};
use self::lattice::Lattice;
use self::prior::Prior;
pub(crate) use self::stream::fit_run;
use self::stream::{Start, Stream};
use self::template::Template;
pub(super) use self::template::moments;
use super::Frame;
use super::session::{Holder, Session};
use super::spread::{sample_of, stretches};
use super::track::{bounds, is_within};
use crate::register::{Doubt, Status};
use crate::{Crop, Field, Result, Shift, Source, View};

/// So many frames of the sample are fitted to a single one.
const SEEDED: usize = 32;
/// The most rounds against the mean. It has settled when a round moves the fields by this RMS in pixels, or by their standard error.
const MOST_ROUNDS: usize = 8;
const SETTLED: f32 = 0.03;
/// The most steps that a frame takes against one template.
const STEPS: usize = 10;
/// A frame is started again from its blocks if this share of its content is astray.
const SUSPECT: f32 = 0.01;

/// The square of five standard errors, which chance does not reach.
const CERTAIN: f32 = 25.0;

/// The mean lies on an image if it is within this RMS of it, in pixels: the largest standard error of a trusted shift.
const TIED: f32 = 0.5;

/// An image whose shape the frames start from.
#[derive(Clone, Copy)]
struct Anchor<'a> {
    image: &'a dyn Source,
    shift: Shift,
    /// Whether they must end in it too. It then has their size and type.
    binds: bool,
}

/// What a sample gives.
struct Learnt {
    template: Template,
    prior: Prior,
    fits: Vec<Fit>,
    /// Whether the template lies on the anchor, if one binds.
    is_tied: bool,
}

/// Amends the shifts of `frames`, and returns their fields. The frames take the shape of the `anchor`, which comes with its own shift, or
/// else their mean shape. Each stretch of a long drift takes that of the one before.
pub(super) fn track(
    session: &mut Session<'_>,
    movie: &dyn Source,
    frames: &mut [Frame],
    anchor: Option<(&dyn Source, Shift)>,
    spacing: Option<f64>,
) -> Result<Vec<Option<Field>>> {
    let (mut lattice, backend) = (Lattice::new(movie.size(), spacing)?, session.engine.backend());
    let (mut fields, mut holder) = (vec![None; frames.len()], Holder::new(session.engine)?);
    // The last template, and its shift.
    let mut before = None::<(Array3<f32>, Shift)>;
    for stretch in stretches(frames, movie.size()) {
        let [least, most] = bounds(frames[stretch.clone()].iter().map(Frame::shift));
        let earlier = before.as_ref().map(|(pixels, shift)| (View::new(pixels), *shift));
        let anchor = anchor.filter(|&(_, shift)| is_within(shift - (least + most) * 0.5, 0.5, movie.size()));
        let binds = anchor.is_some();
        let anchor = anchor.or(earlier.as_ref().map(|(image, shift)| (image as _, *shift)));
        let anchor = anchor.map(|(image, shift)| Anchor { image, shift, binds });
        let times = sample_of(session, movie, frames, stretch.clone());
        if times.is_empty() || (times.len() == 1 && anchor.is_none()) {
            continue;
        }
        let (sample, of_sample) =
            (holder.gather(movie, &times)?, Vec::from_iter(times.iter().map(|&t| frames[t])));
        let (canvas, Learnt { template, prior, fits, is_tied }) = loop {
            let canvas = Canvas::new(&lattice.patches, [least, most]);
            let stage = Stage { backend, lattice: &lattice, canvas: &canvas };
            match learn(session, stage, (sample, &of_sample), anchor, spacing.is_none())? {
                ControlFlow::Break(learnt) => break (canvas, learnt),
                ControlFlow::Continue(finer) => lattice = finer,
            }
        };
        let (stage, level) = (Stage { backend, lattice: &lattice, canvas: &canvas }, fits[0].level);
        let witnesses = &Witnesses::best_of(times.iter().copied().zip(&fits));
        let mut fitted: HashMap<_, _> = times.into_iter().zip(fits).collect();
        let starts = stretch.clone().map(|t| Start(frames[t], fitted.remove(&t).map(Box::new))).collect();
        let stream = Stream { stage, template: &template, prior: &prior, level, witnesses };
        for (t, found) in stretch.clone().zip(stream.fit(session, (movie, &mut holder), (stretch, starts))?) {
            (frames[t], fields[t]) = found;
            if !is_tied && frames[t].status == Status::Ok {
                (frames[t].status, frames[t].doubt) = (Status::Unreliable, Some(Doubt::Partial));
            }
        }
        let [x, y, z] = template.size;
        before = Some((
            Array3::from_shape_vec((z, y, x), template.pixels).expect("as many as its size has"),
            -canvas.origin,
        ));
    }
    Ok(fields)
}

/// Fits a sample; or gives a finer lattice to try, if it `may_refine`.
fn learn(
    session: &mut Session<'_>,
    stage: Stage<'_>,
    (sample, frames): (&dyn Source, &[Frame]),
    anchor: Option<Anchor<'_>>,
    may_refine: bool,
) -> Result<ControlFlow<Learnt, Lattice>> {
    let Stage { backend, lattice, canvas } = stage;
    let alone = |image: &dyn Source, shift: Shift| {
        backend.add_frames(image, &[overlay(shift + canvas.origin, None, [0; 3], [0.0, 1.0])], canvas.size)
    };
    let merit = |&at: &usize| f64::from(frames[at].status == Status::Ok) + frames[at].correlation;
    // The frame that others were measured from correlates by 1, whatever it shows.
    let typical = (0..frames.len().min(SEEDED)).filter(|&at| frames[at].correlation < 1.0);
    let best = typical.max_by(|a, b| merit(a).total_cmp(&merit(b))).unwrap_or(0);
    let seed = alone(&Crop::frame(sample, best), frames[best].shift)?;
    let [mean, deviation] = moments(&seed, |[sum, count]| sum / count);
    let mut fits: Vec<_> =
        frames.iter().map(|&frame| Fit::new(lattice, frame, [mean, deviation.recip()])).collect();
    let seed = anchor.map_or(Ok(seed), |anchor| alone(anchor.image, anchor.shift))?;
    let [mean, deviation] = moments(&seed, |[sum, count]| sum / count);
    // The anchor as one more frame, once it is fitted to the mean.
    let (mut of_anchor, mut is_tied) = (None::<Fit>, true);

    let (mut template, mut prior) =
        (Template::new(backend, lattice, canvas.size, seed, None)?, Prior::smooth(lattice, 1.0));
    let mut count = fits.len().min(SEEDED);
    let seeded = &Crop::frames(sample, 0..count);
    settle(session, stage, (&template, &prior), seeded, &mut fits[..count])?;
    if count == 1 {
        return Ok(ControlFlow::Break(Learnt { template, prior, fits, is_tied }));
    }
    fits.iter_mut().for_each(|fit| fit.is_done = false);
    stage.learn(&template, &mut prior, seeded, &mut fits[..count], true)?;

    for _ in 0..MOST_ROUNDS {
        if let Some(own) = &of_anchor {
            stage.subtract(own, &mut fits)?;
        } else if anchor.is_none() && canvas.is_steady {
            centre(&mut fits[..count]);
        }
        let half = |range: Range<usize>| {
            let overlays =
                fits[range.clone()].iter().map(|fit| stage.on_canvas(fit)).collect::<Result<Vec<_>>>()?;
            backend.add_frames(&Crop::frames(sample, range), &overlays, canvas.size)
        };
        drop(template);
        template =
            Template::new(backend, lattice, canvas.size, half(0..count / 2)?, Some(half(count / 2..count)?))?;
        fits[..count].iter_mut().for_each(|fit| {
            fit.in_template = fit.is_related().then(|| (fit.coefficients.clone(), fit.level))
        });
        let before: Vec<_> = fits.iter().map(|fit| fit.coefficients.clone()).collect();
        fits.iter_mut().for_each(|fit| fit.is_done = false);
        if count < fits.len() {
            settle(
                session,
                stage,
                (&template, &prior),
                &Crop::frames(sample, count..fits.len()),
                &mut fits[count..],
            )?;
            count = fits.len();
            continue;
        }
        stage.learn(&template, &mut prior, sample, &mut fits, false)?;
        if may_refine
            && prior.fallback.is_none()
            && let Some(finer) = lattice.finer(sample.size(), &prior.variances)
        {
            return finer.map(ControlFlow::Continue);
        }
        settle(session, stage, (&template, &prior), sample, &mut fits)?;
        (session.advance)(fits.len());
        let mut has_arrived = true;
        if let Some(Anchor { image, shift, binds: true }) = anchor {
            let mut own = [Fit::new(lattice, Frame { shift, ..Frame::ORIGIN }, [mean, deviation.recip()])];
            settle(session, stage, (&template, &prior), image, &mut own)?;
            let [mut own] = own;
            if own.needs_search() {
                search::seek(stage, &template, image, &mut own)?;
            }
            let (apart, noise) = (dot(&own.coefficients, &own.coefficients), dot(&own.errors, &own.errors));
            (is_tied, has_arrived) =
                (own.is_whole() && apart <= TIED * TIED, apart <= noise.max(SETTLED * SETTLED));
            of_anchor = Some(own);
        }
        let is_settled = |(fit, before): &(&Fit, &Vec<f32>)| {
            let moved: f32 =
                fit.coefficients.iter().zip(*before).map(|(now, before)| (now - before).powi(2)).sum();
            moved <= dot(&fit.errors, &fit.errors).max(SETTLED * SETTLED) || !fit.is_related()
        };
        if has_arrived && 4 * fits.iter().zip(&before).filter(is_settled).count() >= 3 * fits.len() {
            break;
        }
    }
    if let Some(smooth) = prior.fallback {
        prior = *smooth;
        fits.iter_mut().for_each(|fit| fit.is_done = false);
        settle(session, stage, (&template, &prior), sample, &mut fits)?;
    }
    Ok(ControlFlow::Break(Learnt { template, prior, fits, is_tied }))
}

/// Takes the mean field out of all, so that their mean image has the mean shape.
fn centre(fits: &mut [Fit]) {
    let whole: Vec<_> = fits.iter().filter(|fit| fit.is_whole()).map(|fit| &fit.coefficients).collect();
    let of_mode = |mode: usize| whole.iter().map(|all| all[mode]).sum::<f32>() / whole.len().max(1) as f32;
    let mean: Vec<_> = (0..fits[0].coefficients.len()).map(of_mode).collect();
    for fit in fits {
        fit.coefficients.iter_mut().zip(&mean).for_each(|(value, mean)| *value -= mean);
    }
}

/// Fits the frames that are not done. Those that then match only in part try again from their blocks.
fn settle(
    session: &mut Session<'_>,
    stage: Stage<'_>,
    (template, prior): (&Template, &Prior),
    frames: &dyn Source,
    fits: &mut [Fit],
) -> Result<()> {
    let open: Vec<_> = (0..fits.len()).filter(|&at| !fits[at].is_done).collect();
    stage.settle(template, prior, frames, fits, STEPS)?;
    let suspects: Vec<_> =
        open.into_iter().filter(|&at| fits[at].likeness.astray > SUSPECT || !fits[at].is_related()).collect();
    if suspects.is_empty() {
        return Ok(());
    }
    let mut again = fits.to_vec();
    for &at in &suspects {
        again[at] = blocks::start(session, stage, template, &Crop::frame(frames, at), &fits[at])?;
    }
    stage.settle(template, prior, frames, &mut again, STEPS)?;
    for at in suspects {
        if again[at].likeness.correlation > fits[at].likeness.correlation {
            std::mem::swap(&mut fits[at], &mut again[at]);
        }
    }
    Ok(())
}
