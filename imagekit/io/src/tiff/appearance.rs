//! The tags that say how a page looks: its palette, min-is-white, opacity and orientation.

use tiff_reader::constants::{TAG_EXTRA_SAMPLES, TAG_PHOTOMETRIC_INTERPRETATION};
use tiff_reader::{ExtraSample, TagValue};

use super::container::Container;
use super::page::Page;
use super::stored_tags::StoredTag;
use super::tags;
use crate::{ChannelInfo, ColorModel, DateTime, Format, Lut, Metadata, Orientation, SampleType, palette};

/// The colours of ImageJ's tables, and of a byte.
pub const TABLE_COLORS: usize = 256;
/// The colours of a palette for 16 bits.
const WIDE_COLORS: usize = 1 << 16;

/// Notes the orientation, the kind of opacity and, if there is none yet, the date.
pub fn read_image(file: &Container, page: &Page, metadata: &mut Metadata) {
    let stored = file.stored_tags(page.index).unwrap_or_default();
    let find = |code| stored.iter().copied().find(|tag| tag.code == code);
    let code = find(tags::ORIENTATION).and_then(|tag| shorts(file, StoredTag { count: 1, ..tag }));
    metadata.orientation = code.map(|code| Orientation::from_code(code[0])).unwrap_or_default();
    let date = || DateTime::parse(&file.tag_text(find(tags::DATE_TIME)?, 40)?);
    metadata.acquired = metadata.acquired.or_else(date);
    metadata.is_premultiplied = matches!(metadata.color, ColorModel::GrayAlpha | ColorModel::Rgba)
        && matches!(
            file.tiff.ifds()[page.index].extra_samples().as_deref(),
            Ok([ExtraSample::AssociatedAlpha])
        );
}

/// The table, and for a wide palette the range, of a page's first sample, if it is not plain grey.
pub fn read_channel(file: &Container, page: &Page) -> Option<(Lut, Option<[f64; 2]>)> {
    let (bits, photometric) = (page.layout.bits_per_sample, photometric(file, page));
    let is_indexed = photometric == Some(tags::PHOTOMETRIC_PALETTE);
    let is_inverted = photometric == Some(tags::PHOTOMETRIC_MIN_IS_WHITE);
    let colors = || {
        let tag = file.stored_tag(page.index, tags::COLOR_MAP).ok()?;
        color_map(file, tag.filter(|_| page.kind.shape.c == 1)?)
    };
    // Beside deeper samples ImageJ keeps a table of its own size, which it spreads over the display range.
    let colors = (is_indexed || bits > 8).then(colors).flatten();
    match (colors, page.kind.sample_type) {
        (Some(colors), SampleType::U8) if colors.len() <= TABLE_COLORS => {
            Some((palette::table(colors)?, None))
        }
        (Some(colors), _) if colors.len() == TABLE_COLORS => Some((Lut::new(colors)?, None)),
        (Some(mut colors), SampleType::U16) if is_indexed && colors.len() == 1 << bits => {
            colors.resize(WIDE_COLORS, colors[colors.len() - 1]);
            Some((palette::table(colors)?, Some([0.0, u16::MAX.into()])))
        }
        _ if bits < 8 && page.kind.shape.c == 1 => Some((palette::greys(bits, is_inverted)?, None)),
        _ => is_inverted.then(|| (Lut::inverted(), None)),
    }
}

pub fn photometric(file: &Container, page: &Page) -> Option<u16> {
    file.tiff.ifds()[page.index].photometric_interpretation()
}

fn shorts(file: &Container, tag: StoredTag) -> Option<Vec<u16>> {
    let (bytes, fields) = (file.bytes_at(tag.offset, tag.count.checked_mul(2)?).ok()?, file.fields());
    Some(bytes.chunks(2).map(|short| fields.number(short) as u16).collect())
}

/// At least two colours. A map that is all black says nothing.
fn color_map(file: &Container, tag: StoredTag) -> Option<Vec<[u8; 3]>> {
    let count = (tag.count / 3) as usize;
    let values = shorts(file, Some(tag).filter(|_| (2..=WIDE_COLORS).contains(&count))?)?;
    // Some writers store bytes where the standard has 16 bits.
    let shift = match *values.iter().max()? {
        0 => return None,
        1..=255 => 0,
        _ => 8,
    };
    Some((0..count).map(|n| [0, 1, 2].map(|part| (values[part * count + n] >> shift) as u8)).collect())
}

/// How many channels a written page holds. ImageJ interleaves only bytes of RGB, and shows other colour images as composites.
pub fn samples_per_page(metadata: &Metadata, format: Format) -> usize {
    match (format, metadata.color, metadata.sample_type) {
        (_, ColorModel::Channels, _) => 1,
        (Format::OmeTiff, ..) | (_, ColorModel::Rgb | ColorModel::Rgba, SampleType::U8) => metadata.shape.c,
        _ => 1,
    }
}

/// The tags of each page of `samples` channels.
pub fn page_tags(metadata: &Metadata, format: Format, samples: usize) -> Vec<(u16, TagValue)> {
    let short = |value: u16| TagValue::Short(vec![value]);
    let is_inverted = |channel: &ChannelInfo| channel.lut.as_ref().is_some_and(Lut::is_inverted);
    let greys =
        if samples == 2 { metadata.channels.get(..1).unwrap_or_default() } else { &metadata.channels };
    let mut entries = Vec::new();
    let photometric = if samples > 2 {
        tags::PHOTOMETRIC_RGB
    } else if !greys.is_empty() && greys.iter().all(is_inverted) {
        tags::PHOTOMETRIC_MIN_IS_WHITE
    } else if let Some((lut, count)) = page_palette(metadata, format) {
        entries.push(color_map_tag(lut, count));
        tags::PHOTOMETRIC_PALETTE
    } else {
        tags::PHOTOMETRIC_MIN_IS_BLACK
    };
    entries.push((TAG_PHOTOMETRIC_INTERPRETATION, short(photometric)));
    if matches!(samples, 2 | 4) {
        let alpha = if metadata.is_premultiplied { tags::ASSOCIATED_ALPHA } else { tags::UNASSOCIATED_ALPHA };
        entries.push((TAG_EXTRA_SAMPLES, short(alpha)));
    }
    if metadata.orientation != Orientation::Upright {
        entries.push((tags::ORIENTATION, short(metadata.orientation.code())));
    }
    entries
}

/// The table that the pages themselves hold, with its length. OME-XML has an attribute for a channel's mere colour.
pub fn page_palette(metadata: &Metadata, format: Format) -> Option<(&Lut, usize)> {
    let [ChannelInfo { lut: Some(lut), .. }] = &metadata.channels[..] else { return None };
    let count = match (metadata.sample_type, lut.colors().len()) {
        (SampleType::U8, _) => TABLE_COLORS,
        (SampleType::U16, WIDE_COLORS) => WIDE_COLORS,
        _ => return None,
    };
    let is_needed = (lut.is_table() || format == Format::ImageJTiff) && lut.color() != Some([255; 3]);
    is_needed.then_some((lut, count))
}

pub fn color_map_tag(lut: &Lut, count: usize) -> (u16, TagValue) {
    let part = |n: usize| lut.resampled(count).map(move |color| u16::from(color[n]) * 257);
    (tags::COLOR_MAP, TagValue::Short((0..3).flat_map(part).collect()))
}
