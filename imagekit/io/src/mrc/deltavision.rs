//! DeltaVision's and Priism's files, whose sections divide among slices, wavelengths, time points and panels.

use std::sync::Arc;

use super::header::{CELL, Fields, HEADER_BYTES, Header, Sections};
use crate::input_file::InputFile;
use crate::raster::Stored;
use crate::series::SeriesFile;
use crate::strided::Strided;
use crate::units::{median_interval, positive};
use crate::{
    Calibration, ChannelInfo, Error, Format, ImageFile, Metadata, Place, PlaneIndex, PlaneInfo, PlaneTable,
    Result, SampleType, Shape, StagePosition,
};

// Offsets in the header. The long count of time points and that of panels are only in its newer form.
const RECORD_INTEGERS: usize = 128;
const RECORD_FLOATS: usize = 130;
const IMAGE_TYPE: usize = 160;
const TIME_POINTS: usize = 180;
const SEQUENCE: usize = 182;
const WAVELENGTH_COUNT: usize = 196;
const WAVELENGTHS: usize = 198;
const LONG_TIME_POINTS: usize = 852;
const PANELS: usize = 880;

/// The image type that marks the newer form.
const NEWER_HEADER: u16 = 100;

/// How many wavelengths the header has room for.
const NAMED_WAVELENGTHS: usize = 5;

const Z: usize = 0;
const W: usize = 1;
const T: usize = 2;
const P: usize = 3;

/// The axes of each sequence, fastest first.
const SEQUENCES: [[usize; 4]; 15] = [
    [Z, T, W, P],
    [W, Z, T, P],
    [Z, W, T, P],
    [Z, P, W, T],
    [Z, W, P, T],
    [W, Z, P, T],
    [W, P, T, Z],
    [P, W, T, Z],
    [P, T, W, Z],
    [P, Z, W, T],
    [P, W, Z, T],
    [W, P, Z, T],
    [W, T, P, Z],
    [T, W, P, Z],
    [T, P, W, Z],
];

/// The part of a field of view that the stage must move by to be at another panel.
const PANEL_DISTANCE: f64 = 0.25;

/// A DeltaVision file. Each panel is a series.
pub(crate) struct DeltaVision {
    file: Arc<InputFile>,
    header: Header,
    sections: Sections,
    /// The length of each axis, and its step in sections.
    lengths: [usize; 4],
    steps: [usize; 4],
}

/// What the extended header says of a section, in seconds, µm and nm. 0 is unknown.
#[derive(Default, PartialEq)]
struct Record {
    time: f64,
    stage: [f64; 3],
    exposure: f64,
    excitation: f64,
    emission: f64,
}

impl DeltaVision {
    pub fn parse(file: InputFile) -> Result<Self> {
        let header = Header::read(&file)?;
        let stored = match header.mode() {
            0 => Stored::As(SampleType::U8),
            5 => Stored::As(SampleType::I16),
            7 => Stored::As(SampleType::I32),
            8 => Stored::As(SampleType::F64),
            _ => header.common_type(&file.path)?,
        };
        let sections = header.sections(&file, stored, 1)?;
        let (fields, count) = (header.fields(), sections.shape.z);

        let (mut times, mut panels) = (usize::from(fields.u16(TIME_POINTS)), 1);
        // Other programs keep the type, but write titles over these fields.
        if fields.u16(IMAGE_TYPE) == NEWER_HEADER && fields.u32(PANELS) as usize <= count {
            panels = fields.u32(PANELS).max(1) as usize;
            if matches!(times, 0 | 0xffff) && fields.u32(LONG_TIME_POINTS) > 0 {
                times = fields.u32(LONG_TIME_POINTS) as usize;
            }
        }
        let (times, waves) = (times.max(1), usize::from(fields.u16(WAVELENGTH_COUNT)).max(1));
        let stacks = times.saturating_mul(waves).saturating_mul(panels);
        if count % stacks != 0 {
            let detail = format!(
                "its {count} sections do not divide among {waves} wavelengths, {times} time points and {panels} panels"
            );
            return Err(Error::damaged(&file.path, detail));
        }
        let sequence = fields.u16(SEQUENCE);
        let order = SEQUENCES
            .get(usize::from(sequence))
            .ok_or_else(|| Error::unsupported(&file.path, format!("DeltaVision's sequence {sequence}")))?;
        let (lengths, mut steps, mut step) = ([count / stacks, waves, times, panels], [0; 4], 1);
        for &axis in order {
            steps[axis] = step;
            step *= lengths[axis];
        }

        let mut parsed = Self { file: Arc::new(file), header, sections, lengths, steps };
        if let (1, Some(panels)) = (panels, parsed.panels_in_time()) {
            (parsed.lengths[P], parsed.steps[P]) = (panels, steps[T]);
            (parsed.lengths[T], parsed.steps[T]) = (times / panels, steps[T] * panels);
        }
        Ok(parsed)
    }

    /// Older files count each visit to a panel as a time point. If the stage goes round several places, how many.
    fn panels_in_time(&self) -> Option<usize> {
        let ([x, y, _], Shape { x: width, y: height, .. }) = (self.voxel_size(), self.sections.shape);
        let near = [x? * width as f64, y? * height as f64].map(|field| field * PANEL_DISTANCE);
        let is_apart = |a: &[f64; 3], b: &[f64; 3]| (0..2).any(|axis| (a[axis] - b[axis]).abs() > near[axis]);
        let stage = |t| Some(self.record(t * self.steps[T])?.stage);
        let mut places: Vec<[f64; 3]> = Vec::new();
        for t in 0..self.lengths[T] {
            let place = stage(t)?;
            if places.last().is_some_and(|last| !is_apart(last, &place)) {
                return None;
            }
            places.push(place);
        }
        let panels = (1..places.len()).find(|&t| !is_apart(&places[0], &places[t])).unwrap_or(places.len());
        let repeats = places.iter().zip(&places[panels..]).all(|(a, b)| !is_apart(a, b));
        (repeats && places.len().is_multiple_of(panels)).then_some(panels)
    }

    fn voxel_size(&self) -> [Option<f64>; 3] {
        [0, 4, 8].map(|axis| positive(self.header.fields().f32(CELL + axis)))
    }

    fn record(&self, section: usize) -> Option<Record> {
        let fields = self.header.fields();
        let [integers, floats] = [RECORD_INTEGERS, RECORD_FLOATS].map(|at| u64::from(fields.u16(at)));
        // The floats begin with the photosensor's reading, the time, and the stage's x, y and z. The exposure is the
        // ninth, and the wavelengths are the eleventh and twelfth.
        let mut bytes = [0; 48];
        let (offset, length) = (4 * (section as u64 * (integers + floats) + integers), 4 * floats.min(12));
        if floats < 5 || offset + length > self.header.extended_bytes() {
            return None;
        }
        self.file.read_header(HEADER_BYTES as u64 + offset, &mut bytes[..length as usize]).ok()?;
        let record = Fields { bytes: &bytes, ..fields };
        let [time, x, y, z, exposure, excitation, emission] =
            [4, 8, 12, 16, 32, 40, 44].map(|at| record.f32(at));
        Some(Record { time, stage: [x, y, z], exposure, excitation, emission })
    }

    fn plane_info(&self, section: usize) -> Option<PlaneInfo> {
        let Record { time, stage, exposure, .. } =
            self.record(section).filter(|record| *record != Record::default())?;
        let position = StagePosition::from_array(stage.map(Some));
        Some(PlaneInfo { time: Some(time), exposure: Some(exposure), position, label: None })
    }

    /// The emission that the header names.
    fn wavelength(&self, c: usize) -> Option<u16> {
        (c < NAMED_WAVELENGTHS)
            .then(|| self.header.fields().u16(WAVELENGTHS + 2 * c))
            .filter(|nm| nm.cast_signed() > 0)
    }

    /// The median time between the time points of the panel that begins at section `first`.
    fn interval(&self, first: usize) -> Option<f64> {
        let time = |t| Some(self.record(first + t * self.steps[T])?.time);
        median_interval(&(0..self.lengths[T]).map(time).collect::<Option<Vec<_>>>()?)
    }

    fn channel_names(&self) -> Option<Vec<String>> {
        (0..self.lengths[W]).map(|c| Some(format!("{} nm", self.wavelength(c)?))).collect()
    }
}

impl SeriesFile for DeltaVision {
    fn count(&self) -> usize {
        self.lengths[P]
    }

    fn open(&self, series: usize) -> Result<ImageFile> {
        let Sections { shape, raster, start, bytes } = self.sections;
        let shape = Shape { t: self.lengths[T], z: self.lengths[Z], c: self.lengths[W], ..shape };
        let (first, [x, y, z]) = (series * self.steps[P], self.voxel_size());
        let (z, t) = (z.filter(|_| shape.z > 1), self.interval(first));
        let section =
            |PlaneIndex { t, z, c }| first + t * self.steps[T] + z * self.steps[Z] + c * self.steps[W];
        let mut metadata = Metadata {
            calibration: Calibration { x, y, z, t, values: None },
            channel_names: self.channel_names().unwrap_or_default(),
            planes: PlaneTable::from_fn(shape, |plane| self.plane_info(section(plane)).unwrap_or_default()),
            info: self.header.titles(),
            ..Metadata::new(shape, raster.stored.sample_type())
        };
        metadata.set_channels((0..shape.c).map(|c| {
            let record = self.record(first + c * self.steps[W]).unwrap_or_default();
            let emission = self.wavelength(c).map_or(record.emission, f64::from);
            ChannelInfo {
                excitation: Some(record.excitation),
                emission: Some(emission),
                ..ChannelInfo::default()
            }
        }));
        let reader = Strided {
            file: Arc::clone(&self.file),
            raster,
            t_step: self.steps[T] as u64 * bytes,
            z_step: self.steps[Z] as u64 * bytes,
            channels: (0..shape.c).map(|c| (start + (first + c * self.steps[W]) as u64 * bytes, 0)).collect(),
        };
        let mut image = reader.into_image(Format::DeltaVision, metadata);
        image.has_axes = true;
        Ok(image)
    }

    fn place(&self, series: usize) -> Place {
        self.record(series * self.steps[P]).map_or_else(Place::default, |record| Place::at(record.stage))
    }
}
