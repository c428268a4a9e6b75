//! Tiles that cover a slide more than once, as several rounds of imaging do. They must not be blended.

use std::collections::{BTreeMap, HashMap};
use std::ops::Mul;
use std::path::Path;

use imagekit_core::executor::check_cancelled;

use super::fields::SAME_FIELD;
use super::positions;
use super::reader::Header;
use crate::stitch::layout::{Entry, Unit};
use crate::stitch::{Layout, Position};
use crate::{Remedy, Result, Warning, Xyz};

/// Wherever another grid of the same step lies, it has a tile within half a step along each axis. This leaves room for a turn.
const BETWEEN: f64 = 0.6;
/// Tiles within this fraction of their side lie in a stack, if no other is within twice as much, as in a dense scan. Heuristic.
const STACKED: f64 = 0.25;
/// So many tiles are held against all others, of each of so many sets.
const SAMPLE: [usize; 2] = [16, 32];
/// So many words of the files' names may tell their rounds.
const WORDS: usize = 12;
/// A set that only a word or the order suggests has at least so many tiles, and half as many as the largest.
const LEAST_TILES: usize = 4;

/// Refuses a layout in which the tiles of one file, folder, set of channel names, word of their names or pass of the stage lie between
/// those of another, or in which most lie in stacks. Images of one field pass if they `may_join`, since they are then joined or refused as such.
pub fn check(layout: &Layout, headers: &[&Header], may_join: bool) -> Result<()> {
    let sizes = Vec::from_iter(headers.iter().map(|header| header.metadata.shape.size()));
    let (Ok(scale), Unit::Sample | Unit::Micrometre) =
        (positions::scale(layout, &sizes, &headers[0].metadata.calibration), layout.unit)
    else {
        return Ok(());
    };
    let centre = |(entry, &size): (&Entry, _)| entry.position.zip_with(scale, f64::mul) + Xyz::of(size) * 0.5;
    let centres: Vec<Position> = layout.entries.iter().zip(&sizes).map(centre).collect();
    // In fractions of the smaller one's sides.
    let apart = |a: usize, b: usize| {
        Xyz::from_fn(|axis| (centres[a] - centres[b])[axis].abs() / sizes[a][axis].min(sizes[b][axis]) as f64)
    };
    let distance = |a: usize, b: usize| apart(a, b).iter().fold(0.0, f64::max);
    let around = |a: usize| {
        let is_same = move |b: usize| apart(a, b).iter().zip(SAME_FIELD).all(|(apart, most)| apart < most);
        (0..centres.len()).filter(move |&b| b != a).map(move |b| (b, distance(a, b), is_same(b)))
    };
    let nearest = |a: usize, among: &dyn Fn(usize, bool) -> bool| {
        around(a).filter(|&(b, _, is_same)| among(b, is_same)).min_by(|a, b| a.1.total_cmp(&b.1))
    };
    let refusal = |[a, b]: [usize; 2]| {
        let [a, b] = [a, b].map(|n| layout.entries[n].name());
        let cause =
            format!("its tiles cover the slide more than once, and would be blended, as {b} with {a}");
        Err(layout.refusal(Warning::new(cause, Remedy::Rounds)))
    };

    let files = files(layout);
    let by_word = (0..WORDS).map(|at| (true, sets(files.iter().map(|file| words(file).nth(at)))));
    let others = [(false, sets(holders(&files, headers))), (true, sets(passes(centres.len(), distance)))];
    for (is_guess, (sets, set_of)) in others.into_iter().chain(by_word) {
        let largest = sets.iter().map(Vec::len).max().unwrap_or(0);
        let least = if is_guess { LEAST_TILES.max(largest / 2) } else { 2 };
        for set in sets.iter().filter(|set| set.len() >= least && sets.len() > 1).take(SAMPLE[1]) {
            check_cancelled()?;
            let between = |a: usize| {
                let (_, step, _) = nearest(a, &|b, is_same| set_of[b] == set_of[a] && !is_same)?;
                let (b, apart, is_same) =
                    nearest(a, &|b, _| set_of[b] != set_of[a] && sets[set_of[b]].len() >= least)?;
                // A word may also group tiles from anywhere, which are no scan.
                let is_scan = step <= 1.0 || !is_guess;
                (is_scan && apart <= BETWEEN * step.min(1.0) && !(is_same && may_join)).then_some([a, b])
            };
            let found = Vec::from_iter(sample(set).filter_map(between));
            // The parts of one scan may share a row, but they have the same channels.
            let differ =
                |[a, b]: [usize; 2]| headers[a].metadata.channel_names != headers[b].metadata.channel_names;
            // Rows, or layers of stacks, are one tile thick, and may overlap widely along that axis.
            let is_beside = |[a, b]: [usize; 2]| {
                (0..3).any(|axis| {
                    let apart = |n: usize| (centres[n] - centres[a])[axis].abs() / sizes[a][axis] as f64;
                    apart(b) > STACKED && set.iter().all(|&n| apart(n) <= STACKED)
                })
            };
            if found.len() > 1
                && (differ(found[0]) || (2 * found.len() > sample(set).count() && !is_beside(found[0])))
            {
                return refusal(found[0]);
            }
        }
    }
    let stacked = |a: usize| {
        let (b, apart, _) = nearest(a, &|_, is_same| !(is_same && may_join))?;
        let beyond =
            around(a).map(|(_, apart, _)| apart).filter(|&apart| apart > STACKED).reduce(f64::min)?;
        (apart > 0.0 && apart <= STACKED && beyond > 2.0 * STACKED).then_some([a, b])
    };
    let all = Vec::from_iter(0..centres.len());
    let found = Vec::from_iter(sample(&all).filter_map(stacked));
    if found.len() > 2 && 2 * found.len() > sample(&all).count() { refusal(found[0]) } else { Ok(()) }
}

fn sample(tiles: &[usize]) -> impl Iterator<Item = usize> {
    let count = tiles.len().min(SAMPLE[0]);
    (0..count).map(move |n| tiles[(2 * n + 1) * tiles.len() / (2 * count)])
}

/// The entries that have each key, and the set of each entry.
fn sets<K: Ord>(keys: impl Iterator<Item = K>) -> (Vec<Vec<usize>>, Vec<usize>) {
    let mut sets = BTreeMap::<_, Vec<_>>::new();
    keys.enumerate().for_each(|(n, key)| sets.entry(key).or_default().push(n));
    let sets = Vec::from_iter(sets.into_values());
    let mut set_of = vec![0; sets.iter().map(Vec::len).sum()];
    sets.iter().enumerate().for_each(|(set, members)| members.iter().for_each(|&n| set_of[n] = set));
    (sets, set_of)
}

fn files(layout: &Layout) -> Vec<&Path> {
    let files = layout.entries.iter();
    files.map(|entry| entry.through.as_ref().map_or(&*entry.image.file, |(file, _)| &**file)).collect()
}

/// Each entry's channel names, with its file if that holds several, or else with its outermost folder that not all share.
fn holders<'a>(files: &'a [&Path], headers: &'a [&Header]) -> impl Iterator<Item = impl Ord> + 'a {
    let mut counts = HashMap::<&Path, usize>::new();
    files.iter().for_each(|file| *counts.entry(file).or_default() += 1);
    let common =
        files[0].ancestors().skip(1).find(|folder| files.iter().all(|file| file.starts_with(folder)));
    files.iter().zip(headers).map(move |(&file, header)| {
        let folder = file.ancestors().skip(1).find(|folder| folder.parent() == common);
        (if counts[file] > 1 { Some(file) } else { folder }, &header.metadata.channel_names)
    })
}

/// The runs of digits, and those of letters, in a file's name.
fn words(file: &Path) -> impl Iterator<Item = &[u8]> {
    let kind = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_alphanumeric() || !byte.is_ascii());
    let name = file.file_name().unwrap_or_default().as_encoded_bytes();
    name.chunk_by(move |a, b| kind(a) == kind(b)).filter(move |run| kind(&run[0]).1)
}

/// For each of so many tiles, the one that began its pass. Another begins when the stage comes back to the first tile.
fn passes(count: usize, distance: impl Fn(usize, usize) -> f64) -> impl Iterator<Item = usize> {
    let mut first = 0;
    (0..count).map(move |n| {
        if n >= first + LEAST_TILES && distance(n, 0) <= BETWEEN * distance(0, 1).min(1.0) {
            first = n;
        }
        first
    })
}
