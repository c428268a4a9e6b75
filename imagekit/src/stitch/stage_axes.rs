//! Which way the axes of a stage run in the image.
//!
//! Few formats say so. A sample of pairs is compared where the layout has them, and if that does not settle it, where each of
//! the seven other readings has them. Every sure match then speaks for the readings that predict it.

use std::fmt;

use super::measure::{Registered, measure};
use super::neighbours::{self, Pair};
use super::{Position, Tile};
use crate::register::Workers;
use crate::{Remedy, Result, Shift, Warning};

/// So many pairs along each axis are sampled, until the reading is known. The first round tries only the layout's. Heuristic.
const ROUNDS: [usize; 4] = [2, 8, 32, 128];
/// The last round is for scans that have this many times as many pairs.
const SPARSE: usize = 16;
/// A match is looked for within this fraction of a tile's shorter side. Heuristic.
const REACH: f64 = 0.2;
/// A reading predicts an offset that is this fraction of the step from its own. Another's is over 1.4 steps away.
const NEAR: f64 = 0.35;
/// A match with a larger standard error, in pixels, may slide along a line.
const PRECISE: f64 = 3.0;
/// Another reading needs this many times as many matches as contradict it. Heuristic.
const MAJORITY: usize = 4;

/// How the x and y of a layout are read. The default takes them as they are.
///
/// [`place`](super::place()) finds this for stage positions and grids, and tells it in a warning if it is not the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct StageAxes {
    /// Whether x and y are exchanged, which comes first.
    pub swap_xy: bool,
    /// Whether x then changes its sign.
    pub flip_x: bool,
    /// Whether y then changes its sign.
    pub flip_y: bool,
}

impl StageAxes {
    /// The eight readings. Where a scan cannot tell two apart, as a single row cannot, the earlier is taken.
    fn all() -> impl Iterator<Item = Self> {
        (0..8).map(|n| Self { swap_xy: n & 4 != 0, flip_x: n & 2 != 0, flip_y: n & 1 != 0 })
    }

    pub(super) fn apply(self, Position { x, y, z }: Position, aspect: f64) -> Position {
        let (x, y) = if self.swap_xy { (y * aspect, x / aspect) } else { (x, y) };
        Position::new(if self.flip_x { 0.0 - x } else { x }, if self.flip_y { 0.0 - y } else { y }, z)
    }
}

/// Prints `x and y swapped, then y flipped`, or the like.
impl fmt::Display for StageAxes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flipped = match (self.flip_x, self.flip_y) {
            (false, false) => {
                return f.pad(if self.swap_xy { "x and y swapped" } else { "x and y as they are" });
            }
            (true, false) => "x",
            (false, true) => "y",
            (true, true) => "x and y",
        };
        write!(f, "{}{flipped} flipped", if self.swap_xy { "x and y swapped, then " } else { "" })
    }
}

/// What is known of a layout whose axes nobody has vouched for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Unconfirmed {
    /// How many pixels its unit is along x, for each along y.
    pub aspect: f64,
    /// A grid may also be wrong in its order or size, and then some pairs fit another reading.
    pub is_grid: bool,
}

/// Another reading than the layout's.
pub(super) struct Reading {
    pub axes: StageAxes,
    pub tiles: Vec<Tile>,
    pub warning: Warning,
}

/// The reading that the overlaps clearly show, unless that is the layout's. `pairs` overlap as the layout has them.
pub(super) fn find(
    workers: &mut Workers,
    scan: Registered<'_>,
    pairs: &[Pair],
    layout: Option<Unconfirmed>,
) -> Result<Option<Reading>> {
    let Some(layout) = layout else { return Ok(None) };
    let side = scan.tiles.iter().map(|tile| tile.size[0].min(tile.size[1])).max().unwrap_or(1);
    let max_shift = Some((REACH * side as f64).min(scan.max_shift.unwrap_or(f64::INFINITY)));
    let scan = Registered { max_shift, ..scan };
    let mut evidence = Evidence { scan, aspect: layout.aspect, tried: Vec::new(), found: Vec::new() };

    let (stated, unswapped) = (StageAxes::default(), Neighbours::new(scan.tiles, pairs.iter().copied()));
    let mut swapped = None;
    for (round, count) in ROUNDS.into_iter().enumerate() {
        if round + 1 == ROUNDS.len() && pairs.len() < SPARSE * count {
            break;
        }
        evidence.try_pairs(workers, unswapped.sample(count).map(|tiles| (stated, tiles)).collect())?;
        if evidence.bears_out(stated, &unswapped, count, 0.0) {
            return Ok(None);
        } else if round == 0 {
            continue;
        }
        // Unless tiles are square, they have other neighbours once x and y are swapped.
        let swapped = &*swapped.get_or_insert_with(|| {
            let tiles = evidence.tiles(StageAxes { swap_xy: true, ..stated });
            Neighbours::new(&tiles, neighbours::pairs(&tiles).into_iter().filter(|pair| !pair.abuts(&tiles)))
        });
        let of = |axes: StageAxes| if axes.swap_xy { swapped } else { &unswapped };
        // What the layout has right need not be tried otherwise.
        let is_open = |&axes: &StageAxes| evidence.count(&[stated, axes]) == evidence.count(&[stated]);
        let trials = StageAxes::all().filter(is_open);
        let trials = trials.flat_map(|axes| of(axes).sample(count).map(move |tiles| (axes, tiles))).collect();
        evidence.try_pairs(workers, trials)?;

        let best =
            StageAxes::all().min_by_key(|&axes| std::cmp::Reverse(evidence.count(&[axes]))).unwrap_or(stated);
        let (agreeing, sampled) = (evidence.count(&[best]), of(best).sample(count).count());
        let (gained, against) = (agreeing - evidence.count(&[best, stated]), evidence.found.len() - agreeing);
        let is_clear = match layout.is_grid {
            true => gained > 0 && against == 0 && evidence.bears_out(best, of(best), count, 0.5),
            false => {
                gained > 0 && agreeing >= if sampled < 3 { 1 } else { 2 } && gained >= MAJORITY * against
            }
        };
        let is_last = round + 1 == ROUNDS.len()
            || (round + 2 == ROUNDS.len() && pairs.len() < SPARSE * ROUNDS[round + 1]);
        // An axis with no match yet may show its direction in the next round.
        if is_clear && (is_last || evidence.bears_out(best, of(best), count, 0.0)) {
            let cause = format!(
                "the {} axes are read with {best}, since {agreeing} sampled overlaps match that way, and {} as they are",
                if layout.is_grid { "grid's" } else { "stage's" },
                evidence.count(&[stated])
            );
            let warning = Warning::new(cause, Remedy::KeepAxes);
            return Ok(Some(Reading { axes: best, tiles: evidence.tiles(best), warning }));
        }
    }
    Ok(None)
}

/// The tiles that lie side by side along x, and along y.
struct Neighbours([Vec<[usize; 2]>; 2]);

impl Neighbours {
    /// Each list is in an order of which any beginning is spread over the scan, and in step with no row or column.
    fn new(tiles: &[Tile], pairs: impl Iterator<Item = Pair>) -> Self {
        const GOLDEN: f64 = 0.618_033_988_749_895;
        let mut along = [Vec::new(), Vec::new()];
        for pair in pairs.filter(Pair::has_moved) {
            along.get_mut(pair.axis(tiles)).into_iter().for_each(|list| list.push(pair.tiles));
        }
        Self(along.map(|all| {
            let mut is_taken = vec![false; all.len()];
            // The sequence begins in the middle, where a specimen is likeliest. Within three laps it has met every place.
            let places =
                (0..3 * all.len()).map(|n| ((0.5 + GOLDEN * n as f64).fract() * all.len() as f64) as usize);
            let places = places.filter(|&place| !std::mem::replace(&mut is_taken[place], true));
            places.take(ROUNDS[ROUNDS.len() - 1]).map(|place| all[place]).collect()
        }))
    }

    fn sample(&self, count: usize) -> impl Iterator<Item = [usize; 2]> {
        self.0.iter().flat_map(move |along| along.iter().copied().take(count))
    }
}

/// What the pairs that were compared have shown.
struct Evidence<'a> {
    scan: Registered<'a>,
    aspect: f64,
    tried: Vec<Pair>,
    /// Sure matches, each once: two tiles and their offset.
    found: Vec<([usize; 2], Shift)>,
}

impl Evidence<'_> {
    fn tiles(&self, axes: StageAxes) -> Vec<Tile> {
        let read = |tile: &Tile| Tile { position: axes.apply(tile.position, self.aspect), ..tile.clone() };
        self.scan.tiles.iter().map(read).collect()
    }

    fn nominal(&self, axes: StageAxes, [a, b]: [usize; 2]) -> Shift {
        axes.apply(self.scan.tiles[b].position - self.scan.tiles[a].position, self.aspect)
    }

    /// Compares each pair where a reading has it, unless it has been compared about there.
    fn try_pairs(&mut self, workers: &mut Workers, trials: Vec<(StageAxes, [usize; 2])>) -> Result<()> {
        let (first, close) = (self.tried.len(), 0.25 * self.scan.max_shift.unwrap_or(0.0));
        for (axes, tiles) in trials {
            let nominal = self.nominal(axes, tiles);
            if !self.tried.iter().any(|pair| pair.tiles == tiles && in_plane(pair.nominal - nominal) <= close)
            {
                self.tried.push(Pair { tiles, nominal });
            }
        }
        let pairs = &self.tried[first..];
        if pairs.is_empty() {
            return Ok(());
        }
        for (pair, matches) in pairs.iter().zip(measure(workers, self.scan, pairs, &mut |_| {})?) {
            let Some(sure) = matches.sure().filter(|sure| sure.covariance.in_plane() <= PRECISE) else {
                continue;
            };
            let is_known = |&(tiles, offset): &([usize; 2], Shift)| {
                tiles == pair.tiles && in_plane(offset - sure.offset()) <= PRECISE
            };
            if !self.found.iter().any(is_known) {
                self.found.push((pair.tiles, sure.offset()));
            }
        }
        Ok(())
    }

    fn predicts(&self, axes: StageAxes, (tiles, offset): ([usize; 2], Shift)) -> bool {
        let nominal = self.nominal(axes, tiles);
        in_plane(offset - nominal) <= NEAR * in_plane(nominal)
    }

    /// How many matches all these readings predict.
    fn count(&self, readings: &[StageAxes]) -> usize {
        self.found.iter().filter(|&&found| readings.iter().all(|&axes| self.predicts(axes, found))).count()
    }

    /// Whether a reading has neighbours, and along each axis that has some, a match for one of the first `count` and for
    /// this `fraction` of them.
    fn bears_out(&self, axes: StageAxes, neighbours: &Neighbours, count: usize, fraction: f64) -> bool {
        let matches = |tiles: &&[usize; 2]| {
            self.found.iter().any(|&found| found.0 == **tiles && self.predicts(axes, found))
        };
        let holds = |along: &Vec<[usize; 2]>| {
            let sampled = &along[..count.min(along.len())];
            sampled.is_empty()
                || sampled.iter().filter(matches).count() as f64 >= (fraction * sampled.len() as f64).max(1.0)
        };
        neighbours.sample(1).next().is_some() && neighbours.0.iter().all(holds)
    }
}

fn in_plane(shift: Shift) -> f64 {
    shift.x.hypot(shift.y)
}
