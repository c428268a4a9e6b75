//! One open TIFF file.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use tiff_reader::{Ifd, OpenOptions, ParseBudgets, TiffError, TiffFile};

use super::tags;
use super::tidied::Tidied;
use crate::io::input_file::InputFile;
use crate::io::interleaved::Channel;
use crate::io::limits::{MAX_METADATA_BYTES, MAX_PLANES};
use crate::io::{Error, ErrorKind, Result};

pub struct Container {
    pub path: PathBuf,
    /// Has at least one page.
    pub tiff: TiffFile,
    /// For uncompressed rows, which go straight into the caller's memory.
    file: Arc<InputFile>,
    latest_band: Mutex<Band>,
}

/// Uncompressed rows with all their samples, kept so that reading each channel in turn reads them once.
#[derive(Default)]
struct Band {
    /// Where its first row lies in the file, if it has been read in full.
    offset: Option<u64>,
    pixels: Vec<u8>,
}

impl Container {
    pub fn open(path: &Path) -> Result<Self> {
        Self::new(InputFile::open(path)?)
    }

    pub fn new(file: InputFile) -> Result<Self> {
        Self::with_cache(file, 64 << 20)
    }

    /// `cache_bytes` bounds the decoded strips and tiles that are kept for the next read.
    pub fn with_cache(file: InputFile, cache_bytes: usize) -> Result<Self> {
        let file = Arc::new(file);
        let path = &file.path;
        if file.length < 16 {
            return Err(Error::truncated(path, "it ends after its header"));
        }
        let options = OpenOptions {
            parse_budgets: ParseBudgets {
                max_ifds: MAX_PLANES,
                max_tag_value_bytes: MAX_METADATA_BYTES,
                max_metadata_value_bytes: MAX_METADATA_BYTES,
                ..ParseBudgets::default()
            },
            block_cache_bytes: cache_bytes,
            block_cache_slots: 4096,
            // `Page::new` bounds the blocks, and the caller has allocated as much as it asks for.
            decode_output_bytes: usize::MAX,
        };
        let tiff = TiffFile::from_source_with_options(Arc::new(Tidied::new(Arc::clone(&file))?), options)
            .map_err(|error| explain(path, error))?;
        if tiff.ifd_count() == 0 {
            return Err(Error::truncated(path, "it has no pages"));
        }
        Ok(Self { path: path.to_owned(), tiff, file, latest_band: Mutex::default() })
    }

    /// The first page's description in the dialect that `describes` knows.
    pub fn description(&self, describes: fn(&str) -> bool) -> Option<&str> {
        descriptions(&self.tiff.ifds()[0]).find(|text| describes(text))
    }

    /// Checks that the file has `bytes` bytes at `offset`.
    pub fn check_extent(&self, offset: u64, bytes: u64) -> Result<()> {
        match offset.saturating_add(bytes) {
            end if end > self.file.length => Err(ends_early(&self.path, self.file.length, end)),
            _ => Ok(()),
        }
    }

    pub fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.file.read_at(offset, out).map_err(|error| Error::reading(&self.path, error))
    }

    /// Copies a channel out of the interleaved rows that start at `offset`. `read` fetches them, unless the last
    /// call did.
    pub fn extract(
        &self,
        offset: u64,
        channel: Channel,
        out: &mut [u8],
        read: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let mut band = self.latest_band.lock().unwrap_or_else(PoisonError::into_inner);
        if (band.offset, band.pixels.len()) != (Some(offset), out.len() * channel.of) {
            band.offset = None;
            band.pixels.resize(out.len() * channel.of, 0);
            read(&mut band.pixels)?;
            band.offset = Some(offset);
        }
        channel.extract(&band.pixels, out);
        Ok(())
    }

    /// The error for a description that does not fit the pages.
    pub fn bad_description(&self, detail: impl std::fmt::Display) -> Error {
        let message =
            format!("{detail}; export the image again, or read its bare pages with --ignore-description");
        Error::new(&self.path, ErrorKind::Damaged, message)
    }
}

/// A page's descriptions: none, one or two.
pub fn descriptions(ifd: &Ifd) -> impl Iterator<Item = &str> {
    [tags::IMAGE_DESCRIPTION, tags::SECOND_DESCRIPTION]
        .into_iter()
        .filter_map(|code| ifd.tag(code)?.value.as_str())
}

fn ends_early(path: &Path, length: u64, needed: u64) -> Error {
    Error::truncated(path, format!("it has {length} bytes, and its header needs at least {needed}"))
}

pub fn explain(path: &Path, error: TiffError) -> Error {
    match error {
        TiffError::Io(error, _) => Error::reading(path, error),
        TiffError::Truncated { offset, .. } => Error::truncated(path, format!("nothing is at byte {offset}")),
        TiffError::OffsetOutOfBounds { offset, length, data_len } => {
            ends_early(path, data_len, offset.saturating_add(length))
        }
        TiffError::UnsupportedBitsPerSample(bits) => {
            Error::unsupported(path, format!("a depth of {bits} bits"))
        }
        TiffError::UnsupportedSampleFormat(5 | 6) => Error::unsupported(path, "a complex sample type"),
        TiffError::UnsupportedPredictor(code) => {
            Error::unsupported(path, format!("compression predictor {code}"))
        }
        TiffError::DecodeOutputAllocationFailed { requested, .. } => Error::new(
            path,
            ErrorKind::TooLarge,
            format!("no memory for {requested} bytes; read it in parts"),
        ),
        // The library has no variant of its own for this.
        TiffError::InvalidTagValue { reason, .. } if reason.contains("parse budget") => {
            Error::too_large(path, "the size of its tags", format!("{} MiB", MAX_METADATA_BYTES >> 20))
        }
        error => Error::damaged(path, error),
    }
}
