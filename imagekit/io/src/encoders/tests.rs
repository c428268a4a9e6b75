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
    let decoded = Decoder::with_tiff_size_switch(BitOrder::Msb, 8).decode(&stream);
    assert!(decoded.unwrap() == bytes, "{} bytes", bytes.len());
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
