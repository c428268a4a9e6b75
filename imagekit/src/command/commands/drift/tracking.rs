//! Measuring a movie's drift, and telling what is doubtful about it.

use std::path::{Path, PathBuf};

use crate::drift::{self, Against, Drift, Frame, Model, Options, Tracker};
use crate::io::ImageFile;
use crate::register::{Doubt, Method, Status};
use crate::{Engine, Source};
use anyhow::{bail, ensure};

use super::Args;
use crate::command::matching::read_mask;
use crate::command::usage::WrongUsage;
use crate::command::values::one_of;
use crate::command::{console, wording};

/// A warning names this many runs of frames at most.
const MOST_NAMED: usize = 20;
/// A line offset of this many pixels shows as jagged edges, and is worth a warning. Heuristic.
const VISIBLE_OFFSET: f64 = 0.25;

const REFERENCES: [(&str, Against); 3] =
    [("mean", Against::Mean), ("first", Against::First), ("previous", Against::Previous)];

#[derive(clap::Args)]
pub struct TrackingArgs {
    /// How frames may move. `rigid` adds a turn to each shift, and `piecewise` a smooth field, for tissue that deforms
    #[arg(long, default_value = "translation", value_parser = one_of([
        ("translation", Model::Translation), ("rigid", Model::Rigid), ("piecewise", Model::Piecewise),
    ]))]
    model: Model,

    /// The distance between the knots of piecewise fields, which bounds how fine they are [default: from 32 down to 8, as the movie needs]
    #[arg(long, value_name = "PX", value_parser = spacing)]
    spacing: Option<f64>,

    /// What each frame is registered against. `mean` copes with few photons and long drift
    #[arg(long, default_value = "mean", value_parser = one_of(REFERENCES))]
    against: Against,

    /// Register against this image of the frames' size, and count shifts from it. The words of --against mean the same here
    #[arg(long, value_name = "IMAGE", conflicts_with = "against")]
    reference: Option<PathBuf>,

    /// Undo the offset of odd rows that scanning in both directions leaves: `auto` measures it, or give how far right they lie
    #[arg(long, value_name = "auto|PX", value_parser = line_offset, allow_negative_numbers = true)]
    line_offset: Option<LineOffset>,
}

#[derive(Clone, Copy)]
enum LineOffset {
    Measured,
    Given(f64),
}

fn line_offset(text: &str) -> Result<LineOffset, &'static str> {
    match text.trim().parse() {
        Ok(pixels) if f64::is_finite(pixels) => Ok(LineOffset::Given(pixels)),
        _ if text.trim().eq_ignore_ascii_case("auto") => Ok(LineOffset::Measured),
        _ => Err("expected auto, or a number of pixels"),
    }
}

fn spacing(text: &str) -> Result<f64, &'static str> {
    text.trim().parse().ok().filter(|&pixels: &f64| pixels >= 16.0).ok_or("expected a number of 16 or more")
}

impl TrackingArgs {
    fn named_reference(&self) -> Option<Against> {
        REFERENCES
            .iter()
            .find(|(name, _)| self.reference.as_ref().is_some_and(|path| path.as_os_str() == *name))
            .map(|named| named.1)
    }

    fn against(&self) -> Against {
        self.named_reference().unwrap_or(self.against)
    }

    /// The file of the reference, if one is given.
    pub fn reference(&self) -> Option<&Path> {
        self.reference.as_deref().filter(|_| self.named_reference().is_none())
    }

    pub fn check(&self) -> anyhow::Result<()> {
        if self.spacing.is_some() && self.model != Model::Piecewise {
            bail!(WrongUsage("--spacing is that of a field; give --model piecewise too".into()));
        }
        Ok(())
    }
}

/// Those that need no file.
pub fn options(Args { matching, tracking, .. }: &Args) -> Options {
    let options = Options::new().model(tracking.model).against(tracking.against());
    let options =
        options.method(matching.method).precision(matching.precision).max_shift(matching.max_shift());
    tracking.spacing.into_iter().fold(options, Options::spacing)
}

pub fn track(args: &Args, engine: &Engine, movie: &dyn Source) -> anyhow::Result<Drift> {
    let (Args { matching, tracking, .. }, shape) = (args, movie.shape());
    let about = |error| wording::about(args.stack.display(), error);
    let size = [shape.x, shape.y, if shape.t == 1 { 1 } else { shape.z }];
    let mask = matching.mask.as_deref().map(|path| read_mask(path, [size.into()])).transpose()?;
    let reference = tracking.reference().map(|path| open_reference(path, size)).transpose()?;
    let options = mask.into_iter().fold(options(args), Options::mask);
    let mut tracker =
        Tracker::new(engine, options.line_offset(offset_to_correct(args, movie).map_err(about)?))?;
    let progress = console::fraction_bar("tracking").1;
    let drift = match &reference {
        Some(reference) => tracker.track_file_against(reference, movie, args.channel, progress),
        None => tracker.track_file(movie, args.channel, progress),
    };
    let drift = drift.map_err(about)?;
    warn_of_marked(args, shape.c, &drift);
    let lacks_z = |frame: &&Frame| frame.status() == Status::Ok && frame.standard_error().z.is_infinite();
    let without_z = drift.frames().iter().filter(lacks_z).count();
    if without_z > 0 {
        console::warn(format_args!(
            "{}: {without_z} frames are too shallow or too even to fix z, so `ok` vouches for their x and y alone",
            args.stack.display()
        ));
    }
    Ok(drift)
}

fn open_reference(path: &Path, [width, height, depth]: [usize; 3]) -> anyhow::Result<ImageFile> {
    let reference = ImageFile::open(path)?;
    console::warn_all(Some(path), reference.warnings());
    let shape = reference.shape();
    ensure!(
        (shape.t, shape.size()) == (1, [width, height, depth]),
        "{}: it is {shape}, but a reference is one frame of z={depth} y={height} x={width}",
        path.display()
    );
    Ok(reference)
}

/// An offset that is not given is measured, and told of.
fn offset_to_correct(args: &Args, movie: &dyn Source) -> crate::Result<f64> {
    let (name, asked) = (args.stack.display(), args.tracking.line_offset);
    if let Some(LineOffset::Given(pixels)) = asked {
        return Ok(pixels);
    }
    match (asked, drift::line_offset(movie, args.channel)?) {
        (Some(_), Some(pixels)) => {
            console::note(format_args!("{name}: the line offset is {pixels:.2} px"));
            return Ok(pixels);
        }
        (Some(_), None) => console::warn(format_args!(
            "{name}: its odd and even rows do not match, so no line offset is corrected; give it in pixels"
        )),
        (None, Some(pixels)) if pixels.abs() >= VISIBLE_OFFSET => console::warn(format_args!(
            "{name}: its odd rows are offset by {pixels:.2} px, as by scanning in both directions; --line-offset auto corrects that"
        )),
        (None, _) => (),
    }
    Ok(0.0)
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
    } else if frames.iter().any(|frame| matches!(frame.doubt(), Some(Doubt::Turned(_)))) {
        "corners are left pixels off; --model rigid follows frames that turn, and --model piecewise those that deform"
    } else if frames.iter().any(|frame| frame.doubt() == Some(Doubt::Deformed)) {
        "parts of the frames are left pixels off; --model piecewise follows frames that deform"
    } else if frames.iter().any(|frame| frame.doubt() == Some(Doubt::Partial)) {
        "some frames match only in part: they may tear or change; --mask leaves out what changes"
    } else if !most(|frame| frame.status() != Status::Ok) {
        return;
    } else if args.tracking.reference().is_none() && args.tracking.against() != Against::Mean {
        "--against mean copes with noisier frames and longer drift"
    } else if args.tracking.reference().is_some() {
        "the reference may show another place, or be too noisy"
    } else if args.matching.method != Method::Robust {
        "--method robust copes with noisier frames"
    } else if channels > 1 {
        "the leading channel may be too noisy; choose another with --channel"
    } else {
        "the frames may be too noisy or unrelated; if they deform, try --model piecewise; if they are channels or slices, say so with --axes"
    };
    console::warn(format_args!("{}: {tip}", args.stack.display()));
}
