//! OME-XML, which describes one or more images whose pages may lie in several files.

mod annotation;
mod details;
mod document;
mod inventory;
mod markup;
mod read;
mod renamed;
mod stage;
mod standalone;
mod wells;
mod write;

pub use document::OmeSets;
pub use inventory::{members, unread};
pub use markup::check as check_markup;
pub use read::{Set, describes, series};
pub use stage::staged_images;
pub use standalone::OmeXml;
pub use write::description;
