//! TIFF's compressions, and the decoding of those that pack a plain run of bytes.

use std::io::{self, Read};
use std::path::Path;

use weezl::decode::Decoder;
use weezl::{BitOrder, LzwStatus};

use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    None,
    Lzw,
    Deflate,
    PackBits,
    Zstd,
    Jpeg,
    WebP,
    Lerc,
}

impl Compression {
    pub fn from_code(path: &Path, code: u16) -> Result<Self> {
        let name = match code {
            1 => return Ok(Self::None),
            5 => return Ok(Self::Lzw),
            8 | 32946 | 50013 => return Ok(Self::Deflate),
            32773 => return Ok(Self::PackBits),
            34926 | 50000 => return Ok(Self::Zstd),
            7 | 33007 | 34892 => return Ok(Self::Jpeg),
            34927 | 50001 => return Ok(Self::WebP),
            34887 => return Ok(Self::Lerc),
            2..=4 | 32771 => "CCITT fax",
            6 => "old-style JPEG",
            9 | 10 | 34661 => "JBIG",
            32766 => "NeXT",
            32809 => "ThunderScan",
            32909 => "PixarLog",
            33003..=33005 | 34712 => "JPEG 2000",
            34676 | 34677 => "SGI LogLuv",
            22610 | 34934 => "JPEG XR",
            34925 => "LZMA",
            34933 => "PNG",
            48124 => "Jetraw",
            50002 | 52546 => "JPEG XL",
            65000..=65002 => "EER",
            _ => return Err(Error::unsupported(path, format!("compression {code}"))),
        };
        Err(Error::unsupported(path, format!("{name} compression")))
    }

    /// A bound on how many bytes it packs into one.
    pub fn max_ratio(self) -> u64 {
        match self {
            Self::None => 1,
            Self::PackBits => 64,
            Self::Deflate => 1032,
            Self::Lzw | Self::Jpeg => 4096,
            Self::Zstd => 1 << 16,
            Self::Lerc | Self::WebP => u64::MAX,
        }
    }

    /// Whether it codes an image, and so has no use for a predictor or a byte order.
    pub fn codes_images(self) -> bool {
        matches!(self, Self::Jpeg | Self::WebP | Self::Lerc)
    }
}

/// Whether a stream says where its bytes end. If not, the last may come from padding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Marked,
    Unmarked,
}

// Each of these appends to `out`, and stops soon after that has `limit` bytes.

pub fn copy(data: &[u8], _limit: usize, out: &mut Vec<u8>) -> io::Result<End> {
    out.extend_from_slice(data);
    Ok(End::Unmarked)
}

pub fn deflate(data: &[u8], limit: usize, out: &mut Vec<u8>) -> io::Result<End> {
    flate2::bufread::ZlibDecoder::new(data).take(limit as u64).read_to_end(out).map(|_| End::Marked)
}

pub fn zstd(data: &[u8], limit: usize, out: &mut Vec<u8>) -> io::Result<End> {
    match zrip::decompress_frame_into(data, out, limit) {
        Ok(_) => Ok(End::Marked),
        // Only the slower decoder can stop within a frame.
        Err(zrip::DecompressError::OutputTooSmall) => {
            zrip::FrameDecoder::new(data).take(limit as u64).read_to_end(out).map(|_| End::Marked)
        }
        Err(error) => Err(io::Error::other(error)),
    }
}

/// Stops at a code that is not valid, since writers omit the end marker or give it the wrong width.
pub fn lzw(mut data: &[u8], limit: usize, out: &mut Vec<u8>) -> io::Result<End> {
    // A stream begins with code 256. Before TIFF 6.0 codes had their low bits first, and widened one code later.
    let mut decoder = match data {
        [0, second, ..] if second & 1 == 1 => Decoder::new(BitOrder::Lsb, 8),
        _ => Decoder::with_tiff_size_switch(BitOrder::Msb, 8),
    };
    let mut buffer = [0; 1 << 13];
    while out.len() < limit {
        let step = decoder.decode_bytes(data, &mut buffer);
        data = &data[step.consumed_in..];
        out.extend_from_slice(&buffer[..step.consumed_out]);
        match step.status {
            Ok(LzwStatus::Done) => break,
            Ok(_) if step.consumed_in + step.consumed_out > 0 => {}
            _ => return Ok(End::Unmarked),
        }
    }
    Ok(End::Marked)
}

/// An unfinished run at the end is padding.
pub fn packbits(mut data: &[u8], limit: usize, out: &mut Vec<u8>) -> io::Result<End> {
    while out.len() < limit {
        data = match *data {
            [128, ref rest @ ..] => rest,
            [header @ 129..=255, byte, ref rest @ ..] => {
                out.resize(out.len() + 257 - usize::from(header), byte);
                rest
            }
            [header @ 0..=127, ref rest @ ..] if rest.len() > header.into() => {
                let (literal, rest) = rest.split_at(usize::from(header) + 1);
                out.extend_from_slice(literal);
                rest
            }
            _ => break,
        };
    }
    Ok(End::Marked)
}
