//! The pixels of one TIFF page.

use std::ops::Range;

use tiff_reader::constants::Compression;
use tiff_reader::{ByteOrder, ExtraSample, Ifd, RasterLayout};

use super::container::{Container, explain};
use super::tags;
use crate::io::interleaved::Channel;
use crate::io::limits::MAX_BLOCK_BYTES;
use crate::io::{ColorModel, Error, Result, SampleType, Shape};

/// How much of a page with interleaved samples is held at once while one sample is picked from it.
const BAND_BYTES: usize = 16 << 20;

/// What the pages of one image have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct PageKind {
    /// With the page's samples as its channels.
    pub shape: Shape,
    pub sample_type: SampleType,
    pub stored_type: &'static str,
}

/// A page whose tags have been checked against each other and the size of the file.
pub struct Page {
    pub kind: PageKind,
    index: usize,
    layout: RasterLayout,
    rows_per_block: usize,
    /// Where each strip starts, if the strips hold plain samples that need no decoding.
    raw_strips: Option<Vec<u64>>,
}

impl Page {
    pub fn new(file: &Container, index: usize) -> Result<Self> {
        let path = &file.path;
        let ifd = file.tiff.ifds().get(index).ok_or_else(|| {
            file.bad_description(format!(
                "its description names page {index}, but it has only {}",
                file.tiff.ifd_count()
            ))
        })?;
        let max_ratio = max_ratio(ifd.compression())
            .ok_or_else(|| Error::unsupported(path, compression_name(ifd.compression())))?;
        let layout = ifd.raster_layout().map_err(|error| explain(path, error))?;
        let shape = Shape { t: 1, z: 1, c: layout.samples_per_pixel, y: layout.height, x: layout.width };
        shape.check_limits(path)?;
        let (sample_type, stored_type) = sample_type(ifd, &layout);

        let blocks = Blocks::of(ifd, &layout).ok_or_else(|| {
            let (x, y) = (shape.x, shape.y);
            Error::damaged(
                path,
                format!("page {index} claims {x} x {y} pixels, but lacks the strips or tiles"),
            )
        })?;
        let ycbcr = ifd.photometric_interpretation() == Some(tags::PHOTOMETRIC_YCBCR);
        // Subsampled colour takes less room than its pixels, down to a third.
        blocks.check_sizes(
            file,
            index,
            &layout,
            if ycbcr { max_ratio.saturating_mul(3) } else { max_ratio },
        )?;

        let raw = ifd.compression() == tags::UNCOMPRESSED
            && !ifd.is_tiled()
            && !ycbcr
            && (layout.predictor, ifd.fill_order()) == (1, 1)
            && usize::from(layout.bits_per_sample) == 8 * layout.bytes_per_sample;
        let rows_at_once = if raw { 1 } else { blocks.rows };
        let bytes = [blocks.width, blocks.samples, layout.bytes_per_sample]
            .into_iter()
            .fold(rows_at_once, usize::saturating_mul);
        if bytes > MAX_BLOCK_BYTES {
            let limit = format!("{} GiB", MAX_BLOCK_BYTES >> 30);
            return Err(Error::too_large(path, format!("a strip or tile of {bytes} bytes"), limit));
        }
        Ok(Self {
            kind: PageKind { shape, sample_type, stored_type },
            index,
            layout,
            rows_per_block: blocks.rows,
            raw_strips: raw.then_some(blocks.offsets),
        })
    }

    /// How many rows are decoded together.
    pub fn block_rows(&self) -> usize {
        if self.raw_strips.is_some() { 1 } else { self.rows_per_block.min(self.layout.height) }
    }

    pub fn color(&self, file: &Container) -> ColorModel {
        let ifd = &file.tiff.ifds()[self.index];
        let rgb =
            matches!(ifd.photometric_interpretation(), Some(tags::PHOTOMETRIC_RGB | tags::PHOTOMETRIC_YCBCR));
        let alpha = matches!(
            ifd.extra_samples().as_deref(),
            Ok([ExtraSample::AssociatedAlpha | ExtraSample::UnassociatedAlpha])
        );
        match (self.kind.shape.c, rgb, alpha) {
            (2, false, true) => ColorModel::GrayAlpha,
            (3, true, _) => ColorModel::Rgb,
            (4, true, true) => ColorModel::Rgba,
            _ => ColorModel::Channels,
        }
    }

    /// The bytes of the file that the page's pixels fill, if they are plain samples in one run.
    pub fn extent(&self) -> Option<Range<u64>> {
        let (strips, layout) = (self.raw_strips.as_ref()?, &self.layout);
        let row_bytes = (layout.width * samples_per_block(layout) * layout.bytes_per_sample) as u64;
        let strips_per_sample = layout.height.div_ceil(self.rows_per_block);
        let mut end = strips[0];
        for (n, &start) in strips.iter().enumerate() {
            let rows = self.rows_per_block.min(layout.height - n % strips_per_sample * self.rows_per_block);
            end = (start == end).then(|| end + rows as u64 * row_bytes)?;
        }
        Some(strips[0]..end)
    }

    /// Reads rows of one sample. `shift` reads an unlisted page instead, that many bytes after this one, which
    /// must have an [`extent`](Self::extent).
    pub fn read(
        &self,
        file: &Container,
        shift: u64,
        sample: usize,
        rows: Range<usize>,
        out: &mut [u8],
    ) -> Result<()> {
        let read_stored = |out: &mut [u8]| match &self.raw_strips {
            Some(strips) => self.read_raw(file, strips, shift, sample, rows.clone(), out),
            None => self.decode(file, sample, rows.clone(), out),
        };
        if self.kind.sample_type.bytes() == self.layout.bytes_per_sample {
            return read_stored(out);
        }
        let mut stored = vec![0; out.len() / 2];
        read_stored(&mut stored)?;
        if self.kind.sample_type == SampleType::F32 {
            for (wide, narrow) in out.as_chunks_mut().0.iter_mut().zip(stored.as_chunks().0) {
                *wide = half::f16::from_ne_bytes(*narrow).to_f32().to_ne_bytes();
            }
        } else {
            for (wide, narrow) in out.as_chunks_mut().0.iter_mut().zip(stored) {
                *wide = i16::from(narrow.cast_signed()).to_ne_bytes();
            }
        }
        Ok(())
    }

    fn read_raw(
        &self,
        file: &Container,
        strips: &[u64],
        shift: u64,
        sample: usize,
        rows: Range<usize>,
        out: &mut [u8],
    ) -> Result<()> {
        let layout = &self.layout;
        let (sample_bytes, interleaved) = (layout.bytes_per_sample, samples_per_block(layout));
        let first_strip = sample / interleaved * layout.height.div_ceil(self.rows_per_block);
        let row_bytes = layout.width * sample_bytes * interleaved;
        let offset = |row: usize| {
            let (strip, row) = (row / self.rows_per_block, row % self.rows_per_block);
            strips[first_strip + strip] + shift + row as u64 * row_bytes as u64
        };
        let read_from = |mut row: usize, mut rest: &mut [u8]| {
            while !rest.is_empty() {
                // Strips that follow one another in the file are read at once.
                let (wanted, mut count) =
                    (rest.len() / row_bytes, self.rows_per_block - row % self.rows_per_block);
                while count < wanted && offset(row + count) == offset(row) + (count * row_bytes) as u64 {
                    count += self.rows_per_block;
                }
                count = count.min(wanted);
                let (part, later) = rest.split_at_mut(count * row_bytes);
                file.read_at(offset(row), part)?;
                (row, rest) = (row + count, later);
            }
            Ok(())
        };
        if interleaved == 1 {
            read_from(rows.start, out)?;
        } else {
            let channel = Channel { index: sample, of: interleaved, sample_bytes };
            let band_rows = (BAND_BYTES / row_bytes).max(1);
            for (top, band) in
                rows.step_by(band_rows).zip(out.chunks_mut(band_rows * row_bytes / interleaved))
            {
                file.extract(offset(top), channel, band, |pixels| read_from(top, pixels))?;
            }
        }
        if (file.tiff.byte_order() == ByteOrder::BigEndian) != cfg!(target_endian = "big") {
            match sample_bytes {
                2 => reverse_each::<2>(out),
                4 => reverse_each::<4>(out),
                8 => reverse_each::<8>(out),
                _ => {}
            }
        }
        Ok(())
    }

    fn decode(&self, file: &Container, sample: usize, rows: Range<usize>, out: &mut [u8]) -> Result<()> {
        let failed = |error| explain(&file.path, error);
        let (ifd, layout) = (file.tiff.ifd(self.index).map_err(failed)?, &self.layout);
        // The files of a set are opened again as they are needed.
        if ifd.raster_layout().map_err(failed)? != *layout {
            return Err(Error::damaged(&file.path, "it changed while it was read"));
        }
        if ifd.photometric_interpretation() == Some(tags::PHOTOMETRIC_YCBCR) {
            let rgb =
                file.tiff.read_decoded_window_bytes_from_ifd(ifd, rows.start, 0, rows.len(), layout.width);
            let channel = Channel {
                index: sample,
                of: layout.samples_per_pixel,
                sample_bytes: layout.bytes_per_sample,
            };
            channel.extract(&rgb.map_err(failed)?, out);
        } else {
            let band = file.tiff.read_band_window_bytes_from_ifd(
                ifd,
                sample,
                rows.start,
                0,
                rows.len(),
                layout.width,
            );
            out.copy_from_slice(&band.map_err(failed)?);
        }
        Ok(())
    }
}

/// A page's strips or tiles.
struct Blocks {
    tiled: bool,
    width: usize,
    rows: usize,
    samples: usize,
    offsets: Vec<u64>,
    byte_counts: Vec<u64>,
}

impl Blocks {
    /// `None` unless there are as many blocks as the page's size needs.
    fn of(ifd: &Ifd, layout: &RasterLayout) -> Option<Self> {
        let tiled = ifd.is_tiled();
        let (width, rows, offsets, byte_counts) = if tiled {
            (ifd.tile_width()?, ifd.tile_height()?, ifd.tile_offsets()?, ifd.tile_byte_counts()?)
        } else {
            (
                ifd.width(),
                ifd.rows_per_strip().min(ifd.height()),
                ifd.strip_offsets()?,
                ifd.strip_byte_counts()?,
            )
        };
        let (width, rows, samples) = (width as usize, rows as usize, samples_per_block(layout));
        if width == 0 || rows == 0 {
            return None;
        }
        let count = (layout.samples_per_pixel / samples)
            .checked_mul(layout.width.div_ceil(width))?
            .checked_mul(layout.height.div_ceil(rows))?;
        (offsets.len() == count && byte_counts.len() == count).then_some(Self {
            tiled,
            width,
            rows,
            samples,
            offsets,
            byte_counts,
        })
    }

    /// Checks that each block lies in the file, and is large enough to hold its pixels.
    fn check_sizes(
        &self,
        file: &Container,
        page: usize,
        layout: &RasterLayout,
        max_ratio: u64,
    ) -> Result<()> {
        let row_bytes =
            (self.width as u64 * self.samples as u64 * u64::from(layout.bits_per_sample)).div_ceil(8);
        let strips_per_sample = layout.height.div_ceil(self.rows);
        // Slide scanners leave out blank tiles, which read as zeros.
        let may_be_absent = self.tiled && self.byte_counts.iter().any(|&bytes| bytes > 0);
        for (n, (&offset, &bytes)) in self.offsets.iter().zip(&self.byte_counts).enumerate() {
            if bytes == 0 && may_be_absent {
                continue;
            }
            file.check_extent(offset, bytes)?;
            let rows_left = layout.height - n % strips_per_sample * self.rows;
            let rows = if self.tiled { self.rows } else { self.rows.min(rows_left) };
            if offset == 0 || row_bytes.saturating_mul(rows as u64) > bytes.saturating_mul(max_ratio) {
                let (x, y) = (layout.width, layout.height);
                let detail =
                    format!("page {page} claims {x} x {y} pixels, but holds too little data for them");
                return Err(Error::damaged(&file.path, detail));
            }
        }
        Ok(())
    }
}

fn samples_per_block(layout: &RasterLayout) -> usize {
    if layout.planar_configuration == 1 { layout.samples_per_pixel } else { 1 }
}

fn reverse_each<const N: usize>(bytes: &mut [u8]) {
    bytes.as_chunks_mut::<N>().0.iter_mut().for_each(|sample| sample.reverse());
}

/// The type in memory, and the name of the type in the file.
fn sample_type(ifd: &Ifd, layout: &RasterLayout) -> (SampleType, &'static str) {
    let sample_type = match (layout.sample_format, layout.bits_per_sample) {
        (_, 16) if ifd.tag(tags::HALF_FLOAT).is_some() => return (SampleType::F32, "float16"),
        (tags::FORMAT_FLOAT, 32) => SampleType::F32,
        (tags::FORMAT_FLOAT, _) => SampleType::F64,
        (tags::FORMAT_SIGNED, 8) => return (SampleType::I16, "int8"),
        (tags::FORMAT_SIGNED, 16) => SampleType::I16,
        (tags::FORMAT_SIGNED, 32) => SampleType::I32,
        (tags::FORMAT_SIGNED, _) => SampleType::I64,
        (_, 1) => return (SampleType::U8, "bool"),
        (_, ..=8) => SampleType::U8,
        (_, ..=16) => SampleType::U16,
        (_, ..=32) => SampleType::U32,
        _ => SampleType::U64,
    };
    (sample_type, sample_type.name())
}

/// A bound on how many bytes a compression packs into one, or `None` if it cannot be decoded.
fn max_ratio(compression: u16) -> Option<u64> {
    match Compression::from_code(compression)? {
        Compression::None => Some(1),
        Compression::PackBits => Some(64),
        Compression::Deflate | Compression::DeflateOld => Some(1032),
        Compression::Lzw | Compression::Jpeg => Some(4096),
        Compression::Zstd => Some(1 << 16),
        Compression::Lerc | Compression::WebP => Some(u64::MAX),
        Compression::OldJpeg => None,
    }
}

fn compression_name(code: u16) -> String {
    let name = match code {
        2..=4 => "CCITT fax",
        6 => "old-style JPEG",
        33003..=33005 | 34712 => "JPEG 2000",
        22610 | 34934 => "JPEG XR",
        34925 => "LZMA",
        50002 | 52546 => "JPEG XL",
        _ => return format!("compression {code}"),
    };
    format!("{name} compression")
}
