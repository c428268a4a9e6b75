//! A file's samples as the pixels that the engines compute on.

use std::ops::Range;

use super::{Error, ErrorKind, ImageFile, PlaneIndex, Result, SampleType};
use crate::pixel::PixelType;

impl ImageFile {
    /// The type that the samples are computed on as. `job` completes "cannot be".
    pub(crate) fn pixel_type(&self, job: &str) -> Result<PixelType> {
        match self.sample_type() {
            SampleType::U8 => Ok(PixelType::U8),
            SampleType::U16 | SampleType::I16 => Ok(PixelType::U16),
            SampleType::F32 => Ok(PixelType::F32),
            other => {
                let message = format!(
                    "{other} samples cannot be {job} without loss; save the image as uint8, uint16, int16 or float32"
                );
                Err(Error::new(self.path(), ErrorKind::Unsupported, message))
            }
        }
    }

    /// Reads rows as the [`pixel_type`](Self::pixel_type), for which `out` is aligned.
    pub(crate) fn read_pixels(&self, plane: PlaneIndex, rows: Range<usize>, out: &mut [u8]) -> Result<()> {
        match self.sample_type() {
            SampleType::U8 => self.read_rows_into(plane, rows, out),
            SampleType::U16 => self.read_rows_into::<u16>(plane, rows, bytemuck::cast_slice_mut(out)),
            SampleType::I16 => self
                .read_rows_into::<i16>(plane, rows, bytemuck::cast_slice_mut(out))
                .map(|()| flip_signs(out)),
            _ => self.read_rows_into::<f32>(plane, rows, bytemuck::cast_slice_mut(out)),
        }
    }
}

/// Turns `i16` into `u16` in the same order, by adding 32768, and back. ImageJ computes on them so too.
pub(crate) fn flip_signs(samples: &mut [u8]) {
    bytemuck::cast_slice_mut::<_, u16>(samples).iter_mut().for_each(|sample| *sample ^= 0x8000);
}
