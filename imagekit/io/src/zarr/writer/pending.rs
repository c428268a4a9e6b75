//! Chunks that have come in part. Their pieces wait in memory, or in scratch files once that is full.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};

use imagekit_core::executor::{Bytes, PooledBuffer};
use rayon::prelude::*;

use super::levels::{ChunkIndex, Levels};
use crate::output_folder::OutputFolder;

/// About what a piece costs beside its samples.
const PIECE_BYTES: usize = 192;

/// Some columns of some rows of a chunk.
#[derive(Clone, Copy)]
pub struct Window {
    pub origin: [usize; 2],
    pub size: [usize; 2],
}

pub struct Piece {
    pub chunk: ChunkIndex,
    pub window: Window,
    /// Packed, or `None` if they are all blank.
    pub samples: Option<PooledBuffer<Bytes>>,
}

/// What has come of one chunk.
#[derive(Default)]
pub struct Pieces {
    held: Vec<(Window, PooledBuffer<Bytes>)>,
    /// How many lie in its scratch file, each after its window.
    spilled: usize,
    pixels: usize,
}

#[derive(Default)]
pub struct Pending {
    partial: HashMap<ChunkIndex, Pieces>,
    /// What those hold in memory.
    bytes: usize,
    /// Those that wait only to be encoded.
    pub complete: Vec<(ChunkIndex, Pieces)>,
}

impl Pending {
    pub fn add(&mut self, levels: Levels, Piece { chunk, window, samples }: Piece) {
        let pieces = self.partial.entry(chunk).or_default();
        pieces.pixels += window.size[0] * window.size[1];
        if let Some(samples) = samples {
            self.bytes += samples.len() + PIECE_BYTES;
            pieces.held.push((window, samples));
        }
        if pieces.pixels == levels.filled(chunk).iter().product::<usize>() {
            self.complete(chunk);
        }
    }

    fn complete(&mut self, chunk: ChunkIndex) {
        let pieces = self.partial.remove(&chunk).unwrap_or_default();
        self.bytes -= pieces.held.iter().map(|(_, samples)| samples.len() + PIECE_BYTES).sum::<usize>();
        self.complete.push((chunk, pieces));
    }

    /// Takes whatever has not come of a level to be blank.
    pub fn complete_level(&mut self, level: usize) {
        let chunks: Vec<_> = self.partial.keys().copied().filter(|chunk| chunk.level == level).collect();
        chunks.into_iter().for_each(|chunk| self.complete(chunk));
    }

    /// Moves the pieces to scratch files if they take more than `room` bytes.
    pub fn spill(&mut self, folder: &OutputFolder, room: usize) -> io::Result<()> {
        if self.bytes <= room {
            return Ok(());
        }
        self.bytes = 0;
        self.partial.par_iter_mut().filter(|(_, pieces)| !pieces.held.is_empty()).try_for_each(
            |(&chunk, pieces)| {
                folder.with_scratch(&scratch_name(chunk), |path| {
                    let mut file = BufWriter::new(File::options().create(true).append(true).open(path)?);
                    for (window, samples) in std::mem::take(&mut pieces.held) {
                        file.write_all(bytemuck::bytes_of(&[window.origin, window.size]))?;
                        file.write_all(&samples)?;
                        pieces.spilled += 1;
                    }
                    file.flush()
                })
            },
        )
    }
}

impl Pieces {
    pub fn is_blank(&self) -> bool {
        self.held.is_empty() && self.spilled == 0
    }

    /// Puts them into the samples of their chunk, whose rows have `pitch` bytes.
    pub fn assemble(
        self,
        folder: &OutputFolder,
        chunk: ChunkIndex,
        [sample_bytes, pitch]: [usize; 2],
        out: &mut [u8],
    ) -> io::Result<()> {
        let mut place = |Window { origin: [x, y], size }: Window, samples: &[u8]| {
            for (out, row) in out[y * pitch..].chunks_mut(pitch).zip(samples.chunks(size[0] * sample_bytes)) {
                out[x * sample_bytes..][..row.len()].copy_from_slice(row);
            }
        };
        self.held.iter().for_each(|(window, samples)| place(*window, samples));
        if self.spilled == 0 {
            return Ok(());
        }
        folder.with_scratch(&scratch_name(chunk), |path| {
            let (mut file, mut samples) = (io::BufReader::new(File::open(path)?), Vec::new());
            for _ in 0..self.spilled {
                let mut window = [[0_usize; 2]; 2];
                file.read_exact(bytemuck::bytes_of_mut(&mut window))?;
                let [origin, size] = window;
                samples.resize(size[0] * size[1] * sample_bytes, 0);
                file.read_exact(&mut samples)?;
                place(Window { origin, size }, &samples);
            }
            drop(file);
            fs::remove_file(path)
        })
    }
}

fn scratch_name(chunk: ChunkIndex) -> String {
    format!("{}.{}", chunk.level, chunk.place().map(|index| index.to_string()).join("."))
}
