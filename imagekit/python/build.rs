//! Names the sources that decide what a task means. Two installs from git may differ, and yet have one version.

use std::path::Path;
use std::{fs, io};

/// FNV-1a of the files' contents, in the order of their names.
fn hash(path: &Path, start: u64) -> io::Result<u64> {
    if !path.is_dir() {
        return Ok(fs::read(path)?
            .iter()
            .fold(start, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)));
    }
    let mut entries = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.retain(|entry| entry.is_dir() || entry.extension().is_some_and(|ending| ending == "rs"));
    entries.sort();
    entries.iter().try_fold(start, |start, entry| hash(entry, start))
}

fn main() -> io::Result<()> {
    let mut all = 0xcbf2_9ce4_8422_2325;
    for folder in ["../src", "../core/src", "../cpu/src", "../io/src"] {
        println!("cargo::rerun-if-changed={folder}");
        all = hash(Path::new(folder), all)?;
    }
    println!("cargo::rustc-env=IMAGEKIT_SOURCES={all:016x}");
    Ok(())
}
