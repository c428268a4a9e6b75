//! The sizes that the fused kernels transform, and the shapes of their launches.

use cuda_driver::{Grid, Result};
use num_complex::Complex;

use crate::Size;
use crate::kernels::{Source, blocks, source};

/// A line has at most this many slabs, as in `cuda/fused/lines.cuh`.
const MOST_SLABS: usize = 10;

/// A canvas in the plane that the fused kernels can transform.
///
/// Each side is 64 or 256 times a number from 1 to 10.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FusedCanvas {
    pub(super) rows: Lines,
    pub(super) columns: Lines,
}

impl FusedCanvas {
    /// The smallest that holds `size`, if that has one plane and no side above 2560.
    pub fn holding([width, height, depth]: Size) -> Option<Self> {
        (depth <= 1).then_some(Self { rows: Lines::holding(width)?, columns: Lines::holding(height)? })
    }

    /// The same canvas with as many threads to a line as can be, which is quicker while the device is idle.
    pub(super) fn spread_out(self) -> Self {
        let spread = |lines: Lines| match lines.len() / 64 {
            slabs @ ..=MOST_SLABS => Lines { points: 8, slabs },
            _ => lines,
        };
        Self { rows: spread(self.rows), columns: spread(self.columns) }
    }

    /// Its size.
    pub fn size(self) -> Size {
        [self.rows.len(), self.columns.len(), 1]
    }

    /// How many bins the [`RowSpectra`](crate::RowSpectra) of one image take.
    pub fn bins(self) -> usize {
        self.rows.len() / 2 * self.columns.len()
    }
}

/// Lines of `points² · slabs` elements, of which a thread holds `points`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Lines {
    points: usize,
    slabs: usize,
}

impl Lines {
    fn holding(side: usize) -> Option<Self> {
        let with = |points: usize| Self { points, slabs: side.div_ceil(points * points).max(1) };
        [16, 8]
            .map(with)
            .into_iter()
            .filter(|lines| lines.slabs <= MOST_SLABS)
            .min_by_key(|lines| lines.len())
    }

    pub fn len(self) -> usize {
        self.points * self.points * self.slabs
    }

    pub fn slabs(self) -> u32 {
        self.slabs as u32
    }

    /// `Columns` in `cuda/fused/layout.cuh`.
    pub fn as_columns(self) -> [u32; 2] {
        [self.points * self.slabs, self.points].map(|n| n as u32)
    }

    /// The PTX for these lines, and what the names of its kernels end in.
    pub fn kernels(self) -> (Source, &'static str) {
        if self.points == 8 { (source!("fused_8"), "8") } else { (source!("fused_16"), "16") }
    }

    /// A seat for each of `lines` lines, an even number, of `count` images.
    pub fn covering(self, count: usize, lines: usize) -> Result<Grid> {
        let couples = self.couples(128);
        Ok(self.grid(blocks(count, lines / 2)?.div_ceil(couples), couples))
    }

    /// `count` blocks of as few lines as can be.
    pub fn smallest_blocks(self, count: usize) -> Grid {
        self.grid(count, self.couples(1))
    }

    /// How many bands such a block cuts `height` rows into, as in `cuda/fused/bands.cuh`.
    pub fn bands(self, height: usize) -> usize {
        height.div_ceil(4 * self.couples(1) - 2)
    }

    /// The fewest couples of lines that have `threads` threads and fill whole warps.
    fn couples(self, threads: usize) -> usize {
        let each = 2 * self.points * self.slabs;
        threads.div_ceil(each).next_multiple_of(if each.is_multiple_of(32) { 1 } else { 2 })
    }

    fn grid(self, blocks: usize, couples: usize) -> Grid {
        let cells = (self.slabs * self.points * (self.points + 1)) | 8;
        Grid::new([blocks], [2 * couples * self.points * self.slabs])
            .with_shared::<Complex<f32>>(2 * couples * cells)
    }
}
