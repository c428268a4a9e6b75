//! Layered arrays on a GPU, and the look-up of the best layer.

use std::sync::{Mutex, PoisonError};

use cuda_driver::{DeviceBuffer, Stream};
use imagekit::image4d::{Extent4d, Part};
use imagekit::{Batch, Buffer, Result, SampleType, Source, Xy};
use imagekit_core::with_sample_type;
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;

use crate::choices::Choice;
use crate::error::invalid;
use crate::image::{Image, Pixels, Target};
use crate::job::{Job, Kept};

enum Typed {
    U8(imagekit::Image4d<u8>),
    U16(imagekit::Image4d<u16>),
    F32(imagekit::Image4d<f32>),
}

/// Evaluates `$body` with `$images` as the array, whatever its type.
macro_rules! typed {
    ($own:expr, $images:ident => $body:expr) => {
        match &mut *$own.images.lock().unwrap_or_else(PoisonError::into_inner) {
            Typed::U8($images) => $body,
            Typed::U16($images) => $body,
            Typed::F32($images) => $body,
        }
    };
}

/// A layer and an image, or all of either.
#[derive(Clone, Copy, FromPyObject)]
pub struct Selection(Option<usize>, Option<usize>);

impl From<Selection> for Part {
    fn from(Selection(layer, image): Selection) -> Self {
        match (layer, image) {
            (None, None) => Self::All,
            (Some(layer), None) => Self::Layer(layer),
            (None, Some(image)) => Self::Stack(image),
            (Some(layer), Some(image)) => Self::Image { image, layer },
        }
    }
}

/// The jobs of its methods name the GPU that it was made on.
#[pyclass(frozen, module = "_imagekit.native")]
pub struct Image4d {
    images: Mutex<Typed>,
}

fn stream(kept: &Kept) -> Result<Stream> {
    kept.engine()?.stream().cloned().ok_or_else(|| invalid("an Image4d needs a GPU"))
}

/// Calls `work` with all of an image's bytes on the host, which are its own if it is packed there.
fn packed<R>(image: &Image, work: impl FnOnce(&[u8]) -> Result<R>) -> Result<R> {
    match image.packed(&image.shape().whole()) {
        Some(bytes) => work(bytes),
        None => work(&Buffer::of(image)?.bytes),
    }
}

fn on_device(stream: &Stream, image: &Image) -> Result<DeviceBuffer<u8>> {
    match &*image.pixels {
        Pixels::Device(own) => Ok(own.bytes()),
        _ => packed(image, |bytes| Ok(stream.to_device(bytes)?)),
    }
}

#[pymethods]
impl Image4d {
    #[new]
    fn zeros(py: Python<'_>, job: Job, shape: [usize; 4], dtype: &str) -> PyResult<Self> {
        let [layers, images, height, width] = shape;
        job.run(py, |kept| {
            let (stream, extent) = (stream(kept)?, Extent4d { width, height, images, layers });
            let images = match SampleType::named(dtype) {
                Ok(SampleType::U8) => Typed::U8(imagekit::Image4d::new(stream.context(), extent)?),
                Ok(SampleType::U16) => Typed::U16(imagekit::Image4d::new(stream.context(), extent)?),
                Ok(SampleType::F32) => Typed::F32(imagekit::Image4d::new(stream.context(), extent)?),
                _ => return Err(invalid(format!("an Image4d holds uint8, uint16 or float32, not {dtype}"))),
            };
            Ok(Self { images: images.into() })
        })
    }

    /// Takes the frames of an image of its own type.
    fn write(&self, py: Python<'_>, job: Job, part: Selection, image: &Image) -> PyResult<()> {
        job.run(py, |kept| {
            let stream = &stream(kept)?;
            typed!(self, images => match &*image.pixels {
                Pixels::Device(own) => images.copy_from_linear(stream, part.into(), &own.bytes().cast()?).and(own.wait()),
                _ => packed(image, |bytes| images.upload(stream, part.into(), bytemuck::cast_slice(bytes))),
            })
        })
    }

    fn read(&self, py: Python<'_>, job: Job, part: Selection, out: Target<'_>) -> PyResult<()> {
        let memory = out.on_gpu().map(|out| out.bytes());
        out.fill(py, &job, |kept, sink| {
            let stream = &stream(kept)?;
            typed!(self, images => match memory {
                Some(memory) => images.copy_to_linear(stream, part.into(), &mut memory.cast()?),
                None => {
                    let whole = sink.shape().whole();
                    let bytes = sink.packed(&whole).ok_or_else(|| invalid("the output must be contiguous"))?;
                    images.download(stream, part.into(), bytemuck::cast_slice_mut(bytes))
                }
            })
        })
    }

    /// The origins are x and y.
    fn cut_crops(
        &self,
        py: Python<'_>,
        job: Job,
        part: Selection,
        frame: &Image,
        origins: Vec<[i32; 2]>,
    ) -> PyResult<()> {
        let origins = Vec::from_iter(origins.into_iter().map(|[x, y]| Xy { x, y }));
        job.run(py, |kept| {
            let stream = &stream(kept)?;
            let (pixels, extent) = (on_device(stream, frame)?, frame.shape().size().into());
            typed!(self, images => images.cut_crops(stream, part.into(), &pixels.cast()?, extent, &origins))?;
            Ok(stream.synchronize()?)
        })
    }

    /// For each frame of `crops` its layer and its score, which are NaN if it has none.
    fn best_layers<'py>(
        &self,
        py: Python<'py>,
        job: Job,
        crops: &Image,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let found = job.run(py, |kept| {
            let stream = &stream(kept)?;
            with_sample_type!(crops.sample_type(), P => typed!(self, images => images.best_layers(stream, Batch::<P>::new(crops))))
        })?;
        let rows = found.iter().map(|best| best.map_or([f64::NAN; 2], |best| [best.layer, best.score]));
        Ok(imagekit::ndarray::Array2::from(Vec::from_iter(rows)).into_pyarray(py))
    }

    fn layer_scores<'py>(
        &self,
        py: Python<'py>,
        job: Job,
        crops: &Image,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let scores = job.run(py, |kept| {
            let stream = &stream(kept)?;
            with_sample_type!(crops.sample_type(), P => typed!(self, images => images.layer_scores(stream, Batch::<P>::new(crops))))
        })?;
        Ok(scores.into_pyarray(py))
    }
}
