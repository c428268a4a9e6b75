//! The series of a file: each of its images, and each tile of a tile scan.

use std::collections::HashSet;
use std::sync::Arc;

use super::blocks::{Block, Blocks};
use super::description::{Description, Image};
use super::layout::Layout;
use crate::input_file::InputFile;
use crate::limits::MAX_PLANES;
use crate::series::SeriesFile;
use crate::strided::Strided;
use crate::{DateTime, Error, Format, ImageFile, Place, PlaneInfo, PlaneTable, Result};

/// From 1601 to 1970.
const UNIX_EPOCH_SECONDS: f64 = 11_644_473_600.0;

/// A LIF file.
pub(crate) struct Project {
    file: Arc<InputFile>,
    entries: Vec<Entry>,
    count: usize,
}

struct Entry {
    image: Image,
    block: Block,
    /// Shared by its tiles.
    info: Option<Arc<str>>,
    /// The series of its first tile.
    first: usize,
    tiles: usize,
}

impl Project {
    pub fn parse(file: InputFile) -> Result<Self> {
        let mut blocks = Blocks::new(&file);
        let Description { version, images } = Description::parse(&file.path, &blocks.xml()?)?;
        let found =
            blocks.find(images.iter().filter_map(|image| image.block.as_deref()).collect(), version)?;
        let block = |image: &Image| image.block.as_deref().map(|name| found[name]).unwrap_or_default();
        let blocks: Vec<_> = images.iter().map(block).collect();

        let (mut entries, mut count, mut names) = (Vec::new(), 0_usize, HashSet::new());
        for (mut image, block) in images.into_iter().zip(blocks) {
            // The name of a tile scan tells its scene from the others.
            if !names.insert(image.name.clone()) {
                image.name = format!("{} ({})", image.name, entries.len() + 1);
            }
            let tiles = image.tile_count(block.length);
            let info = Some(image.comments.trim()).filter(|text| !text.is_empty()).map(Into::into);
            entries.push(Entry { image, block, info, first: count, tiles });
            count = count.saturating_add(tiles);
        }
        match count {
            0 => Err(Error::unsupported(&file.path, "a LIF project with no image")),
            1..=MAX_PLANES => Ok(Self { file: Arc::new(file), entries, count }),
            _ => Err(Error::too_large(
                &file.path,
                format!("a project of {count} images and tiles"),
                MAX_PLANES,
            )),
        }
    }

    /// The image of a series, and which of its tiles that is.
    fn entry(&self, series: usize) -> (&Entry, usize) {
        let entry = &self.entries[self.entries.partition_point(|entry| entry.first <= series) - 1];
        (entry, series - entry.first)
    }
}

impl SeriesFile for Project {
    fn count(&self) -> usize {
        self.count
    }

    fn open(&self, series: usize) -> Result<ImageFile> {
        let (Entry { image, block, info, .. }, tile) = self.entry(series);
        let Layout { mut metadata, raster, t, z, tiles, mut channels, warning } =
            Layout::new(&self.file.path, image, block.length)?;
        if tile >= tiles.count {
            let detail = format!("its image '{}' ends within tile {tile}", image.name);
            return Err(Error::damaged(&self.file.path, detail));
        }
        (metadata.info, metadata.has_rois) = (info.clone(), image.has_rois);
        // The stamps divide the block evenly, among frames that hold no more than a plane, or an xz scan's.
        let steps = [t, tiles, z].into_iter().take(if metadata.shape.y > 1 { 3 } else { 2 });
        let frame_bytes = block.length.checked_div(image.time_stamps.len() as u64).filter(|&bytes| {
            bytes * image.time_stamps.len() as u64 == block.length
                && steps.filter(|axis| axis.count > 1).all(|axis| bytes <= axis.step)
        });
        let seconds = |stamp: u64| (stamp / 10_000) as f64 / 1e3;
        let began = image.time_stamps.first().copied().filter(|&stamp| stamp > 0).map(seconds);
        metadata.acquired = began.and_then(|began| DateTime::from_unix(began - UNIX_EPOCH_SECONDS));
        if let Some(frame_bytes) = frame_bytes.filter(|_| began.is_some()) {
            metadata.planes = PlaneTable::from_fn(metadata.shape, |plane| {
                let within = plane.t as u64 * t.step + plane.z as u64 * z.step + channels[plane.c].0;
                let stamp =
                    image.time_stamps.get(((tile as u64 * tiles.step + within) / frame_bytes) as usize);
                let time = stamp.and_then(|stamp| stamp.checked_sub(image.time_stamps[0])).map(seconds);
                PlaneInfo { time, ..PlaneInfo::default() }
            });
        }
        channels.iter_mut().for_each(|(origin, _)| *origin += block.start + tile as u64 * tiles.step);
        let reader =
            Strided { file: Arc::clone(&self.file), raster, t_step: t.step, z_step: z.step, channels };
        let mut image = reader.into_image(Format::Lif, metadata);
        image.has_axes = true;
        image.warnings.extend(warning);
        Ok(image)
    }

    fn place(&self, series: usize) -> Place {
        let (Entry { image, tiles, .. }, tile) = self.entry(series);
        let name = &image.name;
        let place = image.tiles.get(tile).copied().flatten().map_or_else(Place::default, Place::at);
        if *tiles > 1 {
            Place { name: Some(format!("{name}, tile {tile}")), scene: Some(name.clone()), ..place }
        } else if self.count > self.entries.len() {
            // Beside tile scans lie their merged images, and snapshots.
            Place { name: Some(name.clone()), position: Err("it is no tile of a scan".into()), ..place }
        } else {
            Place { name: Some(name.clone()), ..place }
        }
    }
}
