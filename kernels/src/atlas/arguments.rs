//! An atlas as the argument of a kernel.

use cuda_driver::{KernelArg, Texel, Uses};

use super::{Atlas, Layout};

/// The text of `image4d.cuh`, which declares `Image4dTexture<T>` and `Image4dSurface<T>` for kernels.
pub const IMAGE4D_HEADER: &str = include_str!("../../cuda/image4d.cuh");

/// The argument for a kernel's `Image4dTexture<T>` parameter, ordered as a read. imagekit's `Image4d` gives it.
#[derive(Clone, Copy, Debug)]
pub struct Image4dTexture<'a, T>(&'a Atlas<T>);

/// The argument for a kernel's `Image4dSurface<T>` parameter, ordered as a write. imagekit's `Image4d` gives it.
#[derive(Debug)]
pub struct Image4dSurface<'a, T>(&'a mut Atlas<T>);

/// A layout, and the 64-bit fields that follow it. The two arguments differ in size, so a launch refuses one in
/// place of the other.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Raw<const N: usize>(Layout, [u64; N]);

impl<T: Texel> Atlas<T> {
    /// The argument for a kernel that reads the images.
    pub fn texture(&self) -> Image4dTexture<'_, T> {
        Image4dTexture(self)
    }

    /// The argument for a kernel that writes the images.
    pub fn surface(&mut self) -> Image4dSurface<'_, T> {
        Image4dSurface(self)
    }
}

impl<T: Texel> KernelArg for Image4dTexture<'_, T> {
    type Value = Raw<1>;

    fn value(&self) -> Raw<1> {
        Raw(self.0.layout, [self.0.texture.as_raw()])
    }

    fn declare(&self, uses: &mut Uses<'_>) {
        uses.reads(self.0.array.resource());
    }
}

impl<T: Texel> KernelArg for Image4dSurface<'_, T> {
    type Value = Raw<2>;

    fn value(&self) -> Raw<2> {
        Raw(self.0.layout, [self.0.surface.as_raw(), size_of::<T>() as u64])
    }

    fn declare(&self, uses: &mut Uses<'_>) {
        uses.writes(self.0.array.resource());
    }
}
