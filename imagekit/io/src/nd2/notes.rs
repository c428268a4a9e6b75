//! What users add to an acquisition. The pixels do not depend on it, so a chunk that cannot be read counts as left behind.

use std::sync::Arc;

use super::chunks::{self, ChunkMap};
use super::variant::Variant;
use crate::input_file::InputFile;

/// The fields that users fill in, by their numbers. The others repeat the instrument's settings.
const FIELDS: [(u8, &str); 10] = [
    (0, "Image ID"),
    (1, "Type"),
    (2, "Group"),
    (3, "Sample ID"),
    (4, "Author"),
    (7, "Sampling"),
    (8, "Location"),
    (10, "Conclusion"),
    (11, "Info 1"),
    (12, "Info 2"),
];

/// The elements of a page on which nothing is drawn.
const BLANK_PAGE: [&[u8]; 3] = [b"ReportObjects", b"Container", b"PicturePage"];

pub(super) struct Notes {
    pub info: Option<Arc<str>>,
    pub has_rois: bool,
    pub has_annotations: bool,
}

impl Notes {
    pub fn read(file: &InputFile, map: &ChunkMap) -> Self {
        let holds = |name, has: fn(&Variant) -> bool| {
            map.variant(file, [name]).map_or(true, |chunk| chunk.as_ref().is_some_and(has))
        };
        let text = map.variant(file, chunks::TEXT);
        let line = |(number, label)| {
            let field = text.as_ref().ok()?.as_ref()?.get(&format!("TextInfoItem_{number}"))?;
            Some(format!("{label}: {}", field.as_text()?))
        };
        let lines = Vec::from_iter(FIELDS.into_iter().filter_map(line));
        Self {
            info: (!lines.is_empty()).then(|| lines.join("\n").into()),
            has_rois: map.has_masks
                || holds(chunks::ROIS, lists_rois)
                || map.bytes(file, chunks::DRAWINGS).map_or(true, |xml| has_drawings(&xml)),
            has_annotations: text.is_err()
                || chunks::EVENTS.into_iter().any(|name| holds(name, |events| events.is_set("uiCount")))
                || holds(chunks::OWN_FIELDS, |fields| fields.list("vData").next().is_some()),
        }
    }
}

/// One list holds for all positions, and each position has another.
fn lists_rois(chunk: &Variant) -> bool {
    let is_filled = |list: &Variant, size: &str| {
        list.items()
            .any(|(name, count)| name.ends_with(size) && count.as_number().is_some_and(|count| count > 0.0))
    };
    is_filled(chunk, "Global_Size") || chunk.items().any(|(_, list)| is_filled(list, "Size"))
}

fn has_drawings(xml: &[u8]) -> bool {
    let mut tags = xml
        .split(|&byte| byte == b'<')
        .skip(1)
        .filter(|tag| tag.first().is_some_and(u8::is_ascii_alphabetic));
    tags.any(|tag| !BLANK_PAGE.iter().any(|name| tag.starts_with(name)))
}
