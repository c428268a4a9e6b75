//! `imagekit info`.

use std::path::PathBuf;

use crate::io::{ChannelInfo, ColorModel, ImageFile, Metadata, Orientation, PlaneInfo, Shape, StagePosition};
use indicatif::HumanBytes;
use serde_json::{Value, json};

use super::Outcome;
use crate::command::console;
use crate::command::files::InputArgs;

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
    let image = args.reading.as_stored().open(&args.file)?;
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

fn hexadecimal([red, green, blue]: [u8; 3]) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// The kind of a table that is no mere colour.
fn table_name(channel: &ChannelInfo) -> Option<&'static str> {
    Some(match channel.lut.as_ref().filter(|lut| lut.color().is_none())? {
        lut if lut.is_palette() => "palette",
        lut if lut.is_inverted() => "inverted",
        _ => "table",
    })
}

fn position_json(position @ StagePosition { x, y, z }: StagePosition) -> Option<Value> {
    (position != StagePosition::default()).then(|| json!({"x": x, "y": y, "z": z}))
}

fn as_json(image: &ImageFile) -> String {
    let Metadata { shape: Shape { t, z, c, y, x }, calibration, color, channel_names, .. } = image.metadata();
    let (values, metadata) = (calibration.values.as_ref(), image.metadata());
    let channel = |channel: &ChannelInfo| {
        json!({
            "color": channel.color().map(hexadecimal),
            "lut": table_name(channel),
            "display_range": channel.range,
            "excitation_nm": channel.excitation,
            "emission_nm": channel.emission,
        })
    };
    let plane = |plane: PlaneInfo| {
        json!({
            "time_s": plane.time,
            "exposure_s": plane.exposure,
            "position_um": position_json(plane.position),
            "label": plane.label.as_deref(),
        })
    };
    json!({
        "shape": {"t": t, "z": z, "c": c, "y": y, "x": x},
        "dtype": image.stored_type(),
        "format": image.format().to_string(),
        "voxel_size_um": {"x": calibration.x, "y": calibration.y, "z": calibration.z},
        "interval_s": calibration.t,
        "value_scale": values.map(|scale| json!({"offset": scale.offset, "slope": scale.slope, "unit": scale.unit})),
        "color": color_name(*color),
        "channel_names": channel_names,
        "channels": Vec::from_iter(metadata.channels.iter().map(channel)),
        "name": metadata.name,
        "acquired": metadata.acquired.map(|date| date.to_string()),
        "position_um": position_json(metadata.position),
        "planes": Vec::from_iter(metadata.planes.iter().map(plane)),
        "orientation": metadata.orientation.code(),
        "info": metadata.info.as_deref(),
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
    let lines: Vec<_> = rows
        .into_iter()
        .chain(acquisition_rows(image.metadata()))
        .filter_map(|(name, value)| Some(format!("{name:<11} {}", value?)))
        .collect();
    lines.join("\n")
}

fn acquisition_rows(metadata: &Metadata) -> [(&'static str, Option<String>); 12] {
    // A value for each channel, with a dash where there is none.
    let of_channels = |show: &dyn Fn(&ChannelInfo) -> Option<String>| {
        let values: Vec<_> = metadata.channels.iter().map(show).collect();
        let listed = Vec::from_iter(values.iter().map(|value| value.as_deref().unwrap_or("-")));
        values.iter().any(Option::is_some).then(|| listed.join(", "))
    };
    let seconds = |of: fn(PlaneInfo) -> Option<f64>| {
        let spans = metadata.planes.iter().filter_map(of).map(|value| [rounded(value); 2]);
        let [least, most] = spans.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])?;
        Some(if least == most { format!("{least} s") } else { format!("{least} to {most} s") })
    };
    let unit = if metadata.has_unitless_position { "" } else { " µm" };
    let along = |(axis, at): (char, Option<f64>)| Some(format!("{axis}={}{unit}", (at? * 1e3).round() / 1e3));
    let position = Vec::from_iter("xyz".chars().zip(metadata.position.iter()).filter_map(along));
    let nm = |nm: Option<f64>| Some(format!("{} nm", rounded(nm?)));
    let color =
        |channel: &ChannelInfo| table_name(channel).map(String::from).or(channel.color().map(hexadecimal));
    let range = |channel: &ChannelInfo| {
        channel.range.map(|[low, high]| format!("{} to {}", rounded(low), rounded(high)))
    };
    let labels = metadata.planes.iter().filter(|plane| plane.label.is_some()).count();
    let start = |info: &str| {
        let start: String = info.chars().take(60).collect();
        format!("{start:?}{}", if start.len() < info.len() { " ... (all of it with --json)" } else { "" })
    };
    [
        ("shown in", of_channels(&color)),
        ("ranges", of_channels(&range)),
        ("excitation", of_channels(&|channel| nm(channel.excitation))),
        ("emission", of_channels(&|channel| nm(channel.emission))),
        ("name", metadata.name.as_ref().map(|name| format!("{name:?}"))),
        ("acquired", metadata.acquired.map(|date| date.to_string())),
        ("stage", (!position.is_empty()).then(|| position.join(", "))),
        ("times", seconds(|plane| plane.time)),
        ("exposure", seconds(|plane| plane.exposure)),
        ("labels", (labels > 0).then(|| format!("on {labels} of {} planes", metadata.shape.plane_count()))),
        (
            "orientation",
            (metadata.orientation != Orientation::Upright).then(|| metadata.orientation.to_string()),
        ),
        ("info", metadata.info.as_deref().map(start)),
    ]
}

/// To six significant digits, which hides the error of TIFF's fractions.
fn rounded(value: f64) -> f64 {
    format!("{value:.5e}").parse().unwrap_or(value)
}
