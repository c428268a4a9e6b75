//! Any source as one channel of a type that engines correlate.

use std::any::Any;

use bytemuck::{cast_slice, cast_slice_mut};
use imagekit_core::executor::check_cancelled;
use imagekit_core::with_sample_type;
use rayon::prelude::*;

use crate::tasks::{self, Recipe};
use crate::{Buffer, Crop, Region, Result, Sample, SampleType, Shape, Source};

/// The sum of a source's channels as `f32`, each frame with an offset and a scale of its own, which registration ignores.
///
/// Differences are taken before rounding, so a faint signal on a huge pedestal survives.
pub(crate) struct Intensity<'a>(pub &'a dyn Source);

/// Calls `work` with the sources as they are if an engine takes them so, and else with their intensities.
pub(crate) fn as_intensities<R, const N: usize>(
    sources: [&dyn Source; N],
    work: impl FnOnce([&dyn Source; N]) -> R,
) -> R {
    let common = sources[0].sample_type();
    let is_taken = |source: &&dyn Source| source.shape().c == 1 && source.sample_type() == common;
    if matches!(common, SampleType::U8 | SampleType::U16 | SampleType::F32) && sources.iter().all(is_taken) {
        return work(sources);
    }
    work(sources.map(Intensity).each_ref().map(|source| source as _))
}

impl Source for Intensity<'_> {
    fn shape(&self) -> Shape {
        Shape { c: 1, ..self.0.shape() }
    }

    fn sample_type(&self) -> SampleType {
        SampleType::F32
    }

    fn chunk_shape(&self) -> Shape {
        Shape { t: 1, ..self.shape() }
    }

    fn read(&self, region: &Region, out: &mut [u8]) -> Result<()> {
        let frames = cast_slice_mut::<_, f32>(out).chunks_mut(region.cuboid().voxels()).zip(region.t.clone());
        frames.par_bridge().try_for_each(|(sums, t)| {
            let mut scale = None;
            sums.fill(0.0);
            (0..self.0.shape().c).try_for_each(|c| {
                let channel = Buffer::of(&Crop(self.0, Region::of(t, c, region.cuboid())))?;
                with_sample_type!(channel.sample_type, T => add::<T>(cast_slice(&channel.bytes), &mut scale, sums));
                check_cancelled()
            })
        })
    }

    fn provide(&self, region: &Region, request: &mut dyn Any) -> Result<()> {
        tasks::answer(region, request, |packer| Ok(packer.frames(self.0, region)?.map(Recipe::Intensity)))
    }
}

/// Adds each sample's difference from one of middle size, since an outlier would make a poor origin. The first channel
/// of `f64` that is not flat sets the `scale`, a power of two that brings it within the range of `f32`.
fn add<T: Sample>(samples: &[T], scale: &mut Option<f64>, sums: &mut [f32]) {
    let finite = samples.iter().copied().filter(|sample| sample.difference(*sample) == 0.0);
    let mut some: Vec<_> = finite.clone().step_by(samples.len().div_ceil(9)).collect();
    some.sort_by(|a, b| a.difference(*b).total_cmp(&0.0));
    let origin = some.get(some.len() / 2).copied().unwrap_or_default();
    if T::SAMPLE_TYPE == SampleType::F64 && scale.is_none() {
        let largest = finite.fold(0.0, |most, sample| sample.difference(origin).abs().max(most));
        *scale = largest.is_normal().then(|| (-largest.log2().floor()).exp2());
    }
    let scale = scale.unwrap_or(1.0);
    sums.iter_mut().zip(samples).for_each(|(sum, sample)| *sum += (scale * sample.difference(origin)) as f32);
}
