//! Running the peers that live in Python.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};

/// Runs `script`, which may import `timing`, with `inputs` on its standard input. It answers with a JSON list of
/// names and seconds.
pub fn run(
    python: &str,
    script: &str,
    arguments: &[usize],
    inputs: &[&[u8]],
) -> anyhow::Result<Vec<(String, f64)>> {
    let folder = tempfile::tempdir()?;
    let main = folder.path().join("peers.py");
    fs::write(&main, script)?;
    fs::write(folder.path().join("timing.py"), include_str!("../peers/timing.py"))?;
    let mut command = Command::new(python);
    command.arg(main).args(arguments.iter().map(usize::to_string));
    let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = started.with_context(|| format!("cannot run {python}; give --python or --no-peers"))?;
    let mut pipe = child.stdin.take().expect("piped");
    let written = inputs.iter().try_for_each(|input| pipe.write_all(input));
    drop(pipe);
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "the peers failed; install them, or give --no-peers");
    written?;
    Ok(serde_json::from_slice(&output.stdout)?)
}
