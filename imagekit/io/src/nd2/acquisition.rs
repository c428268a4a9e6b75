//! Fitting the frames that a file has to the loops that were planned.

use std::sync::Arc;

use super::chunks::{self, ChunkMap};
use super::experiment::{Axis, Experiment, Loop};
use super::frames::{Frames, Stack};
use super::notes::Notes;
use super::picture::Picture;
use crate::input_file::InputFile;
use crate::series::SeriesFile;
use crate::units::median_interval;
use crate::{
    Calibration, Error, Format, ImageFile, Metadata, Place, PlaneIndex, PlaneInfo, PlaneTable, Result, Shape,
    StagePosition, limits,
};

/// The signature box of JPEG 2000, which version 1 of the format is built on.
const JPEG_2000: &[u8] = b"\0\0\0\x0cjP  \r\n\x87\n";
/// What precedes the last 8 bytes of such a file.
const LEGACY_MAP: &[u8] = b"LABORATORY IMAGING ND BOX MAP 00";

/// Whether a file that begins so is ND2, or may be of its first version.
pub(crate) fn recognises(start: &[u8]) -> bool {
    start.starts_with(&chunks::MAGIC) || start.starts_with(JPEG_2000)
}

/// An ND2 file.
pub(crate) struct Acquisition {
    frames: Arc<Frames>,
    experiment: Experiment,
    picture: Picture,
    notes: Notes,
    /// Of each frame, in seconds.
    times: Vec<f64>,
    /// The stage's x, y and z for each frame, in µm.
    stage: [Vec<f64>; 3],
    has_axes: bool,
    /// Whether every position is named after a well.
    has_wells: bool,
}

impl Acquisition {
    pub fn parse(file: InputFile) -> Result<Self> {
        let mut magic = [0; 4];
        file.read_header(0, &mut magic).map_err(|error| Error::reading(&file.path, error))?;
        if magic != chunks::MAGIC {
            let mut end = [0; LEGACY_MAP.len() + 8];
            let is_legacy = file.read_at(file.length.saturating_sub(end.len() as u64), &mut end).is_ok()
                && end.starts_with(LEGACY_MAP);
            let feature = if is_legacy { "legacy ND2, which is built on JPEG 2000," } else { "JPEG 2000" };
            return Err(Error::unsupported(&file.path, feature));
        }
        let mut map = ChunkMap::read(&file)?;
        let attributes = map.variant(&file, chunks::ATTRIBUTES)?;
        let attributes =
            attributes.ok_or_else(|| Error::damaged(&file.path, "it has no image attributes"))?;
        let frames = Frames::new(file, &attributes, std::mem::take(&mut map.frames))?;
        let (file, count) = (&frames.file, frames.count());
        let picture =
            Picture::parse(&map.variant(file, chunks::PICTURE)?.unwrap_or_default(), frames.shape.c);
        let mut experiment = Experiment::parse(&map.variant(file, chunks::EXPERIMENT)?.unwrap_or_default())
            .map_err(|feature| Error::unsupported(&file.path, feature))?;

        let has_axes = !experiment.loops.is_empty() || count == 1;
        if !has_axes {
            experiment.loops.push(Loop::new(Axis::Z, count));
        }
        let planned = experiment.frames();
        if experiment.is_ragged && count != planned {
            return Err(Error::unsupported(&file.path, "ND2 whose positions or phases have different loops"));
        } else if count / 2 >= planned {
            let feature = format!("ND2 whose loops account for {planned} of its {count} frames");
            return Err(Error::unsupported(&file.path, feature));
        }
        let points = experiment.over(Axis::Position).map_or(&[][..], |positions| &positions.points);
        let has_wells = points.iter().all(|point| point.name.as_deref().and_then(well).is_some());
        let times = map.numbers(file, chunks::TIMES)?.into_iter().map(|ms| ms / 1e3).collect();
        let stage = chunks::STAGE.map(|name| map.numbers(file, name).unwrap_or_default());
        let notes = Notes::read(file, &map);
        Ok(Self { frames: Arc::new(frames), experiment, picture, notes, times, stage, has_axes, has_wells })
    }

    /// The numbers of time points and slices that are complete at the position whose first frame is `first`.
    fn lengths(&self, first: usize) -> [usize; 2] {
        // How far the last frame may lie from the first. The inner loop is served first.
        let (mut room, mut lengths) = (self.frames.count() - 1 - first, [1, 1]);
        for each in self.experiment.loops.iter().rev().filter(|each| each.axis != Axis::Position) {
            let step = self.experiment.step(each.axis);
            let length = each.count.min(room / step + 1);
            room -= (length - 1) * step;
            lengths[usize::from(each.axis == Axis::Z)] = length;
        }
        lengths
    }

    fn plane_info(&self, frame: usize, c: usize) -> PlaneInfo {
        let [x, y, z] = self.stage.each_ref().map(|along| along.get(frame).copied());
        // A lone picture has zeros here.
        let xy = x.zip(y).filter(|&xy| xy != (0.0, 0.0)).map(|xy| self.picture.along_image(xy.into()));
        PlaneInfo {
            time: self.times.get(frame).copied(),
            exposure: self.picture.exposures.get(c).copied().flatten(),
            position: StagePosition::new(xy.map(|xy| xy[0]), xy.map(|xy| xy[1]), z.filter(|&z| z != 0.0)),
            label: None,
        }
    }

    /// The measured time between time points, or else the planned.
    fn interval(&self, stack: &Stack, count: usize) -> Option<f64> {
        let planned = self.experiment.over(Axis::Time).filter(|time| count > 1 && !time.is_uneven)?;
        let times =
            (0..count).map_while(|t| self.times.get(stack.frame(PlaneIndex { t, z: 0, c: 0 })).copied());
        median_interval(&times.collect::<Vec<_>>()).or(planned.spacing)
    }
}

impl SeriesFile for Acquisition {
    fn count(&self) -> usize {
        let begun = self.frames.count().div_ceil(self.experiment.step(Axis::Position));
        self.experiment.over(Axis::Position).map_or(1, |positions| positions.count.min(begun))
    }

    fn open(&self, series: usize) -> Result<ImageFile> {
        let (frames, experiment) = (&self.frames, &self.experiment);
        let stack = Stack {
            frames: Arc::clone(frames),
            first: series * experiment.step(Axis::Position),
            t_step: experiment.step(Axis::Time),
            z_step: experiment.step(Axis::Z),
            samples: Arc::clone(&self.picture.samples),
        };
        let [t, z] = self.lengths(stack.first);
        let shape = Shape { t, z, ..frames.shape };
        limits::check(&frames.file.path, shape)?;
        Shape { c: 1, ..shape }.planes().try_for_each(|plane| frames.offset(stack.frame(plane)).map(drop))?;

        let [x, y] = self.picture.pixel_size;
        let spacing = experiment.over(Axis::Z).filter(|_| z > 1).and_then(|slices| slices.spacing);
        let mut metadata = Metadata {
            calibration: Calibration { x, y, z: spacing, t: self.interval(&stack, t), values: None },
            color: self.picture.color,
            channel_names: self.picture.channel_names.clone(),
            acquired: self.picture.acquired,
            info: self.notes.info.clone(),
            has_rois: self.notes.has_rois,
            has_annotations: self.notes.has_annotations,
            planes: PlaneTable::from_fn(shape, |plane| self.plane_info(stack.frame(plane), plane.c)),
            ..Metadata::new(shape, frames.raster.stored.sample_type())
        };
        metadata.set_channels(self.picture.channels.iter().cloned());
        let mut image = ImageFile::new(&frames.file.path, Format::Nd2, metadata, stack);
        image.has_axes = self.has_axes;
        image.block_rows = if frames.is_compressed { shape.y } else { 1 };
        let (count, planned) = (frames.count(), experiment.frames());
        if count < planned {
            let warning = format!(
                "the acquisition stopped after {count} of {planned} frames; what is complete is read, t={t} and z={z}"
            );
            image.warnings.push(warning.into());
        } else if count > planned {
            let warning =
                format!("its loops account for {planned} of its {count} frames, and the rest are not read");
            image.warnings.push(warning.into());
        }
        Ok(image)
    }

    fn place(&self, series: usize) -> Place {
        let point = self.experiment.over(Axis::Position).map(|positions| &positions.points[series]);
        let name = point.and_then(|point| point.name.clone());
        let scene = name.as_deref().filter(|_| self.has_wells).and_then(well).map(Into::into);
        let z = point.and_then(|point| point.z).or(self.picture.z).unwrap_or(0.0);
        let xy = point.map_or(self.picture.xy, |point| point.xy).map(|xy| self.picture.along_image(xy));
        Place { name, scene, ..xy.map_or_else(Place::default, |[x, y]| Place::at([x, y, z])) }
    }
}

/// The well of a position with a name such as `B03_0007` or `B3#7`.
fn well(name: &str) -> Option<&str> {
    let (well, _) = name.split_once(['_', '#'])?;
    let column: u8 = well.strip_prefix(|row| ('A'..='P').contains(&row))?.parse().ok()?;
    (1..=24).contains(&column).then_some(well)
}
