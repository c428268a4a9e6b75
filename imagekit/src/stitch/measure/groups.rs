//! Groups of neighbouring links, as tasks for a cluster.

use std::collections::BTreeSet;

use imagekit_core::executor;

use super::{Registered, measure};
use crate::register::{Matches, Parameters, Workers};
use crate::stitch::Tile;
use crate::stitch::neighbours::Pair;
use crate::tasks::{self, Packer, Step};
use crate::{Result, Source};

/// A group has at most so many links, and unless it has only one, tiles of so many bytes.
const GROUP: [usize; 2] = [64, 512 << 20];

/// Some tiles, and pairs of them.
type Group = (Vec<Tile>, Vec<Pair>);

/// As [`measure`], on the cluster. `None` if the caller must.
pub(super) fn scatter(
    scan: Registered<'_>,
    pairs: &[Pair],
    progress: &mut dyn FnMut(f64),
) -> Result<Option<Vec<Matches>>> {
    if executor::cluster().is_none() {
        return Ok(None);
    }
    let (mut links, mut groups, mut done) = (Vec::from_iter(0..pairs.len()), Vec::new(), 0);
    split(scan, pairs, &mut links, &mut groups);
    let pack = |group: &&[usize], packer: &mut Packer| {
        let tiles = Vec::from_iter(tiles_of(pairs, group));
        let renumbered = |&link: &usize| Pair {
            tiles: pairs[link].tiles.map(|tile| tiles.partition_point(|&other| other < tile)),
            ..pairs[link]
        };
        let own: Group = (
            tiles.iter().map(|&tile| scan.tiles[tile].clone()).collect(),
            group.iter().map(renumbered).collect(),
        );
        let sources =
            tiles.iter().map(|&tile| packer.region(scan.sources[tile], &scan.sources[tile].shape().whole()));
        Ok(sources.collect::<Result<Option<_>>>()?.map(|sources| (sources, own)))
    };
    let advance = |group: &&[usize]| {
        done += group.len();
        progress(done as f64 / pairs.len() as f64);
    };
    let found = tasks::scatter::<_, _, Vec<Matches>>(
        (Step::Links, &(scan.max_shift, scan.parameters)),
        &groups,
        pack,
        advance,
    )?;
    Ok(found.map(|found| {
        let mut matches = vec![Matches::default(); pairs.len()];
        groups
            .iter()
            .copied()
            .flatten()
            .zip(found.into_iter().flatten())
            .for_each(|(&link, found)| matches[link] = found);
        matches
    }))
}

fn tiles_of(pairs: &[Pair], links: &[usize]) -> BTreeSet<usize> {
    links.iter().flat_map(|&link| pairs[link].tiles).collect()
}

/// Halves some links across their longest extent until they make groups, so that few tiles are read by two tasks.
fn split<'a>(scan: Registered<'_>, pairs: &[Pair], links: &'a mut [usize], groups: &mut Vec<&'a [usize]>) {
    let bytes = |links| {
        tiles_of(pairs, links).into_iter().map(|tile| scan.sources[tile].frame_bytes()).sum::<usize>()
    };
    if links.len() <= 1 || (links.len() <= GROUP[0] && bytes(links) <= GROUP[1]) {
        return groups.extend((!links.is_empty()).then_some(&*links));
    }
    let middle = |link: usize, axis: usize| {
        pairs[link].tiles.iter().map(|&tile| scan.tiles[tile].position[axis]).sum::<f64>()
    };
    let extent = |axis: usize| {
        let all = || links.iter().map(|&link| middle(link, axis));
        all().fold(f64::MIN, f64::max) - all().fold(f64::MAX, f64::min)
    };
    let axis = (0..3).max_by(|&a, &b| extent(a).total_cmp(&extent(b))).expect("three axes");
    let half = links.len() / 2;
    links.select_nth_unstable_by(half, |&a, &b| middle(a, axis).total_cmp(&middle(b, axis)));
    let (first, second) = links.split_at_mut(half);
    split(scan, pairs, first, groups);
    split(scan, pairs, second, groups);
}

/// What a worker does with a group.
pub(crate) fn measure_group(
    workers: &mut Workers,
    (max_shift, parameters): (Option<f64>, Parameters),
    sources: &[&dyn Source],
    (tiles, pairs): Group,
) -> Result<Vec<Matches>> {
    measure(
        workers,
        Registered { tiles: &tiles, sources, max_shift, parameters: &parameters },
        &pairs,
        &mut |_| (),
    )
}
