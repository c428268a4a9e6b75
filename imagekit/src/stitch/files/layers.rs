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

/// Refuses a layout in which the tiles of one file, folder or set of channel names lie between those of another, or in which most
/// lie in stacks. Images of one field pass if they `may_join`, since they are then joined or refused as such.
pub fn check(layout: &Layout, headers: &[&Header], may_join: bool) -> Result<()> {
    let sizes = Vec::from_iter(headers.iter().map(|header| header.metadata.shape.size()));
    let (Ok(scale), Unit::Sample | Unit::Micrometre) =
        (positions::scale(layout, &sizes, &headers[0].metadata.calibration), layout.unit)
    else {
        return Ok(());
    };
    let centre = |(entry, &size): (&Entry, _)| entry.position.zip_with(scale, f64::mul) + Xyz::of(size) * 0.5;
    let centres: Vec<Position> = layout.entries.iter().zip(&sizes).map(centre).collect();
    // From one tile to each, in fractions of the smaller one's sides.
    let around = |a: usize| {
        let (centres, sizes) = (&centres, &sizes);
        (0..centres.len()).filter(move |&b| b != a).map(move |b| {
            let apart = Xyz::from_fn(|axis| {
                (centres[a] - centres[b])[axis].abs() / sizes[a][axis].min(sizes[b][axis]) as f64
            });
            (
                b,
                apart.iter().fold(0.0, f64::max),
                apart.iter().zip(SAME_FIELD).all(|(apart, most)| apart < most),
            )
        })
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

    for (sets, set_of) in [false, true].map(|by_name| sets(layout, headers, by_name)) {
        for set in sets.iter().filter(|set| set.len() > 1 && sets.len() > 1).take(SAMPLE[1]) {
            check_cancelled()?;
            let between = |a: usize| {
                let (_, step, _) = nearest(a, &|b, is_same| set_of[b] == set_of[a] && !is_same)?;
                let (b, apart, is_same) =
                    nearest(a, &|b, _| set_of[b] != set_of[a] && sets[set_of[b]].len() > 1)?;
                (apart <= BETWEEN * step.min(1.0) && !(is_same && may_join)).then_some([a, b])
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

/// The entries that have the same channel names, and lie in one file or else under one folder; and the set of each.
/// `by_name`, their files' names also agree up to the end of the first number.
fn sets(layout: &Layout, headers: &[&Header], by_name: bool) -> (Vec<Vec<usize>>, Vec<usize>) {
    let files = Vec::from_iter(
        layout
            .entries
            .iter()
            .map(|entry| entry.through.as_ref().map_or(&*entry.image.file, |(file, _)| &**file)),
    );
    let mut counts = HashMap::<&Path, usize>::new();
    files.iter().for_each(|file| *counts.entry(file).or_default() += 1);
    let common =
        files[0].ancestors().skip(1).find(|folder| files.iter().all(|file| file.starts_with(folder)));
    let mut sets = BTreeMap::<_, Vec<_>>::new();
    for (n, &file) in files.iter().enumerate() {
        let folder = file.ancestors().skip(1).find(|folder| folder.parent() == common);
        let holder = if counts[file] > 1 { Some(file) } else { folder };
        let name = file.file_name().filter(|_| by_name).unwrap_or_default().as_encoded_bytes();
        let end = name.windows(2).position(|pair| pair[0].is_ascii_digit() && !pair[1].is_ascii_digit());
        sets.entry((holder, &name[..end.map_or(0, |last| last + 1)], &headers[n].metadata.channel_names))
            .or_default()
            .push(n);
    }
    let (sets, mut set_of) = (Vec::from_iter(sets.into_values()), vec![0; files.len()]);
    sets.iter().enumerate().for_each(|(set, members)| members.iter().for_each(|&n| set_of[n] = set));
    (sets, set_of)
}
