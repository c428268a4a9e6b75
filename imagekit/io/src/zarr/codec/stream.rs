//! Compressed streams. Each must fill `out` exactly.

use std::io::{self, Read};

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use imagekit_core::executor::is_cancelled;

use super::wrong_length;

/// How much is decoded between two looks at whether the job is cancelled.
const STEP_BYTES: usize = 1 << 20;
/// So much is left to Zstandard's faster decoder, which cannot be stopped.
const UNINTERRUPTED_BYTES: usize = 32 << 20;

pub fn gzip(data: &[u8], out: &mut [u8]) -> io::Result<()> {
    let length = out.len();
    check_filled(fill(&mut MultiGzDecoder::new(data), out)?, length)
}

pub fn zlib(data: &[u8], out: &mut [u8]) -> io::Result<()> {
    let length = out.len();
    check_filled(fill(&mut ZlibDecoder::new(data), out)?, length)
}

pub fn zstd(data: &[u8], out: &mut [u8]) -> io::Result<()> {
    let filled = match out.len() {
        ..=UNINTERRUPTED_BYTES => zrip::decompress_to_slice(data, out).map_err(io::Error::other),
        _ => fill(&mut zrip::FrameDecoder::new(data), out),
    };
    check_filled(filled?, out.len())
}

pub fn lz4(data: &[u8], out: &mut [u8]) -> io::Result<()> {
    check_filled(lz4_flex::block::decompress_into(data, out).map_err(io::Error::other)?, out.len())
}

/// Reads a stream to its end, and counts its bytes.
fn fill(stream: &mut dyn Read, out: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < out.len() {
        if is_cancelled() {
            return Err(io::ErrorKind::Interrupted.into());
        }
        let end = out.len().min(filled + STEP_BYTES);
        match stream.read(&mut out[filled..end])? {
            0 => return Ok(filled),
            count => filled += count,
        }
    }
    if stream.read(&mut [0])? == 0 { Ok(filled) } else { Err(wrong_length()) }
}

pub fn check_filled(filled: usize, length: usize) -> io::Result<()> {
    if filled == length { Ok(()) } else { Err(wrong_length()) }
}
