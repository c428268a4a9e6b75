//! Filling an atlas, and moving its pixels to and from linear device memory. Each is one launch.

use cuda_driver::bytemuck::cast;
use cuda_driver::vector::{Uint2, Uint4};
use cuda_driver::{DeviceSlice, DeviceSliceMut, ParamBuffer, Result, Stream, Texel};

use super::{Atlas, Layout, Rows};
use crate::Kernels;
use crate::kernels::{Source, THREADS};
use crate::size::{Sides, check_count};

const SOURCE: Source = Source { name: "atlas", ptx: include_str!("../../ptx/atlas.ptx") };

/// The rows that a thread goes down, as in `cuda/atlas.cu`.
const BAND: usize = 8;

fn blocks(layout: Layout, rows: &Rows) -> [usize; 2] {
    [(rows.len().div_ceil(BAND) * layout.extent().width).div_ceil(THREADS), 1]
}

/// What the names of the kernels for `T` end in.
fn bytes<T>() -> String {
    size_of::<T>().to_string()
}

#[doc(hidden)]
impl Kernels {
    /// Copies tightly packed pixels into rows of an atlas.
    ///
    /// # Errors
    /// If the atlas lacks the rows, or they have another number of pixels.
    pub fn scatter<'p, T: Texel>(
        &self,
        stream: &Stream,
        pixels: impl Into<DeviceSlice<'p, T>>,
        atlas: &mut Atlas<T>,
        rows: &Rows,
    ) -> Result<()> {
        let (pixels, layout) = (pixels.into(), atlas.layout);
        atlas.check_len(rows, pixels.len())?;
        let arguments = (&mut atlas.surface, layout, rows.checked(layout)?, pixels);
        // SAFETY: the rows are the atlas's, and there is a pixel for each of theirs.
        unsafe {
            self.launch(stream, (&SOURCE, &["scatter", &bytes::<T>()]), blocks(layout, rows), arguments)
        }
    }

    /// Copies rows of an atlas out, tightly packed.
    ///
    /// # Errors
    /// If the atlas lacks the rows, or they have another number of pixels.
    pub fn gather<'p, T: Texel>(
        &self,
        stream: &Stream,
        atlas: &Atlas<T>,
        rows: &Rows,
        pixels: impl Into<DeviceSliceMut<'p, T>>,
    ) -> Result<()> {
        let (pixels, layout) = (pixels.into(), atlas.layout);
        atlas.check_len(rows, pixels.len())?;
        let arguments = (&atlas.surface, layout, rows.checked(layout)?, pixels);
        // SAFETY: the rows are the atlas's, and there is room for each of their pixels.
        unsafe { self.launch(stream, (&SOURCE, &["gather", &bytes::<T>()]), blocks(layout, rows), arguments) }
    }

    /// Sets rows of an atlas to `value`.
    ///
    /// # Errors
    /// If the atlas lacks the rows.
    pub fn fill_atlas<T: Texel>(
        &self,
        stream: &Stream,
        atlas: &mut Atlas<T>,
        rows: &Rows,
        value: T,
    ) -> Result<()> {
        let (layout, mut arguments) = (atlas.layout, ParamBuffer::new());
        arguments.push(&mut atlas.surface).push(layout).push(rows.checked(layout)?);
        // The kernels take a pixel as unsigned integers.
        match size_of::<T>() {
            1 => arguments.push(cast::<T, u8>(value)),
            2 => arguments.push(cast::<T, u16>(value)),
            4 => arguments.push(cast::<T, u32>(value)),
            8 => arguments.push(cast::<T, Uint2>(value)),
            _ => arguments.push(cast::<T, Uint4>(value)),
        };
        // SAFETY: the rows are the atlas's.
        unsafe { self.launch(stream, (&SOURCE, &["fill", &bytes::<T>()]), blocks(layout, rows), arguments) }
    }

    /// Fills rows of an atlas with crops of a tightly packed frame of `[width, height]`. Each image's first pixel
    /// is the frame's at its origin, `[x, y]`. Pixels past the frame's edge repeat the edge.
    ///
    /// # Errors
    /// If the atlas lacks the rows, there is not an origin for each image, or the frame has another size.
    pub fn crop<'f, T: Texel>(
        &self,
        stream: &Stream,
        frame: impl Into<DeviceSlice<'f, T>>,
        [width, height]: [usize; 2],
        origins: &[[i32; 2]],
        atlas: &mut Atlas<T>,
        rows: &Rows,
    ) -> Result<()> {
        let (frame, sides, layout) = (frame.into(), Sides::new([width, height, 1])?, atlas.layout);
        check_count(frame.len(), sides.volume(), &format!("the pixels of a frame of {width}×{height}"))?;
        check_count(origins.len(), rows.images(layout), "the origins of the crops")?;
        let (raw_rows, origins) = (rows.checked(layout)?, stream.to_device(origins)?);
        let arguments = (&mut atlas.surface, layout, raw_rows, frame, sides, &origins);
        // SAFETY: the rows are the atlas's, each image has an origin, and the kernel clamps to the frame.
        unsafe { self.launch(stream, (&SOURCE, &["crop", &bytes::<T>()]), blocks(layout, rows), arguments) }
    }
}
