//! A few planes from all over a movie or a scan.

use std::ops::Range;

use imagekit_core::executor::{self, array_of_zeros, check_cancelled};
use ndarray::Zip;
use rayon::prelude::*;

use super::{Plane, beside, read_floats};
use crate::{Cuboid, Region, Result, Source};

/// A stack stands as the sum of at most this many slices, since the camera is the same in all.
const SLICES: usize = 16;
/// Unless memory is bounded otherwise, a sample and the work on it take at most this much.
const MEMORY: usize = 2 << 30;
/// So many planes take less than the registration of one pair does.
const ALWAYS_FIT: usize = 6;
/// Noise, stripes and shading differ as much between pixels this far apart along x and y…
pub(crate) const STEPS: [usize; 2] = [1, 4];
/// …and content differs this many times as much at the longer step, in the mean square.
pub(crate) const CONTENT: f64 = 1.25;

/// Up to `most` of `count` numbers, evenly spread, whose planes of so many pixels fit in memory three times over.
pub(crate) fn spread(count: usize, most: usize, pixels: usize) -> Vec<usize> {
    let fit = executor::memory_limit().unwrap_or(MEMORY) / (3 * size_of::<f32>() * pixels);
    let taken = count.min(most).min(fit.max(ALWAYS_FIT));
    (0..taken).map(|n| (2 * n + 1) * count / (2 * taken)).collect()
}

/// The mean of some time points of a channel, over their slices.
pub(crate) fn plane(source: &dyn Source, times: Range<usize>, channel: usize) -> Result<Plane> {
    let [width, height, depth] = source.size();
    let slices = depth.min(SLICES);
    let (mut mean, mut part): (Option<Plane>, _) = (None, 1.0);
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
            Some(mean) => mean.zip_mut_with(&plane, |mean, pixel| *mean += (pixel - *mean) / part),
            None => mean = Some(plane),
        }
        part += 1.0;
    }
    Ok(mean.expect("there is a time point"))
}

/// The mean squared difference of finite pixels at each of the [`STEPS`].
fn differences(plane: &Plane) -> [f64; 2] {
    let (height, width) = plane.dim();
    STEPS.map(|step| {
        let [here, there] = beside(plane.view(), [step.min(height - 1), step.min(width - 1)]);
        let (sum, count) = Zip::from(here).and(there).fold((0.0, 0.0), |(sum, count), &a, &b| {
            let step = f64::from(a) - f64::from(b);
            if step.is_finite() { (sum + step * step, count + 1.0) } else { (sum, count) }
        });
        sum / f64::max(count, 1.0)
    })
}

pub(crate) fn has_content(plane: &Plane) -> bool {
    let [near, far] = differences(plane);
    far > CONTENT * near
}

/// The first of some `channels` in which one of the frames has content; or else the first that is not blank.
pub(crate) fn leading_channel(frames: &[(&dyn Source, usize)], channels: &[usize]) -> Result<usize> {
    /// So many frames are looked at.
    const FRAMES: usize = 8;
    let mut not_blank = None;
    for &channel in channels.iter().filter(|_| channels.len() > 1) {
        let [width, height, _] = frames[0].0.size();
        let of_frame =
            |n: usize| Ok(differences(&plane(frames[n].0, frames[n].1..frames[n].1 + 1, channel)?));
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
