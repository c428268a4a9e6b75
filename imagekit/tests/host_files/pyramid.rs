use std::path::Path;
use std::process::Command;

use serde_json::Value;

/// What tifffile finds in a pyramid, once each level has proved to be the one below it halved; and the CRC-32 of each level.
pub fn read(path: &Path) -> (Value, Value) {
    let mut python = Command::new("python3");
    let output =
        python.args(["-c", include_str!("readers/pyramid.py")]).arg(path).output().expect("Python runs");
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let mut found: Value = serde_json::from_slice(&output.stdout).unwrap();
    let crcs = found.as_object_mut().unwrap().remove("crcs").unwrap();
    (found, crcs)
}
