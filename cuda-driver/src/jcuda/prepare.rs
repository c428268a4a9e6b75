//! Compiling a `.cu` file to a file beside it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::nvcc_arguments::configure;
use super::references::with_references;
use crate::error::ensure;
use crate::{Compiler, Context, Error, ErrorKind, Program, Result, Target};

/// The oldest architecture that CUDA 12 and 13 both compile for.
const PTX_ARCHITECTURE: u32 = 75;

/// Compiles `NAME.cu` to `NAME.ptx` beside it, for `compute_75`, and returns that path. It needs NVRTC, but no GPU.
///
/// The file always matches the source, its headers and the arguments, which are taken as by
/// [`KernelLauncher`](super::KernelLauncher#compiling). It is not touched if it does already, or if compiling fails.
/// A driver refuses PTX from a newer toolkit than itself; [`Context::compile`] has no such limit.
///
/// # Errors
/// As [`Program::from_file`] and [`Compiler::compile`]; [`Io`](ErrorKind::Io) if the file cannot be written;
/// [`InvalidInput`](ErrorKind::InvalidInput) if an argument, such as `-dlto`, asks for another kind of output.
pub fn prepare_ptx_file(source: impl AsRef<Path>, nvcc_arguments: &[&str]) -> Result<PathBuf> {
    prepare(source.as_ref(), "ptx", Target::Ptx(PTX_ARCHITECTURE), nvcc_arguments)
}

/// Like [`prepare_ptx_file`], to `NAME.cubin` for the device of `context`.
///
/// Launches from a cubin are checked only for the number and the sizes of their arguments.
///
/// # Errors
/// As [`prepare_ptx_file`].
pub fn prepare_cubin_file(
    context: &Context,
    source: impl AsRef<Path>,
    nvcc_arguments: &[&str],
) -> Result<PathBuf> {
    let (major, minor) = context.limits().compute_capability;
    prepare(source.as_ref(), "cubin", Target::Cubin(10 * major + minor), nvcc_arguments)
}

fn prepare(source: &Path, extension: &str, target: Target, arguments: &[&str]) -> Result<PathBuf> {
    let operation = format_args!("preparing a .{extension} file from {source:?}");
    ensure!(
        !source.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension)),
        "{operation}: it would replace its source; give the .cu file"
    );
    let program = configure(Program::from_file(source)?, arguments)?;
    let compiler = Compiler::new()?;
    let compiled = with_references(program, |program| compiler.compile(program, target))?;
    let code = if let Target::Cubin(_) = target {
        compiled.cubin().unwrap_or_default()
    } else {
        compiled.ptx().as_bytes()
    };
    ensure!(
        !code.is_empty(),
        "{operation}: with {arguments:?} NVRTC makes no code of that kind; leave out what asks for another output"
    );
    update(source.with_extension(extension), code)
}

fn update(path: PathBuf, content: &[u8]) -> Result<PathBuf> {
    if !std::fs::read(&path).is_ok_and(|old| old == content) {
        write_whole(&path, content).map_err(|error| {
            let remedy = "compile with `Context::compile`, which writes nothing there";
            Error::new(ErrorKind::Io, format_args!("writing {path:?}: {error}; {remedy}"))
        })?;
    }
    Ok(path)
}

/// Another process that loads the file meanwhile reads the old one or the new one.
fn write_whole(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    // Made by `create_new`, it has an ordinary file's permissions rather than a temporary one's.
    let mut file = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    file.write_all(content)?;
    file.persist(path)?;
    Ok(())
}
