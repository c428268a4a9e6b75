//! The work on one chunk: putting it together, compressing and storing it, and halving it for the next level.

use std::sync::Mutex;

use bytemuck::cast_slice;
use imagekit_core::executor::{BufferPool, Bytes, PooledBuffer};
use imagekit_core::{Error, Result, Sample, vectorised, with_sample_type};
use serde::{Deserialize, Serialize};

use super::coding::Coding;
use super::files::Files;
use super::levels::{ChunkIndex, Levels};
use super::pending::{Piece, Pieces, Window};
use super::{documents, lock};
use crate::halve::halve;
use crate::zarr::codec::blosc::SCRATCH_BYTES;
use crate::{Metadata, SampleType};

/// Smaller buffers are cheap to allocate, and would crowd the pool.
const POOLED_BYTES: usize = 64 << 10;

/// A window of a chunk, as it lies in a region that is being written.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub chunk: ChunkIndex,
    pub window: Window,
    /// From its first sample on, with `pitch` bytes from row to row.
    pub samples: &'a [u8],
    pub pitch: usize,
}

/// All the samples of a chunk.
pub enum Task<'a> {
    Whole(Part<'a>),
    Gathered(ChunkIndex, Pieces),
}

/// All that encoding needs to know of an image's metadata.
#[derive(Clone, Serialize, Deserialize)]
pub struct Values {
    pub sample_type: SampleType,
    /// The sample that stands for 0.
    zero: f64,
    /// For each channel.
    is_measured: Vec<bool>,
}

impl Values {
    pub fn of(metadata: &Metadata) -> Self {
        let is_measured = documents::measured_channels(metadata);
        Self { sample_type: metadata.sample_type, zero: metadata.stored_zero(), is_measured }
    }
}

pub struct Encoder {
    pub files: Files,
    pub levels: Levels,
    pub coding: Coding,
    sample_type: SampleType,
    /// A chunk's longest row, of samples that stand for 0.
    blank_row: Vec<u8>,
    is_measured: Vec<bool>,
    /// The least and the greatest sample of the channels that are measured.
    pub extremes: Mutex<Vec<Option<[f64; 2]>>>,
    buffers: BufferPool<Bytes>,
    encoded: BufferPool<Vec<u8>>,
}

impl Encoder {
    pub fn new(files: Files, levels: Levels, coding: Coding, values: Values) -> Self {
        let Values { sample_type, zero, is_measured } = values;
        Self {
            files,
            levels,
            coding,
            sample_type,
            blank_row: with_sample_type!(sample_type, T => bytemuck::bytes_of(&T::nearest(zero)).repeat(levels.side)),
            extremes: Mutex::new(vec![None; is_measured.len()]),
            is_measured,
            buffers: BufferPool::default(),
            encoded: BufferPool::default(),
        }
    }

    fn buffer(&self, [width, height]: [usize; 2]) -> Result<PooledBuffer<Bytes>> {
        match width * height * self.sample_type.bytes() {
            bytes @ POOLED_BYTES.. => self.buffers.bytes(bytes),
            bytes => BufferPool::default().bytes(bytes),
        }
    }

    /// Copies a part, so that it outlasts its region.
    pub fn keep(&self, part: Part<'_>) -> Result<Piece> {
        let mut samples = self.buffer(part.window.size)?;
        self.copy(part, part.window.size[0] * self.sample_type.bytes(), &mut samples);
        Ok(Piece { chunk: part.chunk, window: part.window, samples: Some(samples) })
    }

    fn copy(&self, part: Part<'_>, pitch: usize, out: &mut [u8]) {
        let [width, height] = part.window.size;
        let row_bytes = width * self.sample_type.bytes();
        for (out, row) in out.chunks_mut(pitch).zip(part.samples.chunks(part.pitch)).take(height) {
            out[..row_bytes].copy_from_slice(&row[..row_bytes]);
        }
    }

    /// Stores a chunk, and returns its piece of the next level.
    pub fn run(&self, task: Task<'_>) -> Result<Option<Piece>> {
        let (Task::Whole(Part { chunk, .. }) | Task::Gathered(chunk, _)) = task;
        let (sample_bytes, filled) = (self.sample_type.bytes(), self.levels.filled(chunk));
        let pitch = self.levels.chunk(chunk.level).x * sample_bytes;
        let samples = self.assemble(chunk, task)?;
        let samples =
            samples.filter(|samples| samples.chunks(pitch).any(|row| *row != self.blank_row[..pitch]));
        self.store(chunk, samples.as_ref().map(|samples| &samples[..]))?;

        // An odd last row stands alone.
        let row =
            |y: usize| y.min(filled[1] - 1) * pitch..y.min(filled[1] - 1) * pitch + filled[0] * sample_bytes;
        if let Some(samples) =
            samples.as_ref().filter(|_| chunk.level == 0 && self.is_measured[chunk.plane.c])
        {
            let rows = (0..filled[1]).map(|y| &samples[row(y)]);
            self.widen(chunk.plane.c, with_sample_type!(self.sample_type, T => extremes::<T>(rows)));
        }
        let Some((parent, origin)) = self.levels.parent(chunk) else { return Ok(None) };
        let size = filled.map(|side| side.div_ceil(2));
        let mut piece = Piece { chunk: parent, window: Window { origin, size }, samples: None };
        if let Some(samples) = &samples {
            let halved = piece.samples.insert(self.buffer(size)?);
            for (y, out) in halved.chunks_mut(size[0] * sample_bytes).enumerate() {
                halve(self.sample_type, 1, [&samples[row(2 * y)], &samples[row(2 * y + 1)]], out);
            }
        }
        Ok(Some(piece))
    }

    /// Adds to the extremes of a channel.
    pub fn widen(&self, c: usize, found: Option<[f64; 2]>) {
        let known = &mut lock(&self.extremes)[c];
        *known = known.iter().chain(&found).copied().reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
    }

    /// A chunk's samples, which are blank beyond the image; or `None` if all are known to be blank.
    fn assemble(&self, chunk: ChunkIndex, task: Task<'_>) -> Result<Option<PooledBuffer<Bytes>>> {
        if matches!(&task, Task::Gathered(_, pieces) if pieces.is_blank()) {
            return Ok(None);
        }
        let (shape, sample_bytes) = (self.levels.chunk(chunk.level), self.sample_type.bytes());
        let (mut samples, pitch) = (self.buffer([shape.x, shape.y])?, shape.x * sample_bytes);
        if !matches!(&task, Task::Whole(part) if part.window.size == [shape.x, shape.y]) {
            samples.chunks_mut(pitch).for_each(|row| row.copy_from_slice(&self.blank_row[..pitch]));
        }
        let folder = &self.files.folder;
        match task {
            Task::Whole(part) => self.copy(part, pitch, &mut samples),
            Task::Gathered(_, pieces) => {
                pieces
                    .assemble(folder, chunk, [sample_bytes, pitch], &mut samples)
                    .map_err(|error| folder.failure(error))?;
            }
        }
        Ok(Some(samples))
    }

    fn store(&self, chunk: ChunkIndex, samples: Option<&[u8]>) -> Result<()> {
        let mut scratch = self.buffers.bytes(SCRATCH_BYTES)?;
        let mut encoded = self.encoded.lend(0, |_| Ok::<_, Error>(Vec::new()))?;
        let bytes = match samples {
            Some(samples) => {
                self.coding.encode(self.sample_type.bytes(), samples, &mut scratch, &mut encoded).map(Some)
            }
            None => Ok(None),
        };
        Ok(bytes
            .and_then(|bytes| self.files.put(chunk, bytes))
            .map_err(|error| self.files.folder.failure(error))?)
    }
}

/// The least and the greatest of the samples that are finite.
fn extremes<'a, T: Sample>(rows: impl Iterator<Item = &'a [u8]>) -> Option<[f64; 2]> {
    let (mut least, mut most) = (T::nearest(f64::INFINITY), T::nearest(f64::NEG_INFINITY));
    let (ceiling, floor) = (least, most);
    for row in rows {
        vectorised(
            #[inline(always)]
            || {
                let is_whole = T::SAMPLE_TYPE.range().is_some();
                (least, most) =
                    cast_slice::<_, T>(row).iter().fold((least, most), |(least, most), &sample| {
                        let least =
                            if sample < least && (is_whole || sample > floor) { sample } else { least };
                        (least, if sample > most && (is_whole || sample < ceiling) { sample } else { most })
                    });
            },
        );
    }
    (least <= most).then(|| [least, most].map(|sample| sample.convert::<f64>().0))
}
