//! The pixels of one tile.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use super::coding::{Compression, PixelType};
use super::directory::Entry;
use super::scene::{Scene, Tile};
use super::segment::{self, HEADER_BYTES};
use super::subblock::{HEAD_BYTES, Subblock};
use crate::input_file::InputFile;
use crate::limits::MAX_BLOCK_BYTES;
use crate::planes::{PlaneReader, Rect};
use crate::raster::{Part, Raster, Stored};
use crate::{Error, PlaneIndex, Result};

/// About the most that a file keeps of decoded subblocks, and how many.
const CACHE_BYTES: usize = 64 << 20;
const CACHE_SUBBLOCKS: usize = 256;
/// For what a compressed stream holds beside its pixels.
const HEADER_ROOM: u64 = 16 << 20;

/// A file that its tiles share.
pub struct SharedFile {
    pub file: InputFile,
    /// The latest, by their offsets, for the colours or parts of them that are read next.
    decoded: Mutex<VecDeque<(u64, Arc<Vec<u8>>)>>,
}

impl SharedFile {
    pub fn new(file: InputFile) -> Self {
        Self { file, decoded: Mutex::default() }
    }

    fn recall(&self, offset: u64) -> Option<Arc<Vec<u8>>> {
        let decoded = self.decoded.lock().unwrap_or_else(PoisonError::into_inner);
        decoded.iter().find(|(other, _)| *other == offset).map(|(_, pixels)| Arc::clone(pixels))
    }

    fn keep(&self, offset: u64, pixels: Arc<Vec<u8>>) {
        let mut decoded = self.decoded.lock().unwrap_or_else(PoisonError::into_inner);
        decoded.push_front((offset, pixels));
        let mut bytes = 0;
        let fitting = decoded.iter().take_while(|(_, pixels)| {
            bytes += pixels.len();
            bytes <= CACHE_BYTES
        });
        let count = fitting.count().clamp(1, CACHE_SUBBLOCKS);
        decoded.truncate(count);
    }
}

pub struct TileReader {
    shared: Arc<SharedFile>,
    tile: Tile,
    /// The coordinates of the first time point and slice.
    origin: [i32; 2],
    channels: Arc<[i32]>,
    pub pixel_type: PixelType,
    pub is_compressed: bool,
    raster: Raster,
    plane_bytes: usize,
}

impl TileReader {
    /// Checks that the tile's subblocks are alike, and that the file can hold each.
    pub fn new(shared: &Arc<SharedFile>, scene: &Scene, tile: &Tile) -> Result<Self> {
        let (file, path, first) = (&shared.file, &shared.file.path, tile[0]);
        let pixel_type = PixelType::from_code(path, first.pixel_type)?;
        let [width, height] = first.size;
        let row_bytes = width.saturating_mul(pixel_type.bytes());
        let plane_bytes = row_bytes.saturating_mul(height);
        let mut is_compressed = false;
        for entry in tile.iter() {
            if entry.pixel_type != first.pixel_type {
                return Err(Error::unsupported(
                    path,
                    "a CZI image whose channels have different pixel types",
                ));
            } else if entry.size != first.size {
                return Err(Error::unsupported(path, "a CZI tile whose planes differ in size"));
            }
            let compression = Compression::from_code(path, entry.compression)?;
            is_compressed |= compression != Compression::None;
            let least = (plane_bytes as u64).div_ceil(compression.max_ratio());
            segment::check_extent(
                file,
                entry.offset,
                least.saturating_add(HEADER_BYTES + HEAD_BYTES),
                "a subblock",
            )?;
        }
        if is_compressed && plane_bytes > MAX_BLOCK_BYTES {
            let found = format!("a compressed subblock of {width} x {height} pixels");
            return Err(Error::too_large(path, found, format!("{} GiB", MAX_BLOCK_BYTES >> 30)));
        }
        Ok(Self {
            shared: Arc::clone(shared),
            tile: Arc::clone(tile),
            origin: [*scene.times.start(), *scene.slices.start()],
            channels: Arc::clone(&scene.channels),
            pixel_type,
            is_compressed,
            raster: Raster {
                stored: Stored::As(pixel_type.sample_type),
                is_big_endian: false,
                samples: pixel_type.samples,
                row_step: row_bytes,
            },
            plane_bytes,
        })
    }

    fn entry(&self, plane: PlaneIndex) -> Option<&Entry> {
        let channel = self.channels[plane.c / self.pixel_type.samples];
        let plane = [self.origin[0] + plane.t as i32, self.origin[1] + plane.z as i32, channel];
        self.tile.binary_search_by_key(&plane, |entry| entry.plane).ok().map(|n| &self.tile[n])
    }

    fn read_plain(&self, entry: &Entry, rect: &Rect, parts: &mut [Part<'_>]) -> Result<()> {
        let subblock = Subblock::open(&self.shared.file, entry)?;
        if subblock.data_bytes != self.plane_bytes as u64 {
            let fault =
                format!("a subblock has {} bytes for pixels of {}", subblock.data_bytes, self.plane_bytes);
            return Err(Error::damaged(&self.shared.file.path, fault));
        }
        self.raster.read(&self.shared.file, subblock.data_offset, rect, parts)
    }

    fn decoded(&self, entry: &Entry, compression: Compression, will_recur: bool) -> Result<Arc<Vec<u8>>> {
        // In a damaged directory, tiles of different sizes may name one subblock.
        if let Some(pixels) =
            self.shared.recall(entry.offset).filter(|pixels| pixels.len() == self.plane_bytes)
        {
            return Ok(pixels);
        }
        let file = &self.shared.file;
        let subblock = Subblock::open(file, entry)?;
        // No encoder doubles what it is given, so the rest of a longer subblock is padding.
        let mut data = vec![0; subblock.data_bytes.min(2 * self.plane_bytes as u64 + HEADER_ROOM) as usize];
        file.read_at(subblock.data_offset, &mut data).map_err(|error| Error::reading(&file.path, error))?;
        let pixels = Arc::new(compression.decode(&file.path, data, self.pixel_type, entry.size)?);
        if will_recur {
            self.shared.keep(entry.offset, Arc::clone(&pixels));
        }
        Ok(pixels)
    }
}

impl PlaneReader for TileReader {
    fn read(&self, plane: PlaneIndex, rect: Rect, out: &mut [u8]) -> Result<()> {
        self.read_channels(&mut [(plane, out)], rect)
    }

    fn read_channels(&self, planes: &mut [(PlaneIndex, &mut [u8])], rect: Rect) -> Result<()> {
        let samples = self.pixel_type.samples;
        for colours in planes.chunk_by_mut(|a, b| a.0.c / samples == b.0.c / samples) {
            let Some(entry) = self.entry(colours[0].0) else {
                colours.iter_mut().for_each(|(_, out)| out.fill(0));
                continue;
            };
            let place = |plane: &PlaneIndex| self.pixel_type.place_of(plane.c % samples);
            let mut parts: Vec<_> =
                colours.iter_mut().map(|(plane, out)| (place(plane), &mut **out)).collect();
            match Compression::from_code(&self.shared.file.path, entry.compression)? {
                Compression::None => self.read_plain(entry, &rect, &mut parts)?,
                compression => {
                    let will_recur = parts.iter().map(|(_, out)| out.len()).sum::<usize>() < self.plane_bytes;
                    self.raster.copy(&self.decoded(entry, compression, will_recur)?, &rect, &mut parts);
                }
            }
        }
        Ok(())
    }
}
