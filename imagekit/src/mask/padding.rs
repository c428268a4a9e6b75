//! The constant rim that an earlier shift, turn or crop has left around a plane, or that a round field has.
//!
//! It reaches a corner, and what it surrounds is convex, large, and seldom has the rim's value. A clipped background
//! differs in that: it also lies between the objects, or surrounds a small one.

use std::ops::Range;

use imagekit_core::Size;

/// At most this fraction of what a rim surrounds has the rim's value.
pub(super) const RARE: f64 = 0.1;
/// It surrounds at least this fraction of the plane. A disc that touches all four sides has 0.79.
pub(super) const LARGE: f64 = 0.3;
/// Its longest run has at least this many pixels, which noise does not give.
pub(crate) const RUN: usize = 8;
/// Resampling with a cubic mixes the rim's value into this many pixels beside it.
pub(super) const MARGIN: usize = 2;

/// For each row of a plane, the columns that are no padding.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Padding(pub Vec<Range<usize>>);

impl Padding {
    /// The rim of a plane, if it has one. A constant plane has none.
    pub fn of<P: Copy + PartialEq>(plane: &[P], width: usize) -> Option<Self> {
        let corners = [0, width - 1, plane.len() - width, plane.len() - 1];
        // Whether a corner has a run of this length along x, and along y.
        let runs = |corner: usize, run: usize| {
            [(1, width, corner.is_multiple_of(width)), (width, plane.len() / width, corner < width)].map(
                |(step, len, is_first)| {
                    let at = |n: usize| if is_first { corner + n * step } else { corner - n * step };
                    len >= RUN && (0..run).all(|n| plane[at(n)] == plane[corner])
                },
            )
        };
        // A wide round field only clips the corners, but all four.
        let is_clipped = corners.iter().all(|&corner| plane[corner] == plane[0])
            && corners.iter().any(|&corner| runs(corner, 2) == [true; 2]);
        let mut flat = corners.into_iter().filter(|&corner| is_clipped || runs(corner, RUN).contains(&true));
        flat.find_map(|corner| Self::of_value(plane, width, plane[corner]))
    }

    fn of_value<P: Copy + PartialEq>(plane: &[P], width: usize, value: P) -> Option<Self> {
        let (mut inside, mut alike) = (0, 0);
        let span = |row: &[P]| {
            let start = row.iter().position(|&pixel| pixel != value).unwrap_or(0);
            let span = start..row.iter().rposition(|&pixel| pixel != value).map_or(0, |last| last + 1);
            inside += span.len();
            alike += row[span.clone()].iter().filter(|&&pixel| pixel == value).count();
            span
        };
        let rows: Vec<_> = plane.chunks(width).map(span).collect();
        // Without noise, a picture of flat shapes has nothing but its outlines.
        let flat = |(row, span): (&[P], &Range<usize>)| {
            row[span.clone()].windows(2).filter(|two| two[0] == two[1]).count()
        };
        let is_noisy = || 10 * plane.chunks(width).zip(&rows).map(flat).sum::<usize>() < 9 * inside;
        (inside as f64 >= LARGE * plane.len() as f64 && alike as f64 <= RARE * inside as f64 && is_noisy())
            .then_some(Self(rows))
    }

    /// The same, with so many pixels beside it.
    pub(super) fn widened(&self, width: usize, margin: usize) -> Self {
        let narrowed = |y: usize| {
            let near = &self.0[y.saturating_sub(margin)..self.0.len().min(y + margin + 1)];
            let start = near.iter().map(|span| span.start).fold(0, usize::max);
            let end = near.iter().map(|span| span.end).fold(width, usize::min);
            let end = if end < width { end.saturating_sub(margin) } else { end };
            if start > 0 { (start + margin).min(end)..end } else { 0..end }
        };
        Self((0..self.0.len()).map(narrowed).collect())
    }
}

/// Makes each plane's padding NaN, with a margin, and likewise constant planes at the ends of a stack.
pub(crate) fn blank_padding(pixels: &mut [f32], [width, height, _]: Size) {
    let is_constant = |plane: &&mut [f32]| plane.iter().all(|&pixel| pixel == plane[0]);
    if width * height >= RUN * RUN {
        pixels.chunks_mut(width * height).take_while(is_constant).for_each(|plane| plane.fill(f32::NAN));
        pixels.rchunks_mut(width * height).take_while(is_constant).for_each(|plane| plane.fill(f32::NAN));
    }
    for plane in pixels.chunks_mut(width * height) {
        let Some(padding) = Padding::of(plane, width) else { continue };
        for (row, span) in plane.chunks_mut(width).zip(padding.widened(width, MARGIN).0) {
            row[..span.start].fill(f32::NAN);
            row[span.end..].fill(f32::NAN);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Padding;

    fn padding(pixel: impl Fn(i32, i32, u8) -> u8) -> Option<Padding> {
        let mut random = fastrand::Rng::with_seed(1);
        Padding::of(&Vec::from_iter((0..40 * 30).map(|at| pixel(at % 40, at / 40, random.u8(1..)))), 40)
    }

    #[test]
    fn a_rim_is_padding_and_a_background_is_not() {
        let rows = (0..30).map(|y| if y < 27 { 5..40 } else { 0..0 }).collect();
        assert_eq!(padding(|x, y, noise| if x < 5 || y >= 27 { 0 } else { noise }), Some(Padding(rows)));
        assert_eq!(padding(|_, _, noise| noise), None);
        assert_eq!(padding(|_, _, _| 0), None);
        let near = |x: i32, y: i32, [at_x, at_y, radius]: [i32; 3]| {
            (x - at_x).pow(2) + (y - at_y).pow(2) < radius * radius
        };
        assert_eq!(padding(|x, y, noise| noise * u8::from(near(x, y, [20, 15, 6]))), None);
        assert_eq!(
            padding(|x, y, noise| noise * u8::from(near(x, y, [8, 15, 8]) || near(x, y, [32, 15, 8]))),
            None
        );
        assert_eq!(padding(|x, y, _| u8::from(near(x, y, [20, 15, 14]))), None);
    }
}
