//! NumPy's arrays, and objects that give them, as sources and sinks.

use imagekit::ndarray::{Array, ArrayView5, ArrayViewMut5, Dimension};
use imagekit::{Region, Result, Sample, SampleType, Shape, Sink, Source, View, ViewMut};
use imagekit_core::with_sample_type;
use numpy::{Element, PyArray, PyArray5, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::error::carried;
use crate::image::bounds;

fn sample_type(array: &Bound<'_, PyUntypedArray>) -> PyResult<SampleType> {
    let is_own =
        |&sample_type: &SampleType| with_sample_type!(sample_type, T => array.cast::<PyArray5<T>>().is_ok());
    let found = SampleType::ALL.into_iter().find(is_own).filter(|_| array.is_aligned());
    found.ok_or_else(|| {
        PyTypeError::new_err(format!(
            "an aligned array of five axes is needed, not {} {:?}",
            array.dtype(),
            array.shape()
        ))
    })
}

/// A source, and the array whose memory it reads.
pub struct Held {
    pub view: Box<dyn Source>,
    _array: Py<PyUntypedArray>,
}

/// The array's own memory. As in NumPy's functions, a thread that writes to it meanwhile spoils the result.
pub fn source(array: &Bound<'_, PyUntypedArray>) -> PyResult<Held> {
    fn view<T: Element + Sample>(array: &Bound<'_, PyUntypedArray>) -> PyResult<Box<dyn Source>> {
        // SAFETY: the array is aligned, and its memory stays where it is while `Held` has a reference to it.
        let view: ArrayView5<'static, T> =
            unsafe { array.cast::<PyArray5<T>>()?.as_raw_array().deref_into_view() };
        Ok(Box::new(View(view)))
    }
    Ok(Held {
        view: with_sample_type!(sample_type(array)?, T => view::<T>(array))?,
        _array: array.clone().unbind(),
    })
}

/// The memory of an array that the caller has made sure no input shares.
pub fn sink<'a>(array: &'a Bound<'_, PyUntypedArray>) -> PyResult<Box<dyn Sink + 'a>> {
    fn view<'a, T: Element + Sample>(array: &'a Bound<'_, PyUntypedArray>) -> PyResult<Box<dyn Sink + 'a>> {
        let array = array.cast::<PyArray5<T>>()?;
        drop(array.try_readwrite().map_err(|error| PyValueError::new_err(format!("the output: {error}")))?);
        // SAFETY: the array is aligned and may be written, outlives the view, and is no input of the job.
        let view: ArrayViewMut5<'a, T> = unsafe { array.as_raw_array_mut().deref_into_view_mut() };
        Ok(Box::new(ViewMut(view)))
    }
    with_sample_type!(sample_type(array)?, T => view::<T>(array))
}

/// A copy of a small array. The original need not be aligned, as one that Dask has sent often is not.
pub struct Copied<T, D>(pub Array<T, D>);

impl<T: Element + Clone, D: Dimension> FromPyObject<'_, '_> for Copied<T, D> {
    type Error = PyErr;

    fn extract(array: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self(
            array.cast::<PyArray<T, D>>()?.call_method0("copy")?.cast::<PyArray<T, D>>()?.to_owned_array(),
        ))
    }
}

/// An image whose regions a Python object gives, when it is called with their bounds.
pub struct Lazy {
    pub regions: Py<PyAny>,
    pub shape: Shape,
    pub chunk: Shape,
    pub sample_type: SampleType,
}

impl Source for Lazy {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn sample_type(&self) -> SampleType {
        self.sample_type
    }

    fn read(&self, region: &Region, out: &mut [u8]) -> Result<()> {
        imagekit_core::executor::check_cancelled()?;
        let given = Python::attach(|py| source(self.regions.bind(py).call1((bounds(region),))?.cast()?));
        let Held { view, .. } = &given.map_err(carried)?;
        let (found, needed) = ((view.shape(), view.sample_type()), (region.shape(), self.sample_type));
        if found != needed {
            let message = format!(
                "an array gave {} {} where {} {} was asked for",
                found.0, found.1, needed.0, needed.1
            );
            return Err(crate::error::invalid(message));
        }
        view.read(&found.0.whole(), out)
    }

    fn chunk_shape(&self) -> Shape {
        self.chunk
    }
}
