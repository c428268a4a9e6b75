//! Resampling on the GPU.

use imagekit_core::engine::{Copier, Interpolation, Resampling};
use imagekit_core::{Result, Sample, Sink, Source, with_sample_type};

use crate::Gpu;
use crate::copier::StreamCopier;
use crate::on_device::{Alias, OnDevice};

pub(crate) fn run(gpu: &Gpu, source: &dyn Source, how: &Resampling, sink: &mut dyn Sink) -> Result<()> {
    let mut copier = gpu.copiers.lend(0, |_| gpu.context().stream().map(StreamCopier::new))?;
    let (stream, sample_type, [from, to]) =
        (copier.stream.clone(), source.sample_type(), [source.shape(), sink.shape()]);
    let image = match Alias::of(source, &from.whole(), gpu.context())? {
        Some(image) => image,
        None => {
            let mut image = stream.zeros(from.bytes(sample_type))?;
            copier.upload(source, &from.whole(), image.as_mut_slice()).map(|()| image)?
        }
    };
    let lent = Alias::of_sink(sink, &to.whole(), gpu.context())?;
    let is_in_place = lent.is_some();
    let mut out = lent.map_or_else(|| stream.zeros(to.bytes(sample_type)), Ok)?;
    let interpolation = for_kernels(how.interpolation);
    with_sample_type!(sample_type, P in [U8 u8, U16 u16, F32 f32] => {
        let images = &kernels::Images::new(image.as_slice().cast::<P>()?, from.size())?;
        let (out, fill, kernels) = (out.as_mut_slice().cast()?, P::nearest(how.fill), &gpu.kernels);
        match how.transform.as_shift() {
            Some(offset) => kernels.translate(&stream, images, &[(-offset).to_array()], interpolation, fill, to.size(), out),
            None => kernels.resample(&stream, images, how.transform.rows(), interpolation, fill, to.size(), out),
        }?
    });
    if is_in_place {
        Ok(())
    } else {
        copier.copy(&OnDevice { bytes: out, shape: to, sample_type }, &to.whole(), sink, &to.whole())
    }
}

pub(crate) fn for_kernels(interpolation: Interpolation) -> kernels::Interpolation {
    match interpolation {
        Interpolation::Nearest => kernels::Interpolation::Nearest,
        Interpolation::Linear => kernels::Interpolation::Linear,
        Interpolation::Cubic => kernels::Interpolation::Cubic,
    }
}
