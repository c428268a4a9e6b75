//! Writes TIFF as ImageJ lays it out: the first directory, all pixels in one run, then the other directories.
//!
//! Planes may come in any order. An uncompressed row's place is known in advance. Compressed strips are appended as they
//! become whole, and only at the end is it known whether their offsets need BigTIFF.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};

use tiff_reader::TagValue;
use tiff_reader::constants::{
    TAG_BITS_PER_SAMPLE, TAG_COMPRESSION, TAG_IMAGE_LENGTH, TAG_IMAGE_WIDTH, TAG_PLANAR_CONFIGURATION,
    TAG_ROWS_PER_STRIP, TAG_SAMPLE_FORMAT, TAG_SAMPLES_PER_PIXEL, TAG_STRIP_BYTE_COUNTS, TAG_STRIP_OFFSETS,
};

use super::appender::Extent;
use super::codec::Codec;
use super::directory::{Variant, rational};
use super::strips::Strips;
use super::{appearance, imagej, imagej_blocks, ome, tags};
use crate::image_writer::Encoder;
use crate::interleaved::Channel;
use crate::planes::row_bytes;
use crate::{
    Compression, Error, ErrorKind, Format, Metadata, Orientation, OutputFile, PlaneIndex, Remedy, Result,
    SampleType, TiffLayout, Warning, WriteOptions,
};

/// Strips are about this large, so that other programs need not read a huge plane whole.
const STRIP_BYTES: usize = 8 << 20;

/// The pixels start at a multiple of this, so that the file can be mapped as an array.
const ALIGNMENT: u64 = 16;

/// The most bytes of pixels: far beyond any disk, and safe from overflow.
const MAX_BYTES: u64 = 1 << 50;

pub struct Writer {
    metadata: Metadata,
    format: Format,
    description: String,
    variant: Variant,
    /// Channels to a page.
    samples: usize,
    /// The pages that get a directory.
    listed_pages: u64,
    pixels_at: u64,
    drops_orientation: bool,
    /// `None` if the pixels are not compressed.
    strips: Option<Strips>,
}

impl Writer {
    pub fn new(
        output: &OutputFile,
        metadata: &Metadata,
        format: Format,
        options: WriteOptions,
    ) -> Result<Self> {
        let (path, shape) = (output.path(), metadata.shape);
        let samples = appearance::samples_per_page(metadata, format);
        let description = match format {
            Format::OmeTiff => ome::description(path, metadata, samples)?,
            _ => imagej::description(metadata, samples),
        };
        if (row_bytes(metadata) as u64 * shape.y as u64).saturating_mul(shape.plane_count() as u64)
            > MAX_BYTES
        {
            return Err(Error::too_large(path, format!("the shape {shape}"), "1 PiB"));
        }
        let codec = Codec::new(options.compression, metadata.sample_type, samples).map(Codec::for_imagej);
        let mut writer = Self {
            metadata: metadata.clone(),
            format,
            description,
            variant: Variant::Classic,
            samples,
            listed_pages: (shape.plane_count() / samples) as u64,
            pixels_at: 0,
            drops_orientation: false,
            strips: codec.map(|codec| Strips::new(output, metadata, samples, codec)).transpose()?,
        };
        if let Some(Codec { compression, .. }) = codec {
            if options.tiff_layout == TiffLayout::SingleIfd {
                let message = format!(
                    "the single-IFD layout is always uncompressed; leave out either it or {compression}"
                );
                return Err(Error::new(path, ErrorKind::Unsupported, message));
            }
            // This leaves room for either variant's first directory.
            writer.lay_out(Variant::Big);
            if options.tiff_layout == TiffLayout::Auto {
                writer.variant = Variant::Classic;
            }
            return Ok(writer);
        }
        writer.lay_out(Variant::Classic);
        match options.tiff_layout {
            TiffLayout::Auto if fits_classic(writer.length()) => {}
            TiffLayout::Auto | TiffLayout::BigTiff => writer.lay_out(Variant::Big),
            TiffLayout::SingleIfd if format == Format::ImageJTiff && fits_classic(writer.page_at(1)) => {
                // On seeing this tag ImageJ opens only the pages that are listed.
                writer.drops_orientation =
                    writer.listed_pages > 1 && metadata.orientation != Orientation::Upright;
                if writer.drops_orientation {
                    writer.metadata.orientation = Orientation::Upright;
                }
                writer.listed_pages = 1;
            }
            TiffLayout::SingleIfd => {
                let message =
                    "the single-IFD layout is for ImageJ TIFF with planes below 4 GiB; use the default";
                return Err(Error::new(path, ErrorKind::Unsupported, message));
            }
        }
        output.reserve(writer.length())?;
        Ok(writer)
    }

    fn lay_out(&mut self, variant: Variant) {
        self.variant = variant;
        let start = variant.header().len() + self.directory(0, 0, 0).len();
        self.pixels_at = (start as u64).next_multiple_of(ALIGNMENT);
        if let Some(strips) = &mut self.strips {
            strips.appender.start_at(self.pixels_at);
        }
    }

    fn row_bytes(&self) -> usize {
        row_bytes(&self.metadata) * self.samples
    }

    fn page_at(&self, page: u64) -> u64 {
        self.pixels_at + page * self.metadata.shape.y as u64 * self.row_bytes() as u64
    }

    /// Where the second page's directory starts.
    fn directories_at(&self) -> u64 {
        self.strips
            .as_ref()
            .map_or_else(|| self.raw_end(), |strips| strips.appender.end())
            .next_multiple_of(2)
    }

    /// Where the pixels end if they are not compressed.
    fn raw_end(&self) -> u64 {
        self.page_at((self.metadata.shape.plane_count() / self.samples) as u64)
    }

    fn length(&self) -> u64 {
        self.directories_at() + (self.listed_pages - 1) * self.directory(1, 0, 0).len() as u64
    }

    fn directory(&self, page: u64, at: u64, next: u64) -> Vec<u8> {
        let (strip_rows, strips) = self.strips_of(page);
        let mut entries = page_tags(&self.metadata, self.format, self.samples);
        entries.extend([
            (TAG_STRIP_OFFSETS, self.variant.offsets(strips.iter().map(|strip| strip.at))),
            (TAG_ROWS_PER_STRIP, TagValue::Long(vec![strip_rows as u32])),
            (TAG_STRIP_BYTE_COUNTS, self.variant.offsets(strips.iter().map(|strip| strip.bytes))),
        ]);
        if let Some(strips) = &self.strips {
            strips.appender.codec.tag(&mut entries);
        }
        if page == 0 {
            entries.push((tags::IMAGE_DESCRIPTION, TagValue::Ascii(self.description.clone())));
            if self.format == Format::ImageJTiff {
                entries.extend(imagej_blocks::first_page_tags(&self.metadata, self.samples));
            }
        }
        self.variant.directory(entries, at, next)
    }

    /// The rows of a strip, and where a page's strips lie. A page past the last serves to measure a directory.
    fn strips_of(&self, page: u64) -> (usize, Vec<Extent>) {
        if let Some(strips) = &self.strips {
            return (strips.rows, strips.of_page(page as usize % strips.pages()).to_vec());
        }
        let rows = (STRIP_BYTES / self.row_bytes()).clamp(1, self.metadata.shape.y);
        let (end, bytes) = (self.page_at(page + 1), rows * self.row_bytes());
        let starts = (self.page_at(page)..end).step_by(bytes);
        (rows, starts.map(|at| Extent { at, bytes: (end - at).min(bytes as u64) }).collect())
    }

    fn write_rows(
        &self,
        mut file: &File,
        plane: PlaneIndex,
        first_row: usize,
        rows: &[u8],
    ) -> io::Result<()> {
        let page = self.metadata.shape.position(plane) / self.samples;
        file.seek(SeekFrom::Start(self.page_at(page as u64) + first_row as u64 * self.row_bytes() as u64))?;
        if self.samples == 1 {
            return file.write_all(rows);
        }
        let channel =
            Channel { index: plane.c, of: self.samples, sample_bytes: self.metadata.sample_type.bytes() };
        let mut pixels = Vec::new();
        for part in rows.chunks(STRIP_BYTES / 4) {
            pixels.resize(part.len() * self.samples, 0);
            file.read_exact(&mut pixels)?;
            channel.insert(part, &mut pixels);
            file.seek_relative(-(pixels.len() as i64))?;
            file.write_all(&pixels)?;
        }
        Ok(())
    }

    fn write_directories(&self, file: &File) -> io::Result<()> {
        let (first, size) = (self.directories_at(), self.directory(1, 0, 0).len() as u64);
        let at = |page| if page < self.listed_pages { first + (page - 1) * size } else { 0 };
        let header = self.variant.header();
        let mut file = BufWriter::new(file);
        file.rewind()?;
        file.write_all(&header)?;
        file.write_all(&self.directory(0, header.len() as u64, at(1)))?;
        file.seek(SeekFrom::Start(first))?;
        for page in 1..self.listed_pages {
            file.write_all(&self.directory(page, at(page), at(page + 1)))?;
        }
        file.flush()
    }
}

fn fits_classic(end: u64) -> bool {
    end <= u64::from(u32::MAX)
}

/// The tags of a page with `samples` channels, but for those that say where its pixels lie.
pub(super) fn page_tags(metadata: &Metadata, format: Format, samples: usize) -> Vec<(u16, TagValue)> {
    let Metadata { shape, sample_type, ref calibration, .. } = *metadata;
    let sample_format = match sample_type {
        SampleType::U8 | SampleType::U16 | SampleType::U32 | SampleType::U64 => tags::FORMAT_UNSIGNED,
        SampleType::I16 | SampleType::I32 | SampleType::I64 => tags::FORMAT_SIGNED,
        SampleType::F32 | SampleType::F64 => tags::FORMAT_FLOAT,
    };
    // ImageJ names its unit in the description.
    let (unit, micrometres) = match (format, calibration.x.and(calibration.y)) {
        (Format::OmeTiff, Some(_)) => (tags::UNIT_CENTIMETRE, 1e4),
        _ => (tags::UNIT_NONE, 1.0),
    };
    let resolution = |size: Option<f64>| rational(size.map_or(1.0, |size| micrometres / size));
    let short = |value: u16| TagValue::Short(vec![value]);
    let long = |value: usize| TagValue::Long(vec![value as u32]);

    let mut entries = vec![
        (TAG_IMAGE_WIDTH, long(shape.x)),
        (TAG_IMAGE_LENGTH, long(shape.y)),
        (TAG_BITS_PER_SAMPLE, TagValue::Short(vec![8 * sample_type.bytes() as u16; samples])),
        (TAG_COMPRESSION, short(tags::UNCOMPRESSED)),
        (TAG_SAMPLES_PER_PIXEL, short(samples as u16)),
        (tags::X_RESOLUTION, resolution(calibration.x)),
        (tags::Y_RESOLUTION, resolution(calibration.y)),
        (TAG_PLANAR_CONFIGURATION, short(1)),
        (tags::RESOLUTION_UNIT, short(unit)),
        (TAG_SAMPLE_FORMAT, TagValue::Short(vec![sample_format; samples])),
    ];
    entries.extend(appearance::page_tags(metadata, format, samples));
    entries
}

impl Encoder for Writer {
    fn write(&mut self, output: &OutputFile, plane: PlaneIndex, first_row: usize, rows: &[u8]) -> Result<()> {
        match &mut self.strips {
            Some(strips) => strips.write(output, self.metadata.shape.position(plane), first_row, rows),
            None => self.write_rows(output.file(), plane, first_row, rows),
        }
        .map_err(|error| Error::writing(output.path(), error))
    }

    fn warning(&self) -> Option<Warning> {
        let sample_type = self.metadata.sample_type;
        let compression = self.strips.as_ref().map(|strips| strips.appender.codec.compression);
        if self.format != Format::ImageJTiff {
            None
        } else if self.drops_orientation {
            Some("the single-IFD layout cannot hold the orientation".into())
        } else if sample_type.bytes() == 8 {
            Some(format!("ImageJ itself does not open {sample_type} samples").into())
        } else if compression == Some(Compression::Zstd) {
            Some("ImageJ opens zstd only through Bio-Formats; deflate and lzw open without".into())
        } else if compression.is_some() && self.variant == Variant::Big {
            Some("ImageJ opens BigTIFF only through Bio-Formats".into())
        } else if compression.is_some() && !fits_classic(self.raw_end()) {
            Some(
                "if the file reaches 4 GiB it will be BigTIFF, which ImageJ opens only through Bio-Formats"
                    .into(),
            )
        } else if self.variant == Variant::Big {
            Some(Warning::new("ImageJ opens BigTIFF only through Bio-Formats", Remedy::SingleIfd))
        } else {
            None
        }
    }

    fn finish(&mut self, output: &OutputFile) -> Result<()> {
        if let Some(strips) = &mut self.strips {
            strips.finish(output).map_err(|error| Error::writing(output.path(), error))?;
            if !fits_classic(self.length()) {
                self.variant = Variant::Big;
            }
        }
        self.write_directories(output.file()).map_err(|error| Error::writing(output.path(), error))
    }
}
