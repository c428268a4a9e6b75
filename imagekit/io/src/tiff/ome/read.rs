use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use roxmltree::{Document, Node};

use super::document::{Member, OmeSets};
use super::renamed::uuid_of;
use super::write::ASSUMED_AXES;
use super::{details, markup};
use crate::input_file::{InputFile, contents};
use crate::limits::{MAX_METADATA_BYTES, MAX_PLANES};
use crate::tiff::container::{Container, bad_description};
use crate::tiff::plain;
use crate::tiff::reader::{PageRef, Pages, Series, page_count};
use crate::units::positive;
use crate::{
    Calibration, Error, ErrorKind, Format, PlaneIndex, ReadOptions, Remedy, Result, Shape, Warning, units,
};

/// The axes across pages, in the order of [`Series::grid`].
const AXES: [char; 3] = ['T', 'Z', 'C'];

pub fn describes(text: &str) -> bool {
    text.trim_start_matches('\u{feff}').trim_start().starts_with('<')
        && ["<OME ", "<OME>", "<OME\n", "<OME\r", "<OME\t", ":OME "].iter().any(|root| text.contains(root))
}

/// What `open` makes of the series of each choice. One series is held at a time, since a few bytes of XML can
/// claim a long list of pages. `file` is the one at `path`, unless that is a companion.
pub fn series<T>(
    path: &Path,
    file: Option<&Container>,
    member: &Member,
    choices: &[ReadOptions],
    open: impl Fn(Series, ReadOptions) -> Result<T>,
) -> Result<Vec<Result<T>>> {
    let set = Set::of(path, file, member)?;
    Ok(choices.iter().map(|&options| open(set.series(options)?, options)).collect())
}

/// The OME-XML of a set whose files leave it to one of them, or to a file of its own.
pub(super) fn companion_text(path: &Path) -> Result<String> {
    if Format::from_content(&InputFile::open(path)?).is_ok_and(|format| format == Format::Tiff) {
        return Ok(Container::open(path)?.description(describes).unwrap_or_default().to_owned());
    }
    Ok(String::from_utf8_lossy(&contents(path, "OME-XML", MAX_METADATA_BYTES)?).into_owned())
}

pub(super) fn parse<'a>(path: &Path, text: &'a str) -> Result<Document<'a>> {
    markup::check(text).map_err(|excess| bad_description(path, format!("its OME-XML {excess}")))?;
    Document::parse(text.trim_end_matches(|c: char| c == '\0' || c.is_whitespace())).map_err(|error| {
        bad_description(path, format!("its OME-XML is malformed ({:.200})", error.to_string()))
    })
}

/// The child elements of this name, in whichever namespace.
pub(super) fn children<'a, 'input>(
    node: Node<'a, 'input>,
    name: &'static str,
) -> impl Iterator<Item = Node<'a, 'input>> {
    node.children().filter(move |child| child.tag_name().name() == name)
}

/// The set of files that the opened one belongs to.
pub struct Set<'a> {
    path: &'a Path,
    /// The opened file, unless that is a companion.
    file: Option<&'a Container>,
    member: &'a Member,
    /// The `Pixels` element of each image.
    pub images: &'a [Node<'a, 'a>],
    /// The first image that the opened file has planes of.
    own: Option<usize>,
    /// Whether all images but that one lie in other files.
    is_alone: bool,
    /// Whether the opened file is taken for the one file that the XML names.
    renamed: bool,
    /// Whether the XML gives the opened file's UUID another name. Its other names are then in doubt too.
    has_stale_names: bool,
    /// The file that holds the XML, if the opened one does not.
    pub companion: Option<&'a Path>,
}

impl<'a> Set<'a> {
    /// Parses the description `xml` of `file`, or the companion that it names, and hands `work` the set.
    pub fn with<T>(file: &Container, xml: &str, work: impl FnOnce(&Set<'_>) -> T) -> Result<T> {
        Ok(work(&Set::of(&file.path, Some(file), &OmeSets::default().read(file, xml)?)?))
    }

    /// Parses a companion file, and hands `work` the set.
    pub fn with_companion<T>(path: &Path, work: impl FnOnce(&Set<'_>) -> T) -> Result<T> {
        Ok(work(&Set::of(path, None, &OmeSets::default().read_companion(path)?)?))
    }

    fn of(path: &'a Path, file: Option<&'a Container>, member: &'a Member) -> Result<Self> {
        let (index, uuid) = (member.index(), member.uuid.as_deref());
        if index.images.is_empty() {
            return Err(bad_description(path, "its OME-XML describes no image"));
        }
        let listed_name = uuid.and_then(|uuid| index.names.get(uuid));
        let has_stale_names = listed_name.is_some_and(|name| Path::new(name).file_name() != path.file_name());
        let name = path.file_name().and_then(|name| name.to_str()).filter(|_| !has_stale_names);
        let span = index.span(name, uuid).filter(|_| file.is_some());
        let is_alone = index.all_placed && span.is_some_and(|[first, last]| first == last);
        // A renamed file with no UUID of its own is known only by being the one file that is named.
        let renamed = file.is_some() && span.is_none() && index.name_count == 1;
        Ok(Self {
            path,
            file,
            member,
            has_stale_names,
            images: &index.images,
            own: span.map(|[first, _]| first),
            is_alone,
            renamed,
            companion: member.companion(),
        })
    }

    /// The files that hold an image's planes, each once.
    pub fn files(&self, pixels: Node<'_, '_>) -> Vec<PathBuf> {
        let mut seen = HashSet::new();
        let names = children(pixels, "TiffData").map(|data| self.other_file(data).filter(|_| !self.renamed));
        let mut names: Vec<_> = names.filter(|&name| seen.insert(name.map(|(name, _)| name))).collect();
        if names.is_empty() {
            names.push(None);
        }
        let path =
            |other: OtherFile<'_>| self.locate(other).unwrap_or_else(|_| self.path.with_file_name(other.0));
        names.into_iter().map(|other| other.map_or_else(|| self.path.to_owned(), path)).collect()
    }

    /// Another file of the set, by its name or else by its UUID.
    fn locate(&self, (name, uuid): OtherFile<'_>) -> Result<PathBuf> {
        let by_uuid = || self.member.find(self.path, uuid?);
        if !self.has_stale_names {
            return sibling(self.path, name, by_uuid);
        }
        // A file of that name may be another member now.
        let is_taken = |path: &PathBuf| {
            uuid_of(path)
                .is_some_and(|own| Some(&*own) != uuid && self.member.index().names.contains_key(&*own))
        };
        match by_uuid() {
            Some(path) => Ok(path),
            None => Some(sibling(self.path, name, || None)?)
                .filter(|path| !is_taken(path))
                .ok_or_else(|| missing(self.path, name)),
        }
    }

    fn unfit(&self, detail: impl std::fmt::Display) -> Error {
        match self.file {
            Some(_) => bad_description(self.path, detail),
            None => Error::damaged(self.path, detail),
        }
    }

    fn series(&self, options: ReadOptions) -> Result<Series> {
        let index = options.checked_series(self.path, self.images.len())?.or(self.own).unwrap_or(0);
        let pixels = self.images[index];

        let size = |name: &str| {
            let size = self.number(pixels, name)?.filter(|&size| size > 0);
            size.ok_or_else(|| self.unfit(format!("its OME-XML gives no {name}")))
        };
        // SizeC counts each sample of a colour page.
        let samples = self.samples_per_page(pixels)?.max(1);
        let grid = [size("SizeT")?, size("SizeZ")?, size("SizeC")?.div_ceil(samples)];
        let (pages, other_files) = self.pages(pixels, grid)?;

        let mut warnings = Vec::new();
        let mut calibration = calibration(pixels, &mut warnings);
        if let (None, None, Some(file)) = (calibration.x, calibration.y, self.file) {
            let Calibration { x, y, .. } = plain::calibration(&file.tiff.ifds()[0]);
            (calibration.x, calibration.y) = (x, y);
        }
        // Before 2009 the channels belonged to the image.
        let logical = pixels.parent().into_iter().flat_map(|image| children(image, "LogicalChannel"));
        let names: Vec<_> =
            children(pixels, "Channel").chain(logical).map(|channel| channel.attribute("Name")).collect();
        let named = names.iter().any(Option::is_some);
        Ok(Series {
            other_files,
            plane_size: Some([size("SizeX")?, size("SizeY")?]),
            calibration,
            channel_names: names
                .iter()
                .filter(|_| named)
                .map(|name| name.unwrap_or_default().into())
                .collect(),
            has_axes: !pixels
                .prev_siblings()
                .any(|node| node.text().is_some_and(|text| text.starts_with(ASSUMED_AXES))),
            details: details::read(pixels, grid, samples, self.images.len() == 1),
            index,
            count: self.images.len(),
            is_alone: self.is_alone,
            warnings,
            ..Series::new(Format::OmeTiff, grid, Pages::Listed(pages))
        })
    }

    /// By one of the image's own pages where the opened file has one, since writers get `Channel` wrong.
    fn samples_per_page(&self, pixels: Node<'_, '_>) -> Result<usize> {
        let ifds = self.file.map_or(&[][..], |file| file.tiff.ifds());
        let mut page = 0;
        if let Some(data) = children(pixels, "TiffData").find(|&data| self.other_file(data).is_none()) {
            page = self.number(data, "IFD")?.unwrap_or(0);
        } else if let Some(channel) = children(pixels, "Channel").next()
            && let Some(samples) = self.number(channel, "SamplesPerPixel")?
        {
            return Ok(samples);
        }
        Ok(ifds.get(page).map_or(1, |ifd| ifd.samples_per_pixel().into()))
    }

    /// The page of each plane in the order t, z, c, and the other files that hold some.
    fn pages(&self, pixels: Node<'_, '_>, grid: [usize; 3]) -> Result<(Vec<PageRef>, Vec<PathBuf>)> {
        let total = page_count(self.path, grid)?;
        let strides = self.strides(pixels, grid)?;
        let mut stored = vec![None; total];
        let is_named = |data| self.other_file(data).is_some();
        let has_data = children(pixels, "TiffData").next().is_some();
        if self.file.is_none() && !(has_data && children(pixels, "TiffData").all(is_named)) {
            return Err(Error::unsupported(
                self.path,
                "OME-XML whose planes are not in TIFF files that it names",
            ));
        } else if !has_data {
            stored.iter_mut().enumerate().for_each(|(page, slot)| *slot = Some(PageRef { file: None, page }));
        }
        let (mut other_files, mut by_name, mut assigned) = (Vec::new(), HashMap::new(), 0);
        let mut page_counts = HashMap::from([(None, self.file.map_or(0, |file| file.tiff.ifd_count()))]);
        for data in children(pixels, "TiffData") {
            let mut file = None;
            if let Some(other @ (name, _)) = self.other_file(data).filter(|_| !self.renamed) {
                // However a file's name is spelt, it is opened once.
                let key = Path::new(name).strip_prefix(".").unwrap_or(Path::new(name));
                let index = *by_name.entry(key).or_insert(other_files.len());
                if index == other_files.len() {
                    other_files.push(self.locate(other)?);
                }
                file = Some(index);
            }
            let mut start = 0;
            for ((axis, length), stride) in AXES.into_iter().zip(grid).zip(strides) {
                let first = self.number(data, &format!("First{axis}"))?.unwrap_or(0);
                if first >= length {
                    let detail = format!("its OME-XML has First{axis}={first} of {length}");
                    return Err(self.unfit(detail));
                }
                start += first * stride;
            }
            // Without a count, a named page is one plane, and no page means all of the file's.
            let first_page = self.number(data, "IFD")?;
            let count = match self.number(data, "PlaneCount")?.or(self.number(data, "NumPlanes")?) {
                Some(count) => count,
                None if first_page.is_some() => 1,
                None => match page_counts.entry(file) {
                    Entry::Occupied(known) => *known.get(),
                    Entry::Vacant(new) => {
                        let other = InputFile::open(&other_files[file.unwrap_or_default()])?;
                        *new.insert(Container::without_descriptions(other, 0)?.tiff.ifd_count())
                    }
                },
            };
            assigned += count.min(total - start);
            if assigned > 2 * MAX_PLANES {
                return Err(self.unfit("its OME-XML places the same planes again and again"));
            }
            for (n, slot) in stored[start..].iter_mut().take(count).enumerate() {
                *slot = Some(PageRef { file, page: first_page.unwrap_or(0).saturating_add(n) });
            }
        }

        let page = |plane @ PlaneIndex { t, z, c }| {
            stored[t * strides[0] + z * strides[1] + c * strides[2]].ok_or_else(|| {
                let detail = format!("its OME-XML has no page for {plane}, as after an aborted run");
                self.file.map_or_else(|| self.unfit(&detail), |file| file.missing_pages(&detail))
            })
        };
        let [t, z, c] = grid;
        Ok((Shape { t, z, c, ..Shape::ONE }.planes().map(page).collect::<Result<_>>()?, other_files))
    }

    /// How many pages apart the steps of t, z and c are stored.
    fn strides(&self, pixels: Node<'_, '_>, grid: [usize; 3]) -> Result<[usize; 3]> {
        let order = pixels.attribute("DimensionOrder").unwrap_or("XYCZT");
        if !["XYZCT", "XYZTC", "XYCTZ", "XYCZT", "XYTCZ", "XYTZC"].contains(&order) {
            let detail = format!("its OME-XML has the dimension order '{order:.40}'");
            return Err(self.unfit(detail));
        }
        let faster = |axis, than| order.find(axis) < order.find(than);
        Ok(AXES.map(|axis| {
            AXES.into_iter().zip(grid).filter(|&(other, _)| faster(other, axis)).map(|(_, n)| n).product()
        }))
    }

    /// The file that a `TiffData` element refers to, unless it is the opened one.
    fn other_file<'n>(&self, data: Node<'n, '_>) -> Option<OtherFile<'n>> {
        let reference = children(data, "UUID").next()?;
        let (name, uuid) = (reference.attribute("FileName")?, reference.text().map(str::trim));
        let same_uuid = uuid.is_some() && uuid == self.member.uuid.as_deref();
        let same_name = !self.has_stale_names && self.path.file_name() == Some(name.as_ref());
        (!same_uuid && !same_name).then_some((name, uuid))
    }

    fn number(&self, node: Node<'_, '_>, name: &str) -> Result<Option<usize>> {
        let parse = |text: &str| {
            text.trim().parse().map_err(|_| self.unfit(format!("its OME-XML has {name}=\"{text:.40}\"")))
        };
        node.attribute(name).map(parse).transpose()
    }
}

/// A file's name and UUID, as the XML has them.
type OtherFile<'a> = (&'a str, Option<&'a str>);

/// A file that the XML names. It must lie in or below the opened file's folder. If it is not there, `renamed` may
/// find it.
pub(super) fn sibling(
    opened: &Path,
    name: &str,
    renamed: impl FnOnce() -> Option<PathBuf>,
) -> Result<PathBuf> {
    if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        return Err(bad_description(opened, format!("its OME-XML names {name:.200}, outside its folder")));
    }
    Some(opened.with_file_name(name))
        .filter(|path| path.is_file())
        .or_else(renamed)
        .ok_or_else(|| missing(opened, name))
}

fn missing(opened: &Path, name: &str) -> Error {
    let cause =
        format!("{name:.200}, of the same OME-TIFF set, is missing; put it in the same folder as this file");
    let message = Warning::new(cause, Remedy::IgnoreDescription);
    Error::new(opened, ErrorKind::System(std::io::ErrorKind::NotFound), message)
}

fn calibration(pixels: Node<'_, '_>, warnings: &mut Vec<Warning>) -> Calibration {
    let mut step = |name: &str, default_unit, factor: fn(&str) -> Option<f64>| {
        let size: f64 = pixels.attribute(name)?.trim().parse().ok()?;
        let unit = pixels.attribute(format!("{name}Unit").as_str()).unwrap_or(default_unit);
        if factor(unit).is_none() && !matches!(unit, "pixel" | "reference frame") {
            warnings.push(format!("the unit '{unit:.40}' is unknown, so {name} is dropped").into());
        }
        positive(size * factor(unit)?)
    };
    Calibration {
        x: step("PhysicalSizeX", "µm", units::micrometres),
        y: step("PhysicalSizeY", "µm", units::micrometres),
        z: step("PhysicalSizeZ", "µm", units::micrometres),
        t: step("TimeIncrement", "s", units::seconds),
        values: None,
    }
}
