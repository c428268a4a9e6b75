//! What the filters need of each sample type, in forms that compile to vector instructions.

use std::ops::Add;

use imagekit_core::Sample;
use rustfft::num_traits::Float;

/// Skips NaN.
#[inline(always)]
pub(super) fn lesser<P: Sample>(a: P, b: P) -> P {
    if (b < a) | a.to_real().is_nan() { b } else { a }
}

/// Skips NaN.
#[inline(always)]
pub(super) fn greater<P: Sample>(a: P, b: P) -> P {
    if (b > a) | a.to_real().is_nan() { b } else { a }
}

pub(crate) trait Voxel: Sample {
    /// The narrowest type to sum these in, how many it can take, and one that takes any neighbourhood.
    type Sum: Sum<Self>;
    const SUMMANDS: usize = usize::MAX;
    type WideSum: Sum<Self>;

    /// The exact difference, rounded once.
    fn minus(self, other: Self) -> f64;

    /// The difference as a voxel. Integers stop at the ends of their range.
    fn less(self, other: Self) -> Self;

    /// The value nearest to a weighted mean of these voxels. Integers round half up.
    fn from_blurred(value: Self::Real) -> Self;

    /// A number of the voxel's width that sorts as it does, with every NaN as the largest.
    fn key(self) -> u64;

    fn from_key(key: u64) -> Self;

    /// The median of an even number of voxels, from the two in the middle.
    fn midway(self, other: Self) -> Self;
}

/// A sum of voxels.
pub(crate) trait Sum<P>: Copy + Default + Add<Output = Self> {
    fn of(voxel: P) -> Self;

    /// Integers round half up.
    fn mean(self, count: u32) -> P;
}

// Adding 1.5 / ε rounds a small number to an integer, and leaves that in the low bits. A cast would saturate, which
// is done lane by lane.
const ROUNDER_64: f64 = 1.5 / f64::EPSILON;
const ROUNDER_32: f32 = 1.5 / f32::EPSILON;

macro_rules! sums {
    ($($S:ty: $($P:ty),* => |$sum:ident, $count:ident| $mean:expr;)*) => {$($(
        impl Sum<$P> for $S {
            #[inline(always)]
            fn of(voxel: $P) -> Self {
                voxel.into()
            }

            #[inline(always)]
            fn mean(self, count: u32) -> $P {
                type _P = $P;
                let ($sum, $count) = (self, count as i32);
                $mean as $P
            }
        }
    )*)*};
}

// A neighbourhood has fewer than 2¹⁹ voxels, so `f64` sums 32-bit integers exactly. `MAX · ε` is more than the rounding
// error of their mean, and less than its distance from a half that it is not equal to.
sums! {
    i32: u8, u16, i16 => |sum, count| Sum::<_P>::mean(f64::from(sum), count as u32);
    f64: u8, u16, i16, u32, i32 => |sum, count|
        (sum / f64::from(count) + f64::from(_P::MAX) * f64::EPSILON + ROUNDER_64).to_bits();
    f64: f32 => |sum, count| sum / f64::from(count);
    i128: u64, i64 => |sum, count| (2 * sum + Self::from(count)).div_euclid(2 * Self::from(count));
}

/// A sum of `f64`s as the real part. The imaginary part has it scaled by ε, for where it overflows.
impl Sum<f64> for num_complex::Complex64 {
    #[inline(always)]
    fn of(voxel: f64) -> Self {
        Self::new(voxel, voxel * f64::EPSILON)
    }

    #[inline(always)]
    fn mean(self, count: u32) -> f64 {
        let means = self / f64::from(count as i32);
        if means.re.is_finite() { means.re } else { means.im / f64::EPSILON }
    }
}

macro_rules! integers {
    ($($($P:ty),*: $Sum:ty, $WideSum:ty, |$value:ident| $rounded:expr;)*) => {$($(
        impl Voxel for $P {
            type Sum = $Sum;
            const SUMMANDS: usize = (<$Sum>::MAX as f64 / (Self::MAX as f64 + 1.0)) as usize;
            type WideSum = $WideSum;

            #[inline(always)]
            fn minus(self, other: Self) -> f64 {
                match size_of::<Self>() {
                    8 => self.abs_diff(other) as f64 * if self < other { -1.0 } else { 1.0 },
                    _ => (self as $Sum - other as $Sum) as f64,
                }
            }

            #[inline(always)]
            fn less(self, other: Self) -> Self {
                self.saturating_sub(other)
            }

            #[inline(always)]
            fn from_blurred($value: Self::Real) -> Self {
                $rounded as Self
            }

            #[inline(always)]
            fn key(self) -> u64 {
                self.abs_diff(Self::MIN).into()
            }

            #[inline(always)]
            fn from_key(key: u64) -> Self {
                key as Self ^ Self::MIN
            }

            #[inline(always)]
            fn midway(self, other: Self) -> Self {
                (self | other) - ((self ^ other) >> 1)
            }
        }
    )*)*};
}

integers! {
    // Setting the last bit turns a positive half into a little more.
    u8, u16: i32, f64, |x| (f32::from_bits(x.min(Self::MAX.into()).to_bits() | 1) + ROUNDER_32).to_bits();
    i16: i32, f64, |x| ((x.clamp(Self::MIN.into(), Self::MAX.into()) + 0.5).floor() + ROUNDER_32).to_bits();
    u32, i32: f64, f64, |x| ((x + 0.5).floor() + ROUNDER_64).to_bits();
    u64, i64: i128, i128, |x| x.floor() + f64::from(x - x.floor() >= 0.5);
}

macro_rules! floats {
    ($($P:ty: $Bits:ty, $Sum:ty, |$a:ident, $b:ident| $minus:expr, $midway:expr;)*) => {$(
        impl Voxel for $P {
            type Sum = $Sum;
            type WideSum = $Sum;

            #[inline(always)]
            fn minus(self, other: Self) -> f64 {
                let ($a, $b) = (self, other);
                $minus
            }

            #[inline(always)]
            fn less(self, other: Self) -> Self {
                self - other
            }

            #[inline(always)]
            fn from_blurred(value: Self) -> Self {
                value
            }

            #[inline(always)]
            fn key(self) -> u64 {
                let ordered = if self.is_sign_negative() { !self.to_bits() } else { (-self).to_bits() };
                if self.is_nan() { <$Bits>::MAX } else { ordered }.into()
            }

            #[inline(always)]
            fn from_key(key: u64) -> Self {
                let ordered = Self::from_bits(key as $Bits);
                if ordered.is_sign_negative() { -ordered } else { Self::from_bits(!key as $Bits) }
            }

            #[inline(always)]
            fn midway(self, other: Self) -> Self {
                let ($a, $b) = (self, other);
                $midway
            }
        }
    )*};
}

/// A difference whose square is infinite as an `f32`, and far from it as an `f64`. Larger ones are cut to it.
const HUGE: f64 = 1e100;

floats! {
    // The median is ImageJ's.
    f32: u32, f64, |a, b| f64::from(a) - f64::from(b), 0.5 * (a + b);
    f64: u64, num_complex::Complex64,
        |a, b| if a.is_finite() & b.is_finite() { (a - b).clamp(-HUGE, HUGE) } else { f64::NAN }, a.midpoint(b);
}
