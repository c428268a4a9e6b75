//! Allocating on the host, with an error where `vec!` would abort.

use bytemuck::Zeroable;
use ndarray::{Array, Dimension, IntoDimension};

use crate::{Error, Result};

pub(crate) fn zeros<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len)
        .map_err(|()| Error::OutOfHostMemory { bytes: len.saturating_mul(size_of::<T>()) })
}

pub(crate) fn array_of_zeros<T: Zeroable, D: Dimension>(
    shape: impl IntoDimension<Dim = D>,
) -> Result<Array<T, D>> {
    let shape = shape.into_dimension();
    let values = zeros(shape.size_checked().unwrap_or(usize::MAX))?;
    Ok(Array::from_shape_vec(shape, values).expect("as many as the shape has"))
}
