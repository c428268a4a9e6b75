//! What each format gives of an image, and reading any region through that.

use std::ops::Range;
use std::path::Path;

use imagekit_core::executor::check_cancelled;
use imagekit_core::{Region, Source, chunks};
use rayon::prelude::*;

use crate::{Error, ImageFile, Metadata, PlaneIndex, Result, SampleType, Shape};

/// About how much a thread reads at once: a few milliseconds' work.
const BAND_BYTES: usize = 4 << 20;

/// Some columns of some rows of a plane. Neither range is empty.
#[derive(Clone)]
pub(crate) struct Rect {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

/// The pixels of one format.
pub(crate) trait PlaneReader: Send + Sync {
    /// Fills `out` with native-endian samples. The caller has checked `plane`, `rect` and the size of `out`.
    fn read(&self, plane: PlaneIndex, rect: Rect, out: &mut [u8]) -> Result<()>;

    /// Reads several channels of one time point and slice. A format that interleaves them does it in one pass.
    fn read_channels(&self, planes: &mut [(PlaneIndex, &mut [u8])], rect: Rect) -> Result<()> {
        planes.iter_mut().try_for_each(|(plane, out)| self.read(*plane, rect.clone(), out))
    }

    /// Reads a region, checked like a plane, if the format's chunks may span several planes.
    fn read_region(&self, _region: &Region, _out: &mut [u8]) -> Option<Result<()>> {
        None
    }

    /// What such a format decodes together.
    fn chunk_shape(&self) -> Option<Shape> {
        None
    }
}

impl Source for ImageFile {
    fn shape(&self) -> Shape {
        self.metadata.shape
    }

    fn sample_type(&self) -> SampleType {
        self.metadata.sample_type
    }

    fn read(&self, region: &Region, out: &mut [u8]) -> imagekit_core::Result<()> {
        self.metadata.shape.check_holds(region, self.sample_type(), out)?;
        if let Some(outcome) = self.reader.read_region(region, out) {
            return Ok(outcome?);
        }
        let row_bytes = region.x.len() * self.sample_type().bytes();
        let band_rows = (BAND_BYTES / self.shape().x / self.sample_type().bytes())
            .max(1)
            .next_multiple_of(self.block_rows);
        let bands = chunks(region.y.start / band_rows * band_rows..region.y.end, band_rows);
        let bands = bands.map(|rows| rows.start.max(region.y.start)..rows.end);
        let mut planes = region.planes().zip(out.chunks_mut(region.y.len() * row_bytes));
        // A band's channels are read together, since a colour file stores and decodes them together.
        let jobs = (0..region.t.len() * region.z.len()).flat_map(|_| {
            let mut channels: Vec<_> = planes.by_ref().take(region.c.len()).collect();
            bands.clone().map(move |rows| {
                let parts = channels
                    .iter_mut()
                    .map(|(plane, out)| (*plane, out.split_off_mut(..rows.len() * row_bytes)));
                (parts.collect::<Vec<_>>(), Rect { rows, columns: region.x.clone() })
            })
        });
        let read = |(parts, rect): (Vec<(_, Option<&mut [u8]>)>, Rect)| {
            check_cancelled()?;
            let mut parts: Vec<_> =
                parts.into_iter().map(|(plane, out)| (plane, out.expect("a band"))).collect();
            Ok(self.reader.read_channels(&mut parts, rect)?)
        };
        // Decoders use rayon too, and a thread that waits for one enters a bridge no second time.
        match region.t.len() * region.z.len() * bands.len() {
            1 => { jobs }.try_for_each(read),
            _ => jobs.par_bridge().try_for_each(read),
        }
    }

    fn metadata(&self) -> Metadata {
        self.metadata.clone()
    }

    fn chunk_shape(&self) -> Shape {
        self.reader.chunk_shape().unwrap_or(Shape { t: 1, z: 1, y: self.block_rows, ..self.shape() })
    }
}

/// The size of one row of one plane.
pub(crate) fn row_bytes(metadata: &Metadata) -> usize {
    metadata.shape.x * metadata.sample_type.bytes()
}

/// Checks that `plane` exists and has `count` rows from `first` on.
pub(crate) fn check_rows(
    shape: Shape,
    path: &Path,
    plane: PlaneIndex,
    first: usize,
    count: usize,
) -> Result<()> {
    if plane.t >= shape.t || plane.z >= shape.z || plane.c >= shape.c {
        return Err(Error::invalid(path, format!("no plane {plane} in the shape {shape}; count from 0")));
    }
    if first > shape.y || count > shape.y - first {
        let message = format!("{count} rows from row {first} on do not fit the plane's {} rows", shape.y);
        return Err(Error::invalid(path, message));
    }
    Ok(())
}
