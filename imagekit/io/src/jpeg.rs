//! JPEG: one plane of 8-bit grey or colour.

use std::path::Path;

use jpeg_decoder::{ColorTransform, Decoder, PixelFormat, UnsupportedFeature};

use crate::input_file::contents;
use crate::interleaved::{whole_image, whole_size};
use crate::limits::MAX_BLOCK_BYTES;
use crate::units::{by_resolution, positive};
use crate::{
    Calibration, ColorModel, Error, Format, ImageFile, Metadata, Orientation, Result, SampleType, Shape, exif,
};

/// Huffman coding spends at least one bit on each block of 8 x 8 pixels.
pub(crate) const MAX_PIXELS_PER_BYTE: usize = 512;

/// Sixteen whole segments. Further comments count as annotations, so that the info text fits any output.
const MAX_COMMENT_BYTES: usize = 1 << 20;

pub(crate) const START_OF_IMAGE: [u8; 2] = [0xff, 0xd8];
pub(crate) const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];

/// The decoder makes up whatever is missing before an end marker, so this is put there. It has eight stuffed bytes of ones,
/// which are no Huffman code and as many as the decoder reads ahead; and then three that it refuses among pixels. While it
/// seeks a marker it passes over them all.
const END_GUARD: &[u8] = b"\xff\0\xff\0\xff\0\xff\0\xff\0\xff\0\xff\0\xff\0\xff\xff\0";

/// What a stream's markers say of its colours and orientation.
#[derive(Default)]
pub(crate) struct Markers {
    jfif: bool,
    /// 0 for none, 1 for YCbCr and 2 for YCCK.
    adobe_transform: Option<u8>,
    /// The id and the sampling factors of each.
    components: Vec<(u8, u8)>,
    orientation: Option<Orientation>,
    /// Where the first end marker after the header is.
    end: Option<usize>,
}

impl Markers {
    /// Reads up to the first scan. A malformed stream is left to the decoder.
    pub fn read(stream: &[u8]) -> Self {
        let (mut markers, mut rest) = (Self::default(), stream);
        while let Some((code, segment)) = next_segment(&mut rest) {
            match code {
                0xda => break,
                0xe0 if segment.starts_with(b"JFIF\0") => markers.jfif = true,
                0xe1 if segment.starts_with(b"Exif\0\0") => {
                    markers.orientation.get_or_insert_with(|| exif::orientation(segment));
                }
                0xee if segment.starts_with(b"Adobe") => markers.adobe_transform = segment.get(11).copied(),
                0xc0..=0xc3 => {
                    let components = segment.get(6..).unwrap_or_default().as_chunks().0;
                    markers.components = components.iter().map(|&[id, sampling, _]| (id, sampling)).collect();
                }
                _ => {}
            }
        }
        let end = rest.windows(2).position(|pair| pair == END_OF_IMAGE);
        Self { end: end.map(|end| stream.len() - rest.len() + end), ..markers }
    }

    /// The stream that was read, such that decoding fails if its pixels end early; `None` if it has no end marker.
    pub fn guarded(&self, stream: &[u8]) -> Option<Vec<u8>> {
        Some([&stream[..self.end?], END_GUARD, &END_OF_IMAGE].concat())
    }

    /// Whether three components are YCbCr rather than RGB, if the stream tells. As in libjpeg, JFIF prevails over
    /// Adobe's marker. Ids of 1, 2 and 3 tell nothing, since writers of TIFF give them to RGB too.
    pub fn is_ycbcr(&self) -> Option<bool> {
        let &[(a, first), (b, second), (c, third)] = &self.components[..] else { return None };
        match self.adobe_transform {
            _ if [a, b, c] == *b"RGB" => Some(false),
            _ if self.jfif => Some(true),
            Some(transform) => Some(transform != 0),
            // Only chroma is subsampled.
            None => (first != second || first != third).then_some(true),
        }
    }

    pub fn is_ycck(&self) -> bool {
        self.adobe_transform == Some(2)
    }
}

/// Moves `rest` past the next segment, and gives its marker's code and its content.
fn next_segment<'a>(rest: &mut &'a [u8]) -> Option<(u8, &'a [u8])> {
    while let [first, code, high, low, after @ ..] = *rest {
        // Pixels, fill bytes, and markers that have no segment.
        if *first != 0xff || matches!(code, 0x00 | 0x01 | 0xd0..=0xd9 | 0xff) {
            *rest = &rest[1..];
            continue;
        }
        let length = usize::from(u16::from_be_bytes([*high, *low])).saturating_sub(2);
        let (segment, later) = after.split_at_checked(length)?;
        *rest = later;
        return Some((*code, segment));
    }
    None
}

/// Comments, which may also follow a scan, become the info text, and EXIF gives the date. Other notes are only noticed.
fn read_notes(mut stream: &[u8], metadata: &mut Metadata) {
    let mut info = String::new();
    while let Some((code, segment)) = next_segment(&mut stream) {
        metadata.has_annotations |= match code {
            0xfe if !exif::is_blank(segment) => {
                let latin = |_| encoding_rs::WINDOWS_1252.decode_without_bom_handling(segment).0;
                let text = str::from_utf8(segment).map_or_else(latin, Into::into);
                let text = text.trim_end_matches('\0');
                let is_kept = info.len() + text.len() <= MAX_COMMENT_BYTES
                    && !text.contains(|c: char| c.is_control() && !c.is_ascii_whitespace());
                if is_kept {
                    info.extend([if info.is_empty() { "" } else { "\n" }, text]);
                }
                !is_kept
            }
            0xe1 if segment.starts_with(b"Exif\0\0") => {
                metadata.acquired = metadata.acquired.or_else(|| exif::date(segment));
                exif::has_notes(segment)
            }
            // XMP, and Photoshop's resources, which hold IPTC's.
            0xe1 => segment.starts_with(b"http://ns.adobe.com/"),
            0xed => segment.starts_with(b"Photoshop"),
            _ => false,
        };
    }
    metadata.info = (!info.is_empty()).then(|| info.into());
}

/// The size of a pixel by EXIF's resolution, or else by JFIF's density, which holds only whole numbers.
fn calibration(mut stream: &[u8]) -> Calibration {
    let mut found = <[Calibration; 2]>::default();
    while let Some((code, segment)) = next_segment(&mut stream) {
        match (code, segment) {
            (0xda, _) => break,
            (0xe0, &[b'J', b'F', b'I', b'F', 0, _, _, unit @ (1 | 2), x0, x1, y0, y1, ..]) => {
                let size = |density| positive(f64::from(u16::from_be_bytes(density)).recip());
                // A screen's 72 and 96 dpi, in whole dots to the cm.
                let is_screen = unit == 2 && matches!([x0, x1], [0, 28 | 37 | 38]);
                if let Some(x) = size([x0, x1]).filter(|_| !is_screen) {
                    found[1] = by_resolution(x, size([y0, y1]), if unit == 1 { 25400.0 } else { 1e4 });
                }
            }
            (0xe1, _) if segment.starts_with(b"Exif\0\0") => {
                if exif::is_photograph(segment) {
                    return Calibration::default();
                }
                found[0] = exif::calibration(segment);
            }
            _ => {}
        }
    }
    found.into_iter().find(|calibration| calibration.x.is_some()).unwrap_or_default()
}

pub(crate) fn open(path: &Path) -> Result<ImageFile> {
    let bytes = contents(path, "a JPEG file", MAX_BLOCK_BYTES)?;
    let Markers { orientation, end, .. } = Markers::read(&bytes);
    let mut metadata =
        Metadata { orientation: orientation.unwrap_or_default(), ..read_header(path, &bytes)? };
    metadata.calibration = calibration(&bytes);
    read_notes(&bytes[..end.unwrap_or(bytes.len())], &mut metadata);
    Ok(whole_image(path, Format::Jpeg, metadata, decode))
}

fn read_header(path: &Path, mut bytes: &[u8]) -> Result<Metadata> {
    let mut decoder = Decoder::new(&mut bytes);
    decoder.read_info().map_err(|error| decoding_error(path, error))?;
    let info = decoder.info().ok_or_else(|| Error::damaged(path, "it has no frame"))?;
    let (color, c) = match info.pixel_format {
        PixelFormat::L8 => (ColorModel::Channels, 1),
        PixelFormat::RGB24 => (ColorModel::Rgb, 3),
        PixelFormat::L16 => return Err(Error::unsupported(path, "JPEG of more than 8 bits")),
        PixelFormat::CMYK32 => return Err(Error::unsupported(path, "CMYK JPEG")),
    };
    let (x, y) = (usize::from(info.width), usize::from(info.height));

    // `bytes` is now what follows the header, and so excludes a thumbnail's end marker.
    if !bytes.windows(2).rev().any(|pair| pair == END_OF_IMAGE) {
        return Err(Error::truncated(path, "it has no end marker"));
    }
    if x * y / MAX_PIXELS_PER_BYTE > bytes.len() {
        return Err(Error::damaged(path, format!("it claims {x} x {y} pixels in {} bytes", bytes.len())));
    }
    let metadata = Metadata { color, ..Metadata::new(Shape { t: 1, z: 1, c, y, x }, SampleType::U8) };
    whole_size(path, &metadata)?;
    Ok(metadata)
}

fn decode(path: &Path) -> Result<Vec<u8>> {
    let bytes = contents(path, "a JPEG file", MAX_BLOCK_BYTES)?;
    read_header(path, &bytes)?;
    let markers = Markers::read(&bytes);
    let guarded = markers.guarded(&bytes).ok_or_else(|| Error::truncated(path, "it has no end marker"))?;
    let mut decoder = Decoder::new(&guarded[..]);
    if let Some(is_ycbcr) = markers.is_ycbcr() {
        decoder.set_color_transform(if is_ycbcr { ColorTransform::YCbCr } else { ColorTransform::RGB });
    }
    decoder.decode().map_err(|error| decoding_error(path, error))
}

pub(crate) fn decoding_error(path: &Path, error: jpeg_decoder::Error) -> Error {
    match error {
        jpeg_decoder::Error::Io(error) => Error::reading(path, error),
        jpeg_decoder::Error::Unsupported(feature) => {
            let name = match feature {
                UnsupportedFeature::Hierarchical => "hierarchical JPEG".into(),
                UnsupportedFeature::ArithmeticEntropyCoding => "JPEG with arithmetic coding".into(),
                UnsupportedFeature::SamplePrecision(bits) => format!("JPEG of {bits} bits"),
                UnsupportedFeature::ComponentCount(count) => format!("JPEG of {count} components"),
                UnsupportedFeature::DNL => "JPEG whose header lacks its height".into(),
                UnsupportedFeature::SubsamplingRatio | UnsupportedFeature::NonIntegerSubsamplingRatio => {
                    "JPEG with this subsampling".into()
                }
                UnsupportedFeature::ColorTransform(space) => format!("JPEG in the colour space {space:?}"),
            };
            Error::unsupported(path, name)
        }
        error => Error::damaged(path, error),
    }
}
