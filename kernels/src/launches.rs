//! Cutting work into launches that a display's watchdog lets finish.
//!
//! A kernel that runs at the speed of memory needs none of this: any card goes through all of its own in a fraction of a
//! second.

use std::collections::BTreeMap;
use std::ops::{Mul, Range};
use std::sync::{Mutex, PoisonError};

use cuda_driver::{Device, DeviceAttribute, Result, Stream};

use crate::kernels::{THREADS, blocks};

/// How long a launch may take. Windows resets a card after two seconds, so one that is 20 times slower is still in time.
const MILLISECONDS: f64 = 80.0;
/// The instructions that a multiprocessor of Turing runs in a cycle, for one thread each. Later ones run twice as many.
const PER_CYCLE: f64 = 64.0;

/// What one launch may do on a device.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    pub multiprocessors: usize,
    /// The clock cycles of each.
    pub cycles: f64,
    /// How many instructions one in `f64` counts as.
    f64_weight: f64,
}

impl Allowance {
    /// The driver can be slow to tell these attributes, so each device is asked once.
    pub fn of(device: &Device) -> Result<Self> {
        static KNOWN: Mutex<BTreeMap<usize, Allowance>> = Mutex::new(BTreeMap::new());
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&allowance) = known.get(&device.ordinal()) {
            return Ok(allowance);
        }
        let value = |attribute| device.attribute(attribute).map(f64::from);
        let allowance = Self {
            multiprocessors: device.limits()?.multiprocessors,
            cycles: MILLISECONDS * value(DeviceAttribute::CU_DEVICE_ATTRIBUTE_CLOCK_RATE)?,
            f64_weight: value(DeviceAttribute::CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)?,
        };
        known.insert(device.ordinal(), allowance);
        Ok(allowance)
    }
}

/// About how many instructions a thread runs at most.
#[derive(Clone, Copy)]
pub(crate) struct Cost {
    pub plain: usize,
    pub f64: usize,
}

impl Cost {
    pub const fn plain(plain: usize) -> Self {
        Self { plain, f64: 0 }
    }
}

impl Mul<usize> for Cost {
    type Output = Self;

    fn mul(self, times: usize) -> Self {
        Self { plain: self.plain.saturating_mul(times), f64: self.f64.saturating_mul(times) }
    }
}

/// The blocks of each launch, of `parts` for each of `items` in all.
pub(crate) fn launches(
    stream: &Stream,
    [items, parts]: [usize; 2],
    cost: Cost,
) -> Result<impl Iterator<Item = Range<usize>> + use<>> {
    let Allowance { multiprocessors, cycles, f64_weight } = Allowance::of(&stream.context().device())?;
    let instructions = PER_CYCLE * cycles * multiprocessors as f64;
    let of_block = THREADS as f64 * (cost.plain as f64 + f64_weight * cost.f64 as f64);
    Ok(pieces(blocks(items, parts)?, ((instructions / of_block) as usize).max(1)))
}

/// `0..len` in pieces of `each`, and a last one that may be shorter.
pub(crate) fn pieces(len: usize, each: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(each).map(move |start| start..len.min(start.saturating_add(each)))
}
