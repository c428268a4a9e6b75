//! Matching blocks of a later round's tiles against the first round, by the pipeline that finds all shifts.

use imagekit_core::executor::{self, SLOTS, check_cancelled, pipeline};
use imagekit_core::{Size, volume};
use rayon::prelude::*;

use super::overview::binned;
use super::slide::{Slide, View, middle};
use crate::camera::sample;
use crate::register::{self, Covariance, Geometry, Matches, Parameters, Prior, TRUST, Workers, match_frames};
use crate::stitch::Position;
use crate::stitch::measure::SCRATCH;
use crate::{Buffer, Crop, Cuboid, Frames, Region, Result, SampleType, Source, Transform, Xyz};

/// A small block is a third of its tile's side, within these bounds. Heuristic.
const SMALL: [usize; 2] = [64, 256];
/// The most pixels along a large block's side, and slices in any block. Heuristic.
const LARGE: [usize; 2] = [1024, 128];
/// The most small blocks along a side. They are spread to its ends, where they tell most of a turn.
const MOST: usize = 4;
/// A row of blocks is read at once if it has no more voxels than this, since tiles are mostly stored in whole rows.
const BAND_VOXELS: usize = 1 << 22;
/// The bytes that are read ahead, and their part of a bound on memory.
const WAVE: (usize, usize) = (128 << 20, 8);
/// The first round must cover this fraction of a block. Heuristic.
const COVERED: f64 = 0.2;
/// A match within this many pixels of where it was expected is hardly there by chance. Heuristic.
pub(super) const NEAR: f64 = 3.0;

/// How a tile is cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Blocks {
    /// They show a turn, and keep what matches apart from what has changed.
    Small,
    /// They reach further, and gather fainter content.
    Large,
}

/// A block that matches.
#[derive(Clone, Copy, Debug)]
pub(super) struct Observation {
    /// Its middle, in its tile.
    pub at: Position,
    /// Where the first round has the same content.
    pub seen: Position,
    /// In the tile's axes.
    pub covariance: Covariance,
    pub correlation: f64,
    pub is_near: bool,
    /// 3 if it is beyond doubt by itself; 2 if it is sure, as one in a thousand unrelated blocks is; 1 if it is only plausible.
    pub votes: usize,
}

/// What a tile's blocks show.
#[derive(Clone, Debug, Default)]
pub(super) struct Observed {
    pub blocks: Vec<Observation>,
    /// Whether the first round covers any block.
    pub is_covered: bool,
    /// Whether any of those holds more than noise and shading.
    pub has_content: bool,
}

/// Blocks of one size in one tile, which are read together.
struct Band {
    /// A place among the tiles that are matched.
    tile: usize,
    whole: Cuboid,
    blocks: Vec<Cuboid>,
}

struct Loaded {
    /// Those of a band that the first round covers, and whether each has content.
    blocks: Vec<(Cuboid, bool)>,
    /// The band in the first round, and in its own.
    sides: [Buffer; 2],
}

impl Blocks {
    /// The rows of blocks in a tile, each of at most so many voxels.
    fn rows(self, tile: Size, voxels: usize) -> Vec<Vec<Cuboid>> {
        let depth = tile[2].min(LARGE[1]);
        let [width, height] = [0, 1].map(|axis| {
            let side = match self {
                Self::Small => (tile[axis] / 3).next_multiple_of(32).clamp(SMALL[0], SMALL[1]),
                Self::Large => LARGE[0],
            };
            side.min((voxels / depth).isqrt().max(SMALL[0])).min(tile[axis])
        });
        let starts = |axis: usize, side: usize| {
            let count = ((tile[axis] + side / 2) / side).min(MOST);
            let start = move |n: usize| {
                if count == 1 { (tile[axis] - side) / 2 } else { n * (tile[axis] - side) / (count - 1) }
            };
            (0..count).map(start)
        };
        let block = |x, y| Cuboid { origin: [x, y, (tile[2] - depth) / 2], size: [width, height, depth] };
        starts(1, height).map(|y| starts(0, width).map(|x| block(x, y)).collect()).collect()
    }
}

/// Matches some tiles of the `later` round, each with the transform that is expected of it. `progress` is told the fraction
/// that is done.
pub(super) fn observe(
    workers: &mut Workers,
    [first, later]: [&Slide<'_>; 2],
    tiles: &[(usize, Transform)],
    blocks: Blocks,
    progress: &mut dyn FnMut(f64),
) -> Result<Vec<Observed>> {
    let scratch = executor::memory_limit().map_or(SCRATCH, |limit| SCRATCH.min(limit / 2));
    let settings = &register::Options::new().memory_limit(scratch);
    let room =
        executor::memory_limit().map_or(WAVE.0, |limit| WAVE.0.min(limit / WAVE.1)) / (2 * size_of::<f32>());
    let mut bands = Vec::new();
    for (tile, &(n, _)) in tiles.iter().enumerate() {
        for row in blocks.rows(later.size(n), room) {
            let whole = |blocks: &[Cuboid]| blocks[0].union(blocks[blocks.len() - 1]);
            let together = if whole(&row).voxels() <= BAND_VOXELS.min(room) { row.len() } else { 1 };
            bands.extend(row.chunks(together).map(|blocks| Band {
                tile,
                whole: whole(blocks),
                blocks: blocks.into(),
            }));
        }
    }
    bands.sort_by_key(|band| (band.blocks[0].size, band.whole.size));
    let alike = bands.chunk_by(|a, b| (a.blocks[0].size, a.whole.size) == (b.blocks[0].size, b.whole.size));
    let waves = Vec::from_iter(alike.flat_map(|alike| alike.chunks((room / alike[0].whole.voxels()).max(1))));

    let read = |band: &Band| -> Result<_> {
        check_cancelled()?;
        let ((n, transform), part) = (tiles[band.tile], Region::of(0, 0, band.whole));
        let view = Buffer::of(&Crop(View { slide: first, transform, size: later.size(n) }, part.clone()))?;
        let own = Buffer::of(&Crop(later.tile(n), part))?;
        let covered = band.blocks.iter().filter(|block| is_covered(&view, block.within(band.whole)));
        let blocks = covered.map(|&block| Ok((block, has_content(&own, block.within(band.whole))?)));
        Ok(Loaded { blocks: blocks.collect::<Result<_>>()?, sides: [view, own] })
    };
    let (mut observed, mut done) = (vec![Observed::default(); tiles.len()], 0);
    workers.is_host_bound = true;
    pipeline(
        waves.into_iter(),
        (&mut <[Vec<(usize, Loaded)>; SLOTS]>::default(), &mut [(); SLOTS]),
        true,
        |wave, loaded| {
            // Decoders use rayon too, and a thread that waits for one enters a bridge no second time.
            *loaded =
                (0..wave.len()).par_bridge().map(|n| Ok((n, read(&wave[n])?))).collect::<Result<_>>()?;
            loaded.sort_by_key(|&(n, _)| n);
            Ok(())
        },
        |wave, loaded, ()| {
            let pairs = loaded.iter().flat_map(|(n, Loaded { blocks, sides })| {
                blocks.iter().map(move |&block| (&wave[*n], block, sides))
            });
            let (pairs, size) = (Vec::from_iter(pairs), wave[0].blocks[0].size);
            let geometry = &Geometry::new(size, size, settings)?;
            let parameters = &Parameters { polishes: blocks == Blocks::Large, ..Parameters::ROUGH_LINK };
            let found = workers.in_parts(pairs.len(), geometry, settings, &|worker, part| {
                let [reference, moving] = [0, 1].map(|side| {
                    let crops = pairs[part.clone()].iter().map(|&(band, (block, _), sides)| {
                        Crop(&sides[side], Region::of(0, 0, block.within(band.whole)))
                    });
                    Frames(crops.collect(), SampleType::F32)
                });
                // Much of a slide is bare glass, where a search would only take long.
                let priors = pairs[part]
                    .iter()
                    .map(|&(_, (_, is_searched), _)| Prior { is_searched, ..parameters.prior() });
                match_frames(worker, [&reference, &moving], geometry, parameters, &Vec::from_iter(priors))
            })?;
            for (&(band, (block, has_content), _), matches) in pairs.iter().zip(found) {
                let own = &mut observed[band.tile];
                own.blocks.extend(Observation::new(&matches, block, tiles[band.tile].1));
                (own.is_covered, own.has_content) = (true, own.has_content || has_content);
            }
            loaded.clear();
            done += wave.len();
            progress(done as f64 / bands.len() as f64);
            Ok(())
        },
        |_, ()| Ok(()),
    )?;
    Ok(observed)
}

fn is_covered(view: &Buffer, block: Cuboid) -> bool {
    let ([width, height, _], pixels) = (view.shape().size(), bytemuck::cast_slice::<_, f32>(&view.bytes));
    let rows = block
        .along(2)
        .flat_map(|z| block.along(1).map(move |y| &pixels[(z * height + y) * width..][block.along(0)]));
    rows.flatten()
        .filter(|value| value.is_finite())
        .nth((COVERED * volume(block.size) as f64) as usize)
        .is_some()
}

/// Faint, blurry content shows only once the noise is binned.
fn has_content(band: &Buffer, block: Cuboid) -> Result<bool> {
    let plane = sample::plane(&Crop(band, Region::of(0, 0, block)), 0..1, 0)?;
    Ok(sample::has_content(&plane) || sample::has_content(&binned(&plane, [sample::STEPS[1]; 2])))
}

impl Observation {
    fn new(matches: &Matches, block: Cuboid, transform: Transform) -> Option<Self> {
        let is_near = |found: &&register::Match| found.covariance.measured(found.shift).length() <= NEAR;
        let (found, votes) = match matches.sure() {
            Some(sure) => (sure, if sure.evidence >= 3.0 * TRUST || is_near(&sure) { 3 } else { 2 }),
            None => (matches.all.iter().filter(is_near).find(|found| found.evidence >= 0.5 * TRUST)?, 1),
        };
        let (at, covariance) = (Xyz::of(block.origin) + middle(block.size), found.covariance);
        let seen = transform.apply(at - covariance.measured(found.shift));
        let correlation = found.correlation;
        (!covariance.is_void()).then_some(Self {
            at,
            seen,
            covariance,
            correlation,
            is_near: is_near(&found),
            votes,
        })
    }
}

impl Observed {
    /// Whether the tile surely matches, however precisely.
    pub fn is_sure(&self) -> bool {
        self.blocks.iter().map(|block| block.votes).sum::<usize>() >= 3
    }

    /// Without a lone block that lies far off, which may be an accident.
    pub fn without_accidents(mut self) -> Self {
        if !self.is_sure() {
            self.blocks.retain(|block| block.is_near);
        }
        self
    }

    /// About the standard error of the tile's shift in the plane. It is infinite unless the tile is sure.
    pub fn error(&self) -> f64 {
        let information = self.blocks.iter().map(|block| block.covariance.in_plane().powi(-2)).sum::<f64>();
        if self.is_sure() { information.sqrt().recip() } else { f64::INFINITY }
    }
}
