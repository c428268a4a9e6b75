use crate::WorkArea;
use crate::callback::Callbacks;

/// What a plan's description holds beyond the transform itself.
#[derive(Clone, Debug, Default)]
pub(super) struct Options {
    pub work_area: Option<WorkArea>,
    pub callbacks: Callbacks,
    /// Whether cuFFT may take longer to choose its kernels.
    pub patient_jit: bool,
}
