//! Linux flushes a whole disk in one call, which is far quicker than flushing each of thousands of files.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, JoinHandle};

use rustix::fs::{CWD, RenameFlags, renameat_with, syncfs};

use crate::output_file::wait_for;

/// So many files are flushed each alone, which does not wait for what other programs have written.
const FEW_FILES: usize = 512;

/// The disk is set to work after this many bytes, so that little is left to wait for at the end.
const FLUSH_BYTES: usize = 256 << 20;

pub struct Disk {
    /// Flushing through it reports every failure since it was opened.
    folder: File,
    writes: AtomicUsize,
    unflushed_bytes: AtomicUsize,
    flushing: Mutex<Option<JoinHandle<()>>>,
}

impl Disk {
    pub fn of(folder: &Path) -> io::Result<Self> {
        Ok(Self {
            folder: File::open(folder)?,
            writes: AtomicUsize::new(0),
            unflushed_bytes: AtomicUsize::new(0),
            flushing: Mutex::default(),
        })
    }

    pub fn has_many_files(&self) -> bool {
        self.writes.load(Ordering::Relaxed) > FEW_FILES
    }

    /// Notes that other processes write files which it cannot count.
    pub fn expect_many_files(&self) {
        self.writes.fetch_add(FEW_FILES + 1, Ordering::Relaxed);
    }

    /// Notes a write to a file in `folder`.
    pub fn count(&self, folder: &Path, bytes: usize) {
        self.writes.fetch_add(1, Ordering::Relaxed);
        if self.unflushed_bytes.fetch_add(bytes, Ordering::Relaxed) >= FLUSH_BYTES
            && let Ok(mut flushing) = self.flushing.try_lock()
            && flushing.as_ref().is_none_or(JoinHandle::is_finished)
            && let Ok(folder) = File::open(folder)
        {
            self.unflushed_bytes.store(0, Ordering::Relaxed);
            *flushing = thread::Builder::new().spawn(move || _ = syncfs(folder)).ok();
        }
    }

    pub fn sync(&self) -> io::Result<()> {
        let folder = self.folder.try_clone()?;
        wait_for(move || Ok(syncfs(folder)?))
    }
}

/// Swaps two names in one step, where the file system can.
pub fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    Ok(renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)?)
}
