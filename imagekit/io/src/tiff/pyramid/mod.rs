//! Writes tiled OME BigTIFF whose pages have a pyramid of halvings in their SubIFDs.
//!
//! The directories come first, then one blank tile that stands for all empty space, then each page's tiles. An
//! uncompressed tile's place is known in advance, and [`compressed`] ones are appended, so regions may come in any order.

mod compressed;
mod levels;

use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use imagekit_core::executor::is_cancelled;
use imagekit_core::{Cuboid, Region, Sample, Shape, Sink, chunks, with_sample_type};
use rayon::prelude::*;
use tiff_reader::TagValue;
use tiff_reader::constants::{
    TAG_NEW_SUBFILE_TYPE, TAG_SUB_IFDS, TAG_TILE_BYTE_COUNTS, TAG_TILE_LENGTH, TAG_TILE_OFFSETS,
    TAG_TILE_WIDTH,
};

use self::levels::{BLOCK_LEVELS, Levels, TILE, TileIndex};
use super::appender::{Appender, Extent};
use super::codec::Codec;
use super::directory::Variant;
use super::writer::page_tags;
use super::{ome, tags};
use crate::halve::halve;
use crate::image_writer::{checked, dropped_metadata};
use crate::interleaved::Channel;
use crate::unheld::left_behind;
use crate::{
    Error, Format, Metadata, OutputFile, PlaneIndex, Result, SampleType, TiffLayout, Warning, WriteOptions,
};

/// The most tiles of full resolution, blank ones included: 4 × 10¹² pixels.
const MAX_TILES: usize = 1 << 26;

/// The tiles start at a multiple of this, so that they fill whole pages of the system's cache.
const ALIGNMENT: u64 = 4096;

/// The disk is set to work after this many bytes, so that little is left to wait for at the end.
const FLUSH_BYTES: usize = 256 << 20;

/// A [`Sink`] that takes whole chunks only.
pub struct PyramidWriter {
    output: OutputFile,
    /// Held from a seek to the end of the read or write.
    cursor: Mutex<()>,
    metadata: Metadata,
    description: String,
    /// Channels to a page.
    samples: usize,
    levels: Levels,
    blank_at: u64,
    /// `None` if the tiles are not compressed.
    appender: Option<Mutex<Appender>>,
    /// Buffers that wait for their next block.
    idle: Mutex<Vec<Vec<u64>>>,
    unflushed_bytes: usize,
}

impl Sink for PyramidWriter {
    fn shape(&self) -> Shape {
        self.metadata.shape
    }

    fn sample_type(&self) -> SampleType {
        self.metadata.sample_type
    }

    fn write(&mut self, region: &Region, samples: &[u8]) -> imagekit_core::Result<()> {
        let blocks = |along: &Range<usize>| along.start / Self::BLOCK..along.end.div_ceil(Self::BLOCK);
        let page_bytes = Shape { t: 1, z: 1, c: self.samples, ..region.shape() }.bytes(self.sample_type());
        let pages = region.planes().step_by(self.samples).zip(samples.chunks(page_bytes));
        let in_page =
            |page| blocks(&region.y).flat_map(move |y| blocks(&region.x).map(move |x| (page, [x, y])));
        let blocks: Vec<_> = pages.flat_map(in_page).collect();
        let write = || match self.appender() {
            None => blocks.par_iter().with_max_len(1).try_for_each(|&block| {
                self.make_block(region, block, |(page, first), tiles| {
                    self.at(self.tile_at(page, first), |mut file| file.write_all(tiles))
                })
            }),
            Some(mut appender) => blocks.chunks(self.blocks_to_a_round()).try_for_each(|round| {
                appender.append(self.output.file(), round, |appender, &block, to| {
                    self.make_block(region, block, |first, tiles| self.compress(appender, first, tiles, to))
                })
            }),
        };
        let flushes = self.unflushed_bytes >= FLUSH_BYTES;
        let (written, flushed) =
            rayon::join(write, || if flushes { self.output.sync(File::sync_data) } else { Ok(()) });
        self.unflushed_bytes = samples.len() + if flushes { 0 } else { self.unflushed_bytes };
        Ok(written.and(flushed).map_err(|error| Error::writing(self.output.path(), error))?)
    }

    fn chunk_shape(&self) -> Shape {
        Shape { t: 1, z: 1, c: self.samples, y: Self::BLOCK, x: Self::BLOCK }
    }

    fn needed(&self, region: Region) -> Option<Region> {
        let blocks = |along: &Range<usize>| chunks(along.clone(), Self::BLOCK);
        let all = blocks(&region.y).flat_map(|y| blocks(&region.x).map(move |x| [x, y.clone(), 0..1]));
        let is_stored = |[x, y, _]: &[Range<usize>; 3]| {
            self.levels
                .in_block([x.start, y.start].map(|at| at / Self::BLOCK))
                .any(|tile| self.levels.slot(tile).is_some())
        };
        let stored = all
            .filter(is_stored)
            .map(|block| Cuboid::from_fn(|axis| block[axis].clone()))
            .reduce(Cuboid::union)?;
        Some(Region { x: stored.along(0), y: stored.along(1), ..region })
    }
}

impl fmt::Debug for PyramidWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PyramidWriter").field("output", &self.output).finish_non_exhaustive()
    }
}

impl PyramidWriter {
    /// Regions are made of squares of this side.
    const BLOCK: usize = TILE << BLOCK_LEVELS;

    /// Whether a file of this name, type and layout can be a pyramid.
    pub fn suits(path: &Path, sample_type: SampleType, options: WriteOptions) -> bool {
        matches!(Format::from_name(path), Some(Format::ImageJTiff | Format::OmeTiff))
            && !matches!(sample_type, SampleType::U64 | SampleType::I64)
            && options.tiff_layout != TiffLayout::SingleIfd
    }

    /// Starts an image that stands for 0 outside the `covered` boxes.
    pub fn create(
        path: &Path,
        metadata: &Metadata,
        options: WriteOptions,
        covered: impl Iterator<Item = Cuboid>,
    ) -> Result<Self> {
        let metadata = checked(path, metadata.clone())?;
        let shape = metadata.shape;
        let samples = super::appearance::samples_per_page(&metadata, Format::OmeTiff);
        if shape.x.div_ceil(TILE) * shape.y.div_ceil(TILE) * (shape.plane_count() / samples) > MAX_TILES {
            let limit = format!("{MAX_TILES} tiles of {TILE} x {TILE}");
            return Err(Error::too_large(path, format!("the shape {shape}"), limit));
        }
        let mut writer = Self {
            output: OutputFile::create(path, options)?,
            cursor: Mutex::default(),
            description: ome::description(path, &metadata, samples)?,
            metadata,
            samples,
            levels: Levels::new([shape.x, shape.y], covered),
            blank_at: 0,
            appender: None,
            idle: Mutex::default(),
            unflushed_bytes: 0,
        };
        if let Some(codec) = Codec::new(options.compression, writer.metadata.sample_type, samples) {
            let codec = codec.for_bio_formats(writer.levels.tile_side());
            let appender = Appender::new(codec, writer.number(writer.pages(), 0));
            writer.appender = Some(Mutex::new(appender.map_err(|error| Error::writing(path, error))?));
        }
        let [first, other] = [0, 1].map(|page| writer.directories(page, 0).len() as u64);
        let directories_end =
            Variant::Big.header().len() as u64 + first + (writer.pages() as u64 - 1) * other;
        writer.blank_at = directories_end.next_multiple_of(ALIGNMENT);
        match writer.appender() {
            Some(mut appender) => appender.start_at(writer.blank_at),
            None => writer.output.reserve(writer.tile_at(writer.pages(), 0))?,
        }
        Ok(writer)
    }

    /// What of the metadata the file cannot hold, a line each.
    pub fn warnings(&self) -> Vec<Warning> {
        dropped_metadata(&self.metadata, Some(Format::OmeTiff))
            .into_iter()
            .chain(left_behind(&self.metadata))
            .collect()
    }

    /// Completes the pyramid, and gives the file its name.
    pub fn finish(self) -> Result<()> {
        let tiles = match self.appender() {
            Some(mut appender) => self.append_the_rest(&mut appender),
            None => self.write_the_rest(),
        };
        tiles
            .and_then(|()| self.write_directories())
            .map_err(|error| Error::writing(self.output.path(), error))?;
        self.output.finish()
    }

    fn pages(&self) -> usize {
        self.metadata.shape.plane_count() / self.samples
    }

    fn pixel_bytes(&self) -> usize {
        self.samples * self.metadata.sample_type.bytes()
    }

    fn tile_bytes(&self) -> usize {
        self.levels.tile_side().pow(2) * self.pixel_bytes()
    }

    /// The bytes of a tile's row.
    fn pitch(&self) -> usize {
        self.levels.tile_side() * self.pixel_bytes()
    }

    /// Counts the tiles of the whole file, after the blank one.
    fn number(&self, page: usize, slot: usize) -> usize {
        1 + page * self.levels.slot_count() + slot
    }

    /// Where an uncompressed tile lies.
    fn tile_at(&self, page: usize, slot: usize) -> u64 {
        self.blank_at + self.number(page, slot) as u64 * self.tile_bytes() as u64
    }

    /// Makes the tiles of a block and its halvings, from the planes of a region that make one page. `store` gets their
    /// page and first slot, and the tiles side by side.
    fn make_block(
        &self,
        region: &Region,
        ((plane, pixels), block): ((PlaneIndex, &[u8]), [usize; 2]),
        store: impl FnOnce((usize, usize), &[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let tiles: Vec<_> =
            self.levels.in_block(block).filter_map(|tile| Some((tile, self.levels.slot(tile)?))).collect();
        let (Some(&(_, first)), bytes) = (tiles.first(), self.tile_bytes()) else { return Ok(()) };
        self.with_blanks(tiles.len(), |buffer| {
            for (tile, slot) in tiles {
                let (earlier, later) = buffer.split_at_mut((slot - first) * bytes);
                if tile.level == 0 {
                    self.cut(tile, region.cuboid(), pixels, &mut later[..bytes]);
                }
                for (child, slot) in self.levels.children(tile) {
                    self.shrink(child, &earlier[(slot - first) * bytes..], later);
                }
            }
            store((self.metadata.shape.position(plane) / self.samples, first), buffer)
        })
    }

    /// Writes the blank tile, and makes each level that is coarser than the blocks from the one below, as that is in the file.
    fn write_the_rest(&self) -> io::Result<()> {
        self.with_blanks(1, |tile| self.at(self.blank_at, |mut file| file.write_all(tile)))?;
        for level in BLOCK_LEVELS + 1..self.levels.count() {
            let tiles: Vec<_> =
                self.levels.tiles(level).filter_map(|tile| Some((tile, self.levels.slot(tile)?))).collect();
            (0..self.pages() * tiles.len()).into_par_iter().try_for_each(|n| {
                let (page, (tile, slot)) = (n / tiles.len(), tiles[n % tiles.len()]);
                self.halved(
                    tile,
                    |slot, pixels| self.at(self.tile_at(page, slot), |mut file| file.read_exact(pixels)),
                    |pixels| self.at(self.tile_at(page, slot), |mut file| file.write_all(pixels)),
                )
            })?;
        }
        Ok(())
    }

    /// Makes a tile from those below it, which `load` gets by their slots.
    fn halved(
        &self,
        tile: TileIndex,
        load: impl Fn(usize, &mut [u8]) -> io::Result<()>,
        store: impl FnOnce(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        self.with_blanks(2, |buffer| {
            let (pixels, halved) = buffer.split_at_mut(self.tile_bytes());
            for (child, slot) in self.levels.children(tile) {
                load(slot, pixels)?;
                self.shrink(child, pixels, halved);
            }
            store(halved)
        })
    }

    /// Copies a tile out of the planes of a region that make one page.
    fn cut(&self, tile: TileIndex, region: Cuboid, pixels: &[u8], out: &mut [u8]) {
        let (side, [width, height]) = (self.levels.tile_side(), self.levels.filled(tile));
        let (sample_bytes, [left, top, _]) = (self.metadata.sample_type.bytes(), region.origin);
        for (index, pixels) in pixels.chunks(pixels.len() / self.samples).enumerate() {
            let rows = tile.y * side - top..;
            for (row, out) in rows.zip(out.chunks_mut(side * self.pixel_bytes())).take(height) {
                let row = &pixels[(row * region.size[0] + tile.x * side - left) * sample_bytes..]
                    [..width * sample_bytes];
                Channel { index, of: self.samples, sample_bytes }.insert(row, out);
            }
        }
    }

    /// Halves a tile into its quarter of the tile above it.
    fn shrink(&self, tile: TileIndex, pixels: &[u8], above: &mut [u8]) {
        let (side, [width, height]) = (self.levels.tile_side(), self.levels.filled(tile));
        let pitch = self.pitch();
        let row = |y: usize| &pixels[y.min(height - 1) * pitch..][..width * self.pixel_bytes()];
        let quarter = &mut above[tile.y % 2 * side / 2 * pitch + tile.x % 2 * pitch / 2..];
        for (y, out) in (0..height).step_by(2).zip(quarter.chunks_mut(pitch)) {
            halve(self.metadata.sample_type, self.samples, [row(y), row(y + 1)], out);
        }
    }

    /// Eight bytes of samples that stand for 0.
    fn blank_word(&self) -> u64 {
        let (mut word, zero) = ([0], self.metadata.stored_zero());
        with_sample_type!(self.metadata.sample_type, T => bytemuck::cast_slice_mut::<_, T>(&mut word).fill(T::nearest(zero)));
        word[0]
    }

    /// Lends `work` so many blank tiles.
    fn with_blanks<R>(&self, tiles: usize, work: impl FnOnce(&mut [u8]) -> R) -> R {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let mut buffer = idle().pop().unwrap_or_default();
        buffer.clear();
        buffer.resize(tiles * self.tile_bytes() / size_of::<u64>(), self.blank_word());
        let outcome = work(bytemuck::cast_slice_mut(&mut buffer));
        idle().push(buffer);
        outcome
    }

    fn at(&self, offset: u64, access: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
        if is_cancelled() {
            return Err(io::ErrorKind::Interrupted.into());
        }
        let (_turn, mut file) =
            (self.cursor.lock().unwrap_or_else(PoisonError::into_inner), self.output.file());
        file.seek(SeekFrom::Start(offset))?;
        access(file)
    }

    fn write_directories(&self) -> io::Result<()> {
        self.at(0, |file| {
            let (mut file, header) = (BufWriter::new(file), Variant::Big.header());
            file.write_all(&header)?;
            let mut at = header.len() as u64;
            for page in 0..self.pages() {
                let directories = self.directories(page, at);
                file.write_all(&directories)?;
                at += directories.len() as u64;
            }
            file.flush()
        })
    }

    /// A page's directory and then its SubIFDs, at the offset `at`. The next page's follow at once.
    fn directories(&self, page: usize, at: u64) -> Vec<u8> {
        let mut below = vec![0; self.levels.count() - 1];
        let start = at + self.directory(page, 0, &below, at, 0).len() as u64;
        let mut reduced = Vec::new();
        for (level, at) in (1..).zip(&mut below) {
            *at = start + reduced.len() as u64;
            reduced.extend(self.directory(page, level, &[], *at, 0));
        }
        let next = if page + 1 < self.pages() { start + reduced.len() as u64 } else { 0 };
        [self.directory(page, 0, &below, at, next), reduced].concat()
    }

    fn directory(&self, page: usize, level: usize, below: &[u64], at: u64, next: u64) -> Vec<u8> {
        let mut scaled = self.metadata.clone();
        [scaled.shape.x, scaled.shape.y] = self.levels.size(level);
        let calibration = &self.metadata.calibration;
        [scaled.calibration.x, scaled.calibration.y] =
            [calibration.x, calibration.y].map(|step| Some(step? * f64::from(1 << level)));
        let appender = self.appender();
        let extent = |tile| match &appender {
            // A page past the last serves to measure a directory.
            Some(appender) => self.appended(appender, page % self.pages(), tile),
            None => Extent {
                at: self.levels.slot(tile).map_or(self.blank_at, |slot| self.tile_at(page, slot)),
                bytes: self.tile_bytes() as u64,
            },
        };
        let (offsets, counts) =
            self.levels.tiles(level).map(extent).map(|tile| (tile.at, tile.bytes as u32)).unzip();
        let long = |value: usize| TagValue::Long(vec![value as u32]);

        let mut entries = page_tags(&scaled, Format::OmeTiff, self.samples);
        entries.extend([
            (TAG_NEW_SUBFILE_TYPE, long(usize::from(level > 0))),
            (TAG_TILE_WIDTH, long(self.levels.tile_side())),
            (TAG_TILE_LENGTH, long(self.levels.tile_side())),
            (TAG_TILE_BYTE_COUNTS, TagValue::Long(counts)),
            (TAG_TILE_OFFSETS, TagValue::Long8(offsets)),
        ]);
        if let Some(appender) = &appender {
            appender.codec.tag(&mut entries);
        }
        if !below.is_empty() {
            entries.push((TAG_SUB_IFDS, TagValue::Long8(below.to_vec())));
        }
        if (page, level) == (0, 0) {
            entries.push((tags::IMAGE_DESCRIPTION, TagValue::Ascii(self.description.clone())));
        }
        Variant::Big.directory(entries, at, next)
    }
}
