//! A copy to pinned memory that threads can join at any time, since one core is slower than the bus.

use std::iter::Zip;
use std::slice::{Chunks, ChunksMut};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Mutex, PoisonError};

/// The bytes that a thread takes at a time.
const PIECE: usize = 64 << 10;

pub(super) struct SharedCopy<'a> {
    untaken: Mutex<Zip<Chunks<'a, u8>, ChunksMut<'a, u8>>>,
    len: usize,
    copied: AtomicUsize,
}

impl<'a> SharedCopy<'a> {
    pub fn new(from: &'a [u8], to: &'a mut [u8]) -> Self {
        assert_eq!(from.len(), to.len());
        let untaken = Mutex::new(from.chunks(PIECE).zip(to.chunks_mut(PIECE)));
        Self { untaken, len: from.len(), copied: AtomicUsize::new(0) }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Copies pieces until all are taken.
    pub fn help(&self) {
        let take = || self.untaken.lock().unwrap_or_else(PoisonError::into_inner).next();
        while let Some((from, to)) = take() {
            cuda_driver::copy_for_device(from, to);
            self.copied.fetch_add(from.len(), Release);
        }
    }

    /// Helps, and then waits for the pieces that other threads have taken.
    pub fn finish(&self) {
        self.help();
        while self.copied.load(Acquire) < self.len {
            std::thread::yield_now();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{PIECE, SharedCopy};

    #[test]
    fn every_byte_arrives_whoever_helps() {
        for (len, helpers) in [(1, 0), (PIECE, 1), (9 * PIECE + 5, 0), (40 * PIECE - 1, 3)] {
            let from: Vec<u8> = (0..len).map(|at| (at % 251) as u8 + 1).collect();
            let mut to = vec![0; len];
            let copy = SharedCopy::new(&from, &mut to);
            std::thread::scope(|scope| {
                (0..helpers).for_each(|_| drop(scope.spawn(|| copy.help())));
                copy.finish();
            });
            assert!(to == from);
        }
    }
}
