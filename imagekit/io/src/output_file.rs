use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::channel;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use imagekit_core::executor::is_cancelled;
use tempfile::{PathPersistError, TempPath};

use crate::{Error, ErrorKind, Remedy, Result, Warning, WriteOptions};

/// How often a wait looks whether the job is cancelled.
pub(crate) const POLL: Duration = Duration::from_millis(20);
/// How long to wait for a file that is in use. On Windows, virus scanners and indexers open new files for a moment.
pub(crate) const PATIENCE: Duration = Duration::from_secs(3);

/// A file of any kind that appears whole or not at all.
///
/// It is written under a hidden name beside its destination, and renamed by [`finish`](Self::finish). Dropping
/// it removes it, and leaves an earlier file of that name as it was.
///
/// ```
/// use imagekit_io::{OutputFile, WriteOptions};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("shifts.csv");
/// let mut table = OutputFile::create(&path, WriteOptions::new())?;
/// table.append(b"x,y\n")?;
/// assert!(!path.exists());
/// table.finish()?;
/// assert!(path.exists());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct OutputFile {
    path: PathBuf,
    /// `path` with symbolic links resolved, so that a link is written through.
    destination: PathBuf,
    overwrite: bool,
    file: File,
    draft: Draft,
}

/// The temporary file of every [`OutputFile`] in the process; `None` once they have been abandoned.
static DRAFTS: Mutex<Option<Vec<TempPath>>> = Mutex::new(Some(Vec::new()));

fn drafts() -> MutexGuard<'static, Option<Vec<TempPath>>> {
    DRAFTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes every unfinished output of this process, and makes all later ones fail.
///
/// A program calls this before it exits without running destructors, as on Ctrl-C. It takes a lock, so call it
/// from a thread and not from a signal handler.
pub fn abandon_outputs() {
    *drafts() = None;
    crate::output_folder::abandon();
}

/// An entry of [`DRAFTS`], whose file is removed on drop.
#[derive(Debug)]
struct Draft(PathBuf);

impl Draft {
    fn take(&self, drafts: &mut Option<Vec<TempPath>>) -> Option<TempPath> {
        let drafts = drafts.as_mut()?;
        let position = drafts.iter().position(|draft| **draft == *self.0)?;
        Some(drafts.swap_remove(position))
    }

    /// `None` if it has been abandoned. After a failure it is still a draft.
    fn rename(&self, destination: &Path, overwrite: bool) -> Option<io::Result<()>> {
        let mut drafts = drafts();
        let mut written = self.take(&mut drafts)?;
        let renamed = if overwrite {
            // Unlike `persist`, this replaces an open file where Windows can.
            match fs::rename(&written, destination) {
                Ok(()) => {
                    written.disable_cleanup(true);
                    Ok(())
                }
                Err(error) => Err(PathPersistError { error, path: written }),
            }
        } else {
            written.persist_noclobber(destination)
        };
        Some(renamed.map_err(|failure| {
            drafts.get_or_insert_default().push(failure.path);
            failure.error
        }))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        self.take(&mut drafts());
    }
}

impl OutputFile {
    /// Starts the file `path`. Create outputs before long work, so that a bad path fails at once.
    ///
    /// # Errors
    /// If `path` exists and may not be [replaced](WriteOptions::overwrite), if it is not a regular file, or if its folder cannot be
    /// written. On Windows also if it is read-only, or another program holds it open.
    pub fn create(path: impl AsRef<Path>, options: WriteOptions) -> Result<Self> {
        let (path, overwrite) = (path.as_ref(), options.overwrite);
        let failed = |error| Error::writing(path, error);
        let earlier = path.metadata().ok();
        if earlier.as_ref().is_some_and(|earlier| !earlier.is_file()) {
            return Err(Error::invalid(path, "this is a folder or a device; give the name of a file"));
        }
        if !overwrite && path.symlink_metadata().is_ok() {
            return Err(exists(path));
        }
        #[cfg(windows)]
        if let Some(earlier) = &earlier {
            check_replaceable(path, earlier)?;
        }
        let destination = if earlier.is_some() { fs::canonicalize(path) } else { std::path::absolute(path) }
            .map_err(failed)?;

        let mut drafts = drafts();
        let drafts = drafts.as_mut().ok_or_else(|| abandoned(path))?;
        let (file, draft) = tempfile::Builder::new()
            .prefix(".imagekit-")
            .suffix(".part")
            .make_in(destination.parent().unwrap_or(&destination), |name| File::create_new(name))
            .map_err(failed)?
            .into_parts();
        if let Some(earlier) = earlier {
            // Some file systems have no permissions to set.
            _ = file.set_permissions(earlier.permissions());
        }
        let name = draft.to_path_buf();
        drafts.push(draft);
        Ok(Self { path: path.to_owned(), destination, overwrite, file, draft: Draft(name) })
    }

    /// The name that the file will have.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Adds `bytes` to the file, unbuffered.
    ///
    /// # Errors
    /// If the disk is full or fails.
    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(|error| Error::writing(&self.path, error))
    }

    /// Flushes the file to the disk and gives it its name.
    ///
    /// Drop any [`ImageFile`](crate::ImageFile) of that name first: on many disks, Windows cannot replace an open file.
    ///
    /// # Errors
    /// If the disk is full or fails, or if a file of that name has appeared and may not be replaced.
    pub fn finish(self) -> Result<()> {
        self.sync(File::sync_all).map_err(|error| Error::writing(&self.path, error))?;
        let Self { path, destination, overwrite, file, draft } = self;
        drop(file);
        let mut patience = PATIENCE;
        loop {
            let renamed = draft.rename(&destination, overwrite).ok_or_else(|| abandoned(&path))?;
            match renamed {
                Ok(()) => return Ok(()),
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Err(exists(&path)),
                Err(error) if !is_in_use(&error) => return Err(Error::writing(&path, error)),
                Err(_) if patience.is_zero() || is_cancelled() => return Err(in_use(&path)),
                Err(_) => thread::sleep(POLL),
            }
            patience = patience.saturating_sub(POLL);
        }
    }

    /// Waits until `flush` has given the disk all that was written, or the job is cancelled.
    pub(crate) fn sync(&self, flush: fn(&File) -> io::Result<()>) -> io::Result<()> {
        let file = self.file.try_clone()?;
        wait_for(move || flush(&file))
    }

    pub(crate) fn file(&self) -> &File {
        &self.file
    }

    /// A file with no name on the same disk, which the system removes once it is closed.
    pub(crate) fn scratch_file(&self) -> io::Result<File> {
        tempfile::tempfile_in(self.destination.parent().unwrap_or(&self.destination))
    }

    /// Sets the file's length, and fails now if the disk has no room for that much.
    pub(crate) fn reserve(&self, bytes: u64) -> Result<()> {
        // A file system that does not know its size reports no blocks.
        #[cfg(unix)]
        if let Ok(disk) = rustix::fs::fstatvfs(&self.file)
            && disk.f_blocks > 0
            && let free = disk.f_bavail.saturating_mul(disk.f_frsize)
            && free < bytes
        {
            let message = format!(
                "the disk is too full ({} MB needed, {} MB free); free some space or write to another disk",
                bytes.div_ceil(1_000_000),
                free / 1_000_000
            );
            return Err(Error::new(&self.path, ErrorKind::System(io::ErrorKind::StorageFull), message));
        }
        self.file.set_len(bytes).map_err(|error| Error::writing(&self.path, error))
    }
}

/// Runs `work` on a thread of its own, and waits until it ends or the job is cancelled.
pub(crate) fn wait_for(work: impl FnOnce() -> io::Result<()> + Send + 'static) -> io::Result<()> {
    let (done, outcome) = channel();
    thread::Builder::new().spawn(move || done.send(work()))?;
    while !is_cancelled() {
        if let Ok(outcome) = outcome.recv_timeout(POLL) {
            return outcome;
        }
    }
    Err(io::ErrorKind::Interrupted.into())
}

/// Finds now what would keep Windows from replacing a file at the end.
#[cfg(windows)]
fn check_replaceable(path: &Path, status: &fs::Metadata) -> Result<()> {
    use std::os::windows::fs::OpenOptionsExt;

    /// The right that renaming needs. Most programs deny it to others while they have a file open.
    const DELETE: u32 = 0x1_0000;
    if status.permissions().readonly() {
        let message = "the file is read-only; clear that in its properties, or choose another name";
        return Err(Error::new(path, ErrorKind::System(io::ErrorKind::PermissionDenied), message));
    }
    match File::options().access_mode(DELETE).open(path) {
        Err(error) if error.raw_os_error() == Some(SHARING_VIOLATION) => Err(in_use(path)),
        _ => Ok(()),
    }
}

/// Windows' codes for a file that is open elsewhere. It gives the first for the destination of a rename.
const ACCESS_DENIED: i32 = 5;
const SHARING_VIOLATION: i32 = 32;

pub(crate) fn is_in_use(error: &io::Error) -> bool {
    cfg!(windows) && matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION))
}

pub(crate) fn in_use(path: &Path) -> Error {
    let message = "the file is open in a program, or protected, so Windows cannot replace it; \
        close it there, or choose another name";
    Error::new(path, ErrorKind::System(io::ErrorKind::ResourceBusy), message)
}

pub(crate) fn exists(path: &Path) -> Error {
    Error::new(path, ErrorKind::Exists, Warning::new("the file exists", Remedy::Overwrite))
}

pub(crate) fn abandoned(path: &Path) -> Error {
    let message = "not written, as the program was interrupted";
    Error::new(path, ErrorKind::System(io::ErrorKind::Interrupted), message)
}
