//! Text files that name images.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::limits::MAX_PLANES;
use crate::{Error, ErrorKind, Result};

const MAX_BYTES: u64 = 1 << 28;
const MAX_LINES: usize = 2 * MAX_PLANES;
const MAX_LINE_BYTES: usize = 1 << 16;

/// The text of a file in UTF-8 or UTF-16, with `\n` at the ends of its lines.
pub fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::reading(path, error))?;
    let too_large = |limit| {
        let message =
            format!("a layout may have up to {limit}; check that this is the layout, or split the scan");
        Err(Error::new(path, ErrorKind::TooLarge, message))
    };
    if bytes.len() as u64 > MAX_BYTES {
        return too_large(format!("{} MiB", MAX_BYTES >> 20));
    }
    let text = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n");
    if text.contains('\0') {
        let message =
            "it is not text; give Fiji's or MIST's positions, a table saved as CSV, or an OME-TIFF file";
        return Err(Error::new(path, ErrorKind::Unsupported, message));
    }
    if text.lines().count() > MAX_LINES {
        return too_large(format!("{MAX_LINES} lines"));
    }
    if text.lines().any(|line| line.len() > MAX_LINE_BYTES) {
        return too_large(format!("{} KiB in a line", MAX_LINE_BYTES >> 10));
    }
    Ok(text)
}

/// An image's file, whose folders may be separated as on Windows. Spaces around the name are a part of it.
pub fn file(name: &str) -> Result<PathBuf, String> {
    match name.trim_matches('"') {
        "" => Err("the file's name is missing".into()),
        name if name.contains('\u{fffd}') => {
            Err(format!("the name '{name:.200}' is in an old encoding; save the layout as UTF-8"))
        }
        name => Ok(name.replace('\\', "/").into()),
    }
}

/// The number of a series, if there is one.
pub fn series(text: &str) -> Result<Option<usize>, String> {
    match text.trim() {
        "" => Ok(None),
        text => text.parse().map(Some).map_err(|_| format!("the series '{text:.40}' is not a number from 0")),
    }
}

/// A time point, slice or channel, if there is one. An apostrophe before it is a spreadsheet's mark of text.
pub fn label(text: &str) -> Option<String> {
    let text = text.trim();
    let text = text.strip_prefix('\'').unwrap_or(text);
    (!text.is_empty()).then(|| text.replace(char::is_control, " "))
}
