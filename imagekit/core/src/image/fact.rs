//! The kinds of metadata that a format may be unable to hold, and the warning that names them.

use std::fmt;

use super::{ChannelInfo, ColorModel, DisplayMode, Metadata, Orientation, PlaneInfo, StagePosition};
use crate::Warning;

/// A kind of [`Metadata`]. It displays as a warning names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fact {
    /// The distance between slices.
    SliceSpacing,
    /// The time between time points.
    Interval,
    /// [`Metadata::name`].
    Name,
    /// [`Metadata::acquired`].
    Date,
    /// [`Metadata::position`].
    Position,
    /// [`PlaneInfo::time`].
    Times,
    /// [`PlaneInfo::exposure`].
    Exposures,
    /// A [`PlaneInfo::position`] that differs from the image's, by more than the slices' spacing explains.
    PlanePositions,
    /// [`PlaneInfo::label`].
    Labels,
    /// [`Metadata::channel_names`].
    ChannelNames,
    /// A [`ChannelInfo::color`] other than white.
    Colors,
    /// A [`ChannelInfo::lut`] that is min-is-white.
    Inversion,
    /// Any other [`ChannelInfo::lut`].
    Luts,
    /// [`ChannelInfo::range`].
    Ranges,
    /// [`ChannelInfo::excitation`] and [`ChannelInfo::emission`].
    Wavelengths,
    /// A [`Metadata::display_mode`] that shows one of several channels at a time.
    DisplayMode,
    /// [`Metadata::info`].
    Info,
    /// That the last channel is opacity.
    Transparency,
    /// [`Metadata::orientation`].
    Orientation,
}

impl Metadata {
    /// The kinds of metadata that it has.
    pub fn facts(&self) -> Vec<Fact> {
        let in_planes = |has: &dyn Fn(PlaneInfo) -> bool| self.planes.iter().any(has);
        let in_channels = |has: fn(&ChannelInfo) -> bool| self.channels.iter().any(has);
        let is_one_at_a_time = self.display_mode.is_some_and(|mode| mode != DisplayMode::Composite);
        [
            (Fact::SliceSpacing, self.calibration.z.is_some() && self.shape.z > 1),
            (Fact::Interval, self.calibration.t.is_some() && self.shape.t > 1),
            (Fact::Name, self.name.is_some()),
            (Fact::Date, self.acquired.is_some()),
            (Fact::Position, self.position != StagePosition::default()),
            (Fact::Times, in_planes(&|plane| plane.time.is_some())),
            (Fact::Exposures, in_planes(&|plane| plane.exposure.is_some())),
            (Fact::PlanePositions, self.has_own_plane_positions()),
            (Fact::Labels, in_planes(&|plane| plane.label.is_some())),
            (Fact::ChannelNames, !self.channel_names.is_empty()),
            (Fact::Colors, in_channels(|channel| channel.color().is_some_and(|color| color != [255; 3]))),
            (
                Fact::Inversion,
                in_channels(|channel| channel.lut.as_ref().is_some_and(|lut| lut.is_inverted())),
            ),
            (
                Fact::Luts,
                in_channels(|channel| {
                    channel.lut.as_ref().is_some_and(|lut| lut.color().is_none() && !lut.is_inverted())
                }),
            ),
            (Fact::Ranges, in_channels(|channel| channel.range.is_some())),
            (Fact::Wavelengths, in_channels(|channel| channel.excitation.or(channel.emission).is_some())),
            (Fact::DisplayMode, is_one_at_a_time && self.shape.c > 1),
            (Fact::Info, self.info.is_some()),
            (Fact::Transparency, matches!(self.color, ColorModel::GrayAlpha | ColorModel::Rgba)),
            (Fact::Orientation, self.orientation != Orientation::Upright),
        ]
        .into_iter()
        .filter_map(|(fact, is_there)| is_there.then_some(fact))
        .collect()
    }

    /// One warning that lists the [facts](Self::facts) that a format does not hold, if there are any.
    ///
    /// ```
    /// use imagekit_core::image::Fact;
    /// use imagekit_core::{Metadata, SampleType, Shape};
    ///
    /// let mut metadata = Metadata::new(Shape::ONE, SampleType::U8);
    /// (metadata.name, metadata.position.x) = (Some("well A1".into()), Some(100.0));
    /// let warning = metadata.unheld("Raw", |fact| fact == Fact::Name).unwrap();
    /// assert_eq!(warning, "Raw cannot hold the stage position");
    /// ```
    pub fn unheld(&self, format: impl fmt::Display, holds: impl Fn(Fact) -> bool) -> Option<Warning> {
        let lost: Vec<_> =
            self.facts().into_iter().filter(|&fact| !holds(fact)).map(|fact| fact.to_string()).collect();
        let list = match lost.split_last()? {
            (only, []) => only.clone(),
            (last, others) => format!("{} or {last}", others.join(", ")),
        };
        Some(format!("{format} cannot hold the {list}").into())
    }

    fn has_own_plane_positions(&self) -> bool {
        /// In µm.
        const ROUNDING: f64 = 1e-6;
        self.shape.planes().zip(self.planes.iter()).any(|(plane, PlaneInfo { position, .. })| {
            let depth = self.calibration.z.unwrap_or(0.0) * plane.z as f64;
            let expected = StagePosition { z: self.position.z.map(|z| z + depth), ..self.position };
            position.iter().zip(expected.iter()).any(|(own, expected)| {
                own.is_some_and(|own| expected.is_none_or(|expected| (own - expected).abs() > ROUNDING))
            })
        })
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::SliceSpacing => "slice spacing",
            Self::Interval => "interval",
            Self::Name => "image name",
            Self::Date => "acquisition date",
            Self::Position => "stage position",
            Self::Times => "planes' times",
            Self::Exposures => "exposure times",
            Self::PlanePositions => "planes' own stage positions",
            Self::Labels => "slice labels",
            Self::ChannelNames => "channel names",
            Self::Colors => "channel colours",
            Self::Inversion => "inverted LUT (min-is-white)",
            Self::Luts => "LUT or palette",
            Self::Ranges => "display ranges",
            Self::Wavelengths => "wavelengths",
            Self::DisplayMode => "display mode",
            Self::Info => "info text",
            Self::Transparency => "transparency (opacity becomes a channel)",
            Self::Orientation => "orientation",
        })
    }
}
