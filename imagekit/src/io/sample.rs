use std::fmt;

/// A Rust type that a file's samples can have.
pub trait Sample: sealed::Sealed + cuda_driver::Pod + Send + Sync + fmt::Debug {
    /// This type as a value.
    const SAMPLE_TYPE: SampleType;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! sample_types {
    ($($variant:ident $rust:ident $name:literal,)*) => {
        /// The type of an image's samples in memory. Files of 1-bit, `i8` and `f16` samples are read as `u8`,
        /// `i16` and `f32`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum SampleType {
            $(#[doc = concat!("`", stringify!($rust), "`.")] $variant,)*
        }

        impl SampleType {
            /// NumPy's name for the type, such as `uint16`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The size of one sample.
            pub fn bytes(self) -> usize {
                match self {
                    $(Self::$variant => size_of::<$rust>(),)*
                }
            }
        }

        $(
            impl sealed::Sealed for $rust {}
            impl Sample for $rust {
                const SAMPLE_TYPE: SampleType = SampleType::$variant;
            }
        )*
    };
}

sample_types! {
    U8 u8 "uint8",
    U16 u16 "uint16",
    U32 u32 "uint32",
    U64 u64 "uint64",
    I16 i16 "int16",
    I32 i32 "int32",
    I64 i64 "int64",
    F32 f32 "float32",
    F64 f64 "float64",
}

impl fmt::Display for SampleType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
