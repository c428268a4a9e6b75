//! The orientation and the notes in the EXIF data of JPEG and PNG, which is a small TIFF file.

use crate::Orientation;

const DESCRIPTION: u16 = 270;
const ORIENTATION: u16 = 274;
const EXIF_DIRECTORY: u16 = 34665;
const USER_COMMENT: u16 = 37510;
const SHORT: u16 = 3;

/// The tags in which people write: the page's name, the artist, the copyright, Windows's title, comment, author, keywords and
/// subject, and XMP, IPTC and Wang's annotations. TIFF shares them.
pub(crate) const NOTES: [u16; 11] = [285, 315, 33432, 40091, 40092, 40093, 40094, 40095, 700, 33723, 32932];

#[derive(Clone, Copy)]
struct Exif<'a>(&'a [u8]);

impl<'a> Exif<'a> {
    fn new(exif: &'a [u8]) -> Self {
        Self(exif.strip_prefix(b"Exif\0\0").unwrap_or(exif))
    }

    fn number(self, bytes: &[u8]) -> usize {
        let push = |number: usize, &byte: &u8| number << 8 | usize::from(byte);
        if self.0.starts_with(b"MM") { bytes.iter().fold(0, push) } else { bytes.iter().rfold(0, push) }
    }

    /// A tag of the directory whose offset is in `link`.
    fn entry_in(self, link: &[u8], code: u16) -> Option<&'a [u8]> {
        let (count, entries) = self.0.get(self.number(link)..)?.split_at_checked(2)?;
        let mut entries = entries.chunks_exact(12).take(self.number(count));
        entries.find(|entry| self.number(&entry[..2]) == usize::from(code))
    }

    /// A tag of the first directory.
    fn entry(self, code: u16) -> Option<&'a [u8]> {
        self.entry_in(self.0.get(4..8)?, code)
    }

    /// The value of a tag that holds bytes.
    fn bytes(self, entry: &'a [u8]) -> Option<&'a [u8]> {
        let count = self.number(&entry[4..8]);
        let value = if count <= 4 { &entry[8..] } else { self.0.get(self.number(&entry[8..])..)? };
        value.get(..count)
    }
}

/// Upright unless the data says otherwise.
pub(crate) fn orientation(exif: &[u8]) -> Orientation {
    let exif = Exif::new(exif);
    let code = || {
        let entry = exif.entry(ORIENTATION)?;
        let length = if exif.number(&entry[2..4]) == usize::from(SHORT) { 2 } else { 4 };
        u16::try_from(exif.number(&entry[8..8 + length])).ok()
    };
    code().map(Orientation::from_code).unwrap_or_default()
}

/// Whether the data has a description, a comment or another of the [`NOTES`].
pub(crate) fn has_notes(exif: &[u8]) -> bool {
    let exif = Exif::new(exif);
    // Its first bytes name its encoding.
    let comment = || exif.bytes(exif.entry_in(&exif.entry(EXIF_DIRECTORY)?[8..], USER_COMMENT)?)?.get(8..);
    let texts = NOTES.into_iter().chain([DESCRIPTION]).filter_map(|code| exif.bytes(exif.entry(code)?));
    !texts.chain(comment()).all(is_blank)
}

/// Cameras fill the texts that nobody wrote with zeros or spaces.
pub(crate) fn is_blank(text: &[u8]) -> bool {
    text.iter().all(|byte| *byte == 0 || byte.is_ascii_whitespace())
}

/// EXIF data that holds only an orientation.
pub(crate) fn encode(orientation: Orientation) -> Vec<u8> {
    let directory = [1, ORIENTATION, SHORT, 0, 1, orientation.code(), 0, 0, 0];
    b"MM\0*\0\0\0\x08".iter().copied().chain(directory.into_iter().flat_map(u16::to_be_bytes)).collect()
}
