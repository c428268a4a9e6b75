use super::Scan;
use crate::camera::sample::leading_channel;
use crate::{Mask, Result, register};

/// Settings for [`place`](super::place()).
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct PlaceOptions {
    pub(super) channel: Option<usize>,
    pub(super) time: usize,
    pub(super) max_shift: Option<f64>,
    pub(super) mask: Option<Mask>,
}

impl PlaceOptions {
    /// The first channel that has content, beginning with green in RGB tiles, and the first time point, with no bound on the stage's error.
    pub fn new() -> Self {
        Self::default()
    }

    /// Registers on this channel, from 0.
    pub fn channel(self, channel: usize) -> Self {
        Self { channel: Some(channel), ..self }
    }

    /// Registers on this time point, from 0.
    pub fn time(self, time: usize) -> Self {
        Self { time, ..self }
    }

    /// Takes no offset between neighbours that differs from the layout's by more than this many pixels
    /// along an axis.
    pub fn max_shift(self, pixels: f64) -> Self {
        Self { max_shift: Some(pixels), ..self }
    }

    /// Leaves pixels of every tile out, beside those that are left out anyway: NaN, constant rims and overlays.
    pub fn mask(self, mask: Mask) -> Self {
        Self { mask: Some(mask), ..self }
    }

    /// Checks them, and returns the channel to register on.
    pub(super) fn channel_in(&self, scan: &Scan<'_>) -> Result<usize> {
        scan.check_has(self.time, self.channel.unwrap_or(0))?;
        self.max_shift.map_or(Ok(()), |pixels| register::Options::new().max_shift(pixels).check())?;
        self.mask
            .iter()
            .try_for_each(|mask| scan.tiles.iter().try_for_each(|tile| mask.check_fits(tile.size)))?;
        // A colour camera has twice as many green sensors as red or blue ones.
        let channels = if scan.is_rgb() { vec![1, 0, 2] } else { (0..scan.channel_count()).collect() };
        let frames: Vec<_> = scan.sources.iter().map(|source| (&**source as _, self.time)).collect();
        self.channel.map_or_else(|| leading_channel(&frames, &channels), Ok)
    }
}
