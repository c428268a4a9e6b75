//! Shows `tiff-reader` a file whose directories hold only what it needs and accepts.
//!
//! - It refuses a repeated tag, but Micro-Manager and tifffile write two descriptions. The second is renamed.
//! - It loads every tag, and vendors' private ones can be huge or broken. They are left out.
//! - It reads 16-bit floats only with a feature that would hold `half` below 2.5 for every user of this crate.
//!   Their SampleFormat is renamed, so it decodes the same bits as integers.

use std::collections::BTreeMap;
use std::sync::Arc;

use tiff_reader::constants::{TAG_BITS_PER_SAMPLE, TAG_LERC_PARAMETERS, TAG_SAMPLE_FORMAT};
use tiff_reader::header::TiffHeader;
use tiff_reader::source::TiffSource;
use tiff_reader::{ByteOrder, TiffError};

use super::container::explain;
use super::tags;
use crate::io::input_file::InputFile;
use crate::io::limits::MAX_PLANES;
use crate::io::{Error, Result};

/// The most entries in a directory: one for each code.
const MAX_ENTRIES: u64 = 1 << 16;

pub struct Tidied {
    file: Arc<InputFile>,
    /// What to read in place of the directory at each offset. None is longer than the original.
    directories: BTreeMap<u64, Vec<u8>>,
}

impl Tidied {
    pub fn new(file: Arc<InputFile>) -> Result<Self> {
        let path = &file.path;
        let failed = |error| explain(path, error);
        let header = read(&file, 0, 16).and_then(|bytes| TiffHeader::parse(&bytes)).map_err(failed)?;
        let (count_bytes, word) = if header.is_bigtiff() { (8, 8) } else { (2, 4) };
        let fields = Fields { file: &file, big_endian: header.byte_order == ByteOrder::BigEndian, word };
        let entry_bytes = 4 + 2 * word;

        let (mut directories, mut offset, mut total_bytes) = (BTreeMap::new(), header.first_ifd_offset, 0);
        while offset != 0 {
            if directories.len() == MAX_PLANES {
                return Err(Error::too_large(path, "the number of pages", MAX_PLANES));
            }
            let count = fields.number(&read(&file, offset, count_bytes).map_err(failed)?);
            if count > MAX_ENTRIES {
                return Err(Error::damaged(path, format!("page {} claims {count} tags", directories.len())));
            }
            let length = count as usize * entry_bytes;
            let body = read(&file, offset + count_bytes as u64, length + word).map_err(failed)?;
            let (entries, next) = body.split_at(length);
            let kept = fields.tidy(entries.chunks(entry_bytes)).map_err(failed)?;
            let tidy = [&fields.encode(kept.len() / entry_bytes, count_bytes), &kept, next].concat();
            total_bytes += body.len() as u64;
            if directories.insert(offset, tidy).is_some() || total_bytes > file.length {
                return Err(Error::damaged(path, "its list of pages runs in a circle"));
            }
            offset = fields.number(next);
        }
        Ok(Self { file, directories })
    }
}

impl TiffSource for Tidied {
    fn len(&self) -> u64 {
        self.file.length
    }

    fn read_exact_at(&self, offset: u64, len: usize) -> tiff_reader::error::Result<Vec<u8>> {
        let tidied = self.directories.range(..=offset).next_back().and_then(|(start, directory)| {
            directory.get(usize::try_from(offset - start).ok()?..)?.get(..len)
        });
        tidied.map_or_else(|| read(&self.file, offset, len), |bytes| Ok(bytes.to_vec()))
    }
}

fn read(file: &InputFile, offset: u64, len: usize) -> tiff_reader::error::Result<Vec<u8>> {
    if offset.saturating_add(len as u64) > file.length {
        return Err(TiffError::OffsetOutOfBounds { offset, length: len as u64, data_len: file.length });
    }
    let mut bytes = vec![0; len];
    file.read_header(offset, &mut bytes).map_err(|error| TiffError::Io(error, String::new()))?;
    Ok(bytes)
}

/// Reads and writes the fields of a directory. An entry has a code and a type of two bytes, then a count and a
/// value or offset of one word.
struct Fields<'a> {
    file: &'a InputFile,
    big_endian: bool,
    word: usize,
}

impl Fields<'_> {
    fn tidy<'e>(&self, entries: impl Iterator<Item = &'e [u8]>) -> tiff_reader::error::Result<Vec<u8>> {
        let mut kept = BTreeMap::new();
        for entry in entries {
            let code = match self.number(&entry[..2]) as u16 {
                tags::IMAGE_DESCRIPTION if kept.contains_key(&tags::IMAGE_DESCRIPTION) => {
                    tags::SECOND_DESCRIPTION
                }
                code if is_needed(code) => code,
                _ => continue,
            };
            kept.entry(code).or_insert(&entry[2..]);
        }
        if let (Some(&format), Some(&bits)) = (kept.get(&TAG_SAMPLE_FORMAT), kept.get(&TAG_BITS_PER_SAMPLE))
            && self.first_short(format)? == tags::FORMAT_FLOAT
            && self.first_short(bits)? == 16
        {
            kept.remove(&TAG_SAMPLE_FORMAT);
            kept.insert(tags::HALF_FLOAT, format);
        }
        let mut tidy = Vec::new();
        for (code, rest) in kept {
            tidy.extend(self.encode(code.into(), 2));
            tidy.extend(rest);
        }
        Ok(tidy)
    }

    /// The first value of an entry of 16-bit values, given without its code.
    fn first_short(&self, entry: &[u8]) -> tiff_reader::error::Result<u16> {
        let (count, value) = entry[2..].split_at(self.word);
        Ok(if self.number(count) <= self.word as u64 / 2 {
            self.number(&value[..2])
        } else {
            self.number(&read(self.file, self.number(value), 2)?)
        } as u16)
    }

    fn number(&self, bytes: &[u8]) -> u64 {
        let push = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        if self.big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rfold(0, push) }
    }

    fn encode(&self, number: usize, bytes: usize) -> Vec<u8> {
        let number = number as u64;
        if self.big_endian {
            number.to_be_bytes()[8 - bytes..].into()
        } else {
            number.to_le_bytes()[..bytes].into()
        }
    }
}

/// Whether a tag bears on a page's pixels, axes or calibration.
fn is_needed(code: u16) -> bool {
    matches!(
        code,
        // Kind of page, size, depth, compression, photometric interpretation, fill order, description.
        254 | 256..=259 | 262 | 266 | 270
        // Strips, samples, resolution, planar configuration, predictor, palette, tiles.
        | 273 | 277..=279 | 282..=284 | 296 | 317 | 320 | 322..=325
        // Inks, extra samples, sample format, JPEG tables, YCbCr.
        | 332 | 338 | 339 | 347 | 529..=532
        | tags::UIC2 | TAG_LERC_PARAMETERS
    )
}
