//! The parts of a subblock's segment: a copy of its entry, XML, and pixels.

use super::directory::{DIMENSION_BYTES, ENTRY_BYTES, Entry};
use super::segment::{Kind, Segment, i32_at, u64_at};
use crate::input_file::InputFile;
use crate::{DateTime, Error, Result};

/// The sizes of its parts come before the entry.
const SIZES_BYTES: usize = 16;
/// The least that the sizes and the entry take up.
pub const HEAD_BYTES: u64 = 256;
/// How much of the XML is searched for the stage's position.
const MAX_TAG_BYTES: u64 = 1 << 16;

pub struct Subblock<'a> {
    segment: Segment<'a>,
    /// Within the segment, and the length.
    xml: (u64, u64),
    /// Where in the file the pixels begin.
    pub data_offset: u64,
    pub data_bytes: u64,
}

impl<'a> Subblock<'a> {
    pub fn open(file: &'a InputFile, entry: &Entry) -> Result<Self> {
        let segment = Segment::at(file, entry.offset, Kind::Subblock)?;
        let head = segment.read(0, (SIZES_BYTES + ENTRY_BYTES) as u64)?;
        let copy = &head[SIZES_BYTES..];
        if (i32_at(copy, 2), i32_at(copy, 18)) != (entry.pixel_type, entry.compression) {
            return Err(Error::damaged(&file.path, "a subblock is not what the directory says"));
        }
        let [xml_bytes, dimensions] =
            [i32_at(&head, 0), i32_at(copy, 28)].map(|n| u64::from(n.cast_unsigned()));
        let xml_start = HEAD_BYTES.max(head.len() as u64 + dimensions * DIMENSION_BYTES as u64);
        let data_bytes = u64_at(&head, 8);
        let data_offset = segment.locate(xml_start + xml_bytes, data_bytes)?;
        Ok(Self { segment, xml: (xml_start, xml_bytes), data_offset, data_bytes })
    }

    /// The start of its XML.
    fn tags(&self) -> Option<String> {
        let xml = self.segment.read(self.xml.0, self.xml.1.min(MAX_TAG_BYTES)).ok()?;
        Some(String::from_utf8_lossy(&xml).into_owned())
    }

    /// When it was taken, and the focus in µm.
    pub fn time_and_focus(&self) -> (Option<DateTime>, Option<f64>) {
        let xml = self.tags().unwrap_or_default();
        let time = tag_text(&xml, "<AcquisitionTime>").and_then(DateTime::parse);
        (time, tag_text(&xml, "<FocusPosition>").and_then(|text| text.parse().ok()))
    }

    /// The stage's x, y and focus in µm.
    pub fn stage_position(&self) -> Option<[f64; 3]> {
        let xml = self.tags()?;
        let number = |tag| tag_text(&xml, tag)?.parse::<f64>().ok().filter(|number| number.is_finite());
        Some([
            number("<StageXPosition>")?,
            number("<StageYPosition>")?,
            number("<FocusPosition>").unwrap_or(0.0),
        ])
    }
}

fn tag_text<'a>(xml: &'a str, tag: &str) -> Option<&'a str> {
    Some(xml.split_once(tag)?.1.split_once('<')?.0.trim())
}
