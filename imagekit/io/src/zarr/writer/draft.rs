//! One store that many processes write: a level after another, and each level in blocks that share no file.
//!
//! A block's files are made aside and then moved in. So a process may die at any time, and a block be written twice.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt;
use std::path::Path;

use imagekit_core::executor::Bytes;
use imagekit_core::image::{Buffer, Crop};
use imagekit_core::{Region, Result, Source, chunks};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::coding::Coding;
use super::encoder::{Encoder, Part, Task, Values};
use super::files::Files;
use super::levels::{ChunkIndex, Levels};
use super::pending::Window;
use super::{ZarrWriter, lock};
use crate::halve::halve;
use crate::output_folder::OutputFolder;
use crate::planes::{PlaneReader, Rect};
use crate::zarr::array::Array;
use crate::zarr::reader::{AxisMap, Reader};
use crate::{Shape, WriteOptions};

/// Where t, z, c, y and x are among NGFF's axes.
const AXES: AxisMap = [Some(0), Some(2), Some(1), Some(3), Some(4)];

/// What another process needs to write blocks of a [`ZarrWriter`]'s unfinished store.
#[derive(Serialize, Deserialize)]
pub struct ZarrDraft {
    /// The name that the store will have, and the hidden folder that holds it meanwhile.
    path: OsString,
    hidden: OsString,
    shape: Shape,
    values: Values,
    options: WriteOptions,
}

impl ZarrWriter {
    /// Lets others write its [`blocks`](Self::blocks), in place of its own writes.
    pub fn share(&self) -> crate::Result<ZarrDraft> {
        let folder = &self.encoder.files.folder;
        // A level is read to make the next.
        let hidden = self.describe().and_then(|()| folder.share()).map_err(|error| folder.failure(error))?;
        let (shape, values) = (self.metadata.shape, Values::of(&self.metadata));
        Ok(ZarrDraft {
            path: self.path().into(),
            hidden: hidden.into(),
            shape,
            values,
            options: self.options,
        })
    }

    /// For each level, from the full resolution on, the blocks that may not be blank.
    pub fn blocks(&self) -> Vec<Vec<Region>> {
        let levels = self.encoder.levels;
        let of_level = |level: usize| {
            let block = levels.block(level);
            let place = |[x, y]: [usize; 2]| {
                [(x >> level) * levels.side / block.x, (y >> level) * levels.side / block.y]
            };
            let covered =
                self.covered.as_ref().map(|all| BTreeSet::from_iter(all.iter().copied().map(place)));
            let is_needed = |region: &Region| {
                covered
                    .as_ref()
                    .is_none_or(|all| all.contains(&[region.x.start / block.x, region.y.start / block.y]))
            };
            levels.shape(level).tiled(block).filter(is_needed).collect()
        };
        (0..levels.count()).map(of_level).collect()
    }

    /// Takes what [`ZarrDraft::write`] told of a block.
    pub fn note(&self, block: &Region, extremes: Option<[f64; 2]>) {
        self.encoder.widen(block.c.start, extremes);
    }
}

impl ZarrDraft {
    /// Writes a block of the full resolution, whose pixels are all of `source`. Returns its extremes, if the store needs them.
    pub fn write(&self, block: &Region, source: &dyn Source) -> Result<Option<[f64; 2]>> {
        let mut read = None;
        let pixels = match source.packed(&block.shape().whole()) {
            Some(pixels) => pixels,
            None => &read.insert(Buffer::of(source)?).bytes,
        };
        let pixels = Buffer { shape: block.shape(), sample_type: self.values.sample_type, bytes: pixels };
        self.write_chunks(0, block, |part| Ok(Buffer::of(&Crop(&pixels, part.clone()))?.bytes))
    }

    /// Writes a block of a later level, once the level before is complete.
    pub fn halve(&self, level: usize, block: &Region) -> Result<()> {
        let (finer, sample_type) = (self.levels().shape(level - 1), self.values.sample_type);
        let folder = OutputFolder::output_in(Path::new(&self.hidden)).join((level - 1).to_string());
        let reader = Reader::new(Array::open(&folder)?, AXES);
        let halved = |part: &Region| {
            let part = block.locate(part);
            let [columns, rows] = [(&part.x, finer.x), (&part.y, finer.y)]
                .map(|(along, side)| 2 * along.start..side.min(2 * along.end));
            let (pitch, height) = (columns.len() * sample_type.bytes(), rows.len());
            let (mut fine, mut out) =
                (Bytes::zeros(pitch * height)?, Bytes::zeros(part.shape().bytes(sample_type))?);
            reader.read(
                part.planes().next().expect("a chunk has a plane"),
                Rect { rows, columns },
                &mut fine,
            )?;
            // An odd last row stands alone.
            let row = |y: usize| &fine[y.min(height - 1) * pitch..][..pitch];
            for (y, out) in out.chunks_mut(part.x.len() * sample_type.bytes()).enumerate() {
                halve(sample_type, 1, [row(2 * y), row(2 * y + 1)], out);
            }
            Ok(out)
        };
        self.write_chunks(level, block, halved).map(drop)
    }

    fn levels(&self) -> Levels {
        Levels::new(self.shape, self.options.zarr_version)
    }

    /// `samples` is asked for each chunk, counted from the block's first pixel.
    fn write_chunks(
        &self,
        level: usize,
        block: &Region,
        samples: impl Fn(&Region) -> Result<Bytes> + Sync,
    ) -> Result<Option<[f64; 2]>> {
        let (levels, path, hidden) = (self.levels(), Path::new(&self.path), Path::new(&self.hidden));
        let files = Files::new(OutputFolder::part_of(path, hidden)?, levels, self.options.zarr_version);
        let encoder = Encoder::new(files, levels, Coding::new(path, self.options)?, self.values.clone());
        let parts = Vec::from_iter(block.shape().tiled(levels.chunk(level)));
        // A reader's threads may take up other chunks while they wait, and each would hold its buffers.
        for some in chunks(0..parts.len(), rayon::current_num_threads()) {
            parts[some].par_iter().try_for_each(|part| {
                let (Region { x, y, .. }, samples) = (block.locate(part), &samples(part)?);
                let plane = block.locate(part).planes().next().expect("a chunk has a plane");
                let chunk = ChunkIndex { level, plane, x: x.start / levels.side, y: y.start / levels.side };
                let window = Window { origin: [0; 2], size: [x.len(), y.len()] };
                encoder
                    .run(Task::Whole(Part { chunk, window, samples, pitch: samples.len() / y.len() }))
                    .map(drop)
            })?;
        }
        let folder = &encoder.files.folder;
        folder.merge_into(hidden).map_err(|error| folder.failure(error))?;
        Ok(lock(&encoder.extremes)[block.c.start])
    }
}

impl fmt::Debug for ZarrDraft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ZarrDraft").field("path", &self.path).finish_non_exhaustive()
    }
}
