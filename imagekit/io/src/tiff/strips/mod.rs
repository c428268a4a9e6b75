//! The compressed strips of a file, made from rows that come in any order of planes.

mod unfinished;

use std::io;
use std::ops::Range;

use imagekit_core::executor::memory_limit;

use self::unfinished::{Part, Unfinished};
use super::appender::{Appender, Extent};
use super::codec::Codec;
use crate::interleaved::Channel;
use crate::limits::MAX_COMPRESSED_TIFF_BYTES;
use crate::planes::row_bytes;
use crate::{Error, Metadata, OutputFile, Result};

/// A strip has about this many bytes, or one row: enough to compress well, and little to decode for a small region.
const STRIP_BYTES: u64 = 256 << 10;
/// Strips grow where there would be more than about this many, so that their list stays small.
const MOST_STRIPS: u64 = 1 << 21;
/// Strips are compressed once there are so many bytes for each thread.
const BYTES_PER_THREAD: usize = 1 << 20;
/// A tiny strip counts as this much, for the buffers of its task.
const TASK_BYTES: usize = 16 << 10;
/// Strips that lack rows or colours may take this much memory. Further ones wait on the disk.
const UNFINISHED_BYTES: usize = 64 << 20;
/// Those, and the strips of a round, each take at most this part of a bound on memory. A round is held up to five times.
const PART_OF_LIMIT: usize = 16;

pub struct Strips {
    pub appender: Appender,
    /// The rows of a strip, but for the last one of a page.
    pub rows: usize,
    height: usize,
    /// Of one channel.
    row_bytes: usize,
    sample_bytes: usize,
    /// Channels to a page.
    samples: usize,
    unfinished: Unfinished,
    /// The strips of the next round, each with its channels one after another.
    queued: Vec<u8>,
    /// Their numbers, and where in `queued` they are.
    queue: Vec<(usize, Range<usize>)>,
    has_failed: bool,
}

impl Strips {
    pub fn new(output: &OutputFile, metadata: &Metadata, samples: usize, codec: Codec) -> Result<Self> {
        let (shape, row_bytes) = (metadata.shape, row_bytes(metadata));
        let total = (row_bytes as u64 * shape.y as u64).saturating_mul(shape.plane_count() as u64);
        if total > MAX_COMPRESSED_TIFF_BYTES {
            let limit = format!("{} TiB for compressed TIFF", MAX_COMPRESSED_TIFF_BYTES >> 40);
            return Err(Error::too_large(output.path(), format!("the shape {shape}"), limit));
        }
        let rows = (STRIP_BYTES.max(total / MOST_STRIPS) as usize / (row_bytes * samples)).clamp(1, shape.y);
        let count = shape.y.div_ceil(rows) * (shape.plane_count() / samples);
        let codec = codec.for_bio_formats(rows * shape.x);
        Ok(Self {
            appender: Appender::new(codec, count).map_err(|error| Error::writing(output.path(), error))?,
            rows,
            height: shape.y,
            row_bytes,
            sample_bytes: metadata.sample_type.bytes(),
            samples,
            unfinished: Unfinished::new(rows * row_bytes * samples),
            queued: Vec::new(),
            queue: Vec::new(),
            has_failed: false,
        })
    }

    /// Where a page's strips lie, from the top down.
    pub fn of_page(&self, page: usize) -> &[Extent] {
        &self.appender.extents()[page * self.per_page()..][..self.per_page()]
    }

    pub fn pages(&self) -> usize {
        self.appender.extents().len() / self.per_page()
    }

    /// Takes the next rows of the plane at `position` in the order t, z, c.
    pub fn write(
        &mut self,
        output: &OutputFile,
        position: usize,
        first_row: usize,
        rows: &[u8],
    ) -> io::Result<()> {
        // Rows that were taken earlier may have been lost.
        if self.has_failed {
            return Err(io::Error::other("an earlier write failed"));
        }
        self.take(output, position, first_row, rows).inspect_err(|_| self.has_failed = true)
    }

    /// Writes the last strips, once every row has come.
    pub fn finish(&mut self, output: &OutputFile) -> io::Result<()> {
        self.compress_queue(output)?;
        self.appender.flush(output.file())?;
        // Pages that happen to lie as far apart as uncompressed ones make ImageJ show the first for all.
        let page_bytes = (self.height * self.row_bytes * self.samples) as u64;
        if self.pages() > 1 && self.of_page(1)[0].at == self.of_page(0)[0].at + page_bytes {
            (0..self.per_page()).try_for_each(|number| self.appender.move_to_end(output.file(), number))?;
        }
        self.appender.flush(output.file())
    }

    fn per_page(&self) -> usize {
        self.height.div_ceil(self.rows)
    }

    fn take(
        &mut self,
        output: &OutputFile,
        position: usize,
        mut row: usize,
        mut rows: &[u8],
    ) -> io::Result<()> {
        let (page, channel) = (position / self.samples, position % self.samples);
        let within_limit =
            |bytes: usize| memory_limit().map_or(bytes, |limit| bytes.min(limit / PART_OF_LIMIT));
        let round_bytes = within_limit(BYTES_PER_THREAD * rayon::current_num_threads());
        while !rows.is_empty() {
            let (strip, skipped) = (row / self.rows, row % self.rows);
            let channel_bytes = self.rows.min(self.height - strip * self.rows) * self.row_bytes;
            let (number, bytes) = (page * self.per_page() + strip, channel_bytes * self.samples);
            let part;
            (part, rows) = rows.split_at(rows.len().min(channel_bytes - skipped * self.row_bytes));
            row += part.len() / self.row_bytes;

            let start = self.queued.len();
            if part.len() == bytes {
                self.queued.try_reserve(bytes)?;
                self.queued.extend_from_slice(part);
            } else {
                let at = channel * channel_bytes + skipped * self.row_bytes;
                let part = Part { strip: number, of_bytes: bytes, at, bytes: part };
                self.unfinished.put(output, part, within_limit(UNFINISHED_BYTES), &mut self.queued)?;
            }
            if self.queued.len() == start {
                continue;
            }
            self.queue.push((number, start..start + bytes));
            if self.queued.len().max(self.queue.len() * TASK_BYTES) >= round_bytes {
                self.compress_queue(output)?;
            }
        }
        Ok(())
    }

    fn compress_queue(&mut self, output: &OutputFile) -> io::Result<()> {
        let Self { row_bytes, sample_bytes, samples, ref queued, .. } = *self;
        self.appender.append(output.file(), &self.queue, |appender, (number, range), streams| {
            let channels = &queued[range.clone()];
            if samples == 1 {
                return appender.encode(*number, channels, row_bytes, streams);
            }
            let mut pixels = vec![0; channels.len()];
            for (index, channel) in channels.chunks(channels.len() / samples).enumerate() {
                Channel { index, of: samples, sample_bytes }.insert(channel, &mut pixels);
            }
            appender.encode(*number, &pixels, row_bytes * samples, streams)
        })?;
        self.queued.clear();
        self.queue.clear();
        Ok(())
    }
}
