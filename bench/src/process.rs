//! Running the command, and watching its memory and its outputs.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use anyhow::ensure;
use imagekit::cuda_driver::Context;

/// How often memory is looked at.
const INTERVAL: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct Cost {
    pub seconds: f64,
    pub ram_bytes: usize,
    /// The most that the device's free memory fell by, if it was watched.
    pub device_bytes: usize,
    /// Its standard error.
    pub messages: String,
}

/// The `imagekit` beside this program, or `IMAGEKIT_BIN`.
pub fn imagekit() -> anyhow::Result<PathBuf> {
    let beside = env::current_exe()?.with_file_name("imagekit");
    let program = env::var_os("IMAGEKIT_BIN").map_or(beside, PathBuf::from);
    ensure!(program.is_file(), "there is no {}; build it too, or set IMAGEKIT_BIN", program.display());
    Ok(program)
}

pub fn run(mut command: Command, watched: Option<&Context>) -> anyhow::Result<Cost> {
    let free = || watched.map_or(Ok(0), |gpu| gpu.memory().map(|memory| memory.free));
    let (free_before, start) = (free()?, Instant::now());
    let child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    let (process, (sender, receiver)) = (child.id(), mpsc::channel());
    thread::spawn(move || sender.send((child.wait_with_output(), start.elapsed())));
    let mut cost = Cost::default();
    let (output, elapsed) = loop {
        match receiver.recv_timeout(INTERVAL) {
            Err(RecvTimeoutError::Timeout) => {
                cost.ram_bytes = cost.ram_bytes.max(resident_bytes(process).unwrap_or(0));
                cost.device_bytes = cost.device_bytes.max(free_before.saturating_sub(free()?));
            }
            ended => break ended?,
        }
    };
    let output = output?;
    let messages = String::from_utf8_lossy(&output.stderr).into_owned();
    ensure!(output.status.success(), "imagekit failed: {messages}");
    Ok(Cost { seconds: elapsed.as_secs_f64(), messages, ..cost })
}

/// The size of a file, or of all files under a folder.
pub fn bytes_in(path: &Path) -> io::Result<u64> {
    let status = path.metadata()?;
    if status.is_dir() {
        path.read_dir()?.map(|entry| bytes_in(&entry?.path())).sum()
    } else {
        Ok(status.len())
    }
}

/// Removes an output, if it is there.
pub fn remove(path: &Path) -> io::Result<()> {
    match path.metadata() {
        Ok(status) if status.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

/// The most memory that a running process has held, or else what it holds now: not every kernel tells the former.
/// What `wait4` tells would count our own memory too.
fn resident_bytes(process: u32) -> Option<usize> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes = |line: &str| {
        let value = line.strip_prefix("VmHWM:").or(line.strip_prefix("VmRSS:"))?;
        value.trim_end_matches("kB").trim().parse::<usize>().ok()
    };
    Some(status.lines().filter_map(kibibytes).max()? << 10)
}
