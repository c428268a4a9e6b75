//! Our Deflate and LZW encoders, against the decoders of zlib-rs and weezl.

use std::io::Read;

use flate2::bufread::{GzDecoder, ZlibDecoder, ZlibEncoder};
use weezl::BitOrder;
use weezl::decode::Decoder;

use super::{encode, gzip};
use crate::Compression;

fn all(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

/// Each encoder appends, so its stream follows another's byte.
fn encoded(compression: Compression, bytes: &[u8], sample_bytes: usize) -> Vec<u8> {
    let mut out = vec![7];
    encode(compression, bytes, sample_bytes, &mut out).unwrap();
    assert_eq!(out.remove(0), 7);
    out
}

#[track_caller]
fn assert_decodes(bytes: &[u8]) {
    for sample_bytes in [1, 2] {
        let stream = encoded(Compression::Deflate, bytes, sample_bytes);
        assert!(all(ZlibDecoder::new(&stream[..])) == bytes, "{} bytes", bytes.len());
        assert!(stream.len() <= bytes.len() + bytes.len() / 5000 + 12);
    }
    let stream = encoded(Compression::Lzw, bytes, 1);
    let mut decoded = Vec::new();
    let mut decoder = Decoder::with_tiff_size_switch(BitOrder::Msb, 8);
    decoder.into_vec(&mut decoded).decode_all(&stream).status.unwrap();
    assert!(decoder.has_ended() && decoded == bytes, "{} bytes", bytes.len());
}

fn noise(length: usize, values: u8) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..length).map(|_| random.u8(..=values)).collect()
}

#[test]
fn streams_may_end_at_any_width_of_code_and_edge_of_a_block() {
    let lengths =
        (0..300).chain(760..790).chain(1790..1850).chain(3900..4050).chain(65533..65539).chain([131_071]);
    for length in lengths {
        assert_decodes(&noise(length, 255));
        assert_decodes(&noise(length, 1));
        assert_decodes(&vec![0; length]);
    }
}

#[test]
fn repeats_of_any_length_and_distance_decode() {
    let mut random = fastrand::Rng::with_seed(2);
    for values in [3, 40, 255] {
        let mut bytes = noise(100, values);
        while bytes.len() < 600_000 {
            let far = 1 << random.u32(..18);
            let distance = random.usize(1..=bytes.len().min(far));
            (0..random.usize(..300)).for_each(|_| bytes.push(bytes[bytes.len() - distance]));
            bytes.extend((0..random.usize(..50)).map(|_| random.u8(..=values)));
        }
        assert_decodes(&bytes);
        let mut stream = Vec::new();
        gzip(&bytes, 2, &mut stream);
        assert!(all(GzDecoder::new(&stream[..])) == bytes);
    }
    for period in [32767, 32768, 32769, 65536] {
        assert_decodes(&noise(period, 255).repeat(3));
    }
}

/// With 2048 rounds, LZW's table has used up its tags.
#[test]
fn a_long_stream_decodes() {
    let bytes = noise(9 << 20, 255);
    let stream = encoded(Compression::Lzw, &bytes, 1);
    assert!(Decoder::with_tiff_size_switch(BitOrder::Msb, 8).decode(&stream).unwrap() == bytes);
}

#[test]
fn a_cameras_noise_is_as_small_as_with_zlib_and_a_trie() {
    let mut random = fastrand::Rng::with_seed(3);
    for spread in [2, 20, 400] {
        let sample = |_| (0..4).fold(100, |sum, _| sum + random.u16(..spread)).to_le_bytes();
        let bytes: Vec<_> = (0..1 << 17).flat_map(sample).collect();
        let zlib = all(ZlibEncoder::new(&bytes[..], flate2::Compression::new(super::DEFLATE_LEVEL)));
        let trie = weezl::encode::Encoder::with_tiff_size_switch(BitOrder::Msb, 8).encode(&bytes).unwrap();
        for (compression, other) in [(Compression::Deflate, zlib), (Compression::Lzw, trie)] {
            let ratio = encoded(compression, &bytes, 2).len() as f64 / other.len() as f64;
            assert!(ratio < 1.03, "{compression} at {spread}: {ratio}");
        }
    }
}

/// Byte `n` comes as often as the `n`th Fibonacci number, which makes the deepest code. Every other byte is noise of
/// other values, if `diluted`, so that few become matches.
fn skewed(random: &mut fastrand::Rng, diluted: bool) -> Vec<u8> {
    let (mut bytes, mut counts) = (Vec::new(), (1, 2));
    for byte in 0..random.u8(14..21) {
        bytes.extend(std::iter::repeat_n(byte, counts.0));
        counts = (counts.1, counts.0 + counts.1);
    }
    random.shuffle(&mut bytes);
    if diluted { bytes.into_iter().flat_map(|byte| [byte, random.u8(128..)]).collect() } else { bytes }
}

/// Noise, a run, a period, skewed counts, or an earlier part again.
fn append_part(random: &mut fastrand::Rng, bytes: &mut Vec<u8>) {
    let (most, values) = (1 << random.u32(..17), u8::MAX >> random.u32(..8));
    let length = random.usize(1..=most);
    match random.u8(..6) {
        0 => bytes.extend((0..length).map(|_| random.u8(..=values))),
        1 => bytes.extend(std::iter::repeat_n(random.u8(..), length)),
        2 => {
            let period: Vec<_> = (0..random.usize(1..300)).map(|_| random.u8(..=values)).collect();
            bytes.extend(period.iter().cycle().take(length));
        }
        3 => bytes.extend(skewed(random, length.is_multiple_of(2))),
        // Each value is rarer by a power of two, so the codes have many lengths, and the header's own code is deep.
        4 => {
            bytes.extend((0..length).map(|_| {
                (random.u32(1..).trailing_zeros() as u8).wrapping_mul(17) ^ random.u8(..=values / 8)
            }))
        }
        _ => {
            let distance = [1, 2, 32767, 32768, 32769, random.usize(1..40_000)][random.usize(..6)];
            let length = [3, 4, 257, 258, 259, 516, length][random.usize(..7)];
            bytes.extend((bytes.len()..distance).map(|_| random.u8(..)));
            (0..length).for_each(|_| bytes.push(bytes[bytes.len() - distance]));
        }
    }
}

/// `IMAGEKIT_CASES` sets how many.
#[test]
fn mixtures_that_end_near_any_boundary_decode() {
    for seed in 0..std::env::var("IMAGEKIT_CASES").map_or(150, |cases| cases.parse().unwrap()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let near = [4, 258, 32768, 65535, 2 * 65535, random.usize(4..5000), random.usize(4..70_000)];
        let (length, mut bytes) = (near[random.usize(..near.len())] + random.usize(..9) - 4, Vec::new());
        while bytes.len() < length {
            append_part(&mut random, &mut bytes);
        }
        assert_decodes(&bytes[..length]);
    }
}

#[test]
fn counts_that_ask_for_codes_of_over_15_bits_decode() {
    let mut random = fastrand::Rng::with_seed(4);
    (0..20).for_each(|n| assert_decodes(&skewed(&mut random, n % 2 == 0)));
}
