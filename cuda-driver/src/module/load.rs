//! Loading modules from text, bytes and files.

use std::fmt::Display;
use std::io::{self, Read};
use std::path::{self, Path};
use std::{fs, ptr};

use super::{Image, Interface, JitLogs, JitOptions, Module, Owner};
use crate::compile::calls_device_runtime;
use crate::error::Check;
use crate::{Context, Error, ErrorKind, Ownership, Result};

const MAX_FILE_BYTES: u64 = 1 << 31;

impl Context {
    /// Compiles PTX for the device and loads it.
    ///
    /// # Errors
    /// [`InvalidModule`](ErrorKind::InvalidModule), with the compiler's [`log`](Error::log), if it does not compile.
    pub fn load_ptx(&self, ptx: &str) -> Result<Module> {
        self.load(ptx.as_bytes(), "PTX", None)
    }

    /// Loads PTX, a cubin or a fatbin, told apart by content.
    ///
    /// # Errors
    /// [`InvalidModule`](ErrorKind::InvalidModule) if it is none of these, is truncated, or does not suit the
    /// device.
    #[doc(alias = "cuModuleLoadData")]
    #[doc(alias = "cuModuleLoadFatBinary")]
    pub fn load_module(&self, bytes: &[u8]) -> Result<Module> {
        self.load(bytes, "a module", None)
    }

    /// Like [`load_module`](Self::load_module), with options for compiling PTX.
    ///
    /// # Errors
    /// As that, and [`InvalidInput`](ErrorKind::InvalidInput) if an option is out of its range.
    #[doc(alias = "cuModuleLoadDataEx")]
    pub fn load_with(&self, code: impl AsRef<[u8]>, options: &JitOptions) -> Result<Module> {
        self.load_as(code.as_ref(), "a module", None, options)
    }

    /// Loads a file of PTX, a cubin or a fatbin, of up to 2 GiB.
    ///
    /// # Errors
    /// [`Io`](ErrorKind::Io), with the absolute path, if it cannot be read; else as
    /// [`load_module`](Self::load_module).
    #[doc(alias = "cuModuleLoad")]
    pub fn load_file(&self, path: impl AsRef<Path>) -> Result<Module> {
        let path = path.as_ref();
        self.load(&read_file(path, "the module")?, format_args!("{path:?}"), None)
    }

    /// `known` is the interface of machine code that was made from PTX.
    pub(crate) fn load(&self, bytes: &[u8], what: impl Display, known: Option<Interface>) -> Result<Module> {
        self.load_as(bytes, what, known, &JitOptions::new())
    }

    fn load_as(
        &self,
        bytes: &[u8],
        what: impl Display,
        known: Option<Interface>,
        options: &JitOptions,
    ) -> Result<Module> {
        let (major, minor) = self.limits().compute_capability;
        let image = Image::new(bytes)
            .map_err(|cause| Error::new(ErrorKind::InvalidModule, format_args!("loading {what}: {cause}")))?;
        let built_for = image.architecture().map(|sm| format!(", a cubin for sm_{sm},")).unwrap_or_default();
        let (mut raw, mut log) = (ptr::null_mut(), String::new());
        self.allocating(|| {
            let mut logs = JitLogs::new(options, false)?;
            let (count, options, values) = logs.options();
            // SAFETY: the image's extents were checked, and the logs are as long as their options say.
            self.loading(|| unsafe {
                self.api().cuModuleLoadDataEx(&mut raw, image.as_ptr(), count, options, values)
            })
            .check(format_args!("loading {what}{built_for} on sm_{major}{minor}"))
            .map_err(|error| explain(error.with_log(&logs.errors()), image.ptx(), 10 * major + minor))?;
            log = logs.notes();
            Ok(())
        })?;
        let interface = known.unwrap_or_else(|| {
            let mut interface = Interface::default();
            interface.add(&image);
            interface
        });
        Ok(Module::new(self, raw, Owner::Module(Ownership::Owned), interface, log))
    }
}

/// Adds the remedy for PTX that is sound, and yet does not load on a device of this architecture.
fn explain(error: Error, ptx: Option<&str>, device: u32) -> Error {
    let Some(ptx) = ptx.filter(|_| error.kind() == ErrorKind::InvalidModule) else { return error };
    if let Some(header) = cuda_ptx::header(ptx).ok().filter(|header| !header.runs_on(device)) {
        let target = header.targets.join(", ");
        error.with_remedy(format_args!(
            "its target is {target}: compile it for compute_{device} or an earlier one"
        ))
    } else if calls_device_runtime(ptx) {
        error.with_remedy("it calls CUDA's device runtime: link it with `Linker::device_runtime`")
    } else {
        error
    }
}

/// Reads a file of up to 2 GiB. The error has the absolute path.
pub(crate) fn read_file(path: &Path, what: &str) -> Result<Vec<u8>> {
    read(path).map_err(|error| {
        let base = if path.is_relative() { ", which starts from the working directory" } else { "" };
        let path = path::absolute(path).unwrap_or_else(|_| path.to_owned());
        Error::new(ErrorKind::Io, format_args!("reading {what} {path:?}: {error}; check the path{base}"))
    })
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other("it is larger than 2 GiB");
    let (file, mut bytes) = (fs::File::open(path)?, Vec::new());
    if file.metadata()?.len() > MAX_FILE_BYTES {
        return Err(too_large());
    }
    // A pipe or a device does not tell its length.
    if file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(too_large());
    }
    Ok(bytes)
}
