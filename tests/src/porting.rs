//! What the tests of porting mistakes run.

use cuda_driver::{Context, Module, Result, Stream};

/// The kernels `add`, `scale` and `brighten` of `cuda/porting.cu`.
pub const PTX: &str = include_str!("../ptx/porting.ptx");
/// The kernel `sample` and the texture reference `image` of `cuda/porting_texture.cu`, from CUDA 11.8.
pub const TEXTURE_PTX: &str = include_str!("../ptx/porting_texture.ptx");

/// Like [`open`](crate::open), with the module of [`PTX`].
///
/// # Errors
/// If the device does not open.
pub fn open() -> Result<(Context, Stream, Module)> {
    let (gpu, stream) = crate::open()?;
    let module = gpu.load_ptx(PTX)?;
    Ok((gpu, stream, module))
}
