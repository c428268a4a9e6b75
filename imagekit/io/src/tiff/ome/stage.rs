//! Where the stage was for each image.

use roxmltree::Node;

use super::read::{Set, children};
use super::wells::wells;
use super::write::MOSAIC_ID;
use crate::{Place, StagedImage, units};

/// Each series of a set.
pub fn staged_images(set: &Set<'_>) -> Vec<StagedImage> {
    let wells = wells(set.images[0].document().root_element());
    let image = |&pixels: &Node<'_, '_>| {
        let mut lacks_unit = false;
        let position = position(pixels, &mut lacks_unit);
        let name = pixels.parent().and_then(|image| image.attribute("Name")).map(Into::into);
        let scene = pixels.parent().and_then(|image| wells.get(image.attribute("ID")?)).cloned();
        let is_mosaic = pixels.parent().and_then(|image| image.attribute("ID")) == Some(MOSAIC_ID);
        StagedImage {
            files: set.files(pixels),
            place: Place { position, lacks_unit, name, scene, is_mosaic, ..Place::default() },
        }
    };
    set.images.iter().map(image).collect()
}

/// By the first slice that has a position, or else by the image's label.
pub(super) fn position(pixels: Node<'_, '_>, lacks_unit: &mut bool) -> Result<[f64; 3], String> {
    let slice = |plane: &Node<'_, '_>| plane.attribute("TheZ").and_then(|z| z.trim().parse::<usize>().ok());
    // Before 2009 the position was an element of its own.
    let placed = children(pixels, "Plane").filter_map(|plane| {
        let node = children(plane, "StagePosition").next().unwrap_or(plane);
        node.has_attribute("PositionX").then(|| (slice(&plane), node))
    });
    let plane = placed.min_by_key(|&(slice, _)| slice).map(|(_, node)| node);
    let label = || children(pixels.parent()?, "StageLabel").next().map(|label| (label, ""));
    let (node, prefix) =
        plane.map(|plane| (plane, "Position")).or_else(label).ok_or("it has no stage position")?;
    let mut along = |axis| {
        let name = format!("{prefix}{axis}");
        let Some(text) = node.attribute(name.as_str()) else {
            return if axis == 'Z' { Ok(0.0) } else { Err(format!("its stage position lacks {name}")) };
        };
        let value: f64 = text.trim().parse().map_err(|_| format!("its OME-XML has {name}=\"{text:.40}\""))?;
        match node.attribute(format!("{name}Unit").as_str()) {
            None | Some("reference frame") => {
                *lacks_unit |= axis != 'Z';
                Ok(value)
            }
            Some(unit) => units::micrometres(unit)
                .map(|factor| value * factor)
                .ok_or_else(|| format!("its {name} is in '{unit:.40}', which is no known length")),
        }
    };
    Ok([along('X')?, along('Y')?, along('Z')?])
}
