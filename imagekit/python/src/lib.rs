//! The native half of the Python package. Every image has the axes t, z, c, y and x here; the Python half maps users' arrays to those.
#![allow(missing_debug_implementations, reason = "only Python sees its types")]

mod choices;
mod cluster;
mod device;
mod drift;
mod error;
mod files;
mod filter;
mod host;
mod image;
mod image4d;
mod job;
mod process;
mod register;
mod resample;
mod stitch;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;

/// Runs the `imagekit` command on `sys.argv`, and returns its exit status.
#[pyfunction]
fn main(py: Python<'_>) -> PyResult<u8> {
    let words: Vec<OsString> = py.import("sys")?.getattr("argv")?.extract()?;
    Ok(py.detach(|| imagekit::command::run(&words)))
}

/// Panics on a job's thread.
#[cfg(feature = "testing")]
#[pyfunction]
fn _panic(py: Python<'_>, job: job::Job) -> PyResult<()> {
    job.run(py, |_| panic!("on purpose"))
}

#[pymodule(gil_used = true)]
mod native {
    use super::*;
    #[pymodule_export]
    use super::{
        cluster::run_task,
        device::{DeviceArray, stream},
        drift::{drift_bounds, drift_from_csv, drift_to_csv, line_offset, track},
        files::{open_file, write},
        filter::{apply_filter, filter_reach, filtered_type},
        image::Image,
        image4d::Image4d,
        job::check_device,
        main,
        process::{engine_name, gpu_count, release_memory},
        register::register_frames,
        resample::resample_frames,
        stitch::{Scan, estimate_flat, fuse, place, scenes},
    };

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        #[cfg(feature = "testing")]
        module.setattr("_panic", wrap_pyfunction!(_panic, module)?)?;
        #[cfg(feature = "testing")]
        if std::env::var_os("CUDA_TARGET").is_some_and(|target| target == "sim") {
            cuda_sim::select();
        }
        let sites = module.py().import("sys")?.getattr("path")?.try_iter()?;
        cuda_driver::sys::search_site_packages(sites.flatten().flat_map(|site| site.extract::<PathBuf>()));
        module.add("SOURCES", env!("IMAGEKIT_SOURCES"))?;
        module.add("VERSION", env!("CARGO_PKG_VERSION"))
    }
}
