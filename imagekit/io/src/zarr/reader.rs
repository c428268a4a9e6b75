//! Regions of an image, put together from the chunks of its array.

use std::array::from_fn;
use std::io;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use imagekit_core::Region;
use imagekit_core::executor::is_cancelled;
use ndarray::{ArrayView5, ArrayViewMut5, Axis, ShapeBuilder};

use super::array::Array;
use super::cache::Cache;
use super::chunks::Chunks;
use crate::planes::{PlaneReader, Rect};
use crate::{Error, PlaneIndex, Result, Shape};

/// Jobs are asked to read whole rows of chunks, as files are written by rows, up to so many bytes.
const BAND_BYTES: usize = 256 << 20;
/// Of such chunks they are asked to read one for each thread, since their usual regions would hold fewer.
const LARGE_CHUNK_BYTES: usize = 256 << 10;

/// For each of t, z, c, y and x, the array's axis. An array's other axes have the length 1.
pub type AxisMap = [Option<usize>; 5];

pub struct Reader {
    chunks: Chunks,
    axes: AxisMap,
    /// These go by t, z, c, y and x too.
    shape: [usize; 5],
    chunk: [usize; 5],
    /// Between a decoded chunk's samples.
    strides: [usize; 5],
}

/// The lengths along t, z, c, y and x.
pub fn mapped(axes: AxisMap, lengths: &[usize]) -> [usize; 5] {
    axes.map(|axis| axis.map_or(1, |axis| lengths[axis]))
}

impl Reader {
    /// The array's shape is within the limits, and not empty.
    pub fn new(array: Array, axes: AxisMap) -> Self {
        let (shape, chunk) = (mapped(axes, &array.shape), mapped(axes, &array.chunk));
        let mut strides = vec![0; array.chunk.len()];
        array.codecs.order.iter().rev().fold(1, |stride, &axis| {
            strides[axis] = stride;
            stride * array.chunk[axis]
        });
        // Planes are read one after another, channels first. So a chunk that is deep is needed again only after all
        // those beside it, and a flat one after its row.
        let is_deep = |axis: usize| chunk[axis].min(shape[axis]) > 1;
        let first_whole = [0, 1, 2].into_iter().find(|&axis| is_deep(axis)).map_or(4, |axis| axis + 1);
        let kept =
            from_fn(
                |axis| {
                    if axis < first_whole { chunk[axis] } else { shape[axis].next_multiple_of(chunk[axis]) }
                },
            );
        let cache = Cache::new(Shape::from_array(kept).bytes(array.stored.sample_type()).saturating_mul(2));
        Self { strides: mapped(axes, &strides), chunks: Chunks { array, cache }, axes, shape, chunk }
    }

    fn read_any(&self, region: &Region, out: &mut [u8]) -> Result<()> {
        fn view<'a, T: Pod>(region: &Region, out: &'a mut [u8]) -> ArrayViewMut5<'a, T> {
            ArrayViewMut5::from_shape(region.shape().to_array(), cast_slice_mut(out))
                .expect("the region's samples")
        }
        let first = from_fn(|axis| region.along(axis).start);
        match self.chunks.array.stored.sample_type().bytes() {
            1 => self.read_split::<[u8; 1]>(first, view(region, out)),
            2 => self.read_split::<[u8; 2]>(first, view(region, out)),
            4 => self.read_split::<[u8; 4]>(first, view(region, out)),
            _ => self.read_split::<[u8; 8]>(first, view(region, out)),
        }
    }

    /// Halves the region that begins at `first` until it lies in one chunk, and reads the halves in parallel.
    fn read_split<T: Pod + Send>(&self, first: [usize; 5], mut out: ArrayViewMut5<'_, T>) -> Result<()> {
        let size: [usize; 5] = out.dim().into();
        let at: [usize; 5] = from_fn(|axis| first[axis] / self.chunk[axis]);
        let end = |axis: usize| (first[axis] + size[axis]).div_ceil(self.chunk[axis]);
        if let Some(axis) = (0..5).find(|&axis| end(axis) > at[axis] + 1) {
            let mut middle = first;
            middle[axis] = at[axis].midpoint(end(axis)) * self.chunk[axis];
            let (before, after) = out.split_at(Axis(axis), middle[axis] - first[axis]);
            let (before, after) =
                rayon::join(|| self.read_split(first, before), || self.read_split(middle, after));
            return before.and(after);
        }

        let array = &self.chunks.array;
        if is_cancelled() {
            return Err(Error::reading(&array.folder, io::ErrorKind::Interrupted.into()));
        }
        let mut place = vec![0; array.shape.len()];
        self.axes
            .iter()
            .zip(at)
            .filter_map(|(axis, at)| axis.zip(Some(at)))
            .for_each(|(axis, at)| place[axis] = at);
        let within = (0..5).map(|axis| self.chunk[axis].min(self.shape[axis] - at[axis] * self.chunk[axis]));
        match self.chunks.get(&place, [out.len(), within.product()])? {
            None => out.fill(bytemuck::pod_read_unaligned(&array.fill)),
            Some(samples) => {
                let start: usize =
                    (0..5).map(|axis| first[axis] % self.chunk[axis] * self.strides[axis]).sum();
                let part = ArrayView5::from_shape(size.strides(self.strides), &cast_slice(&samples)[start..]);
                for (mut out, row) in out.rows_mut().into_iter().zip(part.expect("within the chunk").rows()) {
                    match (out.as_slice_mut(), row.as_slice()) {
                        (Some(out), Some(row)) => out.copy_from_slice(row),
                        _ => out.iter_mut().zip(row).for_each(|(out, &sample)| *out = sample),
                    }
                }
            }
        }
        Ok(())
    }
}

impl PlaneReader for Reader {
    fn read(&self, PlaneIndex { t, z, c }: PlaneIndex, rect: Rect, out: &mut [u8]) -> Result<()> {
        self.read_any(&Region { t: t..t + 1, z: z..z + 1, c: c..c + 1, y: rect.rows, x: rect.columns }, out)
    }

    fn read_region(&self, region: &Region, out: &mut [u8]) -> Option<Result<()>> {
        Some(self.read_any(region, out))
    }

    fn chunk_shape(&self) -> Option<Shape> {
        let chunk = Shape::from_array(from_fn(|axis| self.chunk[axis].min(self.shape[axis])));
        let chunk_bytes = chunk.bytes(self.chunks.array.stored.sample_type());
        let across = (BAND_BYTES / chunk_bytes).max(1);
        let mut band = Shape { x: self.shape[4].min(across * chunk.x), ..chunk }.to_array();
        if chunk_bytes >= LARGE_CHUNK_BYTES {
            let mut room = rayon::current_num_threads().min(across) / band[4].div_ceil(chunk.x);
            for axis in [3, 2, 1, 0] {
                let steps = room.clamp(1, self.shape[axis].div_ceil(band[axis]));
                (band[axis], room) = (self.shape[axis].min(steps * band[axis]), room / steps);
            }
        }
        Some(Shape::from_array(band))
    }
}
