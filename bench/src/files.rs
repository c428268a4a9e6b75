//! `imagekit convert`, as a whole process, to OME-Zarr and to compressed TIFF. The input is in the page cache.

use std::path::Path;
use std::process::Command;

use anyhow::Context as _;
use imagekit::io::{ImageWriter, Metadata, PlaneIndex, SampleType, Shape, WriteOptions};
use imagekit::ndarray::{Array2, Axis};
use rayon::prelude::*;

use crate::process::{self, Cost};
use crate::stitch::{Camera, Grid, SIZE};
use crate::table::Table;
use crate::{peers, timing};

/// The views that lie side by side in the image: 255 MB.
pub const SIZE_IN_VIEWS: Grid = Grid { columns: 8, rows: 11 };

const INPUT: &str = "in.tif";
const RUNS: usize = 3;

/// Each output's row, file and options.
const OUTPUTS: [(&str, &str, &[&str]); 6] = [
    ("OME-Zarr, by default", "default.ome.zarr", &[]),
    ("OME-Zarr, zstd", "zstd.ome.zarr", &["--compression", "zstd"]),
    ("OME-Zarr, deflate", "deflate.ome.zarr", &["--compression", "deflate"]),
    ("OME-TIFF, zstd", "zstd.ome.tif", &["--compression", "zstd"]),
    ("OME-TIFF, deflate", "deflate.ome.tif", &["--compression", "deflate"]),
    ("OME-TIFF, lzw", "lzw.ome.tif", &["--compression", "lzw"]),
];

pub fn run(python: Option<&str>, grid: Grid) -> anyhow::Result<()> {
    let (small, large) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let (small, large) = (small.path(), large.path());
    let [columns, rows] =
        [grid.columns, grid.rows].map(|side| (side as f64 * 10_f64.sqrt()).round() as usize);
    let shapes = [write_input(small, grid)?, write_input(large, Grid { columns, rows })?];
    let sizes = shapes.map(|shape| format!("{}×{}", shape.x, shape.y));

    let title = format!("{} u16 from TIFF, {} threads", sizes[0], rayon::current_num_threads());
    let mut times =
        Table::new(&title, ["ours, s", "the peer, s", "times as fast", "ours, MB", "the peer, MB"]);
    let mut memory = Table::new("peak RAM, MB", sizes);
    for (row, name, options) in OUTPUTS {
        let costs = (0..RUNS).map(|_| convert(small, name, options)).collect::<anyhow::Result<Vec<_>>>()?;
        times.set(row, 0, timing::middle(costs.iter().map(|cost| cost.seconds).collect()));
        times.set(row, 3, process::bytes_in(&small.join(name))? as f64 / 1e6);
        if matches!(options, [] | [_, "zstd"]) {
            memory.set(row, 0, costs.iter().map(|cost| cost.ram_bytes).fold(0, usize::max) as f64 / 1e6);
            memory.set(row, 1, convert(large, name, options)?.ram_bytes as f64 / 1e6);
            process::remove(&large.join(name))?;
        }
    }
    if let Some(python) = python {
        let folder = small.to_str().context("the temporary folder's name is not UTF-8; set TMPDIR")?;
        let (script, threads) = (include_str!("../peers/files.py"), rayon::current_num_threads());
        for (name, seconds) in peers::run(python, script, &[threads], &[folder.as_bytes()])? {
            let (row, ..) = OUTPUTS.iter().find(|output| output.1 == name).context("an unknown output")?;
            times.set(row, 1, seconds);
            times.set(row, 2, seconds / times.get(row, 0).context("our time")?);
            times.set(row, 4, process::bytes_in(&small.join(format!("peer.{name}")))? as f64 / 1e6);
        }
    }
    println!("{times}\n{memory}");
    Ok(())
}

/// One uncompressed plane, of the stitching benchmark's tissue.
fn write_input(folder: &Path, Grid { columns, rows }: Grid) -> anyhow::Result<Shape> {
    let shape = Shape { y: rows * SIZE[1], x: columns * SIZE[0], ..Shape::ONE };
    let metadata = Metadata::new(shape, SampleType::U16);
    let mut writer = ImageWriter::create(folder.join(INPUT), &metadata, WriteOptions::new())?;
    let mut band = Array2::zeros((SIZE[1], shape.x));
    for row in 0..rows {
        let views = Vec::from_iter(band.axis_chunks_iter_mut(Axis(1), SIZE[0]).enumerate());
        views.into_par_iter().for_each_init(Camera::new, |camera, (column, mut view)| {
            let position = [column * SIZE[0], row * SIZE[1]].map(|at| at as f64);
            view.assign(&camera.expose(position, &[], (row * columns + column) as u64));
        });
        writer.write_rows(PlaneIndex::default(), row * SIZE[1], &band)?;
    }
    writer.finish()?;
    Ok(shape)
}

/// The output is left for the peers to see.
fn convert(folder: &Path, name: &str, options: &[&str]) -> anyhow::Result<Cost> {
    process::remove(&folder.join(name))?;
    let mut command = Command::new(process::imagekit()?);
    command.arg("convert").args([folder.join(INPUT), folder.join(name)]).args(options);
    process::run(command, None)
}
