use thiserror::Error;

use crate::{Library, Symbol};

/// A library could not be loaded. The message is one line: the places tried, and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[error("cannot load {library}: {explanation}")]
pub struct LoadError {
    library: Library,
    explanation: String,
}

impl LoadError {
    pub(crate) fn new(library: Library, explanation: String) -> Self {
        Self { library, explanation }
    }

    /// The library that is missing.
    pub fn library(&self) -> Library {
        self.library
    }
}

/// A function was called that the loaded library does not export.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Error)]
#[error(
    "{} lacks {}, which needs CUDA {} or later: update it",
    symbol.library(), symbol.name(), symbol.since()
)]
pub struct MissingSymbol {
    symbol: &'static Symbol,
}

impl MissingSymbol {
    #[inline]
    pub(crate) fn new(symbol: &'static Symbol) -> Self {
        Self { symbol }
    }

    /// The function that is missing.
    pub fn symbol(&self) -> &'static Symbol {
        self.symbol
    }
}

/// A source was installed after the library's shared table had been made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Error)]
#[error("{library} is already loaded: install another source before the first CUDA call of the process")]
pub struct AlreadyLoaded {
    pub(crate) library: Library,
}

impl AlreadyLoaded {
    /// The library whose table exists.
    pub fn library(&self) -> Library {
        self.library
    }
}
