//! Blosc 1: a header, the offsets of the blocks, and the blocks. Each is shuffled, and then compressed whole or as one
//! stream for each byte of an element. A stream follows its length, and one that did not shrink is stored as it is.

use std::io;

use imagekit_core::executor::is_cancelled;
use lz4_flex::block::{compress_into, get_maximum_output_size};

use super::stream::{self, check_filled};
use super::{blosclz, shuffle, zeros};
use crate::{Compression, encoders};

const HEADER_BYTES: usize = 16;
const VERSION: u8 = 2;

const BYTE_SHUFFLE: u8 = 1;
const UNCOMPRESSED: u8 = 2;
const BIT_SHUFFLE: u8 = 4;
const RESERVED: u8 = 8;
const UNSPLIT: u8 = 16;

/// The compressors, in the highest three bits of the flags.
const BLOSCLZ: u8 = 0;
const LZ4: u8 = 1;
const ZLIB: u8 = 3;
const ZSTD: u8 = 4;

/// The size of the blocks that are written, which stay in a core's cache while they are shuffled and compressed.
const BLOCK_BYTES: usize = 256 << 10;
/// What encoding needs: a shuffled block, and a compressed stream.
pub const SCRATCH_BYTES: usize = BLOCK_BYTES + get_maximum_output_size(BLOCK_BYTES);

/// The compressors that are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Compressor {
    Lz4,
    Zstd,
}

/// Undoes the shuffling of elements with so many bytes.
type Gather = fn(usize, &[u8], &mut [u8]);

/// How many streams a whole block has. The last block has one if it is shorter.
fn stream_count(flags: u8, element_bytes: usize, block_bytes: usize) -> usize {
    let is_split = flags & UNSPLIT == 0 && element_bytes <= 16 && block_bytes / element_bytes >= 128;
    if is_split { element_bytes } else { 1 }
}

pub fn decode(data: &[u8], out: &mut [u8]) -> io::Result<()> {
    let part = |at: usize, length: usize| {
        data.get(at..).and_then(|rest| rest.get(..length)).ok_or(io::ErrorKind::UnexpectedEof)
    };
    let number = |at| part(at, 4).map(|bytes| u32::from_le_bytes(bytes.as_chunks().0[0]) as usize);
    let header = part(0, HEADER_BYTES)?;
    let (flags, element_bytes, block_bytes) = (header[2], usize::from(header[3]), number(8)?);
    if !(1..=VERSION).contains(&header[0]) || flags & RESERVED != 0 || element_bytes == 0 || block_bytes == 0
    {
        return Err(io::Error::other("it has no header of Blosc 1"));
    }
    part(0, number(12)?)?;
    check_filled(number(4)?, out.len())?;
    if flags & UNCOMPRESSED != 0 {
        out.copy_from_slice(part(HEADER_BYTES, out.len())?);
        return Ok(());
    }
    let decompress: fn(&[u8], &mut [u8]) -> io::Result<()> = match flags >> 5 {
        BLOSCLZ => |data, out| check_filled(blosclz::decode(data, out).unwrap_or(0), out.len()),
        LZ4 => stream::lz4,
        ZLIB => stream::zlib,
        ZSTD => stream::zstd,
        other => return Err(io::Error::other(format!("it has Blosc's compressor {other}"))),
    };
    let gather: Option<Gather> = match flags {
        _ if flags & BYTE_SHUFFLE != 0 && element_bytes > 1 => Some(shuffle::gather_bytes),
        _ if flags & BIT_SHUFFLE != 0 => Some(shuffle::gather_bits),
        _ => None,
    };
    let mut shuffled = zeros(gather.map_or(0, |_| block_bytes.min(out.len())))?;
    // Blocks that shared their bytes could make a small chunk take any time.
    let mut unread = data.len();
    for (n, block) in out.chunks_mut(block_bytes).enumerate() {
        if is_cancelled() {
            return Err(io::ErrorKind::Interrupted.into());
        }
        let (mut at, length) = (number(HEADER_BYTES + 4 * n)?, block.len());
        let count = if length == block_bytes { stream_count(flags, element_bytes, block_bytes) } else { 1 };
        check_filled(length / count * count, length)?;
        let streams = if gather.is_some() { &mut shuffled[..length] } else { &mut *block };
        for out in streams.chunks_mut(length / count) {
            let stream = part(at + 4, number(at)?)?;
            unread =
                unread.checked_sub(stream.len()).ok_or_else(|| io::Error::other("its blocks overlap"))?;
            at += 4 + stream.len();
            if stream.len() == out.len() { out.copy_from_slice(stream) } else { decompress(stream, out)? }
        }
        if let Some(gather) = gather {
            gather(element_bytes, &shuffled[..length], block);
        }
    }
    Ok(())
}

/// Replaces `out` by a chunk of `samples`, with their bytes shuffled. They are not empty, and far below 2 GiB.
pub fn encode(
    compressor: Compressor,
    sample_bytes: usize,
    samples: &[u8],
    scratch: &mut [u8],
    out: &mut Vec<u8>,
) -> io::Result<()> {
    let number = |value: usize| (value as u32).to_le_bytes();
    let (shuffled, packed) = scratch.split_at_mut(BLOCK_BYTES);
    let flags = BYTE_SHUFFLE | if compressor == Compressor::Lz4 { LZ4 } else { ZSTD } << 5;
    let block_bytes = BLOCK_BYTES.min(samples.len());
    out.clear();
    // The second byte is the version of the compressor's format.
    out.extend([VERSION, 1, flags, sample_bytes as u8]);
    out.extend([samples.len(), block_bytes].into_iter().flat_map(number));
    out.resize(HEADER_BYTES + 4 * samples.len().div_ceil(block_bytes), 0);
    for (n, block) in samples.chunks(block_bytes).enumerate() {
        let start = number(out.len());
        out[HEADER_BYTES + 4 * n..][..4].copy_from_slice(&start);
        let shuffled = &mut shuffled[..block.len()];
        shuffle::scatter_bytes(sample_bytes, block, shuffled);
        let count =
            if block.len() == block_bytes { stream_count(flags, sample_bytes, block_bytes) } else { 1 };
        for stream in shuffled.chunks(block.len() / count) {
            let start = out.len() + 4;
            out.resize(start, 0);
            match compressor {
                Compressor::Lz4 => {
                    let length = compress_into(stream, packed).map_err(io::Error::other)?;
                    out.extend_from_slice(if length < stream.len() { &packed[..length] } else { stream });
                }
                Compressor::Zstd => {
                    encoders::encode(Compression::Zstd, stream, 1, out)?;
                    if out.len() - start >= stream.len() {
                        out.truncate(start);
                        out.extend_from_slice(stream);
                    }
                }
            }
            let length = number(out.len() - start);
            out[start - 4..start].copy_from_slice(&length);
        }
    }
    if out.len() > HEADER_BYTES + samples.len() {
        out.truncate(HEADER_BYTES);
        out[2] |= UNCOMPRESSED;
        out.extend_from_slice(samples);
    }
    let length = number(out.len());
    out[12..HEADER_BYTES].copy_from_slice(&length);
    Ok(())
}
