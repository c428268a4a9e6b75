//! What a store holds beside its image.

use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use super::array::is_chunk_name;
use super::collection::{Collection, OME_GROUP, OME_XML};
use super::node::{DOCUMENTS, Node, below, is_zarr, items};
use crate::{Error, Result};

/// What file managers leave in the folders that they show, and zarr-python's copy of the JSON.
const LITTER: [&str; 4] = [".DS_Store", "Thumbs.db", "desktop.ini", ".zmetadata"];

/// Refuses anything but the folder of one image that holds nothing else.
pub fn check_replaceable(path: &Path) -> Result<()> {
    let refusal = |cause: &str| {
        Error::invalid(
            path,
            format!("{cause}, so it is never replaced; remove it yourself, or choose another name"),
        )
    };
    let collection = is_zarr(path).then(|| Collection::parse(path).ok()).flatten();
    let collection = collection.ok_or_else(|| refusal("it exists and is no OME-Zarr image"))?;
    let group = collection.lone_image().ok_or_else(|| refusal("it is no single OME-Zarr image"))?;
    let image = Node::open(group)?;
    let levels = items(&image.ome()["multiscales"][0]["datasets"]).iter();
    let arrays = levels.filter_map(|level| below(group, level["path"].as_str()?).ok());
    let arrays: Vec<_> =
        arrays.filter(|array| Node::open(array).is_ok_and(|node| node.array.is_some())).collect();
    if arrays.is_empty() {
        return Err(refusal("it exists and is no OME-Zarr image"));
    }
    let ome = (group != path).then(|| path.join(OME_GROUP));

    let is_own = |entry: &DirEntry| {
        let (inner, name) = (entry.path(), entry.file_name());
        let name = name.to_string_lossy();
        let is_chunk = is_chunk_name(&name) && arrays.iter().any(|array| inner.starts_with(array));
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            return is_chunk || arrays.iter().chain(&ome).any(|own| own.starts_with(&inner));
        }
        // macOS keeps a file's attributes in a second one on disks that have no place for them.
        let is_known = DOCUMENTS.contains(&&*name) || LITTER.contains(&&*name) || name.starts_with("._");
        is_chunk || is_known || ome.as_ref().is_some_and(|ome| inner == ome.join(OME_XML))
    };
    match walk(path, |entry| !is_own(entry))? {
        None => Ok(()),
        Some(foreign) => {
            let name = foreign.strip_prefix(path).unwrap_or(&foreign).display();
            let message = format!(
                "it holds {name}, which is no part of its image and would be lost; move that out, or choose another name"
            );
            Err(Error::invalid(path, message))
        }
    }
}

/// The files outside a store that belong with it: those of its symbolic links, and the JSON of the groups above it.
pub fn files_beyond(store: &Path) -> Vec<PathBuf> {
    let resolved = store.canonicalize().unwrap_or_default();
    let groups = resolved.ancestors().skip(1).take_while(|folder| is_zarr(folder));
    let documents = groups.flat_map(|group| DOCUMENTS.map(|name| group.join(name)));
    let mut files: Vec<_> = documents.filter(|file| file.exists()).collect();
    _ = walk(store, |entry| {
        files.extend(entry.file_type().is_ok_and(|kind| kind.is_symlink()).then(|| entry.path()));
        false
    });
    files
}

/// The first thing below `folder` that is wanted. Links are not followed.
fn walk(folder: &Path, mut is_wanted: impl FnMut(&DirEntry) -> bool) -> Result<Option<PathBuf>> {
    let mut folders = vec![folder.to_owned()];
    while let Some(folder) = folders.pop() {
        let failed = |error| Error::reading(&folder, error);
        for entry in folder.read_dir().map_err(failed)? {
            let entry = entry.map_err(failed)?;
            if is_wanted(&entry) {
                return Ok(Some(entry.path()));
            } else if entry.file_type().map_err(failed)?.is_dir() {
                folders.push(entry.path());
            }
        }
    }
    Ok(None)
}
