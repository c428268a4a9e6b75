//! A folder of numbered files as one image: planes make a z stack, z stacks a time series, and a recorder's movies
//! one longer movie.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crate::limits::MAX_PLANES;
use crate::planes::{PlaneReader, Rect};
use crate::{
    Error, ErrorKind, Format, ImageFile, Metadata, PlaneIndex, ReadOptions, Remedy, Result, Warning, limits,
};

pub(crate) fn open(path: &Path, options: ReadOptions) -> Result<ImageFile> {
    let files = image_files(path)?;
    let Some(first) = files.first() else {
        let message = "the folder has no .tif, .png or .jpg files; give the folder that holds the planes";
        return Err(Error::new(path, ErrorKind::NotAnImage, message));
    };
    let first = ImageFile::open_as_stored(first, options)?;
    if first.file_count == files.len() {
        // A lone file, or an OME-TIFF set that spans the folder and knows its own axes.
        return Ok(first);
    }
    let is_movie = first.shape().t > 1
        && matches!(first.format, Format::ScanImage | Format::Lsm | Format::MetaMorph | Format::MetaSeries);
    if first.file_count > 1 || (first.shape().t > 1 && !is_movie) {
        let message = "its files are not single planes or z stacks; open one of them instead";
        return Err(Error::new(path, ErrorKind::Unsupported, message));
    }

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
    let ends = is_movie.then(|| vec![first.shape().t]);
    let mut folder =
        Folder { files, options, member: first.metadata.clone(), ends, latest: Mutex::default() };
    // A PNG or JPEG file is decoded whole, each time that it is opened.
    let mut block_rows =
        if matches!(first.format, Format::Png | Format::Jpeg) { first.shape().y } else { first.block_rows };
    for index in 1..folder.files.len() {
        let member = folder.open_member(index)?;
        block_rows = block_rows.max(member.block_rows);
        if let Some(ends) = &mut folder.ends {
            metadata.shape.t = ends[index - 1] + member.shape().t;
            limits::check(path, metadata.shape)?;
            ends.push(metadata.shape.t);
            let own = member.warnings.iter().filter(|warning| !first.warnings.contains(warning));
            warnings.extend(own.map(|warning| warning.about(name(member.path()))));
        }
    }
    let mut image = ImageFile::new(path, Format::Folder, metadata, folder);
    image.stored_type = first.stored_type;
    (image.series, image.series_count) = (first.series, first.series_count);
    image.block_rows = block_rows;
    image.has_axes = is_movie;
    image.warnings = warnings;
    Ok(image)
}

struct Folder {
    files: Vec<PathBuf>,
    options: ReadOptions,
    /// The first file's, which the others must match.
    member: Metadata,
    /// The time point that follows each file, if the files are movies. Their lengths may differ.
    ends: Option<Vec<usize>>,
    /// Only the file read last stays open: a folder can hold more files than a process may open.
    latest: Mutex<Option<(usize, Arc<ImageFile>)>>,
}

impl Folder {
    fn open_member(&self, index: usize) -> Result<ImageFile> {
        let file = ImageFile::open_as_stored(&self.files[index], self.options)?;
        let Metadata { mut shape, sample_type, .. } = self.member;
        if self.ends.is_some() {
            shape.t = file.shape().t;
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
}

impl PlaneReader for Folder {
    fn read(&self, plane: PlaneIndex, rect: Rect, out: &mut [u8]) -> Result<()> {
        let (index, t, z) = match &self.ends {
            Some(ends) => {
                let index = ends.partition_point(|&end| end <= plane.t);
                (index, plane.t - index.checked_sub(1).map_or(0, |before| ends[before]), plane.z)
            }
            None if self.member.shape.z == 1 => (plane.z, 0, 0),
            None => (plane.t, 0, plane.z),
        };
        let latest = || self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let open = latest().clone().filter(|(open, _)| *open == index);
        let file = match open {
            Some((_, file)) => file,
            None => Arc::new(self.open_member(index)?),
        };
        *latest() = Some((index, Arc::clone(&file)));
        if t >= file.shape().t {
            return Err(Error::truncated(file.path(), "it became shorter while it was read"));
        }
        file.reader.read(PlaneIndex { t, z, c: plane.c }, rect, out)
    }
}

/// The images in `folder` that are not hidden, in natural order.
pub fn image_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in folder.read_dir().map_err(|error| Error::reading(folder, error))? {
        let path = entry.map_err(|error| Error::reading(folder, error))?.path();
        if Format::from_name(&path).is_some()
            && !name(&path).starts_with('.')
            && (!path.is_dir() || crate::is_zarr(&path))
        {
            files.push(path);
        }
        if files.len() > MAX_PLANES {
            return Err(Error::too_large(folder, "the number of files", MAX_PLANES));
        }
    }
    // A store among files was most likely made of them.
    let is_store = |path: &PathBuf| Format::from_name(path) == Some(Format::OmeZarr);
    if !files.iter().all(is_store) {
        files.retain(|path| !is_store(path));
    }
    files.sort_by_cached_key(|path| (parts(path), path.clone()));
    Ok(files)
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
enum Part {
    /// Without leading zeros, so that numbers of any length compare by value.
    Number { length: usize, digits: String },
    /// In lower case.
    Text(Vec<u8>),
}

fn parts(path: &Path) -> Vec<Part> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let part = |run: &[u8]| {
        if !run[0].is_ascii_digit() {
            return Part::Text(run.to_vec());
        }
        let digits: String =
            run.iter().skip_while(|&&digit| digit == b'0').map(|&digit| char::from(digit)).collect();
        Part::Number { length: digits.len(), digits }
    };
    stem.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(part).collect()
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
