//! The options of `imagekit stitch` that shape the mosaic's pixels.

use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::io::ImageFile;
use crate::ndarray::{Array3, Axis};
use crate::stitch::{Blend, FuseOptions, Mosaic, Placement, Scan, Tile, estimate_flat};
use crate::{Converted, Interpolation, Mask, SampleType, Source};
use anyhow::{Context, ensure};
use imagekit_core::executor::array_of_zeros;

use crate::command::console;
use crate::command::matching::read_mask;
use crate::command::values::{check_fill, interpolation, one_of};

#[derive(clap::Args)]
pub struct FusionArgs {
    /// How tiles are combined where they overlap
    #[arg(long, default_value = "feathered", value_parser = one_of([
        ("feathered", Blend::Feathered), ("average", Blend::Average), ("maximum", Blend::Maximum),
        ("overlay", Blend::Overlay),
    ]))]
    blend: Blend,

    /// `nearest` puts tiles at whole pixels and keeps the measured values; the others resample them [default: nearest, or cubic with --cycle]
    #[arg(long, value_parser = interpolation())]
    interpolation: Option<Interpolation>,

    /// Correct shading by this image of an evenly lit field
    #[arg(long, value_name = "IMAGE")]
    flat: Option<PathBuf>,

    /// Correct shading by a flat field that is estimated from the tiles, as far as their overlaps bear it out
    #[arg(long, conflicts_with = "flat")]
    estimate_flat: bool,

    /// Subtract this image, taken with no light
    #[arg(long, value_name = "IMAGE")]
    dark: Option<PathBuf>,

    /// Leave the pixels that are 0 in this image out of every tile, in registration too. NaN and constant rims are left out
    /// anyway
    #[arg(long, value_name = "IMAGE")]
    mask: Option<PathBuf>,

    /// The value where no tile is valid, in ImageJ's calibration of values if the tiles have one [default: 0]
    #[arg(long, value_name = "VALUE", allow_negative_numbers = true)]
    fill: Option<f64>,
}

/// The options, with the images that they name read and checked.
pub struct Fusion {
    options: FuseOptions,
    estimates_flat: bool,
    pub mask: Option<Mask>,
    dark: Option<Array3<f32>>,
}

impl FusionArgs {
    pub fn images(&self) -> impl Iterator<Item = &PathBuf> {
        self.flat.iter().chain(&self.dark).chain(&self.mask)
    }

    /// For a scan that has these `channels` of the mosaic's `total`.
    pub fn prepare(&self, scan: &Scan<'_>, channels: Range<usize>, total: usize) -> anyhow::Result<Fusion> {
        let unplaced = Placement::of_layout(scan);
        let mut options = self
            .interpolation
            .into_iter()
            .fold(FuseOptions::new().blend(self.blend), FuseOptions::interpolation);
        let mut apply = |path: &Path, set: fn(FuseOptions, Array3<f32>) -> FuseOptions| {
            let mut field = read_field(path, scan)?;
            if field.dim().0 == total {
                field = field.slice_axis(Axis(0), channels.clone().into()).to_owned();
            }
            options = set(options.clone(), field.clone());
            Mosaic::new(scan, unplaced.positions(), options.clone())
                .with_context(|| path.display().to_string())?;
            anyhow::Ok(field)
        };
        let dark = self.dark.as_ref().map(|path| apply(path, FuseOptions::dark)).transpose()?;
        self.flat.as_ref().map(|path| apply(path, FuseOptions::flat)).transpose()?;
        let mask = self
            .mask
            .as_deref()
            .map(|path| read_mask(path, scan.tiles().iter().map(Tile::extent)))
            .transpose()?;
        self.fill.map_or(Ok(()), |fill| check_fill(fill, scan.metadata()))?;
        let options = self
            .fill
            .into_iter()
            .fold(mask.clone().into_iter().fold(options, FuseOptions::mask), FuseOptions::fill);
        Ok(Fusion { options, estimates_flat: self.estimate_flat, mask, dark })
    }
}

impl Fusion {
    /// With the flat field estimated, if that was asked for.
    pub fn options(self, scan: &Scan<'_>, placement: &Placement) -> anyhow::Result<FuseOptions> {
        let mut options = self.options;
        if self.estimates_flat {
            let _spinner = console::progress("estimating the flat field", 1);
            let (flat, warning) = estimate_flat(
                scan,
                placement.positions(),
                self.dark.as_ref().map(|dark| dark.view()),
                self.mask.as_ref(),
            )?;
            console::warn_all(None, warning.as_slice());
            options = options.flat(flat);
        }
        Ok(options)
    }
}

/// Every channel of a file of one slice, as `[c, y, x]`, in the tiles' steps above the sample that stands for 0.
fn read_field(path: &Path, scan: &Scan<'_>) -> anyhow::Result<Array3<f32>> {
    let file = ImageFile::open(path)?;
    let shape = file.shape();
    ensure!(
        shape.t * shape.z == 1,
        "{}: it is a stack ({shape}); give one plane for each channel",
        path.display()
    );
    let mut field = array_of_zeros((shape.c, shape.y, shape.x))?;
    let samples = bytemuck::cast_slice_mut(field.as_slice_mut().expect("in standard layout"));
    Converted::new(&file, SampleType::F32).read(&shape.whole(), samples)?;
    let [[_, own], [_, of_tiles]] =
        [file.metadata(), scan.metadata()].map(|image| image.calibration.value_line());
    Ok((field - file.metadata().stored_zero() as f32) * (own / of_tiles) as f32)
}
