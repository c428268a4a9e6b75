//! Pixels whose samples lie side by side, as in RGB.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::limits::MAX_BLOCK_BYTES;
use crate::planes::{PlaneReader, Rect};
use crate::{Error, Format, ImageFile, Metadata, PlaneIndex, Result, limits};

/// One channel of interleaved pixels.
#[derive(Clone, Copy)]
pub(crate) struct Channel {
    pub index: usize,
    pub of: usize,
    pub sample_bytes: usize,
}

impl Channel {
    /// Copies this channel out of `pixels`.
    pub fn extract(self, pixels: &[u8], plane: &mut [u8]) {
        /// The compiler vectorises this, since it knows the step.
        fn gather<const BYTES: usize, const STEP: usize>(from: &[u8], to: &mut [u8]) {
            let ((pixels, rest), to) =
                (from.as_chunks::<BYTES>().0.as_chunks::<STEP>(), to.as_chunks_mut().0);
            imagekit_core::vectorised(
                #[inline(always)]
                || to.iter_mut().zip(pixels).for_each(|(to, pixel)| *to = pixel[0]),
            );
            if let (Some(to), Some(last)) = (to.get_mut(pixels.len()), rest.first()) {
                *to = *last;
            }
        }
        let from = &pixels[self.index * self.sample_bytes..];
        match (self.sample_bytes, self.of) {
            (1, 2) => gather::<1, 2>(from, plane),
            (1, 3) => gather::<1, 3>(from, plane),
            (1, 4) => gather::<1, 4>(from, plane),
            (2, 2) => gather::<2, 2>(from, plane),
            (2, 3) => gather::<2, 3>(from, plane),
            (2, 4) => gather::<2, 4>(from, plane),
            (2, 5) => gather::<2, 5>(from, plane),
            (2, 6) => gather::<2, 6>(from, plane),
            _ => self.copy(from, self.of, plane, 1),
        }
    }

    /// Copies this channel into `pixels`.
    pub fn insert(self, plane: &[u8], pixels: &mut [u8]) {
        self.copy(plane, 1, &mut pixels[self.index * self.sample_bytes..], self.of);
    }

    fn copy(self, from: &[u8], from_step: usize, to: &mut [u8], to_step: usize) {
        fn copy<const N: usize>(from: &[u8], from_step: usize, to: &mut [u8], to_step: usize) {
            let from = from.as_chunks::<N>().0.iter().step_by(from_step);
            to.as_chunks_mut::<N>()
                .0
                .iter_mut()
                .step_by(to_step)
                .zip(from)
                .for_each(|(to, from)| *to = *from);
        }
        match self.sample_bytes {
            _ if self.of == 1 => {
                let len = from.len().min(to.len());
                to[..len].copy_from_slice(&from[..len]);
            }
            1 => copy::<1>(from, from_step, to, to_step),
            2 => copy::<2>(from, from_step, to, to_step),
            4 => copy::<4>(from, from_step, to, to_step),
            _ => copy::<8>(from, from_step, to, to_step),
        }
    }
}

/// The size of a one-slice image that is held in memory whole.
pub(crate) fn whole_size(path: &Path, metadata: &Metadata) -> Result<usize> {
    let shape = metadata.shape;
    limits::check(path, shape)?;
    let bytes = shape.bytes(metadata.sample_type);
    if bytes > MAX_BLOCK_BYTES {
        let found = format!("an image of {} x {} pixels", shape.x, shape.y);
        return Err(Error::too_large(path, found, format!("{} GiB for PNG and JPEG", MAX_BLOCK_BYTES >> 30)));
    }
    Ok(bytes)
}

/// An image that can only be decoded whole. That happens at the first read.
pub(crate) fn whole_image(path: &Path, format: Format, metadata: Metadata, decode: Decode) -> ImageFile {
    let reader =
        WholeImage { path: path.into(), metadata: metadata.clone(), decode, pixels: Mutex::default() };
    ImageFile::new(path, format, metadata, reader)
}

type Decode = fn(&Path) -> Result<Vec<u8>>;

struct WholeImage {
    path: PathBuf,
    metadata: Metadata,
    decode: Decode,
    pixels: Mutex<Vec<u8>>,
}

impl PlaneReader for WholeImage {
    fn read(&self, plane: PlaneIndex, rect: Rect, out: &mut [u8]) -> Result<()> {
        let Metadata { shape, sample_type, .. } = self.metadata;
        let row_bytes = shape.x * shape.c * sample_type.bytes();
        let mut pixels = self.pixels.lock().unwrap_or_else(PoisonError::into_inner);
        if pixels.is_empty() {
            *pixels = (self.decode)(&self.path)?;
        }
        if pixels.len() != row_bytes * shape.y {
            return Err(Error::damaged(&self.path, "its pixels do not match its header"));
        }
        let channel = Channel { index: plane.c, of: shape.c, sample_bytes: sample_type.bytes() };
        let rows = pixels.chunks(row_bytes).skip(rect.rows.start);
        for (row, out) in rows.zip(out.chunks_mut(rect.columns.len() * channel.sample_bytes)) {
            channel.extract(&row[rect.columns.start * shape.c * channel.sample_bytes..], out);
        }
        Ok(())
    }
}
