//! The macros that the generated files expand.

/// A C enum as a newtype with constants, since a library may return values that its header lacks.
macro_rules! c_enum {
    ($name:ident: $integer:ty { $($constant:ident = $value:expr,)* }) => {
        #[doc = concat!("C's `", stringify!($name), "`. A library may also return values that have no constant here.")]
        #[repr(transparent)]
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub $integer);

        impl $name {
            $(#[doc = concat!("The value ", stringify!($value), ".")] pub const $constant: Self = Self($value);)*

            /// The name of the first constant with this value.
            pub fn name(self) -> Option<&'static str> {
                const NAMES: &[($integer, &str)] = &[$(($value, stringify!($constant))),*];
                NAMES.iter().find(|(value, _)| *value == self.0).map(|(_, name)| *name)
            }
        }

        impl ::core::fmt::Debug for $name {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                match self.name() {
                    Some(name) => f.write_str(name),
                    None => write!(f, "{}({})", stringify!($name), self.0),
                }
            }
        }
    };
}

/// A library's function table and its process-wide instance. `LIBRARY` must be in scope.
macro_rules! function_table {
    ($([$since:literal] fn $name:ident($($parameter:ident: $type:ty),*) -> $output:ty;)*) => {
        /// Each function's pointer type, against which an implementation can be checked.
        #[allow(non_camel_case_types, non_snake_case)]
        pub mod pfn {
            use super::*;
            $(
                #[doc = concat!("A pointer to `", stringify!($name), "`.")]
                pub type $name = unsafe extern "C" fn($($parameter: $type),*) -> $output;
            )*
        }

        #[allow(non_upper_case_globals)]
        mod symbol {
            use crate::{Symbol, Version};
            $(pub(super) static $name: Symbol =
                Symbol::new(super::LIBRARY, stringify!($name), Version::from_raw($since));)*
        }

        /// Every symbol of the table, sorted by name.
        pub static SYMBOLS: &[&$crate::Symbol] = &[$(&symbol::$name),*];

        /// The library's functions: a method to call each, and [`has`](Self::has) to ask whether it is there.
        ///
        /// The methods are as unsafe as the C functions, whose contracts are in NVIDIA's documentation.
        #[allow(non_snake_case)]
        pub struct Api {
            $($name: Option<pfn::$name>,)*
            source: Box<dyn $crate::SymbolSource>,
        }

        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl Api {
            /// Builds a table of one's own from `source`; [`api`] has the one that the process shares.
            pub fn new(source: impl $crate::SymbolSource) -> Self {
                Self::from_boxed(Box::new(source))
            }

            fn from_boxed(source: Box<dyn $crate::SymbolSource>) -> Self {
                type Address = Option<::core::ptr::NonNull<c_void>>;
                Self {
                    // SAFETY: a `SymbolSource` answers with a function of the symbol's type.
                    $($name: unsafe {
                        ::core::mem::transmute::<Address, Option<pfn::$name>>(source.resolve(&symbol::$name))
                    },)*
                    source,
                }
            }

            /// Where the functions come from: a file's path, or the name of another source.
            pub fn location(&self) -> String {
                self.source.location()
            }

            /// Whether the library has the function of this exported name, such as `cuMemAlloc_v2`.
            pub fn has(&self, name: &str) -> bool {
                match name {
                    $(stringify!($name) => self.$name.is_some(),)*
                    _ => false,
                }
            }

            $(
                #[doc = concat!("Calls `", stringify!($name), "`, and gives what it returns.")]
                ///
                /// # Errors
                /// If the library lacks it.
                ///
                /// # Safety
                /// As NVIDIA documents for the C function.
                #[inline]
                pub unsafe fn $name(&self, $($parameter: $type),*) -> Result<$output, $crate::MissingSymbol> {
                    match self.$name {
                        // SAFETY: the caller keeps the C function's contract.
                        Some(function) => Ok(unsafe { function($($parameter),*) }),
                        None => Err($crate::MissingSymbol::new(&symbol::$name)),
                    }
                }
            )*
        }

        impl ::core::fmt::Debug for Api {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.debug_struct("Api").field("location", &self.location()).finish_non_exhaustive()
            }
        }

        static SHARED: $crate::slot::Slot<Api> = $crate::slot::Slot::new(LIBRARY, Api::from_boxed);

        /// The table that the process shares: the installed source's, or else the system library's.
        ///
        /// # Errors
        /// If nothing was installed and the library is not found. The next call searches again.
        #[inline]
        pub fn api() -> Result<&'static Api, $crate::LoadError> {
            SHARED.get_or_load()
        }

        /// Makes `source` the origin of the table that [`api`] returns, for the rest of the process.
        ///
        /// # Errors
        /// If that table exists already.
        pub fn install(source: impl $crate::SymbolSource) -> Result<&'static Api, $crate::AlreadyLoaded> {
            SHARED.install(Box::new(source))
        }
    };
}
