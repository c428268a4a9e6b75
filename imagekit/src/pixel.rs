//! The pixel types that images may have.

/// A pixel type that imagekit computes on: `u8`, `u16` or `f32`.
pub trait Pixel:
    sealed::Sealed + cuda_driver::Pod + Into<f64> + Send + Sync + PartialOrd + std::fmt::Debug
{
}

impl Pixel for u8 {}
impl Pixel for u16 {}
impl Pixel for f32 {}

pub(crate) use sealed::PixelType;

mod sealed {
    pub trait Sealed: kernels::Pixel {
        #[doc(hidden)]
        const TYPE: PixelType;

        /// Integers round half up, and stop at the ends of their range.
        #[doc(hidden)]
        fn nearest(value: f64) -> Self;
    }

    /// A pixel type as a value. Below the public API pixels travel as bytes with this tag, so the
    /// engines are compiled once, here, and not for each caller.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum PixelType {
        U8,
        U16,
        F32,
        /// Only for the images that registration makes for itself in double precision.
        F64,
    }

    impl Sealed for u8 {
        const TYPE: PixelType = PixelType::U8;

        fn nearest(value: f64) -> Self {
            (value + 0.5) as u8
        }
    }

    impl Sealed for u16 {
        const TYPE: PixelType = PixelType::U16;

        fn nearest(value: f64) -> Self {
            (value + 0.5) as u16
        }
    }

    impl Sealed for f32 {
        const TYPE: PixelType = PixelType::F32;

        fn nearest(value: f64) -> Self {
            value as f32
        }
    }
}

/// Evaluates `$body` with `$P` as the Rust type that the [`PixelType`] names.
macro_rules! with_pixel_type {
    ($tag:expr, $P:ident => $body:expr) => {
        match $tag {
            $crate::pixel::PixelType::U8 => {
                type $P = u8;
                $body
            }
            $crate::pixel::PixelType::U16 => {
                type $P = u16;
                $body
            }
            $crate::pixel::PixelType::F32 => {
                type $P = f32;
                $body
            }
            $crate::pixel::PixelType::F64 => {
                type $P = f64;
                $body
            }
        }
    };
}
pub(crate) use with_pixel_type;

impl PixelType {
    pub(crate) fn bytes(self) -> usize {
        with_pixel_type!(self, P => size_of::<P>())
    }

    pub(crate) fn name(self) -> &'static str {
        with_pixel_type!(self, P => std::any::type_name::<P>())
    }
}
