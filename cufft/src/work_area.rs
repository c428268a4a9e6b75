use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cuda_driver::{Context, DeviceBuffer, Stream};

use crate::{Error, Refusal, Result};

/// cuFFT's scratch memory, which any number of plans may share. Clones are the same area.
///
/// It starts empty and grows when a plan that needs more runs. Plans that share it take turns, whichever
/// streams and threads they run on, so give transforms that should overlap an area each.
///
/// ```
/// # cuda_sim::select();
/// use cufft::{C2R, Plan, R2C, WorkArea};
///
/// let gpu = cufft::cuda_driver::Context::new(0)?;
/// let area = WorkArea::new(&gpu);
/// let forward = Plan::<f32, R2C>::builder([1392, 1040]).work_area(&area).build(&gpu)?;
/// let inverse = Plan::<f32, C2R>::builder([1392, 1040]).work_area(&area).build(&gpu)?;
/// assert_eq!(area.bytes(), 0);
///
/// // Optional: run out of memory here, and not in the middle of the work.
/// area.reserve(&gpu.stream()?, forward.work_bytes().max(inverse.work_bytes()))?;
/// # Ok::<(), cufft::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct WorkArea {
    memory: Arc<Mutex<Option<DeviceBuffer<u8>>>>,
    context: Context,
}

impl WorkArea {
    /// An empty area for plans of `context`.
    pub fn new(context: &Context) -> Self {
        Self { memory: Arc::default(), context: context.clone() }
    }

    /// The context that the area belongs to.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// How many bytes are allocated.
    pub fn bytes(&self) -> usize {
        self.lock().as_ref().map_or(0, DeviceBuffer::len)
    }

    /// Grows the area to at least `bytes`, allocating on `stream`.
    ///
    /// # Errors
    /// If `stream` is of another context, or memory runs out. The area is then empty, and still usable.
    pub fn reserve(&self, stream: &Stream, bytes: usize) -> Result<()> {
        if *stream.context() != self.context {
            return Err(Error::refused("reserving a work area", Refusal::OtherContext { role: "stream" }));
        }
        self.lend(stream, bytes, |_| Ok(()))
    }

    /// Frees the memory, after the transforms queued so far. The next one allocates it again.
    pub fn release(&self) {
        *self.lock() = None;
    }

    /// Runs `queue` with at least `bytes` of memory, or with none if it needs none.
    ///
    /// The lock is held throughout, so the order in which plans declare their writes is the order they queue in.
    pub(crate) fn lend(
        &self,
        stream: &Stream,
        bytes: usize,
        queue: impl FnOnce(Option<&DeviceBuffer<u8>>) -> Result<()>,
    ) -> Result<()> {
        if bytes == 0 {
            return queue(None);
        }
        let mut memory = self.lock();
        if memory.as_ref().is_none_or(|buffer| buffer.len() < bytes) {
            // The old memory goes first, so that the new can take its place.
            *memory = None;
            // SAFETY: only cuFFT sees the memory, and it writes its scratch data before reading it.
            *memory = Some(unsafe { stream.uninit(bytes) }.map_err(Error::of_work_area)?);
        }
        queue(memory.as_ref())
    }

    fn lock(&self) -> MutexGuard<'_, Option<DeviceBuffer<u8>>> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
