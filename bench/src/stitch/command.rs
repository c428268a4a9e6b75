//! Running `imagekit stitch`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context as _;
use imagekit::cuda_driver::Context;

use super::scan::LAYOUT;
use crate::process::{self, Cost};

/// `imagekit stitch` on the layout in a folder.
pub struct Stitch {
    program: PathBuf,
    device: &'static str,
    layout: PathBuf,
    /// Where each run writes its positions.
    pub positions: PathBuf,
}

impl Stitch {
    pub fn new(device: &'static str, folder: &Path) -> anyhow::Result<Self> {
        let program = process::imagekit()?;
        Ok(Self { program, device, layout: folder.join(LAYOUT), positions: folder.join("positions.txt") })
    }

    /// Watching a device may slow the run.
    pub fn place(&self, watched: Option<&Context>) -> anyhow::Result<Cost> {
        process::run(self.command(), watched)
    }

    /// Tells for each tile whether the command doubts its position.
    pub fn doubted(&self) -> anyhow::Result<Vec<bool>> {
        let report: serde_json::Value =
            serde_json::from_slice(&self.command().arg("--json").output()?.stdout)?;
        let tiles = report["tiles"].as_array().context("the JSON has no tiles")?;
        Ok(tiles.iter().map(|tile| tile["basis"] != "links").collect())
    }

    /// Also gives the size of the mosaic's file or folder, whose name chooses the format.
    pub fn fuse(&self, name: &str) -> anyhow::Result<(Cost, u64)> {
        let (mut command, mosaic) = (self.command(), self.layout.with_file_name(name));
        command.arg("-o").arg(&mosaic);
        let (cost, bytes) = (process::run(command, None)?, process::bytes_in(&mosaic)?);
        process::remove(&mosaic)?;
        Ok((cost, bytes))
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(["--device", self.device, "stitch"]).arg(&self.layout);
        command.args(["--overwrite", "--positions"]).arg(&self.positions);
        command
    }
}
