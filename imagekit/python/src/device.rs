//! Other libraries' arrays on a GPU, and ours for them, through DLPack.

use std::any::Any;
use std::sync::Arc;

use cuda_driver::{DeviceBuffer, Stream};
use dlpark::ffi::{DLDataType, DLDevice, DLDeviceType, DLManagedTensor, DLManagedTensorVersioned};
use dlpark::metadata::Dynamic;
use dlpark::python::{DlpackExporter, ExportRequest, export_dlpack, from_dlpack};
use dlpark::{DlpackFlags, Managed, ManagedTensorBase};
use imagekit::command::Device;
use imagekit::{Region, Result, SampleType, Shape, Sink, Source};
use imagekit_core::with_sample_type;
use imagekit_gpu::OnDevice;
use pyo3::exceptions::{PyBufferError, PyValueError};
use pyo3::prelude::*;

use crate::choices::Choice;
use crate::error::exception;
use crate::process::{self, Call};

fn stream_of(py: Python<'_>, gpu: usize) -> PyResult<Stream> {
    let _call = Call::begin(py)?;
    let engine = py.detach(|| process::engine(Device::Gpu(gpu))).map_err(exception)?;
    Ok(engine.stream().expect("a GPU has one").clone())
}

/// The stream that a producer must be told, which then makes it wait for the array.
#[pyfunction]
pub fn stream(py: Python<'_>, gpu: usize) -> PyResult<usize> {
    Ok(stream_of(py, gpu)?.as_raw().addr())
}

fn data_type(sample_type: SampleType) -> DLDataType {
    with_sample_type!(sample_type, T => DLDataType::of::<T>())
}

/// The stride of an axis of length 1 does not matter, and libraries leave it as it was.
fn is_packed(shape: &[i64], strides: Option<&[i64]>) -> bool {
    let fits = |(axis, &stride): (usize, &i64)| {
        shape[axis] == 1 || stride == shape[axis + 1..].iter().product::<i64>()
    };
    shape.contains(&0) || strides.unwrap_or_default().iter().enumerate().all(fits)
}

/// An image that lies packed on a GPU as `[c, t, z, y, x]`, since engines work on one channel at a time.
pub struct OnGpu {
    frames: OnDevice,
    shape: Shape,
    stream: Stream,
}

impl OnGpu {
    /// Takes the tensor of a capsule that was made for the GPU's [`stream`].
    pub fn adopt(capsule: &Bound<'_, PyAny>, gpu: usize, shape: Shape) -> PyResult<Self> {
        let (stream, imported) =
            (stream_of(capsule.py(), gpu)?, from_dlpack(capsule.as_borrowed(), None, None)?);
        let refused = |why: &dyn std::fmt::Display| {
            PyBufferError::new_err(format!("the array on the GPU cannot be used: {why}"))
        };
        let tensor = imported.validate().map_err(|error| refused(&error))?;
        let sample_type = SampleType::ALL.into_iter().find(|&own| data_type(own) == tensor.dtype());
        let sample_type = sample_type
            .ok_or_else(|| refused(&"its type is none that imagekit takes; convert it to float32"))?;
        let DLDevice { device_type, device_id } = tensor.device();
        if !(device_type == DLDeviceType::CUDAMANAGED
            || (device_type, device_id as usize) == (DLDeviceType::CUDA, gpu))
        {
            return Err(refused(&format_args!("it is not on GPU {gpu}")));
        } else if tensor.num_elements() != shape.samples() || !is_packed(tensor.shape(), tensor.strides()) {
            return Err(refused(&"it must be contiguous, with its axes in the order C, T, Z, Y, X"));
        }
        let address = tensor.data_ptr().addr() as u64 + tensor.byte_offset();
        // SAFETY: the tensor has so many bytes on this GPU until its deleter runs, and its producer made the stream wait for them. Only
        // an array that was made for a result is written.
        let bytes = unsafe {
            DeviceBuffer::from_foreign(&stream, address, shape.bytes(sample_type), imported.into_deleter())
        };
        let frames = OnDevice {
            bytes: bytes.map_err(exception)?,
            shape: Shape { t: shape.c * shape.t, c: 1, ..shape },
            sample_type,
        };
        Ok(Self { frames, shape, stream })
    }

    /// Another handle to the same memory.
    pub fn alias(&self) -> Self {
        let frames = OnDevice { bytes: self.bytes(), ..self.frames };
        Self { frames, shape: self.shape, stream: self.stream.clone() }
    }

    pub fn bytes(&self) -> DeviceBuffer<u8> {
        self.frames.bytes.as_slice().alias()
    }

    /// Waits for all work on it, after which its library may use it on any stream.
    pub fn wait(&self) -> Result<()> {
        self.stream.with_raw(&[], &[self.frames.bytes.resource()], |_| ())?;
        Ok(self.stream.synchronize()?)
    }

    /// Where a region of one channel lies among the frames.
    fn locate(&self, region: &Region) -> Region {
        let first = region.c.start * self.shape.t;
        Region { t: first + region.t.start..first + region.t.end, c: 0..1, ..region.clone() }
    }

    /// Parts of a region that have one channel each, and are as large, in the order of its samples.
    fn parts(&self, region: &Region) -> Vec<Region> {
        if region.c.len() == 1 {
            return vec![self.locate(region)];
        }
        let plane = |imagekit::PlaneIndex { t, z, c }| Region {
            t: t..t + 1,
            z: z..z + 1,
            c: c..c + 1,
            ..region.clone()
        };
        region.planes().map(|index| self.locate(&plane(index))).collect()
    }
}

impl Source for OnGpu {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn sample_type(&self) -> SampleType {
        self.frames.sample_type
    }

    fn read(&self, region: &Region, out: &mut [u8]) -> Result<()> {
        self.shape.check_holds(region, self.frames.sample_type, out)?;
        let parts = self.parts(region);
        out.chunks_mut(out.len() / parts.len())
            .zip(&parts)
            .try_for_each(|(out, part)| self.frames.read(part, out))
    }

    fn provide(&self, region: &Region, request: &mut dyn Any) -> Result<()> {
        if region.c.len() == 1 {
            Source::provide(&self.frames, &self.locate(region), request)
        } else {
            Ok(())
        }
    }
}

impl Sink for OnGpu {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn sample_type(&self) -> SampleType {
        self.frames.sample_type
    }

    fn write(&mut self, region: &Region, samples: &[u8]) -> Result<()> {
        self.shape.check_holds(region, self.frames.sample_type, samples)?;
        let parts = self.parts(region);
        samples
            .chunks(samples.len() / parts.len())
            .zip(&parts)
            .try_for_each(|(samples, part)| self.frames.write(part, samples))
    }

    fn provide(&mut self, region: &Region, request: &mut dyn Any) -> Result<()> {
        Source::provide(self, region, request)
    }
}

/// Memory that other libraries may be using on streams that nobody here knows.
struct Lent(DeviceBuffer<u8>);

impl Drop for Lent {
    fn drop(&mut self) {
        _ = self.0.context().synchronize();
    }
}

/// A contiguous array on a GPU, which any library takes with its `from_dlpack`.
#[pyclass(frozen, module = "_imagekit.native")]
pub struct DeviceArray {
    memory: Arc<Lent>,
    shape: Vec<usize>,
    sample_type: SampleType,
    gpu: usize,
}

#[pymethods]
impl DeviceArray {
    #[new]
    fn zeros(py: Python<'_>, shape: Vec<usize>, dtype: &str, gpu: usize) -> PyResult<Self> {
        let (stream, sample_type) = (stream_of(py, gpu)?, SampleType::named(dtype).map_err(exception)?);
        let bytes = shape.iter().copied().fold(sample_type.bytes(), usize::saturating_mul);
        let memory =
            py.detach(|| stream.zeros(bytes).and_then(|memory| stream.synchronize().map(|()| memory)));
        Ok(Self { memory: Arc::new(Lent(memory.map_err(exception)?)), shape, sample_type, gpu })
    }

    /// The length of each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, pyo3::types::PyTuple>> {
        pyo3::types::PyTuple::new(py, &self.shape)
    }

    /// NumPy's name for the type.
    #[getter]
    fn dtype(&self) -> &'static str {
        self.sample_type.name()
    }

    fn __repr__(&self) -> String {
        format!("<DeviceArray {:?} {} on GPU {}>", self.shape, self.sample_type, self.gpu)
    }

    fn __dlpack_device__(&self) -> (u32, usize) {
        (DLDeviceType::CUDA.0, self.gpu)
    }

    #[pyo3(signature = (*, stream=None, max_version=None, dl_device=None, copy=None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<&Bound<'py, PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(u32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Py<PyAny>> {
        export_dlpack(self, py, ExportRequest::parse(stream, max_version, dl_device, copy)?)
    }
}

impl DeviceArray {
    fn export<M: ManagedTensorBase>(&self) -> PyResult<Managed<M>> {
        let shape = Vec::from_iter(self.shape.iter().map(|&len| len as i64));
        let strides = Vec::from_iter((1..=shape.len()).map(|axis| shape[axis..].iter().product::<i64>()));
        let prepared = Dynamic::new(&shape[..], &strides[..]).prepare_as::<M>();
        let mut tensor = prepared
            .map_err(|error| PyValueError::new_err(error.to_string()))?
            .initialize(Arc::clone(&self.memory));
        let data = std::ptr::without_provenance_mut(self.memory.0.as_raw() as usize);
        tensor.set_device(self.device()).set_dtype(data_type(self.sample_type)).set_data(data);
        // SAFETY: the memory has that shape and type on that device, and the tensor holds it.
        Ok(unsafe { tensor.finish() })
    }
}

impl DlpackExporter for DeviceArray {
    fn device(&self) -> DLDevice {
        DLDevice::cuda(self.gpu as i32)
    }

    fn flags(&self) -> DlpackFlags {
        DlpackFlags::empty()
    }

    /// Every job waits for its work, so no stream need.
    fn prepare_export(&self, _: Python<'_>, _: &ExportRequest<'_>) -> PyResult<()> {
        Ok(())
    }

    fn export_legacy(&self, _: Python<'_>) -> PyResult<Managed<DLManagedTensor>> {
        self.export()
    }

    fn export_versioned(&self, _: Python<'_>) -> PyResult<Managed<DLManagedTensorVersioned>> {
        self.export()
    }
}
