//! The types of samples, and the one rule for converting between them.

use std::fmt;

use bytemuck::Pod;
use num_traits::{AsPrimitive, Float, NumAssign};
use serde::{Deserialize, Serialize};

/// A type that samples can have: an integer of 16 to 64 bits, `u8`, `f32` or `f64`.
pub trait Sample: sealed::Sealed + Pod + Default + PartialOrd + Send + Sync + fmt::Debug {
    /// This type as a value.
    const SAMPLE_TYPE: SampleType;

    /// The type that it is interpolated in: `f32` if that holds every value, and else `f64`.
    type Real: Real;

    /// The value as it is interpolated.
    fn to_real(self) -> Self::Real;

    /// The nearest sample. Integers round half up, stop at the ends of their range, and are 0 for NaN.
    fn nearest(value: f64) -> Self;

    /// As [`nearest`](Self::nearest), for a value that is a number, in a form that compiles to vector instructions.
    fn from_real(value: Self::Real) -> Self;

    /// `self - other`, which is rounded only after the subtraction.
    fn difference(self, other: Self) -> f64 {
        match self.whole().zip(other.whole()) {
            Some((own, other)) if size_of::<Self>() == 8 => (own - other) as f64,
            _ => self.to_real().into() - other.to_real().into(),
        }
    }

    /// The nearest sample of another type, and whether the value lay outside that type's range.
    fn convert<T: Sample>(self) -> (T, bool) {
        match (self.whole(), T::SAMPLE_TYPE.range()) {
            (Some(value), Some((least, most))) => {
                (T::of_whole(value.clamp(least, most)), !(least..=most).contains(&value))
            }
            _ => {
                let value = self.to_real().into();
                let (least, most) =
                    T::SAMPLE_TYPE.range().map_or((0.0, 0.0), |(least, most)| (least as f64, most as f64));
                let sample = T::nearest(value);
                let fits = match sample.whole() {
                    Some(_) => (least - 0.5..most + 0.5).contains(&value),
                    None => sample.to_real().is_finite() == value.is_finite(),
                };
                (sample, !fits)
            }
        }
    }
}

/// A type that is computed in: `f32` or `f64`.
pub trait Real: Sample<Real = Self> + Float + NumAssign + Into<f64> {}

impl Real for f32 {}
impl Real for f64 {}

mod sealed {
    pub trait Sealed {
        fn whole(self) -> Option<i128>;
        fn of_whole(value: i128) -> Self;
    }
}

/// Adding this leaves a small whole number in the low bits. A cast would saturate, which is done lane by lane.
const TO_LOW_BITS: f32 = (3 << 22) as f32;

macro_rules! sample_types {
    ($($variant:ident $rust:ident $name:literal in $real:ident,)*) => {
        /// The type of an image's samples in memory.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum SampleType {
            $(#[doc = concat!("`", stringify!($rust), "`.")] $variant,)*
        }

        impl SampleType {
            /// Every type.
            pub const ALL: [Self; 9] = [$(Self::$variant),*];

            /// NumPy's name for the type, such as `uint16`.
            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            /// Rust's name for it, such as `u16`.
            pub fn rust_name(self) -> &'static str {
                [$(stringify!($rust)),*][self as usize]
            }

            /// The size of one sample.
            #[inline]
            pub const fn bytes(self) -> usize {
                [$(size_of::<$rust>()),*][self as usize]
            }
        }

        $(#[allow(clippy::unnecessary_cast, reason = "one cast serves every type")]
        impl sealed::Sealed for $rust {
            #[inline(always)]
            fn whole(self) -> Option<i128> {
                Self::SAMPLE_TYPE.range().map(|_| self as i128)
            }

            #[inline(always)]
            fn of_whole(value: i128) -> Self {
                value as Self
            }
        }

        #[allow(clippy::unnecessary_cast, reason = "one cast serves every type")]
        impl Sample for $rust {
            const SAMPLE_TYPE: SampleType = SampleType::$variant;

            type Real = $real;

            #[inline(always)]
            fn to_real(self) -> $real {
                self as $real
            }

            #[inline(always)]
            fn nearest(value: f64) -> Self {
                let rounds_up = Self::SAMPLE_TYPE.range().is_some() && value - value.floor() >= 0.5;
                (if Self::SAMPLE_TYPE.range().is_some() { value.floor() + f64::from(rounds_up) } else { value }).as_()
            }

            #[inline(always)]
            fn from_real(value: $real) -> Self {
                if size_of::<Self>() > 2 {
                    return Self::nearest(value as f64);
                }
                let within = (value as f32).max(Self::MIN as f32).min(Self::MAX as f32);
                ((within + 0.5).floor() + TO_LOW_BITS).to_bits() as Self
            }
        })*
    };
}

sample_types! {
    U8 u8 "uint8" in f32,
    U16 u16 "uint16" in f32,
    U32 u32 "uint32" in f64,
    U64 u64 "uint64" in f64,
    I16 i16 "int16" in f32,
    I32 i32 "int32" in f64,
    I64 i64 "int64" in f64,
    F32 f32 "float32" in f32,
    F64 f64 "float64" in f64,
}

/// Evaluates `$body` with `$T` as the Rust type that a [`SampleType`] names, which may be limited to some.
#[macro_export]
macro_rules! with_sample_type {
    ($tag:expr, $T:ident => $body:expr) => {
        $crate::with_sample_type!($tag, $T in [U8 u8, U16 u16, U32 u32, U64 u64, I16 i16, I32 i32, I64 i64, F32 f32, F64 f64] => $body)
    };
    ($tag:expr, $T:ident in correlated => $body:expr) => {
        $crate::with_sample_type!($tag, $T in [U8 u8, U16 u16, F32 f32, F64 f64] => $body)
    };
    ($tag:expr, $T:ident in [$($variant:ident $rust:ident),*] => $body:expr) => {
        match $tag {
            $($crate::SampleType::$variant => {
                type $T = $rust;
                $body
            })*
            #[allow(unreachable_patterns, reason = "all types may be listed")]
            other => unreachable!("{other} is converted before it gets here"),
        }
    };
}

impl SampleType {
    /// The least and the greatest value, if the type holds whole numbers.
    #[inline(always)]
    pub const fn range(self) -> Option<(i128, i128)> {
        let count = 1_i128 << (8 * self.bytes());
        match self {
            Self::F32 | Self::F64 => None,
            Self::I16 | Self::I32 | Self::I64 => Some((-count / 2, count / 2 - 1)),
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => Some((0, count - 1)),
        }
    }

    /// Whether every value of `other` converts to this type exactly.
    pub fn holds_all_of(self, other: Self) -> bool {
        let exact = match self {
            Self::F32 => Some((-1 << f32::MANTISSA_DIGITS, 1 << f32::MANTISSA_DIGITS)),
            Self::F64 => Some((-1 << f64::MANTISSA_DIGITS, 1 << f64::MANTISSA_DIGITS)),
            _ => self.range(),
        };
        match exact.zip(other.range()) {
            Some((own, other)) => own.0 <= other.0 && other.1 <= own.1,
            None => self.range().is_none() && self.bytes() >= other.bytes(),
        }
    }

    /// The value of the [nearest](Sample::nearest) sample.
    pub fn nearest(self, value: f64) -> f64 {
        with_sample_type!(self, T => T::nearest(value).convert::<f64>().0)
    }
}

impl fmt::Display for SampleType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
