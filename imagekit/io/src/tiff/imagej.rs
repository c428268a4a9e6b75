//! ImageJ's description: lines of `key=value`, for pages in the order t, z, c unless it names another.

use std::collections::HashMap;

use super::container::Container;
use super::imagej_blocks::{Blocks, range_offset};
use super::page::Page;
use super::reader::{Pages, Series, page_count};
use super::{plain, tags};
use crate::limits::MAX_PLANES_PER_STORED;
use crate::units::positive;
use crate::{
    Calibration, ChannelInfo, DateTime, DisplayMode, Format, Metadata, Place, PlaneInfo, PlaneTable,
    ReadOptions, Result, StagePosition, ValueScale, Warning, units,
};

/// The most channels that ImageJ shows as a composite.
const MAX_COMPOSITE_CHANNELS: usize = 7;

/// Our own key, which ImageJ passes over, for an image whose source did not name its axes.
pub const ASSUMED_AXES: &str = "assumedaxes";

/// More keys of our own. The stage's are in µm, unless `STAGE_UNIT` says that this is only assumed.
pub const NAME: &str = "imagename";
pub const ACQUIRED: &str = "acquired";
pub const STAGE: [&str; 3] = ["stagex", "stagey", "stagez"];
pub const STAGE_UNIT: &str = "stageunit";
pub const MOSAIC: &str = "stitched";

pub fn describes(text: &str) -> bool {
    text.starts_with("ImageJ=") || text.starts_with("SCIFIO=")
}

pub fn series(file: &Container, description: &str, options: ReadOptions) -> Result<Series> {
    let keys = Keys::of(description);
    let count = |key| match keys.0.get(key).map(|text| (text, text.trim().parse::<usize>())) {
        None => Ok(None),
        Some((_, Ok(count))) => Ok(Some(count.max(1))),
        Some((text, Err(_))) => {
            Err(file.bad_description(format!("its ImageJ description has {key}={text:.40}")))
        }
    };
    let named = [count("frames")?, count("slices")?, count("channels")?];
    let mut grid = named.map(|length| length.unwrap_or(1));
    let mut product = page_count(&file.path, grid)?;
    let mut images = page_count(&file.path, [1, count("images")?.unwrap_or(product), 1])?;

    // Bio-Formats counts the samples of a colour page as channels, and as images too.
    let pages = plain::full_pages(file);
    let samples = usize::from(file.tiff.ifds()[pages[0]].samples_per_pixel());
    if samples > 1
        && grid[2].is_multiple_of(samples)
        && product == pages.len() * samples
        && (images == pages.len() || (images == product && !may_have_more_pages(file, &pages, images)?))
    {
        (grid[2], product, images) = (grid[2] / samples, pages.len(), pages.len());
    }

    let mut warnings = Vec::new();
    if product != images {
        if product > 1 {
            warnings.push(
                format!("its axes make {product} planes, but it has {images}; they are taken as z").into(),
            );
        }
        grid = [1, images, 1];
    }
    let mut has_axes = product == images && product > 1;
    let order = keys
        .0
        .iter()
        .filter(|(key, _)| key.eq_ignore_ascii_case("order"))
        .map(|(_, order)| order.trim())
        .min();
    let places = places(grid, order.unwrap_or("czt")).unwrap_or_else(|| {
        let order = order.unwrap_or_default();
        warnings.push(format!("its order of planes, '{order:.40}', is unknown; they are taken as z").into());
        (grid, has_axes) = ([1, images, 1], false);
        (0..images).collect()
    });
    let labels = Blocks::read(file).map(|blocks| blocks.labels).unwrap_or_default();
    let has_labels = labels.len() * MAX_PLANES_PER_STORED >= images;
    let labels: Vec<_> =
        places.iter().take_while(|_| has_labels).map(|&n| labels.get(n).cloned().flatten()).collect();
    let mut series = if pages.len() == images {
        Series::new(Format::ImageJTiff, grid, Pages::listed(places.into_iter().map(|n| pages[n])))
    } else if pages.len() == 1 {
        Series::new(Format::ImageJTiff, grid, Pages::Unlisted { first: 0, places })
    } else if pages.len() < images {
        return Err(file.missing_pages(format!("it has only {} of its {images} pages", pages.len())));
    } else {
        warnings.push(
            format!("its description counts {images} of its {} pages; all are taken as z", pages.len())
                .into(),
        );
        plain::series(file, options)?
    };
    series.has_axes &= has_axes && !keys.0.contains_key(ASSUMED_AXES);
    series.calibration = keys.calibration(file, series.grid[1], &mut warnings);
    series.warnings.splice(..0, warnings);
    let grid = series.details.shape;
    if !labels.is_empty() {
        let plane = |plane| PlaneInfo {
            label: labels.get(grid.position(plane)).cloned().flatten(),
            ..PlaneInfo::default()
        };
        series.details.planes = PlaneTable::from_fn(grid, plane);
    }
    keys.describe(&mut series.details);
    // Of several channels, this is the range of whichever was shown.
    if let (1, 1, Some(low), Some(high)) = (grid.c, samples, keys.number("min"), keys.number("max")) {
        let offset = range_offset(Page::new(file, pages[0])?.kind.sample_type);
        series.details.channels =
            vec![ChannelInfo { range: Some([low - offset, high - offset]), ..ChannelInfo::default() }];
    }
    Ok(series)
}

/// Where the image of this description was taken, if it says.
pub fn place(description: &str) -> Option<Place> {
    let keys = Keys::of(description);
    let [x, y, z] = STAGE.map(|key| keys.number(key));
    let [lacks_unit, is_mosaic] = [STAGE_UNIT, MOSAIC].map(|key| keys.0.contains_key(key));
    Some(Place { lacks_unit, is_mosaic, name: keys.text(NAME), ..Place::at([x?, y?, z.unwrap_or(0.0)]) })
}

pub fn mode_name(mode: DisplayMode) -> &'static str {
    match mode {
        DisplayMode::Composite => "composite",
        DisplayMode::Color => "color",
        DisplayMode::Grayscale => "grayscale",
    }
}

pub fn mode(name: &str) -> Option<DisplayMode> {
    [DisplayMode::Composite, DisplayMode::Color, DisplayMode::Grayscale]
        .into_iter()
        .find(|&mode| mode_name(mode) == name)
}

/// Whether the file may hold `images` pages without listing them, or may have lost some.
fn may_have_more_pages(file: &Container, pages: &[usize], images: usize) -> Result<bool> {
    Ok(file.is_open_ended()
        || (pages.len() == 1 && Page::new(file, pages[0])?.is_followed_by(file, images - 1)))
}

/// Where each plane, in the order t, z, c, is stored. `order` names the axes with the fastest first.
fn places(grid: [usize; 3], order: &str) -> Option<Vec<usize>> {
    let order = order.to_ascii_lowercase();
    let order = match order.trim_start_matches("xy").trim_end_matches("(default)") {
        _ if grid.iter().filter(|&&length| length > 1).count() < 2 => "czt",
        "default" => "czt",
        order => Some(order).filter(|order| order.len() == 3)?,
    };
    let ranks = [order.find('t')?, order.find('z')?, order.find('c')?];
    let [t, z, c]: [usize; 3] =
        ranks.map(|rank| (0..3).filter(|&axis| ranks[axis] < rank).map(|axis| grid[axis]).product());
    let [frames, slices, channels] = grid;
    let place = |n| n / channels / slices * t + n / channels % slices * z + n % channels * c;
    Some((0..frames * slices * channels).map(place).collect())
}

struct Keys<'a>(HashMap<&'a str, &'a str>);

impl<'a> Keys<'a> {
    fn of(description: &'a str) -> Self {
        Self(description.lines().filter_map(|line| line.split_once('=')).collect())
    }

    fn describe(&self, metadata: &mut Metadata) {
        metadata.name = self.text(NAME).filter(|name| !name.is_empty());
        metadata.acquired = self.text(ACQUIRED).and_then(|date| DateTime::parse(&date));
        metadata.position = StagePosition::from_array(STAGE.map(|key| self.number(key)));
        metadata.has_unitless_position = self.0.contains_key(STAGE_UNIT);
        metadata.is_mosaic = self.0.contains_key(MOSAIC);
        metadata.display_mode = self.text("mode").and_then(|name| mode(&name));
        metadata.info = None;
    }

    fn text(&self, key: &str) -> Option<String> {
        self.0.get(key).map(|text| unescape(text.trim()))
    }

    fn number(&self, key: &str) -> Option<f64> {
        self.0.get(key)?.trim().parse().ok().filter(|number: &f64| number.is_finite())
    }

    fn calibration(&self, file: &Container, slices: usize, warnings: &mut Vec<Warning>) -> Calibration {
        let mut scale = |size: Option<f64>, unit: Option<String>, factor: fn(&str) -> Option<f64>| {
            let (size, unit) = (size?, unit?);
            let warning: Warning =
                format!("the unit '{unit:.40}' is unknown, so that calibration is dropped").into();
            let uncalibrated = matches!(unit.as_str(), "" | "pixel" | "pixels" | "frame" | "frames");
            if factor(&unit).is_none() && !uncalibrated && !warnings.contains(&warning) {
                warnings.push(warning);
            }
            positive(size.abs() * factor(&unit)?)
        };
        let unit = |key| self.text(key).or_else(|| self.text("unit"));
        let first = &file.tiff.ifds()[0];
        let mut calibration = plain::calibration(first);
        // Like ImageJ, believe Micro-Manager's resolution in cm over the "um" that it writes here. Inches come from
        // a file whose dpi ImageJ has saved again, and are judged as that file's would be.
        let stated = (self.text("unit"), plain::resolution_unit(first));
        if !matches!(
            (stated.0.as_deref(), stated.1),
            (None, _) | (Some("um"), Some(tags::UNIT_CENTIMETRE)) | (Some("inch"), Some(tags::UNIT_INCH))
        ) {
            let [x, y] = plain::pixel_size(first);
            calibration.x = scale(x, unit("unit"), units::micrometres);
            calibration.y = scale(y.or(x), unit("yunit"), units::micrometres);
        }
        // ImageJ leaves out a spacing of 1. Beside a resolution that says nothing, the unit says nothing either.
        let is_calibrated = calibration.x.is_some()
            || first.tag(tags::X_RESOLUTION).is_none()
            || self.text("zunit").is_some();
        let spacing = self.number("spacing").or((slices > 1 && is_calibrated).then_some(1.0));
        calibration.z = scale(spacing, unit("zunit"), units::micrometres);
        calibration.t =
            scale(self.number("finterval"), self.text("tunit").or(Some("sec".into())), units::seconds);
        match (self.number("cf"), self.number("c0"), self.number("c1")) {
            (Some(0.0), Some(offset), Some(slope)) => {
                calibration.values =
                    Some(ValueScale { offset, slope, unit: self.text("vunit").unwrap_or_default() });
            }
            (Some(_), ..) => {
                warnings.push("its values' calibration is not a straight line, and is dropped".into())
            }
            _ => {}
        }
        calibration
    }
}

/// The description of an image with `samples` channels to a page. The resolution tags are in pixels per µm.
pub fn description(metadata: &Metadata, samples: usize) -> String {
    let Metadata { shape, calibration, .. } = metadata;
    let channels = shape.c / samples;
    // ImageJ and tifffile only need a version to be there; this is the one tifffile writes.
    let mut lines = vec!["ImageJ=1.11a".to_owned(), format!("images={}", shape.t * shape.z * channels)];
    let axes = [("channels", channels), ("slices", shape.z), ("frames", shape.t)];
    let axes: Vec<_> = axes.iter().filter(|(_, n)| *n > 1).map(|(name, n)| format!("{name}={n}")).collect();
    let hyperstack = axes.len() > 1;
    // A lone axis can go unnamed, so that other programs too see a bare stack.
    lines.extend(axes.into_iter().filter(|_| hyperstack || !metadata.has_assumed_axes));
    lines.extend(metadata.has_assumed_axes.then(|| format!("{ASSUMED_AXES}=true")));
    lines.extend(hyperstack.then(|| "hyperstack=true".into()));
    if channels > 1 {
        let usual =
            if channels <= MAX_COMPOSITE_CHANNELS { DisplayMode::Composite } else { DisplayMode::Grayscale };
        lines.push(format!("mode={}", mode_name(metadata.display_mode.unwrap_or(usual))));
    }
    if calibration.x.or(calibration.y).or(calibration.z).is_some() {
        let unit = |size: Option<f64>| if size.is_some() { "micron" } else { "pixel" };
        lines.push(format!("unit={}", unit(calibration.x)));
        if calibration.y.is_some() != calibration.x.is_some() {
            lines.push(format!("yunit={}", unit(calibration.y)));
        }
        if calibration.z.is_some() != calibration.x.is_some() && (shape.z > 1 || calibration.z.is_some()) {
            lines.push(format!("zunit={}", unit(calibration.z)));
        }
    }
    lines.extend(calibration.z.map(|z| format!("spacing={z}")));
    lines.extend(calibration.t.map(|t| format!("finterval={t}")));
    if let Some(ValueScale { offset, slope, unit }) = &calibration.values {
        lines.push(format!("cf=0\nc0={offset}\nc1={slope}\nvunit={}", escape(unit)));
    }
    if let Some(range) = metadata.channel(0).range.filter(|_| samples == 1) {
        let [low, high] = range.map(|end| end + range_offset(metadata.sample_type));
        lines.push(format!("min={low}\nmax={high}"));
    }
    lines.extend(metadata.name.as_deref().map(|name| format!("{NAME}={}", escape(name))));
    lines.extend(metadata.acquired.map(|date| format!("{ACQUIRED}={date}")));
    lines.extend(
        STAGE
            .iter()
            .zip(metadata.position.iter())
            .filter_map(|(key, along)| Some(format!("{key}={}", along?))),
    );
    lines.extend(metadata.has_unitless_position.then(|| format!("{STAGE_UNIT}=unknown")));
    lines.extend(metadata.is_mosaic.then(|| format!("{MOSAIC}=true")));
    lines.push("loop=false\n".into());
    lines.join("\n")
}

/// Writes all but printable ASCII as `\uXXXX`, as Java's properties do. So is `=`, since ImageJ seeks some keys anywhere in the text.
fn escape(text: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ b' '..=b'~') if !b"\\=".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\u{unit:04X}"),
    };
    text.encode_utf16().map(escape).collect()
}

fn unescape(text: &str) -> String {
    let mut pieces = text.split("\\u");
    let mut units: Vec<u16> = pieces.next().unwrap_or_default().encode_utf16().collect();
    for piece in pieces {
        match piece.get(..4).and_then(|digits| u16::from_str_radix(digits, 16).ok()) {
            Some(unit) => units.extend([unit].into_iter().chain(piece[4..].encode_utf16())),
            None => units.extend("\\u".encode_utf16().chain(piece.encode_utf16())),
        }
    }
    String::from_utf16_lossy(&units)
}
