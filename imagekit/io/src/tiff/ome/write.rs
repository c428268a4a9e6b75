use std::io;
use std::path::Path;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::annotation;
use crate::limits::{MAX_DESCRIBED_PLANES, MAX_METADATA_BYTES};
use crate::{Error, ErrorKind, Metadata, PlaneIndex, PlaneTable, Result, SampleType, Shape, StagePosition};

const SCHEMA: &str = "http://www.openmicroscopy.org/Schemas/OME/2016-06";

/// The description of an image whose axes are assumed. OME-XML must give some, and cannot leave them open.
pub const ASSUMED_AXES: &str = "The source of this image did not name its axes, so they are assumed.";

/// The ID of an image that [is a mosaic](Metadata::is_mosaic).
pub const MOSAIC_ID: &str = "Image:imagekit-mosaic";

/// The ID of our [`annotation`].
pub const ANNOTATION_ID: &str = "Annotation:imagekit";
const ANNOTATION_NAMESPACE: &str = "imagekit/display/1";

type Xml = Writer<Vec<u8>>;

/// The OME-XML of an image with `samples` channels to a page, and pages in the order t, z, c.
pub fn description(path: &Path, metadata: &Metadata, samples: usize) -> Result<String> {
    let is_described = metadata.shape.plane_count() <= MAX_DESCRIBED_PLANES;
    let planes = if is_described { metadata.planes.clone() } else { PlaneTable::default() };
    let metadata = &Metadata { planes, ..metadata.clone() };
    let Metadata { shape: Shape { t, z, c, y, x }, sample_type, calibration, .. } = metadata;
    let pixel_type = match sample_type {
        SampleType::F32 => "float",
        SampleType::F64 => "double",
        SampleType::U64 | SampleType::I64 => {
            let message = format!("OME-TIFF cannot hold {sample_type} samples; write a plain .tif instead");
            return Err(Error::new(path, ErrorKind::Unsupported, message));
        }
        integer => integer.name(),
    };
    let mut pixels = vec![("Type".to_owned(), pixel_type.to_owned())];
    let mut set = |name: &str, value: &dyn ToString| pixels.push((name.into(), value.to_string()));
    for (name, size) in [("SizeX", x), ("SizeY", y), ("SizeC", c), ("SizeZ", z), ("SizeT", t)] {
        set(name, size);
    }
    for (name, step, unit) in [
        ("PhysicalSizeX", calibration.x, "µm"),
        ("PhysicalSizeY", calibration.y, "µm"),
        ("PhysicalSizeZ", calibration.z, "µm"),
        ("TimeIncrement", calibration.t, "s"),
    ] {
        let Some(step) = step else { continue };
        set(name, &step);
        set(&format!("{name}Unit"), &unit);
    }
    set("Interleaved", &(samples > 1));
    set("BigEndian", &cfg!(target_endian = "big"));

    let planes = |xml: &mut Xml| {
        (0..c / samples).try_for_each(|n| write_channel(xml, metadata, n, samples))?;
        let pages = [("IFD", "0"), ("PlaneCount", &(t * z * c / samples).to_string())];
        xml.create_element("TiffData").with_attributes(pages).write_empty()?;
        write_planes(xml, metadata, samples)
    };
    let entries = annotation::entries(metadata, samples);
    let image = |xml: &mut Xml| {
        if let Some(date) = metadata.acquired {
            xml.create_element("AcquisitionDate").write_text_content(text(&date.to_string()))?;
        }
        let notes = Vec::from_iter(
            metadata.has_assumed_axes.then_some(ASSUMED_AXES).into_iter().chain(metadata.info.as_deref()),
        );
        if !notes.is_empty() {
            xml.create_element("Description").write_text_content(text(&notes.join("\n")))?;
        }
        xml.create_element("Pixels")
            .with_attributes([("ID", "Pixels:0"), ("DimensionOrder", "XYCZT")])
            .with_attributes(pixels.iter().map(|(name, value)| (&**name, &**value)))
            .write_inner_content(planes)?;
        if !entries.is_empty() {
            xml.create_element("AnnotationRef").with_attribute(("ID", ANNOTATION_ID)).write_empty()?;
        }
        Ok(())
    };
    let mut xml = Writer::new(Vec::new());
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None))).expect("writing to memory");
    xml.create_element("OME")
        .with_attributes([("xmlns", SCHEMA), ("xmlns:xsi", "http://www.w3.org/2001/XMLSchema-instance")])
        .with_attribute(("xsi:schemaLocation", &*format!("{SCHEMA} {SCHEMA}/ome.xsd")))
        .with_attribute(("Creator", concat!("imagekit ", env!("CARGO_PKG_VERSION"))))
        .write_inner_content(|xml| {
            let name = metadata.name.as_deref().map(allowed);
            xml.create_element("Image")
                .with_attribute(("ID", if metadata.is_mosaic { MOSAIC_ID } else { "Image:0" }))
                .with_attributes(name.as_deref().map(|name| ("Name", name)))
                .write_inner_content(image)?;
            if entries.is_empty() { Ok(()) } else { write_annotation(xml, &entries) }
        })
        .expect("writing to memory");
    match String::from_utf8(xml.into_inner()).expect("made of strings") {
        xml if xml.len() < MAX_METADATA_BYTES => Ok(xml),
        xml => Err(Error::too_large(path, format!("OME-XML of {} bytes", xml.len()), MAX_METADATA_BYTES)),
    }
}

fn write_channel(xml: &mut Xml, metadata: &Metadata, n: usize, samples: usize) -> io::Result<()> {
    let mut attributes = vec![("ID", format!("Channel:0:{n}"))];
    let name = metadata.channel_names.get(n).filter(|name| samples == 1 && !name.is_empty());
    attributes.extend(name.map(|name| ("Name", allowed(name))));
    attributes.push(("SamplesPerPixel", samples.to_string()));
    let channel = metadata.channel(n * samples);
    for (name, unit, nm) in [
        ("ExcitationWavelength", "ExcitationWavelengthUnit", channel.excitation),
        ("EmissionWavelength", "EmissionWavelengthUnit", channel.emission),
    ] {
        attributes.extend(nm.into_iter().flat_map(|nm| [(name, nm.to_string()), (unit, "nm".into())]));
    }
    if let Some([red, green, blue]) = channel.color().filter(|_| samples == 1) {
        attributes.push(("Color", i32::from_be_bytes([red, green, blue, 255]).to_string()));
    }
    write_empty(xml, "Channel", &attributes)
}

/// An element for each page that something is known of. The first has the image's position, and the others keep their
/// distances from it.
fn write_planes(xml: &mut Xml, metadata: &Metadata, samples: usize) -> io::Result<()> {
    const POSITIONS: [[&str; 2]; 3] =
        [["PositionX", "PositionXUnit"], ["PositionY", "PositionYUnit"], ["PositionZ", "PositionZUnit"]];
    let (image, first) = (metadata.position, metadata.planes.get(PlaneIndex::default()).position);
    let moved =
        image.zip_with(first, |image, first| image.zip(first).map_or(0.0, |(image, first)| image - first));
    let length = if metadata.has_unitless_position { "reference frame" } else { "µm" };
    let count = if metadata.planes.is_empty() { 1 } else { usize::MAX };
    for at in metadata.shape.planes().step_by(samples).take(count) {
        let plane = metadata.planes.get(at);
        let own = plane.position.zip_with(moved, |own, moved| Some(own? + moved));
        let position = own.zip_with(StagePosition { z: image.z.filter(|_| at.z == 0), ..image }, Option::or);
        let mut attributes = Vec::new();
        let mut set = |[name, unit_name]: [&'static str; 2], value: Option<f64>, unit: &str| {
            attributes.extend(
                value.into_iter().flat_map(|value| [(name, value.to_string()), (unit_name, unit.into())]),
            );
        };
        set(["DeltaT", "DeltaTUnit"], plane.time, "s");
        set(["ExposureTime", "ExposureTimeUnit"], plane.exposure, "s");
        POSITIONS.into_iter().zip(position.iter()).for_each(|(names, along)| set(names, along, length));
        if !attributes.is_empty() {
            let index = [("TheZ", at.z), ("TheT", at.t), ("TheC", at.c / samples)];
            attributes.splice(..0, index.map(|(name, n)| (name, n.to_string())));
            write_empty(xml, "Plane", &attributes)?;
        }
    }
    Ok(())
}

fn write_annotation(xml: &mut Xml, entries: &[(String, String)]) -> io::Result<()> {
    let value = |xml: &mut Xml| {
        entries.iter().try_for_each(|(key, value)| {
            xml.create_element("M").with_attribute(("K", &**key)).write_text_content(text(value)).map(drop)
        })
    };
    let map = |xml: &mut Xml| {
        xml.create_element("MapAnnotation")
            .with_attributes([("ID", ANNOTATION_ID), ("Namespace", ANNOTATION_NAMESPACE)])
            .write_inner_content(|xml| xml.create_element("Value").write_inner_content(value).map(drop))
            .map(drop)
    };
    xml.create_element("StructuredAnnotations").write_inner_content(map).map(drop)
}

fn write_empty(xml: &mut Xml, name: &str, attributes: &[(&str, String)]) -> io::Result<()> {
    let attributes = attributes.iter().map(|(name, value)| (*name, &**value));
    xml.create_element(name).with_attributes(attributes).write_empty().map(drop)
}

fn text(text: &str) -> BytesText<'static> {
    BytesText::new(&allowed(text)).into_owned()
}

fn allowed(text: &str) -> String {
    text.replace(is_forbidden, "\u{fffd}")
}

/// Whether XML 1.0 cannot hold a character, even escaped.
fn is_forbidden(c: char) -> bool {
    matches!(c, ..' ' | '\u{fffe}' | '\u{ffff}') && !matches!(c, '\t' | '\n' | '\r')
}
