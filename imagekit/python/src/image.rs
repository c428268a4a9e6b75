//! Any image that a job reads, and any array that it writes.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;

use imagekit::io::ColorModel;
use imagekit::{Converted, Crop, Metadata, Region, Result, SampleType, Shape, Sink, Source, cluster, copy};
use numpy::PyUntypedArray;
use pyo3::exceptions::{PyIndexError, PyTypeError};
use pyo3::prelude::*;

use crate::choices::Choice;
use crate::device::OnGpu;
use crate::error::exception;
use crate::host::{self, Held, Lazy};
use crate::job::{Job, Kept};
use crate::stitch::Fused;

/// A region, as Python has it: the start and the end along each axis.
pub type Bounds = [(usize, usize); 5];

pub fn bounds(region: &Region) -> Bounds {
    std::array::from_fn(|axis| (region.along(axis).start, region.along(axis).end))
}

pub enum Pixels {
    Host(Held),
    Device(OnGpu),
    Lazy(Lazy),
    File(Box<dyn Source>),
    Mosaic(Fused),
}

/// An image of five axes.
#[pyclass(frozen, module = "_imagekit.native")]
#[derive(Clone)]
pub struct Image {
    pub pixels: Arc<Pixels>,
    /// What a cluster asks for its regions.
    handle: Option<Arc<Py<PyAny>>>,
    /// The files that no output may replace while they are read.
    pub inputs: Arc<[PathBuf]>,
    /// Whether an array's channels are red, green and blue.
    is_rgb: bool,
    /// Whether signed samples are stored as ImageJ does: unsigned, and 32768 higher. They are read as `i16`.
    pub is_offset: bool,
}

/// Python's view of some [`Metadata`].
#[derive(IntoPyObject)]
pub struct Description {
    shape: [usize; 5],
    chunk: [usize; 5],
    dtype: &'static str,
    /// Along t, z, y and x.
    spacing: [Option<f64>; 4],
    has_samples: bool,
    has_assumed_axes: bool,
    channel_names: Vec<String>,
    name: Option<String>,
}

impl Description {
    pub fn of(metadata: &Metadata, chunk: Shape) -> Self {
        let Metadata { shape, sample_type, calibration: steps, color, channel_names, name, .. } = metadata;
        Self {
            shape: shape.to_array(),
            chunk: chunk.to_array(),
            dtype: sample_type.name(),
            spacing: [steps.t, steps.z, steps.y, steps.x],
            has_samples: *color != ColorModel::Channels,
            has_assumed_axes: metadata.has_assumed_axes,
            channel_names: channel_names.clone(),
            name: name.clone(),
        }
    }
}

impl Image {
    pub fn new(pixels: Pixels, handle: Option<Py<PyAny>>, inputs: Vec<PathBuf>) -> Self {
        let (pixels, handle, inputs) = (pixels.into(), handle.map(Arc::new), inputs.into());
        let image = Self { pixels, handle, inputs, is_rgb: false, is_offset: false };
        let Metadata { sample_type, calibration, .. } = image.metadata();
        Self {
            is_offset: sample_type == SampleType::U16 && calibration.value_line() == [i16::MIN.into(), 1.0],
            ..image
        }
    }

    pub fn source(&self) -> &dyn Source {
        self
    }

    fn inner(&self) -> &dyn Source {
        match &*self.pixels {
            Pixels::Host(held) => &*held.view,
            Pixels::Device(image) => image,
            Pixels::Lazy(image) => image,
            Pixels::File(file) => &**file,
            Pixels::Mosaic(fused) => fused.borrow_dependent(),
        }
    }
}

#[pymethods]
impl Image {
    /// One in an array's own memory.
    #[staticmethod]
    fn on_host(
        array: &Bound<'_, PyUntypedArray>,
        regions: Option<Py<PyAny>>,
        is_rgb: bool,
    ) -> PyResult<Self> {
        Ok(Self { is_rgb, ..Self::new(Pixels::Host(host::source(array)?), regions, Vec::new()) })
    }

    /// One in the memory of a DLPack capsule, which is `[c, t, z, y, x]`.
    #[staticmethod]
    fn on_gpu(capsule: &Bound<'_, PyAny>, gpu: usize, shape: [usize; 5], is_rgb: bool) -> PyResult<Self> {
        let pixels = Pixels::Device(OnGpu::adopt(capsule, gpu, Shape::from_array(shape))?);
        Ok(Self { is_rgb, ..Self::new(pixels, None, Vec::new()) })
    }

    /// One that is read by calling `regions`.
    #[staticmethod]
    fn lazy(
        regions: Bound<'_, PyAny>,
        shape: [usize; 5],
        chunk: [usize; 5],
        dtype: &str,
        is_rgb: bool,
    ) -> PyResult<Self> {
        let ([shape, chunk], sample_type) =
            ([shape, chunk].map(Shape::from_array), SampleType::named(dtype).map_err(exception)?);
        let pixels = Pixels::Lazy(Lazy { regions: regions.clone().unbind(), shape, chunk, sample_type });
        Ok(Self { is_rgb, ..Self::new(pixels, Some(regions.unbind()), Vec::new()) })
    }

    fn describe(&self, py: Python<'_>, job: Job) -> PyResult<Description> {
        job.run(py, |_| Ok(Description::of(&self.metadata(), self.chunk_shape())))
    }

    /// Copies a region to an output of its shape.
    #[pyo3(name = "read")]
    fn read_into(&self, py: Python<'_>, job: Job, bounds: Bounds, out: Target<'_>) -> PyResult<()> {
        let region = Region::from_fn(|axis| bounds[axis].0..bounds[axis].1);
        if !self.shape().contains(&region) {
            return Err(PyIndexError::new_err(format!("{region:?} is not within {}", self.shape())));
        }
        out.fill(py, &job, |_, sink| copy(&Crop(self, region), sink, |_| ()))
    }
}

impl Source for Image {
    fn shape(&self) -> Shape {
        self.inner().shape()
    }

    fn sample_type(&self) -> SampleType {
        if self.is_offset { SampleType::I16 } else { self.inner().sample_type() }
    }

    fn read(&self, region: &Region, out: &mut [u8]) -> Result<()> {
        self.inner().read(region, out)?;
        if self.is_offset {
            for sample in out.as_chunks_mut().0 {
                *sample = u16::from_ne_bytes(*sample).wrapping_add_signed(i16::MIN).to_ne_bytes();
            }
        }
        Ok(())
    }

    fn metadata(&self) -> Metadata {
        let metadata = match self.is_offset {
            true => Converted::new(self.inner(), SampleType::I16).calibrated().metadata(),
            false => self.inner().metadata(),
        };
        let color = match metadata.shape.c {
            2 if self.is_rgb => ColorModel::GrayAlpha,
            3 if self.is_rgb => ColorModel::Rgb,
            4 if self.is_rgb => ColorModel::Rgba,
            _ => metadata.color,
        };
        Metadata { color, ..metadata }
    }

    fn chunk_shape(&self) -> Shape {
        self.inner().chunk_shape()
    }

    fn packed(&self, region: &Region) -> Option<&[u8]> {
        self.inner().packed(region).filter(|_| !self.is_offset)
    }

    fn provide(&self, region: &Region, request: &mut dyn Any) -> Result<()> {
        match &self.handle {
            Some(handle) => cluster::offer(region, request, handle),
            None if self.is_offset => Ok(()),
            None => self.inner().provide(region, request),
        }
    }
}

/// An array for a result: NumPy's, or one that is [on a GPU](Image::on_gpu).
#[derive(FromPyObject)]
pub enum Target<'py> {
    Device(Bound<'py, Image>),
    Host(Bound<'py, PyUntypedArray>),
}

impl Target<'_> {
    pub fn on_gpu(&self) -> Option<&OnGpu> {
        let Self::Device(image) = self else { return None };
        if let Pixels::Device(own) = &*image.get().pixels { Some(own) } else { None }
    }

    /// Runs a job that writes to it, and waits for the GPU too.
    pub fn fill(
        &self,
        py: Python<'_>,
        job: &Job,
        work: impl FnOnce(&mut Kept, &mut dyn Sink) -> Result<()> + Send,
    ) -> PyResult<()> {
        if let Self::Host(array) = self {
            let mut sink = host::sink(array)?;
            return job.run(py, |kept| work(kept, &mut *sink));
        }
        let sink = self.on_gpu().ok_or_else(|| PyTypeError::new_err("an output is NumPy's, or on a GPU"))?;
        job.run(py, |kept| work(kept, &mut sink.alias()).and(sink.wait()))
    }
}
