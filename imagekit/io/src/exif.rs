//! The orientation in the EXIF data of JPEG and PNG, which is a small TIFF file.

use crate::Orientation;

const ORIENTATION: u16 = 274;
const SHORT: u16 = 3;

/// Upright unless the data says otherwise.
pub(crate) fn orientation(exif: &[u8]) -> Orientation {
    let exif = exif.strip_prefix(b"Exif\0\0").unwrap_or(exif);
    let number = |bytes: &[u8]| {
        let push = |number: usize, &byte: &u8| number << 8 | usize::from(byte);
        if exif.starts_with(b"MM") { bytes.iter().fold(0, push) } else { bytes.iter().rfold(0, push) }
    };
    let code = || {
        let (count, entries) = exif.get(number(exif.get(4..8)?)..)?.split_at_checked(2)?;
        let mut entries = entries.chunks_exact(12).take(number(count));
        let entry = entries.find(|entry| number(&entry[..2]) == usize::from(ORIENTATION))?;
        let length = if number(&entry[2..4]) == usize::from(SHORT) { 2 } else { 4 };
        u16::try_from(number(&entry[8..8 + length])).ok()
    };
    code().map(Orientation::from_code).unwrap_or_default()
}

/// EXIF data that holds only an orientation.
pub(crate) fn encode(orientation: Orientation) -> Vec<u8> {
    let directory = [1, ORIENTATION, SHORT, 0, 1, orientation.code(), 0, 0, 0];
    b"MM\0*\0\0\0\x08".iter().copied().chain(directory.into_iter().flat_map(u16::to_be_bytes)).collect()
}
