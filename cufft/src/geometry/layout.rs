/// How a plan's input or output is spread over its buffer. Every number counts **elements** of that buffer.
///
/// Element `(x, y, z)` of item `b` of a batch lies at
/// `x * stride + y * row_stride + z * plane_stride + b * distance`. What is not set follows from the number
/// before it, leaving no gap.
///
/// cuFFT needs each row or plane stride to be a multiple of the step before it and to leave room for that whole axis.
/// The items of a batch may be interleaved. They may overlap only in an input that is not written.
///
/// ```
/// use cufft::Layout;
///
/// // The top left corner of an image that is 1392 wide.
/// let corner = Layout::packed().row_stride(1392);
/// // Each column of that image, as a batch of 1D transforms.
/// let columns = Layout::packed().stride(1392).distance(1);
/// // Windows of a signal that start 64 samples apart.
/// let windows = Layout::packed().distance(64);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct Layout {
    /// Stride, row stride, plane stride and distance.
    pub(super) steps: [Option<usize>; 4],
}

impl Layout {
    /// Rows, planes and items that follow each other without gaps.
    pub const fn packed() -> Self {
        Self { steps: [None; 4] }
    }

    /// Sets the step from one element of a row to the next.
    pub const fn stride(self, elements: usize) -> Self {
        self.with_step(0, elements)
    }

    /// Sets the step from one row to the next.
    pub const fn row_stride(self, elements: usize) -> Self {
        self.with_step(1, elements)
    }

    /// Sets the step from one plane of a volume to the next.
    pub const fn plane_stride(self, elements: usize) -> Self {
        self.with_step(2, elements)
    }

    /// Sets the step from one item of the batch to the next.
    pub const fn distance(self, elements: usize) -> Self {
        self.with_step(3, elements)
    }

    const fn with_step(mut self, axis: usize, elements: usize) -> Self {
        self.steps[axis] = Some(elements);
        self
    }
}
