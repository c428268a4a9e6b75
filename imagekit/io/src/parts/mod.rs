//! An image whose channels, slices or time points are files of their own, as a [`Pattern`] of names or a
//! [`table`] tells.

mod join;
mod labels;
mod pattern;
mod reader;
mod set;
pub mod table;
pub mod text;

use std::path::{Path, PathBuf};

pub use join::Join;
pub use labels::{AXES, CHANNEL, LabelledAxes, Labels, SLICE, TIME, label_key};
pub use pattern::{Fields, Numbers, Pattern};
pub use set::FileSet;

use crate::{Error, ErrorKind, ImageFile, ReadOptions, Result, Warning, folder};

/// An image that holds some channels, slices or time points of a larger one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Part {
    /// Its file.
    pub file: PathBuf,
    /// Its series there, if one is named.
    pub series: Option<usize>,
    /// Which it holds.
    pub labels: Labels,
}

impl Part {
    /// What messages call it.
    pub fn name(&self) -> String {
        let file = Warning::from(&*self.file.to_string_lossy()).to_string();
        match self.series {
            Some(series) => format!("{file} series {series}"),
            None => file,
        }
    }
}

/// The files that a pattern or a table names.
#[derive(Debug)]
pub struct Listing {
    /// What the files are relative to.
    pub folder: PathBuf,
    /// At least one.
    pub parts: Vec<Part>,
}

impl Listing {
    /// What `path` matches, if it leads nowhere and has a field or a `*`.
    pub fn of_pattern(path: &Path) -> Result<Option<Self>> {
        let is_there = |path: &Path| path.as_os_str().is_empty() || path.symlink_metadata().is_ok();
        let folder = path.ancestors().find(|path| is_there(path)).unwrap_or(path);
        let text = path.strip_prefix(folder).ok().and_then(Path::to_str);
        let Some(text) = text.filter(|text| text.contains(['{', '*'])) else { return Ok(None) };
        let unusable = |cause: &str| {
            let message = format!(
                "no such file, and no pattern either, as {cause}; write it like img_z{{z}}_{{ch}}_*.tif"
            );
            Error::invalid(path, message)
        };
        let pattern = Pattern::parse(text).map_err(|cause| unusable(&cause))?;
        if pattern.numbers().contains(&true) {
            return Err(unusable("rows, columns and running numbers belong to a grid of tiles"));
        }
        let part = |(fields, name): (Fields, String)| Part {
            file: name.into(),
            series: None,
            labels: fields.labels,
        };
        let parts: Vec<_> = pattern.find(folder)?.into_iter().map(part).collect();
        if parts.is_empty() {
            let message = format!("no file matches this pattern; {}", Pattern::advice(folder)?);
            return Err(Error::new(path, ErrorKind::System(std::io::ErrorKind::NotFound), message));
        }
        Ok(Some(Self { folder: folder.into(), parts }))
    }

    /// What `path` names, if it is a pattern or a table.
    pub(crate) fn of(path: &Path) -> Result<Option<Self>> {
        if path.is_file() { table::listing(path) } else { Self::of_pattern(path) }
    }

    /// The file of each part.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.parts.iter().map(|part| self.folder.join(&part.file))
    }

    /// Stated axes are those of each part. Files that only a `*` tells apart are taken as those of a folder are.
    pub(crate) fn open(&self, path: &Path, options: ReadOptions) -> Result<ImageFile> {
        if self.parts.iter().all(|part| part.labels == Labels::default()) {
            return folder::open_files(path, self.files().collect(), options)?.with_axes(options);
        }
        reader::open(path, self, options)
    }
}
