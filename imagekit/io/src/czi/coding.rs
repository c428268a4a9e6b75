//! How a subblock's pixels are stored: their type and their compression.

use std::path::Path;

use super::jpeg_xr;
use crate::{ColorModel, Error, Result, SampleType};

#[derive(Clone, Copy)]
pub struct PixelType {
    pub sample_type: SampleType,
    /// One, or blue, green, red and perhaps opacity.
    pub samples: usize,
}

impl PixelType {
    pub fn from_code(path: &Path, code: i32) -> Result<Self> {
        let (sample_type, samples) = match code {
            0 => (SampleType::U8, 1),
            1 => (SampleType::U16, 1),
            2 => (SampleType::F32, 1),
            3 => (SampleType::U8, 3),
            4 => (SampleType::U16, 3),
            8 => (SampleType::F32, 3),
            9 => (SampleType::U8, 4),
            12 => (SampleType::I32, 1),
            10 | 11 => return Err(Error::unsupported(path, "a CZI image of complex samples")),
            13 => return Err(Error::unsupported(path, "CZI's pixel type Gray64")),
            _ => return Err(Error::unsupported(path, format!("CZI's pixel type {code}"))),
        };
        Ok(Self { sample_type, samples })
    }

    pub fn bytes(self) -> usize {
        self.samples * self.sample_type.bytes()
    }

    pub fn color(self) -> ColorModel {
        match self.samples {
            3 => ColorModel::Rgb,
            4 => ColorModel::Rgba,
            _ => ColorModel::Channels,
        }
    }

    /// Where a pixel holds the sample that is number `sample` of red, green, blue and opacity.
    pub fn place_of(self, sample: usize) -> usize {
        if self.samples > 1 && sample < 3 { 2 - sample } else { sample }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    None,
    JpegXr,
    /// A bare Zstandard frame.
    Zstd0,
    /// The same after a header, which may say that the low bytes of all samples precede the high ones.
    Zstd1,
}

impl Compression {
    pub fn from_code(path: &Path, code: i32) -> Result<Self> {
        let name = match code {
            0 => return Ok(Self::None),
            4 => return Ok(Self::JpegXr),
            5 => return Ok(Self::Zstd0),
            6 => return Ok(Self::Zstd1),
            1 => "JPEG",
            2 => "LZW",
            3 => "lossless JPEG",
            100.. => "a camera's or system's raw",
            _ => return Err(Error::unsupported(path, format!("CZI's compression {code}"))),
        };
        Err(Error::unsupported(path, format!("{name} compression in CZI")))
    }

    /// A bound on how many bytes it packs into one.
    pub fn max_ratio(self) -> u64 {
        if self == Self::None { 1 } else { 1 << 16 }
    }

    /// The pixels of a compressed subblock of this width and height.
    pub fn decode(
        self,
        path: &Path,
        data: Vec<u8>,
        pixel_type: PixelType,
        size: [usize; 2],
    ) -> Result<Vec<u8>> {
        if self == Self::JpegXr {
            return jpeg_xr::decode(path, data, pixel_type, size);
        }
        let (data, length) = (&data[..], size[0] * size[1] * pixel_type.bytes());
        let (frame, is_split) = match (self, data) {
            (Self::Zstd1, [1, frame @ ..]) => (frame, false),
            (Self::Zstd1, [3, 1, flags, frame @ ..]) => (frame, flags & 1 == 1),
            (Self::Zstd1, _) => return Err(Error::damaged(path, "a subblock has no known zstd1 header")),
            _ => (data, false),
        };
        if is_split && pixel_type.sample_type != SampleType::U16 {
            return Err(Error::unsupported(
                path,
                "zstd1's packing of bytes, for samples of other than 16 bits,",
            ));
        }
        let undecodable = || Error::damaged(path, "a compressed subblock does not decode to its pixels");
        let mut pixels = Vec::new();
        zrip::decompress_frame_into(frame, &mut pixels, length).map_err(|_| undecodable())?;
        if pixels.len() != length {
            return Err(undecodable());
        }
        if is_split {
            let (low, high) = pixels.split_at(length / 2);
            pixels =
                low.iter().zip(high).map(|(&low, &high)| [low, high]).collect::<Vec<_>>().into_flattened();
        }
        Ok(pixels)
    }
}
