//! The notes and ROIs that a TIFF file of any dialect may have beside its description. They are noticed, but not read.

use super::container::Container;
use super::tags;
use super::vendor::{micromanager, scanimage};
use crate::{Metadata, exif};

/// Looks at the file's header, and at the tags of an image's first page.
pub fn notice(file: &Container, page: usize, metadata: &mut Metadata) {
    let mut stored = file.stored_tags(page).unwrap_or_default();
    stored.retain(|tag| exif::NOTES.contains(&tag.code));
    stored.sort_by_key(|tag| tag.code);
    stored.dedup_by_key(|tag| tag.code);
    for tag in stored {
        let bytes = file.bytes_at(tag.offset, tag.count).unwrap_or_default();
        match (tag.code == tags::ARTIST).then(|| scanimage::has_drawn_rois(&bytes)).flatten() {
            Some(has_rois) => metadata.has_rois |= has_rois,
            None => metadata.has_annotations |= !exif::is_blank(&bytes),
        }
    }
    metadata.has_annotations |=
        micromanager::has_comments_beyond(file, metadata.info.as_deref().unwrap_or(""));
}
