//! The strips of two tiles that are compared.

use imagekit_core::engine;

use crate::stitch::Tile;
use crate::stitch::neighbours::Pair;
use crate::{Cuboid, Shift};
use imagekit_core::{Size, volume};

/// A strip is at least this fraction of the side wide, and this many pixels. Heuristic.
const NARROWEST: (f64, f64) = (0.05, 12.0);
/// The widest strip exceeds the overlap by a fraction of the side within these bounds. Heuristic.
const WIDEST: [f64; 2] = [0.3, 0.5];
/// For the sake of the fused kernels, the first strips may be cropped or widened by these factors. Heuristic.
const FUSED: [f64; 2] = [0.88, 1.5];
/// The most voxels that are compared at once. Larger strips are compared block by block.
const MOST_VOXELS: usize = 1 << 25;
/// Sides of this length are not divided.
const UNCUT: usize = 64;
/// Blocks are this many times as long as their spacing, so that what lies between two is whole in one.
const BLOCK_LENGTH: f64 = 1.2;
/// The robust method's fourteen buffers of `f32`, each twice a strip's size once it is mirrored.
const BYTES_PER_VOXEL: usize = 112;

/// How much more than the expected overlap is looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Width {
    Expected,
    Double,
    Widest,
}

impl Width {
    pub const ALL: [Self; 3] = [Self::Expected, Self::Double, Self::Widest];
}

/// A box in each tile of a pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cut(pub [Cuboid; 2]);

/// What strips are cut by.
#[derive(Clone, Copy)]
pub(super) struct Cutter<'a> {
    pub tiles: &'a [Tile],
    pub max_shift: f64,
    /// Which block of a large strip is cut, counted from the middle outwards.
    pub block: usize,
    most_voxels: usize,
}

impl<'a> Cutter<'a> {
    /// With a bound on the `scratch` memory, a pair of strips fits it.
    pub fn new(tiles: &'a [Tile], max_shift: f64, scratch: Option<usize>) -> Self {
        let most_voxels =
            scratch.map_or(MOST_VOXELS, |bytes| (bytes / BYTES_PER_VOXEL).clamp(UNCUT.pow(3), MOST_VOXELS));
        Self { tiles, max_shift, block: 0, most_voxels }
    }

    /// Into how many blocks a pair's strips are divided along each axis, and the most that a block then has.
    fn division(&self, pair: &Pair) -> [Size; 2] {
        let ([a, b], tile) = (self.strips(pair, Width::Widest).sizes(), self.tiles[pair.tiles[0]].size);
        let whole: Size = [0, 1, 2].map(|axis| a[axis].max(b[axis]));
        let (mut counts, mut size) = ([1; 3], whole);
        while volume(size) > self.most_voxels {
            // Across the seam, a strip needs its width to find the stage's error.
            let longest = (0..3)
                .filter(|&axis| size[axis] > UNCUT)
                .max_by_key(|&axis| (3 * whole[axis] > 2 * tile[axis], size[axis]));
            let axis = longest.expect("a side of so many voxels is long");
            counts[axis] += 1;
            size[axis] =
                round_side(BLOCK_LENGTH * whole[axis] as f64 / counts[axis] as f64).clamp(UNCUT, whole[axis]);
        }
        [counts, size]
    }

    pub fn blocks(&self, pair: &Pair) -> usize {
        volume(self.division(pair)[0])
    }

    /// The block of a pair's strips.
    pub fn cut(&self, pair: &Pair, width: Width) -> Cut {
        let [counts, most] = self.division(pair);
        let numbers =
            [self.block % counts[0], self.block / counts[0] % counts[1], self.block / counts[0] / counts[1]];
        Cut(self.strips(pair, width).0.map(|strip| {
            Cuboid::from_fn(|axis| {
                let (number, count, len) = (numbers[axis], counts[axis], most[axis].min(strip.size[axis]));
                let place =
                    if number % 2 == 0 { count / 2 + number / 2 } else { count / 2 - number.div_ceil(2) };
                let start = strip.origin[axis] + place * (strip.size[axis] - len) / (count - 1).max(1);
                start..start + len
            })
        }))
    }

    /// No strip is wider than an error of `max_shift` needs. Sizes come from a short list, so that pairs batch together.
    fn strips(&self, pair: &Pair, width: Width) -> Cut {
        let Self { tiles, max_shift, .. } = *self;
        let (sizes, nominal) = (pair.tiles.map(|tile| tiles[tile].size), pair.nominal);
        let is_flat = sizes.iter().all(|size| size[2] == 1);
        let spans = [0, 1, 2].map(|axis| {
            let [a, b] = sizes.map(|size| size[axis] as f64);
            let (start, end, side) = (nominal[axis].max(0.0), a.min(nominal[axis] + b), a.min(b));
            let first = (end - start).max(NARROWEST.0 * side).max(NARROWEST.1);
            let more = match width {
                Width::Expected => 0.0,
                Width::Double => first.min(WIDEST[0] * side),
                Width::Widest => (3.0 * first).clamp(WIDEST[0] * side, WIDEST[1] * side),
            };
            (0.5 * (start + end), first + more.min(max_shift), more.min(max_shift) < 0.1 * first)
        });
        let is_expected = spans.iter().all(|span| span.2);
        Cut([0, 1].map(|side| {
            let tile = sizes[side];
            let size: Size = [0, 1, 2].map(|axis| {
                let wanted = spans[axis].1.min(tile[axis] as f64);
                let fused =
                    engine::fused_side(if is_expected { FUSED[0] * wanted } else { wanted }.ceil() as usize);
                let fits =
                    |&fused: &usize| is_flat && fused <= tile[axis] && fused as f64 <= FUSED[1] * wanted;
                fused.filter(fits).unwrap_or_else(|| round_side(wanted).min(tile[axis]))
            });
            let origin = [0, 1, 2].map(|axis| {
                let middle = spans[axis].0 - side as f64 * nominal[axis];
                ((middle - 0.5 * size[axis] as f64).round() as usize).min(tile[axis] - size[axis])
            });
            Cuboid { origin, size }
        }))
    }
}

impl Cut {
    pub fn sizes(&self) -> [Size; 2] {
        self.0.map(|cuboid| cuboid.size)
    }

    /// Turns the shift of the strips' content into the offset of their tiles, and back.
    pub fn convert(&self, shift: Shift) -> Shift {
        let [a, b] = self.0.map(|cuboid| Shift::of(cuboid.origin));
        a - b - shift
    }
}

/// The least side that is 4 to 7 times a power of two.
fn round_side(least: f64) -> usize {
    let least = (least.ceil() as usize).max(1);
    least.next_multiple_of(1 << least.ilog2().saturating_sub(2))
}
