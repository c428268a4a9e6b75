//! Writes an image and its pyramid as one chunk after another is complete, so regions may have any size and order.

mod coding;
mod documents;
mod draft;
mod encoder;
mod files;
mod levels;
mod pending;

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use imagekit_core::executor::memory_limit;
use imagekit_core::{Cuboid, Region, Sink};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::coding::Coding;
use self::encoder::{Encoder, Part, Task, Values};
use self::files::Files;
use self::levels::{ChunkIndex, Levels};
use self::pending::{Pending, Window};
use super::inventory::check_replaceable;
use crate::image_writer::checked;
use crate::output_folder::OutputFolder;
use crate::{Error, ErrorKind, Metadata, Result, SampleType, Shape, WriteOptions};

pub(crate) use self::documents::holds;
pub use self::draft::ZarrDraft;

/// The most that incomplete chunks hold in memory: a row of them, for 16,384 pixels of 16 bits. Beyond that, memory does not
/// grow with the width. Reading squares instead would need no scratch files, but would seek for every row of most sources.
const PENDING_BYTES: usize = 32 << 20;
/// They take at most this part of a bound on memory, and the chunks that are encoded together a quarter as much,
/// since each needs several buffers.
const PART_OF_LIMIT: usize = 4;

/// A version of OME-Zarr.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ZarrVersion {
    /// NGFF 0.4 in Zarr 2, with a file for each chunk. Most programs read it.
    #[default]
    V0_4,
    /// NGFF 0.5 in Zarr 3, with the chunks in shards, and so far fewer files.
    V0_5,
}

/// A [`Sink`] that takes each sample at most once. What never comes stands for 0. Once a write has failed, so does all else.
pub struct ZarrWriter {
    metadata: Metadata,
    options: WriteOptions,
    encoder: Encoder,
    pending: Pending,
    /// The columns and rows of the chunks that may not be blank, if that is known.
    covered: Option<HashSet<[usize; 2]>>,
    /// A write that fails or is cancelled may take with it the pieces of earlier ones.
    has_failed: bool,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl ZarrWriter {
    /// Starts the folder `path`.
    pub fn create(path: &Path, metadata: &Metadata, options: WriteOptions) -> Result<Self> {
        let (metadata, version) = (checked(path, metadata.clone())?, options.zarr_version);
        let (coding, levels) = (Coding::new(path, options)?, Levels::new(metadata.shape, version));
        let files = Files::new(OutputFolder::create(path, options, check_replaceable)?, levels, version);
        let encoder = Encoder::new(files, levels, coding, Values::of(&metadata));
        Ok(Self { metadata, options, encoder, pending: Pending::default(), covered: None, has_failed: false })
    }

    /// Says that the image stands for 0 outside these boxes, so that nothing is [needed](Sink::needed) far from them.
    #[must_use]
    pub fn covering(self, boxes: impl Iterator<Item = Cuboid>) -> Self {
        let covered =
            boxes.flat_map(|cuboid| self.chunks_under(&cuboid.along(0), &cuboid.along(1))).collect();
        Self { covered: Some(covered), ..self }
    }

    /// The name that the folder will have.
    pub fn path(&self) -> &Path {
        self.encoder.files.folder.path()
    }

    /// Completes the pyramid, and gives the folder its name.
    pub fn finish(mut self) -> Result<()> {
        self.check_intact()?;
        for level in 0..self.encoder.levels.count() {
            self.pending.complete_level(level);
            self.encode_complete(1).map_err(|error| self.as_own(error))?;
        }
        let files = &self.encoder.files;
        files.close_shards().and_then(|()| self.describe()).map_err(|error| files.folder.failure(error))?;
        self.encoder.files.folder.finish()
    }

    /// Writes the JSON, in place of any that is there.
    fn describe(&self) -> std::io::Result<()> {
        let Encoder { files, coding, extremes, .. } = &self.encoder;
        let documents =
            documents::documents(&self.metadata, self.options.zarr_version, *coding, &lock(extremes));
        documents
            .into_iter()
            .try_for_each(|(name, json)| files.folder.replace(&name, format!("{json:#}\n").as_bytes()))
    }

    /// [`Sink::write`], with this crate's error.
    pub(crate) fn write_region(&mut self, region: &Region, samples: &[u8]) -> Result<()> {
        self.take(region, samples).map_err(|error| self.as_own(error))
    }

    fn as_own(&self, error: imagekit_core::Error) -> Error {
        let folder = &self.encoder.files.folder;
        match error {
            imagekit_core::Error::External(error) => {
                error.downcast().unwrap_or_else(|error| folder.failure(error))
            }
            imagekit_core::Error::Cancelled => folder.failure(std::io::ErrorKind::Interrupted.into()),
            other => Error::new(folder.path(), ErrorKind::TooLarge, other.to_string()),
        }
    }

    fn chunks_under(
        &self,
        x: &Range<usize>,
        y: &Range<usize>,
    ) -> impl Iterator<Item = [usize; 2]> + Clone + use<> {
        let side = self.encoder.levels.side;
        let [columns, rows] = [x, y].map(|along| along.start / side..along.end.div_ceil(side));
        rows.flat_map(move |y| columns.clone().map(move |x| [x, y]))
    }

    /// How many chunks are worth encoding together. Up to twice as many are.
    fn batch(&self) -> usize {
        let chunk_bytes = self.encoder.levels.chunk(0).bytes(self.metadata.sample_type);
        let affordable = memory_limit().map_or(usize::MAX, |limit| limit / PART_OF_LIMIT / 4 / chunk_bytes);
        (2 * rayon::current_num_threads()).min(affordable).max(1)
    }

    fn check_intact(&self) -> Result<()> {
        if self.has_failed {
            return Err(self.encoder.files.folder.failure(std::io::Error::other("an earlier write failed")));
        }
        Ok(())
    }

    fn take(&mut self, region: &Region, samples: &[u8]) -> imagekit_core::Result<()> {
        self.check_intact()?;
        self.distribute(region, samples).inspect_err(|_| self.has_failed = true)
    }

    /// Gives each chunk its part of a region.
    fn distribute(&mut self, region: &Region, samples: &[u8]) -> imagekit_core::Result<()> {
        let (levels, sample_bytes, batch) =
            (self.encoder.levels, self.metadata.sample_type.bytes(), self.batch());
        let (pitch, chunks) = (region.x.len() * sample_bytes, self.chunks_under(&region.x, &region.y));
        let mut parts =
            region.planes().zip(samples.chunks(pitch * region.y.len())).flat_map(|(plane, samples)| {
                chunks.clone().map(move |[x, y]| {
                    let [columns, rows] = [(x, &region.x), (y, &region.y)].map(|(at, along)| {
                        along.start.max(at * levels.side)..along.end.min((at + 1) * levels.side)
                    });
                    let first = (rows.start - region.y.start) * pitch
                        + (columns.start - region.x.start) * sample_bytes;
                    let origin = [columns.start % levels.side, rows.start % levels.side];
                    let window = Window { origin, size: [columns.len(), rows.len()] };
                    Part {
                        chunk: ChunkIndex { level: 0, plane, x, y },
                        window,
                        samples: &samples[first..],
                        pitch,
                    }
                })
            });
        loop {
            let (mut whole, mut kept): (Vec<_>, Vec<_>) = parts
                .by_ref()
                .take(2 * batch)
                .partition(|part| part.window.size == levels.filled(part.chunk));
            if whole.is_empty() && kept.is_empty() {
                return Ok(());
            } else if whole.len() + self.pending.complete.len() < batch {
                // They wait for others, so that every thread has work.
                kept.append(&mut whole);
            }
            let pieces: Vec<_> =
                kept.into_par_iter().map(|part| self.encoder.keep(part)).collect::<Result<_, _>>()?;
            pieces.into_iter().for_each(|piece| self.pending.add(levels, piece));
            if !whole.is_empty() {
                self.encode(whole)?;
            }
            self.encode_complete(batch)?;
            self.spill()?;
        }
    }

    /// Encodes the chunks that are complete, while there are at least so many.
    fn encode_complete(&mut self, least: usize) -> imagekit_core::Result<()> {
        while self.pending.complete.len() >= least {
            self.encode(Vec::new())?;
            self.spill()?;
        }
        Ok(())
    }

    /// Encodes whole chunks of a region, and some that were gathered.
    fn encode(&mut self, whole: Vec<Part<'_>>) -> imagekit_core::Result<()> {
        let left = self.pending.complete.len().saturating_sub(2 * self.batch());
        let gathered =
            self.pending.complete.drain(left..).map(|(chunk, pieces)| Task::Gathered(chunk, pieces));
        let tasks: Vec<_> = gathered.chain(whole.into_iter().map(Task::Whole)).collect();
        let halved: Vec<_> = tasks
            .into_par_iter()
            .with_max_len(1)
            .map(|task| self.encoder.run(task))
            .collect::<Result<_, _>>()?;
        halved.into_iter().flatten().for_each(|piece| self.pending.add(self.encoder.levels, piece));
        Ok(())
    }

    fn spill(&mut self) -> Result<()> {
        let room = memory_limit().map_or(PENDING_BYTES, |limit| PENDING_BYTES.min(limit / PART_OF_LIMIT));
        let folder = &self.encoder.files.folder;
        self.pending.spill(folder, room).map_err(|error| folder.failure(error))
    }
}

impl Sink for ZarrWriter {
    fn shape(&self) -> Shape {
        self.metadata.shape
    }

    fn sample_type(&self) -> SampleType {
        self.metadata.sample_type
    }

    fn write(&mut self, region: &Region, samples: &[u8]) -> imagekit_core::Result<()> {
        self.metadata.shape.check_holds(region, self.metadata.sample_type, samples)?;
        self.take(region, samples)
    }

    fn chunk_shape(&self) -> Shape {
        self.encoder.levels.chunk(0)
    }

    fn needed(&self, region: Region) -> Option<Region> {
        let Some(covered) = &self.covered else { return Some(region) };
        let side = self.encoder.levels.side;
        let square = |[x, y]: [usize; 2]| Cuboid {
            origin: [x * side, y * side, region.z.start],
            size: [side, side, 1],
        };
        let stored =
            self.chunks_under(&region.x, &region.y).filter(|chunk| covered.contains(chunk)).map(square);
        let stored = stored.reduce(Cuboid::union)?.intersection(region.cuboid())?;
        Some(Region { x: stored.along(0), y: stored.along(1), ..region })
    }
}

impl fmt::Debug for ZarrWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ZarrWriter").field("path", &self.path()).finish_non_exhaustive()
    }
}
