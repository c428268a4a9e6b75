//! Loading modules from text, bytes and files.

use std::fmt::Display;
use std::io::{self, Read};
use std::path::{self, Path};
use std::{fs, ptr};

use super::{Image, Interface, JitLogs, Module};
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
    pub fn load_module(&self, bytes: &[u8]) -> Result<Module> {
        self.load(bytes, "a module", None)
    }

    /// Loads a file of PTX, a cubin or a fatbin, of up to 2 GiB.
    ///
    /// # Errors
    /// [`Io`](ErrorKind::Io), with the absolute path, if it cannot be read; else as
    /// [`load_module`](Self::load_module).
    pub fn load_file(&self, path: impl AsRef<Path>) -> Result<Module> {
        let path = path.as_ref();
        self.load(&read_file(path, "the module")?, format_args!("{path:?}"), None)
    }

    /// `known` is the interface of machine code that was made from PTX.
    pub(crate) fn load(&self, bytes: &[u8], what: impl Display, known: Option<Interface>) -> Result<Module> {
        let (major, minor) = self.limits().compute_capability;
        let image = Image::new(bytes)
            .map_err(|cause| Error::new(ErrorKind::InvalidModule, format_args!("loading {what}: {cause}")))?;
        let built_for = image.architecture().map(|sm| format!(", a cubin for sm_{sm},")).unwrap_or_default();
        let mut raw = ptr::null_mut();
        self.allocating(|| {
            let mut logs = JitLogs::new();
            let (count, options, values) = logs.options();
            // SAFETY: the image's extents were checked, and the logs are as long as their options say.
            self.loading(|| unsafe {
                self.api().cuModuleLoadDataEx(&mut raw, image.as_ptr(), count, options, values)
            })
            .check(format_args!("loading {what}{built_for} on sm_{major}{minor}"))
            .map_err(|error| error.with_log(&logs.errors()))
        })?;
        let interface = known.unwrap_or_else(|| {
            let mut interface = Interface::default();
            interface.add(&image);
            interface
        });
        Ok(Module::new(self, raw, Ownership::Owned, interface))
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
