//! An image: NGFF's `multiscales`, which name the axes and the arrays of a pyramid, and its `omero` channels.

use std::path::{Path, PathBuf};

use imagekit_core::Xyz;
use imagekit_core::image::{ChannelInfo, Lut};
use serde_json::Value;

use super::array::Array;
use super::node::{Node, below, is_zarr, items, shown};
use super::reader::{AxisMap, Reader, mapped};
use crate::limits::{self, MAX_ZARR_AXES};
use crate::units::{micrometres, positive, seconds};
use crate::{ColorModel, Error, Format, ImageFile, Metadata, Place, Result, Shape, Warning};

/// The key of the attributes that NGFF has no place for.
pub const OWN_KEY: &str = "imagekit";

pub const COLOR_MODELS: [(&str, ColorModel); 3] =
    [("gray+alpha", ColorModel::GrayAlpha), ("rgb", ColorModel::Rgb), ("rgba", ColorModel::Rgba)];

const NAMES: [&str; 5] = ["t", "z", "c", "y", "x"];
const SPECTRAL: [&str; 4] = ["lambda", "spectral", "spectrum", "wavelength"];
/// Where x, y and z are among those.
const XYZ: [usize; 3] = [4, 3, 1];

/// A longer name is cut.
const NAME_CHARS: usize = 256;

/// One level of one of a group's `multiscales`.
pub struct Multiscale<'a> {
    group: &'a Node,
    json: &'a Value,
    dataset: &'a Value,
    /// As the file lists them.
    axes: Vec<Value>,
    map: AxisMap,
}

/// What takes the indices along each of the array's axes to coordinates.
struct Transform {
    scale: Vec<f64>,
    translation: Option<Vec<f64>>,
}

impl<'a> Multiscale<'a> {
    pub fn new(group: &'a Node, index: usize, level: usize) -> Result<Self> {
        let (folder, json) = (&group.folder, &group.ome()["multiscales"][index]);
        let dataset = &json["datasets"][level];
        [json, &group.attributes["ome"]]
            .into_iter()
            .try_for_each(|json| check_version(folder, &json["version"]))?;
        if json.get("coordinateSystems").is_some() {
            return Err(Error::unsupported(folder, "OME-Zarr with coordinate systems"));
        } else if !dataset["path"].is_string() {
            return Err(Error::damaged(folder, "it names no array of pixels"));
        } else if items(&json["axes"]).len() > MAX_ZARR_AXES {
            return Err(Error::too_large(folder, "the number of axes", MAX_ZARR_AXES));
        }
        // Before 0.3 the axes were fixed.
        let axes = json["axes"]
            .as_array()
            .cloned()
            .unwrap_or_else(|| ["t", "c", "z", "y", "x"].map(Value::from).into());
        Ok(Self { map: axis_map(&axes), group, json, dataset, axes })
    }

    fn array_folder(&self) -> Result<PathBuf> {
        below(&self.group.folder, self.dataset["path"].as_str().unwrap_or_default())
    }

    /// `store` is the path that was opened.
    pub fn open(&self, store: &Path) -> Result<ImageFile> {
        let (folder, array) = (&self.group.folder, Array::open(&self.array_folder()?)?);
        if array.shape.len() != self.axes.len() {
            let counts =
                format!("it names {} axes, and its array has {}", self.axes.len(), array.shape.len());
            return Err(Error::damaged(folder, counts));
        } else if array.shape.contains(&0) {
            return Err(Error::damaged(folder, format!("its shape {:?} is empty", array.shape)));
        }
        let is_lost = |&axis: &usize| array.shape[axis] > 1 && !self.map.contains(&Some(axis));
        if let Some(axis) = (0..self.axes.len()).find(is_lost) {
            let name = shown(axis_name(&self.axes[axis]));
            return Err(Error::unsupported(folder, format!("the axis '{name}' beside t, z, c, y and x")));
        }
        let shape = Shape::from_array(mapped(self.map, &array.shape));
        limits::check(folder, shape)?;

        let (mut metadata, mut warnings) = (Metadata::new(shape, array.stored.sample_type()), Vec::new());
        match self.transform() {
            Some(transform) => self.calibrate(&transform, &mut metadata, &mut warnings),
            None => {
                warnings.push("its coordinate transformations are not understood, and are dropped".into())
            }
        }
        self.describe(&mut metadata);
        if is_zarr(&folder.join("labels")) {
            warnings.push("its label images are not read; for one, give its folder in labels/".into());
        }
        if !array.has_chunks() {
            warnings.push("it stores no chunk, so every pixel has the fill value".into());
        }
        let (stored_type, block_rows) = (array.type_name, mapped(self.map, &array.chunk)[3].min(shape.y));
        let mut image = ImageFile::new(store, Format::OmeZarr, metadata, Reader::new(array, self.map));
        (image.stored_type, image.block_rows, image.warnings) = (stored_type, block_rows, warnings);
        image.has_axes = self.own()["has_assumed_axes"] != true;
        Ok(image)
    }

    pub fn place(&self) -> Place {
        let mut place =
            Place { name: self.name(), is_mosaic: self.own()["is_mosaic"] == true, ..Place::default() };
        let Some(transform) = self.transform() else { return place };
        if let [Some(x), Some(y), z] = self.position(&transform) {
            (place.position, place.lacks_unit) = (Ok([x, y, z.unwrap_or(0.0)]), self.is_unitless());
        } else if let (Some(translation), Value::Null) = (&transform.translation, &self.own()["position"]) {
            let pixels =
                XYZ.map(|axis| self.map[axis].map_or(0.0, |axis| translation[axis] / transform.scale[axis]));
            if pixels.iter().all(|along| along.is_finite()) {
                (place.position, place.is_in_pixels) = (Ok(pixels), true);
            }
        }
        place
    }

    fn own(&self) -> &Value {
        &self.group.attributes[OWN_KEY]
    }

    fn is_unitless(&self) -> bool {
        self.own()["has_unitless_position"] == true
    }

    fn name(&self) -> Option<String> {
        // Writers that are given no name take the group's path.
        [&self.json["name"], &self.group.ome()["omero"]["name"]]
            .into_iter()
            .filter(|&name| name != "/")
            .find_map(text)
    }

    /// The level's transformations, and then those of all levels. `None` unless they only scale and translate.
    fn transform(&self) -> Option<Transform> {
        let count = self.axes.len();
        let mut all = Transform { scale: vec![1.0; count], translation: None };
        for step in
            [self.dataset, self.json].into_iter().flat_map(|json| items(&json["coordinateTransformations"]))
        {
            let kind = step["type"].as_str()?;
            if kind == "identity" {
                continue;
            }
            let values = step[kind].as_array().filter(|values| values.len() == count)?;
            for (axis, value) in values.iter().enumerate() {
                let value = value.as_f64()?;
                match kind {
                    "scale" => {
                        all.scale[axis] *= value;
                        all.translation.iter_mut().for_each(|translation| translation[axis] *= value);
                    }
                    "translation" => all.translation.get_or_insert_with(|| vec![0.0; count])[axis] += value,
                    _ => return None,
                }
            }
        }
        Some(all)
    }

    /// The array's axis for one of t, z, c, y and x, and its unit in seconds or µm.
    fn unit(&self, axis: usize) -> Option<(usize, f64)> {
        let stored = self.map[axis]?;
        let unit = self.axes[stored]["unit"].as_str()?;
        Some((stored, if axis == 0 { seconds(unit) } else { micrometres(unit) }?))
    }

    /// x, y and z in µm.
    fn position(&self, transform: &Transform) -> [Option<f64>; 3] {
        std::array::from_fn(|n| {
            let own = self.own()["position"][n].as_f64();
            let Some(((stored, unit), translation)) = self.unit(XYZ[n]).zip(transform.translation.as_ref())
            else {
                return own;
            };
            // A translation must have a number for every axis, also where none is known.
            let is_unknown = translation[stored] == 0.0 && own.is_none() && self.own()["position"].is_array();
            Some(translation[stored] * unit).filter(|um| um.is_finite() && !is_unknown)
        })
    }

    fn calibrate(&self, transform: &Transform, metadata: &mut Metadata, warnings: &mut Vec<Warning>) {
        let mut dropped = Vec::new();
        let calibration = &mut metadata.calibration;
        [calibration.x, calibration.y, calibration.z, calibration.t] = [4, 3, 1, 0].map(|axis| {
            let (stored, step) = (self.map[axis]?, self.unit(axis));
            let (step, unit) = (
                step.and_then(|(_, unit)| positive(transform.scale[stored] * unit)),
                &self.axes[stored]["unit"],
            );
            if step.is_none() && (unit.is_string() || transform.scale[stored] != 1.0) {
                let unit = if unit.is_string() { format!("'{}'", shown(unit)) } else { "no unit".into() };
                dropped.push(format!("{} ({} in {unit})", NAMES[axis], transform.scale[stored]));
            }
            step
        });
        if !dropped.is_empty() {
            warnings.push(format!("the calibration of {} is dropped", dropped.join(", ")).into());
        }
        let position = self.position(transform);
        metadata.position = Xyz::from_fn(|axis| position[axis]);
        metadata.has_unitless_position = self.is_unitless();
    }

    fn describe(&self, metadata: &mut Metadata) {
        let (own, count) = (self.own(), metadata.shape.c);
        metadata.name = self.name();
        metadata.is_mosaic = own["is_mosaic"] == true;
        // NGFF's label images, and the tables that Fractal and ngio keep beside them.
        [metadata.has_rois, metadata.has_annotations] =
            ["labels", "tables"].map(|group| self.group.folder.join(group).is_dir());
        metadata.color = match COLOR_MODELS.into_iter().find(|(name, _)| own["color"] == *name) {
            Some((_, model))
                if matches!(
                    (model, count),
                    (ColorModel::GrayAlpha, 2) | (ColorModel::Rgb, 3) | (ColorModel::Rgba, 4)
                ) =>
            {
                model
            }
            _ => ColorModel::Channels,
        };
        let channels = items(&self.group.ome()["omero"]["channels"]);
        if channels.len() != count {
            return;
        }
        // `omero` demands a colour and a window of every channel, so some were only made up.
        let is_given = |key: &str, c: usize| own[key][c] != false;
        let names: Vec<_> = channels.iter().map(|channel| text(&channel["label"])).collect();
        if names.iter().any(Option::is_some) {
            metadata.channel_names = names.into_iter().map(Option::unwrap_or_default).collect();
        }
        metadata.set_channels(channels.iter().enumerate().map(|(c, channel)| {
            let [start, end] = ["start", "end"].map(|key| channel["window"][key].as_f64());
            let lut = |color| match channel["inverted"] == true {
                true => Lut::new(Lut::ramp(color).colors().iter().rev().copied()),
                false => Some(Lut::ramp(color)),
            };
            ChannelInfo {
                lut: color(&channel["color"]).filter(|_| is_given("has_color", c)).and_then(lut),
                range: start.zip(end).filter(|_| is_given("has_window", c)).map(Into::into),
                ..ChannelInfo::default()
            }
        }));
    }
}

pub fn check_version(folder: &Path, version: &Value) -> Result<()> {
    match version.as_str().and_then(|version| version.split('-').next()) {
        None | Some("0.1" | "0.2" | "0.3" | "0.4" | "0.5") => Ok(()),
        Some(_) => Err(Error::unsupported(folder, format!("OME-Zarr {}", shown(version)))),
    }
}

/// Before 0.4 an axis was only its name.
fn axis_name(axis: &Value) -> &Value {
    axis.get("name").unwrap_or(axis)
}

/// Axes are known by their names, and else by their types. Those of space are then z, y and x.
fn axis_map(axes: &[Value]) -> AxisMap {
    let is = |value: &Value, word: &str| value.as_str().is_some_and(|text| text.eq_ignore_ascii_case(word));
    let mut map = NAMES.map(|name| axes.iter().position(|axis| is(axis_name(axis), name)));
    let types: [(usize, &[&str]); 6] = [
        (0, &["time"]),
        (2, &["channel"]),
        (2, &SPECTRAL),
        (4, &["space"]),
        (3, &["space"]),
        (1, &["space"]),
    ];
    for (ours, words) in types {
        let fits =
            |axis: &Value| words.iter().any(|word| is(&axis["type"], word) || is(axis_name(axis), word));
        map[ours] =
            map[ours].or((0..axes.len()).rfind(|&axis| !map.contains(&Some(axis)) && fits(&axes[axis])));
    }
    map
}

pub fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(|text| text.chars().take(NAME_CHARS).collect())
}

/// Of six hexadecimal digits.
fn color(value: &Value) -> Option<[u8; 3]> {
    let digits = value.as_str()?.trim_start_matches('#');
    let [_, color @ ..] = u32::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 6)?.to_be_bytes();
    Some(color)
}
