//! Reading an image from more files than may be open at once.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use imagekit_core::executor::is_cancelled;
use rayon::prelude::*;

use super::{CHANNEL, FileSet, Join, LabelledAxes, Listing, Part, TIME};
use crate::planes::{PlaneReader, Rect};
use crate::{
    Error, ErrorKind, Format, ImageFile, Metadata, OmeSets, PlaneIndex, ReadOptions, Remedy, Result,
    SampleType, Shape, Warning, palette,
};

/// Two files of each channel stay open, but no more than this.
const MAX_OPEN: usize = 32;

pub(super) fn open(path: &Path, listing: &Listing, options: ReadOptions) -> Result<ImageFile> {
    let labels: Vec<_> = listing.parts.iter().map(|part| &part.labels).collect();
    let (name, refuse) = (&|n: usize| listing.parts[n].name(), |message| Error::invalid(path, message));
    let axes = LabelledAxes::new(&labels, name).map_err(refuse)?;
    let order = axes.order(&labels, name).map_err(refuse)?;
    let parts: Vec<_> = order.into_iter().map(|n| &listing.parts[n]).collect();

    let files = Files::new(&listing.folder, &parts, options, MAX_OPEN.min(2 * axes.counts()[CHANNEL]));
    let first = files.open(0)?.swap_remove(0);
    let mut warnings = Vec::from_iter(axes.warning.as_deref().map(Warning::from));
    if first.file_count > 1 {
        let listed: Vec<_> = parts.iter().map(|part| listing.folder.join(&part.file)).collect();
        let set = first.file_set().filter(|_| parts.iter().all(|part| part.series == parts[0].series));
        let (join, metadata) =
            FileSet::join(set.as_deref(), &first.metadata, &axes, &listed, &|n| parts[n].name())
                .map_err(|message| Error::invalid(path, message))?;
        let mut image = first;
        image.reader = Box::new(Rearranged { set: image.reader, join });
        image.warnings.extend(warnings);
        (image.metadata, image.set) = (metadata, None);
        return Ok(image);
    }
    let headers = |file| {
        let header = |image: ImageFile| {
            if image.file_count == 1 {
                return Ok((image.metadata, image.warnings, image.block_rows));
            }
            let cause = "it belongs to a set of files that has axes of its own; open it by itself";
            Err(Error::invalid(image.path(), Warning::new(cause, Remedy::IgnoreDescription)))
        };
        files.open(file)?.into_iter().map(header).collect::<Result<Vec<_>>>()
    };
    // The error is that of the first file, whichever thread is the quickest.
    let by_file: Vec<_> = (0..files.files.len()).into_par_iter().map(headers).collect();
    let by_file = by_file.into_iter().collect::<Result<Vec<_>>>()?;
    let headers: Vec<_> = files.places.iter().map(|&(file, place)| &by_file[file][place]).collect();
    let of_parts: Vec<&Metadata> = headers.iter().map(|(metadata, ..)| metadata).collect();
    let (join, metadata) =
        Join::new(&axes, &of_parts, &|n| parts[n].name()).map_err(|message| Error::invalid(path, message))?;

    if let Some(n) = headers.iter().position(|(_, warnings, _)| !warnings.is_empty()) {
        warnings.extend(headers[n].1.iter().map(|warning| warning.about(parts[n].name())));
    }
    if metadata.has_assumed_axes && axes.counts()[TIME] > 1 {
        let cause = "the pages of each file are taken as slices, not as time points";
        warnings.push(Warning::new(cause, Remedy::Axes(vec!["z".into(), "t".into()])));
    }
    // A PNG or JPEG file is decoded whole, each time that it is opened.
    let least_rows = if matches!(first.format, Format::Png | Format::Jpeg) { first.shape().y } else { 1 };
    let block_rows = headers.iter().map(|&&(.., rows)| rows).fold(least_rows, usize::max);
    let expected = of_parts.iter().map(|part| (part.shape, part.sample_type)).collect();
    let palettes = palette::differing(&metadata, |plane| of_parts[join.locate(plane).0]);
    let has_axes = !metadata.has_assumed_axes;

    let mut image = ImageFile::new(path, Format::Files, metadata, Reader { files, join, expected });
    (image.stored_type, image.has_axes, image.warnings) = (first.stored_type, has_axes, warnings);
    (image.series, image.series_count) = (first.series, first.series_count);
    (image.file_count, image.block_rows) = (by_file.len(), block_rows);
    palette::each_applied(image, palettes)
}

/// The parts' files. The parts that one file holds are opened together.
struct Files {
    /// Each with a choice for each of its parts.
    files: Vec<(PathBuf, Vec<ReadOptions>)>,
    /// Each part's file, and its place among that file's parts.
    places: Vec<(usize, usize)>,
    sets: OmeSets,
    /// The files that were opened last.
    recent: Mutex<VecDeque<(usize, Arc<[ImageFile]>)>>,
    most_open: usize,
}

impl Files {
    fn new(folder: &Path, parts: &[&Part], options: ReadOptions, most_open: usize) -> Self {
        let (mut files, mut places, mut by_name) = (Vec::new(), Vec::new(), HashMap::new());
        for part in parts {
            let file = *by_name.entry(&part.file).or_insert(files.len());
            if file == files.len() {
                files.push((folder.join(&part.file), Vec::new()));
            }
            places.push((file, files[file].1.len()));
            files[file].1.push(part.series.map_or(options, |series| options.series(series)));
        }
        Self { files, places, sets: OmeSets::default(), recent: Mutex::default(), most_open }
    }

    fn open(&self, file: usize) -> Result<Vec<ImageFile>> {
        let (path, choices) = &self.files[file];
        if is_cancelled() {
            return Err(Error::reading(path, std::io::ErrorKind::Interrupted.into()));
        }
        ImageFile::open_each(path, choices, &self.sets)?.into_iter().collect()
    }

    fn get(&self, file: usize) -> Result<Arc<[ImageFile]>> {
        let recent = || self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, images)) = recent().iter().find(|(open, _)| *open == file) {
            return Ok(Arc::clone(images));
        }
        let images: Arc<[ImageFile]> = self.open(file)?.into();
        let mut recent = recent();
        recent.truncate(self.most_open - 1);
        recent.push_front((file, Arc::clone(&images)));
        Ok(images)
    }
}

/// A set of files, with its planes where their labels put them.
struct Rearranged {
    set: Box<dyn PlaneReader>,
    join: Join,
}

impl PlaneReader for Rearranged {
    fn read(&self, plane: PlaneIndex, rect: Rect, out: &mut [u8]) -> Result<()> {
        self.set.read(self.join.locate(plane).1, rect, out)
    }
}

struct Reader {
    files: Files,
    join: Join,
    /// What each part was when the image was opened.
    expected: Vec<(Shape, SampleType)>,
}

impl PlaneReader for Reader {
    fn read(&self, plane: PlaneIndex, rect: Rect, out: &mut [u8]) -> Result<()> {
        self.read_channels(&mut [(plane, out)], rect)
    }

    fn read_channels(&self, planes: &mut [(PlaneIndex, &mut [u8])], rect: Rect) -> Result<()> {
        for planes in planes.chunk_by_mut(|a, b| self.join.locate(a.0).0 == self.join.locate(b.0).0) {
            let part = self.join.locate(planes[0].0).0;
            let (file, place) = self.files.places[part];
            let image = &self.files.get(file)?[place];
            if (image.shape(), image.sample_type()) != self.expected[part] {
                let message = "it changed while it was read; wait until the files are complete";
                return Err(Error::new(image.path(), ErrorKind::Damaged, message));
            }
            let mut own: Vec<_> =
                planes.iter_mut().map(|(plane, out)| (self.join.locate(*plane).1, &mut **out)).collect();
            image.reader.read_channels(&mut own, rect.clone())?;
        }
        Ok(())
    }
}
