#![doc = include_str!("../README.md")]

#[macro_use]
mod macros;

pub mod cufft;
pub mod driver;
pub mod nvrtc;

mod error;
mod filtered;
mod library;
mod loader;
mod search;
mod slot;
mod symbol;
mod symbol_source;
mod system_library;
mod version;

pub use error::{AlreadyLoaded, LoadError, MissingSymbol};
pub use filtered::Filtered;
pub use library::Library;
pub use search::search_site_packages;
pub use symbol::Symbol;
pub use symbol_source::SymbolSource;
pub use system_library::SystemLibrary;
pub use version::Version;
