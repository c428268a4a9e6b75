//! Subblocks in JPEG XR.

use std::path::Path;

use openreadout_jpegxr as jxr;

use super::coding::PixelType;
use crate::{Error, Result, SampleType};

const MAGIC: &[u8] = b"II\xbc";
/// The pixels along each side of a macroblock, which takes at least one bit.
const MACROBLOCK: usize = 16;

/// The pixels as an uncompressed subblock holds them. `size` is their width and height.
pub fn decode(path: &Path, data: Vec<u8>, pixel_type: PixelType, size: [usize; 2]) -> Result<Vec<u8>> {
    let length = size[0] * size[1] * pixel_type.bytes();
    // ZEN leaves some subblocks uncompressed, and marks them like the others.
    if !data.starts_with(MAGIC) && data.len() == length {
        return Ok(data);
    }
    let failed = |error| match error {
        jxr::Error::Unsupported(feature) => Error::unsupported(path, format!("JPEG XR ({feature})")),
        error => Error::damaged(path, format!("a subblock has {error}")),
    };
    let stream = jxr::probe(&data).map_err(failed)?;
    let sample_type = match stream.sample {
        jxr::SampleType::U8 => Some(SampleType::U8),
        jxr::SampleType::U16 => Some(SampleType::U16),
        jxr::SampleType::F32 => Some(SampleType::F32),
        _ => None,
    };
    if [stream.width, stream.height].map(|side| side as usize) != size
        || (sample_type, stream.channels as usize) != (Some(pixel_type.sample_type), pixel_type.samples)
    {
        return Err(Error::damaged(
            path,
            "a JPEG XR subblock has another size or type than the directory says",
        ));
    } else if size[0].div_ceil(MACROBLOCK) * size[1].div_ceil(MACROBLOCK) / 8 > data.len() {
        return Err(Error::damaged(path, "a JPEG XR subblock is too short for its pixels"));
    }
    // Some pixel formats have a fourth sample, which is unused.
    let mut pixels = jxr::decode(&data, length + length / 3).map_err(failed)?.data;
    if pixel_type.samples == 3 && !stream.bgr {
        match pixel_type.sample_type.bytes() {
            1 => swap_red_and_blue::<1>(&mut pixels),
            2 => swap_red_and_blue::<2>(&mut pixels),
            _ => swap_red_and_blue::<4>(&mut pixels),
        }
    }
    Ok(pixels)
}

fn swap_red_and_blue<const BYTES: usize>(pixels: &mut [u8]) {
    pixels.as_chunks_mut::<BYTES>().0.as_chunks_mut::<3>().0.iter_mut().for_each(|pixel| pixel.swap(0, 2));
}
