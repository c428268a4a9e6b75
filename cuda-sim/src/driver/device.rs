//! Devices, and the failures that a test has ordered on them.

use std::collections::HashMap;
use std::ffi::{CStr, c_char};

use cuda_sys::driver::{CUarray_format, CUdevice, CUdevice_attribute, CUresult, CUuuid};

use super::attributes::Attributes;
use super::codes::*;
use super::context::Context;
use super::image::Element;
use super::memory::Pool;
use super::{Call, Id, Result, State, require};
use crate::abi::{Out, write_text};
use crate::{Finding, Usage};

/// Each device has a PCI bus to itself, and a domain has so many.
const BUSES: usize = 256;

pub(crate) struct Device {
    /// The size of its memory.
    pub memory: usize,
    pub attributes: Attributes,
    pub checks_downloads: bool,
    pub failures: Vec<Failure>,
    pub calls: HashMap<&'static str, usize>,
    pub f64_instructions: u64,
    pub findings: Vec<Finding>,
    /// What was still there when its context was destroyed.
    pub swept: Usage,
    pub(super) primary: Id,
    /// How often the primary context is retained.
    pub(super) retains: usize,
    pub(super) default_pool: Id,
    /// The pool of `cuMemAllocAsync`.
    pub(super) pool: Id,
}

/// A call that is to fail.
pub(crate) struct Failure {
    /// `None` for any that [`is_fair_to_fail`].
    pub name: Option<String>,
    pub skip: usize,
    pub code: CUresult,
}

impl Device {
    /// Counts a call, and fails it if that was ordered.
    pub(super) fn admit(&mut self, name: &'static str) -> Result {
        *self.calls.entry(name).or_default() += 1;
        let mut outcome = Ok(());
        self.failures.retain_mut(|failure| {
            if failure.name.as_ref().map_or_else(|| is_fair_to_fail(name), |wanted| wanted == name) {
                let Some(left) = failure.skip.checked_sub(1) else {
                    outcome = Err(failure.code);
                    return false;
                };
                failure.skip = left;
            }
            true
        });
        outcome
    }
}

fn is_fair_to_fail(name: &str) -> bool {
    !["Free", "Destroy", "Release", "Unload", "Unregister", "Unmap", "Close", "Current"]
        .iter()
        .any(|word| name.contains(word))
}

impl State {
    pub fn add_device(&mut self) -> usize {
        let ordinal = self.devices.len();
        let pool = self.pools.add(Pool::new(ordinal));
        self.devices.push(Device {
            memory: 4 << 30,
            attributes: Attributes::default(),
            checks_downloads: true,
            failures: Vec::new(),
            calls: HashMap::new(),
            f64_instructions: 0,
            findings: Vec::new(),
            swept: Usage::default(),
            primary: self.contexts.add(Context::new(ordinal, 0, false)),
            retains: 0,
            default_pool: pool,
            pool,
        });
        ordinal
    }
}

impl Call {
    /// The attributes of a context's device.
    pub(super) fn attributes(&mut self, context: Id) -> Result<&Attributes> {
        let device = self.enter(context)?;
        Ok(&self.devices[device].attributes)
    }
}

pub(super) fn cuInit(call: &mut Call, flags: u32) -> Result {
    require(flags == 0, INVALID_VALUE)?;
    call.is_initialized = true;
    Ok(())
}

pub(super) fn cuDriverGetVersion(_: &mut Call, out: Out<i32>) -> Result {
    out.set(13_000)
}

pub(super) fn cuDeviceGetCount(call: &mut Call, out: Out<i32>) -> Result {
    out.set(call.devices.len() as i32)
}

pub(super) fn cuDeviceGet(call: &mut Call, out: Out<CUdevice>, ordinal: i32) -> Result {
    call.device(ordinal)?;
    out.set(ordinal)
}

pub(super) fn cuDeviceGetName(call: &mut Call, buffer: *mut c_char, room: i32, device: CUdevice) -> Result {
    answer_text(call, buffer, room, device, "Simulated GPU")
}

pub(super) fn cuDeviceGetPCIBusId(
    call: &mut Call,
    buffer: *mut c_char,
    room: i32,
    device: CUdevice,
) -> Result {
    let (domain, bus) = (device as usize / BUSES, device as usize % BUSES);
    answer_text(call, buffer, room, device, &format!("{domain:04X}:{bus:02X}:00.0"))
}

pub(super) fn cuDeviceGetByPCIBusId(call: &mut Call, out: Out<CUdevice>, address: &CStr) -> Result {
    let address = address.to_string_lossy();
    let fields = address.split([':', '.']).map(|field| usize::from_str_radix(field, 16));
    let fields = fields.collect::<std::result::Result<Vec<_>, _>>().map_err(|_| INVALID_VALUE)?;
    let (domain, bus, slot) = match (address.matches(':').count(), &fields[..]) {
        (2, [domain, bus, slot @ ..]) => (*domain, *bus, slot),
        (1, [bus, slot @ ..]) => (0, *bus, slot),
        _ => return Err(INVALID_VALUE),
    };
    require(bus < BUSES && slot.iter().all(|&field| field == 0), INVALID_DEVICE)?;
    out.set(call.device(domain.saturating_mul(BUSES).saturating_add(bus))? as CUdevice)
}

pub(super) fn cuDeviceGetLuid(call: &mut Call, _: *mut c_char, _: *mut u32, device: CUdevice) -> Result {
    call.device(device).and(Err(NOT_SUPPORTED))
}

fn answer_text(call: &mut Call, buffer: *mut c_char, room: i32, device: CUdevice, text: &str) -> Result {
    call.device(device)?;
    require(!buffer.is_null() && room > 0, INVALID_VALUE)?;
    // SAFETY: the C contract gives the buffer this much room.
    unsafe { write_text(buffer.cast(), room as usize, text) };
    Ok(())
}

pub(super) fn cuDeviceGetUuid(call: &mut Call, out: Out<CUuuid>, device: CUdevice) -> Result {
    let number = u128::from_be_bytes(*b"cuda-sim\0\0\0\0\0\0\0\0") + call.device(device)? as u128;
    out.set(CUuuid { bytes: number.to_be_bytes().map(|byte| byte as c_char) })
}

pub(super) fn cuDeviceTotalMem_v2(call: &mut Call, out: Out<usize>, device: CUdevice) -> Result {
    let device = call.device(device)?;
    out.set(call.devices[device].memory)
}

pub(super) fn cuDeviceGetAttribute(
    call: &mut Call,
    out: Out<i32>,
    attribute: CUdevice_attribute,
    device: CUdevice,
) -> Result {
    let device = call.device(device)?;
    out.set(match attribute {
        CUdevice_attribute::CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID => (device / BUSES) as i32,
        CUdevice_attribute::CU_DEVICE_ATTRIBUTE_PCI_BUS_ID => (device % BUSES) as i32,
        _ => call.devices[device].attributes.get(attribute).ok_or(INVALID_VALUE)?,
    })
}

pub(super) fn cuDeviceGetTexture1DLinearMaxWidth(
    call: &mut Call,
    out: Out<usize>,
    format: CUarray_format,
    channels: u32,
    device: CUdevice,
) -> Result {
    let device = call.device(device)?;
    out.set(Element::new(format, channels)?.max_linear_width(&call.devices[device].attributes))
}

pub(super) fn cuDeviceCanAccessPeer(
    call: &mut Call,
    out: Out<i32>,
    device: CUdevice,
    peer: CUdevice,
) -> Result {
    out.set(i32::from(call.device(device)? != call.device(peer)?))
}
