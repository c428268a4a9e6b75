//! Adding frames up on the host.

use rayon::prelude::*;

use super::parts::Held;
use crate::backend::cpu::{Cpu, Images};
use crate::backend::{Backend, Size, volume};
use crate::host_memory::zeros;
use crate::images::{Cuboid, Source};
use crate::pixel::{PixelType, with_pixel_type};
use crate::{Result, Shift};

/// Pixels that one thread adds to at once.
const SHARE: usize = 1 << 13;

pub(super) fn is_blank(movie: &dyn Source, t: usize) -> Result<bool> {
    Ok(standardised(movie, t)?.is_none())
}

/// A frame that reads with mean 0 and variance 1, so that neither bleaching nor a flash gives it more weight.
/// `None` if it is blank.
pub(super) fn standardised(movie: &dyn Source, t: usize) -> Result<Option<Images<'_>>> {
    let mut cpu = Cpu::<f32>::default();
    let frame = cpu.load(movie, t..t + 1)?;
    Ok((!cpu.blank(&frame)?[0]).then_some(frame))
}

/// Each frame of a source, [`standardised`].
pub(super) fn all_standardised(frames: &dyn Source) -> Result<Vec<Option<Images<'_>>>> {
    (0..frames.len()).into_par_iter().map(|t| standardised(frames, t)).collect()
}

/// A sum of frames, each moved by whole pixels to about the same shift. That blurs less than interpolation, and
/// leaves the noise white, as registration takes it to be.
pub(super) struct Sum {
    size: Size,
    aim: Shift,
    values: Vec<f32>,
    /// How many frames cover each pixel.
    cover: Vec<f32>,
    count: f64,
    /// The sum of the moved frames' shifts.
    shifts: Shift,
}

impl Sum {
    pub fn new(size: Size, aim: Shift) -> Result<Self> {
        let (values, cover) = (zeros(volume(size))?, zeros(volume(size))?);
        Ok(Self { size, aim, values, cover, count: 0.0, shifts: Shift::ZERO })
    }

    /// Adds the frames that have a shift, or with a `sign` of -1 takes them out again.
    pub fn add(&mut self, frames: &[Option<Images<'_>>], shifts: &[Option<Shift>], sign: f32) {
        let mut moves = Vec::new();
        for (frame, shift) in
            frames.iter().zip(shifts).filter_map(|(frame, &shift)| frame.as_ref().zip(shift))
        {
            let whole = (shift - self.aim).to_array().map(f64::round);
            self.count += f64::from(sign);
            self.shifts = self.shifts + (shift - Shift::from_array(whole)) * f64::from(sign);
            moves.push((frame, Cuboid::shared(self.size, self.size, whole.map(|along| along as isize))));
        }
        let [width, height, _] = self.size;
        let rows = self.values.par_chunks_mut(width).zip(self.cover.par_chunks_mut(width)).enumerate();
        rows.with_min_len(SHARE.div_ceil(width)).for_each_init(
            || vec![0.0_f32; width],
            |pixels, (number, (values, cover))| {
                let (y, z) = (number % height, number / height);
                for (frame, [to, from]) in &moves {
                    if to.voxels() > 0 && to.along(1).contains(&y) && to.along(2).contains(&z) {
                        let [y, z] =
                            [(1, y), (2, z)].map(|(axis, at)| at - to.origin[axis] + from.origin[axis]);
                        frame.read(0, [from.origin[0], y, z], &mut pixels[..to.size[0]]);
                        values[to.along(0)]
                            .iter_mut()
                            .zip(&*pixels)
                            .for_each(|(sum, pixel)| *sum += sign * pixel);
                        cover[to.along(0)].iter_mut().for_each(|cover| *cover += sign);
                    }
                }
            },
        );
    }

    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// The mean, stretched over the range of a pixel type, and its shift. `None` if no frame is in it.
    pub fn mean(&self, pixel_type: PixelType) -> Result<Option<(Held, Shift)>> {
        if self.count == 0.0 {
            return Ok(None);
        }
        let mean = |(sum, &cover): (&f32, &f32)| if cover > 0.0 { sum / cover } else { 0.0 };
        let shares = || self.values.par_chunks(SHARE).zip(self.cover.par_chunks(SHARE));
        let widen = |[least, most]: [f32; 2], [low, high]: [f32; 2]| [least.min(low), most.max(high)];
        let [least, most] = shares()
            .map(|(sums, cover)| sums.iter().zip(cover).map(|pixel| [mean(pixel); 2]).fold([0.0; 2], widen))
            .reduce(|| [0.0; 2], widen);
        let top = if pixel_type == PixelType::U8 { u8::MAX.into() } else { f32::from(u16::MAX) };
        let (mut image, gain) = (Held::zeros(pixel_type, self.size, 1)?, top / (most - least));
        with_pixel_type!(pixel_type, P => {
            let pixels = bytemuck::cast_slice_mut::<_, P>(image.bytes_mut()).par_chunks_mut(SHARE);
            pixels.zip(shares()).for_each(|(pixels, (sums, cover))| {
                let means = sums.iter().zip(cover).map(mean);
                pixels.iter_mut().zip(means).for_each(|(pixel, mean)| *pixel = ((mean - least) * gain + 0.5) as P);
            });
        });
        Ok(Some((image, self.shifts * self.count.recip())))
    }
}
