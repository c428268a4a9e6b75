//! Compresses strips or tiles in parallel, and adds them to the end of a file. They lie in the order in which they were
//! given, so the file does not depend on the number of threads.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::mem;
use std::sync::{Mutex, PoisonError};

use imagekit_core::executor::is_cancelled;
use rayon::prelude::*;

use super::codec::Codec;

/// Where the stream of a strip or tile lies. It is empty until that has come.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub at: u64,
    pub bytes: u64,
}

/// What one task has made.
#[derive(Default)]
pub struct Streams {
    bytes: Vec<u8>,
    /// The number and the length of each stream.
    lengths: Vec<(usize, usize)>,
    scratch: Vec<u8>,
}

pub struct Appender {
    pub codec: Codec,
    /// By the number of a strip or tile.
    extents: Vec<Extent>,
    end: u64,
    /// The last round's streams, which end at `end`. They are written while the next round is compressed.
    waiting: Vec<Streams>,
    spare: Vec<Streams>,
    /// Held from a seek to the end of the read or write.
    cursor: Mutex<()>,
    has_failed: bool,
}

impl Appender {
    /// For so many strips or tiles.
    pub fn new(codec: Codec, count: usize) -> io::Result<Self> {
        let mut extents = Vec::new();
        extents.try_reserve_exact(count)?;
        extents.resize(count, Extent::default());
        let (waiting, spare) = (Vec::new(), Vec::new());
        Ok(Self { codec, extents, end: 0, waiting, spare, cursor: Mutex::default(), has_failed: false })
    }

    /// Says where the first stream goes.
    pub fn start_at(&mut self, offset: u64) {
        self.end = offset;
    }

    pub fn end(&self) -> u64 {
        self.end
    }

    pub fn extents(&self) -> &[Extent] {
        &self.extents
    }

    /// One round: a parallel task for each item makes its streams, all of which are in memory at once.
    pub fn append<T: Sync>(
        &mut self,
        file: &File,
        items: &[T],
        make: impl Fn(&Self, &T, &mut Streams) -> io::Result<()> + Sync,
    ) -> io::Result<()> {
        if mem::replace(&mut self.has_failed, true) {
            return Err(io::Error::other("an earlier write failed"));
        }
        let mut fresh = mem::take(&mut self.spare);
        fresh.resize_with(items.len(), Streams::default);
        let task = |(streams, item): (&mut Streams, &T)| {
            streams.bytes.clear();
            streams.lengths.clear();
            make(self, item, streams)
        };
        let (written, made) = rayon::join(
            || self.write_waiting(file),
            || fresh.par_iter_mut().zip(items).with_max_len(1).try_for_each(task),
        );
        written.and(made)?;
        for &(number, bytes) in fresh.iter().flat_map(|streams| &streams.lengths) {
            self.extents[number] = Extent { at: self.end, bytes: bytes as u64 };
            self.end += bytes as u64;
        }
        self.spare = mem::replace(&mut self.waiting, fresh);
        self.has_failed = false;
        Ok(())
    }

    /// Writes all that has been made.
    pub fn flush(&mut self, file: &File) -> io::Result<()> {
        self.append(file, &[], |_, (), _| Ok(()))
    }

    /// Adds a strip or tile to a task's streams.
    pub fn encode(&self, number: usize, rows: &[u8], row_bytes: usize, to: &mut Streams) -> io::Result<()> {
        check_cancelled()?;
        let start = to.bytes.len();
        self.codec.encode(rows, row_bytes, &mut to.scratch, &mut to.bytes)?;
        to.lengths.push((number, to.bytes.len() - start));
        Ok(())
    }

    /// A stream that has been [flushed](Self::flush).
    pub fn read(&self, mut file: &File, number: usize) -> io::Result<Vec<u8>> {
        let Extent { at, bytes } = self.extents[number];
        let mut stream = vec![0; bytes as usize];
        let _turn = self.cursor.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(at))?;
        file.read_exact(&mut stream).map(|()| stream)
    }

    /// Gives a stream that has been flushed a new place, at the end.
    pub fn move_to_end(&mut self, file: &File, number: usize) -> io::Result<()> {
        self.append(file, &[number], |appender, &number, to| {
            to.bytes = appender.read(file, number)?;
            to.lengths.push((number, to.bytes.len()));
            Ok(())
        })
    }

    fn write_waiting(&self, mut file: &File) -> io::Result<()> {
        let mut at = self.end - self.waiting.iter().map(|streams| streams.bytes.len() as u64).sum::<u64>();
        for Streams { bytes, .. } in &self.waiting {
            check_cancelled()?;
            let _turn = self.cursor.lock().unwrap_or_else(PoisonError::into_inner);
            file.seek(SeekFrom::Start(at))?;
            file.write_all(bytes)?;
            at += bytes.len() as u64;
        }
        Ok(())
    }
}

fn check_cancelled() -> io::Result<()> {
    if is_cancelled() { Err(io::ErrorKind::Interrupted.into()) } else { Ok(()) }
}
