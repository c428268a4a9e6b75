use std::marker::PhantomData;

use cuda_driver::Context;

use super::Plan;
use super::untyped::UntypedPlan;
use crate::geometry::Request;
use crate::{Extent, Kind, Layout, Precision, Result, WorkArea};

/// The description of a [`Plan`] with a batch, layouts or a shared work area; see [`Plan::builder`].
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
    work_area: Option<WorkArea>,
    _types: PhantomData<(T, K)>,
}

impl<T: Precision, K: Kind> PlanBuilder<T, K> {
    pub(super) fn new(extent: Extent) -> Self {
        let (kind, precision) = (K::KIND_TAG, T::PRECISION_TAG);
        let request =
            Request { kind, precision, extent, batch: 1, input: None, output: None, in_place: false };
        Self { request, work_area: None, _types: PhantomData }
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
    pub fn work_area(mut self, area: &WorkArea) -> Self {
        self.work_area = Some(area.clone());
        self
    }

    /// Makes the plan. Its work area is not allocated until it first runs.
    ///
    /// # Errors
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if an axis or the batch is 0, a buffer would pass
    /// [`MAX_LEN`](crate::MAX_LEN), a layout breaks a rule of [`Layout`] or of [`in_place`](Self::in_place), or the
    /// work area is of another context. Also if cuFFT is not installed or does not support the size, or memory
    /// runs out.
    pub fn build(&self, context: &Context) -> Result<Plan<T, K>> {
        let work_area = self.work_area.clone().unwrap_or_else(|| WorkArea::new(context));
        Ok(Plan { untyped: UntypedPlan::new(context, self.request, work_area)?, _types: PhantomData })
    }
}
