//! The one place that chooses where images are computed on.

use std::fmt;
use std::sync::Arc;

use imagekit_core::engine::{Backend, Deformation, Resampling};
use imagekit_core::{Error, Result, SampleType, Sink, Source};
use imagekit_cpu::Cpu;
use imagekit_gpu::cuda_driver::{Context, Device, Stream};
use imagekit_gpu::{Gpu, cufft};

use crate::Workload;

/// A GPU or the CPU. Both give the same results, but for rounding. Clones are cheap, and share the loaded kernels.
///
/// A GPU registers every sample type. It filters `u8`, `u16`, `i16` and `f32`, resamples those but `i16`, and leaves the
/// other types to the CPU.
///
/// ```
/// let engine = imagekit::Engine::auto();
/// match engine.why_not_gpu() {
///     None => println!("using {engine}"),
///     Some(reason) => println!("using {engine}: {reason}"),
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Engine(Choice);

#[derive(Clone, Debug)]
enum Choice {
    Cpu { why_not_gpu: Option<Arc<Error>> },
    Gpu { gpu: Arc<Gpu>, is_auto: bool },
}

impl Engine {
    /// The first GPU that can load the kernels, or else the CPU. Without cuFFT the GPU filters, and the CPU registers.
    ///
    /// It starts the GPU at once, which takes a good part of a second. [`quickest`](Self::quickest) spares a small job that.
    pub fn auto() -> Self {
        let open = |ordinal| Gpu::open(ordinal).and_then(|gpu| gpu.check_loading().map(|()| gpu));
        let others =
            |first| (1..Device::count().unwrap_or(0)).find_map(|ordinal| open(ordinal).ok()).ok_or(first);
        Self(match open(0).or_else(others) {
            Ok(gpu) => Choice::Gpu { gpu: Arc::new(gpu), is_auto: true },
            Err(first) => Choice::Cpu { why_not_gpu: Some(Arc::new(first)) },
        })
    }

    /// The usable engine that will finish this work first, counting the time that a GPU takes to start.
    ///
    /// For little work that is the CPU, and the driver is not loaded. Otherwise it is what [`auto`](Self::auto) takes.
    ///
    /// ```
    /// use imagekit::filter::Filter;
    /// use imagekit::{Buffer, Engine, SampleType, Shape, Workload, Xyz};
    ///
    /// let stack = Buffer::zeros(Shape { z: 8, y: 64, x: 64, ..Shape::ONE }, SampleType::U16)?;
    /// let engine = Engine::quickest(Workload::filtering(&stack, Filter::median(Xyz::all(1.0))));
    /// assert_eq!(engine.to_string(), "the CPU");
    /// # Ok::<(), imagekit::Error>(())
    /// ```
    pub fn quickest(work: Workload) -> Self {
        match work.is_worth_a_gpu().then(Self::auto) {
            Some(engine) if work.needs_fft() => engine.with_fft().unwrap_or(engine),
            engine => engine.unwrap_or_else(Self::cpu),
        }
    }

    /// The CPU, with the threads of the current [`Executor`](crate::Executor) or rayon pool.
    pub fn cpu() -> Self {
        Self(Choice::Cpu { why_not_gpu: None })
    }

    /// GPU number `ordinal`, in its primary context.
    ///
    /// # Errors
    /// If there is no driver or no such GPU, the driver is older than CUDA 12.0, or the GPU than Turing.
    pub fn gpu(ordinal: usize) -> Result<Self> {
        Ok(Self(Choice::Gpu { gpu: Arc::new(Gpu::open(ordinal)?), is_auto: false }))
    }

    /// The GPU of a context that the program already has.
    ///
    /// # Errors
    /// If the driver is older than CUDA 12.0, or the GPU than Turing.
    pub fn in_context(context: &Context) -> Result<Self> {
        Ok(Self(Choice::Gpu { gpu: Arc::new(Gpu::in_context(context)?), is_auto: false }))
    }

    /// The engine that registration computes on. On a GPU that needs cuFFT, which the filters do not.
    ///
    /// It is this one, or the CPU if [`auto`](Self::auto) took a GPU and there is no cuFFT.
    ///
    /// # Errors
    /// If a GPU was asked for, and there is no cuFFT.
    pub fn with_fft(&self) -> Result<Self> {
        let Choice::Gpu { is_auto, .. } = self.0 else { return Ok(self.clone()) };
        match cufft::load() {
            Ok(_) => Ok(self.clone()),
            Err(error) if is_auto => Ok(Self(Choice::Cpu { why_not_gpu: Some(Arc::new(error.into())) })),
            Err(error) => Err(error.into()),
        }
    }

    /// The engine that filters samples of this type: this one, or the CPU.
    pub fn for_filtering(&self, sample_type: SampleType) -> Self {
        if self.backend().filters(sample_type) { self.clone() } else { Self::cpu() }
    }

    /// The GPU's context, in which images can be allocated; `None` for the CPU.
    pub fn context(&self) -> Option<&Context> {
        self.stream().map(Stream::context)
    }

    /// The stream that a GPU's filters run on, to time them or to wait for them; `None` for the CPU.
    pub fn stream(&self) -> Option<&Stream> {
        match &self.0 {
            Choice::Cpu { .. } => None,
            Choice::Gpu { gpu, .. } => Some(gpu.stream()),
        }
    }

    /// Why [`auto`](Self::auto) or [`quickest`](Self::quickest) found no usable GPU, if it looked for one.
    pub fn why_not_gpu(&self) -> Option<&Error> {
        match &self.0 {
            Choice::Cpu { why_not_gpu } => why_not_gpu.as_deref(),
            Choice::Gpu { .. } => None,
        }
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        match &self.0 {
            Choice::Cpu { .. } => &Cpu,
            Choice::Gpu { gpu, .. } => &**gpu,
        }
    }

    /// Resamples each frame. Pixels that are only copied stay on the host if they are there.
    pub(crate) fn deform(&self, frames: &dyn Source, all: &[Deformation], sink: &mut dyn Sink) -> Result<()> {
        let own = self.backend();
        let copies = all.iter().all(|each| each.as_affine().is_some_and(Resampling::copies));
        let pays =
            own.resamples(frames.sample_type()) && (!copies || own.holds(frames)? || own.holds_sink(sink)?);
        let backend = if pays { own } else { &Cpu };
        match all {
            [only] if only.as_affine().is_some() => backend.resample(frames, &only.how, sink),
            _ => backend.deform(frames, all, sink),
        }
    }
}

/// Prints `the CPU`, or for example `GPU 0 (NVIDIA H100)`.
impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self.backend(), f)
    }
}
