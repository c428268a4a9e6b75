//! Completes what a description says of an image with what its pages' own tags say.

use super::appearance;
use super::container::Container;
use super::imagej;
use super::imagej_blocks::Blocks;
use super::notes;
use super::page::Page;
use super::tags;
use crate::limits::MAX_PAGE_TABLES;
use crate::{ColorModel, Format, Lut, Metadata, PlaneIndex, PlaneTable, Result, SampleType};

/// Runs a function on the page at a position in the order t, z, c, and on its file.
pub type Visit<'a> = &'a dyn Fn(usize, &mut dyn FnMut(&Container, &Page)) -> Result<()>;

/// `described` with the axes, type and colour model of `metadata`, whose pages have `samples` channels each.
pub fn merged(metadata: Metadata, described: Metadata, samples: usize) -> Metadata {
    let Metadata { shape, sample_type, calibration, color, channel_names, .. } = metadata;
    let mut merged = Metadata { shape, sample_type, calibration, color, channel_names, ..described };
    if !merged.planes.fits(shape) {
        let of_page = |plane: PlaneIndex| merged.planes.get(PlaneIndex { c: plane.c / samples, ..plane });
        merged.planes = PlaneTable::from_fn(shape, of_page);
    }
    let channels = std::mem::take(&mut merged.channels);
    merged.set_channels(channels);
    merged
}

/// Notes how the image looks. Where its pages have palettes that differ, it returns one for each.
pub fn read_appearance(metadata: &mut Metadata, format: Format, visit: Visit<'_>) -> Result<Vec<Lut>> {
    let (mut samples, mut is_indexed, mut blocks) = (1, false, None);
    visit(0, &mut |file, page| {
        appearance::read_image(file, page, metadata);
        samples = page.kind.shape.c;
        is_indexed = appearance::photometric(file, page) == Some(tags::PHOTOMETRIC_PALETTE);
        // Micro-Manager writes ImageJ's tags beside its own description.
        let has_blocks = format != Format::Tiff && file.description(imagej::describes).is_some();
        blocks = has_blocks.then(|| Blocks::read(file)).flatten();
    })?;
    let table_of = |position| {
        let mut found = None;
        visit(position, &mut |file, page| found = appearance::read_channel(file, page)).map(|()| found)
    };
    // ImageJ repeats on every page the table of whichever channel it showed. LSM has colours of its own.
    let pages = metadata.shape.c / samples;
    let counts = format != Format::Lsm && (pages == 1 || format != Format::ImageJTiff || blocks.is_none());
    if counts && pages <= MAX_PAGE_TABLES && !metadata.color.is_rgb() {
        let mut tables = Vec::new();
        for page in 0..pages {
            tables.push(table_of(page)?.filter(|(_, range)| pages == 1 || range.is_none()));
        }
        if tables.iter().any(Option::is_some) {
            let channel = |c: usize| {
                let (mut channel, is_opacity) =
                    (metadata.channel(c), metadata.color == ColorModel::GrayAlpha && c == 1);
                if let Some((lut, range)) = tables[c / samples].clone().filter(|_| !is_opacity) {
                    (channel.lut, channel.range) = (Some(lut), range.or(channel.range));
                }
                channel
            };
            let channels: Vec<_> = (0..metadata.shape.c).map(channel).collect();
            metadata.set_channels(channels);
        }
    }
    if let Some(blocks) = blocks {
        blocks.describe(metadata);
    }
    visit(0, &mut |file, page| notes::notice(file, page.index, metadata))?;

    let may_differ = is_indexed
        && format == Format::Tiff
        && (metadata.shape.c, metadata.sample_type) == (1, SampleType::U8);
    let Some(first) = metadata.channel(0).lut.filter(|_| may_differ) else { return Ok(Vec::new()) };
    let (mut tables, mut differs) = (vec![first], false);
    for position in 1..metadata.shape.plane_count() {
        let table = table_of(position)?.map_or_else(|| Lut::ramp([255; 3]), |(lut, _)| lut);
        let is_same = table == tables[0];
        differs |= !is_same;
        tables.push(if is_same { tables[0].clone() } else { table });
    }
    Ok(if differs { tables } else { Vec::new() })
}
