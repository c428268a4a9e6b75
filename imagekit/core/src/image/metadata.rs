use std::sync::Arc;

use super::{Calibration, ChannelInfo, DateTime, DisplayMode, Orientation, PlaneTable, StagePosition};
use crate::{Error, Result, SampleType, Shape};

/// All that is kept of an image besides its pixels. To write a result, clone the input's and change what
/// differs; [`cropped`](Self::cropped), [`rearranged`](Self::rearranged) and [`joined`](Self::joined) keep what still
/// holds of other planes. Writers ignore lists that do not fit the shape, and name what their format cannot hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Metadata {
    /// The length of each axis.
    pub shape: Shape,
    /// The type of the samples.
    pub sample_type: SampleType,
    /// The size of a voxel and the time between frames.
    pub calibration: Calibration,
    /// What the channels are. Writers ignore a model that has another number of channels than the shape.
    pub color: ColorModel,
    /// A name for each channel, or none.
    pub channel_names: Vec<String>,
    /// Whether it is only assumed that the planes lie along z, or a folder's stacks along t. A TIFF file keeps this.
    pub has_assumed_axes: bool,
    /// The colours, display range and wavelengths of each channel, or of none.
    pub channels: Vec<ChannelInfo>,
    /// The time, exposure, stage position and label of each plane.
    pub planes: PlaneTable,
    /// The image's own name, such as its well.
    pub name: Option<String>,
    /// When its acquisition began.
    pub acquired: Option<DateTime>,
    /// Where the stage was for its first slice.
    pub position: StagePosition,
    /// Whether stage positions have no unit, so that µm are only assumed.
    pub has_unitless_position: bool,
    /// Free text: ImageJ's info, or OME's description.
    pub info: Option<Arc<str>>,
    /// How ImageJ shows its channels.
    pub display_mode: Option<DisplayMode>,
    /// How a viewer turns it.
    pub orientation: Orientation,
    /// Whether the other channels are already multiplied by the opacity: TIFF's associated alpha.
    pub is_premultiplied: bool,
    /// Whether it has a [palette](super::Lut::palette), and nobody has said if its colours or their numbers are meant.
    /// Jobs that filter, resample or blend then [refuse](Self::check_values) it.
    pub has_undecided_palette: bool,
    /// Whether its file has ROIs or overlays. They are not read, and so a writer warns of their loss.
    pub has_rois: bool,
    /// Whether its file has other programs' annotations, which are not read either.
    pub has_annotations: bool,
    /// Whether it was stitched here. Though it has a stage position, it is then no tile of the scan beside it.
    pub is_mosaic: bool,
}

/// What an image's channels are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ColorModel {
    /// Any number of independent measurements.
    #[default]
    Channels,
    /// Grey and opacity.
    GrayAlpha,
    /// Red, green and blue.
    Rgb,
    /// Red, green, blue and opacity.
    Rgba,
}

impl Metadata {
    /// An uncalibrated image of independent, unnamed channels.
    pub fn new(shape: Shape, sample_type: SampleType) -> Self {
        Self {
            shape,
            sample_type,
            calibration: Calibration::default(),
            color: ColorModel::default(),
            channel_names: Vec::new(),
            has_assumed_axes: false,
            channels: Vec::new(),
            planes: PlaneTable::default(),
            name: None,
            acquired: None,
            position: StagePosition::default(),
            has_unitless_position: false,
            info: None,
            display_mode: None,
            orientation: Orientation::default(),
            is_premultiplied: false,
            has_undecided_palette: false,
            has_rois: false,
            has_annotations: false,
            is_mosaic: false,
        }
    }

    /// What is known of a channel, which may be nothing.
    pub fn channel(&self, c: usize) -> ChannelInfo {
        self.channels.get(c).cloned().unwrap_or_default()
    }

    /// Sets [`channels`](Self::channels), unless they are not one for each or say nothing. Wavelengths that are not
    /// positive, and ranges that are not finite or do not rise, count as unknown.
    pub fn set_channels(&mut self, channels: impl IntoIterator<Item = ChannelInfo>) {
        let wavelength = |nm: Option<f64>| nm.filter(|nm| nm.is_finite() && *nm > 0.0);
        let checked = |channel: ChannelInfo| ChannelInfo {
            range: channel.range.filter(|[low, high]| low < high && (high - low).is_finite()),
            excitation: wavelength(channel.excitation),
            emission: wavelength(channel.emission),
            ..channel
        };
        self.channels = channels.into_iter().take(self.shape.c.saturating_add(1)).map(checked).collect();
        if self.channels.len() != self.shape.c
            || self.channels.iter().all(|each| *each == ChannelInfo::default())
        {
            self.channels = Vec::new();
        }
    }

    /// Checks that new samples may be computed from the image's.
    ///
    /// # Errors
    /// If it has an [undecided palette](Self::has_undecided_palette).
    pub fn check_values(&self) -> Result<()> {
        if self.has_undecided_palette { Err(Error::UndecidedPalette) } else { Ok(()) }
    }

    /// The sample that stands for 0, or the nearest that the type holds. It is 32768 in ImageJ's signed images.
    pub fn stored_zero(&self) -> f64 {
        self.sample_type.nearest(self.calibration.stored(0.0))
    }
}

impl ColorModel {
    /// Whether the channels are red, green and blue, with or without opacity.
    pub fn is_rgb(self) -> bool {
        matches!(self, Self::Rgb | Self::Rgba)
    }
}
