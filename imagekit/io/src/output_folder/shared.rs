//! Adding files to a folder that another process is writing.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{OUTPUT, OutputFolder, SCRATCH};
use crate::{Error, ErrorKind, Result, WriteOptions};

impl OutputFolder {
    /// The hidden folder, by which others know it.
    pub fn share(&self) -> io::Result<PathBuf> {
        #[cfg(target_os = "linux")]
        self.disk.expect_many_files();
        self.within(|hidden| Ok(hidden.to_owned()))
    }

    /// Where the files of the output lie meanwhile.
    pub fn output_in(hidden: &Path) -> PathBuf {
        hidden.join(OUTPUT)
    }

    /// One for some files of the output `path`. It lies in that one's `hidden` folder, and so goes with it.
    pub fn part_of(path: &Path, hidden: &Path) -> Result<Self> {
        if !hidden.join(SCRATCH).is_dir() {
            let message =
                "a worker cannot see its folder; write to a disk that all of them have under this path";
            return Err(Error::new(path, ErrorKind::System(io::ErrorKind::NotFound), message));
        }
        let mut part = Self::create(&hidden.join(SCRATCH).join("part"), WriteOptions::new(), |_| Ok(()))?;
        part.path = path.into();
        Ok(part)
    }

    /// Flushes its files, and moves each into the output in `hidden`.
    pub fn merge_into(&self, hidden: &Path) -> io::Result<()> {
        self.sync()?;
        self.within(|own| merge(&own.join(OUTPUT), &hidden.join(OUTPUT)))
    }
}

/// Folders are made one by one, so that an output which was removed does not come back.
fn merge(from: &Path, to: &Path) -> io::Result<()> {
    for entry in from.read_dir()?.collect::<io::Result<Vec<_>>>()? {
        let target = to.join(entry.file_name());
        if !entry.file_type()?.is_dir() {
            fs::rename(entry.path(), target)?;
            continue;
        }
        match fs::create_dir(&target) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
            _ => merge(&entry.path(), &target)?,
        }
    }
    Ok(())
}
