//! The 3D filters on the GPU.

use std::sync::Arc;

use cuda_driver::Stream;
use imagekit_core::engine::{Block, BlockFilter, Filter, Kind, Neighbourhood};
use imagekit_core::{Result, Sink, Source, volume};
use kernels::{FilterPlan, Kernels, Statistic, Voxel};

use crate::Gpu;
use crate::on_device::Alias;

/// A filter for one type of voxel, with its tables and scratch memory.
pub(crate) struct GpuFilter<P: Voxel> {
    kernels: Arc<Kernels>,
    stream: Stream,
    plan: FilterPlan<P>,
    is_variance: bool,
    /// The voxels are `i16`, and are filtered as `u16` in the same order, as ImageJ does.
    is_signed: bool,
}

impl<P: Voxel> GpuFilter<P> {
    pub fn new(gpu: &Gpu, filter: Filter, is_signed: bool) -> Result<Self> {
        let radii = filter.radii().to_array();
        let statistic = |statistic| {
            let around = match filter.footprint() {
                Neighbourhood::Ellipsoid => kernels::Neighbourhood::ellipsoid(radii),
                Neighbourhood::Box => kernels::Neighbourhood::cuboid(radii),
            };
            around.map(|around| kernels::Filter::Statistic(statistic, around))
        };
        let spec = match filter.kind() {
            Kind::Minimum => statistic(Statistic::Minimum),
            Kind::Maximum => statistic(Statistic::Maximum),
            Kind::Mean => statistic(Statistic::Mean),
            Kind::Median => statistic(Statistic::Median),
            Kind::Variance => statistic(Statistic::Variance),
            Kind::Gaussian => kernels::Gaussian::new(radii).map(kernels::Filter::Gaussian),
            kind => unreachable!("the {kind} is made of other filters"),
        };
        let (kernels, stream) = (Arc::clone(&gpu.kernels), gpu.stream().clone());
        let plan = kernels.plan_filter(&stream, &spec?)?;
        Ok(Self { kernels, stream, plan, is_variance: filter.kind() == Kind::Variance, is_signed })
    }
}

pub(crate) fn for_kernels(block: &Block) -> kernels::Block {
    kernels::Block { size: block.size, rows: block.rows.clone(), planes: block.planes.clone() }
}

impl<P: Voxel> BlockFilter for GpuFilter<P> {
    fn scratch_bytes(&self, block: &Block) -> usize {
        self.plan.scratch_bytes(&for_kernels(block))
            + usize::from(self.is_signed) * size_of::<P>() * volume(block.size)
    }

    fn run(&mut self, block: &Block, input: &dyn Source, output: &mut dyn Sink) -> Result<()> {
        let Self { kernels, stream, plan, is_variance, is_signed } = self;
        let mut input =
            Alias::of(input, &input.shape().whole(), stream.context())?.expect("the GPU holds it");
        let whole = output.shape().whole();
        let mut output = Alias::of_sink(output, &whole, stream.context())?.expect("the GPU holds it");
        if *is_signed {
            let mut unsigned = stream.zeros(input.len())?;
            stream.copy(&input, &mut unsigned)?;
            kernels.flip_signs(stream, unsigned.as_mut_slice().cast()?)?;
            input = unsigned;
        }
        let (block, voxels) = (&for_kernels(block), input.as_slice().cast::<P>()?);
        if *is_variance {
            kernels.filter(stream, plan, block, voxels, output.as_mut_slice().cast::<f32>()?)?;
        } else {
            kernels.filter(stream, plan, block, voxels, output.as_mut_slice().cast::<P>()?)?;
            if *is_signed {
                kernels.flip_signs(stream, output.as_mut_slice().cast()?)?;
            }
        }
        Ok(())
    }

    fn hand_over(&self) -> Result<()> {
        Ok(self.stream.mark().map(drop)?)
    }
}
