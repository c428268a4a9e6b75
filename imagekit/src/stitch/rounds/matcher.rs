//! Matching the tiles of a later round until their transforms settle.

use imagekit_core::Size;

use super::blocks::{Blocks, NEAR, Observed, observe};
use super::model::{Model, PRECISE};
use super::overview::{Overview, binned};
use super::slide::{Slide, View, middle, scaling};
use super::{AlignedTile, Footing};
use crate::camera::sample;
use crate::register::{self, Camera, Doubt, RegistrarState};
use crate::stitch::{Placement, Position};
use crate::{Crop, Cuboid, Region, Result, Shift, Source, Transform, Xyz};

/// So many tiles try a guess of how the slide moved.
const PROBES: usize = 6;
/// They have at least this fraction of the detail of the third best, since the very best may hold a bright fibre. Heuristic.
const PROBE_DETAIL: f64 = 0.25;
/// The most times that a tile is matched.
const PASSES: usize = 5;
/// A block's shift is that of its content, which lies off its middle. So a tile is matched again until the turn that is left
/// moves its corners by less than this many pixels…
const SETTLED: f64 = 0.2;
/// …and the shift that is left costs small blocks little of their overlap. Both heuristic.
const SETTLED_SHIFT: f64 = 8.0;
/// The most pixels along a side of a tile's middle, which is searched for a turn of its own, and how many they are binned to.
const SEARCHED: [usize; 2] = [768, 192];

pub(super) struct Matcher<'a> {
    pub first: &'a Slide<'a>,
    pub later: &'a Slide<'a>,
    pub placement: &'a Placement,
    /// For a similarity with a small turn. Its workers match the blocks too.
    pub registrar: &'a mut RegistrarState,
}

/// A registrar for a [`Matcher`].
pub(super) fn registrar(engine: &crate::Engine) -> Result<RegistrarState> {
    let options = register::Options::new().model(register::Model::Similarity).max_turn(10.0);
    let mut registrar = RegistrarState::new(engine, options)?;
    registrar.camera = Camera::Removed;
    Ok(registrar)
}

/// What some tiles make of a guess.
pub(super) struct Trial<'a> {
    model: Model<'a>,
    /// For each tile, the transform that it was last matched by.
    tried: Vec<Option<Transform>>,
    /// How many of the tiles surely match, and how many there are.
    pub score: [usize; 2],
}

impl<'a> Matcher<'a> {
    /// Tries a guess of what takes the later round's positions to the first's, on tiles that should have detail in both.
    pub fn try_guess(&mut self, guess: Transform, overviews: [&Overview; 2]) -> Result<Trial<'a>> {
        let (first, later) = (self.first, self.later);
        let candidate = |n: usize| {
            let at = guess.apply(later.centre_of(n));
            let reach = middle(later.size(n)) * 0.5;
            let distance = |&under: &usize| Shift { z: 0.0, ..first.centre_of(under) - at }.length();
            let under =
                first.meeting([at - reach, at + reach]).min_by(|a, b| distance(a).total_cmp(&distance(b)))?;
            // Every round is focused anew, so the stacks' middles are the best guess.
            let focus = Transform::from(Shift::new(0.0, 0.0, first.centre_of(under).z - at.z));
            let detail = (overviews[0].detail[under] * overviews[1].detail[n]).sqrt();
            Some(((n, focus * guess * later.positions[n].into()), detail))
        };
        let mut candidates = Vec::from_iter((0..later.positions.len()).filter_map(candidate));
        let mut details = Vec::from_iter(candidates.iter().map(|&(_, detail)| detail));
        details.sort_by(|a, b| b.total_cmp(a));
        let least = details.iter().take(3).next_back().map_or(0.0, |third| PROBE_DETAIL * third);
        candidates.retain(|&(_, detail)| detail >= least);
        let count = candidates.len().min(PROBES);
        let probes =
            Vec::from_iter((0..count).map(|n| candidates[(2 * n + 1) * candidates.len() / (2 * count)].0));

        let (model, tried) = (Model::new(later, self.placement, guess), vec![None; later.positions.len()]);
        let mut trial = Trial { model, tried, score: [0, count] };
        self.match_tiles(&mut trial, probes, &mut |_| {})?;
        trial.score[0] = trial.model.observed.iter().filter(|observed| observed.is_sure()).count();
        Ok(trial)
    }

    /// Goes on from a trial to all the tiles. Also gives the movement of the whole slide.
    pub fn finish(
        &mut self,
        mut trial: Trial<'_>,
        progress: &mut dyn FnMut(f64),
    ) -> Result<(Transform, Vec<AlignedTile>)> {
        let mut tiles = trial.model.solve();
        // The probes settle first, so that most other tiles are matched only once.
        let open = self.unsettled(&trial, &tiles);
        self.match_tiles(&mut trial, open, &mut |_| {})?;
        for pass in 0..PASSES {
            tiles = trial.model.solve();
            let mut open = self.unsettled(&trial, &tiles);
            open.extend(
                (0..tiles.len()).filter(|&n| trial.tried[n].is_none()).map(|n| (n, tiles[n].transform)),
            );
            if open.is_empty() {
                return Ok((trial.model.to_first, tiles));
            }
            // Each pass takes most of what is left.
            self.match_tiles(&mut trial, open, &mut |done| {
                progress(1.0 - (1.0 - 0.8 * done) * 0.2_f64.powi(pass as i32))
            })?;
        }
        tiles = trial.model.solve();
        Ok((trial.model.to_first, tiles))
    }

    /// The tiles that were matched by a transform too far from the one that they have now.
    fn unsettled(&self, trial: &Trial<'_>, tiles: &[AlignedTile]) -> Vec<(usize, Transform)> {
        let is_open = |&n: &usize| {
            trial.tried[n].is_some_and(|tried| {
                let [shift, turn] = movement(tried.inverse() * tiles[n].transform, self.later.size(n));
                match tiles[n].footing {
                    Footing::Matched => turn > SETTLED || shift > SETTLED_SHIFT,
                    Footing::Imprecise => {
                        turn > SETTLED.max(tiles[n].standard_error().unwrap_or(0.0)) || shift > NEAR
                    }
                    Footing::Neighbours if !trial.model.observed[n].has_content => {
                        shift + turn > SETTLED_SHIFT
                    }
                    _ => shift + turn > NEAR,
                }
            })
        };
        (0..tiles.len()).filter(is_open).map(|n| (n, tiles[n].transform)).collect()
    }

    /// By small blocks; where those tell too little, by large ones; and where nothing matches, after a search for a turn.
    fn match_tiles(
        &mut self,
        trial: &mut Trial<'_>,
        mut tiles: Vec<(usize, Transform)>,
        progress: &mut dyn FnMut(f64),
    ) -> Result<()> {
        let mut found =
            observe(&mut self.registrar.workers, [self.first, self.later], &tiles, Blocks::Small, progress)?;
        let vague = (0..tiles.len()).filter(|&at| found[at].is_covered && found[at].error() > 0.5 * PRECISE);
        self.improve(
            &vague.map(|at| (at, tiles[at].1)).collect::<Vec<_>>(),
            Blocks::Large,
            &mut tiles,
            &mut found,
        )?;
        let mut turned = Vec::new();
        let is_lost = |own: &Observed| {
            own.has_content && !own.is_sure() && own.blocks.iter().all(|block| !block.is_near)
        };
        let is_new = |at: usize| trial.tried[tiles[at].0].is_none();
        for at in (0..tiles.len()).filter(|&at| is_lost(&found[at]) && is_new(at)) {
            turned.extend(self.search(tiles[at].0, tiles[at].1)?.map(|transform| (at, transform)));
        }
        self.improve(&turned, Blocks::Small, &mut tiles, &mut found)?;
        for ((n, transform), found) in tiles.into_iter().zip(found) {
            trial.tried[n] = Some(transform);
            if found.is_sure() || !trial.model.observed[n].is_sure() {
                trial.model.observed[n] = found.without_accidents();
            }
        }
        Ok(())
    }

    /// Matches some of the `tiles` again, by their places there and each by a transform, and keeps what is more precise.
    fn improve(
        &mut self,
        some: &[(usize, Transform)],
        blocks: Blocks,
        tiles: &mut [(usize, Transform)],
        found: &mut [Observed],
    ) -> Result<()> {
        let again = Vec::from_iter(some.iter().map(|&(at, transform)| (tiles[at].0, transform)));
        let anew =
            observe(&mut self.registrar.workers, [self.first, self.later], &again, blocks, &mut |_| {})?;
        for (&(at, transform), new) in some.iter().zip(anew) {
            if new.error() < found[at].error() || (new.is_sure() && !found[at].is_sure()) {
                (tiles[at].1, found[at]) = (transform, new);
            }
        }
        Ok(())
    }

    /// A better transform for a tile that has turned or swollen by itself, if both rounds have content there.
    fn search(&mut self, n: usize, transform: Transform) -> Result<Option<Transform>> {
        let size = self.later.size(n);
        let part = Cuboid::from_fn(|axis| {
            let side = if axis < 2 { size[axis].min(SEARCHED[0]) } else { size[axis] };
            (size[axis] - side) / 2..(size[axis] + side) / 2
        });
        let (view, tile) = (View { slide: self.first, transform, size }, self.later.tile(n));
        let (mut planes, bin) = (Vec::new(), part.size[0].min(part.size[1]).div_ceil(SEARCHED[1]));
        for source in [&tile as &dyn Source, &view] {
            let plane = sample::plane(&Crop(source, Region::of(0, 0, part)), 0..1, 0)?;
            if !sample::has_content(&plane) {
                return Ok(None);
            }
            planes.push(binned(&plane, [bin; 2]));
        }
        let found = self.registrar.pairs(&crate::View::new(&planes[1]), &crate::View::new(&planes[0]))?[0];
        let moved =
            found.best_transform().filter(|_| found.doubt().is_none_or(|doubt| doubt == Doubt::Imprecise));
        let first_bin = Xyz::of(part.origin) + middle([bin, bin, 1]);
        let to_tile = Transform::from(first_bin) * scaling(Xyz::of([bin, bin, 1]));
        Ok(moved.map(|moved| transform * to_tile * moved.inverse() * to_tile.inverse()))
    }
}

/// How far a transform moves the middle of a tile, and how much further any of its corners.
fn movement(transform: Transform, size: Size) -> [f64; 2] {
    let (middle, moved) = (middle(size), |at: Position| transform.apply(at) - at);
    let corners =
        [0.0, 2.0 * middle.x].map(|x| (moved(Position::new(x, 0.0, middle.z)) - moved(middle)).length());
    [moved(middle).length(), corners[0].max(corners[1])]
}
