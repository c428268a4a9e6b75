//! One HTML page that shows how well a scan was placed.

mod rounds;

use askama::Template;
use serde_json::{Value, json};

use super::link::Found;
use super::{Alignment, Basis, Link, Mosaic, PlaceOptions, Placement, Scan, Verdict};
use crate::Result;
use crate::page::{in_script, png};

/// The most pixels along a side of the preview. Heuristic.
const PREVIEW_SIDE: usize = 2048;
/// The correlation from which a trusted link is shown as strong. Heuristic.
const STRONG: f64 = 0.5;
/// The most rows in the table of doubtful tiles, and in that of links. Both heuristic.
const MAX_DOUBTFUL: usize = 1000;
const MAX_WORST: usize = 10;

#[derive(Template)]
#[template(path = "report/page.html")]
struct Page<'a> {
    title: String,
    summary: String,
    scan: &'a Scan<'a>,
    placement: &'a Placement,
    warnings: Vec<&'a str>,
    /// How many links have each of the [`QUALITIES`].
    counts: [usize; QUALITIES.len()],
    doubtful: &'a [usize],
    worst: &'a [(&'a Link, Found)],
    /// A PNG file in Base64.
    preview: String,
    data: String,
    rounds: Vec<rounds::Round<'a>>,
}

/// A class of links: its name, its meaning, and its line. The colours are Okabe and Ito's, which people with any
/// common colour blindness tell apart.
struct Quality {
    name: &'static str,
    meaning: &'static str,
    colour: &'static str,
    dashes: &'static [u8],
}

const QUALITIES: [Quality; 5] = [
    Quality {
        name: "trusted",
        meaning: "one match, with a correlation of 0.5 or more",
        colour: "#56b4e9",
        dashes: &[],
    },
    Quality { name: "trusted, faint", meaning: "one match, with less", colour: "#009e73", dashes: &[] },
    Quality {
        name: "chosen",
        meaning: "the neighbours chose among matches",
        colour: "#f0e442",
        dashes: &[10, 4],
    },
    Quality {
        name: "rejected",
        meaning: "the other links contradict it",
        colour: "#d55e00",
        dashes: &[5, 4],
    },
    Quality { name: "failed", meaning: "nothing matches", colour: "#cc79a7", dashes: &[2, 4] },
];

/// A place in [`QUALITIES`].
fn quality(link: &Link) -> usize {
    match link.verdict {
        Verdict::Trusted => usize::from(link.correlation().is_some_and(|correlation| correlation < STRONG)),
        Verdict::Chosen => 2,
        Verdict::Rejected => 3,
        Verdict::Failed => 4,
    }
}

/// A self-contained HTML page: a preview of the mosaic with each link coloured by its quality, the warnings, the
/// doubtful tiles and the links that fit worst.
///
/// `mosaic` is the scan at the placement's positions. The preview shows the channel and time point of `options`,
/// or all colours of RGB tiles, and reads every tile once.
///
/// # Errors
/// If the placement is another scan's, the scan lacks the channel or time point, or a tile cannot be read.
pub fn report(mosaic: &Mosaic<'_>, placement: &Placement, options: PlaceOptions) -> Result<String> {
    report_rounds(mosaic, placement, &[], options)
}

/// The [`report()`] of a mosaic of several rounds, with an alignment for each later one. The page shows each of those on the first
/// round, with how it moved, its warnings and its doubtful tiles.
///
/// # Errors
/// As [`report()`], and if the alignments are not those of the mosaic's rounds.
pub fn report_rounds(
    mosaic: &Mosaic<'_>,
    placement: &Placement,
    alignments: &[Alignment],
    options: PlaceOptions,
) -> Result<String> {
    let scan = mosaic.scan;
    scan.check_placed_by(&placement.positions)?;
    let extent = mosaic.extent();
    let step = extent.width.max(extent.height).div_ceil(PREVIEW_SIDE);
    let channel = options.channel.unwrap_or(placement.channel);
    let channels = if scan.is_rgb() { 0..3 } else { channel..channel.saturating_add(1) };
    let preview = mosaic.preview(options.time, channels, step)?;

    // Without registration no tile is more doubtful than another.
    let is_registered = !placement.links.is_empty() || !placement.warnings.is_empty();
    let doubtful: Vec<_> = (0..scan.tiles.len())
        .filter(|&tile| is_registered && placement.bases[tile] != Basis::Links)
        .collect();
    let depth = if extent.depth > 1 { format!(" × {}", extent.depth) } else { String::new() };
    let tiles = if is_registered {
        placement.to_string()
    } else {
        format!("{} tiles, as laid out", scan.tiles.len())
    };
    let summary = format!("{tiles}. The mosaic has {} × {}{depth} pixels.", extent.width, extent.height);
    let mut counts = [0; QUALITIES.len()];
    placement.links.iter().for_each(|link| counts[quality(link)] += 1);
    let mut worst: Vec<_> = placement.links.iter().filter_map(|link| Some((link, link.found?))).collect();
    worst.sort_by(|a, b| b.1.residual.total_cmp(&a.1.residual));
    let page = Page {
        title: scan
            .layout
            .as_ref()
            .map_or("Stitching a scan".into(), |layout| format!("Stitching {}", layout.source.display())),
        summary,
        scan,
        placement,
        warnings: scan.warnings.iter().chain(&placement.warnings).map(|warning| warning.cause()).collect(),
        counts,
        doubtful: &doubtful,
        worst: &worst[..worst.len().min(MAX_WORST)],
        preview: png(preview),
        data: in_script(&data(mosaic, placement, step, &doubtful)),
        rounds: rounds::of(mosaic, alignments, options.time, channel)?,
    };
    Ok(page.to_string())
}

/// What the viewer draws, as JSON: settings, tiles and links. Each of those is an array, to keep the page small.
fn data(mosaic: &Mosaic<'_>, placement: &Placement, step: usize, doubtful: &[usize]) -> String {
    let scan = mosaic.scan;
    let short = |value: f64| (value * 100.0).round() / 100.0;
    let tile = |n: usize| {
        let ([width, height, _], position) =
            (scan.tiles[n].size, placement.positions[n].to_array().map(short));
        json!([scan.tiles[n].name, position, width, height, placement.bases[n].to_string()])
    };
    let link = |link: &Link| {
        let found = link.found.map(|found| {
            (found.offset.to_array().map(short), short(found.correlation), short(found.residual))
        });
        json!([link.tiles, quality(link), found])
    };
    let settings = json!({
        "origin": [mosaic.origin().x, mosaic.origin().y],
        "step": step,
        "dimensions": if mosaic.extent().depth > 1 { 3 } else { 2 },
        "qualities": QUALITIES.map(|quality| json!([quality.name, quality.colour, quality.dashes])),
        "doubtful": doubtful,
    });
    // As text, the items take far less memory.
    let list = |items: &mut dyn Iterator<Item = Value>| {
        items.map(|item| item.to_string()).collect::<Vec<_>>().join(",")
    };
    format!(
        "[{settings},[{}],[{}]]",
        list(&mut (0..scan.tiles.len()).map(tile)),
        list(&mut placement.links.iter().map(link))
    )
}
