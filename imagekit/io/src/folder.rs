//! A folder of numbered files as one image: planes make a z stack, z stacks a time series, and a recorder's movies
//! one longer movie.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use imagekit_core::executor::is_cancelled;

use crate::limits::MAX_PLANES;
use crate::planes::{PlaneReader, Rect};
use crate::{
    Error, ErrorKind, Format, ImageFile, Metadata, OmeSets, PlaneIndex, ReadOptions, Remedy, Result, Shape,
    Warning, limits, palette,
};

pub(crate) fn open(path: &Path, options: ReadOptions) -> Result<ImageFile> {
    let [files, others] = chosen_kind_first(images_by_kind(path)?);
    let mut image = open_files(path, files, options)?;
    if let Some(other) = others.first() {
        let (count, extension) = (others.len(), other.extension().unwrap_or_default().display());
        let pattern = path.join(format!("*.{extension}"));
        let cause = format!("{count} files of another kind, such as {}, are passed over", name(other));
        image.warnings.push(format!("{cause}; for those, give '{}'", pattern.display()).into());
    }
    Ok(image)
}

/// These files, in this order, as the image `path`.
pub(crate) fn open_files(path: &Path, files: Vec<PathBuf>, options: ReadOptions) -> Result<ImageFile> {
    let Some(first) = files.first() else {
        let message = "the folder has no image files; give the folder that holds the planes";
        return Err(Error::new(path, ErrorKind::NotAnImage, message));
    };
    let sets = OmeSets::default();
    let first = ImageFile::open_each_as_stored(first, &[options], &sets)?.swap_remove(0)?;
    if first.set.as_ref().map_or(files.len() == 1, |set| set.places_in(&files).is_some()) {
        // A lone file, or an OME-TIFF set that spans the folder and knows its own axes.
        return Ok(first);
    }
    if first.file_count > 1 {
        let message = format!(
            "its {} files are not one image, since {} is one of a set of {}; open a file of the set that you want",
            files.len(),
            name(&files[0]),
            first.file_count
        );
        return Err(Error::new(path, ErrorKind::Unsupported, message));
    }
    if first.format == Format::ScanImage
        && !options.as_frames
        && options.axes.is_none()
        && let Some(recording) = crate::tiff::split_recording::open(path, &files, options)?
    {
        return Ok(recording);
    }
    let is_movie = first.shape().t > 1;
    if is_movie && options.axes.is_none() && first.format != Format::ScanImage {
        check_names_of_parts(path, &files)?;
    }
    // Stated axes regroup all the pages, so those need not be as many in each file.
    let is_run = !is_movie && options.axes.is_some() && !first.has_axes && first.shape().z > 1;

    let mut metadata = first.metadata.clone();
    *(if first.shape().z == 1 && !is_movie { &mut metadata.shape.z } else { &mut metadata.shape.t }) =
        files.len();
    limits::check(path, metadata.shape)?;
    let mut warnings = first.warnings.clone();
    if options.axes.is_none() {
        warnings.extend(numbering_fault(&files).map(Into::into));
        if is_movie && first.format != Format::ScanImage {
            warnings.push(
                format!("its {} movies are taken as parts of one, not as channels", files.len()).into(),
            );
        } else if first.shape().z > 1 && !is_movie {
            let count = files.len();
            let remedy = Remedy::Axes(vec![format!("t={count},z"), format!("c={count},z")]);
            let cause = format!("its {count} stacks are taken as time points, not channels");
            warnings.push(Warning::new(cause, remedy));
        }
    }
    let ends = (is_movie || is_run).then(|| vec![if is_run { first.shape().z } else { first.shape().t }]);
    let member = first.metadata.clone();
    let mut folder = Folder { files, options, sets, member, ends, is_run, latest: Mutex::default() };
    // A PNG or JPEG file is decoded whole, each time that it is opened.
    let mut block_rows =
        if matches!(first.format, Format::Png | Format::Jpeg) { first.shape().y } else { first.block_rows };
    let mut members = vec![first.metadata.clone()];
    for index in 1..folder.files.len() {
        if is_cancelled() {
            return Err(Error::reading(path, std::io::ErrorKind::Interrupted.into()));
        }
        let member = folder.open_member(index)?;
        block_rows = block_rows.max(member.block_rows);
        if let Some(ends) = &mut folder.ends {
            let end = ends[index - 1] + if is_run { member.shape().z } else { member.shape().t };
            (metadata.shape.t, metadata.shape.z) = if is_run { (1, end) } else { (end, metadata.shape.z) };
            limits::check(path, metadata.shape)?;
            ends.push(end);
            if options.axes.is_none() {
                check_same_view(&first, &member)?;
            }
            let own = member.warnings.iter().filter(|warning| !first.warnings.contains(warning));
            warnings.extend(own.map(|warning| warning.about(name(member.path()))));
        }
        members.push(Metadata { info: None, ..member.metadata });
    }
    let metadata = Metadata::joined(metadata.shape, |plane| {
        let (index, plane) = folder.locate(plane);
        (&members[index], plane)
    });
    let palettes = palette::differing(&metadata, |plane| &members[folder.locate(plane).0]);
    let mut image = ImageFile::new(path, Format::Folder, metadata, folder);
    image.stored_type = first.stored_type;
    (image.series, image.series_count) = (first.series, first.series_count);
    image.block_rows = block_rows;
    image.has_axes = is_movie;
    image.warnings = warnings;
    palette::each_applied(image, palettes)
}

/// The parts of a movie differ only in a number, and that is not a channel's.
fn check_names_of_parts(path: &Path, files: &[PathBuf]) -> Result<()> {
    // Each word, with the number that follows it.
    let words = |file: &PathBuf| {
        let (stem, mut words) = (name(file).to_lowercase(), Vec::<(String, String)>::new());
        let runs: Vec<_> = stem.chars().collect();
        for run in
            runs.chunk_by(|a, b| (a.is_alphabetic(), a.is_numeric()) == (b.is_alphabetic(), b.is_numeric()))
        {
            match words.last_mut() {
                _ if run[0].is_alphabetic() => words.push((run.iter().collect(), String::new())),
                Some((_, number)) if run[0].is_numeric() && number.is_empty() => number.extend(run),
                _ => {}
            }
        }
        words
    };
    let first = words(&files[0]);
    let is_other = |file: &&PathBuf| {
        let own = words(file);
        let is_channel = |word: &str| ["c", "ch", "chan", "channel", "w"].contains(&word);
        own.len() != first.len()
            || own.iter().zip(&first).any(|(a, b)| a.0 != b.0 || (a.1 != b.1 && is_channel(&a.0)))
    };
    let Some(other) = files.iter().find(is_other) else { return Ok(()) };
    let cause = format!("the movies {} and {} are not named as parts of one", name(&files[0]), name(other));
    Err(Error::new(path, ErrorKind::Unsupported, Warning::new(cause, Remedy::Parts)))
}

/// The parts of a movie show the same channels of the same field.
fn check_same_view(first: &ImageFile, part: &ImageFile) -> Result<()> {
    let (a, b) = (first.metadata(), part.metadata());
    let is_far = |axis: usize| {
        let half = a.calibration.x.map(|pixel| 0.5 * pixel * a.shape.size()[axis] as f64);
        a.position[axis].zip(b.position[axis]).zip(half).is_some_and(|((a, b), half)| (a - b).abs() > half)
    };
    let differs = match [&a.channel_names, &b.channel_names] {
        _ if is_far(0) || is_far(1) => "another stage position",
        [a, b] if a != b && !a.is_empty() && !b.is_empty() => "other channels",
        _ => return Ok(()),
    };
    let cause = format!("it has {differs} than {}, so it is no part of that movie", name(first.path()));
    Err(Error::new(part.path(), ErrorKind::Unsupported, Warning::new(cause, Remedy::Parts)))
}

struct Folder {
    files: Vec<PathBuf>,
    options: ReadOptions,
    /// So that the XML which the files share is parsed once.
    sets: OmeSets,
    /// The first file's, which the others must match.
    member: Metadata,
    /// The time point that follows each file, if the files are movies. Their lengths may differ.
    ends: Option<Vec<usize>>,
    /// Whether those count bare pages instead, which are taken as slices.
    is_run: bool,
    /// Only the file read last stays open: a folder can hold more files than a process may open.
    latest: Mutex<Option<(usize, Arc<ImageFile>)>>,
}

impl Folder {
    fn open_member(&self, index: usize) -> Result<ImageFile> {
        let file = ImageFile::open_each_as_stored(&self.files[index], &[self.options], &self.sets)?
            .swap_remove(0)?;
        let Metadata { mut shape, sample_type, .. } = self.member;
        if self.is_run {
            shape.z = file.shape().z;
        } else if self.ends.is_some() {
            shape.t = file.shape().t;
        } else if shape.z > 1
            && !file.has_axes
            && file.shape() != shape
            && (Shape { z: shape.z, ..file.shape() }) == shape
        {
            let cause =
                format!("it has {} pages, but {} has {}", file.shape().z, name(&self.files[0]), shape.z);
            let cause =
                format!("{cause}, so the files are no stacks of one series, but may be parts of a movie");
            let message = Warning::new(cause, Remedy::Axes(vec!["t".into()]));
            return Err(Error::new(file.path(), ErrorKind::Unsupported, message));
        }
        if (file.shape(), file.sample_type()) != (shape, sample_type) {
            let message = format!(
                "it is {} {}, but {} is {shape} {sample_type}; move files of other images out of the folder",
                file.shape(),
                file.sample_type(),
                name(&self.files[0]),
            );
            return Err(Error::new(file.path(), ErrorKind::Unsupported, message));
        }
        if file.calibration().value_line() != self.member.calibration.value_line() {
            let message = format!(
                "its samples stand for other values than those of {}; convert both to float32",
                name(&self.files[0])
            );
            return Err(Error::new(file.path(), ErrorKind::Unsupported, message));
        }
        Ok(file)
    }

    /// The file that holds a plane, and which of its own planes that is.
    fn locate(&self, plane: PlaneIndex) -> (usize, PlaneIndex) {
        let (index, t, z) = match &self.ends {
            Some(ends) => {
                let at = if self.is_run { plane.z } else { plane.t };
                let index = ends.partition_point(|&end| end <= at);
                let own = at - index.checked_sub(1).map_or(0, |before| ends[before]);
                if self.is_run { (index, 0, own) } else { (index, own, plane.z) }
            }
            None if self.member.shape.z == 1 => (plane.z, 0, 0),
            None => (plane.t, 0, plane.z),
        };
        (index, PlaneIndex { t, z, c: plane.c })
    }
}

impl PlaneReader for Folder {
    fn read(&self, plane: PlaneIndex, rect: Rect, out: &mut [u8]) -> Result<()> {
        let (index, plane) = self.locate(plane);
        let latest = || self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let open = latest().clone().filter(|(open, _)| *open == index);
        let file = match open {
            Some((_, file)) => file,
            None => Arc::new(self.open_member(index)?),
        };
        *latest() = Some((index, Arc::clone(&file)));
        if plane.t >= file.shape().t || plane.z >= file.shape().z {
            return Err(Error::truncated(file.path(), "it became shorter while it was read"));
        }
        file.reader.read(plane, rect, out)
    }
}

/// The images that `folder` opens as, in natural order.
pub fn image_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let [files, _] = chosen_kind_first(images_by_kind(folder)?);
    Ok(files)
}

/// One kind is often exported from the other. The vendors' files count if they are more, and the others no series.
fn chosen_kind_first([common, vendors]: [Vec<PathBuf>; 2]) -> [Vec<PathBuf>; 2] {
    if common.len() < 2 && vendors.len() > common.len() { [vendors, common] } else { [common, vendors] }
}

/// The images in `folder` that are not hidden, in natural order: TIFF, PNG and JPEG, and those of vendors' formats, or else
/// Zarr stores.
pub fn images_by_kind(folder: &Path) -> Result<[Vec<PathBuf>; 2]> {
    let mut files = Vec::new();
    for entry in folder.read_dir().map_err(|error| Error::reading(folder, error))? {
        let path = entry.map_err(|error| Error::reading(folder, error))?.path();
        if Format::names_image(&path) && !name(&path).starts_with('.') && (!path.is_dir() || is_store(&path))
        {
            files.push(path);
        }
        if files.len() > MAX_PLANES {
            return Err(Error::too_large(folder, "the number of files", MAX_PLANES));
        }
    }
    files.sort_by_cached_key(|path| (parts(path), path.clone()));
    let (stores, files): (Vec<_>, Vec<_>) = files.into_iter().partition(|path| is_store(path));
    let (common, vendors): (_, Vec<_>) =
        files.into_iter().partition(|path| Format::from_name(path).is_some());
    // A store among files was most likely made of them.
    let has_files = !(common.is_empty() && vendors.is_empty());
    Ok([common, if has_files { vendors } else { stores }])
}

fn is_store(path: &Path) -> bool {
    Format::from_name(path) == Some(Format::OmeZarr) && crate::zarr::is_zarr(path)
}

/// The wanted files in the folder of `path`, in order of their names; none if it cannot be listed.
pub(crate) fn files_beside(path: &Path, is_wanted: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let all =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| path.with_file_name(entry.file_name()));
    let mut files: Vec<_> = all.filter(|file| is_wanted(file)).take(MAX_PLANES).collect();
    files.sort();
    files
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// A run of digits, or of anything else, in a file's name.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Part {
    /// Without leading zeros, so that numbers of any length compare by value.
    Number { length: usize, digits: String },
    /// In lower case.
    Text(Vec<u8>),
}

fn parts(path: &Path) -> Vec<Part> {
    natural_key(&path.file_stem().unwrap_or_default().to_string_lossy())
}

/// What puts `z9` before `Z10`.
pub(crate) fn natural_key(text: &str) -> Vec<Part> {
    let part = |run: &[u8]| {
        if !run[0].is_ascii_digit() {
            return Part::Text(run.to_vec());
        }
        let digits: String =
            run.iter().skip_while(|&&digit| digit == b'0').map(|&digit| char::from(digit)).collect();
        Part::Number { length: digits.len(), digits }
    };
    text.to_lowercase()
        .as_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit())
        .map(part)
        .collect()
}

/// A warning if the names do not count up in one place by one step, as when a plane is missing or two channels
/// share the folder.
fn numbering_fault(files: &[PathBuf]) -> Option<String> {
    let step = |pair: &[PathBuf]| {
        let (a, b) = (parts(&pair[0]), parts(&pair[1]));
        let mut changes = a.iter().zip(&b).enumerate().filter(|(_, (a, b))| a != b);
        match (changes.next()?, changes.next()) {
            ((place, (Part::Number { digits: from, .. }, Part::Number { digits: to, .. })), None) => {
                let value = |digits| format!("0{digits}").parse::<i128>().ok();
                Some((place, value(to)? - value(from)?))
            }
            _ => None,
        }
    };
    let usual = files.windows(2).filter_map(step).min_by_key(|&(_, step)| step);
    let odd = files.windows(2).find(|pair| usual.is_none() || step(pair) != usual)?;
    Some(format!(
        "{} follows {}, which breaks the numbering; check that the folder holds one whole stack",
        name(&odd[1]),
        name(&odd[0])
    ))
}
