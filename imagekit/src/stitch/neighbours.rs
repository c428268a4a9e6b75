//! Which tiles to compare.

use imagekit_core::volume;
use serde::{Deserialize, Serialize};

use super::Tile;
use crate::Shift;

/// Tiles with a gap of up to this fraction of a side count as touching, since stages err. Heuristic.
const GAP: f64 = 0.05;
/// A tile is compared with at most this many others of its own choice. Heuristic.
const MOST: usize = 12;
/// Two tiles are not compared if a third touches each of them this many times as much as they touch one another.
/// Heuristic.
const DETOUR: f64 = 1.5;
/// The most tiles that one is held against. Only a heap of tiles in one place has more in a row of the sweep. Heuristic.
const LONGEST_SWEEP: usize = 8192;

/// Two tiles, and where the second is thought to lie if the first is at the origin.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Pair {
    pub tiles: [usize; 2],
    pub nominal: Shift,
}

impl Pair {
    /// Whether the layout has the stage move in the plane, by more than it could fail to.
    pub fn has_moved(&self) -> bool {
        self.nominal.x.hypot(self.nominal.y) >= 6.0
    }

    /// Whether the layout has the tiles edge to edge, to the pixel, as a plate reader's fields are.
    pub fn abuts(&self, tiles: &[Tile]) -> bool {
        let [a, b] = self.tiles.map(|tile| Shift::of(tiles[tile].size));
        (0..2)
            .any(|axis| (a[axis].min(self.nominal[axis] + b[axis]) - self.nominal[axis].max(0.0)).abs() < 1.0)
    }

    /// The axis along which the tiles lie side by side.
    pub fn axis(&self, tiles: &[Tile]) -> usize {
        let [a, b] = self.tiles.map(|tile| Shift::of(tiles[tile].size));
        let apart = (self.nominal + (b - a) * 0.5).zip_with(a + b, |centres, sides| centres.abs() / sides);
        (0..3).rev().max_by(|&a, &b| apart[a].total_cmp(&apart[b])).expect("three axes")
    }
}

/// The tiles in order along the scan's longest axis, so that neighbours are close together; and that axis.
pub(super) fn sweep(tiles: &[Tile]) -> (Vec<usize>, usize) {
    let length_in_tiles = |axis: usize| {
        let starts = || tiles.iter().map(|tile| tile.position[axis]);
        let sides: f64 = tiles.iter().map(|tile| tile.size[axis] as f64).sum();
        (starts().fold(f64::MIN, f64::max) - starts().fold(f64::MAX, f64::min)) / sides
    };
    let axis = (0..3).max_by(|&a, &b| length_in_tiles(a).total_cmp(&length_in_tiles(b))).expect("three axes");
    let mut order: Vec<_> = (0..tiles.len()).collect();
    let start = |tile: usize| tiles[tile].position[axis];
    order.sort_by(|&a, &b| start(a).total_cmp(&start(b)));
    (order, axis)
}

/// The pairs that lie side by side, in the order of their tiles. Corners count only where no sides lead around them.
pub(super) fn pairs(tiles: &[Tile]) -> Vec<Pair> {
    let (order, axis) = sweep(tiles);
    let mut closest = vec![Vec::<(usize, f64)>::new(); tiles.len()];
    for (rank, &a) in order.iter().enumerate() {
        let end = tiles[a].position[axis] + (1.0 + GAP) * tiles[a].size[axis] as f64;
        let later = order[rank + 1..].iter().take(LONGEST_SWEEP);
        for &b in later.take_while(|&&b| tiles[b].position[axis] < end) {
            let Some(contact) = contact(&tiles[a], &tiles[b]) else { continue };
            // Of equals, a tile keeps the latest before it and the first after it, so a heap stays a chain.
            for (tile, other) in [(a, b), (b, a)] {
                let ahead =
                    |&(_, theirs): &(usize, f64)| theirs > contact || (theirs == contact && tile == a);
                let place = closest[tile].partition_point(ahead);
                if place < MOST {
                    closest[tile].truncate(MOST - 1);
                    closest[tile].insert(place, (other, contact));
                }
            }
        }
    }

    let mut found = Vec::new();
    for (a, around) in closest.iter().enumerate() {
        for &(b, direct) in around {
            let is_detour = |&(via, first): &(usize, f64)| {
                // A large tile that lies under both may be an overview, which matches neither.
                via != b
                    && volume(tiles[via].size) <= 2 * volume(tiles[a].size).max(volume(tiles[b].size))
                    && contact(&tiles[via], &tiles[b])
                        .is_some_and(|second| first.min(second) > DETOUR * direct)
            };
            if !around.iter().any(is_detour) {
                found.push([a.min(b), a.max(b)]);
            }
        }
    }
    found.sort_unstable();
    found.dedup();
    found
        .into_iter()
        .map(|[a, b]| Pair { tiles: [a, b], nominal: tiles[b].position - tiles[a].position })
        .collect()
}

/// About the fraction of the smaller tile that the other covers, if they touch.
fn contact(a: &Tile, b: &Tile) -> Option<f64> {
    let offset = b.position - a.position;
    (0..3).try_fold(1.0, |all, axis| {
        let [a, b] = [a.size[axis], b.size[axis]].map(|side| side as f64);
        let common = a.min(offset[axis] + b) - offset[axis].max(0.0);
        // Planes that follow one another have nothing in common.
        let fraction = common / a.min(b) + if axis < 2 { GAP } else { 0.0 };
        (fraction > 0.0).then_some(all * fraction)
    })
}
