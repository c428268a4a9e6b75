//! What a [`Correlator`](super::Correlator) is asked to measure, and what it finds.

use bytemuck::{Pod, Zeroable};

use crate::Size;

/// A hot pixel exceeds the brightest of its eight neighbours by this many times the image's mean step between pixels…
pub const HOT_OVER_ROUGHNESS: f64 = 5.0;
/// …and this many times the range of those neighbours, which spares the tips of small spots. Both were chosen by trial.
pub const HOT_OVER_RANGE: f64 = 2.0;

/// How many peaks are sought on a correlation surface.
pub const PEAKS: usize = 3;

/// Whole shifts, each with the sums over the overlap there.
pub type Measured = [([isize; 3], OverlapSums); 5];

/// Ring `r` holds the frequencies from `r` up to `r + 1`, in these fractions of a cycle per pixel.
pub const RINGS_PER_CYCLE: usize = 64;

/// A gain for the middle of each ring. Kernels interpolate linearly between them, in single precision,
/// and use the first below its ring's middle.
pub type Gains = [f64; RINGS_PER_CYCLE];

/// How many rings reach into the corner of the transform's spectrum.
pub fn ring_count(shape: Size) -> usize {
    let axes = shape.iter().filter(|&&side| side > 1).count();
    (0.5 * (axes as f64).sqrt() * RINGS_PER_CYCLE as f64) as usize + 1
}

/// A box in one image of a batch. Pixel `i` spans `i..i + 1`, and edges may lie inside pixels.
///
/// The weight rises from each edge along a smoothstep, which is a Tukey window to within 1%. The
/// `taper` given with it is the fraction of each side that the two slopes take together, from 0 to 1.
/// Edges are placed in single precision: to the pixel for sides of up to 2²³.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    /// The image's number in its batch.
    pub image: usize,
    /// The corner nearest to the origin.
    pub start: [f64; 3],
    /// The opposite corner.
    pub end: [f64; 3],
}

impl Window {
    /// The window that frames all of an image.
    pub fn whole(image: usize, size: Size) -> Self {
        Self { image, start: [0.0; 3], end: size.map(|side| side as f64) }
    }
}

/// A box in one image, and the box that it lands on in another when moved by `shift`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overlap {
    /// The two images' numbers in their batches.
    pub images: [usize; 2],
    /// The box's first pixel in the first image.
    pub start: Size,
    /// The box's size.
    pub size: Size,
    /// What to add to a position in the first image to get that in the second.
    pub shift: [isize; 3],
}

/// Weighted sums over an overlap of the images `a` and `b`, of the pixels that are finite in both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct OverlapSums {
    /// `Σ w`.
    pub weight: f64,
    /// `Σ w a` and `Σ w b`.
    pub sums: [f64; 2],
    /// `Σ w a²` and `Σ w b²`.
    pub squares: [f64; 2],
    /// `Σ w a b`.
    pub product: f64,
    /// `Σ w a² b²`.
    pub product_squared: f64,
}

impl OverlapSums {
    /// The variance of either side, or 0 if it is flat.
    #[inline]
    pub fn variances(&self) -> [f64; 2] {
        /// Below this fraction of the mean square, a variance is the rounding of single precision.
        const ROUNDING: f64 = 2e-6;
        [0, 1].map(|side| {
            let square = self.squares[side] / self.weight;
            let variance = square - (self.sums[side] / self.weight).powi(2);
            if variance > ROUNDING * square { variance } else { 0.0 }
        })
    }

    /// Pearson's correlation, with `floor` added to both variances. It is 0 if either side is flat.
    #[inline]
    pub fn correlation(&self, floor: f64) -> f64 {
        let [a, b] = self.variances();
        if a == 0.0 || b == 0.0 {
            return 0.0;
        }
        let covariance = (self.product - self.sums[0] * self.sums[1] / self.weight) / self.weight;
        (covariance / ((a + floor) * (b + floor)).sqrt()).clamp(-1.0, 1.0)
    }
}

/// Sums over the bins of one ring of two full spectra `A` and `B`, the constant term left out.
///
/// `c` is the cross-power `B · conj(A) · exp(2πi f·d)` at the frequency `f`, which is real and
/// positive if `d` is the true shift. Symmetric matrices are stored as xx, yy, zz, xy, xz, yz.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct RingSums {
    /// How many bins the ring has.
    pub bins: f64,
    /// `Σ |A|²` and `Σ |B|²`.
    pub power: [f64; 2],
    /// `Σ Re c`.
    pub cross: f64,
    /// `Σ f · Im c`.
    pub slope: [f64; 3],
    /// `Σ f fᵀ · Re c`.
    pub curvature: [f64; 6],
    /// The variance of `slope`, were the bins of the half spectrum independent.
    pub scatter: [f64; 6],
    /// `Σ |c|²`.
    pub cross_squared: f64,
}

/// A local maximum of a surface that wraps around.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Peak {
    /// The element that it lies on.
    pub position: Size,
    /// That element's value.
    pub height: f64,
    /// The values before and after it along each axis.
    pub beside: [[f64; 2]; 3],
}

impl Peak {
    /// Where the summit lies relative to `position`: by a Gaussian through three points, or a
    /// parabola where they are not all positive. It is 0 along an axis where one is not finite.
    #[inline]
    pub fn fraction(&self) -> [f64; 3] {
        self.beside.map(|[before, after]| {
            if before == after {
                return 0.0;
            }
            let [fall_before, fall_after] = match before.min(after) > 0.0 {
                true => [before, after].map(|side| (self.height / side).ln()),
                false => [before, after].map(|side| self.height - side),
            };
            let bend = fall_before + fall_after;
            if bend > 0.0 && bend.is_finite() { 0.5 * (fall_before - fall_after) / bend } else { 0.0 }
        })
    }
}

/// The highest peaks of a surface.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Surface {
    /// Highest first. Of equal heights, the first in memory counts as higher, so a plateau has few peaks.
    pub peaks: [Option<Peak>; PEAKS],
    /// The root mean square of the whole surface.
    pub rms: f64,
}

#[cfg(test)]
mod tests {
    use super::{OverlapSums, Peak};

    #[test]
    fn correlation_is_pearsons() {
        let with = |b: [f64; 4]| OverlapSums {
            weight: 4.0,
            sums: [10.0, b.iter().sum()],
            squares: [30.0, b.iter().map(|b| b * b).sum()],
            product: [1.0, 2.0, 3.0, 4.0].iter().zip(b).map(|(a, b)| a * b).sum(),
            product_squared: 0.0,
        };
        for (b, floor, expected) in [
            ([1.0, 2.0, 3.0, 4.0], 0.0, 1.0),
            ([1.0, 2.0, 3.0, 4.0], 1.25, 0.5),
            ([1.0, 3.0, 2.0, 4.0], 0.0, 0.8),
            ([9.0, 7.0, 5.0, 3.0], 0.0, -1.0),
            ([0.1; 4], 0.0, 0.0),
        ] {
            assert!((with(b).correlation(floor) - expected).abs() < 1e-12, "{b:?}");
        }
        assert_eq!(OverlapSums::default().correlation(0.0), 0.0);
    }

    #[test]
    fn fractions_find_the_summit() {
        let fraction = |[before, height, after]: [f64; 3]| {
            Peak { position: [0; 3], height, beside: [[before, after], [after, before], [height; 2]] }
                .fraction()
        };
        let steps = [-1.0_f64, 0.0, 1.0];
        let gaussian = steps.map(|x| (-(x - 0.3).powi(2)).exp());
        let parabola = steps.map(|x| 1.0 - (x + 0.2).powi(2));
        for (values, summit) in [(gaussian, 0.3), (parabola, -0.2)] {
            let [x, y, z] = fraction(values);
            assert!((x - summit).abs() < 1e-12 && (y + summit).abs() < 1e-12 && z == 0.0, "{values:?}");
        }
        for values in [[f64::NAN, 2.0, 1.0], [f64::NEG_INFINITY, 2.0, 1.0], [1.0, f64::INFINITY, 2.0]] {
            assert_eq!(fraction(values), [0.0; 3]);
        }
    }
}
