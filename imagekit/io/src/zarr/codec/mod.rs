//! The codecs that lie between a chunk's samples and its stored bytes.

pub mod blosc;
mod blosclz;
mod shuffle;
mod stream;

use std::io;
use std::path::Path;

use crc::{CRC_32_ISCSI, Crc, Table};
use serde_json::Value;

use super::node::{items, lengths, shown};
use crate::limits::MAX_ZARR_CODECS;
use crate::{Error, Result};

pub static CRC32C: Crc<u32, Table<16>> = Crc::<u32, Table<16>>::new(&CRC_32_ISCSI);
pub const CHECKSUM_BYTES: usize = 4;

/// No compressor packs more bytes into one. Zstandard comes nearest.
const MAX_RATIO: usize = 1 << 16;

/// A codec from bytes to bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Crc32c,
    /// Of elements with so many bytes.
    Shuffle(usize),
    Blosc,
    Gzip,
    Zlib,
    Zstd,
    Lz4,
}

pub struct Codecs {
    /// The axes as a chunk stores them, the slowest first.
    pub order: Vec<usize>,
    pub is_big_endian: bool,
    /// In the order of encoding. At most one compresses.
    pub steps: Vec<Step>,
}

/// The name and the settings of a codec, or of another of Zarr 3's extensions, which may be a bare name.
pub fn configured(extension: &Value) -> (&Value, &Value) {
    (extension.get("name").unwrap_or(extension), &extension["configuration"])
}

impl Codecs {
    pub fn of_version_2(path: &Path, array: &Value, rank: usize, is_big_endian: bool) -> Result<Self> {
        let order = match array["order"].as_str() {
            Some("C") | None => (0..rank).collect(),
            Some("F") => (0..rank).rev().collect(),
            Some(_) => return Err(Error::damaged(path, "its order is neither C nor F")),
        };
        let mut codecs = Self { order, is_big_endian, steps: Vec::new() };
        for codec in
            items(&array["filters"]).iter().chain([&array["compressor"]]).filter(|codec| !codec.is_null())
        {
            codecs.push(path, &codec["id"], codec)?;
        }
        Ok(codecs)
    }

    pub fn of_version_3(path: &Path, list: &Value, rank: usize) -> Result<Self> {
        let mut codecs = Self { order: (0..rank).collect(), is_big_endian: false, steps: Vec::new() };
        let mut has_bytes = false;
        for (name, settings) in items(list).iter().map(configured) {
            if name == "transpose" && !has_bytes {
                let order = lengths(&settings["order"], rank);
                let order = order.filter(|order| (0..rank).all(|axis| order.contains(&axis)));
                let order = order.ok_or_else(|| Error::damaged(path, "its transposition is not valid"))?;
                codecs.order = order.into_iter().map(|axis| codecs.order[axis]).collect();
            } else if name == "bytes" && !has_bytes {
                (has_bytes, codecs.is_big_endian) = (true, settings["endian"] == "big");
            } else if name == "sharding_indexed" {
                return Err(Error::unsupported(
                    path,
                    "a shard that is nested, transposed or compressed as a whole",
                ));
            } else {
                codecs.push(path, name, settings)?;
                if !has_bytes {
                    break;
                }
            }
        }
        if has_bytes { Ok(codecs) } else { Err(Error::damaged(path, "its codecs lack 'bytes'")) }
    }

    fn push(&mut self, path: &Path, name: &Value, settings: &Value) -> Result<()> {
        let step = match name.as_str().unwrap_or_default().trim_start_matches("numcodecs.") {
            "crc32c" if settings["location"] != "start" => Step::Crc32c,
            "shuffle" => Step::Shuffle(settings["elementsize"].as_u64().unwrap_or(4).max(1) as usize),
            "blosc" if settings["cname"] == "snappy" => {
                return Err(Error::unsupported(path, "Blosc with Snappy"));
            }
            "blosc" => Step::Blosc,
            "gzip" => Step::Gzip,
            "zlib" => Step::Zlib,
            "zstd" => Step::Zstd,
            "lz4" => Step::Lz4,
            _ => return Err(Error::unsupported(path, format!("Zarr's codec '{}'", shown(name)))),
        };
        if step.compresses() && self.compresses() {
            return Err(Error::unsupported(path, "a chunk that is compressed twice"));
        } else if self.steps.len() == MAX_ZARR_CODECS {
            return Err(Error::too_large(path, "the number of codecs", MAX_ZARR_CODECS));
        }
        self.steps.push(step);
        Ok(())
    }

    fn compresses(&self) -> bool {
        self.steps.iter().any(|step| step.compresses())
    }

    /// The `length` bytes that `data` stands for.
    pub fn decode(&self, mut data: Vec<u8>, length: usize) -> io::Result<Vec<u8>> {
        for (n, &step) in self.steps.iter().enumerate().rev() {
            if step == Step::Crc32c {
                let (body, &sum) = data.split_last_chunk().ok_or(io::ErrorKind::UnexpectedEof)?;
                if CRC32C.checksum(body) != u32::from_le_bytes(sum) {
                    return Err(io::Error::other("it fails its checksum"));
                }
                data.truncate(body.len());
                continue;
            }
            let checksums = self.steps[..n].iter().filter(|&&step| step == Step::Crc32c).count();
            let length = if step.compresses() { length + checksums * CHECKSUM_BYTES } else { data.len() };
            if length / MAX_RATIO > data.len() {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            let mut out = zeros(length)?;
            match step {
                Step::Shuffle(size) => shuffle::gather_bytes(size, &data, &mut out),
                Step::Blosc => blosc::decode(&data, &mut out)?,
                Step::Gzip => stream::gzip(&data, &mut out)?,
                Step::Zlib => stream::zlib(&data, &mut out)?,
                Step::Zstd => stream::zstd(&data, &mut out)?,
                // The block follows its decoded length.
                Step::Lz4 => stream::lz4(data.get(4..).unwrap_or_default(), &mut out)?,
                Step::Crc32c => unreachable!("checked above"),
            }
            data = out;
        }
        match data.len() {
            found if found < length => Err(io::ErrorKind::UnexpectedEof.into()),
            found if found > length => Err(wrong_length()),
            _ => Ok(data),
        }
    }
}

impl Step {
    fn compresses(self) -> bool {
        !matches!(self, Self::Crc32c | Self::Shuffle(_))
    }
}

pub fn zeros(length: usize) -> io::Result<Vec<u8>> {
    bytemuck::try_zeroed_vec(length).map_err(|()| io::ErrorKind::OutOfMemory.into())
}

fn wrong_length() -> io::Error {
    io::Error::other("its length does not fit the chunk's shape")
}
