//! The files that OME-XML ties together, and what it says beyond an image's metadata.

use std::path::{Path, PathBuf};

use roxmltree::Node;

use super::details::quantity;
use super::read::Set;
use super::write::ANNOTATION_ID;
use crate::tiff::container::Container;
use crate::{DateTime, Result};

/// The files of a set, with its companion.
pub fn members(set: &Set<'_>) -> Vec<PathBuf> {
    set.images.iter().flat_map(|&pixels| set.files(pixels)).chain(set.companion.map(Path::to_owned)).collect()
}

/// The first element or attribute that is not written again.
pub fn unread(file: &Container, xml: &str) -> Result<Option<String>> {
    Set::with(file, xml, |set| {
        set.images[0].document().descendants().filter(Node::is_element).find_map(unread_in)
    })
}

fn unread_in(element: Node<'_, '_>) -> Option<String> {
    let name = element.tag_name().name();
    let parent = element.parent_element().map_or("", |parent| parent.tag_name().name());
    if element.ancestors().any(|node| node.attribute("ID") == Some(ANNOTATION_ID)) {
        return None;
    }
    let is_kept = |attribute: &str, value: &str| match (name, attribute.trim_end_matches("Unit")) {
        (_, "ID") | ("TiffData" | "UUID", _) | ("OME", "schemaLocation" | "Creator" | "UUID") => true,
        ("Channel", "Name" | "SamplesPerPixel") | ("Plane", "TheC" | "TheT" | "TheZ") => true,
        ("Pixels", "DimensionOrder" | "Type" | "Interleaved" | "BigEndian") => true,
        ("Pixels", _) => {
            ["Size", "PhysicalSize", "TimeIncrement"].iter().any(|stem| attribute.starts_with(stem))
        }
        ("Image", "Name") => true,
        ("Channel", "Color") => value.parse::<i64>().is_ok(),
        ("Channel", stem @ ("ExcitationWavelength" | "EmissionWavelength"))
        | ("Plane", stem @ ("DeltaT" | "ExposureTime" | "PositionX" | "PositionY" | "PositionZ")) => {
            quantity(element, stem).is_some()
        }
        _ => false,
    };
    if let Some(attribute) =
        element.attributes().find(|attribute| !is_kept(attribute.name(), attribute.value()))
    {
        return Some(format!("the {:.40} of its OME {name:.40}", attribute.name()));
    }
    let text = element.text().unwrap_or_default().trim();
    let is_kept = match (parent, name) {
        ("Image", "AcquisitionDate") => DateTime::parse(text).is_some(),
        ("Image", "Description") | (_, "UUID") => true,
        _ => false,
    };
    (!text.is_empty() && !is_kept).then(|| format!("its OME {name:.40}"))
}
