//! A Deflate encoder (RFC 1951) for images: greedy matching with one probe, and Huffman codes of its own for each block.
//!
//! A camera's noise has few matches, and short ones. zlib's second level spends most of its time on them, and its first
//! has only the fixed codes, which do not shrink noise at all.

mod block;
mod huffman;
mod matcher;
mod token;

use self::block::BitWriter;
use self::matcher::Matcher;

/// The bytes that share their codes. Their length fits a stored block.
const BLOCK_BYTES: usize = u16::MAX as usize;

/// Appends one stream, with no wrapper. `sample_bytes` only guides the search for matches.
pub fn encode(bytes: &[u8], sample_bytes: usize, out: &mut Vec<u8>) {
    let (mut matcher, mut writer) = (Matcher::new(bytes), BitWriter::new(out));
    let count = bytes.len().div_ceil(BLOCK_BYTES).max(1);
    let length = bytes.len().div_ceil(count);
    for n in 0..count {
        let range = n * length..bytes.len().min((n + 1) * length);
        let tokens = match sample_bytes {
            1 => matcher.tokens::<1>(range.clone()),
            _ => matcher.tokens::<2>(range.clone()),
        };
        block::write(&bytes[range], tokens, n + 1 == count, &mut writer);
    }
    writer.finish();
}
