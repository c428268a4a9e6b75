//! The 1024 bytes that both kinds of file begin with.

use std::path::Path;
use std::sync::Arc;

use crate::input_file::InputFile;
use crate::raster::{Raster, Stored};
use crate::{Error, Format, Result, SampleType, Shape, limits};

pub(super) const HEADER_BYTES: usize = 1024;

// Offsets of the fields that both kinds have. The lengths, the cell and the axes are three words each.
const LENGTHS: usize = 0;
const MODE: usize = 12;
pub(super) const CELL: usize = 40;
pub(super) const AXES: usize = 64;
const EXTENDED_BYTES: usize = 92;
const DELTAVISION_ID: usize = 96;
const MAP: usize = 208;
const MACHINE_STAMP: usize = 212;
const TITLES: usize = 224;
const TITLE_BYTES: usize = 80;

/// Numbers in a file's byte order.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a> {
    pub bytes: &'a [u8],
    pub is_big_endian: bool,
}

impl Fields<'_> {
    fn little_endian<const N: usize>(self, at: usize) -> [u8; N] {
        std::array::from_fn(|n| self.bytes[at + if self.is_big_endian { N - 1 - n } else { n }])
    }

    pub fn u16(self, at: usize) -> u16 {
        u16::from_le_bytes(self.little_endian(at))
    }

    pub fn u32(self, at: usize) -> u32 {
        u32::from_le_bytes(self.little_endian(at))
    }

    /// The shortest decimal that gives the stored `f32`, so that 0.3 stays 0.3. A denormal is no measurement.
    pub fn f32(self, at: usize) -> f64 {
        let value = f32::from_bits(self.u32(at));
        if value.is_subnormal() { 0.0 } else { value.to_string().parse().unwrap_or(f64::NAN) }
    }

    pub fn f64(self, at: usize) -> f64 {
        f64::from_le_bytes(self.little_endian(at))
    }

    /// Three counts in a row.
    pub fn counts(self, at: usize) -> [usize; 3] {
        [at, at + 4, at + 8].map(|at| self.u32(at) as usize)
    }
}

/// Which of the two formats a file of `length` bytes that begins with `start` has, if any.
pub(crate) fn recognise(start: &[u8], length: u64) -> Option<Format> {
    identify(start, length).map(|(format, _)| format)
}

/// The format, and whether it is big-endian.
fn identify(bytes: &[u8], length: u64) -> Option<(Format, bool)> {
    let stamp = *bytes.get(MACHINE_STAMP)?;
    // Text has no zero bytes, and so no mode.
    let orders = [false, true].map(|is_big_endian| Fields { bytes, is_big_endian });
    let mut orders = orders.into_iter().filter(|fields| fields.u32(MODE) <= u16::MAX.into());
    let has_axes = |fields: &Fields<'_>| fields.counts(AXES).iter().all(|axis| (1..=3).contains(axis));
    if bytes[MAP..].starts_with(b"MAP") {
        // Writers get the stamp wrong, so it only decides what the numbers leave open.
        let rank = |fields: &Fields<'_>| (has_axes(fields), fields.is_big_endian == (stamp == 0x11));
        return orders.max_by_key(rank).map(|fields| (Format::Mrc, fields.is_big_endian));
    }
    if let Some(fields) = orders.clone().find(|fields| fields.u16(DELTAVISION_ID) == 0xc0a0) {
        return Some((Format::DeltaVision, fields.is_big_endian));
    }
    // Before 2000 MRC had no signature. Such a file is known by having the length that its header gives.
    let fits = |fields: &Fields<'_>| {
        let samples: u128 = fields.counts(LENGTHS).iter().map(|&count| count as u128).product();
        let start = HEADER_BYTES as u128 + u128::from(fields.u32(EXTENDED_BYTES));
        samples > 0 && [1, 2, 4, 8].iter().any(|bytes| start + samples * bytes == length.into())
    };
    orders.find(|fields| has_axes(fields) && fits(fields)).map(|fields| (Format::Mrc, fields.is_big_endian))
}

pub(super) struct Header {
    bytes: [u8; HEADER_BYTES],
    is_big_endian: bool,
}

/// The planes of a file, which follow each other and end within it.
pub(super) struct Sections {
    /// With every section along z, and the samples of a pixel along c.
    pub shape: Shape,
    pub raster: Raster,
    pub start: u64,
    pub bytes: u64,
}

impl Header {
    pub fn read(file: &InputFile) -> Result<Self> {
        let mut bytes = [0; HEADER_BYTES];
        file.read_header(0, &mut bytes).map_err(|error| Error::reading(&file.path, error))?;
        let (_, is_big_endian) = identify(&bytes, file.length)
            .ok_or_else(|| Error::damaged(&file.path, "it has no MRC header"))?;
        Ok(Self { bytes, is_big_endian })
    }

    pub fn fields(&self) -> Fields<'_> {
        Fields { bytes: &self.bytes, is_big_endian: self.is_big_endian }
    }

    pub fn mode(&self) -> u32 {
        self.fields().u32(MODE)
    }

    pub fn extended_bytes(&self) -> u64 {
        self.fields().u32(EXTENDED_BYTES).into()
    }

    /// The titles that are text, a line each. Writers count them wrongly, and newer headers keep numbers among them.
    pub fn titles(&self) -> Option<Arc<str>> {
        let titles = self.bytes[TITLES..].chunks(TITLE_BYTES).filter_map(|title| {
            let title = str::from_utf8(title).ok()?.trim_matches(['\0', ' ', '\n']);
            (title.len() > 3 && !title.contains(char::is_control)).then_some(title)
        });
        Some(Vec::from_iter(titles).join("\n")).filter(|text| !text.is_empty()).map(Into::into)
    }

    /// The type of the modes that both kinds of file share.
    pub fn common_type(&self, path: &Path) -> Result<Stored> {
        match self.mode() {
            1 => Ok(Stored::As(SampleType::I16)),
            2 => Ok(Stored::As(SampleType::F32)),
            6 => Ok(Stored::As(SampleType::U16)),
            3 | 4 => Err(Error::unsupported(path, "an image of complex samples")),
            101 => Err(Error::unsupported(path, "MRC of 4-bit samples")),
            mode => Err(Error::unsupported(path, format!("the pixel mode {mode}"))),
        }
    }

    /// The sections, given what the mode means.
    pub fn sections(&self, file: &InputFile, stored: Stored, samples: usize) -> Result<Sections> {
        let [x, y, z] = self.fields().counts(LENGTHS);
        if [x, y, z].contains(&0) {
            return Err(Error::damaged(&file.path, format!("it claims {z} sections of {x} x {y} pixels")));
        }
        let shape = Shape { t: 1, z, c: samples, y, x };
        limits::check(&file.path, shape)?;
        let row_step = x * samples * stored.bytes();
        let (start, bytes) = (HEADER_BYTES as u64 + self.extended_bytes(), row_step as u64 * y as u64);
        let end = u128::from(start) + u128::from(bytes) * z as u128;
        if end > file.length.into() {
            let detail = format!("its {z} sections need {end} bytes, and it has {}", file.length);
            return Err(Error::truncated(&file.path, detail));
        }
        let raster = Raster { stored, is_big_endian: self.is_big_endian, samples, row_step };
        Ok(Sections { shape, raster, start, bytes })
    }
}
