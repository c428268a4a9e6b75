//! Writing a mosaic to a file.

use std::path::Path;

use super::{Layer, Mosaic};
use crate::io::Fact;
use crate::io::{Format, ImageWriter, PyramidWriter, WriteOptions, ZarrWriter};
use crate::tasks::zarr::write_zarr;
use crate::{Cuboid, Metadata, Result, Source, Warning, copy};

impl Mosaic<'_> {
    /// Fails as [`write`](Self::write) would at its start, and leaves no file. To fail before long work, call it
    /// on a mosaic of the layout's positions.
    ///
    /// Returns what the file will not keep, a line each.
    ///
    /// # Errors
    /// If the name has no known extension, the format cannot hold this mosaic, the file exists and may not be
    /// replaced, or the disk has no room.
    pub fn check_output(&self, path: impl AsRef<Path>, options: WriteOptions) -> Result<Vec<Warning>> {
        self.check_as(path.as_ref(), &self.metadata(), options)
    }

    fn check_as(&self, path: &Path, metadata: &Metadata, options: WriteOptions) -> Result<Vec<Warning>> {
        let of_format = match self.create_pyramid(path, metadata, options)? {
            Some(writer) => writer.warnings(),
            None => ImageWriter::create(path, metadata, options)?.warnings(),
        };
        Ok(of_format.into_iter().chain(self.left_with_the_tiles()).collect())
    }

    /// Writes every channel and time point, with what still holds of the tiles' metadata. The file
    /// appears whole or not at all.
    ///
    /// A name that ends in `.tif` gives a tiled OME BigTIFF, with a pyramid of halvings in SubIFDs,
    /// [compressed](WriteOptions::compression) on request. Memory does not grow with its size, and empty space takes no room.
    /// [`SingleIfd`](crate::io::TiffLayout::SingleIfd) gives a plain ImageJ TIFF instead, as do 64-bit integers, which
    /// OME-TIFF lacks; and `.png` a PNG, which is whole in memory.
    /// `.zarr` gives OME-Zarr, with a pyramid and at the same cost in memory and room.
    ///
    /// `progress` is told the fraction that is written, from 0 to 1.
    ///
    /// # Errors
    /// As [`check_output`](Self::check_output), and if a tile cannot be read or the disk fails.
    pub fn write(
        &self,
        path: impl AsRef<Path>,
        options: WriteOptions,
        progress: impl FnMut(f64) + Send,
    ) -> Result<()> {
        self.write_as(path.as_ref(), &self.metadata(), options, progress)
    }

    /// [Checks](Self::check_output) and [writes](Self::write) it, with other metadata of its shape and type.
    ///
    /// # Errors
    /// As those.
    #[doc(hidden)]
    pub fn write_described(
        &self,
        path: &Path,
        metadata: &Metadata,
        options: WriteOptions,
    ) -> Result<Vec<Warning>> {
        let warnings = self.check_as(path, metadata, options)?;
        self.write_as(path, metadata, options, |_| ()).map(|()| warnings)
    }

    fn write_as(
        &self,
        path: &Path,
        metadata: &Metadata,
        options: WriteOptions,
        progress: impl FnMut(f64) + Send,
    ) -> Result<()> {
        if Format::from_name(path) == Some(Format::OmeZarr) {
            let writer = ZarrWriter::create(path, metadata, options)?.covering(self.covered());
            return write_zarr(self, writer, progress);
        }
        if let Some(mut writer) = self.create_pyramid(path, metadata, options)? {
            copy(self, &mut writer, progress)?;
            return Ok(writer.finish()?);
        }
        let mut writer = ImageWriter::create(path, metadata, options)?;
        copy(self, &mut writer, progress)?;
        Ok(writer.finish()?)
    }

    /// Names what the tiles have and the mosaic lacks. Their names and their planes' positions only tell them apart.
    fn left_with_the_tiles(&self) -> Option<Warning> {
        let (kept, mut lost) = (self.metadata().facts(), Vec::new());
        for fact in self.details().flat_map(|tile| tile.facts()) {
            if ![Fact::Name, Fact::PlanePositions, Fact::SliceSpacing].contains(&fact)
                && !kept.contains(&fact)
                && !lost.contains(&fact)
            {
                lost.push(fact);
            }
        }
        let list = Vec::from_iter(lost.iter().map(Fact::to_string)).join(", ");
        (!lost.is_empty()).then(|| {
            format!("these hold for single tiles, and not for the mosaic: {list}; keep the tiles").into()
        })
    }

    /// Outside these boxes it stands for 0.
    fn covered(&self) -> impl Iterator<Item = Cuboid> {
        let layers = || self.rounds.iter().map(|round| &round.layer);
        let filled = layers().any(|layer| layer.fill.is_some()).then(|| Cuboid::whole(self.size));
        layers().flat_map(Layer::covers).chain(filled)
    }

    fn create_pyramid(
        &self,
        path: &Path,
        metadata: &Metadata,
        options: WriteOptions,
    ) -> Result<Option<PyramidWriter>> {
        let suits = PyramidWriter::suits(path, metadata.sample_type, options);
        Ok(suits.then(|| PyramidWriter::create(path, metadata, options, self.covered())).transpose()?)
    }
}
