//! Times this workspace and its peers on one GPU, in one run, and prints Markdown tables.

mod accuracy;
mod allocations;
mod drift;
mod files;
mod filter_files;
mod filters;
mod imagej;
mod instrument_files;
mod launch;
mod medians;
mod models;
mod motion;
mod pairs;
mod peers;
mod process;
mod processes;
mod python;
mod reading;
mod registration;
mod replay;
mod resampling;
mod stacks;
mod stitch;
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

    /// The Python that has PyTorch, CuPy, cuCIM, pyclesperanto, OpenCV and scikit-image; for `files`, ome-zarr, tifffile and imagecodecs
    #[arg(long, default_value = "python3")]
    python: String,

    /// Leave out the peers that run in Python
    #[arg(long)]
    no_peers: bool,

    /// Instead, time the CPU engine's filters against this ImageJ. It needs a JDK, and no GPU
    #[arg(long, value_name = "JAR", num_args = 0..=1, default_missing_value = "/usr/share/java/ij.jar")]
    #[arg(conflicts_with_all = ["suites", "no_peers"])]
    imagej: Option<PathBuf>,

    /// Instead, time the CPU engine's stitching against ASHLAR and multiview-stitcher, which --python must have.
    /// It needs Java, and no GPU
    #[arg(long, conflicts_with_all = ["suites", "imagej"])]
    stitchers: bool,

    /// Instead, only write the scan that is stitched, with its true positions, into this folder
    #[arg(long, value_name = "DIR", conflicts_with_all = ["suites", "imagej", "stitchers"])]
    write_scan: Option<PathBuf>,

    /// Instead, run the accuracy suite, or one half of it, on the GPU if there is one. Its peers are scikit-image and OpenCV
    #[arg(long, value_name = "HALF", num_args = 0..=1, default_missing_value = "both")]
    #[arg(conflicts_with_all = ["suites", "imagej", "stitchers", "write_scan"])]
    accuracy: Option<accuracy::Half>,

    /// Instead, time the reading of CZI and ND2 files against czifile and nd2, which --python must have. It needs no GPU
    #[arg(long, conflicts_with_all = ["suites", "imagej", "stitchers", "write_scan", "accuracy"])]
    reading: bool,

    /// Instead, time the CPU engine on three rounds of imaging against ASHLAR, which --python must have. It needs Java, and no GPU
    #[arg(long, conflicts_with_all = ["suites", "imagej", "stitchers", "write_scan", "accuracy", "reading"])]
    rounds: bool,

    /// Instead, time the same calls from Rust and from the Python package, which --python must have, on the GPU if there is one
    #[arg(long, conflicts_with_all = ["suites", "no_peers", "imagej", "stitchers", "write_scan", "accuracy", "reading", "rounds"])]
    package: bool,

    /// Run only these of the accuracy suite's jobs
    #[arg(long, requires = "accuracy", value_delimiter = ',')]
    only: Vec<accuracy::Job>,

    /// Time only the rows of `filters` and `filter-files` whose names have these words, such as "host", "top-hat, u16, 5" or "large radii"
    #[arg(long, value_name = "WORDS")]
    rows: Vec<String>,

    /// Name the accuracy suite's trials that are wrong but ok, or right but doubted
    #[arg(long, requires = "accuracy")]
    list: bool,

    /// The length of the movies of `drift` and `motion`, whose frames take 0.5 MB each. The peer of `motion` is suite2p
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u16).range(2..))]
    frames: u16,

    /// The size of the scan, whose tiles take 2.9 MB each [default: 42x59; 10x10 with --stitchers or --rounds, and 8x11 for `files`]
    #[arg(long, value_name = "COLSxROWS")]
    grid: Option<stitch::Grid>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    Drift,
    Files,
    FilterFiles,
    Filters,
    Launch,
    Medians,
    Models,
    Motion,
    Processes,
    Registration,
    Resampling,
    Stacks,
    Stitch,
    Transfers,
}

fn main() -> anyhow::Result<()> {
    let cli = Cli::parse();
    if let Some(jar) = &cli.imagej {
        return imagej::run(jar);
    }
    let python = (!cli.no_peers).then_some(&*cli.python);
    if cli.reading {
        return reading::run(python);
    }
    if let Some(half) = cli.accuracy {
        return accuracy::run(&imagekit::Engine::auto(), half, &cli.only, python, cli.list);
    }
    if cli.package {
        return python::run(&imagekit::Engine::auto(), &cli.python);
    }
    if cli.rounds {
        return stitch::rounds::run(python, cli.grid.unwrap_or(stitch::SMALL));
    }
    let grid = cli.grid.unwrap_or(if cli.stitchers { stitch::SMALL } else { stitch::LARGE });
    if cli.stitchers {
        return stitch::against_peers(python, grid);
    }
    if let Some(folder) = &cli.write_scan {
        return stitch::write_scan(folder, grid).map(drop);
    }
    let files = || files::run(python, cli.grid.unwrap_or(files::SIZE_IN_VIEWS));
    if let [Suite::Processes] = cli.suites[..] {
        // A context of ours would keep the card awake for the commands.
        return processes::run();
    }
    let gpu = match (&cli.suites[..], Context::new(0)) {
        ([Suite::Files], _) => return files(),
        ([Suite::Models], Err(_)) => return models::run(None, python),
        (_, gpu) => gpu?,
    };
    let version = driver_version()?;
    println!("{}, CUDA {version}, cuFFT {}", gpu.device().name()?, imagekit::cufft::version()?);
    for suite in if cli.suites.is_empty() { Suite::value_variants() } else { &cli.suites } {
        match suite {
            Suite::Drift => drift::run(&gpu, cli.frames.into())?,
            Suite::Files => files()?,
            Suite::FilterFiles => filter_files::run(&cli.rows)?,
            Suite::Filters => filters::run(&gpu, python, &cli.rows)?,
            Suite::Launch => launch::run(&gpu).and_then(|()| replay::run(&gpu))?,
            Suite::Medians => medians::run(&gpu)?,
            Suite::Models => models::run(Some(&gpu), python)?,
            Suite::Motion => motion::run(&imagekit::Engine::in_context(&gpu)?, python, cli.frames.into())?,
            Suite::Processes => processes::run()?,
            Suite::Registration => registration::run(&gpu, python)?,
            Suite::Resampling => resampling::run(&gpu, python)?,
            Suite::Stacks => stacks::run(&gpu, python)?,
            Suite::Stitch => stitch::run(&gpu, grid)?,
            Suite::Transfers => transfers::run(&gpu)?,
        }
    }
    Ok(())
}
