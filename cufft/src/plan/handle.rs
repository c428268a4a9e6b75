//! cuFFT's plan handle, and the raw calls on it.

use std::ffi::c_void;

use cuda_driver::sys::cufft::{Api, CUFFT_FORWARD, CUFFT_INVERSE, api, cufftHandle, cufftProperty};
use cuda_driver::sys::driver::{CUdeviceptr, CUstream};
use cuda_driver::{Context, Tracker};

use super::dimensions::{Goal, describe};
use crate::Result;
use crate::callback::Attached;
use crate::error::Check;
use crate::geometry::{Request, Transform};
use crate::kind::KindTag::{C2C, C2R, R2C};
use crate::precision::PrecisionTag::{Bfloat16, Double, Half, Single};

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
    /// Makes a plan; or, for [`Goal::Measure`], a handle that only tells its `work_bytes`.
    ///
    /// # Safety
    /// The handle does not run after `callbacks` are dropped.
    pub unsafe fn new(
        context: &Context,
        transform: &Transform,
        patient_jit: bool,
        callbacks: &mut [Attached],
        goal: Goal,
    ) -> Result<Self> {
        let (api, request) = (api()?, transform.request);
        let operation = format_args!("planning an {request}");
        context.with_current(|| {
            let mut raw = 0;
            // SAFETY: writes one handle, which `Drop` destroys.
            context.loading_alone(|| unsafe { api.cufftCreate(&mut raw) }).check(operation)?;
            let mut handle = Self { api, raw, work_bytes: 0, tracker: Tracker::new(context) };
            // SAFETY: the handle is alive and new, its context is current, and the caller keeps the callbacks.
            context.loading_alone(|| unsafe {
                api.cufftSetAutoAllocation(raw, 0).check(operation)?;
                if patient_jit {
                    let property = cufftProperty::NVFFT_PLAN_PROPERTY_INT64_PATIENT_JIT;
                    api.cufftSetPlanPropertyInt64(raw, property, 1).check(operation)?;
                }
                let made = (callbacks.iter_mut())
                    .try_for_each(|callback| callback.set(api, raw, operation))
                    .and_then(|()| {
                        describe(api, raw, transform, goal, &mut handle.work_bytes).check(operation)
                    });
                made.map_err(|error| if callbacks.is_empty() { error } else { error.of_callbacks() })?;
                if goal == Goal::Make {
                    callbacks.iter().try_for_each(|callback| callback.reserve_shared(api, raw, operation))?;
                }
                Ok::<_, crate::Error>(())
            })?;
            if goal == Goal::Make {
                // Planning uploads tables on the default stream, and may return before they are there. Other streams do not
                // wait for that one, so on a busy card the first run would read them too soon.
                context.default_stream().synchronize()?;
            }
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
                (_, Half | Bfloat16) => api.cufftXtExec(raw, input, output, sign),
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
