//! The pinned memory that copies of ordinary host memory pass through.

use std::collections::VecDeque;
use std::ffi::c_void;
use std::ptr;
use std::sync::{Condvar, Mutex, PoisonError};

use cuda_sys::driver::{Api, CUevent};

use crate::error::Check;
use crate::handle::{Handle, lock};
use crate::{Context, EventFlags, Result, Stream};

/// The size of a slot for small copies, which should not each take up a large one.
pub(super) const SMALL_SLOT: usize = 64 << 10;
/// The size of the other slots.
pub(super) const LARGE_SLOT: usize = 2 << 20;

/// A context's slots, pinned as they are first needed: at most 100 MiB.
pub(crate) struct StagingPool {
    small: Shelf,
    large: Shelf,
}

/// The slots of one size.
struct Shelf {
    slot_bytes: usize,
    most: usize,
    stock: Mutex<Stock>,
    returned: Condvar,
}

#[derive(Default)]
struct Stock {
    /// The slots that no thread holds, oldest first. The device may still be reading them.
    spare: VecDeque<Slot>,
    /// Those and the held ones.
    count: usize,
}

#[derive(Clone, Copy)]
struct Slot {
    start: Handle<*mut c_void>,
    /// Follows the last copy that used the slot.
    event: Handle<CUevent>,
}

/// A slot that one thread holds. It holds no second one, so waiting for a slot cannot deadlock.
pub(super) struct Lease<'a> {
    slot: Slot,
    shelf: &'a Shelf,
    stream: &'a Stream,
}

impl Default for StagingPool {
    fn default() -> Self {
        let shelf =
            |slot_bytes, most| Shelf { slot_bytes, most, stock: Mutex::default(), returned: Condvar::new() };
        Self { small: shelf(SMALL_SLOT, 64), large: shelf(LARGE_SLOT, 48) }
    }
}

impl StagingPool {
    /// An idle slot of at least `bytes`, at most `LARGE_SLOT`, for a copy on `stream`, whose context is current.
    pub(super) fn lease<'a>(&'a self, stream: &'a Stream, bytes: usize) -> Result<Lease<'a>> {
        let shelf = if bytes <= SMALL_SLOT { &self.small } else { &self.large };
        let (slot, idle) = shelf.take(stream.context())?;
        let lease = Lease { slot, shelf, stream };
        if !idle {
            lease.wait()?;
        }
        Ok(lease)
    }

    /// Frees all slots. The context is current, and no copy is being queued.
    pub(crate) fn release(&self, api: &Api) {
        for shelf in [&self.small, &self.large] {
            for slot in lock(&shelf.stock).spare.drain(..) {
                // SAFETY: the slot is ours, and is freed after its last copy.
                unsafe {
                    let _ = api.cuEventSynchronize(slot.event.0);
                    let _ = api.cuEventDestroy_v2(slot.event.0);
                    let _ = api.cuMemFreeHost(slot.start.0);
                }
            }
        }
    }
}

impl Context {
    /// The bytes of pinned memory held for copies of ordinary host memory. It never exceeds 100 MiB.
    pub fn staging_bytes(&self) -> usize {
        let StagingPool { small, large } = self.staging();
        [small, large].iter().map(|shelf| shelf.slot_bytes * lock(&shelf.stock).count).sum()
    }
}

impl Shelf {
    /// An idle slot; failing that a new one; failing that the one that has been busy longest, and `false`.
    fn take(&self, context: &Context) -> Result<(Slot, bool)> {
        let mut stock = lock(&self.stock);
        loop {
            // The last one used is the likeliest to be warm in the processor's caches.
            for index in (0..stock.spare.len()).rev() {
                let slot = stock.spare[index];
                // SAFETY: the event is alive.
                if unsafe { context.api().cuEventQuery(slot.event.0) }.ready("staging a copy")? {
                    stock.spare.remove(index);
                    return Ok((slot, true));
                }
            }
            if stock.count < self.most {
                let slot = Slot::new(context, self.slot_bytes)?;
                stock.count += 1;
                return Ok((slot, true));
            } else if let Some(slot) = stock.spare.pop_front() {
                return Ok((slot, false));
            }
            stock = self.returned.wait(stock).unwrap_or_else(PoisonError::into_inner);
        }
    }
}

impl Slot {
    fn new(context: &Context, bytes: usize) -> Result<Self> {
        let (start, mut event) = (context.pin(bytes)?.as_ptr(), ptr::null_mut());
        // SAFETY: writes one handle; if that fails, frees the memory that was just pinned.
        unsafe {
            context
                .api()
                .cuEventCreate(&mut event, EventFlags::DISABLE_TIMING.bits())
                .check("staging a copy")
                .inspect_err(|_| _ = context.with_current(|| context.api().cuMemFreeHost(start)))?;
        }
        Ok(Self { start: Handle(start), event: Handle(event) })
    }
}

impl Lease<'_> {
    pub(super) fn start(&self) -> *mut u8 {
        self.slot.start.0.cast()
    }

    /// Keeps the slot from being reused until the stream's work so far is done.
    pub(super) fn mark_busy(&self) -> Result<()> {
        // SAFETY: both handles are alive.
        unsafe { self.stream.api().cuEventRecord(self.slot.event.0, self.stream.as_raw()) }
            .check("staging a copy")
            .inspect_err(|_| drop(self.stream.synchronize_or_abort()))
    }

    pub(super) fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive.
        unsafe { self.stream.api().cuEventSynchronize(self.slot.event.0) }.check("waiting for a copy")
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        lock(&self.shelf.stock).spare.push_back(self.slot);
        self.shelf.returned.notify_all();
    }
}
