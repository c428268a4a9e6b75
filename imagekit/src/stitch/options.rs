use super::Scan;
use crate::{Result, register};

/// Settings for [`place`](super::place()).
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct PlaceOptions {
    pub(super) channel: usize,
    pub(super) time: usize,
    pub(super) max_shift: Option<f64>,
}

impl PlaceOptions {
    /// The first channel and time point, with no bound on the stage's error.
    pub fn new() -> Self {
        Self::default()
    }

    /// Registers on this channel, from 0.
    pub fn channel(self, channel: usize) -> Self {
        Self { channel, ..self }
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

    pub(super) fn check(&self, scan: &Scan<'_>) -> Result<()> {
        scan.check_has(self.time, self.channel)?;
        self.max_shift.map_or(Ok(()), |pixels| register::Options::new().max_shift(pixels).check())
    }
}
