//! FFT kernels that are fused with the work around them, and keep spectra in half precision between their passes.

mod columns;
mod comparison;
mod correlation;
mod pair_plan;
mod shape;
mod tapered_spectra;
mod whitening;

use bytemuck::{Pod, Zeroable};
use cuda_driver::{DeviceSlice, Error, Grid, KernelArgs, Result, Stream};

pub use self::comparison::Comparison;
pub use self::pair_plan::{PairInput, PairPlan, PairRun};
pub use self::shape::FusedShape;
use self::shape::Variant;
pub use self::tapered_spectra::TaperedSpectra;
pub use self::whitening::Whitening;
use crate::preload::{self, Instance};
use crate::size::Sides;
use crate::{Kernels, Pixel};

/// A complex number in half precision: `Bin` in `cuda/fused/bins.cuh`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Bin(u32);

/// How many items of `each` make up the bins, which kernels load two at a time.
fn count(bins: DeviceSlice<'_, Bin>, each: usize) -> Result<usize> {
    if !bins.is_empty() && !bins.as_raw().is_multiple_of(8) {
        return Err(Error::invalid_input(format_args!(
            "the spectra start at {:#x}, but must start at a multiple of 8 bytes",
            bins.as_raw()
        )));
    }
    Sides::new([each, 1, 1])?.count_in(bins.len(), "the spectra")
}

/// The kernels that serve a shape, and images of `P` with this width. A pass's name tells its lines.
pub(crate) fn instances<P: Pixel>(shape: FusedShape, width: usize) -> Vec<Instance> {
    let variants = [
        ("columns", Some(shape.columns.into())),
        ("pillars", shape.pillars.map(Variant::from)),
        ("rows_back", shape.pillars.and(Some(shape.rows.into()))),
        ("rows", Some(shape.rows.reading::<P>(&[width]))),
        ("", Some(shape.rows.into())),
    ];
    let passes = |(word, variant): (&'static str, Option<Variant>)| {
        let all =
            variant.into_iter().flat_map(|own| preload::instances(own.kernels().0, &[], Some(own.bits())));
        all.filter(move |(_, name, _)| {
            variants.iter().map(|own| own.0).find(|own| name.contains(own)) == Some(word)
        })
    };
    let sums =
        [comparison::SOURCE, correlation::MERGE].map(|source| preload::instances(source, &[P::NAME], None));
    variants.into_iter().flat_map(passes).chain(sums.into_iter().flatten()).collect()
}

impl Kernels {
    /// # Safety
    /// The grid was made by the variant's lines, and the arguments are such that the kernel stays within their memory.
    unsafe fn launch_lines<Kinds>(
        &self,
        stream: &Stream,
        (pass, variant): (&str, impl Into<Variant>),
        grid: Grid,
        arguments: impl KernelArgs<Kinds>,
    ) -> Result<()> {
        if grid.blocks().to_array().contains(&0) {
            return Ok(());
        }
        let variant = variant.into();
        let (source, points) = variant.kernels();
        let function = self.specialised(&source, &["fused", pass, points], Some(variant.bits()))?;
        // SAFETY: the caller's promise.
        unsafe { stream.launch(&function, grid, arguments) }
    }
}
