/// A rule that a plan's description, or what was given to a plan, breaks.
///
/// In each variant `role` is `"input"`, `"output"`, `"buffer"` (in place), `"stream"` or `"work area"`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Refusal {
    /// An axis or the batch has length 0.
    #[error("every axis and the batch must have a length of at least 1")]
    Empty,

    /// A buffer or a step would span more than [`MAX_LEN`](crate::MAX_LEN) elements.
    #[error("the {role} would span more than 2^40 elements; use a smaller extent, batch or layout")]
    TooLarge { role: &'static str },

    /// A step of a layout is 0.
    #[error("the {role}'s {step} is 0; it must be at least 1 element")]
    ZeroStep { role: &'static str, step: &'static str },

    /// A row or plane stride is too short for the axis inside it, or is no multiple of that axis's step.
    #[error(
        "the {role}'s {step} is {elements} elements; it must be at least {at_least} and a multiple of {multiple_of}"
    )]
    UnfitStep { role: &'static str, step: &'static str, elements: usize, at_least: usize, multiple_of: usize },

    /// The items of a batch may share elements, in a buffer that the transform writes.
    #[error(
        "the {role} is written, but its items may overlap ({layout}); use a distance that steps over a whole \
         item, or interleave the items within one of the strides"
    )]
    Overlap { role: &'static str, layout: String },

    /// The input and output do not lie on top of each other, so they cannot share a buffer.
    #[error(
        "in place, the input ({input}) and the output ({output}) must cover the same memory, and real rows \
         must be contiguous and padded to 2 × (width / 2 + 1); build the plan with `in_place()` and set only \
         the complex layout"
    )]
    NotInPlace { input: String, output: String },

    /// A buffer is shorter than the plan needs.
    #[error("the {role} has {len} elements but needs {needed}; allocate it with the plan's `{method}()`")]
    ShortBuffer { role: &'static str, len: usize, needed: usize, method: &'static str },

    /// A buffer does not start where a complex number could.
    #[error(
        "the {role} starts at {address:#x}, but cuFFT needs even real data aligned to a complex number \
         ({alignment} bytes); start the slice an even number of reals into its allocation"
    )]
    Misaligned { role: &'static str, address: u64, alignment: usize },

    /// The input and output share memory, as two handles to one variable of a module can.
    #[error("the input and the output share memory; use separate buffers, or an `_in_place` method")]
    SharedMemory,

    /// A stream, buffer or work area belongs to another context than the plan.
    #[error(
        "the {role} belongs to another context; make the plan, its work area, streams and buffers from the same `Context`"
    )]
    OtherContext { role: &'static str },
}
