//! The mean image of a movie, before and after its correction.

use imagekit_core::executor::{array_of_zeros, check_cancelled};
use ndarray::{Array2, Axis};

use crate::camera::sample::leading_channel;
use crate::contrast::contrast;
use crate::drift::files::frames_of;
use crate::drift::{Correction, Edges};
use crate::page::png;
use crate::{Buffer, Converted, Crop, Cuboid, Engine, Error, Region, Result, SampleType, Source};

/// The most pixels along a side of a picture. Heuristic.
const SIDE: usize = 1024;
/// A mean is of so many frames at least and at most; between those, of as many as have `PIXELS`. Heuristic.
const FRAMES: [usize; 2] = [16, 500];
const PIXELS: usize = 1 << 28;
/// A stack shows as the mean of at most this many slices.
const SLICES: usize = 8;

pub(super) struct Means {
    /// Before and after, with the same contrast, as PNG files in Base64.
    pub pictures: [String; 2],
    pub channel: usize,
    pub frames: usize,
}

impl Means {
    pub fn new(
        engine: &Engine,
        correction: Correction<'_>,
        input: &dyn Source,
        channel: Option<usize>,
    ) -> Result<Self> {
        let correction = correction.edges(Edges::Keep);
        correction.output_metadata(input)?;
        let (movie, shape) = (frames_of(input), input.shape());
        let frames = Vec::from_iter((0..movie.frame_count()).map(|t| (&*movie as &dyn Source, t)));
        // A colour camera has twice as many green sensors as red or blue ones.
        let channels = if input.metadata().color.is_rgb() { vec![1, 0, 2] } else { (0..shape.c).collect() };
        Error::check_below("frame", 0, frames.len())?;
        let channel = channel.map_or_else(|| leading_channel(&frames, &channels), Ok)?;
        Error::check_below("channel", channel, shape.c)?;

        let before =
            Converted::new(Crop(input, Region { c: channel..channel + 1, ..shape.whole() }), SampleType::F32);
        let after = correction.fill(f64::NAN).corrected(engine, &before)?;
        let [width, height, depth] = movie.size();
        let frames =
            (PIXELS / (width * height * depth.min(SLICES))).clamp(FRAMES[0], FRAMES[1]).min(frames.len());
        let means = [mean(&*frames_of(&before), frames)?, mean(&*frames_of(&after), frames)?];
        let [black, white] = contrast(means[1].iter().copied());
        let shown = |value: f32| ((value - black) / (white - black) * 255.0).round() as u8;
        Ok(Self { pictures: means.map(|mean| png(mean.mapv(shown).insert_axis(Axis(0)))), channel, frames })
    }
}

/// Of the finite samples, which are `f32`, in so many evenly spread frames; binned to fit a picture.
fn mean(movie: &dyn Source, frames: usize) -> Result<Array2<f32>> {
    let [width, height, depth] = movie.size();
    let step = width.max(height).div_ceil(SIDE);
    let spread = |taken: usize, count: usize| (0..taken).map(move |n| (2 * n + 1) * count / (2 * taken));
    let mut bins: Array2<[f64; 2]> = array_of_zeros((height.div_ceil(step), width.div_ceil(step)))?;
    for (t, z) in spread(frames, movie.frame_count())
        .flat_map(|t| spread(depth.min(SLICES), depth).map(move |z| (t, z)))
    {
        check_cancelled()?;
        let plane = Buffer::of(&Crop(
            movie,
            Region::of(t, 0, Cuboid { origin: [0, 0, z], size: [width, height, 1] }),
        ))?;
        for (y, row) in bytemuck::cast_slice::<_, f32>(&plane.bytes).chunks(width).enumerate() {
            for ([sum, count], pixels) in bins.row_mut(y / step).iter_mut().zip(row.chunks(step)) {
                for &pixel in pixels.iter().filter(|pixel| pixel.is_finite()) {
                    (*sum, *count) = (*sum + f64::from(pixel), *count + 1.0);
                }
            }
        }
    }
    Ok(bins.map(|[sum, count]| (sum / count) as f32))
}
