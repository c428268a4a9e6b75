//! What the XML says of each image.

use std::path::Path;
use std::str::FromStr;

use quick_xml::events::{BytesStart, Event};

use crate::limits::{MAX_METADATA_VALUES, MAX_XML_DEPTH};
use crate::xml_events::{attribute, unescaped};
use crate::{Error, Lut, Result, units};

const COMMENT: &str = "User-Comment";

pub(super) struct Description {
    pub version: u64,
    pub images: Vec<Image>,
}

#[derive(Default)]
pub(super) struct Image {
    /// With the folders that it lies in.
    pub name: String,
    /// The name of the block that holds its pixels, unless that is empty.
    pub block: Option<String>,
    pub channels: Vec<Channel>,
    pub dimensions: Vec<Dimension>,
    /// Where each tile is, in µm along the image's axes.
    pub tiles: Vec<Option<[f64; 3]>>,
    /// When each frame was taken, in the order of its block, in steps of 100 ns since 1601.
    pub time_stamps: Vec<u64>,
    /// The black and white of each channel's display, in parts of its values' range.
    scalings: Vec<Option<[f64; 2]>>,
    /// Whether it is a list of photons, not pixels.
    pub is_flim: bool,
    /// Whether ROIs or annotations are drawn on it.
    pub has_rois: bool,
    /// The user's, a line each.
    pub comments: String,
}

pub(super) struct Channel {
    /// 0 for unsigned integers and 1 for floats.
    pub data_type: u64,
    pub bits: u64,
    /// 1, 2 and 3 for a colour camera's red, green and blue, and else 0.
    pub tag: u64,
    /// Of its first sample in the block.
    pub offset: u64,
    /// Its dye, or else its look-up table.
    pub name: String,
    pub lut: Option<Lut>,
    /// The values that are shown as black and white.
    pub range: Option<[f64; 2]>,
}

pub(super) struct Dimension {
    pub id: u64,
    pub count: usize,
    /// Between neighbours, in bytes.
    pub step: u64,
    /// The first coordinate, and the distance from that to the last.
    pub origin: f64,
    pub length: f64,
    pub unit: String,
}

/// An `Element` that has not ended: the project, a folder or an image.
struct Element {
    name: String,
    image: Option<usize>,
    block: Option<String>,
}

#[derive(Default)]
struct Parser {
    version: Option<u64>,
    images: Vec<Image>,
    elements: Vec<Element>,
    /// How the stage lies to the camera, within a `TileScanInfo`.
    stage: Option<Stage>,
    /// Whether the last key of a channel's property was that of its dye.
    is_at_dye: bool,
}

#[derive(Clone, Copy)]
struct Stage {
    is_swapped: bool,
    signs: [f64; 2],
}

impl Description {
    pub fn parse(path: &Path, xml: &str) -> Result<Self> {
        if xml.starts_with("LMS_Object_File") {
            return Err(Error::unsupported(path, "Leica's LOF"));
        } else if xml.starts_with("<LMSDataContainerEnhancedHeader") {
            return Err(Error::unsupported(path, "Leica's LIFEXT"));
        }
        let damaged = |fault: String| Error::damaged(path, format!("its XML {fault}"));
        let mut reader = quick_xml::Reader::from_str(xml);
        reader.config_mut().expand_empty_elements = true;
        let (mut parser, mut open, mut count) = (Parser::default(), Vec::<BytesStart<'_>>::new(), 0);
        loop {
            // The innermost tags, from the outside in.
            let within = |open: &[BytesStart<'_>], names: &[&str]| {
                open.len() >= names.len()
                    && open.iter().rev().zip(names.iter().rev()).all(|(tag, name)| tag.name().0 == *name)
            };
            match reader.read_event().map_err(|error| damaged(format!("is malformed: {error}")))? {
                Event::Start(tag) => {
                    count += 1;
                    if open.len() == MAX_XML_DEPTH || count > MAX_METADATA_VALUES {
                        let limit = format!("{MAX_METADATA_VALUES} elements and {MAX_XML_DEPTH} levels");
                        return Err(Error::too_large(path, "its XML", limit));
                    }
                    parser.start(&tag, |names| within(&open, names)).map_err(damaged)?;
                    open.push(tag);
                }
                Event::Text(text) if within(&open, &["ChannelProperty", "Key"]) => {
                    parser.is_at_dye = &*text == "DyeName"
                }
                Event::Text(text) if within(&open, &["ChannelProperty", "Value"]) => parser.property(&text),
                Event::Text(text) if within(&open, &["Data", "Image", "TimeStampList"]) => {
                    if let Some(image) = parser.image() {
                        let stamps =
                            text.split_whitespace().map_while(|stamp| u64::from_str_radix(stamp, 16).ok());
                        image.time_stamps.extend(stamps);
                    }
                }
                Event::Text(text) if within(&open, &[COMMENT]) => parser.comment(&text),
                Event::CData(text) if within(&open, &[COMMENT]) => parser.comment(&text),
                Event::GeneralRef(name) if within(&open, &[COMMENT]) => {
                    parser.comment(&unescaped(&format!("&{};", &*name)))
                }
                Event::End(tag) => {
                    open.pop();
                    parser.end(tag.name().0);
                }
                Event::Eof if open.is_empty() => break,
                Event::Eof => return Err(damaged("ends within an element".into())),
                _ => {}
            }
        }
        match parser.version {
            Some(version @ (1 | 2)) => Ok(Self { version, images: parser.images }),
            Some(version) => Err(Error::unsupported(path, format!("version {version} of LIF"))),
            None => Err(damaged("gives no version".into())),
        }
    }
}

impl Parser {
    /// `within` says whether a tag's nearest ancestors have the given names.
    fn start(&mut self, tag: &BytesStart<'_>, within: impl Fn(&[&str]) -> bool) -> Result<(), String> {
        let text = |name| attribute(tag, name).unwrap_or_default();
        match tag.name().0 {
            "LMSDataContainerHeader" => self.version = Some(number(tag, "Version")?),
            "Element" => {
                // The project's own name is left out.
                let name = match &self.elements[..] {
                    [_, .., folder] => format!("{:.200}/{:.100}", folder.name, text("Name")),
                    _ => format!("{:.100}", text("Name")),
                };
                self.elements.push(Element { name, image: None, block: None });
            }
            "Image" if within(&["Element", "Data"]) => self.add_image(false),
            "SingleMoleculeDetection" if within(&["Element", "Data"]) && text("IsImage") == "true" => {
                self.add_image(true)
            }
            "Memory" if within(&["Element"]) && text("Size") != "0" => {
                if let Some(element) = self.elements.last_mut() {
                    element.block = attribute(tag, "MemoryBlockID");
                }
            }
            "ChannelDescription" if within(&["Data", "Image", "ImageDescription", "Channels"]) => {
                let channel = Channel {
                    data_type: number(tag, "DataType")?,
                    bits: number(tag, "Resolution")?,
                    tag: number(tag, "ChannelTag").unwrap_or(0),
                    offset: number(tag, "BytesInc")?,
                    name: format!("{:.100}", text("LUTName")),
                    lut: match (units::named_color(&text("LUTName")), text("IsLUTInverted") == "1") {
                        (Some([255, 255, 255]), true) => Some(Lut::inverted()),
                        (color, _) => color.map(Lut::ramp),
                    },
                    range: None,
                };
                if let Some(image) = self.image() {
                    image.channels.push(channel);
                }
            }
            "DimensionDescription" if within(&["Data", "Image", "ImageDescription", "Dimensions"]) => {
                let dimension = Dimension {
                    id: number(tag, "DimID")?,
                    count: number(tag, "NumberOfElements")?,
                    step: number(tag, "BytesInc")?,
                    origin: number(tag, "Origin").unwrap_or(0.0),
                    length: number(tag, "Length").unwrap_or(0.0),
                    unit: text("Unit"),
                };
                if let Some(image) = self.image() {
                    image.dimensions.push(dimension);
                }
            }
            "Attachment" if within(&["Data", "Image"]) && text("Name") == "TileScanInfo" => {
                let signs = ["FlipX", "FlipY"].map(|name| if text(name) == "1" { -1.0 } else { 1.0 });
                self.stage = Some(Stage { is_swapped: text("SwapXY") == "1", signs });
            }
            "TimeStamp" if within(&["Data", "Image", "TimeStampList"]) => {
                let [high, low] = ["HighInteger", "LowInteger"].map(|name| number::<u32>(tag, name));
                if let (Ok(high), Ok(low), Some(image)) = (high, low, self.image()) {
                    image.time_stamps.push(u64::from(high) << 32 | u64::from(low));
                }
            }
            "ChannelScalingInfo" if within(&["Data", "Image", "Attachment"]) => {
                let [black, white] = ["BlackValue", "WhiteValue"].map(|name| number(tag, name).ok());
                if let Some(image) = self.image() {
                    image.scalings.push(black.zip(white).map(Into::into));
                }
            }
            // A single ROI lies in elements of its own, within its image's.
            "Annotation" | "ROISingle" => {
                if let Some(image) = self.elements.iter().rev().find_map(|element| element.image) {
                    self.images[image].has_rois = true;
                }
            }
            "Tile" => {
                if let (Some(stage), Some(image)) = (self.stage, self.image()) {
                    image.tiles.push(stage.position(tag));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn end(&mut self, name: &str) {
        match name {
            "Attachment" => self.stage = None,
            COMMENT => self.comment("\n"),
            "ChannelProperty" => self.is_at_dye = false,
            "Element" => {
                if let Some(Element { image: Some(image), block, .. }) = self.elements.pop() {
                    let image = &mut self.images[image];
                    image.block = block;
                    let integers = image.channels.iter_mut().zip(&image.scalings);
                    for (channel, scaling) in integers.filter(|(channel, _)| channel.data_type == 0) {
                        let top = (channel.bits as f64).exp2() - 1.0;
                        channel.range = scaling.map(|ends| ends.map(|end| (end * top).round()));
                    }
                }
            }
            _ => {}
        }
    }

    fn property(&mut self, value: &str) {
        let dye = value.trim().trim_start_matches("Leica/");
        let is_dye = self.is_at_dye && !matches!(dye, "" | "None");
        if let Some(channel) = self.image().and_then(|image| image.channels.last_mut()).filter(|_| is_dye) {
            channel.name = format!("{dye:.100}");
        }
    }

    fn comment(&mut self, text: &str) {
        if let Some(image) = self.image() {
            image.comments.push_str(text);
        }
    }

    fn add_image(&mut self, is_flim: bool) {
        if let Some(element @ Element { image: None, .. }) = self.elements.last_mut() {
            element.image = Some(self.images.len());
            self.images.push(Image { name: element.name.clone(), is_flim, ..Image::default() });
        }
    }

    /// That of the innermost element.
    fn image(&mut self) -> Option<&mut Image> {
        self.images.get_mut(self.elements.last()?.image?)
    }
}

impl Stage {
    /// The axes are swapped first, and then flipped.
    fn position(self, tile: &BytesStart<'_>) -> Option<[f64; 3]> {
        let [x, y, z] =
            ["PosX", "PosY", "PosZ"].map(|name| number(tile, name).ok().map(|metres: f64| metres * 1e6));
        let [x, y] = if self.is_swapped { [y?, x?] } else { [x?, y?] };
        Some([self.signs[0] * x, self.signs[1] * y, z.unwrap_or(0.0)])
    }
}

fn number<T: FromStr>(tag: &BytesStart<'_>, name: &str) -> Result<T, String> {
    let number = attribute(tag, name).and_then(|text| text.trim().parse().ok());
    number.ok_or_else(|| format!("has a {} with no number for {name}", tag.name().0))
}
