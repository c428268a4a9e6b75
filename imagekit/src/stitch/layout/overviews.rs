//! Images that have a stage position, but are no tiles: overviews, previews and merged copies.

use std::collections::HashMap;

use super::{Entry, Extent, Layout, Unit};

/// Pixel sizes within this fraction of each other are those of one objective. Heuristic.
const SAME_PIXEL: f64 = 0.1;
/// An image with both sides this many times the tiles' is no tile, wherever it lies. Heuristic.
const LARGER: f64 = 1.5;
/// So many images of another size are held against every tile of their scene.
const MOST_EXAMINED: usize = 256;

/// Leaves them out, and returns their names, each with the reason.
pub fn remove(layout: &mut Layout) -> Vec<String> {
    let mut scenes = HashMap::<_, Vec<_>>::new();
    for (n, entry) in layout.entries.iter().enumerate() {
        scenes.entry((&entry.scan, &entry.scene)).or_default().extend(entry.extent.map(|extent| (n, extent)));
    }
    let mut reasons = HashMap::new();
    for mut images in scenes.into_values() {
        let usual = usual_pixel_size(&images);
        images.retain(|&(n, extent)| match extent.pixel_size.zip(usual) {
            Some((own, usual)) if (own / usual - 1.0).abs() > SAME_PIXEL => {
                reasons.insert(n, format!("its pixels are {} µm, not {} µm", own as f32, usual as f32));
                false
            }
            _ => true,
        });
        let unit = if layout.unit == Unit::Sample { Some(1.0) } else { usual };
        reasons.extend(of_another_size(&layout.entries, &images, unit));
    }
    let (mut left_out, mut n) = (Vec::new(), 0..);
    layout.entries.retain(|entry| {
        let reason = n.next().and_then(|n| reasons.get(&n));
        left_out.extend(reason.map(|reason| format!("{} (no tile: {reason})", entry.name())));
        reason.is_none()
    });
    left_out
}

/// The one that most images have, or the finest of such.
fn usual_pixel_size(images: &[(usize, Extent)]) -> Option<f64> {
    let mut sizes: Vec<_> = images.iter().filter_map(|(_, extent)| extent.pixel_size).collect();
    sizes.sort_by(f64::total_cmp);
    let same = sizes.chunk_by(|a, b| b / a - 1.0 <= SAME_PIXEL).rev().max_by_key(|same| same.len())?;
    Some(same[same.len() / 2])
}

/// Tiles may differ in size, as those at a scan's edge do. These are far larger than most, or show what those do.
/// A pixel is `unit` of the layout's positions, if that is known.
fn of_another_size(entries: &[Entry], images: &[(usize, Extent)], unit: Option<f64>) -> Vec<(usize, String)> {
    let mut counts = HashMap::<_, usize>::new();
    images.iter().for_each(|(_, extent)| *counts.entry(extent.pixels).or_default() += 1);
    let Some((usual, 2..)) = counts.into_iter().max_by_key(|&(pixels, count)| (count, pixels)) else {
        return Vec::new();
    };
    let (tiles, others): (Vec<&(usize, Extent)>, Vec<_>) =
        images.iter().partition(|(_, extent)| extent.pixels == usual);
    let is_calibrated = tiles.iter().all(|(_, extent)| extent.pixel_size.is_some());
    let sides = usual.map(|side| side as f64);
    let mut examined = 0;
    let mut is_no_tile = |n: usize, Extent { pixels, pixel_size }: Extent| {
        let own = pixels.map(|side| side as f64);
        if (is_calibrated && pixel_size.is_none()) || (0..2).all(|axis| own[axis] >= LARGER * sides[axis]) {
            return true;
        }
        let is_cropped = (0..2).any(|axis| pixels[axis] == usual[axis] && pixels[1 - axis] < usual[1 - axis]);
        examined += usize::from(!is_cropped);
        let Some(unit) = unit.filter(|_| !is_cropped && examined <= MOST_EXAMINED) else { return false };
        // Where each tile lies, if this image is at the origin.
        let corners =
            || tiles.iter().map(|&&(tile, _)| (entries[tile].position - entries[n].position) / unit);
        let is_in_a_tile = |point: [f64; 2]| {
            corners().any(|at| {
                (0..2).all(|axis| (at[axis] - 1.0..at[axis] + sides[axis] + 1.0).contains(&point[axis]))
            })
        };
        let covers_much_of = |at: &crate::Shift| {
            (0..2).all(|axis| own[axis].min(at[axis] + sides[axis]) - at[axis].max(0.0) > 0.75 * sides[axis])
        };
        let mut covered = corners().filter(covers_much_of);
        let first = covered.next();
        covered.any(|at| first.is_some_and(|first| (at.x - first.x).hypot(at.y - first.y) > 0.25 * sides[0]))
            || (0..25)
                .all(|n| is_in_a_tile([own[0] * f64::from(n % 5) / 4.0, own[1] * f64::from(n / 5) / 4.0]))
    };
    let reason = |&(n, extent): &(usize, Extent)| {
        let ([width, height], [x, y]) = (extent.pixels, usual);
        is_no_tile(n, extent).then(|| (n, format!("it has {width}×{height} pixels, not {x}×{y}")))
    };
    others.into_iter().filter_map(reason).collect()
}
