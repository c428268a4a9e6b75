//! What an element-wise operation reads.

use std::ops::Range;

use cuda_driver::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Error, Result};

use crate::Real;

/// An input of one of the [`Vectors`](crate::Vectors) operations.
///
/// | operand | element `i` is |
/// |---|---|
/// | `&buffer`, or a slice of one | the vector's element `i` |
/// | an `f32` or an `f64`, as the result is | that number |
/// | [`InPlace`] | the result's element `i`, before the operation |
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an operand for a result of `{T}`",
    note = "pass device memory of `{T}` by `&`, one `{T}`, or `InPlace`"
)]
pub trait Operand<T: Real>: Sealed<T> {}

/// The [`Operand`] that stands for the result's own elements: `add(&mut x, InPlace, &y)` is `x += y`.
#[derive(Clone, Copy, Debug)]
pub struct InPlace;

pub trait Sealed<T> {
    fn input(&self) -> Input<'_, T>;
}

/// An operand as the kernels take it: `scalar` counts only if it is neither in place nor a vector.
#[allow(missing_debug_implementations, reason = "it cannot be named outside the crate")]
pub struct Input<'a, T> {
    pub(super) vector: Option<DeviceSlice<'a, T>>,
    pub(super) scalar: T,
    pub(super) in_place: bool,
}

impl<T: Real> Input<'_, T> {
    /// These elements of the vector, if there is one.
    pub(super) fn part(&self, range: Range<usize>) -> Result<Option<DeviceSlice<'_, T>>> {
        self.vector.as_ref().map(|vector| vector.slice(range)).transpose()
    }

    pub(super) fn check(&self, operation: &str, name: &str, result: &DeviceSliceMut<'_, T>) -> Result<()> {
        let len = result.len();
        match self.vector {
            Some(vector) if vector.len() != len => Err(Error::invalid_input(format_args!(
                "`{operation}` of vectors: {name} has {} elements, but the result has {len}; \
                 take a slice of the longer",
                vector.len()
            ))),
            Some(vector) if vector.overlaps(result.as_slice()) => Err(Error::invalid_input(format_args!(
                "`{operation}` of vectors: {name} overlaps the result, as two handles to one variable of a module \
                 can; pass `InPlace` for the result's own elements, or write to another buffer"
            ))),
            _ => Ok(()),
        }
    }
}

impl<T: Real> Operand<T> for T {}

impl<T: Real> Sealed<T> for T {
    fn input(&self) -> Input<'_, T> {
        Input { vector: None, scalar: *self, in_place: false }
    }
}

impl<T: Real> Operand<T> for InPlace {}

impl<T: Real> Sealed<T> for InPlace {
    fn input(&self) -> Input<'_, T> {
        Input { vector: None, scalar: T::zeroed(), in_place: true }
    }
}

macro_rules! vectors {
    ($($vector:ty),+) => {$(
        impl<T: Real> Operand<T> for $vector {}

        impl<T: Real> Sealed<T> for $vector {
            fn input(&self) -> Input<'_, T> {
                Input { vector: Some((*self).into()), scalar: T::zeroed(), in_place: false }
            }
        }
    )+};
}
vectors!(&DeviceBuffer<T>, DeviceSlice<'_, T>, &DeviceSlice<'_, T>, &DeviceSliceMut<'_, T>);
