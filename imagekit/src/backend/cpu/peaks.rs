//! The highest local maxima of a surface that wraps around.

use super::{Real, rows, vectorised};
use crate::backend::{PEAKS, Peak, Size, Surface, volume};

/// Elements that are passed over together if none of them is high enough.
const RUN: usize = 64;

pub(super) fn find<T: Real>(surface: &[T], size: Size, reach: Size) -> Surface {
    let shares = rows::map_shares(surface.len(), 1, |share| {
        let mut best: Vec<usize> = Vec::with_capacity(PEAKS + 1);
        let mut to_beat = T::neg_infinity();
        let mut runs = surface[share.clone()].chunks(RUN).zip((share.start..).step_by(RUN));
        while let Some((heights, first)) = next_above(&mut runs, to_beat) {
            for index in first..first + heights.len() {
                if surface[index] > to_beat && is_peak(surface, size, reach, index) {
                    best.insert(best.partition_point(|&other| surface[other] >= surface[index]), index);
                    best.truncate(PEAKS);
                    to_beat = best.get(PEAKS - 1).map_or(to_beat, |&last| surface[last]);
                }
            }
        }
        (best, rows::dot(&surface[share.clone()], &surface[share]))
    });

    let mut best: Vec<usize> = shares.iter().flat_map(|(best, _)| best).copied().collect();
    best.sort_by(|&a, &b| surface[b].into().total_cmp(&surface[a].into()));
    let squares: f64 = shares.iter().map(|(_, squares)| squares).sum();
    Surface {
        peaks: std::array::from_fn(|rank| best.get(rank).map(|&index| peak(surface, size, index))),
        rms: (squares / volume(size) as f64).sqrt(),
    }
}

/// The next run that has an element above `level`.
fn next_above<'a, T: Real>(
    runs: &mut impl Iterator<Item = (&'a [T], usize)>,
    level: T,
) -> Option<(&'a [T], usize)> {
    vectorised(
        #[inline(always)]
        move || loop {
            let run = runs.next()?;
            if run.0.iter().fold(false, |any, &height| any | (height > level)) {
                return Some(run);
            }
        },
    )
}

/// The peaks that have the share `least` of the highest one's height.
pub(crate) fn high<T: Real>(surface: &[T], size: Size, least: f64) -> Vec<Peak> {
    let floor = T::of(least) * surface.iter().fold(T::zero(), |top, &height| top.max(height));
    let high = (0..surface.len()).filter(|&index| surface[index] > floor);
    high.filter(|&index| is_peak(surface, size, size, index))
        .map(|index| peak(surface, size, index))
        .collect()
}

fn peak<T: Real>(surface: &[T], size: Size, index: usize) -> Peak {
    let position = position(index, size);
    let beside = [0, 1, 2].map(|axis| {
        [size[axis] - 1, 1].map(|step| {
            let mut at = position;
            at[axis] = (at[axis] + step) % size[axis];
            surface[(at[2] * size[1] + at[1]) * size[0] + at[0]].into()
        })
    });
    Peak { position, height: surface[index].into(), beside }
}

fn position(index: usize, [width, height, _]: Size) -> Size {
    [index % width, index / width % height, index / width / height]
}

/// Whether the element is within reach, and no neighbour is higher, or as high and earlier.
fn is_peak<T: Real>(surface: &[T], size: Size, reach: Size, index: usize) -> bool {
    let at = position(index, size);
    let around = |axis: usize| {
        let (at, last) = (at[axis], size[axis] - 1);
        [at, if at == last { 0 } else { at + 1 }, if at == 0 { last } else { at - 1 }]
            .into_iter()
            .take(last + 1)
    };
    let beaten_by =
        |other: usize| surface[other] > surface[index] || (surface[other] == surface[index] && other < index);
    (0..3).all(|axis| at[axis].min(size[axis] - at[axis]) <= reach[axis])
        && !around(2)
            .any(|z| around(1).any(|y| around(0).any(|x| beaten_by((z * size[1] + y) * size[0] + x))))
}
