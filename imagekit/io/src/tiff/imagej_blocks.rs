//! ImageJ's two private tags: one lists the lengths of blocks, and the other holds them. The first block names the kind
//! and number of the others: info, slice labels, display ranges, LUTs, and some that are not read.

use std::sync::Arc;

use tiff_reader::TagValue;

use super::appearance::{self, TABLE_COLORS};
use super::container::Container;
use super::tags;
use crate::{ColorModel, Format, Lut, Metadata, SampleType};

const MAGIC: [u8; 4] = *b"IJIJ";
const INFO: [u8; 4] = *b"info";
const LABELS: [u8; 4] = *b"labl";
const RANGES: [u8; 4] = *b"rang";
const LUTS: [u8; 4] = *b"luts";
const ROIS: [[u8; 4]; 2] = [*b"roi ", *b"over"];

/// ImageJ reads no longer list of kinds.
const MAX_HEADER_BYTES: u32 = 804;

#[derive(Default)]
pub struct Blocks {
    pub info: Option<Arc<str>>,
    /// In the order of the pages.
    pub labels: Vec<Option<Arc<str>>>,
    pub ranges: Vec<[f64; 2]>,
    pub luts: Vec<Option<Lut>>,
    /// Whether there is a selection or an overlay.
    pub has_rois: bool,
    /// Whether there are others, such as properties.
    pub has_more: bool,
}

impl Blocks {
    /// None if the file has none, or they are broken: the pixels do not depend on them.
    pub fn read(file: &Container) -> Option<Self> {
        let stored = file.stored_tags(0).ok()?;
        let find = |code| stored.iter().find(|tag| tag.code == code);
        let (lengths, contents) = (find(tags::IMAGEJ_BLOCK_LENGTHS)?, find(tags::IMAGEJ_BLOCKS)?);
        let lengths = file.longs_at(lengths.offset, lengths.count).ok()?;
        let (&header_bytes, mut lengths) =
            lengths.split_first().filter(|(bytes, _)| **bytes <= MAX_HEADER_BYTES)?;
        let header = file.longs_at(contents.offset, u64::from(header_bytes / 4)).ok()?;
        let kinds = header.strip_prefix(&[u32::from_be_bytes(MAGIC)])?.as_chunks().0;

        let (mut blocks, mut at, fields) =
            (Self::default(), contents.offset + u64::from(header_bytes), file.fields());
        let text = |bytes: &[u8]| {
            let units: Vec<_> = bytes.chunks_exact(2).map(|unit| fields.number(unit) as u16).collect();
            (!units.is_empty()).then(|| Arc::from(String::from_utf16_lossy(&units)))
        };
        for &[kind, count] in kinds {
            let (kind, own) = (kind.to_be_bytes(), lengths.split_off(..count as usize)?);
            let (start, total) = (at, own.iter().copied().map(u64::from).sum::<u64>());
            at = at.checked_add(total)?;
            if ![INFO, LABELS, RANGES, LUTS].contains(&kind) || own.len() > crate::limits::MAX_PLANES {
                *(if ROIS.contains(&kind) { &mut blocks.has_rois } else { &mut blocks.has_more }) = true;
                continue;
            }
            let bytes = file.bytes_at(start, total).ok()?;
            let mut rest = &bytes[..];
            let mut each = own.iter().map_while(|&length| rest.split_off(..length as usize));
            match kind {
                INFO => blocks.info = each.next().and_then(text),
                LABELS => blocks.labels = each.map(text).collect(),
                RANGES => {
                    let range =
                        |pair: &[u8]| [&pair[..8], &pair[8..]].map(|end| f64::from_bits(fields.number(end)));
                    blocks.ranges = each.next().unwrap_or_default().chunks_exact(16).map(range).collect();
                }
                _ => blocks.luts = each.map(lut).collect(),
            }
        }
        Some(blocks)
    }

    /// Gives the channels their tables and ranges, if there is one for each, and the image its info unless it has some.
    pub fn describe(&self, metadata: &mut Metadata) {
        let (count, offset) = (metadata.shape.c, range_offset(metadata.sample_type));
        if metadata.color == ColorModel::Channels && [self.luts.len(), self.ranges.len()].contains(&count) {
            let mut channels: Vec<_> = (0..count).map(|c| metadata.channel(c)).collect();
            for (c, channel) in channels.iter_mut().enumerate() {
                if let Some(Some(lut)) = self.luts.get(c).filter(|_| self.luts.len() == count) {
                    channel.lut = Some(lut.clone());
                }
                if self.ranges.len() == count {
                    channel.range = Some(self.ranges[c].map(|end| end - offset));
                }
            }
            metadata.set_channels(channels);
        }
        metadata.info = metadata.info.take().or_else(|| self.info.clone());
        metadata.has_rois |= self.has_rois;
        metadata.has_annotations |= self.has_more;
    }
}

fn lut(bytes: &[u8]) -> Option<Lut> {
    let color = |n: usize| [0, 1, 2].map(|part| bytes[part * TABLE_COLORS + n]);
    (bytes.len() == 3 * TABLE_COLORS).then(|| Lut::new((0..TABLE_COLORS).map(color))).flatten()
}

/// ImageJ holds signed 16-bit samples as unsigned ones, and states their display range so.
pub fn range_offset(sample_type: SampleType) -> f64 {
    if sample_type == SampleType::I16 { 32768.0 } else { 0.0 }
}

/// The tags that only the first page of an image with `samples` channels to a page has.
pub fn first_page_tags(metadata: &Metadata, samples: usize) -> Vec<(u16, TagValue)> {
    let text = |text: &Option<Arc<str>>| -> Vec<u8> {
        text.as_deref().unwrap_or_default().encode_utf16().flat_map(u16::to_ne_bytes).collect()
    };
    let mut kinds = Vec::new();
    if metadata.info.is_some() {
        kinds.push((INFO, vec![text(&metadata.info)]));
    }
    if metadata.planes.iter().any(|plane| plane.label.is_some()) {
        kinds.push((
            LABELS,
            metadata.planes.iter().step_by(samples).map(|plane| text(&plane.label)).collect(),
        ));
    }
    let mut entries = Vec::new();
    if metadata.shape.c > samples {
        kinds.extend(ranges(metadata).map(|block| (RANGES, vec![block])));
        kinds.extend(luts(metadata).map(|blocks| (LUTS, blocks)));
    } else if let Some(lut) = metadata.channel(0).lut.filter(|_| samples == 1)
        && appearance::page_palette(metadata, Format::ImageJTiff).is_none()
        && !lut.is_inverted()
        && lut.color() != Some([255; 3])
    {
        entries.push(appearance::color_map_tag(&lut, TABLE_COLORS));
    }
    if !kinds.is_empty() {
        let listed = kinds.iter().flat_map(|(kind, blocks)| [u32::from_be_bytes(*kind), blocks.len() as u32]);
        let header: Vec<_> =
            [u32::from_be_bytes(MAGIC)].into_iter().chain(listed).flat_map(u32::to_ne_bytes).collect();
        let blocks: Vec<_> =
            [header].into_iter().chain(kinds.into_iter().flat_map(|(_, blocks)| blocks)).collect();
        entries.push((
            tags::IMAGEJ_BLOCK_LENGTHS,
            TagValue::Long(blocks.iter().map(|block| block.len() as u32).collect()),
        ));
        entries.push((tags::IMAGEJ_BLOCKS, TagValue::Byte(blocks.concat())));
    }
    if let Some(date) = metadata.acquired {
        let text = format!("{:.19}", date.to_string()).replace('-', ":").replace('T', " ");
        entries.push((tags::DATE_TIME, TagValue::Ascii(text)));
    }
    entries
}

/// ImageJ wants a range for every channel, so one that has none gets the span of the others'.
fn ranges(metadata: &Metadata) -> Option<Vec<u8>> {
    let ranges = metadata.channels.iter().map(|channel| channel.range);
    let span = ranges.clone().flatten().reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])?;
    let offset = range_offset(metadata.sample_type);
    Some(
        ranges.flat_map(|range| range.unwrap_or(span)).flat_map(|end| (end + offset).to_ne_bytes()).collect(),
    )
}

/// A channel with no table is grey. Opacity is black, so that it adds nothing to a composite.
fn luts(metadata: &Metadata) -> Option<Vec<Vec<u8>>> {
    let colors: &[[u8; 3]] = match metadata.color {
        ColorModel::GrayAlpha => &[[255; 3], [0; 3]],
        ColorModel::Rgba => &[[255, 0, 0], [0, 255, 0], [0, 0, 255], [0; 3]],
        _ => &[],
    };
    let block = |c: usize| {
        let lut =
            metadata.channel(c).lut.unwrap_or_else(|| Lut::ramp(colors.get(c).copied().unwrap_or([255; 3])));
        (0..3).flat_map(|part| lut.resampled(TABLE_COLORS).map(move |color| color[part])).collect()
    };
    let is_stated = !colors.is_empty() || metadata.channels.iter().any(|channel| channel.lut.is_some());
    is_stated.then(|| (0..metadata.shape.c).map(block).collect())
}
