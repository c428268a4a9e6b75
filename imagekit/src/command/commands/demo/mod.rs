//! `imagekit demo`.

mod scene;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use crate::io::{ColorModel, ImageWriter, Metadata, OutputFile, SampleType, Shape};
use crate::ndarray::Axis;
use crate::stitch::{
    FuseOptions, Grid, Layout, Mosaic, PlaceOptions, Placement, Position, PositionsFormat, PositionsWriter,
    Scan, place, report,
};
use crate::{Interpolation, Workload, Xy};
use anyhow::Context;
use fastrand::Rng;
use rayon::prelude::*;

use self::scene::{Scene, normal};
use super::Outcome;
use crate::command::console;
use crate::command::device::Device;
use crate::command::files::OutputArgs;

/// Columns and rows.
const GRID: [usize; 2] = [5, 4];
const TILE: [usize; 2] = [384, 288];
/// In percent.
const OVERLAP: f64 = 15.0;
/// The standard deviation of the stage's error along each axis, in pixels.
const STAGE_ERROR: f64 = 5.0;

const LAYOUT: &str = "TileConfiguration.txt";
const POSITIONS: &str = "TileConfiguration.registered.txt";
const MOSAIC: &str = "mosaic.ome.tif";
const REPORT: &str = "report.html";

#[derive(clap::Args)]
pub struct Args {
    /// The folder for the tiles, their layout, the mosaic and the report [default: a new one, imagekit-demo]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    #[command(flatten)]
    writing: OutputArgs,
}

pub fn run(args: &Args, device: Device) -> anyhow::Result<Outcome> {
    let folder = args.out.clone().unwrap_or_else(unused_folder);
    let writing = args.writing.options();
    let (engine, (scan, truth)) =
        device.start_during(|| make_scan(&folder, &args.writing), |(scan, _)| Workload::placing(scan))?;

    let start = Instant::now();
    let placement = place(&engine, &scan, PlaceOptions::new(), |_| {})?;
    let seconds = start.elapsed().as_secs_f64();
    console::warn_all(None, placement.warnings());

    PositionsWriter::create(folder.join(POSITIONS), &scan, PositionsFormat::Fiji, writing)?
        .write(&scan, &placement)?;
    let mosaic =
        Mosaic::new(&scan, placement.positions(), FuseOptions::new().interpolation(Interpolation::Cubic))?;
    mosaic.write(folder.join(MOSAIC), writing, |_| {})?;
    let mut page = OutputFile::create(folder.join(REPORT), writing)?;
    page.append(report(&mosaic, &placement, PlaceOptions::new())?.as_bytes())?;
    page.finish()?;

    let ([columns, rows], [width, height]) = (GRID, TILE);
    console::print(format_args!(
        "A scan of {columns}×{rows} shaded, noisy tiles of {width}×{height} pixels, placed on {engine} in {seconds:.2} s\n\
         {placement}\n\n\
         RMS error {:.3} px against the truth; the stage's was {:.1} px\n\n\
         Look at {}, and at {}. To stitch the tiles yourself:\n  imagekit stitch {} -o mosaic.png",
        rms_error(placement.positions(), &truth),
        rms_error(Placement::of_layout(&scan).positions(), &truth),
        folder.join(REPORT).display(),
        folder.join(MOSAIC).display(),
        folder.join(LAYOUT).display(),
    ))?;
    Ok(Outcome::Done)
}

fn unused_folder() -> PathBuf {
    let name = |n| PathBuf::from(if n == 1 { "imagekit-demo".into() } else { format!("imagekit-demo-{n}") });
    (1..).map(name).find(|folder| folder.symlink_metadata().is_err()).expect("an endless range")
}

/// Writes the tiles and their layout, and returns them with their true positions.
fn make_scan(folder: &Path, writing: &OutputArgs) -> anyhow::Result<(Scan<'static>, Vec<Position>)> {
    fs::create_dir_all(folder).with_context(|| format!("{}: cannot make the folder", folder.display()))?;
    for name in [LAYOUT, POSITIONS, MOSAIC, REPORT] {
        OutputFile::create(folder.join(name), writing.options())?;
    }
    let steps = TILE.map(|side| side as f64 * (1.0 - OVERLAP / 100.0));
    let scene = Scene::new([0, 1].map(|axis| GRID[axis] as f64 * steps[axis]), &mut Rng::with_seed(0));
    let shape = Shape { t: 1, z: 1, c: 3, y: TILE[1], x: TILE[0] };
    let mut metadata = Metadata::new(shape, SampleType::U8);
    metadata.color = ColorModel::Rgb;

    let photograph = |n: usize| {
        let (random, cell) = (&mut Rng::with_seed(n as u64 + 1), [n % GRID[0], n / GRID[0]]);
        let corner = [0, 1].map(|axis| cell[axis] as f64 * steps[axis] + STAGE_ERROR * normal(random));
        let path = folder.join(format!("tile_r{}_c{}.tif", cell[1], cell[0]));
        let mut writer = ImageWriter::create(path, &metadata, writing.options())?;
        let picture = scene.photograph(corner, TILE, random);
        for plane in shape.planes() {
            writer.write_plane(plane, picture.index_axis(Axis(0), plane.c))?;
        }
        writer.finish().map(|()| Position::xy(corner[0], corner[1]))
    };
    let truth = (0..GRID[0] * GRID[1]).into_par_iter().map(photograph).collect::<Result<_, _>>()?;

    let grid = Grid::new("tile_r{r}_c{c}.tif", Xy::all(OVERLAP)).size(GRID[0], GRID[1]);
    let scan = Scan::open(&Layout::from_grid(folder, &grid)?)?;
    PositionsWriter::create(folder.join(LAYOUT), &scan, PositionsFormat::Fiji, writing.options())?
        .write(&scan, &Placement::of_layout(&scan))?;
    Ok((scan, truth))
}

/// Leaves out the offset that all tiles share, which means nothing.
fn rms_error(positions: &[Position], truth: &[Position]) -> f64 {
    let errors = || positions.iter().zip(truth).map(|(&found, &truth)| found - truth);
    let count = truth.len() as f64;
    let mean = errors().sum::<Position>() / count;
    (errors().map(|error| (error - mean).dot(error - mean)).sum::<f64>() / count).sqrt()
}
