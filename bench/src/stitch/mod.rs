//! `imagekit stitch`, as a whole process, on a generated scan whose files are in the page cache.

mod command;
mod errors;
pub mod rounds;
mod scan;
mod scene;

use std::path::Path;
use std::time::Instant;

use anyhow::Context as _;
use imagekit::cuda_driver::Context;

use self::command::Stitch;
pub use self::scan::Grid;
use self::scan::Scan;
pub use self::scene::{Camera, SIZE, scramble, spline};
use crate::table::Table;
use crate::{peers, processes, timing};

/// As large as the scan that MIST's authors time.
pub const LARGE: Grid = Grid { columns: 42, rows: 59 };
/// For the peers on the CPU.
pub const SMALL: Grid = Grid { columns: 10, rows: 10 };

const POSITIONS: &str = "positions, s";

/// Writes a scan and its truth to a folder.
pub fn write_scan(folder: &Path, grid: Grid) -> anyhow::Result<Scan> {
    let (scan, start) = (Scan::new(grid), Instant::now());
    scan.write(folder)?;
    eprintln!("wrote {grid} tiles to {} in {:.1?}", folder.display(), start.elapsed());
    Ok(scan)
}

/// Places and fuses a scan, and a corner with a tenth of its tiles.
pub fn run(gpu: &Context, grid: Grid) -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let stitch = Stitch::new("gpu", folder.path())?;
    let whole = write_scan(folder.path(), grid)?;
    let [columns, rows] =
        [grid.columns, grid.rows].map(|side| (side as f64 / 10_f64.sqrt()).round().max(1.0) as usize);
    let scans = [whole.corner(Grid { columns, rows }), whole];
    let mut table =
        Table::new("`imagekit stitch`, tiles of 1392×1040 u16", scans.iter().map(|scan| scan.grid));
    let mut engines = processes::engines_table();
    for (column, scan) in scans.iter().enumerate() {
        scan.write_layout(folder.path())?;
        let placed = stitch.place(Some(gpu))?;
        let seconds =
            timing::middle((0..3).map(|_| Ok(stitch.place(None)?.seconds)).collect::<anyhow::Result<_>>()?);
        table.set(POSITIONS, column, seconds);
        table.set("positions, peak RAM, MB", column, placed.ram_bytes as f64 / 1e6);
        table.set("positions, peak device memory, MB", column, placed.device_bytes as f64 / 1e6);
        let (errors, doubted) =
            (errors::tabulate(scan, &stitch.positions, column, &mut table)?, stitch.doubted()?);
        let misplaced = || errors.iter().zip(&doubted).filter(|(error, _)| **error > 0.5);
        table.set("tiles over 0.5 px off", column, misplaced().count() as f64);
        table.set("of these, named in a warning", column, misplaced().filter(|(_, is)| **is).count() as f64);
        table.set("tiles named in all", column, doubted.iter().filter(|is| **is).count() as f64);

        let row = format!("`stitch`, {} tiles of 1392×1040", scan.grid);
        processes::compare_engines(&mut engines, &row, |device| {
            Stitch::new(device, folder.path())?.place(None)
        })?;

        let (fused, bytes) = stitch.fuse("mosaic.ome.tif")?;
        table.set("with `-o`, s", column, fused.seconds);
        table.set("with `-o`, s more", column, fused.seconds - seconds);
        table.set("with `-o`, peak RAM, MB", column, fused.ram_bytes as f64 / 1e6);
        table.set("the mosaic's file, MB", column, bytes as f64 / 1e6);

        let (zarr, bytes) = stitch.fuse("mosaic.ome.zarr")?;
        table.set("to OME-Zarr, s", column, zarr.seconds);
        table.set("to OME-Zarr, times as long as to TIFF", column, zarr.seconds / fused.seconds);
        table.set("to OME-Zarr, peak RAM, MB", column, zarr.ram_bytes as f64 / 1e6);
        table.set("to OME-Zarr, its files, MB", column, bytes as f64 / 1e6);
    }
    println!("{table}\n{engines}");
    Ok(())
}

/// Places a scan on the CPU, as do the peers.
pub fn against_peers(python: Option<&str>, grid: Grid) -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let stitch = Stitch::new("cpu", folder.path())?;
    let scan = write_scan(folder.path(), grid)?;
    let ours = timing::median(|| stitch.place(None))?;
    let mut runs = vec![("imagekit `--device cpu`".to_owned(), ours, stitch.positions)];
    if let Some(python) = python {
        let (script, name) = (include_str!("../../peers/stitching.py"), folder.path().to_str());
        let name = name.context("the temporary folder's name is not UTF-8; set TMPDIR")?;
        let times = peers::run(python, script, &[grid.columns, grid.rows], &[name.as_bytes()])?;
        let positions = (0..).map(|number| folder.path().join(format!("peer{number}.txt")));
        runs.extend(times.into_iter().zip(positions).map(|((name, seconds), file)| (name, seconds, file)));
    }
    let title = format!("{grid} tiles of 1392×1040 u16, {} threads", rayon::current_num_threads());
    let mut table = Table::new(&title, runs.iter().map(|(name, ..)| name));
    for (column, (_, seconds, positions)) in runs.iter().enumerate() {
        table.set(POSITIONS, column, *seconds);
        table.set("times as long", column, seconds / ours);
        errors::tabulate(&scan, positions, column, &mut table)?;
    }
    println!("{table}");
    Ok(())
}
