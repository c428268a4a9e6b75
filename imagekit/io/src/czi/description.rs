//! What the file's XML says of the image.

use std::collections::HashMap;
use std::sync::Arc;

use roxmltree::{Document, Node};

use super::segment::{FileHeader, Kind, Segment};
use crate::input_file::InputFile;
use crate::{Calibration, ChannelInfo, DateTime, Result, Warning, tiff, units};

/// Every tile gets a copy of a name, so a longer one is cut.
const MAX_NAME_CHARS: usize = 256;

#[derive(Default)]
pub struct Description {
    pub calibration: Calibration,
    pub channel_names: Vec<Option<String>>,
    /// As many as the names.
    pub channels: Vec<Channel>,
    pub acquired: Option<DateTime>,
    /// The user's comments.
    pub info: Option<Arc<str>>,
    /// The document's.
    pub title: Option<String>,
    /// Whether anything is drawn in its layers.
    pub has_rois: bool,
    /// By the scenes' indices.
    pub scene_names: HashMap<i32, String>,
    /// Why the XML could not be read.
    pub warning: Option<Warning>,
}

pub struct Channel {
    /// Its range is in parts of the sample type's.
    pub info: ChannelInfo,
    /// In seconds.
    pub exposure: Option<f64>,
}

impl Channel {
    /// From how it was acquired and how it is shown.
    fn of(acquired: Node<'_, '_>, shown: Option<Node<'_, '_>>) -> Self {
        // As #AARRGGBB or #RRGGBB.
        let color = |node| {
            let [_, red, green, blue] =
                u32::from_str_radix(text(node, "Color")?.strip_prefix('#')?, 16).ok()?.to_be_bytes();
            Some([red, green, blue])
        };
        let is_grey = shown.and_then(|shown| text(shown, "ColorMode")) == Some("None");
        let color = if is_grey { Some([255; 3]) } else { shown.and_then(color).or_else(|| color(acquired)) };
        let ends = ["Low", "High"].map(|end| number(shown?, end));
        let info = ChannelInfo {
            lut: color.and_then(units::channel_color),
            range: ends[0].or(ends[1]).map(|_| [ends[0].unwrap_or(0.0), ends[1].unwrap_or(1.0)]),
            excitation: number(acquired, "ExcitationWavelength"),
            emission: number(acquired, "EmissionWavelength"),
        };
        Self { info, exposure: number(acquired, "ExposureTime").map(|nanoseconds| nanoseconds / 1e9) }
    }
}

impl Description {
    pub fn read(file: &InputFile, header: &FileHeader) -> Result<Self> {
        if header.metadata == 0 {
            return Ok(Self::default());
        }
        let segment = Segment::at(file, header.metadata, Kind::Metadata)?;
        let xml = segment.read(256, segment.count()?)?;
        let xml = String::from_utf8_lossy(&xml);
        let xml = xml.trim_end_matches('\0');
        if xml.is_empty() {
            return Ok(Self::default());
        }
        let parse = |()| Document::parse(xml).map_err(|error| format!("is malformed ({error})"));
        Ok(match tiff::check_markup(xml).and_then(parse) {
            Ok(document) => Self::of(document.root_element()),
            Err(fault) => {
                let warning = format!("its XML {fault}, so its calibration and names are unknown");
                Self { warning: Some(warning.into()), ..Self::default() }
            }
        })
    }

    fn of(root: Node<'_, '_>) -> Self {
        let distance = |axis| {
            let item =
                all(root, "Metadata/Scaling/Items/Distance").find(|item| item.attribute("Id") == Some(axis));
            // In metres, whatever unit it is to be shown in.
            let micrometres = number(item?, "Value")? * 1e6;
            // Rounding makes 1E-07 m be 0.1 µm, and not 0.09999999999999999.
            units::positive(format!("{micrometres:.14e}").parse().ok()?)
        };
        let dimensions = |path: &'static str| {
            all(root, "Metadata/Information/Image/Dimensions").flat_map(move |node| all(node, path))
        };
        let interval = |positions| {
            let listed = || {
                let offsets = all(positions, "List/Offsets").next()?.text()?.split_whitespace();
                mean_step(&offsets.map(|offset| offset.parse().ok()).collect::<Option<Vec<_>>>()?)
            };
            number(positions, "Interval/Increment").and_then(units::positive).or_else(listed)
        };
        let t = dimensions("T/Positions").next().and_then(interval);

        let mut shown = all(root, "Metadata/DisplaySetting/Channels/Channel");
        let channel_name = |channel| name(channel).or(shown.next().and_then(name));
        let scene_name = |scene: Node<'_, '_>| {
            let well = all(scene, "Shape").next().and_then(name);
            let name = match (well, name(scene)) {
                (Some(well), Some(name)) if !name.starts_with(&well) => format!("{well}/{name}"),
                (well, name) => name.or(well)?,
            };
            Some((scene.attribute("Index")?.trim().parse().ok()?, name))
        };
        let mut displayed = all(root, "Metadata/DisplaySetting/Channels/Channel");
        let of_document = |field| text(all(root, "Metadata/Information/Document").next()?, field);
        let notes =
            Vec::from_iter(["Description", "Comment", "Keywords"].into_iter().filter_map(of_document))
                .join("\n");
        let mut layers = root.descendants().filter(|node| node.has_tag_name("Layer"));
        Self {
            channels: dimensions("Channels/Channel")
                .map(|channel| Channel::of(channel, displayed.next()))
                .collect(),
            acquired: text(root, "Metadata/Information/Image/AcquisitionDateAndTime")
                .and_then(DateTime::parse),
            info: (!notes.is_empty()).then(|| notes.into()),
            title: of_document("Title").map(|title| title.chars().take(MAX_NAME_CHARS).collect()),
            has_rois: layers
                .any(|layer| all(layer, "Elements").any(|all| all.first_element_child().is_some())),
            calibration: Calibration {
                x: distance("X"),
                y: distance("Y"),
                z: distance("Z"),
                t,
                values: None,
            },
            channel_names: dimensions("Channels/Channel").map(channel_name).collect(),
            scene_names: dimensions("S/Scenes/Scene").filter_map(scene_name).collect(),
            warning: None,
        }
    }
}

pub fn mean_step(times: &[f64]) -> Option<f64> {
    units::positive((times.last()? - times.first()?) / (times.len() - 1) as f64)
}

/// The elements at a path of names, below the first that has each but the last.
fn all<'a, 'input>(node: Node<'a, 'input>, path: &'static str) -> impl Iterator<Item = Node<'a, 'input>> {
    let mut steps = path.split('/');
    let last = steps.next_back().unwrap_or(path);
    let parent = steps.try_fold(node, |node, step| node.children().find(|child| child.has_tag_name(step)));
    parent.into_iter().flat_map(|node| node.children()).filter(move |child| child.has_tag_name(last))
}

/// Unless it is empty.
fn text<'a>(node: Node<'a, '_>, path: &'static str) -> Option<&'a str> {
    Some(all(node, path).next()?.text()?.trim()).filter(|text| !text.is_empty())
}

fn number(node: Node<'_, '_>, path: &'static str) -> Option<f64> {
    text(node, path)?.parse().ok()
}

fn name(node: Node<'_, '_>) -> Option<String> {
    let name = node.attribute("Name")?.trim();
    (!name.is_empty()).then(|| name.chars().take(MAX_NAME_CHARS).collect())
}
