use std::fmt;

use cuda_driver::{DeviceBuffer, DeviceSliceMut};
use ndarray::{Array, ArrayView3, ArrayViewMut, ArrayViewMut3};

use super::job::Writer;
use super::piece::Piece;
use crate::backend::{Size, volume};
use crate::images::as_volume;
use crate::{Error, Pixel, Rank, Result};

/// Borrowed memory for a filter's result, on the host or on a GPU.
///
/// Functions that take an output take an array or a view with any strides, indexed `[y, x]` or `[z, y, x]`; or a
/// device buffer or slice, which gets the result tightly packed.
pub struct Output<'a, P>(Memory<'a, P>);

enum Memory<'a, P> {
    Host(ArrayViewMut3<'a, P>),
    Device(DeviceSliceMut<'a, P>),
}

impl<'a, P: Pixel> Output<'a, P> {
    /// The end that takes a result of `size`, if that is its size.
    pub(super) fn writer(self, size: Size) -> Result<impl Writer + 'a> {
        let found = match &self.0 {
            Memory::Host(view) => [view.dim().2, view.dim().1, view.dim().0],
            Memory::Device(slice) if slice.len() == volume(size) => size,
            Memory::Device(slice) => [slice.len(), 1, 1],
        };
        if found != size {
            return Err(Error::wrong_size("the output", found, size));
        }
        Ok(Stack { memory: self.0, size })
    }
}

struct Stack<'a, P> {
    memory: Memory<'a, P>,
    size: Size,
}

impl<P: Pixel> Writer for Stack<'_, P> {
    fn host_bytes(&mut self) -> Option<&mut [u8]> {
        let Memory::Host(view) = &mut self.memory else { return None };
        view.as_slice_mut().map(bytemuck::cast_slice_mut)
    }

    fn device_bytes(&mut self) -> Result<Option<DeviceSliceMut<'_, u8>>> {
        let Memory::Device(slice) = &mut self.memory else { return Ok(None) };
        Ok(Some(slice.reborrow().cast()?))
    }

    fn write(&mut self, piece: &Piece, result: &mut [u8]) -> Result<()> {
        let size @ [width, height, depth] = piece.result_size();
        match &mut self.memory {
            Memory::Host(view) => {
                let result =
                    ArrayView3::<P>::from_shape((depth, height, width), bytemuck::cast_slice(result));
                let core = piece.core_in_result().of_view(result.expect("as long as the result"));
                piece.core.of_view(view.view_mut()).assign(&core);
            }
            Memory::Device(slice) => slice.context().default_stream().copy(
                piece.core_in_result().of(&*result, size, size_of::<P>())?,
                piece.core.of_mut(slice.reborrow().cast()?, self.size, size_of::<P>())?,
            )?,
        }
        Ok(())
    }
}

impl<'a, P: Pixel, D: Rank> From<ArrayViewMut<'a, P, D>> for Output<'a, P> {
    fn from(view: ArrayViewMut<'a, P, D>) -> Self {
        Self(Memory::Host(as_volume(view)))
    }
}

impl<'a, P: Pixel, D: Rank> From<&'a mut Array<P, D>> for Output<'a, P> {
    fn from(array: &'a mut Array<P, D>) -> Self {
        array.view_mut().into()
    }
}

impl<'a, P: Pixel> From<DeviceSliceMut<'a, P>> for Output<'a, P> {
    fn from(slice: DeviceSliceMut<'a, P>) -> Self {
        Self(Memory::Device(slice))
    }
}

impl<'a, P: Pixel> From<&'a mut DeviceBuffer<P>> for Output<'a, P> {
    fn from(buffer: &'a mut DeviceBuffer<P>) -> Self {
        buffer.as_mut_slice().into()
    }
}

impl<P> fmt::Debug for Output<'_, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Memory::Host(view) => write!(f, "Output({:?} on the host)", view.shape()),
            Memory::Device(_) => write!(f, "Output(on a device)"),
        }
    }
}
