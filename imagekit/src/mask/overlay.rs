//! Scale bars, captions and dead regions: runs of equal pixels, in the same place in several images.

/// A run counts if noise gives one as long in fewer than this fraction of the planes.
const CHANCE: f64 = 0.01;

/// The letters of a caption are at most this many pixels apart, and their blended fringe is this wide.
const SPACING: usize = 10;
const FRINGE: usize = 2;

/// Tells for each pixel whether it lies on or beside an overlay of planes of one size. `None` if none does.
pub(crate) fn overlays(planes: &[&[f32]], width: usize) -> Option<Vec<bool>> {
    let first = planes[0];
    // A clipped background is flat too, but it is most of the image.
    let mut some: Vec<_> = first.iter().step_by(first.len() / 999 + 1).copied().collect();
    let middle = some.len() / 2;
    let background = *some.select_nth_unstable_by(middle, f32::total_cmp).1;
    let others = first.iter().filter(|&&pixel| pixel != background).count();

    let (mut found, mut seeds) = (None, Vec::new());
    for step in [1, width] {
        let is_tied = |at: usize| {
            planes.iter().all(|plane| plane[at] == plane[at + step])
                && first[at] != background
                && (step > 1 || (at + 1) % width > 0)
        };
        let tied: Vec<_> = (0..first.len().saturating_sub(step)).filter(|&at| is_tied(at)).collect();
        // Where most neighbours are equal, the specimen itself is drawn in flat shades.
        let rate = tied.len() as f64 / others as f64;
        if !(rate > 0.0 && rate < 0.5) {
            continue;
        }
        let least = (((CHANCE / others as f64).ln() / rate.ln()).ceil() as usize).max(3);
        let starts_run =
            |&at: &usize| (1..least).all(|n| at + (n + 1) * step < first.len() && is_tied(at + n * step));
        for at in tied.into_iter().filter(starts_run) {
            let found = found.get_or_insert_with(|| vec![false; first.len()]);
            (0..=least).for_each(|n| {
                around(at + n * step, 1, width, first.len()).for_each(|near| found[near] = true)
            });
            seeds.push(at);
        }
    }
    if let Some(found) = &mut found {
        add_captions(planes, width, seeds, found);
    }
    found
}

/// Smoothed letters and the digits of a clock have no runs that stay. But they lie beside some, and are nearer to their ink than
/// the specimen is.
fn add_captions(planes: &[&[f32]], width: usize, mut seeds: Vec<usize>, found: &mut [bool]) {
    let first = planes[0];
    let others = first.iter().zip(&*found).filter(|(pixel, is_found)| pixel.is_finite() && !**is_found);
    let mut specimen: Vec<_> = others.map(|(&pixel, _)| pixel).step_by(first.len() / 9999 + 1).collect();
    specimen.sort_unstable_by(f32::total_cmp);
    let Some((low, high)) =
        specimen.get(specimen.len() / 30).zip(specimen.iter().nth_back(specimen.len() / 30))
    else {
        return;
    };
    // What lies within a spread of the specimen's bulk may be part of it.
    let usual = low - 0.5 * (high - low)..=high + 0.5 * (high - low);
    let mut is_seen = vec![false; first.len()];
    seeds.retain(|&at| !usual.contains(&first[at]));
    let mut open: Vec<_> = seeds.into_iter().map(|at| (at, first[at])).collect();
    while let Some((at, ink)) = open.pop() {
        let edge = ink.clamp(*usual.start(), *usual.end());
        for near in around(at, SPACING, width, first.len())
            .filter(|&near| !std::mem::replace(&mut is_seen[near], true))
        {
            if planes.iter().any(|plane| (plane[near] - edge) / (ink - edge) > 0.25) {
                around(near, FRINGE, width, first.len()).for_each(|fringe| found[fringe] = true);
                open.push((near, ink));
            }
        }
    }
}

/// The pixels within a square around one, in a plane of `len` pixels.
fn around(at: usize, reach: usize, width: usize, len: usize) -> impl Iterator<Item = usize> {
    let span = move |at: usize, side: usize| at.saturating_sub(reach)..(at + reach + 1).min(side);
    span(at / width, len / width).flat_map(move |y| span(at % width, width).map(move |x| y * width + x))
}
