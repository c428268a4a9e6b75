//! Decoded chunks that have been read only in part, and the indices of shards.
//!
//! The process has one cache, so that its size does not grow with the number of open tiles.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use imagekit_core::executor::memory_limit;

use crate::Result;

/// What may always be kept, and what never may be exceeded, but by one entry.
const LEAST_BYTES: usize = 64 << 20;
const MOST_BYTES: usize = 1 << 30;
/// The cache takes at most this part of a bound on memory.
const PART_OF_LIMIT: usize = 4;
/// About what an entry costs beside its content.
const ENTRY_BYTES: usize = 256;

/// `None` stands for what the store does not hold.
pub type Content = Option<Arc<Vec<u8>>>;

/// By its place in the grid.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Item {
    Chunk(Vec<usize>),
    Index(Vec<usize>),
}

/// With the number of its owner.
type Key = (u64, Item);

struct Entry {
    /// Locked while it is loaded, so that other threads wait and do not load it too.
    content: Arc<Mutex<Option<Content>>>,
    bytes: usize,
    /// It is dropped once so many more samples have been read.
    unread: usize,
    last_use: u64,
}

struct Entries {
    by_key: BTreeMap<Key, Entry>,
    by_use: BTreeMap<u64, Key>,
    bytes: usize,
}

static ENTRIES: Mutex<Entries> =
    Mutex::new(Entries { by_key: BTreeMap::new(), by_use: BTreeMap::new(), bytes: 0 });

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn next_number() -> u64 {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    COUNT.fetch_add(1, Ordering::Relaxed)
}

impl Entries {
    fn remove(&mut self, key: &Key) -> Option<Entry> {
        let entry = self.by_key.remove(key)?;
        self.by_use.remove(&entry.last_use);
        self.bytes -= entry.bytes;
        Some(entry)
    }
}

/// One array's part of the cache, which goes when this is dropped.
pub struct Cache {
    owner: u64,
    /// What must be kept so that reading the array in order decodes nothing twice.
    wanted_bytes: usize,
}

impl Cache {
    pub fn new(wanted_bytes: usize) -> Self {
        Self { owner: next_number(), wanted_bytes }
    }

    /// An item of `bytes`, of whose `samples` the caller reads `taken`. `load` must not use rayon, whose threads may be
    /// waiting for it.
    pub fn get(
        &self,
        item: Item,
        bytes: usize,
        [taken, samples]: [usize; 2],
        load: impl FnOnce() -> Result<Option<Vec<u8>>>,
    ) -> Result<Content> {
        let room = self.wanted_bytes.clamp(LEAST_BYTES, MOST_BYTES);
        let room = memory_limit().map_or(room, |limit| room.min(limit / PART_OF_LIMIT));
        let (key, mut entries) = ((self.owner, item), lock(&ENTRIES));
        let new =
            || Entry { content: Arc::default(), bytes: bytes + ENTRY_BYTES, unread: samples, last_use: 0 };
        let mut entry = entries.remove(&key).unwrap_or_else(new);
        let content = Arc::clone(&entry.content);
        if entry.unread > taken {
            (entry.unread, entry.last_use) = (entry.unread - taken, next_number());
            while entries.bytes + entry.bytes > room
                && let Some((_, oldest)) = entries.by_use.pop_first()
            {
                entries.remove(&oldest);
            }
            entries.bytes += entry.bytes;
            entries.by_use.insert(entry.last_use, key.clone());
            entries.by_key.insert(key, entry);
        }
        drop(entries);
        let mut content = lock(&content);
        Ok(match &*content {
            Some(loaded) => loaded.clone(),
            None => content.insert(load()?.map(Arc::new)).clone(),
        })
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        let mut entries = lock(&ENTRIES);
        let [first, end] = [self.owner, self.owner + 1].map(|owner| (owner, Item::Chunk(Vec::new())));
        for key in Vec::from_iter(entries.by_key.range(first..end).map(|(key, _)| key.clone())) {
            entries.remove(&key);
        }
    }
}
