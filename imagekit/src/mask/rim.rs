//! The rim of a field stop, a lens or a well: an even region from a corner, whose edge stays in place in several images.
//!
//! Unlike [`Padding`] it has noise, and its edge may be soft. That edge outweighs a faint specimen, and cannot be subtracted, since
//! it multiplies the light. A specimen with as much contrast as the edge has is not misled, so nothing is found beside one.

use glam::DVec2;
use imagekit_core::executor::until_cancelled;
use ndarray::Array2;

use super::padding::{LARGE, MARGIN, Padding, RARE};

/// Planes are binned, by two at least, until their shorter side has about this many pixels.
const SIDE: usize = 256;
/// An edge that rises by half within this fraction of the shorter side is no shading.
const SHARP: f64 = 0.08;
/// So many of those widths further in, a logistic edge is within half a percent of its top.
const TAIL: f64 = 2.5;
/// The edge stays if the field's centroid moves by less than this, in pixels, beside a tenth of its width.
const STAYS: f64 = 0.5;

/// What the rim surrounds in one plane. Lengths are in bins.
struct Field {
    rows: Padding,
    /// The distance over which the edge rises from a quarter to three quarters.
    edge: f64,
    centroid: DVec2,
}

/// For each row of planes of one size, the columns that are clear of their rim. `None` if they have none, or it moves.
pub(super) fn rim(planes: &[&[f32]], width: usize) -> Option<Padding> {
    let height = planes[0].len() / width;
    let bin = (width.min(height) / SIDE).max(2);
    let first = Field::of(&binned(planes[0], width, bin))?;
    let stays = |plane: &&[f32]| {
        Field::of(&binned(plane, width, bin))
            .is_some_and(|own| own.centroid.distance(first.centroid) < STAYS / bin as f64 + 0.1 * first.edge)
    };
    // A flash or a stray frame may hide it.
    let (mut misses, allowed) = (planes[1..].iter().filter(|plane| !stays(plane)), planes.len() / 4);
    if misses.nth(allowed).is_some() {
        return None;
    }
    let Padding(rows) = first.rows;
    let span = |y: usize| {
        let span = &rows[(y / bin).min(rows.len() - 1)];
        span.start * bin..if span.end == width / bin { width } else { span.end * bin }
    };
    // Binning alone spreads a step over half a bin.
    let margin = MARGIN + bin / 2 + (TAIL * (first.edge - 0.5).max(0.0) * bin as f64) as usize;
    Some(Padding((0..height).map(span).collect()).widened(width, margin))
}

fn binned(plane: &[f32], width: usize, bin: usize) -> Array2<f32> {
    let mut sums = Array2::zeros((plane.len() / width / bin, width / bin));
    for (y, row) in until_cancelled(plane.chunks(width)).take(sums.nrows() * bin).enumerate() {
        for (sum, part) in sums.row_mut(y / bin).iter_mut().zip(row.chunks(bin)) {
            *sum += part.iter().sum::<f32>();
        }
    }
    sums
}

impl Field {
    fn of(plane: &Array2<f32>) -> Option<Self> {
        let (height, width) = plane.dim();
        let [outside, inside] = levels(plane)?;
        let cover = plane.mapv(|level| {
            if level.is_finite() { ((level - outside) / (inside - outside)).clamp(0.0, 1.0) } else { 1.0 }
        });
        let span = |row: &[f32]| {
            let is_in = |cover: &f32| *cover > 0.5;
            row.iter().position(is_in).unwrap_or(0)..row.iter().rposition(is_in).map_or(0, |last| last + 1)
        };
        let rows: Vec<_> = cover.as_slice()?.chunks(width).map(span).collect();
        let (mut area, mut holes, mut rising, mut steps, mut moments) = (0, 0, 0, 0, DVec2::ZERO);
        for (y, span) in rows.iter().enumerate() {
            area += span.len();
            holes += span.clone().filter(|&x| cover[(y, x)] <= 0.5).count();
            rising += cover.row(y).iter().filter(|&cover| (0.25..0.75).contains(cover)).count();
            moments += DVec2::new(0.5 * (span.start + span.end) as f64, y as f64) * span.len() as f64;
            let above = &rows[y.saturating_sub(1)];
            let shared = above.end.min(span.end).saturating_sub(above.start.max(span.start));
            steps += above.len() + span.len() - 2 * shared;
            steps +=
                if span.is_empty() { 0 } else { usize::from(span.start > 0) + usize::from(span.end < width) };
        }
        // A staircase is 4/π times as long as the circle that it follows.
        let edge = rising as f64 / (steps as f64 * std::f64::consts::FRAC_PI_4);
        let is_rim = area as f64 >= LARGE * plane.len() as f64
            && holes as f64 <= 0.1 * RARE * area as f64
            && edge <= SHARP * width.min(height) as f64;
        is_rim.then(|| Self { rows: Padding(rows), edge, centroid: moments / area as f64 })
    }
}

/// The level of the corner that is most unlike the middle, and the level that all but a twentieth of the middle is beyond, if that
/// is nearer to the middle's median than to the corner.
fn levels(plane: &Array2<f32>) -> Option<[f32; 2]> {
    let (height, width) = plane.dim();
    if width.min(height) < 16 {
        return None;
    }
    let rows = (height / 4..3 * height / 4).step_by(height / 64 + 1);
    let middle =
        rows.flat_map(|y| (width / 4..3 * width / 4).step_by(width / 64 + 1).map(move |x| plane[(y, x)]));
    let mut middle: Vec<_> = middle.filter(|level| level.is_finite()).collect();
    middle.sort_unstable_by(f32::total_cmp);
    let median = *middle.get(middle.len() / 2)?;
    let corners = [(0, 0), (0, width - 1), (height - 1, 0), (height - 1, width - 1)].map(|at| plane[at]);
    let corners = corners.into_iter().filter(|level| level.is_finite());
    let corner = corners.max_by(|a, b| (a - median).abs().total_cmp(&(b - median).abs()))?;
    let near = middle[if corner < median { middle.len() / 20 } else { middle.len() - 1 - middle.len() / 20 }];
    ((near - median).abs() < 0.5 * (corner - median).abs()).then_some([corner, near])
}

#[cfg(test)]
mod tests {
    use super::rim;

    /// Light of 1000 counts with 3% of noise, through a window, on a pedestal.
    fn plane(seed: u64, window: impl Fn(f32, f32) -> f32) -> Vec<f32> {
        let mut random = fastrand::Rng::with_seed(seed);
        let pixel = |at: usize| {
            let light = 1000.0 * window((at % 120) as f32 - 60.0, (at / 120) as f32 - 50.0);
            100.0 + 5.0 * random.f32() + light * (1.0 + 0.1 * random.f32())
        };
        (0..120 * 100).map(pixel).collect()
    }

    #[test]
    fn a_stop_is_a_rim_and_neither_shading_nor_a_disc_that_moves_is() {
        let disc = |x: f32, y: f32| 1.0 / (1.0 + ((x.hypot(y) - 48.0) / 1.5).exp());
        let rows = rim(&[&plane(1, disc), &plane(2, disc)], 120).unwrap().0;
        for (y, span) in rows.iter().enumerate() {
            assert!(span.clone().all(|x| disc(x as f32 - 60.0, y as f32 - 50.0) > 0.99), "{y}: {span:?}");
        }
        assert!(rows[50].len() >= 66, "{:?}", rows[50]);

        assert_eq!(rim(&[&plane(1, disc), &plane(2, |x, y| disc(x - 1.5, y))], 120), None);
        let shading = |x: f32, y: f32| (-(x * x + y * y) / 4000.0).exp();
        assert_eq!(rim(&[&plane(1, shading), &plane(2, shading)], 120), None);
        assert_eq!(rim(&[&plane(1, |_, _| 1.0), &plane(2, |_, _| 1.0)], 120), None);
    }
}
