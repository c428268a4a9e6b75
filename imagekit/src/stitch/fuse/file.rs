//! Streaming a mosaic to a file.

use std::path::Path;

use ndarray::ArrayView2;

use super::Mosaic;
use super::mosaic::Stack;
use super::regions::{Buffer, REGION_BYTES};
use crate::Result;
use crate::images::Cuboid;
use crate::io::{
    ImageWriter, Metadata, PlaneIndex, PyramidWriter, Sample, SampleType, Shape, WriteOptions, flip_signs,
};
use crate::pixel::PixelType;

enum Output {
    Pyramid(PyramidWriter),
    /// For formats that take whole rows.
    Rows(ImageWriter),
}

impl Mosaic<'_> {
    /// Fails as [`write`](Self::write) would at its start, and leaves no file. To fail before long work, call it
    /// on a mosaic of the layout's positions.
    ///
    /// Returns what the file will not keep, a line each.
    ///
    /// # Errors
    /// If the name has no known extension, the format cannot hold this mosaic, the file exists and may not be
    /// replaced, or the disk has no room.
    pub fn check_output(&self, path: impl AsRef<Path>, options: WriteOptions) -> Result<Vec<String>> {
        Ok(match self.create(path.as_ref(), &self.metadata(), options)? {
            Output::Pyramid(writer) => writer.warnings(),
            Output::Rows(writer) => writer.warnings(),
        })
    }

    /// Writes every channel and time point, with the tiles' calibration, channel names and colour. The file
    /// appears whole or not at all.
    ///
    /// A name that ends in `.tif` gives a tiled OME BigTIFF, with a pyramid of halvings in SubIFDs. Memory does
    /// not grow with its size, and empty space takes no room. [`SingleIfd`](crate::io::TiffLayout::SingleIfd)
    /// gives a plain ImageJ TIFF instead, and `.png` a PNG, which is whole in memory.
    ///
    /// `progress` is told the share that is written, from 0 to 1.
    ///
    /// # Errors
    /// As [`check_output`](Self::check_output), and if a tile cannot be read or the disk fails.
    pub fn write(
        &self,
        path: impl AsRef<Path>,
        options: WriteOptions,
        mut progress: impl FnMut(f64) + Send,
    ) -> Result<()> {
        let metadata = self.metadata();
        match self.create(path.as_ref(), &metadata, options)? {
            Output::Pyramid(mut writer) => {
                let samples = writer.samples();
                let regions = self.regions(PyramidWriter::BLOCK, self.size[2], samples);
                self.stream(&regions, samples, &mut progress, &mut |stack, region, pixels| {
                    Ok(writer.write(stack.time, stack.channel, region, pixels)?)
                })?;
                Ok(writer.finish()?)
            }
            Output::Rows(mut writer) => {
                let write = match metadata.sample_type {
                    SampleType::U8 => write_rows::<u8>,
                    SampleType::U16 => write_rows::<u16>,
                    SampleType::I16 => write_rows::<i16>,
                    _ => write_rows::<f32>,
                };
                self.stream(&self.bands(), 1, &mut progress, &mut |stack, band, pixels| {
                    write(&mut writer, stack, band, pixels)
                })?;
                Ok(writer.finish()?)
            }
        }
    }

    fn metadata(&self) -> Metadata {
        let [x, y, z] = self.size;
        let shape = Shape { t: self.scan.times, z, c: self.scan.channels, y, x };
        let sample_type = match self.scan.pixel_type {
            PixelType::U8 => SampleType::U8,
            PixelType::U16 => SampleType::U16,
            PixelType::F32 | PixelType::F64 => SampleType::F32,
        };
        match self.scan.metadata.clone() {
            Some(tiles) => Metadata { shape, ..tiles },
            None => Metadata::new(shape, sample_type),
        }
    }

    fn create(&self, path: &Path, metadata: &Metadata, options: WriteOptions) -> Result<Output> {
        Ok(if PyramidWriter::suits(path, options) {
            let covered = self.tiles.iter().map(|tile| tile.cover);
            Output::Pyramid(PyramidWriter::create(path, metadata, options, covered)?)
        } else {
            Output::Rows(ImageWriter::create(path, metadata, options)?)
        })
    }

    /// Regions of whole rows, which leave nothing out.
    fn bands(&self) -> Vec<Cuboid> {
        let [width, height, depth] = self.size;
        let rows = (REGION_BYTES / self.scan.pixel_type.bytes() / width).max(1);
        let planes = (rows / height).max(1);
        let band = |y: usize, z: usize| Cuboid {
            origin: [0, y, z],
            size: [width, rows.min(height - y), planes.min(depth - z)],
        };
        (0..depth).step_by(planes).flat_map(|z| (0..height).step_by(rows).map(move |y| band(y, z))).collect()
    }

    /// Fuses the regions of every stack, `samples` channels at once, while `write` takes the region before.
    fn stream(
        &self,
        regions: &[Cuboid],
        samples: usize,
        progress: &mut dyn FnMut(f64),
        write: &mut (impl FnMut(Stack, Cuboid, &[u8]) -> Result<()> + Send),
    ) -> Result<()> {
        let Metadata { shape, sample_type, .. } = self.metadata();
        let stacks = (0..shape.t)
            .flat_map(|time| (0..shape.c).step_by(samples).map(move |channel| Stack { time, channel }));
        let jobs = stacks.flat_map(|stack| regions.iter().map(move |&region| (stack, region)));
        let (total, mut written) = (jobs.clone().map(|(_, region)| region.voxels()).sum::<usize>(), 0);
        let bytes = |region: Cuboid| region.voxels() * sample_type.bytes();

        let mut pieces = Buffer::default();
        let mut fuse = |(first, region): (Stack, Cuboid), out: &mut Buffer| {
            let out = out.first(samples * bytes(region))?;
            for (channel, out) in (first.channel..).zip(out.chunks_mut(bytes(region))) {
                self.fuse(Stack { channel, ..first }, region, &mut pieces, out)?;
            }
            if sample_type == SampleType::I16 {
                flip_signs(out);
            }
            Ok(())
        };
        let (mut fusing, mut fused, mut before) = (Buffer::default(), Buffer::default(), None);
        for job in jobs.map(Some).chain([None]) {
            let outcomes: (Result<()>, Result<()>) = rayon::join(
                || job.map_or(Ok(()), |job| fuse(job, &mut fusing)),
                || {
                    before.map_or(Ok(()), |(stack, region)| {
                        write(stack, region, fused.first(samples * bytes(region))?)
                    })
                },
            );
            outcomes.0.and(outcomes.1)?;
            written += before.map_or(0, |(_, region)| region.voxels());
            progress(written as f64 / total as f64);
            (fusing, fused, before) = (fused, fusing, job);
        }
        Ok(())
    }
}

fn write_rows<T: Sample>(writer: &mut ImageWriter, stack: Stack, band: Cuboid, pixels: &[u8]) -> Result<()> {
    let [width, height, _] = band.size;
    for (z, rows) in band.along(2).zip(bytemuck::cast_slice::<_, T>(pixels).chunks(width * height)) {
        let rows = ArrayView2::from_shape((height, width), rows).expect("whole rows");
        writer.write_rows(PlaneIndex { t: stack.time, z, c: stack.channel }, band.origin[1], rows)?;
    }
    Ok(())
}
