use std::marker::PhantomData;

use bytemuck::Pod;
use cuda_driver::Context;

use super::Plan;
use super::options::Options;
use super::untyped::UntypedPlan;
use crate::callback::InputElement;
use crate::geometry::Request;
use crate::{Callback, Extent, Kind, Layout, Precision, Result, WorkArea};

/// The description of a [`Plan`] with a batch, layouts, callbacks or a shared work area; see [`Plan::builder`].
///
/// ```
/// # cuda_sim::select();
/// # let gpu = cufft::cuda_driver::Context::new(0)?;
/// use cufft::{Layout, Plan, R2C};
///
/// // A spectrogram: 100 windows of 256 samples, each starting 64 after the last.
/// let windows = Layout::packed().distance(64);
/// let plan = Plan::<f32, R2C>::builder(256).batch(100).input_layout(windows).build(&gpu)?;
/// assert_eq!((plan.input_len(), plan.output_len()), (99 * 64 + 256, 100 * 129));
/// # Ok::<(), cufft::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct PlanBuilder<T, K> {
    request: Request,
    options: Options,
    _types: PhantomData<(T, K)>,
}

impl<T: Precision, K: Kind> PlanBuilder<T, K> {
    pub(super) fn new(extent: Extent) -> Self {
        let (kind, precision) = (K::KIND_TAG, T::PRECISION_TAG);
        let request =
            Request { kind, precision, extent, batch: 1, input: None, output: None, in_place: false };
        Self { request, options: Options::default(), _types: PhantomData }
    }

    /// Transforms this many items in one call. The default is 1.
    pub fn batch(mut self, items: usize) -> Self {
        self.request.batch = items;
        self
    }

    /// Sets where the input's elements lie. The default is packed.
    pub fn input_layout(mut self, layout: Layout) -> Self {
        self.request.input = Some(layout);
        self
    }

    /// Sets where the output's elements lie. The default is packed.
    pub fn output_layout(mut self, layout: Layout) -> Self {
        self.request.output = Some(layout);
        self
    }

    /// Lays the input and output on top of each other, for the `_in_place` methods.
    ///
    /// Real rows are then **padded** to `2 × (width / 2 + 1)` elements, the room that their spectrum takes;
    /// [`Plan::input`] and [`Plan::output`] tell the strides. For another layout, set that of the complex side.
    /// A complex plan needs this call only to use one layout for both sides.
    pub fn in_place(mut self) -> Self {
        self.request.in_place = true;
        self
    }

    /// Uses `area` for scratch memory. By default each plan has an area of its own.
    #[doc(alias = "cufftSetWorkArea", alias = "cufftSetAutoAllocation")]
    pub fn work_area(mut self, area: &WorkArea) -> Self {
        self.options.work_area = Some(area.clone());
        self
    }

    /// Lets cuFFT link kernels for this plan at run time where they are faster than its own, so that planning takes
    /// longer. It needs the cuFFT and nvJitLink of CUDA 12.4.
    #[doc(alias = "cufftSetPlanPropertyInt64")]
    pub fn patient_jit(mut self) -> Self {
        self.options.patient_jit = true;
        self
    }

    /// Reads each element of the input through `callback`.
    ///
    /// # Safety
    /// The function keeps [the contract](Callback#the-contract).
    #[doc(alias = "cufftXtSetJITCallback")]
    pub unsafe fn load_callback(mut self, callback: Callback) -> Self {
        self.options.callbacks.load = Some(callback);
        self.options.callbacks.input_element = None;
        self
    }

    /// Writes each element of the output through `callback`.
    ///
    /// cuFFT may keep values of its own in the output meanwhile, so the buffer is needed even if the function stores
    /// elsewhere.
    ///
    /// # Safety
    /// The function keeps [the contract](Callback#the-contract).
    #[doc(alias = "cufftXtSetJITCallback")]
    pub unsafe fn store_callback(mut self, callback: Callback) -> Self {
        self.options.callbacks.store = Some(callback);
        self
    }

    /// Like [`load_callback`](Self::load_callback), for an input of elements `E`, such as a camera's `u16`, which the
    /// function converts. The plan then runs by `forward_from` or `inverse_from`: it is out of place, and not `C2R`.
    ///
    /// # Safety
    /// The function keeps [the contract](Callback#the-contract), for a buffer of `E`.
    pub unsafe fn converting_load_callback<E: Pod>(mut self, callback: Callback) -> Self {
        self.options.callbacks.load = Some(callback);
        self.options.callbacks.input_element = Some(InputElement::of::<E>());
        self
    }

    /// How many bytes of work area the plan would need, without making it. It may be more than the plan's own
    /// [`work_bytes`](Plan::work_bytes).
    ///
    /// # Errors
    /// As [`build`](Self::build).
    #[doc(alias = "cufftEstimate1d", alias = "cufftEstimate2d", alias = "cufftEstimate3d")]
    #[doc(alias = "cufftGetSize1d", alias = "cufftGetSize2d", alias = "cufftGetSize3d")]
    #[doc(alias = "cufftEstimateMany", alias = "cufftGetSizeMany", alias = "cufftGetSizeMany64")]
    #[doc(alias = "cufftXtGetSizeMany")]
    pub fn estimate_work_bytes(&self, context: &Context) -> Result<usize> {
        UntypedPlan::estimate_work_bytes(context, self.request, &self.options)
    }

    /// Makes the plan. Its work area is not allocated until it first runs.
    ///
    /// It waits for the context's default stream, on which cuFFT uploads the plan's tables.
    ///
    /// # Errors
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if an axis or the batch is 0, a buffer would pass
    /// [`MAX_LEN`](crate::MAX_LEN), a layout breaks a rule of [`Layout`] or of [`in_place`](Self::in_place), or the
    /// work area is of another context; or a [16-bit plan](Precision#16-bit-plans) breaks its rules.
    /// [`Compile`](crate::ErrorKind::Compile) if a callback does not compile or link. Also if cuFFT is not installed or
    /// does not support the plan, or memory runs out.
    #[doc(alias = "cufftCreate", alias = "cufftPlanMany", alias = "cufftMakePlanMany")]
    #[doc(alias = "cufftMakePlanMany64", alias = "cufftXtMakePlanMany")]
    pub fn build(&self, context: &Context) -> Result<Plan<T, K>> {
        Ok(Plan { untyped: UntypedPlan::new(context, self.request, &self.options)?, _types: PhantomData })
    }
}
