//! OME-XML that describes the pixels of another format, as bioformats2raw's does.

use roxmltree::{Document, Node, NodeId};
use self_cell::self_cell;

use super::read::children;
use super::{details, markup, stage};
use crate::{Metadata, Place, Shape};

self_cell!(
    struct Xml {
        owner: String,
        #[covariant]
        dependent: Document,
    }
);

pub struct OmeXml {
    xml: Xml,
    /// Of each image.
    pixels: Vec<NodeId>,
}

impl OmeXml {
    /// `None` if it is malformed, or beyond the limits.
    pub fn parse(text: String) -> Option<Self> {
        markup::check(&text).ok()?;
        let xml = Xml::try_new(text, |text| Document::parse(text)).ok()?;
        let images = children(xml.borrow_dependent().root_element(), "Image");
        let pixels =
            images.map(|image| Some(children(image, "Pixels").next()?.id())).collect::<Option<_>>()?;
        Some(Self { xml, pixels })
    }

    /// How many images it describes.
    pub fn count(&self) -> usize {
        self.pixels.len()
    }

    fn pixels(&self, image: usize) -> Node<'_, '_> {
        self.xml.borrow_dependent().get_node(self.pixels[image]).expect("one of its nodes")
    }

    /// Where an image was taken, if it says so.
    pub fn place(&self, image: usize) -> Option<Place> {
        let mut lacks_unit = false;
        let position = stage::position(self.pixels(image), &mut lacks_unit).ok()?;
        Some(Place { lacks_unit, ..Place::at(position) }).filter(|place| place.position.is_ok())
    }

    /// What it says of an image of this shape, beyond its axes and calibration.
    pub fn details(&self, image: usize, Shape { t, z, c, .. }: Shape) -> Metadata {
        details::read(self.pixels(image), [t, z, c], 1, false)
    }
}
