//! Converting images to floating point under a window.

use bytemuck::{Pod, Zeroable};
use cuda_driver::{DeviceBuffer, DeviceSliceMut, Error, Result, Stream};

use crate::kernels::{Source, THREADS, source};
use crate::overlap::Placed;
use crate::size::Sides;
use crate::{Images, Kernels, Pixel, Real, Size};

pub(crate) static SOURCE: Source = source!("window");

/// A thread writes this many columns and rows, as in `cuda/window.cu`.
const TILE: [usize; 2] = [4, 8];

/// A box in one image of a batch. Pixel `i` spans `i..i + 1`, and edges may lie inside pixels.
///
/// The weight rises from each edge along a smoothstep, which is a Tukey window to within 1%. The
/// `taper` given with it is the fraction of each side that the two slopes take together, from 0 to 1.
/// Edges are placed in single precision: to the pixel for sides of up to 2²³.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    /// The image's number in its batch.
    pub image: usize,
    /// The corner nearest to the origin.
    pub start: [f64; 3],
    /// The opposite corner.
    pub end: [f64; 3],
}

impl Window {
    /// The window that frames all of an image.
    pub fn whole(image: usize, size: Size) -> Self {
        Self { image, start: [0.0; 3], end: size.map(|side| side as f64) }
    }
}

/// `Span` in `cuda/window.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Span {
    pub first: u32,
    pub len: u32,
    start: f32,
    end: f32,
    steepness: f32,
}

impl Span {
    pub fn end(&self) -> usize {
        (self.first + self.len) as usize
    }
}

/// A window that lies within an image of its batch: `Window` in `cuda/window.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Spans {
    pub image: u32,
    pub along: [Span; 3],
}

impl Spans {
    pub fn new<P: Pixel>(window: &Window, images: &Images<'_, P>, taper: f64) -> Result<Self> {
        let (Window { start, end, .. }, size) = (window, images.size());
        if !(0..3)
            .all(|axis| 0.0 <= start[axis] && start[axis] <= end[axis] && end[axis] <= size[axis] as f64)
        {
            return Err(Error::invalid_input(format_args!(
                "the box from {start:?} to {end:?} does not lie within an image of {size:?}"
            )));
        }
        let along = [0, 1, 2].map(|axis| {
            let [first, last] = [start[axis], end[axis]].map(|edge| (edge + 0.5) as u32);
            let slope = 0.5 * taper * (end[axis] - start[axis]);
            Span {
                first,
                len: last - first,
                start: (start[axis] - f64::from(first)) as f32,
                end: (end[axis] - f64::from(first)) as f32,
                steepness: slope.max(f64::EPSILON).recip() as f32,
            }
        });
        Ok(Self { image: images.pick(window.image)?, along })
    }
}

#[doc(hidden)]
impl Kernels {
    /// Writes each whole image, under a [`Window`], padded with zeros to the FFT shape.
    ///
    /// # Errors
    /// If the shape is smaller than the images or its width is not a multiple of 4, or `out` is not
    /// a padded image for each image, aligned to 16 bytes; or if the taper is not from 0 to 1.
    pub fn window<'o, P: Pixel, T: Real>(
        &self,
        stream: &Stream,
        images: &Images<'_, P>,
        taper: f64,
        shape: Size,
        out: impl Into<DeviceSliceMut<'o, T>>,
    ) -> Result<()> {
        let mut out = out.into();
        images.check_disjoint(&out)?;
        let shape = checked_shape(images.size(), shape, images.len(), &out)?;
        check_taper(taper)?;
        if images.is_empty() {
            return Ok(());
        }
        let whole = Spans::new(&Window::whole(0, images.size()), images, taper)?;
        // SAFETY: there is a padded image for each image, and the window was made for these images.
        unsafe { self.write_padded(stream, images, whole, None, shape, &mut out) }
    }

    /// Writes an image of the FFT shape for each window: zeros, and in its place what lies under the window,
    /// less the weighted mean of its finite pixels.
    ///
    /// # Errors
    /// As [`window`](Self::window), or if a window is outside its image or the shape.
    pub fn window_centred<'o, P: Pixel, T: Real>(
        &self,
        stream: &Stream,
        images: &Images<'_, P>,
        windows: &[Window],
        taper: f64,
        shape: Size,
        out: impl Into<DeviceSliceMut<'o, T>>,
    ) -> Result<()> {
        let mut out = out.into();
        images.check_disjoint(&out)?;
        check_taper(taper)?;
        let spans =
            windows.iter().map(|window| Spans::new(window, images, taper)).collect::<Result<Vec<_>>>()?;
        let reach = |axis: usize| spans.iter().map(|spans| spans.along[axis].end()).fold(0, usize::max);
        let shape = checked_shape([0, 1, 2].map(reach), shape, windows.len(), &out)?;
        let table = stream.to_device(&spans)?;
        let on_themselves: Vec<_> = spans.into_iter().map(Placed::on_itself).collect();
        // SAFETY: the windows were made for these images, and each has its output and its sums.
        unsafe {
            // Even without a taper, a pixel whose centre is on an edge has no weight.
            let sums = self.placed_sums::<P, T>(stream, [images; 2], &on_themselves, true)?;
            self.write_padded(stream, images, Spans::zeroed(), Some((&table, &sums)), shape, &mut out)
        }
    }

    /// # Safety
    /// `out` passed [`checked_shape`] for the number of windows, or without those, of images. The
    /// windows in use were made for `images`, and each in the table has the sums of an overlap.
    unsafe fn write_padded<P: Pixel, T: Real>(
        &self,
        stream: &Stream,
        images: &Images<'_, P>,
        whole: Spans,
        windows: Option<(&DeviceBuffer<Spans>, &DeviceBuffer<f64>)>,
        shape: Sides,
        out: &mut DeviceSliceMut<'_, T>,
    ) -> Result<()> {
        let [width, height, depth] = shape.size();
        let parts = (width / TILE[0] * height.div_ceil(TILE[1]) * depth).div_ceil(THREADS);
        let (count, (table, sums), levels) =
            (out.len() / shape.volume(), windows.unzip(), images.levels.as_ref());
        let arguments = (out, &images.pixels, levels, table, sums, whole, images.sides, shape, parts as u32);
        // SAFETY: the kernel writes its own output, and reads only under its window.
        unsafe { self.launch(stream, (&SOURCE, &["window", P::NAME, T::NAME]), [count, parts], arguments) }
    }
}

pub(crate) fn check_taper(taper: f64) -> Result<()> {
    if (0.0..=1.0).contains(&taper) {
        return Ok(());
    }
    Err(Error::invalid_input(format_args!("a window's taper must be from 0 to 1, not {taper}")))
}

fn checked_shape<T: Real>(
    content: Size,
    shape: Size,
    count: usize,
    out: &DeviceSliceMut<'_, T>,
) -> Result<Sides> {
    let sides = holding(content, shape)?;
    sides.check_len(out.len(), count, "the padded images")?;
    if !shape[0].is_multiple_of(TILE[0]) || (count > 0 && !out.as_raw().is_multiple_of(16)) {
        return Err(Error::invalid_input(format_args!(
            "padded images of {shape:?} at {:#x} are refused: make the width a multiple of 4 and the address of 16",
            out.as_raw()
        )));
    }
    Ok(sides)
}

/// Checks that an FFT shape is no smaller than the image.
pub(crate) fn holding(size: Size, shape: Size) -> Result<Sides> {
    if (0..3).any(|axis| shape[axis] < size[axis]) {
        return Err(Error::invalid_input(format_args!(
            "an FFT shape of {shape:?} cannot hold {size:?} pixels"
        )));
    }
    Sides::new(shape)
}
