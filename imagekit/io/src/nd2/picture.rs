//! What the first frame's metadata says of the channels, the pixels and the stage.

use std::sync::Arc;

use super::variant::Variant;
use crate::units::{channel_color, positive};
use crate::{ChannelInfo, ColorModel, DateTime};

/// What an axis of a line scan's picture is when it is no length.
const TIME_AXIS: usize = 2;

/// The types of the points of a spectrum that are the edges of a band.
const EDGES: [Option<usize>; 2] = [Some(2), Some(3)];
/// The Julian date at which 1970 began.
const UNIX_EPOCH_DAY: f64 = 2_440_587.5;

pub(super) struct Picture {
    /// Which sample of a pixel each channel is.
    pub samples: Arc<[usize]>,
    pub channel_names: Vec<String>,
    /// These have an entry for each channel, or none. Exposures are in seconds.
    pub channels: Vec<ChannelInfo>,
    pub exposures: Vec<Option<f64>>,
    pub acquired: Option<DateTime>,
    pub color: ColorModel,
    /// Along x and y, in µm.
    pub pixel_size: [Option<f64>; 2],
    /// Where the stage was, in µm.
    pub xy: Option<[f64; 2]>,
    pub z: Option<f64>,
    /// The matrix that turns the stage's x and y into the image's.
    to_image: [[f64; 2]; 2],
}

impl Picture {
    /// For pixels of `samples` samples.
    pub fn parse(picture: &Variant, samples: usize) -> Self {
        let size =
            picture.number("dCalibration").and_then(positive).filter(|_| picture.is_set("bCalibrated"));
        let mut parsed = Self {
            samples: (0..samples).collect(),
            channel_names: Vec::new(),
            channels: Vec::new(),
            exposures: Vec::new(),
            acquired: picture
                .number("dTimeAbsolute")
                .filter(|&day| day > UNIX_EPOCH_DAY)
                .and_then(|day| DateTime::from_unix((day - UNIX_EPOCH_DAY) * 86400.0)),
            color: ColorModel::Channels,
            pixel_size: ["ePictureXAxis", "ePictureYAxis"]
                .map(|axis| size.filter(|_| picture.count(axis) != Some(TIME_AXIS))),
            xy: picture.number("dXPos").zip(picture.number("dYPos")).map(Into::into),
            z: picture.number("dZPos"),
            to_image: to_image(picture).unwrap_or([[1.0, 0.0], [0.0, 1.0]]),
        };
        if let Some(planes) = picture.get("sPicturePlanes") {
            parsed.read_channels(planes);
        }
        parsed
    }

    /// A "plane" is one channel, a colour camera's three, or a spectral detector's many.
    fn read_channels(&mut self, planes: &Variant) {
        let list = ["sPlaneNew", "sPlane"].into_iter().filter_map(|name| planes.get(name));
        let list = list.map(|list| list.items().collect::<Vec<_>>()).find(|list| !list.is_empty());
        let mut list = list.unwrap_or_default();
        // They are named a0, a1 and so on.
        list.sort_by_key(|(name, _)| name.get(1..).and_then(|number| number.parse::<usize>().ok()));
        list.truncate(planes.count("uiCount").unwrap_or(usize::MAX));
        let count = |plane: &Variant| plane.count("uiCompCount").unwrap_or(1);
        if list.iter().map(|(_, plane)| count(plane)).fold(0, usize::saturating_add) != self.samples.len() {
            return;
        }

        let (mut samples, mut names, mut is_named) = (Vec::new(), Vec::new(), false);
        let settings: Vec<_> = planes.list("sSampleSetting").collect();
        for (_, plane) in &list {
            let setting = settings.get(plane.count("uiSampleIndex").unwrap_or(0));
            let exposure = setting.and_then(|setting| setting.number("dExposureTime")).map(|ms| ms / 1e3);
            self.exposures.extend(std::iter::repeat_n(exposure, count(plane)));
            let channel = if count(plane) == 1 { channel_info(plane) } else { ChannelInfo::default() };
            self.channels.extend(std::iter::repeat_n(channel, count(plane)));
            let name = ["sDescription", "sOpticalConfigName"]
                .into_iter()
                .find_map(|name| plane.get(name)?.as_text());
            is_named |= name.is_some();
            let (name, first) = (name.unwrap_or_default(), samples.len());
            match count(plane) {
                1 => {
                    samples.push(first);
                    names.push(format!("{name:.100}"));
                }
                // Blue is stored first.
                3 => {
                    samples.extend((first..first + 3).rev());
                    names.extend(["red", "green", "blue"].map(|color| format!("{name:.100} {color}")));
                }
                count => {
                    samples.extend(first..first + count);
                    names.extend((1..=count).map(|band| format!("{name:.100} {band}")));
                }
            }
        }
        self.samples = samples.into();
        if list.len() == 1 && names.len() == 3 {
            self.color = ColorModel::Rgb;
        } else if is_named {
            self.channel_names = names;
        }
    }

    /// A stage position along the image's axes.
    pub fn along_image(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        self.to_image.map(|[a, b]| a * x + b * y)
    }
}

/// The wavelengths are the dye's, or else the first filter's.
fn channel_info(plane: &Variant) -> ChannelInfo {
    let filter = plane.get("pFilterPath").and_then(|path| path.list("m_pFilter").next());
    let wavelength = |name| {
        [plane.get("pFluorescentProbe"), filter].into_iter().find_map(|source| peak(source?.get(name)?))
    };
    let color = plane.count("uiColor").map(|color| (color as u32).to_le_bytes());
    ChannelInfo {
        lut: color.and_then(|[red, green, blue, _]| channel_color([red, green, blue])),
        range: None,
        excitation: wavelength("m_ExcitationSpectrum"),
        emission: wavelength("m_EmissionSpectrum"),
    }
}

/// The middle of a band, or the highest point. A list of a light source's lines does not say which was used.
fn peak(spectrum: &Variant) -> Option<f64> {
    let points: Vec<_> = spectrum.list("pPoint").collect();
    let wavelength =
        |point: &Variant| point.number("dWavelength").or(point.number("uiWavelength")).and_then(positive);
    if let [rising, falling] = points[..]
        && [rising.count("eType"), falling.count("eType")] == EDGES
    {
        return Some((wavelength(rising)? + wavelength(falling)?) / 2.0);
    }
    let height = |point: &Variant| point.number("dTValue").unwrap_or(0.0);
    let top = points.iter().map(|point| height(point)).fold(f64::MIN, f64::max);
    let mut highest = points.iter().filter(|point| height(point) == top);
    wavelength(highest.next()?).filter(|_| highest.next().is_none())
}

/// A step in the image is turned by the camera's matrix, and then each axis takes the sign of the stage's
/// orientation. This is the inverse.
fn to_image(picture: &Variant) -> Option<[[f64; 2]; 2]> {
    let device = picture.get("sPicturePlanes")?.list("sSampleSetting").next()?.get("pDeviceSetting")?;
    let [x, y] = ["m_iXOrientation0", "m_iYOrientation0"]
        .map(|name| device.number(name).filter(|sign| sign.abs() == 1.0));
    let [a, b, c, d] =
        ["dStgLgCT11", "dStgLgCT12", "dStgLgCT21", "dStgLgCT22"].map(|name| picture.number(name));
    let [a, b, c, d] = [x? * a?, x? * b?, y? * c?, y? * d?];
    let determinant = a * d - b * c;
    // It only turns and mirrors.
    ((determinant.abs() - 1.0).abs() < 0.1)
        .then(|| [[d, -b], [-c, a]].map(|row| row.map(|value| value / determinant)))
}
