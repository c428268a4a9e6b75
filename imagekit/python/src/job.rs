//! Running a job on threads of its own, while the caller's looks out for Ctrl-C, shows progress and talks to the cluster.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

use imagekit::cluster::Worker;
use imagekit::command::Device;
use imagekit::filter::{self, Chain, Filterer};
use imagekit::register::{self, Registrar};
use imagekit::{Engine, Executor, Result, Workload};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use rayon::ThreadPool;

use crate::cluster::{Batch, Dispatcher};
use crate::error::exception;
use crate::process::{self, Call};

/// How often the caller's thread takes the GIL.
const POLL: Duration = Duration::from_millis(50);

/// How long it stays awake for a GPU. Waking a thread can take as long as a filter on the device does.
const AWAKE: Duration = Duration::from_millis(10);

/// Python's `Job`.
#[derive(FromPyObject)]
pub struct Job {
    device: String,
    threads: Option<usize>,
    memory_limit: Option<usize>,
    /// Is called with the fraction that is done.
    progress: Option<Py<PyAny>>,
    cluster: Option<Py<PyAny>>,
}

/// What a job tells the caller's thread.
pub enum Event {
    Batch(Batch),
    Done,
}

/// Threads, and what they keep from job to job.
pub struct Runner {
    settings: [Option<usize>; 2],
    executor: Executor,
    pool: ThreadPool,
    /// The bits of the fraction that is done.
    done: Arc<AtomicU64>,
    kept: Kept,
}

/// The last of each thing that holds plans and scratch memory, with what it was made for.
pub struct Kept {
    device: Device,
    registrar: Option<((Device, register::Options), Registrar)>,
    filterer: Option<((Device, Chain), Filterer)>,
    worker: Option<(Device, Worker)>,
}

impl Kept {
    /// Settles what `auto` means for this job. Without it, that is a GPU if one is usable.
    pub fn for_work(&mut self, work: impl FnOnce() -> Workload) -> &mut Self {
        if self.device == Device::Auto && process::stays_on_cpu(work()) {
            self.device = Device::Cpu;
        }
        self
    }

    pub fn engine(&self) -> Result<Engine> {
        process::engine(self.device)
    }

    pub fn registrar(&mut self, options: register::Options) -> Result<&mut Registrar> {
        reused(&mut self.registrar, (self.device, options), |(device, options)| {
            Registrar::new(&process::engine(*device)?, options.clone())
        })
    }

    pub fn filterer(&mut self, chain: Chain) -> Result<&mut Filterer> {
        reused(&mut self.filterer, (self.device, chain), |(device, chain)| {
            Filterer::new(&process::engine(*device)?, chain.clone(), filter::Options::new())
        })
    }

    pub fn worker(&mut self) -> Result<&mut Worker> {
        reused(&mut self.worker, self.device, |&device| Ok(Worker::new(&process::engine(device)?)))
    }
}

fn reused<K: PartialEq, T>(
    last: &mut Option<(K, T)>,
    key: K,
    make: impl FnOnce(&K) -> Result<T>,
) -> Result<&mut T> {
    let same = last.take().filter(|(own, _)| *own == key);
    let value = same.map_or_else(|| make(&key), |(_, value)| Ok(value))?;
    Ok(&mut last.insert((key, value)).1)
}

fn device(name: &str) -> PyResult<Device> {
    name.parse().map_err(|why| PyValueError::new_err(format!("device='{name}': {why}")))
}

#[pyfunction]
pub fn check_device(name: &str) -> PyResult<()> {
    device(name).map(drop)
}

impl Job {
    /// Does the `work` without the GIL. An exception of a signal, of the progress or of the cluster cancels it.
    pub fn run<R: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Kept) -> Result<R> + Send,
    ) -> PyResult<R> {
        let device = device(&self.device)?;
        let (call, (to_caller, events)) = (Call::begin(py)?, channel());
        let suits = |runner: &Runner| runner.settings == [self.threads, self.memory_limit];
        let left = self.cluster.is_none().then(|| call.take(suits)).flatten();
        let mut runner = left.map_or_else(|| self.start(&to_caller), Ok).map_err(exception)?;
        let Runner { executor, pool, done, kept, .. } = &mut runner;
        (kept.device, _) = (device, done.store(0, Relaxed));

        let attend = |py: Python<'_>| {
            py.check_signals()?;
            let fraction = f64::from_bits(done.load(Relaxed));
            self.progress.iter().try_for_each(|progress| progress.call1(py, (fraction,)).map(drop))
        };
        let (mut outcome, mut stopped) = (None, Ok(()));
        let (result, reason, executor) = (&mut outcome, &mut stopped, &*executor);
        let supervise = move || {
            pool.in_place_scope(|scope| {
                scope.spawn(move |_| {
                    *result = Some(catch_unwind(AssertUnwindSafe(|| work(kept))));
                    _ = to_caller.send(Event::Done);
                });
                let begun = Instant::now();
                loop {
                    let is_awake = matches!(device, Device::Gpu(_)) && begun.elapsed() < AWAKE;
                    let event = events.recv_timeout(if is_awake { Duration::ZERO } else { POLL });
                    *reason = match (event, &self.cluster) {
                        (Ok(Event::Done) | Err(RecvTimeoutError::Disconnected), _) => break,
                        (Err(RecvTimeoutError::Timeout), _) if is_awake => {
                            thread::yield_now();
                            continue;
                        }
                        _ if reason.is_err() => continue,
                        (Ok(Event::Batch(batch)), Some(cluster)) => {
                            Python::attach(|py| batch.run(cluster.bind(py), attend))
                        }
                        _ => Python::attach(attend),
                    };
                    if reason.is_err() {
                        executor.cancel();
                    }
                }
            });
        };
        py.detach(|| match rayon::current_thread_index() {
            None => supervise(),
            // A job that reads a Dask array may call here. While its thread waited, it would take up more of that job's reads.
            Some(_) => thread::scope(|scope| _ = scope.spawn(supervise)),
        });
        let outcome = stopped.and_then(|()| outcome.expect("the job has ended").map_err(panicked));
        // After a failure, its plans may still hold the caller's memory.
        if matches!(outcome, Ok(Ok(_))) && self.cluster.is_none() {
            call.leave(runner);
        }
        outcome?.map_err(exception)
    }

    fn start(&self, to_caller: &Sender<Event>) -> Result<Runner> {
        let done = Arc::new(AtomicU64::new(0));
        let told = Arc::clone(&done);
        let executor = Executor::new().progress(move |fraction| told.store(fraction.to_bits(), Relaxed));
        let executor = self.threads.into_iter().fold(executor, Executor::threads);
        let executor = self.memory_limit.into_iter().fold(executor, Executor::memory_limit);
        let executor = self
            .cluster
            .iter()
            .fold(executor, |executor, _| executor.cluster(Arc::new(Dispatcher(to_caller.clone()))));
        let kept = Kept { device: Device::Auto, registrar: None, filterer: None, worker: None };
        Ok(Runner {
            settings: [self.threads, self.memory_limit],
            pool: executor.start()?,
            executor,
            done,
            kept,
        })
    }
}

fn panicked(payload: Box<dyn Any + Send>) -> PyErr {
    let message =
        payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    PyRuntimeError::new_err(format!("a fault in imagekit itself: {}", message.unwrap_or("a panic")))
}
