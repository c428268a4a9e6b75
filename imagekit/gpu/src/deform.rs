//! Batches of frames on the GPU: resampled, added up, or held against a template.

use cuda_driver::DeviceBuffer;
use imagekit_core::engine::{Copier, Deformation, Interpolation, Overlay, PatchSums, Patches};
use imagekit_core::executor::{PooledBuffer, check_cancelled};
use imagekit_core::{Result, Sample, Sink, Size, Source, with_sample_type};
use kernels::{FrameMove, FrameMoves, Images, PatchTemplate};

use crate::Gpu;
use crate::copier::StreamCopier;
use crate::on_device::{Alias, OnDevice};

/// A stream for this thread, and the frames on the device.
fn load(gpu: &Gpu, frames: &dyn Source) -> Result<(PooledBuffer<StreamCopier>, DeviceBuffer<u8>)> {
    check_cancelled()?;
    let mut copier = gpu.copiers.lend(0, |_| gpu.context().stream().map(StreamCopier::new))?;
    on_device(&mut copier, frames).map(|bytes| (copier, bytes))
}

fn on_device(copier: &mut StreamCopier, source: &dyn Source) -> Result<DeviceBuffer<u8>> {
    let shape = source.shape();
    if let Some(bytes) = Alias::of(source, &shape.whole(), copier.stream.context())? {
        return Ok(bytes);
    }
    let mut bytes = copier.stream.zeros(shape.bytes(source.sample_type()))?;
    copier.upload(source, &shape.whole(), bytes.as_mut_slice()).map(|()| bytes)
}

/// Appends a move, whose fill is 0 and whose values count as they are.
fn push<'a>(
    all: &'a mut FrameMoves,
    Deformation { how, field, line_offset }: &Deformation,
) -> &'a mut FrameMove {
    /// Past the side of any image, and within what the kernels' indices can add.
    const FAR: f64 = (1 << 29) as f64;
    let rows = how.transform.rows();
    let mut own = FrameMove {
        rows: std::array::from_fn(|row| {
            std::array::from_fn(|at| (rows[row][at] - f64::from(row == at)) as f32)
        }),
        order: match how.interpolation {
            Interpolation::Nearest => 0,
            Interpolation::Linear => 1,
            Interpolation::Cubic => 3,
        },
        line_offset: line_offset.clamp(-FAR, FAR) as f32,
        gain: 1.0,
        ..bytemuck::Zeroable::zeroed()
    };
    if let Some(field) = field {
        own.origin = field.origin().map(|along| along as f32).to_array();
        own.per_pixel = field.spacing().map(|along| along.recip() as f32).to_array();
        (own.knots, own.first_knot) =
            (field.knots().map(|count| count as u32).to_array(), all.knots.len() as u32);
        all.knots.extend(field.coefficients().iter().map(|&[x, y, z]| [x, y, z, 0.0]));
    }
    all.moves.push(own);
    all.moves.last_mut().expect("just pushed")
}

fn moves_of(overlays: &[Overlay]) -> FrameMoves {
    let mut all = FrameMoves::default();
    for &Overlay { ref deformation, corner, offset, gain } in overlays {
        let own = push(&mut all, deformation);
        *own = FrameMove { corner: corner.map(|along| along as u32), offset, gain, ..*own };
    }
    all
}

/// The movement of each frame's content, if all are shifts that are resampled alike.
fn as_shifts(deformations: &[Deformation]) -> Option<Vec<[f64; 3]>> {
    let style = |each: &Deformation| (each.how.interpolation, each.how.fill.to_bits());
    let of = |each: &Deformation| {
        let shift =
            each.as_affine().filter(|_| style(each) == style(&deformations[0]))?.transform.as_shift()?;
        Some((-shift).to_array())
    };
    deformations.iter().map(of).collect()
}

pub(crate) fn deform(
    gpu: &Gpu,
    frames: &dyn Source,
    deformations: &[Deformation],
    sink: &mut dyn Sink,
) -> Result<()> {
    let (mut copier, bytes) = load(gpu, frames)?;
    let (stream, sample_type, to) = (copier.stream.clone(), frames.sample_type(), sink.shape());
    let lent = Alias::of_sink(sink, &to.whole(), gpu.context())?;
    let is_in_place = lent.is_some();
    let mut out = lent.map_or_else(|| stream.zeros(to.bytes(sample_type)), Ok)?;
    with_sample_type!(sample_type, P in [U8 u8, U16 u16, F32 f32] => {
        let (images, out) = (&Images::new(bytes.as_slice().cast::<P>()?, frames.size())?, out.as_mut_slice().cast()?);
        if let Some((shifts, Deformation { how, .. })) = as_shifts(deformations).zip(deformations.first()) {
            let (interpolation, fill) = (crate::resample::for_kernels(how.interpolation), P::nearest(how.fill));
            gpu.kernels.translate(&stream, images, &shifts, interpolation, fill, to.size(), out)?;
        } else {
            let mut moves = FrameMoves::default();
            deformations.iter().for_each(|each| push(&mut moves, each).fill = P::nearest(each.how.fill).to_real());
            gpu.kernels.deform(&stream, images, &moves, to.size(), out)?;
        }
    });
    if is_in_place {
        Ok(())
    } else {
        copier.copy(&OnDevice { bytes: out, shape: to, sample_type }, &to.whole(), sink, &to.whole())
    }
}

pub(crate) fn add_frames(
    gpu: &Gpu,
    frames: &dyn Source,
    overlays: &[Overlay],
    size: Size,
) -> Result<Vec<[f32; 2]>> {
    let (copier, bytes) = load(gpu, frames)?;
    with_sample_type!(frames.sample_type(), P in [U8 u8, U16 u16, F32 f32] => {
        let images = &Images::new(bytes.as_slice().cast::<P>()?, frames.size())?;
        Ok(gpu.kernels.add_frames(&copier.stream, images, &moves_of(overlays), size)?)
    })
}

pub(crate) fn patch_sums(
    gpu: &Gpu,
    frames: &dyn Source,
    overlays: &[Overlay],
    template: &dyn Source,
    patches: &Patches,
) -> Result<Vec<PatchSums>> {
    let (mut copier, bytes) = load(gpu, frames)?;
    let pixels = on_device(&mut copier, template)?;
    let template = &PatchTemplate {
        pixels: pixels.as_slice().cast()?,
        size: template.size(),
        patch: patches.size,
        counts: patches.counts,
        flat: PatchSums::FLAT,
    };
    with_sample_type!(frames.sample_type(), P in [U8 u8, U16 u16, F32 f32] => {
        let images = &Images::new(bytes.as_slice().cast::<P>()?, frames.size())?;
        Ok(bytemuck::cast_vec(gpu.kernels.patch_sums(&copier.stream, images, &moves_of(overlays), template)?))
    })
}
