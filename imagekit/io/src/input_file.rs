use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::{Error, ErrorKind, Result};

/// How much a short read fetches: enough for a TIFF directory and the values that follow it.
const READ_AHEAD: usize = 4096;

/// A regular file that many threads read at once, with few system calls.
pub(crate) struct InputFile {
    pub path: PathBuf,
    pub length: u64,
    file: File,
    /// The offset and the bytes of what the last short read fetched.
    ahead: Mutex<(u64, Vec<u8>)>,
}

impl InputFile {
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_unless_folder(path)?
            .ok_or_else(|| Error::reading(path, io::ErrorKind::IsADirectory.into()))
    }

    pub fn open_unless_folder(path: &Path) -> Result<Option<Self>> {
        let failed = |error| Error::reading(path, error);
        // Opening a pipe would wait for its writer.
        let status = path.metadata().map_err(failed)?;
        if status.is_dir() {
            return Ok(None);
        }
        if !status.is_file() {
            return Err(not_an_image(path, "a pipe or device cannot be read as an image"));
        }
        let file = File::open(path).map_err(failed)?;
        Ok(Some(Self { path: path.to_owned(), length: status.len(), file, ahead: Mutex::default() }))
    }

    /// Reads part of a header, which is likely to lie near the part read before.
    pub fn read_header(&self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        let fetch = self.length.saturating_sub(offset).min(READ_AHEAD as u64) as usize;
        if out.len() > fetch {
            return self.read_at(offset, out);
        }
        let mut ahead = self.ahead.lock().unwrap_or_else(PoisonError::into_inner);
        if offset < ahead.0 || offset + out.len() as u64 > ahead.0 + ahead.1.len() as u64 {
            let mut bytes = vec![0; fetch];
            self.read_at(offset, &mut bytes)?;
            *ahead = (offset, bytes);
        }
        out.copy_from_slice(&ahead.1[(offset - ahead.0) as usize..][..out.len()]);
        Ok(())
    }

    /// Reads straight into `out`.
    #[cfg(unix)]
    pub fn read_at(&self, offset: u64, out: &mut [u8]) -> io::Result<()> {
        std::os::unix::fs::FileExt::read_exact_at(&self.file, out, offset)
    }

    /// Reads straight into `out`.
    #[cfg(windows)]
    pub fn read_at(&self, mut offset: u64, mut out: &mut [u8]) -> io::Result<()> {
        while !out.is_empty() {
            match std::os::windows::fs::FileExt::seek_read(&self.file, out, offset)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                count => (offset, out) = (offset + count as u64, &mut out[count..]),
            }
        }
        Ok(())
    }
}

/// All of a file, which is `what`, unless it has more than `limit` bytes.
pub(crate) fn contents(path: &Path, what: &str, limit: usize) -> Result<Vec<u8>> {
    let length = path.metadata().map_err(|error| Error::reading(path, error))?.len();
    if length > limit as u64 {
        return Err(Error::too_large(path, format!("{what} of {length} bytes"), limit));
    }
    std::fs::read(path).map_err(|error| Error::reading(path, error))
}

pub(crate) fn not_an_image(path: &Path, cause: &str) -> Error {
    let message = format!(
        "{cause}; give a TIFF, CZI, ND2, LIF, DeltaVision, MRC, PNG or JPEG file, an OME-Zarr, or a folder of planes"
    );
    Error::new(path, ErrorKind::NotAnImage, message)
}
