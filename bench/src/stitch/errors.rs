//! How far positions are from the truth.

use std::path::Path;

use anyhow::ensure;
use imagekit::Shift;
use imagekit::stitch::{self, Layout, Tile};

use super::scan::Scan;
use crate::table::Table;

/// Fills a column with the errors of a file of positions, and returns each tile's, in pixels.
pub fn tabulate(scan: &Scan, positions: &Path, column: usize, table: &mut Table) -> anyhow::Result<Vec<f64>> {
    let found = stitch::Scan::open(&Layout::read(positions)?)?;
    let names = (0..scan.truth.len()).map(|tile| scan.name(tile));
    ensure!(found.tiles().iter().map(Tile::name).eq(names), "{} lists other tiles", positions.display());
    let miss = |(tile, [x, y]): (&Tile, &[f64; 2])| Shift::xy(tile.position().x - x, tile.position().y - y);
    let misses: Vec<_> = found.tiles().iter().zip(&scan.truth).map(miss).collect();

    let links: Vec<_> =
        scan.overlaps.iter().filter(|overlap| !overlap.is_empty).map(|overlap| overlap.tiles).collect();
    let tied = largest_group(misses.len(), &links);
    let mean = |along: fn(&Shift) -> f64| {
        tied.iter().map(|&tile| along(&misses[tile])).sum::<f64>() / tied.len() as f64
    };
    // The whole scan may lie anywhere.
    let common = Shift::xy(mean(|miss| miss.x), mean(|miss| miss.y));
    for (what, errors) in [
        ("neighbours with content", Vec::from_iter(links.iter().map(|&[a, b]| misses[b] - misses[a]))),
        ("tiles that content ties together", tied.iter().map(|&tile| misses[tile] - common).collect()),
        ("all tiles", misses.iter().map(|&miss| miss - common).collect()),
    ] {
        let lengths = || errors.iter().map(|error| error.length());
        if let Some(worst) = lengths().reduce(f64::max) {
            let squares = lengths().map(|length| length * length).sum::<f64>();
            table.set(&format!("{what}, RMS error, px"), column, (squares / errors.len() as f64).sqrt());
            table.set(&format!("{what}, worst error, px"), column, worst);
        }
    }
    Ok(misses.iter().map(|&miss| (miss - common).length()).collect())
}

/// The tiles of the largest group that links connect.
fn largest_group(tiles: usize, links: &[[usize; 2]]) -> Vec<usize> {
    let mut groups = Vec::from_iter(0..tiles);
    while links.iter().any(|&[a, b]| groups[a] != groups[b]) {
        for &[a, b] in links {
            let first = groups[a].min(groups[b]);
            (groups[a], groups[b]) = (first, first);
        }
    }
    let mut order = Vec::from_iter(0..tiles);
    order.sort_by_key(|&tile| groups[tile]);
    order.chunk_by(|&a, &b| groups[a] == groups[b]).max_by_key(|group| group.len()).unwrap_or_default().into()
}
