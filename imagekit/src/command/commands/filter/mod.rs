//! `imagekit filter`.

mod sizes;
mod step;

use std::path::PathBuf;

use crate::filter::{Chain, Filterer, Neighbourhood, Options};
use anyhow::anyhow;
use imagekit_core::executor::memory_limit;

use self::step::{Named, Step};
use super::Outcome;
use crate::command::console;
use crate::command::device::Device;
use crate::command::files::{self, InputArgs, OutputArgs};
use crate::command::guard::{self, Guard};

pub type Args = Named<CommonArgs>;

#[derive(clap::Args)]
pub struct CommonArgs {
    /// A TIFF, LSM, CZI, ND2, LIF, DeltaVision, MRC, PNG or JPEG file, an OME-Zarr, a folder of numbered planes, a pattern such as "z{z}_{ch}_*.tif", or a table of files
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// NAME.tif for ImageJ TIFF, NAME.ome.tif for OME-TIFF, NAME.ome.zarr, or NAME.png
    #[arg(value_name = "OUT")]
    output: PathBuf,

    /// Filter the result again, in the same pass, as in --then "median --radius 1". It may be given several times
    #[arg(long, value_name = "FILTER")]
    then: Vec<Step>,

    /// The unit of every radius and sigma; µm are turned into voxels by the file's calibration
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

pub fn run(args: &Args, device: Device) -> anyhow::Result<Outcome> {
    let (first, args) = args.parts();
    let mut steps = Vec::from_iter([first].into_iter().chain(args.then.iter().copied()));
    // The file is needed before the engine starts only for a size in µm, or for one that has another limit in a plane.
    let is_planar = |step: &Step| match step.filter.check() {
        Err(crate::Error::FilterSize { in_plane: Some(_), .. }) => true,
        outcome => outcome.is_err() && step.filter.in_planes().check().is_ok(),
    };
    let needs_file = args.unit == Unit::Um || steps.iter().any(is_planar);
    let opened = needs_file.then(|| args.reading.open(&args.input)).transpose()?;
    let places = sizes::places(&steps);
    for (step, place) in steps.iter_mut().zip(&places) {
        match &opened {
            Some(image) if args.unit == Unit::Um => {
                step.filter = sizes::in_voxels(step.filter, place, image)?
            }
            Some(image) if image.shape().z == 1 => step.filter = step.filter.in_planes(),
            _ => {}
        }
        sizes::check_limit(step, place, args.unit)?;
    }
    let is_box = |step: &Step| step.filter.footprint() == Neighbourhood::Box;
    if is_box(&first) && args.then.iter().any(|step| !step.filter.kind().has_sigmas() && !is_box(step)) {
        console::note("--box is the first filter's alone; a later one takes its own, within its quotes");
    }
    let filter = Chain::of(steps.iter().map(|step| step.filter)).expect("there is a first step");
    let (engine, (image, mut writer)) = device.start_without_fft_during(
        || {
            let image = opened.map_or_else(|| args.reading.open(&args.input), Ok)?;
            Guard::default().rewrites(&image, Some(&args.output)).check()?;
            let writer = args.writing.create(&args.output, &filter.output_metadata(&image)?)?;
            guard::warn_if_inside(&args.output, &args.input);
            steps.iter().zip(&places).for_each(|(step, place)| sizes::warn_of_idle_axes(step, place, &image));
            sizes::warn_of_assumed_depth(&filter, &image);
            Ok((image, writer))
        },
        |(image, _)| crate::Workload::filtering(image, filter.clone()),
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
