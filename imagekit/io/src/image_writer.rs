use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use imagekit_core::executor::zeros;
use imagekit_core::{Region, Sink};
use ndarray::{AsArray, Axis, Dimension, Ix2, Ix3, Ix5};
use serde::{Deserialize, Serialize};

use crate::planes::{check_rows, row_bytes};
use crate::samples::with_array;
pub(crate) use crate::unheld::dropped_metadata;
use crate::unheld::left_behind;
use crate::units::positive;
use crate::{
    ColorModel, Compression, Error, ErrorKind, Format, Metadata, OutputFile, PlaneIndex, Result, Sample,
    SampleType, Samples, Shape, Warning, ZarrVersion, ZarrWriter, limits, png, tiff,
};

/// Writes an image a part at a time. The file appears at [`finish`](Self::finish), or not at all.
///
/// The name chooses the format: `.ome.tif` is OME-TIFF, `.tif` ImageJ TIFF, `.zarr` OME-Zarr with a pyramid, and
/// `.png` PNG. Planes may come in any order, and the rows of each from top to bottom. TIFF and OME-Zarr go straight
/// to the disk, so their size is not bounded by memory.
///
/// ```
/// use imagekit_io::{ImageWriter, Metadata, SampleType, Shape, WriteOptions};
/// use imagekit_io::ndarray::Array2;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("movie.ome.tif");
/// let shape = Shape { t: 3, z: 1, c: 2, y: 30, x: 40 };
/// let mut metadata = Metadata::new(shape, SampleType::U16);
/// metadata.calibration.t = Some(0.5);
///
/// let mut writer = ImageWriter::create(&path, &metadata, WriteOptions::new())?;
/// for plane in shape.planes() {
///     writer.write_plane(plane, &Array2::from_elem((30, 40), plane.t as u16))?;
/// }
/// writer.finish()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct ImageWriter {
    target: Target,
    metadata: Metadata,
    /// For each plane, how many of its rows have been written.
    rows_written: Vec<usize>,
    /// Of regions that lie side by side, until the last of them has come: their whole rows, if the format needs those,
    /// and the column and the row at which they end.
    gathered: HashMap<PlaneIndex, (Vec<u8>, [usize; 2])>,
}

enum Target {
    File(OutputFile, Box<dyn Encoder>),
    Zarr(Box<ZarrWriter>),
}

impl Target {
    fn create(path: &Path, metadata: &Metadata, options: WriteOptions) -> Result<Self> {
        if Format::from_name(path) == Some(Format::OmeZarr) {
            return Ok(Self::Zarr(Box::new(ZarrWriter::create(path, metadata, options)?)));
        }
        let output = OutputFile::create(path, options)?;
        let encoder: Box<dyn Encoder> = match Format::from_name(path) {
            Some(format @ (Format::ImageJTiff | Format::OmeTiff)) => {
                Box::new(tiff::Writer::new(&output, metadata, format, options)?)
            }
            Some(Format::Png) => Box::new(png::Writer::new(path, metadata, options.compression)?),
            _ => {
                let message =
                    "this format cannot be written; end the name in .tif, .ome.tif, .ome.zarr or .png";
                return Err(Error::new(path, ErrorKind::Unsupported, message));
            }
        };
        Ok(Self::File(output, encoder))
    }

    fn path(&self) -> &Path {
        match self {
            Self::File(output, _) => output.path(),
            Self::Zarr(writer) => writer.path(),
        }
    }
}

/// The encoder of one format.
pub(crate) trait Encoder: Send + Sync {
    /// Takes whole rows of native-endian samples. The caller has checked that they fit and are not empty.
    fn write(&mut self, output: &OutputFile, plane: PlaneIndex, first_row: usize, rows: &[u8]) -> Result<()>;

    /// What a user should know about the file, if anything.
    fn warning(&self) -> Option<Warning> {
        None
    }

    /// Completes the file, once every row has come.
    fn finish(&mut self, output: &OutputFile) -> Result<()>;
}

/// Settings for [`ImageWriter::create`], and for every other output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct WriteOptions {
    pub(crate) overwrite: bool,
    pub(crate) tiff_layout: TiffLayout,
    pub(crate) zarr_version: ZarrVersion,
    /// `None` for the format's default.
    pub(crate) compression: Option<Compression>,
}

/// How a TIFF file addresses its planes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum TiffLayout {
    /// Classic TIFF below 4 GiB, and BigTIFF from there on.
    #[default]
    Auto,
    /// BigTIFF at any size.
    BigTiff,
    /// Classic TIFF that lists only its first plane, as ImageJ saves large stacks. ImageJ opens this at any
    /// size, whereas it needs Bio-Formats for BigTIFF. Not for OME-TIFF.
    SingleIfd,
}

impl WriteOptions {
    /// The defaults: no overwriting, and BigTIFF only where needed.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether an existing file may be replaced.
    pub fn overwrite(self, overwrite: bool) -> Self {
        Self { overwrite, ..self }
    }

    /// How a TIFF file addresses its planes.
    pub fn tiff_layout(self, tiff_layout: TiffLayout) -> Self {
        Self { tiff_layout, ..self }
    }

    /// Which version of OME-Zarr is written.
    pub fn zarr_version(self, zarr_version: ZarrVersion) -> Self {
        Self { zarr_version, ..self }
    }

    /// How an image's pixels are compressed. By default TIFF is not, OME-Zarr has Blosc with LZ4, and PNG is always Deflate.
    pub fn compression(self, compression: Compression) -> Self {
        Self { compression: Some(compression), ..self }
    }
}

impl ImageWriter {
    /// Starts the file `path`. Create the writer before long work, so that a bad path fails at once.
    ///
    /// # Errors
    /// If the name has no known extension, the format cannot hold this image, the file exists and may not be
    /// replaced, or the disk has no room.
    pub fn create(path: impl AsRef<Path>, metadata: &Metadata, options: WriteOptions) -> Result<Self> {
        let path = path.as_ref();
        let metadata = checked(path, metadata.clone())?;
        Ok(Self {
            target: Target::create(path, &metadata, options)?,
            rows_written: vec![0; metadata.shape.plane_count()],
            gathered: HashMap::new(),
            metadata,
        })
    }

    /// What of the metadata the format cannot hold, and whether ImageJ will need help to open it; a line each.
    pub fn warnings(&self) -> Vec<Warning> {
        let format = Format::from_name(self.target.path());
        let own = if let Target::File(_, encoder) = &self.target { encoder.warning() } else { None };
        own.into_iter()
            .chain(dropped_metadata(&self.metadata, format))
            .chain(left_behind(&self.metadata))
            .collect()
    }

    /// Writes one plane, given as `[y, x]`.
    ///
    /// # Errors
    /// If the plane does not exist, has been written, or has another size or type; or if the disk is full.
    pub fn write_plane<'a, T: Sample>(
        &mut self,
        plane: PlaneIndex,
        pixels: impl AsArray<'a, T, Ix2>,
    ) -> Result<()> {
        let (pixels, height) = (pixels.into(), self.metadata.shape.y);
        if pixels.nrows() != height {
            let message = format!("a plane has {height} rows, not {}", pixels.nrows());
            return Err(Error::invalid(self.target.path(), message));
        }
        self.write_rows(plane, 0, pixels)
    }

    /// Writes slices of one time point and channel, given as `[z, y, x]`, from the plane `first` on.
    ///
    /// # Errors
    /// As [`write_plane`](Self::write_plane).
    pub fn write_slab<'a, T: Sample>(
        &mut self,
        first: PlaneIndex,
        slab: impl AsArray<'a, T, Ix3>,
    ) -> Result<()> {
        slab.into()
            .outer_iter()
            .enumerate()
            .try_for_each(|(n, pixels)| self.write_plane(PlaneIndex { z: first.z + n, ..first }, pixels))
    }

    /// Writes the next rows of a plane, given as `[y, x]`.
    ///
    /// # Errors
    /// As [`write_plane`](Self::write_plane), and if `first_row` is not the plane's first unwritten row.
    pub fn write_rows<'a, T: Sample>(
        &mut self,
        plane: PlaneIndex,
        first_row: usize,
        rows: impl AsArray<'a, T, Ix2>,
    ) -> Result<()> {
        let rows = rows.into();
        let (path, Metadata { shape, sample_type, .. }) = (self.target.path(), &self.metadata);
        check_rows(*shape, path, plane, first_row, rows.nrows())?;
        if (rows.ncols(), T::SAMPLE_TYPE) != (shape.x, *sample_type) {
            let message =
                format!("a row has {} {sample_type}, not {} {}", shape.x, rows.ncols(), T::SAMPLE_TYPE);
            return Err(Error::invalid(path, message));
        }
        let rows = rows.as_standard_layout();
        self.write_bytes(plane, first_row, bytemuck::cast_slice(rows.as_slice().expect("in standard layout")))
    }

    fn write_bytes(&mut self, plane: PlaneIndex, first_row: usize, rows: &[u8]) -> Result<()> {
        let (path, written) =
            (self.target.path(), &mut self.rows_written[self.metadata.shape.position(plane)]);
        if first_row != *written || self.gathered.contains_key(&plane) {
            let message = format!(
                "plane {plane} goes on at row {written}, not {first_row}; write each row once, from the top"
            );
            return Err(Error::invalid(path, message));
        }
        let end = first_row + rows.len() / row_bytes(&self.metadata);
        match &mut self.target {
            _ if rows.is_empty() => {}
            Target::File(output, encoder) => encoder.write(output, plane, first_row, rows)?,
            Target::Zarr(writer) => {
                let (PlaneIndex { t, z, c }, x) = (plane, 0..self.metadata.shape.x);
                writer.write_region(
                    &Region { t: t..t + 1, z: z..z + 1, c: c..c + 1, y: first_row..end, x },
                    rows,
                )?;
            }
        }
        *written = end;
        Ok(())
    }

    /// [`write_rows`](Self::write_rows) for rows of any sample type, as [`ImageFile`](crate::ImageFile) reads
    /// them.
    ///
    /// # Errors
    /// As [`write_rows`](Self::write_rows).
    pub fn write_samples(&mut self, plane: PlaneIndex, first_row: usize, rows: &Samples<Ix2>) -> Result<()> {
        with_array!(rows, rows => self.write_rows(plane, first_row, rows.view()))
    }

    /// Completes the file and gives it its name.
    ///
    /// # Errors
    /// If some rows were never written, or as [`OutputFile::finish`].
    pub fn finish(self) -> Result<()> {
        let shape = self.metadata.shape;
        if let Some((plane, rows)) = shape.planes().zip(&self.rows_written).find(|(_, rows)| **rows < shape.y)
        {
            let message =
                format!("plane {plane} has {rows} of its {} rows; write every plane first", shape.y);
            return Err(Error::invalid(self.target.path(), message));
        }
        match self.target {
            Target::File(output, mut encoder) => encoder.finish(&output).and_then(|()| output.finish()),
            Target::Zarr(writer) => writer.finish(),
        }
    }

    /// Refuses a region that does not go on from the last one of each of its planes.
    fn check_order(&self, region: &Region) -> Result<()> {
        let goes_on = |&plane: &PlaneIndex| {
            let corner = self.gathered.get(&plane).map_or([0, region.y.end], |&(_, corner)| corner);
            let top = self.rows_written[self.metadata.shape.position(plane)];
            (top, corner) == (region.y.start, [region.x.start, region.y.end])
        };
        region.planes().find(|plane| !goes_on(plane)).map_or(Ok(()), |plane| {
            let message = format!(
                "{region:?} does not go on from the last region of plane {plane}; write from left to right"
            );
            Err(Error::invalid(self.target.path(), message))
        })
    }
}

impl Sink for ImageWriter {
    fn shape(&self) -> Shape {
        self.metadata.shape
    }

    fn sample_type(&self) -> SampleType {
        self.metadata.sample_type
    }

    fn write(&mut self, region: &Region, samples: &[u8]) -> imagekit_core::Result<()> {
        self.shape().check_holds(region, self.sample_type(), samples)?;
        self.check_order(region)?;
        let (shape, corner) = (self.shape(), [region.x.end, region.y.end]);
        if let Target::Zarr(writer) = &mut self.target {
            writer.write(region, samples)?;
            for plane in region.planes() {
                if region.x.end == shape.x {
                    self.gathered.remove(&plane);
                    self.rows_written[shape.position(plane)] = region.y.end;
                } else {
                    self.gathered.insert(plane, (Vec::new(), corner));
                }
            }
            return Ok(());
        }
        let [width, left, right] =
            [shape.x, region.x.start, region.x.end].map(|x| x * self.sample_type().bytes());
        for (plane, rows) in region.planes().zip(samples.chunks(region.y.len() * (right - left))) {
            if right - left == width {
                self.write_bytes(plane, region.y.start, rows)?;
                continue;
            }
            let mut band = self
                .gathered
                .remove(&plane)
                .map_or_else(|| zeros(region.y.len() * width), |(band, _)| Ok(band))?;
            band.chunks_mut(width)
                .zip(rows.chunks(right - left))
                .for_each(|(whole, row)| whole[left..right].copy_from_slice(row));
            if right == width {
                self.write_bytes(plane, region.y.start, &band)?;
            } else {
                self.gathered.insert(plane, (band, corner));
            }
        }
        Ok(())
    }

    fn chunk_shape(&self) -> Shape {
        match &self.target {
            Target::File(..) => Shape { x: self.shape().x, ..Shape::ONE },
            // A wide source that is stored by rows is then read once.
            Target::Zarr(writer) => Shape { y: 1, ..writer.chunk_shape() },
        }
    }
}

impl fmt::Debug for ImageWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ImageWriter")
            .field("path", &self.target.path())
            .field("metadata", &self.metadata)
            .finish_non_exhaustive()
    }
}

/// `metadata` without what contradicts its shape, if it can be written.
pub(crate) fn checked(path: &Path, mut metadata: Metadata) -> Result<Metadata> {
    let Metadata { shape, ref calibration, .. } = metadata;
    limits::check(path, shape)?;
    if shape.samples() == 0 {
        return Err(Error::invalid(path, format!("the shape {shape} is empty; give each axis at least 1")));
    }
    let steps = [calibration.x, calibration.y, calibration.z, calibration.t];
    if let Some(step) = steps.into_iter().flatten().find(|&step| positive(step).is_none()) {
        return Err(Error::invalid(
            path,
            format!("{step} is no voxel size or interval; give one above 0, or none"),
        ));
    }
    if metadata.channel_names.len() != shape.c {
        metadata.channel_names.clear();
    }
    let channels = std::mem::take(&mut metadata.channels);
    metadata.set_channels(channels);
    if Format::from_name(path) == Some(Format::OmeZarr) {
        metadata.channels.iter_mut().for_each(crate::palette::greys_as_range);
    }
    if !metadata.planes.fits(shape) {
        metadata.planes = Default::default();
    }
    metadata.position = metadata.position.map(|along| along.filter(|along| along.is_finite()));
    // One axis can be z alone; any other must have been stated.
    metadata.has_assumed_axes &= shape.z > 1;
    if !matches!(
        (metadata.color, shape.c),
        (ColorModel::GrayAlpha, 2) | (ColorModel::Rgb, 3) | (ColorModel::Rgba, 4)
    ) {
        metadata.color = ColorModel::Channels;
    }
    Ok(metadata)
}

/// Writes an uncalibrated array of the axes `[y, x]`, `[z, y, x]`, `[z, c, y, x]` or `[t, z, c, y, x]`.
///
/// # Errors
/// As [`ImageWriter::create`], and for another number of axes.
pub fn write_image<'a, T: Sample, D: Dimension>(
    path: impl AsRef<Path>,
    image: impl AsArray<'a, T, D>,
    options: WriteOptions,
) -> Result<()> {
    let (path, image) = (path.as_ref(), image.into().into_dyn());
    let missing_axes: &[usize] = match image.ndim() {
        2 => &[0, 1, 2],
        3 => &[0, 2],
        4 => &[0],
        5 => &[],
        axes => return Err(Error::invalid(path, format!("an image has 2 to 5 axes, not {axes}"))),
    };
    let image = missing_axes.iter().fold(image, |image, &axis| image.insert_axis(Axis(axis)));
    let image = image.into_dimensionality::<Ix5>().expect("five axes");
    let shape = Shape::from_array(image.dim().into());
    let mut writer = ImageWriter::create(path, &Metadata::new(shape, T::SAMPLE_TYPE), options)?;
    for plane in shape.planes() {
        let at_time = image.index_axis(Axis(0), plane.t);
        let pixels = at_time.index_axis_move(Axis(0), plane.z).index_axis_move(Axis(0), plane.c);
        writer.write_plane(plane, pixels)?;
    }
    writer.finish()
}
