//! What the tests that cross crates share.

pub mod porting;
pub mod programs;

use std::process::Command;
use std::{env, thread};

use cuda_driver::{Context, ContextFlags, Result, Stream};
use cuda_sim::Target;

/// The first device of the selected target, and a new stream on it.
///
/// # Errors
/// If the device does not open.
pub fn open() -> Result<(Context, Stream)> {
    cuda_sim::select();
    let gpu = Context::new(0)?;
    let stream = gpu.stream()?;
    Ok((gpu, stream))
}

/// Like [`open`], in a context of its own, so that no other test's waiting hides a missing order.
///
/// # Errors
/// If the context cannot be made.
pub fn open_alone() -> Result<(Context, Stream)> {
    cuda_sim::select();
    let gpu = Context::owned(0, ContextFlags::empty())?;
    let stream = gpu.stream()?;
    Ok((gpu, stream))
}

/// Holds up a card's stream for milliseconds, so that work on other streams overtakes it unless it is ordered.
/// The simulator needs no help: it runs a stream's work only when something waits for it.
///
/// # Errors
/// If the work cannot be queued.
pub fn stall(stream: &Stream) -> Result<()> {
    if cuda_sim::select() == Target::Gpu {
        let mut ballast = stream.zeros::<u32>(64 << 20)?;
        (0..100).try_for_each(|value| stream.fill(&mut ballast, value))?;
    }
    Ok(())
}

/// Whether the calling test is alone in its process. If not, runs it again in a new one with `variables` set.
///
/// # Panics
/// If it fails there.
#[must_use]
pub fn is_in_own_process(variables: &[(&str, &str)]) -> bool {
    const MARK: &str = "WORKSPACE_TESTS_CHILD";
    if env::var_os(MARK).is_some() {
        return true;
    }
    let test = thread::current().name().expect("the harness names a test's thread").to_owned();
    let child = Command::new(env::current_exe().expect("the test binary has a path"))
        .args([&test, "--exact", "--include-ignored", "--nocapture"])
        .env(MARK, "1")
        .envs(variables.iter().copied())
        .output()
        .expect("the test binary starts");
    let (stdout, stderr) = (String::from_utf8_lossy(&child.stdout), String::from_utf8_lossy(&child.stderr));
    assert!(child.status.success() && stdout.contains(" 1 passed"), "{}\n{stdout}\n{stderr}", child.status);
    false
}
