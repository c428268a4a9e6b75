//! Images in ndarray views, with any strides.

use std::ops::Range;

use ndarray::{ArrayView, ArrayView3, ArrayView4, ArrayViewMut, Axis, Dimension};

use super::{Cuboid, Source};
use crate::backend::Size;
use crate::pixel::PixelType;
use crate::{Pixel, Result};

/// Images along the first axis of one array.
pub(super) struct Stack<'a, P>(pub ArrayView4<'a, P>);

impl<P: Pixel> Source for Stack<'_, P> {
    fn pixel_type(&self) -> PixelType {
        P::TYPE
    }

    fn size(&self) -> Size {
        let (_, depth, height, width) = self.0.dim();
        [width, height, depth]
    }

    fn len(&self) -> usize {
        self.0.len_of(Axis(0))
    }

    fn host_bytes(&self, range: Range<usize>) -> Option<&[u8]> {
        self.0.slice_axis(Axis(0), range.into()).to_slice().map(bytemuck::cast_slice)
    }

    fn copy_to_host(&self, range: Range<usize>, out: &mut [u8]) -> Result<()> {
        pack(self.0.slice_axis(Axis(0), range.into()), out);
        Ok(())
    }

    fn copy_part_to_host(&self, image: usize, part: Cuboid, out: &mut [u8]) -> Result<()> {
        pack(part.of_view(self.0.index_axis(Axis(0), image)), out);
        Ok(())
    }
}

/// Images of one size in arrays of their own.
pub(super) struct List<'a, P> {
    pub images: Vec<ArrayView3<'a, P>>,
    pub size: Size,
}

impl<P: Pixel> Source for List<'_, P> {
    fn pixel_type(&self) -> PixelType {
        P::TYPE
    }

    fn size(&self) -> Size {
        self.size
    }

    fn len(&self) -> usize {
        self.images.len()
    }

    fn host_bytes(&self, range: Range<usize>) -> Option<&[u8]> {
        let [only] = &self.images[range] else { return None };
        only.as_slice().map(bytemuck::cast_slice)
    }

    fn copy_to_host(&self, range: Range<usize>, out: &mut [u8]) -> Result<()> {
        for (image, out) in self.images[range].iter().zip(out.chunks_exact_mut(self.image_bytes())) {
            pack(image.view(), out);
        }
        Ok(())
    }
}

pub(crate) fn pack<P: Pixel, D: Dimension>(pixels: ArrayView<'_, P, D>, out: &mut [u8]) {
    let out = ArrayViewMut::from_shape(pixels.raw_dim(), bytemuck::cast_slice_mut(out));
    out.expect("the output is as long as the images").assign(&pixels);
}
