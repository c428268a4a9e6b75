//! The encoders of the formats that are written. Each appends one whole stream to `out`, on the caller's thread.

mod deflate;
mod lzw;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::io::{self, Write};

use zrip::CompressContext;

use crate::Compression;

/// zlib's level that gives about the size that [`deflate`] does.
pub const DEFLATE_LEVEL: u32 = 2;

/// On a camera's images higher levels save at most 3% more.
pub const ZSTD_LEVEL: i32 = 1;

/// Deflate is in zlib's wrapper, and LZW is TIFF's. A Zstandard frame has its content's size and checksum.
pub fn encode(
    compression: Compression,
    bytes: &[u8],
    sample_bytes: usize,
    out: &mut Vec<u8>,
) -> io::Result<()> {
    match compression {
        Compression::None => out.extend_from_slice(bytes),
        Compression::Deflate => zlib(bytes, sample_bytes, out),
        Compression::Lzw => lzw::encode(bytes, out),
        Compression::Zstd => zstd(bytes, out)?,
    }
    Ok(())
}

/// RFC 1950. The header tells of a window of 32 KiB and a fast method.
fn zlib(bytes: &[u8], sample_bytes: usize, out: &mut Vec<u8>) {
    out.extend([0x78, 0x5e]);
    deflate::encode(bytes, sample_bytes, out);
    out.extend(simd_adler32::adler32(&bytes).to_be_bytes());
}

/// Deflate in the wrapper of RFC 1952, with no name, date or system.
pub fn gzip(bytes: &[u8], sample_bytes: usize, out: &mut Vec<u8>) {
    out.extend([0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff]);
    deflate::encode(bytes, sample_bytes, out);
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    out.extend([crc.sum(), bytes.len() as u32].map(u32::to_le_bytes).as_flattened());
}

fn zstd(bytes: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    thread_local! {
        /// Its tables and buffers serve one frame after another.
        static CONTEXT: RefCell<CompressContext> =
            RefCell::new(CompressContext::new(ZSTD_LEVEL).expect("a level that exists"));
    }
    CONTEXT.with_borrow_mut(|context| out.write_all(&context.compress(bytes).map_err(io::Error::other)?))
}
