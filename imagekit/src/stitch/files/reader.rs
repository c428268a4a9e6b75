//! Reading tiles from more files than may be open at once.

use std::any::Any;
use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use imagekit_core::executor;
use rayon::prelude::*;

use crate::io::parts::{FileSet, Join};
use crate::io::{self, Format, ImageFile, Metadata, OmeSets, ReadOptions};
use crate::stitch::Layout;
use crate::tasks::{self, Recipe, StoredImage};
use crate::{PlaneIndex, Region, Result, SampleType, Shape, Source, Warning};

/// The most handles that stay open between reads.
const MAX_HANDLES: usize = 128;
/// About the most that the open files hold of decoded pixels, or else an eighth of a bound on memory.
const MAX_BYTES: usize = 1 << 30;
/// About the most that one open file holds of decoded pixels, and of handles to the other files of its set.
const MAX_PER_FILE: [usize; 2] = [64 << 20, 64];

/// The tiles of one file, opened together.
type Images = Vec<io::Result<ImageFile>>;

struct TileFile {
    path: PathBuf,
    /// For each of its tiles.
    choices: Vec<ReadOptions>,
    images: Mutex<Weak<Images>>,
}

pub struct Reader {
    files: Vec<TileFile>,
    /// For each of the layout's images, its file and its place among that file's.
    places: Vec<(usize, usize)>,
    /// Keeps the files that were opened last open.
    recent: Mutex<Recent>,
    /// Outlasts the open files, so that opening one again parses no OME-XML.
    sets: OmeSets,
}

/// What opening an image tells.
#[derive(Clone)]
pub struct Header {
    pub metadata: Metadata,
    pub warnings: Vec<Warning>,
    pub format: Format,
    pub file_count: usize,
    pub set: Option<Arc<FileSet>>,
}

#[derive(Default)]
struct Recent {
    /// Each with its bytes and handles.
    files: VecDeque<(Arc<Images>, [usize; 2])>,
    bytes: usize,
    handles: usize,
}

impl Reader {
    pub fn new(layout: &Layout, options: ReadOptions) -> Self {
        Self::of(layout.entries.iter().map(|entry| {
            let (path, series) = layout.image(entry);
            // Tiles that are reached through one file of a set, but lie in others, are opened and closed apart.
            let group = (path.clone(), entry.through.as_ref().map(|_| &entry.image.file));
            (path, group, series.map_or(options, |series| options.series(series)))
        }))
    }

    /// For some of another process's images.
    pub(crate) fn of_stored(images: &[StoredImage]) -> Self {
        Self::of(images.iter().map(|image| (image.path.clone().into(), image.group, image.options)))
    }

    /// Each image comes with what tells those that are opened together.
    fn of<G: Hash + Eq>(images: impl Iterator<Item = (PathBuf, G, ReadOptions)>) -> Self {
        let (mut files, mut by_group) = (Vec::new(), HashMap::new());
        let place = |(path, group, options)| {
            let file = *by_group.entry(group).or_insert(files.len());
            if file == files.len() {
                files.push(TileFile { path, choices: Vec::new(), images: Mutex::default() });
            }
            files[file].choices.push(options);
            (file, files[file].choices.len() - 1)
        };
        let places = images.map(place).collect();
        Self { files, places, recent: Mutex::default(), sets: OmeSets::default() }
    }

    /// Opens every file once, and gives each image's header, or why it cannot be read.
    pub fn headers(&self) -> Result<Vec<Result<Header, Warning>>> {
        let of_image = |image: &io::Result<ImageFile>| match image {
            Ok(image) => Ok(Header {
                metadata: image.metadata().clone(),
                warnings: image.warnings().to_vec(),
                format: image.format(),
                file_count: image.file_count(),
                set: image.file_set(),
            }),
            Err(error) => Err(error.line()),
        };
        let of_file = |file| self.open(file).map(|images| images.iter().map(of_image).collect::<Vec<_>>());
        let unless_cancelled = |file| executor::check_cancelled().map(|()| of_file(file));
        let by_file = self.files.par_iter().map(unless_cancelled).collect::<Result<Vec<_>>>()?;
        let of_tile = |&(file, place): &(usize, usize)| match &by_file[file] {
            Ok(tiles) => tiles[place].clone(),
            Err(error) => Err(error.line()),
        };
        Ok(self.places.iter().map(of_tile).collect())
    }

    /// Reads from one of the layout's images, which had this shape and type when the scan was opened.
    fn read(
        &self,
        image: usize,
        expected: (Shape, SampleType),
        region: &Region,
        out: &mut [u8],
    ) -> Result<()> {
        let (file, place) = self.places[image];
        match &self.open(&self.files[file])?[place] {
            Ok(image) if (image.shape(), image.sample_type()) == expected => image.read(region, out),
            _ => {
                let message = "it changed after the scan was opened; wait until the tiles are complete";
                Err(io::Error::new(&self.files[file].path, io::ErrorKind::Damaged, message).into())
            }
        }
    }

    fn open(&self, file: &TileFile) -> io::Result<Arc<Images>> {
        let mut open = file.images.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(images) = open.upgrade() {
            return Ok(images);
        }
        let images = Arc::new(ImageFile::open_each(&file.path, &file.choices, &self.sets)?);
        *open = Arc::downgrade(&images);
        let evicted = self.recent.lock().unwrap_or_else(PoisonError::into_inner).keep(Arc::clone(&images));
        // Files are closed outside the lock.
        drop(evicted);
        Ok(images)
    }
}

impl Recent {
    /// Returns the files that had to make room.
    fn keep(&mut self, images: Arc<Images>) -> Vec<Arc<Images>> {
        let [mut bytes, mut others] = [0usize; 2];
        for image in images.iter().flatten() {
            bytes = bytes.saturating_add(image.shape().bytes(image.sample_type()));
            others += image.file_count() - 1;
        }
        let [bytes, handles] = [bytes.min(MAX_PER_FILE[0]), 1 + others.min(MAX_PER_FILE[1])];
        (self.bytes, self.handles) = (self.bytes + bytes, self.handles + handles);
        self.files.push_back((images, [bytes, handles]));
        let mut evicted = Vec::new();
        let most = executor::memory_limit().map_or(MAX_BYTES, |limit| MAX_BYTES.min(limit / 8));
        while self.files.len() > 1 && (self.bytes > most || self.handles > MAX_HANDLES) {
            let (oldest, [bytes, handles]) = self.files.pop_front().expect("the files that were counted");
            (self.bytes, self.handles) = (self.bytes - bytes, self.handles - handles);
            evicted.push(oldest);
        }
        evicted
    }
}

/// A tile whose files are opened when it is read.
pub struct FileTile {
    pub reader: Arc<Reader>,
    pub shape: Shape,
    pub sample_type: SampleType,
    /// Which of the layout's images it is made of, each with its shape.
    pub images: Vec<(usize, Shape)>,
    /// How they are joined, if they are several.
    pub join: Option<Join>,
}

impl Source for FileTile {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn sample_type(&self) -> SampleType {
        self.sample_type
    }

    fn read(&self, region: &Region, out: &mut [u8]) -> Result<()> {
        let read = |part: usize, region: &Region, out: &mut [u8]| {
            let (image, shape) = self.images[part];
            self.reader.read(image, (shape, self.sample_type), region, out)
        };
        let Some(join) = &self.join else { return read(0, region, out) };
        self.shape.check_holds(region, self.sample_type, out)?;
        let planes: Vec<_> = region.planes().map(|plane| join.locate(plane)).collect();
        let plane_bytes = out.len() / planes.len();
        planes.into_par_iter().zip(out.par_chunks_mut(plane_bytes)).try_for_each(
            |((part, PlaneIndex { t, z, c }), out)| {
                read(part, &Region { t: t..t + 1, z: z..z + 1, c: c..c + 1, ..region.clone() }, out)
            },
        )
    }

    fn provide(&self, region: &Region, request: &mut dyn Any) -> Result<()> {
        tasks::answer(region, request, |packer| {
            let mut images = Vec::new();
            for &(image, shape) in &self.images {
                let (group, place) = self.reader.places[image];
                let TileFile { path, choices, .. } = &self.reader.files[group];
                images.push((packer.images.len(), shape));
                packer.images.push(StoredImage {
                    path: std::path::absolute(path)?.into(),
                    group,
                    options: choices[place],
                });
            }
            let tile = Recipe::Files {
                shape: self.shape,
                sample_type: self.sample_type,
                images,
                join: self.join.clone(),
            };
            Ok(Some(Recipe::Crop(tile.into(), region.clone())))
        })
    }
}
