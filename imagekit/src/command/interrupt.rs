//! Leaves no partial output when the command is stopped.

use std::io::IsTerminal;

use anyhow::Context;

use crate::command::console;

/// Call this before any thread starts, since threads inherit the signals that it blocks.
#[cfg(unix)]
pub fn install() -> anyhow::Result<()> {
    use nix::sys::signal::{SigSet, Signal};

    let mut stops = Signal::SIGINT | Signal::SIGTERM;
    let spoken_for = ignored_or_handled();
    // All that end a program by default, but for its own faults. A hang-up under `nohup` must stay ignored.
    for signal in [
        Signal::SIGHUP,
        Signal::SIGQUIT,
        Signal::SIGUSR1,
        Signal::SIGUSR2,
        Signal::SIGALRM,
        Signal::SIGVTALRM,
        Signal::SIGPROF,
        Signal::SIGXCPU,
        #[cfg(target_os = "linux")]
        Signal::SIGIO,
        #[cfg(target_os = "linux")]
        Signal::SIGPWR,
    ] {
        if spoken_for >> (signal as i32 - 1) & 1 == 0 {
            stops.add(signal);
        }
    }
    // With SIGXFSZ blocked, a write past `ulimit -f` is an error like a full disk.
    (stops | SigSet::from(Signal::SIGXFSZ)).thread_block().context("cannot watch for Ctrl-C")?;
    let watch = move || {
        if let Ok(signal) = stops.wait() {
            stop(128 + signal as i32);
        }
    };
    std::thread::Builder::new()
        .spawn(watch)
        .context("cannot start a thread; allow this program more memory or processes")?;
    Ok(())
}

/// A bit for each such signal, from 1. Linux delivers a blocked signal even if it is ignored, and lists these in
/// proc_pid_status(5); systems without that file discard it.
#[cfg(unix)]
fn ignored_or_handled() -> u128 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let masks =
        status.lines().filter_map(|line| line.strip_prefix("SigIgn:").or(line.strip_prefix("SigCgt:")));
    masks.flat_map(|mask| u128::from_str_radix(mask.trim(), 16)).fold(0, |all, mask| all | mask)
}

#[cfg(not(unix))]
pub fn install() -> anyhow::Result<()> {
    ctrlc::set_handler(|| stop(130)).context("cannot watch for Ctrl-C")
}

fn stop(status: i32) -> ! {
    // Holding standard error keeps the main thread from reporting its abandoned output as a second failure.
    let stderr = std::io::stderr().lock();
    crate::io::abandon_outputs();
    let past_progress_bar = if stderr.is_terminal() { "\n" } else { "" };
    console::alert(format_args!("{past_progress_bar}error: interrupted; unfinished output was removed"));
    std::process::exit(status)
}
