//! A driver, but no cuFFT.

use cuda_sim::Simulator;
use cufft::cuda_driver::{Context, sys};
use cufft::{ErrorKind, Plan, R2C};
use workspace_tests::is_in_own_process;

#[test]
fn a_missing_library_gets_a_cause_and_a_remedy_in_one_line() -> cufft::Result<()> {
    const NOWHERE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/no-such-folder/libcufft.so");
    if !is_in_own_process(&[("CUFFT_LIBRARY", NOWHERE)]) {
        return Ok(());
    }
    sys::driver::install(Simulator).unwrap();
    let gpu = Context::new(0)?;
    let planning = Plan::<f32, R2C>::new(&gpu, 64).unwrap_err();
    for error in [planning, cufft::load().unwrap_err(), cufft::version().unwrap_err()] {
        let message = error.to_string();
        assert!(error.kind() == ErrorKind::NoLibrary && !message.contains('\n'), "{error:?}");
        for words in ["cannot load cuFFT", NOWHERE, "CUFFT_LIBRARY"] {
            assert!(message.contains(words), "{message}");
        }
    }

    // The driver is still of use.
    let stream = gpu.stream()?;
    assert_eq!(stream.to_vec(&stream.full(2, 7u8)?)?, [7, 7]);
    Ok(())
}
