use std::fmt;
use std::sync::Arc;

use cuda_driver::sys::Version;
use cuda_driver::{Context, Stream};
use imagekit_core::engine::{
    Backend, Batching, BlockFilter, Copier, Correlator, Deformation, Filter, Overlay, PatchSums, Patches,
    Precision, Relay, Resampling, Store, Voxelwise,
};
use imagekit_core::executor::BufferPool;
use imagekit_core::{Error, Result, SampleType, Shape, Sink, Size, Source};
use kernels::Kernels;

use crate::copier::StreamCopier;
use crate::correlate::Worker;
use crate::filter::GpuFilter;
use crate::on_device::{Alias, OnDevice};
use crate::relay::Staging;
use crate::voxelwise::GpuVoxelwise;

/// The oldest compute capability that the kernels are compiled for.
const OLDEST: (u32, u32) = (7, 5);
/// The filters' estimates of their scratch memory hold for inputs that start at a multiple of this.
const ALIGNMENT: u64 = 16;

/// One GPU: the kernels of the `kernels` crate, with cuFFT where they have no transform of their own.
pub struct Gpu {
    name: String,
    pub(crate) kernels: Arc<Kernels>,
    stream: Stream,
    /// For resampling, which many threads do at once.
    pub(crate) copiers: BufferPool<StreamCopier>,
    /// For filtering from host to host.
    pub(crate) stagings: BufferPool<Staging>,
}

impl Gpu {
    /// GPU number `ordinal`, in its primary context.
    ///
    /// # Errors
    /// If there is no driver or no such GPU, the driver is older than CUDA 12.0, or the GPU than Turing.
    pub fn open(ordinal: usize) -> Result<Self> {
        // An old driver may fail to open a context for reasons that say less.
        check_driver()?;
        Self::in_context(&Context::new(ordinal)?)
    }

    /// The GPU of a context that the program already has.
    ///
    /// # Errors
    /// If the driver is older than CUDA 12.0, or the GPU than Turing.
    pub fn in_context(context: &Context) -> Result<Self> {
        check_driver()?;
        let (name, capability) = (context.device().name()?, context.device().compute_capability()?);
        if capability < OLDEST {
            return Err(Error::OldDevice { name, capability });
        }
        Ok(Self {
            name,
            kernels: Arc::new(Kernels::new(context)),
            stream: context.stream()?,
            copiers: BufferPool::default(),
            stagings: BufferPool::default(),
        })
    }

    /// Checks that the driver can compile the kernels.
    ///
    /// # Errors
    /// If its PTX compiler is missing or turned off, say.
    pub fn check_loading(&self) -> Result<()> {
        Ok(self.kernels.check_loading()?)
    }

    /// Whether GPUs filter samples of this type.
    pub fn can_filter(sample_type: SampleType) -> bool {
        sample_type == SampleType::I16 || Self::can_resample(sample_type)
    }

    /// Whether GPUs resample samples of this type.
    pub fn can_resample(sample_type: SampleType) -> bool {
        matches!(sample_type, SampleType::U8 | SampleType::U16 | SampleType::F32)
    }

    /// The context that it works in.
    pub fn context(&self) -> &Context {
        self.kernels.context()
    }

    /// The stream that its filters run on.
    pub fn stream(&self) -> &Stream {
        &self.stream
    }
}

/// The kernels are PTX 8.0, which no driver before CUDA 12.0 compiles.
fn check_driver() -> Result<()> {
    match cuda_driver::driver_version()? {
        version if version < Version::CUDA_12_0 => Err(Error::OldDriver { version: version.to_string() }),
        _ => Ok(()),
    }
}

impl Backend for Gpu {
    fn correlator(&self, precision: Precision, rank: usize) -> Result<Box<dyn Correlator>> {
        Ok(match precision {
            Precision::F32 => Box::new(Worker::<f32>::new(&self.kernels, rank)?),
            Precision::F64 => Box::new(Worker::<f64>::new(&self.kernels, rank)?),
        })
    }

    fn filter(&self, filter: Filter, sample_type: SampleType) -> Result<Box<dyn BlockFilter>> {
        Ok(match sample_type {
            SampleType::U8 => Box::new(GpuFilter::<u8>::new(self, filter, false)?),
            SampleType::F32 => Box::new(GpuFilter::<f32>::new(self, filter, false)?),
            _ => Box::new(GpuFilter::<u16>::new(self, filter, sample_type == SampleType::I16)?),
        })
    }

    fn voxelwise(&self, operation: Voxelwise, sample_type: SampleType) -> Box<dyn BlockFilter> {
        Box::new(GpuVoxelwise::new(self, operation, sample_type))
    }

    fn resample(&self, source: &dyn Source, how: &Resampling, sink: &mut dyn Sink) -> Result<()> {
        crate::resample::run(self, source, how, sink)
    }

    fn deform(&self, frames: &dyn Source, deformations: &[Deformation], sink: &mut dyn Sink) -> Result<()> {
        crate::deform::deform(self, frames, deformations, sink)
    }

    fn add_frames(&self, frames: &dyn Source, overlays: &[Overlay], size: Size) -> Result<Vec<[f32; 2]>> {
        crate::deform::add_frames(self, frames, overlays, size)
    }

    fn patch_sums(
        &self,
        frames: &dyn Source,
        overlays: &[Overlay],
        template: &dyn Source,
        patches: &Patches,
    ) -> Result<Vec<PatchSums>> {
        crate::deform::patch_sums(self, frames, overlays, template, patches)
    }

    fn filters(&self, sample_type: SampleType) -> bool {
        Self::can_filter(sample_type)
    }

    fn resamples(&self, sample_type: SampleType) -> bool {
        Self::can_resample(sample_type)
    }

    fn batching(&self) -> Batching {
        // While one worker weighs its results or uploads, the others keep the device busy. Both were chosen by trial.
        Batching { workers: 4, least_pixels: 8 << 20, most_pairs: usize::MAX, caller_works: true }
    }

    fn free_memory(&self) -> Result<usize> {
        // Allocations are rounded up, and kernels take memory as they are loaded.
        Ok(self.context().memory()?.available() / 4 * 3)
    }

    fn holds(&self, source: &dyn Source) -> Result<bool> {
        let alias = Alias::of(source, &source.shape().whole(), self.context())?;
        Ok(alias.is_some_and(|bytes| bytes.as_raw().is_multiple_of(ALIGNMENT)))
    }

    fn holds_sink(&self, sink: &mut dyn Sink) -> Result<bool> {
        let whole = sink.shape().whole();
        Ok(Alias::of_sink(sink, &whole, self.context())?.is_some())
    }

    fn store(&self) -> Result<Box<dyn Store>> {
        Ok(Box::new(OnDevice {
            bytes: self.stream.zeros(0)?,
            shape: Shape { t: 0, ..Shape::ONE },
            sample_type: SampleType::U8,
        }))
    }

    fn copier(&self) -> Result<Box<dyn Copier>> {
        Ok(Box::new(StreamCopier::new(self.context().stream()?)))
    }

    fn relay(&self) -> Option<&dyn Relay> {
        Some(self)
    }
}

/// Prints `GPU 0 (NVIDIA H100)`, for example.
impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GPU {} ({})", self.context().device().ordinal(), self.name)
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
