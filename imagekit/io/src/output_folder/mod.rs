//! A folder of files that appears whole or not at all.

#[cfg(target_os = "linux")]
mod disk;
mod shared;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, RwLock, Weak};
use std::thread;

use imagekit_core::executor::is_cancelled;
use rayon::prelude::*;
use tempfile::TempDir;

use crate::output_file::{PATIENCE, POLL, abandoned, exists, in_use, is_in_use};
use crate::{Error, Result, WriteOptions};

/// The hidden folder that holds an output, until it is removed. Files are made in it under the lock for reading.
type Draft = RwLock<Option<TempDir>>;

/// What the hidden folder holds: the output, what it replaced, and files that are needed only meanwhile.
const OUTPUT: &str = "output";
const REPLACED: &str = "replaced";
const SCRATCH: &str = "scratch";

/// The draft of every [`OutputFolder`] in the process; `None` once they have been abandoned.
static DRAFTS: Mutex<Option<Vec<Weak<Draft>>>> = Mutex::new(Some(Vec::new()));

/// Removes every unfinished folder, and makes all later ones fail.
pub fn abandon() {
    let mut drafts = DRAFTS.lock().unwrap_or_else(PoisonError::into_inner);
    drafts.take().into_iter().flatten().filter_map(|draft| draft.upgrade()).for_each(|draft| remove(&draft));
}

fn remove(draft: &Draft) {
    let mut draft = draft.write().unwrap_or_else(PoisonError::into_inner);
    let Some(hidden) = draft.take() else { return };
    // Under another name, no other process adds to it meanwhile.
    let aside = hidden.path().with_extension("gone");
    _ = fs::rename(hidden.path(), &aside).and_then(|()| fs::remove_dir_all(aside));
}

/// It is written in a hidden folder beside its destination, and moved by [`finish`](Self::finish). Dropping it removes
/// it, and leaves an earlier folder of that name as it was.
pub struct OutputFolder {
    path: PathBuf,
    /// `path` with symbolic links resolved, so that a link is written through.
    destination: PathBuf,
    overwrite: bool,
    check_replaceable: fn(&Path) -> Result<()>,
    draft: Arc<Draft>,
    #[cfg(target_os = "linux")]
    disk: disk::Disk,
}

impl OutputFolder {
    /// `check_replaceable` refuses what must not be removed from this path, even on request.
    pub fn create(
        path: &Path,
        options: WriteOptions,
        check_replaceable: fn(&Path) -> Result<()>,
    ) -> Result<Self> {
        // A separator at the end would make the system look through a link.
        let path = PathBuf::from_iter(path.components());
        let failed = |error| Error::writing(&path, error);
        let is_taken = check_free(&path, options.overwrite, check_replaceable)?;
        let destination =
            if is_taken { fs::canonicalize(&path) } else { std::path::absolute(&path) }.map_err(failed)?;

        let mut drafts = DRAFTS.lock().unwrap_or_else(PoisonError::into_inner);
        let drafts = drafts.as_mut().ok_or_else(|| abandoned(&path))?;
        let parent = destination.parent().unwrap_or(&destination);
        let hidden = tempfile::Builder::new()
            .prefix(".imagekit-")
            .suffix(".part")
            .tempdir_in(parent)
            .map_err(failed)?;
        if let Ok(earlier) = destination.metadata() {
            // Some file systems have no permissions to set.
            _ = fs::set_permissions(hidden.path(), earlier.permissions());
        }
        [OUTPUT, SCRATCH]
            .iter()
            .try_for_each(|name| fs::create_dir(hidden.path().join(name)))
            .map_err(failed)?;
        #[cfg(target_os = "linux")]
        let disk = disk::Disk::of(hidden.path()).map_err(failed)?;
        let draft = Arc::new(RwLock::new(Some(hidden)));
        drafts.retain(|draft| draft.strong_count() > 0);
        drafts.push(Arc::downgrade(&draft));
        Ok(Self {
            path,
            destination,
            overwrite: options.overwrite,
            check_replaceable,
            draft,
            #[cfg(target_os = "linux")]
            disk,
        })
    }

    /// The name that the folder will have.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Adds `bytes` to a file of the output, which is made if need be, as are the folders that lead to it.
    pub fn append(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        self.write(File::options().append(true).create(true), name, bytes)
    }

    /// Likewise, in place of what the file holds.
    pub fn replace(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        self.write(File::options().write(true).create(true).truncate(true), name, bytes)
    }

    fn write(&self, how: &fs::OpenOptions, name: &str, bytes: &[u8]) -> io::Result<()> {
        self.within(|hidden| {
            let path = name.split('/').fold(hidden.join(OUTPUT), |path, name| path.join(name));
            let open = || how.open(&path);
            let mut file = match open() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    // If someone removed the draft, a new one would lack what was written before.
                    hidden.join(SCRATCH).metadata()?;
                    fs::create_dir_all(path.parent().expect("in the draft")).and_then(|()| open())
                }
                opened => opened,
            }?;
            #[cfg(target_os = "linux")]
            self.disk.count(hidden, bytes.len());
            file.write_all(bytes)
        })
    }

    /// Lends `work` the path of a file that is no part of the output.
    pub fn with_scratch<R>(&self, name: &str, work: impl FnOnce(&Path) -> io::Result<R>) -> io::Result<R> {
        self.within(|hidden| work(&hidden.join(SCRATCH).join(name)))
    }

    fn within<R>(&self, work: impl FnOnce(&Path) -> io::Result<R>) -> io::Result<R> {
        match &*self.draft.read().unwrap_or_else(PoisonError::into_inner) {
            Some(hidden) if !is_cancelled() => work(hidden.path()),
            _ => Err(io::ErrorKind::Interrupted.into()),
        }
    }

    pub fn failure(&self, error: io::Error) -> Error {
        match error.kind() {
            io::ErrorKind::Interrupted => abandoned(&self.path),
            _ => Error::writing(&self.path, error),
        }
    }

    /// Flushes the folder to the disk and gives it its name.
    pub fn finish(self) -> Result<()> {
        self.sync().map_err(|error| self.failure(error))?;
        let mut patience = PATIENCE;
        loop {
            // Files may have been put there meanwhile.
            let is_taken = check_free(&self.path, self.overwrite, self.check_replaceable)?;
            match self.within(|hidden| self.move_out(hidden, is_taken)) {
                Err(error) if is_in_use(&error) && patience.is_zero() => return Err(in_use(&self.path)),
                Err(error) if is_in_use(&error) => thread::sleep(POLL),
                moved => return moved.map_err(|error| self.failure(error)),
            }
            patience = patience.saturating_sub(POLL);
        }
    }

    fn move_out(&self, hidden: &Path, replaces: bool) -> io::Result<()> {
        let (output, replaced) = (hidden.join(OUTPUT), hidden.join(REPLACED));
        if !replaces {
            return fs::rename(output, &self.destination);
        }
        _ = fs::set_permissions(&output, self.destination.metadata()?.permissions());
        #[cfg(target_os = "linux")]
        if disk::exchange(&output, &self.destination).is_ok() {
            return Ok(());
        }
        // The earlier folder waits outside the draft, so that no failure removes it.
        let aside = hidden.with_extension("old");
        fs::rename(&self.destination, &aside)?;
        let moved = fs::rename(output, &self.destination);
        _ = fs::rename(&aside, if moved.is_ok() { &replaced } else { &self.destination });
        moved
    }

    fn sync(&self) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        if self.disk.has_many_files() {
            match self.disk.sync() {
                Err(error) if error.kind() == io::ErrorKind::Unsupported => {}
                synced => return synced,
            }
        }
        self.sync_each(&self.within(|hidden| Ok(hidden.join(OUTPUT)))?)
    }

    fn sync_each(&self, folder: &Path) -> io::Result<()> {
        let entry =
            |entry: io::Result<fs::DirEntry>| entry.and_then(|entry| Ok((entry.path(), entry.file_type()?)));
        let entries: Vec<_> = self.within(|_| folder.read_dir()?.map(entry).collect())?;
        entries.par_iter().try_for_each(|(path, kind)| {
            if kind.is_dir() {
                return self.sync_each(path);
            }
            self.within(|_| {
                let file = File::options().write(true).open(path)?;
                // On macOS `sync_all` empties the drive's own cache too, which is too slow for each of many files.
                #[cfg(unix)]
                let synced = rustix::fs::fsync(file).map_err(Into::into);
                #[cfg(not(unix))]
                let synced = file.sync_all();
                synced
            })
        })
    }
}

impl Drop for OutputFolder {
    fn drop(&mut self) {
        remove(&self.draft);
    }
}

/// Whether something that may be replaced has this name. Anything else there is an error.
fn check_free(path: &Path, overwrite: bool, check_replaceable: fn(&Path) -> Result<()>) -> Result<bool> {
    if path.symlink_metadata().is_err() {
        return Ok(false);
    }
    check_replaceable(path)?;
    if overwrite { Ok(true) } else { Err(exists(path)) }
}
