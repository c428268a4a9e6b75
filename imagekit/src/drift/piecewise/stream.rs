//! Fitting the frames of a stretch to its last template, here or on a cluster.

use std::ops::Range;

use imagekit_core::{Size, chunks, executor};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::canvas::Canvas;
use super::confirm::Witnesses;
use super::fit::{Fit, Stage};
use super::lattice::Lattice;
use super::prior::Prior;
use super::template::{Packed, Template};
use super::{search, settle};
use crate::drift::Frame;
use crate::drift::runs::{Run, Task};
use crate::drift::session::{Holder, Session};
use crate::tasks::Step;
use crate::{Crop, Field, Result, Source};

/// A frame, and its fit if it is of the sample.
#[derive(Serialize, Deserialize)]
pub(crate) struct Start(pub(super) Frame, pub(super) Option<Box<Fit>>);

/// What frames are fitted with.
pub(super) struct Stream<'a> {
    pub stage: Stage<'a>,
    pub template: &'a Template,
    pub prior: &'a Prior,
    /// The offset and the gain that frames start from.
    pub level: [f32; 2],
    /// The best fits of the sample, each with its time.
    pub witnesses: &'a [(usize, Fit)],
}

/// That, for another process.
#[derive(Serialize, Deserialize)]
pub(crate) struct Settings {
    patch: Size,
    canvas: Canvas,
    template: Packed,
    prior: Prior,
    level: [f32; 2],
    witnesses: Vec<(usize, Fit)>,
}

impl Stream<'_> {
    /// The frames at some `times`, with their verdicts and fields.
    pub fn fit(
        &self,
        session: &mut Session<'_>,
        (movie, holder): (&dyn Source, &mut Holder<'_>),
        (times, starts): Run<Start>,
    ) -> Result<Vec<(Frame, Option<Field>)>> {
        let Self { stage, template, prior, level, witnesses } = *self;
        if executor::cluster().is_some() {
            let (patch, canvas, prior) = (stage.lattice.patches.size, stage.canvas.clone(), prior.clone());
            let settings = Settings {
                patch,
                canvas,
                template: template.pack()?,
                prior,
                level,
                witnesses: witnesses.into(),
            };
            let reads = |run: Range<usize>| [run].into_iter().chain(witnesses.iter().map(|&(t, _)| t..t + 1));
            if let Some(found) =
                session.scatter((Step::Fields, &settings), movie, (times.clone(), &starts), reads)?
            {
                return Ok(found);
            }
        }
        let (witnesses, mut starts, mut found) =
            (Witnesses::new(stage, movie, witnesses), starts.into_iter(), Vec::new());
        // Often enough for a bar of progress, and seldom enough to keep every thread busy.
        let at_once = stage.backend.batching().most_pairs.saturating_mul(8 * rayon::current_num_threads());
        for chunk in chunks(times, session.chunk(movie).min(at_once)) {
            let fit =
                |Start(frame, fit)| fit.map_or_else(|| Fit::new(stage.lattice, frame, level), |fit| *fit);
            let mut fits: Vec<_> = starts.by_ref().take(chunk.len()).map(fit).collect();
            if fits.iter().any(|fit| !fit.is_done) {
                let part = Crop::frames(movie, chunk.clone());
                settle(session, stage, (template, prior), holder.hold(&part)?, &mut fits)?;
            }
            let mut open = Vec::from_iter(chunk.clone().zip(&mut fits).filter(|(_, fit)| fit.needs_search()));
            for some in open.chunks_mut((session.chunk_bytes / search::bytes(stage.lattice)).max(1)) {
                some.par_iter_mut()
                    .try_for_each(|(t, fit)| search::seek(stage, template, &Crop::frame(movie, *t), fit))?;
            }
            chunk.clone().zip(&mut fits).try_for_each(|(t, fit)| witnesses.confirm(session, t, fit))?;
            found.extend(
                fits.par_iter()
                    .map(|fit| stage.conclude(fit, movie.size()[2]))
                    .collect::<Result<Vec<_>>>()?,
            );
            (session.advance)(chunk.len());
        }
        Ok(found)
    }
}

pub(crate) fn fit_run(
    task: &mut Task<'_, '_>,
    settings: Settings,
    run: Run<Start>,
) -> Result<Vec<(Frame, Option<Field>)>> {
    let Settings { patch, canvas, template, prior, level, witnesses } = settings;
    let (engine, lattice) = (task.session.engine, &Lattice::of_patches(task.movie.size(), patch)?);
    let stage = Stage { backend: engine.backend(), lattice, canvas: &canvas };
    let template = &template.unpack(stage.backend)?;
    let stream = Stream { stage, template, prior: &prior, level, witnesses: &witnesses };
    stream.fit(task.session, (task.movie, &mut Holder::new(engine)?), run)
}
