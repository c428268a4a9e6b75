//! The walk that minimum, maximum, mean and variance have in common.
//!
//! A neighbourhood is a stack of slices across x, each of which contains those further out. So one line of partial
//! results can take in the image's rows, widest run first, and be merged into the result at `±h` whenever it holds
//! slice `h`. That costs a vector operation for each run and two for each `h`. Nothing is ever subtracted, so a NaN or
//! a huge value affects only the neighbourhoods that hold it.

use imagekit_core::Size;

use super::footprint::{Counts, Footprint};
use super::is_cancelled;
use super::volume::{Chunk, Volume, around};

/// A statistic that can be put together from those of parts, for a line of voxels at a time.
pub(super) trait Fold<P>: Default {
    type Output: Send;

    /// Forgets all voxels. `centres` are among those that will come, each at its x.
    fn clear(&mut self, centres: &[P]);

    /// Takes in rows, each voxel at its own x.
    fn add<const N: usize>(&mut self, rows: [&[P]; N]);

    /// Takes in `other`, which holds `count` voxels at each x. Its element `from` meets element `to` here.
    fn merge(&mut self, to: usize, other: &Self, from: usize, count: usize);

    /// `counts` gives the number of voxels taken in at each x.
    fn finish<'a>(&self, counts: impl FnOnce() -> &'a [u32], output: &mut [Self::Output]);
}

pub(super) fn filter<P: Sync, F: Fold<P>>(
    volume: &Volume<'_, P>,
    footprint: &Footprint,
    output: &mut [F::Output],
) {
    let is_box = footprint.is_box();
    // A chunk of a box folds the rows of its halo along z too, so it must be tall beside that. The numbers are tuning choices.
    let rows = if is_box && footprint.reach[2] > 0 { (8 * footprint.reach[1]).max(64) } else { 32 };
    let walk = || Walk {
        volume,
        footprint,
        slice: F::default(),
        total: F::default(),
        ring: Vec::new(),
        rows: Vec::new(),
        counts: Counts::default(),
    };
    volume.fill(
        output,
        [rows, 2],
        walk,
        |walk, chunk| if is_box { walk.by_axes(chunk) } else { walk.by_runs(chunk) },
    );
}

/// One thread's memory, for lines of `element` bytes at each x.
pub(super) fn scratch_bytes([width, height, depth]: Size, [_, up, back]: Size, element: usize) -> usize {
    let (rows, planes) = ((2 * up + 1).min(height), (2 * back + 1).min(depth));
    (rows + 2) * (width * element + 128) + width * size_of::<u32>() + 4 * rows * planes * size_of::<&[u8]>()
}

struct Walk<'a, P, F> {
    volume: &'a Volume<'a, P>,
    footprint: &'a Footprint,
    slice: F,
    total: F,
    /// For a box: the latest rows, each folded along z.
    ring: Vec<F>,
    rows: Vec<&'a [P]>,
    counts: Counts,
}

impl<P, F: Fold<P>> Walk<'_, P, F> {
    fn by_runs(&mut self, mut chunk: Chunk<'_, F::Output>) {
        let (volume, footprint) = (self.volume, self.footprint);
        for z in chunk.zs.clone() {
            for y in chunk.ys.clone() {
                self.slice.clear(volume.row(y, z));
                self.total.clear(volume.row(y, z));
                let mut count = 0;
                for half in (0..=footprint.reach[0]).rev() {
                    if is_cancelled() {
                        return;
                    }
                    self.rows.clear();
                    self.rows.extend(footprint.rows_inside(half, y, z).map(|[y, z]| volume.row(y, z)));
                    add(&mut self.slice, &self.rows);
                    count += self.rows.len();
                    self.spread(half, count);
                }
                self.finish(y, z, chunk.row(y, z));
            }
        }
    }

    /// A box's slices are all alike, and each is a fold along y of folds along z.
    fn by_axes(&mut self, mut chunk: Chunk<'_, F::Output>) {
        let (volume, [_, height, depth], [reach, up, back]) =
            (self.volume, self.volume.size, self.footprint.reach);
        let slots = (2 * up + 1).min(height);
        self.ring.resize_with(slots, F::default);
        for z in chunk.zs.clone() {
            let (zs, mut folded) = (around(z..z + 1, back, depth), 0);
            for y in chunk.ys.clone() {
                let ys = around(y..y + 1, up, height);
                for y in folded.max(ys.start)..ys.end {
                    if is_cancelled() {
                        return;
                    }
                    self.rows.clear();
                    self.rows.extend(zs.clone().map(|z| volume.row(y, z)));
                    self.ring[y % slots].clear(volume.row(y, z));
                    add(&mut self.ring[y % slots], &self.rows);
                }
                folded = ys.end;
                self.slice.clear(volume.row(y, z));
                self.total.clear(volume.row(y, z));
                for y in ys.clone() {
                    if is_cancelled() {
                        return;
                    }
                    self.slice.merge(0, &self.ring[y % slots], 0, zs.len());
                }
                for half in (0..reach + 1).take_while(|_| !is_cancelled()) {
                    self.spread(half, ys.len() * zs.len());
                }
                self.finish(y, z, chunk.row(y, z));
            }
        }
    }

    /// Merges the slice, of `count` voxels, into the totals that are `half` away.
    fn spread(&mut self, half: usize, count: usize) {
        self.total.merge(0, &self.slice, half, count);
        if half > 0 {
            self.total.merge(half, &self.slice, 0, count);
        }
    }

    fn finish(&mut self, y: usize, z: usize, output: &mut [F::Output]) {
        let (counts, footprint, xs) = (&mut self.counts, self.footprint, 0..output.len());
        self.total.finish(move || counts.of(footprint, xs, y, z), output);
    }
}

/// Adds rows several at a time, to load and store the line less often.
fn add<P>(line: &mut impl Fold<P>, rows: &[&[P]]) {
    let (fours, rest) = rows.as_chunks::<4>();
    for &four in fours.iter().take_while(|_| !is_cancelled()) {
        line.add(four);
    }
    for &row in rest {
        line.add([row]);
    }
}
