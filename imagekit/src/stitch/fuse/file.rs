//! Writing a mosaic to a file.

use std::path::Path;

use super::{Layer, Mosaic};
use crate::io::{Format, ImageWriter, PyramidWriter, WriteOptions, ZarrWriter};
use crate::{Cuboid, Result, Source, Warning, copy};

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
        let path = path.as_ref();
        Ok(match self.create_pyramid(path, options)? {
            Some(writer) => writer.warnings(),
            None => ImageWriter::create(path, &self.metadata(), options)?.warnings(),
        })
    }

    /// Writes every channel and time point, with the tiles' calibration, channel names and colour. The file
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
        if Format::from_name(path.as_ref()) == Some(Format::OmeZarr) {
            let mut writer =
                ZarrWriter::create(path.as_ref(), &self.metadata(), options)?.covering(self.covered());
            copy(self, &mut writer, progress)?;
            return Ok(writer.finish()?);
        }
        if let Some(mut writer) = self.create_pyramid(path.as_ref(), options)? {
            copy(self, &mut writer, progress)?;
            return Ok(writer.finish()?);
        }
        let mut writer = ImageWriter::create(path, &self.metadata(), options)?;
        copy(self, &mut writer, progress)?;
        Ok(writer.finish()?)
    }

    /// Outside these boxes it stands for 0.
    fn covered(&self) -> impl Iterator<Item = Cuboid> {
        let layers = || self.rounds.iter().map(|round| &round.layer);
        let filled = layers().any(|layer| layer.fill.is_some()).then(|| Cuboid::whole(self.size));
        layers().flat_map(Layer::covers).chain(filled)
    }

    fn create_pyramid(&self, path: &Path, options: WriteOptions) -> Result<Option<PyramidWriter>> {
        let (metadata, covered) = (self.metadata(), self.covered());
        let suits = PyramidWriter::suits(path, metadata.sample_type, options);
        Ok(suits.then(|| PyramidWriter::create(path, &metadata, options, covered)).transpose()?)
    }
}
