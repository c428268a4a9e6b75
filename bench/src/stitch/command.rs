//! Running the command, and watching its memory.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context as _, ensure};
use imagekit::cuda_driver::Context;

use super::scan::LAYOUT;

/// How often memory is looked at.
const INTERVAL: Duration = Duration::from_millis(10);

/// `imagekit stitch` on the layout in a folder.
pub struct Stitch {
    program: PathBuf,
    device: &'static str,
    layout: PathBuf,
    /// Where each run writes its positions.
    pub positions: PathBuf,
}

#[derive(Default)]
pub struct Cost {
    pub seconds: f64,
    pub ram_bytes: usize,
    /// The most that the device's free memory fell by, if it was watched.
    pub device_bytes: usize,
}

impl Stitch {
    pub fn new(device: &'static str, folder: &Path) -> anyhow::Result<Self> {
        let beside = env::current_exe()?.with_file_name("imagekit");
        let program = env::var_os("IMAGEKIT_BIN").map_or(beside, PathBuf::from);
        ensure!(program.is_file(), "there is no {}; build it too, or set IMAGEKIT_BIN", program.display());
        Ok(Self { program, device, layout: folder.join(LAYOUT), positions: folder.join("positions.txt") })
    }

    /// Watching a device may slow the run.
    pub fn place(&self, watched: Option<&Context>) -> anyhow::Result<Cost> {
        self.run(self.command(), watched)
    }

    /// Tells for each tile whether the command doubts its position.
    pub fn doubted(&self) -> anyhow::Result<Vec<bool>> {
        let report: serde_json::Value =
            serde_json::from_slice(&self.command().arg("--json").output()?.stdout)?;
        let tiles = report["tiles"].as_array().context("the JSON has no tiles")?;
        Ok(tiles.iter().map(|tile| tile["basis"] != "links").collect())
    }

    /// Also gives the size of the mosaic's file.
    pub fn fuse(&self) -> anyhow::Result<(Cost, u64)> {
        let (mut command, mosaic) = (self.command(), self.layout.with_file_name("mosaic.ome.tif"));
        command.arg("-o").arg(&mosaic);
        let (cost, bytes) = (self.run(command, None)?, mosaic.metadata()?.len());
        fs::remove_file(mosaic)?;
        Ok((cost, bytes))
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(["--device", self.device, "stitch"]).arg(&self.layout);
        command.args(["--overwrite", "--positions"]).arg(&self.positions);
        command
    }

    fn run(&self, mut command: Command, watched: Option<&Context>) -> anyhow::Result<Cost> {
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
        ensure!(output.status.success(), "imagekit failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(Cost { seconds: elapsed.as_secs_f64(), ..cost })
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
