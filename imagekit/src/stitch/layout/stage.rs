//! Layouts from the stage positions in image files.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Draft, Entry, Layout, Unit, some_of};
use crate::io::{self, Format};
use crate::stitch::Position;
use crate::{Remedy, Result, Warning};

impl Layout {
    /// Takes each image in these files, or in the TIFF files of these folders, at its stage position.
    /// A file may hold many images, and one file of a set stands for all.
    ///
    /// Images with no position, such as a slide's label, are left out with a warning. Many stages need
    /// [`flip_y`](Self::flip_y). Where there are several [`scenes`](Self::scenes), choose one.
    ///
    /// # Errors
    /// If a file cannot be read, or no image has a position.
    pub fn from_stage(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let paths: Vec<PathBuf> = paths.into_iter().map(|path| path.as_ref().into()).collect();
        let (source, folder) = match &paths[..] {
            [folder] if folder.is_dir() && !io::is_zarr(folder) => (&**folder, &**folder),
            [file] => (&**file, file.parent().unwrap_or(file)),
            _ => (Path::new("the stage positions"), Path::new("")),
        };
        let mut stage = Stage {
            draft: Draft::new(source, folder, Unit::Micrometre),
            seen: HashSet::new(),
            left_out: Vec::new(),
            lacks_unit: false,
            in_pixels: None,
        };
        let may_be_tile = |file: &PathBuf| {
            matches!(Format::from_name(file), Some(Format::ImageJTiff | Format::OmeTiff | Format::OmeZarr))
        };
        for path in &paths {
            let files = if path.is_dir() && !io::is_zarr(path) {
                io::image_files(path)?.into_iter().filter(may_be_tile).collect()
            } else {
                vec![path.clone()]
            };
            for file in files {
                if let Err(error) = stage.add_set(&file) {
                    stage.draft.problems.push((None, error.line()));
                }
            }
        }

        let Stage { mut draft, left_out, lacks_unit, in_pixels, .. } = stage;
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
        if !left_out.is_empty() {
            draft.warn(format!("left out: {}", some_of(left_out.iter().cloned(), left_out.len())));
        }
        if lacks_unit {
            draft.warn("the stage positions have no unit, and are taken as µm");
        }
        draft.finish()
    }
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
}

impl Stage {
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
            let entry = Entry {
                file: name(&image.files[0]),
                series: (images_in[&image.files[0]] > 1).then_some(series),
                through: Some((Arc::clone(&first), series)),
                scene: image.place.scene.clone(),
                may_be_part: !image.is_ome,
                ..Entry::default()
            };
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
