//! `imagekit drift`.

mod tracking;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use crate::drift::{Correction, Drift, Edges, Frame, Model, report};
use crate::io::{ColorModel, ImageFile, ImageWriter, OutputFile};
use crate::register::{Doubt, Status};
use crate::{Resident, Shift, Source, Workload};
use anyhow::{Context, ensure};

use self::tracking::TrackingArgs;
use super::Outcome;
use crate::command::device::Device;
use crate::command::files::{self, InputArgs, OutputArgs};
use crate::command::guard::{self, Guard};
use crate::command::matching::MatchingArgs;
use crate::command::values::{check_fill, one_of};
use crate::command::{console, wording};

#[derive(clap::Args)]
#[command(
    after_help = "A shift is how far the content has moved since the first frame, with x to the right and y down. \
    Frames without a trustworthy shift are marked, and take one from their neighbours. The exit status is 3 if no two frames match."
)]
pub struct Args {
    /// An image file, a folder of numbered images, a pattern such as "t{t}_{ch}.tif", or a table of files. If it has no time axis, its slices are taken as time
    stack: PathBuf,

    /// Write every channel with the drift undone: NAME.tif for ImageJ TIFF, NAME.ome.tif or NAME.ome.zarr
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// Write the table of shifts, with any turns and fields, here and not to standard output
    #[arg(long, value_name = "FILE.csv")]
    shifts: Option<PathBuf>,

    /// Write a page that shows the track, the correlation, the marked frames, and the mean image before and after
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,

    /// Measure nothing, and correct the movie by a table that --shifts wrote for one with the same frames
    #[arg(long, value_name = "FILE.csv", requires = "output")]
    #[arg(conflicts_with_all = ["TrackingArgs", "channel", "method", "max_shift", "mask", "precision"])]
    apply: Option<PathBuf>,

    #[command(flatten)]
    tracking: TrackingArgs,

    /// The channel that leads, from 0 [default: the first that has content, or the mean of red, green and blue]
    #[arg(long, value_name = "N")]
    channel: Option<usize>,

    /// Keep the size, crop to what every frame shows, or pad to what any shows
    #[arg(long, default_value = "keep", requires = "output", value_parser = one_of([
        ("keep", Edges::Keep), ("crop", Edges::Crop), ("pad", Edges::Pad),
    ]))]
    edges: Edges,

    /// The value of pixels that a frame does not show, in ImageJ's calibration of values if the movie has one
    /// [default: 0]
    #[arg(long, value_name = "VALUE", requires = "output", allow_negative_numbers = true)]
    fill: Option<f64>,

    #[command(flatten)]
    matching: MatchingArgs,

    #[command(flatten)]
    reading: InputArgs,

    #[command(flatten)]
    writing: OutputArgs,
}

pub fn run(args: &Args, device: Device) -> anyhow::Result<Outcome> {
    let (engine, (movie, table)) = device.start_during(|| prepare(args), |(movie, _)| work(args, movie))?;
    let (matching, name) = (&args.matching, || args.stack.display().to_string());
    // Frames that are both tracked and corrected go to a GPU once, if they fit.
    let resident = (args.output.is_some() && args.apply.is_none())
        .then(|| Resident::new(&engine, &movie, console::fraction_bar("loading").1))
        .transpose()?;
    let frames: &dyn Source = resident.as_ref().map_or(&movie, |resident| resident);
    let drift = match &args.apply {
        Some(path) => read_table(path, &movie)?,
        None => tracking::track(args, &engine, frames)?,
    };

    // The shifts come first, so that they are not lost if the movie cannot be written.
    match table {
        None if args.apply.is_some() => console::print(summary(&drift))?,
        None => print_table(&drift)?,
        Some(mut table) => {
            table.append(drift.to_csv().as_bytes())?;
            table.finish()?;
            console::print(summary(&drift))?;
        }
    }
    // The output may take the movie's place.
    if let Some(path) = &args.report {
        let _spinner = console::progress("drawing the report", 1);
        let correction = Correction::new(&drift).interpolation(matching.interpolation);
        let mut page = OutputFile::create(path, args.writing.options())?;
        page.append(report(&engine, correction, &movie, args.channel, &name())?.as_bytes())?;
        page.finish()?;
    }
    if let Some(path) = &args.output {
        let correction = Correction::new(&drift)
            .edges(args.edges)
            .interpolation(matching.interpolation)
            .fill(args.fill.unwrap_or(0.0));
        let mut writer =
            args.writing.create(path, &correction.output_metadata(&movie).with_context(name)?)?;
        correction.apply_to_file(&engine, frames, &mut writer, console::fraction_bar("correcting").1)?;
        drop(resident);
        files::finish(writer, movie)?;
    }
    // The frame that others are measured from is trusted whatever they show.
    let matches = |frame: &&Frame| {
        frame.status() == Status::Ok || matches!(frame.doubt(), Some(Doubt::Turned(_) | Doubt::Deformed))
    };
    let trusted = drift.frames().iter().filter(matches).count();
    let holds = args.apply.is_some() || trusted > usize::from(args.tracking.reference().is_none());
    Ok(if holds { Outcome::Done } else { Outcome::Untrustworthy })
}

fn work(args: &Args, movie: &ImageFile) -> Workload {
    let tracking = args.apply.is_none().then(|| Workload::tracking(movie, &tracking::options(args)));
    let correcting = args.output.as_ref().map(|_| Workload::resampling(movie.shape(), movie.sample_type()));
    tracking.into_iter().chain(correcting).sum()
}

fn read_table(path: &Path, movie: &ImageFile) -> anyhow::Result<Drift> {
    let table = std::fs::read(path).with_context(|| format!("{}: cannot read it", path.display()))?;
    Drift::from_csv(&table, movie).map_err(|error| wording::about(path.display(), error))
}

/// A terminal is spared the fields, which are thousands of numbers in each row.
fn print_table(drift: &Drift) -> anyhow::Result<()> {
    let table = drift.to_csv();
    if drift.model() != Model::Piecewise || !std::io::stdout().is_terminal() {
        return console::print(table.trim_end());
    }
    console::print(
        Vec::from_iter(table.lines().map(|row| Vec::from_iter(row.split(',').take(6)).join(","))).join("\n"),
    )?;
    console::note("the fields are not shown; --shifts saves them");
    Ok(())
}

fn summary(drift: &Drift) -> String {
    let (count, marked) = (drift.frames().len(), drift.marked().count());
    let furthest = drift.frames().iter().map(Frame::shift).map(Shift::length).fold(0.0, f64::max);
    let origin = if drift.frames()[0].shift() == Shift::ZERO { "first" } else { "reference" };
    let deformed = match drift.model() {
        Model::Piecewise => format!("; {} deformed", (0..count).filter_map(|t| drift.field(t)).count()),
        _ => String::new(),
    };
    format!("{count} frames, {marked} marked; up to {furthest:.2} px from the {origin}{deformed}")
}

/// Opens the movie and the table, and finds what would fail after the long work.
fn prepare(args: &Args) -> anyhow::Result<(ImageFile, Option<OutputFile>)> {
    args.tracking.check()?;
    let movie = args.reading.open(&args.stack)?;
    let guard = Guard::default().reads(&args.matching.mask).writes(&args.shifts).writes(&args.report);
    let guard = guard.reads(&args.apply).reads(args.tracking.reference());
    // A table that names a set of files opens as one of them.
    let guard = guard.reads((args.stack.is_file() && args.stack != movie.path()).then_some(&args.stack));
    match args.edges {
        Edges::Crop => guard.reads([&args.stack]).writes(&args.output),
        _ => guard.rewrites(&movie, args.output.as_ref()),
    }
    .check()?;
    let (name, shape) = (args.stack.display(), movie.shape());
    ensure!(
        shape.t * shape.z > 1,
        "{name}: it has only one frame ({shape}); {}",
        if shape.c > 1 && movie.metadata().color == ColorModel::Channels {
            "if its channels are frames, say so with --axes t"
        } else {
            "drift needs a stack, or a folder of frames"
        }
    );
    if shape.t == 1 && movie.has_axes() {
        console::note(format_args!("{name} has one time point, so its {} slices are taken as time", shape.z));
    }
    if let Some(path) = &args.output {
        // The size is not known yet, so this writer only tries the name and the format.
        drop(ImageWriter::create(path, movie.metadata(), args.writing.options())?);
        guard::warn_if_inside(path, &args.stack);
        args.fill.map_or(Ok(()), |fill| check_fill(fill, movie.metadata()))?;
    }
    args.report.as_ref().map(|path| OutputFile::create(path, args.writing.options())).transpose()?;
    let table =
        args.shifts.as_ref().map(|path| OutputFile::create(path, args.writing.options())).transpose()?;
    Ok((movie, table))
}
