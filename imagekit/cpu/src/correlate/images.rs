//! Images in host memory, and how they are standardised.

use bytemuck::Pod;

use super::{Real, Scratch, rows, vectorised};
use imagekit_core::engine::{self, Correlator};
use imagekit_core::{Result, SampleType, Size, Source, volume, with_sample_type};

/// What standardises an image: `(pixel − mean) · scale`. The scale is 0 for a flat image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Level {
    pub mean: f64,
    pub scale: f64,
    /// The mean step between neighbouring pixels.
    pub roughness: f64,
}

/// The handle of [`engine::Images`].
pub(super) struct Held {
    /// Unless they are borrowed.
    pixels: Option<Scratch>,
    sample_type: SampleType,
    size: Size,
    levels: Vec<Level>,
}

impl Held {
    /// Images that are read without standardising.
    pub fn as_they_are(pixels: Scratch, sample_type: SampleType, size: Size) -> engine::Images<'static> {
        let count = pixels.len() / volume(size) / sample_type.bytes();
        let levels = vec![Level { mean: 0.0, scale: 1.0, roughness: 0.0 }; count];
        let held = Self { pixels: Some(pixels), sample_type, size, levels };
        engine::Images { borrowed: None, handle: Box::new(held) }
    }

    pub fn measured(
        borrowed: Option<&[u8]>,
        pixels: Option<Scratch>,
        sample_type: SampleType,
        size: Size,
    ) -> engine::Images<'_> {
        let bytes = pixels.as_ref().map_or(borrowed.unwrap_or_default(), |pixels| pixels);
        let levels = with_sample_type!(sample_type, P in correlated => {
            bytemuck::cast_slice::<_, P>(bytes).chunks(volume(size)).map(level).collect()
        });
        engine::Images { borrowed, handle: Box::new(Self { pixels, sample_type, size, levels }) }
    }
}

pub(super) struct Images<'a> {
    bytes: &'a [u8],
    pub sample_type: SampleType,
    pub size: Size,
    levels: &'a [Level],
}

impl<'a> Images<'a> {
    pub fn of(images: &'a engine::Images<'_>) -> Self {
        let Held { pixels, sample_type, size, levels } = images.own();
        let bytes = pixels.as_ref().map_or(images.borrowed.unwrap_or_default(), |pixels| pixels);
        Self { bytes, sample_type: *sample_type, size: *size, levels }
    }

    pub(super) fn len(&self) -> usize {
        self.levels.len()
    }

    /// A batch of one image answers for every `image`, here and below.
    pub(super) fn level(&self, image: usize) -> Level {
        self.levels[image.min(self.len() - 1)]
    }

    pub(super) fn image<P: Pod>(&self, image: usize) -> &[P] {
        let len = volume(self.size);
        &bytemuck::cast_slice(self.bytes)[image.min(self.len() - 1) * len..][..len]
    }

    /// Fills `out` with the standardised pixels from `[x, y, z]` rightwards.
    pub(crate) fn read<T: Real>(&self, image: usize, start: Size, out: &mut [T]) {
        self.read_or(T::zero(), image, start, out);
    }

    /// The same, with `invalid` in place of pixels that are not finite.
    pub(crate) fn read_or<T: Real>(&self, invalid: T, image: usize, [x, y, z]: Size, out: &mut [T]) {
        let (first, level) = ((z * self.size[1] + y) * self.size[0] + x, self.level(image));
        with_sample_type!(self.sample_type, P in correlated => standardise(&self.image::<P>(image)[first..], level, invalid, out));
    }
}

/// A frame that reads with mean 0 and variance 1.
#[derive(Debug)]
pub struct Standardised<'a>(engine::Images<'a>);

impl<'a> Standardised<'a> {
    /// Frame `t` of a source that a [`Correlator`] takes, or `None` if it is blank.
    ///
    /// # Errors
    /// As [`Correlator::load`].
    pub fn new(source: &'a dyn Source, t: usize) -> Result<Option<Self>> {
        let frame = super::Worker::<f32>::default().load(source, t..t + 1)?;
        Ok((Images::of(&frame).level(0).scale != 0.0).then_some(Self(frame)))
    }

    /// Fills `out` with the pixels from `start` rightwards, and NaN for those that are not finite.
    pub fn read(&self, start: Size, out: &mut [f32]) {
        Images::of(&self.0).read_or(f32::NAN, 0, start, out);
    }
}

fn standardise<P: Copy + Into<f64>, T: Real>(pixels: &[P], level: Level, invalid: T, out: &mut [T]) {
    vectorised(
        #[inline(always)]
        move || {
            for (out, &pixel) in out.iter_mut().zip(pixels) {
                *out = standard_or(invalid, pixel, level);
            }
        },
    );
}

#[inline(always)]
pub(super) fn standard<P: Into<f64>, T: Real>(pixel: P, level: Level) -> T {
    standard_or(T::zero(), pixel, level)
}

#[inline(always)]
fn standard_or<P: Into<f64>, T: Real>(invalid: T, pixel: P, level: Level) -> T {
    let value = (T::nearest(pixel.into()) - T::nearest(level.mean)) * T::nearest(level.scale);
    // Integers are always finite.
    if size_of::<P>() < 4 || value.abs() <= T::max_value() { value } else { invalid }
}

/// Sums over finite pixels, in lanes.
#[derive(Clone, Copy)]
struct Moments {
    count: f64,
    sum: f64,
    squares: f64,
    steps: f64,
    least: f64,
    most: f64,
}

impl Moments {
    const NONE: Self = Self {
        count: 0.0,
        sum: 0.0,
        squares: 0.0,
        steps: 0.0,
        least: f64::INFINITY,
        most: f64::NEG_INFINITY,
    };

    fn merge(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            sum: self.sum + other.sum,
            squares: self.squares + other.squares,
            steps: self.steps + other.steps,
            least: self.least.min(other.least),
            most: self.most.max(other.most),
        }
    }
}

/// A type whose pixels can be summed quickly.
trait Summed: Pod + Sync {
    /// The moments of one chunk of an image, which starts at an even pixel.
    fn moments(pixels: &[Self]) -> Moments;
}

macro_rules! summed_exactly {
    ($($P:ty: $Two:ty),*) => {$(
        impl Summed for $P {
            #[inline(always)]
            fn moments(pixels: &[Self]) -> Moments {
                // A chunk holds 2¹⁶ pixels at most, so sums of 16-bit terms fit in 32 bits. The squares' sum wraps, and
                // is recovered with the sum of their upper halves.
                let ([mut sum, mut steps, mut squares, mut upper, mut most], mut least) = ([0_u32; 5], u32::MAX);
                let (pairs, last) = pixels.as_chunks::<2>();
                for &pair in pairs {
                    let both = u32::from(bytemuck::cast::<_, $Two>(pair));
                    let (a, b) = (both >> <$P>::BITS, both & u32::from(<$P>::MAX));
                    let (low, high, aa, bb) = (a.min(b), a.max(b), a.wrapping_mul(a), b.wrapping_mul(b));
                    (sum, steps) = (sum.wrapping_add(a + b), steps.wrapping_add(high.wrapping_sub(low)));
                    squares = squares.wrapping_add(aa).wrapping_add(bb);
                    upper = upper.wrapping_add((aa >> 16) + (bb >> 16));
                    (least, most) = (least.min(low), most.max(high));
                }
                let of_pairs = Moments {
                    count: 2.0 * pairs.len() as f64,
                    sum: sum.into(),
                    squares: 65536.0 * f64::from(upper) + f64::from(squares.wrapping_sub(upper << 16)),
                    steps: steps.into(),
                    least: least.into(),
                    most: most.into(),
                };
                last.iter().map(|&pixel| f64::from(pixel)).fold(of_pairs, |all, sum| {
                    all.merge(Moments { count: 1.0, sum, squares: sum * sum, steps: 0.0, least: sum, most: sum })
                })
            }
        }
    )*};
}
summed_exactly!(u8: u16, u16: u32);

impl<T: Real> Summed for T {
    #[inline(always)]
    fn moments(pixels: &[Self]) -> Moments {
        const LANES: usize = 8;
        let (runs, rest) = pixels.as_chunks::<LANES>();
        let last = std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(T::nan()));
        let ([mut count, mut sum, mut squares], mut steps) = ([[0.0; LANES]; 3], [0.0; LANES / 2]);
        let [mut least, mut most] = [[f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES]];
        for run in runs.iter().chain([&last]) {
            for lane in 0..LANES {
                let value: f64 = run[lane].into();
                let is_finite = value.abs() <= f64::MAX;
                let term = if is_finite { value } else { 0.0 };
                count[lane] += if is_finite { 1.0 } else { 0.0 };
                sum[lane] += term;
                squares[lane] += term * term;
                least[lane] = if is_finite & (value < least[lane]) { value } else { least[lane] };
                most[lane] = if is_finite & (value > most[lane]) { value } else { most[lane] };
            }
            for lane in 0..LANES / 2 {
                let step = (run[2 * lane].into() - run[2 * lane + 1].into()).abs();
                steps[lane] += if step <= f64::MAX { step } else { 0.0 };
            }
        }
        Moments {
            count: count.iter().sum(),
            sum: sum.iter().sum(),
            squares: squares.iter().sum(),
            steps: steps.iter().sum(),
            least: least.into_iter().fold(f64::INFINITY, f64::min),
            most: most.into_iter().fold(f64::NEG_INFINITY, f64::max),
        }
    }
}

fn level<P: Summed>(pixels: &[P]) -> Level {
    let chunks = rows::map_chunks(pixels.len(), 1, |chunk| {
        vectorised(
            #[inline(always)]
            move || P::moments(&pixels[chunk]),
        )
    });
    let total = chunks.into_iter().fold(Moments::NONE, Moments::merge);
    if total.most <= total.least {
        return Level { mean: 0.0, scale: 0.0, roughness: 0.0 };
    }
    let mean = total.sum / total.count;
    // The two extremes alone give this much, which holds where the difference of sums has cancelled.
    let at_least = (total.most - total.least).powi(2) / (2.0 * total.count);
    let variance = (total.squares / total.count - mean * mean).max(at_least);
    let scale = variance.sqrt().recip().min(f32::MAX.into());
    Level { mean, scale, roughness: 2.0 * total.steps / total.count }
}

#[cfg(test)]
mod tests {
    use super::level;

    #[test]
    fn integers_have_the_level_of_the_same_values_as_floats() {
        for (len, least) in [(1, 0), (3, 0), (65_536, 65_534), (65_537, 0), (200_001, 65_000)] {
            let mut random = fastrand::Rng::with_seed(len);
            let words: Vec<_> = (0..len).map(|_| random.u16(least..)).collect();
            assert_eq!(level(&words), level(&words.iter().map(|&word| f64::from(word)).collect::<Vec<_>>()));
            let bytes: Vec<_> = words.iter().map(|&word| word as u8).collect();
            assert_eq!(level(&bytes), level(&bytes.iter().map(|&byte| f64::from(byte)).collect::<Vec<_>>()));
        }
    }
}
