//! The largest files that are read and written. Anything larger is refused before its pixels are touched.

use std::path::Path;

use crate::{Error, Result, Shape};

/// The most pixels along x or y.
pub const MAX_SIDE: usize = 1 << 24;

/// The most planes (t × z × c) in an image, pages in a TIFF file, and files in a folder.
pub const MAX_PLANES: usize = 1 << 20;

/// The most planes of a CZI tile for each one that the file stores. The others read as zeros. Times and labels in TIFF
/// that describe fewer of the planes are not read.
pub const MAX_PLANES_PER_STORED: usize = 1024;

/// The most bytes that are decoded or encoded in one piece: a PNG or JPEG image, a tile or compressed strip
/// of a TIFF file, or one row with all its samples.
pub const MAX_BLOCK_BYTES: usize = 1 << 31;

/// The most bytes of tags and descriptions in a TIFF file, and in a companion file of OME-XML.
pub const MAX_METADATA_BYTES: usize = 1 << 28;

/// The most bytes of pixels that are written as a TIFF file of compressed strips.
pub const MAX_COMPRESSED_TIFF_BYTES: u64 = 1 << 44;

/// The deepest nesting of elements in OME-XML.
pub const MAX_XML_DEPTH: usize = 100;

/// The most values in a chunk of an ND2 file's metadata, and elements in a LIF file's XML.
pub const MAX_METADATA_VALUES: usize = 1 << 22;

/// The most planes whose times, exposures, positions and labels are written to OME-XML.
pub const MAX_DESCRIBED_PLANES: usize = 1 << 18;

/// The most channels of a TIFF file whose pages' palettes are read.
pub const MAX_PAGE_TABLES: usize = 1024;

/// The most planes of a CZI file whose own times and focus are read. A larger one gives a time for each time point.
pub const MAX_TAGGED_SUBBLOCKS: usize = 1 << 16;

/// The most stage positions that the index of a Micro-Manager stack may count.
pub const MAX_STACK_POSITIONS: usize = 1 << 16;

/// The most axes of a page in an NDTiff index.
pub const MAX_NDTIFF_AXES: usize = 32;

/// The most bytes of JSON that are read of one Micro-Manager page. A longer text is passed over.
pub const MAX_PAGE_JSON_BYTES: usize = 1 << 24;

/// The most bytes in one of a Zarr store's files of JSON.
pub const MAX_ZARR_JSON_BYTES: usize = 1 << 26;

/// The most axes of a Zarr array.
pub const MAX_ZARR_AXES: usize = 32;

/// The most codecs that follow one another on the bytes of a Zarr chunk.
pub const MAX_ZARR_CODECS: usize = 8;

/// The most chunks in a Zarr shard.
pub const MAX_SHARD_CHUNKS: usize = 1 << 20;

pub(crate) fn check(path: &Path, shape: Shape) -> Result<()> {
    if shape.x.max(shape.y) > MAX_SIDE {
        let found = format!("a plane of {} x {} pixels", shape.x, shape.y);
        return Err(Error::too_large(path, found, format!("{MAX_SIDE} a side")));
    }
    if shape.plane_count() > MAX_PLANES {
        return Err(Error::too_large(path, format!("the shape {shape}"), format!("{MAX_PLANES} planes")));
    }
    Ok(())
}
