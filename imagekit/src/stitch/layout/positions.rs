//! Writing positions in the formats that layouts are read from.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use super::{fiji, mist, table};
use crate::io::parts::Part;
use crate::io::{self, OutputFile, WriteOptions};
use crate::stitch::{Basis, Placement, Scan, StageAxes};
use crate::{Error, Result};

/// A text format for the positions of tiles. [`Layout::read`](super::Layout::read) reads each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PositionsFormat {
    /// Fiji's `TileConfiguration.txt`, with fractions of a pixel.
    #[default]
    Fiji,
    /// MIST's, for 2D tiles, in whole pixels from 0.
    Mist,
    /// A table with fractions of a pixel, and each tile's [`Basis`] and best correlation.
    Csv,
}

/// What is written of a tile.
pub(super) struct Row {
    /// Its image, or its several, named as they are written.
    pub parts: Vec<Part>,
    pub position: [f64; 3],
    pub cell: Option<[usize; 2]>,
    pub basis: Basis,
    /// The best among the links that the fit uses.
    pub correlation: Option<f64>,
}

impl Row {
    pub fn name(&self) -> Cow<'_, str> {
        self.parts[0].file.to_string_lossy()
    }

    pub fn coordinates(&self, dimensions: usize) -> Vec<String> {
        // Adding zero turns -0 into 0.
        self.position[..dimensions]
            .iter()
            .map(|along| format!("{:.4}", (along * 1e4).round() / 1e4 + 0.0))
            .collect()
    }
}

impl PositionsFormat {
    /// CSV for a name that ends in `.csv`, and else Fiji's.
    pub fn from_name(path: impl AsRef<Path>) -> Self {
        let is_csv = path.as_ref().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
        if is_csv { Self::Csv } else { Self::Fiji }
    }

    /// The text of a file in `folder`, from which it names the tiles.
    ///
    /// # Errors
    /// If the placement is another scan's, the folder does not exist, or the format cannot hold the tiles or
    /// their names.
    pub fn text(self, scan: &Scan<'_>, placement: &Placement, folder: impl AsRef<Path>) -> Result<String> {
        let mut rows = rows(scan, placement)?;
        let dimensions =
            if scan.tiles.iter().any(|tile| tile.size[2] > 1 || tile.position.z != 0.0) { 3 } else { 2 };
        if let Some(layout) = &scan.layout {
            // Fiji joins every name to the file's folder, so an absolute one is made relative too.
            let mut ways = HashMap::new();
            for (row, entry) in rows.iter_mut().zip(&layout.entries) {
                row.cell = entry.cell.filter(|_| placement.stage_axes == StageAxes::default());
                row.parts = match &entry.parts[..] {
                    [] => vec![Part { labels: Default::default(), ..entry.image.clone() }],
                    parts => parts.to_vec(),
                };
                for Part { file, labels, .. } in &mut row.parts {
                    let (base, name) = match (file.parent(), file.file_name()) {
                        (Some(parent), Some(name)) if file.is_absolute() => (parent, Path::new(name)),
                        _ => (&*layout.folder, &**file),
                    };
                    if !ways.contains_key(base) {
                        ways.insert(base.to_owned(), way(folder.as_ref(), base)?);
                    }
                    *file = self.name(&ways[base].join(name))?.into();
                    if self != Self::Csv && labels.iter().flatten().any(|label| label.contains(';')) {
                        let message = "its channel has a semicolon; write the positions to a .csv";
                        return Err(io::Error::invalid(file, message).into());
                    }
                }
            }
        }
        Ok(match self {
            Self::Fiji => fiji::write(&rows, dimensions),
            Self::Csv => table::write(&rows, dimensions),
            Self::Mist if rows.iter().any(|row| row.parts.len() > 1) => {
                let problem =
                    "MIST's format holds one file for each tile; write the positions as Fiji's or as CSV";
                return Err(Error::Layout { problems: vec![problem.into()] });
            }
            Self::Mist if dimensions == 3 || rows.iter().any(|row| row.parts[0].series.is_some()) => {
                let problem =
                    "MIST's format holds neither stacks nor series; write the positions as Fiji's or as CSV";
                return Err(Error::Layout { problems: vec![problem.into()] });
            }
            Self::Mist => mist::write(&rows, [scan.tiles[0].size[0], scan.tiles[0].size[1]]),
        })
    }

    fn name(self, file: &Path) -> Result<String> {
        let name = file.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        // Windows' canonical form of a path on another drive, which few programs read.
        let name = name.replacen("//?/UNC/", "//", 1).replacen("//?/", "", 1);
        let breaks_line = |c: char| c.is_control() || "\\\u{fffd}".contains(c);
        if name.contains(breaks_line) || name.ends_with([' ', '"']) {
            let message = "a file of positions cannot hold this name; rename the tile";
            return Err(io::Error::invalid(file, message).into());
        }
        if name.contains(';') && self != Self::Csv {
            let message =
                "this format cannot hold a semicolon; write the positions to a .csv, or rename the tile";
            return Err(io::Error::invalid(file, message).into());
        }
        // Such a name would be taken for a comment, or by a spreadsheet for a formula.
        Ok(if name.starts_with(['#', '=', '+', '-', '@', ' ', '"']) { format!("./{name}") } else { name })
    }
}

fn rows(scan: &Scan<'_>, placement: &Placement) -> Result<Vec<Row>> {
    scan.check_placed_by(&placement.positions)?;
    let row = |n: usize| Row {
        parts: vec![Part { file: scan.tiles[n].name.clone().into(), ..Part::default() }],
        position: placement.positions[n].to_array(),
        cell: None,
        basis: placement.bases[n],
        correlation: None,
    };
    let mut rows: Vec<_> = (0..scan.tiles.len()).map(row).collect();
    for link in placement.links.iter().filter(|link| link.is_used()) {
        for tile in link.tiles {
            let best = &mut rows[tile].correlation;
            *best = best.iter().copied().chain(link.correlation()).reduce(f64::max);
        }
    }
    Ok(rows)
}

/// The path from one folder to another: relative, unless they are on different drives.
fn way(from: &Path, to: &Path) -> Result<PathBuf> {
    let resolve = |folder: &Path| {
        Path::new(".").join(folder).canonicalize().map_err(|error| io::Error::reading(folder, error))
    };
    let (from, to) = (resolve(from)?, resolve(to)?);
    let shared =
        from.ancestors().enumerate().find_map(|(up, ancestor)| Some((up, to.strip_prefix(ancestor).ok()?)));
    Ok(match shared {
        Some((up, down)) => std::iter::repeat_n(Component::ParentDir, up).chain(down.components()).collect(),
        None => to,
    })
}

/// A file of positions, which appears whole or not at all. Create it before the long work.
#[derive(Debug)]
pub struct PositionsWriter {
    output: OutputFile,
    format: PositionsFormat,
}

impl PositionsWriter {
    /// Starts the file, and checks that the format can hold the scan's tiles.
    ///
    /// # Errors
    /// As [`OutputFile::create`] and [`PositionsFormat::text`].
    pub fn create(
        path: impl AsRef<Path>,
        scan: &Scan<'_>,
        format: PositionsFormat,
        options: WriteOptions,
    ) -> Result<Self> {
        let writer = Self { output: OutputFile::create(path, options)?, format };
        writer.text(scan, &Placement::of_layout(scan))?;
        Ok(writer)
    }

    /// Writes the positions, and gives the file its name.
    ///
    /// # Errors
    /// If the placement is another scan's, or the disk is full or fails.
    pub fn write(mut self, scan: &Scan<'_>, placement: &Placement) -> Result<()> {
        self.output.append(self.text(scan, placement)?.as_bytes())?;
        Ok(self.output.finish()?)
    }

    fn text(&self, scan: &Scan<'_>, placement: &Placement) -> Result<String> {
        self.format.text(scan, placement, self.output.path().parent().unwrap_or(Path::new("")))
    }
}
