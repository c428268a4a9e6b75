//! Choosing the links together, by greedy agglomeration with consensus voting.
//!
//! Tiles join into rigid groups. An offset between two groups scores the sum of the log-odds of the links
//! that agree with it, and the two groups whose best offset has the widest margin join first. So a false
//! or repeating match comes up late, when other links outvote it.

use std::collections::{BTreeMap, BinaryHeap};
use std::mem::take;

use super::stage::Stage;
use super::{AGREE, Graph, precise};
use crate::Shift;
use crate::register::{Covariance, Match, TRUST};
use crate::stitch::neighbours::Pair;

/// A match may be false for a reason that its pair cannot show, such as a moved cell or a misnamed file. So no evidence
/// counts for much more than this, and half as much if the match is not sure in all directions.
const MOST_EVIDENCE: f64 = 4.0 * TRUST;
/// Two or three other sure links that lead to the same offset rule that out, which adds this much.
const CLOSES_LOOP: f64 = 3.0 * TRUST;
/// A vote is clear if the winner leads by these log-odds, of 20 to 1; and a link needs as much to count at all.
pub(super) const CLEAR: f64 = 3.0;
/// So many of the best offsets are put to the vote. Heuristic.
const MOST_PROPOSALS: usize = 48;

/// Where the vote puts the tiles, each group in its own frame.
pub(super) struct Outcome {
    pub positions: Vec<Shift>,
    pub groups: Vec<usize>,
    /// Pairs of tiles that clear votes joined.
    pub clear: Vec<[usize; 2]>,
}

struct Assembly<'a> {
    graph: &'a Graph<'a>,
    /// For each link, its offsets with their scores and covariances.
    ballots: Vec<Vec<(Shift, f64, &'a Covariance)>>,
    positions: Vec<Shift>,
    group: Vec<usize>,
    members: Vec<Vec<usize>>,
    /// For each group, the groups beside it, each with its entry in `bundles`.
    beside: Vec<BTreeMap<usize, usize>>,
    /// The links between two groups. An entry is empty once it has been replaced or used.
    bundles: Vec<Vec<usize>>,
    /// Bundles, by the bits of their winner's margin, which is positive.
    queue: BinaryHeap<(u64, usize)>,
}

pub(super) fn vote(graph: &Graph<'_>, stage: &Stage) -> Outcome {
    let count = graph.tiles.len();
    let ballots =
        graph.pairs.iter().zip(graph.matches).zip(closing_loops(graph)).map(|((pair, found), closes)| {
            let most = if precise(found).is_some() { MOST_EVIDENCE } else { 0.5 * MOST_EVIDENCE };
            let top = found.all.first().map_or(0.0, |best| best.evidence).max(most);
            let bonus = most + (top / most).ln() - top + if closes { CLOSES_LOOP } else { 0.0 };
            // The stage cannot talk a link down whose evidence outweighs it.
            let least = if stage.outweighed_by(graph, pair, found) { CLEAR } else { f64::MIN };
            let score = |found: &Match, offset| {
                (found.evidence + bonus + stage.log_odds(graph, pair, offset) - CLEAR).max(least)
            };
            found
                .all
                .iter()
                .map(|found| (stage.completed(pair, found), found))
                .map(|(offset, found)| (offset, score(found, offset), &found.covariance))
                .collect()
        });
    let mut assembly = Assembly {
        graph,
        ballots: ballots.collect(),
        positions: graph.tiles.iter().map(|tile| tile.position).collect(),
        group: (0..count).collect(),
        members: (0..count).map(|tile| vec![tile]).collect(),
        beside: vec![BTreeMap::new(); count],
        bundles: Vec::new(),
        queue: BinaryHeap::new(),
    };
    for (link, pair) in
        graph.pairs.iter().enumerate().filter(|&(link, _)| !graph.matches[link].all.is_empty())
    {
        assembly.bundle(pair.tiles, vec![link]);
    }
    let mut clear = Vec::new();
    while let Some((_, bundle)) = assembly.queue.pop() {
        let links = take(&mut assembly.bundles[bundle]);
        if let Some((movement, margin)) = assembly.count_votes(&links) {
            let tiles = graph.pairs[links[0]].tiles;
            assembly.join(tiles.map(|tile| assembly.group[tile]), movement);
            clear.extend((margin >= CLEAR).then_some(tiles));
        }
    }
    Outcome { positions: assembly.positions, groups: assembly.group, clear }
}

impl Assembly<'_> {
    fn bundle(&mut self, [a, b]: [usize; 2], links: Vec<usize>) {
        let number = self.bundles.len();
        self.beside[a].insert(b, number);
        self.beside[b].insert(a, number);
        self.queue.extend(self.count_votes(&links).map(|(_, margin)| (margin.to_bits(), number)));
        self.bundles.push(links);
    }

    /// How the group of the first link's second tile should move, and by what margin; unless leaving the
    /// groups apart wins.
    fn count_votes(&self, links: &[usize]) -> Option<(Shift, f64)> {
        let moving = self.group[self.graph.pairs[*links.first()?].tiles[1]];
        let movements = |&link: &usize| {
            let [a, b] = self.graph.pairs[link].tiles;
            let (apart, is_forward) = (self.positions[b] - self.positions[a], self.group[b] == moving);
            let ballots = self.ballots[link].iter();
            ballots.map(move |&(offset, score, covariance)| {
                (if is_forward { offset - apart } else { apart - offset }, score, covariance)
            })
        };
        let mut proposals: Vec<_> = links.iter().flat_map(movements).collect();
        proposals.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut tallies: Vec<(Shift, f64)> = Vec::new();
        for (proposal, _, own) in proposals {
            if tallies.len() < MOST_PROPOSALS
                && tallies.iter().all(|&(other, _)| !own.covers(proposal - other, AGREE))
            {
                let votes = links.iter().filter_map(|link| {
                    movements(link)
                        .find(|&(movement, _, covariance)| covariance.covers(movement - proposal, AGREE))
                });
                tallies.push((proposal, votes.map(|(_, score, _)| score).sum()));
            }
        }
        tallies.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (&(movement, score), rival) =
            (tallies.first()?, tallies.get(1).map_or(0.0, |rival| rival.1.max(0.0)));
        (score > 0.0).then_some((movement, score - rival))
    }

    /// Moves the second group against the first, and makes them one.
    fn join(&mut self, [a, b]: [usize; 2], movement: Shift) {
        let (kept, gone, movement) =
            if self.members[a].len() >= self.members[b].len() { (a, b, movement) } else { (b, a, -movement) };
        for tile in take(&mut self.members[gone]) {
            (self.group[tile], self.positions[tile]) = (kept, self.positions[tile] + movement);
            self.members[kept].push(tile);
        }
        self.beside[kept].remove(&gone);
        for (other, bundle) in take(&mut self.beside[gone]).into_iter().filter(|&(other, _)| other != kept) {
            self.beside[other].remove(&gone);
            let mut links = take(&mut self.bundles[bundle]);
            links.extend(
                self.beside[kept].get(&other).map(|&old| take(&mut self.bundles[old])).unwrap_or_default(),
            );
            self.bundle([kept, other], links);
        }
    }
}

/// Tells for each link whether it is sure, and two or three other sure links lead around to the same offset.
fn closing_loops(graph: &Graph<'_>) -> Vec<bool> {
    let mut steps = vec![Vec::new(); graph.tiles.len()];
    for (&Pair { tiles: [a, b], .. }, offset) in graph.sure().flatten() {
        steps[a].push((b, offset));
        steps[b].push((a, -offset));
    }
    // One large tile may have very many small ones on it.
    let from = |tile: usize| steps[tile].iter().take(16);
    let closes = |(&Pair { tiles: [a, b], .. }, offset): (&Pair, Shift)| {
        from(a).filter(|&&(first, _)| first != b).any(|&(first, out)| {
            from(b).filter(|&&(last, _)| last != a).any(|&(last, back)| {
                let across = if first == last {
                    Some(&(last, Shift::ZERO))
                } else {
                    from(first).find(|step| step.0 == last)
                };
                across.is_some_and(|&(_, across)| (out + across - back - offset).length() <= AGREE)
            })
        })
    };
    graph.sure().map(|link| link.is_some_and(closes)).collect()
}
