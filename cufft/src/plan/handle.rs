//! cuFFT's plan handle, and every raw call on it.

use std::ffi::c_void;
use std::ptr;

use cuda_driver::sys::cufft::{Api, CUFFT_FORWARD, CUFFT_INVERSE, api, cufftHandle, cufftType};
use cuda_driver::sys::driver::{CUdeviceptr, CUstream};
use cuda_driver::{Context, Tracker};

use crate::Result;
use crate::error::Check;
use crate::geometry::{Request, Transform};
use crate::kind::KindTag::{C2C, C2R, R2C};
use crate::precision::PrecisionTag::{Double, Single};

/// The sign of the exponent.
#[derive(Clone, Copy, Debug)]
pub(super) enum Direction {
    Forward,
    Inverse,
}

/// The device memory of one execution.
#[derive(Clone, Copy, Debug)]
pub(super) struct Addresses {
    pub input: CUdeviceptr,
    pub output: CUdeviceptr,
    pub work_area: CUdeviceptr,
}

/// A plan that cuFFT has made. Dropping it waits for its last execution.
#[derive(Debug)]
pub(super) struct Handle {
    api: &'static Api,
    pub raw: cufftHandle,
    pub work_bytes: usize,
    /// The streams that run the plan; it also holds the context.
    pub tracker: Tracker,
}

impl Handle {
    pub fn new(context: &Context, transform: &Transform) -> Result<Self> {
        let (api, request) = (api()?, transform.request);
        let operation = format_args!("planning an {request}");
        let raw_type = match (request.kind, request.precision) {
            (C2C, Single) => cufftType::CUFFT_C2C,
            (R2C, Single) => cufftType::CUFFT_R2C,
            (C2R, Single) => cufftType::CUFFT_C2R,
            (C2C, Double) => cufftType::CUFFT_Z2Z,
            (R2C, Double) => cufftType::CUFFT_D2Z,
            (C2R, Double) => cufftType::CUFFT_Z2D,
        };
        let Transform { input, output, .. } = transform;
        let mut lengths = transform.signal_and_spectrum().0.raw_lengths();
        let (mut input_storage, mut output_storage) = (input.raw_storage(), output.raw_storage());
        // Null storage is cuFFT's basic layout. In place that means padded real rows, but a packed real plan
        // may run in place only if it has one row.
        let is_basic = input.is_packed() && output.is_packed();
        let or_basic = |storage: &mut [i64]| if is_basic { ptr::null_mut() } else { storage.as_mut_ptr() };

        context.with_current(|| {
            let mut raw = 0;
            // SAFETY: writes one handle, which `Drop` destroys.
            context.loading_alone(|| unsafe { api.cufftCreate(&mut raw) }).check(operation)?;
            let mut handle = Self { api, raw, work_bytes: 0, tracker: Tracker::new(context) };
            // SAFETY: the handle is alive, and the three arrays have one entry for each axis. No number
            // exceeds `MAX_LEN`, so the casts are exact.
            context.loading_alone(|| unsafe {
                api.cufftSetAutoAllocation(raw, 0).check(operation)?;
                api.cufftMakePlanMany64(
                    raw,
                    lengths.len() as i32,
                    lengths.as_mut_ptr(),
                    or_basic(&mut input_storage),
                    input.stride() as i64,
                    input.distance() as i64,
                    or_basic(&mut output_storage),
                    output.stride() as i64,
                    output.distance() as i64,
                    raw_type,
                    request.batch as i64,
                    &mut handle.work_bytes,
                )
                .check(operation)
            })?;
            Ok(handle)
        })?
    }

    /// Queues the transform on `stream`.
    ///
    /// # Safety
    /// `request` is the one that the plan was made for, its context is current, and no other thread uses it.
    /// The memory is as large and as aligned as it needs, and stays the transform's own until it is done.
    pub unsafe fn execute(
        &self,
        request: &Request,
        stream: CUstream,
        addresses: Addresses,
        direction: Direction,
    ) -> Result<()> {
        let (api, raw) = (self.api, self.raw);
        let operation = format_args!("running an {request}");
        let (input, output) = (addresses.input as *mut c_void, addresses.output as *mut c_void);
        let sign = match direction {
            Direction::Forward => CUFFT_FORWARD,
            Direction::Inverse => CUFFT_INVERSE,
        };
        // SAFETY: the caller's contract.
        unsafe {
            api.cufftSetStream(raw, stream).check(operation)?;
            api.cufftSetWorkArea(raw, addresses.work_area as *mut c_void).check(operation)?;
            match (request.kind, request.precision) {
                (C2C, Single) => api.cufftExecC2C(raw, input.cast(), output.cast(), sign),
                (R2C, Single) => api.cufftExecR2C(raw, input.cast(), output.cast()),
                (C2R, Single) => api.cufftExecC2R(raw, input.cast(), output.cast()),
                (C2C, Double) => api.cufftExecZ2Z(raw, input.cast(), output.cast(), sign),
                (R2C, Double) => api.cufftExecD2Z(raw, input.cast(), output.cast()),
                (C2R, Double) => api.cufftExecZ2D(raw, input.cast(), output.cast()),
            }
            .check(operation)
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let (api, raw) = (self.api, self.raw);
        // SAFETY: the handle is alive, no queued work uses it, and it is not used again.
        self.tracker.release(move || _ = unsafe { api.cufftDestroy(raw) });
    }
}
