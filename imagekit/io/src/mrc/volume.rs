//! MRC as electron microscopy writes it (Cheng et al. 2015), with IMOD's and Thermo Fisher's additions.

use std::sync::Arc;

use super::header::{AXES, CELL, Fields, HEADER_BYTES, Header, Sections};
use crate::input_file::InputFile;
use crate::raster::Stored;
use crate::series::SeriesFile;
use crate::strided::Strided;
use crate::units::{automation_date, positive};
use crate::{
    Calibration, ColorModel, DateTime, Format, ImageFile, Metadata, Place, PlaneIndex, PlaneInfo, PlaneTable,
    Result, SampleType, Shape, StagePosition,
};

// Offsets in the header.
const SAMPLING: usize = 28;
const MINIMUM: usize = 76;
const MAXIMUM: usize = 80;
const SPACE_GROUP: usize = 88;
const EXTENDED_TYPE: usize = 104;
const IMOD_STAMP: usize = 152;
const IMOD_FLAGS: usize = 156;

// Offsets in a record of Thermo Fisher's extended header, which begins with its length, and the bits that say it has
// a time and a stage position.
const FEI_PRESENT: usize = 8;
const FEI_TIME: usize = 12;
const FEI_HAS_TIME: u32 = 1;
const FEI_STAGE: usize = 116;
const FEI_HAS_STAGE: u32 = 0b111 << 9;

/// An MRC file: an image, a stack of images, a volume or a stack of volumes.
pub(crate) struct Volume {
    file: Arc<InputFile>,
    header: Header,
    sections: Sections,
}

impl Volume {
    pub fn parse(file: InputFile) -> Result<Self> {
        let header = Header::read(&file)?;
        let (stored, samples) = match header.mode() {
            0 if has_signed_bytes(header.fields()) => (Stored::I8, 1),
            0 => (Stored::As(SampleType::U8), 1),
            12 => (Stored::F16, 1),
            16 => (Stored::As(SampleType::U8), 3),
            _ => (header.common_type(&file.path)?, 1),
        };
        let sections = header.sections(&file, stored, samples)?;
        Ok(Self { file: Arc::new(file), header, sections })
    }

    /// Which of the cell's axes the columns, the rows and the sections run along.
    fn axes(&self) -> [usize; 3] {
        let axes = self.header.fields().counts(AXES);
        if (1..=3).all(|axis| axes.contains(&axis)) { axes.map(|axis| axis - 1) } else { [0, 1, 2] }
    }

    /// When a section was taken, and where the stage was in µm, by Thermo Fisher's extended header.
    fn record(&self, section: usize) -> Option<(Option<DateTime>, Option<[f64; 3]>)> {
        let (mut record, mut length) = ([0; FEI_STAGE + 24], [0; 4]);
        self.header.fields().bytes[EXTENDED_TYPE..].starts_with(b"FEI").then_some(())?;
        self.file.read_header(HEADER_BYTES as u64, &mut length).ok()?;
        let offset = section as u64 * u64::from(Fields { bytes: &length, ..self.header.fields() }.u32(0));
        if offset + record.len() as u64 > self.header.extended_bytes() || (section > 0 && offset == 0) {
            return None;
        }
        self.file.read_header(HEADER_BYTES as u64 + offset, &mut record).ok()?;
        // The bits are little-endian in either byte order.
        let present = Fields { bytes: &record, is_big_endian: false }.u32(FEI_PRESENT);
        let fields = Fields { bytes: &record, ..self.header.fields() };
        let position = [0, 8, 16].map(|axis| fields.f64(FEI_STAGE + axis) * 1e6);
        Some((
            automation_date(fields.f64(FEI_TIME)).filter(|_| present & FEI_HAS_TIME != 0),
            (present & FEI_HAS_STAGE == FEI_HAS_STAGE).then_some(position),
        ))
    }
}

/// The standard's bytes are signed. IMOD says which its own are, and other writers show it by their range.
fn has_signed_bytes(fields: Fields<'_>) -> bool {
    if fields.u32(IMOD_STAMP) == u32::from_le_bytes(*b"IMOD") {
        fields.u32(IMOD_FLAGS) & 1 == 1
    } else {
        !(fields.f32(MINIMUM) >= 0.0 && fields.f32(MAXIMUM) > 127.0)
    }
}

impl SeriesFile for Volume {
    fn count(&self) -> usize {
        1
    }

    fn open(&self, _series: usize) -> Result<ImageFile> {
        let (fields, axes) = (self.header.fields(), self.axes());
        let Sections { mut shape, raster, start, bytes } = self.sections;
        let (sampling, group) = (fields.counts(SAMPLING), fields.u32(SPACE_GROUP));
        // Group 0 is a stack of images, which may be frames or tilts. From 401 on it is a stack of volumes.
        let is_stack = (401..=630).contains(&group) && shape.z.checked_rem(sampling[2]) == Some(0);
        if is_stack {
            shape = Shape { t: shape.z / sampling[2], z: sampling[2], ..shape };
        }
        let [x, y, z] = axes.map(|axis| positive(fields.f32(CELL + 4 * axis) / sampling[axis] as f64 / 1e4));
        let acquired = self.record(0).and_then(|(time, _)| time);
        let plane = |plane: PlaneIndex| {
            let (time, position) = self.record(plane.t * shape.z + plane.z).unwrap_or_default();
            PlaneInfo {
                time: time.zip(acquired).map(|(time, first)| time.since(first)),
                position: StagePosition::from_fn(|axis| Some(position?[axis])),
                ..PlaneInfo::default()
            }
        };
        let metadata = Metadata {
            acquired,
            planes: PlaneTable::from_fn(shape, plane),
            info: self.header.titles(),
            calibration: Calibration { x, y, z: z.filter(|_| shape.z > 1), ..Calibration::default() },
            color: if shape.c == 3 { ColorModel::Rgb } else { ColorModel::Channels },
            ..Metadata::new(shape, raster.stored.sample_type())
        };
        let channels = (0..shape.c).map(|sample| (start, sample)).collect();
        let (file, t_step) = (Arc::clone(&self.file), bytes * shape.z as u64);
        let mut image =
            Strided { file, raster, t_step, z_step: bytes, channels }.into_image(Format::Mrc, metadata);
        image.has_axes = is_stack || (1..=230).contains(&group);
        if axes != [0, 1, 2] {
            let [x, y, z] = axes.map(|axis| ['X', 'Y', 'Z'][axis]);
            let warning = format!("it is read as stored: x, y and z are its cell's {x}, {y} and {z}");
            image.warnings.push(warning.into());
        }
        Ok(image)
    }

    fn place(&self, _series: usize) -> Place {
        self.record(0).and_then(|(_, position)| position).map_or_else(Place::default, Place::at)
    }
}
