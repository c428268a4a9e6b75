//! `imagekit devices`.

use std::fmt::Display;

use crate::cuda_driver::{self, Device, sys};
use crate::{Engine, cufft};
use indicatif::HumanBytes;

use super::Outcome;
use crate::command::console;

pub fn run() -> anyhow::Result<Outcome> {
    match driver() {
        Err(error) => row("driver", error)?,
        Ok((driver, devices)) => {
            row("driver", driver)?;
            for device in devices {
                row(&format!("gpu:{}", device.ordinal()), or_why_not(describe(device)))?;
            }
        }
    }
    row("cuFFT", or_why_not(fft_library()))?;
    row("cpu", format_args!("{} threads", rayon::current_num_threads()))?;
    let engine = Engine::auto();
    let small = if engine.context().is_some() { " for large jobs, and the CPU for small ones" } else { "" };
    match engine.with_fft()? {
        other if other.context() == engine.context() => row("auto", format_args!("takes {engine}{small}")),
        other => row("auto", format_args!("takes {engine} to filter large images, and {other} for the rest")),
    }?;
    Ok(Outcome::Done)
}

fn row(name: &str, text: impl Display) -> anyhow::Result<()> {
    console::print(format_args!("{name:<8}{text}"))
}

fn or_why_not(outcome: anyhow::Result<String>) -> String {
    outcome.unwrap_or_else(|error| error.to_string())
}

fn driver() -> anyhow::Result<(String, Vec<Device>)> {
    let (version, location) = (cuda_driver::driver_version()?, sys::driver::api()?.location());
    let found = format!("CUDA {version}, from {location}");
    Ok(match Device::all() {
        Ok(devices) if devices.is_empty() => (format!("{found}; it sees no GPU"), devices),
        Ok(devices) => (found, devices),
        Err(error) => (format!("{found}; {error}"), Vec::new()),
    })
}

fn describe(device: Device) -> anyhow::Result<String> {
    let ((major, minor), memory) = (device.compute_capability()?, HumanBytes(device.total_memory()? as u64));
    Ok(format!("{}, {memory}, compute capability {major}.{minor}", device.name()?))
}

fn fft_library() -> anyhow::Result<String> {
    Ok(format!("{}, from {}", cufft::version()?, sys::cufft::api()?.location()))
}
