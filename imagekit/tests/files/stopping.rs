//! Commands that are stopped by a signal, or by a cap on memory.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use imagekit::io::{WriteOptions, write_image};
use imagekit::ndarray::Array2;
use nix::sys::signal::{SigHandler, Signal, kill, signal};
use nix::unistd::Pid;
use tempfile::tempdir;
use test_support::tiff_builder::{Page, save};

use crate::command::IMAGEKIT;
use crate::inspect::listing;

/// Starts a long conversion that inherits `disposition` for the first of the signals, and sends them all.
fn convert_and_send(folder: &Path, disposition: SigHandler, signals: &[Signal]) -> Output {
    // A million planes take a second or more, and the signal comes within milliseconds.
    save(
        folder,
        "in.tif",
        &[Page::filled(1).pixels(vec![1; 6_000_000]).described("ImageJ=1.53t\nimages=1000000")],
    );
    let (mut command, first) = (IMAGEKIT.command(folder, "convert in.tif out.tif"), signals[0]);
    // SAFETY: `signal` may be called between fork and exec, and installs no handler here.
    unsafe { command.pre_exec(move || Ok(signal(first, disposition).map(drop)?)) };
    let (child, start) = (command.stderr(Stdio::piped()).spawn().unwrap(), Instant::now());
    while listing(folder).len() < 2 {
        assert!(start.elapsed() < Duration::from_secs(60), "no output was started");
        thread::sleep(Duration::from_millis(1));
    }
    signals.iter().for_each(|&signal| kill(Pid::from_raw(child.id().cast_signed()), signal).unwrap());
    child.wait_with_output().unwrap()
}

#[test]
fn a_signal_that_ends_the_command_leaves_nothing() {
    use Signal::*;

    let folder = tempdir().unwrap();
    for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU] {
        let output = convert_and_send(folder.path(), SigHandler::SigDfl, &[signal]);
        assert_eq!(output.status.code(), Some(128 + signal as i32), "{output:?}");
        assert_eq!(output.stderr, b"error: interrupted; unfinished output was removed\n");
        assert_eq!(listing(folder.path()), ["in.tif"]);
    }
}

#[test]
fn a_hang_up_under_nohup_stays_ignored() {
    let folder = tempdir().unwrap();
    let output = convert_and_send(folder.path(), SigHandler::SigIgn, &[Signal::SIGHUP, Signal::SIGTERM]);
    assert_eq!(output.status.code(), Some(143), "{output:?}");
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn threads_reserve_no_heaps_of_their_own_under_a_cap() {
    let folder = tempdir().unwrap();
    write_image(folder.path().join("in.tif"), &Array2::<u8>::zeros((4, 4)), WriteOptions::new()).unwrap();
    // The loader prints the program that it starts.
    let starts = |cap: &str| {
        let line = format!(r#"ulimit -v {cap} && LD_SHOW_AUXV=1 exec "$0" info in.tif"#);
        let mut shell = Command::new("sh");
        shell.current_dir(&folder).env_remove("MALLOC_ARENA_MAX").args(["-c", &line]);
        let output = shell.arg(IMAGEKIT.binary()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8_lossy(&output.stdout).matches("AT_EXECFN").count()
    };
    assert_eq!([starts("unlimited"), starts("4000000")], [1, 2]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_cap_on_memory_gives_an_error_or_the_result() {
    let (folder, mut random) = (tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let noise = Array2::from_shape_simple_fn((1500, 1500), || random.i16(..));
    write_image(folder.path().join("in.tif"), &noise, WriteOptions::new()).unwrap();
    let run = |megabytes: usize, line: &str| {
        let mut shell = Command::new("sh");
        shell.current_dir(&folder).env("RAYON_NUM_THREADS", "2");
        shell
            .args(["-c", &format!(r#"ulimit -v {megabytes}000 && exec "$0" {line}"#)])
            .arg(IMAGEKIT.binary())
            .output()
            .unwrap()
    };
    let (mut refusals, is_loaded) = (0, |megabytes| run(megabytes, "--version").status.success());
    for megabytes in (10..2000).step_by(13).skip_while(|&megabytes| !is_loaded(megabytes)) {
        let output = run(megabytes, "--device cpu register in.tif in.tif -o out.tif");
        if output.status.success() {
            assert!(output.stdout.starts_with(b"ok: shift x=0.000 y=0.000"), "{output:?}");
            return assert!(refusals >= 3, "the caps were too high to show anything");
        }
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && said.contains("memory"), "at {megabytes} MB: {output:?}");
        assert_eq!(listing(folder.path()), ["in.tif"]);
        refusals += 1;
    }
    panic!("no cap was high enough");
}
