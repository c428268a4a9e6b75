//! Which well of a plate each image was taken in.

use std::collections::HashMap;

use roxmltree::Node;

use super::read::children;

/// Names such as `B2`, by the images' IDs. Where there are several plates, the plate's number from 1 comes first.
pub fn wells<'a>(root: Node<'a, '_>) -> HashMap<&'a str, String> {
    let (mut wells, has_several) = (HashMap::new(), children(root, "Plate").count() > 1);
    for (plate, number) in children(root, "Plate").zip(1_usize..) {
        let plate_name = if has_several { format!("{number}/") } else { String::new() };
        for well in children(plate, "Well") {
            let index = |name: &str| well.attribute(name)?.trim().parse::<u16>().ok();
            let (Some(row), Some(column)) = (index("Row"), index("Column")) else { continue };
            let name = format!("{plate_name}{}{}", letters(row), u32::from(column) + 1);
            let images = children(well, "WellSample").flat_map(|sample| children(sample, "ImageRef"));
            wells.extend(images.filter_map(|image| Some((image.attribute("ID")?, name.clone()))));
        }
    }
    wells
}

/// A to Z, then AA.
fn letters(row: u16) -> String {
    let last = char::from(b'A' + (row % 26) as u8);
    if row < 26 { last.into() } else { format!("{}{last}", letters(row / 26 - 1)) }
}
