//! What every long job runs under: threads, a bound on memory, progress and cancellation; and its buffers and pipeline.

mod cluster;
mod memory;
mod pipeline;
mod pool;

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub use cluster::{Cluster, Task};
pub use memory::{Bytes, array_of_zeros, prefer_huge_pages, zeros};
pub use pipeline::{SLOTS, pipeline};
pub use pool::{BufferPool, PooledBuffer};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

/// The settings of the jobs that are [run](Self::run) under it: any registration, tracking, filter, stitching or copy.
///
/// A job outside any takes the current rayon pool and its own default bound on memory. Clones share the cancellation.
///
/// ```
/// use imagekit_core::executor::{Executor, check_cancelled};
///
/// let executor = Executor::new().threads(2).memory_limit(1 << 30).progress(|done| eprintln!("{done:.2}"));
/// executor.cancel(); // From any thread.
/// assert!(executor.run(check_cancelled).is_err());
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Executor {
    threads: Option<usize>,
    memory_limit: Option<usize>,
    progress: Option<Arc<dyn Fn(f64) + Send + Sync>>,
    cluster: Option<Arc<dyn Cluster>>,
    is_cancelled: Arc<AtomicBool>,
}

thread_local! {
    /// What this thread was started for.
    static CURRENT: RefCell<Option<Executor>> = const { RefCell::new(None) };
}

impl Executor {
    /// A thread for each core, and each job's default bound on memory.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps at most this many threads busy. With fewer than there are cores, reading, computing and writing take turns.
    pub fn threads(self, count: usize) -> Self {
        Self { threads: Some(count.clamp(1, cores())), ..self }
    }

    /// Bounds a job's buffers and scratch memory, in bytes, on the host and on the device each.
    pub fn memory_limit(self, bytes: usize) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }

    /// Has each job tell the fraction of it that is done, from 0 to 1.
    pub fn progress(self, progress: impl Fn(f64) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(progress)), ..self }
    }

    /// Has other processes do the bulk of tracking, placing and fusing, as far as they can read the images.
    #[doc(hidden)]
    pub fn cluster(self, cluster: Arc<dyn Cluster>) -> Self {
        Self { cluster: Some(cluster), ..self }
    }

    /// Makes the jobs under way, and all later ones, end with [`Error::Cancelled`]. Their output files do not appear.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    /// Runs `jobs` on threads of its own, under these settings.
    ///
    /// # Errors
    /// Those of `jobs`, and if no thread can be started.
    pub fn run<R: Send, E: From<Error> + Send>(
        &self,
        jobs: impl FnOnce() -> Result<R, E> + Send,
    ) -> Result<R, E> {
        self.start()?.install(jobs)
    }

    /// Starts its threads, to be kept for many short jobs. Whatever runs on them is under these settings.
    ///
    /// # Errors
    /// If no thread can be started.
    pub fn start(&self) -> Result<ThreadPool> {
        pool(Some(self.clone()), self.threads.unwrap_or(0))
    }
}

impl fmt::Debug for Executor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Executor");
        fields
            .field("threads", &self.threads)
            .field("memory_limit", &self.memory_limit)
            .finish_non_exhaustive()
    }
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, std::num::NonZero::get)
}

/// Rayon takes 0 threads for its default.
fn pool(executor: Option<Executor>, threads: usize) -> Result<ThreadPool> {
    let builder =
        ThreadPoolBuilder::new().num_threads(threads).start_handler(move |_| CURRENT.set(executor.clone()));
    builder.build().map_err(|error| Error::NoThreads { reason: error.to_string() })
}

/// The bound on memory that this thread works under.
pub fn memory_limit() -> Option<usize> {
    CURRENT.with_borrow(|current| current.as_ref()?.memory_limit)
}

/// The cluster that this thread's job may use.
pub fn cluster() -> Option<Arc<dyn Cluster>> {
    CURRENT.with_borrow(|current| current.as_ref()?.cluster.clone())
}

/// Whether this thread's job is cancelled. A loop may then skip its work, if [`check_cancelled`] follows it.
#[inline]
pub fn is_cancelled() -> bool {
    CURRENT.with_borrow(|current| current.as_ref().is_some_and(|current| current.is_cancelled.load(Relaxed)))
}

/// Cuts a loop short once the job is cancelled. It stays so, and a loop that follows one which was cut short does nothing.
pub fn until_cancelled<I: IntoIterator>(items: I) -> impl Iterator<Item = I::Item> {
    items.into_iter().take_while(|_| !is_cancelled())
}

/// Ends a job that is cancelled.
///
/// # Errors
/// [`Error::Cancelled`].
pub fn check_cancelled() -> Result<()> {
    if is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
}

/// What a job tells its progress to: the caller's `own` function, and the executor's.
pub fn progress(mut own: impl FnMut(f64) + Send) -> impl FnMut(f64) + Send {
    let shared = CURRENT.with_borrow(|current| current.as_ref()?.progress.clone());
    move |fraction| {
        own(fraction);
        shared.iter().for_each(|shared| shared(fraction));
    }
}
