//! Letting the kernels of one GPU use the memory of another.

use std::sync::Arc;

use cuda_sys::driver::{CUmemAccess_flags, CUmemAccessDesc, CUmemLocationType, CUresult};

use super::Context;
use crate::error::{Check, ensure};
use crate::handle::lock;
use crate::{Device, Error, ErrorKind, Result};

impl Device {
    /// Whether this device's kernels can be given access to the memory of `peer`. A device is not its own peer.
    ///
    /// # Errors
    /// If the driver fails.
    pub fn can_access_peer(&self, peer: Device) -> Result<bool> {
        let mut can = 0;
        if *self != peer {
            crate::host::ensure_outside()?;
            // SAFETY: writes one integer.
            unsafe { self.api.cuDeviceCanAccessPeer(&mut can, self.as_raw(), peer.as_raw()) }
                .check("asking about peer access")?;
        }
        Ok(can != 0)
    }
}

impl Context {
    /// Lets this context's streams use the linear and pitched buffers of `peer`, present and future, as their own.
    ///
    /// It works one way, and lasts as long as both contexts; calling it again does nothing. Copies between contexts
    /// work without it, but may then pass through the host.
    ///
    /// # Errors
    /// [`InvalidInput`](ErrorKind::InvalidInput) if both are on one device, and
    /// [`Unsupported`](ErrorKind::Unsupported) unless [`Device::can_access_peer`].
    pub fn enable_peer_access(&self, peer: &Context) -> Result<()> {
        let (own, other) = (self.device().ordinal(), peer.device().ordinal());
        let operation = format_args!("giving device {own} access to device {other}");
        ensure!(
            own != other,
            "{operation}: peers must be different devices; use one context, or copy the data"
        );
        if !self.device().can_access_peer(peer.device())? {
            let message =
                format!("{operation}: they are not linked (see `nvidia-smi topo -m`); copy the data");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let _current = self.enter()?;
        // SAFETY: both contexts are alive.
        match unsafe { self.api().cuCtxEnablePeerAccess(peer.as_raw(), 0) } {
            Ok(CUresult::CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) => {}
            outcome => outcome.check(operation)?,
        }
        // A pool belongs to a device, and is not covered by its context's peers.
        if let Some(pool) = peer.pool() {
            let flags = CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
            let mut access = CUmemAccessDesc { flags, ..Default::default() };
            access.location.type_ = CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
            access.location.id = own as i32;
            // SAFETY: the pool is alive; reads one descriptor.
            unsafe { self.api().cuMemPoolSetAccess(pool, &access, 1) }.check(operation)?;
        }
        let mut peers = lock(&self.0.peers);
        peers.retain(|known| known.strong_count() > 0 && known.as_ptr() != Arc::as_ptr(&peer.0));
        peers.push(Arc::downgrade(&peer.0));
        Ok(())
    }

    /// Whether [`enable_peer_access`](Self::enable_peer_access) has succeeded for `peer`.
    pub fn has_peer_access(&self, peer: &Context) -> bool {
        lock(&self.0.peers).iter().any(|known| known.as_ptr() == Arc::as_ptr(&peer.0))
    }
}
