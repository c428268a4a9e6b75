//! Zeiss CZI. A directory lists subblocks, each a plane of one tile of one scene. Every tile is a series.

mod attachments;
mod coding;
mod description;
mod details;
mod directory;
mod jpeg_xr;
mod reader;
mod scene;
mod segment;
mod subblock;

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use self::description::Description;
use self::reader::{SharedFile, TileReader};
use self::scene::{Scene, span};
use self::segment::FileHeader;
use self::subblock::Subblock;
use crate::input_file::InputFile;
use crate::limits::MAX_PLANES_PER_STORED;
use crate::series::SeriesFile;
use crate::{Error, Format, ImageFile, Metadata, Place, Result, Shape, Warning, limits};

pub struct Czi {
    shared: Arc<SharedFile>,
    scenes: Vec<Scene>,
    /// For each scene, a name that no other has.
    scene_names: Vec<String>,
    /// For each scene, where the stage was for its first tile.
    stage_positions: Vec<OnceLock<Option<[f64; 3]>>>,
    /// Each series' scene, and its tile in that.
    series: Vec<(usize, usize)>,
    description: Description,
    /// Of each time point, in seconds; or none.
    time_stamps: Vec<f64>,
    has_annotations: bool,
    subblock_count: usize,
    warnings: Vec<Warning>,
}

impl Czi {
    pub fn parse(file: InputFile) -> Result<Self> {
        let header = FileHeader::read(&file)?;
        let entries = directory::read(&file, header.directory)?;
        // A directory may precede the pixels, and so outlast them in a file that is cut short.
        if let Some(last) = entries.iter().max_by_key(|entry| entry.offset) {
            Subblock::open(&file, last)?;
        }
        let subblock_count = entries.len();
        let scenes = scene::scenes(&file.path, entries)?;

        let mut description = Description::read(&file, &header)?;
        let time_points = scenes.iter().map(|scene| span(&scene.times)).max().unwrap_or(1);
        let mut time_stamps = match attachments::time_stamps(&file, &header) {
            Err(error) if time_points > 1 && description.calibration.t.is_none() => return Err(error),
            stamps => stamps.unwrap_or_default(),
        };
        if time_points == 1 || time_stamps.len() != time_points {
            time_stamps.clear();
        }
        description.calibration.t =
            description.calibration.t.or_else(|| description::mean_step(&time_stamps));
        let mut warnings = Vec::from_iter(description.warning.take());
        if header.is_being_updated {
            warnings.push("a program has not finished changing it; check that the image is whole".into());
        }
        let tiles_of = |(n, scene): (usize, &Scene)| (0..scene.tiles.len()).map(move |tile| (n, tile));
        Ok(Self {
            has_annotations: attachments::has_annotations(&file, &header),
            shared: Arc::new(SharedFile::new(file)),
            scene_names: scene_names(&scenes, &description),
            stage_positions: vec![OnceLock::new(); scenes.len()],
            series: scenes.iter().enumerate().flat_map(tiles_of).collect(),
            scenes,
            description,
            time_stamps,
            subblock_count,
            warnings,
        })
    }

    /// None unless every channel has a name.
    fn channel_names(&self, scene: &Scene, samples: usize) -> Option<Vec<String>> {
        let names = &self.description.channel_names;
        // A part of an acquisition may keep its coordinates, but describe only the channels that it has.
        let name = |(n, &c): (usize, &i32)| {
            names.get(if names.len() == scene.channels.len() { n } else { usize::try_from(c).ok()? })?.clone()
        };
        let names: Vec<_> = scene.channels.iter().enumerate().map(name).collect::<Option<_>>()?;
        let colours = &["red", "green", "blue", "alpha"][..samples];
        let by_colour = |name| colours.iter().map(move |colour| format!("{name} {colour}"));
        match (samples, names.len()) {
            (1, _) => Some(names),
            (_, 1) => None,
            _ => Some(names.iter().flat_map(by_colour).collect()),
        }
    }
}

impl SeriesFile for Czi {
    fn count(&self) -> usize {
        self.series.len()
    }

    fn open(&self, series: usize) -> Result<ImageFile> {
        let (path, (scene, tile)) = (&self.shared.file.path, self.series[series]);
        let (scene, tile) = (&self.scenes[scene], &self.scenes[scene].tiles[tile]);
        let reader = TileReader::new(&self.shared, scene, tile)?;
        let (pixel_type, [x, y]) = (reader.pixel_type, tile[0].size);
        let (t, z, c) = (span(&scene.times), span(&scene.slices), scene.channels.len() * pixel_type.samples);
        let shape = Shape { t, z, c, y, x };
        limits::check(path, shape)?;

        let mut warnings = self.warnings.clone();
        let (planes, stored) = (t * z * scene.channels.len(), tile.len());
        if planes.div_ceil(stored) > MAX_PLANES_PER_STORED {
            return Err(Error::damaged(path, format!("a tile has only {stored} of its {planes} planes")));
        } else if stored < planes {
            warnings.push(
                format!("it lacks {} of its {planes} planes, which read as zeros", planes - stored).into(),
            );
        }
        if tile.iter().any(|entry| entry.corner != tile[0].corner) {
            warnings.push("its planes lie at different positions, and are read without those shifts".into());
        }

        let mut metadata = Metadata::new(shape, pixel_type.sample_type);
        metadata.calibration = self.description.calibration.clone();
        metadata.calibration.z = metadata.calibration.z.filter(|_| z > 1);
        metadata.calibration.t = metadata.calibration.t.filter(|_| t > 1);
        metadata.channel_names = self.channel_names(scene, pixel_type.samples).unwrap_or_default();
        if scene.channels.len() == 1 {
            metadata.color = pixel_type.color();
        }
        self.describe(scene, tile, &mut metadata);
        let block_rows = if reader.is_compressed { y } else { 1 };
        let mut image = ImageFile::new(path, Format::Czi, metadata, reader);
        (image.has_axes, image.block_rows, image.warnings) = (true, block_rows, warnings);
        Ok(image)
    }

    /// The directory places tiles in the camera's axes, however the stage counts. So the stage gives only the
    /// position of a scene's first tile.
    fn place(&self, series: usize) -> Place {
        let (scene, tile) = self.series[series];
        let tiles = &self.scenes[scene].tiles;
        let (first, entry) = (&tiles[0][0], &tiles[tile][0]);
        let stage = *self.stage_positions[scene]
            .get_or_init(|| Subblock::open(&self.shared.file, first).ok()?.stage_position());
        let [x, y] = [0, 1].map(|axis| f64::from(entry.corner[axis]) - f64::from(first.corner[axis]));
        let calibration = &self.description.calibration;
        let place = match (calibration.x, stage) {
            (_, None) if self.series.len() == 1 => Place::default(),
            (None, _) if self.series.len() > 1 => Place { is_in_pixels: true, ..Place::at([x, y, 0.0]) },
            (width, stage) => {
                let ([left, top, focus], width) = (stage.unwrap_or_default(), width.unwrap_or(0.0));
                Place::at([left + x * width, top + y * calibration.y.unwrap_or(width), focus])
            }
        };
        // A lone image may be one tile among files.
        Place { scene: (self.series.len() > 1).then(|| self.scene_names[scene].clone()), ..place }
    }
}

/// A scene with no name goes by its index. If two would be called the same, all names get the index.
fn scene_names(scenes: &[Scene], description: &Description) -> Vec<String> {
    let name = |scene: &Scene| {
        description.scene_names.get(&scene.index).cloned().unwrap_or_else(|| scene.index.to_string())
    };
    let names: Vec<_> = scenes.iter().map(name).collect();
    if names.iter().collect::<HashSet<_>>().len() == names.len() {
        return names;
    }
    names.iter().zip(scenes).map(|(name, scene)| format!("{name}-{}", scene.index)).collect()
}
