//! `imagekit stitch`.

mod args;
mod fusion;
mod json;
mod outputs;
mod rounds;

use std::collections::HashSet;
use std::ops::Range;

use crate::io::OutputFile;
use crate::stitch::{
    Alignment, FuseOptions, Layout, Link, Mosaic, Placement, PositionsWriter, Scan, place, report_rounds,
};
use crate::{Engine, Warning, Workload};
use anyhow::Context;

pub use self::args::Args;
use self::fusion::Fusion;
use self::outputs::Outputs;
use self::rounds::Later;
use super::Outcome;
use crate::command::console;
use crate::command::device::Device;
use crate::command::guard::Guard;

/// A scan, or one of its scenes, with its later rounds and its outputs.
struct Job {
    scan: Scan<'static>,
    later: Vec<Later>,
    outputs: Outputs,
}

pub fn run(args: &Args, device: Device) -> anyhow::Result<Outcome> {
    let (engine, jobs) = if args.no_register {
        (None, Job::all(args)?)
    } else {
        device
            .start_during(|| Job::all(args), |jobs| jobs.iter().map(Job::work).sum())
            .map(|(engine, jobs)| (Some(engine), jobs))?
    };
    let (mut scenes, mut has_failed, mut has_matched) = (Vec::new(), false, false);
    let mut is_aligned = vec![false; args.rounds.layouts.len()];
    for job in &jobs {
        let (placement, alignments) = job.run(args, engine.as_ref())?;
        has_failed |= placement.has_failed();
        has_matched |= placement.links().iter().any(Link::is_used);
        is_aligned
            .iter_mut()
            .zip(&alignments)
            .for_each(|(is_aligned, alignment)| *is_aligned |= !alignment.has_failed());
        scenes.extend((args.json && jobs.len() > 1).then(|| json::of(job, &placement, &alignments)));
    }
    if !scenes.is_empty() {
        console::print(serde_json::Value::from(scenes))?;
    }
    Ok(if (has_failed && !has_matched) || is_aligned.contains(&false) {
        Outcome::Untrustworthy
    } else {
        Outcome::Done
    })
}

impl Job {
    /// Opens every scene, and finds what would fail after the long work.
    fn all(args: &Args) -> anyhow::Result<Vec<Self>> {
        let layout = args.layout()?;
        let scans = Scan::open_scenes_with(&layout, args.reading.options())?;
        args.reading.warn_of_colours(&args.inputs[0], scans[0].metadata());
        let (layouts, later) = rounds::open(args, &scans)?;
        let outputs = Outputs::of_each(args, scans.iter().map(Scan::scene));
        // Of a folder, only the tiles are the scan's: it may hold an earlier mosaic too.
        let named = args
            .inputs
            .iter()
            .chain(&args.rounds.layouts)
            .filter(|input| !input.is_dir() || crate::io::is_zarr(input));
        let guard = Guard::default().reads(named).reads(layout.files()).reads(args.fusion.images());
        let guard = guard.reads(layouts.iter().flat_map(Layout::files));
        guard.writes(outputs.iter().flat_map(Outputs::paths)).check()?;

        let jobs: Vec<_> = scans
            .into_iter()
            .zip(later)
            .zip(outputs)
            .map(|((scan, later), outputs)| Self { scan, later, outputs })
            .collect();
        // Each scene has the warnings of the whole layout too.
        let mut told = HashSet::new();
        let warnings = jobs
            .iter()
            .flat_map(Self::scans)
            .flat_map(Scan::warnings)
            .filter(|&warning| told.insert(&**warning));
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

    /// The first round, and each later one.
    fn scans(&self) -> impl Iterator<Item = &Scan<'static>> {
        [&self.scan].into_iter().chain(self.later.iter().map(|round| &round.scan))
    }

    fn work(&self) -> Workload {
        Workload::placing(&self.scan) + self.later.iter().map(|round| Workload::aligning(&round.scan)).sum()
    }

    /// Which of the mosaic's channels each of those gives.
    fn channels(&self) -> impl Iterator<Item = Range<usize>> {
        self.scans().scan(0..0, |channels, scan| {
            *channels = channels.end..channels.end + scan.channel_count();
            Some(channels.clone())
        })
    }

    /// How each of those is fused.
    fn fusions(&self, args: &Args) -> anyhow::Result<Vec<Fusion>> {
        let total = self.scans().map(Scan::channel_count).sum();
        let prepare = |(n, (scan, channels)): (usize, _)| {
            let fusion = args.fusion.prepare(scan, channels, total);
            if n == 0 { fusion } else { fusion.with_context(|| self.later[n - 1].name()) }
        };
        self.scans().zip(self.channels()).enumerate().map(prepare).collect()
    }

    /// `options` is asked for those of each round in turn.
    fn mosaic(
        &self,
        args: &Args,
        (placement, alignments): (&Placement, &[Alignment]),
        mut options: impl FnMut(&Scan<'_>, &Placement) -> anyhow::Result<FuseOptions>,
    ) -> anyhow::Result<Mosaic<'_>> {
        let mut mosaic = Mosaic::new(&self.scan, placement.positions(), options(&self.scan, placement)?)?;
        for (round, alignment) in self.later.iter().zip(alignments) {
            let options = options(&round.scan, alignment.placement())?;
            mosaic = mosaic.with_round(&round.scan, alignment, options).with_context(|| round.name())?;
        }
        Ok(if args.rounds.crop_to_first { mosaic.cropped_to_first_round() } else { mosaic })
    }

    /// A plate has more outputs than may be open at once, so they are only tried here.
    fn check(&self, args: &Args, tells_losses: bool) -> anyhow::Result<()> {
        let Self { scan, later, outputs } = self;
        let (writing, format, unplaced) =
            (args.writing.options(), args.positions_format(), Placement::of_layout(scan));
        if let Some(path) = &outputs.mosaic {
            let unaligned = Vec::from_iter(later.iter().map(|round| Alignment::of_layout(scan, &round.scan)));
            let mosaic = self.mosaic(args, (&unplaced, &unaligned), |_, _| Ok(FuseOptions::new()))?;
            let losses = mosaic.check_output(path, writing)?;
            console::warn_all(Some(path), if tells_losses { &losses } else { &[] });
        }
        if outputs.paths().next().is_none() && !args.json {
            format.text(scan, &unplaced, ".")?;
        }
        self.fusions(args)?;
        outputs
            .positions
            .as_ref()
            .map(|path| PositionsWriter::create(path, scan, format, writing))
            .transpose()?;
        outputs.report.as_ref().map(|path| OutputFile::create(path, writing)).transpose()?;
        Ok(())
    }

    /// Without an engine, nothing is registered.
    fn run(&self, args: &Args, engine: Option<&Engine>) -> anyhow::Result<(Placement, Vec<Alignment>)> {
        let Self { scan, later, outputs } = self;
        let (fusions, writing) = (self.fusions(args)?, args.writing.options());
        let mask = fusions[0].mask.as_ref();
        let (placement, summary) = match engine {
            Some(engine) => {
                let options = args.options(mask.cloned());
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
        let prints_positions = !args.json && outputs.paths().next().is_none();
        if !prints_positions {
            tell(&summary)?;
        } else {
            console::note(&summary);
            scan.scene().map(|_| console::print(format_args!("# {summary}"))).transpose()?;
            console::print(args.positions_format().text(scan, &placement, ".")?.trim_end())?;
        }
        // The positions come first, so that a failure later on does not lose them.
        if let Some(path) = &outputs.positions {
            PositionsWriter::create(path, scan, args.positions_format(), writing)?.write(scan, &placement)?;
            scan.scene().map(|_| tell(&format!("{}: positions", path.display()))).transpose()?;
        }
        let alignments = match engine.filter(|_| !later.is_empty()) {
            Some(engine) => rounds::align(args, engine, (scan, &placement), later, mask)?,
            None => Vec::new(),
        };
        for (round, alignment) in later.iter().zip(&alignments) {
            let of_round = |line: &Warning| of_scene(&line.about(round.name()));
            console::warn_all(None, &Vec::from_iter(alignment.warnings().iter().map(of_round)));
            let summary = of_round(&alignment.to_string().into());
            if prints_positions { console::note(&summary) } else { tell(&summary)? }
        }
        if args.json && scan.scene().is_none() {
            console::print(json::of(self, &placement, &alignments))?;
        }
        if outputs.report.is_none() && outputs.mosaic.is_none() {
            return Ok((placement, alignments));
        }
        let mut fusions = fusions.into_iter();
        let mosaic = self.mosaic(args, (&placement, &alignments), |scan, placement| {
            fusions.next().expect("one for each round").options(scan, placement)
        })?;
        if let Some(path) = &outputs.report {
            let spinner = console::progress("drawing the report", 1);
            let mut page = OutputFile::create(path, writing)?;
            page.append(report_rounds(&mosaic, &placement, &alignments, args.options(None))?.as_bytes())?;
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
        Ok((placement, alignments))
    }
}
