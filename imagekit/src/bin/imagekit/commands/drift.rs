//! `imagekit drift`.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use imagekit::Shift;
use imagekit::drift::{Against, Correction, Drift, Edges, Frame, Options, Tracker, report};
use imagekit::io::{ColorModel, ImageFile, ImageWriter, OutputFile};
use imagekit::register::{Doubt, Method, Status};

use super::Outcome;
use crate::device::Device;
use crate::files::{self, InputArgs, OutputArgs};
use crate::guard::{self, Guard};
use crate::matching::{MatchingArgs, read_mask};
use crate::values::{check_fill, one_of};
use crate::{console, wording};

/// A warning names this many runs of frames at most.
const MOST_NAMED: usize = 20;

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

    /// Write the table of shifts here, and not to standard output
    #[arg(long, value_name = "FILE.csv")]
    shifts: Option<PathBuf>,

    /// Write a page that shows the track, the correlation, the marked frames, and the mean image before and after
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,

    /// What each frame is registered against. `mean` copes with few photons and long drift
    #[arg(long, alias = "reference", default_value = "mean", value_parser = one_of([
        ("mean", Against::Mean), ("first", Against::First), ("previous", Against::Previous),
    ]))]
    against: Against,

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
    let (engine, (movie, table)) = device.start_during(|| prepare(args))?;
    let (matching, name) = (&args.matching, || args.stack.display().to_string());
    let options = Options::new().against(args.against).method(matching.method).precision(matching.precision);
    let shape = movie.shape();
    let size = [shape.x, shape.y, if shape.t == 1 { 1 } else { shape.z }];
    let mask = matching.mask.as_deref().map(|path| read_mask(path, [size.into()])).transpose()?;
    let options = mask.into_iter().fold(options, Options::mask);
    let mut tracker = Tracker::new(&engine, options.max_shift(matching.max_shift()))?;
    let drift = tracker.track_file(&movie, args.channel, console::fraction_bar("tracking").1);
    let drift = drift.map_err(|error| wording::about(name(), error))?;
    warn_of_marked(args, shape.c, &drift);
    let without_z = drift
        .frames()
        .iter()
        .filter(|frame| frame.status() == Status::Ok && frame.standard_error().z.is_infinite())
        .count();
    if without_z > 0 {
        console::warn(format_args!(
            "{}: {without_z} frames are too shallow or too even to fix z, so `ok` vouches for their x and y alone",
            name()
        ));
    }

    // The shifts come first, so that they are not lost if the movie cannot be written.
    match table {
        None => console::print(drift.to_csv().trim_end())?,
        Some(mut table) => {
            table.append(drift.to_csv().as_bytes())?;
            table.finish()?;
            let (count, marked) = (drift.frames().len(), drift.marked().count());
            let furthest = drift.frames().iter().map(Frame::shift).map(Shift::length).fold(0.0, f64::max);
            console::print(format_args!(
                "{count} frames, {marked} marked; up to {furthest:.2} px from the first"
            ))?;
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
        correction.apply_to_file(&engine, &movie, &mut writer, console::fraction_bar("correcting").1)?;
        files::finish(writer, movie)?;
    }
    // The frame that others are measured from is trusted whatever they show.
    Ok(if drift.marked().count() + 1 < drift.frames().len() { Outcome::Done } else { Outcome::Untrustworthy })
}

/// Opens the movie and the table, and finds what would fail after the long work.
fn prepare(args: &Args) -> anyhow::Result<(ImageFile, Option<OutputFile>)> {
    let movie = args.reading.open(&args.stack)?;
    let guard = Guard::default().reads(&args.matching.mask).writes(&args.shifts).writes(&args.report);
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

fn warn_of_marked(args: &Args, channels: usize, drift: &Drift) {
    let (marked, frames): (Vec<_>, _) = (drift.marked().collect(), drift.frames());
    if marked.is_empty() {
        return;
    }
    let name_run = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let mut runs = marked.chunk_by(|before, &t| before + 1 == t).map(name_run);
    let named = runs.by_ref().take(MOST_NAMED).collect::<Vec<_>>().join(", ");
    console::warn(format_args!(
        "{}: no trustworthy shift for {} of {} frames, which are rough or follow their neighbours: {named}{} (counted from 0)",
        args.stack.display(),
        marked.len(),
        frames.len(),
        if runs.next().is_some() { " and more in the table" } else { "" },
    ));
    let most =
        |holds: fn(&Frame) -> bool| 2 * frames.iter().filter(|frame| holds(frame)).count() >= frames.len();
    let tip = if most(|frame| frame.status() == Status::NoSignal) {
        if channels > 1 {
            "the leading channel is blank; choose another with --channel"
        } else {
            "the movie is blank"
        }
    } else if frames.iter().any(|frame| frame.doubt() == Some(Doubt::TooFar)) {
        "the drift may be larger than --max-shift; raise it, or leave it out"
    } else if !most(|frame| frame.status() != Status::Ok) {
        return;
    } else if args.against != Against::Mean {
        "--against mean copes with noisier frames and longer drift"
    } else if args.matching.method != Method::Robust {
        "--method robust copes with noisier frames"
    } else if channels > 1 {
        "the leading channel may be too noisy; choose another with --channel"
    } else {
        "the frames may be too noisy or unrelated; if they are channels or slices, say so with --axes"
    };
    console::warn(format_args!("{}: {tip}", args.stack.display()));
}
