//! What replacing a file would destroy: the files that belong with it, and what it holds beside one image.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::image_writer::dropped_metadata;
use crate::input_file::InputFile;
use crate::parts::Listing;
use crate::{ChannelInfo, Format, ImageFile, ReadOptions, Result, folder, png, tiff, zarr};

/// Every file that is read for these paths or belongs with one that is: the files themselves, a folder's images, what a
/// pattern or a table names, and the other members of a set, with its companion or index. A Zarr store stands for all that is in it.
/// A path that cannot be read stands for itself alone.
pub fn files_of(paths: impl IntoIterator<Item = PathBuf>) -> HashSet<PathBuf> {
    let mut files = HashSet::new();
    let named = |path: PathBuf| match Listing::of(&path) {
        Ok(Some(listing)) => listing.files().chain([path]).collect(),
        _ => vec![path],
    };
    let in_folder = |path: PathBuf| match folder::image_files(&path) {
        Ok(files) if !zarr::is_zarr(&path) => files,
        _ => vec![path],
    };
    let paths = paths.into_iter().flat_map(named).flat_map(in_folder);
    let (stores, paths): (Vec<_>, Vec<_>) = paths.partition(|path| zarr::is_zarr(path));
    for store in HashSet::<_>::from_iter(stores) {
        files.extend(zarr::files_beyond(&store));
        files.insert(store);
    }
    for file in paths {
        // Each member describes the whole set, so one of them is enough.
        if !files.contains(&file) {
            files.extend(tiff::members(&file).unwrap_or_default());
            files.insert(file);
        }
    }
    files
}

impl ImageFile {
    /// The first thing that would be lost if this image, with its [`metadata`](Self::metadata), were written over its own
    /// file, under the name `output`. A display range does not count, nor does the name of the program that wrote the file.
    ///
    /// # Errors
    /// If the file cannot be read again.
    pub fn lost_in_place(&self, output: impl AsRef<Path>) -> Result<Option<String>> {
        let (path, stored) =
            (self.path(), Self::open_as_stored(self.path(), ReadOptions::new().series(self.series)));
        let written = Format::from_name(output.as_ref());
        if self.series_count > 1 {
            return Ok(Some(format!("{} of its {} images", self.series_count - 1, self.series_count)));
        } else if self.format == Format::OmeZarr {
            return Ok(Some("its own chunks, levels and attributes".into()));
        } else if files_of([path.to_owned()]).len() > 1 {
            return Ok(Some("its ties to the other files of its set".into()));
        } else if stored
            .as_ref()
            .is_ok_and(|stored| stored.metadata.channel_names != self.metadata.channel_names)
        {
            return Ok(Some("the names of its channels".into()));
        } else if stored.is_ok_and(|stored| colors_and_wavelengths(&stored).ne(colors_and_wavelengths(self)))
        {
            return Ok(Some("its palette, or the colours or wavelengths of its channels".into()));
        } else if !dropped_metadata(&self.metadata, written).is_empty() {
            return Ok(Some("metadata that a file of this name cannot hold".into()));
        }
        let file = InputFile::open(path)?;
        match Format::from_content(&file)? {
            Format::Png => png::unread(path),
            Format::Tiff => tiff::unread(file, self),
            format => Ok(Some(format!("its {format} headers"))),
        }
    }
}

fn colors_and_wavelengths(image: &ImageFile) -> impl Iterator<Item = ChannelInfo> {
    let without_range = |channel: &ChannelInfo| ChannelInfo { range: None, ..channel.clone() };
    image.metadata.channels.iter().map(without_range).filter(|channel| *channel != ChannelInfo::default())
}
