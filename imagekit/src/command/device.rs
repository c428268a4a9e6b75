//! The `--device` option.

use std::str::FromStr;
use std::{panic, thread};

use crate::{Engine, Workload, cuda_driver};
use anyhow::Context;

use crate::command::console;

/// Where the user asked to compute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    /// The usable engine that will finish first.
    Auto,
    /// The CPU.
    Cpu,
    /// The GPU of this ordinal, or failure.
    Gpu(usize),
}

impl Device {
    /// Starts the engine. With no job to go by, `auto` takes a GPU if one is usable.
    ///
    /// # Errors
    /// If a GPU was asked for, and cannot be used.
    pub fn engine(self) -> crate::Result<Engine> {
        match self {
            Self::Auto => Ok(Engine::auto()),
            Self::Cpu => Ok(Engine::cpu()),
            Self::Gpu(ordinal) => Engine::gpu(ordinal),
        }
    }

    /// Starts the engine for the job that `prepare` opens, and whose `work` is then estimated.
    ///
    /// A GPU that was asked for wakes meanwhile, since that takes a good part of a second.
    pub(super) fn start_during<T>(
        self,
        prepare: impl FnOnce() -> anyhow::Result<T>,
        work: impl FnOnce(&T) -> Workload,
    ) -> anyhow::Result<(Engine, T)> {
        self.start(Engine::with_fft, prepare, work)
    }

    /// As [`start_during`](Self::start_during), for work that needs the driver alone.
    pub(super) fn start_without_fft_during<T>(
        self,
        prepare: impl FnOnce() -> anyhow::Result<T>,
        work: impl FnOnce(&T) -> Workload,
    ) -> anyhow::Result<(Engine, T)> {
        self.start(|engine| Ok(engine.clone()), prepare, work)
    }

    fn start<T>(
        self,
        equip: fn(&Engine) -> crate::Result<Engine>,
        prepare: impl FnOnce() -> anyhow::Result<T>,
        work: impl FnOnce(&T) -> Workload,
    ) -> anyhow::Result<(Engine, T)> {
        if self == Self::Auto {
            let prepared = prepare()?;
            return Ok((quickest(work(&prepared)), prepared));
        }
        let starting = thread::Builder::new().spawn(move || equip(&self.engine()?));
        let starting =
            starting.context("cannot start a thread; allow this program more memory or processes")?;
        let prepared = prepare();
        let engine = starting.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
        let prepared = prepared?;
        let engine = engine.map_err(|error| anyhow::anyhow!("{error} (`--device cpu` needs no GPU)"))?;
        Ok((engine, prepared))
    }
}

/// Starts the engine that will finish first, and says which that is.
fn quickest(work: Workload) -> Engine {
    let engine = Engine::quickest(work);
    match engine.why_not_gpu() {
        Some(reason) if is_absent(reason) => {
            console::note(format_args!("using {engine}; `imagekit devices` says why no GPU is used"))
        }
        Some(reason) => console::note(format_args!("using {engine}, since no GPU is usable: {reason}")),
        None if engine.context().is_none() => {
            console::note(format_args!("using {engine}, since this job would gain nothing from a GPU"))
        }
        None => console::note(format_args!("using {engine}, the first usable GPU")),
    }
    engine
}

/// Whether there is no driver or no GPU at all, as on most laptops.
fn is_absent(reason: &crate::Error) -> bool {
    reason.downcast_ref::<cuda_driver::Error>().is_some() && cuda_driver::Device::count().unwrap_or(0) == 0
}

impl FromStr for Device {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "gpu" => Ok(Self::Gpu(0)),
            _ => text
                .strip_prefix("gpu:")
                .and_then(|ordinal| ordinal.parse().ok())
                .map(Self::Gpu)
                .ok_or("expected auto, cpu, gpu, or gpu:N with N from 0"),
        }
    }
}
