//! Uncompressed planes whose rows and pixels lie at fixed steps in a file.

use half::f16;

use crate::input_file::InputFile;
use crate::interleaved::Channel;
use crate::planes::Rect;
use crate::{Error, Result, SampleType};

/// How much is read at once of pixels that must be taken apart. It stays in a core's cache.
const BATCH_BYTES: usize = 128 << 10;

/// The widest gap between rows that is cheaper to read than to skip with another system call.
const MAX_GAP_BYTES: usize = 4096;

/// The type of the samples in a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stored {
    /// The type that they are read as.
    As(SampleType),
    /// Read as `i16`.
    I8,
    /// Read as `f32`.
    F16,
}

impl Stored {
    /// The type that they are read as.
    pub fn sample_type(self) -> SampleType {
        match self {
            Self::As(sample_type) => sample_type,
            Self::I8 => SampleType::I16,
            Self::F16 => SampleType::F32,
        }
    }

    /// NumPy's name for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::As(sample_type) => sample_type.name(),
            Self::I8 => "int8",
            Self::F16 => "float16",
        }
    }

    pub fn bytes(self) -> usize {
        match self {
            Self::As(sample_type) => sample_type.bytes(),
            Self::I8 => 1,
            Self::F16 => 2,
        }
    }
}

/// One sample of each pixel, by its index in the pixel, and the buffer that it goes to.
pub(crate) type Part<'a> = (usize, &'a mut [u8]);

/// How the samples of a plane lie. Its reader has checked that rows do not overlap, and end within the file.
#[derive(Clone, Copy)]
pub(crate) struct Raster {
    pub stored: Stored,
    pub is_big_endian: bool,
    /// How many samples lie side by side in a pixel.
    pub samples: usize,
    /// From one row to the next, in bytes.
    pub row_step: usize,
}

impl Raster {
    /// Fills the parts with `rect` of the plane that begins at `origin`, reading each pixel once.
    pub fn read(&self, file: &InputFile, origin: u64, rect: &Rect, parts: &mut [Part<'_>]) -> Result<()> {
        let read = |row: usize, out: &mut [u8]| {
            let offset = origin + (row * self.row_step + rect.columns.start * self.pixel_bytes()) as u64;
            file.read_at(offset, out).map_err(|error| Error::reading(&file.path, error))
        };
        let row_bytes = rect.columns.len() * self.pixel_bytes();
        let gap = self.row_step - row_bytes;
        if let ([(_, out)], 1, 0) = (&mut *parts, self.samples, gap) {
            read(rect.rows.start, &mut out[..rect.rows.len() * row_bytes])?;
        } else {
            let batch = if gap > MAX_GAP_BYTES { 1 } else { BATCH_BYTES / self.row_step };
            let batch = batch.clamp(1, rect.rows.len());
            let mut buffer = vec![0; (batch - 1) * self.row_step + row_bytes];
            for first in (0..rect.rows.len()).step_by(batch) {
                let count = batch.min(rect.rows.len() - first);
                let rows = &mut buffer[..(count - 1) * self.row_step + row_bytes];
                read(rect.rows.start + first, rows)?;
                self.split(rows, first, rect.columns.len(), parts);
            }
        }
        parts.iter_mut().for_each(|(_, out)| self.decode(out));
        Ok(())
    }

    /// Fills the parts with `rect` of a plane in memory.
    pub fn copy(&self, plane: &[u8], rect: &Rect, parts: &mut [Part<'_>]) {
        let start = rect.rows.start * self.row_step + rect.columns.start * self.pixel_bytes();
        let end = (rect.rows.end - 1) * self.row_step + rect.columns.end * self.pixel_bytes();
        self.split(&plane[start..end], 0, rect.columns.len(), parts);
        parts.iter_mut().for_each(|(_, out)| self.decode(out));
    }

    fn pixel_bytes(&self) -> usize {
        self.samples * self.stored.bytes()
    }

    /// Copies the first `width` pixels of each of `rows` to the parts, from their row `first` on.
    fn split(&self, rows: &[u8], first: usize, width: usize, parts: &mut [Part<'_>]) {
        let sample_bytes = self.stored.bytes();
        for (y, row) in (first..).zip(rows.chunks(self.row_step)) {
            for (index, out) in &mut *parts {
                let out = &mut out[y * width * sample_bytes..][..width * sample_bytes];
                Channel { index: *index, of: self.samples, sample_bytes }.extract(row, out);
            }
        }
    }

    /// Turns the stored samples at the start of `out` into the native ones that fill it.
    pub fn decode(&self, out: &mut [u8]) {
        fn swap<const N: usize>(samples: &mut [u8]) {
            samples.as_chunks_mut::<N>().0.iter_mut().for_each(|sample| sample.reverse());
        }
        let count = out.len() / self.stored.sample_type().bytes();
        if self.is_big_endian != cfg!(target_endian = "big") {
            let samples = &mut out[..count * self.stored.bytes()];
            match self.stored.bytes() {
                1 => {}
                2 => swap::<2>(samples),
                4 => swap::<4>(samples),
                _ => swap::<8>(samples),
            }
        }
        match self.stored {
            Stored::As(_) => {}
            Stored::I8 => (0..count).rev().for_each(|n| {
                let value = i16::from(out[n].cast_signed());
                out[2 * n..][..2].copy_from_slice(&value.to_ne_bytes());
            }),
            Stored::F16 => (0..count).rev().for_each(|n| {
                let value = f16::from_ne_bytes([out[2 * n], out[2 * n + 1]]).to_f32();
                out[4 * n..][..4].copy_from_slice(&value.to_ne_bytes());
            }),
        }
    }
}
