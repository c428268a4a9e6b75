//! `imagekit info`.

use std::path::PathBuf;

use imagekit::io::{ColorModel, ImageFile, Metadata, Shape};
use indicatif::HumanBytes;
use serde_json::json;

use super::Outcome;
use crate::console;
use crate::files::InputArgs;

#[derive(clap::Args)]
pub struct Args {
    /// A TIFF, LSM, CZI, ND2, LIF, DeltaVision, MRC, PNG or JPEG file, an OME-Zarr, a folder of numbered planes, a pattern such as "z{z}_{ch}_*.tif", or a table of files
    file: PathBuf,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    reading: InputArgs,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    let image = args.reading.open(&args.file)?;
    console::print(if args.json { as_json(&image) } else { as_text(&image) })?;
    Ok(Outcome::Done)
}

fn color_name(color: ColorModel) -> Option<&'static str> {
    match color {
        ColorModel::GrayAlpha => Some("gray+alpha"),
        ColorModel::Rgb => Some("rgb"),
        ColorModel::Rgba => Some("rgba"),
        _ => None,
    }
}

fn as_json(image: &ImageFile) -> String {
    let Metadata { shape: Shape { t, z, c, y, x }, calibration, color, channel_names, .. } = image.metadata();
    let values = calibration.values.as_ref();
    json!({
        "shape": {"t": t, "z": z, "c": c, "y": y, "x": x},
        "dtype": image.stored_type(),
        "format": image.format().to_string(),
        "voxel_size_um": {"x": calibration.x, "y": calibration.y, "z": calibration.z},
        "interval_s": calibration.t,
        "value_scale": values.map(|scale| json!({"offset": scale.offset, "slope": scale.slope, "unit": scale.unit})),
        "color": color_name(*color),
        "channel_names": channel_names,
        "has_axes": image.has_axes(),
        "series": image.series(),
        "series_count": image.series_count(),
    })
    .to_string()
}

fn as_text(image: &ImageFile) -> String {
    let Metadata { shape, sample_type, calibration, color, channel_names, .. } = image.metadata();
    let guessed = if shape.z > 1 && !image.has_axes() { " (assumed: no axes are named)" } else { "" };
    let sizes: Vec<_> = [("x", calibration.x), ("y", calibration.y), ("z", calibration.z)]
        .into_iter()
        .filter_map(|(axis, size)| Some(format!("{axis}={} µm", rounded(size?))))
        .collect();
    let widened = image.stored_type() != sample_type.name();
    let values = calibration.values.as_ref();
    let rows = [
        ("format", Some(image.format().to_string())),
        (
            "series",
            (image.series_count() > 1)
                .then(|| format!("{} (0 to {})", image.series(), image.series_count() - 1)),
        ),
        ("shape", Some(format!("{shape}{guessed}"))),
        ("type", Some(image.stored_type().into())),
        ("read as", widened.then(|| sample_type.to_string())),
        ("pixels", Some(HumanBytes(shape.bytes(*sample_type) as u64).to_string())),
        ("voxel size", Some(if sizes.is_empty() { "unknown".into() } else { sizes.join(", ") })),
        ("interval", calibration.t.map(|t| format!("{} s", rounded(t)))),
        (
            "values",
            values.map(|scale| format!("{} + {} x stored, in {:?}", scale.offset, scale.slope, scale.unit)),
        ),
        ("color", color_name(*color).map(String::from)),
        ("channels", (!channel_names.is_empty()).then(|| format!("{channel_names:?}"))),
    ];
    let lines: Vec<_> =
        rows.into_iter().filter_map(|(name, value)| Some(format!("{name:<11} {}", value?))).collect();
    lines.join("\n")
}

/// To six significant digits, which hides the error of TIFF's fractions.
fn rounded(value: f64) -> f64 {
    format!("{value:.5e}").parse().unwrap_or(value)
}
