//! The samples of an array's chunks.

use std::io;
use std::ops::Range;

use super::array::Array;
use super::cache::{Cache, Content, Item};
use super::codec::zeros;
use super::node::open_if_present;
use crate::input_file::InputFile;
use crate::raster::Raster;
use crate::{Error, Result};

/// A chunk may grow when it is coded, but not beyond twice its size and this.
const SLACK_BYTES: u64 = 1 << 16;

pub struct Chunks {
    pub array: Array,
    pub cache: Cache,
}

impl Chunks {
    /// The chunk at a place in the grid, in native samples, unless it is not stored. `used` says how many of its
    /// samples the caller reads, and how many lie in the array.
    pub fn get(&self, at: &[usize], used: [usize; 2]) -> Result<Content> {
        let bytes = self.samples() * self.array.stored.sample_type().bytes();
        self.cache.get(Item::Chunk(at.to_vec()), bytes, used, || {
            self.find(at)?.map(|(extent, file)| self.decode(&file, extent)).transpose()
        })
    }

    fn samples(&self) -> usize {
        self.array.chunk.iter().product()
    }

    fn find(&self, at: &[usize]) -> Result<Option<(Range<u64>, InputFile)>> {
        let Some(sharding) = &self.array.sharding else {
            return Ok(open_if_present(&self.array.file(at))?.map(|file| (0..file.length, file)));
        };
        let (shard, entry) = sharding.locate(at);
        let Some(file) = open_if_present(&self.array.file(&shard))? else { return Ok(None) };
        let read = || sharding.read_index(&file).map(Some);
        let index = self.cache.get(Item::Index(shard), sharding.index_bytes(), [0, 1], read)?;
        Ok(sharding.extent(&file, &index.expect("an index"), entry)?.map(|extent| (extent, file)))
    }

    fn decode(&self, file: &InputFile, extent: Range<u64>) -> Result<Vec<u8>> {
        let Array { stored, codecs, .. } = &self.array;
        let (length, stored_length) = (self.samples() * stored.bytes(), extent.end - extent.start);
        let failed = |error: io::Error| match error.kind() {
            io::ErrorKind::UnexpectedEof => Error::truncated(&file.path, "a chunk ends early"),
            io::ErrorKind::OutOfMemory => Error::no_memory(&file.path, format!("a chunk of {length} bytes")),
            io::ErrorKind::Interrupted => Error::reading(&file.path, error),
            _ => Error::damaged(&file.path, format!("a chunk cannot be decoded: {error}")),
        };
        if stored_length > 2 * length as u64 + SLACK_BYTES {
            return Err(Error::damaged(
                &file.path,
                format!("a chunk of {length} bytes takes {stored_length}"),
            ));
        }
        let mut data = zeros(stored_length as usize).map_err(failed)?;
        file.read_at(extent.start, &mut data).map_err(|error| Error::reading(&file.path, error))?;
        let mut samples = codecs.decode(data, length).map_err(failed)?;
        let widened = self.samples() * stored.sample_type().bytes();
        samples.try_reserve_exact(widened - length).map_err(|error| failed(error.into()))?;
        samples.resize(widened, 0);
        Raster { stored: *stored, is_big_endian: codecs.is_big_endian, samples: 1, row_step: 0 }
            .decode(&mut samples);
        Ok(samples)
    }
}
