//! From what the overlaps show to positions: [`vote`], [`fit`], and the [`Stage`] model for what is left.

mod fit;
mod sparse;
mod stage;
#[cfg(test)]
mod tests;
mod vote;

use std::collections::BTreeMap;

use glam::DMat3;

use self::fit::{Nearest, fit};
pub(super) use self::sparse::solve_definite;
use self::sparse::{Constraint, least_squares};
use self::stage::Stage;
pub(super) use self::stage::{MAD_TO_SIGMA, median};
use self::vote::{CLEAR, vote};
use super::link::Found;
use super::neighbours::Pair;
use super::{Basis, Link, Placement, Tile, Verdict};
use crate::Shift;
use crate::register::{Match, Matches, SHALLOW};

/// Offsets within this many pixels are the same answer. Heuristic.
const AGREE: f64 = 3.0;
/// Links leave their tiles in doubt if together they have a larger standard error than a trusted pair, in pixels and in slices…
const FIRM_ERROR: [f64; 2] = [0.4, 0.5];
/// …and so do all the links of one tile at this, which puts one in fifty half a pixel off.
const TILE_ERROR: f64 = 0.25;
/// An error is underrated by no more than this factor. A larger misfit is distortion, which no placement mends.
const MOST_UNDERRATED: f64 = 3.0;

/// The tiles, their pairs, and for each pair the offsets that it may have.
pub(super) struct Graph<'a> {
    pub tiles: &'a [Tile],
    pub pairs: &'a [Pair],
    pub matches: &'a [Matches],
}

impl Graph<'_> {
    /// For each link that is [`precise`], its pair and offset.
    fn sure(&self) -> impl Iterator<Item = Option<(&Pair, Shift)>> {
        self.pairs.iter().zip(self.matches).map(|(pair, found)| Some((pair, precise(found)?.offset())))
    }
}

/// The sure match, if it fixes both x and y.
fn precise(matches: &Matches) -> Option<&Match> {
    matches.sure().filter(|sure| sure.covariance.in_plane() <= AGREE)
}

/// The placement has no warnings yet.
pub(super) fn solve(graph: &Graph<'_>) -> Placement {
    let count = graph.tiles.len();
    let stage = Stage::new(graph);
    let mut outcome = vote(graph, &stage);
    let nearest = fit(graph, &stage, &outcome.groups, &mut outcome.positions);
    let mut positions = outcome.positions;

    let is_used = |link: usize| nearest[link].as_ref().is_some_and(|nearest| nearest.is_used);
    let used = || (0..graph.pairs.len()).filter(|&link| is_used(link));
    let groups = connect(count, used().map(|link| graph.pairs[link].tiles));
    place_groups(graph, &stage, &groups, &mut positions);

    let clear = connect(count, outcome.clear.into_iter());
    let vouching = used().filter_map(|link| {
        let (tiles @ [a, b], &Nearest { mut found, residual, .. }) =
            (graph.pairs[link].tiles, nearest[link].as_ref()?);
        // A loop that does not close shows that the errors are larger than they seemed.
        let factor = (residual / found.covariance.in_plane()).clamp(1.0, MOST_UNDERRATED);
        found.covariance.0.iter_mut().for_each(|(_, error)| *error *= factor);
        let is_clear = clear[a] == clear[b] && found.evidence >= CLEAR;
        (stage.outweighed_by(graph, &graph.pairs[link], &graph.matches[link]) || is_clear)
            .then_some((tiles, found))
    });
    let firm = firm_sets(graph, vouching.collect());
    let (group_sizes, firm_sizes) = (sizes(&groups), sizes(&firm));
    let main = (0..count)
        .rev()
        .max_by_key(|&tile| (group_sizes[groups[tile]], firm_sizes[firm[tile]]))
        .expect("a scan has a tile");
    let basis = |tile: usize| match group_sizes[groups[tile]] {
        1 if count > 1 => Basis::Stage,
        _ if groups[tile] != groups[main] => Basis::Group,
        _ if firm[tile] != firm[main] => Basis::Ambiguous,
        _ => Basis::Links,
    };

    let link = |((pair, matches), nearest): ((&Pair, &Matches), Option<Nearest>)| {
        let verdict = match (&nearest, matches.sure().is_some()) {
            (None, _) => Verdict::Failed,
            (Some(Nearest { is_used: false, .. }), _) => Verdict::Rejected,
            (Some(_), true) => Verdict::Trusted,
            (Some(_), false) => Verdict::Chosen,
        };
        let found = nearest.map(|Nearest { found, residual, .. }| Found {
            offset: found.offset(),
            errors: found.covariance.errors(),
            correlation: found.correlation,
            residual,
        });
        Link { tiles: pair.tiles, verdict, found }
    };
    let (links_used, sets) = (used().count(), group_sizes.iter().filter(|&&size| size > 0).count());
    let (first, anchor) = (positions[0], graph.tiles[0].position);
    Placement {
        positions: positions.iter().map(|&place| place - first + anchor).collect(),
        bases: (0..count).map(basis).collect(),
        links: graph.pairs.iter().zip(graph.matches).zip(nearest).map(link).collect(),
        warnings: Vec::new(),
        channel: 0,
        loops: links_used + sets - count,
        has_failed: links_used == 0 && count > 1,
        stage_axes: Default::default(),
    }
}

/// For each tile, the first of the set that links tie it to precisely. Links that each fix one direction may together fix all.
fn firm_sets(graph: &Graph<'_>, mut links: Vec<([usize; 2], Match)>) -> Vec<usize> {
    let is_shallow = graph.tiles.iter().any(|tile| tile.size[2] < SHALLOW);
    let information = |found: Match| found.covariance.information(|_, error| error.clamp(0.05, 1e3).powi(2));
    let is_within = |information: DMat3, in_plane: f64| {
        let variances = information.inverse().diagonal();
        (variances.x + variances.y).sqrt() <= in_plane && (is_shallow || variances.z.sqrt() <= FIRM_ERROR[1])
    };
    let mut of_tiles = vec![DMat3::ZERO; graph.tiles.len()];
    links
        .iter()
        .for_each(|&(tiles, found)| tiles.into_iter().for_each(|tile| of_tiles[tile] += information(found)));
    links.retain(|(tiles, _)| tiles.iter().all(|&tile| is_within(of_tiles[tile], TILE_ERROR)));
    let mut joins = Vec::new();
    loop {
        let (sets, before) = (connect(graph.tiles.len(), joins.iter().copied()), joins.len());
        links.retain(|&([a, b], _)| sets[a] != sets[b]);
        let mut between = BTreeMap::new();
        for &([a, b], found) in &links {
            *between.entry([sets[a].min(sets[b]), sets[a].max(sets[b])]).or_insert(DMat3::ZERO) +=
                information(found);
        }
        joins.extend(
            between
                .into_iter()
                .filter_map(|(ends, information)| is_within(information, FIRM_ERROR[0]).then_some(ends)),
        );
        if joins.len() == before {
            return sets;
        }
    }
}

/// Moves each group, as one, to where the stage model and its neighbours put it.
fn place_groups(graph: &Graph<'_>, stage: &Stage, groups: &[usize], positions: &mut [Shift]) {
    // Tiles that touch no others have only the layout to go by, and the rest start from there.
    let to_layout = |sets: &[usize], positions: &mut [Shift]| {
        let (mut gaps, sizes) = (vec![Shift::ZERO; sets.len()], sizes(sets));
        for (number, tile) in graph.tiles.iter().enumerate() {
            gaps[sets[number]] += stage.predict(tile.position - graph.tiles[0].position) - positions[number];
        }
        for (place, &set) in positions.iter_mut().zip(sets) {
            *place += gaps[set] / sizes[set] as f64;
        }
    };
    to_layout(groups, positions);

    let between: Vec<_> =
        graph.pairs.iter().filter(|Pair { tiles: [a, b], .. }| groups[*a] != groups[*b]).collect();
    let constraint = |pair: &&Pair| {
        let [a, b] = pair.tiles;
        let offset = stage.predict(pair.nominal) - (positions[b] - positions[groups[b]])
            + (positions[a] - positions[groups[a]]);
        let weight = stage.spreads[pair.axis(graph.tiles)].map(|spread| spread.powi(-2));
        Constraint {
            ends: [groups[a], groups[b]],
            offset,
            weight: DMat3::from_diagonal(weight.to_array().into()),
        }
    };
    let mut solved = positions.to_vec();
    least_squares(&mut solved, &between.iter().map(constraint).collect::<Vec<_>>());
    let moves: Vec<_> = solved.iter().zip(&*positions).map(|(&new, &old)| new - old).collect();
    positions.iter_mut().zip(groups).for_each(|(place, &group)| *place += moves[group]);
    to_layout(&connect(groups.len(), graph.pairs.iter().map(|pair| pair.tiles)), positions);
}

/// For each tile, the first tile of the set that `joins` connect it to.
pub(super) fn connect(count: usize, joins: impl Iterator<Item = [usize; 2]>) -> Vec<usize> {
    let mut earlier: Vec<_> = (0..count).collect();
    for tiles in joins {
        let [a, b] = tiles.map(|mut tile| {
            while earlier[tile] != tile {
                earlier[tile] = earlier[earlier[tile]];
                tile = earlier[tile];
            }
            tile
        });
        earlier[a.max(b)] = a.min(b);
    }
    (0..count).for_each(|tile| earlier[tile] = earlier[earlier[tile]]);
    earlier
}

/// How many tiles each set has, at the place of its first.
fn sizes(sets: &[usize]) -> Vec<usize> {
    let mut sizes = vec![0; sets.len()];
    sets.iter().for_each(|&set| sizes[set] += 1);
    sizes
}
