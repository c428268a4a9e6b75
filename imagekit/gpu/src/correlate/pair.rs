//! A plan for single pairs, made once the same kind keeps coming.

use cuda_driver::Stream;
use imagekit_core::engine::{LonePair, PEAKS};
use imagekit_core::{Result, SampleType, Size, Source, with_sample_type};
use kernels::{FusedShape, Kernels, PairInput, PairPlan, Whitening};

use super::convert;
use super::memory::{Images, Scratch};
use super::shared_copy::{self, SharedCopy};
use crate::copier::StreamCopier;

/// A plan takes as long to make as several pairs do without one, so it is made for the pair with this number.
const PLANNED_FROM: usize = 4;

/// All that a plan depends on.
#[derive(PartialEq)]
pub(super) struct PairKind {
    pub sample_type: SampleType,
    pub sizes: [Size; 2],
    pub on_host: [bool; 2],
    pub taper: f64,
    pub shape: FusedShape,
    pub whitening: Whitening,
}

/// The last kind, and how many times in a row it has come.
#[derive(Default)]
pub(super) struct Repeats {
    kind: Option<PairKind>,
    count: usize,
    plan: Option<PairPlan<PEAKS>>,
}

impl Repeats {
    /// Counts a pair, and gives its plan if its kind has come often enough.
    pub fn plan(
        &mut self,
        kernels: &Kernels,
        stream: &Stream,
        kind: PairKind,
    ) -> Result<Option<&mut PairPlan<PEAKS>>> {
        if self.kind.as_ref() != Some(&kind) {
            *self = Self::default();
        }
        let PairKind { sample_type, sizes, on_host, taper, shape, whitening } = self.kind.insert(kind);
        self.count += 1;
        if self.count == PLANNED_FROM {
            self.plan = Some(with_sample_type!(*sample_type, P in correlated => {
                kernels.plan_pair::<P, PEAKS>(stream, *sizes, *on_host, *taper, *shape, whitening)?
            }));
        }
        Ok(self.plan.as_mut())
    }
}

/// Runs the plan that was made for such a pair, of which the images that are `packed` on the host are given so too.
pub(super) fn correlate(
    plan: &mut PairPlan<PEAKS>,
    copier: &mut StreamCopier,
    pair: [&dyn Source; 2],
    packed: [Option<&[u8]>; 2],
) -> Result<LonePair> {
    let ((inputs, run), stream) = (plan.begin(), copier.stream.clone());
    let (mut on_host, mut on_device) = ([None, None], [None, None]);
    for (side, input) in inputs.into_iter().enumerate() {
        match input {
            PairInput::Host(out) => on_host[side] = packed[side].map(|bytes| SharedCopy::new(bytes, out)),
            PairInput::Device(out) => on_device[side] = Some(out),
        }
    }
    let (surface, sums) = shared_copy::with_help(&on_host.iter().flatten().collect::<Vec<_>>(), || {
        run.correlate(&stream, |side| {
            on_host[side].iter().for_each(SharedCopy::finish);
            on_device[side]
                .take()
                .map_or(Ok(()), |out| copier.upload(pair[side], &pair[side].shape().whole(), out))
        })
    })?;
    let images = std::array::from_fn(|side| {
        let ((bytes, levels), image) = (plan.images()[side], pair[side]);
        let (pixels, levels) =
            (Scratch { bytes: bytes.as_slice().alias(), _lent: None }, levels.as_slice().alias());
        Images { pixels, sample_type: image.sample_type(), size: image.size(), levels: Some(levels) }.erased()
    });
    let measured = sums.map(|(shift, sums)| (shift, bytemuck::cast(sums)));
    Ok(LonePair { images, surface: convert::surface(surface), measured })
}
