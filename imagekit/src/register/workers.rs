//! Dividing a batch, in parts that fit in memory, among workers that each have a correlator.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use imagekit_core::engine::{Correlator, Precision};
use imagekit_core::{executor, volume};
use rayon::prelude::*;

use super::Options;
use super::geometry::Geometry;
use crate::{Engine, Error, Result};

/// The scratch memory to use unless told otherwise.
const MEMORY: usize = 4 << 30;
/// With so many pairs each, the workers would keep a device waiting while they read the results, so twice as many share them.
const MANY: usize = 512;

/// What a worker does with a part of a batch.
type Work<'a, R> = dyn Fn(&mut dyn Correlator, Range<usize>) -> Result<Vec<R>> + Sync + 'a;

pub(crate) struct Workers {
    engine: Engine,
    pub(super) precision: Precision,
    correlators: Vec<Box<dyn Correlator>>,
    /// The scratch memory that all together can have: what was seen to be free, or less since an allocation failed.
    memory: usize,
    /// Whether a batch is a job of its own, and so tells the executor its progress.
    pub reports: bool,
    /// Whether even a small pair is worth a worker, for what the host does with it.
    pub is_host_bound: bool,
}

impl Workers {
    pub fn new(engine: &Engine, options: &Options) -> Result<Self> {
        let (engine, precision) = (engine.with_fft()?, options.precision);
        let correlators = vec![engine.backend().correlator(precision, 0)?];
        Ok(Self { engine, precision, correlators, memory: 0, reports: false, is_host_bound: false })
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    pub fn first(&mut self) -> &mut dyn Correlator {
        &mut *self.correlators[0]
    }

    /// Has `work` done on parts of `count` pairs, and on smaller ones whenever memory runs out.
    pub fn in_parts<R: Clone + Send>(
        &mut self,
        count: usize,
        geometry: &Geometry,
        options: &Options,
        work: &Work<'_, R>,
    ) -> Result<Vec<R>> {
        let (bytes, batching) = (geometry.bytes_per_pair(options), self.engine.backend().batching());
        let limit = options.memory_limit.or_else(executor::memory_limit).unwrap_or(MEMORY);
        let wanted = limit.min(bytes.saturating_mul(count));
        if count > 1 && self.memory < wanted {
            // What is not taken now may be gone by a later batch, and Windows would then spill rather than fail.
            self.memory = self.memory.max(self.engine.backend().free_memory()?.min(wanted));
        }
        let (mut results, mut released) = (vec![None; count], false);
        while results.iter().any(Option::is_none) {
            let at_once = (self.memory.min(limit) / bytes).clamp(1, count);
            let worth = count.saturating_mul(volume(geometry.fft_shape)) / batching.least_pixels;
            let workers = match self.is_host_bound {
                true => count.min(batching.workers),
                false if batching.most_pairs.min(count / batching.workers) >= MANY => {
                    worth.min(2 * batching.workers)
                }
                false => worth.min(batching.workers),
            };
            let workers = workers.clamp(1, at_once);
            let rounds = count.div_ceil(workers * (at_once / workers).min(batching.most_pairs));
            let part = count.div_ceil(workers * rounds);
            match self.fill_gaps(&mut results, [workers, part], batching.caller_works, work) {
                Err(error)
                    if error.is_out_of_device_memory() || matches!(error, Error::OutOfHostMemory { .. }) =>
                {
                    // What was kept from other sizes may be all that is in the way.
                    self.correlators.iter_mut().for_each(|correlator| correlator.release());
                    match workers * part {
                        1 if released => {
                            let is_device =
                                error.is_out_of_device_memory() && self.engine.context().is_some();
                            return Err(Error::PairBeyondMemory {
                                size: geometry.either(),
                                bytes,
                                is_device,
                            });
                        }
                        1 => released = true,
                        tried => self.memory = tried / 2 * bytes,
                    }
                }
                outcome => outcome?,
            }
        }
        // Unlike `flatten`, this keeps their memory.
        Ok(results.into_iter().map(|result| result.expect("no gap is left")).collect())
    }

    /// Works on the parts of `results` that have a gap.
    fn fill_gaps<R: Send>(
        &mut self,
        results: &mut [Option<R>],
        [workers, part]: [usize; 2],
        caller_works: bool,
        work: &Work<'_, R>,
    ) -> Result<()> {
        for rank in self.correlators.len()..workers {
            self.correlators.push(self.engine.backend().correlator(self.precision, rank)?);
        }
        let (count, done) = (results.len(), results.iter().flatten().count());
        let parts =
            results.chunks_mut(part).enumerate().filter(|(_, slots)| slots.iter().any(Option::is_none));
        let queue = Mutex::new((parts, done, self.reports.then(|| executor::progress(|_| ()))));
        let next = |finished: usize| {
            let (parts, done, progress) = &mut *queue.lock().unwrap_or_else(PoisonError::into_inner);
            *done = count.min(*done + finished);
            progress.iter_mut().for_each(|progress| progress(*done as f64 / count as f64));
            parts.next()
        };
        let drain = |correlator: &mut Box<dyn Correlator>| {
            let mut finished = 0;
            while let Some((number, slots)) = next(finished) {
                let found = work(&mut **correlator, number * part..number * part + slots.len())?;
                slots.iter_mut().zip(found).for_each(|(slot, result)| *slot = Some(result));
                finished = slots.len();
            }
            Ok(())
        };
        let (mine, theirs) = self.correlators[..workers].split_at_mut(usize::from(caller_works));
        let mut of_theirs = Ok(());
        rayon::in_place_scope(|scope| {
            if !theirs.is_empty() {
                scope.spawn(|_| of_theirs = theirs.par_iter_mut().try_for_each(drain));
            }
            mine.iter_mut().try_for_each(drain)
        })
        .and(of_theirs)
    }
}
