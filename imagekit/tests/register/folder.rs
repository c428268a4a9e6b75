//! Running the command.

use std::env;
use std::path::PathBuf;
use std::process::{Command, Output};

use cuda_sim::Target;
use imagekit::io::{ImageFile, Sample, WriteOptions, write_image};
use imagekit::ndarray::{ArrayView, Dimension};
use tempfile::TempDir;

/// A folder to run the command in.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn save<T: Sample, D: Dimension>(&self, name: &str, image: ArrayView<'_, T, D>) {
        write_image(self.path(name), image, WriteOptions::new()).unwrap();
    }

    pub fn command(&self, line: &str) -> Command {
        let program = env::var_os("IMAGEKIT_BIN").unwrap_or_else(|| env!("CARGO_BIN_EXE_imagekit").into());
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).args(line.split(' '));
        command
    }

    /// Runs on the card if the tests do, and returns standard output and standard error.
    #[track_caller]
    pub fn run(&self, line: &str, status: i32) -> (String, String) {
        let device = if cuda_sim::select() == Target::Gpu { "gpu" } else { "cpu" };
        texts(self.command(line).args(["--device", device]).output().unwrap(), status)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn open(&self, name: &str) -> ImageFile {
        ImageFile::open(self.path(name)).unwrap()
    }
}

#[track_caller]
pub fn texts(output: Output, status: i32) -> (String, String) {
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{stdout}{stderr}");
    (stdout, stderr)
}
