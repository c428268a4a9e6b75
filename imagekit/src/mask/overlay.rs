//! Scale bars, captions and dead regions: runs of equal pixels, in the same place in several images.

/// A run counts if noise gives one as long in fewer than this fraction of the planes.
const CHANCE: f64 = 0.01;

/// Tells for each pixel whether it lies on or beside an overlay of planes of one size. `None` if none does.
pub(crate) fn overlays(planes: &[&[f32]], width: usize) -> Option<Vec<bool>> {
    let first = planes[0];
    // A clipped background is flat too, but it is most of the image.
    let mut some: Vec<_> = first.iter().step_by(first.len() / 999 + 1).copied().collect();
    let middle = some.len() / 2;
    let background = *some.select_nth_unstable_by(middle, f32::total_cmp).1;
    let others = first.iter().filter(|&&pixel| pixel != background).count();

    let mut found = None;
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
            let (found, last) = (found.get_or_insert_with(|| vec![false; first.len()]), at + least * step);
            for y in (at / width).saturating_sub(1)..(last / width + 2).min(first.len() / width) {
                found[y * width..][(at % width).saturating_sub(1)..(last % width + 2).min(width)].fill(true);
            }
        }
    }
    found
}
