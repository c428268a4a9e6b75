//! `imagekit stitch --cycle` on three rounds of a generated slide, beside ASHLAR.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context as _, ensure};
use imagekit::io::{self, WriteOptions};
use imagekit::{Shift, Transform, Xyz};
use rayon::prelude::*;
use serde_json::Value;

use super::scan::{Grid, JITTER, Scan};
use super::scene::{SIZE, expose_turned};
use crate::table::Table;
use crate::{peers, process, timing};

/// How the slide lies in each round: its shift, turn in degrees and scale; and how much of its stain is left.
const ROUNDS: [(Shift, f64, f64, f32); 3] = [
    (Shift::ZERO, 0.0, 1.0, 1.0),
    (Shift::xy(83.0, -57.0), 0.0, 1.0, 0.7),
    (Shift::xy(-64.0, 41.0), 0.2, 1.001, 0.5),
];
const NAMES: [&str; 3] = ["", "the shifted round", "the turned round"];

/// For each round and tile, what takes its pixels to one frame.
type Transforms = Vec<Vec<Transform>>;

pub fn run(python: Option<&str>, grid: Grid) -> anyhow::Result<()> {
    let (folder, program) = (tempfile::tempdir()?, process::imagekit()?);
    let truth = write(folder.path(), grid)?;
    let command = |more: &[&str]| {
        let mut command = Command::new(&program);
        command
            .current_dir(folder.path())
            .args(["--device", "cpu", "stitch", "round0", "--cycle", "round1", "--cycle", "round2"]);
        command.args(["--pattern", "tile_r{rrr}_c{ccc}.tif", "--overlap", "10", "--json"]).args(more);
        command
    };
    let found = command(&[]).output()?;
    ensure!(found.status.success(), "imagekit failed: {}", String::from_utf8_lossy(&found.stderr));
    let time = |more| {
        (0..3)
            .map(|_| Ok(process::run(command(more), None)?.seconds))
            .collect::<anyhow::Result<_>>()
            .map(timing::middle)
    };
    let times = [time(&[])?, time(&["-o", "mosaic.ome.tif", "--overwrite"])?];
    let mut runs = vec![(
        "imagekit `--device cpu`",
        times,
        ours(&serde_json::from_slice(&found.stdout)?).context("unexpected JSON")?,
    )];
    if let Some(python) = python {
        let name = folder.path().to_str().context("the temporary folder's name is not UTF-8; set TMPDIR")?;
        let times =
            peers::run(python, include_str!("../../peers/rounds.py"), &[ROUNDS.len()], &[name.as_bytes()])?;
        let positions: Vec<Vec<[f64; 2]>> =
            serde_json::from_slice(&fs::read(folder.path().join("ashlar.json"))?)?;
        let shifts = |round: Vec<[f64; 2]>| round.into_iter().map(|[y, x]| Shift::xy(x, y).into()).collect();
        runs.push(("ASHLAR", [times[0].1, times[1].1], positions.into_iter().map(shifts).collect()));
    }

    let title = format!("three rounds of {grid} tiles, {} threads", rayon::current_num_threads());
    let mut table = Table::new(&title, runs.iter().map(|(name, ..)| name));
    for (column, (_, own, found)) in runs.iter().enumerate() {
        for (what, (own, ours)) in ["aligning", "with the mosaic"].into_iter().zip(own.iter().zip(times)) {
            table.set(&format!("{what}, s"), column, *own);
            table.set(&format!("{what}, times as long"), column, own / ours);
        }
        for (round, name) in NAMES.iter().enumerate().skip(1) {
            let errors = errors(found, &truth, round);
            let squares = errors.iter().map(|error| error * error).sum::<f64>();
            table.set(&format!("{name}, RMS error, px"), column, (squares / errors.len() as f64).sqrt());
            table.set(&format!("{name}, worst error, px"), column, errors.into_iter().fold(0.0, f64::max));
        }
    }
    println!("{table}");
    Ok(())
}

/// Writes a folder of tiles for each round, and returns what takes their pixels to the slide.
fn write(folder: &Path, grid: Grid) -> anyhow::Result<Transforms> {
    let (scan, start, mut random) = (Scan::new(grid), Instant::now(), fastrand::Rng::with_seed(2));
    let [x, y] = grid.nominal(scan.truth.len() - 1);
    let centre = Xyz::xy(x + SIZE[0] as f64, y + SIZE[1] as f64) * 0.5;
    let mut all = Transforms::new();
    for (round, (shift, degrees, scale, stain)) in ROUNDS.into_iter().enumerate() {
        let to_slide = (Transform::from(shift) * Transform::turn(degrees, scale).about(centre)).inverse();
        let tile = |tile: usize| {
            let [x, y] = grid.nominal(tile).map(|at| at + JITTER * (2.0 * random.f64() - 1.0));
            to_slide * Shift::xy(x, y).into()
        };
        let (tiles, folder) =
            (Vec::from_iter((0..scan.truth.len()).map(tile)), folder.join(format!("round{round}")));
        fs::create_dir(&folder)?;
        tiles.par_iter().enumerate().try_for_each(|(tile, &to_slide)| {
            let pixels = expose_turned(to_slide, stain, (round * tiles.len() + tile) as u64);
            io::write_image(folder.join(scan.name(tile)), pixels.view(), WriteOptions::new())
        })?;
        all.push(tiles);
    }
    eprintln!("wrote three rounds of {grid} tiles in {:.1?}", start.elapsed());
    Ok(all)
}

fn ours(report: &Value) -> Option<Transforms> {
    let position = |tile: &Value| {
        Some(Shift::xy(tile["position"]["x"].as_f64()?, tile["position"]["y"].as_f64()?).into())
    };
    let matrix = |tile: &Value| {
        let [x, y, _]: [[f64; 3]; 3] = serde_json::from_value(tile["matrix"].clone()).ok()?;
        Some(Transform::from_rows([[x[0], x[1], 0.0, x[2]], [y[0], y[1], 0.0, y[2]], [0.0, 0.0, 1.0, 0.0]]))
    };
    let later = report["rounds"]
        .as_array()?
        .iter()
        .map(|round| round["tiles"].as_array()?.iter().map(matrix).collect());
    [report["tiles"].as_array()?.iter().map(position).collect()].into_iter().chain(later).collect()
}

/// At 5×5 points of each tile of a round, how far it lies from the same content in the first round's tile.
fn errors(found: &Transforms, truth: &Transforms, round: usize) -> Vec<f64> {
    let of_tile = |tile: usize| {
        let right = found[0][tile] * truth[0][tile].inverse() * truth[round][tile];
        let points = (0..25).map(|n| Xyz::of([n % 5 * SIZE[0] / 4, n / 5 * SIZE[1] / 4, 0]));
        points.map(move |point| (found[round][tile].apply(point) - right.apply(point)).length())
    };
    (0..truth[round].len()).flat_map(of_tile).collect()
}
