//! The encoders of the formats that are written. Each appends one whole stream to `out`, on the caller's thread.

use std::cell::RefCell;
use std::io::{self, Write};

use flate2::write::ZlibEncoder;
use weezl::BitOrder;
use zrip::CompressContext;

use crate::Compression;

/// On a camera's images level 6 saves 2% more and takes a third longer, and level 1 saves next to nothing.
pub const DEFLATE_LEVEL: u32 = 2;

/// On a camera's images higher levels save at most 3% more.
pub const ZSTD_LEVEL: i32 = 1;

/// Deflate is in zlib's wrapper, and LZW is TIFF's. A Zstandard frame has its content's size and checksum.
pub fn encode(compression: Compression, bytes: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    match compression {
        Compression::None => out.write_all(bytes),
        Compression::Deflate => zlib(bytes, out),
        Compression::Lzw => lzw(bytes, out),
        Compression::Zstd => zstd(bytes, out),
    }
}

fn zlib(bytes: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    let mut encoder = ZlibEncoder::new(out, flate2::Compression::new(DEFLATE_LEVEL));
    encoder.write_all(bytes)?;
    encoder.finish().map(drop)
}

fn lzw(bytes: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    let mut encoder = weezl::encode::Encoder::with_tiff_size_switch(BitOrder::Msb, 8);
    encoder.into_vec(out).encode_all(bytes).status.map(drop).map_err(io::Error::other)
}

fn zstd(bytes: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    thread_local! {
        /// Its tables and buffers serve one frame after another.
        static CONTEXT: RefCell<CompressContext> =
            RefCell::new(CompressContext::new(ZSTD_LEVEL).expect("a level that exists"));
    }
    CONTEXT.with_borrow_mut(|context| out.write_all(&context.compress(bytes).map_err(io::Error::other)?))
}
