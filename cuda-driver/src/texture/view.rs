use std::sync::Arc;

use cuda_sys::MissingSymbol;
use cuda_sys::driver::{Api, CUresult};

use crate::Ownership;
use crate::memory::Storage;
use crate::order::Moment;

type Destroy = unsafe fn(&Api, u64) -> Result<CUresult, MissingSymbol>;

/// A texture or surface object, and the memory under it. Dropping it waits for the memory's uses.
pub(super) struct View {
    pub(super) raw: u64,
    pub(super) storage: Arc<Storage>,
    /// `None` if it is borrowed.
    destroy: Option<Destroy>,
    /// No capture that had ended by then can have seen it.
    made: Moment,
}

impl View {
    /// # Safety
    /// `raw` is an object over `storage` that has just been made, and `destroy` is the call that destroys it.
    pub(super) unsafe fn new(raw: u64, storage: Arc<Storage>, destroy: Destroy) -> Self {
        Self { raw, made: storage.resource().tracker.now(), storage, destroy: Some(destroy) }
    }

    /// # Safety
    /// As [`new`](Self::new), for an object of any age that is kept as `ownership` says.
    pub(super) unsafe fn adopt(
        raw: u64,
        storage: Arc<Storage>,
        destroy: Destroy,
        ownership: Ownership,
    ) -> Self {
        Self { raw, storage, destroy: (ownership == Ownership::Owned).then_some(destroy), made: Moment::MIN }
    }
}

impl Drop for View {
    fn drop(&mut self) {
        let (raw, storage, destroy) = (self.raw, Arc::clone(&self.storage), self.destroy);
        self.storage.resource().tracker.release_since(self.made, move || {
            // SAFETY: the object is ours, and idle.
            let _ = destroy.map(|destroy| unsafe { destroy(storage.context().api(), raw) });
        });
    }
}
