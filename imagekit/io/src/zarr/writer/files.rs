//! The files that encoded chunks go to: one for each, or shards.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};

use super::levels::{ChunkIndex, Levels, in_stored_order};
use super::{ZarrVersion, lock};
use crate::output_folder::OutputFolder;
use crate::zarr::codec::CRC32C;
use crate::zarr::shard::ABSENT;

pub struct Files {
    pub folder: OutputFolder,
    levels: Levels,
    /// Those that wait for further chunks, by their names. `None` if chunks are files.
    shards: Option<Mutex<HashMap<String, Arc<Mutex<Shard>>>>>,
}

/// Chunks are appended in the order in which they come, and then the index.
struct Shard {
    index: Vec<[u64; 2]>,
    length: u64,
    awaited: usize,
}

impl Files {
    pub fn new(folder: OutputFolder, levels: Levels, version: ZarrVersion) -> Self {
        Self { folder, levels, shards: (version == ZarrVersion::V0_5).then(Mutex::default) }
    }

    /// Takes each chunk once, from any thread. A blank one has no bytes, and is not stored.
    pub fn put(&self, chunk: ChunkIndex, bytes: Option<&[u8]>) -> io::Result<()> {
        let (level, at) = (chunk.level, chunk.place());
        let path = |at: [usize; 5]| at.map(|index| index.to_string()).join("/");
        let Some(shards) = &self.shards else {
            return bytes.map_or(Ok(()), |bytes| self.folder.append(&format!("{level}/{}", path(at)), bytes));
        };
        let [grid, counts] = [self.levels.grid(level), self.levels.shard_grid(level)].map(in_stored_order);
        let place = std::array::from_fn(|axis| at[axis] / counts[axis]);
        let name = format!("{level}/c/{}", path(place));
        let new = || {
            let awaited =
                (0..5).map(|axis| counts[axis].min(grid[axis] - place[axis] * counts[axis])).product();
            Arc::new(Mutex::new(Shard { index: vec![ABSENT; counts.iter().product()], length: 0, awaited }))
        };
        let shard = Arc::clone(lock(shards).entry(name.clone()).or_insert_with(new));
        let mut shard = lock(&shard);
        if let Some(bytes) = bytes {
            self.folder.append(&name, bytes)?;
            let entry = (0..5).fold(0, |entry, axis| entry * counts[axis] + at[axis] % counts[axis]);
            shard.index[entry] = [shard.length, bytes.len() as u64];
            shard.length += bytes.len() as u64;
        }
        shard.awaited -= 1;
        if shard.awaited > 0 {
            return Ok(());
        }
        lock(shards).remove(&name);
        self.close(&name, &shard)
    }

    /// Ends the shards whose other chunks are blank.
    pub fn close_shards(&self) -> io::Result<()> {
        let open = self.shards.iter().flat_map(|shards| std::mem::take(&mut *lock(shards)));
        { open }.try_for_each(|(name, shard)| self.close(&name, &lock(&shard)))
    }

    fn close(&self, name: &str, shard: &Shard) -> io::Result<()> {
        if shard.length == 0 {
            return Ok(());
        }
        let mut index: Vec<_> =
            shard.index.as_flattened().iter().flat_map(|number| number.to_le_bytes()).collect();
        index.extend(CRC32C.checksum(&index).to_le_bytes());
        self.folder.append(name, &index)
    }
}
