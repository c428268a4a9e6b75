//! Shards: files of many chunks, with an index of their offsets and lengths.

use std::ops::Range;
use std::path::Path;

use serde_json::Value;

use super::codec::{CHECKSUM_BYTES, Codecs, Step};
use crate::input_file::InputFile;
use crate::limits::MAX_SHARD_CHUNKS;
use crate::{Error, Result};

/// An offset and a length.
const ENTRY_BYTES: usize = 16;

/// The offset and the length of a chunk that is not stored.
pub const ABSENT: [u64; 2] = [u64::MAX; 2];

pub struct Sharding {
    /// How many chunks a shard has along each axis.
    pub grid: Vec<usize>,
    is_index_first: bool,
    index_codecs: Codecs,
}

impl Sharding {
    pub fn parse(path: &Path, settings: &Value, shard: &[usize], chunk: &[usize]) -> Result<Self> {
        if shard.iter().zip(chunk).any(|(shard, chunk)| shard % chunk != 0) {
            return Err(Error::damaged(path, format!("chunks of {chunk:?} do not fill shards of {shard:?}")));
        }
        let grid: Vec<_> = shard.iter().zip(chunk).map(|(shard, chunk)| shard / chunk).collect();
        if grid.iter().copied().fold(1, usize::saturating_mul) > MAX_SHARD_CHUNKS {
            return Err(Error::too_large(path, format!("a shard of {grid:?} chunks"), MAX_SHARD_CHUNKS));
        }
        let index_codecs = Codecs::of_version_3(path, &settings["index_codecs"], grid.len() + 1)?;
        if !index_codecs.order.is_sorted() || index_codecs.steps.iter().any(|&step| step != Step::Crc32c) {
            return Err(Error::unsupported(path, "a shard's index that is transposed or compressed"));
        }
        let is_index_first = match settings["index_location"].as_str() {
            None | Some("end") => false,
            Some("start") => true,
            Some(other) => return Err(Error::unsupported(path, format!("a shard's index at '{other:.60}'"))),
        };
        Ok(Self { grid, is_index_first, index_codecs })
    }

    /// The shard that holds a chunk, and the number of the chunk's entry in its index.
    pub fn locate(&self, chunk: &[usize]) -> (Vec<usize>, usize) {
        let along = chunk.iter().zip(&self.grid);
        let entry = along.clone().fold(0, |entry, (at, count)| entry * count + at % count);
        (along.map(|(at, count)| at / count).collect(), entry)
    }

    pub fn index_bytes(&self) -> usize {
        self.grid.iter().product::<usize>() * ENTRY_BYTES
    }

    pub fn read_index(&self, shard: &InputFile) -> Result<Vec<u8>> {
        let length = self.index_bytes();
        let stored = length + self.index_codecs.steps.len() * CHECKSUM_BYTES;
        let last = shard.length.checked_sub(stored as u64);
        let last =
            last.ok_or_else(|| Error::truncated(&shard.path, "the shard is shorter than its index"))?;
        let mut index = vec![0; stored];
        let read = shard.read_at(if self.is_index_first { 0 } else { last }, &mut index);
        read.map_err(|error| Error::reading(&shard.path, error))?;
        let index = self.index_codecs.decode(index, length);
        index.map_err(|_| {
            Error::damaged(&shard.path, "the shard is cut short, or its index fails its checksum")
        })
    }

    /// Where a chunk lies in its shard, if it is stored.
    pub fn extent(&self, shard: &InputFile, index: &[u8], entry: usize) -> Result<Option<Range<u64>>> {
        let number = if self.index_codecs.is_big_endian { u64::from_be_bytes } else { u64::from_le_bytes };
        match [0, 1].map(|part| number(index.as_chunks().0[2 * entry + part])) {
            ABSENT => Ok(None),
            [offset, length] if offset.saturating_add(length) <= shard.length => {
                Ok(Some(offset..offset + length))
            }
            _ => Err(Error::truncated(&shard.path, "a chunk ends beyond its shard")),
        }
    }
}
