//! The named chunks that a file is made of, and the map of them at its end.

use std::collections::HashMap;

use super::variant::Variant;
use crate::input_file::InputFile;
use crate::limits::{MAX_METADATA_BYTES, MAX_PLANES};
use crate::{Error, Result};

pub(super) const MAGIC: [u8; 4] = [0xda, 0xce, 0xbe, 0x0a];
const MAP_NAME: &str = "ND2 FILEMAP SIGNATURE NAME 0001";
const MAP_END: &[u8; 32] = b"ND2 CHUNK MAP SIGNATURE 0000001!";
pub(super) const FRAME_PREFIX: &str = "ImageDataSeq|";

/// The magic number, and the lengths of the name and of the data.
const HEADER_BYTES: usize = 16;

/// The chunks of metadata that are read. Version 3 of the format adds `LV` to the first three names.
pub(super) const ATTRIBUTES: [&str; 2] = ["ImageAttributesLV", "ImageAttributes"];
pub(super) const EXPERIMENT: [&str; 2] = ["ImageMetadataLV", "ImageMetadata"];
pub(super) const PICTURE: [&str; 2] = ["ImageMetadataSeqLV|0", "ImageMetadataSeq|0"];
/// These have a number for each frame: its time in ms, and the stage's x, y and z in µm.
pub(super) const TIMES: &str = "CustomData|AcqTimesCache";
pub(super) const STAGE: [&str; 3] = ["CustomData|X", "CustomData|Y", "CustomData|Z"];

/// What users add: the fields of the image's properties, ROIs, drawings, events, and fields of their own.
pub(super) const TEXT: [&str; 2] = ["ImageTextInfoLV", "ImageTextInfo"];
pub(super) const ROIS: &str = "CustomData|RoiMetadata_v1";
pub(super) const DRAWINGS: &str = "ReportObjects";
pub(super) const EVENTS: [&str; 3] = ["ImageEventsLV", "ImageEvents", "CustomData|ExperimentEventsV1_0"];
pub(super) const OWN_FIELDS: &str = "CustomData|CustomDescriptionV1_0";
const MASK_PREFIX: &str = "CustomDataSeq|RleZipBinarySequence";

/// Where the chunks begin.
pub(super) struct ChunkMap {
    metadata: HashMap<&'static str, u64>,
    /// By the frame's number, in order.
    pub frames: Vec<(usize, u64)>,
    /// Whether it has binary layers.
    pub has_masks: bool,
}

impl ChunkMap {
    pub fn read(file: &InputFile) -> Result<Self> {
        let mut end = [0; 40];
        let offset = file.length.saturating_sub(end.len() as u64);
        file.read_header(offset, &mut end).map_err(|error| Error::reading(&file.path, error))?;
        let Some(offset) = end.strip_prefix(MAP_END).and_then(<[u8]>::first_chunk) else {
            return Err(Error::truncated(&file.path, "it does not end with a map of its chunks"));
        };
        let entries = contents(file, u64::from_le_bytes(*offset), MAP_NAME)?;

        let damaged = || Error::damaged(&file.path, "its map of chunks cannot be read");
        let (mut map, mut rest) =
            (Self { metadata: HashMap::new(), frames: Vec::new(), has_masks: false }, &entries[..]);
        while !rest.starts_with(MAP_END) {
            let (name, after) =
                rest.split_at(rest.iter().position(|&byte| byte == b'!').ok_or_else(damaged)?);
            let offset = u64::from_le_bytes(*after[1..].first_chunk().ok_or_else(damaged)?);
            // The length that follows is wrong in some files. Each chunk has its own.
            rest = after.get(17..).ok_or_else(damaged)?;
            let name = str::from_utf8(name).unwrap_or_default();
            let wanted = [ATTRIBUTES, EXPERIMENT, PICTURE, TEXT].into_iter().flatten();
            let mut wanted = wanted.chain([TIMES, ROIS, DRAWINGS, OWN_FIELDS]).chain(STAGE).chain(EVENTS);
            map.has_masks |= name.starts_with(MASK_PREFIX);
            if let Some(number) = name.strip_prefix(FRAME_PREFIX) {
                let number: usize = number.parse().map_err(|_| damaged())?;
                if number >= MAX_PLANES {
                    let limit = format!("{MAX_PLANES} frames");
                    return Err(Error::too_large(&file.path, format!("frame {number}"), limit));
                }
                map.frames.push((number, offset));
            } else if let Some(name) = wanted.find(|wanted| *wanted == name) {
                map.metadata.insert(name, offset);
            }
        }
        // Of two entries with one name, the later holds.
        map.frames.reverse();
        map.frames.sort_by_key(|&(number, _)| number);
        map.frames.dedup_by_key(|&mut (number, _)| number);
        Ok(map)
    }

    /// The structure in the first of these chunks that the file has.
    pub fn variant<const N: usize>(&self, file: &InputFile, names: [&str; N]) -> Result<Option<Variant>> {
        let Some((name, &offset)) = names.into_iter().find_map(|name| self.metadata.get_key_value(name))
        else {
            return Ok(None);
        };
        let parsed = Variant::parse(&contents(file, offset, name)?);
        parsed.map(Some).map_err(|fault| Error::damaged(&file.path, format!("its chunk {name} {fault}")))
    }

    /// The bytes of a chunk; none if the file lacks it.
    pub fn bytes(&self, file: &InputFile, name: &str) -> Result<Vec<u8>> {
        self.metadata.get(name).map_or(Ok(Vec::new()), |&offset| contents(file, offset, name))
    }

    /// The numbers in a chunk, likewise.
    pub fn numbers(&self, file: &InputFile, name: &str) -> Result<Vec<f64>> {
        Ok(self.bytes(file, name)?.as_chunks().0.iter().copied().map(f64::from_le_bytes).collect())
    }
}

/// The offset and the length of the data of the chunk at `offset`, which must have this name and end within the file.
pub(super) fn locate(file: &InputFile, offset: u64, name: &str) -> Result<(u64, u64)> {
    let truncated = || Error::truncated(&file.path, format!("it ends before its chunk {name} does"));
    let mut header = vec![0; HEADER_BYTES + name.len() + 1];
    if offset.saturating_add(header.len() as u64) > file.length {
        return Err(truncated());
    }
    file.read_at(offset, &mut header).map_err(|error| Error::reading(&file.path, error))?;
    if header[..4] != MAGIC || header[HEADER_BYTES..].strip_suffix(b"!") != Some(name.as_bytes()) {
        return Err(Error::damaged(&file.path, format!("its chunk {name} is not where its map says")));
    }
    let number = |bytes: &[u8]| bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte));
    let (start, length) = (offset + HEADER_BYTES as u64 + number(&header[4..8]), number(&header[8..16]));
    if start.saturating_add(length) > file.length { Err(truncated()) } else { Ok((start, length)) }
}

fn contents(file: &InputFile, offset: u64, name: &str) -> Result<Vec<u8>> {
    let (start, length) = locate(file, offset, name)?;
    if length > MAX_METADATA_BYTES as u64 {
        let found = format!("a chunk {name} of {length} bytes");
        return Err(Error::too_large(&file.path, found, MAX_METADATA_BYTES));
    }
    let mut bytes = vec![0; length as usize];
    file.read_at(start, &mut bytes).map_err(|error| Error::reading(&file.path, error))?;
    Ok(bytes)
}
