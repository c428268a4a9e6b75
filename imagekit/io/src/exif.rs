//! The orientation, the resolution, the date and the notes in the EXIF data of JPEG and PNG, which is a small TIFF file.

use crate::units::{by_resolution, positive};
use crate::{Calibration, DateTime, Orientation};

const DESCRIPTION: u16 = 270;
const ORIENTATION: u16 = 274;
const RESOLUTIONS: [u16; 2] = [282, 283];
const RESOLUTION_UNIT: u16 = 296;
const DATE_TIME: u16 = 306;
const EXPOSURE_TIME: u16 = 33434;
const EXIF_DIRECTORY: u16 = 34665;
const DATE_TIME_ORIGINAL: u16 = 36867;
const USER_COMMENT: u16 = 37510;
const SHORT: u16 = 3;
const RATIONAL: u16 = 5;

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

    /// A tag of the directory that tells how the picture was taken.
    fn entry_of_taking(self, code: u16) -> Option<&'a [u8]> {
        self.entry_in(&self.entry(EXIF_DIRECTORY)?[8..], code)
    }

    /// The value of a tag of the first directory that holds a whole number.
    fn whole(self, code: u16) -> Option<u16> {
        let entry = self.entry(code)?;
        let length = if self.number(&entry[2..4]) == usize::from(SHORT) { 2 } else { 4 };
        u16::try_from(self.number(&entry[8..8 + length])).ok()
    }

    /// The value of a tag of the first directory that holds a fraction.
    fn fraction(self, code: u16) -> Option<f64> {
        let entry = self.entry(code).filter(|entry| self.number(&entry[2..4]) == usize::from(RATIONAL))?;
        let (above, below) = self.0.get(self.number(&entry[8..])..)?.get(..8)?.split_at(4);
        Some(self.number(above) as f64 / self.number(below) as f64)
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
    Exif::new(exif).whole(ORIENTATION).map(Orientation::from_code).unwrap_or_default()
}

/// The size of a pixel by the resolution, whose unit is the inch unless the data says otherwise.
pub(crate) fn calibration(exif: &[u8]) -> Calibration {
    let exif = Exif::new(exif);
    match (RESOLUTIONS.map(|code| positive(exif.fraction(code)?.recip())), exif.whole(RESOLUTION_UNIT)) {
        ([Some(x), y], None | Some(2)) => by_resolution(x, y, 25400.0),
        ([Some(x), y], Some(3)) => by_resolution(x, y, 1e4),
        _ => Calibration::default(),
    }
}

/// Whether a camera took the picture. Its resolution is then that of a print, and says nothing of the subject.
pub(crate) fn is_photograph(exif: &[u8]) -> bool {
    Exif::new(exif).entry_of_taking(EXPOSURE_TIME).is_some()
}

/// When the picture was taken, or else last changed.
pub(crate) fn date(exif: &[u8]) -> Option<DateTime> {
    let exif = Exif::new(exif);
    let parse = |entry| DateTime::parse(str::from_utf8(exif.bytes(entry)?).ok()?.trim_end_matches('\0'));
    [exif.entry_of_taking(DATE_TIME_ORIGINAL), exif.entry(DATE_TIME)].into_iter().flatten().find_map(parse)
}

/// Whether the data has a description, a comment or another of the [`NOTES`].
pub(crate) fn has_notes(exif: &[u8]) -> bool {
    let exif = Exif::new(exif);
    // Its first bytes name its encoding.
    let comment = || exif.bytes(exif.entry_of_taking(USER_COMMENT)?)?.get(8..);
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

#[cfg(test)]
mod tests {
    #[test]
    fn the_date_of_taking_prevails_over_that_of_the_last_change() {
        let entry = |code: u16, kind: u16, count: u32, value: u32| {
            [&code.to_le_bytes()[..], &kind.to_le_bytes(), &count.to_le_bytes(), &value.to_le_bytes()]
                .concat()
        };
        let date = |original: &[u8; 20]| {
            let first = [entry(306, 2, 20, 56), entry(34665, 4, 1, 38)].concat();
            let directories =
                [&[2, 0], &first[..], &[0; 4], &[1, 0], &entry(36867, 2, 20, 76), &[0; 4]].concat();
            let exif = [b"II*\0\x08\0\0\0", &directories[..], b"2021:02:03 04:05:06\0", original].concat();
            super::date(&exif).map(|date| date.to_string())
        };
        assert_eq!(date(b"2020:12:31 23:59:58\0").as_deref(), Some("2020-12-31T23:59:58"));
        assert_eq!(date(b"    :  :     :  :  \0").as_deref(), Some("2021-02-03T04:05:06"));
    }
}
