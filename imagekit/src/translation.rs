//! Moving an image's content by fractions of a pixel.

use std::borrow::Cow;

use kernels::{Kernels, MAX_PIXELS, Taps};
use ndarray::{Array, ArrayView3, ArrayViewMut, ArrayViewMut3, AsArray, Axis, Zip};

use crate::backend::{Size, volume};
use crate::host_memory::{array_of_zeros, zeros};
use crate::images::{Source, as_volume};
use crate::{Engine, Error, Image, Interpolation, Pixel, Rank, Result, Shift};

/// A movement of an image's content, with how it is resampled.
///
/// ```
/// use imagekit::ndarray::array;
/// use imagekit::{Engine, Shift, Translation};
///
/// let moving = array![[0_u8, 10, 20, 30]];
/// let aligned = Translation::undoing(Shift::xy(1.0, 0.0)).apply(&Engine::cpu(), &moving)?;
/// assert_eq!(aligned, array![[10, 20, 30, 0]]);
/// # Ok::<(), imagekit::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Translation {
    shift: Shift,
    interpolation: Interpolation,
    fill: f64,
}

impl Translation {
    /// Moves the content by `shift`, with cubic interpolation and zeros where there is no pixel.
    pub fn by(shift: Shift) -> Self {
        Self { shift, interpolation: Interpolation::default(), fill: 0.0 }
    }

    /// Moves the content back by `shift`, which lays a registered image on its reference.
    pub fn undoing(shift: Shift) -> Self {
        Self::by(-shift)
    }

    /// Chooses the interpolation. Each leaves values as they are when the shift is whole.
    pub fn interpolation(self, interpolation: Interpolation) -> Self {
        Self { interpolation, ..self }
    }

    /// Chooses the value of pixels that come from outside the image.
    pub fn fill(self, value: f64) -> Self {
        Self { fill: value, ..self }
    }

    /// Moves an array, or a view with any strides, indexed `[y, x]` or `[z, y, x]`, into a new array of its size.
    ///
    /// # Errors
    /// As [`apply_into`](Self::apply_into).
    pub fn apply<'a, P: Pixel, D: Rank>(
        &self,
        engine: &Engine,
        image: impl AsArray<'a, P, D>,
    ) -> Result<Array<P, D>> {
        let image = image.into();
        let mut out = array_of_zeros(image.raw_dim())?;
        self.apply_into(engine, image, &mut out)?;
        Ok(out)
    }

    /// Writes the moved image to `out`, an array or a view of any size. Integers are rounded and clamped.
    ///
    /// # Errors
    /// If the shift is not finite, an image is empty or too large, or the GPU fails or has no room.
    pub fn apply_into<'a, 'b, P: Pixel, D: Rank>(
        &self,
        engine: &Engine,
        image: impl Into<Image<'a, P>>,
        out: impl Into<ArrayViewMut<'b, P, D>>,
    ) -> Result<()> {
        let (image, out, shift) = (image.into(), as_volume(out.into()), self.shift.to_array());
        let source = image.source();
        if let Some(value) = shift.into_iter().find(|along| !along.is_finite()) {
            return Err(Error::InvalidValue { what: "a shift", value, needed: "finite" });
        }
        for size in [source.size(), size_of_view(&out)] {
            match volume(size) {
                0 => return Err(Error::EmptyImage { extent: size.into() }),
                1..=MAX_PIXELS => {}
                _ => return Err(Error::TooLarge { extent: size.into() }),
            }
        }
        let fill = P::nearest(self.fill);
        match engine.kernels() {
            Some(kernels) => on_gpu(kernels, source, shift, self.interpolation, fill, out),
            None => on_cpu(source, Taps::moving(shift, source.size(), self.interpolation), fill, out),
        }
    }
}

fn size_of_view<P>(view: &ArrayViewMut3<'_, P>) -> Size {
    [2, 1, 0].map(|axis| view.len_of(Axis(axis)))
}

fn on_gpu<P: Pixel>(
    kernels: &Kernels,
    source: &dyn Source,
    shift: [f64; 3],
    interpolation: Interpolation,
    fill: P,
    mut out: ArrayViewMut3<'_, P>,
) -> Result<()> {
    let stream = kernels.context().stream()?;
    let (mut pixels, mut moved) = (stream.zeros::<P>(volume(source.size()))?, stream.zeros::<P>(out.len())?);
    source.copy_to_device(&stream, 0..1, pixels.as_mut_slice().cast()?)?;
    let images = kernels::Images::new(&pixels, source.size())?;
    kernels.translate(&stream, &images, &[shift], interpolation, fill, size_of_view(&out), &mut moved)?;
    let shape = out.dim();
    match out.as_slice_mut() {
        Some(packed) => stream.copy(&moved, packed)?,
        None => out.assign(&ArrayView3::from_shape(shape, &stream.to_vec(&moved)?).expect("of one size")),
    }
    Ok(())
}

fn on_cpu<P: Pixel>(
    source: &dyn Source,
    taps: [Taps; 3],
    fill: P,
    mut out: ArrayViewMut3<'_, P>,
) -> Result<()> {
    let [width, height, depth] = source.size();
    let pixels: Cow<'_, [P]> = match source.host_bytes(0..1) {
        Some(bytes) => Cow::Borrowed(bytemuck::cast_slice(bytes)),
        None => {
            let mut pixels = zeros::<P>(width * height * depth)?;
            source.copy_to_host(0..1, bytemuck::cast_slice_mut(&mut pixels))?;
            Cow::Owned(pixels)
        }
    };
    // Away from the edges each pixel's taps are those of the one before, a step on, so they run in vector lanes.
    let is_inner =
        |&x: &usize| taps[0].of(x, width).is_some_and(|mut taps| taps.all(|(x, _)| x > 0 && x + 1 < width));
    let columns = 0..out.len_of(Axis(2));
    let inner = columns.clone().find(is_inner).zip(columns.clone().rfind(is_inner));
    let inner = inner.map_or(0..0, |(first, last)| first..last + 1);
    Zip::indexed(out.rows_mut()).par_for_each(|(z, y), mut row| {
        let (Some(planes), Some(rows)) = (taps[2].of(z, depth), taps[1].of(y, height)) else {
            return row.fill(fill);
        };
        let mut blended = vec![0.0_f32; width];
        for (z, along_z) in planes {
            for (y, along_y) in rows.clone() {
                for (sum, &pixel) in blended.iter_mut().zip(&pixels[(z * height + y) * width..]) {
                    *sum += along_z * along_y * pixel.into() as f32;
                }
            }
        }
        let mut sums = vec![0.0_f32; inner.len()];
        for (first, weight) in taps[0].of(inner.start, width).into_iter().flatten() {
            sums.iter_mut().zip(&blended[first..]).for_each(|(sum, value)| *sum += weight * value);
        }
        Zip::from(row.slice_axis_mut(Axis(0), inner.clone().into()))
            .and(&sums)
            .for_each(|out, &sum| *out = P::nearest(sum.into()));
        for x in (0..inner.start).chain(inner.end..columns.end) {
            let value =
                taps[0].of(x, width).map(|taps| taps.map(|(x, weight)| weight * blended[x]).sum::<f32>());
            row[x] = value.map_or(fill, |value| P::nearest(value.into()));
        }
    });
    Ok(())
}
