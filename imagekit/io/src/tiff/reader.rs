//! Joins a description's account of the planes to the pages that hold them.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::container::{Container, bad_description};
use super::ome::OmeSets;
use super::page::{Page, PageKind};
use super::vendor::Header;
use super::{details, imagej, ome, plain};
use crate::input_file::InputFile;
use crate::parts::FileSet;
use crate::planes::{PlaneReader, Rect};
use crate::{
    Calibration, Error, ErrorKind, Format, ImageFile, Metadata, PlaneIndex, ReadOptions, Remedy, Result,
    SampleType, Shape, Warning, limits, palette,
};

/// What a description says of one image.
pub struct Series {
    pub format: Format,
    /// The pages along t, z and c. Each page's samples add to the channels.
    pub grid: [usize; 3],
    pub pages: Pages,
    /// The files besides the one opened that hold pages.
    pub other_files: Vec<PathBuf>,
    /// The width and height of a plane, if the description gives them.
    pub plane_size: Option<[usize; 2]>,
    pub has_axes: bool,
    /// Whether the samples of a page are colours if its tags say so.
    pub may_be_color: bool,
    pub calibration: Calibration,
    pub channel_names: Vec<String>,
    /// All else that is said, of the pages in `grid` or of their channels.
    pub details: Metadata,
    pub index: usize,
    pub count: usize,
    /// Whether the other series all lie in other files.
    pub is_alone: bool,
    pub warnings: Vec<Warning>,
}

/// Where the pages are, in the order t, z, c.
pub enum Pages {
    Listed(Vec<PageRef>),
    /// Only the first page is listed, and the others' pixels follow its own. Each entry is a place in that run.
    Unlisted {
        first: usize,
        places: Vec<usize>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PageRef {
    /// An index into [`Series::other_files`], or `None` for the file opened.
    pub file: Option<usize>,
    pub page: usize,
}

impl Pages {
    /// Pages of the file opened.
    pub fn listed(pages: impl IntoIterator<Item = usize>) -> Self {
        Self::Listed(pages.into_iter().map(|page| PageRef { file: None, page }).collect())
    }
}

impl Series {
    /// A file's only image, uncalibrated.
    pub fn new(format: Format, grid: [usize; 3], pages: Pages) -> Self {
        Self {
            format,
            grid,
            pages,
            other_files: Vec::new(),
            plane_size: None,
            has_axes: true,
            may_be_color: true,
            calibration: Calibration::default(),
            channel_names: Vec::new(),
            details: Metadata::new(
                Shape { t: grid[0], z: grid[1], c: grid[2], ..Shape::ONE },
                SampleType::U8,
            ),
            index: 0,
            count: 1,
            is_alone: false,
            warnings: Vec::new(),
        }
    }
}

/// The number of pages in a grid, if that is within the limit.
pub fn page_count(path: &Path, [t, z, c]: [usize; 3]) -> Result<usize> {
    let limit = limits::MAX_PLANES;
    match t.saturating_mul(z).saturating_mul(c) {
        count if count > limit => {
            Err(Error::too_large(path, format!("t={t} z={z} c={c}"), format!("{limit} planes")))
        }
        count => Ok(count),
    }
}

/// An image for each of the choices, which differ in their series.
pub fn open_each(file: InputFile, choices: &[ReadOptions], sets: &OmeSets) -> Result<Vec<Result<ImageFile>>> {
    let described = choices.iter().all(|options| !options.ignore_description);
    let member = sets.recall(&file.path).filter(|_| described);
    let file = Arc::new(match member {
        Some(_) => Container::without_descriptions(file, Container::CACHE_BYTES)?,
        None => Container::new(file)?,
    });
    let open_others = Arc::default();
    let open = |series, options| open(&file.path, Some(&file), &open_others, series, options);
    let each = |series: &dyn Fn(ReadOptions) -> Result<Series>| {
        choices.iter().map(|&options| open(series(options)?, options)).collect()
    };
    if !described {
        return Ok(each(&|options| plain::series(&file, options)));
    }
    let member = member.map(Ok).or_else(|| Some(sets.read(&file, file.description(ome::describes)?)));
    let by_ome = member.map(|member| ome::series(&file.path, Some(&file), &member?, choices, open));
    // After an aborted run Micro-Manager's own index still holds.
    let is_unfit = |error: &Error| matches!(error.kind(), ErrorKind::Damaged | ErrorKind::Truncated);
    let by_ome = match by_ome {
        Some(Ok(images)) if !images.iter().any(|image| image.as_ref().is_err_and(is_unfit)) => {
            return Ok(images);
        }
        Some(Err(error)) if !is_unfit(&error) => return Err(error),
        unfit => unfit,
    };
    let imagej = file.description(imagej::describes);
    match (Header::of(&file, by_ome.is_some() || imagej.is_some())?, by_ome, imagej) {
        (Some(header), ..) => Ok(each(&|options| header.series(&file, options))),
        (_, Some(images), _) => images,
        (.., Some(text)) => Ok(each(&|options| imagej::series(&file, text, options))),
        _ => Ok(each(&|options| plain::series(&file, options))),
    }
}

/// As [`open_each`], for a file of OME-XML alone.
pub fn open_companion(
    path: &Path,
    choices: &[ReadOptions],
    sets: &OmeSets,
) -> Result<Vec<Result<ImageFile>>> {
    let open_others = Arc::default();
    let open = |series, options| open(path, None, &open_others, series, options);
    ome::series(path, None, &sets.read_companion(path)?, choices, open)
}

/// `file` is the one at `path`, unless that is a companion.
fn open(
    path: &Path,
    file: Option<&Arc<Container>>,
    open_others: &Arc<OpenFiles>,
    series: Series,
    options: ReadOptions,
) -> Result<ImageFile> {
    let files =
        Files { opened: file.cloned(), others: series.other_files, open_others: Arc::clone(open_others) };

    let first = match series.pages {
        Pages::Listed(ref pages) => pages[0],
        Pages::Unlisted { first, .. } => PageRef { file: None, page: first },
    };
    let first_file = files.get(first.file)?;
    let first = Page::new(&first_file, first.page)?;
    let (kind, [t, z, c]) = (first.kind, series.grid);
    let shape = Shape { t, z, c: c.saturating_mul(kind.shape.c), ..kind.shape };
    limits::check(path, shape)?;
    if let Some([x, y]) = series.plane_size.filter(|&size| size != [shape.x, shape.y]) {
        let detail =
            format!("its description says {x} x {y} pixels, but its pages have {} x {}", shape.x, shape.y);
        return Err(bad_description(path, detail));
    }
    let mut metadata = Metadata::new(shape, kind.sample_type);
    metadata.calibration = series.calibration;
    if let (None, None, None) = (file, metadata.calibration.x, metadata.calibration.y) {
        let Calibration { x, y, .. } = plain::calibration(&first_file.tiff.ifds()[0]);
        (metadata.calibration.x, metadata.calibration.y) = (x, y);
    }
    if c == 1 && series.may_be_color {
        metadata.color = first.color(&first_file);
    }
    if series.channel_names.len() == shape.c {
        metadata.channel_names = series.channel_names;
    }

    let (file_count, mut block_rows) = (usize::from(file.is_some()) + files.others.len(), first.block_rows());
    let set = match &series.pages {
        Pages::Listed(pages) if file_count > 1 => {
            let of_page =
                |page: &PageRef| std::iter::repeat_n(page.file.unwrap_or(files.others.len()), kind.shape.c);
            let files = files.others.iter().cloned().chain(file.map(|_| path.to_owned())).collect();
            Some(Arc::new(FileSet { files, shape, of_planes: pages.iter().flat_map(of_page).collect() }))
        }
        _ => None,
    };
    let planes = match series.pages {
        Pages::Listed(pages) => {
            let pages = files.check_pages(&pages, kind)?;
            block_rows = pages.iter().map(|(_, page)| page.block_rows()).fold(block_rows, usize::max);
            Planes::Listed(pages)
        }
        Pages::Unlisted { places, .. } => {
            let count = places.len();
            let too_few = || {
                first_file.missing_pages(format!("its description counts {count} pages, but it has fewer"))
            };
            let extent = first.extent().ok_or_else(too_few)?;
            let page_bytes = extent.end - extent.start;
            first_file.check_extent(extent.start, page_bytes.saturating_mul(places.len() as u64))?;
            if !first.is_followed_by(&first_file, count - 1) {
                return Err(too_few());
            }
            Planes::Unlisted { first: Box::new(first), page_bytes, places }
        }
    };
    let source = Reader { files, planes, shape, samples: kind.shape.c };
    let mut metadata = details::merged(metadata, series.details, kind.shape.c);
    let palettes = details::read_appearance(&mut metadata, series.format, &|position, visit| {
        let (file, page) = match &source.planes {
            Planes::Listed(pages) => (pages[position].0, &*pages[position].1),
            Planes::Unlisted { first, .. } => (None, &**first),
        };
        source.files.get(file).map(|file| visit(&file, page))
    })?;
    let mut image = ImageFile::new(path, series.format, metadata, source);
    image.stored_type = kind.stored_type;
    image.has_axes = series.has_axes;
    (image.series, image.series_count) = (series.index, series.count);
    (image.file_count, image.set, image.block_rows) = (file_count, set, block_rows);
    image.warnings = series.warnings;
    if series.count > 1 && !series.is_alone && options.series.is_none() {
        let (index, count) = (series.index, series.count);
        let cause = format!("it holds {count} images, and series {index} is read");
        image.warnings.push(Warning::new(cause, Remedy::Series));
    }
    palette::each_applied(image, palettes)
}

/// The files of one image.
struct Files {
    /// A companion has no pages, so none refers to it.
    opened: Option<Arc<Container>>,
    others: Vec<PathBuf>,
    /// Shared by the images that were opened together.
    open_others: Arc<OpenFiles>,
}

type OpenFiles = Mutex<Vec<Arc<Container>>>;

impl Files {
    /// An image can span more files than a process may open.
    const MAX_OPEN: usize = 64;
    const CACHE_BYTES: usize = 2 << 20;

    fn get(&self, file: Option<usize>) -> Result<Arc<Container>> {
        let Some(index) = file else { return Ok(self.opened.clone().expect("a file with pages")) };
        let path = &self.others[index];
        let open = || self.open_others.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(file) = open().iter().rfind(|file| file.path.as_os_str() == path.as_os_str()) {
            return Ok(Arc::clone(file));
        }
        let file = Arc::new(Container::without_descriptions(InputFile::open(path)?, Self::CACHE_BYTES)?);
        let mut open = open();
        if open.len() == Self::MAX_OPEN {
            open.remove(0);
        }
        open.push(Arc::clone(&file));
        Ok(file)
    }

    /// Checks that every page exists, is whole and is of this kind. Each file is opened once, and a page that is
    /// named again is shared, since its list of strips may be long.
    fn check_pages(&self, pages: &[PageRef], kind: PageKind) -> Result<Vec<(Option<usize>, Arc<Page>)>> {
        let mut sorted: Vec<_> = pages.iter().enumerate().collect();
        sorted.sort_by_key(|&(_, at)| at);
        let mut checked = Vec::with_capacity(pages.len());
        for uses in sorted.chunk_by(|(_, a), (_, b)| a == b) {
            let (_, at) = uses[0];
            let file = self.get(at.file)?;
            let page = Arc::new(Page::new(&file, at.page)?);
            if page.kind != kind {
                return Err(
                    file.bad_description(format!("page {} has another size or type than the first", at.page))
                );
            }
            checked.extend(uses.iter().map(|&(position, _)| (position, (at.file, Arc::clone(&page)))));
        }
        checked.sort_by_key(|&(position, _)| position);
        Ok(checked.into_iter().map(|(_, page)| page).collect())
    }
}

enum Planes {
    Listed(Vec<(Option<usize>, Arc<Page>)>),
    Unlisted { first: Box<Page>, page_bytes: u64, places: Vec<usize> },
}

struct Reader {
    files: Files,
    planes: Planes,
    shape: Shape,
    /// Per page.
    samples: usize,
}

impl PlaneReader for Reader {
    fn read(&self, plane: PlaneIndex, rect: Rect, out: &mut [u8]) -> Result<()> {
        let (position, sample) = (self.shape.position(plane) / self.samples, plane.c % self.samples);
        match &self.planes {
            Planes::Listed(pages) => {
                let (file, page) = &pages[position];
                page.read(&*self.files.get(*file)?, 0, sample, rect, out)
            }
            Planes::Unlisted { first, page_bytes, places } => {
                first.read(&*self.files.get(None)?, places[position] as u64 * page_bytes, sample, rect, out)
            }
        }
    }
}
