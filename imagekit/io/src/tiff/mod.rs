//! TIFF and BigTIFF. A file is a list of pages; its description, in one of several dialects, says which page
//! is which plane.

mod appearance;
mod appender;
mod blocks;
mod codec;
mod compression;
mod container;
mod decode;
mod details;
mod directory;
mod image_codecs;
mod imagej;
mod imagej_blocks;
mod layout;
mod notes;
mod ome;
mod page;
mod plain;
mod pyramid;
mod reader;
mod stage;
mod stored_tags;
mod strips;
mod tags;
mod tidied;
mod unread;
mod vendor;
mod writer;
mod ycbcr;

pub use ome::OmeSets;
pub(super) use ome::OmeXml;
pub(super) use ome::check_markup;
pub(super) use ome::describes as is_ome_xml;
pub use pyramid::PyramidWriter;
pub(super) use reader::{open_companion, open_each};
pub(super) use stage::{members, staged_images};
pub(super) use unread::unread;
pub(super) use vendor::split_recording;
pub(super) use writer::Writer;
