//! The report's text, which needs no script.

use super::{QUALITIES, quality};
use crate::io::escape;
use crate::stitch::{Basis, Link, Placement, Scan};

/// The most rows in the table of doubtful tiles, and in that of links.
const MAX_DOUBTFUL: usize = 1000;
const MAX_WORST: usize = 10;

pub fn warnings<'a>(warnings: impl Iterator<Item = &'a String>) -> String {
    let items: String = warnings.map(|warning| format!("<li>{}</li>\n", escape(warning))).collect();
    if items.is_empty() {
        items
    } else {
        format!("<ul id=\"warnings\" aria-label=\"Warnings\">\n{items}</ul>")
    }
}

pub fn legend(placement: &Placement, doubtful: usize) -> String {
    let item = |mark: String, name: &str, count: usize, meaning: &str| {
        format!(
            "<label><input type=\"checkbox\" checked><svg viewBox=\"0 0 36 16\">{mark}</svg>\
             <span><b>{name}</b> ({count})<br><small>{meaning}</small></span></label>\n"
        )
    };
    let links = QUALITIES.iter().enumerate().map(|(class, style)| {
        let dashes: String = style.dashes.iter().map(|length| format!("{length} ")).collect();
        let mark = format!(
            "<path d=\"M3 8H33\" stroke=\"{}\" stroke-width=\"3\" stroke-dasharray=\"{dashes}\"/>",
            style.colour
        );
        item(
            mark,
            style.name,
            placement.links.iter().filter(|link| quality(link) == class).count(),
            style.meaning,
        )
    });
    let outline = "<path d=\"M8 2H28V14H8Z\" fill=\"#e69f0040\" stroke=\"#e69f00\" stroke-width=\"2\"/>";
    links.chain([item(outline.into(), "doubtful tile", doubtful, "links do not place it firmly")]).collect()
}

pub fn doubtful(scan: &Scan<'_>, placement: &Placement, tiles: &[usize]) -> String {
    let row = |&tile: &usize| {
        let reason = match placement.bases[tile] {
            Basis::Ambiguous => "its links are imprecise, or fit several offsets",
            Basis::Group => "it is linked only within a group, which the stage model places",
            _ => "it has no trustworthy link, and the stage model places it",
        };
        [button(scan, tile), placement.positions[tile].to_string(), reason.into()]
    };
    let heading = match tiles.len() {
        count if count > MAX_DOUBTFUL => format!("The first {MAX_DOUBTFUL} of {count} doubtful tiles"),
        _ => "Doubtful tiles".into(),
    };
    table(&heading, ["tile", "position", "why"], tiles.iter().take(MAX_DOUBTFUL).map(row))
}

pub fn worst(scan: &Scan<'_>, placement: &Placement) -> String {
    let mut links: Vec<_> = placement.links.iter().filter_map(|link| Some((link, link.found?))).collect();
    links.sort_by(|a, b| b.1.residual.total_cmp(&a.1.residual));
    let rows = links.iter().take(MAX_WORST).map(|&(link @ Link { tiles: [first, second], .. }, found)| {
        [
            button(scan, *first),
            button(scan, *second),
            QUALITIES[quality(link)].name.into(),
            format!("{:.2}", found.correlation),
            format!("{:.2} px", found.residual),
        ]
    });
    table("The links that fit worst", ["from", "to", "quality", "correlation", "off the fit by"], rows)
}

/// A tile's name, which shows the tile when pressed.
fn button(scan: &Scan<'_>, tile: usize) -> String {
    format!("<button data-tile=\"{tile}\">{}</button>", escape(&scan.tiles[tile].name))
}

/// Nothing if there are no rows.
fn table<const N: usize>(
    heading: &str,
    columns: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    let rows: String = rows.map(|cells| format!("<tr><td>{}</td></tr>\n", cells.join("</td><td>"))).collect();
    if rows.is_empty() {
        return rows;
    }
    format!("<h2>{heading}</h2>\n<table>\n<tr><th>{}</th></tr>\n{rows}</table>", columns.join("</th><th>"))
}
