//! Where a file's images were taken, and which files belong with it, in whichever dialect it has.

use std::path::{Path, PathBuf};

use super::container::Container;
use super::vendor::Header;
use super::{imagej, ome};
use crate::input_file::InputFile;
use crate::{Format, Result, StagedImage};

/// Each series of a TIFF or companion file, or of the set that it belongs to; none if no dialect describes it.
pub fn staged_images(file: InputFile) -> Result<Vec<StagedImage>> {
    if Format::from_content(&file)? == Format::OmeTiff {
        return ome::Set::with_companion(&file.path, ome::staged_images);
    }
    let file = Container::new(file)?;
    let unfit =
        match file.description(ome::describes).map(|xml| ome::Set::with(&file, xml, ome::staged_images)) {
            Some(Ok(images)) => return Ok(images),
            Some(Err(error)) => Err(error),
            None => {
                let place = file.description(imagej::describes).and_then(imagej::place);
                let image = |place| StagedImage { files: vec![file.path.clone()], place };
                Ok(Vec::from_iter(place.map(image)))
            }
        };
    header(&file)?.map_or(unfit, |header| header.staged_images(&file))
}

/// The other files that hold planes of a TIFF or companion file's set, or describe it. Both the XML and the
/// vendor's header count, since the header is read where the XML does not fit the pages.
pub fn members(path: &Path) -> Result<Vec<PathBuf>> {
    let file = InputFile::open(path)?;
    if Format::from_content(&file)? == Format::OmeTiff {
        return ome::Set::with_companion(path, ome::members);
    }
    let file = Container::new(file)?;
    let by_xml =
        file.description(ome::describes).and_then(|xml| ome::Set::with(&file, xml, ome::members).ok());
    let by_header = header(&file)?.map(|header| header.members());
    Ok(by_xml.into_iter().chain(by_header).flatten().collect())
}

/// The vendor's header that counts beside the file's description, if it has one.
pub fn header(file: &Container) -> Result<Option<Header>> {
    Header::of(file, file.description(ome::describes).or(file.description(imagej::describes)).is_some())
}
