//! Cutting a plane that is too large for the caches in two ways, so that its transform passes over memory twice.
//!
//! The inner stages of a transform along y stay within a block of adjacent rows. The outer stages stay within a
//! bundle, which is the same two rows of each block, and are done together with those rows' own transforms.

use super::columns::radix;
use super::spectra::row_len;
use crate::backend::Size;

/// A block of this many bytes stays in a core's cache.
const CACHED: usize = 512 << 10;

/// Two adjacent rows, or the last alone.
pub(super) struct Rows<'a, T> {
    /// The number of the first, counted through all planes.
    pub first: usize,
    pub data: &'a mut [T],
}

/// How each plane of a canvas is cut.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    /// The rows in a block.
    pub rows: usize,
    /// The blocks in a plane, and so the [`Rows`] in a bundle.
    pub blocks: usize,
}

impl Cut {
    pub fn new<T>(canvas: Size) -> Self {
        let (mut rows, mut blocks) = (canvas[1], 1);
        // Blocks shrink until they fit, or until bundles would outgrow them.
        while rows * row_len(canvas) * size_of::<T>() > CACHED && rows > 1 && 2 * blocks * radix(rows) < rows
        {
            (rows, blocks) = (rows / radix(rows), blocks * radix(rows));
        }
        Self { rows, blocks }
    }

    /// All the rows of `data`, each `len` long, bundle after bundle.
    pub fn bundles<T>(self, data: &mut [T], len: usize) -> Vec<Rows<'_, T>> {
        // Where planes are not cut, two rows may belong to different ones.
        let rows = if self.blocks == 1 { data.len() / len } else { self.rows };
        let blocks = data.chunks_mut(rows * len).zip((0..).step_by(rows));
        let pairs = blocks.flat_map(|(block, first)| block.chunks_mut(2 * len).zip((first..).step_by(2)));
        let mut pairs: Vec<_> = pairs.map(|(data, first)| Rows { first, data }).collect();
        pairs.sort_by_key(|pair| (pair.first / (rows * self.blocks), pair.first % rows));
        pairs
    }
}
