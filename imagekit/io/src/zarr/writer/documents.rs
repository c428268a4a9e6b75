//! The JSON of an output: its arrays, and NGFF's attributes.

use imagekit_core::image::{Fact, StagePosition};
use serde_json::{Map, Value, json};

use super::ZarrVersion;
use super::coding::Coding;
use super::levels::{Levels, in_stored_order};
use crate::zarr::multiscale::{COLOR_MODELS, OWN_KEY};
use crate::{ColorModel, Metadata, SampleType};

const AXES: [(&str, &str); 5] =
    [("t", "time"), ("c", "channel"), ("z", "space"), ("y", "space"), ("x", "space")];

const WHITE: [u8; 3] = [255; 3];
/// For channels with no colour of their own, in ImageJ's order.
const COLORS: [[u8; 3]; 7] =
    [[255, 0, 0], [0, 255, 0], [0, 0, 255], WHITE, [0, 255, 255], [255, 0, 255], [255, 255, 0]];

pub fn holds(fact: Fact) -> bool {
    use Fact::*;
    matches!(fact, SliceSpacing | Interval | Name | Position | ChannelNames | Colors | Inversion | Ranges)
}

/// Without `omero`, viewers choose colours and windows themselves.
fn has_omero(metadata: &Metadata) -> bool {
    let is_shown = |c| metadata.channel(c).lut.is_some() || metadata.channel(c).range.is_some();
    !metadata.channel_names.is_empty()
        || metadata.color != ColorModel::Channels
        || (0..metadata.channels.len()).any(is_shown)
}

/// For each channel, whether `omero` needs a window that only its samples can give.
pub fn measured_channels(metadata: &Metadata) -> Vec<bool> {
    let is_needed = has_omero(metadata) && metadata.sample_type != SampleType::U8;
    (0..metadata.shape.c).map(|c| is_needed && metadata.channel(c).range.is_none()).collect()
}

/// Each file with its name. `extremes` are the least and the greatest sample of the channels that were measured.
pub fn documents(
    metadata: &Metadata,
    version: ZarrVersion,
    coding: Coding,
    extremes: &[Option<[f64; 2]>],
) -> Vec<(String, Value)> {
    let levels = Levels::new(metadata.shape, version);
    let mut ome = json!({"multiscales": [multiscale(metadata, levels)]});
    if has_omero(metadata) {
        ome["omero"] = omero(metadata, extremes);
    }
    let mut attributes = if version == ZarrVersion::V0_4 {
        ome["multiscales"][0]["version"] = "0.4".into();
        ome.get_mut("omero").into_iter().for_each(|omero| omero["version"] = "0.4".into());
        ome
    } else {
        ome["version"] = "0.5".into();
        json!({"ome": ome})
    };
    let own = own_attributes(metadata);
    if !own.is_empty() {
        attributes[OWN_KEY] = own.into();
    }
    let name = if version == ZarrVersion::V0_4 { ".zarray" } else { "zarr.json" };
    let arrays =
        (0..levels.count()).map(|level| (format!("{level}/{name}"), array(metadata, version, coding, level)));
    let group = match version {
        ZarrVersion::V0_4 => vec![(".zgroup", json!({"zarr_format": 2})), (".zattrs", attributes)],
        ZarrVersion::V0_5 => {
            vec![("zarr.json", json!({"zarr_format": 3, "node_type": "group", "attributes": attributes}))]
        }
    };
    arrays.chain(group.into_iter().map(|(name, json)| (name.to_owned(), json))).collect()
}

fn array(metadata: &Metadata, version: ZarrVersion, coding: Coding, level: usize) -> Value {
    let (levels, sample_type) = (Levels::new(metadata.shape, version), metadata.sample_type);
    let [shape, chunk, grid] =
        [levels.shape(level), levels.chunk(level), levels.shard_grid(level)].map(in_stored_order);
    let (zero, compressor) = (metadata.stored_zero(), coding.describe(version, sample_type.bytes()));
    let fill = match sample_type.range() {
        None if zero.is_finite() => json!(zero),
        None if zero.is_nan() => json!("NaN"),
        None => json!(if zero > 0.0 { "Infinity" } else { "-Infinity" }),
        Some((0, _)) => json!(zero as u64),
        Some(_) => json!(zero as i64),
    };
    let is_little = cfg!(target_endian = "little");
    if version == ZarrVersion::V0_4 {
        let order = if sample_type.bytes() == 1 {
            '|'
        } else if is_little {
            '<'
        } else {
            '>'
        };
        let dtype = format!("{order}{}{}", &sample_type.name()[..1], sample_type.bytes());
        return json!({
            "zarr_format": 2, "shape": shape, "chunks": chunk, "dtype": dtype, "fill_value": fill, "order": "C",
            "filters": null, "compressor": compressor, "dimension_separator": "/",
        });
    }
    let bytes = |is_little| json!({"name": "bytes", "configuration": {"endian": if is_little { "little" } else { "big" }}});
    let shard: Vec<_> = chunk.iter().zip(grid).map(|(side, count)| side * count).collect();
    let codecs: Vec<_> = [bytes(is_little)].into_iter().chain(compressor).collect();
    json!({
        "zarr_format": 3, "node_type": "array", "shape": shape, "data_type": sample_type.name(), "fill_value": fill,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": shard}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
        "codecs": [{"name": "sharding_indexed", "configuration": {
            "chunk_shape": chunk, "codecs": codecs, "index_codecs": [bytes(true), {"name": "crc32c"}], "index_location": "end",
        }}],
        "dimension_names": AXES.map(|(name, _)| name),
    })
}

fn multiscale(metadata: &Metadata, levels: Levels) -> Value {
    let Metadata { calibration, position, .. } = metadata;
    let steps = [calibration.t, None, calibration.z, calibration.y, calibration.x];
    let axes = AXES.iter().zip(steps).map(|(&(name, kind), step)| match step {
        None => json!({"name": name, "type": kind}),
        Some(_) => {
            json!({"name": name, "type": kind, "unit": if kind == "time" { "second" } else { "micrometer" }})
        }
    });
    // An axis with no unit counts pixels, and cannot hold a position in µm.
    let origin = [None, None, position.z, position.y, position.x];
    let origin: [_; 5] =
        std::array::from_fn(|axis| steps[axis].and(origin[axis]).filter(|um| um.is_finite()));
    let dataset = |level: usize| {
        let factor = |axis: usize| if axis < 3 { 1.0 } else { f64::from(1 << level) };
        let scale: [_; 5] = std::array::from_fn(|axis| steps[axis].unwrap_or(1.0) * factor(axis));
        // Coordinates are those of pixels' centres, so a mean lies between the pixels that it is made of.
        let translation: [_; 5] = std::array::from_fn(|axis| {
            origin[axis].unwrap_or(0.0) + steps[axis].unwrap_or(1.0) * (factor(axis) - 1.0) / 2.0
        });
        let mut steps = vec![json!({"type": "scale", "scale": scale})];
        if level > 0 || origin.iter().any(Option::is_some) {
            steps.push(json!({"type": "translation", "translation": translation}));
        }
        json!({"path": level.to_string(), "coordinateTransformations": steps})
    };
    json!({
        "name": metadata.name.as_deref().unwrap_or_default(),
        "axes": Value::from_iter(axes),
        "datasets": Value::from_iter((0..levels.count()).map(dataset)),
        "type": "mean",
        "metadata": {"description": "Each level has the means of 2 x 2 pixels of the one before."},
    })
}

/// A channel's colour, and whether it runs from that to black.
fn color(metadata: &Metadata, c: usize) -> Option<([u8; 3], bool)> {
    let lut = metadata.channel(c).lut?;
    lut.color().map(|color| (color, false)).or(lut.is_inverted().then_some((WHITE, true)))
}

fn omero(metadata: &Metadata, extremes: &[Option<[f64; 2]>]) -> Value {
    let Metadata { shape, sample_type, color: model, .. } = *metadata;
    let has_opacity = matches!(model, ColorModel::GrayAlpha | ColorModel::Rgba);
    let channel = |c: usize| {
        let default =
            if shape.c == 1 || model == ColorModel::GrayAlpha { WHITE } else { COLORS[c % COLORS.len()] };
        let ([red, green, blue], is_inverted) = color(metadata, c).unwrap_or((default, false));
        let of_type = sample_type
            .range()
            .filter(|_| sample_type.bytes() <= 2)
            .map(|(least, most)| [least as f64, most as f64]);
        let range = metadata
            .channel(c)
            .range
            .or(extremes[c])
            .filter(|[low, high]| low < high && (high - low).is_finite());
        let [start, end] = range.or(of_type).unwrap_or([0.0, 1.0]);
        let [min, max] = of_type.unwrap_or([start, end]);
        let mut channel = json!({
            "color": format!("{red:02X}{green:02X}{blue:02X}"),
            "window": {"min": min.min(start), "max": max.max(end), "start": start, "end": end},
            "active": !(has_opacity && c + 1 == shape.c), "inverted": is_inverted, "coefficient": 1, "family": "linear",
        });
        if let Some(name) = metadata.channel_names.get(c) {
            channel["label"] = name.as_str().into();
        }
        channel
    };
    json!({
        "channels": Value::from_iter((0..shape.c).map(channel)),
        "rdefs": {"defaultT": 0, "defaultZ": shape.z / 2, "model": "color"},
    })
}

/// What NGFF has no place for, and which of its values were only made up.
fn own_attributes(metadata: &Metadata) -> Map<String, Value> {
    let each = |has: &dyn Fn(usize) -> bool| {
        let list: Vec<_> = (0..metadata.shape.c).map(has).collect();
        (has_omero(metadata) && list.contains(&false)).then(|| list.into())
    };
    let position = metadata.position;
    let values: [(&str, Option<Value>); 7] = [
        (
            "color",
            COLOR_MODELS.iter().find(|(_, model)| *model == metadata.color).map(|&(name, _)| name.into()),
        ),
        ("has_assumed_axes", metadata.has_assumed_axes.then(|| true.into())),
        ("position", (position != StagePosition::default()).then(|| json!(position.to_array()))),
        ("has_unitless_position", metadata.has_unitless_position.then(|| true.into())),
        ("is_mosaic", metadata.is_mosaic.then(|| true.into())),
        ("has_color", each(&|c| color(metadata, c).is_some())),
        ("has_window", each(&|c| metadata.channel(c).range.is_some())),
    ];
    values.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}
