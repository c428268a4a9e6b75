//! Copies between borrowed host memory and the device.

use std::panic::resume_unwind;
use std::sync::LazyLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use super::pieces::Pieces;
use super::place::{CopyBytes, Pitches, Place, Route};
use super::staging_pool::{LARGE_SLOT, SMALL_SLOT};
use super::streaming::copy_past_caches;
use crate::memory::is_pinned;
use crate::{Result, Stream};

/// One thread copies memory at a fraction of the bus's speed.
static THREADS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, |n| n.get().min(12)));

impl Route {
    /// Copies between the host and the device, and returns when the host's end is no longer needed.
    ///
    /// # Safety
    /// The stream's context is current. One place is on the host and holds the box during the call; the other is
    /// on the device and holds it until the copy is done.
    pub(super) unsafe fn copy_with_host(self, stream: &Stream) -> Result<()> {
        let pinned = |place| matches!(place, Place::Host(start, _) if is_pinned(start));
        if self.bytes() > SMALL_SLOT && (pinned(self.from) || pinned(self.to)) {
            // SAFETY: we wait for the copy, also if only a part of it was queued.
            return unsafe { self.queue(stream, None) }.and(stream.synchronize_or_abort());
        }

        let (pieces, next) = (Pieces::new(self.size, LARGE_SLOT), AtomicUsize::new(0));
        // A lone piece has no next one behind which its way to the device could hide.
        let fill: CopyBytes =
            if pieces.len() == 1 { copy_past_caches } else { std::ptr::copy_nonoverlapping };
        let work = || {
            while let Some((offset, size)) = pieces.get(next.fetch_add(1, Relaxed)) {
                // SAFETY: the piece lies in the box, fits a slot, and is this thread's alone.
                unsafe { self.part(offset, size).stage(stream, fill) }?;
            }
            Ok(())
        };
        if pieces.len() == 1 {
            return work();
        }
        thread::scope(|scope| {
            let help = || stream.context().with_current(work)?;
            // If the system has no thread to give, those that there are do the work.
            let helpers: Vec<_> = (1..THREADS.min(pieces.len()))
                .map_while(|_| thread::Builder::new().spawn_scoped(scope, help).ok())
                .collect();
            let mine = work();
            helpers
                .into_iter()
                .map(|helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic)))
                .fold(mine, Result::and)
        })
    }

    /// Copies through one slot of pinned memory. An upload writes it with `fill`, and does not wait for the stream.
    ///
    /// # Safety
    /// As [`copy_with_host`](Self::copy_with_host), and the box fits a slot.
    unsafe fn stage(self, stream: &Stream, fill: CopyBytes) -> Result<()> {
        let lease = stream.context().staging().lease(stream, self.bytes())?;
        let slot = Place::Host(lease.start(), Pitches::tight(self.size));
        let (inward, outward) = (Self { to: slot, ..self }, Self { from: slot, ..self });
        // SAFETY: the slot is idle and ours, and is marked busy for as long as the device uses it.
        unsafe {
            if let Place::Host(..) = self.from {
                inward.copy_rows(fill);
                outward.queue(stream, None).and(lease.mark_busy())
            } else {
                inward.queue(stream, None).and(lease.mark_busy())?;
                lease.wait()?;
                outward.copy_on_host();
                Ok(())
            }
        }
    }
}
