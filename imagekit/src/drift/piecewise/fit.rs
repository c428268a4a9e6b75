//! Gauss–Newton steps on the fields of a batch of frames.

use imagekit_core::engine::{Backend, Deformation, Overlay, Resampling};
use imagekit_core::executor::{check_cancelled, is_cancelled};
use imagekit_core::{Size, chunks};
use imagekit_cpu::matrix::dot;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::canvas::Canvas;
use super::evidence::Evidence;
use super::lattice::Lattice;
use super::likeness::Likeness;
use super::patch::Weighed;
use super::prior::Prior;
use super::template::Template;
use crate::drift::Frame;
use crate::register::{Doubt, SHALLOW, Status};
use crate::{Crop, Field, Interpolation, Result, Shift, Source, Xyz};

/// Lengths are RMS over the frame, in pixels. No step is longer than this, beyond which a gradient says little…
const LONGEST_STEP: f32 = 2.0;
/// …and a field has settled after a step of this length, or of its standard error. What is then left is a fraction of that.
const SETTLED: f32 = 0.03;
/// A field that still takes steps of this length is doubted.
const RESTLESS: f32 = 0.25;
/// A smaller deformation is left out, since interpolation errs by about as much.
const NEGLIGIBLE: f32 = 0.02;
/// A frame is doubted at this standard error, as a shift is; and if this share of its content is astray.
const LARGEST_ERROR: f32 = 0.5;
const MOST_ASTRAY: f32 = 0.05;

/// One frame's field.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Fit {
    /// What its shift was found to be.
    pub frame: Frame,
    /// What is added to that.
    pub coefficients: Vec<f32>,
    pub likeness: Likeness,
    /// The offset and the gain that give it the template's mean and variance.
    pub level: [f32; 2],
    pub errors: [f32; 3],
    /// The length of the last step. If it did not settle, that where the frame has content, if it is less.
    pub step: f32,
    pub is_done: bool,
    /// The coefficients and the level with which it is in the template, if it is.
    pub in_template: Option<(Vec<f32>, [f32; 2])>,
}

impl Fit {
    pub fn new(lattice: &Lattice, frame: Frame, level: [f32; 2]) -> Self {
        let (coefficients, is_done) = (vec![0.0; lattice.band_of.len()], frame.status == Status::NoSignal);
        Self {
            frame,
            coefficients,
            likeness: Likeness::default(),
            level,
            errors: [0.0; 3],
            step: 0.0,
            is_done,
            in_template: None,
        }
    }

    /// Whether the frame shows what the template does.
    pub fn is_related(&self) -> bool {
        self.frame.status == Status::Ok || self.likeness.is_related
    }

    pub fn is_whole(&self) -> bool {
        self.is_related() && self.likeness.astray <= MOST_ASTRAY
    }

    /// Whether it is whole only if the patches that it has missed are nowhere else.
    pub fn needs_search(&self) -> bool {
        self.is_whole()
            && self.likeness.astray + self.likeness.share_of(self.likeness.missed.len()) > MOST_ASTRAY
    }

    /// Whether it has more than a shift.
    pub fn is_deformed(&self, lattice: &Lattice) -> bool {
        let squares =
            self.coefficients.chunks(lattice.mode_count()).map(|modes| dot(&modes[1..], &modes[1..]));
        squares.sum::<f32>().sqrt() >= NEGLIGIBLE
    }

    fn take(&mut self, likeness: Likeness) {
        let ([[mean, deviation], [wanted_mean, wanted_deviation]], [offset, gain]) =
            (likeness.moments, self.level);
        let new_gain = gain * wanted_deviation / deviation;
        let level = [offset + mean / gain - wanted_mean / new_gain, new_gain];
        self.likeness = likeness;
        if level[0].is_finite() && level[1].is_normal() {
            self.level = level;
        }
    }
}

/// What frames are fitted with.
#[derive(Clone, Copy)]
pub(super) struct Stage<'a> {
    pub backend: &'a dyn Backend,
    pub lattice: &'a Lattice,
    pub canvas: &'a Canvas,
}

/// Reads a frame at this shift and field.
pub(super) fn overlay(shift: Shift, field: Option<Field>, corner: Size, [offset, gain]: [f32; 2]) -> Overlay {
    let how = Resampling { transform: shift.into(), interpolation: Interpolation::Cubic, fill: f64::NAN };
    Overlay { deformation: Deformation { how, field, line_offset: 0.0 }, corner, offset, gain }
}

impl Stage<'_> {
    /// A frame in its window.
    pub fn in_window(&self, fit: &Fit) -> Result<Overlay> {
        let corner = self.canvas.corner(fit.frame.shift);
        let shift = fit.frame.shift + self.canvas.origin + Xyz::of(corner);
        Ok(overlay(shift, Some(self.lattice.field(&fit.coefficients)?), corner, fit.level))
    }

    /// A frame on the whole canvas. One that does not match is laid beside it.
    pub fn on_canvas(&self, fit: &Fit) -> Result<Overlay> {
        let field =
            self.lattice.field(&fit.coefficients)?.moved(Xyz::of(self.canvas.corner(fit.frame.shift)));
        let level = if fit.is_related() { fit.level } else { [0.0, f32::NAN] };
        Ok(overlay(fit.frame.shift + self.canvas.origin, Some(field), [0; 3], level))
    }

    /// Takes the field of one frame out of those of others, which gives them its shape.
    pub fn subtract(&self, one: &Fit, others: &mut [Fit]) -> Result<()> {
        let corner = |fit: &Fit| Xyz::of(self.canvas.corner(fit.frame.shift));
        let field = self.lattice.field(&one.coefficients)?.moved(corner(one));
        others.par_iter_mut().filter(|_| !is_cancelled()).for_each(|fit| {
            let theirs = self.lattice.nearest_to(&field.moved(-corner(fit)));
            fit.coefficients.iter_mut().zip(theirs).for_each(|(own, theirs)| *own -= theirs);
        });
        check_cancelled()
    }

    /// Has each thread work on some of the frames.
    fn in_parts<R: Send>(
        &self,
        frames: &dyn Source,
        fits: &mut [Fit],
        work: impl Fn(&dyn Source, &mut [Fit]) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let each =
            fits.len().div_ceil(rayon::current_num_threads()).clamp(1, self.backend.batching().most_pairs);
        let parts: Vec<_> = chunks(0..fits.len(), each).zip(fits.chunks_mut(each)).collect();
        parts.into_par_iter().map(|(range, fits)| work(&Crop::frames(frames, range), fits)).collect()
    }

    /// What each frame says of its field, if it is not done.
    fn measure_part(
        &self,
        template: &Template,
        frames: &dyn Source,
        fits: &mut [Fit],
    ) -> Result<Vec<Option<Evidence>>> {
        let mut found = vec![None; fits.len()];
        let is_open = |fit: &Fit| !fit.is_done;
        let (Some(first), Some(last)) = (fits.iter().position(is_open), fits.iter().rposition(is_open))
        else {
            return Ok(found);
        };
        let overlays =
            fits[first..=last].iter().map(|fit| self.in_window(fit)).collect::<Result<Vec<_>>>()?;
        let (patches, frames) = (&self.lattice.patches, &Crop::frames(frames, first..last + 1));
        let sums = self.backend.patch_sums(frames, &overlays, template.on_engine.as_ref(), patches)?;
        for ((at, overlay), sums) in (first..).zip(&overlays).zip(sums.chunks(self.lattice.patch_count())) {
            if !fits[at].is_done {
                let responses = Vec::from_iter(template.responses(overlay.corner, patches.counts));
                let (fit, spots) = (&mut fits[at], &template.spots.within(overlay.corner, patches.counts));
                let weighed = &mut Weighed::new(self.lattice, sums, &responses);
                found[at] = Some(Evidence::of(self.lattice, &fit.coefficients, weighed, spots));
                fit.take(Likeness::of(self.lattice, weighed, spots, fit.in_template.is_some()));
            }
        }
        Ok(found)
    }

    /// Takes one step with all frames together, and learns the prior from it.
    pub fn learn(
        &self,
        template: &Template,
        prior: &mut Prior,
        frames: &dyn Source,
        fits: &mut [Fit],
        share_noise: bool,
    ) -> Result<()> {
        let parts = self.in_parts(frames, fits, |frames, fits| self.measure_part(template, frames, fits))?;
        let all = parts.iter().flatten().zip(fits).filter(|(_, fit)| fit.is_related());
        let mut all: Vec<_> =
            all.filter_map(|(evidence, fit)| Some((evidence.as_ref()?, &mut fit.coefficients))).collect();
        prior.learn(self.lattice, &mut all, share_noise)
    }

    /// Steps the frames that are not done until they settle, or so many times. All are done then.
    pub fn settle(
        &self,
        template: &Template,
        prior: &Prior,
        frames: &dyn Source,
        fits: &mut [Fit],
        steps: usize,
    ) -> Result<()> {
        let of_part = |frames: &dyn Source, fits: &mut [Fit]| {
            // Each frame's own variances, and its last step.
            let mut states = vec![(prior.variances.clone(), Vec::new()); fits.len()];
            for left in (0..steps).rev() {
                let all = self.measure_part(template, frames, fits)?;
                for ((fit, (variances, last)), evidence) in fits.iter_mut().zip(&mut states).zip(all) {
                    let Some(evidence) = evidence else { continue };
                    let mut step = fit.coefficients.clone();
                    fit.errors = prior.fit(self.lattice, &evidence, variances, &mut step);
                    step.iter_mut().zip(&fit.coefficients).for_each(|(step, before)| *step -= before);
                    fit.step = dot(&step, &step).sqrt();
                    fit.is_done = fit.step <= SETTLED.max(dot(&fit.errors, &fit.errors).sqrt().min(RESTLESS));
                    // A step that turns back shows by how much the last one overshot: the secant method.
                    let overshoot = (-dot(&step, last) / dot(last, last)).max(0.0);
                    let share = if fit.is_done {
                        1.0
                    } else {
                        (1.0 + overshoot).recip().min(LONGEST_STEP / fit.step)
                    };
                    fit.coefficients.iter_mut().zip(&step).for_each(|(value, step)| *value += share * step);
                    if left == 0 && !fit.is_done {
                        fit.step = fit.step.min(evidence.where_seen(self.lattice, &step));
                    }
                    *last = step;
                }
            }
            fits.iter_mut().for_each(|fit| fit.is_done = true);
            Ok(())
        };
        self.in_parts(frames, fits, of_part).map(drop)
    }

    /// The frame with its verdict, and its field at a shift of zero. That has a mean of 0, and is left out if the frame only shifts.
    pub fn conclude(&self, fit: &Fit, depth: usize) -> Result<(Frame, Option<Field>)> {
        let (mut frame, mut rest, mut mean) = (fit.frame, fit.coefficients.clone(), Shift::ZERO);
        if frame.status == Status::NoSignal || !fit.is_related() {
            return Ok((frame, None));
        }
        for (axis, of_axis) in rest.chunks_mut(self.lattice.mode_count()).enumerate() {
            mean[axis] = std::mem::take(&mut of_axis[0]).into();
        }
        let (is_deformed, [x, y, z]) = (fit.is_deformed(self.lattice), fit.errors);
        let is_vague = x.hypot(y).max(if depth < SHALLOW { 0.0 } else { z }) > LARGEST_ERROR;
        let doubt = match fit.is_whole() && fit.step <= RESTLESS {
            false => Some(Doubt::Partial),
            true if is_deformed && is_vague => Some(Doubt::Imprecise),
            true => frame.doubt,
        };
        (frame.doubt, frame.status) = (doubt, if doubt.is_some() { Status::Unreliable } else { Status::Ok });
        if !is_deformed && is_vague {
            return Ok((frame, None));
        }
        let window = self.canvas.origin + Xyz::of(self.canvas.corner(frame.shift));
        let z = if depth < SHALLOW { frame.errors.z.max(z.into()) } else { z.into() };
        let (errors, correlation) = (Shift::new(x.into(), y.into(), z), fit.likeness.correlation);
        Ok((
            Frame { shift: frame.shift + mean, errors, correlation, ..frame },
            is_deformed.then(|| self.lattice.field(&rest)).transpose()?.map(|field| field.moved(window)),
        ))
    }
}
