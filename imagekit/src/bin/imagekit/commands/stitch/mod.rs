//! `imagekit stitch`.

mod args;
mod fusion;
mod json;

use std::path::PathBuf;

use imagekit::io::OutputFile;
use imagekit::stitch::{FuseOptions, Mosaic, Placement, PositionsWriter, Scan, place, report};

pub use self::args::Args;
use self::fusion::Fusion;
use super::Outcome;
use crate::console;
use crate::device::Device;
use crate::guard::Guard;

/// A scan and its outputs, all checked.
struct Job {
    scan: Scan<'static>,
    fusion: Fusion,
    positions: Option<PositionsWriter>,
    report: Option<OutputFile>,
}

pub fn run(args: &Args, device: Device) -> anyhow::Result<Outcome> {
    let (job, placement) = if args.no_register {
        let job = Job::new(args)?;
        let placement = Placement::of_layout(&job.scan);
        (job, placement)
    } else {
        let (engine, job) = device.start_during(|| Job::new(args))?;
        let placement = place(
            &engine,
            &job.scan,
            args.options(job.fusion.mask.clone()),
            console::fraction_bar("registering").1,
        )?;
        (job, placement)
    };
    console::warn_all(None, placement.warnings());
    let Job { scan, fusion, positions, report: page } = job;

    let summary = if args.no_register {
        format!("{} tiles, as laid out", scan.tiles().len())
    } else {
        placement.to_string()
    };
    let outcome = if placement.has_failed() { Outcome::Untrustworthy } else { Outcome::Done };
    if args.json {
        console::note(summary);
        console::print(json::of(&scan, &placement))?;
    } else if outputs(args).next().is_some() {
        console::print(summary)?;
    } else {
        console::note(summary);
        console::print(args.positions_format().text(&scan, &placement, ".")?.trim_end())?;
    }
    // The positions come first, so that a failure later on does not lose them.
    positions.map(|positions| positions.write(&scan, &placement)).transpose()?;
    if page.is_none() && args.output.is_none() {
        return Ok(outcome);
    }
    let mosaic = fusion.mosaic(&scan, &placement)?;
    if let Some(mut page) = page {
        let _spinner = console::progress("drawing the report", 1);
        page.append(report(&mosaic, &placement, args.options(None))?.as_bytes())?;
        page.finish()?;
    }
    if let Some(path) = &args.output {
        mosaic.write(path, args.writing.options(), console::fraction_bar("fusing").1)?;
        let size = mosaic.extent();
        let depth = if size.depth > 1 { format!("×{}", size.depth) } else { String::new() };
        let written = format!("{}: {}×{}{depth} pixels", path.display(), size.width, size.height);
        if args.json { console::note(written) } else { console::print(written)? }
    }
    Ok(outcome)
}

fn outputs(args: &Args) -> impl Iterator<Item = &PathBuf> {
    [&args.output, &args.positions, &args.report].into_iter().flatten()
}

impl Job {
    fn new(args: &Args) -> anyhow::Result<Self> {
        let layout = args.layout()?;
        // Of a folder, only the tiles are the scan's: it may hold an earlier mosaic too.
        let named = args.inputs.iter().filter(|input| !input.is_dir() || imagekit::io::is_zarr(input));
        let guard = Guard::default().reads(named).reads(layout.files()).reads(args.fusion.images());
        guard.writes(outputs(args)).check()?;
        let scan = Scan::open_with(&layout, args.reading.options())?;
        console::warn_all(None, scan.warnings());

        let (writing, format, unplaced) =
            (args.writing.options(), args.positions_format(), Placement::of_layout(&scan));
        if let Some(path) = &args.output {
            let mosaic = Mosaic::new(&scan, unplaced.positions(), FuseOptions::new())?;
            console::warn_all(Some(path), &mosaic.check_output(path, writing)?);
        }
        if outputs(args).next().is_none() && !args.json {
            format.text(&scan, &unplaced, ".")?;
        }
        Ok(Self {
            fusion: args.fusion.prepare(&scan)?,
            positions: args
                .positions
                .as_ref()
                .map(|path| PositionsWriter::create(path, &scan, format, writing))
                .transpose()?,
            report: args.report.as_ref().map(|path| OutputFile::create(path, writing)).transpose()?,
            scan,
        })
    }
}
