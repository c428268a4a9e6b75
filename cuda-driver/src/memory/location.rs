use cuda_sys::driver::CUdevice;

use crate::Device;

/// Where the pages of managed memory can lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Location {
    /// In the host's memory.
    Host,
    /// In a GPU's memory.
    Device(Device),
}

impl Location {
    pub(super) fn as_raw(self) -> CUdevice {
        match self {
            Self::Host => -1,
            Self::Device(device) => device.as_raw(),
        }
    }
}
