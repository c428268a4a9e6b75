//! `imagekit filter`.

mod sizes;

use std::path::PathBuf;

use crate::filter::{Filter, Filterer, Kind, Neighbourhood, Options};
use anyhow::anyhow;
use imagekit_core::executor::memory_limit;

use self::sizes::Sizes;
use super::Outcome;
use crate::command::console;
use crate::command::device::Device;
use crate::command::files::{self, InputArgs, OutputArgs};
use crate::command::guard::{self, Guard};

#[derive(clap::Subcommand)]
pub enum Args {
    /// The least value around each voxel
    #[command(alias = "minimum")]
    Min(StatisticArgs),
    /// The greatest value around each voxel
    #[command(alias = "maximum")]
    Max(StatisticArgs),
    /// The mean around each voxel
    Mean(StatisticArgs),
    /// The median around each voxel
    Median(StatisticArgs),
    /// The sample variance around each voxel, as float32
    Variance(StatisticArgs),
    /// A Gaussian blur
    Gaussian(GaussianArgs),
}

#[derive(clap::Args)]
pub struct StatisticArgs {
    /// How far the neighbourhood reaches, up to 32 voxels. One number sets all axes, and 0 leaves one out
    #[arg(long, value_name = "X[,Y,Z]", allow_hyphen_values = true)]
    radius: Sizes,

    /// Take the box of the radii, in place of ImageJ's ellipsoid
    #[arg(long = "box")]
    is_box: bool,

    #[command(flatten)]
    common: CommonArgs,
}

#[derive(clap::Args)]
pub struct GaussianArgs {
    /// The standard deviation, up to 64 voxels. One number sets all axes, and 0 leaves one out
    #[arg(long, value_name = "X[,Y,Z]", allow_hyphen_values = true)]
    sigma: Sizes,

    #[command(flatten)]
    common: CommonArgs,
}

#[derive(clap::Args)]
struct CommonArgs {
    /// A TIFF, LSM, CZI, ND2, LIF, DeltaVision, MRC, PNG or JPEG file, an OME-Zarr, a folder of numbered planes, a pattern such as "z{z}_{ch}_*.tif", or a table of files
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// NAME.tif for ImageJ TIFF, NAME.ome.tif for OME-TIFF, NAME.ome.zarr, or NAME.png
    #[arg(value_name = "OUT")]
    output: PathBuf,

    /// The unit of the radius or sigma; µm are turned into voxels by the file's calibration
    #[arg(long, value_enum, default_value_t = Unit::Voxel)]
    unit: Unit,

    #[command(flatten)]
    reading: InputArgs,

    #[command(flatten)]
    writing: OutputArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Unit {
    #[value(aliases = ["voxels", "pixel", "pixels", "px"])]
    Voxel,
    #[value(aliases = ["µm", "μm", "micron", "microns", "micrometre", "micrometres", "micrometer", "micrometers"])]
    Um,
}

impl Args {
    fn parts(&self) -> (Filter, Sizes, &CommonArgs) {
        let (kind, StatisticArgs { radius, is_box, common }) = match self {
            Self::Min(args) => (Kind::Minimum, args),
            Self::Max(args) => (Kind::Maximum, args),
            Self::Mean(args) => (Kind::Mean, args),
            Self::Median(args) => (Kind::Median, args),
            Self::Variance(args) => (Kind::Variance, args),
            Self::Gaussian(args) => return (Filter::gaussian(args.sigma.values), args.sigma, &args.common),
        };
        let neighbourhood = if *is_box { Neighbourhood::Box } else { Neighbourhood::Ellipsoid };
        (Filter::new(kind, radius.values).neighbourhood(neighbourhood), *radius, common)
    }
}

pub fn run(args: &Args, device: Device) -> anyhow::Result<Outcome> {
    let (filter, asked, args) = args.parts();
    // Only a size in µm needs the file before the engine starts.
    let opened = (args.unit == Unit::Um).then(|| args.reading.open(&args.input)).transpose()?;
    let filter = opened.as_ref().map_or(Ok(filter), |image| sizes::in_voxels(filter, image))?;
    sizes::check_limit(filter)?;
    let (engine, (image, mut writer)) = device.start_without_fft_during(
        || {
            let image = opened.map_or_else(|| args.reading.open(&args.input), Ok)?;
            Guard::default().rewrites(&image, Some(&args.output)).check()?;
            let writer = args.writing.create(&args.output, &filter.output_metadata(&image)?)?;
            guard::warn_if_inside(&args.output, &args.input);
            sizes::warn_of_idle_axes(asked, filter, &image);
            sizes::warn_of_assumed_depth(filter, &image);
            Ok((image, writer))
        },
        |(image, _)| crate::Workload::filtering(image, filter),
    )?;
    if engine.for_filtering(image.sample_type()).context() != engine.context() {
        console::note(format_args!("{} is filtered on the CPU", image.sample_type()));
    }
    let mut filterer = Filterer::new(&engine, filter, Options::new())?;

    let (bar, progress) = console::fraction_bar("filtering");
    filterer.apply_to_file(&image, &mut writer, progress).map_err(naming_the_option)?;
    bar.set_message("saving");
    files::finish(writer, image)?;
    Ok(Outcome::Done)
}

/// Puts a lack of memory in the command's terms. The least that would do goes unsaid, since it is far too slow.
fn naming_the_option(error: crate::Error) -> anyhow::Error {
    let crate::Error::MemoryLimit { workable, limit, .. } = error else { return error.into() };
    let workable = workable.div_ceil(1 << 20);
    if memory_limit() == Some(limit) {
        anyhow!(
            "--memory-limit is too low for this filter and image; give --memory-limit {workable}M or more"
        )
    } else {
        anyhow!(
            "only {} KiB of memory are allowed or free, and this filter works well with --memory-limit {workable}M; stop \
             other programs on the GPU, use --device cpu, or take a smaller filter",
            limit >> 10
        )
    }
}
