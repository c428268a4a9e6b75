use cuda_sys::driver::{CUdevice_attribute, CUresult};

use crate::driver::{Device, Failure, lock};
use crate::{Finding, Model, Usage};

/// A simulated device: its settings, what was done on it, and what it holds.
///
/// A test that adds a card of its own is not disturbed by other tests of the process, and disturbs none.
///
/// ```
/// use cuda_sim::{Card, Usage};
///
/// cuda_sim::simulate();
/// let card = Card::add();
/// card.set_memory(1 << 20);
/// // Run the code under test on device `card.ordinal()`, and drop what it made.
/// assert_eq!(card.findings(), []);
/// assert_eq!(card.leaks(), Usage::default());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Card {
    ordinal: usize,
}

impl Card {
    /// Device 0, which is always there.
    pub const fn first() -> Self {
        Self { ordinal: 0 }
    }

    /// Adds a device, which stays for the rest of the process. All devices can be peers.
    pub fn add() -> Self {
        Self { ordinal: lock().add_device() }
    }

    /// The number by which the driver knows it.
    pub const fn ordinal(self) -> usize {
        self.ordinal
    }

    /// Sets the size of its memory, which is 4 GiB at first. What is allocated stays.
    pub fn set_memory(self, bytes: usize) {
        self.with(|device| device.memory = bytes);
    }

    /// Gives it the compute capability and the limits of `model`. Do this before making a context on it.
    pub fn set_model(self, model: Model) {
        self.with(|device| device.attributes.set_model(model));
    }

    /// Changes an attribute, such as a limit, the compute capability or whether there are memory pools.
    pub fn set_attribute(self, attribute: CUdevice_attribute, value: i32) {
        self.with(|device| device.attributes.set(attribute, value));
    }

    /// Sets whether a download of memory that was never written is a [`Finding`], as it is at first.
    ///
    /// Turn it off for structs whose padding a kernel leaves out.
    pub fn set_checks_downloads(self, checks: bool) {
        self.with(|device| device.checks_downloads = checks);
    }

    /// Makes one call of the entry point `name`, such as `cuMemAlloc_v2`, do nothing and return `code`, after
    /// `skip` such calls have gone through. cuFFT returns its nearest code.
    pub fn fail_call(self, name: &str, skip: usize, code: CUresult) {
        self.with(|device| device.failures.push(Failure { name: Some(name.to_owned()), skip, code }));
    }

    /// Like [`fail_call`](Self::fail_call), for whichever call comes after `skip` others.
    ///
    /// Calls that give a resource back or switch contexts are neither failed nor counted, since no caller could
    /// avoid a leak then.
    pub fn fail_any_call(self, skip: usize, code: CUresult) {
        self.with(|device| device.failures.push(Failure { name: None, skip, code }));
    }

    /// Withdraws the failures that have not happened yet, and returns how many those are.
    pub fn cancel_failures(self) -> usize {
        self.with(|device| std::mem::take(&mut device.failures).len())
    }

    /// How often the entry point `name` has been called for this device.
    pub fn calls(self, name: &str) -> usize {
        self.with(|device| device.calls.get(name).copied().unwrap_or(0))
    }

    /// How many PTX instructions that compute with, compare or convert `f64` its kernels have run, once for each warp.
    /// Most cards run them at 1/64 of the rate of `f32`.
    pub fn f64_instructions(self) -> u64 {
        self.with(|device| device.f64_instructions)
    }

    /// The bugs found so far, oldest first. Work that nothing has waited for has not run yet.
    pub fn findings(self) -> Vec<Finding> {
        self.with(|device| device.findings.clone())
    }

    /// What it holds now.
    pub fn usage(self) -> Usage {
        lock().usage(self.ordinal, Usage::default())
    }

    /// What it holds now, and what went only because its context was destroyed.
    pub fn leaks(self) -> Usage {
        let state = lock();
        state.usage(self.ordinal, state.devices[self.ordinal].swept)
    }

    fn with<R>(self, action: impl FnOnce(&mut Device) -> R) -> R {
        action(&mut lock().devices[self.ordinal])
    }
}
