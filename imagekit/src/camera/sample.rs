//! A few planes from all over a movie or a scan.

use std::ops::Range;

use imagekit_core::executor::{self, array_of_zeros, check_cancelled, until_cancelled};
use ndarray::{ArrayView2, Axis, Zip};
use rayon::prelude::*;

use super::planes::{difference, update};
use super::{Plane, part, read_floats};
use crate::{Cuboid, Region, Result, Source};

/// A stack stands as the sum of at most this many slices, since the camera is the same in all.
const SLICES: usize = 16;
/// Unless memory is bounded otherwise, a sample and the work on it take at most this much.
const MEMORY: usize = 4 << 30;
/// So many planes take less than the registration of one pair does.
const ALWAYS_FIT: usize = 6;
/// Noise, stripes and shading differ as much between pixels this far apart along x and y…
pub(crate) const STEPS: [usize; 2] = [1, 4];
/// …and content differs this many times as much at the longer step, in the mean square.
pub(crate) const CONTENT: f64 = 1.25;

/// Up to `most` of `count` numbers, evenly spread, whose planes of so many pixels fit in memory nine times over.
pub(crate) fn spread(count: usize, most: usize, pixels: usize) -> Vec<usize> {
    let fit = executor::memory_limit().unwrap_or(MEMORY) / (9 * size_of::<f32>() * pixels);
    let taken = count.min(most).min(fit.max(ALWAYS_FIT));
    (0..taken).map(|n| (2 * n + 1) * count / (2 * taken)).collect()
}

/// The mean of some time points of a channel, over their slices.
pub(crate) fn plane(source: &dyn Source, times: Range<usize>, channel: usize) -> Result<Plane> {
    let [width, height, depth] = source.size();
    let slices = depth.min(SLICES);
    let (mut mean, mut seen): (Option<Plane>, _) = (None, 1.0);
    for (t, n) in times.flat_map(|t| (0..slices).map(move |n| (t, n))) {
        let mut plane: Plane = array_of_zeros((height, width))?;
        let slice = Cuboid { origin: [0, 0, (2 * n + 1) * depth / (2 * slices)], size: [width, height, 1] };
        read_floats(
            source,
            &Region::of(t, channel, slice),
            plane.as_slice_mut().expect("in standard layout"),
        )?;
        check_cancelled()?;
        match &mut mean {
            Some(mean) => update(mean, &plane, |mean, pixel| mean + (pixel - mean) / seen),
            None => mean = Some(plane),
        }
        seen += 1.0;
    }
    Ok(mean.expect("there is a time point"))
}

/// The mean squared second difference of finite pixels at each of the [`STEPS`]. Shading has next to none.
fn differences(plane: ArrayView2<'_, f32>) -> [f64; 2] {
    let (height, width) = plane.dim();
    STEPS.map(|step| {
        let [y, x] = [height, width].map(|side| step.min((side - 1) / 2));
        let at = |n: usize| part(plane, n * y..height - (2 - n) * y, n * x..width - (2 - n) * x);
        let rows = until_cancelled(0..height - 2 * y)
            .map(|row| [0, 1, 2].map(|n| at(n).index_axis_move(Axis(0), row)));
        let (sum, count) = rows.fold((0.0, 0.0), |sums, [a, b, c]| {
            Zip::from(a).and(b).and(c).fold(sums, |(sum, count), &a, &b, &c| {
                let bend = f64::from(a) - 2.0 * f64::from(b) + f64::from(c);
                if bend.is_finite() { (sum + bend * bend, count + 1.0) } else { (sum, count) }
            })
        });
        sum / f64::max(count, 1.0)
    })
}

pub(crate) fn has_content(plane: &Plane) -> bool {
    let [near, far] = differences(plane.view());
    far > CONTENT * near
}

/// Whether, in most of the field, what changes from plane to plane has content; and whether it has more than their `mean` has.
pub(crate) fn mostly_change(planes: &[Plane], mean: &Plane) -> [bool; 2] {
    /// The side of a block, in pixels.
    const BLOCK: usize = 24;
    let of_blocks =
        |plane: &Plane| Vec::from_iter(plane.exact_chunks((BLOCK, BLOCK)).into_iter().map(differences));
    let changes: Vec<_> = planes.par_iter().map(|plane| of_blocks(&difference(plane, mean))).collect();
    let judge = |(block, [mean_near, mean_far]): (usize, [f64; 2])| {
        let [near, far] =
            [0, 1].map(|step| changes.iter().map(|of| of[block][step]).sum::<f64>() / planes.len() as f64);
        [0.0, mean_far - mean_near].map(|least| far > CONTENT * near && far - near > least)
    };
    let blocks: Vec<_> = of_blocks(mean).into_iter().enumerate().map(judge).collect();
    [0, 1].map(|which| 2 * blocks.iter().filter(|holds| holds[which]).count() > blocks.len())
}

/// The first of some `channels` in which one of the frames has content; or else the first that is not blank.
pub(crate) fn leading_channel(frames: &[(&dyn Source, usize)], channels: &[usize]) -> Result<usize> {
    /// So many frames are looked at.
    const FRAMES: usize = 8;
    let mut not_blank = None;
    for &channel in channels.iter().filter(|_| channels.len() > 1) {
        let [width, height, _] = frames[0].0.size();
        let of_frame =
            |n: usize| Ok(differences(plane(frames[n].0, frames[n].1..frames[n].1 + 1, channel)?.view()));
        let seen = spread(frames.len(), FRAMES, width * height)
            .into_par_iter()
            .map(of_frame)
            .collect::<Result<Vec<_>>>()?;
        if seen.iter().any(|[near, far]| *far > CONTENT * near) {
            return Ok(channel);
        }
        not_blank = not_blank.or(seen.iter().any(|[near, _]| *near > 0.0).then_some(channel));
    }
    Ok(not_blank.unwrap_or(channels[0]))
}
