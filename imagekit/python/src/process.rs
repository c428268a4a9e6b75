//! What the process keeps between calls, and what is left of that after a fork.

use std::marker::PhantomData;
use std::sync::{Mutex, MutexGuard, PoisonError};

use imagekit::command::Device;
use imagekit::{Engine, Result, Workload};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::error::carried;
use crate::job::{Job, Runner};

/// It is locked only with the GIL, and so never during a fork.
static CALLS: Mutex<Calls> =
    Mutex::new(Calls { process: 0, under_way: 0, is_broken: false, idle: Vec::new() });
/// It is locked only during a call, or with none under way.
static ENGINES: Mutex<Engines> = Mutex::new(Engines {
    started: Vec::new(),
    on_cpu: Workload::NONE,
    used_driver: false,
    lost_driver: false,
});

struct Calls {
    process: u32,
    under_way: usize,
    /// Whether this is the child of a fork during a call, whose threads may have held any lock.
    is_broken: bool,
    idle: Vec<Runner>,
}

struct Engines {
    started: Vec<(Device, Engine)>,
    /// All that `auto` was asked for while no GPU was awake.
    on_cpu: Workload,
    used_driver: bool,
    /// CUDA does not work in the child of a process that has started it.
    lost_driver: bool,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A call that is under way. It begins and ends with the GIL.
pub struct Call<'py>(PhantomData<Python<'py>>);

impl<'py> Call<'py> {
    pub fn begin(_: Python<'py>) -> PyResult<Self> {
        let mut calls = lock(&CALLS);
        if std::mem::replace(&mut calls.process, std::process::id()) != calls.process {
            calls.is_broken |= calls.under_way > 0;
            // Their threads and their GPU are the parent's.
            std::mem::forget(std::mem::take(&mut calls.idle));
            if !calls.is_broken {
                let mut engines = lock(&ENGINES);
                std::mem::forget(std::mem::take(&mut engines.started));
                engines.lost_driver = engines.used_driver;
            }
        }
        if calls.is_broken {
            return Err(PyRuntimeError::new_err(
                "this process was forked while another thread was in imagekit; start it with multiprocessing's 'spawn' method",
            ));
        }
        calls.under_way += 1;
        Ok(Self(PhantomData))
    }

    /// A runner that an earlier call has left, and that suits.
    pub fn take(&self, suits: impl Fn(&Runner) -> bool) -> Option<Runner> {
        let idle = &mut lock(&CALLS).idle;
        idle.iter().rposition(suits).map(|at| idle.remove(at))
    }

    pub fn leave(&self, runner: Runner) {
        lock(&CALLS).idle.push(runner);
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        lock(&CALLS).under_way -= 1;
    }
}

/// Whether `auto` leaves this work to the CPU. It is for use during a [`Call`].
///
/// Nobody knows how many calls will follow. So a GPU is started once it would have paid for the calls so far, which costs at
/// most one start more than the better choice would have.
pub fn stays_on_cpu(work: Workload) -> bool {
    let mut engines = lock(&ENGINES);
    engines.on_cpu = engines.on_cpu + work;
    engines.started.is_empty() && !engines.on_cpu.is_worth_a_gpu()
}

/// The engine for a device, which is started at its first use. It is for use during a [`Call`].
pub fn engine(device: Device) -> Result<Engine> {
    if device == Device::Cpu {
        return Ok(Engine::cpu());
    }
    let mut engines = lock(&ENGINES);
    if let Some((_, engine)) = engines.started.iter().find(|(own, _)| *own == device) {
        return Ok(engine.clone());
    } else if engines.lost_driver && device == Device::Auto {
        return Ok(Engine::cpu());
    } else if engines.lost_driver {
        return Err(carried(PyRuntimeError::new_err(
            "CUDA does not work in a process that was forked after its first use; start it with multiprocessing's 'spawn' method",
        )));
    }
    engines.used_driver |= cuda_driver::Device::count().is_ok();
    let engine = device.engine()?;
    engines.started.push((device, engine.clone()));
    Ok(engine)
}

/// How many GPUs there are to use.
#[pyfunction]
pub fn gpu_count(py: Python<'_>) -> PyResult<usize> {
    let _call = Call::begin(py)?;
    Ok(py.detach(|| {
        let mut engines = lock(&ENGINES);
        let count = (!engines.lost_driver).then(|| cuda_driver::Device::count().ok()).flatten();
        engines.used_driver |= count.is_some();
        count.unwrap_or(0)
    }))
}

/// What a job would register on, and why that is no GPU.
#[pyfunction]
pub fn engine_name(py: Python<'_>, job: Job) -> PyResult<String> {
    job.run(py, |kept| {
        let engine = kept.engine()?.with_fft()?;
        Ok(engine.why_not_gpu().map_or_else(|| engine.to_string(), |why| format!("{engine}: {why}")))
    })
}

/// Ends the idle threads, and frees their plans and scratch memory.
#[pyfunction]
pub fn release_memory(py: Python<'_>) -> PyResult<()> {
    let _call = Call::begin(py)?;
    let idle = std::mem::take(&mut lock(&CALLS).idle);
    py.detach(|| {
        drop(idle);
        let engines = lock(&ENGINES);
        let mut contexts = engines.started.iter().filter_map(|(_, engine)| engine.context());
        contexts.try_for_each(cuda_driver::Context::trim_memory).map_err(crate::error::exception)
    })
}
