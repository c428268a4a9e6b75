//! Scale bars, captions and dead regions: runs of equal pixels, in the same place in several images.

use imagekit_core::executor::{is_cancelled, until_cancelled};

use super::rim::rim;

/// A run counts if noise gives one as long in fewer than this fraction of the planes.
const CHANCE: f64 = 0.01;

/// The letters of a caption are at most this many pixels apart, and their blended fringe is this wide.
const SPACING: usize = 10;
const FRINGE: usize = 2;

/// Tells for each pixel whether it lies on or beside an overlay or the [`rim`] of planes of one size. `None` if none does.
pub(crate) fn overlays(planes: &[&[f32]], width: usize) -> Option<Vec<bool>> {
    let first = planes[0];
    // A clipped background is flat too, but it is most of the image.
    let mut some: Vec<_> = first.iter().step_by(first.len() / 999 + 1).copied().collect();
    let middle = some.len() / 2;
    let background = *some.select_nth_unstable_by(middle, f32::total_cmp).1;
    let others = indices(first.len()).filter(|&at| first[at] != background).count();

    let mut runs = None;
    for step in [1, width] {
        let is_tied = |at: usize| {
            planes.iter().all(|plane| plane[at] == plane[at + step])
                && first[at] != background
                && (step > 1 || !(at + 1).is_multiple_of(width))
        };
        let tied: Vec<_> = indices(first.len().saturating_sub(step)).filter(|&at| is_tied(at)).collect();
        // Where most neighbours are equal, the specimen itself is drawn in flat shades.
        let rate = tied.len() as f64 / others as f64;
        if !(rate > 0.0 && rate < 0.5) {
            continue;
        }
        let least = (((CHANCE / others as f64).ln() / rate.ln()).ceil() as usize).max(3);
        let starts_run =
            |&at: &usize| (1..least).all(|n| at + (n + 1) * step < first.len() && is_tied(at + n * step));
        for at in tied.into_iter().filter(starts_run) {
            let runs = runs.get_or_insert_with(|| vec![false; first.len()]);
            (0..=least).for_each(|n| runs[at + n * step] = true);
        }
    }
    let mut found = None;
    let mut add = |at: usize, reach: usize| {
        let found = found.get_or_insert_with(|| vec![false; first.len()]);
        around(at, reach, width, first.len()).for_each(|near| found[near] = true);
    };
    // What is painted has a sharp edge somewhere, and a saturated spot has none.
    if let Some(mut runs) = runs {
        let near = |at: usize| around(at, 1, width, first.len());
        let is_edge = |at: usize| {
            near(at).any(|beside| (first[beside] - first[at]).abs() > 0.6 * (background - first[at]).abs())
        };
        let mut open: Vec<_> = indices(first.len()).filter(|&at| runs[at] && is_edge(at)).collect();
        while let Some(at) = open.pop().filter(|_| !is_cancelled()) {
            add(at, 1);
            open.extend(near(at).filter(|&near| std::mem::take(&mut runs[near])));
        }
    }
    captions(planes, width, some).into_iter().for_each(|at| add(at, FRINGE));
    if let Some(field) = rim(planes, width) {
        for (row, span) in
            found.get_or_insert_with(|| vec![false; first.len()]).chunks_mut(width).zip(field.0)
        {
            row[..span.start].fill(true);
            row[span.end..].fill(true);
        }
    }
    found
}

/// Smoothed letters and the digits of a clock have no runs that stay. But some of their pixels do, and they stand out from the
/// specimen from one pixel to the next, which nothing does that has passed through optics. `some` are pixels of the first plane.
fn captions(planes: &[&[f32]], width: usize, mut some: Vec<f32>) -> Vec<usize> {
    let first = planes[0];
    let near = |at: usize, reach: usize| around(at, reach, width, first.len());
    some.retain(|pixel| pixel.is_finite());
    some.sort_unstable_by(f32::total_cmp);
    let Some((low, high)) = some.get(some.len() / 20).zip(some.iter().nth_back(some.len() / 20)) else {
        return Vec::new();
    };
    let usual = low - 0.5 * (high - low)..=high + 0.5 * (high - low);
    let is_sharp = |plane: &[f32], at: usize| near(at, 1).any(|beside| usual.contains(&plane[beside]));
    let stays = |at: usize| {
        !usual.contains(&first[at])
            && planes.iter().all(|plane| plane[at] == first[at])
            && is_sharp(first, at)
    };
    // A hot pixel is alone, and without noise any pixel stays.
    let is_noisy = || {
        2 * (0..first.len())
            .step_by(97)
            .filter(|&at| planes.iter().any(|plane| plane[at] != first[at]))
            .count()
            > first.len() / 97
    };
    let seeds = indices(first.len())
        .filter(|&at| stays(at) && near(at, SPACING).filter(|&other| stays(other)).nth(2).is_some());
    let mut open: Vec<_> =
        seeds.take(if is_noisy() { usize::MAX } else { 0 }).map(|at| (at, first[at])).collect();
    let (mut is_seen, mut inked) = (vec![false; first.len()], Vec::new());
    while let Some((at, ink)) = open.pop().filter(|_| !is_cancelled()) {
        let edge = ink.clamp(*usual.start(), *usual.end());
        for at in near(at, SPACING).filter(|&at| !std::mem::replace(&mut is_seen[at], true)) {
            if planes.iter().any(|plane| (plane[at] - edge) / (ink - edge) > 0.25 && is_sharp(plane, at)) {
                inked.push(at);
                open.push((at, ink));
            }
        }
    }
    inked
}

/// The pixels within a square around one, in a plane of `len` pixels.
fn around(at: usize, reach: usize, width: usize, len: usize) -> impl Iterator<Item = usize> {
    let span = move |at: usize, side: usize| at.saturating_sub(reach)..(at + reach + 1).min(side);
    span(at / width, len / width).flat_map(move |y| span(at % width, width).map(move |x| y * width + x))
}

/// `0..len`, cut short once the job is cancelled.
fn indices(len: usize) -> impl Iterator<Item = usize> {
    const RUN: usize = 1 << 14;
    until_cancelled((0..len).step_by(RUN)).flat_map(move |start| start..len.min(start + RUN))
}
