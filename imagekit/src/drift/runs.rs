//! Runs of frames, as tasks for a cluster.

use std::ops::Range;

use imagekit_core::{chunks, executor};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Frame;
use super::session::Session;
use crate::register::{RegistrarState, Registration, Snapshot};
use crate::tasks::{self, Packer, Step};
use crate::{Crop, Engine, Result, Shift, Source};

/// A run has at most so many frames and bytes, however long the movie is.
const RUN: [usize; 2] = [256, 64 << 20];

/// A session, and what a step needs beside it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Settings<R, S> {
    registrar: R,
    max_shift: f64,
    chunk_bytes: usize,
    step: S,
}

/// The times of a run, and what is known of each of its frames, if anything.
pub(crate) type Run<E> = (Range<usize>, Vec<E>);

impl Session<'_> {
    /// Has the cluster do a step on runs of the frames at some `times`, and gives what it finds of each. `None` if the caller must.
    ///
    /// `each` is empty, or has an item for each of those frames. `reads` tells the frames that a run needs.
    pub fn scatter<E: Serialize, R: DeserializeOwned, I: IntoIterator<Item = Range<usize>>>(
        &mut self,
        (step, settings): (Step, &impl Serialize),
        movie: &dyn Source,
        (times, each): (Range<usize>, &[E]),
        reads: impl Fn(Range<usize>) -> I,
    ) -> Result<Option<Vec<R>>> {
        if times.len() < 2 || executor::cluster().is_none() {
            return Ok(None);
        }
        let Self { max_shift, chunk_bytes, .. } = *self;
        let settings =
            Settings { registrar: self.registrar.snapshot(), max_shift, chunk_bytes, step: settings };
        let runs = Vec::from_iter(chunks(times.clone(), (RUN[1] / movie.frame_bytes()).clamp(1, RUN[0])));
        let pack = |run: &Range<usize>, packer: &mut Packer| {
            let own = each.get(run.start - times.start..run.end - times.start).unwrap_or_default();
            let frames = reads(run.clone()).into_iter().map(|times| movie.shape().frames(times));
            Ok(packer.parts(movie, frames)?.map(|movie| (vec![movie], (run.clone(), own))))
        };
        let found =
            tasks::scatter::<_, _, Vec<R>>((step, &settings), &runs, pack, |run| (self.advance)(run.len()))?;
        Ok(found.map(|runs| runs.into_iter().flatten().collect()))
    }
}

/// What a worker does with a run.
type Work<S, E, R> = fn(&mut Task<'_, '_>, S, Run<E>) -> Result<Vec<R>>;

/// A worker's session, and the movie as far as its run reads it.
pub(crate) struct Task<'a, 'b> {
    pub(super) session: &'a mut Session<'b>,
    pub(super) movie: &'a dyn Source,
}

/// Does a run's `work` in a session like the one that scattered it.
pub(crate) fn serve<S, E, R>(
    engine: &Engine,
    registrar: &mut Option<RegistrarState>,
    settings: Settings<Snapshot, S>,
    movie: &dyn Source,
    run: Run<E>,
    work: Work<S, E, R>,
) -> Result<Vec<R>> {
    let Settings { registrar: snapshot, max_shift, chunk_bytes, step } = settings;
    let (engine, registrar) = (&engine.with_fft()?, RegistrarState::reused(engine, registrar, snapshot)?);
    let session = &mut Session { engine, registrar, max_shift, chunk_bytes, advance: &mut |_| () };
    work(&mut Task { session, movie }, step, run)
}

pub(crate) fn against_kept(task: &mut Task<'_, '_>, base: Shift, (times, _): Run<()>) -> Result<Vec<Frame>> {
    task.session.against_kept(task.movie, times, base)
}

pub(crate) fn steps(task: &mut Task<'_, '_>, (): (), (times, _): Run<()>) -> Result<Vec<Registration>> {
    task.session.steps(&Crop::frames(task.movie, times.start - 1..times.end))
}
