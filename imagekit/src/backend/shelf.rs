//! Scratch buffers that are lent out and come back by themselves.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// Idle buffers, each with its length.
type Idle<B> = Mutex<Vec<(usize, B)>>;

/// Keeps buffers between uses, so that repeated work neither allocates nor clears memory.
pub(crate) struct Shelf<B>(Arc<Idle<B>>);

impl<B> Default for Shelf<B> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<B> Shelf<B> {
    /// Lends the shortest idle buffer of at least `len` elements, holding what it last held, or
    /// else a new one from `allocate`.
    pub fn lend<E>(&self, len: usize, allocate: impl FnOnce(usize) -> Result<B, E>) -> Result<Loan<B>, E> {
        let mut idle = lock(&self.0);
        // A buffer far longer than needed is left for the request that it was made for.
        let fits = |have: usize| have >= len && have / 4 <= len;
        let best = (0..idle.len()).filter(|&at| fits(idle[at].0)).min_by_key(|&at| idle[at].0);
        let item = match best {
            Some(at) => idle.remove(at),
            None => {
                // The one idle for longest goes, so that changing sizes do not pile buffers up.
                if idle.len() >= MOST_IDLE {
                    idle.remove(0);
                }
                (len, allocate(len)?)
            }
        };
        Ok(Loan { item: Some(item), home: Arc::downgrade(&self.0) })
    }

    /// Frees the idle buffers.
    pub fn clear(&self) {
        lock(&self.0).clear();
    }
}

/// How many idle buffers may stay when a request fits none of them.
const MOST_IDLE: usize = 6;

fn lock<B>(idle: &Idle<B>) -> MutexGuard<'_, Vec<(usize, B)>> {
    idle.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A buffer that goes back to its [`Shelf`] when dropped.
pub(crate) struct Loan<B> {
    item: Option<(usize, B)>,
    home: Weak<Idle<B>>,
}

impl<B> Deref for Loan<B> {
    type Target = B;

    fn deref(&self) -> &B {
        &self.item.as_ref().expect("held until dropped").1
    }
}

impl<B> DerefMut for Loan<B> {
    fn deref_mut(&mut self) -> &mut B {
        &mut self.item.as_mut().expect("held until dropped").1
    }
}

impl<B> Drop for Loan<B> {
    fn drop(&mut self) {
        if let Some(home) = self.home.upgrade() {
            lock(&home).extend(self.item.take());
        }
    }
}
