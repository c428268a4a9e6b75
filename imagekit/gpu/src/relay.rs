//! Filtering from the host's memory to the host's.
//!
//! The image goes to the device in chunks, each through a pinned buffer, and the result comes back likewise. Helper
//! threads copy into and out of those buffers. The calling thread makes all the driver's calls and never blocks, so the
//! helpers, both directions of the bus and the kernels are busy at once. A halo is copied from the slab before.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::mpsc::{Receiver, channel};

use cuda_driver::{DeviceBuffer, PinnedBuffer, Region, RegionMut, Stream, Transfer, copy_for_device};
use imagekit_core::engine::{Relay, RelayJob, Store};
use imagekit_core::executor::check_cancelled;
use imagekit_core::{Error, Result, Shape};
use rayon::prelude::*;
use rayon::{ScopeFifo, ThreadPool, ThreadPoolBuilder};

use crate::Gpu;
use crate::on_device::Alias;

/// The most bytes of a chunk, the chunks on their way in each direction, and the bytes that a helper copies at a time.
/// They are tuning choices.
const CHUNK_BYTES: usize = 1 << 20;
const CHUNKS: usize = 16;
const HELPER_BYTES: usize = 512 << 10;
/// With these, the copies keep up with the bus.
const MOST_HELPERS: usize = 11;
/// Chunks are cut at multiples of a cache line.
const LINE: usize = 64;

/// What is kept from job to job, since pinning memory and starting threads take longer than a job may.
pub(crate) struct Staging {
    /// A pool of its own, since the threads of the program's may all be relaying.
    helpers: ThreadPool,
    /// To the device, and from it.
    lanes: [Lane; 2],
}

/// One direction of the bus.
struct Lane {
    stream: Stream,
    chunk_bytes: usize,
    spare: Vec<PinnedBuffer<u8>>,
}

impl Relay for Gpu {
    fn run(&self, job: RelayJob<'_>) -> Result<()> {
        let threads = (rayon::current_num_threads() - 1).clamp(1, MOST_HELPERS);
        let chunk_bytes = (job.host_bytes / (2 * CHUNKS) / LINE * LINE).clamp(LINE, CHUNK_BYTES);
        let new = || -> Result<_> {
            let lane =
                || self.context().stream().map(|stream| Lane { stream, chunk_bytes, spare: Vec::new() });
            let helpers =
                ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "imagekit-relay".into());
            let helpers = helpers.build().map_err(|error| Error::NoThreads { reason: error.to_string() })?;
            Ok(Staging { helpers, lanes: [lane()?, lane()?] })
        };
        let mut staging = self.stagings.lend(1, |_| new())?;
        if (staging.helpers.current_num_threads(), staging.lanes[0].chunk_bytes) != (threads, chunk_bytes) {
            *staging = new()?;
        }
        let Staging { helpers, lanes: [inward, outward] } = &mut *staging;
        helpers.in_place_scope_fifo(|scope| {
            let (mut job, mut filtered) = (job, 0);
            let (mut uploads, mut downloads) = (Uploads::new(inward), Downloads::new(outward));
            while downloads.written < job.slabs.last().map_or(0, |slab| slab.output.end) {
                check_cancelled()?;
                uploads.fill(&job, scope)?;
                // A slab's result takes the place of an earlier one's, which must be on its way.
                let earlier = usize::checked_sub(filtered, job.stores[1].len());
                if filtered < job.slabs.len()
                    && uploads.send(&mut job, filtered)?
                    && earlier.is_none_or(|earlier| earlier < downloads.slab)
                {
                    filter(&mut job, filtered, self.stream())?;
                    filtered += 1;
                }
                downloads.fetch(&job, filtered)?;
                downloads.write(&mut job, scope)?;
                std::thread::yield_now();
            }
            uploads.finish()
        })
    }
}

/// The device memory of a slab's input or result.
fn memory_of(stores: &[Box<dyn Store>], slab: usize, stream: &Stream) -> Result<DeviceBuffer<u8>> {
    let store: &dyn imagekit_core::Source = stores[slab % stores.len()].as_ref();
    Ok(Alias::of(store, &store.shape().whole(), stream.context())?.expect("the GPU holds it"))
}

/// Queues a slab's halo and its filter on the filters' `stream`. Among the uploads, the halo would hold up the bus.
fn filter(job: &mut RelayJob<'_>, slab: usize, stream: &Stream) -> Result<()> {
    let before = slab.checked_sub(1).map_or(0, |last| job.slabs[last].input.end);
    if let halo @ 1.. = before - job.slabs[slab].input.start {
        let (last, mut own) =
            (memory_of(job.stores[0], slab - 1, stream)?, memory_of(job.stores[0], slab, stream)?);
        stream.copy(last.slice(last.len() - halo..)?, own.slice_mut(..halo)?)?;
        stream.mark()?;
    }
    let ([inputs, results], block) = (&mut job.stores, &job.slabs[slab].block);
    let (input, result) = (&inputs[slab % inputs.len()], &mut results[slab % inputs.len()]);
    result.reshape(Shape::of(block.output_size()), job.types[1])?;
    job.filter.run(block, input.as_ref(), result.as_mut())?;
    job.filter.hand_over()
}

impl Lane {
    /// A spare buffer, or a new one.
    fn buffer(&mut self) -> Result<PinnedBuffer<u8>> {
        Ok(self
            .spare
            .pop()
            .map_or_else(|| PinnedBuffer::zeros(self.stream.context(), self.chunk_bytes), Ok)?)
    }

    /// The first of the fewest equal chunks that these bytes, which are some, make.
    fn first_chunk(&self, bytes: Range<usize>) -> Range<usize> {
        let len = bytes.len().div_ceil(bytes.len().div_ceil(self.chunk_bytes)).next_multiple_of(LINE);
        bytes.start..bytes.end.min(bytes.start + len)
    }
}

/// A buffer that the helpers hold, with the place of its chunk in the image or the output.
type Lent = (Range<usize>, Receiver<PinnedBuffer<u8>>);

/// The first buffer, if it has come back.
fn returned(lent: &mut VecDeque<Lent>) -> Option<(Range<usize>, PinnedBuffer<u8>)> {
    let buffer = lent.front()?.1.try_recv().ok()?;
    lent.pop_front().map(|(chunk, _)| (chunk, buffer))
}

fn copy_in_parallel(from: &[u8], to: &mut [u8], copy: fn(&[u8], &mut [u8])) {
    let parts = from.par_chunks(HELPER_BYTES).zip(to.par_chunks_mut(HELPER_BYTES));
    parts.with_max_len(1).for_each(|(from, to)| copy(from, to));
}

/// The image's way to the device.
struct Uploads<'a> {
    lane: &'a mut Lane,
    filling: VecDeque<Lent>,
    in_flight: VecDeque<Transfer<u8>>,
    /// The bytes that the helpers have been given, and those that are queued on the stream.
    given: usize,
    queued: usize,
    /// How many slabs have been begun.
    begun: usize,
}

impl<'a> Uploads<'a> {
    fn new(lane: &'a mut Lane) -> Self {
        Self { lane, filling: VecDeque::new(), in_flight: VecDeque::new(), given: 0, queued: 0, begun: 0 }
    }

    /// Has the helpers fill every buffer that is free.
    fn fill<'s>(&mut self, job: &RelayJob<'s>, scope: &ScopeFifo<'s>) -> Result<()> {
        while self.in_flight.front().map_or(Ok(false), Transfer::is_done)? {
            self.lane.spare.extend(self.in_flight.pop_front().map(Transfer::wait).transpose()?);
        }
        while self.filling.len() + self.in_flight.len() < CHUNKS
            && let Some(slab) = job.slabs.get(job.slabs.partition_point(|slab| slab.input.end <= self.given))
        {
            let (chunk, mut buffer) =
                (self.lane.first_chunk(self.given..slab.input.end), self.lane.buffer()?);
            let (from, (back, lent)) = (&job.image[chunk.clone()], channel());
            scope.spawn_fifo(move |_| {
                copy_in_parallel(from, &mut buffer[..from.len()], |from, to| to.copy_from_slice(from));
                _ = back.send(buffer);
            });
            self.given = chunk.end;
            self.filling.push_back((chunk, lent));
        }
        Ok(())
    }

    /// Queues as much as is ready of what a slab adds to the last, and tells whether that is all. Those before it have been filtered.
    fn send(&mut self, job: &mut RelayJob<'_>, slab: usize) -> Result<bool> {
        let (stores, bytes) = (&mut *job.stores[0], &job.slabs[slab].input);
        if self.begun == slab {
            stores[slab % stores.len()].reshape(Shape::of(job.slabs[slab].block.size), job.types[0])?;
            self.begun += 1;
        }
        while self.queued < bytes.end
            && let Some((chunk, buffer)) = returned(&mut self.filling)
        {
            let (mut memory, len) = (memory_of(stores, slab, &self.lane.stream)?, chunk.len());
            let to = memory.slice_mut(chunk.start - bytes.start..chunk.end - bytes.start)?;
            let transfer = self.lane.stream.upload_part(buffer, |all| Region::shaped(&all[..len], len), to);
            self.in_flight.push_back(transfer.map_err(cuda_driver::Error::from)?);
            self.queued = chunk.end;
        }
        Ok(self.queued == bytes.end)
    }

    /// Keeps the last buffers.
    fn finish(self) -> Result<()> {
        self.in_flight
            .into_iter()
            .try_for_each(|transfer| Ok(transfer.wait().map(|buffer| self.lane.spare.push(buffer))?))
    }
}

/// The result's way back.
struct Downloads<'a> {
    lane: &'a mut Lane,
    in_flight: VecDeque<(Range<usize>, Transfer<u8>)>,
    emptying: VecDeque<Lent>,
    /// The bytes that are queued on the stream, and those that are in the output.
    queued: usize,
    written: usize,
    /// The first slab that is not all queued.
    slab: usize,
}

impl<'a> Downloads<'a> {
    fn new(lane: &'a mut Lane) -> Self {
        Self { lane, in_flight: VecDeque::new(), emptying: VecDeque::new(), queued: 0, written: 0, slab: 0 }
    }

    /// Queues a chunk of the slabs that have been `filtered` for every buffer that is free.
    fn fetch(&mut self, job: &RelayJob<'_>, filtered: usize) -> Result<()> {
        while self.slab < filtered && self.in_flight.len() + self.emptying.len() < CHUNKS {
            let (bytes, memory) =
                (&job.slabs[self.slab].output, memory_of(job.stores[1], self.slab, &self.lane.stream)?);
            let (chunk, buffer) = (self.lane.first_chunk(self.queued..bytes.end), self.lane.buffer()?);
            let (from, len) =
                (memory.slice(chunk.start - bytes.start..chunk.end - bytes.start)?, chunk.len());
            let transfer =
                self.lane.stream.download_part(from, buffer, |all| RegionMut::shaped(&mut all[..len], len));
            (self.queued, self.slab) = (chunk.end, self.slab + usize::from(chunk.end == bytes.end));
            self.in_flight.push_back((chunk, transfer.map_err(cuda_driver::Error::from)?));
        }
        Ok(())
    }

    /// Has the helpers empty every buffer that has arrived into the output, which they take from the job as they go.
    fn write<'s>(&mut self, job: &mut RelayJob<'s>, scope: &ScopeFifo<'s>) -> Result<()> {
        while self.in_flight.front().map_or(Ok(false), |(_, transfer)| transfer.is_done())?
            && let Some((chunk, transfer)) = self.in_flight.pop_front()
        {
            let to = job.output.split_off_mut(..chunk.len()).expect("the slabs lie in the output");
            let (buffer, (back, lent)) = (transfer.wait()?, channel());
            scope.spawn_fifo(move |_| {
                // Past the caches, the output need not be read before it is written.
                copy_in_parallel(&buffer[..to.len()], to, copy_for_device);
                _ = back.send(buffer);
            });
            self.emptying.push_back((chunk, lent));
        }
        while let Some((chunk, buffer)) = returned(&mut self.emptying) {
            self.lane.spare.push(buffer);
            self.written = chunk.end;
            (job.advance)(chunk.len());
        }
        Ok(())
    }
}
