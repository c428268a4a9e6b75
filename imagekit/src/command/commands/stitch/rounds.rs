//! The later rounds of `imagekit stitch --cycle`.

use std::path::{Path, PathBuf};

use crate::stitch::{Alignment, FirstRound, Layout, Placement, Scan};
use crate::{Engine, Mask};
use anyhow::{Context, bail};

use super::Args;
use crate::command::usage::WrongUsage;
use crate::command::{console, guard};

#[derive(clap::Args)]
pub struct RoundArgs {
    /// A later round of imaging of the same slide, as a layout of any kind; repeat this for each. It is aligned to the first tile by
    /// tile, with its turn and scale, and its channels follow the first's in the mosaic. With --pattern: its folder, or its own
    /// pattern, as in "scan/round2_r{r}_c{c}.tif"
    #[arg(long = "cycle", value_name = "LAYOUT", conflicts_with = "no_register")]
    pub layouts: Vec<PathBuf>,

    /// Register the later rounds on this channel, from 0; or give one for each [default: the one with the name, or else the number, of
    /// the first round's]
    #[arg(long, value_name = "N,...", value_delimiter = ',', requires = "layouts")]
    cycle_channel: Vec<usize>,

    /// Cut the mosaic to what the first round covers [default: it holds every round]
    #[arg(long, requires = "layouts")]
    pub crop_to_first: bool,
}

/// One scene of a later round.
pub struct Later {
    pub scan: Scan<'static>,
    /// Counted from 0, which is the first round.
    pub number: usize,
    pub layout: PathBuf,
    channel: Option<usize>,
}

impl Later {
    /// What messages call it.
    pub fn name(&self) -> String {
        name(self.number, &self.layout)
    }
}

fn name(number: usize, layout: &Path) -> String {
    format!("round {number} ({})", layout.display())
}

/// The layouts of the later rounds, and for each scene of the first, its later rounds.
pub fn open(args: &Args, first: &[Scan<'_>]) -> anyhow::Result<(Vec<Layout>, Vec<Vec<Later>>)> {
    let RoundArgs { layouts: paths, cycle_channel: channels, .. } = &args.rounds;
    if channels.len() > 1 && channels.len() != paths.len() {
        bail!(WrongUsage("--cycle-channel takes one number, or one for each --cycle".into()));
    }
    let (mut layouts, mut scenes) = (Vec::new(), Vec::from_iter(first.iter().map(|_| Vec::new())));
    for (n, path) in paths.iter().enumerate() {
        let is_this = |other: &PathBuf| other == path || guard::is_same(other, path);
        if args.inputs.iter().chain(&paths[..n]).any(is_this) {
            bail!(WrongUsage(format!("{}: this is given for two rounds; give each its own", path.display())));
        }
        let (number, channel) = (n + 1, channels.get(n).or(channels.first()).copied());
        let layout = args.later_layout(path)?;
        let mut scans = Scan::open_scenes_with(&layout, args.reading.options())?;
        for (first, rounds) in first.iter().zip(&mut scenes) {
            let Some(same) = scans.iter().position(|scan| scan.scene() == first.scene()) else {
                let cause = match first.scene() {
                    Some(scene) => format!("it lacks the first round's scene '{scene}'"),
                    None => "it has several scenes, and the first round has one".into(),
                };
                bail!("{}: {cause}; choose with --scene, or join them with --one-mosaic", name(number, path));
            };
            let later = Later { scan: scans.remove(same), number, layout: path.clone(), channel };
            let has_channel =
                crate::Error::check_below("channel", channel.unwrap_or(0), later.scan.channel_count());
            first.check_round(&later.scan).and(has_channel).with_context(|| later.name())?;
            rounds.push(later);
        }
        if !scans.is_empty() {
            let names = Vec::from_iter(scans.iter().filter_map(Scan::scene)).join(", ");
            console::warn(format_args!(
                "{}: left out, since the first round lacks them: {}",
                name(number, path),
                names.escape_debug()
            ));
        }
        layouts.push(layout);
    }
    Ok((layouts, scenes))
}

pub fn align(
    args: &Args,
    engine: &Engine,
    (first, placement): (&Scan<'_>, &Placement),
    later: &[Later],
    mask: Option<&Mask>,
) -> anyhow::Result<Vec<Alignment>> {
    let options = |channel| args.options_for(channel, mask.cloned());
    let mut first = FirstRound::new(engine, first, placement, options(None))?;
    let (_bar, mut progress) = console::fraction_bar("aligning rounds");
    let align = |(n, round): (usize, &Later)| {
        Ok(first.align(&round.scan, options(round.channel), |done| {
            progress((n as f64 + done) / later.len() as f64)
        })?)
    };
    later.iter().enumerate().map(align).collect()
}
