//! Filtering from file to file.

use std::ops::Range;

use ndarray::ArrayView2;
use rayon::ThreadPool;
use rayon::prelude::*;

use super::job::{Job, Reader, Writer};
use super::piece::Piece;
use super::{Filter, Filterer, Kind};
use crate::Result;
use crate::backend::volume;
use crate::host_memory::zeros;
use crate::io::{self, ImageFile, ImageWriter, Metadata, PlaneIndex, Sample, SampleType, Shape, flip_signs};
use crate::reader_pool::reader_pool;

/// About how much is read or decoded at once, all threads together, beside the slabs.
const READING_BYTES: usize = 32 << 20;
/// The most threads that decode planes.
const READERS: usize = 8;

impl Filter {
    /// What the result of filtering a file is, to [create](ImageWriter::create) its writer with.
    ///
    /// It is the file's own metadata, except that a variance is `f32` and has no calibration of values.
    ///
    /// # Errors
    /// If the samples are 32- or 64-bit integers or `f64`, which no filter could keep exact.
    pub fn output_metadata(&self, input: &ImageFile) -> Result<Metadata> {
        input.pixel_type("filtered")?;
        let mut metadata = input.metadata().clone();
        if self.kind() == Kind::Variance {
            (metadata.sample_type, metadata.calibration.values) = (SampleType::F32, None);
        }
        Ok(metadata)
    }
}

impl Filterer {
    /// Filters each channel and time point of a file, of any size, into a writer that was created with
    /// [`Filter::output_metadata`] and is then to be [finished](ImageWriter::finish).
    ///
    /// `progress` is told the share that is written, from 0 to 1, after each slab.
    ///
    /// # Errors
    /// As [`Filter::output_metadata`]; and if a file cannot be read or written, the writer has another shape or
    /// type, the memory limit is too low for the filter's size, or the GPU fails.
    pub fn apply_to_file(
        &mut self,
        input: &ImageFile,
        output: &mut ImageWriter,
        progress: impl FnMut(f64) + Send,
    ) -> Result<()> {
        let Metadata { shape, sample_type, .. } = self.filter().output_metadata(input)?;
        output.check_holds(shape, sample_type)?;
        let pixel_type = input.pixel_type("filtered")?;
        let job = Job {
            size: [shape.x, shape.y, shape.z],
            stacks: shape.t * shape.c,
            input: pixel_type,
            output: self.filter().output_type(pixel_type),
            file_rows: Some(input.block_rows()),
        };
        let mut writer =
            FileWriter { output, shape, sample_type, gathered: Vec::new(), written: 0, progress };
        self.run(job, &FileReader::new(input)?, &mut writer)
    }
}

fn plane(shape: Shape, piece: &Piece, z: usize) -> PlaneIndex {
    PlaneIndex { t: piece.stack / shape.c, z, c: piece.stack % shape.c }
}

struct FileReader<'a> {
    file: &'a ImageFile,
    /// How many rows a thread reads at once.
    band_rows: usize,
    /// Not the global pool, all of whose threads may be waiting for their own files' slabs.
    pool: ThreadPool,
}

impl<'a> FileReader<'a> {
    fn new(file: &'a ImageFile) -> Result<Self> {
        let row_bytes = file.shape().x * file.sample_type().bytes();
        let band_rows = (READING_BYTES / READERS / row_bytes).max(1).next_multiple_of(file.block_rows());
        let threads =
            (READING_BYTES / (band_rows * row_bytes)).clamp(1, READERS).min(rayon::current_num_threads());
        Ok(Self { file, band_rows, pool: reader_pool(threads)? })
    }

    fn read_as<T: Sample>(&self, piece: &Piece, out: &mut [u8]) -> io::Result<()> {
        let [width, height, _] = piece.input.size;
        let planes =
            bytemuck::cast_slice_mut::<_, T>(out).par_chunks_mut(width * height).zip(piece.input.along(2));
        self.pool.install(|| {
            planes.try_for_each(|(out, z)| {
                self.read_plane(
                    plane(self.file.shape(), piece, z),
                    piece.input.along(0),
                    piece.input.along(1),
                    out,
                )
            })
        })
    }

    fn read_plane<T: Sample>(
        &self,
        plane: PlaneIndex,
        columns: Range<usize>,
        rows: Range<usize>,
        out: &mut [T],
    ) -> io::Result<()> {
        let (width, mut whole_rows) = (self.file.shape().x, Vec::new());
        for top in (rows.start - rows.start % self.band_rows..rows.end).step_by(self.band_rows) {
            let band = top.max(rows.start)..rows.end.min(top + self.band_rows);
            let out = &mut out[(band.start - rows.start) * columns.len()..][..band.len() * columns.len()];
            if columns.len() == width {
                self.file.read_rows_into(plane, band, out)?;
                continue;
            }
            whole_rows.resize(band.len() * width, T::zeroed());
            self.file.read_rows_into(plane, band, &mut whole_rows)?;
            for (out, row) in out.chunks_mut(columns.len()).zip(whole_rows.chunks(width)) {
                out.copy_from_slice(&row[columns.clone()]);
            }
        }
        Ok(())
    }
}

impl Reader for FileReader<'_> {
    fn read(&self, piece: &Piece, out: &mut [u8]) -> Result<()> {
        Ok(match self.file.sample_type() {
            SampleType::U8 => self.read_as::<u8>(piece, out),
            SampleType::U16 => self.read_as::<u16>(piece, out),
            SampleType::I16 => self.read_as::<i16>(piece, out).map(|()| flip_signs(out)),
            _ => self.read_as::<f32>(piece, out),
        }?)
    }
}

struct FileWriter<'a, F> {
    output: &'a mut ImageWriter,
    shape: Shape,
    sample_type: SampleType,
    /// The whole rows of pieces that lie side by side, until the last of them has come.
    gathered: Vec<u32>,
    /// How many voxels have come.
    written: u64,
    progress: F,
}

impl<F> FileWriter<'_, F> {
    fn write_as<T: Sample>(&mut self, piece: &Piece, result: &[u8]) -> Result<()> {
        let (width, [columns, height, depth]) = (self.shape.x, piece.core.size);
        let mut rows = bytemuck::cast_slice::<_, T>(result);
        if columns < width {
            let bytes = volume([width, height, depth]) * size_of::<T>();
            if self.gathered.len() * 4 < bytes {
                self.gathered = zeros(bytes.div_ceil(4))?;
            }
            let gathered =
                &mut bytemuck::cast_slice_mut::<_, T>(&mut self.gathered)[..bytes / size_of::<T>()];
            for (whole, row) in gathered.chunks_mut(width).zip(rows.chunks(piece.input.size[0])) {
                whole[piece.core.along(0)].copy_from_slice(&row[piece.core_in_result().along(0)]);
            }
            if piece.core.along(0).end < width {
                return Ok(());
            }
            rows = gathered;
        }
        for (z, rows) in piece.core.along(2).zip(rows.chunks(width * height)) {
            let rows = ArrayView2::from_shape((height, width), rows).expect("whole rows");
            self.output.write_rows(plane(self.shape, piece, z), piece.core.origin[1], rows)?;
        }
        Ok(())
    }
}

impl<F: FnMut(f64) + Send> Writer for FileWriter<'_, F> {
    fn write(&mut self, piece: &Piece, result: &mut [u8]) -> Result<()> {
        match self.sample_type {
            SampleType::U8 => self.write_as::<u8>(piece, result),
            SampleType::U16 => self.write_as::<u16>(piece, result),
            SampleType::I16 => {
                flip_signs(result);
                self.write_as::<i16>(piece, result)
            }
            _ => self.write_as::<f32>(piece, result),
        }?;
        self.written += piece.core.voxels() as u64;
        let Shape { x, y, .. } = self.shape;
        (self.progress)(self.written as f64 / (self.shape.plane_count() as u64 * x as u64 * y as u64) as f64);
        Ok(())
    }
}
