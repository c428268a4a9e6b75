//! Making a PNG look as its source did. PNG has a palette only for bytes, no min-is-white, and no premultiplied colours.

use std::io::Write;

use png::{BitDepth, ColorType, Encoder};

use crate::{ColorModel, Fact, Lut, Metadata, SampleType, Warning, palette};

pub(crate) fn holds(metadata: &Metadata, fact: Fact) -> bool {
    match fact {
        Fact::Transparency | Fact::Orientation => true,
        Fact::Inversion => table(metadata).is_some() || inverts(metadata),
        Fact::Luts => table(metadata).is_some(),
        Fact::Colors => {
            let colors = metadata.channels.iter().map(|channel| channel.color());
            table(metadata).is_some() || colors.eq([[255, 0, 0], [0, 255, 0], [0, 0, 255]].map(Some))
        }
        _ => false,
    }
}

/// Says how the samples are changed to keep the picture, if they are.
pub(super) fn warning(metadata: &Metadata) -> Option<Warning> {
    if inverts(metadata) {
        Some("PNG has no min-is-white, so the values are inverted to keep the picture".into())
    } else {
        is_premultiplied(metadata)
            .then(|| "PNG has no premultiplied colours, so they are divided by the opacity".into())
    }
}

/// The table that becomes the palette.
fn table(metadata: &Metadata) -> Option<Lut> {
    let is_indexed = (metadata.shape.c, metadata.sample_type) == (1, SampleType::U8);
    metadata.channel(0).lut.filter(|lut| is_indexed && lut.is_table() && lut.color() != Some([255; 3]))
}

fn inverts(metadata: &Metadata) -> bool {
    let is_inverted = metadata.channel(0).lut.is_some_and(|lut| lut.is_inverted());
    is_inverted && metadata.shape.c <= 2 && table(metadata).is_none()
}

fn is_premultiplied(metadata: &Metadata) -> bool {
    metadata.is_premultiplied && matches!(metadata.color, ColorModel::GrayAlpha | ColorModel::Rgba)
}

/// Sets the palette or a low depth, and changes the interleaved, native-endian samples where that is the only way.
pub(super) fn prepare(metadata: &Metadata, pixels: &mut Vec<u8>, encoder: &mut Encoder<'_, impl Write>) {
    let (bytes, count) = (metadata.sample_type.bytes(), metadata.shape.c);
    if is_premultiplied(metadata) {
        pixels.chunks_exact_mut(count * bytes).for_each(|pixel| divide_by_opacity(pixel, bytes));
    }
    if inverts(metadata) {
        pixels
            .chunks_exact_mut(count * bytes)
            .flat_map(|pixel| &mut pixel[..bytes])
            .for_each(|byte| *byte = !*byte);
    }
    let Some(table) = table(metadata) else { return };
    let is_depth = |&depth: &BitDepth| {
        palette::greys(depth as u16, false).as_ref() == Some(&table)
            && pixels.iter().all(|value| value >> depth as u8 == 0)
    };
    if let Some(depth) = [BitDepth::One, BitDepth::Two, BitDepth::Four].into_iter().find(is_depth) {
        let bits = depth as usize;
        let pack = |values: &[u8]| {
            values.iter().fold(0_u8, |byte, value| byte << bits | value) << (8 - bits * values.len())
        };
        *pixels = pixels.chunks(metadata.shape.x).flat_map(|row| row.chunks(8 / bits)).map(pack).collect();
        encoder.set_depth(depth);
    } else {
        encoder.set_color(ColorType::Indexed);
        encoder.set_palette(table.resampled(256).flatten().collect::<Vec<_>>());
    }
}

fn divide_by_opacity(pixel: &mut [u8], bytes: usize) {
    let value = |sample: &[u8]| match *sample {
        [first, second] => u64::from(u16::from_ne_bytes([first, second])),
        _ => sample[0].into(),
    };
    let (colors, opacity) = pixel.split_at_mut(pixel.len() - bytes);
    let (top, opacity) = ((1_u64 << (8 * bytes)) - 1, value(opacity));
    for sample in colors.chunks_exact_mut(bytes) {
        let divided = (value(sample) * top + opacity / 2).checked_div(opacity).unwrap_or(0).min(top);
        match sample {
            [byte] => *byte = divided as u8,
            _ => sample.copy_from_slice(&(divided as u16).to_ne_bytes()),
        }
    }
}
