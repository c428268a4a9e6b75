//! Modules, and the kernels and variables in them.

mod cluster;
mod function;
mod hints;
mod image;
mod interface;
mod jit_logs;
mod jit_options;
mod library;
mod load;
mod lookup;
pub(crate) mod names;
mod occupancy;
mod parameter;
mod variables;

use std::any::type_name;
use std::collections::HashMap;
use std::ffi::CString;
use std::fmt;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use cuda_sys::driver::{CUlibrary, CUmodule};
use function::Kernel;
pub use function::{Function, FunctionAttribute};
pub use hints::ClusterScheduling;
pub(crate) use image::{Image, is_path};
pub(crate) use interface::Interface;
pub(crate) use jit_logs::JitLogs;
pub use jit_options::JitOptions;
pub(crate) use load::read_file;
pub use occupancy::Occupancy;
pub use parameter::Parameter;

use crate::error::ensure;
use crate::handle::Handle;
use crate::memory::{Backing, Storage, element_size};
use crate::reference::Bindings;
use crate::{Context, DeviceBuffer, Error, Ownership, Resource, Result, Tracker};

/// Loaded GPU code. Clones are cheap and refer to the same module.
///
/// Make one with [`Context::load_ptx`], [`Context::load_module`], [`Context::load_file`] or
/// [`Context::compile`]. It is unloaded with the last of its clones, functions and globals, which waits for its kernels.
#[doc(alias = "cuModuleUnload")]
#[derive(Clone)]
pub struct Module(Arc<Shared>);

struct Shared {
    raw: Handle<CUmodule>,
    owner: Owner,
    interface: Interface,
    log: String,
    bindings: Bindings,
    /// The kernels that have been looked up, under each name that found them, so that each is examined once.
    kernels: Mutex<HashMap<String, Arc<Kernel>>>,
    tracker: Tracker,
}

/// What a module is unloaded with.
#[derive(Clone, Copy)]
enum Owner {
    Module(Ownership),
    Library(Handle<CUlibrary>),
}

impl Module {
    fn new(context: &Context, raw: CUmodule, owner: Owner, interface: Interface, log: String) -> Self {
        let (bindings, kernels, tracker) = (Bindings::default(), Mutex::default(), Tracker::new(context));
        Self(Arc::new(Shared { raw: Handle(raw), owner, interface, log, bindings, kernels, tracker }))
    }

    /// Wraps a module that other code loaded.
    ///
    /// # Safety
    /// `raw` is a live module of `context`, kept as [`Ownership`] says.
    pub unsafe fn from_raw(context: &Context, raw: CUmodule, ownership: Ownership) -> Self {
        Self::new(
            context,
            raw,
            Owner::Module(ownership),
            Interface { is_partial: true, ..Interface::default() },
            String::new(),
        )
    }

    /// The driver's handle.
    pub fn as_raw(&self) -> CUmodule {
        self.0.raw.0
    }

    /// The context that the module is loaded in.
    #[inline]
    pub fn context(&self) -> &Context {
        self.0.tracker.context()
    }

    /// The module, to declare as read by foreign code that launches its kernels.
    #[inline]
    pub fn resource(&self) -> Resource<'_> {
        self.0.tracker.resource()
    }

    /// The warnings and remarks of the driver's compiler; see [`JitOptions::verbose`].
    pub fn log(&self) -> &str {
        &self.0.log
    }

    pub(crate) fn interface(&self) -> &Interface {
        &self.0.interface
    }

    #[inline]
    pub(crate) fn bindings(&self) -> &Bindings {
        &self.0.bindings
    }

    /// A `__device__` or `__constant__` variable, as a buffer. Its uses are ordered with the module's kernels.
    ///
    /// A C++ variable has its namespaces, as in `cfg::gain`.
    ///
    /// Each call gives another handle to the same bytes, so `&mut` on one does not keep the others from being used.
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) if there is none, and [`InvalidInput`](crate::ErrorKind::InvalidInput) if it
    /// is not a whole number of aligned `T`.
    #[doc(alias = "cuModuleGetGlobal")]
    pub fn global<T: Pod>(&self, name: &str) -> Result<DeviceBuffer<T>> {
        let (context, (address, bytes)) = (self.context(), self.find_variable(name)?);
        let operation = format_args!("finding the module's variable {name:?}");
        let (size, align) = (element_size::<T>(), align_of::<T>());
        ensure!(
            bytes.is_multiple_of(size) && address.is_multiple_of(align as u64),
            "{operation}: its {bytes} bytes are not whole, aligned elements of {}; check the type",
            type_name::<T>()
        );
        Ok(DeviceBuffer::within(Storage::new(context, Backing::Global(self.clone())), address, bytes / size))
    }
}

pub(crate) fn c_name(name: &str) -> Result<CString> {
    CString::new(name).map_err(|_| Error::invalid_input(format_args!("the name {name:?} has a NUL in it")))
}

impl Drop for Shared {
    fn drop(&mut self) {
        let (api, raw, owner) = (self.tracker.context().api(), self.raw, self.owner);
        self.tracker.release(move || match owner {
            // SAFETY: the module is ours, and idle.
            Owner::Module(Ownership::Owned) => _ = unsafe { api.cuModuleUnload(raw.get()) },
            // SAFETY: the library is ours, and its only module in use is idle.
            Owner::Library(library) => _ = unsafe { api.cuLibraryUnload(library.get()) },
            Owner::Module(_) => {}
        });
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module").field("raw", &self.as_raw()).field("context", self.context()).finish()
    }
}
