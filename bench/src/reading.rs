//! Reading uncompressed CZI and ND2 files into new memory, against czifile and nd2 on the same cores.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use anyhow::ensure;
use imagekit::io::ImageFile;
use imagekit::{Buffer, Source};

use crate::instrument_files::Movie;
use crate::table::Table;
use crate::{peers, timing};

const SIDE: usize = 2048;
const PLANES: usize = 24;
/// Each file's format and channels.
const FILES: [(&str, usize); 4] = [("CZI", 1), ("CZI", 3), ("ND2", 1), ("ND2", 3)];
const BUDGET: Duration = Duration::from_millis(400);

fn read(path: &Path) -> anyhow::Result<Buffer> {
    Ok(Buffer::of(&ImageFile::open(path)?)?)
}

pub fn run(python: Option<&str>) -> anyhow::Result<()> {
    let mut samples = vec![0_u16; PLANES * SIDE * SIDE];
    fastrand::Rng::with_seed(1).fill(bytemuck::cast_slice_mut(&mut samples));
    let checksum = crc32fast::hash(bytemuck::cast_slice(&samples));
    let columns = FILES.map(|(format, channels)| format!("{format}, c = {channels}"));
    let mut table = Table::new(&format!("ms for {PLANES} planes of {SIDE}×{SIDE} u16"), columns);
    let one_core = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;

    for (column, (format, channels)) in FILES.into_iter().enumerate() {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("movie").with_extension(format.to_lowercase());
        let (movie, file) = (Movie { side: SIDE, channels, samples: &samples }, File::create(&path)?);
        if format == "CZI" { movie.write_czi(&file) } else { movie.write_nd2(&file) }?;
        // Otherwise the disk is still being written while the file is read.
        file.sync_all()?;

        let (image, mut pixels) = (read(&path)?, vec![0_u16; samples.len()]);
        image.read(&image.shape().whole(), bytemuck::cast_slice_mut(&mut pixels))?;
        ensure!(image.shape().c == channels && pixels == samples, "the {format} file is misread");
        drop((image, pixels));

        let time = || timing::median_within(BUDGET, || read(&path));
        table.set("imagekit, one core", column, 1e3 * one_core.install(time)?);
        table.set(&format!("imagekit, {} cores", rayon::current_num_threads()), column, 1e3 * time()?);
        if let Some(python) = python {
            let (script, path) = (include_str!("../peers/reading.py"), path.as_os_str().as_encoded_bytes());
            for (name, seconds) in peers::run(python, script, &[checksum as usize], &[path])? {
                table.set(&name, column, 1e3 * seconds);
            }
        }
    }
    println!("{table}");
    Ok(())
}
