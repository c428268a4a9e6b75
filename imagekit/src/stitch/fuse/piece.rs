//! Tiles on the mosaic's grid, and the parts of them that a region needs.

use std::ops::Range;

use kernels::Taps;

use crate::Interpolation;
use crate::backend::Size;
use crate::images::Cuboid;

/// A tile on the mosaic's grid.
pub(super) struct Placed {
    /// The pixels of the mosaic that it covers.
    pub cover: Cuboid,
    /// Along each axis, the steps from a pixel to those that it is resampled from, rising, with their weights.
    taps: [Vec<(isize, f32)>; 3],
}

impl Placed {
    /// `position` is measured from the mosaic's first pixel.
    pub fn new(position: [f64; 3], size: Size, interpolation: Interpolation) -> Self {
        /// A pixel that is out of the edges' reach, on an axis twice as long.
        const INNER: usize = 4;
        let origin = position.map(|along| (along - 0.5).ceil() as usize);
        let taps = [0, 1, 2].map(|axis| {
            let fraction = if size[axis] == 1 { 0.0 } else { origin[axis] as f64 - position[axis] };
            let taps = Taps::new(fraction, 2 * INNER, interpolation).of(INNER, 2 * INNER).expect("inside");
            taps.map(|(at, weight)| (at as isize - INNER as isize, weight)).collect()
        });
        Self { cover: Cuboid { origin, size }, taps }
    }

    pub fn is_resampled(&self) -> bool {
        self.taps.iter().any(|taps| taps.len() > 1)
    }

    /// The tile's pixels that make its pixel `at`, with their weights. Those past the edge repeat the edge.
    pub fn taps(&self, axis: usize, at: usize) -> impl Iterator<Item = (usize, f32)> + Clone {
        let last = self.cover.size[axis] - 1;
        self.taps[axis].iter().map(move |&(step, weight)| (at.saturating_add_signed(step).min(last), weight))
    }

    /// The steps and weights along x.
    pub fn row_taps(&self) -> &[(isize, f32)] {
        &self.taps[0]
    }

    /// The tile's pixels that make the mosaic's pixels `along`, which it covers.
    pub fn needed(&self, axis: usize, along: Range<usize>) -> Range<usize> {
        let taps = |at: usize| self.taps(axis, at - self.cover.origin[axis]).map(|(at, _)| at);
        taps(along.start).fold(usize::MAX, usize::min)..taps(along.end - 1).fold(0, usize::max) + 1
    }
}

/// Whole rows of some planes of a tile, in memory.
pub(super) struct Piece<'a, P> {
    pub tile: &'a Placed,
    pub planes: Range<usize>,
    pub rows: Range<usize>,
    pub pixels: &'a [P],
}

impl<P> Piece<'_, P> {
    /// A row, by its place in the tile.
    pub fn row(&self, y: usize, z: usize) -> &[P] {
        let width = self.tile.cover.size[0];
        &self.pixels[((z - self.planes.start) * self.rows.len() + y - self.rows.start) * width..][..width]
    }
}
