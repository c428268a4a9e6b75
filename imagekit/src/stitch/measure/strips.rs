//! Strips of held tiles, as a batch for an engine.

use std::ops::Range;

use cuda_driver::{DeviceSliceMut, PinnedBuffer, Stream};

use super::held::Held;
use crate::Result;
use crate::backend::Size;
use crate::backend::shelf::Shelf;
use crate::images::{Cuboid, Source};
use crate::pixel::PixelType;

/// Strips go to the device through pinned buffers of this many bytes, or of one strip.
const FERRY: usize = 8 << 20;

pub(super) struct Strips<'a> {
    /// Boxes of one size.
    pub boxes: Vec<(&'a Held, Cuboid)>,
    pub pixel_type: PixelType,
    pub ferries: &'a Shelf<PinnedBuffer<u8>>,
}

impl Source for Strips<'_> {
    fn pixel_type(&self) -> PixelType {
        self.pixel_type
    }

    fn size(&self) -> Size {
        self.boxes[0].1.size
    }

    fn len(&self) -> usize {
        self.boxes.len()
    }

    fn copy_to_host(&self, range: Range<usize>, out: &mut [u8]) -> Result<()> {
        for (&(tile, part), out) in self.boxes[range].iter().zip(out.chunks_exact_mut(self.image_bytes())) {
            tile.cut(part, self.pixel_type.bytes(), out);
        }
        Ok(())
    }

    fn copy_to_device(
        &self,
        stream: &Stream,
        range: Range<usize>,
        mut out: DeviceSliceMut<'_, u8>,
    ) -> Result<()> {
        let each = self.image_bytes();
        let room = out.len().next_power_of_two().min(FERRY).max(each);
        let mut ferry = self.ferries.lend(room, |len| PinnedBuffer::zeros(stream.context(), len))?;
        for first in range.clone().step_by(room / each) {
            let load = first..range.end.min(first + room / each);
            let (start, pinned) = ((first - range.start) * each, &mut ferry[..load.len() * each]);
            self.copy_to_host(load, pinned)?;
            stream.copy(&*pinned, out.slice_mut(start..start + pinned.len())?)?;
        }
        Ok(())
    }
}
