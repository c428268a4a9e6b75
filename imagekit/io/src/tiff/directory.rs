//! Encodes a TIFF file's header and its image file directories, in the machine's byte order.

use tiff_reader::{ByteOrder, Tag, TagValue};

pub const BYTE_ORDER: ByteOrder =
    if cfg!(target_endian = "big") { ByteOrder::BigEndian } else { ByteOrder::LittleEndian };

/// Classic TIFF, with offsets of 32 bits, or BigTIFF, with 64.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variant {
    Classic,
    Big,
}

impl Variant {
    /// The header of a file whose first directory follows at once.
    pub fn header(self) -> Vec<u8> {
        let mark = if cfg!(target_endian = "big") { b"MM" } else { b"II" };
        let (fields, length): (&[u16], _) = match self {
            Self::Classic => (&[42], 8),
            Self::Big => (&[43, 8, 0], 16),
        };
        [mark, bytemuck::cast_slice(fields), &self.word(length)].concat()
    }

    /// Offsets or byte counts as a tag's value.
    pub fn offsets(self, values: impl Iterator<Item = u64>) -> TagValue {
        match self {
            Self::Classic => TagValue::Long(values.map(|value| value as u32).collect()),
            Self::Big => TagValue::Long8(values.collect()),
        }
    }

    /// A directory at the offset `at`, followed by the values too long for its entries. Its length is even, and
    /// depends on neither offset.
    pub fn directory(self, tags: Vec<(u16, TagValue)>, at: u64, next: u64) -> Vec<u8> {
        let mut tags: Vec<_> = tags.into_iter().map(|(code, value)| Tag::new(code, value)).collect();
        tags.sort_by_key(|tag| tag.code);
        let word_bytes = self.word(0).len();
        let mut entries = match self {
            Self::Classic => (tags.len() as u16).to_ne_bytes().to_vec(),
            Self::Big => self.word(tags.len() as u64),
        };
        let values_at = at + (entries.len() + tags.len() * (4 + 2 * word_bytes) + word_bytes) as u64;
        let mut values = Vec::new();
        for tag in tags {
            entries.extend(tag.code.to_ne_bytes());
            entries.extend(tag.tag_type.to_code().to_ne_bytes());
            entries.extend(self.word(tag.count));
            let mut value = tag.value.encode(BYTE_ORDER);
            if value.len() <= word_bytes {
                value.resize(word_bytes, 0);
                entries.extend(value);
            } else {
                entries.extend(self.word(values_at + values.len() as u64));
                value.resize(value.len().next_multiple_of(2), 0);
                values.extend(value);
            }
        }
        [entries, self.word(next), values].concat()
    }

    fn word(self, value: u64) -> Vec<u8> {
        match self {
            Self::Classic => (value as u32).to_ne_bytes().to_vec(),
            Self::Big => value.to_ne_bytes().to_vec(),
        }
    }
}

/// The fraction nearest `value` among its continued fraction's, with terms that ImageJ's signed integers hold.
pub fn rational(value: f64) -> TagValue {
    let limit = f64::from(i32::MAX);
    let value = value.clamp(2.0 / limit, limit);
    let (mut before, mut best, mut rest) = ([0.0, 1.0], [1.0, 0.0], value);
    while (best[0] / best[1] - value).abs() > value * 1e-15 {
        let next = [0, 1].map(|n| rest.floor() * best[n] + before[n]);
        if !next.iter().all(|&term| term <= limit) {
            break;
        }
        (before, best, rest) = (best, next, rest.fract().recip());
    }
    TagValue::Rational(vec![best.map(|term| term as u32)])
}
