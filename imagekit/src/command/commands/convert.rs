//! `imagekit convert`.

use std::path::PathBuf;

use crate::io::Format;
use crate::{Converted, Metadata, SampleType, Source, copy};
use anyhow::bail;

use super::Outcome;
use crate::command::console;
use crate::command::files::{self, InputArgs, OutputArgs};
use crate::command::guard::{self, Guard};
use crate::command::usage;
use crate::command::values::{one_of, positive};

#[derive(clap::Args)]
pub struct Args {
    /// A TIFF, LSM, CZI, ND2, LIF, DeltaVision, MRC, PNG or JPEG file, an OME-Zarr, a folder of numbered planes, a pattern such as "z{z}_{ch}_*.tif", or a table of files
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// NAME.tif for ImageJ TIFF, NAME.ome.tif for OME-TIFF, NAME.ome.zarr, or NAME.png
    #[arg(value_name = "OUT")]
    output: PathBuf,

    /// Change the sample type. Values are not rescaled: they are rounded, and clipped to the type's range. ImageJ's signed images, and
    /// calibrated values that become floats, get the values that ImageJ shows
    #[arg(long = "type", value_name = "TYPE", value_parser = one_of(SampleType::ALL.map(|each| (each.name(), each))))]
    sample_type: Option<SampleType>,

    /// Set the voxel size, in µm. One number sets x and y
    #[arg(long, value_name = "X[,Y,Z]", value_parser = voxel_size)]
    voxel_size: Option<VoxelSize>,

    /// Set the time between time points
    #[arg(long, value_name = "SECONDS", value_parser = positive)]
    interval: Option<f64>,

    #[command(flatten)]
    reading: InputArgs,

    #[command(flatten)]
    writing: OutputArgs,
}

#[derive(Clone, Copy)]
struct VoxelSize {
    x: f64,
    y: f64,
    z: Option<f64>,
}

fn voxel_size(text: &str) -> Result<VoxelSize, String> {
    match text.split(',').map(positive).collect::<Result<Vec<_>, _>>()?[..] {
        [x] => Ok(VoxelSize { x, y: x, z: None }),
        [x, y, z] => Ok(VoxelSize { x, y, z: Some(z) }),
        [xy, z] => Err(format!(
            "expected one number or three; {}for x and y of {xy} and z of {z}, give {xy},{xy},{z}",
            usage::tip_on_decimal_comma(text)
        )),
        _ => Err("expected one number or three, as in 0.3 or 0.3,0.3,1.5".into()),
    }
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    // Zarr holds no palette, and its pyramid would average the numbers of colours.
    let is_zarr = Format::from_name(&args.output) == Some(Format::OmeZarr);
    let image = if is_zarr { args.reading } else { args.reading.as_stored() }.open(&args.input)?;
    Guard::default().rewrites(&image, Some(&args.output)).check()?;
    let to = args.sample_type.unwrap_or(image.sample_type());
    let mut converted = Converted::new(&image, to);
    if args.sample_type.is_some() {
        if let Some(lost) =
            lost_by_type(image.metadata(), to).filter(|_| guard::is_same(&args.output, &args.input))
        {
            bail!("{}: this is the input, and {lost}; choose another name", args.output.display());
        }
        converted = converted.calibrated();
    }
    let mut metadata = converted.metadata();
    let calibration = &mut metadata.calibration;
    if let Some(VoxelSize { x, y, z }) = args.voxel_size {
        (calibration.x, calibration.y, calibration.z) = (Some(x), Some(y), z.or(calibration.z));
        metadata.has_assumed_axes &= z.is_none();
    }
    calibration.t = args.interval.or(calibration.t);
    if args.interval.is_some() && metadata.shape.t == 1 {
        let tip = if metadata.shape.z > 1 { "; if its slices are time points, add --axes t" } else { "" };
        console::warn(format_args!(
            "{}: it has one time point, so --interval times nothing{tip}",
            args.input.display()
        ));
    }
    let mut writer = args.writing.create(&args.output, &metadata)?;
    guard::warn_if_inside(&args.output, &args.input);

    copy(&converted, &mut writer, console::fraction_bar("converting").1)?;
    let (path, total) = (args.output.display(), image.shape().samples());
    let (clipped, rounded) = (converted.clipped(), converted.rounded());
    drop(converted);
    files::finish(writer, image)?;
    if clipped > 0 {
        let fate = if to.range().is_some() { "are clipped, or 0 if NaN" } else { "become infinite" };
        console::warn(format_args!(
            "{path}: {clipped} of {total} values lie outside the range of {to}, and {fate}"
        ));
    }
    if rounded > 0 {
        console::warn(format_args!(
            "{path}: {rounded} of {total} values are rounded to fit {to}; none is rescaled"
        ));
    }
    Ok(Outcome::Done)
}

fn lost_by_type(
    Metadata { sample_type, calibration, color, .. }: &Metadata,
    to: SampleType,
) -> Option<String> {
    if !to.holds_all_of(*sample_type) {
        Some(format!("{to} cannot hold every {sample_type} value"))
    } else if calibration.values.is_some() {
        Some("--type may replace its stored samples by the values that they stand for".into())
    } else {
        (color.is_rgb() && to != *sample_type).then(|| "ImageJ TIFF marks only uint8 as colour".into())
    }
}
