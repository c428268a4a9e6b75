//! Which files make up a scan, and roughly where they lie.

mod fiji;
mod grid;
mod groups;
mod mist;
mod overviews;
mod positions;
mod scenes;
mod stage;
mod table;
mod text;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use grid::{Corner, Grid, Order};
pub use positions::{PositionsFormat, PositionsWriter};

use super::Position;
use super::position::absurd;
use crate::io::parts::{Listing, Part};
use crate::{Error, Result, Warning, io};

/// The files of a scan's tiles and their rough positions, to [open a scan](super::Scan::open) with.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Layout {
    /// The file or folder that it came from, for messages.
    pub(super) source: PathBuf,
    /// What the entries' files are relative to.
    folder: PathBuf,
    pub(super) entries: Vec<Entry>,
    pub(super) unit: Unit,
    /// In µm, in place of the tiles' calibration.
    pub(super) pixel_size: Option<f64>,
    /// Whether the positions are those that the images' own files give.
    pub(super) is_from_stage: bool,
    /// Whether the user has said which way x and y run.
    pub(super) keeps_axes: bool,
    /// Whether tiles that lie far apart make scenes of their own.
    splits: bool,
    /// The scene that it is, among several, for messages.
    pub(super) scene: Option<String>,
    pub(super) warnings: Vec<Warning>,
}

/// What a layout's positions count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Unit {
    Sample,
    Micrometre,
    /// The columns and rows of a grid, which are these fractions of the largest tile's width and height apart.
    Cell([f64; 2]),
}

/// One image: a tile, or some channels, slices or time points of one.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Entry {
    pub image: Part,
    /// Another file of the same OME-TIFF set and the tile's series in it. Through one file, the set's
    /// description is parsed once.
    pub through: Option<(Arc<Path>, usize)>,
    pub position: Position,
    /// From 1.
    pub line: Option<usize>,
    /// Its column and row in a grid.
    pub cell: Option<[usize; 2]>,
    /// Its scene or well, where the file names one.
    pub scene: Option<String>,
    /// Its file's name, where several files each hold a scan of their own.
    pub scan: Option<String>,
    /// The name of what it is stitched with, where that is more than its `scene`.
    pub group: Option<String>,
    /// What its header says, in a layout of stage positions.
    pub extent: Option<Extent>,
    /// In an open scan, all the images of a tile that has several, with the labels that tell them apart.
    pub parts: Vec<Part>,
}

/// How much of the sample an image shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Extent {
    /// Its width and height.
    pub pixels: [usize; 2],
    /// In µm.
    pub pixel_size: Option<f64>,
}

impl Entry {
    pub fn new(file: impl Into<PathBuf>, position: Position) -> Self {
        Self { image: Part { file: file.into(), ..Part::default() }, position, ..Self::default() }
    }

    pub fn name(&self) -> String {
        self.image.name()
    }
}

impl Layout {
    /// The most tiles in a layout, and cells in a grid.
    pub const MAX_TILES: usize = 1 << 20;

    /// Reads Fiji's `TileConfiguration.txt`, MIST's positions or a CSV table, known by its content. Of an image
    /// file, a folder or a pattern of names, it takes the [stage positions](Self::from_stage).
    ///
    /// Names in a text file are relative to its folder.
    ///
    /// # Errors
    /// If the file cannot be read, or has no tiles or too many. [`Error::Layout`] lists each malformed line,
    /// repeated name and absurd position.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if path.is_dir() || io::is_image(path) || Listing::of_pattern(path)?.is_some() {
            return Self::from_stage([path]);
        }
        let text = text::read(path)?;
        let mut draft = Draft::new(path, path.parent().unwrap_or(path), Unit::Sample);
        if text.lines().any(mist::is_tile) {
            mist::parse(&text, &mut draft);
        } else if text.lines().any(fiji::is_telling) {
            fiji::parse(&text, &mut draft);
        } else {
            table::parse(&text, &mut draft);
        }
        draft.finish()
    }

    /// Takes these files, at these positions in pixels.
    ///
    /// # Errors
    /// If there are no tiles or too many, a file is repeated, or a position is absurd.
    pub fn from_files(tiles: impl IntoIterator<Item = (impl Into<PathBuf>, Position)>) -> Result<Self> {
        let mut draft = Draft::new(Path::new("the layout"), Path::new(""), Unit::Sample);
        for (file, position) in tiles.into_iter().take(Self::MAX_TILES + 1) {
            draft.add(Entry::new(file, position));
        }
        draft.finish()
    }

    /// Looks for the tiles in this folder. Of a name that is an absolute path, only the last part is kept.
    pub fn in_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        for Entry { image: Part { file, .. }, .. } in &mut self.entries {
            let has_drive = file.to_string_lossy().get(1..3) == Some(":/");
            if let Some(name) = file.file_name().filter(|_| has_drive || file.has_root()) {
                *file = name.into();
            }
        }
        Self { folder: folder.into(), ..self }
    }

    /// Takes x and y as the layout has them. Otherwise [`place`](super::place()) finds out whether those of a stage or
    /// a grid are flipped or swapped. Flipping x or y, or swapping them, implies this.
    pub fn keep_axes(self) -> Self {
        Self { keeps_axes: true, ..self }
    }

    /// Exchanges every x and y, for a camera that is turned against the stage.
    pub fn swap_xy(mut self) -> Self {
        for entry in &mut self.entries {
            let Position { x, y, z } = entry.position;
            (entry.position, entry.cell) = (Position::new(y, x, z), None);
        }
        self.keep_axes()
    }

    /// Turns the sign of every x, for a stage that counts leftward.
    pub fn flip_x(self) -> Self {
        self.flip(0).keep_axes()
    }

    /// Turns the sign of every y, for a stage that counts upward.
    pub fn flip_y(self) -> Self {
        self.flip(1).keep_axes()
    }

    /// Turns the sign of every z, for a stage that counts toward the earlier planes.
    pub fn flip_z(self) -> Self {
        self.flip(2)
    }

    /// States the width and height of a pixel in µm, in place of the tiles' calibration. Positions that are
    /// lengths are divided by it.
    pub fn pixel_size(self, micrometres: f64) -> Self {
        Self { pixel_size: Some(micrometres), ..self }.grouped()
    }

    /// Each tile's file, or each of its files.
    pub fn files(&self) -> impl ExactSizeIterator<Item = PathBuf> {
        self.entries.iter().map(|entry| self.folder.join(&entry.image.file))
    }

    fn flip(mut self, axis: usize) -> Self {
        for entry in &mut self.entries {
            (entry.position[axis], entry.cell) = (-entry.position[axis], None);
        }
        self
    }

    /// The file to open for a tile, and the series in it.
    pub(super) fn image(&self, entry: &Entry) -> (PathBuf, Option<usize>) {
        match &entry.through {
            Some((file, series)) => (self.folder.join(file), Some(*series)),
            None => (self.folder.join(&entry.image.file), entry.image.series),
        }
    }

    /// A message that begins with the layout's file and this line.
    pub(super) fn remark(&self, line: Option<usize>, message: impl Into<Warning>) -> Warning {
        let line = line.map(|line| format!(", line {line}")).unwrap_or_default();
        let scene = self.scene.as_ref().map(|scene| format!(", scene {scene}")).unwrap_or_default();
        message.into().about(format_args!("{}{scene}{line}", self.source.display()))
    }

    /// An error that concerns the layout as a whole.
    pub(super) fn refusal(&self, message: impl Into<Warning>) -> Error {
        Error::Layout { problems: vec![self.remark(None, message)] }
    }
}

/// A layout that is being gathered, and what is wrong with it.
struct Draft {
    layout: Layout,
    /// Each with its line.
    problems: Vec<(Option<usize>, Warning)>,
}

impl Draft {
    fn new(source: &Path, folder: &Path, unit: Unit) -> Self {
        let layout = Layout {
            source: source.into(),
            folder: folder.into(),
            entries: Vec::new(),
            unit,
            pixel_size: None,
            is_from_stage: false,
            keeps_axes: false,
            splits: false,
            scene: None,
            warnings: Vec::new(),
        };
        Self { layout, problems: Vec::new() }
    }

    fn add(&mut self, mut entry: Entry) {
        if let Ok(file) = entry.image.file.strip_prefix(".") {
            entry.image.file = file.into();
        }
        if let Some(value) = absurd(entry.position) {
            let message = format!("{} has the coordinate {value:e}; give a number within ±1e9", entry.name());
            self.refuse(entry.line, message);
        }
        self.layout.entries.push(entry);
    }

    /// Takes what a line of a text file gave: a tile, nothing, or a problem.
    fn take(&mut self, line: usize, outcome: Result<Option<Entry>, String>) {
        match outcome {
            Ok(Some(entry)) => self.add(Entry { line: Some(line), ..entry }),
            Ok(None) => {}
            Err(message) => self.refuse(Some(line), message),
        }
    }

    fn refuse(&mut self, line: Option<usize>, message: impl Into<Warning>) {
        self.problems.push((line, self.layout.remark(line, message)));
    }

    fn warn(&mut self, message: impl Into<Warning>) {
        self.layout.warnings.push(self.layout.remark(None, message));
    }

    fn finish(self) -> Result<Layout> {
        let Self { layout, mut problems } = self;
        if layout.entries.len() > Layout::MAX_TILES {
            let limit = Layout::MAX_TILES;
            return Err(layout.refusal(format!("it has more than {limit} tiles; stitch the scan in parts")));
        }
        let mut lines = HashMap::with_capacity(layout.entries.len());
        for entry in &layout.entries {
            if let Some(earlier) = lines.insert((&entry.image.file, entry.image.series), entry.line) {
                let place = earlier.map(|line| format!(" on line {line}")).unwrap_or_default();
                let message = format!("{} is already listed{place}; list each tile once", entry.name());
                problems.push((entry.line, layout.remark(entry.line, message)));
            }
        }
        if !problems.is_empty() {
            problems.sort_by_key(|&(line, _)| line);
            return Err(Error::Layout { problems: problems.into_iter().map(|(_, text)| text).collect() });
        }
        if layout.entries.is_empty() {
            return Err(layout.refusal("it lists no tiles; give a file and a position for each"));
        }
        Ok(layout)
    }
}

/// The first few names, and how many more there are.
pub(super) fn some_of(names: impl Iterator<Item = String>, count: usize) -> String {
    const SHOWN: usize = 10;
    let shown = names.take(SHOWN).collect::<Vec<_>>().join(", ");
    if count > SHOWN { format!("{shown} and {} more", count - SHOWN) } else { shown }
}
