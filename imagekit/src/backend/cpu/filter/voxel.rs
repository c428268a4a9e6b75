//! What the filters need of each pixel type, in forms that compile to vector instructions.

use std::ops::Add;

use bytemuck::Pod;

pub(crate) trait Voxel: Pod + Default + Send + Sync + Into<f32> + Into<f64> {
    /// The narrowest type to sum these in, and how many it can take.
    type Sum: Copy + Default + From<Self> + Into<f64> + Add<Output = Self::Sum>;
    const SUMMANDS: usize;

    /// Skips NaN.
    fn lesser(self, other: Self) -> Self;

    /// Skips NaN.
    fn greater(self, other: Self) -> Self;

    /// The value nearest to a mean of these voxels. Integers round half up.
    fn from_mean(mean: f64) -> Self;

    /// The value nearest to a weighted mean of these voxels.
    fn from_blurred(value: f32) -> Self;

    /// A number that sorts as the voxel does, with every NaN as `u32::MAX`.
    fn key(self) -> u32;

    /// The voxel whose key is the low bits of `key`.
    fn from_key(key: u32) -> Self;

    /// The median of an even number of voxels, from the two in the middle.
    fn midway(self, other: Self) -> Self;
}

// Adding one of these rounds a small positive number to an integer, and leaves that in the low bits. A cast would
// saturate, which is done lane by lane.
const ROUNDER_64: f64 = (1u64 << 52) as f64;
const ROUNDER_32: f32 = (1u32 << 23) as f32;

/// More than the rounding error of a mean of `u16`s, and less than its distance from a half that it is not equal to.
const NUDGE: f64 = 1e-10;

macro_rules! integer {
    ($P:ty) => {
        impl Voxel for $P {
            type Sum = i32;
            const SUMMANDS: usize = i32::MAX as usize / Self::MAX as usize;

            #[inline(always)]
            fn lesser(self, other: Self) -> Self {
                self.min(other)
            }

            #[inline(always)]
            fn greater(self, other: Self) -> Self {
                self.max(other)
            }

            #[inline(always)]
            fn from_mean(mean: f64) -> Self {
                (mean + NUDGE + ROUNDER_64).to_bits() as Self
            }

            #[inline(always)]
            fn from_blurred(value: f32) -> Self {
                // Setting the last bit turns a half into a little more.
                (f32::from_bits(value.min(Self::MAX.into()).to_bits() | 1) + ROUNDER_32).to_bits() as Self
            }

            #[inline(always)]
            fn key(self) -> u32 {
                self.into()
            }

            #[inline(always)]
            fn from_key(key: u32) -> Self {
                key as Self
            }

            #[inline(always)]
            fn midway(self, other: Self) -> Self {
                (self.key() + other.key()).div_ceil(2) as Self
            }
        }
    };
}

integer!(u8);
integer!(u16);

const SIGN: u32 = 1 << 31;

impl Voxel for f32 {
    type Sum = f64;
    const SUMMANDS: usize = usize::MAX;

    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        if (other < self) | self.is_nan() { other } else { self }
    }

    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        if (other > self) | self.is_nan() { other } else { self }
    }

    #[inline(always)]
    fn from_mean(mean: f64) -> Self {
        mean as f32
    }

    #[inline(always)]
    fn from_blurred(value: f32) -> Self {
        value
    }

    #[inline(always)]
    fn key(self) -> u32 {
        let ordered = if self.is_sign_negative() { !self.to_bits() } else { self.to_bits() | SIGN };
        if self.is_nan() { u32::MAX } else { ordered }
    }

    #[inline(always)]
    fn from_key(key: u32) -> Self {
        Self::from_bits(if key & SIGN == 0 { !key } else { key ^ SIGN })
    }

    #[inline(always)]
    fn midway(self, other: Self) -> Self {
        0.5 * (self + other)
    }
}
