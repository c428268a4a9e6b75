use std::fmt;
use std::marker::PhantomData;

use cuda_driver::{DeviceSlice, Extent};
use imagekit_core::image::{Frames, Rank, View};
use imagekit_core::{Error, Result, Sample, Shape, Source};
use ndarray::{Array3, Array4, ArrayView, ArrayView3, ArrayView4, AsArray};

use crate::on_device::OnDevice;

/// Borrowed images of one size, on the host or on a GPU.
///
/// Functions that take a batch also take an array, or a view with any strides, whose first axis
/// counts the images: `[image, y, x]` for planes and `[image, z, y, x]` for volumes.
pub struct Batch<'a, P> {
    source: Box<dyn Source + 'a>,
    pixel: PhantomData<P>,
}

impl<'a, P: Sample> Batch<'a, P> {
    /// The time points of a source that has one channel, and this type.
    #[doc(hidden)]
    pub fn new(source: impl Source + 'a) -> Self {
        Self { source: Box::new(source), pixel: PhantomData }
    }

    /// Images in arrays of their own, all `[y, x]` or all `[z, y, x]`.
    ///
    /// # Errors
    /// If their sizes differ.
    pub fn from_arrays<D: Rank>(images: impl IntoIterator<Item = impl AsArray<'a, P, D>>) -> Result<Self> {
        let images: Vec<_> = images.into_iter().map(View::new).collect();
        let size = images.first().map_or([1; 3], |image| image.shape().size());
        match images.iter().map(|image| image.shape().size()).enumerate().find(|&(_, found)| found != size) {
            Some((at, found)) => Err(Error::wrong_size(format!("image {at} of the list"), found, size)),
            None => Ok(Self::new(Frames(images, P::SAMPLE_TYPE))),
        }
    }

    /// Images that lie back to back in device memory, with a depth of 1 if they are planes. An engine in the same
    /// context reads `u8`, `u16` and `f32` in place, after any work queued on them.
    ///
    /// # Errors
    /// If the pixels are not a whole number of such images.
    pub fn on_device(pixels: impl Into<DeviceSlice<'a, P>>, each: Extent) -> Result<Self> {
        let (pixels, size) = (pixels.into(), each.to_array());
        let t = match each.volume() {
            Some(volume @ 1..) if pixels.len().is_multiple_of(volume) => pixels.len() / volume,
            _ => {
                return Err(Error::from(cuda_driver::Error::invalid_input(format_args!(
                    "{} pixels are not a whole number of images of {each}",
                    pixels.len()
                ))));
            }
        };
        Ok(Self::new(OnDevice {
            bytes: pixels.cast()?.alias(),
            shape: Shape { t, ..Shape::of(size) },
            sample_type: P::SAMPLE_TYPE,
        }))
    }

    /// The images, as the time points of a source.
    pub fn source(&self) -> &dyn Source {
        &*self.source
    }

    /// How many images there are.
    pub fn len(&self) -> usize {
        self.source.frame_count()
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

impl<'a, P: Sample> From<ArrayView4<'a, P>> for Batch<'a, P> {
    fn from(volumes: ArrayView4<'a, P>) -> Self {
        Self::new(View::frames(volumes))
    }
}

impl<'a, P: Sample> From<ArrayView3<'a, P>> for Batch<'a, P> {
    fn from(planes: ArrayView3<'a, P>) -> Self {
        Self::new(View::frames(planes))
    }
}

impl<'a, P: Sample> From<&'a Array4<P>> for Batch<'a, P> {
    fn from(volumes: &'a Array4<P>) -> Self {
        ArrayView::from(volumes).into()
    }
}

impl<'a, P: Sample> From<&'a Array3<P>> for Batch<'a, P> {
    fn from(planes: &'a Array3<P>) -> Self {
        ArrayView::from(planes).into()
    }
}

impl<P: Sample> fmt::Debug for Batch<'_, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch")
            .field("len", &self.len())
            .field("extent", &self.extent())
            .finish_non_exhaustive()
    }
}
