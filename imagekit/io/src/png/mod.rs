//! PNG: one plane of grey or colour, at 8 or 16 bits.

mod appearance;

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use imagekit_core::executor;
use png::{BitDepth, ColorType, DecodingError, EncodingError, PixelDimensions, Transformations, Unit};

pub(crate) use self::appearance::holds;
use crate::image_writer::Encoder;
use crate::interleaved::{Channel, whole_image, whole_size};
use crate::planes::row_bytes;
use crate::{
    ChannelInfo, ColorModel, Compression, Error, ErrorKind, Format, ImageFile, Metadata, Orientation,
    OutputFile, PlaneIndex, Result, SampleType, Shape, Warning, exif, limits, palette,
};

type Reader = png::Reader<BufReader<File>>;

/// Deflate packs at most this many bytes into one.
const MAX_RATIO: u64 = 1032;

/// 72 and 96 dots per inch, rounded either way: what programs write when they know no size.
const SCREEN_PIXELS_PER_METRE: [u32; 4] = [2834, 2835, 3779, 3780];

/// How the texts begin that only tell which program saved a file, and when.
const STAMPS: [&[u8]; 2] = [b"Software", b"date:"];

pub(crate) fn open(path: &Path) -> Result<ImageFile> {
    let (reader, mut metadata) = read_header(path)?;
    metadata.has_annotations = reader.info().exif_metadata.as_deref().is_some_and(exif::has_notes);
    metadata.acquired = reader.info().exif_metadata.as_deref().and_then(exif::date);
    let mut data_bytes = 0;
    walk(path, |kind, length, start| match &kind {
        b"IDAT" => data_bytes += u64::from(length),
        b"tEXt" | b"zTXt" | b"iTXt" => {
            metadata.has_annotations |= !STAMPS.iter().any(|stamp| start.starts_with(stamp));
        }
        _ => {}
    })
    .map_err(|error| Error::reading(path, error))?;
    if reader.info().raw_bytes() as u64 / MAX_RATIO > data_bytes {
        let Shape { x, y, .. } = metadata.shape;
        return Err(Error::damaged(path, format!("it claims {x} x {y} pixels in {data_bytes} bytes")));
    }
    let mut image = whole_image(path, Format::Png, metadata, decode);
    if reader.info().is_animated() {
        image.warnings.push("only the first frame of an animated PNG is read".into());
    }
    Ok(image)
}

/// Shows `visit` the kind, length and first bytes of each chunk before the last, which a truncated file lacks.
fn walk(path: &Path, mut visit: impl FnMut([u8; 4], u32, &[u8])) -> io::Result<()> {
    let mut file = BufReader::new(File::open(path)?);
    file.seek_relative(8)?;
    loop {
        let mut header = [[0; 4]; 2];
        file.read_exact(header.as_flattened_mut())?;
        let length = u32::from_be_bytes(header[0]);
        if &header[1] == b"IEND" {
            return Ok(());
        }
        let start = &mut [0; 8][..length.min(8) as usize];
        file.read_exact(start)?;
        visit(header[1], length, start);
        file.seek_relative(i64::from(length) + 4 - start.len() as i64)?;
    }
}

/// The first chunk that holds anything but pixels or their size.
pub(crate) fn unread(path: &Path) -> Result<Option<String>> {
    let mut first = None;
    walk(path, |kind, _, _| {
        first = first.or((![b"IHDR", b"IDAT", b"pHYs"].contains(&&kind)).then_some(kind))
    })
    .map_err(|error| Error::reading(path, error))?;
    Ok(first.map(|kind| format!("its {} chunk", kind.escape_ascii())))
}

fn read_header(path: &Path) -> Result<(Reader, Metadata)> {
    let file = File::open(path).map_err(|error| Error::reading(path, error))?;
    let mut decoder = png::Decoder::new(BufReader::new(file));
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let header = decoder.read_header_info().map_err(|error| decoding_error(path, error))?;
    let shape = Shape { t: 1, z: 1, c: 1, y: header.height as usize, x: header.width as usize };
    limits::check(path, shape)?;
    decoder.set_transformations(Transformations::EXPAND);
    let reader = decoder.read_info().map_err(|error| decoding_error(path, error))?;

    let info = reader.info();
    let gray_palette =
        info.palette.iter().flat_map(|colors| colors.as_chunks().0).all(|[r, g, b]| r == g && g == b);
    // The chunk gives each colour of a palette an opacity, or else names the one colour that is transparent.
    let is_indexed = info.color_type == ColorType::Indexed;
    let is_transparent =
        info.trns.as_ref().is_some_and(|chunk| !is_indexed || chunk.iter().any(|&alpha| alpha < 255));
    let (color, c) = match (info.color_type, is_indexed && gray_palette, is_transparent) {
        (ColorType::Grayscale, _, false) | (_, true, false) => (ColorModel::Channels, 1),
        (ColorType::Grayscale | ColorType::GrayscaleAlpha, ..) | (_, true, _) => (ColorModel::GrayAlpha, 2),
        (ColorType::Rgb | ColorType::Indexed, _, false) => (ColorModel::Rgb, 3),
        _ => (ColorModel::Rgba, 4),
    };
    let sample_type = if info.bit_depth == BitDepth::Sixteen { SampleType::U16 } else { SampleType::U8 };
    let mut metadata = Metadata { color, ..Metadata::new(Shape { c, ..shape }, sample_type) };
    metadata.orientation = info.exif_metadata.as_deref().map(exif::orientation).unwrap_or_default();
    if let (ColorType::Grayscale, depth @ ..8, 1) = (info.color_type, info.bit_depth as u16, c) {
        metadata.set_channels([ChannelInfo { lut: palette::greys(depth, false), ..ChannelInfo::default() }]);
    }
    if let Some(PixelDimensions { xppu, yppu, unit: Unit::Meter }) = info.pixel_dims
        && xppu.min(yppu) > 0
        && !SCREEN_PIXELS_PER_METRE.contains(&xppu)
    {
        metadata.calibration.x = Some(1e6 / f64::from(xppu));
        metadata.calibration.y = Some(1e6 / f64::from(yppu));
    }
    whole_size(path, &metadata)?;
    Ok((reader, metadata))
}

fn decode(path: &Path) -> Result<Vec<u8>> {
    let (mut reader, metadata) = read_header(path)?;
    let mut pixels = zeros(path, reader.output_buffer_size().unwrap_or(usize::MAX))?;
    let frame = reader.next_frame(&mut pixels).map_err(|error| decoding_error(path, error))?;

    // Expansion turns a grey palette into RGB, adds opacity, and stretches low depths to 8 bits.
    let (decoded, kept) = (frame.color_type.samples(), metadata.shape.c);
    if decoded > kept {
        let samples: &[usize] = if kept == 2 { &[0, 3] } else { &[0, 1, 2][..kept] };
        pixels = pixels.chunks_exact(decoded).flat_map(|pixel| samples.iter().map(|&n| pixel[n])).collect();
    }
    match (reader.info().color_type, reader.info().bit_depth as u8) {
        (ColorType::Grayscale, depth @ ..8) if kept == 1 => {
            pixels.iter_mut().for_each(|value| *value >>= 8 - depth)
        }
        (_, 16) => swap_big_endian(&mut pixels),
        _ => {}
    }
    Ok(pixels)
}

fn zeros(path: &Path, bytes: usize) -> Result<Vec<u8>> {
    executor::zeros(bytes).map_err(|_| {
        let message = format!("no memory for a PNG of {bytes} bytes; use TIFF instead");
        Error::new(path, ErrorKind::TooLarge, message)
    })
}

/// Converts 16-bit samples between PNG's byte order and the machine's.
fn swap_big_endian(samples: &mut [u8]) {
    for sample in samples.as_chunks_mut().0 {
        *sample = u16::from_be_bytes(*sample).to_ne_bytes();
    }
}

fn decoding_error(path: &Path, error: DecodingError) -> Error {
    match error {
        DecodingError::IoError(error) => Error::reading(path, error),
        DecodingError::LimitsExceeded => Error::too_large(path, "a row or chunk of this PNG", "64 MiB"),
        error => Error::damaged(path, error),
    }
}

/// Collects the channels in memory, and encodes them at the end.
pub(crate) struct Writer {
    metadata: Metadata,
    color_type: ColorType,
    pixels: Vec<u8>,
}

impl Writer {
    pub fn new(path: &Path, metadata: &Metadata, compression: Option<Compression>) -> Result<Self> {
        if let Some(other) = compression.filter(|&asked| asked != Compression::Deflate) {
            let message = format!("PNG's compression is always deflate; for {other}, write a .tif instead");
            return Err(Error::new(path, ErrorKind::Unsupported, message));
        }
        let Metadata { shape, sample_type, color, .. } = *metadata;
        let refuse = |what: String| {
            let message = format!("PNG cannot hold {what}; write a .tif instead");
            Err(Error::new(path, ErrorKind::Unsupported, message))
        };
        if shape.t > 1 || shape.z > 1 {
            return refuse(format!("a stack ({shape})"));
        }
        if !matches!(sample_type, SampleType::U8 | SampleType::U16) {
            return refuse(format!("{sample_type} samples"));
        }
        let color_type = match (color, shape.c) {
            (_, 1) => ColorType::Grayscale,
            (_, 3) => ColorType::Rgb,
            (ColorModel::GrayAlpha, _) => ColorType::GrayscaleAlpha,
            (ColorModel::Rgba, _) => ColorType::Rgba,
            (_, channels) => return refuse(format!("{channels} independent channels")),
        };
        Ok(Self { metadata: metadata.clone(), color_type, pixels: zeros(path, whole_size(path, metadata)?)? })
    }

    fn encode(&mut self, mut file: &File) -> Result<(), EncodingError> {
        /// This much is compressed in some hundredths of a second.
        const PART_BYTES: usize = 256 << 10;
        let Metadata { shape, sample_type, ref calibration, .. } = self.metadata;
        // The stream would turn a file's errors into text.
        let mut encoded = Vec::new();
        let mut encoder = png::Encoder::new(&mut encoded, shape.x as u32, shape.y as u32);
        encoder.set_color(self.color_type);
        if sample_type == SampleType::U16 {
            encoder.set_depth(BitDepth::Sixteen);
        }
        appearance::prepare(&self.metadata, &mut self.pixels, &mut encoder);
        if sample_type == SampleType::U16 {
            swap_big_endian(&mut self.pixels);
        }
        let per_metre = |size: Option<f64>| u32::try_from((1e6 / size?).round() as u64).ok();
        if let (Some(xppu), Some(yppu)) = (per_metre(calibration.x), per_metre(calibration.y)) {
            encoder.set_pixel_dims(Some(PixelDimensions { xppu, yppu, unit: Unit::Meter }));
        }
        let mut writer = encoder.write_header()?;
        if self.metadata.orientation != Orientation::Upright {
            writer.write_chunk(png::chunk::eXIf, &exif::encode(self.metadata.orientation))?;
        }
        let mut stream = writer.stream_writer_with_size(PART_BYTES)?;
        for part in self.pixels.chunks(PART_BYTES) {
            if executor::is_cancelled() {
                return Err(io::Error::from(io::ErrorKind::Interrupted).into());
            }
            stream.write_all(part)?;
        }
        stream.finish()?;
        writer.finish()?;
        Ok(file.write_all(&encoded)?)
    }
}

impl Encoder for Writer {
    fn write(&mut self, _: &OutputFile, plane: PlaneIndex, first_row: usize, rows: &[u8]) -> Result<()> {
        let Metadata { shape, sample_type, .. } = self.metadata;
        let channel = Channel { index: plane.c, of: shape.c, sample_bytes: sample_type.bytes() };
        channel.insert(rows, &mut self.pixels[first_row * row_bytes(&self.metadata) * shape.c..]);
        Ok(())
    }

    fn warning(&self) -> Option<Warning> {
        appearance::warning(&self.metadata)
    }

    fn finish(&mut self, output: &OutputFile) -> Result<()> {
        self.encode(output.file()).map_err(|error| match error {
            EncodingError::IoError(error) => Error::writing(output.path(), error),
            error => Error::writing(output.path(), io::Error::other(error)),
        })
    }
}
