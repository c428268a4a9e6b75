//! Loading PTX by way of a library, which lets threads compile at once.

use std::ptr::null_mut;

use super::{Image, Interface, Module, Owner};
use crate::error::Check;
use crate::handle::Handle;
use crate::{Context, Result};

impl Context {
    /// As [`load_ptx`](Self::load_ptx), but other threads can compile, allocate and launch meanwhile. There is no log.
    ///
    /// The driver holds a context's lock while it compiles a module, but not while it compiles a library. Unless its loading
    /// is lazy, it puts a library into every context of the process.
    #[doc(hidden)]
    pub fn load_ptx_concurrently(&self, ptx: &str) -> Result<Module> {
        // The ordinary way serves where there are no libraries, and explains a failure.
        self.load_library(ptx).map_or_else(|| self.load_ptx(ptx), Ok)
    }

    fn load_library(&self, ptx: &str) -> Option<Module> {
        let (api, image, _current) = (self.api(), Image::new(ptx.as_bytes()).ok()?, self.enter().ok()?);
        let (mut library, mut module) = (null_mut(), null_mut());
        // SAFETY: the image ends in a NUL, and without options the driver copies it; each call writes one handle.
        self.loading(|| unsafe {
            api.cuLibraryLoadData(
                &mut library,
                image.as_ptr(),
                null_mut(),
                null_mut(),
                0,
                null_mut(),
                null_mut(),
                0,
            )
            .check("loading a library")?;
            let found = api.cuLibraryGetModule(&mut module, library).check("finding a library's module");
            found.inspect_err(|_| _ = api.cuLibraryUnload(library))
        })
        .ok()?;
        let mut interface = Interface::default();
        interface.add(&image);
        Some(Module::new(self, module, Owner::Library(Handle(library)), interface, String::new()))
    }
}
