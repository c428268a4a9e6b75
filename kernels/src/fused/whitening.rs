use cuda_driver::{DeviceBuffer, Result, Stream};

use crate::weights::tables;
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
}
