//! What is attached to a file beside its pixels and its XML.

use super::segment::{FileHeader, Kind, Segment, i32_at, u64_at, unpadded};
use crate::Result;
use crate::input_file::InputFile;

const ENTRY_BYTES: usize = 128;
/// Where in an attachment of time stamps or events their number lies. They follow it.
const COUNT_AT: u64 = 260;

/// The types of time stamps, and of what the instrument notes: focus positions, LUTs, Airyscan's fibres and settings.
const OF_THE_INSTRUMENT: [&[u8]; 7] =
    [b"CZTIMS", b"CZFOC", b"CZLUT", b"CZFBMX", b"CZEXP", b"CZHWS", b"CZMVM"];

fn entries(file: &InputFile, header: &FileHeader) -> Result<Vec<u8>> {
    if header.attachments == 0 {
        return Ok(Vec::new());
    }
    let directory = Segment::at(file, header.attachments, Kind::AttachmentDirectory)?;
    directory.read(256, directory.count()? * ENTRY_BYTES as u64)
}

fn content_type(entry: &[u8]) -> &[u8] {
    unpadded(&entry[40..48])
}

/// An attachment that is a list, and how long that is.
fn list<'a>(file: &'a InputFile, entry: &[u8]) -> Result<(Segment<'a>, u64)> {
    let attachment = Segment::at(file, u64_at(entry, 12), Kind::Attachment)?;
    let count = i32_at(&attachment.read(COUNT_AT, 4)?, 0).cast_unsigned();
    Ok((attachment, count.into()))
}

/// In seconds; none if there are none.
pub fn time_stamps(file: &InputFile, header: &FileHeader) -> Result<Vec<f64>> {
    let entries = entries(file, header)?;
    let holds_stamps = |entry: &&[u8]| content_type(entry) == b"CZTIMS" && i32_at(entry, 20) == 0;
    let Some(entry) = entries.chunks_exact(ENTRY_BYTES).find(holds_stamps) else { return Ok(Vec::new()) };
    let (attachment, count) = list(file, entry)?;
    let stamps = attachment.read(COUNT_AT + 4, count * 8)?;
    Ok(stamps.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect())
}

/// Whether it has events, a slide's label, the results of an analysis, or the like.
pub fn has_annotations(file: &InputFile, header: &FileHeader) -> bool {
    entries(file, header).unwrap_or_default().chunks_exact(ENTRY_BYTES).any(|entry| {
        match content_type(entry) {
            b"CZEVL" => list(file, entry).is_ok_and(|(_, count)| count > 0),
            other => !OF_THE_INSTRUMENT.contains(&other) && unpadded(&entry[48..]) != b"Thumbnail",
        }
    })
}
