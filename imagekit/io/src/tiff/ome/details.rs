//! What OME-XML says of an image beyond its axes and calibration.

use std::collections::HashMap;

use roxmltree::Node;

use super::read::children;
use super::write::{ANNOTATION_ID, ASSUMED_AXES, MOSAIC_ID};
use super::{annotation, stage};
use crate::limits::MAX_PLANES_PER_STORED;
use crate::{
    ChannelInfo, DateTime, Metadata, Place, PlaneIndex, PlaneInfo, PlaneTable, SampleType, Shape,
    StagePosition, units,
};

/// What tifffile calls an image that has no name.
const NO_NAME: &str = "Image0";

/// For pages of `samples` channels along t, z and c. `is_only` says that the XML describes no other image.
pub fn read(pixels: Node<'_, '_>, [t, z, c]: [usize; 3], samples: usize, is_only: bool) -> Metadata {
    let (image, grid) = (pixels.parent().unwrap_or(pixels), Shape { t, z, c, ..Shape::ONE });
    let mut metadata = Metadata::new(grid, SampleType::U8);
    let text = |name| children(image, name).next()?.text();
    metadata.name = image.attribute("Name").filter(|name| !["", NO_NAME].contains(name)).map(Into::into);
    metadata.is_mosaic = image.attribute("ID") == Some(MOSAIC_ID);
    metadata.acquired =
        ["AcquisitionDate", "CreationDate"].into_iter().find_map(|name| DateTime::parse(text(name)?));
    metadata.info = text("Description")
        .map(|text| {
            text.strip_prefix(ASSUMED_AXES).map_or(text, |rest| rest.strip_prefix('\n').unwrap_or(rest))
        })
        .filter(|text| !text.trim().is_empty())
        .map(Into::into);

    // What no image refers to belongs to the only one.
    let root = is_only.then(|| pixels.document().root_element());
    let in_root = |name| root.into_iter().flat_map(move |root| children(root, name));
    metadata.has_rois =
        children(image, "ROIRef").chain(children(image, "ROI")).chain(in_root("ROI")).next().is_some();
    metadata.has_annotations = children(image, "AnnotationRef")
        .chain(in_root("StructuredAnnotations").flat_map(|all| all.children().filter(Node::is_element)))
        .any(|annotation| annotation.attribute("ID") != Some(ANNOTATION_ID));

    let mut planes = HashMap::new();
    for plane in children(pixels, "Plane") {
        if let Some(at) = plane_index(plane) {
            planes.entry(at).or_insert_with(|| plane_info(plane));
        }
    }
    let mut lacks_unit = false;
    let position = stage::position(pixels, &mut lacks_unit);
    Place { position, lacks_unit, ..Place::default() }.describe(&mut metadata);
    if let Some(first) = planes.get(&PlaneIndex::default()) {
        metadata.position = first.position.zip_with(metadata.position, Option::or);
    }

    // Before 2009 the channels belonged to the image.
    let listed = children(pixels, "Channel").chain(children(image, "LogicalChannel"));
    metadata.channels = listed.take(c.saturating_mul(samples)).map(channel).collect();
    if is_only && children(image, "AnnotationRef").any(|link| link.attribute("ID") == Some(ANNOTATION_ID)) {
        annotation::read(pixels.document().root_element(), samples, &mut metadata, &mut planes);
    }
    // The table is as long as its last entry lies.
    let most = planes.len().saturating_mul(MAX_PLANES_PER_STORED);
    planes.retain(|at, _| at.t < t && at.z < z && at.c < c && grid.position(*at) < most);
    if !planes.is_empty() {
        metadata.planes = PlaneTable::from_fn(grid, |plane| planes.remove(&plane).unwrap_or_default());
    }
    metadata
}

fn plane_index(plane: Node<'_, '_>) -> Option<PlaneIndex> {
    let at = |name| plane.attribute(name).map_or(Some(0), |text| text.trim().parse().ok());
    Some(PlaneIndex { t: at("TheT")?, z: at("TheZ")?, c: at("TheC")? })
}

/// The value of an attribute in µm, seconds or nm, by what its name says that it measures. It is `None` if the number
/// or the unit is not understood.
pub fn quantity(node: Node<'_, '_>, name: &str) -> Option<f64> {
    let value: f64 = node.attribute(name)?.trim().parse().ok()?;
    let factor = match node.attribute(format!("{name}Unit").as_str()) {
        None | Some("reference frame") => 1.0,
        Some("nm") if name.ends_with("Wavelength") => 1.0,
        Some(unit) if name.ends_with("Wavelength") => units::micrometres(unit)? * 1e3,
        Some(unit) if name.starts_with("Position") => units::micrometres(unit)?,
        Some(unit) => units::seconds(unit)?,
    };
    Some(value * factor).filter(|value| value.is_finite())
}

fn plane_info(plane: Node<'_, '_>) -> PlaneInfo {
    // Before 2009 these were elements of their own.
    let [timing, stage] =
        ["PlaneTiming", "StagePosition"].map(|name| children(plane, name).next().unwrap_or(plane));
    PlaneInfo {
        time: quantity(timing, "DeltaT"),
        exposure: quantity(timing, "ExposureTime"),
        position: StagePosition::from_array(
            ["PositionX", "PositionY", "PositionZ"].map(|name| quantity(stage, name)),
        ),
        label: None,
    }
}

fn channel(channel: Node<'_, '_>) -> ChannelInfo {
    // The schema has a signed number, and some writers an unsigned one.
    let color = channel.attribute("Color").and_then(|text| text.trim().parse::<i64>().ok());
    let color = color.map(|rgba| (rgba as u32).to_be_bytes()).map(|[red, green, blue, _]| [red, green, blue]);
    let either = |names: [&str; 2]| names.into_iter().find_map(|name| quantity(channel, name));
    ChannelInfo {
        lut: color.and_then(units::channel_color),
        range: None,
        excitation: either(["ExcitationWavelength", "ExWave"]),
        emission: either(["EmissionWavelength", "EmWave"]),
    }
}
