//! A pyramid's compressed tiles, which are appended as they come. The blank one has the number 0.

use std::io;
use std::sync::{MutexGuard, PoisonError};

use super::PyramidWriter;
use super::levels::{BLOCK_LEVELS, TileIndex};
use crate::tiff::appender::{Appender, Extent, Streams};

/// A round has at most so many blocks or tiles for each thread, however small they are.
const MOST_TASKS: usize = 16;

impl PyramidWriter {
    /// `None` if the tiles are not compressed.
    pub(super) fn appender(&self) -> Option<MutexGuard<'_, Appender>> {
        Some(self.appender.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// How many blocks are compressed at once: a full one's pixels for each thread.
    pub(super) fn blocks_to_a_round(&self) -> usize {
        let pixels: usize = self.levels.size(0).map(|side| side.min(Self::BLOCK)).iter().product();
        rayon::current_num_threads() * (Self::BLOCK.pow(2) / pixels).min(MOST_TASKS)
    }

    /// Compresses tiles that have the slots from `first` on.
    pub(super) fn compress(
        &self,
        appender: &Appender,
        (page, first): (usize, usize),
        tiles: &[u8],
        to: &mut Streams,
    ) -> io::Result<()> {
        (self.number(page, first)..)
            .zip(tiles.chunks(self.tile_bytes()))
            .try_for_each(|(number, tile)| appender.encode(number, tile, self.pitch(), to))
    }

    /// Adds the blank tile, and makes each level that is coarser than the blocks from the one below, as that is in the file.
    pub(super) fn append_the_rest(&self, appender: &mut Appender) -> io::Result<()> {
        let file = self.output.file();
        appender.append(file, &[0], |appender, &number, to| {
            self.with_blanks(1, |tile| appender.encode(number, tile, self.pitch(), to))
        })?;
        for level in BLOCK_LEVELS + 1..self.levels.count() {
            appender.flush(file)?;
            let in_page = |page| {
                self.levels.tiles(level).filter_map(move |tile| Some((page, tile, self.levels.slot(tile)?)))
            };
            let tiles: Vec<_> = (0..self.pages()).flat_map(in_page).collect();
            for round in tiles.chunks(MOST_TASKS / 4 * rayon::current_num_threads()) {
                appender.append(file, round, |appender, &(page, tile, slot), to| {
                    self.halved(
                        tile,
                        |slot, pixels| {
                            let stream = appender.read(file, self.written(appender, page, Some(slot)))?;
                            appender.codec.decode(&stream, self.pitch(), pixels)
                        },
                        |pixels| self.compress(appender, (page, slot), pixels, to),
                    )
                })?;
            }
        }
        appender.flush(file)
    }

    pub(super) fn appended(&self, appender: &Appender, page: usize, tile: TileIndex) -> Extent {
        appender.extents()[self.written(appender, page, self.levels.slot(tile))]
    }

    /// The number of a tile, or of the blank one if it has no slot or has not come.
    fn written(&self, appender: &Appender, page: usize, slot: Option<usize>) -> usize {
        let number = slot.map(|slot| self.number(page, slot));
        number.filter(|&number| appender.extents()[number].bytes > 0).unwrap_or(0)
    }
}
