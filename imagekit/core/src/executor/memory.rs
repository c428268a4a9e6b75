//! Allocating on the host, with an error where `vec!` would abort.

use std::ops::{Deref, DerefMut};

use bytemuck::Zeroable;
use ndarray::{Array, Dimension, IntoDimension};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Error, Result};

/// What must be left after an allocation, for the small ones that cannot fail gently: rows, plans and threads' stacks.
/// It is above 32 MiB, since freeing less would raise the size from which glibc gives memory back.
const HEADROOM: usize = 40 << 20;
/// Allocations below this are among those small ones.
const LARGE: usize = 64 << 10;

/// `len` zeros, or [`Error::OutOfHostMemory`].
pub fn zeros<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    let bytes = len.saturating_mul(size_of::<T>());
    let values = bytemuck::try_zeroed_vec(len).ok().filter(|_| bytes < LARGE || has_headroom());
    values.ok_or(Error::OutOfHostMemory { bytes })
}

/// The memory is only asked for, and not touched.
fn has_headroom() -> bool {
    let mut probe = Vec::<u8>::new();
    let is_granted = probe.try_reserve_exact(HEADROOM).is_ok();
    std::hint::black_box(probe);
    is_granted
}

/// Asks Linux for huge pages under new memory that is about to be filled whole, as NumPy does. Getting small pages
/// takes longer than copying a cached file into them.
pub fn prefer_huge_pages(bytes: &[u8]) {
    const HUGE_PAGE: usize = 2 << 20;
    if bytes.len() >= 2 * HUGE_PAGE {
        let aligned = &bytes[bytes.as_ptr().addr().wrapping_neg() % HUGE_PAGE..];
        kevy_madvise::advise_hugepage(aligned.as_ptr(), aligned.len() / HUGE_PAGE * HUGE_PAGE);
    }
}

/// An array of [`zeros`].
pub fn array_of_zeros<T: Zeroable, D: Dimension>(shape: impl IntoDimension<Dim = D>) -> Result<Array<T, D>> {
    let shape = shape.into_dimension();
    let values = zeros(shape.size_checked().unwrap_or(usize::MAX))?;
    Ok(Array::from_shape_vec(shape, values).expect("as many as the shape has"))
}

/// Bytes that start at a cache line, and so are aligned for any sample.
#[derive(Debug, Default)]
pub struct Bytes {
    words: Vec<u64>,
    len: usize,
}

impl Bytes {
    const LINE: usize = 64;

    /// `len` [`zeros`].
    pub fn zeros(len: usize) -> Result<Self> {
        Ok(Self { words: zeros(len.saturating_add(Self::LINE).div_ceil(8))?, len })
    }

    /// Sets the length, leaving arbitrary contents. It allocates only to grow, since new pages are slow to get.
    pub fn resize(&mut self, len: usize) -> Result<&mut [u8]> {
        if size_of_val(&self.words[..]) < len.saturating_add(Self::LINE) {
            *self = Self::default();
            *self = Self::zeros(len)?;
        }
        self.len = len;
        Ok(self)
    }

    fn start(&self) -> usize {
        if self.words.is_empty() { 0 } else { self.words.as_ptr().addr().wrapping_neg() % Self::LINE }
    }
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self)
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = <&[u8]>::deserialize(deserializer)?;
        let mut bytes = Self::zeros(stored.len()).map_err(de::Error::custom)?;
        bytes.copy_from_slice(stored);
        Ok(bytes)
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[self.start()..][..self.len]
    }
}

impl DerefMut for Bytes {
    fn deref_mut(&mut self) -> &mut [u8] {
        let start = self.start();
        &mut bytemuck::cast_slice_mut(&mut self.words)[start..][..self.len]
    }
}
