//! `imagekit filter`, as a whole process from file to file, beside a plain copy. The input is in the page cache, and
//! every output is flushed to the disk.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use imagekit::io::{ImageWriter, Metadata, PlaneIndex, SampleType, Shape, WriteOptions};
use imagekit::ndarray::ArrayView3;

use crate::filters::noise;
use crate::table::Table;
use crate::{process, timing};

/// 2.1 GB.
const SIZE: [usize; 3] = [1024, 1024, 1024];
/// The planes after which the noise repeats.
const PERIOD: usize = 64;
const RUNS: usize = 3;

/// Each row, its filter, and the steps that follow it.
const JOBS: [(&str, &str, &[&str]); 3] = [
    ("minimum, radius 2", "min --radius 2", &[]),
    ("top-hat, radius 5", "top-hat --radius 5", &[]),
    ("median 1, Gaussian 1, top-hat 5", "median --radius 1", &["gaussian --sigma 1", "top-hat --radius 5"]),
];

/// Times the jobs whose rows contain one of `rows`, or all if there is none.
pub fn run(rows: &[String]) -> anyhow::Result<()> {
    const COPY: &str = "a plain copy";
    let folder = tempfile::tempdir()?;
    let [input, output] = ["in.ome.tif", "out.ome.tif"].map(|name| folder.path().join(name));
    write_input(&input)?;
    let mut jobs = Vec::from(JOBS);
    jobs.retain(|job| rows.is_empty() || rows.iter().any(|words| job.0.contains(words)));

    // The disk's speed drifts, so they take turns.
    let (mut copies, mut times) = (Vec::new(), vec![Vec::new(); jobs.len()]);
    for _ in 0..RUNS {
        copies.push(copy(&input, &output)?);
        process::remove(&output)?;
        eprintln!("{COPY}: {:.2} s", copies[copies.len() - 1]);
        for ((row, filter, later), times) in jobs.iter().zip(&mut times) {
            let mut command = Command::new(process::imagekit()?);
            command.args(["--device", "gpu", "filter"]).args(filter.split(' ')).args([&input, &output]);
            command.args(later.iter().flat_map(|step| ["--then", step]));
            times.push(process::run(command, None)?.seconds);
            process::remove(&output)?;
            eprintln!("{row}: {:.2} s", times[times.len() - 1]);
        }
    }

    let [x, y, z] = SIZE;
    let mut table = Table::new(&format!("{x}×{y}×{z} u16, file to file"), ["s", "over the copy's"]);
    let copy = timing::middle(copies);
    table.set(COPY, 0, copy);
    for ((row, ..), seconds) in jobs.iter().zip(times.into_iter().map(timing::middle)) {
        table.set(row, 0, seconds);
        table.set(row, 1, seconds / copy);
    }
    println!("{table}");
    Ok(())
}

fn write_input(path: &Path) -> anyhow::Result<()> {
    let (metadata, [x, y, z]) = (Metadata::new(Shape::of(SIZE), SampleType::U16), SIZE);
    let (mut writer, noise) =
        (ImageWriter::create(path, &metadata, WriteOptions::new())?, noise([x, y, PERIOD]));
    for z in (0..z).step_by(PERIOD) {
        writer.write_slab(
            PlaneIndex { z, ..PlaneIndex::default() },
            ArrayView3::from_shape([PERIOD, y, x], &noise)?,
        )?;
    }
    Ok(writer.finish()?)
}

/// The seconds that it takes to read, write and flush a file, as `dd bs=8M conv=fsync` does.
fn copy(from: &Path, to: &Path) -> io::Result<f64> {
    let (start, mut output) = (Instant::now(), File::create(to)?);
    // Given two files, `io::copy` may have the file system share their blocks, which copies nothing.
    let input: Box<dyn Read> = Box::new(File::open(from)?);
    io::copy(&mut BufReader::with_capacity(8 << 20, input), &mut output)?;
    output.sync_all().map(|()| start.elapsed().as_secs_f64())
}
