//! Rigid registration to the mean of the aligned frames.
//!
//! The start is a chain of rigid steps, or a track of shifts where single frames are too noisy for those. Each stretch of the movie then
//! gets a mean in two halves, whose frames are refined against the other half, so that none meets its own noise. All other frames are
//! refined against the whole mean, and each mean against the one before.

use std::ops::Range;

use imagekit_core::engine::{Deformation, Overlay, Resampling};
use imagekit_core::{Size, chunks, with_sample_type};

use super::piecewise::moments;
use super::runs::{Run, Task};
use super::session::{Holder, Session};
use super::spread::{sample_of, stretches};
use super::track::{fill_gaps, keeping_rough};
use super::{Frame, chain, mean};
use crate::camera::sample;
use crate::register::{Doubt, Model, Registration, Status};
use crate::tasks::Step;
use crate::{Buffer, Crop, Interpolation, Result, Sample, SampleType, Shape, Shift, Source, Transform};

/// How often the halves are refined against one another. The first round mends the start, and the second has sharp means.
const ROUNDS: usize = 2;

/// The `session` has the rigid model.
pub(super) fn track(session: &mut Session<'_>, movie: &dyn Source) -> Result<Vec<Frame>> {
    let (size, mut holder) = (movie.size(), Holder::new(session.engine)?);
    let mut frames = chain::track(session, movie)?;
    // Why each frame is doubted in the end, unless a mean confirms it.
    let mut pending = vec![None; frames.len()];
    let trusted = |frames: &[Frame]| frames.iter().filter_map(Frame::trusted).count();
    if 2 * trusted(&frames) < frames.iter().filter(|frame| frame.status != Status::NoSignal).count() {
        let shifts = session.with_options(
            |options| options.model(Model::Translation),
            |session| mean::track(session, movie),
        )?;
        if trusted(&shifts) > trusted(&frames) {
            // They may serve as a start, but say nothing of the turn.
            frames = shifts;
            pending.fill(Some(Doubt::Imprecise));
        }
    }
    // Frames overlap where their centres lie near one another in the specimen, however they are turned.
    let views: Vec<_> =
        frames.iter().map(|frame| frame.placed(frame.transform(size).inverse(), size)).collect();
    // The last mean, and the way to it from the specimen.
    let mut before = None::<(Buffer, Transform)>;
    for stretch in stretches(&views, size) {
        let times = sample_of(session, movie, &views, stretch.clone());
        let Some((mean, to_mean)) = refine_stretch(
            session,
            movie,
            &mut holder,
            &times,
            stretch.clone(),
            (&mut frames, &mut pending),
        )?
        else {
            continue;
        };
        let mut amended = Transform::IDENTITY;
        if let Some((earlier, to_earlier)) = &before
            && let Some(step) =
                refine(session, earlier, &mean, &[to_mean * to_earlier.inverse()])?[0].transform()
        {
            amended = to_mean.inverse() * step * *to_earlier;
        }
        frames[stretch]
            .iter_mut()
            .for_each(|frame| *frame = frame.placed(frame.transform(size) * amended, size));
        before = Some((mean, to_mean * amended));
    }
    keeping_rough(&mut frames, fill_gaps);
    for (frame, doubt) in frames.iter_mut().zip(pending) {
        if frame.status == Status::Ok && doubt.is_some() {
            (frame.status, frame.doubt) = (Status::Unreliable, doubt);
        }
    }
    Ok(frames)
}

fn refine(
    session: &mut Session<'_>,
    mean: &dyn Source,
    frames: &dyn Source,
    starts: &[Transform],
) -> Result<Vec<Registration>> {
    session.registrar.with_options(
        |options| options.max_shift(f64::INFINITY),
        |registrar| registrar.refine(mean, frames, starts),
    )
}

/// Returns the stretch's mean, and the way to it from the specimen. `None` if too few frames match for one.
fn refine_stretch(
    session: &mut Session<'_>,
    movie: &dyn Source,
    holder: &mut Holder<'_>,
    times: &[usize],
    stretch: Range<usize>,
    (frames, pending): (&mut [Frame], &mut [Option<Doubt>]),
) -> Result<Option<(Buffer, Transform)>> {
    let (size, backend) = (movie.size(), session.engine.backend());
    let times: Vec<_> = times.iter().copied().filter(|&t| frames[t].trusted().is_some()).collect();
    if times.len() < 2 {
        return Ok(None);
    }
    // The mean has the place of the frame that is nearest to the others.
    let middle = times.iter().map(|&t| frames[t].shift).sum::<Shift>() / times.len() as f64;
    let distance = |&t: &usize| (frames[t].shift - middle).length();
    let nearest = times.iter().min_by(|a, b| distance(a).total_cmp(&distance(b))).expect("there are two");
    let to_mean = frames[*nearest].transform(size);
    let from_mean = |frame: &Frame| frame.transform(size) * to_mean.inverse();
    // A frame that the mean does not confirm keeps what it had, if that was better.
    let mut take = |t: usize, frame: &mut Frame, found: Registration| {
        let Some(transform) = found.best_transform().map(|transform| transform * to_mean) else { return };
        if found.shift().is_some() || frame.trusted().is_none() {
            (*frame, pending[t]) = (Frame::found(found, Shift::ZERO).placed(transform, size), None);
        } else if pending[t].is_some() && found.doubt() == Some(Doubt::Imprecise) {
            *frame = Frame { errors: found.standard_error(), ..frame.placed(transform, size) };
        }
    };

    let levels = times.iter().map(|&t| {
        Ok(moments(sample::plane(movie, t..t + 1, 0)?.as_slice().expect("in standard layout"), |&pixel| {
            pixel
        }))
    });
    let (levels, sample) = (levels.collect::<Result<Vec<_>>>()?, holder.gather(movie, &times)?);
    let sum = |part: Range<usize>, frames: &[Frame]| {
        let overlay = |at: usize| {
            let how = Resampling {
                transform: from_mean(&frames[times[at]]),
                interpolation: Interpolation::Cubic,
                fill: f64::NAN,
            };
            Overlay {
                deformation: Deformation::from(how),
                corner: [0; 3],
                offset: levels[at][0],
                gain: levels[at][1].recip(),
            }
        };
        let sums = backend.add_frames(
            &Crop::frames(sample, part.clone()),
            &Vec::from_iter(part.map(overlay)),
            size,
        )?;
        image_of(&sums, size, movie.sample_type())
    };
    let halves = [0..times.len() / 2, times.len() / 2..times.len()];
    for half in (0..2 * ROUNDS).map(|turn| turn % 2) {
        let (others, own) = (sum(halves[1 - half].clone(), frames)?, halves[half].clone());
        let starts: Vec<_> = times[own.clone()].iter().map(|&t| from_mean(&frames[t])).collect();
        for (&t, found) in
            times[own.clone()].iter().zip(refine(session, &others, &Crop::frames(sample, own), &starts)?)
        {
            take(t, &mut frames[t], found);
        }
        (session.advance)(starts.len());
    }

    let mean = sum(0..times.len(), frames)?;
    // The others start from their neighbours, where they have no start of their own.
    keeping_rough(&mut frames[stretch.clone()], fill_gaps);
    let starts = Vec::from_iter(stretch.clone().map(|t| (from_mean(&frames[t]), times.contains(&t))));
    for (t, found) in stretch.clone().zip(refine_others(session, &mean, movie, (stretch, &starts))?) {
        found.into_iter().for_each(|found| take(t, &mut frames[t], found));
    }
    Ok(Some((mean, to_mean)))
}

/// A frame's transform from the mean, and whether it is of the sample.
type Start = (Transform, bool);

/// Refines the frames at some `times`, but for those of the sample.
fn refine_others(
    session: &mut Session<'_>,
    mean: &Buffer,
    movie: &dyn Source,
    (times, starts): (Range<usize>, &[Start]),
) -> Result<Vec<Option<Registration>>> {
    if let Some(found) =
        session.scatter((Step::RigidFrames, mean), movie, (times.clone(), starts), |run| [run])?
    {
        return Ok(found);
    }
    let (len, mut all) = (session.chunk(movie), Vec::new());
    for (chunk, starts) in chunks(times, len).zip(starts.chunks(len)) {
        if starts.iter().all(|&(_, is_sampled)| is_sampled) {
            all.extend(chunk.map(|_| None));
            continue;
        }
        let found = refine(
            session,
            mean,
            &Crop::frames(movie, chunk),
            &Vec::from_iter(starts.iter().map(|start| start.0)),
        )?;
        all.extend(
            found.into_iter().zip(starts).map(|(found, &(_, is_sampled))| (!is_sampled).then_some(found)),
        );
        (session.advance)(starts.len());
    }
    Ok(all)
}

pub(crate) fn refine_run(
    task: &mut Task<'_, '_>,
    mean: Buffer,
    (times, starts): Run<Start>,
) -> Result<Vec<Option<Registration>>> {
    refine_others(task.session, &mean, task.movie, (times, &starts))
}

/// The mean of some sums, in the movie's type, so that an engine reads both in place. Integers are stretched over their range, and have
/// the mean's mean where no frame reaches.
fn image_of(sums: &[[f32; 2]], size: Size, sample_type: SampleType) -> Result<Buffer> {
    let means = || sums.iter().map(|[sum, count]| sum / count);
    let [least, most] = [f32::min, f32::max].map(|pick| means().fold(0.0, pick));
    let (mut image, range) = (Buffer::zeros(Shape::of(size), sample_type)?, sample_type.range());
    let stretched = |mean: f32| {
        range.map_or(mean, |(_, top)| {
            (if mean.is_nan() { 0.0 } else { mean } - least) / (most - least) * top as f32
        })
    };
    with_sample_type!(sample_type, P in correlated => {
        let pixels = bytemuck::cast_slice_mut::<_, P>(&mut image.bytes).iter_mut();
        pixels.zip(means()).for_each(|(pixel, mean)| *pixel = P::nearest(stretched(mean).into()));
    });
    Ok(image)
}
