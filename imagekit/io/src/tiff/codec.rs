//! How the strips and tiles that we write are coded: a predictor, and then a compression.

use std::io;

use imagekit_core::vectorised;
use tiff_reader::TagValue;
use tiff_reader::constants::{TAG_COMPRESSION, TAG_PREDICTOR};
use tiff_reader::filters::fix_endianness_and_predict;

use super::compression;
use super::directory::BYTE_ORDER;
use crate::{Compression, SampleType, encoders};

/// The values are those of the tag.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Predictor {
    None = 1,
    /// Each sample less the one to its left (TIFF 6.0, section 14).
    Horizontal = 2,
}

#[derive(Clone, Copy)]
pub struct Codec {
    pub compression: Compression,
    predictor: Predictor,
    sample_bytes: usize,
    /// Samples to a pixel.
    samples: usize,
    /// No Zstandard frame's length is a multiple of this.
    avoided: Option<usize>,
}

impl Codec {
    /// `None` for pixels that are not compressed, which is the default.
    pub fn new(compression: Option<Compression>, sample_type: SampleType, samples: usize) -> Option<Self> {
        let compression = compression.filter(|&compression| compression != Compression::None)?;
        let predictor = match sample_type {
            // Bio-Formats refuses the floating-point predictor.
            SampleType::F32 | SampleType::F64 => Predictor::None,
            // Few programs undo a predictor on these.
            SampleType::U64 | SampleType::I64 => Predictor::None,
            _ => Predictor::Horizontal,
        };
        Some(Self { compression, predictor, sample_bytes: sample_type.bytes(), samples, avoided: None })
    }

    /// Without a predictor that ImageJ would pass over, or undo wrongly, and so show wrong pixels. It is right only
    /// after LZW, for up to 16 bits. Zstandard it refuses outright.
    pub fn for_imagej(self) -> Self {
        match (self.compression, self.sample_bytes) {
            (Compression::Zstd, _) | (Compression::Lzw, 1 | 2) => self,
            _ => Self { predictor: Predictor::None, ..self },
        }
    }

    /// Bio-Formats takes a byte count for a count of pixels if it equals the width of a strip or tile times `RowsPerStrip`,
    /// or the image's height. It then reads too much, which its Zstandard decoder refuses. `pixels` is a factor of that count.
    pub fn for_bio_formats(self, pixels: usize) -> Self {
        let is_at_risk = self.compression == Compression::Zstd && self.sample_bytes > 1;
        Self { avoided: is_at_risk.then_some(pixels), ..self }
    }

    /// Names the codec in a page's tags.
    pub fn tag(self, entries: &mut Vec<(u16, TagValue)>) {
        let code = match self.compression {
            Compression::None => 1,
            Compression::Lzw => 5,
            Compression::Deflate => 8,
            Compression::Zstd => 50000,
        };
        entries.retain(|(tag, _)| *tag != TAG_COMPRESSION);
        entries.push((TAG_COMPRESSION, TagValue::Short(vec![code])));
        if self.predictor != Predictor::None {
            entries.push((TAG_PREDICTOR, TagValue::Short(vec![self.predictor as u16])));
        }
    }

    /// Appends the stream of some whole rows to `out`.
    pub fn encode(
        &self,
        rows: &[u8],
        row_bytes: usize,
        scratch: &mut Vec<u8>,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        let start = out.len();
        encoders::encode(self.compression, self.predicted(rows, row_bytes, scratch), self.sample_bytes, out)?;
        if self.avoided.is_some_and(|pixels| (out.len() - start).is_multiple_of(pixels)) {
            lengthen_frame(out, start);
        }
        Ok(())
    }

    fn predicted<'a>(&self, rows: &'a [u8], row_bytes: usize, scratch: &'a mut Vec<u8>) -> &'a [u8] {
        let predict = match (self.predictor, self.sample_bytes) {
            (Predictor::None, _) => return rows,
            (Predictor::Horizontal, 1) => difference::<1>,
            (Predictor::Horizontal, 2) => difference::<2>,
            (Predictor::Horizontal, _) => difference::<4>,
        };
        scratch.resize(rows.len(), 0);
        for (row, predicted) in rows.chunks(row_bytes).zip(scratch.chunks_mut(row_bytes)) {
            predict(row, self.samples, predicted);
        }
        scratch
    }

    /// Undoes [`encode`](Self::encode).
    pub fn decode(&self, stream: &[u8], row_bytes: usize, rows: &mut [u8]) -> io::Result<()> {
        let unpack = match self.compression {
            Compression::None => compression::copy,
            Compression::Lzw => compression::lzw,
            Compression::Deflate => compression::deflate,
            Compression::Zstd => compression::zstd,
        };
        let mut bytes = Vec::with_capacity(rows.len());
        unpack(stream, rows.len(), &mut bytes)?;
        rows.copy_from_slice(bytes.get(..rows.len()).ok_or(io::ErrorKind::UnexpectedEof)?);
        let (bits, samples) = (8 * self.sample_bytes as u16, self.samples as u16);
        rows.chunks_mut(row_bytes).try_for_each(|row| {
            fix_endianness_and_predict(row, bits, samples, BYTE_ORDER, self.predictor as u16)
                .map_err(io::Error::other)
        })
    }
}

/// Puts an empty block after the header of the Zstandard frame at `start`, which has no dictionary (RFC 8878, 3.1.1).
fn lengthen_frame(out: &mut Vec<u8>, start: usize) {
    let descriptor = out[start + 4];
    let has_window = descriptor & 0x20 == 0;
    let size_bytes = [usize::from(!has_window), 2, 4, 8][usize::from(descriptor >> 6)];
    let at = start + 5 + usize::from(has_window) + size_bytes;
    out.splice(at..at, [0; 3]);
}

/// For integers of `N` bytes, which is at most 4.
fn difference<const N: usize>(row: &[u8], samples: usize, out: &mut [u8]) {
    /// Where the low `N` bytes of a `u32` begin.
    const fn low<const N: usize>() -> usize {
        if cfg!(target_endian = "big") { 4 - N } else { 0 }
    }
    #[inline(always)]
    fn widened<const N: usize>(sample: [u8; N]) -> u32 {
        let mut word = [0; 4];
        word[low::<N>()..][..N].copy_from_slice(&sample);
        u32::from_ne_bytes(word)
    }
    let (row, out) = (row.as_chunks::<N>().0, out.as_chunks_mut::<N>().0);
    out[..samples].copy_from_slice(&row[..samples]);
    vectorised(
        #[inline(always)]
        || {
            for ((out, &sample), &left) in out[samples..].iter_mut().zip(&row[samples..]).zip(row) {
                let step = widened(sample).wrapping_sub(widened(left));
                out.copy_from_slice(&step.to_ne_bytes()[low::<N>()..][..N]);
            }
        },
    );
}
