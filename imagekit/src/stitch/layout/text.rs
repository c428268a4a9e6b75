//! What the text formats share.

use std::path::Path;

use crate::io::Format;
pub use crate::io::parts::text::{file, label, read, series};

/// The lines that are neither blank nor comments, trimmed, each with its number.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

pub fn number(text: &str) -> Result<f64, String> {
    let text = text.trim();
    text.replace('\u{2212}', "-").parse().map_err(|_| format!("'{text:.40}' is not a number"))
}

/// The numbers of `(x, y)` or `(x, y, z)`.
pub fn tuple(text: &str) -> Result<Vec<f64>, String> {
    let text = text.trim();
    let inner = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let inner = inner.ok_or_else(|| format!("'{text:.60}' is not a position; write it as (298.5, -1)"))?;
    let numbers = inner.split(',').map(number).collect::<Result<Vec<_>, _>>()?;
    if !(2..=3).contains(&numbers.len()) {
        return Err(format!(
            "'{text:.60}' is not 2 or 3 numbers; write fractions with a point, as in (298.5, -1)"
        ));
    }
    Ok(numbers)
}

/// Whether some word of the line is the name of an image, which a title's would not be.
pub fn names_image(line: &str) -> bool {
    line.split([' ', '\t', ',', ';', '|', '"']).any(|word| Format::names_image(Path::new(word)))
}

/// What reads back as this [`label`], and is no formula to a spreadsheet.
pub fn written_label(label: Option<&str>) -> String {
    match label.unwrap_or_default() {
        text if text.starts_with(['=', '+', '-', '@', '\'']) && number(text).is_err() => format!("'{text}"),
        text => text.into(),
    }
}
