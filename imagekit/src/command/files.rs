//! The options of every command that reads or writes images.

use std::path::Path;

use crate::io::{
    self, Axes, Compression, ImageFile, ImageWriter, Metadata, ReadOptions, Shape, TiffLayout, WriteOptions,
    ZarrVersion,
};

use crate::command::console;
use crate::command::values::one_of;

#[derive(clap::Args, Clone, Copy)]
pub struct InputArgs {
    /// Which image to read, from 0, where a file holds several
    #[arg(long, value_name = "N")]
    series: Option<usize>,

    /// Take a TIFF's pages as a z stack, whatever its description or vendor's header says
    #[arg(long)]
    ignore_description: bool,

    /// Work on the numbers of a palette's colours, as of a label image, and not on the colours
    #[arg(long)]
    ignore_palette: bool,

    /// How the planes divide among t, z and c, the slowest first, as in c=3,z=5. One length may be left out
    #[arg(long, value_name = "AXIS=N,...")]
    axes: Option<Axes>,

    /// Whether the command itself takes a palette's numbers.
    #[arg(skip)]
    is_as_stored: bool,
}

impl InputArgs {
    pub fn options(&self) -> ReadOptions {
        let options = ReadOptions::new()
            .ignore_description(self.ignore_description)
            .apply_palette(!self.ignore_palette && !self.is_as_stored);
        let options = self.axes.map_or(options, |axes| options.axes(axes));
        self.series.map_or(options, |series| options.series(series))
    }

    /// For a command that computes nothing from the samples.
    pub fn as_stored(self) -> Self {
        Self { is_as_stored: true, ..self }
    }

    /// Opens an image and prints its warnings.
    pub fn open(&self, path: &Path) -> io::Result<ImageFile> {
        let image = ImageFile::open_with(path, self.options())?;
        console::warn_all(Some(path), image.warnings());
        self.warn_of_colours(path, image.metadata());
        Ok(image)
    }

    /// Warns if the numbers of a palette were asked for, and the image has none to give.
    pub fn warn_of_colours(&self, path: &Path, image: &Metadata) {
        if self.ignore_palette && image.color.is_rgb() {
            let reason = "only a TIFF with one palette has numbers";
            console::warn(format_args!(
                "{}: --ignore-palette has no effect, and colours are read: {reason}",
                path.display()
            ));
        }
    }

    /// Opens two images. `--axes` passes over a single plane that is paired with a stack.
    pub fn open_pair(&self, paths: [&Path; 2]) -> io::Result<[ImageFile; 2]> {
        let bare = Self { axes: None, ..*self };
        let shape = |path| ImageFile::open_with(path, bare.options()).map(|image| image.shape());
        // Of two images that are all channels, the one with more may be a stack under another name.
        let is_lone = |own: Shape, other: Shape| {
            let (planes, others) = (own.plane_count(), other.plane_count());
            own.t * own.z == 1 && planes != others && (other.t * other.z > 1 || planes < others)
        };
        let [first, second] = match self.axes {
            Some(_) => {
                let (a, b) = (shape(paths[0])?, shape(paths[1])?);
                [is_lone(a, b), is_lone(b, a)]
            }
            None => [false; 2],
        };
        let open = |path, is_passed_over| if is_passed_over { bare.open(path) } else { self.open(path) };
        Ok([open(paths[0], first)?, open(paths[1], second)?])
    }
}

#[derive(clap::Args)]
pub struct OutputArgs {
    /// Replace outputs that exist
    #[arg(long)]
    overwrite: bool,

    /// Compress the pixels, without loss. zstd is the fastest of these; ImageJ itself opens deflate and lzw
    /// [default: none for TIFF, and LZ4 for OME-Zarr]
    #[arg(long, value_name = "CODEC", value_parser = one_of(Compression::ALL.map(|each| (each.name(), each))))]
    compression: Option<Compression>,

    /// Write BigTIFF even below 4 GiB
    #[arg(long)]
    bigtiff: bool,

    /// Write a stack as ImageJ does above 4 GiB, so that it opens there without Bio-Formats
    #[arg(long, conflicts_with = "bigtiff")]
    single_ifd: bool,

    /// The version of OME-Zarr. More programs read 0.4; 0.5 is sharded, and so has far fewer files
    #[arg(long, value_name = "VERSION", default_value = "0.4", value_parser = one_of([("0.4", ZarrVersion::V0_4), ("0.5", ZarrVersion::V0_5)]))]
    zarr_version: ZarrVersion,
}

impl OutputArgs {
    /// Starts an image and prints its warnings.
    pub fn create(&self, path: &Path, metadata: &Metadata) -> io::Result<ImageWriter> {
        let writer = ImageWriter::create(path, metadata, self.options())?;
        console::warn_all(Some(path), &writer.warnings());
        Ok(writer)
    }

    pub fn options(&self) -> WriteOptions {
        let layout = match (self.bigtiff, self.single_ifd) {
            (true, _) => TiffLayout::BigTiff,
            (_, true) => TiffLayout::SingleIfd,
            _ => TiffLayout::Auto,
        };
        let options =
            WriteOptions::new().overwrite(self.overwrite).tiff_layout(layout).zarr_version(self.zarr_version);
        self.compression.map_or(options, |compression| options.compression(compression))
    }
}

/// Closes the inputs before an output takes its name. It may replace one, which Windows refuses while that is open.
pub fn finish(output: ImageWriter, inputs: impl Sized) -> io::Result<()> {
    drop(inputs);
    output.finish()
}
