use std::fmt;
use std::marker::PhantomData;

use cuda_driver::{DeviceSlice, Extent};
use ndarray::{Array3, Array4, ArrayView, ArrayView3, ArrayView4, AsArray, Axis};

use super::device::OnDevice;
use super::host::{List, Stack};
use super::{Rank, Source, as_volume};
use crate::{Error, Pixel, Result};

/// Borrowed images of one size, on the host or on a GPU.
///
/// Functions that take a batch also take an array, or a view with any strides, whose first axis
/// counts the images: `[image, y, x]` for planes and `[image, z, y, x]` for volumes.
pub struct Batch<'a, P> {
    pub(crate) source: Box<dyn Source + 'a>,
    pixel: PhantomData<P>,
}

impl<'a, P: Pixel> Batch<'a, P> {
    pub(crate) fn new(source: impl Source + 'a) -> Self {
        Self { source: Box::new(source), pixel: PhantomData }
    }

    /// Images in arrays of their own, all `[y, x]` or all `[z, y, x]`.
    ///
    /// # Errors
    /// If their sizes differ.
    pub fn from_arrays<D: Rank>(images: impl IntoIterator<Item = impl AsArray<'a, P, D>>) -> Result<Self> {
        let images: Vec<_> = images.into_iter().map(|image| as_volume::<_, D>(image.into())).collect();
        let size_of = |image: &ArrayView3<'_, P>| [2, 1, 0].map(|axis| image.len_of(Axis(axis)));
        let size = images.first().map_or([1; 3], size_of);
        match images.iter().map(size_of).enumerate().find(|&(_, found)| found != size) {
            Some((at, found)) => Err(Error::wrong_size(format!("image {at} of the list"), found, size)),
            None => Ok(Self::new(List { images, size })),
        }
    }

    /// Images that lie back to back in device memory, with a depth of 1 if they are planes. An engine in the same
    /// context reads them in place, after any work queued on them.
    ///
    /// # Errors
    /// If the pixels are not a whole number of such images.
    pub fn on_device(pixels: impl Into<DeviceSlice<'a, P>>, each: Extent) -> Result<Self> {
        Ok(Self::new(OnDevice::new(pixels.into(), each)?))
    }

    /// How many images there are.
    pub fn len(&self) -> usize {
        self.source.len()
    }

    /// Whether there is no image.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The size of each image.
    pub fn extent(&self) -> Extent {
        self.source.size().into()
    }
}

impl<'a, P: Pixel> From<ArrayView4<'a, P>> for Batch<'a, P> {
    fn from(volumes: ArrayView4<'a, P>) -> Self {
        Self::new(Stack(volumes))
    }
}

impl<'a, P: Pixel> From<ArrayView3<'a, P>> for Batch<'a, P> {
    fn from(planes: ArrayView3<'a, P>) -> Self {
        planes.insert_axis(Axis(1)).into()
    }
}

impl<'a, P: Pixel> From<&'a Array4<P>> for Batch<'a, P> {
    fn from(volumes: &'a Array4<P>) -> Self {
        ArrayView::from(volumes).into()
    }
}

impl<'a, P: Pixel> From<&'a Array3<P>> for Batch<'a, P> {
    fn from(planes: &'a Array3<P>) -> Self {
        ArrayView::from(planes).into()
    }
}

impl<P: Pixel> fmt::Debug for Batch<'_, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch")
            .field("len", &self.len())
            .field("extent", &self.extent())
            .finish_non_exhaustive()
    }
}
