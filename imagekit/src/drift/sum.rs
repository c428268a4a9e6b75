//! Adding frames up on the host.

use rayon::prelude::*;

use crate::{Buffer, Cuboid, Result, Shift, Source};
use imagekit_core::executor::zeros;
use imagekit_core::{SampleType, Shape, Size, volume, with_sample_type};
use imagekit_cpu::Standardised;

/// Pixels that one thread adds to at once.
const CHUNK: usize = 1 << 13;

pub(super) fn is_blank(movie: &dyn Source, t: usize) -> Result<bool> {
    Ok(Standardised::new(movie, t)?.is_none())
}

/// Each frame of a source, standardised so that neither bleaching nor a flash gives it more weight.
pub(super) fn all_standardised(frames: &dyn Source) -> Result<Vec<Option<Standardised<'_>>>> {
    (0..frames.frame_count()).into_par_iter().map(|t| Standardised::new(frames, t)).collect()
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
    pub fn add(&mut self, frames: &[Option<Standardised<'_>>], shifts: &[Option<Shift>], sign: f32) {
        let mut moves = Vec::new();
        for (frame, shift) in
            frames.iter().zip(shifts).filter_map(|(frame, &shift)| frame.as_ref().zip(shift))
        {
            let whole = (shift - self.aim).to_array().map(f64::round);
            self.count += f64::from(sign);
            self.shifts += (shift - Shift::from_array(whole)) * f64::from(sign);
            moves.push((frame, Cuboid::shared(self.size, self.size, whole.map(|along| along as isize))));
        }
        let [width, height, _] = self.size;
        let rows = self.values.par_chunks_mut(width).zip(self.cover.par_chunks_mut(width)).enumerate();
        rows.with_min_len(CHUNK.div_ceil(width)).for_each_init(
            || vec![0.0_f32; width],
            |pixels, (number, (values, cover))| {
                let (y, z) = (number % height, number / height);
                for (frame, [to, from]) in &moves {
                    if to.voxels() > 0 && to.along(1).contains(&y) && to.along(2).contains(&z) {
                        let [y, z] =
                            [(1, y), (2, z)].map(|(axis, at)| at - to.origin[axis] + from.origin[axis]);
                        frame.read([from.origin[0], y, z], &mut pixels[..to.size[0]]);
                        let sums = values[to.along(0)].iter_mut().zip(&mut cover[to.along(0)]);
                        for ((sum, cover), pixel) in sums.zip(&*pixels) {
                            *sum += if pixel.is_nan() { 0.0 } else { sign * pixel };
                            *cover += if pixel.is_nan() { 0.0 } else { sign };
                        }
                    }
                }
            },
        );
    }

    /// The mean of frames that were not moved, which is NaN where none is valid.
    pub fn unmoved_mean(&self) -> impl Iterator<Item = f32> {
        self.values.iter().zip(&self.cover).map(|(sum, cover)| sum / cover)
    }

    /// The mean, stretched over the range of a pixel type, and its shift. `None` if no frame is in it. Floats are NaN where no
    /// frame is valid, unless such pixels are too few to be worth a mask.
    pub fn mean(&self, sample_type: SampleType) -> Result<Option<(Buffer, Shift)>> {
        if self.count == 0.0 {
            return Ok(None);
        }
        let uncovered = || self.cover.par_iter().filter(|&&cover| cover == 0.0).count();
        let gap = if sample_type == SampleType::F32 && uncovered() > self.cover.len() / 200 {
            f32::NAN
        } else {
            0.0
        };
        let mean = |(sum, &cover): (&f32, &f32)| if cover > 0.0 { sum / cover } else { gap };
        let chunks = || self.values.par_chunks(CHUNK).zip(self.cover.par_chunks(CHUNK));
        let widen = |[least, most]: [f32; 2], [low, high]: [f32; 2]| [least.min(low), most.max(high)];
        let [least, most] = chunks()
            .map(|(sums, cover)| sums.iter().zip(cover).map(|pixel| [mean(pixel); 2]).fold([0.0; 2], widen))
            .reduce(|| [0.0; 2], widen);
        let top = if sample_type == SampleType::U8 { u8::MAX.into() } else { f32::from(u16::MAX) };
        let (mut image, gain) = (Buffer::zeros(Shape::of(self.size), sample_type)?, top / (most - least));
        with_sample_type!(sample_type, P in correlated => {
            let pixels = bytemuck::cast_slice_mut::<_, P>(&mut image.bytes).par_chunks_mut(CHUNK);
            pixels.zip(chunks()).for_each(|(pixels, (sums, cover))| {
                let means = sums.iter().zip(cover).map(mean);
                pixels.iter_mut().zip(means).for_each(|(pixel, mean)| *pixel = ((mean - least) * gain + 0.5) as P);
            });
        });
        Ok(Some((image, self.shifts * self.count.recip())))
    }
}
