//! Whole processes of the command: first runs, and `auto` beside both engines. The inputs are in the page cache.

use std::path::Path;
use std::process::Command;

use imagekit::Shift;
use imagekit::io::{WriteOptions, write_image};
use imagekit::ndarray::Axis;
use rayon::prelude::*;

use crate::pairs::{Pairs, Scene};
use crate::process::{self, Cost};
use crate::stitch;
use crate::table::Table;

/// A command is repeated until it has taken so many seconds, or has run so often.
const BUDGET: f64 = 0.3;
const MOST_RUNS: usize = 3;

const DEMO: (&str, &str) = ("`demo`", "demo --out demo");
const PAIR: (&str, &str) = ("`register`, a pair of 512×512", "register a512.tif b512.tif");
const MOVIE: (&str, &str) = ("`drift -o`, 50 frames of 512×512", "drift 50.tif -o steady.tif");
const MEDIAN: (&str, &str) =
    ("`filter median`, r = 2, 512×512×50", "filter median 50.tif median.tif --radius 2");

/// Each job's row and command line.
const FIRST_RUNS: [(&str, &str); 4] = [DEMO, PAIR, MOVIE, MEDIAN];
const LADDER: [(&str, &str); 8] = [
    PAIR,
    ("`register`, a pair of 4096×4096", "register a4096.tif b4096.tif"),
    DEMO,
    ("`stitch`, 10×10 tiles of 1392×1040", "stitch scan/TileConfiguration.txt"),
    MOVIE,
    ("`drift`, 1500 frames of 512×512", "drift 1500.tif"),
    MEDIAN,
    ("`filter median`, r = 5, 512×512×400", "filter median 400.tif large.tif --radius 5"),
];

pub fn run() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    write_inputs(folder)?;
    let command = |device: &str, line: &str, cache: &str| -> anyhow::Result<Command> {
        let mut command = Command::new(process::imagekit()?);
        command.current_dir(folder).env("CUDA_CACHE_PATH", folder.join(cache));
        command.args(["--device", device]).args(line.split(' ')).arg("--overwrite");
        Ok(command)
    };

    let mut first = Table::new("s on the GPU, with the driver's cache", ["empty", "filled"]);
    for (number, (row, line)) in FIRST_RUNS.into_iter().enumerate() {
        for column in 0..2 {
            first.set(
                row,
                column,
                process::run(command("gpu", line, &format!("cache{number}"))?, None)?.seconds,
            );
        }
    }
    println!("{first}");

    LADDER
        .par_iter()
        .try_for_each(|(_, line)| process::run(command("gpu", line, "cache")?, None).map(drop))?;
    let mut engines = engines_table();
    for (row, line) in LADDER {
        compare_engines(&mut engines, row, |device| process::run(command(device, line, "cache")?, None))?;
    }
    println!("{engines}");
    Ok(())
}

pub fn engines_table() -> Table {
    let title = format!("s with {} threads (what `auto` took)", rayon::current_num_threads());
    Table::new(&title, ["`cpu`", "`gpu`", "`auto`", "times the quicker"])
}

/// Adds a row with the least time of each `--device`.
pub fn compare_engines(
    table: &mut Table,
    job: &str,
    run: impl Fn(&'static str) -> anyhow::Result<Cost>,
) -> anyhow::Result<()> {
    let least = |device| {
        let mut costs = vec![run(device)?];
        while costs.len() < MOST_RUNS && costs.iter().map(|cost| cost.seconds).sum::<f64>() < BUDGET {
            costs.push(run(device)?);
        }
        anyhow::Ok(costs.into_iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)).expect("one run or more"))
    };
    let [cpu, gpu, auto] = [least("cpu")?, least("gpu")?, least("auto")?];
    let row = format!("{job} ({})", if auto.messages.contains("using GPU") { "GPU" } else { "CPU" });
    let cells = [cpu.seconds, gpu.seconds, auto.seconds, auto.seconds / cpu.seconds.min(gpu.seconds)];
    cells.into_iter().enumerate().for_each(|(column, value)| table.set(&row, column, value));
    Ok(())
}

fn write_inputs(folder: &Path) -> anyhow::Result<()> {
    for side in [512, 4096] {
        let Pairs { references, moving, .. } = Pairs::new([side; 2], 1, 0);
        for (name, stack) in [("a", references), ("b", moving)] {
            let path = folder.join(format!("{name}{side}.tif"));
            write_image(path, stack.index_axis(Axis(0), 0), WriteOptions::new())?;
        }
    }
    let random = &mut fastrand::Rng::with_seed(0);
    let scene = Scene::new([512; 2], random);
    for count in [50, 400, 1500] {
        let mut along = || 10.0 * (random.f64() - 0.5);
        let movie = scene.views(&Vec::from_iter((0..count).map(|_| Shift::xy(along(), along()))), 0);
        write_image(folder.join(format!("{count}.tif")), movie.view(), WriteOptions::new())?;
    }
    stitch::write_scan(&folder.join("scan"), stitch::SMALL).map(drop)
}
