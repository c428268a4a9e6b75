use std::fmt;

use serde::{Deserialize, Serialize};

/// How the pixels of an output are compressed. None of these loses anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Compression {
    /// The samples as they are.
    None,
    /// Deflate, as in zlib and gzip. Nearly every program reads it.
    Deflate,
    /// TIFF's LZW, for old programs. It gains little on noisy images.
    Lzw,
    /// Zstandard: about as small as Deflate, and several times as fast. ImageJ needs Bio-Formats for it.
    Zstd,
}

impl Compression {
    /// Every compression.
    pub const ALL: [Self; 4] = [Self::None, Self::Deflate, Self::Lzw, Self::Zstd];

    /// Its name in lower case, as the command's `--compression` takes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Deflate => "deflate",
            Self::Lzw => "lzw",
            Self::Zstd => "zstd",
        }
    }
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
