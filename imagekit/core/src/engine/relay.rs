//! Filtering from the host's memory to the host's, on a backend that has memory of its own.

use std::ops::Range;

use super::{Block, BlockFilter, Store};
use crate::{Result, SampleType};

/// A block whose voxels are one run of an image, and whose result is one run of the output.
#[derive(Clone, Debug)]
pub struct Slab {
    /// What is filtered.
    pub block: Block,
    /// Its bytes in the image. They start within the last slab's or where those end, and end no sooner.
    pub input: Range<usize>,
    /// Its result's bytes in the output. They start where the last slab's end.
    pub output: Range<usize>,
}

/// An image in the host's memory, cut into slabs that cover it, and what it takes to filter them.
#[allow(missing_debug_implementations, reason = "it holds whole images")]
pub struct RelayJob<'a> {
    /// The packed samples.
    pub image: &'a [u8],
    /// Room for the packed result.
    pub output: &'a mut [u8],
    /// The image's type, and the output's.
    pub types: [SampleType; 2],
    /// In their order.
    pub slabs: &'a [Slab],
    /// For inputs, and as many for results: two or more if there are several slabs. Each has room for any slab's.
    pub stores: [&'a mut [Box<dyn Store>]; 2],
    /// What is run on each slab.
    pub filter: &'a mut dyn BlockFilter,
    /// The most memory of the host to take.
    pub host_bytes: usize,
    /// Is told each further number of the output's bytes that is written.
    pub advance: &'a mut dyn FnMut(usize),
}

/// See [`Backend::relay`](super::Backend::relay).
pub trait Relay {
    /// Fills the output. Each voxel goes to the backend once, and the copies in both directions overlap the filtering.
    ///
    /// # Errors
    /// As the methods of [`Backend`](super::Backend).
    fn run(&self, job: RelayJob<'_>) -> Result<()>;
}
