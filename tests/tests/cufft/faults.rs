//! Plans in a context that a kernel has broken.

use cufft::cuda_driver::{DeviceBuffer, ErrorKind, Grid, Ownership};
use cufft::{C2C, Complex, Plan};
use workspace_tests::{is_in_own_process, open};

use crate::Result;
use crate::ordering::DELAY_PTX;

#[test]
fn plans_report_the_lost_context_and_drop_quietly() -> Result<()> {
    if !is_in_own_process(&[]) {
        return Ok(());
    }
    let (gpu, stream) = open()?;
    let (mut plan, mut data) = (Plan::<f64, C2C>::new(&gpu, 64)?, stream.zeros(64)?);
    plan.forward_in_place(&stream, &mut data)?;

    let kernel = gpu.load_ptx(DELAY_PTX)?.function("delay")?;
    // SAFETY: nothing is mapped at this address, so the kernel faults, in a process of its own.
    unsafe {
        let mut nowhere = DeviceBuffer::<Complex<f64>>::from_raw(&gpu, 256, 1, Ownership::Borrowed);
        stream.launch(&kernel, Grid::covering([1], [1]), (&mut nowhere, 1u32, 0u32, 1.0f64))?;
    }
    assert_eq!(stream.synchronize().unwrap_err().kind(), ErrorKind::ContextLost);

    let running = plan.forward_in_place(&stream, &mut data).unwrap_err();
    let planning = Plan::<f32, C2C>::new(&gpu, [100, 100]).unwrap_err();
    for error in [running, planning] {
        assert_eq!(error.kind(), cufft::ErrorKind::ContextLost, "{error}");
        assert_eq!(error.driver_error().map(|cause| cause.kind()), Some(ErrorKind::ContextLost));
    }
    Ok(())
}
