//! What a backend filters at once, and how.

use std::ops::Range;

use crate::{Result, Sink, Size, Source};

/// A volume, and the whole rows of it that are filtered. Its other voxels are the halo; past them the image ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// The volume's size.
    pub size: Size,
    /// The rows of each plane that are filtered.
    pub rows: Range<usize>,
    /// The planes that are filtered.
    pub planes: Range<usize>,
}

impl Block {
    /// The size of the result.
    pub fn output_size(&self) -> Size {
        [self.size[0], self.rows.len(), self.planes.len()]
    }
}

/// What is computed of each voxel alone, between the filters that make up another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Voxelwise {
    /// The voxel as a [float](crate::Sample::Real).
    ToReal,
    /// The voxel less the one that the output holds. Integers stop at the ends of their range.
    Subtract,
}

/// A filter for one type of sample on one backend, with its tables and scratch memory.
pub trait BlockFilter: Send + Sync {
    /// The most memory that a block takes besides its input and its output.
    fn scratch_bytes(&self, block: &Block) -> usize;

    /// Filters a block between two images that the backend [holds](super::Backend::holds).
    ///
    /// # Errors
    /// As the methods of [`Backend`](super::Backend).
    fn run(&mut self, block: &Block, input: &dyn Source, output: &mut dyn Sink) -> Result<()>;

    /// Lets whoever takes the last result wait for that alone, and not for later blocks.
    ///
    /// # Errors
    /// As [`run`](Self::run).
    fn hand_over(&self) -> Result<()> {
        Ok(())
    }
}
