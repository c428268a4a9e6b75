use std::any::Any;
use std::fmt;

use imagekit_core::engine::Store;
use imagekit_core::executor::{self, check_cancelled};

use crate::{Engine, Metadata, Region, Result, SampleType, Shape, Source};

/// About so many bytes go to the device between two reports of progress.
const STEP_BYTES: usize = 64 << 20;

/// A source with a copy of itself on a GPU, if there is room. Jobs on that GPU then read the copy, so a movie that is tracked and then
/// corrected is uploaded once.
///
/// There is room in half of the device's free memory, and in half of the [executor](crate::Executor)'s bound. A larger source, one of a
/// type that the GPU does not resample, and any on the CPU engine are only passed on, and jobs stream them.
pub struct Resident<S> {
    source: S,
    /// One for each channel, or none.
    channels: Vec<Box<dyn Store>>,
}

impl<S: Source> Resident<S> {
    /// Copies `source` to the engine's device. `progress` is told the fraction that is there, from 0 to 1.
    ///
    /// # Errors
    /// If the source or the GPU fails.
    pub fn new(engine: &Engine, source: S, mut progress: impl FnMut(f64) + Send) -> Result<Self> {
        Self::within(engine, source, executor::memory_limit(), &mut progress)
    }

    pub(crate) fn within(
        engine: &Engine,
        source: S,
        limit: Option<usize>,
        progress: &mut dyn FnMut(f64),
    ) -> Result<Self> {
        let channels = match upload(engine, &source, limit.unwrap_or(usize::MAX), progress) {
            Err(error) if error.is_out_of_device_memory() => Vec::new(),
            channels => channels?,
        };
        Ok(Self { source, channels })
    }

    /// The copy of its first channel, which outlives the source.
    pub(crate) fn into_copy(self) -> Option<Box<dyn Store>> {
        self.channels.into_iter().next()
    }

    /// Whether it has made a copy.
    pub fn is_on_device(&self) -> bool {
        !self.channels.is_empty()
    }
}

fn upload(
    engine: &Engine,
    source: &dyn Source,
    limit: usize,
    progress: &mut dyn FnMut(f64),
) -> Result<Vec<Box<dyn Store>>> {
    let (backend, shape, sample_type) = (engine.backend(), source.shape(), source.sample_type());
    if engine.context().is_none()
        || executor::cluster().is_some()
        || !backend.resamples(sample_type)
        || !(1..=limit.min(backend.free_memory()?) / 2).contains(&shape.bytes(sample_type))
        || backend.holds(source)?
    {
        return Ok(Vec::new());
    }
    let channel = Shape { c: 1, ..shape };
    let store = |_| backend.store().and_then(|mut store| store.reshape(channel, sample_type).map(|()| store));
    let (mut stores, mut copier) = ((0..shape.c).map(store).collect::<Result<Vec<_>>>()?, backend.copier()?);
    let planes = (STEP_BYTES.min(limit / 16) / Shape { t: 1, z: 1, ..channel }.bytes(sample_type)).max(1);
    let steps = channel.tiled(Shape { t: (planes / shape.z).max(1), z: planes.min(shape.z), ..channel });
    let count = steps.len();
    for (done, to) in steps.enumerate() {
        for (c, store) in stores.iter_mut().enumerate() {
            check_cancelled()?;
            copier.copy(source, &Region { c: c..c + 1, ..to.clone() }, store.as_mut(), &to)?;
        }
        progress((done + 1) as f64 / count as f64);
    }
    Ok(stores)
}

impl<S: Source> Source for Resident<S> {
    fn shape(&self) -> Shape {
        self.source.shape()
    }

    fn sample_type(&self) -> SampleType {
        self.source.sample_type()
    }

    fn read(&self, region: &Region, out: &mut [u8]) -> Result<()> {
        self.source.read(region, out)
    }

    fn metadata(&self) -> Metadata {
        self.source.metadata()
    }

    fn chunk_shape(&self) -> Shape {
        self.source.chunk_shape()
    }

    fn packed(&self, region: &Region) -> Option<&[u8]> {
        self.source.packed(region)
    }

    fn provide(&self, region: &Region, request: &mut dyn Any) -> Result<()> {
        match self.channels.get(region.c.start).filter(|_| region.c.len() == 1) {
            Some(store) => Source::provide(store.as_ref(), &Region { c: 0..1, ..region.clone() }, request),
            None => self.source.provide(region, request),
        }
    }
}

impl<S: Source> fmt::Debug for Resident<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Resident");
        fields
            .field("shape", &self.shape())
            .field("is_on_device", &self.is_on_device())
            .finish_non_exhaustive()
    }
}
