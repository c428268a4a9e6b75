//! Holding deformed frames against a template, patch by patch, and adding them up to make one.
//!
//! Both read a frame through Lagrange's cubic, whatever interpolation its [`Deformation`] names. Unlike a Catmull-Rom spline, that has
//! no error of the third order, which would move fine detail by hundredths of a pixel.

use bytemuck::{Pod, Zeroable};

use super::Deformation;
use crate::Size;

/// A window that is cut into equal patches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Patches {
    /// The size of each. The width is a multiple of [`Patches::LANES`].
    pub size: Size,
    /// How many there are along each axis.
    pub counts: Size,
}

impl Patches {
    /// So many pixels of a row are summed side by side.
    pub const LANES: usize = 8;

    /// The size of the window.
    pub fn window(&self) -> Size {
        std::array::from_fn(|axis| self.size[axis] * self.counts[axis])
    }
}

/// How a frame is laid on a template.
#[derive(Clone, Debug, PartialEq)]
pub struct Overlay {
    /// From a pixel of the window, or of the sum, to a position in the frame.
    pub deformation: Deformation,
    /// The template's pixel at which the window begins. Sums ignore it.
    pub corner: Size,
    /// The frame's values count as `(value − offset) · gain`.
    pub offset: f32,
    /// See `offset`.
    pub gain: f32,
}

/// Sums over the pixels of a patch at which a frame `f` and a template `T` are both finite. All are 0 if there is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct PatchSums {
    /// How many such pixels there are.
    pub count: f32,
    /// The means of `f` and `T`, which all that follows is taken about.
    pub means: [f32; 2],
    /// `Σ f²` and `Σ T²`.
    pub squares: [f32; 2],
    /// `Σ f T`.
    pub product: f32,
    /// `Σ g · (f − a T)` for the template's gradient `g` along each axis, with `a = Σ f T / Σ T²`. So neither the patch's
    /// brightness nor its contrast counts as movement.
    pub slopes: [f32; 3],
}

impl PatchSums {
    /// Below this fraction of its sum of squares about 0, a template's patch is flat but for rounding in single precision.
    pub const FLAT: f32 = 1e-5;
}
