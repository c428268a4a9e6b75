//! Layouts from the stage positions in image files.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use imagekit_core::executor::check_cancelled;

use super::{Draft, Entry, Layout, Unit, overviews, some_of};
use crate::io::parts::{Labels, Listing, Part};
use crate::io::{self, Format};
use crate::stitch::{Position, files};
use crate::{Remedy, Result, Warning};

impl Layout {
    /// Takes each image in these files, folders or patterns of names at its stage position. A file may hold many images,
    /// and one file of a set stands for all.
    ///
    /// Overviews, mosaics, and images with no position, such as a slide's label, are left out with a warning. There may be several
    /// [`scenes`](Self::scenes).
    ///
    /// # Errors
    /// If a file cannot be read, or no image has a position.
    pub fn from_stage(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let paths: Vec<PathBuf> = paths.into_iter().map(|path| path.as_ref().into()).collect();
        let listings = paths.iter().map(|path| Listing::of_pattern(path)).collect::<io::Result<Vec<_>>>()?;
        let (source, folder) = match (&paths[..], &listings[..]) {
            ([pattern], [Some(listing)]) => (&**pattern, &*listing.folder),
            ([folder], _) if is_folder(folder) => (&**folder, &**folder),
            ([file], _) => (&**file, file.parent().unwrap_or(file)),
            _ => (Path::new("the stage positions"), Path::new("")),
        };
        let mut stage = Stage::new(source, folder);
        for listing in listings.iter().flatten() {
            stage.labels.extend(listing.files().zip(listing.parts.iter().map(|part| part.labels.clone())));
        }
        for (path, listing) in paths.iter().zip(&listings) {
            match listing {
                Some(listing) => stage.add_files(listing.files())?,
                None if is_folder(path) => stage.add_folder(path)?,
                None => stage.add_files([path.clone()])?,
            }
        }

        let Stage { mut draft, mut left_out, lacks_unit, in_pixels, .. } = stage;
        if let Some(file) = in_pixels {
            draft.layout.unit = Unit::Sample;
            let is_elsewhere = |entry: &Entry| entry.through.as_ref().is_none_or(|(other, _)| *other != file);
            if draft.layout.entries.iter().any(is_elsewhere) {
                let file = file.display();
                let message = format!(
                    "{file} has no calibration, so its tiles cannot be placed among those of other files; stitch it alone"
                );
                return Err(draft.layout.refusal(message));
            }
        }
        if draft.layout.entries.is_empty() && draft.problems.is_empty() {
            let example = left_out.first().map(|first| format!(", as with {first}")).unwrap_or_default();
            let cause = format!("no stage positions are found{example}");
            return Err(draft.layout.refusal(Warning::new(cause, Remedy::Pattern)));
        }
        if draft.problems.is_empty() && draft.layout.entries.len() <= Self::MAX_TILES {
            let layout = &mut draft.layout;
            let extents = files::extents(layout)?;
            layout.entries.iter_mut().zip(extents).for_each(|(entry, extent)| entry.extent = extent);
            layout.name_scans();
            left_out.extend(overviews::remove(layout));
        }
        if !left_out.is_empty() {
            draft.warn(format!("left out: {}", some_of(left_out.iter().cloned(), left_out.len())));
        }
        if lacks_unit {
            draft.warn("the stage positions have no unit, and are taken as µm");
        }
        Ok(Self { is_from_stage: true, splits: true, ..draft.finish()? }.grouped())
    }
}

/// A Zarr store is one file.
fn is_folder(path: &Path) -> bool {
    path.is_dir() && !io::is_zarr(path)
}

struct Stage {
    draft: Draft,
    /// The files of the sets that have been read.
    seen: HashSet<PathBuf>,
    /// Names, each with the reason.
    left_out: Vec<String>,
    lacks_unit: bool,
    /// A file whose positions count pixels.
    in_pixels: Option<Arc<Path>>,
    /// What a pattern tells of each file.
    labels: HashMap<PathBuf, Labels>,
}

impl Stage {
    fn new(source: &Path, folder: &Path) -> Self {
        Self {
            draft: Draft::new(source, folder, Unit::Micrometre),
            seen: HashSet::new(),
            left_out: Vec::new(),
            lacks_unit: false,
            in_pixels: None,
            labels: HashMap::new(),
        }
    }

    /// Takes the TIFF files if they hold tiles, and else the vendors' own files: one kind is often exported from the other.
    fn add_folder(&mut self, folder: &Path) -> Result<()> {
        let [mut tiffs, vendors] = io::images_by_kind(folder)?;
        tiffs.retain(|file| matches!(Format::from_name(file), Some(Format::ImageJTiff | Format::OmeTiff)));
        let before = self.draft.layout.entries.len();
        self.add_files(tiffs)?;
        if self.draft.layout.entries.len() > before + 1 {
            let name = |file: &PathBuf| file.strip_prefix(folder).unwrap_or(file).display().to_string();
            self.left_out
                .extend(vendors.iter().map(|file| format!("{} (the tiles are TIFF files)", name(file))));
        } else if !vendors.is_empty() {
            let lone = self.draft.layout.entries.drain(before..);
            self.left_out.extend(lone.map(|entry| format!("{} (the tiles are no TIFF files)", entry.name())));
            self.add_files(vendors)?;
        }
        Ok(())
    }

    fn add_files(&mut self, files: impl IntoIterator<Item = PathBuf>) -> Result<()> {
        for file in files {
            check_cancelled()?;
            if let Err(error) = self.add_set(&file) {
                self.draft.problems.push((None, error.line()));
            }
        }
        Ok(())
    }

    fn add_set(&mut self, path: &Path) -> io::Result<()> {
        if !self.seen.insert(path.into()) {
            return Ok(());
        }
        let folder = self.draft.layout.folder.clone();
        let name = |file: &Path| file.strip_prefix(&folder).unwrap_or(file).to_owned();
        let images = io::staged_images(path)?;
        if images.is_empty() {
            self.left_out.push(format!("{} (it has no OME-XML)", name(path).display()));
        }
        let mut images_in = HashMap::<_, usize>::new();
        for file in images.iter().flat_map(|image| &image.files) {
            *images_in.entry(file).or_default() += 1;
        }
        let first: Arc<Path> = name(path).into();
        for (series, image) in images.iter().enumerate() {
            let file = &image.files[0];
            let entry = Entry {
                image: Part {
                    file: name(file),
                    series: (images_in[file] > 1).then_some(series),
                    labels: self.labels.get(file).cloned().unwrap_or_default(),
                },
                through: Some((Arc::clone(&first), series)),
                scene: image.place.scene.clone(),
                ..Entry::default()
            };
            if image.place.is_mosaic {
                self.left_out.push(format!("{} (it is a mosaic)", entry.name()));
                continue;
            }
            match &image.place.position {
                Ok(position) => self.draft.add(Entry { position: Position::from_array(*position), ..entry }),
                Err(reason) => self.left_out.push(format!("{} ({reason})", entry.name())),
            }
            self.lacks_unit |= image.place.lacks_unit;
            if image.place.is_in_pixels {
                self.in_pixels = Some(Arc::clone(&first));
            }
        }
        self.seen.extend(images_in.into_keys().cloned());
        Ok(())
    }
}
