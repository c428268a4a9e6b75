#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod axes;
mod compression;
mod czi;
mod encoders;
mod error;
mod exif;
mod folder;
mod format;
mod halve;
mod image_file;
mod image_writer;
mod input_file;
mod interleaved;
mod inventory;
mod jpeg;
mod lif;
pub mod limits;
mod mrc;
mod nd2;
mod output_file;
mod output_folder;
mod palette;
#[doc(hidden)]
pub mod parts;
mod planes;
mod png;
mod raster;
mod samples;
mod series;
mod strided;
mod tiff;
mod unheld;
#[doc(hidden)]
pub mod units;
mod unread;
mod xml_events;
mod zarr;

pub use axes::{Axes, ParseAxesError};
pub use compression::Compression;
pub use error::{Error, ErrorKind, Result};
pub use format::Format;
pub use image_file::{ImageFile, ReadOptions};
pub use image_writer::{ImageWriter, TiffLayout, WriteOptions, write_image};
pub use imagekit_core::image::{
    ChannelInfo, DateTime, DisplayMode, Fact, Lut, Orientation, PlaneInfo, PlaneTable, StagePosition,
};
pub use imagekit_core::{
    Calibration, ColorModel, Metadata, PlaneIndex, Remedy, Sample, SampleType, Shape, ValueScale, Warning,
    ndarray,
};
pub use inventory::files_of;
pub use output_file::{OutputFile, abandon_outputs};
pub use samples::Samples;
pub use zarr::ZarrVersion;
// These serve the layouts of `imagekit`.
#[doc(hidden)]
pub use {
    folder::{image_files, images_by_kind},
    series::{Place, StagedImage, is_image, staged_images},
    tiff::{OmeSets, PyramidWriter},
    zarr::{ZarrDraft, ZarrWriter, is_zarr},
};
