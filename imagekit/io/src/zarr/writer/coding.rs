//! How the chunks of an output are compressed, and how its JSON says so.

use std::io;
use std::path::Path;

use serde_json::{Value, json};

use super::ZarrVersion;
use crate::encoders::{self, DEFLATE_LEVEL, ZSTD_LEVEL};
use crate::zarr::codec::blosc::{self, Compressor};
use crate::{Compression, Error, ErrorKind, Result, WriteOptions};

/// What the JSON gives as Blosc's level for LZ4, which has none. It is Blosc's default.
const LZ4_LEVEL: i32 = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coding {
    Plain,
    Zlib,
    Gzip,
    Blosc(Compressor),
}

impl Coding {
    pub fn new(path: &Path, options: WriteOptions) -> Result<Self> {
        Ok(match options.compression {
            None => Self::Blosc(Compressor::Lz4),
            Some(Compression::None) => Self::Plain,
            // Java's reader of Zarr 2 knows zlib's wrapper alone, and Zarr 3 defines only gzip's.
            Some(Compression::Deflate) if options.zarr_version == ZarrVersion::V0_4 => Self::Zlib,
            Some(Compression::Deflate) => Self::Gzip,
            Some(Compression::Zstd) => Self::Blosc(Compressor::Zstd),
            Some(other @ Compression::Lzw) => {
                let message = format!("OME-Zarr has no {other} compression; choose none, deflate or zstd");
                return Err(Error::new(path, ErrorKind::Unsupported, message));
            }
        })
    }

    /// The stored bytes of a chunk, which lie in `out` unless they are its samples. `scratch` is Blosc's.
    pub fn encode<'a>(
        self,
        sample_bytes: usize,
        samples: &'a [u8],
        scratch: &mut [u8],
        out: &'a mut Vec<u8>,
    ) -> io::Result<&'a [u8]> {
        out.clear();
        match self {
            Self::Plain => return Ok(samples),
            Self::Zlib => encoders::encode(Compression::Deflate, samples, sample_bytes, out)?,
            Self::Gzip => encoders::gzip(samples, sample_bytes, out),
            Self::Blosc(compressor) => blosc::encode(compressor, sample_bytes, samples, scratch, out)?,
        }
        Ok(out)
    }

    /// Zarr 2's compressor, or Zarr 3's codec.
    pub fn describe(self, version: ZarrVersion, sample_bytes: usize) -> Option<Value> {
        let (name, mut settings) = match self {
            Self::Plain => return None,
            Self::Zlib => ("zlib", json!({"level": DEFLATE_LEVEL})),
            Self::Gzip => ("gzip", json!({"level": DEFLATE_LEVEL})),
            Self::Blosc(compressor) => {
                let (name, level) =
                    if compressor == Compressor::Lz4 { ("lz4", LZ4_LEVEL) } else { ("zstd", ZSTD_LEVEL) };
                let mut settings = json!({"cname": name, "clevel": level, "shuffle": 1, "blocksize": 0});
                if version == ZarrVersion::V0_5 {
                    (settings["shuffle"], settings["typesize"]) = ("shuffle".into(), sample_bytes.into());
                }
                ("blosc", settings)
            }
        };
        if version == ZarrVersion::V0_5 {
            return Some(json!({"name": name, "configuration": settings}));
        }
        settings["id"] = name.into();
        Some(settings)
    }
}
