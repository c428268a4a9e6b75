//! Removing the pixels that are hot in both images of a pair.

use bytemuck::Pod;

use super::images::{Images, Pixels};
use super::{Scratch, rows};
use crate::backend::{HOT, Size, volume};
use crate::pixel::with_pixel_type;

pub(super) fn remove(
    a: &Images<'_>,
    b: &Images<'_>,
    scratch: impl Fn(usize) -> Scratch,
) -> Option<[Images<'static>; 2]> {
    with_pixel_type!(b.pixel_type, P => {
        let hot: Vec<_> = (0..b.len()).map(|pair| find::<P>([a, b], pair)).collect();
        if hot.iter().all(Vec::is_empty) {
            return None;
        }
        let cleaned = |images: &Images<'_>, side: usize| {
            let mut pixels = scratch(b.len() * volume(b.size) * size_of::<P>());
            for (pair, image) in pixels.get_mut::<P>().chunks_exact_mut(volume(b.size)).enumerate() {
                image.copy_from_slice(images.image(pair));
                hot[pair].iter().for_each(|&(index, lowered)| image[index] = lowered[side]);
            }
            Images::measure(Pixels::Owned(pixels), b.pixel_type, b.size)
        };
        Some([cleaned(a, 0), cleaned(b, 1)])
    })
}

/// The index of each hot pixel of a pair, with its replacement in either image.
fn find<P: Pod + Into<f64> + Send + Sync>(batches: [&Images<'_>; 2], pair: usize) -> Vec<(usize, [P; 2])> {
    let size = batches[1].size;
    let images = batches.map(|batch| batch.image::<P>(pair));
    let margins = batches.map(|batch| HOT.over_roughness * batch.level(pair).roughness);
    let shares = rows::map_shares(volume(size), 1, |share| {
        // Nearly every pixel is ruled out by the one before it.
        let stands_out = |&(index, x): &(usize, usize)| {
            let before: f64 = images[0][index.saturating_sub(1)].into();
            images[0][index].into() > before + margins[0] || !before.is_finite() || x == 0
        };
        let lowered = |(index, _)| {
            let in_image = |side: usize| replacement(images[side], size, index, margins[side]);
            Some((index, [in_image(0)?, in_image(1)?]))
        };
        let columns = (share.start % size[0]..size[0]).chain((0..size[0]).cycle());
        share.zip(columns).filter(stands_out).filter_map(lowered).collect::<Vec<_>>()
    });
    shares.concat()
}

/// The pixel's brightest finite neighbour, if the pixel is hot.
fn replacement<P: Copy + Into<f64>>(
    image: &[P],
    [width, height, _]: Size,
    index: usize,
    margin: f64,
) -> Option<P> {
    let (x, y) = (index % width, index / width % height);
    let plane = index - y * width - x;
    let around = |at: usize, side: usize| at.saturating_sub(1)..side.min(at + 2);
    let neighbours = around(y, height)
        .flat_map(|y| around(x, width).map(move |x| plane + y * width + x))
        .filter(|&at| at != index && image[at].into().is_finite())
        .map(|at| image[at]);
    let brightest = neighbours.clone().max_by(|&a, &b| a.into().total_cmp(&b.into()))?;
    let range = brightest.into() - neighbours.map(Into::into).fold(f64::INFINITY, f64::min);
    let excess = image[index].into() - brightest.into();
    (excess.is_finite() && excess > margin && excess > HOT.over_range * range).then_some(brightest)
}
