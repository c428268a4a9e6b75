use cuda_sys::driver::{CUdevice, CUmem_advise};

use super::Location;

/// How managed memory will be used, for [`DeviceSlice::advise`](crate::DeviceSlice::advise). It changes only speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Advice {
    /// Whether it is seldom written, so that each reader should keep a copy.
    ReadMostly(bool),
    /// Where its pages should stay, if anywhere.
    PreferredLocation(Option<Location>),
    /// Keep it mapped there, so that using it does not move it.
    AccessedBy(Location),
    /// Takes [`AccessedBy`](Self::AccessedBy) back.
    NotAccessedBy(Location),
}

impl Advice {
    pub(super) fn as_raw(self) -> (CUmem_advise, CUdevice) {
        use CUmem_advise as Raw;
        let (advice, location) = match self {
            Self::ReadMostly(true) => (Raw::CU_MEM_ADVISE_SET_READ_MOSTLY, Location::Host),
            Self::ReadMostly(false) => (Raw::CU_MEM_ADVISE_UNSET_READ_MOSTLY, Location::Host),
            Self::PreferredLocation(Some(at)) => (Raw::CU_MEM_ADVISE_SET_PREFERRED_LOCATION, at),
            Self::PreferredLocation(None) => (Raw::CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION, Location::Host),
            Self::AccessedBy(at) => (Raw::CU_MEM_ADVISE_SET_ACCESSED_BY, at),
            Self::NotAccessedBy(at) => (Raw::CU_MEM_ADVISE_UNSET_ACCESSED_BY, at),
        };
        (advice, location.as_raw())
    }
}
