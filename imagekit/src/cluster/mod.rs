//! Tracking, placing and fusing on many machines. It serves the Python package, whose cluster is Dask's.
//!
//! An [`Executor`](crate::Executor) with a [`Cluster`] hands it [`Task`]s, which a [`Worker`] of the same build runs. The tiles of a
//! layout are read from their files there. Any other source must [`offer`] its regions, or else its work stays in the job's process.
#![doc(hidden)]

mod sources;

use std::fmt;

pub use imagekit_core::executor::{Cluster, Task};
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::sources::Builder;
use crate::register::RegistrarState;
pub use crate::tasks::offer;
#[cfg(feature = "io")]
pub use crate::tasks::zarr::write_zarr;
use crate::tasks::{Order, Shared, Step, decode, encode};
use crate::{Engine, Result, Source, drift, stitch};

/// Runs tasks. It holds plans and scratch memory, so keep it.
pub struct Worker {
    engine: Engine,
    registrar: Option<RegistrarState>,
}

impl Worker {
    /// One that computes on `engine`.
    pub fn new(engine: &Engine) -> Self {
        Self { engine: engine.clone(), registrar: None }
    }

    /// The result of the task with this `order`, in a batch that has this `shared` part. There is a source for each of its inputs.
    ///
    /// # Errors
    /// Those of the job that it is a part of.
    pub fn run(&mut self, shared: &[u8], order: &[u8], inputs: &[&dyn Source]) -> Result<Vec<u8>> {
        let (shared, order): (Shared, Order) = (decode(shared)?, decode(order)?);
        let Self { engine, registrar } = self;
        let mut builder = Builder::new(engine, &shared, &order, inputs);
        let built =
            order.sources.into_iter().map(|recipe| builder.build(recipe)).collect::<Result<Vec<_>>>()?;
        let sources = &Vec::from_iter(built.iter().map(|source| &**source));
        let bytes = [&shared.settings[..], &order.own];
        match shared.step {
            Step::FramesAgainstKept => call(bytes, |settings, run| {
                drift::serve(engine, registrar, settings, sources[0], run, drift::against_kept)
            }),
            Step::FramesInSequence => call(bytes, |settings, run| {
                drift::serve(engine, registrar, settings, sources[0], run, drift::steps)
            }),
            Step::RigidFrames => call(bytes, |settings, run| {
                drift::serve(engine, registrar, settings, sources[0], run, drift::refine_run)
            }),
            Step::Fields => call(bytes, |settings, run| {
                drift::serve(engine, registrar, settings, sources[0], run, drift::fit_run)
            }),
            Step::Links => {
                let workers = &mut RegistrarState::reused(engine, registrar, Default::default())?.workers;
                call(bytes, |settings, group| stitch::measure_group(workers, settings, sources, group))
            }
            #[cfg(feature = "io")]
            Step::ZarrBlock => {
                call(bytes, |draft: crate::io::ZarrDraft, block| draft.write(&block, sources[0]))
            }
            #[cfg(feature = "io")]
            Step::HalvedZarrBlock => {
                call(bytes, |draft: crate::io::ZarrDraft, (level, block)| draft.halve(level, &block))
            }
        }
    }
}

/// Calls a step with its batch's settings and its own arguments.
fn call<S: DeserializeOwned, T: DeserializeOwned, R: Serialize>(
    [settings, own]: [&[u8]; 2],
    step: impl FnOnce(S, T) -> Result<R>,
) -> Result<Vec<u8>> {
    encode(&step(decode(settings)?, decode(own)?)?)
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker").field("engine", &self.engine).finish_non_exhaustive()
    }
}
