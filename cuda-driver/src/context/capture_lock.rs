//! Keeping waits for a whole context apart from its captures, which they would spoil.

use std::sync::{Arc, Mutex, RwLock, RwLockReadGuard, TryLockError, Weak};

use cuda_sys::driver::CUcontext;

use crate::handle::lock;

/// By the driver's handle, which several of our contexts may share: a primary one can be opened again while it is
/// being dropped, and any can be adopted.
static LOCKS: Mutex<Vec<(usize, Weak<RwLock<()>>)>> = Mutex::new(Vec::new());

/// The lock of `context`. It is written during a capture, and read during a wait.
pub(super) fn of(context: CUcontext) -> Arc<RwLock<()>> {
    let mut locks = lock(&LOCKS);
    locks.retain(|(_, known)| known.strong_count() > 0);
    let known = locks.iter().filter(|(raw, _)| *raw == context.addr()).find_map(|(_, known)| known.upgrade());
    known.unwrap_or_else(|| {
        let new = Arc::default();
        locks.push((context.addr(), Arc::downgrade(&new)));
        new
    })
}

/// Keeps captures from starting, unless one is under way.
pub(super) fn try_read(lock: &RwLock<()>) -> Option<RwLockReadGuard<'_, ()>> {
    match lock.try_read() {
        Ok(guard) => Some(guard),
        Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    }
}
