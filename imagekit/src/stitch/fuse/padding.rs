//! The padding of the parts of tiles that are fused.

use std::ops::Range;

use bytemuck::cast_slice;
use imagekit_core::with_sample_type;

use crate::mask::{Padding, RUN};
use crate::{Buffer, Crop, Cuboid, Region, Result, Sample, Source};

/// A plane is held whole to find its padding, so larger ones are taken to have none.
const MOST_PIXELS: usize = 1 << 26;
/// The edges of a part that is smaller than this tell too little.
const SMALL: usize = 8 * RUN;

/// For each plane of a part of a tile, with its `pixels`, the columns of the tile's rows that are no padding. A plane of
/// zeros in a stack is all padding. It is empty if no plane has any.
pub(super) fn unpadded(
    tile: &dyn Source,
    part: &Region,
    pixels: &[u8],
    zero: f64,
) -> Result<Vec<Option<Vec<Range<usize>>>>> {
    let [width, height, depth] = tile.size();
    if width * height > MOST_PIXELS {
        return Ok(Vec::new());
    }
    let of_plane = |(z, held): (usize, &[u8])| {
        with_sample_type!(tile.sample_type(), P => {
            let (held, whole) = (cast_slice::<_, P>(held), Cuboid { origin: [0, 0, z], size: [width, height, 1] });
            let is_cut = held.len() < width * height;
            if is_cut && !may_have_padding(held, part.x.len()) {
                return Ok(None);
            }
            let read = is_cut.then(|| Buffer::of(&Crop(tile, Region::of(part.t.start, part.c.start, whole)))).transpose()?;
            let plane = read.as_ref().map_or(held, |read| cast_slice(&read.bytes));
            let is_empty = depth > 1 && plane.len() >= RUN * RUN && plane.iter().all(|&pixel| pixel == P::nearest(zero));
            Ok(if is_empty { Some(vec![0..0; height]) } else { Padding::of(plane, width).map(|padding| padding.0) })
        })
    };
    let planes = part
        .z
        .clone()
        .zip(pixels.chunks(pixels.len() / part.z.len()))
        .map(of_plane)
        .collect::<Result<Vec<_>>>()?;
    Ok(if planes.iter().all(Option::is_none) { Vec::new() } else { planes })
}

/// Padding reaches the tile's edge, so it crosses the edge of any part that it lies in.
fn may_have_padding<P: PartialEq>(part: &[P], width: usize) -> bool {
    let height = part.len() / width;
    let edges =
        [(0, 1, width), (part.len() - width, 1, width), (0, width, height), (width - 1, width, height)];
    let has_run = |(first, step, len): (usize, usize, usize)| {
        (0..=len - RUN)
            .any(|start| (1..RUN).all(|n| part[first + (start + n) * step] == part[first + start * step]))
    };
    width.min(height) < SMALL || edges.into_iter().any(has_run)
}
