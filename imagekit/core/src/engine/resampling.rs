use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Cuboid, Size, Transform, Xyz};

/// How values between pixels are found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Interpolation {
    /// The nearest pixel, which keeps values as they were measured.
    Nearest,
    /// A straight line through two pixels along each axis, which blurs a little.
    Linear,
    /// A Catmull-Rom spline through four pixels along each axis.
    #[default]
    Cubic,
}

impl Interpolation {
    /// The pixels that make the value at `position` on one axis, rising, with their weights, none of which is 0. So a
    /// whole position takes one pixel exactly, and NaN does not spread from its neighbours.
    pub fn taps(self, position: f64) -> impl Iterator<Item = (isize, f64)> + Clone {
        let whole = if self == Self::Nearest { position + 0.5 } else { position }.floor();
        let (t, u) = (position - whole, 1.0 - (position - whole));
        let weights = match self {
            Self::Nearest => [0.0, 1.0, 0.0, 0.0],
            Self::Linear => [0.0, u, t, 0.0],
            Self::Cubic => {
                [-0.5 * t * u * u, u * (1.0 + t - 1.5 * t * t), t * (1.0 + u - 1.5 * u * u), -0.5 * u * t * t]
            }
        };
        (whole as isize - 1..).zip(weights).filter(|&(_, weight)| weight != 0.0)
    }
}

/// `out(p) = image(transform(p))`, interpolated separably. Pixels past the image's edge repeat the edge, but where the
/// nearest pixel is outside, the result is `fill`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resampling {
    /// From a position in the output to that in the image.
    pub transform: Transform,
    /// How values between pixels are found.
    pub interpolation: Interpolation,
    /// The value where the image has none.
    pub fill: f64,
}

impl Resampling {
    /// Where an output pixel lies in the image.
    pub fn locate(&self, pixel: Size) -> Xyz<f64> {
        self.transform.apply(Xyz::of(pixel))
    }

    /// Whether every output pixel is a copy of one of the image's, or the fill.
    pub fn copies(&self) -> bool {
        self.interpolation == Interpolation::Nearest
            || self.transform.rows().as_flattened().iter().all(|entry| entry.fract() == 0.0)
    }

    /// Those `columns` of the output's row `y`, `z` that lie in an image of `size`.
    pub fn inside(&self, size: Size, columns: Range<usize>, y: usize, z: usize) -> Range<usize> {
        // Along a row each coordinate only rises or only falls, so each of its bounds is crossed once at most.
        let within = |x: usize| {
            let at = self.locate([x, y, z]).map(|along| along + 0.5);
            [0, 1, 2].map(|axis| [at[axis] >= 0.0, at[axis] < size[axis] as f64])
        };
        let (Range { mut start, mut end }, Some(last)) = (columns.clone(), columns.clone().next_back())
        else {
            return columns.end..columns.end;
        };
        let ends = [within(start), within(last)];
        for (axis, bound) in (0..6).map(|number| (number / 2, number % 2)) {
            let [at_first, at_last] = ends.map(|end| end[axis][bound]);
            let (mut before, mut after) = (columns.start, last);
            while at_first != at_last && after - before > 1 {
                let middle = before.midpoint(after);
                *(if within(middle)[axis][bound] == at_first { &mut before } else { &mut after }) = middle;
            }
            match (at_first, at_last) {
                (true, true) => {}
                (false, true) => start = start.max(after),
                (true, false) => end = end.min(after),
                (false, false) => end = start,
            }
        }
        if start < end { start..end } else { columns.end..columns.end }
    }

    /// A box of an image of `size` that holds all the pixels that a box of the output is made from. It is never empty.
    pub fn needed(&self, size: Size, out: Cuboid) -> Cuboid {
        let corner = |n: usize| {
            self.locate(std::array::from_fn(|axis| out.origin[axis] + (n >> axis & 1) * (out.size[axis] - 1)))
        };
        let corners: [_; 8] = std::array::from_fn(corner);
        /// Positions that are computed in another order differ by less than this.
        const ROUNDING: f64 = 1e-6;
        let spread = if self.interpolation == Interpolation::Cubic { 1.0 } else { 0.0 };
        Cuboid::from_fn(|axis| {
            let [least, most] = [f64::min, f64::max]
                .map(|pick| corners.map(|corner| corner[axis]).into_iter().reduce(pick).unwrap_or(0.0));
            let is_whole = self.transform.rows()[axis].iter().all(|entry| entry.fract() == 0.0);
            let ends = if is_whole {
                [least, most]
            } else {
                [least - ROUNDING - spread, most + ROUNDING + spread + 1.0]
            };
            let [first, last] = ends.map(|end| (end as usize).min(size[axis] - 1));
            first..last + 1
        })
    }

    /// The same resampling, from a box of the image to a box of the output, each counted from its own first pixel.
    pub fn between(&self, image: Cuboid, out: Cuboid) -> Self {
        let [from, to] = [-Xyz::of(image.origin), Xyz::of(out.origin)].map(Transform::from);
        Self { transform: from * self.transform * to, ..*self }
    }
}
