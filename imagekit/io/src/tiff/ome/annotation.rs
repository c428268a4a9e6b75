//! The map annotation that holds what OME-XML has no element for. Its keys are `Mode`, `Range C`, `LUT C` and
//! `Label T Z C`, with indices from 0. A table is its colours in hexadecimal.

use std::collections::HashMap;

use roxmltree::Node;

use super::read::children;
use super::write::ANNOTATION_ID;
use crate::tiff::{appearance, imagej};
use crate::{ChannelInfo, Format, Lut, Metadata, PlaneIndex, PlaneInfo};

/// The most channels to a page that we write.
const MAX_SAMPLES: usize = 4;

/// The keys and values for an image with `samples` channels to a page.
pub fn entries(metadata: &Metadata, samples: usize) -> Vec<(String, String)> {
    let mut entries =
        Vec::from_iter(metadata.display_mode.map(|mode| ("Mode".into(), imagej::mode_name(mode).into())));
    let is_in_pages = appearance::page_palette(metadata, Format::OmeTiff).is_some();
    for (c, ChannelInfo { lut, range, .. }) in metadata.channels.iter().enumerate() {
        entries.extend(range.map(|[low, high]| (format!("Range {c}"), format!("{low} {high}"))));
        let is_color = |lut: &Lut| samples == 1 && lut.color().is_some_and(|color| color != [0; 3]);
        if let Some(lut) = lut.as_ref().filter(|lut| !is_in_pages && !is_color(lut)) {
            let digits = lut.colors().as_flattened().iter().map(|byte| format!("{byte:02x}"));
            entries.push((format!("LUT {c}"), digits.collect()));
        }
    }
    for (PlaneIndex { t, z, c }, plane) in
        metadata.shape.planes().zip(metadata.planes.iter()).step_by(samples)
    {
        entries
            .extend(plane.label.map(|label| (format!("Label {t} {z} {}", c / samples), label.to_string())));
    }
    entries
}

/// Adds what the annotation says to an image whose shape counts pages, and to its planes.
pub fn read(
    root: Node<'_, '_>,
    samples: usize,
    metadata: &mut Metadata,
    planes: &mut HashMap<PlaneIndex, PlaneInfo>,
) {
    let count = metadata.channels.len() * samples.min(MAX_SAMPLES);
    let maps = children(root, "StructuredAnnotations").flat_map(|all| children(all, "MapAnnotation"));
    let values =
        maps.filter(|map| map.attribute("ID") == Some(ANNOTATION_ID)).flat_map(|map| children(map, "Value"));
    for entry in values.flat_map(|value| children(value, "M")) {
        let (mut key, value) =
            (entry.attribute("K").unwrap_or_default().split(' '), entry.text().unwrap_or_default());
        let (name, indices) =
            (key.next(), key.take(4).map(|index| index.parse().ok()).collect::<Option<Vec<usize>>>());
        match (name, indices.as_deref()) {
            (Some("Mode"), _) => metadata.display_mode = imagej::mode(value),
            (Some("Label"), Some(&[t, z, c])) => {
                planes.entry(PlaneIndex { t, z, c }).or_default().label = Some(value.into());
            }
            (Some(name @ ("Range" | "LUT")), Some(&[c])) if c < count => {
                metadata.channels.resize(count, ChannelInfo::default());
                match name {
                    "Range" => metadata.channels[c].range = range(value),
                    _ => metadata.channels[c].lut = lut(value),
                }
            }
            _ => {}
        }
    }
}

fn range(text: &str) -> Option<[f64; 2]> {
    let (low, high) = text.split_once(' ')?;
    Some([low.parse().ok()?, high.parse().ok()?])
}

fn lut(digits: &str) -> Option<Lut> {
    let color = |digits: &[u8]| {
        let [_, red, green, blue] = u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?.to_be_bytes();
        Some([red, green, blue])
    };
    Lut::new(digits.as_bytes().chunks_exact(6).map(color).collect::<Option<Vec<_>>>()?)
}
