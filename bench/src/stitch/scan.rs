//! A scan with known positions, and its files.

use std::path::Path;
use std::str::FromStr;
use std::{fmt, fs};

use imagekit::io::{self, WriteOptions};
use rayon::prelude::*;

use super::scene::{Camera, Clearing, SIZE};

/// Where the stage was told to go, and where it went.
pub const LAYOUT: &str = "TileConfiguration.txt";
const TRUTH: &str = "truth.txt";
/// The pairs of tiles whose overlap is nearly empty.
const EMPTY: &str = "empty.csv";

/// 10% overlap.
const STEP: [f64; 2] = [1253.0, 936.0];
/// The most that the stage errs by along an axis, in pixels.
pub const JITTER: f64 = 6.0;
/// One overlap in so many is nearly empty.
const EMPTY_ONE_IN: usize = 5;

#[derive(Clone, Copy)]
pub struct Grid {
    pub columns: usize,
    pub rows: usize,
}

impl FromStr for Grid {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let side = |text: &str| text.parse().ok().filter(|side| (1..1000).contains(side));
        let grid = text.split_once('x').and_then(|(x, y)| Some(Self { columns: side(x)?, rows: side(y)? }));
        grid.ok_or("give columns and rows from 1 to 999, as in 10x10")
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}×{}", self.columns, self.rows)
    }
}

impl Grid {
    /// A tile's column and row.
    fn cell(self, tile: usize) -> [usize; 2] {
        [tile % self.columns, tile / self.columns]
    }

    pub fn nominal(self, tile: usize) -> [f64; 2] {
        [0, 1].map(|axis| self.cell(tile)[axis] as f64 * STEP[axis])
    }
}

pub struct Overlap {
    /// A tile, and the one to its right or below it.
    pub tiles: [usize; 2],
    pub is_empty: bool,
}

/// Its tiles are numbered row by row.
pub struct Scan {
    pub grid: Grid,
    pub truth: Vec<[f64; 2]>,
    pub overlaps: Vec<Overlap>,
}

impl Scan {
    pub fn new(grid: Grid) -> Self {
        let (Grid { columns, rows }, mut random) = (grid, fastrand::Rng::with_seed(1));
        let truth = (0..columns * rows)
            .map(|tile| grid.nominal(tile).map(|at| at + JITTER * (2.0 * random.f64() - 1.0)))
            .collect();
        let across = (0..columns * rows).filter(|tile| (tile + 1) % columns > 0).map(|tile| [tile, tile + 1]);
        let mut pairs: Vec<_> =
            across.chain((columns..columns * rows).map(|tile| [tile - columns, tile])).collect();
        random.shuffle(&mut pairs);
        let overlaps = (1_usize..)
            .zip(pairs)
            .map(|(n, tiles)| Overlap { tiles, is_empty: n.is_multiple_of(EMPTY_ONE_IN) });
        Self { grid, truth, overlaps: overlaps.collect() }
    }

    /// The first columns and rows, whose files are the same.
    pub fn corner(&self, grid: Grid) -> Self {
        let inside = |tile| {
            let [column, row] = self.grid.cell(tile);
            (column < grid.columns && row < grid.rows).then_some(row * grid.columns + column)
        };
        let truth = (0..self.truth.len()).filter_map(|tile| inside(tile).map(|_| self.truth[tile]));
        let overlaps = self.overlaps.iter().filter_map(|&Overlap { tiles: [a, b], is_empty }| {
            Some(Overlap { tiles: [inside(a)?, inside(b)?], is_empty })
        });
        Self { grid, truth: truth.collect(), overlaps: overlaps.collect() }
    }

    pub fn name(&self, tile: usize) -> String {
        let [column, row] = self.grid.cell(tile);
        format!("tile_r{row:03}_c{column:03}.tif")
    }

    /// Writes the tiles, the layout and the truth.
    pub fn write(&self, folder: &Path) -> anyhow::Result<()> {
        fs::create_dir_all(folder)?;
        let empty = || self.overlaps.iter().filter(|overlap| overlap.is_empty).map(|overlap| overlap.tiles);
        let clearing = |[a, b]: [usize; 2]| {
            Clearing([0, 1].map(|axis| {
                self.grid.nominal(b)[axis] - JITTER..self.grid.nominal(a)[axis] + SIZE[axis] as f64 + JITTER
            }))
        };
        let clearings: Vec<_> = empty().map(clearing).collect();
        self.truth.par_iter().enumerate().with_min_len(8).try_for_each_init(
            Camera::new,
            |camera, (tile, &position)| {
                let pixels = camera.expose(position, &clearings, tile as u64);
                io::write_image(folder.join(self.name(tile)), pixels, WriteOptions::new())
            },
        )?;
        let pairs: String = empty().map(|[a, b]| format!("{},{}\n", self.name(a), self.name(b))).collect();
        fs::write(folder.join(EMPTY), pairs)?;
        fs::write(folder.join(TRUTH), self.configuration(|tile| self.truth[tile]))?;
        self.write_layout(folder)
    }

    pub fn write_layout(&self, folder: &Path) -> anyhow::Result<()> {
        Ok(fs::write(folder.join(LAYOUT), self.configuration(|tile| self.grid.nominal(tile)))?)
    }

    /// Positions in Fiji's format.
    fn configuration(&self, position: impl Fn(usize) -> [f64; 2]) -> String {
        let line = |tile| format!("{}; ; ({}, {})\n", self.name(tile), position(tile)[0], position(tile)[1]);
        format!("dim = 2\n{}", String::from_iter((0..self.truth.len()).map(line)))
    }
}
