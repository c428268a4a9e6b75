//! Strips that still lack rows or colours. A colour image may bring all its red before any green, so those that do not fit in
//! memory wait in a temporary file.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use crate::OutputFile;

pub struct Unfinished {
    /// By their numbers.
    strips: HashMap<usize, Strip>,
    /// The size of the largest strip.
    slot_bytes: usize,
    bytes_in_memory: usize,
    file: Option<File>,
    /// How many slots the file has, and which of them are free.
    slots: u64,
    free: Vec<u64>,
}

struct Strip {
    bytes: usize,
    missing: usize,
    place: Place,
}

enum Place {
    Memory(Vec<u8>),
    Slot(u64),
}

/// Some of the bytes of a strip.
pub struct Part<'a> {
    pub strip: usize,
    /// The size of the whole strip.
    pub of_bytes: usize,
    pub at: usize,
    pub bytes: &'a [u8],
}

impl Unfinished {
    pub fn new(slot_bytes: usize) -> Self {
        Self {
            strips: HashMap::new(),
            slot_bytes,
            bytes_in_memory: 0,
            file: None,
            slots: 0,
            free: Vec::new(),
        }
    }

    /// Keeps a part, with at most `room` bytes of strips in memory. If it was its strip's last, appends the strip to `whole`.
    pub fn put(
        &mut self,
        output: &OutputFile,
        part: Part<'_>,
        room: usize,
        whole: &mut Vec<u8>,
    ) -> io::Result<()> {
        let mut strip = self.strips.remove(&part.strip).unwrap_or_else(|| self.begin(part.of_bytes, room));
        match &mut strip.place {
            Place::Memory(bytes) => bytes[part.at..][..part.bytes.len()].copy_from_slice(part.bytes),
            Place::Slot(slot) => self.seek(output, *slot, part.at)?.write_all(part.bytes)?,
        }
        strip.missing -= part.bytes.len();
        if strip.missing > 0 {
            self.strips.insert(part.strip, strip);
            return Ok(());
        }
        whole.try_reserve(strip.bytes)?;
        match strip.place {
            Place::Memory(bytes) => {
                self.bytes_in_memory -= bytes.len();
                whole.extend_from_slice(&bytes);
            }
            Place::Slot(slot) => {
                self.free.push(slot);
                let start = whole.len();
                whole.resize(start + strip.bytes, 0);
                self.seek(output, slot, 0)?.read_exact(&mut whole[start..])?;
            }
        }
        Ok(())
    }

    fn begin(&mut self, bytes: usize, room: usize) -> Strip {
        let place = if self.bytes_in_memory + bytes <= room {
            self.bytes_in_memory += bytes;
            Place::Memory(vec![0; bytes])
        } else {
            Place::Slot(self.free.pop().unwrap_or_else(|| {
                self.slots += 1;
                self.slots - 1
            }))
        };
        Strip { bytes, missing: bytes, place }
    }

    fn seek(&mut self, output: &OutputFile, slot: u64, at: usize) -> io::Result<&mut File> {
        let file = self.file.take().map_or_else(|| output.scratch_file(), Ok)?;
        let file = self.file.insert(file);
        file.seek(SeekFrom::Start(slot * self.slot_bytes as u64 + at as u64))?;
        Ok(file)
    }
}
