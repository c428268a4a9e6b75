use cuda_driver::{DeviceBuffer, Result, Stream};

use super::FusedShape;
use crate::weights::{check_guard, tables};
use crate::{Gains, Size};

/// How a cross-power `c` is weighted, as `gains · c / (|c| + guard)`, and where its peaks are sought.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Whitening {
    /// The gain of each ring of frequency.
    pub gains: Gains,
    /// It must be positive.
    pub guard: f64,
    /// The largest shift along each axis.
    pub reach: Size,
}

impl Whitening {
    pub(super) fn table(&self, stream: &Stream) -> Result<DeviceBuffer<f32>> {
        tables(stream, std::slice::from_ref(&self.gains))
    }

    /// The guard for spectra as they are stored.
    pub(super) fn guard_at(&self, shape: FusedShape) -> Result<f32> {
        check_guard(self.guard)?;
        let scale: f64 = shape.scales().iter().product();
        Ok(((self.guard * scale * scale) as f32).max(f32::MIN_POSITIVE))
    }
}
