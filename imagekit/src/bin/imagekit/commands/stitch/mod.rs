//! `imagekit stitch`.

mod args;
mod fusion;
mod json;
mod outputs;

use std::collections::HashSet;

use imagekit::io::OutputFile;
use imagekit::stitch::{FuseOptions, Link, Mosaic, Placement, PositionsWriter, Scan, place, report};
use imagekit::{Engine, Warning};

pub use self::args::Args;
use self::outputs::Outputs;
use super::Outcome;
use crate::console;
use crate::device::Device;
use crate::guard::Guard;

/// A scan, or one of its scenes, and its outputs.
struct Job {
    scan: Scan<'static>,
    outputs: Outputs,
}

pub fn run(args: &Args, device: Device) -> anyhow::Result<Outcome> {
    let (engine, jobs) = if args.no_register {
        (None, Job::all(args)?)
    } else {
        device.start_during(|| Job::all(args)).map(|(engine, jobs)| (Some(engine), jobs))?
    };
    let (mut scenes, mut has_failed, mut has_matched) = (Vec::new(), false, false);
    for job in &jobs {
        let placement = job.run(args, engine.as_ref())?;
        has_failed |= placement.has_failed();
        has_matched |= placement.links().iter().any(Link::is_used);
        scenes.extend((args.json && jobs.len() > 1).then(|| json::of(&job.scan, &placement, &job.outputs)));
    }
    if !scenes.is_empty() {
        console::print(serde_json::Value::from(scenes))?;
    }
    Ok(if has_failed && !has_matched { Outcome::Untrustworthy } else { Outcome::Done })
}

impl Job {
    /// Opens every scene, and finds what would fail after the long work.
    fn all(args: &Args) -> anyhow::Result<Vec<Self>> {
        let layout = args.layout()?;
        let scans = Scan::open_scenes_with(&layout, args.reading.options())?;
        args.reading.warn_of_colours(&args.inputs[0], scans[0].metadata());
        let outputs = Outputs::of_each(args, scans.iter().map(Scan::scene));
        // Of a folder, only the tiles are the scan's: it may hold an earlier mosaic too.
        let named = args.inputs.iter().filter(|input| !input.is_dir() || imagekit::io::is_zarr(input));
        let guard = Guard::default().reads(named).reads(layout.files()).reads(args.fusion.images());
        guard.writes(outputs.iter().flat_map(Outputs::paths)).check()?;

        let jobs: Vec<_> =
            scans.into_iter().zip(outputs).map(|(scan, outputs)| Self { scan, outputs }).collect();
        // Each scene has the warnings of the whole layout too.
        let mut told = HashSet::new();
        let warnings =
            jobs.iter().flat_map(|job| job.scan.warnings()).filter(|&warning| told.insert(&**warning));
        console::warn_all(None, &Vec::from_iter(warnings.cloned()));
        jobs.iter().enumerate().try_for_each(|(n, job)| job.check(args, n == 0))?;
        if jobs.len() > 1 {
            console::note(format_args!(
                "{} scenes or wells are stitched apart; --scene picks one, and --one-mosaic joins them",
                jobs.len()
            ));
        }
        Ok(jobs)
    }

    /// A plate has more outputs than may be open at once, so they are only tried here.
    fn check(&self, args: &Args, tells_losses: bool) -> anyhow::Result<()> {
        let Self { scan, outputs } = self;
        let (writing, format, unplaced) =
            (args.writing.options(), args.positions_format(), Placement::of_layout(scan));
        if let Some(path) = &outputs.mosaic {
            let losses =
                Mosaic::new(scan, unplaced.positions(), FuseOptions::new())?.check_output(path, writing)?;
            console::warn_all(Some(path), if tells_losses { &losses } else { &[] });
        }
        if outputs.paths().next().is_none() && !args.json {
            format.text(scan, &unplaced, ".")?;
        }
        args.fusion.prepare(scan)?;
        outputs
            .positions
            .as_ref()
            .map(|path| PositionsWriter::create(path, scan, format, writing))
            .transpose()?;
        outputs.report.as_ref().map(|path| OutputFile::create(path, writing)).transpose()?;
        Ok(())
    }

    /// Without an engine, nothing is registered.
    fn run(&self, args: &Args, engine: Option<&Engine>) -> anyhow::Result<Placement> {
        let Self { scan, outputs } = self;
        let (fusion, writing) = (args.fusion.prepare(scan)?, args.writing.options());
        let (placement, summary) = match engine {
            Some(engine) => {
                let options = args.options(fusion.mask.clone());
                let placement = place(engine, scan, options, console::fraction_bar("registering").1)?;
                let summary = placement.to_string();
                (placement, summary)
            }
            None => (Placement::of_layout(scan), format!("{} tiles, as laid out", scan.tiles().len())),
        };
        let of_scene = |line: &Warning| {
            scan.scene().map_or_else(|| line.clone(), |name| line.about(format_args!("scene {name}")))
        };
        console::warn_all(None, &Vec::from_iter(placement.warnings().iter().map(of_scene)));
        let summary = of_scene(&summary.into());

        let tell = |line: &str| -> anyhow::Result<()> {
            if args.json {
                console::note(line)
            } else {
                console::print(line)?
            }
            Ok(())
        };
        if args.json || outputs.paths().next().is_some() {
            tell(&summary)?;
        } else {
            console::note(&summary);
            scan.scene().map(|_| console::print(format_args!("# {summary}"))).transpose()?;
            console::print(args.positions_format().text(scan, &placement, ".")?.trim_end())?;
        }
        if args.json && scan.scene().is_none() {
            console::print(json::of(scan, &placement, outputs))?;
        }
        // The positions come first, so that a failure later on does not lose them.
        if let Some(path) = &outputs.positions {
            PositionsWriter::create(path, scan, args.positions_format(), writing)?.write(scan, &placement)?;
            scan.scene().map(|_| tell(&format!("{}: positions", path.display()))).transpose()?;
        }
        if outputs.report.is_none() && outputs.mosaic.is_none() {
            return Ok(placement);
        }
        let mosaic = fusion.mosaic(scan, &placement)?;
        if let Some(path) = &outputs.report {
            let spinner = console::progress("drawing the report", 1);
            let mut page = OutputFile::create(path, writing)?;
            page.append(report(&mosaic, &placement, args.options(None))?.as_bytes())?;
            page.finish()?;
            drop(spinner);
            scan.scene().map(|_| tell(&format!("{}: report", path.display()))).transpose()?;
        }
        if let Some(path) = &outputs.mosaic {
            mosaic.write(path, writing, console::fraction_bar("fusing").1)?;
            let size = mosaic.extent();
            let depth = if size.depth > 1 { format!("×{}", size.depth) } else { String::new() };
            tell(&format!("{}: {}×{}{depth} pixels", path.display(), size.width, size.height))?;
        }
        Ok(placement)
    }
}
