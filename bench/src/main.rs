//! Times this workspace and its peers on one GPU, in one run, and prints Markdown tables.

mod allocations;
mod filters;
mod imagej;
mod launch;
mod medians;
mod pairs;
mod peers;
mod registration;
mod table;
mod timing;
mod transfers;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use imagekit::cuda_driver::{Context, driver_version};

#[derive(Parser)]
#[command(about = "Times this workspace and its peers on GPU 0")]
struct Cli {
    /// What to time; everything if none is named
    suites: Vec<Suite>,

    /// The Python that has PyTorch, CuPy, cuCIM, pyclesperanto, OpenCV and scikit-image
    #[arg(long, default_value = "python3")]
    python: String,

    /// Leave out the peers that run in Python
    #[arg(long)]
    no_peers: bool,

    /// Instead, time the CPU engine's filters against this ImageJ. It needs a JDK, and no GPU
    #[arg(long, value_name = "JAR", num_args = 0..=1, default_missing_value = "/usr/share/java/ij.jar")]
    #[arg(conflicts_with_all = ["suites", "no_peers"])]
    imagej: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    Filters,
    Launch,
    Medians,
    Registration,
    Transfers,
}

fn main() -> anyhow::Result<()> {
    let cli = Cli::parse();
    if let Some(jar) = &cli.imagej {
        return imagej::run(jar);
    }
    let gpu = Context::new(0)?;
    let (major, minor) = driver_version()?;
    println!("{}, CUDA {major}.{minor}, cuFFT {}", gpu.device().name()?, imagekit::cufft::version()?);
    let python = (!cli.no_peers).then_some(&*cli.python);
    for suite in if cli.suites.is_empty() { Suite::value_variants() } else { &cli.suites } {
        match suite {
            Suite::Filters => filters::run(&gpu, python)?,
            Suite::Launch => launch::run(&gpu)?,
            Suite::Medians => medians::run(&gpu)?,
            Suite::Registration => registration::run(&gpu, python)?,
            Suite::Transfers => transfers::run(&gpu)?,
        }
    }
    Ok(())
}
