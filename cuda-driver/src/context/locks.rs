//! Keeping apart the calls that must not overlap in one of the driver's contexts.

use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, TryLockError, Weak};

use cuda_sys::driver::CUcontext;

use super::Context;
use crate::handle::lock;

#[derive(Default)]
pub(super) struct Locks {
    /// Written during a capture, and read while waiting for the whole context, which would spoil one.
    pub capturing: RwLock<()>,
    /// Written while cuFFT makes a plan, and read while a module or a kernel is loaded. No other lock is taken under it.
    loading: RwLock<()>,
}

/// By the driver's handle, which several of our contexts may share: a primary one can be opened again while it is
/// being dropped, and any can be adopted.
static LOCKS: Mutex<Vec<(usize, Weak<Locks>)>> = Mutex::new(Vec::new());

pub(super) fn of(context: CUcontext) -> Arc<Locks> {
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

impl Context {
    /// Runs a call of the driver that loads code.
    pub(crate) fn loading<R>(&self, call: impl FnOnce() -> R) -> R {
        let _shared = self.0.locks.loading.read().unwrap_or_else(PoisonError::into_inner);
        call()
    }

    /// Runs a call of a library that loads code, while nothing else does so. It must not use this crate.
    ///
    /// CUDA 13.0's compute-sanitizer can deadlock when one thread makes a cuFFT plan while another loads a kernel.
    #[doc(hidden)]
    pub fn loading_alone<R>(&self, call: impl FnOnce() -> R) -> R {
        let _alone = self.0.locks.loading.write().unwrap_or_else(PoisonError::into_inner);
        call()
    }
}
